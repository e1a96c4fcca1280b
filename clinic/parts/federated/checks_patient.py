"""Judge lesson 13's patient from outside: replay its log through plain federated averaging."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clinic.exercises import Call, call
from clinic.exercises.checking import Answer
from clinic.parts.federated import plain

SETTINGS = dict(cohort_size=3, learning_rate=0.3, batch_size=25, epochs=2, momentum=0.6, seed=4)
WIDTH = 6  # inputs


def _probabilities(weights: plain.Weights, x: np.ndarray) -> np.ndarray:
    odds = np.exp(x @ weights[0] + weights[1])
    return odds / odds.sum(1, keepdims=True)


def _gradient(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> plain.Weights:
    errors = _probabilities(weights, x) - np.eye(10)[y]
    return [x.T @ errors / len(y), errors.mean(0)]


def _examples(count: int, copies: int = 1) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(count)
    y = np.sort(rng.integers(10, size=count)).repeat(copies)
    return {"x": rng.normal(size=(count, WIDTH)).repeat(copies, 0) + np.eye(10, WIDTH)[y], "y": y}


def _run(job: Answer, clients: Any, held_out: Any, rounds: int, saved: Any, **changes: Any) -> Call:
    """One call, whose result has the promised form."""
    settings = SETTINGS | changes
    made = call(job, clients=clients, held_out=held_out, settings=settings, n=rounds, saved=saved)
    sizes = [len(client["y"]) for client in clients.values()]
    made = replace(made, input=f"clients of {sizes} examples, {settings}, {rounds=}")
    made.require(isinstance(made.result, tuple | list), "Return the checkpoint and the log.")
    log, size = made.result[1], settings["cohort_size"]
    replace(made, result=len(log)).require(len(log) == rounds, "The log needs an entry a round.")
    for cohort in (entry["cohort"] for entry in log):
        whole = len(cohort) == size == len({*cohort} & {*clients})
        replace(made, result=cohort).require(whole, f"A cohort is not {size} different clients.")
    return made


def _replay(job: Answer, clients: Any, rounds: int, symptom: str, **changes: Any) -> None:
    """The weights and the scores must be those that the logged cohorts lead to."""
    held_out, settings = _examples(700), SETTINGS | changes
    made = _run(job, clients, held_out, rounds, None, **changes)
    local: Any = {key: settings[key] for key in ("learning_rate", "batch_size", "epochs")}
    train = partial(plain.client_update, gradient=_gradient, **local)
    weights = velocity = [np.zeros((WIDTH, 10)), np.zeros(10)]
    scores = []
    for entry in made.result[1]:
        mean = plain.federated_round(weights, clients, entry["cohort"], train)
        velocity = [settings["momentum"] * velocity[k] + mean[k] - weights[k] for k in (0, 1)]
        weights = [weights[k] + velocity[k] for k in (0, 1)]
        guesses, y = _probabilities(weights, held_out["x"]), held_out["y"]
        scores.append([-np.log(guesses[range(700), y]).mean(), np.mean(guesses.argmax(1) == y)])
    off = _apart(made.result[0]["weights"], weights)
    replace(made, result=f"weights that are off by {off:.1%}").require(off < 1e-3, symptom)
    logged = [[entry["loss"], entry["accuracy"]] for entry in made.result[1]]
    replace(made, result=logged).require(
        len(clients) == 1 or np.allclose(logged, scores, atol=3e-3),  # One client makes for ties.
        "The log's loss and accuracy are not those that an independent test of the model finds.",
        scores,
    )


def _apart(got: plain.Weights, expected: plain.Weights) -> float:
    """The largest difference, as a share of the largest weight."""
    return max(np.abs(got[k] - expected[k]).max() / np.abs(expected[k]).max() for k in (0, 1))


def run_federated_job(job: Answer) -> None:
    # Any order of the examples must pass: so one batch, or all alike, or steps too small to matter.
    alone = "A single client's round does not give the weights that its own training should."
    _replay(job, {"a": _examples(25)}, 1, alone, cohort_size=1)
    _replay(job, {"a": _examples(1, copies=11)}, 1, alone, cohort_size=1, batch_size=4)
    _replay(job, {"a": _examples(12)}, 1, alone, cohort_size=1, batch_size=4, learning_rate=1e-5)
    clients = dict(zip("qwertyu", map(_examples, [5, 21, 1, 13, 2, 8, 3]), strict=True))
    together = "The cohorts in the log, run through plain federated averaging, give other weights."
    _replay(job, clients, 5, together)
    _replay(job, clients, 3, together, cohort_size=5, epochs=1, momentum=0.0, learning_rate=0.5)

    run = partial(_run, job, clients, _examples(9), batch_size=4)
    saved: Any = None
    for rounds in (2, 1, 3):
        saved = run(rounds, saved).result[0]
        other = run(6, None, seed=5)  # A resumed job has nothing to go on but its checkpoint.
    whole = run(6, None)
    off = _apart(saved["weights"], whole.result[0]["weights"])
    replace(whole, result=f"weights that differ by {off:.1%}").require(
        off < 1e-5, "Six rounds in three calls do not end where six rounds in one call do."
    )
    ours, theirs = ([set(entry["cohort"]) for entry in m.result[1]] for m in (whole, other))
    replace(whole, result=ours).require(ours != theirs, "Another seed gives the same cohorts.")

    long = run(300, None, epochs=1, batch_size=25, learning_rate=0.01)
    turns = Counter(name for entry in long.result[1] for name in entry["cohort"])
    replace(long, result=sorted(turns[name] for name in clients)).require(
        all(abs(turns[name] / 300 - 3 / 7) < 0.12 for name in clients),
        "Over many rounds, some clients get far more turns than others.",
    )
