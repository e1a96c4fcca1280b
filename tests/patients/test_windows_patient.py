"""Lesson 15's patient: each fault shows as its owner says, and only a sound repair passes."""

import contextlib
from functools import partial
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest

from clinic import lessons
from clinic.exercises import all_exercises
from clinic.exercises.solutions import define
from clinic.parts.windows.checks_patient import CUT, HOUR, READINGS, START, readings_ahead
from clinic.parts.windows.faults import FAULTS, PIPELINE
from clinic.patients import Case, Patient
from clinic.patients.dealing import deal
from clinic.patients.script import definitions, script
from helpers import plotting
from helpers._paths import NOTEBOOKS
from tests.patients.trying import (
    assert_only_the_whole_repair_passes,
    covering_patients,
    judged,
    released_repair,
    verdict,
)

SORTING = '    table = table.sort_values(["origin", "time"], ignore_index=True)\n'
SOUND = Patient("windows", 0, ())
# Least squares in the place of Keras: another sound model, and a far quicker one.
LEAST_SQUARES = {
    "def train_model(dataset):": """def train_model(dataset):
    x, y = map(np.concatenate, zip(*dataset))
    x = x.reshape(len(x), -1).astype(float)
    weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)
    return lambda x: np.reshape(x, (len(x), -1)) @ weights[:, None], []


def unused(dataset):"""
}


def with_fault(name):
    return Patient("windows", 0, (name,))


def test_any_sensible_threshold_measures_what_was_planted():
    answers = set()
    for seed in range(40):
        table, planted = deal("windows", seed).data()
        off = (table["temp"] - table.groupby("time")["temp"].transform("median")).abs()
        for threshold in (3.5, 6):
            [airport] = table["origin"][off > threshold].unique()
            hours = (table["time"][off > threshold] - START) // HOUR
            assert (airport, hours.min(), hours.max()) == tuple(planted.values())
        answers.add(tuple(planted.values()))
    assert len(answers) == 40


@pytest.mark.slow
@pytest.mark.parametrize("patient", covering_patients("windows"), ids=lambda p: p.fault_names[1])
def test_only_the_whole_repair_passes(patient, monkeypatch):
    if "targets-shuffled-apart" not in patient.fault_names:  # One patient keeps its Keras model.
        monkeypatch.setattr("tests.patients.trying.verdict", partial(verdict, edits=LEAST_SQUARES))
    assert_only_the_whole_repair_passes(patient)


@pytest.mark.slow
@pytest.mark.parametrize("patient", covering_patients("windows"), ids=lambda p: p.fault_names[1])
def test_the_solved_investigation_finds_the_fault_in_the_script(patient, monkeypatch):
    monkeypatch.setattr(lessons, "deal", lambda part, seed: patient)
    cells = {c.id: c.source for c in lessons.solved_copy("15_on_call_windows", patient.seed).cells}
    namespace = definitions(patient, patient.fault_names)
    namespace.update(plt=plt, plotting=plotting, Case=Case, weather=patient.data()[0], CUT=CUT)
    for step in ("clock", "future", "count", "compare"):
        define(f"{cells['thecase0']}\n{cells['experiments']}\n{cells[f'solved-{step}']}", namespace)
    plt.close("all")
    assert namespace["counts"]["as it came"].any()


@pytest.mark.slow
@pytest.mark.keras
def test_a_right_repair_of_a_released_patient_still_passes():
    assert judged(*released_repair("windows"))


OFF = '(table.temp - table.groupby("time").temp.transform("median")).abs()'
EARLIER = "table.assign(a=table.temp.shift(), b=table.temp.shift(2))"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, repair, symptom",
    [
        (
            "other-units",
            "table.temp = table.temp.where(table.temp > 40, table.temp * 1.8 + 32)",
            "",
        ),
        ("other-units", "table = table[table.temp > 40].reset_index(drop=True)", ""),
        (
            "stuck-sensor",
            "table.loc[table.temp.diff().abs().rolling(3).sum() < 1e-6, 'temp'] = np.nan",
            "",
        ),
        (
            "replayed-readings",
            f"table.loc[{EARLIER}.duplicated(['origin', 'temp', 'a', 'b']), 'temp'] = np.nan",
            "",
        ),
        (
            "slow-clock",
            f"table.loc[{OFF}.rolling(6, min_periods=1).max() > 5, 'temp'] = np.nan",
            "",
        ),
        ("slow-clock", f"table.loc[{OFF} > 4, 'temp'] = np.nan", ""),
        ("other-units", "table.temp = table.temp.clip(45)", "wrong readings still"),
        (
            "stuck-sensor",
            "table.loc[table.temp.diff() == 0, 'temp'] = np.nan",
            "are due are missing",
        ),
        (
            "slow-clock",
            f"table = table[{OFF}.groupby(table.origin).transform('max') < 5]",
            "far from them",
        ),
    ],
)
def test_other_repairs_of_the_data_are_judged_by_what_they_do(name, repair, symptom):
    result = verdict(with_fault(name), edits=LEAST_SQUARES | {SORTING: f"{SORTING}    {repair}\n"})
    assert symptom in result.message and bool(result) == (not symptom), result


