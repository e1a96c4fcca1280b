"""Times as files hold them give what the same times give as datetimes, or name the cause."""

import numpy as np
import pandas as pd
import pytest

from tests.windows.test_frames import series, windows_of


def times_of(column, **options):
    return windows_of(series(column), 1, horizon=0, **options).locate()["first"].tolist()


def forecast_times(column, steps=3, **options):
    windows = windows_of(series(column), horizon=range(1, steps + 1), **options)
    return windows.latest().locate(each_target=True)["target"].tolist()


DAYS = pd.date_range("2019-11-20", "2020-03-05")
HOURS = pd.date_range("2020-12-29", "2021-01-02", freq="h")
MONTHS = pd.date_range("2018-01-01", "2020-12-01", freq="MS")
WEEKS = pd.date_range("2020-01-06", "2021-06-01", freq="W-MON")
WRITTEN = [
    *[(DAYS, form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d")],
    *[(DAYS, form) for form in ("%d/%m/%y", "%m/%d/%y", "%y-%m-%d", "%d-%b-%y", "%d%b%Y")],
    *[(DAYS, form) for form in ("%d-%b-%Y", "%b %d, %Y", "%A, %d %B %Y", "%Y年%m月%d日")],
    *[(HOURS, form) for form in ("%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %I %p")],
    *[(HOURS, form) for form in ("%d/%b/%Y:%H:%M:%S", "%Y%m%dT%H%M", "%Y%m%d%H", "%c")],
    *[(MONTHS, form) for form in ("%Y%m", "%m/%Y", "%B %Y", "%Y-%b", "%YM%m")],
    *[(HOURS, form) for form in ("%H:%M %d/%m/%Y", "%b %d, %y %I:%M\u202f%p")],
    (WEEKS, "%G-W%V"),
]


@pytest.mark.parametrize("times, form", WRITTEN, ids=[form for _, form in WRITTEN])
def test_text_with_one_reading_is_read(times, form):
    assert times_of(times.strftime(form)) == times.tolist()
    assert times_of(times.strftime(form)[::-1]) == times.tolist()


def test_habits_of_spreadsheets_and_loggers_are_read():
    no_zeros = [f"{t.month}/{t.day}/{t.year} {t.hour}:00".removesuffix(" 0:00") for t in HOURS]
    assert times_of(no_zeros) == HOURS.tolist()
    late = ["2020-12-31 23:00", "2020-12-31 24:00", "2021-01-01 01:00"]
    assert times_of(late) == HOURS[71:74].tolist()
    assert times_of(MONTHS[::3].to_period("Q").astype(str)) == MONTHS[::3].tolist()
    assert times_of(["Q1 2018", "Q2 2018", "Q3 2018"]) == MONTHS[:9:3].tolist()
    assert times_of(["Nov 21st 2019", "Nov 22nd 2019", "November 23rd, 2019"]) == [*DAYS[1:4]]


@pytest.mark.parametrize(
    "times, form",
    [
        *[(DAYS, form) for form in ("%Y%m%d", "%d%m%Y", "%Y%j")],
        *[(HOURS, form) for form in ("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S")],
        (MONTHS, "%Y%m"),
        (WEEKS, "%G%V"),
    ],
)
def test_dates_that_are_numbers_follow_the_calendar(times, form):
    numbers = times.strftime(form).astype(np.int64)
    assert len(windows_of(series(numbers))) == len(times) - 2
    assert forecast_times(numbers[:-8].astype(float), 8) == numbers[-8:].tolist()
    assert len(windows_of(series(numbers)).split(at=times[20])[0]) == 18


@pytest.mark.parametrize("first", [0, 1990, 44_196, 100_000, 201_912, 20_201_201, 1_609_459_200])
def test_a_counter_is_no_date(first):
    assert forecast_times(np.arange(first, first + 500)) == [first + 500, first + 501, first + 502]


def test_a_step_that_is_a_number_says_that_the_times_are_plain_numbers():
    assert forecast_times(range(202001, 202013), 1) == [202101]
    assert forecast_times(range(202001, 202013), 1, step=1) == [202013]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize(
    "start, freq, known, step",
    [
        ("2018-01-01", "MS", 33, None),  # Each forecast runs past a change of the clocks.
        ("2020-01-01", "D", 270, None),
        ("2020-01-01", "B", 195, "B"),
    ],
)
def test_offsets_in_text_keep_the_local_calendar(zone, start, freq, known, step):
    times = pd.date_range(start, periods=known + 40, freq=freq, tz=zone)
    assert forecast_times(times[:known].astype(str), 40, step=step) == times[known:].tolist()


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %H:%M %z", "%a, %d %b %Y %I:%M %p GMT%z"]
)
def test_a_cut_with_no_offset_is_in_local_time(form):
    times = pd.date_range("2024-03-25", periods=500, freq="h", tz="Australia/Sydney")
    for rows in (times, times[:200]):  # with and without a change of the clocks
        early, _ = windows_of(series(rows.strftime(form))).split(at="2024-04-01")
        assert str(early.locate()["target"].max()) == "2024-03-31 23:00:00+11:00"


@pytest.mark.parametrize("suffix", ["Z", " UTC", " GMT", "+00"])
def test_utc_by_any_name(suffix):
    assert times_of(HOURS.astype(str) + suffix) == HOURS.tz_localize("UTC").tolist()


def test_series_in_different_zones_each_keep_their_calendar():
    east, west = (MONTHS.tz_localize(zone) for zone in ("Asia/Tokyo", "America/Phoenix"))
    frame = series([*east[:-1].astype(str), *west[:-1].astype(str)], g=["e"] * 35 + ["w"] * 35)
    windows = windows_of(frame, group="g")
    assert windows.latest().locate()["target"].tolist() == [east[-1], west[-1]]
    assert len(windows.split(at="2020-01-15T00:00Z")[0]) == 2 * 23
    with pytest.raises(ValueError, match=r"Cannot cut.*\+00:00"):
        windows.split(at="2020-01-01")


@pytest.mark.parametrize(
    "column, words",
    [
        (["01/02/2024", "02/02/2024"], "ambiguous.*'01/02/2024' in row 0.*01 February.*02 January"),
        (MONTHS.strftime("%d/%m/%Y"), "ambiguous.*'01/02/2018' in row 1.*format="),
        (sorted(DAYS[42:].strftime("%d/%m/%y")), "ambiguous"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' in row 2.*as the others"),
        (["2023-02-27", "2023-02-28", "2023-02-29"], "'2023-02-29' in row 2, which is not a date"),
        (["2023-02-27", "2023-02-28", "Total"], "'Total' in row 2"),
        (["31-Dec-68", "01-Jan-69", "02-Jan-69"], "'31-Dec-68' in row 0"),
        (["Jan 01", "Jan 02", "Jan 03"], "'Jan 01' in row 0"),
        (["10:00", "11:00", "12:00"], "'10:00' in row 0"),
        (["2020-01-13 10:00 CST", "2020-01-13 11:00 CST"], "CST' in row 0"),
        (["1", "2", "3"], "to_numeric"),
    ],
)
def test_text_with_two_readings_or_none_is_refused(column, words):
    with pytest.raises(ValueError, match=words):
        times_of(column)
