"""A* and PUCT's choice of a child, which lesson 08's checks compare the answers with."""

import heapq
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import TypeVar

State = TypeVar("State", bound=Hashable)
Move = TypeVar("Move")


def a_star_search(
    start: State,
    successors: Callable[[State], Iterable[tuple[Move, State]]],
    is_goal: Callable[[State], bool],
    estimate: Callable[[State], float],
) -> list[Move] | None:
    """A shortest list of moves to a goal, if `estimate` falls by at most 1 with each move."""
    ticket = count()  # Breaks ties, so that states are never compared.
    queue: list[tuple[float, float, int, State, list[Move]]] = [(0, 0, next(ticket), start, [])]
    done = set()
    while queue:
        *_, state, path = heapq.heappop(queue)
        if is_goal(state):
            return path
        if state not in done:
            done.add(state)
            for move, after in successors(state):
                left = estimate(after)
                entry = len(path) + 1 + left, left, next(ticket), after, [*path, move]
                heapq.heappush(queue, entry)
    return None


def puct_choice(
    priors: Sequence[float], visits: Sequence[int], totals: Sequence[float], c: float
) -> int:
    """The index of the child with the highest PUCT score. An unvisited child's mean is 0."""
    scale = c * math.sqrt(1 + sum(visits))
    scores = [
        total / max(n, 1) + scale * prior / (1 + n)
        for prior, n, total in zip(priors, visits, totals, strict=True)
    ]
    return scores.index(max(scores))
