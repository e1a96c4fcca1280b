"""The faults that the patient of lesson 19 can have."""

import numpy as np

from clinic.parts.training import checks_patient as judging
from clinic.parts.training.checks_patient import Data, is_new
from clinic.patients import Fault, Pipeline, patient_checks
from clinic.patients.dealing import Measurement, Plant, Random

DRAW_THE_WORST = "Draw some examples of the worst deliveries, each under its label."
FED = "Take two epochs of batches from each dataset, just as `fit` would get them. "


def _chosen(
    data: Data, among: np.ndarray, rng: Random, share: float = 1
) -> tuple[np.ndarray, Measurement]:
    """A share of the rows of three or four deliveries, and the measurement of them."""
    numbers = rng.permutation(np.unique(data["delivery"][among]))[: rng.randint(3, 5)]
    rows = np.flatnonzero(np.isin(data["delivery"], numbers) & (rng.rand(len(among)) < share))
    return rows, {"deliveries": np.unique(data["delivery"][rows]).tolist(), "rows": len(rows)}


def mislabel(data: Data, rng: Random) -> tuple[Data, Measurement]:
    rows, measured = _chosen(data, ~is_new(data), rng)
    data["labels"][rows] = (data["labels"][rows] + rng.randint(1, 10)) % 10
    return data, measured


def transpose(data: Data, rng: Random) -> tuple[Data, Measurement]:
    rows, measured = _chosen(data, ~is_new(data), rng)
    data["images"][rows] = data["images"][rows].transpose(0, 2, 1)
    return data, measured


def rescale(data: Data, rng: Random) -> tuple[Data, Measurement]:
    rows, measured = _chosen(data, ~is_new(data), rng, share=0.6)
    data["images"][rows] /= 255
    return data, measured


def scan_again(data: Data, rng: Random) -> tuple[Data, Measurement]:
    rows, measured = _chosen(data, is_new(data), rng, share=0.6)
    for label in range(10):
        copies = rows[data["labels"][rows] == label]
        older = rng.permutation(np.flatnonzero(~is_new(data) & (data["labels"] == label)))
        scans = data["images"][older[: len(copies)]]
        noise = (scans > 0) * rng.randint(-3, 4, scans.shape)
        data["images"][copies] = np.clip(scans + noise, 0, 255)
    return data, measured


def _in_some_deliveries(name: str, plant: Plant, sharper: str, cause: str) -> Fault:
    """All these faults have one complaint and one first hint, so that neither says which it is."""
    complaint = "Another team's model reads digits well, but does worse on our training examples."
    first = "Score a simple classifier, such as the nearest class mean, on each delivery."
    return Fault(name, complaint, (first, sharper, cause), judging.SOUND, plant=plant)


