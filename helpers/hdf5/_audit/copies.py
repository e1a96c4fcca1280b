"""The same example in two places: `duplicate-examples` and `overlap`.

Where a feature tells examples apart, as an image does, one equal row is a copy, whatever its
label. Where none does, examples are compared in all features, and two clients must share far more
of them than the rest of the file makes likely.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from helpers.hdf5._audit.hashing import TRIVIAL, combine
from helpers.hdf5._audit.profiles import SPARE_BITS, Profile, profiles_of
from helpers.hdf5._audit.scanning import Summary
from helpers.hdf5._wording import count, some
from helpers.hdf5.report import FileFinding

FALSE_ALARMS = 0.01  # the accepted chance, in a whole file, of taking coincidences for copies
# Similar clients share honest repeats more often than independent draws would, so the evidence
# against chance is divided by this. It is a margin, not a derived constant.
ALIKE_CLIENTS = 1.5
MANY_REPEATS, LARGE_SHARE = 10, 0.2  # of its own rows, before a client's repeats are suspect
ROWS_SHOWN, ROWS_KEPT = 5, 10_000  # of the copies that two clients share


@dataclass
class Match:
    """The examples of client `second` that `first`, an earlier client or itself, holds too."""

    first: int
    second: int
    examples: int
    rows: list[tuple[int, int]]  # in the second, and in the first


def duplicates(
    clients: list[Summary], profiles: list[Profile], are_splits: bool
) -> list[FileFinding]:
    features, matches = _matches(profiles)
    total = sum(match.examples for match in matches)
    summary = f"Examples are in more than one client: {total:,} in all, equal in {some(features)}."
    remedy = "Keep each example in one client. Copies count twice, and leak into held-out scores."
    findings = _finding("duplicate-examples", summary, matches, clients, remedy)

    matches = list(_own_copies(profiles, are_splits)) if profiles else []
    summary = "A client holds copies of its own examples."
    remedy = "Unless you meant to give them more weight, keep one each. Was a part appended twice?"
    return findings + _finding("duplicate-examples", summary, matches, clients, remedy)


def _finding(
    code: str, summary: str, matches: list[Match], clients: list[Summary], remedy: str
) -> list[FileFinding]:
    evidence, rows, involved = [], [], set()
    for m in matches:
        ours, theirs = clients[m.second].id, clients[m.first].id
        involved |= {ours} if code == "overlap" else {ours, theirs}
        rows += [(ours, row, theirs, other) for row, other in m.rows]
        whose = "the other file's " * (code == "overlap") + repr(theirs)
        (row, other), *more = m.rows[:ROWS_SHOWN]
        listed = "".join(f", {a} is {b}" for a, b in more) + ", ..." * (m.examples > ROWS_SHOWN)
        examples = count(m.examples, "example")
        what, there = f"shares {examples} with {whose}", " there"
        if m.first == m.second:
            what, there = f"repeats {examples}", ""
        evidence.append(f"{ours!r} {what} (its row {row} is row {other}{there}{listed})")
    whole = FileFinding(code, "warning", summary, evidence, remedy, sorted(involved), rows)
    return [whole] if matches else []


def overlap(
    clients: list[Summary], profiles: list[Profile], others: list[Summary], other_name: str
) -> list[FileFinding]:
    """The examples of `clients` that are among those of `others` too."""
    others = _under_our_names(others, profiles)
    both = [
        profile
        for profile in profiles_of(others + clients)
        if min(profile.columns) < len(others) <= max(profile.columns)
    ]
    if profiles and profiles[0].name not in [profile.name for profile in both]:
        main = profiles[0]
        raise ValueError(
            f"Cannot look for overlap: {other_name} has no readable feature like {main.name!r}, "
            f"with {count(main.width, main.kind + ' value')} an example."
        )
    features, matches = _matches(both, boundary=len(others))
    summary = (
        f"This file shares {count(sum(m.examples for m in matches), 'example')} with "
        f"{other_name!r}, equal in {some(features)}."
    )
    remedy = "Remove them from one file: a score on examples that were trained on is too good."
    return _finding("overlap", summary, matches, others + clients, remedy)


def _under_our_names(others: list[Summary], profiles: list[Profile]) -> list[Summary]:
    """Keep the columns that can be compared with ours. The main one may have another name."""
    ours = {p.name: (p.kind, p.width) for p in profiles}
    theirs = {p.name: (p.kind, p.width) for p in profiles_of(others)}
    names = {name: name for name, form in theirs.items() if ours.get(name) == form}
    if profiles and profiles[0].name not in names:
        alike = [n for n in theirs if theirs[n] == ours[profiles[0].name] and n not in names]
        names |= {name: profiles[0].name for name in alike[:1]}
    return [
        replace(client, columns={names[n]: c for n, c in client.columns.items() if n in names})
        for client in others
    ]


def _matches(profiles: list[Profile], boundary: int | None = None) -> tuple[list[str], list[Match]]:
    """The features compared, and the matches, largest first. With `boundary`, those across it."""
    if not profiles:
        return [], []
    chosen, keys, certain = _keys(profiles)
    if len(keys) < 2:
        return [], []
    if certain and chosen[0].kind == "text":
        keys = _without_stock_phrases(keys)

    owners, sizes = np.array(list(keys)), np.array([len(k) for k in keys.values()])
    starts = np.cumsum(sizes) - sizes
    first, second = _repeats(np.concatenate(list(keys.values())), rare_only=not certain)
    a, b = (np.searchsorted(starts, places, side="right") - 1 for places in (first, second))
    order = np.argsort(pairs := a * len(keys) + b, kind="stable")
    _, where, shared = np.unique(pairs[order], return_index=True, return_counts=True)
    inside = np.bincount(a[a == b], minlength=len(keys))
    matches = []
    for w, n in zip(where.tolist(), shared.tolist(), strict=True):
        own = order[w : w + n]
        p, q = a[own[0]], b[own[0]]
        i, j = int(owners[p]), int(owners[q])
        if i == j or (boundary is not None and not i < boundary <= j):
            continue
        if certain or (n > 3 * (inside[p] + inside[q]) and _beyond_chance(n, len(a), sizes, p, q)):
            matches.append(_match(chosen[0], i, j, first[own] - starts[p], second[own] - starts[q]))
    return [p.name for p in chosen], sorted(matches, key=lambda match: -match.examples)


def _match(profile: Profile, i: int, j: int, first: np.ndarray, second: np.ndarray) -> Match:
    places = zip(second[:ROWS_KEPT], first, strict=False)
    rows = [(profile.columns[j].row(b), profile.columns[i].row(a)) for b, a in places]
    return Match(i, j, len(first), rows)


def _own_copies(profiles: list[Profile], are_splits: bool) -> Iterator[Match]:
    """In a split one sure copy is enough. A client, or text, may repeat itself now and then."""
    chosen, keys, certain = _keys(profiles)
    bits = sum(p.bits for p in chosen if p.kind != "text" and (p.width == 1 or p.mostly_distinct))
    for i, own in keys.items():
        first, second = _repeats(own, rare_only=not certain)
        # Chance repeats about one row in 2 ** bits / rows, so a large share takes fewer bits.
        unlikely = certain or bits >= math.log2(len(own) + 1) + SPARE_BITS / 2
        many = unlikely and len(second) >= max(MANY_REPEATS, LARGE_SHARE * len(own))
        if many or (len(second) and certain and are_splits and chosen[0].kind != "text"):
            yield _match(chosen[0], i, i, first, second)


def _keys(profiles: list[Profile]) -> tuple[list[Profile], dict[int, np.ndarray], bool]:
    """The features to compare, each client's keys, and whether one equal key proves a copy."""
    main = profiles[0]
    common = [p for p in profiles if len(p.columns) >= len(main.columns) / 2]
    if main.identifies_examples and not _names_things(common):
        return [main], {i: column.hashes for i, column in main.columns.items()}, True
    # Whole numbers and text often depend on each other, as an item's id and its title do.
    measured = [
        p for p in common if p.mostly_distinct and p.kind == "float" and not p.whole_numbers
    ]
    if sum(p.bits for p in measured) >= main.enough_bits:
        return measured, _joint_keys(measured), True
    return common, _joint_keys(common), False


