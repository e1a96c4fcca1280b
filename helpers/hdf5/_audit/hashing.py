"""Reduce each example to 64 bits, and keep any number of these hashes in bounded memory.

Equal rows get equal hashes. The lowest bit marks a *trivial* row, one that says too little for
a repeat to be suspicious: a short string, a blank image, a one-hot vector, mostly padding.
"""

import os
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from xxhash import xxh3_64_intdigest

BLOCK = 2**20  # hashes that are worked on at once
TRIVIAL = np.uint64(1)
FEWEST_VALUES = 8  # that differ from the padding or background, in a row that is not trivial
FEWEST_BYTES = 20  # in a string that is not trivial


def hash_rows(rows: np.ndarray) -> np.ndarray:
    """uint64 [examples] for rows [examples, values] of numbers, strings or ragged arrays."""
    if rows.dtype.kind in "OS":
        packed = [b"\0".join(row) for row in rows.tolist()]
        hashes = _hash(packed)
        trivial = np.fromiter(map(len, packed), np.int64, len(rows)) < FEWEST_BYTES
        if isinstance(rows[0, 0], np.ndarray):
            trivial = np.array([sum(map(len, row)) < FEWEST_VALUES for row in rows])
    else:
        hashes, trivial = _hash_numbers(rows), _is_trivial(rows)
    return hashes & ~TRIVIAL | trivial


def combine(columns: list[np.ndarray]) -> np.ndarray:
    """One uint64 per row from several, by the mixing function of SplitMix64."""
    mixed = np.uint64(0x9E3779B97F4A7C15) + np.zeros_like(columns[0])
    for column in columns:
        mixed ^= column
        mixed ^= mixed >> np.uint64(30)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(27)
        mixed *= np.uint64(0x94D049BB133111EB)
        mixed ^= mixed >> np.uint64(31)
    return mixed


def _hash_numbers(rows: np.ndarray) -> np.ndarray:
    """Hash each row as float32, so that a copy in another type still matches."""
    floats, narrow = np.ascontiguousarray(rows, np.float32), rows.shape[1] < FEWEST_VALUES
    hashes = combine(list(floats.view(np.uint32).astype(np.uint64).T)) if narrow else _hash(floats)
    if rows.itemsize > 2 and (narrow or rows.dtype.kind != "f"):  # Times and ids need every digit.
        if len(large := np.flatnonzero(np.abs(floats).max(axis=1) >= 2**24)):
            hashes[large] = _hash(np.ascontiguousarray(rows[large], f"{rows.dtype.kind}8"))
    return hashes


def _hash(rows: np.ndarray | list[bytes]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64, len(rows))


def _is_trivial(rows: np.ndarray) -> np.ndarray:
    width = rows.shape[1]
    if width == 1:
        return np.zeros(len(rows), bool)
    enough = min(FEWEST_VALUES, (width + 1) // 2)
    first, last = rows[:, :1], rows[:, -1:]  # Padding may come at either end.

    def few_differ(values: np.ndarray, chosen: slice | np.ndarray) -> np.ndarray:
        differing = [(values != padding[chosen]).sum(axis=1) for padding in (first, last)]
        return np.minimum(*differing) < enough

    # The middle of a row settles nearly every image, at a small part of the cost.
    trivial = few_differ(rows[:, max(width // 2 - 32, 0) : width // 2 + 32], slice(None))
    if width > 64 and trivial.any():
        trivial[trivial] = few_differ(rows[trivial], trivial)
    return trivial


class Hashes:
    """A growing array of uint64, whose values are in a file that many such arrays share."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.size = file, 0
        self._pieces: list[tuple[int, int]] = []  # the offset in the file, and how many values

    def append(self, values: np.ndarray) -> None:
        self._pieces.append((self.file.seek(0, os.SEEK_END), values.size))
        self.file.write(values.tobytes())
        self.size += values.size

    def read(self, start: int, stop: int) -> np.ndarray:
        found = []
        for offset, size in self._pieces:
            if max(start, 0) < min(stop, size):
                self.file.seek(offset + 8 * max(start, 0))
                found.append(self.file.read(8 * (min(stop, size) - max(start, 0))))
            start, stop = start - size, stop - size
        return np.frombuffer(b"".join(found), np.uint64)


def sorted_parts(blocks: Iterable[np.ndarray], total: int, file: IO[bytes]) -> Iterator[np.ndarray]:
    """Regroup sorted blocks of [key, place] rows into sorted parts. Equal keys share a part."""
    parts = [Hashes(file) for _ in range(total // BLOCK + 1)]
    bounds = np.arange(1, len(parts), dtype=np.uint64) * np.uint64((2**64 - 1) // len(parts))
    for block in blocks:
        edges = [0, *block[:, 0].searchsorted(bounds), len(block)]
        for number, part in enumerate(parts):
            part.append(block[edges[number] : edges[number + 1]])
    for part in parts:
        rows = part.read(0, part.size).reshape(-1, 2)
        yield rows[np.argsort(rows[:, 0], kind="stable")]
