"""The features or the targets of every row: how they are read, and how they are scaled."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from helpers.windows._codes import SAMPLE, refuse_codes
from helpers.windows._epochs import gather
from helpers.windows.scaling import Scaling, Scalings, as_json, mean_and_std

BLOCK = 1 << 20  # values that are read at a time to fit a scaling


def as_series(name: str, values: ArrayLike) -> np.ndarray:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Fill them in, or use Windows.from_frame.")
    array = np.asarray(values)
    if array.ndim == 0 or array.dtype.kind not in "biufc" or 0 in array.shape[1:]:
        raise ValueError(
            f"{name} must be an array of numbers with a row for each time, not {array.dtype} of "
            f"shape {array.shape}. Convert it, or for a frame use Windows.from_frame."
        )
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # pandas hands over its values column by column, which is slow to read by rows. An array that
    # does not own its memory may be mapped from a file, and must stay there.
    return np.ascontiguousarray(array) if owner.flags.owndata else array


@dataclass(frozen=True)
class Values:
    """An array may be too large to load, so it is scaled per batch. A frame's columns are scaled
    once, from all their digits, and only then rounded to float32."""

    kind: str  # "feature" or "target"
    exact: np.ndarray  # [rows, ...]
    served: np.ndarray  # what unscaled windows are cut from
    columns: list[Hashable] | None = None  # None for an array
    scalings: np.ndarray | None = None  # [series, mean or std, ...]; NaN for a series with none
    standardised: np.ndarray | None = None  # what a frame's scaled windows are cut from

    def read(self, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The rows at these offsets from each start: [starts, offsets, ...]."""
        if self.standardised is not None:
            return gather(self.standardised, starts, offsets)
        values = gather(self.served, starts, offsets)
        if self.scalings is None:
            return values
        mean, std = self.scalings[0].astype(np.result_type(values, np.float32))
        values = values.astype(mean.dtype, copy=False)
        values -= mean
        values /= std
        counts = self.kind == "target" and self.exact.dtype.kind != "f"
        return values.astype(np.float32) if counts else values

    def fit(self, rows: np.ndarray) -> Scaling:
        """The scaling of the rows with these numbers."""
        blocks = np.array_split(rows, min(-(-len(rows) * self.exact[0].size // BLOCK), len(rows)))
        mean, std = mean_and_std(self.exact[block] for block in blocks)
        if not np.isfinite(std).all():
            raise ValueError(
                f"{self.kind.title()} {np.argmin(np.isfinite(std))} (counting from 0) has missing "
                "or infinite values. Fill them in, or let Windows.from_frame leave them out."
            )
        return Scaling(mean, std, self.columns)

    def search_for_codes(self, rows: np.ndarray) -> None:
        """Search a sample of an array's rows for codes, with each column's least and greatest."""
        if self.exact.ndim > 2 or self.exact.dtype.kind not in "iuf":  # A picture has no columns.
            return
        table = self.exact[rows[0] : rows[-1] + 1]
        sample = np.random.default_rng(0).choice(rows, min(SAMPLE, len(rows)), replace=False)
        columns = self.exact[np.sort(sample)].reshape(len(sample), -1).T
        ends = np.column_stack([table.min(axis=0), table.max(axis=0)])
        for number, column in enumerate(columns):
            where = f"{self.kind.title()} {number} (counting from 0)"
            refuse_codes(np.r_[column, np.setdiff1d(ends[number], column)], where, [])

    def scaled(self, given: Scalings | None, names: list[Hashable], bounds: np.ndarray) -> Self:
        """These values, standardised. `bounds` has each series' first row, and then the end."""
        if given is None:
            return replace(self, scalings=None, standardised=None)
        known = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
        row, pairs = self.exact.shape[1:], {as_json(name): s for name, s in known.items()}
        if not pairs or not all(isinstance(scaling, Scaling) for scaling in pairs.values()):
            raise ValueError("scaled takes a Scaling, as in test.scaled(train.scaling()).")
        order = self._order_of(next(iter(pairs.values())).columns)
        if any(np.size(part) != self.exact[0].size for pair in pairs.values() for part in pair):
            raise ValueError(f"That is not a scaling for these {self.kind}s, of shape {row}.")
        unknown = np.full((2, *row), np.nan)
        scalings = np.array([np.reshape(pairs.get(as_json(n), unknown), (2, *row)) for n in names])
        if self.columns is None:
            return replace(self, scalings=scalings)
        exact = self.exact if order is None else self.exact[:, order]
        result = np.empty(exact.shape, np.float32)
        for (mean, std), first, end in zip(scalings, bounds[:-1], bounds[1:], strict=True):
            result[first:end] = (exact[first:end] - mean) / std
        return replace(self, scalings=scalings, standardised=result)

    def _order_of(self, fitted: list[Hashable] | None) -> list[int] | None:
        """Where the columns of a scaling are among these, if they are in another order."""
        if fitted is None or self.columns is None or as_json(fitted) == as_json(self.columns):
            return None
        theirs, ours = [*map(as_json, fitted)], [*map(as_json, self.columns)]
        if sorted(theirs) != sorted(ours):
            raise ValueError(
                f"That scaling was fitted on the columns {fitted}, but the {self.kind}s here are "
                f"{self.columns}. Use the same columns, under the same names."
            )
        return [ours.index(name) for name in theirs]
