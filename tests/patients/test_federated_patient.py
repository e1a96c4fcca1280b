"""Lesson 13's patient: each fault shows as its owner says, and the judge goes by behaviour."""

import contextlib
import io
from types import SimpleNamespace

import numpy as np
import pytest

from clinic.exercises.solutions import define
from clinic.parts.federated import judge
from clinic.parts.federated.faults import PIPELINE, REPAIR, measure
from clinic.patients import Patient, deal
from clinic.patients.script import definitions, script
from tests.patients.trying import (
    assert_only_the_whole_repair_passes,
    covering_patients,
    judged,
    released_repair,
    verdict,
)

PART, slow = "federated", pytest.mark.slow
PATIENTS = covering_patients(PART)
START = '    x, y = held_out["x"], held_out["y"]\n'  # the first line of the job


def named(patient):
    return "+".join(patient.fault_names)


@slow
@pytest.mark.parametrize("patient", PATIENTS, ids=named)
def test_only_the_whole_repair_passes(patient):
    assert_only_the_whole_repair_passes(patient)


def complaints_that_hold(patient):
    data = patient.data()[0]
    seen = definitions(patient) | {"case": SimpleNamespace(data=lambda: data)}
    with contextlib.redirect_stdout(io.StringIO()):
        define(script(patient)[-1], seen)
    logged = np.array([entry["accuracy"] for entry in seen["log"]])
    right, final = seen["right"], seen["log"][-1]["loss"]
    by_digit = right.reshape(10, -1).mean(1)
    restarts_matter = abs(final - seen["last"][-1]["loss"]) > 2e-4
    now = judge.loss_and_accuracy(seen["shipped"]["weights"], **data[1])[0]
    healthy = Patient(PART, patient.seed, ())
    last_month, this_month = (
        definitions(healthy)[PIPELINE.entry](*month, seen["SETTINGS"], 60)[1][-1]["loss"]
        for month in (healthy.data()[0], data)
    )
    holds = {
        patient.fault_names[0]: this_month > last_month,
        "replayed-cohorts": restarts_matter,
        "incomplete-checkpoint": restarts_matter,
        "size-counted-twice": by_digit[8:].mean() < 0.5,
        "shared-weights": final == seen["slow"][-1]["loss"],
        "wrong-total": now > 1,
        "mismatched-counts": now > 0.65,
        "skipped-examples": (by_digit == 0).sum() >= 2,
        "scrambled-labels": 0.11 < right.mean() < 0.5,
        "partial-evaluation": abs(logged[-1] - right.mean()) > 1e-4,
        "scored-on-training-data": np.abs(np.diff(logged[30:])).max() > 0.1,
    }
    return {name for name in holds if holds[name]}


@slow
@pytest.mark.parametrize("patient", PATIENTS, ids=named)
def test_what_the_owner_says_is_true(patient):
    assert set(patient.fault_names) <= complaints_that_hold(patient)


def test_every_seed_has_its_own_diagnosis():
    assert len({str(deal(PART, seed).data()[1]) for seed in range(12)}) == 12


def promise_broken(check, edits):
    """The symptom that one of the judge's checks finds in an edited, healthy script."""
    source = "\n\n".join(script(Patient(PART, 1, ()))[:-1])
    for old, new in edits.items():
        assert old in source, old
        source = source.replace(old, new)
    define(source, namespace := {"__name__": "__main__"})
    return check(namespace[PIPELINE.entry], judge.unseen_phones())


KEPT_IN_A_GLOBAL = {
    "CLASSES = 10": "CLASSES = 10\nKEPT = {}",
    "    sizes = {": '    velocity = KEPT.get(checkpoint["round"], velocity)\n    sizes = {',
    '    return checkpoint | {"round": done, "velocity": velocity,': (
        '    KEPT[done] = velocity\n    return checkpoint | {"round": done,'
    ),
}


