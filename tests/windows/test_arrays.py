"""Windows over arrays, against a plain loop."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.windows import Scaling, Windows

sizes = st.tuples(st.integers(1, 6), st.integers(0, 3), st.integers(1, 4))


def counting(rows, length=3, horizon=1, stride=1):
    return Windows(np.arange(rows)[:, None], np.arange(rows), length, horizon, stride)


def targets_of(batches):
    return [target for _, targets in batches for target in targets.tolist()]


def rows_of(windows):
    x, y = windows.arrays()
    return {*x.ravel().tolist(), *y.tolist()}


@given(sizes, st.integers(9, 40), st.integers(1, 9), st.sampled_from([(), (1,), (3,), (2, 2)]))
def test_batches_are_those_of_a_plain_loop(sizes, rows, batch_size, shape):
    length, horizon, stride = sizes
    rng = np.random.default_rng(rows)
    x, y = rng.random((rows, *shape)), rng.integers(0, 99, (rows, *shape))
    starts = [i for i in range(0, rows, stride) if i + length - 1 + horizon < rows]
    windows = Windows(x, y, length, horizon, stride)
    batches = list(windows.batches(batch_size))
    assert len(windows) == len(starts)
    assert len(windows.batches(batch_size)) == len(batches)
    assert all(len(targets) == batch_size for _, targets in batches[:-1])
    got_x, got_y = map(np.concatenate, zip(*batches, strict=True))
    assert np.array_equal(got_x, [x[i : i + length] for i in starts])
    assert np.array_equal(got_y, [y[i + length - 1 + horizon] for i in starts])
    assert windows.locate()["first"].tolist() == starts


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, pd.DataFrame, lambda x: x.astype(">f4")]
)
def test_any_layout_in_memory_gives_the_same_windows(form):
    x = np.random.default_rng(0).random((700, 50), np.float32)
    windows, targets = next(Windows(form(x), range(700), 128).batches(333, True, seed=0))
    assert windows.dtype == np.float32
    assert np.array_equal(windows, [x[t - 128 : t] for t in targets])


def test_each_epoch_is_a_new_full_shuffle_that_the_seed_repeats():
    windows = counting(5000)
    batches, again = windows.batches(64, True, seed=1), windows.batches(64, True, seed=1)
    first, second = targets_of(batches), targets_of(batches)
    assert sorted(first) == sorted(second) == list(range(3, 5000))
    assert abs(np.corrcoef([range(len(first)), first, second]) - np.eye(3)).max() < 0.06
    assert [targets_of(again), targets_of(again)] == [first, second]
    assert targets_of(windows.batches(64, True, seed=2)) != first
    assert targets_of(windows.batches(64, True)) != targets_of(windows.batches(64, True))


def test_a_batch_is_the_callers_to_keep_and_to_change():
    windows = counting(20)
    kept = list(windows.batches(4))
    for x, y in windows.batches(4):
        x[:], y[:] = -1, -1
    assert targets_of(kept) == targets_of(windows.batches(4)) == list(range(3, 20))
    assert kept[0][0][0].ravel().tolist() == windows.arrays()[0][0].ravel().tolist() == [0, 1, 2]


@given(sizes, st.integers(100, 200))
def test_a_split_keeps_exactly_the_windows_inside_each_period(sizes, rows):
    windows = counting(rows, *sizes)
    where = windows.locate()
    cuts = [0, round(rows * 0.5), round(rows * 0.75), rows]
    for part, first, end in zip(windows.split(0.5, 0.25, 0.25), cuts, cuts[1:], strict=False):
        inside = where[(where["first"] >= first) & (where["target"] < end)]
        assert part.arrays()[1].tolist() == inside["target"].tolist()


def test_looking_back_gives_the_published_test_set_of_etth1_its_size():
    windows = counting(17_420, 96, range(1, 97))
    parts = windows.split(at=[8_640, 11_520, 14_400], look_back=True)
    assert [len(part) for part in parts[:3]] == [8_449, 2_785, 2_785]
    assert np.array_equal(np.unique(parts[2].arrays()[1]), range(11_520, 14_400))


def test_a_part_can_be_split_again():
    _, late = counting(100).split(0.5, 0.5)
    a, b = late.split(0.8, 0.2)
    assert (rows_of(a), rows_of(b)) == (set(range(50, 90)), set(range(90, 100)))


def test_folds_walk_forward():
    assert [(rows_of(train), rows_of(test)) for train, test in counting(40).folds(3)] == [
        (set(range(cut)), set(range(cut, cut + 10))) for cut in (10, 20, 30)
    ]


@given(st.integers(16, 40), st.integers(1, 5), st.integers(1, 3))
def test_shards_hold_each_window_once(rows, count, stride):
    windows = counting(rows, stride=stride)
    shards = [targets_of(windows.shard(count, k).batches(4, True, seed=k)) for k in range(count)]
    assert sorted(sum(shards, [])) == targets_of(windows.batches(4))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@given(sizes, st.sampled_from([3, 20, 1000]))
def test_scaling_is_fitted_on_each_training_row_once(sizes, block):
    x = np.random.default_rng(0).normal([1e9, 0, 7], [1, 5, 0], (80, 3))
    train, test = Windows(x, range(80), *sizes).split(0.6, 0.4)
    rows = sorted({i + k for i in train.locate()["first"] for k in range(train.length)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("helpers.windows._values.BLOCK", block)
        mean, std = scaling = train.scaling()
    assert np.allclose(mean, x[rows].mean(axis=0), rtol=0, atol=1e-5)
    assert np.allclose(std, [*x[rows].std(axis=0)[:2], 1])
    assert np.allclose(test.scaled(scaling).arrays()[0], (test.arrays()[0] - mean) / std)
    assert np.array_equal(test.scaled(scaling).arrays()[1], test.arrays()[1])


def test_scaled_integers_become_floats():
    windows = Windows(np.array([0, 200, 0, 200, 9], np.uint8), range(5), 4)
    assert windows.scaled(windows.scaling()).arrays()[0].tolist() == [[-1, 1, -1, 1]]


@pytest.mark.parametrize("view", [lambda x: x, lambda x: np.asarray(x)[:, :40]])
def test_a_mapped_series_is_never_loaded(tmp_path, view):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (400_000, 50))
    tracemalloc.start()
    train, test = Windows(view(x), x[:, 0], 16).split(0.9, 0.1)
    next(test.scaled(train.scaling()).batches(64, shuffle=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


@pytest.mark.parametrize(
    "attempt, words",
    [
        (lambda: counting(2), "too short.*need 4 rows, and x has 2"),
        (lambda: counting(3).batches(1), "too short.*need 4 rows, and x has 3.*latest"),
        (lambda: counting(9, length=0), "`length` must"),
        (lambda: counting(9, length=2.5), "`length` must"),
        (lambda: counting(9, horizon=-1), "`horizon` must"),
        (lambda: counting(9, stride=0), "`stride` must"),
        (lambda: counting(9).batches(0), "`batch_size` must"),
        (lambda: counting(9).batches(1, True, seed=-1), "`seed` must"),
        (lambda: Windows(range(9), range(8), 2), "x has 9 rows and y has 8"),
        (lambda: Windows(["a", "b"], range(2), 1), "x must be an array of numbers"),
        (lambda: Windows(range(2), None, 1), "y must be an array of numbers"),
        (lambda: Windows(np.ma.masked_equal([1, 2], 2), range(2), 1), "masked"),
        (lambda: counting(99).split(70, 15, 15), "add up to 1"),
        (lambda: counting(99).split(1.5, -0.5), "add up to 1"),
        (lambda: counting(99).split([0.5, 0.5]), "add up to 1"),
        (lambda: counting(99).split(0.98, 0.02), "2 rows is too short"),
        (lambda: counting(20).folds(9), "fewer folds"),
        (lambda: counting(9).shard(2, 2), "no shard 2"),
        (lambda: counting(9).shard(7, 0), "6 windows have no shard"),
        (lambda: counting(9).split(1, 0), "above 0"),
        (lambda: counting(9).scaled(Scaling(np.zeros(2), np.ones(2))), r"shape \(1,\)"),
        (lambda: Windows([[0, np.nan]] * 3, range(3), 2).scaling(), "Feature 1"),
    ],
)
def test_a_bad_call_says_what_is_wrong(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
