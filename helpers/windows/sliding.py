"""`Windows`: a series, and the rows at which its windows start."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from helpers.windows._arguments import Offsets, as_predictions, as_series, whole_number
from helpers.windows._epochs import Batch, Batches, gather
from helpers.windows._frames.columns import warn_of_codes
from helpers.windows._frames.frames import Rows, read_table
from helpers.windows.scaling import Scaling, Scalings, fit_scaling, for_each_series

BLOCK = 1 << 20  # values that are read at a time to fit a scaling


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
    ) -> None:
        self._offsets = Offsets(length, horizon, spacing)
        self.length, self.horizon, self.spacing = int(length), horizon, int(spacing)
        self.stride = whole_number("stride", stride)
        self._values = {"Feature": as_series("x", x), "Target": as_series("y", y)}
        rows, targets = map(len, self._values.values())
        if targets != rows:
            raise ValueError(
                f"x has {rows:,} rows and y has {targets:,}. Pass one target for each row, "
                "unshifted: `horizon` does the shifting."
            )
        if rows <= self._offsets.reach:
            raise ValueError(
                f"The series is too short for one window: length={length} and horizon={horizon} "
                f"need {self._offsets.reach + 1:,} rows, and x has {rows:,}. Use a shorter "
                "`length` or `horizon`, or more data."
            )
        self.left_out: dict[str, int] = {}
        # A range takes no memory, however long the series is.
        self._starts: range | np.ndarray = range(0, rows - self._offsets.reach, self.stride)
        self._period = (0, rows)  # the moments that `split` divides
        self._rows = Rows(rows)  # each row's time and series
        self._scalings: dict[str, np.ndarray] = {}  # [series, mean or std, ...], as in `_values`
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
    ) -> Self:
        """The windows of a frame that cross no gap or group, and lack no feature or target.

        `time` names the clock: dates, periods, durations or numbers. `features`, `target` and
        `group` each name a column or a list of columns. `step` is the time from one row to the
        next, such as "10min" or "B"; by default it is inferred. Rows may be in any order.
        Features come out as float32, and targets as float32 or, if they are integers, int64.
        """
        offsets, stride = Offsets(length, horizon, spacing), whole_number("stride", stride)
        table = read_table(frame, time, features, target, group, step)
        starts, left_out = table.whole_windows(offsets, stride)
        windows = cls(table.x, table.y, length, horizon, stride, spacing)
        windows._starts, windows._rows, windows.left_out = starts, table, left_out
        return windows

    def __len__(self) -> int:
        return len(self._starts)

    def __repr__(self) -> str:
        shape = (self.length, *self._values["Feature"].shape[1:])
        text = f"{len(self):,} windows of shape {shape}, horizon {self.horizon}"
        text += f", stride {self.stride}" * (self.stride > 1)
        text += f", spacing {self.spacing}" * (self.spacing > 1)
        text += self._rows.describe_step() + ", scaled" * bool(self._scalings)
        reasons = [f"{count:,} for a {reason}" for reason, count in self.left_out.items() if count]
        if reasons:
            text += f"\n{sum(self.left_out.values()):,} left out: {', '.join(reasons)}"
            served = set(self._rows.series_of(self._starts_of()).tolist())
            if lost := [name for n, name in enumerate(self._rows.names) if n not in served]:
                text += f"\nGroups with no window at all: {len(lost):,}, such as {lost[0]!r}"
        return text

    def batches(self, batch_size: int, shuffle: bool = False, seed: int | None = None) -> Batches:
        """NumPy batches of `(windows [batch, length, ...], targets [batch, ...])`.

        Each loop over the result is an epoch that holds every window once; the last batch may be
        short. With `shuffle`, each epoch has a new order, and `seed` fixes the whole sequence.
        """
        seed = None if seed is None else whole_number("seed", seed, least=0)
        return Batches(self._read, len(self), whole_number("batch_size", batch_size), shuffle, seed)

    def dataset(self, batch_size: int, shuffle: bool = False, seed: int | None = None) -> Any:
        """The epochs of `batches`, as a `tf.data.Dataset` that `model.fit` takes as it is."""
        return self.batches(batch_size, shuffle, seed).as_dataset()

    def arrays(self) -> Batch:
        """Every window and target at once, in order. This takes `length` times the memory."""
        return self._read(np.arange(len(self)))

    def locate(self, each_target: bool = False) -> pd.DataFrame:
        """A row for each window, in order: the time of its `first` and `last` row and its `target`.

        `target` is the furthest one. With `each_target` there is a row for every window and
        `horizon`, in the order of `predictions.ravel()`. There is a `group` column if there are
        groups. For arrays the times are row numbers.
        """
        starts, end = self._starts_of(), self._offsets.last
        found = self._rows.locate(starts, starts + end)

        def time_at(offset: int) -> Any:
            return self._rows.time_after(starts + end, offset - end, recorded=not self._is_latest)

        if not each_target:
            return found.assign(target=time_at(self._offsets.reach))
        pairs = zip(np.ravel(self.horizon), self._offsets.targets.ravel().tolist(), strict=True)
        steps = [found.assign(horizon=ahead, target=time_at(offset)) for ahead, offset in pairs]
        return pd.concat(steps).sort_index(kind="stable", ignore_index=True)

    def latest(self) -> Self:
        """The last window of each series, to predict past its end. Its targets are NaN."""
        latest = self._with(self._rows.last_windows(self._offsets, *self._period))
        latest._is_latest = True
        return latest._fully_scaled()

    def split(self, *shares: float, at: Any = None) -> tuple[Self, ...]:
        """Cut into consecutive periods: by shares of the rows, such as 0.7, 0.15, 0.15, or `at` a
        time or a list of times, each of which opens a period.

        Every group is cut at the same moments. A window that would reach across a cut, with its
        rows or any of its targets, is in no part, so no row serves two parts.
        """
        if at is not None and not shares:
            cuts = [self._period[0], *self._rows.moments_at(at, *self._period), self._period[1]]
            return tuple(self._between(*period) for period in pairwise(cuts))
        numbers = all(isinstance(share, Real) and share >= 0 for share in shares)
        if at is not None or not numbers or abs(sum(shares) - 1) > 1e-6:
            raise ValueError(
                "split takes either shares that add up to 1, as in split(0.7, 0.15, 0.15), or "
                f"times, as in split(at='2024-01-01'). It was given {shares} and at={at!r}."
            )
        cuts = self._cuts(np.cumsum([0, *shares]))
        return tuple(
            self._between(*period, may_be_empty=share == 0)
            for share, period in zip(shares, pairwise(cuts), strict=True)
        )

    def folds(self, count: int) -> list[tuple[Self, Self]]:
        """`count` walk-forward `(train, test)` pairs, over `count + 1` equal periods.

        Each period but the first is a test part, and all that precedes it is its training part.
        """
        cuts = self._cuts(np.linspace(0, 1, whole_number("count", count) + 2))
        return [(self._between(cuts[0], a), self._between(a, b)) for a, b in pairwise(cuts[1:])]

    def shard(self, count: int, index: int) -> Self:
        """Every `count`-th window from the `index`-th on: one worker's share of them."""
        if whole_number("index", index, least=0) >= whole_number("count", count):
            raise ValueError(f"With {count} shards, index runs from 0 to {count - 1}, not {index}.")
        return self._with(self._starts[index::count])

    def scaling(self, by_group: bool = False) -> Any:
        """The `Scaling` of the unscaled rows in these windows, each row counted once.

        With `by_group`, a dictionary that has one for each series.
        """
        return self._fit("Feature", self._offsets.rows, by_group)

    def target_scaling(self, by_group: bool = False) -> Any:
        """The same for the targets. One scaling serves every horizon."""
        self._require_targets("fit their scaling")
        return self._fit("Target", self._offsets.targets.ravel(), by_group)

    def scaled(self, scaling: Scalings, targets: Scalings | None = None) -> Self:
        """These windows, standardised: `test.scaled(train.scaling(), train.target_scaling())`."""
        given = {"Feature": scaling} | ({} if targets is None else {"Target": targets})
        scaled, names = copy.copy(self), self._rows.names
        scaled._scalings = {k: for_each_series(s, names, self._values[k]) for k, s in given.items()}
        return scaled._fully_scaled()

    def unscale(self, predictions: ArrayLike) -> np.ndarray:
        """Predictions [windows, ...] for these windows, in order, back in the targets' units."""
        shape = (len(self), *self._offsets.targets.shape, *self._values["Target"].shape[1:])
        values = as_predictions(predictions, shape)
        if "Target" in self._scalings:
            mean, std = self._scaling_of("Target", self._starts_of(), self._offsets.targets)
            values = values * std + mean
        return values.reshape(np.shape(predictions))

    def _starts_of(self, numbers: np.ndarray | None = None) -> np.ndarray:
        """The first rows of the windows with these numbers, or of them all."""
        numbers = np.arange(len(self)) if numbers is None else numbers
        if isinstance(self._starts, range):
            return self._starts.start + self._starts.step * numbers.astype(np.int64)
        return self._starts[numbers]

    def _read(self, numbers: np.ndarray) -> Batch:
        starts, targets = self._starts_of(numbers), self._offsets.targets
        windows = self._cut("Feature", starts, self._offsets.rows)
        if self._is_latest:
            shape = (len(starts), *targets.shape, *self._values["Target"].shape[1:])
            return windows, np.full(shape, np.nan, np.float32)
        return windows, self._cut("Target", starts, targets)

    def _cut(self, kind: str, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The rows at these offsets from each start, [starts, offsets, ...], scaled if need be."""
        values = gather(self._values[kind], starts, offsets)
        if kind in self._scalings:
            mean, std = self._scaling_of(kind, starts, offsets)
            values = values.astype(mean.dtype, copy=False)
            values -= mean
            values /= std
            if kind == "Target" and self._values[kind].dtype.kind != "f":
                return values.astype(np.float32)  # Scaled counts are no longer whole numbers.
        return values

    def _scaling_of(self, kind: str, starts: np.ndarray, offsets: np.ndarray) -> Scaling:
        """Each window's mean and deviation, [starts, 1, ...], to serve all of its `offsets`."""
        series = self._rows.series_of(starts).reshape(len(starts), *[1] * offsets.ndim)
        return Scaling(self._scalings[kind][series, 0], self._scalings[kind][series, 1])

    def _fully_scaled(self) -> Self:
        for scalings in self._scalings.values():
            absent = np.isnan(scalings).reshape(len(scalings), -1).any(axis=1)
            if absent.any() and absent[series := self._rows.series_of(self._starts_of())].any():
                raise ValueError(
                    f"There is no scaling for group {self._rows.names[series[absent[series]][0]]!r}"
                    ", which had no window in the part that was fitted. Drop that series from the "
                    "frame, or fit one scaling for all the groups together."
                )
        return self

    def _fit(self, kind: str, offsets: np.ndarray, by_group: bool) -> Any:
        values, starts = self._values[kind], self._starts
        at = slice(starts.start, starts.stop, starts.step) if isinstance(starts, range) else starts
        used = np.zeros(len(values), bool)
        for offset in offsets:
            used[offset:][at] = True
        count = max(BLOCK // values[0].size, 1)
        warned: set[int] = set()

        def blocks(first: int, end: int) -> Iterator[np.ndarray]:
            for rows in (slice(row, min(row + count, end)) for row in range(first, end, count)):
                if len(block := values[rows][used[rows]]):
                    warn_of_codes(block, kind, self._rows.columns.get(kind), warned)
                    yield block

        if not by_group or not len(self):
            return fit_scaling(blocks(0, len(values)), kind)
        spans = zip(self._rows.names, pairwise(self._rows.bounds), strict=True)
        return {name: fit_scaling(blocks(a, b), kind) for name, (a, b) in spans if used[a:b].any()}

    def _require_targets(self, purpose: str) -> None:
        if self._is_latest:
            raise ValueError(f"The latest windows have no targets yet, so they cannot {purpose}.")

    def _cuts(self, shares: np.ndarray) -> list[int]:
        first, end = self._period
        return [first + round(share / shares[-1] * (end - first)) for share in shares.tolist()]

    def _between(self, first: int, end: int, may_be_empty: bool = False) -> Self:
        """The windows that lie wholly in the moments `first .. end-1`, targets included."""
        self._require_targets("be split")
        part = self._with(self._rows.within(self._starts, self._offsets.reach, first, end))
        if not len(part) and not may_be_empty:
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
