"""Windows over untidy frames, against a plain loop."""

import io
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.data import load_weather
from helpers.windows import Windows

# Small frames lose most of their windows to one hole.
pytestmark = pytest.mark.filterwarnings("ignore:Only .* windows are whole")


def series(times, **columns):
    count = np.arange(len(times))
    return pd.DataFrame({"t": times, "x": count * 1.0, "y": count, **columns})


def windows_of(frame, length=2, features=("x",), target="y", **options):
    return Windows.from_frame(frame, "t", features, target, length, **options)


def targets(frame, **options):
    return windows_of(frame, **options).arrays()[1].tolist()


def untidy(seed):
    rng = np.random.default_rng(seed)
    keys = [(g, t) for g in "abc" for t in range(rng.integers(9), 70) if rng.random() > 0.06]
    frame = series([t for _, t in keys], g=[g for g, _ in keys]).astype({"y": float})
    for name in "xy":
        frame.loc[rng.random(len(frame)) < 0.04, name] = np.nan
    return frame.sample(frac=1, random_state=seed)


def plain_loop(frame, length, horizon, stride):
    rows = sorted(frame.itertuples(), key=lambda row: (row.g, row.t))
    present = {(row.g, row.t) for row in rows}
    kept, left_out, place = [], Counter(), 0
    for i in range(len(rows) - length - horizon + 1):
        span = rows[i : i + length + horizon]
        place = place + 1 if (span[0].g, span[0].t - 1) in present else 0
        window = [[row.x] for row in span[:length]]
        if place % stride:
            continue
        if span[0].g != span[-1].g:
            left_out["group boundary"] += 1
        elif span[-1].t - span[0].t != len(span) - 1:
            left_out["gap"] += 1
        elif np.isnan(window).any():
            left_out["missing feature"] += 1
        elif np.isnan(span[-1].y):
            left_out["missing target"] += 1
        else:
            kept.append((window, span[-1].y))
    return kept, left_out


@given(st.integers(0, 9999), st.integers(1, 6), st.integers(0, 3), st.integers(1, 4))
def test_windows_and_reasons_are_those_of_a_plain_loop(seed, length, horizon, stride):
    frame = untidy(seed)
    before = frame.copy()
    windows = windows_of(frame, length, horizon=horizon, stride=stride, group="g")
    kept, left_out = plain_loop(frame, length, horizon, stride)
    x, y = windows.arrays()
    assert list(zip(x.tolist(), y.tolist(), strict=True)) == kept
    assert Counter(windows.left_out) == left_out
    assert frame.equals(before)


@given(st.integers(0, 9999), st.integers(0, 2))
def test_every_group_is_cut_at_the_same_moment(seed, horizon):
    frame = untidy(seed)
    windows = windows_of(frame, 3, horizon=horizon, group="g")
    cut = sorted(frame.t)[round(0.6 * len(frame)) - 1]
    where = windows.locate()
    early, late = windows.split(0.6, 0.4)
    assert early.locate().values.tolist() == where[where["target"] <= cut].values.tolist()
    assert late.locate().values.tolist() == where[where["first"] > cut].values.tolist()
    for train, test in windows.folds(2):
        assert train.locate()["target"].max() < test.locate()["first"].min()


