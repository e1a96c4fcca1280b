"""The checks for lesson 17."""

import threading
from typing import Any

import numpy as np

from clinic.exercises.calls import call
from clinic.exercises.checking import Answer, exercise

LESSON = "17_what_the_model_is_fed"
PATIENCE = 4  # seconds to wait for a read that a right pipeline starts at once


def _dataset(values: Any) -> Any:
    from helpers.backend import tf

    return tf.data.Dataset.from_tensor_slices(values)


def _batches(x: list, y: list, size: int) -> Any:
    """A dataset of batches, which shows what it holds when a check fails."""
    dataset = _dataset((x, y)).batch(size)
    text = f"<batches of {size} from x={x}, y={y}>"
    dataset.__class__ = type("Batches", (type(dataset),), {"__repr__": lambda _: text})
    return dataset


@exercise(LESSON)
def labels_per_batch(answer: Answer) -> None:
    for labels, size, classes in [([0, 1], 2, 2), ([0, 0, 1], 3, 4), ([0, 0, 1, 2, 4], 2, 5)]:
        batches = _batches([0.5] * len(labels), labels, size)
        table = np.array([np.eye(classes, dtype=int)[y.numpy()].sum(0) for _, y in batches])
        mistakes = {
            "Give one row per batch, and one column per class.": table.T,
            "A class that is not in a batch needs a count of 0.": [np.bincount(labels)],
        }
        call(answer, batches=batches, classes=classes).expect(table, mistakes)


@exercise(LESSON)
def share_seen_before(answer: Answer) -> None:
    earlier = _batches([[1, 2], [3, 4], [5, 6]], [0, 0, 0], 2)
    later = _batches([[5, 6], [2, 1], [1, 2], [1, 2], [3, 9]], [0, 0, 1, 1, 0], 3)
    mistakes = {
        "Compare single examples, and not whole batches.": 0,
        "An example that comes twice in `later` counts twice.": 2 / 4,
        "Give the share of `later`, and not of `earlier`.": 2 / 3,
        "[2, 1] is not [1, 2]. Compare every value, in its place.": 4 / 5,
    }
    call(answer, earlier=earlier, later=later).expect(3 / 5, mistakes)
    call(answer, earlier=later, later=earlier).expect(2 / 3)


@exercise(LESSON)
def split_once(answer: Answer) -> None:
    chosen = []
    for seed in 1, 1, 2:
        outcome = call(answer, examples=_dataset(np.arange(1500)), count=100, seed=seed)
        used, held = (set(part.as_numpy_iterator()) for part in outcome.result)
        sizes = (len(used), len(held))
        outcome.require(sizes == (1400, 100), "Return training, then validation with `count`.")
        stays = held == set(outcome.result[1].as_numpy_iterator())
        outcome.require(stays, "The validation set changes from one pass to the next.")
        outcome.require(not used & held, "Some validation examples are also trained on.")
        fair = min(held) < 200 and max(held) > 1300
        outcome.require(fair, "Choose the validation set from all the examples, which are sorted.")
        chosen.append(held)
    outcome.require(chosen[0] == chosen[1] != chosen[2], "The split must follow from `seed`.")


@exercise(LESSON)
def training_batches(answer: Answer) -> None:
    from helpers.backend import tf

    count = 1500
    loads, changes, ranks = tf.Variable(0), tf.Variable(0), []
    examples = _dataset(np.arange(count)).map(lambda y: (loads.assign_add(1), y))

    def augment(x: Any, y: Any) -> tuple[Any, Any]:
        ranks.append(y.shape.rank)
        return changes.assign_add(1), y  # x now says when the example was augmented

    outcome = call(answer, examples=examples, augment=augment, batch_size=40, seed=1)
    outcome.require(not any(ranks), "`augment` takes one example, so it goes before `batch`.")
    epochs = [list(outcome.result.as_numpy_iterator()) for _ in range(2)]
    outcome.require(np.shape(epochs[0][0][1]) == (40,), "Return batches of `batch_size`.")
    (when, first), (_, second) = (map(np.concatenate, zip(*e, strict=True)) for e in epochs)
    outcome.require(sorted(second) == list(range(count)), "Give every example once per epoch.")
    outcome.require(loads.numpy() == count, "The examples are loaded again in the second epoch.")
    outcome.require(changes.numpy() == 2 * count, "Augment each example anew in each epoch.")
    outcome.require(list(first) != list(second), "Every epoch comes in the same order.")
    mixed = max(first[:200]) > 0.9 * count and np.ptp(first[:40]) > count / 2
    outcome.require(mixed, "The batches are not fully mixed. What is in the shuffle's buffer?")
    late = np.corrcoef(first, when)[0, 1] < 0.5
    outcome.require(late, "Shuffle before you augment, or a global seed freezes the changes.")
    again = call(answer, examples=examples, augment=augment, batch_size=40, seed=1).result
    order = [label for _, y in again.as_numpy_iterator() for label in y]
    outcome.require(order == list(first), "The order must follow from `seed`.")


@exercise(LESSON)
def recall_per_class(answer: Answer) -> None:
    labels, predicted = np.array([0, 0, 0, 0, 1, 2, 2]), np.array([0, 1, 1, 1, 1, 2, 0])
    mistakes = {
        "That is precision. Divide by the examples that really are in the class.": [0.5, 0.25, 1],
        "Divide by the examples of that class, and not by all the examples.": [1 / 7] * 3,
    }
    call(answer, labels=labels, predicted=predicted, classes=3).expect([0.25, 1, 0.5], mistakes)
    call(answer, labels=np.array([2, 0]), predicted=np.array([1, 0]), classes=4).expect(
        [1, np.nan, 0, np.nan], {"A class with no examples has the recall NaN.": [1, 0, 0, 0]}
    )


@exercise(LESSON)
def balancing_weights(answer: Answer) -> None:
    for counts in np.array([3, 1, 1]), np.array([2, 7]), np.array([4, 4, 4, 4]):
        labels = np.repeat(np.arange(len(counts)), counts)[::-1]
        outcome = call(answer, labels=labels)
        classes = isinstance(outcome.result, dict) and set(outcome.result) == set(labels)
        outcome.require(classes, "Return a dictionary with a weight for each class.")
        totals = counts * [outcome.result[c] for c in range(len(counts))]
        outcome.require(np.allclose(totals, totals[0]), "The classes' total weights differ.")
        outcome.require(np.isclose(totals.sum(), len(labels)), "The mean weight is not 1.")


@exercise(LESSON)
def fast_batches(answer: Answer) -> None:
    from helpers.backend import tf

    started, overlapped = [threading.Event() for _ in range(60)], []

    def load(index: Any) -> Any:
        started[index].set()
        if index == 0:  # This read stays open until the next one begins.
            overlapped.append(started[1].wait(PATIENCE))
        return -index

    def read(index: Any) -> Any:
        return tf.numpy_function(load, [index], tf.int64)

    options = tf.data.Options()  # Without these, tf.data would mend a slow answer by itself.
    options.threading.private_threadpool_size = 8
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    outcome = call(answer, indices=tf.data.Dataset.range(60), read=read, batch_size=20, workers=4)
    batches = outcome.result.with_options(options).as_numpy_iterator()
    first = next(batches)
    ahead = all(overlapped) and started[39].wait(PATIENCE)
    same = np.array_equal([first, *batches], -np.arange(60).reshape(3, 20))
    outcome.require(same, "Return the batches of `indices.map(read)`, in the same order.")
    outcome.require(all(overlapped), "The examples are read one at a time.")
    outcome.require(ahead, "No whole batch is prepared while the model has the one before.")
