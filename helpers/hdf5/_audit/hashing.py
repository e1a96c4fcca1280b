"""Reduce each example to 64 bits, so that copies are found by sorting numbers.

Equal rows get equal hashes. The lowest bit marks a *trivial* row, one that says too little for
a repeat to be suspicious: a short string, a blank image, a one-hot vector, mostly padding.
"""

import numpy as np
from xxhash import xxh3_64_intdigest

TRIVIAL = np.uint64(1)
FEWEST_VALUES = 8  # that differ from the padding or background, in a row that is not trivial
FEWEST_BYTES = 20  # in a string that is not trivial


def hash_rows(rows: np.ndarray) -> np.ndarray:
    """uint64 [examples] for rows [examples, values] of numbers, strings or ragged arrays."""
    if rows.dtype.kind in "OS":
        packed = [_pack(row) for row in rows.tolist()]
        hashes = _hash(packed)
        trivial = np.fromiter(map(len, packed), np.int64, len(rows)) < FEWEST_BYTES
        if isinstance(rows[0, 0], np.ndarray):
            trivial = np.array([sum(map(len, row)) < FEWEST_VALUES for row in rows])
    elif rows.shape[1] < FEWEST_VALUES:
        words = rows.astype(np.float64 if rows.dtype.kind == "f" else np.int64).view(np.uint64)
        hashes, trivial = combine(list(words.T)), _is_trivial(rows)
    else:
        hashes, trivial = _hash_numbers(rows), _is_trivial(rows)
    return hashes & ~TRIVIAL | trivial


def combine(columns: list[np.ndarray]) -> np.ndarray:
    """One uint64 a row from several, by the mixing function of SplitMix64."""
    mixed = np.uint64(0x9E3779B97F4A7C15) + np.zeros_like(columns[0])
    for column in columns:
        mixed ^= column
        mixed ^= mixed >> np.uint64(30)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(27)
        mixed *= np.uint64(0x94D049BB133111EB)
        mixed ^= mixed >> np.uint64(31)
    return mixed


def _pack(row: list) -> bytes:
    return b"\0".join(item if isinstance(item, bytes) else item.tobytes() for item in row)


def _hash_numbers(rows: np.ndarray) -> np.ndarray:
    """Hash each row in a type that its values decide, so that a converted copy still matches."""
    if rows.dtype.kind == "f":
        return _hash(np.ascontiguousarray(rows, np.float32))
    hashes = _hash(np.ascontiguousarray(rows, np.uint8))
    if rows.dtype not in (np.uint8, np.bool_):
        large = (rows.min(axis=1) < 0) | (rows.max(axis=1) > 255)
        hashes[large] = _hash(np.ascontiguousarray(rows[large], np.int64))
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
