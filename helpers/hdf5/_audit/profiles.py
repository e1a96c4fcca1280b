"""What a feature is like over the whole file: is it a label, or does it tell examples apart?"""

import math
from dataclasses import dataclass
from statistics import mode

import numpy as np

from helpers.hdf5._audit.hashing import TRIVIAL, combine
from helpers.hdf5._audit.scanning import Column, Summary
from helpers.hdf5.report import count

ROWS_TO_JUDGE = 400_000  # Variety is judged on about this many rows, shared among the clients.
SPARE_BITS = 16  # A margin, because the values in a row are not independent.
CONTINUOUS_BITS = 24  # in a number that was not rounded: the precision of float32


@dataclass
class Profile:
    """One feature, over all clients that have it. Blank rows are left out of every measure."""

    name: str
    columns: dict[int, Column]  # by the index of the client
    kind: str
    width: int
    rows: int
    trivial: float  # the share of its rows that are trivial
    distinct: int  # how many different rows it has
    mostly_distinct: bool  # as measurements are, and categories are not
    bits: float = 0  # a rough measure of the information in a row
    whole_numbers: bool = False

    @property
    def form(self) -> str:
        return count(self.width, "string" if self.kind == "text" else "number")

    @property
    def enough_bits(self) -> float:
        """With fewer, two honest rows somewhere in the file might be equal by chance."""
        return math.log2(self.rows**2 / 2 + 1) + SPARE_BITS

    @property
    def identifies_examples(self) -> bool:
        """Whether two rows that are equal in this feature, unless trivial, are one example."""
        return self.mostly_distinct and self.bits >= self.enough_bits and self.trivial < 0.9


def profiles_of(clients: list[Summary]) -> list[Profile]:
    """The profile of each feature. The *main* one, most like the examples themselves, is first."""
    by_name: dict[str, dict[int, Column]] = {}
    for index, client in enumerate(clients):
        for name, column in client.columns.items():
            by_name.setdefault(name, {})[index] = column
    profiles = [_profile(name, columns) for name, columns in by_name.items()]
    most = max((p.distinct for p in profiles if p.identifies_examples), default=0)
    profiles.sort(key=lambda p: (p.mostly_distinct, p.width, p.bits, p.distinct), reverse=True)
    return sorted(profiles, key=lambda p: not (p.identifies_examples and p.distinct >= most / 2))


def shared_profiles(
    ours: list[Profile], clients: list[Summary], others: list[Summary]
) -> list[Profile]:
    """The features that two files share, over `others + clients`. The main one may be renamed."""
    main, theirs = ours[0], profiles_of(others)
    names = {q.name: p.name for p in ours for q in theirs if (p.name, p.form) == (q.name, q.form)}
    if main.name not in names:
        alike = [q.name for q in theirs if q.form == main.form and q.name not in names]
        if not alike:
            raise ValueError(
                f"Cannot look for overlap: the other file has no readable feature like "
                f"{main.name!r}, with {main.form} per example."
            )
        names[alike[0]] = main.name
    for other in others:
        other.columns = {names[name]: c for name, c in other.columns.items() if name in names}
    return [p for p in profiles_of(others + clients) if p.name in names.values()]


def _profile(name: str, columns: dict[int, Column]) -> Profile:
    kind, width = mode((column.kind, column.width) for column in columns.values())
    heads = [c.hashes.read(0, ROWS_TO_JUDGE // len(columns) + 2) for c in columns.values()]
    sizes = [len(head) for head in heads]
    hashes = np.concatenate(heads)
    filled = hashes != np.repeat([column.blank for column in columns.values()], sizes)
    hashes, owners = hashes[filled], np.repeat(np.array(list(columns), np.uint64), sizes)[filled]
    trivial = (hashes & TRIVIAL).astype(bool)
    share_trivial = float(trivial.mean()) if len(trivial) else 1.0
    if share_trivial < 0.9:
        hashes, owners = hashes[~trivial], owners[~trivial]

    distinct, per_client = len(np.unique(hashes)), len(np.unique(combine([hashes, owners])))
    within, across = per_client / max(len(hashes), 1), distinct / max(per_client, 1)
    # The second case is a file whose clients are all copies of a few, and the third a client that
    # holds a few copies of each of its own rows.
    mostly_distinct = (
        (within >= 0.5 and across >= 0.4)
        or (width > 1 and within >= 0.98 and len(hashes) >= 8 * len(columns))
        or (width > 1 and within >= 0.2 and across >= 0.9 and distinct >= 32)
    )

    rows = sum(column.hashes.size for column in columns.values())
    profile = Profile(name, columns, kind, width, rows, share_trivial, distinct, mostly_distinct)
    samples = [c.sample for c in columns.values() if c.sample is not None and c.width == width]
    if kind in ("text", "ragged"):
        profile.bits = math.inf
    elif samples:
        sample = np.concatenate(samples)
        profile.whole_numbers = bool(np.all(sample == np.round(sample)))
        if width > 1 and mostly_distinct:  # Otherwise the copies that we look for would hide.
            sample = np.unique(sample, axis=0)
        profile.bits = sum(_bits(values) for values in sample.T) * width / sample.shape[1]
    return profile


def _bits(values: np.ndarray) -> float:
    """Minus log2 of the chance that two examples agree in this value."""
    _, counts = np.unique(values, return_counts=True)
    with np.errstate(all="ignore"):
        rounded = np.allclose(values, np.round(values, 5), rtol=1e-7, atol=0)
    if len(counts) >= 0.9 * len(values) and not rounded:
        # Far from zero, float32 has few steps within a small range, as in a town's latitudes.
        return CONTINUOUS_BITS + math.log2(np.clip(np.ptp(values) / abs(values).max(), 1e-7, 1))
    pairs = len(values) * (len(values) - 1) / 2
    return -math.log2((np.sum(counts * (counts - 1)) / 2 + 1) / (pairs + 1))
