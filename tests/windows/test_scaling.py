"""A scaling keeps a reading's digits, knows its columns, and can be saved."""

import pickle

import numpy as np
import pandas as pd
import pytest

from helpers.windows import Scaling, Windows
from tests.windows.test_frames import series, windows_of


@pytest.mark.parametrize("meter", [lambda v: 2.5e8 + v, lambda v: 10**12 + (99 * v).astype(int)])
def test_large_readings_keep_their_small_changes(meter):
    v = meter(np.cumsum(np.random.default_rng(0).uniform(0.1, 2, 1000)))
    windows = windows_of(series(range(1000), x=v), 24, target="x")
    scaled = windows.scaled(windows.scaling(), windows.target_scaling())
    x, y = scaled.arrays()
    assert (x.dtype, y.dtype) == (np.float32, np.float32)
    assert len(np.unique(x[:, 0])) == len(np.unique(y)) == 976
    assert abs(scaled.unscale(y) - v[24:]).max() < 0.01
    assert np.array_equal(windows.arrays()[0][:, 0, 0], v[:976])
    assert np.array_equal(windows.arrays()[1], v[24:])


def test_a_large_series_beside_a_small_one_keeps_its_changes_too():
    x = np.random.default_rng(0).normal(size=200)
    frame = series([*range(200)] * 2, x=np.r_[x, x + 1e9], g=["a"] * 200 + ["b"] * 200)
    windows = windows_of(frame, group="g")
    small, large = np.split(windows.scaled(windows.scaling(by_group=True)).arrays()[0], 2)
    assert np.allclose(small, large, atol=1e-5)


def traffic(groups=("a", "b")):
    rng = np.random.default_rng(0)
    cars, heat = rng.normal(3000, 900, 60), rng.normal(15, 5, 60)
    return series([*range(30)] * 2, cars=cars, heat=heat, g=[g for g in groups for _ in range(30)])


def cut(frame, columns, group="g"):
    return windows_of(frame, 3, columns, columns, group=group)


@pytest.mark.parametrize(
    "frame, group",
    [
        (traffic(), "g"),
        (traffic([7, 8]), "g"),
        (traffic(pd.to_datetime(["2020-01-01", "2021-01-01"])), "g"),
        (traffic().assign(h=1), ["g", "h"]),
    ],
)
@pytest.mark.parametrize("by_group", [False, True])
def test_a_saved_scaling_gives_the_model_its_columns_in_their_order(
    tmp_path, frame, group, by_group
):
    fitted = cut(frame, ["cars", "heat"], group)
    fitted.scaling(by_group).save(tmp_path / "x.json")
    fitted.target_scaling(by_group).save(tmp_path / "y.json")
    expected = fitted.scaled(fitted.scaling(by_group), fitted.target_scaling(by_group))
    loaded = [Scaling.load(tmp_path / name) for name in ("x.json", "y.json")]
    swapped = cut(frame, ["heat", "cars"], group).scaled(*loaded)
    assert all(map(np.array_equal, swapped.arrays(), expected.arrays()))
    assert np.allclose(swapped.unscale(expected.arrays()[1]), fitted.arrays()[1])
    assert np.array_equal(swapped.scaled(*loaded).arrays()[0], expected.arrays()[0])


def test_a_scaling_is_a_pair_with_names(tmp_path):
    scaling = cut(traffic(), ["cars", "heat"]).scaling()
    mean, std = scaling
    assert mean is scaling.mean and std is scaling.std
    assert pickle.loads(pickle.dumps(scaling)).columns == scaling.columns == ["cars", "heat"]
    Windows(range(9), range(9), 2).scaling().save(tmp_path / "plain.json")
    plain = Scaling.load(tmp_path / "plain.json")
    assert (plain.mean, plain.columns) == (3.5, None)


def test_scaling_again_starts_from_the_unscaled_rows():
    windows = cut(traffic(), ["cars", "heat"])
    again = windows.scaled(windows.scaling(), windows.target_scaling()).scaled(windows.scaling())
    assert all(map(np.array_equal, again.arrays(), windows.scaled(windows.scaling()).arrays()))


def test_the_wrong_scaling_is_refused(tmp_path):
    windows = windows_of(traffic(), 3, "heat", "cars", group="g")
    with pytest.raises(ValueError, match=r"fitted on the columns \['cars'\].*\['heat'\]"):
        windows.scaled(windows.target_scaling(), windows.scaling())
    with pytest.raises(ValueError, match="takes a Scaling"):
        windows.scaled((0, 1))
    for text in ("", "[1, 2]", '{"mean": 0}', '{"scaling": ["a", "b", null]}'):
        (tmp_path / "other.json").write_text(text)
        with pytest.raises(ValueError, match="not a scaling"):
            Scaling.load(tmp_path / "other.json")
