"""Codes for a missing reading are refused, and real readings that look odd are not."""

import re

import numpy as np
import pandas as pd
import pytest

from helpers.data import load_weather
from helpers.windows import Windows
from helpers.windows._codes import find_codes
from tests.windows.test_frames import series, windows_of

ROWS = 1000


def normal(rng, mean=15, std=5):
    return rng.normal(mean, std, ROWS)


def sometimes(rng, share, then, otherwise):
    return np.where(rng.random(ROWS) < share, then, otherwise).astype(float)


HEALTHY = {
    "temperature": normal,
    "whole degrees": lambda rng: normal(rng).round(),
    "tenths of a degree": lambda rng: normal(rng).round(1),
    "pressure near 999": lambda rng: normal(rng, 1008, 4).round(),
    "rain": lambda rng: sometimes(rng, 0.1, rng.gamma(0.5, 4, ROWS).round(1), 0),
    "rare rain in a bucket": lambda rng: sometimes(rng, 0.03, 0.2 * rng.geometric(0.4, ROWS), 0),
    "off at night": lambda rng: sometimes(rng, 0.3, 0, normal(rng, 230, 1)),
    "seldom off": lambda rng: sometimes(rng, 0.005, 0, normal(rng, 1500, 2)),
    "off, standby or on": lambda rng: rng.choice([0, 5, 1500], ROWS),
    "spikes": lambda rng: sometimes(rng, 0.01, rng.uniform(200, 5000, ROWS), normal(rng)),
    "whole spikes": lambda rng: sometimes(rng, 0.02, rng.integers(300, 400, ROWS), normal(rng)),
    "sales": lambda rng: (5 * rng.pareto(1.5, ROWS)).round(),
    "a rare flag": lambda rng: sometimes(rng, 0.01, 100, 0),
    "down, level or up": lambda rng: rng.choice([-1, 0, 1], ROWS, p=[0.01, 0.9, 0.09]),
    "idle, just below zero": lambda rng: sometimes(rng, 0.05, -0.07, rng.uniform(0.6, 5, ROWS)),
    "capped": lambda rng: normal(rng).clip(10, 18),
    "solar, with a small draw at night": lambda rng: normal(rng, 0, 2000).clip(-2),
    "depths past -99": lambda rng: rng.integers(-120, 0, ROWS),
    "constant": lambda rng: np.full(ROWS, 999),
}
CODED = [
    *[("temperature", code) for code in (-999, -9999.99, -999.25, -200, 9.96921e36, 99, 8888)],
    ("pressure near 999", 9999),
    ("pressure near 999", -1),
    ("rain", -9),
    ("rain", 999.9),
    ("off at night", -200),
    ("spikes", -200),
    ("sales", -999),
    ("a rare flag", -99),
    ("constant", -9999),
]


@pytest.mark.parametrize("name", HEALTHY)
def test_real_readings_pass(name):
    columns = [HEALTHY[name](np.random.default_rng(seed)) for seed in range(20)]
    assert [find_codes(column) for column in columns] == [[]] * 20
    assert find_codes(np.concatenate(columns)) == []


def test_the_weather_passes_with_its_one_absurd_wind():
    weather = load_weather()
    names = list(weather.select_dtypes("number").columns.drop("wind_gust"))
    assert len(Windows.from_frame(weather, "time", names, "temp", 1, group="origin")) > 20_000


@pytest.mark.parametrize("name, code", CODED)
@pytest.mark.parametrize("count", [3, 900])
def test_a_code_is_found_however_often_it_comes(name, code, count):
    for dtype in (np.float64, np.float32):
        column = np.r_[HEALTHY[name](np.random.default_rng(0)), [code] * count].astype(dtype)
        assert find_codes(column) == [code]


@pytest.mark.parametrize(
    "codes", [[-999], [9.96921e36], [-3.4028235e38], [-9999, 999.9], [-201, -200] * 2]
)
def test_a_well_known_code_is_found_even_once_and_so_are_several(codes):
    column = np.r_[np.random.default_rng(0).normal(15, 5, 200_000), codes]
    assert find_codes(column) == sorted(set(codes))


def test_a_negative_code_is_found_close_to_a_wide_column_that_is_never_negative():
    assert find_codes(np.r_[np.arange(2, 1500), -200, -200]) == [-200]


@pytest.mark.parametrize(
    "code, dtype", [(-999, int), (-9999.99, "f4"), (-9999.99, "f8"), (9.96921e36, "f4")]
)
@pytest.mark.parametrize("column", ["x", "y"])
def test_both_cures_that_the_refusal_names_work(code, dtype, column):
    values = normal(np.random.default_rng(0))
    values[50::100] = code
    frame = series(range(ROWS)).assign(**{column: values.astype(dtype)})
    with pytest.raises(ValueError, match=rf"Column '{column}' holds.*missing=\[\]") as refusal:
        windows_of(frame)
    assert re.search(r"missing=(\[.*?\])", str(refusal.value))[1] == str([code])
    blanked = frame.assign(**{column: frame[column].mask(values == code)})
    for got, expected in zip(
        windows_of(frame, missing=[code]).arrays(), windows_of(blanked).arrays(), strict=True
    ):
        assert np.array_equal(got, expected)
    assert len(windows_of(frame, missing=[])) == ROWS - 2


def test_naming_one_code_does_not_excuse_another():
    frame = series(range(ROWS), x=np.r_[normal(np.random.default_rng(0))[2:], -999, 9999])
    with pytest.raises(ValueError, match=r"missing=\[-999, 9999\]"):
        windows_of(frame, missing=[-999])


def test_a_dictionary_gives_each_column_its_own_codes():
    frame = series(range(8), kelvin=[280, 281, 0, 283, 282, 280, 279, 281], price=[999] + [0] * 7)
    windows = windows_of(frame, 1, ["kelvin", "price"], missing={"kelvin": [0], "price": []})
    assert windows.arrays()[1].tolist() == [1, 2, 4, 5, 6, 7]


def stations(*columns):
    return pd.concat(series(range(ROWS), x=x, g=number) for number, x in enumerate(columns))


def test_a_code_is_found_in_one_series_of_several():
    rng = np.random.default_rng(0)
    hidden = stations(normal(rng, 0, 900), sometimes(rng, 0.01, -200, normal(rng)))
    dead = stations(normal(rng), np.full(ROWS, -200))
    for frame in (hidden, dead):
        with pytest.raises(ValueError, match="holds -200"):
            windows_of(frame, group="g")


def test_one_value_per_series_is_no_code():
    assert len(windows_of(stations(3, 5, 9, 12, 14, 20, 2500), group="g")) == 7 * (ROWS - 2)


def test_an_array_is_searched_when_it_is_scaled():
    x = np.random.default_rng(0).integers(0, 7000, (300_000, 2))
    x[12_345, 1] = -999
    with pytest.raises(ValueError, match="Feature 1 .* holds -999"):
        Windows(x, x[:, 0], 3).scaling()
    assert np.allclose(Windows(x, x[:, 0], 3, missing=[]).scaling().mean, x[:-1].mean(axis=0))


@pytest.mark.parametrize(
    "attempt, words",
    [
        (lambda: windows_of(series(range(5)), missing=["NA"]), "takes numbers"),
        (lambda: windows_of(series(range(5)), missing={"X": [0]}), "names 'X'"),
        (lambda: Windows(range(5), range(5), 2, missing=[-999]), "from_frame"),
    ],
)
def test_a_bad_call_says_what_is_wrong(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
