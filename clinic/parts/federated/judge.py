"""Judge lesson 13's patient by what it does, on phones that the learner has not seen."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from clinic.exercises import call
from clinic.exercises.checking import Answer
from clinic.parts.federated import plain
from clinic.parts.federated.phones import Data, sound_data, unseen_phones
from clinic.parts.federated.restarts import in_new_process
from clinic.patients.dealing import Plant, Random, Symptoms

DRAW, CLIENT = "every phone has the same chance", "one phone trains as it should"
MEAN, SCORE = "the server's step is right", "the log's scores are true"
RESTART, DATA = "a restart changes nothing", "faulty examples no longer change the model"
SETTINGS = dict(cohort_size=4, learning_rate=0.1, batch_size=8, epochs=2, momentum=0.6, seed=4)
LINEAR: Any = dict(learning_rate=1e-7, epochs=1, momentum=0.0)  # Steps this small simply add up.


def _probabilities(weights: plain.Weights, x: np.ndarray) -> np.ndarray:
    odds = np.exp(x @ weights[0] + weights[1])
    return odds / odds.sum(1, keepdims=True)


def _gradient(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> plain.Weights:
    errors = _probabilities(weights, x) - np.eye(10)[y]
    return [x.T @ errors / len(y), errors.mean(0)]


def loss_and_accuracy(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> list[float]:
    guesses = _probabilities(weights, x)
    return [-np.log(guesses[range(len(y)), y]).mean(), np.mean(guesses.argmax(1) == y)]


def _alike(got: Any, expected: Any, tolerance: float = 1e-3) -> bool:
    pairs = zip(got, expected, strict=True)
    return all(np.abs(a - b).max() <= tolerance * np.abs(b).max() for a, b in pairs)


def _run(job: Answer, data: Data, rounds: int, **changes: Any) -> tuple[plain.Weights, Any]:
    """The weights and the log of one call, once they are known to have the promised form."""
    settings = SETTINGS | changes
    made = call(job, clients=data[0], held_out=data[1], settings=settings, n=rounds, saved=None)
    made = replace(made, input=f"{len(data[0])} phones, {settings}, {rounds=}")
    made.require(isinstance(made.result, tuple | list), "Return the checkpoint and the log.")
    (checkpoint, log), size = made.result, settings["cohort_size"]
    replace(made, result=len(log)).require(len(log) == rounds, "The log needs an entry per round.")
    for cohort in (entry["cohort"] for entry in log):
        whole = len(cohort) == size == len({*cohort} & {*data[0]})
        replace(made, result=cohort).require(whole, f"A cohort is not {size} different clients.")
    return checkpoint["weights"], log


def _draw(job: Answer, data: Data) -> str:
    runs = (_run(job, data, n, seed=n, cohort_size=6, batch_size=200, **LINEAR) for n in (200, 3))
    ours, theirs = ([set(entry["cohort"]) for entry in log] for _, log in runs)
    turns = Counter(name for cohort in ours for name in cohort)
    if any(abs(turns[name] / 200 - 6 / len(data[0])) > 0.13 for name in data[0]):
        return "Among sound phones, some train far more often than others, or never."
    return "Another seed gives the same cohorts." if ours[:3] == theirs else ""


def _client(job: Answer, data: Data) -> str:
    """Read from the weights how much each example counted. Any order of the examples passes."""
    weights, [entry] = _run(job, data, 1, cohort_size=1, **LINEAR)
    x, y = data[0][min(entry["cohort"])].values()
    pulls = np.einsum("np,nc->pcn", x, np.eye(10)[y] - 0.1).reshape(-1, len(y))
    counted = np.linalg.lstsq(pulls, np.ravel(weights[0]), rcond=None)[0]
    short = len(y) % 8  # Each example of the last batch counts for more, because it is shorter.
    expected = np.repeat([1, 8 / short], [len(y) - short, short]) * counted.min()
    got, wanted = [np.sort(counted), pulls @ counted], [expected, np.ravel(weights[0])]
    right = counted.min() > 0 and _alike(got, wanted)
    return "" if right else "A cohort of one does not give the weights that its examples should."


def _mean(job: Answer, data: Data) -> str:
    for changes in [{}, dict(cohort_size=7, epochs=1, momentum=0.0, learning_rate=0.3)]:
        (got, log), s = _run(job, data, 3, batch_size=200, **changes), SETTINGS | changes
        local: Any = dict(learning_rate=s["learning_rate"], batch_size=200, epochs=s["epochs"])
        train = partial(plain.client_update, gradient=_gradient, **local)
        weights = velocity = [np.zeros((784, 10)), np.zeros(10)]
        for entry in log:
            mean = plain.federated_round(weights, [data[0][k] for k in entry["cohort"]], train)
            velocity = [s["momentum"] * velocity[k] + mean[k] - weights[k] for k in (0, 1)]
            weights = [weights[k] + velocity[k] for k in (0, 1)]
        if not _alike(got, weights):
            return "The cohorts in the log, run through plain averaging, give other weights."
    return ""


def _score(job: Answer, data: Data) -> str:
    weights, log = _run(job, data, 3)
    logged = [[entry["loss"], entry["accuracy"]] for entry in (log[0], log[2])]
    true = [loss_and_accuracy(w, **data[1]) for w in (_run(job, data, 1)[0], weights)]
    right = np.allclose(logged, true, atol=2e-3)
    return "" if right else "The log's scores are not those that an independent test finds."


def _restart(job: Answer, data: Data) -> str:
    try:
        pickled = cloudpickle.dumps(partial(job, *data, SETTINGS))
        stopped, whole = in_new_process(pickled, [[2], [6]], None, hash_seed="1")
        [resumed] = in_new_process(pickled, [[1, 3]], stopped, hash_seed="2")
    except Exception as error:
        return f"The job could not run in a new Python process ({error})."
    right = _alike(resumed["weights"], whole["weights"], 1e-5)
    return "" if right else "Stopped and resumed in a new process, the job ends on other weights."


def _data(job: Answer, plant: Plant) -> str:
    """Compare the job with itself, so that a fault in its script makes no difference here."""
    sound, held_out = sound_data(Random(0))
    (faulty, _), _ = plant((sound, held_out), Random(0))
    sound_rows, sound_phones = {}, {k: v for k, v in sound.items() if v is faulty[k]}
    for (name, now), before in zip(faulty.items(), sound.values(), strict=True):
        kept = (now["x"] == before["x"]).all(1) & (now["y"] == before["y"])
        if kept.any():
            sound_rows[name] = {key: values[kept] for key, values in before.items()}

    def weights(phones: Any) -> plain.Weights:
        return _run(job, (phones, held_out), 1, cohort_size=130, batch_size=1, **LINEAR)[0]

    got = weights(faulty)
    right = any(_alike(got, weights(repaired)) for repaired in (sound, sound_rows, sound_phones))
    return "" if right else "Given faulty phones, it trains on faulty examples or loses sound ones."


def judge(job: Answer, plant: Plant) -> Symptoms:
    data = unseen_phones()
    symptoms = {DRAW: _draw(job, data), CLIENT: _client(job, data)}
    if not symptoms[CLIENT]:  # The mean of wrong updates tells nothing about the mean.
        symptoms[MEAN] = _mean(job, data)
    others = {SCORE: _score(job, data), RESTART: _restart(job, data), DATA: _data(job, plant)}
    return symptoms | others
