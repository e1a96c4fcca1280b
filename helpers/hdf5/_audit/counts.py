"""Is each client where, and as large as, the writer thinks? `id-order` and `count-mismatch`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real

from natsort import natsorted

from helpers.hdf5.report import FileFinding, count, finding

Expected = Mapping[str, int] | Iterable[int]
BY_ID = "Look clients up by id and never by position, or pad their numbers with zeros."
LEFTOVERS = "If the extra clients are left from an earlier run, write a new file."


def id_order(ids: list[str], written: list[str] | None) -> list[FileFinding]:
    """Compare `ids`, which are in string order, with their natural and their written order."""
    unpadded = _numbered_without_padding(ids)
    meant, how = (natsorted(ids), "natural") if unpadded else (written or ids, "creation")
    moved = {got: index for index, got in enumerate(ids) if got != meant[index]}
    summary = (
        f"Sorted as strings, {len(moved):,} of {count(len(ids), 'client')} are not at their "
        f"position in {how} order."
    )
    evidence = {got: f"is at index {i}, in the place of {meant[i]!r}" for got, i in moved.items()}
    return finding("id-order", "warning" if unpadded else "note", summary, evidence.items(), BY_ID)


def _numbered_without_padding(ids: list[str]) -> bool:
    """Whether most ids are a common prefix and a number, and sort out of their natural order."""
    if len(set(map(len, ids))) == 1:  # They are padded, or they are hashes.
        return False
    families: dict[str, list[str]] = {}
    for client in ids:
        families.setdefault(re.sub(r"\d.*", "0", client), []).append(client)
    numbered = [family for family in families.values() if len(family) > 1]
    if sum(map(len, numbered)) < len(ids) / 2:
        return False
    return any(natsorted(family) != family for family in numbered)


def checked_counts(expected: Expected) -> dict[str, int] | list[int]:
    """The caller's counts as plain values, by id or by position."""
    if isinstance(expected, str) or not isinstance(expected, Iterable):
        raise ValueError(f"Give the expected counts as a list or a mapping, not as {expected!r}.")
    items = list(expected.items() if isinstance(expected, Mapping) else enumerate(expected))
    for key, value in items:
        if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or value % 1:
            raise ValueError(f"The expected count for {key!r} is {value!r}, not a whole number.")
    counts = {str(key): int(value) for key, value in items}
    return counts if isinstance(expected, Mapping) else list(counts.values())


def mismatches(
    found: dict[str, int], expected: dict[str, int] | list[int] | None, source: str
) -> list[FileFinding]:
    """Compare the counts with those expected: by id, or with a list in string order."""
    if expected is None:
        return []
    if isinstance(expected, list):
        ids = [*found, *(f"index {i}" for i in range(len(found), len(expected)))]
        expected = dict(zip(ids, expected, strict=False))
    wrong = [c for c in found if c in expected and found[c] != expected[c]]
    missing = [c for c in expected if c not in found]
    extra = [c for c in found if c not in expected]
    evidence = (
        {c: f"has {count(found[c], 'example')}, not {expected[c]:,}" for c in wrong}
        | {c: f"is missing, with its {count(expected[c], 'example')}" for c in missing}
        | {c: f"is an extra client, with {count(found[c], 'example')}" for c in extra}
    )
    remedy = "Check that this is the file you wrote, and count the examples where it is written."
    if missing and not wrong:
        cause = "Some clients are missing, or have other ids."
    elif not wrong:
        cause, remedy = "Extra clients explain it: the rest agree.", LEFTOVERS
    elif not Counter(expected.values()) <= Counter(found.values()):
        cause = "Neither a reordering nor extra clients explain it."
    elif extra:
        cause = "A reordering and extra clients could explain it: the counts are under other ids."
        remedy = f"{BY_ID} {LEFTOVERS}"
    else:
        cause, remedy = "A reordering explains it: the same counts are under other ids.", BY_ID
    summary = f"The counts differ from those {source}. {cause}"
    return finding("count-mismatch", "error", summary, evidence.items(), remedy)
