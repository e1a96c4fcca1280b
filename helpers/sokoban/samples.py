"""Turn finished searches into training samples, and keep the latest in a replay buffer."""

from collections.abc import Sequence

import numpy as np

from helpers.sokoban._compiled.grids import legal_pushes, unpack
from helpers.sokoban.search import Game

# planes [n, height, width, 5]; legal, policy and plan [n, height, width, 4]; value [n]
Samples = dict[str, np.ndarray]
FIELDS = ("planes", "legal", "policy", "plan", "value")

DISCOUNT = 0.95  # A position is worth this to the power of the pushes left.
DETOURS = 4  # positions off the solution that one game may add
PESSIMISM = 0.25  # Such a position is taught this share of the network's own estimate.


def make_samples(games: Sequence[Game], rng: np.random.Generator) -> Samples:
    """A sample for each position on a solution, and for a few that the search left behind.

    On a solution, `policy` marks the push that was made, `plan` all that were still to come, and
    `value` is 0.95 ** (pushes left). Off it, both are empty and the value is pessimistic.
    """
    rows, columns = games[0].start.shape
    grids, values, policies, plans = [], [], [], []
    for game in games:
        path = game.path
        left_behind = game.nodes["evaluated"].copy()
        left_behind[[0, *path]] = 0
        detours = rng.permutation(np.flatnonzero(left_behind))[:DETOURS]
        pushes = game.pushes
        policy = np.zeros((len(pushes) + len(detours), rows * columns * 4), np.uint8)
        policy[np.arange(len(pushes)), pushes] = 1
        grids += [game.grid_at(node) for node in [*path[:-1], *detours.tolist()]]
        values.append(DISCOUNT ** np.arange(len(pushes), 0, -1))
        values.append(PESSIMISM * game.nodes["value"][detours])
        policies.append(policy)
        plans.append(np.maximum.accumulate(policy[::-1])[::-1])
    planes = unpack(np.array(grids, np.uint8).reshape(-1, rows, columns))
    return {
        "planes": planes,
        "legal": legal_pushes(planes).astype(np.uint8),
        "policy": np.concatenate(policies).reshape(-1, rows, columns, 4)[:, 1:-1, 1:-1],
        "plan": np.concatenate(plans).reshape(-1, rows, columns, 4)[:, 1:-1, 1:-1],
        "value": np.concatenate(values).astype(np.float32),
    }


def transform(samples: Samples, symmetry: int) -> Samples:
    """The samples under one of the square's eight symmetries; number 0 changes nothing."""
    result = {"value": samples["value"]}
    for name in FIELDS[:-1]:
        array, directions = samples[name], np.arange(4)
        if symmetry & 1:
            array, directions = array[:, :, ::-1], directions[[2, 1, 0, 3]]
        if symmetry & 2:
            array, directions = array[:, ::-1], directions[[0, 3, 2, 1]]
        if symmetry & 4:
            array, directions = array.swapaxes(1, 2), directions[[1, 0, 3, 2]]
        result[name] = array if name == "planes" else array[..., directions]
    return result


class ReplayBuffer:
    """The latest `capacity` samples, in arrays that are allocated once."""

    def __init__(self, capacity: int = 50_000) -> None:
        self.capacity = capacity
        self.added = 0
        self._arrays: Samples = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    @property
    def samples(self) -> Samples:
        return {name: array[: len(self)] for name, array in self._arrays.items()}

    def add(self, samples: Samples) -> None:
        """Copy samples in, over the oldest."""
        slots = (self.added + np.arange(len(samples["value"]))) % self.capacity
        for name, array in samples.items():
            if name not in self._arrays:
                self._arrays[name] = np.zeros((self.capacity, *array.shape[1:]), array.dtype)
            self._arrays[name][slots[-self.capacity :]] = array[-self.capacity :]
        self.added += len(slots)

    def draw(self, size: int, rng: np.random.Generator) -> Samples:
        """A random batch of square positions, an eighth of it under each symmetry."""
        chosen = np.array_split(rng.integers(len(self), size=size), 8)
        parts = [
            transform({name: array[rows] for name, array in self._arrays.items()}, symmetry)
            for symmetry, rows in enumerate(chosen)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
