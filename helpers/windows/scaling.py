"""Each column's mean and standard deviation: how they are found, saved and loaded."""

import json
from collections import namedtuple
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from helpers._atomic import write_atomically


class Scaling(namedtuple("Scaling", ["mean", "std"])):
    """Standardises values as `(x - mean) / std`. Each has the shape of one row.

    It unpacks as `mean, std`. If it was fitted on a frame, `columns` has the columns' names.
    """

    columns: list[Hashable] | None = None

    def __new__(cls, mean: Any, std: Any, columns: list[Hashable] | None = None) -> Self:
        scaling = super().__new__(cls, mean, std)
        scaling.columns = columns
        return scaling

    def save(self, path: str | Path) -> None:
        """Write it as JSON, to keep beside the model."""
        write_atomically(path, as_json({"scaling": [*self, self.columns]}))

    @staticmethod
    def load(path: str | Path) -> Any:
        """The `Scaling`, or the dictionary with one per series, that `save` wrote."""
        try:
            saved = json.loads(Path(path).read_bytes())
            if "scaling" in saved:
                return _scaling(*saved["scaling"])
            return GroupScalings({_name(name): _scaling(*rest) for name, *rest in saved["groups"]})
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a scaling that Scaling.save wrote.") from error


class GroupScalings(dict[Hashable, Scaling]):
    """A `Scaling` for each series, by the series' name."""

    def save(self, path: str | Path) -> None:
        write_atomically(path, as_json({"groups": [[n, *s, s.columns] for n, s in self.items()]}))


Scalings = Scaling | Mapping[Hashable, Scaling]  # one for all series, or one per series


def as_json(value: Any) -> str:
    """Names are compared in this form too, so that a date still matches after it was saved."""
    return json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


def _name(saved: Any) -> Hashable:
    return tuple(saved) if isinstance(saved, list) else saved  # JSON has no tuples.


def _scaling(mean: Any, std: Any, columns: list[Any] | None) -> Scaling:
    return Scaling(np.array(mean, float), np.array(std, float), columns and [*map(_name, columns)])


def mean_and_std(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Of rows that arrive in blocks. A constant column gets a `std` of 1."""
    count, origin, total, squares = 0, np.zeros(()), 0.0, 0.0
    for block in blocks:
        # Sums of squares lose their digits far from zero, so measure from the first row.
        origin = origin if count else block[0].astype(np.float64)
        shifted = block - origin
        count += len(block)
        total += shifted.sum(axis=0)
        squares += np.square(shifted).sum(axis=0)
    std = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    return origin + total / count, np.where(std == 0, 1.0, std)
