"""Read a column of times, however they are written, unless they can be read in two ways."""

from collections.abc import Callable
from datetime import date, timezone
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from helpers.windows._frames.columns import first_row, require_complete

ZONED = r"(?i)^(.*\d[T :][\d:.,]+?(?: ?[AP]M)?) ?(?=[ZUG+-])(?:Z|UTC|GMT)?([+-]\d\d?(?::?\d\d)?)?$"
TIME_OF_DAY = r"(?i)(?:^|[T\s,:]+)(\d\d?(?::[\d:.]+\s?(?:[AP]M)?|\s?[AP]M))"
WEEKDAY_OR_ORDINAL = r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b"
# Dates with a space between their parts, and dates that are one number, by its count of digits.
SPELLED = ["%Y %m %d", "%Y %b %d", "%Y %m", "%Y M %m", "%Y %b", "%G W %V", "%m %Y", "%b %Y"]
SPELLED += ["%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y"]
SPELLED += ["%d %m %y", "%m %d %y", "%y %m %d", "%d %b %y", "%b %d %y"]
COMPACT = {
    6: ["%Y%m", "%G%V", "%y%m%d", "%d%m%y", "%m%d%y"],
    7: ["%Y%j"],
    8: ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    10: ["%Y%m%d%H"],
    12: ["%Y%m%d%H%M"],
    14: ["%Y%m%d%H%M%S"],
}


class Clock(NamedTuple):
    """The time of each row, as datetimes, durations, integers or floats."""

    times: pd.Index  # Its `values` are in UTC where there is a zone, and so never run backwards.
    wall: np.ndarray  # as a clock on the wall shows it
    shown: Callable[[pd.Index], Any] = pd.Index  # gives times the type that the column had


def read_clock(column: pd.Series, plain_numbers: bool = False) -> Clock:
    """Numbers such as 20201231 are dates, unless the caller has said that they are plain."""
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
    if ticks.dtype == np.int64 and not plain_numbers:
        form, wall = _read_dates(ticks, column)
        if form:
            return Clock(pd.Index(wall), wall, lambda times: times.strftime(form).astype(np.int64))
    return Clock(pd.Index(ticks), ticks)


def _read_text(column: pd.Series) -> Clock:
    text = column.astype(str).str.strip()
    local, offsets = text.str.extract(ZONED).to_numpy(object).T
    zoned = pd.notna(local)
    if not zoned.any():
        wall = _read_local(text, column)
        as_dates = type(column.iloc[0]) is date
        return Clock(pd.Index(wall), wall, attrgetter("date") if as_dates else pd.Index)
    if not zoned.all():
        raise ValueError(
            f"Column {column.name!r} mixes times with a UTC offset ({first_row(column, zoned)}) "
            f"and without ({first_row(column, ~zoned)}). Give them all one with tz_localize."
        )
    wall = _read_local(pd.Series(local), column)
    midnights = pd.to_datetime("2000-01-01 00:00" + pd.Series(offsets).fillna("Z"), utc=True)
    times = pd.DatetimeIndex(wall + (midnights.values - np.datetime64("2000-01-01")), tz="UTC")
    return Clock(times.tz_convert(_zone_of(times, wall)), wall)


def _zone_of(times: pd.DatetimeIndex, wall: np.ndarray) -> Any:
    """A time zone in which these moments have these local times. UTC if there is no such zone."""
    offsets = pd.TimedeltaIndex(wall - times.values)
    if offsets.nunique() == 1:
        return timezone(offsets[0].to_pytimedelta())
    # Zones named for their rules, such as CET, come before those named for a city.
    for name in sorted(available_timezones(), key=lambda name: (not name.isupper(), name)):
        if times[0].tz_convert(ZoneInfo(name)).utcoffset() == offsets[0]:
            if (times.tz_convert(ZoneInfo(name)).tz_localize(None) == wall).all():
                return name
    return "UTC"


