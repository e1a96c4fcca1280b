"""Read a column of times, and decide which rows follow one another without a gap."""

import warnings
from collections.abc import Callable
from datetime import date
from numbers import Real
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from helpers.windows._frames.columns import first_row, require_complete

UTC_OFFSET = r"(?<=\d)([T ][\d:.,]+?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
MINUTE, HOUR, DAY = np.timedelta64(1, "m"), np.timedelta64(1, "h"), np.timedelta64(1, "D")
DAYS_A_MONTH = 365.25 / 12
DAYS_OF_SLACK = 5  # Months differ in length, and a month's first working day moves.
FLOAT_SLACK = 0.01  # of a step: 0.1 + 0.2 is not 0.3, and clocks are saved with few digits
ANCHORS = [pd.offsets.MonthBegin, pd.offsets.MonthEnd, pd.offsets.BMonthBegin, pd.offsets.BMonthEnd]


class Clock(NamedTuple):
    """The time of each row, as datetimes, durations, integers or floats."""

    times: pd.Index  # Its `values` are in UTC where there is a zone, and so never run backwards.
    wall: np.ndarray  # as a clock on the wall shows it
    shown: Callable[[pd.Index], Any] = pd.Index  # gives times the type that the column had


class Links(NamedTuple):
    """`follows[i]` says that row i + 1 comes exactly one `step` after row i."""

    follows: np.ndarray
    words: str
    step: Any  # a number, a duration or a pandas offset
    by_the_wall: bool = False

    def later(self, times: pd.Index, steps: int) -> pd.Index:
        """The times so many steps after these, whether or not a row has them."""
        if not self.by_the_wall or not isinstance(times, pd.DatetimeIndex):
            return times + steps * self.step
        wall = _plus(times.tz_localize(None), steps * self.step) if steps else times
        summer = np.ones(len(times), bool)  # Of an hour that comes twice, take the first.
        return wall.tz_localize(None).tz_localize(times.tz, summer, "shift_forward")


