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
    """A finished search: where it began, its tree, and the node that is solved, or -1."""

    start: np.ndarray
    nodes: np.ndarray
    goal: int
    evaluations: int

    @property
    def path(self) -> list[int]:
        """The nodes from the root to the solution; none if there is no solution."""
        path, parents = [self.goal], self.nodes["parent"]
        while path[-1] > 0:
            path.append(int(parents[path[-1]]))
        return path[::-1] if self.goal >= 0 else []

    @property
    def pushes(self) -> list[int]:
        return self.nodes["push"][self.path[1:]].tolist()

    def grid_at(self, node: int) -> np.ndarray:
        grid = np.empty_like(self.start)
        tree.position_at(self.start, self.nodes, node, grid)
        return grid


def search(evaluate: Evaluate, starts: np.ndarray, budget: int) -> list[Game]:
    """Search from grids [n, rows, columns] until each is solved or has had `budget` evaluations.

    With a budget of 0 the policy plays alone: its favourite push to a new position, every time.
    """
    board = starts.shape[1] - 2, starts.shape[2] - 2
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
        if (logits.shape, values.shape) != ((len(waiting), *board, 4), waiting.shape):
            raise ValueError(
                f"For {len(waiting)} positions the agent gave logits {logits.shape} and values "
                f"{values.shape}. They must be [n, {board[0]}, {board[1]}, 4] and [n]."
            )
        needed = games["size"].max() + most_children
        if needed > trees.shape[1]:
            trees, full = np.zeros((len(starts), 2 * needed), tree.NODE), trees
            trees.view(np.uint8)[:, : full[0].nbytes] = full.view(np.uint8)
        logits, values = (np.ascontiguousarray(x, np.float32) for x in (logits, values))
        tree.expand(games, trees, leaves, waiting, logits, values, budget > 0)
    goals = np.where(games["status"] == tree.SOLVED, games["leaf"], -1).tolist()
    used = [nodes[:size] for nodes, size in zip(trees, games["size"], strict=True)]
    return list(map(Game, starts, used, goals, games["evaluations"].tolist()))
