"""Lesson 15's patient: each fault shows as its owner says, and only a sound repair passes."""

import contextlib
from functools import cache

import nbformat
import numpy as np
import pandas as pd
import pytest

from clinic.parts.windows.checks_patient import READINGS, readings_ahead
from clinic.parts.windows.faults import FAULTS
from clinic.patients.bedside import script
from helpers._paths import NOTEBOOKS
from helpers.data import load_weather
from tests.patients.wards import entry, repair_of, some_pairs, verdict

pytestmark = pytest.mark.slow
BY_NAME = {fault.name: fault for fault in FAULTS}
CUT = pd.Timestamp("2013-10-01", tz="America/New_York")
WEATHER = load_weather()
KEY = ["origin", "issued"]

# What the judge says of each fault, and a repair that is not the healthy script's text.
CASES = {
    "target-too-near": ("By the table", "return spans[:, 0] + LENGTH - 1 + HORIZON"),
    "feature-sees-ahead": ("changed when", "shift(30)"),
    "filled-from-the-future": ("changed when", "copy()"),
    "scaled-on-the-test": ("changed when", "values[train[:, 0]]"),
    "trained-past-the-cut": ("changed when", "hours[spans[:, 0]] < first_hour - 48"),
    "windows-cross-gaps": ("should not have been made", "axis=1) == size - 1"),
    "forecasts-out-of-order": ("easy to forecast", "** training"),
    "targets-shuffled-apart": ("easy to forecast", "SEED, False)"),
}


def test_the_healthy_script_passes():
    assert verdict("windows")


@pytest.mark.parametrize("name", BY_NAME)
def test_a_fault_fails_with_a_symptom_and_not_its_name(name):
    result = verdict("windows", [BY_NAME[name]])
    assert result.status == "failed" and CASES[name][0] in result.message
    assert name not in result.message


def test_every_fault_can_be_repaired_in_another_way():
    edits = {new: CASES[fault.name][1] for fault in FAULTS for new in fault.edits.values()}
    edits["buffer, SEED)"] = "buffer, " + edits.pop("SEED)")
    assert verdict("windows", FAULTS, edits)


def test_a_script_rewritten_round_another_model_passes():
    source = """def train_model(dataset):
    x, y = map(np.concatenate, zip(*dataset))
    weights = np.linalg.lstsq(x.reshape(len(x), -1), y, rcond=1e-4)[0]
    return lambda x: np.reshape(x, (len(x), -1)) @ weights[:, None], []


def unused(dataset):"""
    assert verdict("windows", edits={"def train_model(dataset):": source})


@pytest.mark.parametrize("pair", some_pairs("windows", 2), ids=lambda p: f"{p[0].name}+{p[1].name}")
def test_mending_one_of_two_faults_fails(pair):
    assert not verdict("windows", pair)
    assert not verdict("windows", pair[1:])


@pytest.mark.parametrize(
    "cheat, symptom",
    [
        (lambda forecasts, error: (forecasts, error / 2), "By the table"),
        (lambda forecasts, error: (forecasts[:0], 0.0), "are missing"),
        (lambda forecasts, error: (forecasts[:-1], error), "1 forecasts that are due"),
        (lambda forecasts, error: error, "Return the forecasts"),
        (lambda forecasts, error: (forecasts.assign(forecast=forecasts.actual), 0), "changed when"),
    ],
)
def test_a_good_number_is_not_a_repair(cheat, symptom):
    backtest = entry("windows", edits={"128, 600, 0": "128, 30, 0"})
    assert symptom in repair_of("windows").judge(lambda *given: cheat(*backtest(*given))).message


def test_a_script_that_lost_its_seed_is_told_so():
    edits = {
        "buffer, SEED,": "buffer, next(SEEDS),",
        "READINGS = ": "SEEDS = iter(range(99))\nREADINGS = ",
    }
    assert "seeds" in verdict("windows", edits=edits).message


@cache
def run(name):
    return entry("windows", [BY_NAME[name]] if name else [])(WEATHER, CUT)


def revisions(name, table):
    """How far each forecast moves if it is made from `table`. A short training will show that."""
    backtest = entry("windows", [BY_NAME[name]], {"128, 600, 0": "128, 60, 0"})
    before, after = (backtest(t, CUT)[0].set_index(KEY)["forecast"] for t in (WEATHER, table))
    return (after - before).abs().dropna().droplevel("origin")


def corrected(first, hours):
    table = WEATHER.copy()
    table.loc[table["time"].between(first, first + np.timedelta64(hours, "h")), READINGS] += 30
    return table


def test_the_complaints_about_the_score_are_true():
    healthy, error = run("")
    persistence = (healthy["now"] - healthy["actual"]).abs().mean()
    assert 2 < error < 0.7 * persistence
    assert run("target-too-near")[1] < 1.5
    jumbled, jumbled_error = run("forecasts-out-of-order")
    assert jumbled_error > persistence
    assert jumbled["forecast"].diff().abs().mean() > 3 * healthy["forecast"].diff().abs().mean()
    assert run("targets-shuffled-apart")[0]["forecast"].between(50, 70).mean() > 0.9
    assert np.isnan(readings_ahead(WEATHER, run("windows-cross-gaps")[0])).any()


def test_the_complaints_about_revised_forecasts_are_true():
    morning, hour = pd.Timestamp("2013-10-15 08:00", tz=CUT.tz), np.timedelta64(1, "h")
    assert revisions("feature-sees-ahead", corrected(morning + 7 * hour, 0))[morning].max() > 0.01

    hole = WEATHER["time"][WEATHER["pressure"].isna() & (WEATHER["time"] > morning)].min()
    assert revisions("filled-from-the-future", corrected(hole + hour, 5))[hole].max() > 1e-3

    changes = revisions("scaled-on-the-test", WEATHER[WEATHER["time"] < "2013-12-01"])
    assert (changes[changes.index < "2013-11-01"] > 0).mean() > 0.95

    changes = revisions("trained-past-the-cut", corrected(CUT, 4))
    assert changes[changes.index > "2013-12-24"].max() > 1e-3


@pytest.mark.parametrize("name", [None, "filled-from-the-future", "feature-sees-ahead"])
def test_the_guard_that_the_lesson_recommends_catches_a_look_ahead(name):
    lesson = nbformat.read(NOTEBOOKS / "15_on_call_windows.ipynb", 4)
    guard = lesson.cells[-1].source.split("```python")[1].split("```")[0]
    seen = {}
    exec("\n\n".join([*script("windows", [BY_NAME[name]] if name else []), guard]), seen)
    with pytest.raises(AssertionError) if name else contextlib.nullcontext():
        seen["test_the_future_does_not_move_the_past"]()