@pytest.mark.parametrize(
    ("check", "edits"),
    [
        (judge._restart, KEPT_IN_A_GLOBAL),
        (judge._restart, {'"seed"], 1]': '"seed"], abs(hash(f"round {round_num}"))]'}),
        (judge._restart, {'[round_num, settings["seed"], 2]': ""}),
        (judge._draw, {'[round_num, settings["seed"], 1]': '[settings["seed"], 1]'}),
        (judge._draw, {'[round_num, settings["seed"], 1]': "round_num"}),
        (judge._score, {"**evaluate(weights, x, y)": '"loss": 0.57, "accuracy": 0.83'}),
        (judge._mean, {'settings["momentum"] * v': "0 * v"}),
        (judge._mean, {"np.tensordot(": "np.tensordot(1 + 0 * "}),
        (judge._client, {'step = settings["batch_size"]': "step = len(y)"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_shortcut_or_a_new_fault_has_a_symptom(check, edits):
    assert promise_broken(check, edits)


LEAVING_OUT = """
    means = np.array([x[y == digit].mean(0) for digit in range(10)])
    nearest = lambda c: (c["x"] @ means.T - np.square(means).sum(1) / 2).argmax(1)
    fit = lambda c: np.mean(nearest(c) == c["y"])
    clients = {{k: c for k, c in clients.items() if {}}}
"""


@slow
@pytest.mark.parametrize(
    ("fault", "condition", "passes"),
    [
        ("shifted-labels", "fit(c) > 0.3", True),
        ("inverted-pixels", "c['x'].mean() < 0.25", True),
        ("placeholder-pictures", "len({p.tobytes() for p in c['x']}) == len(c['y'])", True),
        ("shifted-labels", "fit(c) > 0.7", False),  # It loses sound phones too.
        ("shifted-labels", "fit(c) > 0.3 or len(c['y']) < 50", False),  # It misses small phones.
        (
            "inverted-pixels",
            f"k not in {Patient(PART, 1, ('inverted-pixels',)).data()[1]['phones']}",
            False,
        ),
    ],
)
def test_another_repair_of_the_data_passes_if_it_is_general_and_exact(fault, condition, passes):
    edits = {START: START + LEAVING_OUT.format(condition)}
    assert bool(verdict(Patient(PART, 1, (fault,)), edits=edits)) == passes


@slow
def test_a_right_repair_of_a_released_patient_still_passes():
    patient, cells = released_repair(PART)
    assert judged(patient, cells)
    assert not verdict(patient)


@slow
def test_a_job_written_anew_on_the_library_passes():
    def job(clients, held_out, settings, rounds, checkpoint=None):
        from helpers.backend import keras
        from helpers.federated import FedAvg, State, sample_clients

        model = keras.Sequential([keras.Input((784,)), keras.layers.Dense(10, None, True, "zeros")])
        local = [settings[key] for key in ("learning_rate", "batch_size", "epochs")]
        process = FedAvg(model, clients, *local, server_momentum=settings["momentum"])
        state, log = State(**checkpoint) if checkpoint else process.initialize(), []
        for _ in range(rounds):
            size, seed = settings["cohort_size"], settings["seed"]
            cohort = sample_clients(clients, size, state.round_num, seed)
            state, _ = process.next(state, cohort)
            log.append({"cohort": cohort, **process.evaluate(state, held_out)})
        return vars(state), log

    result = REPAIR.judge(job)
    assert result, result


@slow
def test_the_cost_shows_a_log_that_is_too_good():
    patient = Patient(PART, 0, ("inverted-pixels", "partial-evaluation"))
    sick, healthy = (
        measure(definitions(patient, repaired)[PIPELINE.entry], patient.data()[0])
        for repaired in ((), patient.fault_names)
    )
    assert sick["accuracy in the log (%)"] > sick["held-out accuracy (%)"] + 1
    assert healthy["accuracy in the log (%)"] == healthy["held-out accuracy (%)"]
    assert sick["held-out loss"] > healthy["held-out loss"] == pytest.approx(0.6, abs=0.07)
