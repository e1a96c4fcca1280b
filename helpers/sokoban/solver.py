"""Solve levels with an agent, and write the solutions in LURD."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from helpers.sokoban._compiled.grids import to_grid
from helpers.sokoban.rules import Level, neighbour, replay, walks
from helpers.sokoban.search import LONGEST_GAME, Evaluate, search

LARGEST_BUDGET = 1_000_000
SQUARES_AT_ONCE = 25_600  # 256 levels of 10 × 10
NODES_AT_ONCE = 40_000_000  # 1 GB, if every box could always be pushed every way


@dataclass(frozen=True)
class Solution:
    """`moves` is LURD, with pushes in capitals, or None if no solution was found."""

    title: str
    moves: str | None
    evaluations: int

    @property
    def solved(self) -> bool:
        return self.moves is not None

    @property
    def pushes(self) -> int:
        return sum(move.isupper() for move in self.moves or "")


def check_budget(budget: int) -> None:
    if not 0 <= budget <= LARGEST_BUDGET:
        raise ValueError(f"The budget must be from 0 to {LARGEST_BUDGET:,}, not {budget:,}.")


def to_lurd(level: Level, pushes: Iterable[int]) -> str:
    """Every step of a list of pushes, with a shortest walk before each."""
    moves = ""
    for push in pushes:
        box, way = divmod(push // 4, level.shape[1]), push % 4
        steps = walks(level)[neighbour(box, "rdlu"[way])] + "LURD"[way]
        level, moves = replay(level, steps), moves + steps
    return moves


def solve(levels: Sequence[Level], agent: Evaluate, budget: int = 200) -> list[Solution]:
    """A solution for each level, found with at most `budget` evaluations of the network.

    With a budget of 0 there is no search: the policy plays alone, at one evaluation a push.
    """
    check_budget(budget)
    by_shape = defaultdict(list)
    for index, level in enumerate(levels):
        by_shape[level.shape].append(index)
    solutions = {}
    for (rows, columns), indices in by_shape.items():
        boxes = max(len(levels[index].boxes) for index in indices)
        nodes = (budget or LONGEST_GAME) * 4 * max(boxes, 1)
        at_once = max(1, min(SQUARES_AT_ONCE // (rows * columns), NODES_AT_ONCE // nodes))
        for first in range(0, len(indices), at_once):
            batch = indices[first : first + at_once]
            games = search(agent, np.stack([to_grid(levels[index]) for index in batch]), budget)
            for index, game in zip(batch, games, strict=True):
                moves = to_lurd(levels[index], game.pushes) if game.path else None
                solutions[index] = Solution(levels[index].title, moves, game.evaluations)
    return [solutions[index] for index in range(len(levels))]


def solve_rate(levels: Sequence[Level], agent: Evaluate, budget: int = 200) -> float:
    """The share of levels that `solve` solves."""
    return sum(solution.solved for solution in solve(levels, agent, budget)) / len(levels)
