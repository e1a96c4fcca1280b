"""Read a dataset a few rows at a time, skipping the rows for which the file stores nothing."""

import math
import os
from collections import Counter
from collections.abc import Iterator

import h5py
import numpy as np

from helpers.hdf5._files import Unreadable

MEGABYTE = 2**20
PIECE = 4 * MEGABYTE
PIECE_OF_OBJECTS = 4096  # strings or ragged rows, whose size is not known before they are read
LARGEST_PIECE = 64 * MEGABYTE  # also the limit on one example
LARGEST_CHUNK = 256 * MEGABYTE  # HDF5 unpacks a compressed chunk whole

Span = tuple[int, int]  # the rows from the first number up to, and not including, the second


def stored_spans(dataset: h5py.Dataset) -> list[Span]:
    """The rows that have storage. HDF5 allots it at the first write: the rest never had one."""
    shape, chunks = dataset.shape, dataset.chunks
    if not chunks:
        _refuse_hollow(dataset)
        return [(0, shape[0])] if dataset.id.get_storage_size() else []
    across = math.prod(-(-size // step) for size, step in zip(shape[1:], chunks[1:], strict=True))
    if dataset.id.get_num_chunks() == across * -(-shape[0] // chunks[0]):
        return [(0, shape[0])]
    starts: Counter[int] = Counter()
    dataset.id.chunk_iter(lambda chunk: starts.update(chunk.chunk_offset[:1]))
    spans: list[Span] = []
    # One chunk must not oblige us to read a thousand that do not exist.
    for start in sorted(start for start, stored in starts.items() if stored >= across / 16):
        first = spans.pop()[0] if spans and spans[-1][1] == start else start
        spans.append((first, min(start + chunks[0], shape[0])))
    return spans


def _refuse_hollow(dataset: h5py.Dataset) -> None:
    """One write allots a whole unchunked dataset, which most file systems leave as a hole."""
    declared = dataset.id.get_storage_size()
    if declared > 1024 * MEGABYTE:
        status = os.stat(dataset.file.filename)
        on_disk = 512 * getattr(status, "st_blocks", status.st_size)  # Windows has no blocks.
        if 0 < 1000 * on_disk < declared:
            raise Unreadable(
                f"declares {declared // MEGABYTE:,} MB in a file that takes up "
                f"{on_disk / MEGABYTE:,.1f} MB on disk, so nearly all of it was never written"
            )


def read_pieces(dataset: h5py.Dataset, spans: list[Span]) -> Iterator[np.ndarray]:
    """The rows in `spans`, in order, as arrays of bounded size."""
    shape, dtype, chunks = dataset.shape, dataset.dtype, dataset.chunks or ()
    values = math.prod(shape[1:])
    row_bytes = values * dtype.itemsize
    for what, size, limit in [
        ("examples", row_bytes, LARGEST_PIECE),
        ("chunks", math.prod(chunks) * dtype.itemsize, LARGEST_CHUNK),
    ]:
        if size > limit and spans:
            raise Unreadable(
                f"has {what} of {size // MEGABYTE:,} MB, past the audit's limit of "
                f"{limit // MEGABYTE} MB"
            )
    step = max(PIECE_OF_OBJECTS // values if dtype.hasobject else PIECE // row_bytes, 1)
    if chunks:  # A piece that ends inside a chunk makes HDF5 unpack that chunk again.
        step = min(-(-step // chunks[0]) * chunks[0], LARGEST_PIECE // row_bytes)
    if spans == [(0, shape[0])] and shape[0] <= step:  # Setting up a slice costs more than this.
        dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, whole := np.empty(shape, dtype))
        yield whole
        return
    for first, last in spans:
        for start in range(first, last, step):
            yield dataset[start : min(start + step, last)]