def test_the_weather_has_the_windows_that_a_lookup_by_time_finds():
    weather = load_weather()
    known = weather.dropna(subset="temp")
    present = set(zip(known.origin, known.time.astype("int64") // (3600 * 10**9), strict=True))
    expected = sum(all((at, hour + k) in present for k in range(13)) for at, hour in present)
    windows = Windows.from_frame(weather, "time", "temp", "temp", 12, group="origin")
    assert len(windows) == expected
    assert "step 1 hour" in repr(windows)
    assert f"{windows.left_out['gap']} for a gap" in repr(windows)


def dates(start, freq, tz=None):
    return pd.date_range(start, periods=12, freq=freq, tz=tz)


CLOCKS = {
    "hours in spring": dates("2021-03-13 21:00", "h", "America/New_York"),
    "hours in autumn": dates("2021-11-06 21:00", "h", "America/New_York"),
    "half hours in autumn": dates("2021-10-31 00:00", "30min", "Europe/Berlin"),
    "local days": dates("2021-03-25", "D", "Europe/Berlin"),
    "local six-hours": dates("2021-03-27", "6h").tz_localize("Europe/Berlin"),
    "UTC days shown locally": dates("2021-03-25", "D", "UTC").tz_convert("Europe/Berlin"),
    "weeks": dates("2021-03-01", "W", "Europe/London"),
    "four weeks": dates("2021-01-01", "28D"),
    "thirty days": dates("2021-01-01", "30D"),
    "month starts": dates("2019-11-01", "MS", "Europe/Berlin"),
    "month ends": dates("2019-11-01", "ME"),
    "mid-months": dates("2019-11-01", "MS") + np.timedelta64(14, "D"),
    "last working days": dates("2020-11-01", "BME"),
    "first working days": dates("2020-11-01", "BMS"),
    "quarters": dates("2019-01-01", "QE"),
    "years": dates("2001-01-01", "YS"),
    "milliseconds": dates("2021-01-01", "20ms"),
    "before 1677": np.arange("1500-01", "1501-01", dtype="M8[M]").astype("M8[s]"),
    "periods": pd.period_range("2020-01", periods=12, freq="M"),
    "durations": pd.to_timedelta(np.arange(12) * 5, "s"),
    "python dates": dates("2020-02-25", "D").date,
    "ISO text": dates("2020-02-25", "h").astype(str),
    "months as text": dates("2020-02-01", "MS").strftime("%Y-%m"),
    "text across a clock change": dates("2021-10-31", "h", "Europe/Berlin").astype(str),
    "days as text with offsets": dates("2021-10-29", "D", "Europe/Berlin").astype(str),
    "days as numbers": dates("2020-12-25", "D").strftime("%Y%m%d").astype(int),
    "months as numbers": dates("2020-07-01", "MS").strftime("%Y%m").astype(int),
    "categories": pd.Categorical(dates("2021-10-31", "h", "Europe/Berlin")),
    "integers": np.arange(12) * 10 - 30,
    "small integers": (np.arange(12) * 20 - 110).astype(np.int8),
    "unsigned": np.arange(12, dtype=np.uint64),
    "nanoseconds since 1970": 1_700_000_000_000_000_000 + np.arange(12),
    "nullable": pd.array(range(12), "Int64"),
    "tenths": np.arange(12) * 0.1,
    "rounded thirtieths": np.round(np.arange(12) / 30, 4).astype(np.float32),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_has_a_gap_only_where_a_row_is_missing(name):
    frame = series(CLOCKS[name]).sample(frac=1, random_state=0)
    assert targets(frame) == list(range(2, 12))
    for row in (0, 1, 5, 6, 11):
        assert targets(frame.drop(row)) == [t for t in range(2, 12) if not t - 2 <= row <= t]


def test_the_repeated_hour_of_autumn_is_missed_if_it_is_missing():
    times = dates("2021-11-06 21:00", "h", "America/New_York").delete(5)
    assert times.hour.tolist()[3:7] == [0, 1, 2, 3]
    assert windows_of(series(times)).left_out["gap"] == 2
    assert windows_of(series(times), step="h").left_out["gap"] == 2


def test_a_stray_row_does_not_set_the_step():
    assert targets(series([0, 10, 20, 30, 35, 40, 50, 60, 70, 80])) == [2, 3, 7, 8, 9]


def test_a_series_that_changes_its_step_has_gaps_in_the_slower_part():
    assert len(windows_of(series([*range(0, 300, 10), *range(300, 320)]))) == 18


def test_many_gaps_do_not_set_the_step():
    assert targets(series([0, 1, 2, 3, 5, 7, 9, 11])) == [2, 3]
    months = pd.date_range("2020", periods=31, freq="MS")[[0, 1, 2, 5, 8, 12, 14, 19, 20, 21, 25]]
    assert targets(series(months)) == [2, 9]


@pytest.mark.parametrize(
    "times, step",
    [
        (dates("2018-01-01", "MS").strftime("%Y-%m"), "ME"),
        (dates("2018-01-01", "MS", "Australia/Sydney").tz_convert("UTC"), "MS"),
        (dates("2018-01-01", "BME"), "MS"),
        (dates("2018-01-01", "QS"), "QE"),
        (dates("2018-01-01", "QE"), "3MS"),
        (dates("2001-01-01", "YS-JUL"), "YE"),
        (dates("2018-01-01", "W-WED"), "W"),
    ],
)
def test_naming_the_step_loses_nothing_that_inference_finds(times, step):
    frame = series(times).drop(9)
    assert windows_of(frame, step=step).arrays()[1].tolist() == [2, 3, 4, 5, 6, 7, 8]


def two_clocks(first, second):
    return series([*first, *second], g=["a"] * len(first) + ["b"] * len(second))


@pytest.mark.parametrize(
    "first, second, step, words",
    [
        ("10min", "h", None, "'b' are 1 hour apart, but the step is 10 minutes"),
        ("h", "10min", None, "'a' are 1 hour apart, but the step is 10 minutes"),
        ("h", "10min", "h", "'b' are 10 minutes apart, but the step is h"),
        ("D", "MS", None, "'b' are 1 month apart, but the step is 1 day"),
    ],
)
def test_a_group_with_a_step_of_its_own_is_refused(first, second, step, words):
    with pytest.raises(ValueError, match=words):
        windows_of(two_clocks(dates("2020", first), dates("2020", second)), group="g", step=step)


@pytest.mark.parametrize("few", [[0, 9], [0, 2, 7, 10, 19, 21, 34, 37]])
def test_a_group_with_only_a_few_scattered_rows_is_reported(few):
    windows = windows_of(two_clocks(range(30), few), group="g")
    assert len(windows) == 28
    assert "Groups with no window at all: 1, such as 'b'" in repr(windows)


def test_working_days_with_holidays_are_told_the_step_that_fits_them():
    days, holidays = pd.bdate_range("2022-02-01", periods=125), [11, 33, 50, 77, 101]
    frame = series(days.delete(holidays))
    with pytest.warns(UserWarning, match=r"Only 3\d of 105.*CustomBusinessDay\(holidays="):
        windows_of(frame, 15, step="B")
    calendar = pd.offsets.CustomBusinessDay(holidays=days[holidays].tolist())
    assert len(windows_of(frame, 15, step=calendar)) == 120 - 15


def test_the_column_that_costs_most_windows_is_named():
    with pytest.warns(UserWarning, match="Only 9 of 37.*'gust' lacks 10"):
        windows_of(series(range(40), gust=[1, 2, None, 3] * 10), 3, features=["x", "gust"])


def test_a_weekend_is_a_gap_unless_the_step_is_working_days():
    frame = series(dates("2024-01-01", "B"))
    assert targets(frame, length=4) == [4, 9]
    assert targets(frame, length=6, step="B") == list(range(6, 12))
    with pytest.raises(ValueError, match=r"too short.*\(1 day\).*step='B'"):
        windows_of(frame, 6)


@pytest.mark.parametrize(
    "name, step",
    [
        ("integers", 10),
        ("tenths", 0.1),
        ("local days", "D"),
        ("month ends", "ME"),
        ("periods", "MS"),
        ("hours in autumn", timedelta(hours=1)),
        ("durations", np.timedelta64(5, "s")),
    ],
)
def test_the_step_can_be_given(name, step):
    assert targets(series(CLOCKS[name]).drop(8), step=step) == [2, 3, 4, 5, 6, 7, 11]


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, 0, 1, None, 1, 0, 1], "Int64"),
        pd.array([1, 0, 1, None, 1, 0, 1], "Float32"),
        pd.array([True, False, True, None, True, False, True], "boolean"),
        pd.Categorical([1, 0, 1, None, 1, 0, 1]),
        pd.arrays.SparseArray([1, 0, 1, np.nan, 1, 0, 1]),
        [True, False, True, None, True, False, True],
        [Decimal(1), Decimal(0), Decimal(1), None, Decimal(1), Decimal(0), Decimal(1)],
        [1, 0.0, 1, pd.NA, 1, 0, 1],
        [1, 0, 1, np.inf, 1, 0, 1],
    ],
)
def test_numbers_of_any_type_with_a_hole(column):
    windows = windows_of(series(range(7), x=column, y=column))
    x, y = windows.arrays()
    assert x.dtype == np.float32
    assert (x[..., 0].tolist(), y.tolist()) == ([[1, 0], [1, 0]], [1, 1])
    assert (windows.left_out["missing feature"], windows.left_out["missing target"]) == (2, 1)


