"""The judge of lesson 19's patient. It tries the input pipeline and the model apart."""

from typing import Any, NamedTuple

import numpy as np

from clinic.exercises import Failure
from clinic.exercises.checking import Answer
from clinic.patients.dealing import Plant, Random, Symptoms
from helpers.data import load_digits

Data = dict[str, np.ndarray]  # images [n, 28, 28] from 0 to 255, labels [n] and delivery [n]
EPOCHS = 5
SOUND = "the model is fed only sound examples"
COMPLETE = "every sound example is used"
APART = "no validation digit is trained on"
MIXED = "the batches are well mixed"
FRESH = "each epoch has fresh noise"
ALIKE = "validation images are prepared as training images are"
LEARNS = "the model learns from sound data"


def deliveries(rng: Random, count: int = 60) -> Data:
    """Deliveries of about 50 digits each, stored in the order of their labels."""
    images, labels = load_digits()
    rows = np.sort(rng.permutation(len(labels))[: 50 * count])
    delivery = rng.randint(count, size=len(rows))
    return {"images": np.round(255 * images[rows]), "labels": labels[rows], "delivery": delivery}


def is_new(data: Data) -> np.ndarray:
    return data["delivery"] >= int(0.8 * (data["delivery"].max() + 1))


class Fed(NamedTuple):
    """One pass over a dataset, with each image traced to the sound digit that it is most like."""

    batches: list[np.ndarray]  # of labels
    images: np.ndarray
    rows: np.ndarray
    is_sound: np.ndarray
    paper: float  # the values that blank paper and full ink have become
    ink: float


def _traced(dataset: Any, sound: Data) -> Fed:
    images, batches = zip(*dataset.take(1000).as_numpy_iterator(), strict=True)
    fed, known = np.concatenate(images).reshape(-1, 784), sound["images"].reshape(-1, 784)
    a, b = ((x - x.mean(1, keepdims=True)) / (x.std(1, keepdims=True) + 1e-9) for x in (fed, known))
    likeness = a @ b.T / 784
    rows = likeness.argmax(axis=1)
    gain = fed.std(axis=1) / known[rows].std(axis=1)
    paper = np.median(fed.mean(axis=1) - gain * known[rows].mean(axis=1))
    is_sound = (likeness.max(axis=1) > 0.9) & (np.concatenate(batches) == sound["labels"][rows])
    is_sound &= abs(gain / np.median(gain) - 1) < 0.3
    return Fed(list(batches), fed, rows, is_sound, paper, paper + 255 * np.median(gain))


def _learning(model: Any, fed: Fed, sound: Data) -> str:
    """Train on sound data, scaled as the script scales it, and for as many steps."""
    images = fed.paper + (fed.ink - fed.paper) * sound["images"] / 255
    order = Random(0).permutation(len(images))
    held, train = order[:300], np.resize(order[300:], 32 * EPOCHS * len(fed.batches))
    model.fit(images[train], sound["labels"][train], batch_size=32, shuffle=False, verbose=0)
    loss = model.evaluate(images[held], sound["labels"][held], verbose=0, return_dict=True)["loss"]
    right = np.mean(np.argmax(model(images[held]), axis=1) == sound["labels"][held])
    if loss < 0.6 and right > 0.84:
        return ""
    return (
        f"After {EPOCHS} epochs on sound data, the model has a loss of {loss:.2f} on new digits "
        f"and gets {right:.0%} right. A sound one has a loss under 0.6 and gets over 84%."
    )


def judge(answer: Answer, plant: Plant) -> Symptoms:
    sound = deliveries(Random(1), count=30)
    data, _ = plant({name: column.copy() for name, column in sound.items()}, Random(2))
    intact = (data["images"] == sound["images"]).all(axis=(1, 2))
    intact &= data["labels"] == sound["labels"]
    result = answer(data)
    if not (isinstance(result, tuple) and len(result) == 3):
        raise Failure("Return the compiled model, the training dataset and the validation dataset.")
    first, second, held = (_traced(result[index], sound) for index in (1, 1, 2))

    unsound = (~first.is_sound).sum() + (~held.is_sound).sum()
    seen = np.zeros(len(intact), bool)
    seen[[*first.rows[first.is_sound], *second.rows[second.is_sound]]] = True
    leaked = seen[held.rows].sum()
    seen[is_new(sound)], seen[held.rows] = False, True
    unused = (intact & ~seen).sum()
    classes = np.mean([len(set(batch)) for batch in first.batches])
    repeated = len({x.tobytes() for x in first.images} & {x.tobytes() for x in second.images})
    contrast = first.ink - first.paper
    apart = max(abs(first.paper - held.paper), abs(first.ink - held.ink)) / contrast
    found = {
        SOUND: (unsound, f"{unsound} of the examples fed are not a clear digit with its label."),
        COMPLETE: (unused > 10, f"{unused} sound examples are missing from their dataset."),
        APART: (leaked, f"{leaked} of {len(held.rows)} validation digits are also trained on."),
        MIXED: (classes < 8, f"A training batch holds {classes:.1f} of the ten digits on average."),
        FRESH: (repeated > 300, f"{repeated} training images are exactly the same in two epochs."),
        ALIKE: (apart > 0.1, "The same digit has other values in validation than in training."),
    }
    symptoms = {promise: text if broken else "" for promise, (broken, text) in found.items()}
    return symptoms | {LEARNS: _learning(result[0], first, sound)}


def measure(answer: Answer, data: Data) -> dict[str, float]:
    model, train, validation = answer(data)
    fed = _traced(train, data)
    log = model.fit(train, epochs=EPOCHS, validation_data=validation, shuffle=False, verbose=0)
    images, labels = load_digits()
    known = {image.tobytes() for image in data["images"]}
    new = np.array([np.round(255 * image).tobytes() not in known for image in images])
    guesses = np.argmax(model(fed.paper + (fed.ink - fed.paper) * images[new]), axis=1)
    return {
        "training loss in the last epoch": log.history["loss"][-1],
        "validation loss that it reports": log.history["val_loss"][-1],
        "accuracy on digits that it was not given (%)": 100 * np.mean(guesses == labels[new]),
    }
