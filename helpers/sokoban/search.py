"""Search many positions at once, with one call of the network for a simulation in each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from helpers.sokoban._compiled import tree
from helpers.sokoban._compiled.grids import BOX, unpack

# planes [n, height, width, 5] -> logits [n, height, width, 4], values [n]
Evaluate = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

LONGEST_GAME = 300  # pushes, for the policy alone


@dataclass(frozen=True)
class Game:
    """A finished search: where it began, its tree, and the nodes from the root to a solution."""

    start: np.ndarray
    nodes: np.ndarray
    path: list[int] | None
    evaluations: int

    @property
    def pushes(self) -> list[int]:
        """The solution's pushes; none if there is no solution."""
        return self.nodes["push"][(self.path or [])[1:]].tolist()

    def grid_at(self, node: int) -> np.ndarray:
        grid = np.empty_like(self.start)
        tree.position_at(self.start, self.nodes, node, grid)
        return grid


def search(evaluate: Evaluate, starts: np.ndarray, budget: int) -> list[Game]:
    """Search from grids [n, rows, columns] until each is solved or has had `budget` evaluations.

    With a budget of 0 the policy plays alone: its favourite push to a new position, every time.
    """
    rows, columns = starts.shape[1:]
    limit = budget or LONGEST_GAME
    most_children = 4 * int(np.count_nonzero(starts & BOX, axis=(1, 2)).max())
    games = np.zeros(len(starts), tree.GAME)
    games["size"] = games["queued"] = 1
    trees = np.zeros((len(starts), 256), tree.NODE)
    seen = np.zeros((len(starts), 2 * limit + 3), np.uint64)
    leaves = np.empty_like(starts)
    for spent in range(limit + 1):
        tree.select(starts, games, trees, seen, leaves)
        waiting = np.flatnonzero(games["status"] == tree.SEARCHING)
        if spent == limit or not len(waiting):
            break
        logits, values = evaluate(unpack(leaves[waiting]).astype(np.float32))
        if (
            logits.shape != (len(waiting), rows - 2, columns - 2, 4)
            or values.shape != waiting.shape
        ):
            raise ValueError(
                f"For {len(waiting)} positions the agent gave logits {logits.shape} and values "
                f"{values.shape}. They must be [n, {rows - 2}, {columns - 2}, 4] and [n]."
            )
        needed = games["size"].max() + most_children
        if needed > trees.shape[1]:
            trees, full = np.zeros((len(starts), 2 * needed), tree.NODE), trees
            trees.view(np.uint8)[:, : full[0].nbytes] = full.view(np.uint8)
        logits, values = (np.ascontiguousarray(x, np.float32) for x in (logits, values))
        tree.expand(games, trees, leaves, waiting, logits, values, budget > 0)
    return [
        Game(start, nodes[:size], path_to(nodes, leaf) if status == tree.SOLVED else None, spent)
        for start, nodes, (status, size, _, leaf, spent) in zip(
            starts, trees, games.tolist(), strict=True
        )
    ]


def path_to(nodes: np.ndarray, leaf: int) -> list[int]:
    """The nodes from the root to `leaf`."""
    path, parents = [leaf], nodes["parent"]
    while path[-1]:
        path.append(int(parents[path[-1]]))
    return path[::-1]
