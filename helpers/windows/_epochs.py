"""Copy windows out of a series, and serve them an epoch at a time, to NumPy or to `tf.data`."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

Batch = tuple[np.ndarray, np.ndarray]
Reader = Callable[[np.ndarray], Batch]

# Batches that are read at once, ahead of the caller. One core cannot use all of the memory's
# bandwidth, and tf.data, left to choose, holds hundreds of megabytes.
READERS = 2
ALIGNMENT = 64  # TensorFlow adopts an array that starts on such a boundary, and copies any other.

# Let each batch reuse the memory of an earlier one, and not wait for freshly zeroed pages. glibc
# gives freed memory back to the system once it holds twice the largest block freed so far, counting
# blocks up to 32 MB. So free such a block, once. Never touched, it costs nothing anywhere.
np.empty(31 << 20, np.uint8)


def gather(x: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A new array [starts, offsets, ...] of `x[start + offsets]`."""
    rows = np.add.outer(starts, offsets)
    shape = (*rows.shape, *x.shape[1:])
    size = math.prod(shape) * x.itemsize
    memory = np.empty(size + ALIGNMENT, np.uint8)
    skip = -memory.ctypes.data % ALIGNMENT
    windows = memory[skip : skip + size].view(x.dtype.newbyteorder("=")).reshape(shape)
    if x.flags.c_contiguous and x.flags.aligned and x.dtype.isnative:
        # No row is out of range. In its default mode, `take` would fill a spare buffer first.
        np.take(x, rows, axis=0, out=windows, mode="clip")
    else:  # Here `take` would begin by copying the whole series.
        windows[...] = x[rows]
    return windows


class Batches:
    """Batches of `(windows, targets)`. Each `for` loop over it is one epoch, in a new order.

    `read` takes the numbers of some windows, from 0 to `count - 1`, and returns their batch.
    """

    def __init__(
        self, read: Reader, count: int, batch_size: int, shuffle: bool, seed: int | None
    ) -> None:
        self._read, self._count, self._batch_size = read, count, batch_size
        self._order_type = np.int32 if count < 2**31 else np.int64
        self._seeds = np.random.SeedSequence(seed) if shuffle else None
        self._by_hand: Iterator[Batch] | None = None

    def __len__(self) -> int:
        return -(-self._count // self._batch_size)

    def __iter__(self) -> Iterator[Batch]:
        return _read_ahead(self._read, self._next_order(), self._batch_size)

    def __next__(self) -> Batch:
        """Step through an epoch by hand, apart from any loop."""
        self._by_hand = self._by_hand or iter(self)
        return next(self._by_hand)

    def _next_order(self) -> np.ndarray:
        order = np.arange(self._count, dtype=self._order_type)
        if self._seeds is not None:
            np.random.default_rng(self._seeds.spawn(1)[0]).shuffle(order)
        return order

    def as_dataset(self) -> Any:
        """The same epochs as a `tf.data.Dataset`.

        NumPy does the reading, so the series never becomes a tensor: that would copy it, load it
        if it is memory-mapped, and put it in a graph, which holds at most 2 GB.
        """
        from helpers.backend import tf

        size = self._batch_size
        empty = self._read(np.arange(0))

        def read(numbers: Any) -> tuple[Any, ...]:
            batch = tf.numpy_function(self._read, [numbers], [part.dtype for part in empty])
            for tensor, part in zip(batch, empty, strict=True):
                tensor.set_shape([None, *part.shape[1:]])
            return tuple(batch)

        def cut(order: Any) -> Any:
            firsts = tf.data.Dataset.range(0, self._count, size)
            return firsts.map(lambda first: order[first : first + size])

        def shuffle(_: Any) -> Any:
            return tf.numpy_function(self._next_order, [], self._order_type)

        numbers = tf.data.Dataset.range(1).map(shuffle).flat_map(cut)
        numbers = numbers.apply(tf.data.experimental.assert_cardinality(len(self)))
        return numbers.map(read, num_parallel_calls=READERS, deterministic=True)


def _read_ahead(read: Reader, order: np.ndarray, batch_size: int) -> Iterator[Batch]:
    ahead: deque[Future[Batch]] = deque()
    with ThreadPoolExecutor(READERS) as pool:
        for first in range(0, len(order), batch_size):
            ahead.append(pool.submit(read, order[first : first + batch_size]))
            if len(ahead) > READERS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
