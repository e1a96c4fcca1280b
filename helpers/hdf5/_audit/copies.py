"""The same example in two places: `duplicate-examples` and `overlap`.

Where a feature tells examples apart, as an image does, one equal row is a copy, whatever its
label. Where none does, examples are compared in all features, and two clients must share far more
of them than the rest of the file makes likely.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from helpers.hdf5._audit.hashing import BLOCK, TRIVIAL, combine, sorted_parts
from helpers.hdf5._audit.profiles import ROWS_TO_JUDGE, SPARE_BITS, Profile
from helpers.hdf5.report import FileFinding, count, some

FALSE_ALARMS = 0.01  # the accepted chance, in a whole file, of taking coincidences for copies
# Similar clients share honest repeats more often than independent draws would, so the evidence
# against chance is divided by this. It is a margin, not a derived constant.
ALIKE_CLIENTS = 1.5
MANY_REPEATS, LARGE_SHARE = 10, 0.2  # of its own rows, before a client's repeats are suspect
RARE = 3  # uses of a key at most, where one equal key does not prove a copy
ROWS_SHOWN, ROWS_KEPT = 3, 10_000  # of the copies that two clients share


@dataclass
class Match:
    """The examples of client `second` that `first`, an earlier client or itself, holds too."""

    first: int
    second: int
    examples: int = 0
    # The earliest of them: [row in the second, row in the first].
    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))


class Search:
    """Every repeated example in some clients, found by sorting their hashes a part at a time."""

    def __init__(self, profiles: list[Profile]) -> None:
        self.features, self.certain = _features_to_compare(profiles)
        self.main, self.sizes = self.features[0], _sizes(self.features)
        self.matches: dict[tuple[int, int], Match] = {}
        self._starts = np.cumsum([0, *self.sizes.values()])  # of each client, among all rows
        file = next(iter(self.main.columns.values())).hashes.file
        for part in sorted_parts(self._blocks(), self._starts[-1], file):
            self._add(part)

    def _blocks(self) -> Iterator[np.ndarray]:
        """Sorted rows of [key, place among all rows], without the trivial ones."""
        for offset, (i, size) in zip(self._starts, self.sizes.items(), strict=False):
            for start in range(0, size, BLOCK):
                keys = _keys(self.features, i, start, min(start + BLOCK, size), self.certain)
                order = np.argsort(keys, kind="stable")
                block = np.stack([keys[order], (order + offset + start).astype(np.uint64)], axis=1)
                keep = block[:, 0] & TRIVIAL == 0
                if not self.certain:  # One use past the limit is enough to rule a key out.
                    keep[RARE + 1 :] &= block[RARE + 1 :, 0] != block[: -RARE - 1, 0]
                yield block[keep]

    def _add(self, part: np.ndarray) -> None:
        """Pair each repeat with its key's first use, and with the first in its own client."""
        same = part[1:, 0] == part[:-1, 0]
        if not same.any():
            return
        keys, places = part[np.r_[same, False] | np.r_[False, same]].T
        slots = np.searchsorted(self._starts, places.astype(int), "right") - 1
        owners, positions = np.array([*self.sizes])[slots], places.astype(int) - self._starts[slots]
        _, first, key, uses = np.unique(keys, True, True, True)  # `key` numbers the different ones.
        counted = self.certain | (uses[key] <= RARE)
        # The uses of one key are in order of place, so those of one client lie side by side.
        again = np.r_[False, (keys[1:] == keys[:-1]) & (owners[1:] == owners[:-1])]
        own_first = np.flatnonzero(~again)[np.cumsum(~again) - 1]
        shared = counted & (owners != owners[first[key]])
        if self.certain and self.main.kind == "text":
            shared &= np.bincount(key, again)[key] == 0  # What a client says twice is a set phrase.
        earlier = np.r_[first[key][shared], own_first[counted & again]]
        later = np.r_[np.flatnonzero(shared), np.flatnonzero(counted & again)]
        order = np.argsort(pairs := owners[earlier] * 2**32 + owners[later])
        for rows in filter(len, np.split(order, np.flatnonzero(np.diff(pairs[order])) + 1)):
            pair = divmod(int(pairs[rows[0]]), 2**32)
            match = self.matches.setdefault(pair, Match(*pair))
            match.examples += len(rows)
            kept = np.r_[match.rows, positions[np.c_[later[rows], earlier[rows]]]]
            match.rows = kept[np.argsort(kept[:, 0])[:ROWS_KEPT]]

    def between_clients(self) -> list[Match]:
        """The matches that chance does not explain, largest first."""
        repeats = sum(match.examples for match in self.matches.values())
        found = [m for m in self.matches.values() if m.first != m.second]
        found = [m for m in found if self.certain or self._beyond_chance(m, repeats)]
        return sorted(found, key=lambda m: (-m.examples, m.first, m.second))

    def within_clients(self, are_splits: bool) -> Iterator[Match]:
        """In a split one sure copy is enough. A client, or text, may repeat itself now and then."""
        numbers = [p for p in self.features if p.kind != "text"]
        bits = sum(p.bits for p in numbers if p.width == 1 or p.mostly_distinct)
        for i, size in self.sizes.items():
            if match := self.matches.get((i, i)):
                # Chance repeats one row in about 2 ** bits / rows, so a large share needs few bits.
                unlikely = bits >= math.log2(size + 1) + SPARE_BITS / 2
                many = match.examples >= max(MANY_REPEATS, LARGE_SHARE * size)
                sure = self.certain and are_splits and self.main.kind != "text"
                if sure or (many and (self.certain or unlikely)):
                    yield match

    def _beyond_chance(self, match: Match, repeats: int) -> bool:
        """Whether chance would hardly put so many of all the `repeats` on these two clients."""
        pair, shared = (match.first, match.second), match.examples
        a, b = (self.sizes[i] for i in pair)
        inside = sum(self.matches[i, i].examples for i in pair if (i, i) in self.matches)
        fair, got = 2 * a * b / float(self._starts[-1]) ** 2, shared / repeats
        if shared < 3 or shared <= 3 * inside * 2 * a * b / (a**2 + b**2) or got < min(4 * fair, 1):
            return False
        # Chernoff's bound: chance does this with a probability under exp(-surprise), for each pair.
        surprise = shared * math.log(got / fair)
        if got < 1:
            surprise += (repeats - shared) * math.log((1 - got) / (1 - fair))
            surprise /= ALIKE_CLIENTS
        return surprise >= math.log(math.comb(len(self.sizes), 2) / FALSE_ALARMS)