FAULTS = [
    _in_some_deliveries(
        "wrong-labels",
        mislabel,
        DRAW_THE_WORST,
        "In a few deliveries every label is wrong. Detect such deliveries and leave them out.",
    ),
    _in_some_deliveries(
        "transposed-images",
        transpose,
        DRAW_THE_WORST,
        "A few deliveries have rows and columns swapped. Detect them, and turn or drop them.",
    ),
    _in_some_deliveries(
        "other-scale",
        rescale,
        "Plot each image's largest value against its delivery. A picture hides its own scale.",
        "Some images run from 0 to 1, and look blank beside the rest. Detect and rescale them.",
    ),
    Fault(
        "scanned-twice",
        "Our supplier charges for each digit written, and the bill is for fewer than we have rows.",
        (
            "Look for digits that occur twice. Would two scans of one digit be exactly equal?",
            "Plot each image's distance to the nearest image of an older delivery.",
            "Some validation digits are second scans of training digits. Leave those out.",
        ),
        judging.APART,
        plant=scan_again,
    ),
    Fault(
        "small-shuffle-buffer",
        "It learns far worse than it did when I gave `fit` plain arrays.",
        (
            FED + "Draw the labels, with a row for each batch.",
            "Work out how many examples the shuffle can choose from at one time.",
            "The shuffle buffer is sized by the number of batches. It must hold every example.",
        ),
        judging.MIXED,
        edits={"shuffle(len(labels), seed": "shuffle(count_batches(labels), seed"},
    ),
    Fault(
        "frozen-noise",
        "I saved five epochs of batches on a disk that drops duplicates. They took little room.",
        (
            FED + "How many of the first epoch's images come again, exactly, in the second?",
            "Repeat that count after each step of the pipeline.",
            "`cache()` replays the first epoch's noise and order. It must come before both.",
        ),
        judging.FRESH,
        edits={"labels)).cache()": "labels))", ".prefetch(1)": ".cache().prefetch(1)"},
    ),
    Fault(
        "swapped-statistics",
        "Training looks normal, but the validation accuracy stays well below my colleagues'.",
        (
            FED + "Compare the mean and the spread of their pixels.",
            "Follow the value of blank paper through both datasets.",
            "The validation images get the mean and the standard deviation in the wrong order.",
        ),
        judging.ALIKE,
        edits={"labels[held], centre, spread": "labels[held], spread, centre"},
    ),
    Fault(
        "squashed-logits",
        "The loss stops falling long before it is small, although most answers are right.",
        (
            "Train on one batch until the loss stops falling. Does it get near zero?",
            "Draw a histogram of the model's outputs. What is the lowest loss that they allow?",
            "The last layer has the hidden layers' activation, so no logit can grow past 1.",
        ),
        judging.LEARNS,
        edits={"dense(10, activation=None)": "dense(10)"},
    ),
    Fault(
        "schedule-ends-early",
        "It improves for a moment, and then every epoch ends with about the same loss.",
        (
            "Measure how far the weights move in each epoch.",
            "Record the learning rate at each step, and plot it.",
            "The schedule counts steps and was given epochs, so the rate is zero after five steps.",
        ),
        judging.LEARNS,
        edits={"CosineDecay(RATE, EPOCHS * steps)": "CosineDecay(RATE, EPOCHS)"},
    ),
    Fault(
        "penalty-too-strong",
        "The loss falls very fast, and yet it stays high. Perhaps the model is too small?",
        (
            "What should the loss of ten classes be before training? Measure it.",
            "Compute the cross-entropy of the outputs yourself, and compare it with the loss.",
            "The penalty on the weights is not divided by the number of examples, as the loss is.",
        ),
        judging.LEARNS,
        edits={"build_model(PENALTY / len(train), ": "build_model(PENALTY, "},
    ),
    Fault(
        "keep-for-drop",
        "It learns slowly, and it always scores better on validation than in training.",
        (
            "Score the same training examples with `training=True` and with `training=False`.",
            "Run one batch in training mode, and count the zeros after each layer.",
            "`Dropout` takes the share of units to drop, and was given the share to keep.",
        ),
        judging.LEARNS,
        edits={"Dropout(1 - KEEP)": "Dropout(KEEP)"},
    ),
]
VARIANTS: list[tuple[str, ...]] = [
    ("delivery < first_new", "delivery <= first_new - 1", "~(delivery >= first_new)"),
    ("delivery >= first_new)\n", "delivery > first_new - 1)\n", "delivery + 1 > first_new)\n"),
    ("-(-len(labels) // BATCH)", "(len(labels) - 1) // BATCH + 1", "len(labels[::BATCH])"),
    (
        "(images - centre) / spread",
        "images / spread - centre / spread",
        "(centre - images) / -spread",
    ),
    ("NOISE * tf.random.normal(image.shape)", "tf.random.normal(image.shape, 0, NOISE)"),
    ("images[train].std()", "images[train].var() ** 0.5", "images[train].std(ddof=1)"),
    ("seed=SEED)", "seed=SEED + 1)", "SEED, True)", "seed=SEED, reshuffle_each_iteration=None)"),
    ("keras.layers.Flatten()", "keras.layers.Reshape([-1])", "keras.layers.Reshape([28 * 28])"),
    ("(128, 64)", "(96, 96)", "(2**7, 2**6)", "(160, 48)"),
    ("Adam(schedule)", "Adam(schedule, 0.9)", "Adam(schedule, epsilon=1e-6)"),
    ("from_logits=True", "True"),
    ("centre", "offset", "middle"),
    ("spread", "scale", "size"),
    ("held", "kept_back", "newest"),
    ("examples", "dataset", "pairs"),
    ("stack", "chain", "blocks"),
    ("first_new", "cut", "boundary"),
    ("schedule", "rates", "decay"),
]
PIPELINE = Pipeline(
    "set_up_training", FAULTS, VARIANTS, judging.deliveries, judging.judge, judging.measure
)
REPAIR, DIAGNOSIS = patient_checks("training", PIPELINE)
