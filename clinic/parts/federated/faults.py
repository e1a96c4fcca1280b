"""What may be wrong with lesson 13's patient."""

from typing import Any

from clinic.exercises.checking import Answer
from clinic.patients import Fault
from clinic.patients.bedside import definitions

RESUME = "Run the real job for four rounds in one call, and in two. Compare cohorts, then weights."
SHARES = "On counting data, with clients of 1, 2 and 5 examples, read off each one's share."
RESCORE = "Score the real job's final weights yourself. Then spoil a few held-out labels."
ALONE = "Train one client for one round, and work out by hand what you should get. "
DRAW = 'chosen = rng.choice(len(ids), settings["cohort_size"], replace=False'

FAULTS = [
    Fault(
        "replayed-cohorts",
        {'in range(checkpoint["round"], done)': "in range(rounds)"},
        "The run on the cluster does not end where the one on my laptop does.",
        RESUME,
    ),
    Fault(
        "incomplete-checkpoint",
        {'"round": done, "velocity": velocity, ': '"round": done, '},
        "With the same seed and the same data, I get two different final losses on two machines.",
        RESUME,
    ),
    Fault(
        "size-counted-twice",
        {
            DRAW: "shares = np.array([sizes[name] for name in ids]) / sum(sizes.values())\n"
            f"    {DRAW}, p=shares"
        },
        "Users say that the app gets most of their eights and nines wrong.",
        "Run some hundreds of rounds, and plot each client's number of turns against its size.",
        clashes=("shared-weights", "mismatched-counts"),
    ),
    Fault(
        "shared-weights",
        {"np.array(w, dtype": "np.asarray(w, dtype"},
        "I tried to tune the server's momentum, and it makes no difference at all.",
        "One full-batch step on every client should be one step of gradient descent on the pooled "
        "data. Is it? Does the result depend on the order in which the clients train?",
        clashes=("incomplete-checkpoint", "wrong-total", "mismatched-counts", "partial-evaluation"),
    ),
    Fault(
        "wrong-total",
        {"counts / counts.mean()": "counts * len(cohort) / sum(sizes.values())"},
        "The model takes far longer to learn than the prototype did.",
        f"{SHARES} Then try a cohort of two of the three.",
    ),
    Fault(
        "mismatched-counts",
        {"[sizes[name] for name in cohort]": "[n for name, n in sizes.items() if name in cohort]"},
        "The shipped model is worse than the prototype's, with the very same settings.",
        f"{SHARES} Try several seeds.",
    ),
    Fault(
        "skipped-examples",
        {"len(y) + step, step": "len(y) + 1, step"},
        "The app team's test finds whole digits that the model never gets right.",
        ALONE + "Give it 20 copies of one example, then 21, then 19.",
    ),
    Fault(
        "scrambled-labels",
        {"y[order[batch]]": "y[batch]"},
        "The model is better than guessing, but wrong more often than it is right.",
        ALONE + "Use counting data, with a column and a label of its own for each example.",
    ),
    Fault(
        "partial-evaluation",
        {"-(-len(y) // CHUNK)": "max(len(y) // CHUNK, 1)"},
        "My log ends on a better accuracy than the app team finds. Is their test wrong?",
        RESCORE,
    ),
    Fault(
        "scored-on-training-data",
        {
            "inputs, labels = clients": "x, y = clients",
            "inputs, labels, settings, rng))": "x, y, settings, rng))",
        },
        "The scores in my log leap about, and I cannot get them again from the shipped model.",
        RESCORE,
        clashes=("partial-evaluation",),
    ),
]


def measure(job: Answer) -> dict[str, float]:
    """The job as the cluster runs it, judged by the healthy script's evaluation."""
    healthy = definitions("federated")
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