def _without_stock_phrases(keys: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Mark as trivial whatever any one client says twice."""
    stock = {key for own in keys.values() for key, n in Counter(own.tolist()).items() if n > 1}
    return {i: own | np.array([key in stock for key in own.tolist()]) for i, own in keys.items()}


def _names_things(profiles: list[Profile]) -> bool:
    """Whether the main feature is text that recurs with other labels, as a film's title does."""
    if profiles[0].kind != "text" or not (keys := _joint_keys(profiles)):
        return False
    texts = np.concatenate([profiles[0].columns[i].hashes[: len(k)] for i, k in keys.items()])
    first, second = _repeats(texts, rare_only=False)
    examples = np.concatenate(list(keys.values()))
    return np.count_nonzero(examples[first] != examples[second]) > max(len(first) / 2, 3)


def _joint_keys(profiles: list[Profile]) -> dict[int, np.ndarray]:
    """For each client that has all these features, one hash per example."""
    keys = {}
    for i, leading in profiles[0].columns.items():
        if all(i in profile.columns for profile in profiles):
            rows = min(len(profile.columns[i].hashes) for profile in profiles)
            joint = combine([profile.columns[i].hashes[:rows] for profile in profiles])
            keys[i] = joint & ~TRIVIAL | (leading.hashes[:rows] == leading.blank)
    return keys


def _repeats(keys: np.ndarray, rare_only: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each repeat of a key, unless trivial: the place of the key's first use, and its own."""
    ordered = np.sort(keys)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    repeated = repeated[repeated & TRIVIAL == 0]
    if rare_only:
        uses = np.searchsorted(ordered, repeated, "right") - np.searchsorted(ordered, repeated)
        repeated = repeated[uses <= 3]
    del ordered
    if not len(repeated):
        return np.zeros(0, int), np.zeros(0, int)
    places = np.flatnonzero(repeated.take(np.searchsorted(repeated, keys), mode="clip") == keys)
    _, earliest, which = np.unique(keys[places], return_index=True, return_inverse=True)
    first = places[earliest][which]
    return first[first != places], places[first != places]


def _beyond_chance(shared: int, repeats: int, sizes: np.ndarray, a: int, b: int) -> bool:
    """Whether chance would hardly put so many of the file's `repeats` on clients `a` and `b`."""
    if shared < 3:
        return False
    fair = 2 * float(sizes[a]) * float(sizes[b]) / float(sizes.sum()) ** 2
    got = shared / repeats
    if got < min(4 * fair, 1):
        return False
    # Chernoff's bound: chance does this with a probability under exp(-surprise), for each pair.
    surprise = shared * math.log(got / fair)
    if got < 1:
        surprise += (repeats - shared) * math.log((1 - got) / (1 - fair))
        surprise /= ALIKE_CLIENTS
    return surprise >= math.log(math.comb(len(sizes), 2) / FALSE_ALARMS)
