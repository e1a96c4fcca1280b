"""What may be wrong with lesson 13's patient."""

from typing import Any

from clinic.exercises.checking import Answer
from clinic.parts.federated.checks_patient import run_federated_job as verify
from clinic.patients import Fault, Patient, Pipeline, patient_checks
from clinic.patients.script import definitions

RESUME = "Run the real job for four rounds in one call, and in two. Compare cohorts, then weights."
SHARES = "On counting data, with clients of 1, 2 and 5 examples, read off each one's share."
RESCORE = "Score the real job's final weights yourself. Then spoil a few held-out labels."
ALONE = "Train one client for one round, and work out by hand what you should get. "
DRAW = 'chosen = rng.choice(len(ids), settings["cohort_size"], replace=False'

FAULTS = [
    Fault(
        "replayed-cohorts",
        "The run on the cluster does not end where the one on my laptop does.",
        (RESUME, "", ""),
        "it works",
        edits={'in range(checkpoint["round"], done)': "in range(rounds)"},
        clashes=(),
    ),
    Fault(
        "incomplete-checkpoint",
        "With the same seed and the same data, I get two different final losses on two machines.",
        (RESUME, "", ""),
        "it works",
        edits={'"round": done, "velocity": velocity, ': '"round": done, '},
        clashes=(),
    ),
    Fault(
        "size-counted-twice",
        "Users say that the app gets most of their eights and nines wrong.",
        (
            "Run some hundreds of rounds, and plot each client's number of turns against its size.",
            "",
            "",
        ),
        "it works",
        edits={
            DRAW: "shares = np.array([sizes[name] for name in ids]) / sum(sizes.values())\n"
            f"    {DRAW}, p=shares"
        },
        clashes=("shared-weights", "mismatched-counts"),
    ),
    Fault(
        "shared-weights",
        "I tried to tune the server's momentum, and it makes no difference at all.",
        (
            "One full-batch step on every client should be one step of gradient descent on the pooled "
            "data. Is it? Does the result depend on the order in which the clients train?",
            "",
            "",
        ),
        "it works",
        edits={"np.array(w, dtype": "np.asarray(w, dtype"},
        clashes=("incomplete-checkpoint", "wrong-total", "mismatched-counts", "partial-evaluation"),
    ),
    Fault(
        "wrong-total",
        "The model takes far longer to learn than the prototype did.",
        (f"{SHARES} Then try a cohort of two of the three.", "", ""),
        "it works",
        edits={"counts / counts.mean()": "counts * len(cohort) / sum(sizes.values())"},
        clashes=(),
    ),
    Fault(
        "mismatched-counts",
        "The shipped model is worse than the prototype's, with the very same settings.",
        (f"{SHARES} Try several seeds.", "", ""),
        "it works",
        edits={
            "[sizes[name] for name in cohort]": "[n for name, n in sizes.items() if name in cohort]"
        },
        clashes=(),
    ),
    Fault(
        "skipped-examples",
        "The app team's test finds whole digits that the model never gets right.",
        (ALONE + "Give it 20 copies of one example, then 21, then 19.", "", ""),
        "it works",
        edits={"len(y) + step, step": "len(y) + 1, step"},
        clashes=(),
    ),
    Fault(
        "scrambled-labels",
        "The model is better than guessing, but wrong more often than it is right.",
        (
            ALONE + "Use counting data, with a column and a label of its own for each example.",
            "",
            "",
        ),
        "it works",
        edits={"y[order[batch]]": "y[batch]"},
        clashes=(),
    ),
    Fault(
        "partial-evaluation",
        "My log ends on a better accuracy than the app team finds. Is their test wrong?",
        (RESCORE, "", ""),
        "it works",
        edits={"-(-len(y) // CHUNK)": "max(len(y) // CHUNK, 1)"},
        clashes=(),
    ),
    Fault(
        "scored-on-training-data",
        "The scores in my log leap about, and I cannot get them again from the shipped model.",
        (RESCORE, "", ""),
        "it works",
        edits={
            "inputs, labels = clients": "x, y = clients",
            "inputs, labels, settings, rng))": "x, y, settings, rng))",
        },
        clashes=("partial-evaluation",),
    ),
]


def measure(job: Answer) -> dict[str, float]:
    """The job as the cluster runs it, judged by the healthy script's evaluation."""
    healthy = definitions(Patient("federated", 0, ()))
    phones, panel = healthy["load_phones"]()
    saved: Any = None
    for _ in range(20):
        saved, log = job(phones, panel, healthy["SETTINGS"], 3, saved)
    true = healthy["evaluate"](saved["weights"], **panel)
    return {
        "held-out accuracy (%)": 100 * true["accuracy"],
        "held-out loss": true["loss"],
        "accuracy in the log (%)": 100 * log[-1]["accuracy"],
    }


PIPELINE = Pipeline(
    "run_federated_job",
    FAULTS,
    [],
    lambda rng: None,
    lambda answer, plant: verify(answer) or {},
    lambda answer, data: measure(answer),
)
REPAIR, DIAGNOSIS = patient_checks("federated", PIPELINE)