def test_targets_keep_their_kind_and_may_be_several():
    frame = series(range(3), y=[0, 1, 2**40 + 1])
    assert targets(frame) == [2**40 + 1]
    assert windows_of(frame, target="x").arrays()[1].dtype == np.float32
    assert targets(series(range(3), y=[0, 1, 7]), target=["y", "x"]) == [[7, 2]]


@pytest.mark.parametrize(
    "groups",
    [
        pd.Categorical(list("aaabbb"), categories=list("zab")),
        pd.array([1, 1, 1, 2, 2, 2], "Int64"),
        pd.array(list("aaabbb"), "string"),
    ],
)
def test_a_group_that_takes_up_where_another_stops_is_still_apart(groups):
    assert targets(series(range(6), g=groups), group="g") == [2, 5]


@pytest.mark.parametrize(
    "name, slip", [("Süd", "süd "), ("Süd", "Süd."), ("Süd", "Su\u0308d"), (7, "7")]
)
def test_a_group_typed_two_ways_is_refused_unless_both_have_a_row_at_one_time(name, slip):
    groups = [name] * 3 + [slip] * 3
    with pytest.raises(ValueError, match="'g' has both.*spell them alike"):
        windows_of(series(range(6), g=groups), group="g")
    assert sorted(targets(series([0, 1, 2] * 2, g=groups), group="g")) == [2, 5]