def read_clock(column: pd.Series) -> Clock:
    require_complete(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        clock = read_clock(column.dt.start_time)
        return clock._replace(shown=methodcaller("to_period", column.dt.freq))
    if column.dtype.kind == "M":
        times = pd.DatetimeIndex(column)
        return Clock(times, times.tz_localize(None).values)
    if column.dtype.kind not in "iufm":
        return _read_text(column)
    ticks = np.asarray(column.to_numpy(getattr(column.dtype, "numpy_dtype", None)))
    if ticks.dtype.kind != "m":
        if not np.isfinite(ticks).all():
            where = first_row(column, ~np.isfinite(ticks))
            raise ValueError(f"Column {column.name!r} holds {where}. Drop the rows with no time.")
        whole = (ticks == np.round(ticks)).all() and np.abs(ticks).max() < 2**63
        ticks = ticks.astype(np.int64 if whole else np.float64)
    return Clock(pd.Index(ticks, name=column.name), ticks)


def _read_text(column: pd.Series) -> Clock:
    """Read ISO 8601, the one spelling with no doubt in it. Python's own dates print that way."""
    text = column.astype(str).str.strip()
    local = text.str.replace(UTC_OFFSET, r"\1", regex=True)
    instants = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    unread = instants.isna() | ~text.str.match(r"\d{4}")
    if unread.any():
        raise ValueError(
            f"Column {column.name!r} holds text that is not a year-month-day time: "
            f"{first_row(column, unread)}. Other spellings can swap day and month, so convert it "
            "yourself, with pd.to_datetime(column, format=...), or pd.to_numeric for a counter."
        )
    zoned = (local != text).to_numpy()
    if zoned.any() and not zoned.all():
        raise ValueError(
            f"Column {column.name!r} mixes times with a UTC offset ({first_row(column, zoned)}) "
            f"and without ({first_row(column, ~zoned)}). Give them all one with tz_localize."
        )
    wall = pd.to_datetime(local, format="ISO8601", utc=True).values
    times = pd.DatetimeIndex(instants if zoned.any() else instants.dt.tz_localize(None))
    return Clock(times, wall, attrgetter("date") if type(column.iloc[0]) is date else pd.Index)


def find_links(clock: Clock, same_group: np.ndarray, step: Any) -> Links:
    """Link the rows of a clock that is sorted within each group. With no `step`, infer one."""
    if step is not None:
        return _most_links(*_by_step(clock, same_group, step))._replace(words=str(step))
    if not same_group.any():
        return Links(same_group, "unknown", None)
    elapsed = np.diff(clock.times.values)
    readings = [_evenly(elapsed, same_group)]
    if clock.wall.dtype.kind == "M" and _usual(elapsed[same_group]) > HOUR:
        # A local day has 23 to 25 hours, and a month 28 to 31 days, and neither is a gap.
        on_the_wall = _evenly(np.diff(clock.wall), same_group, by_the_wall=True)
        readings = [on_the_wall, *readings]
        # 1 July, 1 August and 1 September are 31 days apart, but what comes next is 1 October.
        same_day = pd.DatetimeIndex(clock.wall).day.nunique() == 1
        readings.insert(0 if same_day else 2, _monthly(clock.wall, same_group))
    if not any(readings):
        raise ValueError(
            f"Column {clock.times.name!r} has no regular step: its rows are from "
            f"{_in_words(elapsed[same_group].min())} to {_in_words(elapsed[same_group].max())} "
            "apart. Round the times (column.dt.round('1min')), resample the frame, or pass "
            "`step=`. If only the order matters, use a row counter as the time."
        )
    return _most_links(*readings)


def _most_links(*readings: Links | None) -> Links:
    """The reading of the clock that links the most rows: of equals, the first."""
    return max(filter(None, readings), key=lambda links: links.follows.sum())


def _evenly(elapsed: np.ndarray, same_group: np.ndarray, by_the_wall: bool = False) -> Links | None:
    """Links by a fixed step, unless most intervals are not a whole number of any such step."""
    intervals = elapsed[same_group]
    step = _usual(intervals)
    on_grid = _equal(intervals, np.round(intervals / step).astype(np.int64) * step)
    if on_grid.mean() < 0.5:
        return None
    return Links(_equal(elapsed, step) & same_group, _in_words(step), step, by_the_wall)


def _monthly(wall: np.ndarray, same_group: np.ndarray, step: int | None = None) -> Links | None:
    """Links by calendar months, unless most intervals are not a whole number of months."""
    days = np.diff(wall) / DAY
    months = np.round(days / DAYS_A_MONTH)
    whole = same_group & (months > 0) & (abs(days - months * DAYS_A_MONTH) < DAYS_OF_SLACK)
    if whole.sum() <= same_group.sum() / 2:
        return None
    step = step or int(_usual(months[whole].astype(np.int64)))
    dates = pd.DatetimeIndex(np.unique(wall)[-24:])
    anchors = (anchor(step) for anchor in ANCHORS if all(map(anchor().is_on_offset, dates)))
    offset = next(anchors, pd.DateOffset(months=step))
    return Links(whole & (months == step), _count(step, "month"), offset, by_the_wall=True)


def _usual(intervals: np.ndarray) -> Any:
    """The shortest common interval. Neither a stray extra row nor many gaps will mislead it."""
    ordered = np.sort(intervals)
    if ordered.dtype.kind == "f":
        alike = np.searchsorted(ordered, ordered * (1 + FLOAT_SLACK), side="right")
    else:
        alike = np.searchsorted(ordered, ordered, side="right")
    counts = alike - np.arange(len(ordered))
    first = np.argmax(counts > counts.max() / 2)
    return ordered[first + counts[first] // 2]


def _equal(elapsed: np.ndarray, step: Any) -> np.ndarray:
    if elapsed.dtype.kind == "f":
        return np.isclose(elapsed, step, rtol=FLOAT_SLACK, atol=0)
    return elapsed == step


def _by_step(clock: Clock, same_group: np.ndarray, step: Any) -> list[Links | None]:
    """The ways to read a `step` that the caller gave."""
    elapsed, name = np.diff(clock.times.values), clock.times.name
    if elapsed.dtype.kind != "m":
        if not isinstance(step, Real) or not float(step) > 0:
            raise ValueError(
                f"Column {name!r} holds numbers, so `step` must be a positive number, not {step!r}."
            )
        return [Links(_equal(elapsed, step) & same_group, "", step)]
    try:
        offset = to_offset(pd.Timedelta(step) if isinstance(step, np.timedelta64) else step)
        if offset.n <= 0:
            raise ValueError("a step must go forwards")
        if isinstance(offset, pd.offsets.Week):  # pandas means Sundays, but any weekday will do.
            offset = pd.offsets.Day(7 * offset.n)
        follows = np.asarray(_plus(pd.Index(clock.wall[:-1]), offset) == clock.wall[1:])
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"step={step!r} is not a step for column {name!r}. Pass a pandas frequency, "
            "such as '10min', 'h', 'D', 'B' (working days) or 'MS' (month starts)."
        ) from error
    on_the_wall = Links(follows & same_group, "", offset, by_the_wall=True)
    if isinstance(offset, pd.offsets.Tick):
        exactly = Links((elapsed == pd.Timedelta(offset).to_timedelta64()) & same_group, "", offset)
        return [on_the_wall if pd.Timedelta(offset) > HOUR else None, exactly]
    # Months are months, whichever day of them the step and the rows each name.
    some_day = pd.Timestamp("2000-01-01") + offset
    months = round((some_day + offset - some_day) / DAY / DAYS_A_MONTH, 1)
    return [on_the_wall, _monthly(clock.wall, same_group, round(months)) if months > 0.8 else None]


def _plus(times: pd.Index, step: Any) -> pd.Index:
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        return times + step  # pandas adds a calendar with holidays row by row, and says so.


def cure_for_gaps(clock: Clock, links: Links) -> str:
    """Advice on a clock with many gaps."""
    cure = "Check `step`, or resample the frame and fill short gaps from the past."
    if clock.wall.dtype.kind == "M" and np.is_busday(clock.wall.astype("M8[D]")).all():
        cure = (
            "If there is a row per working day, pass step='B', or "
            "step=pd.offsets.CustomBusinessDay(holidays=[...])."
        )
    return (
        f"Rows that are not one step ({links.words}) apart have a gap between them. {cure} If only "
        "the order of the rows matters, use a row counter as the time."
    )


def _in_words(interval: Any) -> str:
    if not isinstance(interval, np.timedelta64):
        return f"{interval:.6g}" if isinstance(interval, float) else str(interval)
    for unit, word in [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")]:
        if not interval % unit:
            return _count(interval // unit, word)
    return _count(interval / np.timedelta64(1, "s"), "second")


def _count(number: Any, unit: str) -> str:
    return f"1 {unit}" if number == 1 else f"{number:g} {unit}s"
