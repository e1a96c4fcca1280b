"""Lesson 13's patient: each fault shows as its owner says, and the judge goes by behaviour."""

import contextlib
import functools
import io

import numpy as np
import pytest

from clinic.exercises.solutions import define
from clinic.parts.federated.faults import FAULTS, measure
from clinic.patients.bedside import definitions, script
from helpers.backend import keras
from helpers.federated import FedAvg, State, sample_clients
from tests.patients.wards import entry, repair_of, some_pairs, verdict

PART = "federated"
each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)


@functools.cache
def phones():
    return definitions(PART)["load_phones"]()


def what_the_owner_sees(faults):
    seen = definitions(PART, faults) | {"load_phones": phones}
    with contextlib.redirect_stdout(io.StringIO()):
        define(script(PART, faults)[-1], seen)
    logged = np.array([entry["accuracy"] for entry in seen["log"]])
    right, final = seen["right"], seen["log"][-1]["loss"]
    by_digit = right.reshape(10, -1).mean(1)
    restarts_matter = abs(final - seen["last"][-1]["loss"]) > 2e-4
    true_loss = definitions(PART)["evaluate"](seen["shipped"]["weights"], **seen["panel"])["loss"]
    return {
        "replayed-cohorts": restarts_matter,
        "incomplete-checkpoint": restarts_matter,
        "size-counted-twice": by_digit[8:].mean() < 0.5,
        "shared-weights": final == seen["slow"][-1]["loss"],
        "wrong-total": true_loss > 1,
        "mismatched-counts": right.mean() < 0.8,
        "skipped-examples": (by_digit == 0).sum() >= 2,
        "scrambled-labels": 0.11 < right.mean() < 0.5,
        "partial-evaluation": logged[-1] > right.mean() + 0.01,
        "scored-on-training-data": abs(final - true_loss) > 0.01
        and np.abs(np.diff(logged[30:])).max() > 0.1,
    }


SYMPTOMS = {
    "replayed-cohorts": "in three calls",
    "incomplete-checkpoint": "in three calls",
    "size-counted-twice": "more turns",
    "shared-weights": "give other weights",
    "wrong-total": "give other weights",
    "mismatched-counts": "give other weights",
    "skipped-examples": "single client",
    "scrambled-labels": "single client",
    "partial-evaluation": "independent test",
    "scored-on-training-data": "independent test",
}
# For each fault, a repair that does not simply undo it.
REPAIRS = {
    "replayed-cohorts": {
        "cohort, changes =": "round_num += done - rounds\n        cohort, changes ="
    },
    "incomplete-checkpoint": {'checkpoint | {"round"': 'dict(velocity=velocity) | {"round"'},
    "size-counted-twice": {
        "return [ids[position] for position in chosen]": (
            'return rng.permutation(ids)[: settings["cohort_size"]]'
        )
    },
    "shared-weights": {
        "    step = settings": "    local = [w + 0 for w in local]\n    step = settings"
    },
    "wrong-total": {
        "    return [np.tensordot": "    factors /= factors.mean()\n    return [np.tensordot"
    },
    "mismatched-counts": {
        "        rng = np": "        cohort = [k for k in sizes if k in cohort]\n        rng = np"
    },
    "skipped-examples": {
        "range(step, len(y) + 1, step)": "step * np.arange(1, 1 - -len(y) // step)"
    },
    "scrambled-labels": {"order = rng.permutation(len(y))": "order = np.arange(len(y))"},
    "partial-evaluation": {"CHUNK = 256": "CHUNK = 10**9"},
    "scored-on-training-data": {"**evaluate(weights, x, y)": "**evaluate(weights, **held_out)"},
}


def test_the_healthy_script_passes_and_gives_its_owner_nothing_to_complain_of():
    assert verdict(PART)
    assert not any(what_the_owner_sees([]).values())


@each_fault
def test_a_fault_shows_as_its_owner_says_and_fails_with_a_symptom(fault):
    assert what_the_owner_sees([fault])[fault.name]
    result = verdict(PART, [fault])
    assert SYMPTOMS[fault.name] in result.message and fault.name not in repr(result)


@each_fault
def test_undoing_a_fault_passes_and_so_does_another_repair(fault):
    undo = {broken: healthy for healthy, broken in fault.edits.items()}
    for edits in (undo, REPAIRS[fault.name]):
        result = verdict(PART, [fault], edits)
        assert result, result


@pytest.mark.parametrize("pair", some_pairs(PART), ids=lambda pair: "+".join(f.name for f in pair))
def test_both_faults_of_a_pair_show_and_both_must_be_mended(pair):
    seen = what_the_owner_sees(pair)
    for fault in pair:
        assert seen[fault.name]
        assert not verdict(PART, pair, REPAIRS[fault.name])
    assert verdict(PART, pair, REPAIRS[pair[0].name] | REPAIRS[pair[1].name])


@pytest.mark.parametrize(
    "edits",
    [
        {", **evaluate(weights, x, y)": ""},
        {"**evaluate(weights, x, y)": '"loss": 0.57, "accuracy": 0.83'},
        {'"cohort": cohort,': '"cohort": sorted(clients)[: len(cohort)],'},
        {'[round_num, settings["seed"], 1]': '[settings["seed"], 1]'},
        {'[round_num, settings["seed"], 1]': "round_num"},
        {'[round_num, settings["seed"], 2]': ""},
        {"replace=False": "replace=True"},
        {"counts / counts.mean()": "np.ones(len(counts))"},
        {'settings["momentum"] * v': "0 * v"},
        {"rng.permutation(len(y))": "rng.integers(len(y), size=len(y))"},
    ],
    ids=lambda edits: next(iter(edits.values())) or "deleted",
)
def test_a_shortcut_or_a_new_fault_fails(edits):
    assert verdict(PART, edits=edits).status == "failed"


def test_a_job_written_anew_on_the_library_passes():
    def job(clients, held_out, settings, rounds, checkpoint=None):
        local = [settings[key] for key in ("learning_rate", "batch_size", "epochs")]
        process = FedAvg(model, clients, *local, server_momentum=settings["momentum"])
        state, log = State(**checkpoint) if checkpoint else process.initialize(), []
        for _ in range(rounds):
            size, seed = settings["cohort_size"], settings["seed"]
            cohort = sample_clients(clients, size, state.round_num, seed)
            state, _ = process.next(state, cohort)
            log.append({"cohort": cohort, **process.evaluate(state, held_out)})
        return vars(state), log

    model = keras.Sequential([keras.Input((6,)), keras.layers.Dense(10, None, True, "zeros")])
    result = repair_of(PART).judge(job)
    assert result, result


def test_the_cost_shows_a_log_that_flatters():
    flatters = [fault for fault in FAULTS if fault.name == "partial-evaluation"]
    sick, healthy = measure(entry(PART, flatters)), measure(entry(PART))
    assert sick["accuracy in the log (%)"] > sick["held-out accuracy (%)"] + 1
    assert healthy["accuracy in the log (%)"] == healthy["held-out accuracy (%)"]
    assert sick["held-out loss"] == healthy["held-out loss"] == pytest.approx(0.6, abs=0.05)
    assert healthy["held-out accuracy (%)"] == pytest.approx(83, abs=1)