def _features_to_compare(profiles: list[Profile]) -> tuple[list[Profile], bool]:
    """The features that make up an example's key, and whether one equal key proves a copy."""
    main = profiles[0]
    common = [p for p in profiles if len(p.columns) >= len(main.columns) / 2]
    if main.identifies_examples and not (main.kind == "text" and _names_things(common)):
        return [main], True
    # Whole numbers and text often depend on each other, as an item's id and its title do.
    floats = [p for p in common if p.mostly_distinct and p.kind == "float" and not p.whole_numbers]
    return (floats, True) if sum(p.bits for p in floats) >= main.enough_bits else (common, False)


def _names_things(profiles: list[Profile]) -> bool:
    """Whether the main feature is text that recurs with other labels, as a film's title does."""
    texts, examples, rows = [], [], ROWS_TO_JUDGE // len(profiles[0].columns) + 2
    for i, size in _sizes(profiles).items():
        own = profiles[0].columns[i].hashes.read(0, min(size, rows))
        texts += own[own & TRIVIAL == 0].tolist()
        examples += _keys(profiles, i, 0, len(own), False)[own & TRIVIAL == 0].tolist()
    return len(set(examples)) - len(set(texts)) > max((len(texts) - len(set(texts))) / 4, 3)


def _sizes(features: list[Profile]) -> dict[int, int]:
    """The number of examples in each client that has all these features."""
    holders = [i for i in features[0].columns if all(i in p.columns for p in features)]
    return {i: min(p.columns[i].hashes.size for p in features) for i in holders}


def _keys(features: list[Profile], client: int, start: int, stop: int, certain: bool) -> np.ndarray:
    """One hash per example, of all these features."""
    hashes = [p.columns[client].hashes.read(start, stop) for p in features]
    if certain and len(hashes) == 1:
        return hashes[0]
    return combine(hashes) & ~TRIVIAL | (hashes[0] == features[0].columns[client].blank)


def duplicates(search: Search, ids: list[str], are_splits: bool) -> list[FileFinding]:
    summary = "Examples are in more than one client"
    remedy = "Keep each example in one client. Copies count twice, and leak into held-out scores."
    shared = _finding(search, search.between_clients(), ids, summary, remedy)
    summary = "A client holds copies of its own examples"
    remedy = "Unless you meant to give them more weight, keep one each. Was a part appended twice?"
    return shared + _finding(search, [*search.within_clients(are_splits)], ids, summary, remedy)


def overlap(search: Search, ours: list[str], theirs: list[str], file: str) -> list[FileFinding]:
    """The examples that both files hold. The search is of the clients `theirs + ours`."""
    matches = [m for m in search.between_clients() if m.first < len(theirs) <= m.second]
    summary = f"This file shares examples with {file!r}"
    remedy = "Remove them from one file: a score on examples that were trained on is too good."
    found = _finding(search, matches, theirs + ours, summary, remedy)
    return [replace(f, code="overlap", clients=sorted({row[0] for row in f.rows})) for f in found]


def _finding(
    search: Search, matches: list[Match], ids: list[str], summary: str, remedy: str
) -> list[FileFinding]:
    evidence = [
        f"{ids[m.second]!r} shares {count(m.examples, 'example')} with "
        f"{'itself' if m.first == m.second else repr(ids[m.first])}, "
        f"such as {', '.join(f'row {a} = row {b}' for a, b in m.rows[:ROWS_SHOWN])}"
        for m in matches
    ]
    rows = [(ids[m.second], a, ids[m.first], b) for m in matches for a, b in m.rows.tolist()]
    clients = sorted({ids[i] for m in matches for i in (m.first, m.second)})
    features = some([p.name for p in search.features])
    summary += f": {sum(m.examples for m in matches):,} in all, equal in {features}."
    whole = FileFinding("duplicate-examples", "warning", summary, evidence, remedy, clients, rows)
    return [whole] if matches else []
