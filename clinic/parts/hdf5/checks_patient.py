"""Lesson 14's checks. The repair is judged by the files that it leaves and the report it gives."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from clinic.exercises.calls import Failure, call
from clinic.exercises.checking import Answer
from helpers.hdf5 import open_clients

SIZES = [131, 90, 150, 64, 128, 101, 77, 140, 95, 83, 121, 107, 70]  # The last office withdraws.
SCANNERS = [(12, 4095), (8, 0), (8, 255), (12, 0), (8, 0)]  # bits and paper
FORWARDED = 20  # scans that an office shares with the one five places before it
REPORTED, FRESH = "reported accuracy (%)", "accuracy on fresh digits (%)"
BAD_ROWS, MISREPORTED = "bad rows in the files", "offices misreported"


def _examine(answer: Answer) -> tuple[dict[str, float], list[str]]:
    """Run a pilot and then an export in one folder. Returns the measures, and any symptoms."""
    from helpers.data import load_digits  # It imports pandas, which is slow.

    x, y = (values[np.random.default_rng(7).permutation(5000)] for values in load_digits())
    *own, fresh = np.split(np.arange(5000), np.cumsum(SIZES))
    piles = [np.r_[own[i - 5][: FORWARDED * (i >= 5)], rows] for i, rows in enumerate(own)]
    offices = []
    for rows, (bits, paper) in zip(piles, SCANNERS * 3, strict=False):
        scans = abs(paper - x[rows] * (2**bits - 1)).round().astype("u1" if bits == 8 else "u2")
        offices.append({"scans": scans, "labels": y[rows], "bits": bits, "paper": paper})
    with TemporaryDirectory() as folder:
        call(answer, offices=offices, folder=Path(folder))
        report = call(answer, offices=offices[:-1], folder=Path(folder)).result
        train, test = (_stored(Path(folder, name)) for name in ("train.h5", "test.h5"))

    def score(images: np.ndarray, labels: np.ndarray) -> float:
        logits = images.reshape(-1, 784) @ np.asarray(report["weights"]) + report["bias"]
        return float(np.mean(logits.argmax(axis=1) == labels))

    sent = dict(enumerate(piles[:-1]))
    found: list[int] = []  # For each stored row: the scan that it is, or -1.
    for office, (images, labels) in [*train.items(), *test.items()]:
        rows = sent.get(office, fresh[:1])
        scans, images = x[rows].reshape(-1, 784), images.reshape(-1, 784)
        nearest = rows[((scans**2).sum(axis=1) - 2 * images @ scans.T).argmin(axis=1)]
        close = abs(x[nearest].reshape(-1, 784) - images).max(axis=1) < 0.01
        found += np.where(close & (y[nearest] == labels), nearest, -1).tolist()
    letters, different, strange = sum(SIZES[:-1]), len(set(found) - {-1}), found.count(-1)
    if not set(sent) <= set(train) & set(test):
        raise Failure("Some office has no examples in one of the two files.")
    lines = np.array([[len(train[i][1]), len(test[i][1]), score(*test[i])] for i in sent])
    told = np.array([list(report[key]) for key in ("trained", "tested", "accuracy")]).T
    misreported = int((abs(told[: len(sent)] - lines) > 1e-4).any(axis=1).sum())
    measures = {
        REPORTED: 100 * np.average(told[:, 2], weights=told[:, 1]),
        FRESH: 100 * score(x[fresh], y[fresh]),
        BAD_ROWS: len(found) - different,
        MISREPORTED: misreported + len(told) - len(sent),
    }
    symptoms = {
        f"Of the {len(found):,} rows in the files, {strange:,} have an image or a label that their "
        "office did not send for this export.": strange,
        f"The offices sent {letters:,} different scans. The files hold {different:,} of them, in "
        f"{len(found):,} rows.": not letters == different == len(found),
        "Some office does not have about a quarter of its examples in the test file.": np.any(
            abs(lines[:, 1] / lines[:, :2].sum(axis=1) - 0.25) > 0.1
        ),
        f"For {measures[MISREPORTED]} offices, the report is not what the files and the weights "
        "give.": measures[MISREPORTED],
        f"The model gets {measures[FRESH]:.0f}% of fresh digits right. This much data should give "
        "over 80%.": measures[FRESH] <= 80,
        "The model does far better on the test file than on fresh digits.": measures[REPORTED]
        > measures[FRESH] + 8,
    }
    return measures, [symptom for symptom, present in symptoms.items() if present]


def _stored(path: Path) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Each office's images and labels in a file."""
    if not path.exists():
        raise Failure(f"It left no {path.name} in the folder.")
    with open_clients(path) as file:
        return {int(name): (group["x"], group["y"]) for name, group in file.items()}


def measure(answer: Answer) -> dict[str, float]:
    return _examine(answer)[0]


def export_and_train(answer: Answer) -> None:
    for symptom in _examine(answer)[1]:
        raise Failure(symptom)
