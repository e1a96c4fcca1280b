"""Each column's mean and standard deviation, found without loading the series."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np


class Scaling(NamedTuple):
    """Standardises values as `(x - mean) / std`. Each has the shape of one row."""

    mean: np.ndarray
    std: np.ndarray


Scalings = Scaling | Mapping[Hashable, Scaling]  # one for all series, or one for each by its name


def fit_scaling(blocks: Iterable[np.ndarray], kind: str = "Feature") -> Scaling:
    """The scaling of rows that arrive in blocks. A constant column gets a `std` of 1."""
    count, origin, total, squares = 0, None, 0.0, 0.0
    for block in blocks:
        # Sums of squares lose their digits far from zero, so measure from the first row.
        origin = block[0].astype(np.float64) if origin is None else origin
        shifted = block - origin
        count += len(block)
        total += shifted.sum(axis=0)
        squares += np.square(shifted).sum(axis=0)
    if origin is None:
        raise ValueError("There are no windows here to fit a scaling on. Use the training part.")
    std = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    if not np.isfinite(std).all():
        raise ValueError(
            f"{kind} {np.flatnonzero(~np.isfinite(std))[0]} (counting from 0) has missing or "
            "infinite values. Fill them in, or let Windows.from_frame leave those windows out."
        )
    return Scaling(origin + total / count, np.where(std > 0, std, 1.0))


def for_each_series(scalings: Scalings, names: list[Hashable], values: np.ndarray) -> np.ndarray:
    """Means and deviations [series, 2, ...] for the rows of `values`. NaN where there are none."""
    row = values.shape[1:]
    known = scalings if isinstance(scalings, Mapping) else dict.fromkeys(names, scalings)
    if not all(isinstance(s, Scaling) and {*map(np.shape, s)} == {row} for s in known.values()):
        raise ValueError(
            f"scaled takes a Scaling for rows of shape {row}. Get it from the training part, "
            "as in test.scaled(train.scaling(), train.target_scaling())."
        )
    unknown = np.full((2, *row), np.nan)
    return np.array([known.get(name, unknown) for name in names], np.result_type(values, "f4"))
