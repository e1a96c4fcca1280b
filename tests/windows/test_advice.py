"""Warnings on untidy frames. Where one offers code, that code is run, and must cure the frame."""

import re

import numpy as np
import pandas as pd
import pytest

from helpers.data import load_weather
from helpers.windows import Windows
from tests.windows.test_frames import dates, series, windows_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def advice_on(frame, *arguments, **options):
    with pytest.raises((UserWarning, ValueError)) as caught:
        windows_of(frame, *arguments, **options)
    return str(caught.value)


def follow(advice, pattern, **names):
    return eval(re.search(pattern, advice)[1], {"np": np, "pd": pd, **names})


def test_working_days_are_told_the_step_that_fits_them():
    days = pd.bdate_range("2022-02-01", periods=125)
    frame = series(days.delete([11, 33, 50, 77, 101]))
    assert "CustomBusinessDay(holidays=" in advice_on(frame, 15, step="B")
    calendar = pd.offsets.CustomBusinessDay(holidays=days[[11, 33, 50, 77, 101]].tolist())
    assert len(windows_of(frame, 15, step=calendar)) == 120 - 15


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


def test_a_group_that_was_given_is_not_advised_again():
    assert "group=" not in advice_on(series([1, 1, 2], g=list("aaa")), group="g")


def test_the_column_that_costs_most_windows_is_named():
    frame = series(range(40), gust=[1, 2, None, 3] * 10)
    assert re.match("Only 9 of 37.*'gust' lacks 10", advice_on(frame, 3, features=["x", "gust"]))


@pytest.mark.parametrize("codes", [[-999], [-9999], [9999], [-99.9], [-9999, 999.9]])
@pytest.mark.parametrize("column", ["x", "y"])
def test_a_code_for_missing_is_named_with_a_cure_that_works(codes, column):
    frame = series(range(90)).assign(**{column: np.random.default_rng(0).normal(3, 2, 90)})
    frame.loc[40 : 39 + len(codes), column] = codes
    advice = advice_on(frame)
    assert f"Column {column!r} holds {codes[0]} among" in advice
    cured = windows_of(follow(advice, r"use (frame.*?\)), and", frame=frame))
    assert max(abs(part).max() for part in cured.arrays()) < 90


def test_scaling_an_array_names_a_code_once():
    x = np.random.default_rng(0).integers(0, 7000, (600_000, 2))
    x[::5000, 1] = -999
    with pytest.warns(UserWarning, match="Feature 1 .* holds -999") as caught:
        Windows(x, x[:, 0], 3).scaling()
    assert len(caught) == 1


def test_readings_that_happen_to_be_nines_are_not_codes():
    frame = series(
        range(1000), pressure=999 + np.arange(1000) % 30, depth=np.arange(1000) % 99 - 99
    )
    assert len(windows_of(frame, features=["x", "pressure", "depth"]).scaling().mean) == 3
    weather = load_weather()
    names = ["temp", "humid", "wind_speed", "precip", "visib"]
    assert Windows.from_frame(weather, "time", names, "temp", 24, group="origin").scaling()