def _read_local(text: pd.Series, column: pd.Series) -> np.ndarray:
    """Times with no zone. ISO 8601 is the usual way to write them, and the quickest to read."""
    if text.str.match(r"(1[6-9]|2[01])\d\d").all():
        wall = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        if wall.notna().all():
            return wall.values
    days = text.str.replace(TIME_OF_DAY, " ", regex=True).str.strip()
    hours = text.str.extract(TIME_OF_DAY)[0].fillna("00:00")
    next_day = hours.str.startswith("24:00").to_numpy().astype("m8[D]")
    hours = "1970-01-01 " + hours.str.replace("^24:00", "00:00", regex=True)
    since = pd.to_datetime(hours, format="mixed", errors="coerce").values - np.datetime64(0, "D")
    wall = _read_dates(days.to_numpy(object), column)[1] + since + next_day
    if np.isnat(wall).any():
        raise ValueError(
            f"Column {column.name!r} holds {first_row(column, np.isnat(wall))}, which is not a "
            "date, or is not written as the others are. Correct it, or convert the column with "
            "pd.to_datetime(column, format=...), or with pd.to_numeric if it is a counter."
        )
    return wall


def _read_dates(days: np.ndarray, column: pd.Series) -> tuple[str, np.ndarray]:
    """The one format that fits every row, and its dates. Else "", and NaT where the best fails."""
    digits = len(str(days.max()))
    compact = COMPACT.get(digits, [])
    if days.dtype.kind == "i" and all(_parse([days.max()], form).hasnans for form in compact):
        return "", days  # a counter, whose millions of values need not be tried
    rows, distinct = pd.factorize(days)
    words = pd.Series(distinct).astype(str).str.replace(WEEKDAY_OR_ORDINAL, "", regex=True)
    words = words.str.replace(r"Q([1-4])\b", lambda q: f" {3 * int(q[1]) - 2}", regex=True)
    words = words.str.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{1,3}").str.join(" ")
    forms = compact if words.str.isdigit().all() else SPELLED
    readings = {f: _parse(words if forms is SPELLED else words.str.zfill(digits), f) for f in forms}
    fits = {form: dates for form, dates in readings.items() if not dates.hasnans}
    if not fits:
        nothing = pd.DatetimeIndex([None] * len(words))
        return "", min([*readings.values(), nothing], key=lambda d: d.isna().sum()).values[rows]
    form = _choose(fits, column.iloc[np.unique(rows, return_index=True)[1]])
    return form, fits[form].values[rows]


def _parse(words: Any, form: str) -> pd.DatetimeIndex:
    words = pd.Index(words).astype(str)
    if "%V" in form:  # A week is dated by its Monday.
        words, form = words + " 1", form + " %u"
    dates = pd.to_datetime(words, format=form, errors="coerce")
    # Python reads the year 68 as 2068, and 69 as 1969.
    return dates.where((dates.year >= 1700) & (dates.year < (2050 if "%y" in form else 2200)))


def _choose(fits: dict[str, pd.DatetimeIndex], examples: pd.Series) -> str:
    """Of the formats that fit every row, the one that must be meant."""
    first = next(iter(fits))
    rivals = [form for form, dates in fits.items() if not dates.equals(fits[first])]
    if not rivals or first.startswith("%Y"):
        return first
    # 31/12/20 might be 2031. But a year of such dates would jump to and fro over three decades.
    ordered = [f for f, d in fits.items() if d.is_monotonic_increasing or d.is_monotonic_decreasing]
    if ordered == [min(fits, key=lambda form: fits[form].max() - fits[form].min())]:
        return ordered[0]
    one, other = fits[first], fits[rivals[0]]
    row = np.argmax(one != other)
    raise ValueError(
        f"Column {examples.name!r} has ambiguous dates: {first_row(examples, one != other)} could "
        f"be {one[row]:%d %B %Y} or {other[row]:%d %B %Y}. Say which part is the day and which the "
        "month, with pd.to_datetime(column, format=...)."
    )
