"""Several horizons, spacing, scaled targets and the latest windows, against a lookup by time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.windows import Windows
from tests.windows.test_frames import CLOCKS, dates, series, untidy, windows_of

pytestmark = pytest.mark.filterwarnings("ignore:Only .* windows are whole")
horizons = st.sampled_from([0, 2, range(1, 2), range(1, 4), range(0, 5, 2), [3, 1]])
shapes = st.tuples(st.integers(1, 3), horizons, st.integers(1, 2))  # length, horizon, spacing


def by_lookup(frame, length, horizon, spacing):
    """(group, first time, furthest time, window, targets) for each whole window."""
    rows, found = {(row.g, row.t): row for row in frame.itertuples()}, []
    for g, t in sorted(rows):
        last = t + (length - 1) * spacing
        end = last + np.max(horizon) * spacing
        if all((g, time) in rows for time in range(t, end + 1)):
            window = [[rows[g, time].x] for time in range(t, last + 1, spacing)]
            targets = [rows[g, last + ahead * spacing].y for ahead in np.ravel(horizon)]
            if not np.isnan(window).any() and not np.isnan(targets).any():
                found.append((g, t, end, window, targets if np.ndim(horizon) else targets[0]))
    return found


def listed(windows):
    where, (x, y) = windows.locate(), windows.arrays()
    columns = where["group"], where["first"], where["target"], x.tolist(), y.tolist()
    return list(zip(*columns, strict=True))


def cut(frame, length, horizon, spacing):
    return windows_of(frame, length, horizon=horizon, spacing=spacing, group="g")


@given(shapes, st.integers(1, 3), st.integers(30, 50), st.sampled_from([(), (2,)]))
def test_arrays_give_the_windows_of_a_plain_loop(shape, stride, rows, target_shape):
    length, horizon, spacing = shape
    rng = np.random.default_rng(rows)
    x, y = rng.random((rows, 2)), rng.random((rows, *target_shape))
    ahead = (length - 1 + np.array(horizon)) * spacing
    starts = [s for s in range(0, rows, stride) if s + ahead.max() < rows]
    windows = Windows(x, y, length, horizon, stride, spacing)
    assert np.array_equal(windows.arrays()[0], [x[s::spacing][:length] for s in starts])
    assert np.array_equal(windows.arrays()[1], [y[s + ahead] for s in starts])
    each = windows.locate(each_target=True)
    assert np.array_equal(y[each["target"]], windows.arrays()[1].reshape(-1, *target_shape))

    early, late = windows.split(at=15)
    assert early.locate()["first"].tolist() == [s for s in starts if s + ahead.max() < 15]
    assert late.locate()["first"].tolist() == [s for s in starts if s >= 15]

    for part, end in [(windows, rows), (early, 15)]:
        window, unknown = part.latest().arrays()
        assert np.array_equal(window, [x[:end][::-spacing][:length][::-1]])
        assert unknown.shape == (1, *ahead.shape, *target_shape) and np.isnan(unknown).all()
        assert part.latest().locate()["target"].tolist() == [end - 1 + np.max(horizon) * spacing]


@settings(max_examples=15)
@given(st.integers(0, 9999), shapes)
def test_frames_splits_and_folds_respect_the_furthest_target(seed, shape):
    frame = untidy(seed)
    windows, expected = cut(frame, *shape), by_lookup(frame, *shape)
    assert listed(windows) == expected
    early, late = windows.split(at=36)
    assert listed(early) == [w for w in expected if w[2] < 36]
    assert listed(late) == [w for w in expected if w[1] >= 36]
    [(train, test)] = windows.folds(1)
    assert train.locate(each_target=True)["target"].max() < test.locate()["first"].min()

    same, looking_back = windows.split(at=36, look_back=True)
    nearest = (shape[0] - 1 + np.min(shape[1])) * shape[2]
    assert listed(same) == listed(early)
    assert listed(looking_back) == [w for w in expected if w[1] + nearest >= 36]
    [(train, longer)] = windows.folds(1, look_back=True)
    assert train.locate()["target"].max() < longer.locate(each_target=True)["target"].min()
    assert longer.locate()["first"].min() <= test.locate()["first"].min()


@settings(max_examples=15)
@given(st.integers(0, 9999), shapes)
def test_latest_is_the_last_whole_window_of_each_series(seed, shape):
    frame, (length, horizon, spacing) = untidy(seed), shape
    expected = {w[0]: w for w in by_lookup(frame.assign(y=0.0), length, 0, spacing)}
    windows = cut(frame, *shape)
    assert [(g, first, end, x) for g, first, end, x, _ in listed(windows.latest("keep"))] == [
        (g, first, last + np.max(horizon) * spacing, x)
        for g, first, last, x, _ in expected.values()
    ]
    soonest = max(np.min(horizon) * spacing, 1)
    fresh = [
        g
        for g, end in frame.groupby("g").t.max().items()
        if expected[g][2] == end and end + soonest > frame.t.max()
    ]
    assert windows.latest("skip").locate()["group"].tolist() == fresh
    if len(fresh) < 3:
        with pytest.raises(ValueError, match=f"group '{min(set('abc') - set(fresh))}'"):
            windows.latest()
    else:
        assert len(windows.latest()) == 3


def test_latest_says_why_a_series_is_outdated():
    hours = pd.date_range("2020-01-01", periods=48, freq="h")
    frame = series([*hours, *hours[:24]], g=["a"] * 48 + ["b"] * 24)
    with pytest.raises(ValueError, match="'b'.*ends at 2020-01-01 23.*goes on to 2020-01-02 23"):
        windows_of(frame, group="g").latest()
    frame.loc[47, "x"] = np.nan
    with pytest.raises(ValueError, match="ends at 2020-01-02 23.*missing feature"):
        windows_of(frame[:48]).latest()


def test_series_that_each_count_from_their_own_start_may_differ_in_length():
    engines = series([*range(1, 30), *range(1, 9)], g=["a"] * 29 + ["b"] * 8)
    assert windows_of(engines, group="g").latest().locate()["target"].tolist() == [30, 9]


@pytest.mark.parametrize("rows", [6, 7, 9])
@pytest.mark.parametrize("known_targets", [True, False])
def test_a_forecast_needs_only_the_last_windows_rows(rows, known_targets):
    hours = pd.date_range("2020-01-01", periods=50, freq="h")
    frame = series([*hours, *hours], g=["a"] * 50 + ["b"] * 50)
    whole = windows_of(frame, 6, horizon=range(1, 5), group="g")
    scalings = whole.scaling(by_group=True), whole.target_scaling()
    recent = frame.groupby("g").tail(rows)
    recent = recent if known_targets else recent.assign(y=np.nan)
    short = windows_of(recent, 6, horizon=range(1, 5), group="g")
    ours, expected = (windows.scaled(*scalings).latest() for windows in (short, whole))
    assert np.array_equal(ours.arrays()[0], expected.arrays()[0])
    assert ours.locate(each_target=True).equals(expected.locate(each_target=True))
    for training in (short.arrays, short.scaling, lambda: short.batches(4)):
        with pytest.raises(ValueError, match="too short.*latest"):
            training()
    assert Windows(range(6), range(6), 6, 4).latest().arrays()[0].tolist() == [[0, 1, 2, 3, 4, 5]]


@settings(max_examples=15)
@given(st.integers(0, 9999), shapes, st.booleans())
def test_scalings_are_those_of_the_rows_used_and_can_be_undone(seed, shape, by_group):
    frame = untidy(seed)
    frame["y"] *= frame["g"].map({"a": 1, "b": -20, "c": 300})
    windows = cut(frame, *shape)
    scaled = windows.scaled(windows.scaling(by_group), windows.target_scaling(by_group))
    groups = windows.locate()["group"].to_numpy() if by_group else np.zeros(len(windows))
    for raw, got in zip(windows.arrays(), scaled.arrays(), strict=True):
        for group in set(groups):
            used = np.unique(raw[groups == group])  # The values differ from row to row.
            expected = (raw[groups == group] - used.mean()) / (used.std() or 1)
            assert np.allclose(got[groups == group], expected, atol=1e-3)
    assert np.allclose(scaled.unscale(scaled.arrays()[1]), windows.arrays()[1], atol=0.05)


def two_shops():
    frame = series([*range(9), *range(5, 9)], g=list("aaaaaaaaabbbb"))
    frame["y"] = [10, 20] * 4 + [10] + [1000, 3000] * 2
    return windows_of(frame, 1, group="g", horizon=range(1, 3))


def scaled(windows):
    return windows.scaled(windows.scaling(), windows.target_scaling())


def test_the_latest_windows_keep_their_series_scaling():
    windows = two_shops()
    targets = windows.target_scaling(by_group=True)
    latest = windows.scaled(windows.scaling(), targets).latest()
    assert targets["a"] == (15, 5)
    assert windows.scaled(windows.scaling(), targets).arrays()[1].dtype == np.float32
    assert np.allclose(latest.unscale([[0, 1], [0, 0]]), [[15, 20], [7000 / 3] * 2])


def test_a_models_flat_output_is_unscaled_in_its_own_shape():
    y = np.arange(20)[:, None] * [1.0, 100]
    windows = Windows(y, y, 2, range(1, 4))
    scaled = windows.scaled(windows.scaling(), windows.target_scaling())
    flat = scaled.arrays()[1].reshape(-1, 6)
    assert np.allclose(scaled.unscale(flat), windows.arrays()[1].reshape(-1, 6))


# Until the clocks change, nothing in these two columns says whether their days will follow.
UNDECIDED = {"days as text with offsets", "UTC days shown locally"}


@pytest.mark.parametrize("name", sorted(set(CLOCKS) - UNDECIDED))
def test_latest_names_the_times_that_the_clock_goes_on_to(name):
    frame = series(CLOCKS[name])
    whole = windows_of(frame, horizon=range(1, 10)).locate(each_target=True)["target"][:9]
    for known in (4, 7):
        latest = windows_of(frame[:known], 1, horizon=range(1, 4)).latest()
        found, expected = latest.locate(each_target=True)["target"], whole[known - 2 : known + 1]
        if found.dtype.kind == "f":
            assert np.allclose(found, expected, atol=1e-3)
        else:
            assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("step", ["B", None])
def test_latest_steps_over_a_weekend(step):
    latest = windows_of(series(pd.bdate_range("2024-01-01", "2024-01-19")), step=step).latest()
    assert latest.locate()["target"].tolist() == [pd.Timestamp("2024-01-22")]


@pytest.mark.parametrize("name", ["ISO text", "months as text", "text across a clock change"])
def test_times_that_were_text_are_located_as_times(name):
    found = windows_of(series(CLOCKS[name])).locate()
    assert found["target"].tolist() == [pd.Timestamp(text) for text in CLOCKS[name][2:]]


@pytest.mark.parametrize("name", CLOCKS)
def test_a_split_can_cut_at_any_clocks_times(name):
    windows = windows_of(series(CLOCKS[name]), 1)
    parts = windows.split(at=windows.locate()["first"][[3, 8]])
    assert [part.arrays()[1].tolist() for part in parts] == [[1, 2], [4, 5, 6, 7], [9, 10, 11]]


@pytest.mark.parametrize(
    "at",
    ["2021-03-02", pd.Timestamp("2021-03-02"), np.datetime64("2021-03-02"), "2021-03-01T15:00Z"],
)
def test_a_cut_with_no_zone_is_in_the_clocks_own(at):
    early, _ = windows_of(series(dates("2021-03-01 19:00", "h", "Asia/Tokyo"))).split(at=at)
    assert early.arrays()[1].tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    "attempt, words",
    [
        (lambda: windows_of(series(range(9)), horizon=range(0)), "`horizon` must"),
        (lambda: windows_of(series(range(9)), horizon=range(-1, 2)), "`horizon` must"),
        (lambda: windows_of(series(range(9)), horizon=True), "`horizon` must"),
        (lambda: windows_of(series(range(9)), spacing=0), "`spacing` must"),
        (lambda: windows_of(series(range(9)), horizon=range(1, 25)).arrays(), "need 26 rows"),
        (lambda: windows_of(series(range(9)), 10**12), "too short"),
        (lambda: two_shops().split(0.5, 0.5, at=4), "either shares"),
        (lambda: two_shops().split(at=99), "between 0 and 8"),
        (lambda: two_shops().split(at=[6, 3]), "in order"),
        (lambda: two_shops().split(at="2024-01-01"), "clock's kind, as 0"),
        (lambda: windows_of(series(CLOCKS["weeks"])).split(at="04/05/2021"), "clock's kind"),
        (lambda: two_shops().latest().split(0.5, 0.5), "no targets yet"),
        (lambda: two_shops().latest().target_scaling(), "no targets yet"),
        (lambda: scaled(two_shops()).unscale(np.zeros(9)), r"shape \(9, 2\).*\(9,\)"),
        (lambda: two_shops().unscale(np.zeros((9, 2))), "not scaled"),
        (lambda: two_shops().scaled(two_shops().scaling()).unscale(np.zeros((9, 2))), "not scaled"),
        (lambda: two_shops().latest("drop"), "'refuse', 'skip' or 'keep'"),
        (lambda: windows_of(series([5]), 1).latest().locate(), "Pass `step`"),
        (lambda: two_shops().scaled(two_shops().split(at=4)[0].scaling(True)), "group 'b'"),
    ],
)
def test_a_bad_call_says_what_is_wrong(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
