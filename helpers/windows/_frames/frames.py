"""Each row's time and series: for a plain array, and for a frame that is put in order here."""

import re
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from helpers.windows._arguments import Offsets
from helpers.windows._frames.clock import Clock, Links, cure_for_gaps, find_links, read_clock
from helpers.windows._frames.columns import (
    as_floats,
    as_names,
    as_targets,
    find_column,
    group_codes,
    warn_of_codes,
)


class Rows:
    """The rows of an array: one series, whose times are the row numbers.

    A moment is a place in time that all series share: the number of rows that are earlier.
    """

    def __init__(self, count: int) -> None:
        self.names: list[Hashable] = [None]  # of the series
        self.bounds = np.array([0, count])  # the row at which each series starts, and the end
        self.columns: dict[str, list[Hashable]] = {}  # the names of the features and the targets
        self.times: pd.Index = pd.RangeIndex(count)

    def describe_step(self) -> str:
        return ""

    def series_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, rows, side="right") - 1

    def locate(self, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"first": first, "last": last})

    def time_after(self, rows: np.ndarray, steps: int, recorded: bool) -> Any:
        return rows + steps

    def within(self, starts: Any, reach: int, first: int, end: int) -> Any:
        """Those of `starts` that lie, with the next `reach` rows, in moments `first .. end-1`."""
        early, in_time = (len(range(starts.start, to, starts.step)) for to in (first, end - reach))
        return starts[early:in_time]

    def last_windows(self, offsets: Offsets, first: int, end: int) -> Any:
        return range(max(end - 1 - offsets.last, first), end - offsets.last)

    def moments_at(self, at: Any, first: int, end: int) -> list[int]:
        """The moment of a time, or of each of several, which must lie in `first .. end-1`."""
        moments = [first]
        for time in at if pd.api.types.is_list_like(at) else [at]:
            # As text, a time with no zone is read in the clock's own.
            dated = self.times.dtype.kind == "M"
            text = str(time.start_time if isinstance(time, pd.Period) else time)
            try:
                if dated and not re.match(r"\d{4}(-|$)", text):
                    raise ValueError("other spellings can swap day and month")
                moments.append(int((self.times < (text if dated else time)).sum()))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"Cannot cut at {time!r}. Give a time of the clock's kind, as {self.times[0]}."
                ) from error
            if not moments[-2] < moments[-1] < end:
                earliest, latest = self.times.sort_values()[[first, end - 1]]
                raise ValueError(
                    f"A cut at {time} leaves a part with no rows. Cuts must be in order, and lie "
                    f"between {earliest} and {latest}."
                )
        return moments[1:]


