"""Decide which rows follow one another without a gap, and which times come after the last."""

import warnings
from datetime import timezone
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from helpers.windows._frames.dates import Clock

MINUTE, HOUR, DAY = np.timedelta64(1, "m"), np.timedelta64(1, "h"), np.timedelta64(1, "D")
MONTH = np.timedelta64(43_830, "m")  # on average: 365.25 days divided by 12
FLOAT_SLACK = 0.01  # of a step: 0.1 + 0.2 is not 0.3, and clocks are saved with few digits
ANCHORS = [pd.offsets.MonthBegin, pd.offsets.MonthEnd, pd.offsets.BMonthBegin, pd.offsets.BMonthEnd]


class Links(NamedTuple):
    """`follows[i]` says that row i + 1 comes exactly one `step` after row i."""

    follows: np.ndarray
    words: str
    step: Any  # a number, a duration or a pandas offset
    by_the_wall: bool = False

    def later(self, clock: Clock, rows: np.ndarray, steps: int) -> pd.Index:
        """The times so many steps after those of these rows, whether or not a row has them."""
        times, wall = clock.times[rows], clock.wall[rows]
        if self.step is None:
            raise ValueError("One row per series does not show the step between rows. Pass `step`.")
        if not self.by_the_wall:
            return times + steps * self.step
        then = _plus(wall, steps * self.step)
        if isinstance(times.tz, timezone | None):  # Each row keeps its offset from UTC.
            return times + (then - wall)
        summer = np.ones(len(times), bool)  # Of an hour that comes twice, take the first.
        return then.tz_localize(times.tz, summer, "shift_forward")


def find_links(clock: Clock, same_group: np.ndarray, given: Any) -> Links:
    """Link the rows of a clock that is sorted within each group, by a given or inferred step."""
    if given is None and not same_group.any():
        return Links(same_group, "unknown", None)
    elapsed, dated = np.diff(clock.times.values), clock.wall.dtype.kind == "M"
    step = _usual(elapsed[same_group]) if given is None else _read_step(given, clock)
    if isinstance(step, pd.offsets.BaseOffset):
        on_step = np.asarray(_plus(clock.wall[:-1], step) == clock.wall[1:]) & same_group
        some_day = pd.Timestamp("2000-01-01") + step
        months = round((some_day + step - some_day) / MONTH)
        # Months are months, whichever day of them the step and the rows each name.
        readings = [Links(on_step, "", step, True), *_monthly(clock.wall, same_group, months)]
    else:
        readings = [Links(_equal(elapsed, step) & same_group, _in_words(step), step)]
        if dated and step > HOUR:  # A local day has 23 to 25 hours, and none of them is a gap.
            on_step = (np.diff(clock.wall) == step) & same_group
            readings.insert(0, Links(on_step, _in_words(step), step, True))
    if given is not None:
        return _most_links(readings)._replace(words=str(given))
    if dated and (monthly := _monthly(clock.wall, same_group)):
        # 1 July, 1 August and 1 September are 31 days apart, but what comes next is 1 October.
        same_day = pd.DatetimeIndex(clock.wall).day.nunique() == 1
        return _most_links(monthly + readings if same_day else readings + monthly)
    intervals = elapsed[same_group]
    if _equal(intervals, np.round(intervals / step).astype(np.int64) * step).mean() < 0.5:
        raise ValueError(
            f"Column {clock.times.name!r} has no regular step: its rows are from "
            f"{_in_words(intervals.min())} to {_in_words(intervals.max())} apart. Round the times "
            "(column.dt.round('1min')), resample the frame, or use a row counter as the time."
        )
    links = _most_links(readings)
    if dated and step == DAY and np.ptp(clock.wall) >= 14 * DAY:
        weekdays = np.isin(range(7), pd.DatetimeIndex(clock.wall).dayofweek).tolist()
        if not all(weekdays):  # A weekend is still a gap, but no forecast is dated on one.
            return links._replace(step=pd.offsets.CustomBusinessDay(weekmask=weekdays))
    return links


def _most_links(readings: list[Links]) -> Links:
    """The reading of the clock that links the most rows: of equals, the first."""
    return max(readings, key=lambda links: links.follows.sum())


def _read_step(step: Any, clock: Clock) -> Any:
    """The caller's step as a number, as a fixed duration, or else as a pandas offset."""
    try:
        if clock.wall.dtype.kind not in "Mm":
            if isinstance(step, Real) and float(step) > 0:
                return step
        elif (offset := to_offset(pd.Timedelta(step) if type(step) is type(DAY) else step)).n > 0:
            if isinstance(offset, pd.offsets.Week):  # pandas means Sundays, but any day will do.
                return 7 * offset.n * DAY
            fixed = isinstance(offset, pd.offsets.Tick)
            return pd.Timedelta(offset).to_timedelta64() if fixed else offset
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"step={step!r} is not a step for column {clock.times.name!r}. Numbers need a positive "
        "number, and times a pandas frequency such as '10min', 'D', 'B' (working days) or 'MS'."
    )


def _monthly(wall: np.ndarray, same_group: np.ndarray, step: int | None = None) -> list[Links]:
    """Links by calendar months, unless most intervals are not a whole number of months."""
    months = np.round(np.diff(wall) / MONTH).astype(np.int64)
    # Months differ in length, and a month's first working day moves.
    whole = same_group & (months > 0) & (abs(np.diff(wall) - months * MONTH) < 5 * DAY)
    if step == 0 or whole.sum() <= same_group.sum() / 2:
        return []
    step = step or int(_usual(months[whole]))
    dates = pd.DatetimeIndex(np.unique(wall)[-24:])
    anchors = (anchor(step) for anchor in ANCHORS if all(map(anchor().is_on_offset, dates)))
    offset = next(anchors, pd.DateOffset(months=step))
    return [Links(whole & (months == step), _count(step, "month"), offset, by_the_wall=True)]


def _usual(intervals: np.ndarray) -> Any:
    """The shortest common interval. Neither a stray extra row nor many gaps will mislead it."""
    ordered = np.sort(intervals)
    limits = ordered * (1 + FLOAT_SLACK) if ordered.dtype.kind == "f" else ordered
    counts = np.searchsorted(ordered, limits, side="right") - np.arange(len(ordered))
    first = np.argmax(counts > counts.max() / 2)
    return ordered[first + counts[first] // 2]


def _equal(elapsed: np.ndarray, step: Any) -> np.ndarray:
    return np.isclose(elapsed, step, FLOAT_SLACK, 0) if elapsed.dtype == float else elapsed == step


def _plus(wall: np.ndarray, step: Any) -> pd.Index:
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        return pd.Index(wall) + step  # pandas adds a calendar with holidays row by row, and warns.


def _in_words(interval: Any) -> str:
    if not isinstance(interval, np.timedelta64):
        return f"{interval:.6g}" if isinstance(interval, float) else str(interval)
    for unit, word in [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")]:
        if not interval % unit:
            return _count(interval // unit, word)
    return _count(interval / np.timedelta64(1, "s"), "second")


def _count(number: Any, unit: str) -> str:
    return f"1 {unit}" if number == 1 else f"{number:g} {unit}s"
