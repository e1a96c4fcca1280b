"""Read a dataset a few rows at a time, up to the last row for which the file stores something."""

import math
import os
from collections.abc import Iterator

import h5py
import numpy as np

from helpers.hdf5._files import Unreadable
from helpers.hdf5._formats import View

PIECE = 4 * 2**20  # bytes
PIECE_OF_OBJECTS = 4096  # strings or ragged rows, whose size is not known before they are read
LARGEST_PIECE = 64 * 2**20  # also the limit on one example
LARGEST_CHUNK = 256 * 2**20  # HDF5 unpacks a compressed chunk whole
MOST_ROWS = 10**9  # The hashes of each take room in a temporary file.

Span = tuple[int, int]  # the rows from the first number up to, and not including, the second


class Pieces:
    """The rows of a dataset, in order, as arrays of bounded size."""

    def __init__(self, data: h5py.Dataset | View) -> None:
        self.data = data
        self.source: h5py.Dataset = data.source if isinstance(data, View) else data
        way = -1 if isinstance(data, View) and data.transposed else 1
        self.shape, self.chunks = self.source.shape[::way], (self.source.chunks or ())[::way]
        self.unstored = self._unstored(way)
        self.rows = next((a for a, b in self.unstored if b == self.shape[0]), self.shape[0])

    def _unstored(self, way: int) -> list[Span]:
        """The rows without storage. HDF5 allots it at the first write, so they never had one."""
        stored, rows = self.source.id, self.shape[0]
        if not self.chunks:
            return [] if stored.get_storage_size() else [(0, rows)]
        if stored.get_num_chunks() == np.ceil(np.divide(self.shape, self.chunks)).prod():
            return []
        starts: set[int] = {rows}
        stored.chunk_iter(lambda chunk: starts.add(chunk.chunk_offset[::way][0]))
        ends = [0, *(start + self.chunks[0] for start in sorted(starts))]
        return [(a, b) for a, b in zip(ends, sorted(starts), strict=False) if a < b]

    def __iter__(self) -> Iterator[np.ndarray]:
        dtype, values = self.source.dtype, math.prod(self.shape[1:])
        row_bytes = values * dtype.itemsize
        limits = [
            ("bytes per example", row_bytes, LARGEST_PIECE),
            ("bytes per chunk", math.prod(self.chunks) * dtype.itemsize, LARGEST_CHUNK),
            ("rows", self.rows, MOST_ROWS),
        ]
        if self.rows * row_bytes > 2**30:  # No compression packs real examples 1,000 to 1.
            status = os.stat(self.source.file.filename)
            on_disk = 512 * getattr(status, "st_blocks", 0) or status.st_size  # Windows has none.
            limits += [("bytes per byte on disk", self.rows * row_bytes // on_disk, 1000)]
        for what, size, limit in limits:
            if size > limit and self.rows:
                raise Unreadable(f"has {size:,} {what}, past the audit's limit of {limit:,}")
        fit = PIECE_OF_OBJECTS // values if dtype.hasobject else PIECE // max(row_bytes, 16)
        step = max(fit, 1)
        if self.chunks:  # A piece that ends inside a chunk makes HDF5 unpack that chunk again.
            step = max(min(step + -step % self.chunks[0], LARGEST_PIECE // row_bytes), 1)
        if not isinstance(self.data, View) and self.rows == self.shape[0] <= step:
            # For a small dataset, setting up a slice costs more than the reading.
            self.source.id.read(h5py.h5s.ALL, h5py.h5s.ALL, whole := np.empty(self.shape, dtype))
            yield whole
        else:
            yield from (self.data[a : min(a + step, self.rows)] for a in range(0, self.rows, step))