@pytest.mark.slow
def test_a_repair_that_remembers_the_place_fails():
    patient = with_fault("stuck-sensor")
    airport, first, last = patient.data()[1].values()
    times = f"'{START + first * HOUR}', '{START + last * HOUR}'"
    repair = (
        f"table.loc[(table.origin == {airport!r}) & table.time.between({times}), 'temp'] = None"
    )
    assert not verdict(patient, edits=LEAST_SQUARES | {SORTING: f"{SORTING}    {repair}\n"})


def quick(patient):
    """A patient's script as it came, with the quick model."""
    [(old, new)], namespace = LEAST_SQUARES.items(), {}
    exec("\n\n".join(script(patient)[:-1]).replace(old, new), namespace)
    return namespace


@pytest.mark.slow
@pytest.mark.parametrize(
    "cheat, symptom",
    [
        (lambda forecasts, error: (forecasts, error / 2), "the table gives"),
        (lambda forecasts, error: (forecasts[:0], 0.0), "no forecasts"),
        (lambda forecasts, error: (forecasts[:-1], error), "1 forecasts that are due"),
        (lambda forecasts, error: error, "Return a frame"),
        (lambda forecasts, error: (forecasts.assign(forecast=forecasts.actual), 0), "changed with"),
        (lambda f, error: (f.assign(forecast=f.forecast + np.random.rand()), error), "seeds"),
    ],
)
def test_a_good_number_is_not_a_repair(cheat, symptom):
    namespace = quick(SOUND)
    namespace["keras"] = SimpleNamespace(utils=SimpleNamespace(set_random_seed=lambda seed: None))
    np.random.seed(0)
    judge = all_exercises()["backtest"].judge
    assert symptom in judge(lambda *given: cheat(*namespace["backtest"](*given)), SOUND).message


@pytest.mark.slow
def test_the_complaints_about_the_score_are_true():
    table = SOUND.data()[0]

    def run(*names):
        return definitions(Patient("windows", 0, names))["backtest"](table, CUT)

    sound = run()[0]["forecast"]
    forecasts, reported = run("target-too-near")
    assert abs(forecasts["forecast"] - readings_ahead(table, forecasts)).mean() > 2 * reported
    jumbled = run("forecasts-out-of-order")[0]["forecast"]
    assert jumbled.diff().abs().mean() > 3 * sound.diff().abs().mean()
    assert run("targets-shuffled-apart")[0]["forecast"].std() < sound.std() / 5
    assert np.isnan(readings_ahead(table, run("windows-cross-gaps")[0])).any()


@pytest.mark.slow
@pytest.mark.parametrize("name", [fault.name for fault in FAULTS if fault.plant])
def test_the_pilots_complaint_is_true(name):
    patient = with_fault(name)
    cost = PIPELINE.measure(quick(patient)["backtest"], patient.data()[0])
    assert cost["error on an airport's worst day (°F)"] > 6


@pytest.mark.slow
def test_the_complaints_about_changed_forecasts_are_true():
    table = SOUND.data()[0]

    def changes(name, altered):
        backtest, key = quick(with_fault(name))["backtest"], ["origin", "issued"]
        before, after = (backtest(t, CUT)[0].set_index(key)["forecast"] for t in (table, altered))
        return (after - before).abs().dropna().droplevel("origin")

    def corrected(first, hours):
        altered = table.copy()
        altered.loc[table["time"].between(first, first + hours * HOUR), READINGS] += 30
        return altered

    morning = CUT + (5 * 24 + 8) * HOUR
    assert changes("feature-sees-ahead", corrected(morning + 7 * HOUR, 0))[morning].max() > 0.01
    hole = table["time"][table["pressure"].isna() & (table["time"] > morning)].min()
    assert changes("filled-from-the-future", corrected(hole + HOUR, 0))[hole].max() > 1e-3
    shorter = table[table["time"] < table["time"].max() - 7 * 24 * HOUR]
    assert (changes("scaled-on-the-test", shorter) > 0).mean() > 0.95
    moved = changes("trained-past-the-cut", corrected(CUT, 4))
    assert moved[moved.index > CUT + 14 * 24 * HOUR].max() > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("name", [None, "filled-from-the-future", "feature-sees-ahead"])
def test_the_guard_that_the_lesson_recommends_catches_a_look_ahead(name):
    lesson = nbformat.read(NOTEBOOKS / "15_on_call_windows.ipynb", 4)
    namespace = quick(with_fault(name) if name else SOUND)
    namespace.update(weather=SOUND.data()[0], CUT=CUT)
    exec(lesson.cells[-1].source.split("```python")[1].split("```")[0], namespace)
    with pytest.raises(AssertionError) if name else contextlib.nullcontext():
        namespace["test_the_future_does_not_move_the_past"]()
