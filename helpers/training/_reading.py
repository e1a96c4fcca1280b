"""Read what `fit` would be given, and keep a sample of it whose size has a limit."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from heapq import nsmallest
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from helpers.backend import keras, tf
from helpers.training._copies import copy_dataset, copy_keras

KEPT, KEPT_BYTES = 5_000, 64e6  # the most that the sample holds
READ, READ_SECONDS = 100_000, 15  # the most that one pass reads
flatten, each = tf.nest.flatten, tf.nest.map_structure


class Examples(NamedTuple):
    x: Any  # Each part is an array, a tuple or dict of arrays, or () if there is none.
    y: Any = ()
    weights: Any = ()

    def take(self, rows: Any) -> "Examples":
        return each(lambda part: _array(_rows(rows, part)), self)


def size(examples: Examples) -> int:
    sizes = [(getattr(part, "shape", None) or [0])[0] for part in flatten(examples)]
    if len(set(sizes)) != 1 or not sizes[0]:
        raise ValueError(
            f"Inputs and targets need one row per example, but have {sizes} rows. "
            "If they come from a dataset, did you call its `batch`?"
        )
    return sizes[0]


def tidy(part: Any) -> Any:
    """A list may hold several inputs, or be one array that was typed out."""
    if isinstance(part, tf.RaggedTensor | tf.SparseTensor):
        raise ValueError("examine cannot sample ragged or sparse tensors. Make them dense first.")
    if isinstance(part, dict):
        return {name: tidy(value) for name, value in part.items()}
    if isinstance(part, list | tuple) and part and getattr(part[0], "shape", ()) != ():
        return tuple(map(tidy, part))
    return () if part is None else np.array(part) if isinstance(part, list | tf.Tensor) else part


def _rows(rows: Any, part: Any) -> Any:
    return getattr(part, "iloc", part)[rows]


def _array(part: Any) -> np.ndarray:
    array = part.toarray() if hasattr(part, "toarray") else np.asarray(part)
    kind = np.float32 if array.dtype.kind in "fO" else array.dtype
    return array.astype(object if isinstance(array.flat[0], str | bytes) else kind)


def split(x: Any, y: Any, weights: Any, held: Any, share: float) -> tuple[Any, Any]:
    """The training and the validation data, each as `Examples` or as a source of batches."""
    held = Examples(*map(tidy, held)) if isinstance(held, list | tuple) else held
    if isinstance(x, tf.data.Dataset | keras.utils.Sequence | Iterator):
        if y is not None or weights is not None or share:
            raise ValueError("Batches bring their own `y` and weights, and cannot be split.")
        return x, held
    data = Examples(*map(tidy, (x, y, weights)))
    cut = int(size(data) * (1 - share)) if held is None else size(data)
    parts = (each(partial(_rows, rows), data) for rows in (slice(cut), slice(cut, None)))
    return (next(parts), next(parts)) if cut < size(data) else (data, held)


def epochs_of(data: Any, seed: int, shuffle: bool = False) -> Iterator[Iterator[Examples]]:
    """The batches of one epoch after another, from a copy of the data."""
    rng, unpack = np.random.default_rng(seed), keras.utils.unpack_x_y_sample_weight
    if isinstance(data, Iterator) and not isinstance(data, keras.utils.Sequence):
        raise ValueError("examine would use up this generator. Pass a Dataset, Sequence or arrays.")
    batches = copy_dataset(data, seed) if isinstance(data, tf.data.Dataset) else ()
    data = copy_keras(data) if isinstance(data, keras.utils.Sequence) else data
    while isinstance(data, Examples):
        rows = np.sort(rng.choice(size(data), min(size(data), READ + 1), replace=False))
        yield map(data.take, np.array_split(rows, 1 + len(rows) // 256))
    while True:
        if isinstance(data, keras.utils.Sequence):
            with suppress(ValueError):  # It may try to shuffle a large array, which is read-only.
                data.on_epoch_end()
            batches = (data[int(i)] for i in (rng.permutation if shuffle else range)(len(data)))
        tidied = (Examples(*map(tidy, unpack(batch))) for batch in batches)
        yield (batch.take(slice(size(batch))) for batch in tidied)


class Pass:
    """One pass. Its sample has the smallest hashes: a fair choice, whatever the order."""

    def __init__(self, batches: Iterator[Examples], seed: int, steps: Any, epochs: int = 1):
        self.hashes: list[int] = []  # of the inputs of every example that was read
        self.waits: list[float] = []  # seconds for each batch
        self.broken: Examples | None = None  # the first batch with a NaN or an infinity
        if (first := next(batches, None)) is None:
            raise ValueError("The data gave no batches. Is a generator behind them used up?")
        self.batch_size, self.whole = size(first), True
        room = KEPT_BYTES * size(first) / sum(part.nbytes for part in flatten(first))
        rows = self._read(islice(chain([first], batches), steps and steps * epochs), seed, steps)
        _, self.places, kept = zip(*nsmallest(int(np.clip(room, 128, KEPT)), rows), strict=True)
        self.sample = tf.nest.pack_sequence_as(first, list(map(_stack, zip(*kept, strict=True))))

    def _read(self, batches: Iterator[Examples], seed: int, steps: Any) -> Iterator[Any]:
        repeats, count, asked = Counter[int](), 0, time.perf_counter()
        for batch in batches:
            self.waits.append(time.perf_counter() - asked)
            parts, inputs = flatten(batch), flatten(batch.x)
            self.broken = self.broken or (None if all(map(is_finite, parts)) else batch)
            for row in range(size(batch)):
                repeats[known := digest(b"|".join(_bytes(x[row, ...]) for x in inputs))] += 1
                if repeats[known] == 1 or len(self.waits) <= (steps or np.inf):  # not a `repeat()`
                    self.hashes.append(known)
                    key = digest(f"{known} {repeats[known]}".encode(), seed)
                    yield key, len(self.hashes), [part[row, ...].copy() for part in parts]
            self.whole = (count := count + size(batch)) <= READ and sum(self.waits) < READ_SECONDS
            if not self.whole:
                return
            asked = time.perf_counter()


class Feed(Pass):
    """A first pass over the training data, the start of a second, and two over the validation."""

    def __init__(self, data: Any, batch: int, steps: Any, epochs: int, shuffle: bool, seed: int):
        passes, is_arrays = epochs_of(data, seed, shuffle), isinstance(data, Examples)
        super().__init__(next(passes), seed, None if is_arrays else steps, epochs)
        self.source, self.seed, self.is_shuffled = data, seed, is_arrays and shuffle
        self.again = None if is_arrays else Pass(next(passes), seed, 20)
        self.batch_size = batch if is_arrays else self.batch_size
        count = size(data) if is_arrays else len(self.hashes)
        self.steps = epochs * (steps or -(-count // self.batch_size))

    def weigh(self, class_weight: dict[int, float]) -> None:
        x, y, given = self.sample
        labels = y.argmax(1) if y[0].size > 1 else y.ravel()
        weights = np.array([class_weight.get(int(label), 1) for label in labels], np.float32)
        self.sample = Examples(x, y, weights * given if len(given) else weights)

    def read_validation(self, data: Any, steps: int | None) -> None:
        passes = [] if data is None else islice(epochs_of(data, self.seed), 2)
        self.validation_source = data
        self.validation = [Pass(batches, self.seed, steps) for batches in passes]


def is_finite(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or np.isfinite(values).all()


def _bytes(row: np.ndarray) -> bytes:  # the same for equal values, however far they are padded
    is_text = row.dtype == object
    return str(row.tolist()).encode() if is_text else row.astype(float).tobytes().rstrip(b"\0")


def _stack(rows: tuple[np.ndarray, ...]) -> np.ndarray:
    if len({row.shape for row in rows}) == 1:
        return np.stack(rows)
    return keras.utils.pad_sequences(rows, dtype=rows[0].dtype, padding="post")