def test_time_and_groups_may_be_levels_of_the_index():
    frame = series([0, 1, 2] * 3, shop=list("aaaaaabbb"), item=list("pppqqqppp"))
    windows = windows_of(frame.set_index(["shop", "item", "t"]), group=["shop", "item"])
    assert windows.arrays()[1].tolist() == [2, 5, 8]
    assert windows.locate()["group"].tolist() == [("a", "p"), ("a", "q"), ("b", "p")]


def test_blank_rows_repeated_labels_and_unused_columns_do_no_harm():
    frame = pd.read_csv(io.StringIO("t,x,y,note\n1,1,1,a\n,,,\n2,2,2,\n3,3,3,b\n,,,\n"))
    assert targets(frame.set_axis([0] * 5)) == [3]


JITTER = pd.to_datetime(np.arange(30) * 60 + np.random.default_rng(0).random(30), unit="s")


@pytest.mark.parametrize(
    "frame, options, words",
    [
        (series([1, 2, 2, 3]), {}, "'t' has repeated times.*row 1 and in row 2.*group=.*drop_dup"),
        (series([1, 1, 1], g=list("aba")), {"group": "g"}, "within a group.*row 0 and in row 2"),
        (series(range(3), x=["1", "2,6", "3"]), {}, "'x' holds text.*'2,6' in row 1.*decimal"),
        (series(range(3), x=["1.234", "2", "3"]), {}, "'x' holds text.*'1.234' in row 0"),
        (series(range(3), x=[1.0, None, "-"]), {}, "'x' holds text.*'-' in row 2"),
        (series(range(3), y=pd.Categorical(list("aba"))), {}, "'y' holds text.*factorize"),
        (series(CLOCKS["weeks"]), {"features": "t"}, "'t' holds datetime64, not numbers"),
        (series(range(3)), {"features": ["X "]}, "no column 'X '. Did you mean 'x'"),
        (series(range(3)), {"group": "site"}, "no column 'site'.*'t', 'x', 'y'"),
        (pd.DataFrame({"t;x;y": ["1;2;3"]}), {}, "no column 't'.*sep="),
        (pd.DataFrame({"x": 1, "y": 1}, CLOCKS["weeks"]), {}, "rename_axis"),
        (series(range(3))[["t", "x", "x", "y"]], {}, "2 columns are called 'x'"),
        (series(range(3)), {"features": []}, "at least one column"),
        (series(range(2)), {"length": 3}, "too short.*need 4 rows.*'t' has 2.*shorter `length`"),
        (series(range(3)), {"target": "x", "horizon": 0}, "horizon of 0.*'x'.*given the answer"),
        (series(range(5)), {"target": ["y", "x"], "horizon": range(3)}, "horizon of 0.*'x'"),
        (series(dates("2018", "MS")), {"step": "30D"}, "1 month apart, but the step is 30D"),
        (series(range(1)), {}, "too short"),
        (series([]), {}, "no rows"),
        (series(range(3), x=None), {}, "Every window has a missing.*'x' lacks 3"),
        (series([1, None, 3]), {}, "'t' has a missing value.*row 1.*dropna"),
        (series([1, np.inf, 3]), {}, "'t' holds inf in row 1"),
        (series(range(3), g=["a", None, "a"]), {"group": "g"}, "'g' has a missing value.*row 1"),
        (series(["2024-01-01 10:00Z", "2024-01-01 11:00"]), {}, "mixes times with a UTC offset"),
        (series(JITTER), {}, "no regular step.*round"),
        (series(range(3)), {"step": "h"}, "positive number"),
        (series(CLOCKS["weeks"]), {"step": 7}, "pandas frequency"),
        (series(CLOCKS["weeks"]), {"step": "-7D"}, "pandas frequency"),
    ],
)
def test_a_bad_frame_is_refused_with_the_place_and_the_remedy(frame, options, words):
    with pytest.raises(ValueError, match=words):
        windows_of(frame, **options)


def test_a_file_name_is_not_a_frame():
    with pytest.raises(TypeError, match="pd.read_csv"):
        windows_of("readings.csv")
