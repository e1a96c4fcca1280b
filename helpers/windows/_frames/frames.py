"""A frame's rows: put in order, checked, and searched for the windows that are whole."""

import warnings
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from helpers.windows._codes import blank_codes
from helpers.windows._frames.clock import find_links
from helpers.windows._frames.columns import as_floats, as_names, as_served, find_column, group_codes
from helpers.windows._frames.dates import Clock, read_clock
from helpers.windows._rows import TOO_SHORT, Offsets, Rows
from helpers.windows._values import Values

SHORTER = "A shorter `length` or `horizon` needs fewer rows."


class Table(Rows):
    """A frame's rows, sorted by group and then by time."""

    def __init__(
        self, frame: pd.DataFrame, time: Hashable, features: Any, target: Any, group: Any, step: Any
    ) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(
                f"from_frame takes a pandas DataFrame, not {type(frame).__name__}. Read a file "
                "with pd.read_csv first; for arrays, use Windows(x, y, length)."
            )
        self.features, self.targets = as_names(features, frame), as_names(target, frame)
        groups = [] if group is None else as_names(group, frame)
        if not self.features or not self.targets:
            raise ValueError("Name at least one column in `features`, and one in `target`.")
        self.one_target = self.targets[0] is target  # A list of one name keeps its axis.
        columns = {n: find_column(frame, n) for n in [time, *groups, *self.features, *self.targets]}
        filled = np.logical_or.reduce([column.notna().to_numpy() for column in columns.values()])
        if not filled.any():
            raise ValueError("The frame has no rows, so it is too short for a window.")
        if not filled.all():  # Spreadsheets leave blank rows.
            columns = {name: column[filled] for name, column in columns.items()}

        clock = read_clock(columns[time], plain_numbers=isinstance(step, int | float))
        codes = [group_codes(columns[name], clock.times.values) for name in groups]
        order = np.lexsort([clock.times.values, *reversed(codes)])
        self._columns, self._order = columns, order
        self.clock = Clock(clock.times[order].rename(time), clock.wall[order], clock.shown)
        self.times = self.clock.times
        self.same_group = np.ones(len(order) - 1, bool)  # The next row is of this row's group.
        for code in codes:
            self.same_group &= np.diff(code[order]) == 0
        self._refuse_repeats(columns[time], groups)

        self.bounds = np.flatnonzero(np.r_[True, ~self.same_group, True])
        labels = [columns[name].iloc[order[self.bounds[:-1]]].tolist() for name in groups]
        self.names = labels[0] if len(labels) == 1 else [*zip(*labels, strict=True)] or [None]
        self.links = find_links(self.clock, self.same_group, step)
        self.step = self.links.words
        self.moments = np.searchsorted(np.sort(self.times.values), self.times.values)
        rows = np.arange(len(order))
        # How many rows of its unbroken run come before each row.
        self.run = rows - np.maximum.accumulate(np.where(np.r_[False, self.links.follows], 0, rows))

    def _refuse_repeats(self, times: pd.Series, groups: list[Hashable]) -> None:
        repeats = np.flatnonzero(self.same_group & (self.times[1:] == self.times[:-1]))
        if len(repeats):
            rows = times.iloc[self._order[repeats[0] : repeats[0] + 2]]
            raise ValueError(
                f"Column {times.name!r} has repeated times{' within a group' if groups else ''} "
                f"({len(repeats):,} in all): {rows.iloc[0]} is in row {rows.index[0]} and in row "
                f"{rows.index[1]}. If the rows belong to different series, "
                f"{'add to `group`' if groups else 'pass as group='} the column that tells them "
                "apart. If they are duplicates, average them or use "
                f"frame.drop_duplicates({[*groups, times.name]!r}). If the clocks went back, give "
                "the times their zone with tz_localize."
            )

    def read_values(self, missing: Any) -> tuple[Values, Values]:
        """The features and the targets, with NaN for the `missing` codes."""
        names = dict.fromkeys([*self.features, *self.targets])
        if isinstance(missing, Mapping) and (others := [n for n in missing if n not in names]):
            raise ValueError(f"`missing` names {others[0]!r}, which is no feature or target.")
        numbers = {name: as_floats(self._columns[name])[self._order] for name in names}
        for name, values in numbers.items():
            blank_codes(values, name, missing, self.bounds)
        self.lacking = {name: int(np.isnan(values).sum()) for name, values in numbers.items()}
        x, y = (np.array([numbers[n] for n in used]).T for used in (self.features, self.targets))
        self.no_feature, self.no_target = np.isnan(x).any(axis=1), np.isnan(y).any(axis=1)

        targets = [self._columns[name] for name in self.targets]
        if all(pd.api.types.infer_dtype(t.dropna()) in ("boolean", "integer") for t in targets):
            served = np.stack([t.to_numpy(np.int64, na_value=0)[self._order] for t in targets], 1)
        else:
            served = as_served(y)
        if self.one_target:
            y, served = y[:, 0], served[:, 0]
        features = Values("feature", x, as_served(x), self.features)
        return features, Values("target", y, served, self.targets)

    def whole_windows(self, offsets: Offsets) -> tuple[np.ndarray, dict[str, int]]:
        """The starts of the windows with nothing wrong, and how many others each fault cost.

        A window with several faults is counted once, under the first.
        """
        self._refuse_other_steps(least=max(offsets.last + 1, 4))
        if self.run.max() < offsets.last or not len(self._ends_of_inputs(offsets)):
            raise ValueError(self.why_no_window(offsets))
        reach = offsets.reach
        if self.run.max() < reach:
            return np.arange(0), {}
        starts = np.flatnonzero(self.run[: len(self.run) - reach] % offsets.stride == 0)
        faults = {
            "group boundary": self.series_of(starts) != self.series_of(starts + reach),
            "gap": self.run[starts + reach] < reach,
            "missing feature": _any_at(self.no_feature, starts, offsets.rows),
            "missing target": _any_at(self.no_target, starts, offsets.targets.ravel()),
        }
        whole, left_out = np.ones(len(starts), bool), {}
        for reason, faulty in faults.items():
            left_out[reason] = int((faulty & whole).sum())
            whole &= ~faulty
        possible = len(whole) - left_out["group boundary"]
        if 0 < whole.sum() < possible / 2:
            cure = self._cure(for_gaps=left_out["gap"] > (possible - whole.sum()) / 2)
            count = f"Only {whole.sum():,} of {possible:,} windows are whole."
            warnings.warn(f"{count} {cure}", stacklevel=3)
        return starts[whole], left_out

    def _refuse_other_steps(self, least: int) -> None:
        """Refuse a series of `least` rows or more that keeps to a step of its own."""
        elapsed, sizes = np.diff(self.times.values), np.diff(self.bounds)
        # Months vary in length by less than an eighth.
        steady = ~self.links.follows[1:] & (abs(np.diff(elapsed)) < abs(elapsed[1:]) / 8)
        counts = np.add.reduceat(np.r_[0, 0, steady], self.bounds[:-1])
        for series in np.flatnonzero((counts >= sizes / 2) & (sizes >= least)):
            rows = slice(*self.bounds[series : series + 2])
            clock = Clock(self.times[rows], self.clock.wall[rows])
            own = find_links(clock, np.ones(sizes[series] - 1, bool), None)
            if own.follows.sum() > self.links.follows[rows].sum():
                raise ValueError(
                    f"The rows of {self._name_of(series)} are {own.words} apart, but the step is "
                    f"{self.step}. One step serves every series. Check `step`, resample the frame "
                    "to one step, or make separate Windows for each."
                )

    def _name_of(self, series: int) -> str:
        return "the series" if self.names == [None] else f"group {self.names[series]!r}"

    def _ends_of_inputs(self, offsets: Offsets) -> np.ndarray:
        """The last row of each window that is whole, whether or not it has targets."""
        ends = np.flatnonzero(self.run >= offsets.last)
        return ends[~_any_at(self.no_feature, ends - offsets.last, offsets.rows)]

    def why_no_window(self, offsets: Offsets) -> str:
        if self.run.max() >= offsets.reach:
            return f"Every window has a missing or infinite value. {self._cure(for_gaps=False)}"
        return (
            f"{TOO_SHORT} {offsets.reach + 1:,} rows in a row, and the longest unbroken run of "
            f"column {self.times.name!r} has {self.run.max() + 1:,}. {self._cure(for_gaps=True)}"
        )

    def _cure(self, for_gaps: bool) -> str:
        if for_gaps and (self.links.follows == self.same_group).all():
            return SHORTER
        if for_gaps:
            return (
                f"Rows that are not one step ({self.step}) apart have a gap between them. For "
                "working days pass step='B', or step=pd.offsets.CustomBusinessDay(holidays=[...]). "
                "Otherwise resample the frame and fill short gaps from the past. If only the order "
                f"of the rows matters, use a row counter as the time. {SHORTER}"
            )
        counts = ", ".join(f"{name!r} lacks {n:,}" for name, n in self.lacking.items() if n)
        return (
            f"Of {len(self.run):,} rows, {counts}. Leave out the worst column, or fill it in from "
            f"the past. {SHORTER}"
        )

    def time_of(self, rows: np.ndarray, steps: int = 0) -> Any:
        later = self.links.later(self.clock, rows, steps) if steps else self.times[rows]
        return self.clock.shown(later)

    def within(self, starts: Any, lead: int, reach: int, first: int, end: int) -> Any:
        return starts[(self.moments[starts + lead] >= first) & (self.moments[starts + reach] < end)]

    def last_windows(self, offsets: Offsets, first: int, end: int, outdated: str) -> Any:
        ends = np.flatnonzero((self.moments >= first) & (self.moments < end))
        whole = np.intersect1d(ends, self._ends_of_inputs(offsets), assume_unique=True)
        whole, ends = (r[np.diff(self.series_of(r), append=-1) != 0] for r in (whole, ends))
        if outdated == "keep":
            return whole - offsets.last
        broken, stopped = ~np.isin(ends, whole), np.zeros(len(ends), bool)
        # A counter that starts afresh in each series does not say which series is behind.
        firsts = self.times.values[self.bounds[:-1]]
        if len(ends) > 1 and (firsts.dtype.kind == "M" or firsts.astype(float).max() > 1):
            ahead = self.links.later(self.clock, ends, max(offsets.nearest - offsets.last, 1))
            stopped = np.asarray(ahead <= self.times[ends].max())
        if outdated == "refuse" and len(bad := np.flatnonzero(broken | stopped)):
            cause = f"but another series goes on to {self.time_of(ends).max()}"
            if broken[bad[0]]:
                cause = "and its last rows have a gap or a missing feature, or are too few"
            raise ValueError(
                f"There is no up-to-date window for {self._name_of(self.series_of(ends)[bad[0]])} "
                f"({len(bad):,} of {len(ends):,} series): it ends at {self.time_of(ends)[bad[0]]}, "
                f"{cause}. Fill in the rows, or pass outdated='skip' to leave such a series out, "
                "or outdated='keep' for its last whole window, however old."
            )
        return ends[~broken & ~stopped] - offsets.last

    def rows_before(self, time: Any) -> int:
        if self.times.dtype.kind != "M":
            return super().rows_before(time)
        time = time.start_time if isinstance(time, pd.Period) else time
        written = isinstance(time, str | Real)
        cut = read_clock(pd.Series([str(time)])).times[0] if written else pd.Timestamp(time)
        if cut.tz is not None:
            return super().rows_before(cut)
        if (self.times.tz_localize(None) != self.clock.wall).any():
            raise ValueError("The rows are in several time zones, so the cut needs a UTC offset.")
        return int((self.clock.wall < cut.to_datetime64()).sum())


def _any_at(flags: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each start, whether a row at any of these offsets from it is flagged."""
    found = np.zeros(len(flags), bool)
    for offset in offsets:
        found[: len(flags) - offset] |= flags[offset:]
    return found[starts]
