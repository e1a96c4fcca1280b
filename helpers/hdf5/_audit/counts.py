"""Is each client where, and as large as, the writer thinks? `id-order` and `count-mismatch`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real

from natsort import natsorted

from helpers.hdf5._wording import count, some
from helpers.hdf5.findings import Finding, Severity, finding

Expected = Mapping[str, int] | Iterable[int]
REWRITE = "write the file afresh with write_clients, which leaves no group of an earlier run."


def id_order(ids: list[str], written: list[str] | None) -> list[Finding]:
    """Compare `ids`, which are in string order, with their natural and their written order."""
    severity: Severity
    if _numbered_without_padding(ids):
        meant, how, severity = natsorted(ids), "natural", "warning"
        remedy = "Pad the numbers with zeros, or look clients up by id and never by position."
    elif written and written != ids:
        meant, how, severity = written, "creation", "note"
        remedy = "Look clients up by id: h5py keeps the recorded order, but TFF sorts."
    else:
        return []
    moved = [
        (i, got, want) for i, (got, want) in enumerate(zip(ids, meant, strict=True)) if got != want
    ]
    summary = (
        f"Sorted as strings, {len(moved):,} of {count(len(ids), 'client')} are not at their "
        f"position in {how} order."
    )
    evidence = [f"index {i} lands on {got!r}, not {want!r}" for i, got, want in moved]
    return [Finding("id-order", severity, [got for _, got, _ in moved], summary, evidence, remedy)]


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
    """The caller's counts as trivial values, by id or by position."""
    by_id = isinstance(expected, Mapping)
    if isinstance(expected, str) or not isinstance(expected, Iterable):
        raise ValueError(
            f"Expected counts are a list, or a mapping from id to count: {expected!r}."
        )
    items = list(expected.items() if isinstance(expected, Mapping) else enumerate(expected))
    for key, value in items:
        if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or value % 1:
            raise ValueError(f"The expected count for {key!r} is {value!r}, not a whole number.")
    return {str(k): int(v) for k, v in items} if by_id else [int(v) for _, v in items]


def counts_by_id(
    found: dict[str, int], expected: dict[str, int], source: str, complete: bool = True
) -> list[Finding]:
    """Compare counts by id. If `expected` is `complete`, any other client is an extra one."""
    wrong = [c for c in found if c in expected and found[c] != expected[c]]
    missing = [c for c in expected if c not in found]
    extra = [c for c in found if c not in expected and complete]
    evidence = (
        {c: f"has {count(found[c], 'example')}, not {expected[c]:,}" for c in wrong}
        | {c: f"is missing, with its {count(expected[c], 'example')}" for c in missing}
        | {c: f"is an extra client, with {count(found[c], 'example')}" for c in extra}
    )
    remedy = "Count the examples where each client is written, then " + REWRITE
    if wrong and sorted(found[c] for c in wrong) == sorted(expected[c] for c in wrong):
        cause = "A reordering explains the wrong ones: the same counts belong to other ids."
        remedy = "Pair ids with their data, not by position, and " + REWRITE
    elif extra and not wrong and not missing:
        cause = (
            f"{count(len(extra), 'extra client').capitalize()} would explain it: the rest agree."
        )
        remedy = "If they are left from an earlier run, " + REWRITE
    elif missing and not wrong:
        cause = "Some clients are missing, or have other ids."
    else:
        cause = "Neither a reordering nor extra clients explain it."
    summary = f"The counts differ from those {source}. {cause}"
    return finding("count-mismatch", "error", summary, evidence, remedy)


def counts_by_position(
    found: dict[str, int], expected: list[int], written: list[str] | None
) -> list[Finding]:
    """Compare the counts in string order with a list, and look for an order that explains them."""
    if list(found.values()) == expected:
        return []
    evidence = {
        client: f"at index {index} has {count(size, 'example')}, "
        + (
            f"not {expected[index]:,}"
            if index < len(expected)
            else "and is past the end of the list"
        )
        for index, (client, size) in enumerate(found.items())
        if expected[index : index + 1] != [size]
    }
    cause, remedy = _explain(found, expected, written)
    lines = [f"{client!r}: {line}" for client, line in evidence.items()]
    lines += [f"no client is at index {i}" for i in range(len(found), len(expected))]
    summary = (
        f"The file has {count(sum(found.values()), 'example')} in {count(len(found), 'client')}, "
        f"and you expected {sum(expected):,} in {len(expected):,}. {cause}"
    )
    return [Finding("count-mismatch", "error", list(evidence), summary, lines, remedy)]


def _explain(
    found: dict[str, int], expected: list[int], written: list[str] | None
) -> tuple[str, str]:
    by_id = "Look clients up by id, or pad the ids with zeros."
    leftovers = "If the extra clients are left from an earlier run, " + REWRITE
    orders = {"string": list(found), "natural": natsorted(found), "creation": written or []}
    for how, order in orders.items():
        if [found[client] for client in order[: len(expected)]] != expected:
            continue
        extra = order[len(expected) :]
        if not extra:
            return f"A reordering explains it: in {how} order the counts are yours.", by_id
        if how == "string":
            return f"Extra clients explain it: {some(extra)}.", leftovers
        return (
            f"A reordering and extra clients explain it: in {how} order the first "
            f"{len(expected):,} counts are yours, and {some(extra)} follow.",
            f"{by_id} {leftovers}",
        )
    if Counter(expected) == Counter(found.values()):
        return "A reordering explains it: the same counts are there in another order.", by_id
    if Counter(expected) <= Counter(found.values()):
        return (
            "Extra clients could explain it: each of your counts is there, among others.",
            leftovers,
        )
    return (
        "Neither a reordering nor extra clients explain it.",
        "Check that this is the file you wrote, and count the examples where it is written.",
    )
