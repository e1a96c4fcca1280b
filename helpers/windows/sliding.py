"""`Windows`: a series, and the rows at which its windows start."""

import copy
import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.windows._epochs import Batch, Batches
from helpers.windows._frames.frames import Table
from helpers.windows._rows import Offsets, Rows, whole_number
from helpers.windows._values import Values, as_series
from helpers.windows.scaling import GroupScalings, Scalings


class Windows:
    """Sliding windows: rows `i .. i+length-1` of `x` predict `y[i+length-1+horizon]`.

    `x` is [rows, ...] and `y` is [rows, ...], aligned row for row, in order and with no gaps; for
    anything less tidy use `from_frame`. Windows are built a batch at a time, so `x` and `y` may be
    memory-mapped. A `horizon` such as `range(1, 25)` gives targets [windows, 24, ...].

    A window starts at every `stride`-th row, and holds every `spacing`-th row from there. The
    horizon counts in the same steps: with a spacing of 6, a horizon of 1 is 6 rows ahead.

    `left_out` maps each reason for which `from_frame` left windows out to their number.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        length: int,
        horizon: int | Sequence[int] = 1,
        stride: int = 1,
        spacing: int = 1,
        missing: Sequence[float] | None = None,
    ) -> None:
        self._offsets = Offsets(length, horizon, stride, spacing)
        self.length, self.horizon, self.stride, self.spacing = length, horizon, stride, spacing
        x, y = as_series("x", x), as_series("y", y)
        if len(x) != len(y):
            raise ValueError(
                f"x has {len(x):,} rows and y has {len(y):,}. Pass one target for each row, "
                "unshifted: `horizon` does the shifting."
            )
        if missing is not None and np.size(missing):
            raise ValueError("Arrays have no gaps. To leave out values, use Windows.from_frame.")
        self._x, self._y = Values("feature", x, x), Values("target", y, y)
        self._rows = Rows(len(x))  # each row's time and series
        if len(x) <= self._offsets.last:
            raise ValueError(self._rows.why_no_window(self._offsets))
        self.left_out: dict[str, int] = {}
        # A range takes no memory, however long the series is.
        self._starts: range | np.ndarray = range(0, len(x) - self._offsets.reach, self.stride)
        self._period = (0, len(x))  # the moments that `split` divides
        self._may_hold_codes = missing is None
        self._is_latest = False

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        time: Hashable,
        features: Any,
        target: Any,
        length: int,
        horizon: int | Sequence[int] = 1,
        group: Any = None,
        stride: int = 1,
        step: Any = None,
        spacing: int = 1,
        missing: Any = None,
    ) -> Self:
        """The windows of a frame that cross no gap or group, and lack no feature or target.

        `time` names the clock: dates, periods, durations or numbers. `features`, `target` and
        `group` each name a column or a list of columns. `step` is the time from one row to the
        next, such as "10min" or "B"; by default it is inferred. Rows may be in any order.

        A value that looks like a code for "no reading" is refused. `missing=[-999]` makes it a
        gap, and `missing=[]` says that every value is real.
        """
        offsets = Offsets(length, horizon, stride, spacing)
        table = Table(frame, time, features, target, group, step)
        shown = [name for name in table.targets if name in table.features]
        if shown and offsets.nearest == offsets.last:
            raise ValueError(
                f"With a horizon of 0, the target {shown[0]!r} is in the window's own last row, so "
                "the model is given the answer. Start the horizon at 1, or drop it from `features`."
            )
        x, y = table.read_values(missing)
        starts, left_out = table.whole_windows(offsets)
        windows = cls(x.served, y.served, length, horizon, stride, spacing, missing=[])
        windows._x, windows._y, windows._rows = x, y, table
        windows._starts, windows.left_out = starts, left_out
        return windows

    def __len__(self) -> int:
        return len(self._starts)

    def __repr__(self) -> str:
        shape = (self.length, *self._x.exact.shape[1:])
        text = f"{len(self):,} windows of shape {shape}, horizon {self.horizon}"
        for name, value in [("stride", self.stride), ("spacing", self.spacing)]:
            text += f", {name} {value}" if value > 1 else ""
        text += f", step {self._rows.step}" if self._rows.step else ""
        text += "" if self._x.scalings is None else ", scaled"
        reasons = [f"{count:,} for a {reason}" for reason, count in self.left_out.items() if count]
        if reasons:
            text += f"\n{sum(self.left_out.values()):,} left out: {', '.join(reasons)}"
            served = set(self._series().tolist())
            if lost := [name for n, name in enumerate(self._rows.names) if n not in served]:
                text += f"\nGroups with no window at all: {len(lost):,}, such as {lost[0]!r}"
        return text

    def batches(self, batch_size: int, shuffle: bool = False, seed: int | None = None) -> Batches:
        """NumPy batches of `(windows [batch, length, ...], targets [batch, ...])`.

        Each loop over the result is an epoch that holds every window once; the last batch may be
        short. With `shuffle`, each epoch has a new order, and `seed` fixes the whole sequence.
        """
        self._require_windows()
        seed = None if seed is None else whole_number("seed", seed, least=0)
        return Batches(self._read, len(self), whole_number("batch_size", batch_size), shuffle, seed)

    def dataset(self, batch_size: int, shuffle: bool = False, seed: int | None = None) -> Any:
        """The epochs of `batches`, as a `tf.data.Dataset` that `model.fit` takes as it is."""
        return self.batches(batch_size, shuffle, seed).as_dataset()

    def arrays(self) -> Batch:
        """Every window and target at once, in order. This takes `length` times the memory."""
        self._require_windows()
        return self._read(np.arange(len(self)))

    def locate(self, each_target: bool = False) -> pd.DataFrame:
        """A row for each window, in order: the time of its `first` and `last` row and its `target`.

        `target` is the furthest one. With `each_target` there is a row for every window and
        `horizon`, in the order of `predictions.ravel()`. There is a `group` column if there are
        groups. For arrays the times are row numbers.
        """
        rows, starts, last = self._rows, self._starts_of(), self._offsets.last
        found = pd.DataFrame({"first": rows.time_of(starts), "last": rows.time_of(starts + last)})
        if rows.names != [None]:
            found.insert(0, "group", pd.Index(rows.names, tupleize_cols=False)[self._series()])

        def time_at(offset: int) -> Any:
            if self._is_latest:
                return rows.time_of(starts + last, offset - last)
            return rows.time_of(starts + offset)

        if not each_target:
            return found.assign(target=time_at(self._offsets.reach))
        pairs = zip(np.ravel(self.horizon), self._offsets.targets.ravel().tolist(), strict=True)
        steps = [found.assign(horizon=ahead, target=time_at(offset)) for ahead, offset in pairs]
        return pd.concat(steps).sort_index(kind="stable", ignore_index=True)

    def latest(self, outdated: str = "refuse") -> Self:
        """The last window of each series, to predict past its end. Its targets are NaN.

        A series is outdated if it stopped before the others, or if its last rows make no whole
        window. You can "refuse" it, "skip" it, or "keep" its last whole window, however old.
        """
        if outdated not in ("refuse", "skip", "keep"):
            raise ValueError(f"`outdated` is 'refuse', 'skip' or 'keep', not {outdated!r}.")
        latest = self._with(self._rows.last_windows(self._offsets, *self._period, outdated))
        latest._is_latest = True
        return latest._fully_scaled()

    def split(self, *shares: float, at: Any = None, look_back: bool = False) -> tuple[Self, ...]:
        """Cut into consecutive periods: by shares of the rows, such as 0.7, 0.15, 0.15, or `at` a
        time or a list of times, each of which opens a period.

        Every group is cut at the same moments. A window that would reach across a cut is in no
        part. With `look_back`, it may take its inputs from before the cut, but never a target.
        """
        numbers = all(isinstance(share, Real) and share > 0 for share in shares)
        if at is not None and not shares:
            cuts = [self._period[0], *self._rows.moments_at(at, *self._period), self._period[1]]
        elif at is None and numbers and abs(sum(shares) - 1) < 1e-6:
            cuts = self._cuts(np.cumsum([0, *shares]))
        else:
            raise ValueError(
                "split takes either shares above 0 that add up to 1, as in split(0.8, 0.2), or "
                f"times, as in split(at='2024-01-01'). It was given {shares} and at={at!r}."
            )
        return tuple(self._between(*period, look_back) for period in pairwise(cuts))

    def folds(self, count: int, look_back: bool = False) -> list[tuple[Self, Self]]:
        """`count` walk-forward `(train, test)` pairs, over `count + 1` equal periods.

        Each period but the first is a test part, and all that precedes it is its training part.
        """
        first, *cuts = self._cuts(np.linspace(0, 1, whole_number("count", count) + 2))
        periods = pairwise(cuts)
        return [(self._between(first, a), self._between(a, b, look_back)) for a, b in periods]

    def shard(self, count: int, index: int) -> Self:
        """Every `count`-th window from the `index`-th on: one worker's share of them."""
        if not whole_number("index", index, least=0) < whole_number("count", count) <= len(self):
            raise ValueError(f"{len(self):,} windows have no shard {index} (from 0) of {count}.")
        return self._with(self._starts[index::count])

    def scaling(self, by_group: bool = False) -> Any:
        """The `Scaling` of the unscaled rows in these windows, each row counted once.

        With `by_group`, a dictionary that has one for each series.
        """
        return self._fit(self._x, self._offsets.rows, by_group)

    def target_scaling(self, by_group: bool = False) -> Any:
        """The same for the targets. One scaling serves every horizon."""
        return self._fit(self._y, self._offsets.targets.ravel(), by_group)

    def scaled(self, scaling: Scalings, targets: Scalings | None = None) -> Self:
        """These windows, standardised: `test.scaled(train.scaling(), train.target_scaling())`.

        A frame's columns are matched by name, and put in the order that the scaling has.
        """
        scaled, series = copy.copy(self), (self._rows.names, self._rows.bounds)
        scaled._x = self._x.scaled(scaling, *series)
        scaled._y = self._y.scaled(targets, *series)
        return scaled._fully_scaled()

    def unscale(self, predictions: ArrayLike) -> np.ndarray:
        """Predictions [windows, ...] for these windows, in order, back in the targets' units."""
        if self._y.scalings is None:
            raise ValueError(
                "The targets of these windows are not scaled, so there is nothing to undo. Call "
                "unscale on the windows that part.scaled(scaling, target_scaling) returns."
            )
        values, shape = np.asarray(predictions), self._targets_shape(len(self))
        if values.shape[:1] != shape[:1] or values.size != math.prod(shape):
            raise ValueError(
                f"These windows have targets of shape {shape}, and the predictions have "
                f"{values.shape}. Predict for all of this part's windows, unshuffled."
            )
        series = self._series().reshape(len(self), *[1] * self._offsets.targets.ndim)
        mean, std = self._y.scalings[series, 0], self._y.scalings[series, 1]
        return (values.reshape(shape) * std + mean).reshape(values.shape)

    def _starts_of(self, numbers: np.ndarray | None = None) -> np.ndarray:
        """The first rows of the windows with these numbers, or of them all."""
        numbers = np.arange(len(self)) if numbers is None else numbers
        if isinstance(self._starts, range):
            return self._starts.start + self._starts.step * numbers.astype(np.int64)
        return self._starts[numbers]

    def _series(self) -> np.ndarray:
        """The number of each window's series."""
        return self._rows.series_of(self._starts_of())

    def _targets_shape(self, count: int) -> tuple[int, ...]:
        return (count, *self._offsets.targets.shape, *self._y.exact.shape[1:])

    def _read(self, numbers: np.ndarray) -> Batch:
        starts = self._starts_of(numbers)
        windows = self._x.read(starts, self._offsets.rows)
        if self._is_latest:
            return windows, np.full(self._targets_shape(len(starts)), np.nan, np.float32)
        return windows, self._y.read(starts, self._offsets.targets)

    def _fully_scaled(self) -> Self:
        for scalings in (v.scalings for v in (self._x, self._y) if v.scalings is not None):
            absent = np.flatnonzero(np.isnan(scalings).reshape(len(scalings), -1).any(axis=1))
            if len(absent) and len(needed := np.intersect1d(absent, self._series())):
                raise ValueError(
                    f"There is no scaling for group {self._rows.names[needed[0]]!r}, which had no "
                    "window in the part that was fitted. Drop that series from the frame, or fit "
                    "one scaling for all the groups together."
                )
        return self

    def _fit(self, values: Values, offsets: np.ndarray, by_group: bool) -> Any:
        self._require_targets("give a scaling")
        self._require_windows()
        starts, used = self._starts, np.zeros(len(values.exact), bool)
        at = slice(starts.start, starts.stop, starts.step) if isinstance(starts, range) else starts
        for offset in offsets:
            used[offset:][at] = True
        rows = np.flatnonzero(used)
        if self._may_hold_codes:
            values.search_for_codes(rows)
        if not by_group:
            return values.fit(rows)
        each = np.split(rows, np.searchsorted(rows, self._rows.bounds[1:-1]))
        named = zip(self._rows.names, each, strict=True)
        return GroupScalings({name: values.fit(own) for name, own in named if len(own)})

    def _require_windows(self) -> None:
        """There may be rows enough for a window, but not for its targets."""
        if not len(self) and not self._is_latest:
            cause = self._rows.why_no_window(self._offsets)
            raise ValueError(f"{cause} To forecast from these rows, use latest().")

    def _require_targets(self, purpose: str) -> None:
        if self._is_latest:
            raise ValueError(f"The latest windows have no targets yet, so they cannot {purpose}.")

    def _cuts(self, shares: np.ndarray) -> list[int]:
        first, end = self._period
        return [first + round(share / shares[-1] * (end - first)) for share in shares.tolist()]

    def _between(self, first: int, end: int, look_back: bool = False) -> Self:
        """The windows in the moments `first .. end-1`: wholly, or with `look_back` by targets."""
        self._require_targets("be split")
        lead = self._offsets.nearest if look_back else 0
        part = self._with(self._rows.within(self._starts, lead, self._offsets.reach, first, end))
        if not len(part):
            raise ValueError(
                f"A part of {end - first:,} rows is too short for one window, which needs "
                f"{self._offsets.reach + 1:,} unbroken rows. Move the cut, or use fewer folds or a "
                "shorter `length`."
            )
        part._period = (first, end)
        return part

    def _with(self, starts: range | np.ndarray) -> Self:
        part = copy.copy(self)
        part._starts, part.left_out = starts, {}
        return part
