"""What may be wrong with lesson 13's patient."""

from typing import Any

from clinic.exercises.checking import Answer
from clinic.parts.federated import judge, phones
from clinic.patients import Fault, Pipeline, patient_checks
from clinic.patients.dealing import Plant

RESUME = (
    "Run the real job for four rounds in one call, and in two. Do the weights agree?",
    "Compare the cohorts of the two runs. Then try again with a momentum of 0.",
)
SHARES = (
    "On counting data, with clients of 1, 2 and 5 examples, read off each one's share.",
    "Draw only two of the three, and try several seeds. Whose share does each one get?",
)
ALONE = (
    "Train one client for one round, and work out by hand what you should get.",
    "Use counting data with a column and a label for each example. Try 10 in batches of 4.",
)
RESCORE = (
    "Score the real job's final weights yourself. Does the log agree?",
    "Change a few held-out labels, near the start and near the end. Does the log notice?",
)
CHOICE = 'chosen = rng.choice(len(ids), settings["cohort_size"], replace=False'
BY_SIZE = "shares = np.array([sizes[name] for name in ids]) / sum(sizes.values())\n    "


def _in_the_data(name: str, plant: Plant, sharper: str, cause: str) -> Fault:
    """All these faults have one complaint and one first hint, so that neither says which it is."""
    complaint = "Even a colleague's well-tested trainer has a higher loss on this month's data."
    first = "Plot a few numbers for each phone, and look at the examples of any that stand apart."
    return Fault(name, complaint, (first, sharper, cause), judge.DATA, plant=plant)


FAULTS = [
    _in_the_data(
        "shifted-labels",
        phones.shift_labels,
        "For each phone, how often is a picture nearest to the mean picture of its own label?",
        "On some phones, a number was added to every label, wrapping round from 9 to 0.",
    ),
    _in_the_data(
        "inverted-pixels",
        phones.invert_pixels,
        "Plot the mean of each picture's pixels, for all the pictures, phone after phone.",
        "From some example on, some phones store paper as 1 and ink as 0.",
    ),
    _in_the_data(
        "placeholder-pictures",
        phones.replace_pictures,
        "Count the different pictures on each phone, and compare that with its size.",
        "Some phones often send one fixed picture in place of the one that was drawn.",
    ),
    Fault(
        "replayed-cohorts",
        "The run on the cluster does not end where the one on my laptop does.",
        (*RESUME, "Each call counts its rounds from 0, so the first cohorts come again."),
        judge.RESTART,
        {'in range(checkpoint["round"], done)': "in range(rounds)"},
    ),
    Fault(
        "incomplete-checkpoint",
        "With the same seed and the same data, I get two different final losses on two machines.",
        (*RESUME, "The checkpoint keeps its old velocity, so a restart loses the momentum."),
        judge.RESTART,
        {'"round": done, "velocity": velocity, ': '"round": done, '},
    ),
    Fault(
        "size-counted-twice",
        "Users say that the app gets most of their eights and nines wrong.",
        (
            "Run some hundreds of rounds, and count each client's turns in the log.",
            "Plot each client's number of turns against its number of examples.",
            "Large clients are drawn more often, and the mean then weights them by size again.",
        ),
        judge.DRAW,
        {CHOICE: f"{BY_SIZE}{CHOICE}, p=shares"},
    ),
    Fault(
        "shared-weights",
        "I tried to tune the server's momentum, and it makes no difference at all.",
        (
            SHARES[0],
            "Copy the server's weights before one client trains. Are they the same afterwards?",
            "`np.asarray` makes no copy, so each client trains the server's own arrays.",
        ),
        judge.MEAN,
        {"np.array(w, dtype": "np.asarray(w, dtype"},
    ),
    Fault(
        "wrong-total",
        "The model takes far longer to learn than the prototype did.",
        (*SHARES, "The mean divides by the examples of all the clients, not of the cohort."),
        judge.MEAN,
        {"counts / counts.mean()": "counts * len(cohort) / sum(sizes.values())"},
    ),
    Fault(
        "mismatched-counts",
        "The shipped model is worse than the prototype's, with the very same settings.",
        (*SHARES, "The counts are in the population's order, and the changes in the cohort's."),
        judge.MEAN,
        {"[sizes[name] for name in cohort]": "[n for k, n in sizes.items() if k in cohort]"},
    ),
    Fault(
        "skipped-examples",
        "The app team's test finds whole digits that the model never gets right.",
        (*ALONE, "The last, shorter batch is left out, so small clients do not train at all."),
        judge.CLIENT,
        {"len(y) + step, step": "len(y) + 1, step"},
    ),
    Fault(
        "scrambled-labels",
        "The model is better than guessing, but wrong more often than it is right.",
        (*ALONE, "A client shuffles its pictures, and leaves its labels in the old order."),
        judge.CLIENT,
        {"y[order[batch]]": "y[batch]"},
    ),
    Fault(
        "partial-evaluation",
        "My log and the app team's test disagree about the accuracy. Is their test wrong?",
        (*RESCORE, "The last, shorter chunk of the held-out digits is never scored."),
        judge.SCORE,
        {"-(-len(y) // CHUNK)": "max(len(y) // CHUNK, 1)"},
    ),
    Fault(
        "scored-on-training-data",
        "The scores in my log leap about, and I cannot get them again from the shipped model.",
        (*RESCORE, "The loop over the cohort overwrites `x` and `y`, the held-out digits."),
        judge.SCORE,
        {"inputs, labels = c": "x, y = c", "inputs, labels, settings": "x, y, settings"},
    ),
]
VARIANTS = [
    ("-(-len(y) // CHUNK)", "(len(y) - 1) // CHUNK + 1", "len(y[::CHUNK])"),
    ("sorted(sizes, key=sizes.get)", "sorted(sizes)", "list(sizes)[::-1]"),
    ("np.array(w, dtype=np.float64)", "np.asarray(w, dtype=np.float64) * 1", "w.astype(float)"),
    ('range(1, settings["epochs"] + 1)', 'range(settings["epochs"], 0, -1)'),
    ("rng.permutation(len(y))", "np.argsort(rng.random(len(y)))"),
    ("len(y) + step, step", "step * len(y[::step]) + 1, step"),
    ("y[order[batch]]", "y[order][batch]"),
    ("[sizes[name] for name in cohort]", "[sizes[k] for k in cohort if k in sizes]"),
    ("counts / counts.mean()", "counts * len(cohort) / counts.sum()"),
    ('range(checkpoint["round"], done)', "range(done - rounds, done)"),
    ("chosen", "drawn", "picks"),
    ("local", "own", "trained"),
    ("slopes", "grads", "descent"),
    ("factors", "scales", "ratios"),
    ("guesses", "predicted", "chances"),
    ("changes", "updates", "deltas"),
]


def measure(job: Answer, data: phones.Data) -> dict[str, float]:
    """The job as the cluster runs it, with the lesson's settings, under an independent test."""
    settings = dict(cohort_size=10, learning_rate=0.05, batch_size=20, epochs=2, momentum=0.5)
    saved: Any = None
    for _ in range(20):
        saved, log = job(*data, settings | {"seed": 0}, 3, saved)
    loss, accuracy = judge.loss_and_accuracy(saved["weights"], **data[1])
    logged = {"accuracy in the log (%)": 100 * log[-1]["accuracy"]}
    return {"held-out accuracy (%)": 100 * accuracy, "held-out loss": loss, **logged}


PIPELINE = Pipeline("run_federated_job", FAULTS, VARIANTS, phones.sound_data, judge.judge, measure)
REPAIR, DIAGNOSIS = patient_checks("federated", PIPELINE)
