"""Lesson 14's judge. It goes by the files that a script leaves and the report that it gives."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from clinic.exercises.calls import Failure, call
from clinic.exercises.checking import Answer
from clinic.parts.hdf5.uploads import Digits, Office, Uploads, shuffled_digits, upload
from clinic.patients.dealing import Plant, Random, Symptoms
from helpers.hdf5 import open_clients

SIZES = [131, 90, 150, 64, 128, 101, 77, 140, 95, 83, 121, 107, 70]  # The last office withdraws.
LETTERS = sum(SIZES[:-1])
SCANNERS = [(12, 4095), (8, 0), (8, 255), (12, 0), (8, 0)]

AS_WRITTEN = "the files hold the digits as they were written"
ONCE = "each letter is in the files once"
CURRENT = "the files hold only the offices of this export"
REPORT = "the report matches the files"
MODEL = "the model learns well"
UPLOADS = "the export copes with what is wrong in the uploads"


class Export:
    """One run of a script, with each stored row traced to the one of `letters` that it shows."""

    def __init__(self, answer: Answer, offices: list[Office], folder: str, letters: Digits) -> None:
        self.report = call(answer, offices=offices, folder=Path(folder)).result
        train, test = (_stored(Path(folder, name)) for name in ("train.h5", "test.h5"))
        ids = range(len(offices))
        if not set(ids) <= set(train) & set(test):
            raise Failure("Some office has no examples in one of the two files.")
        lines = [[len(train[i][1]), len(test[i][1]), self.score(test[i])] for i in ids]
        self.table = np.array(lines)
        told = np.array([list(self.report[key]) for key in ("trained", "tested", "accuracy")]).T
        self.misreported = (abs(told[: len(ids)] - self.table) > 1e-4).any(axis=1).sum()
        self.others = max(len({*train, *test}), len(told)) - len(ids)
        self.tested = np.average(self.table[:, 2], weights=self.table[:, 1])
        parts = [file[i] for i in ids for file in (train, test)]
        images, labels = map(np.concatenate, zip(*parts, strict=True))
        x, y = letters[0].reshape(-1, 784), letters[1]
        nearest = ((x**2).sum(axis=1) - 2 * images.astype("f4") @ x.T).argmin(axis=1)
        right = (abs(x[nearest] - images).max(axis=1) < 0.01) & (y[nearest] == labels)
        self.rows, self.wrong, self.found = len(right), sum(~right), nearest[right]
        self.under = np.repeat(ids, self.table[:, :2].sum(axis=1).astype(int))[right]

    def score(self, digits: Digits) -> float:
        logits = digits[0].reshape(-1, 784) @ np.asarray(self.report["weights"])
        return float(np.mean((logits + self.report["bias"]).argmax(axis=1) == digits[1]))

    def symptoms(self, fresh: Digits) -> Symptoms:
        held, score = len(set(self.found)), self.score(fresh)
        seen = dict.fromkeys([AS_WRITTEN, ONCE, CURRENT, REPORT, MODEL], "")
        if self.wrong:
            seen[AS_WRITTEN] = f"{self.wrong:,} stored rows have a wrong image or a wrong label."
        if not held + self.wrong == self.rows == LETTERS:
            seen[ONCE] = f"The files hold {held:,} of {LETTERS:,} letters in {self.rows:,} rows."
        if self.others:
            seen[CURRENT] = "The results include an office that took no part in this export."
        if self.misreported:
            seen[REPORT] = f"For {self.misreported} offices, the report is not what the files give."
        if score <= 0.8:
            seen[MODEL] = f"The model gets {score:.0%} of new digits right. It should pass 80%."
        elif self.tested > score + 0.08:
            seen["honest"] = "The model does far better on the test file than on new digits."
        if any(abs(self.table[:, 1] / self.table[:, :2].sum(axis=1) - 0.25) > 0.1):
            seen["quarter"] = "Some office does not have about a quarter of its examples tested."
        return seen


def _stored(path: Path) -> dict[int, Digits]:
    """Each office's flat images and labels in a file."""
    if not path.exists():
        raise Failure(f"It left no {path.name} in the folder.")
    with open_clients(path) as file:
        return {int(name): (own["x"].reshape(-1, 784), own["y"]) for name, own in file.items()}


def judge(answer: Answer, plant: Plant) -> Symptoms:
    """Export a pilot, then sound uploads, then the same uploads with the patient's fault."""
    x, y = shuffled_digits(Random(7))
    # Different letters that a sum, a mean or a histogram of their pixels cannot tell apart.
    x[60:80], y[60:80] = np.roll(x[40:60], 1, axis=2), y[40:60]
    x[170:190], y[170:190] = np.roll(x[190:210], 1, axis=1), y[190:210]
    (pilot, fresh), letters = upload(x, y, SIZES, SCANNERS), (x[:LETTERS], y[:LETTERS])
    (faulty, _), planted = plant((pilot[:-1], fresh), Random(5))
    with TemporaryDirectory() as folder:
        call(answer, offices=pilot, folder=Path(folder))
        sound = Export(answer, pilot[:-1], folder, letters)
        run = Export(answer, faulty, folder, letters) if planted else sound
    symptoms, seen = sound.symptoms(fresh), run.symptoms(fresh)
    senders = np.searchsorted(np.cumsum(SIZES), sound.found, "right")
    if not np.isin(sound.under - senders, [0, len(SCANNERS)]).all():
        symptoms["sender"] = "Some letters are stored under an office that did not send them."
    # What the script also gets wrong on sound uploads is not held against this part of the repair.
    if any(symptoms.values()):
        worse = run.rows != sound.rows or run.wrong > sound.wrong
        seen = {promise: seen[promise] for promise in (AS_WRITTEN, ONCE) if worse}
    said = " ".join(filter(None, seen.values()))
    return symptoms | {UPLOADS: said and f"On other uploads with the same trouble as yours: {said}"}


def measure(answer: Answer, data: Uploads) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        call(answer, offices=data[0], folder=Path(folder))
        run = Export(answer, data[0][:12], folder, shuffled_digits(Random(0)))
    return {
        "accuracy on the test file (%)": 100 * run.tested,
        "accuracy on next week's digits (%)": 100 * run.score(data[1]),
        "rows that are wrong or repeated": run.rows - len(set(run.found)),
        "offices misreported or left over": run.misreported + run.others,
    }