@dataclass
class Table(Rows):
    """A frame's rows, sorted by group and then by time."""

    x: np.ndarray  # [rows, features]
    y: np.ndarray  # [rows], or [rows, targets]
    has_target: np.ndarray  # [rows]
    same_group: np.ndarray  # [rows - 1]: the next row is of this row's group
    links: Links
    clock: Clock
    groups: pd.Index | None  # [rows]
    columns: dict[str, list[Hashable]]
    missing: dict[Hashable, int]  # values, for each column that lacks some

    def __post_init__(self) -> None:
        self.bounds = np.flatnonzero(np.r_[True, ~self.same_group, True])
        self.names = [None] if self.groups is None else self.groups[self.bounds[:-1]].tolist()
        self.times = self.clock.times
        self.moments = np.searchsorted(np.sort(self.times.values), self.times.values)
        self.incomplete = ~np.isfinite(self.x).all(axis=1)
        rows = np.arange(len(self.x))
        # How many rows of its unbroken run come before each row.
        self.run = rows - np.maximum.accumulate(np.where(np.r_[False, self.links.follows], 0, rows))

    def describe_step(self) -> str:
        return f", step {self.links.words}"

    def locate(self, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
        found = {"first": self.time_after(first, 0, True), "last": self.time_after(last, 0, True)}
        group = {} if self.groups is None else {"group": self.groups[first].to_flat_index()}
        return pd.DataFrame(group | found)

    def time_after(self, rows: np.ndarray, steps: int, recorded: bool) -> Any:
        times = self.times[rows + steps] if recorded else self.links.later(self.times[rows], steps)
        return self.clock.shown(times)

    def within(self, starts: Any, reach: int, first: int, end: int) -> Any:
        return starts[(self.moments[starts] >= first) & (self.moments[starts + reach] < end)]

    def last_windows(self, offsets: Offsets, first: int, end: int) -> Any:
        """The start of each series' last whole window in the moments `first .. end-1`."""
        starts = np.flatnonzero(self.run >= offsets.last) - offsets.last
        starts = self.within(
            starts[~_any_at(self.incomplete, starts, offsets.rows)], offsets.last, first, end
        )
        inside = np.flatnonzero((self.moments >= first) & (self.moments < end))
        starts, ends = (r[np.diff(self.series_of(r), append=-1) != 0] for r in (starts, inside))
        if len(stale := np.setdiff1d(ends, starts + offsets.last)):
            name = "" if self.groups is None else f" of {self.groups[stale].tolist()[0]!r}"
            warnings.warn(
                f"The last rows of {len(stale):,} series make no whole window, as with those{name} "
                f"up to {self.times[stale[0]]}: there is a gap or a missing feature, or they are "
                "too few. Such a series gives its last whole window, if it has one, and locate() "
                "says when that was. Fill in the rows to predict from the very end.",
                stacklevel=3,
            )
        return starts

    def whole_windows(self, offsets: Offsets, stride: int) -> tuple[np.ndarray, dict[str, int]]:
        """The starts of the windows with nothing wrong, and how many others each fault cost.

        A window with several faults is counted once, under the first.
        """
        reach = offsets.reach
        if self.run.max() < reach:
            raise ValueError(
                f"The series is too short for one window: `length` and `horizon` need {reach + 1:,}"
                f" rows in a row, and the longest unbroken run of column {self.times.name!r} has "
                f"{self.run.max() + 1:,}. {self._cure('gap')}"
            )
        starts = np.flatnonzero(self.run[: len(self.x) - reach] % stride == 0)
        faults = {
            "group boundary": self.series_of(starts) != self.series_of(starts + reach),
            "gap": self.run[starts + reach] < reach,
            "missing feature": _any_at(self.incomplete, starts, offsets.rows),
            "missing target": _any_at(~self.has_target, starts, offsets.targets.ravel()),
        }
        whole = np.ones(len(starts), bool)
        left_out = {}
        for reason, faulty in faults.items():
            left_out[reason] = int((faulty & whole).sum())
            whole &= ~faulty
        if not whole.any():
            raise ValueError(f"Every window has a missing or infinite value. {self._cure('value')}")
        if whole.mean() < 0.5:
            worst = max(left_out, key=left_out.__getitem__)
            warnings.warn(
                f"Only {whole.sum():,} of {len(whole):,} windows are whole, and "
                f"{left_out[worst]:,} were left out for a {worst}. {self._cure(worst)}",
                stacklevel=3,
            )
        return starts[whole], left_out

    def _cure(self, reason: str) -> str:
        shorter = "A shorter `length` or `horizon` needs fewer rows."
        if reason == "gap" and (self.same_group & ~self.links.follows).any():
            return f"{cure_for_gaps(self.clock, self.links)} {shorter}"
        if reason in ("gap", "group boundary"):
            return f"A typical series has {np.median(np.diff(self.bounds)):,.0f} rows. {shorter}"
        counts = ", ".join(f"{name!r} lacks {count:,}" for name, count in self.missing.items())
        return (
            f"Of {len(self.x):,} rows, {counts}. Leave out the worst column, or fill it in from "
            f"the past. {shorter}"
        )


def _any_at(flags: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each start, whether a row at any of these offsets from it is flagged."""
    found = np.zeros(len(flags), bool)
    for offset in offsets:
        found[: len(flags) - offset] |= flags[offset:]
    return found[starts]


def read_table(
    frame: pd.DataFrame, time: Hashable, features: Any, target: Any, group: Any, step: Any
) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"from_frame takes a pandas DataFrame, not {type(frame).__name__}. Read a file with "
            "pd.read_csv first; for arrays, use Windows(x, y, length)."
        )
    feature_names, target_names = as_names(features, frame), as_names(target, frame)
    group_names = [] if group is None else as_names(group, frame)
    if not feature_names or not target_names:
        raise ValueError("Name at least one column in `features`, and one in `target`.")
    names = [time, *group_names, *feature_names, *target_names]
    columns = {name: find_column(frame, name) for name in names}

    filled = np.logical_or.reduce([column.notna().to_numpy() for column in columns.values()])
    if not filled.any():
        raise ValueError("The frame has no rows, so it is too short for a window. Was it filtered?")
    if not filled.all():  # Spreadsheets leave blank rows.
        columns = {name: column[filled] for name, column in columns.items()}

    clock = read_clock(columns[time])
    keys = [columns[name] for name in group_names]
    codes = [group_codes(key) for key in keys]
    order = np.lexsort([clock.times.values, *reversed(codes)])
    clock = Clock(clock.times[order].rename(time), clock.wall[order], clock.shown)
    same_group = np.ones(len(order) - 1, bool)
    for code in codes:
        same_group &= np.diff(code[order]) == 0
    _refuse_repeats(columns[time], group_names, order, same_group, clock)

    x = np.empty((len(order), len(feature_names)), np.float32)
    for position, name in enumerate(feature_names):
        x[:, position] = as_floats(columns[name])[order]
    y = np.stack([as_targets(columns[name])[order] for name in target_names], axis=1)
    absent = {name: ~np.isfinite(as_floats(columns[name])) for name in target_names}
    missing = {name: int(where.sum()) for name, where in absent.items()}
    missing |= dict(zip(feature_names, (~np.isfinite(x)).sum(axis=0).tolist(), strict=True))
    y = y if y.dtype == np.int64 else y.astype(np.float32)
    warn_of_codes(x, "Feature", feature_names, set())
    warn_of_codes(
        y, "Target", target_names, {n for n, t in enumerate(target_names) if t in feature_names}
    )
    groups = pd.MultiIndex.from_arrays(keys) if len(keys) > 1 else pd.Index(keys[0] if keys else [])
    return Table(
        x=x,
        y=y[:, 0] if target_names[0] is target else y,  # A list of one name keeps its axis.
        has_target=~np.logical_or.reduce(list(absent.values()))[order],
        same_group=same_group,
        links=find_links(clock, same_group, step),
        clock=clock,
        groups=groups[order] if keys else None,
        columns={"Feature": feature_names, "Target": target_names},
        missing={name: count for name, count in missing.items() if count},
    )


def _refuse_repeats(
    times: pd.Series, groups: list[Hashable], order: np.ndarray, same: np.ndarray, clock: Clock
) -> None:
    repeats = np.flatnonzero(same & (clock.times[1:] == clock.times[:-1]))
    if not len(repeats):
        return
    first, second = order[repeats[0]], order[repeats[0] + 1]
    apart = f"a further column beside {groups!r}" if groups else "the columns, in `group=`,"
    raise ValueError(
        f"Column {times.name!r} has repeated times{' within a group' * bool(groups)} "
        f"({len(repeats):,} in all): {times.iloc[first]} is in row {times.index[first]} and in row "
        f"{times.index[second]}. If the rows belong to different series, name {apart} that "
        "will tell them apart. If they are duplicates, average them or use "
        f"frame.drop_duplicates({[*groups, times.name]!r}). If the clocks went back, give the "
        "times their zone with tz_localize."
    )
