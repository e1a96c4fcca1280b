"""Solve levels with an agent, and write the solutions in LURD."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from helpers.sokoban._compiled.grids import to_grid
from helpers.sokoban.rules import Level, neighbour, replay, walks
from helpers.sokoban.search import LONGEST_GAME, Evaluate, Game, search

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


def solution_of(level: Level, game: Game) -> Solution:
    """A game's pushes as moves, with a shortest walk before each."""
    moves = ""
    for push in game.pushes:
        box, way = divmod(push // 4, level.shape[1]), push % 4
        steps = walks(level)[neighbour(box, "rdlu"[way])] + "LURD"[way]
        level, moves = replay(level, steps), moves + steps
    return Solution(level.title, moves if level.solved else None, game.evaluations)


def solve(levels: Sequence[Level], agent: Evaluate, budget: int = 200) -> list[Solution]:
    """A solution for each level, found with at most `budget` evaluations of the network.

    With a budget of 0 there is no search: the policy plays alone, at one evaluation a push.
    """
    check_budget(budget)
    solutions: dict[int, Solution] = {}
    for rows, columns in {level.shape for level in levels}:
        indices = [n for n, level in enumerate(levels) if level.shape == (rows, columns)]
        nodes = (budget or LONGEST_GAME) * 4 * max(1, *(len(levels[n].boxes) for n in indices))
        at_once = max(1, min(SQUARES_AT_ONCE // (rows * columns), NODES_AT_ONCE // nodes))
        for first in range(0, len(indices), at_once):
            batch = indices[first : first + at_once]
            games = search(agent, np.stack([to_grid(levels[n]) for n in batch]), budget)
            solutions |= {n: solution_of(levels[n], g) for n, g in zip(batch, games, strict=True)}
    return [solutions[n] for n in range(len(levels))]


def solve_rate(levels: Sequence[Level], agent: Evaluate, budget: int = 200) -> float:
    """The share of levels that `solve` solves."""
    return sum(solution.solved for solution in solve(levels, agent, budget)) / len(levels)
