"""Which feature is the label, and whether some labels lie far from the rest: `label-range`."""

from collections import Counter

from helpers.hdf5._audit.profiles import Profile
from helpers.hdf5._audit.scanning import Summary
from helpers.hdf5._files import LABEL
from helpers.hdf5.report import FileFinding, count, finding

SMALLEST_GAP = 10  # between a stray label and the classes, or their number if that is more
MOST_STRAYS = 3  # different values; more are a second family of classes
CODES = (99, 255, 999, 9999, 65535)  # that people write for "unknown"


def label_counts(clients: list[Summary], profiles: list[Profile]) -> dict[str, Counter[int]]:
    """Each client's counts of the feature that is most likely to be the label."""
    candidates = [
        profile
        for profile in profiles
        if any(column.labels for column in profile.columns.values())
        and (LABEL.search(profile.name) or not profile.mostly_distinct)
    ]
    if not candidates:
        return {}
    best = max(candidates, key=lambda profile: bool(LABEL.search(profile.name)))
    return {clients[i].id: column.labels for i, column in best.columns.items() if column.labels}


def stray_labels(labels: dict[str, Counter[int]]) -> list[FileFinding]:
    """Find codes such as 255 or -999 among classes that are numbered one after another."""
    totals: Counter[int] = Counter()
    for counts in labels.values():
        totals.update(counts)
    runs: list[list[int]] = []
    for label in sorted(totals):
        if not runs or label - runs[-1][-1] >= SMALLEST_GAP:
            runs.append([])
        runs[-1].append(label)
    classes = max(runs, key=len, default=[])
    strays = set(totals) - set(classes)
    if len(classes) < 2 or len(strays) > MOST_STRAYS:
        return []
    low, high, usual = classes[0], classes[-1], sum(totals[label] for label in classes)
    span = high - low + 1
    if usual < totals.total() / 2 or len(classes) < span / 2:
        return []
    far = sorted(label for label in strays if max(low - label, label - high) >= span)
    if span > 5 and totals[high] < usual / span / 4:  # It may be a count, with a long tail.
        far = [label for label in far if label < 0 or label in CODES]
    evidence = {
        client: ", ".join(f"has label {n:g} in {count(counts[n], 'row')}" for n in own)
        for client, counts in labels.items()
        if (own := [label for label in far if label in counts])
    }
    summary = f"Some labels lie far outside the rest, which run from {low:g} to {high:g}."
    remedy = "If they stand for 'unknown', drop those rows or keep them out of the loss."
    return finding("label-range", "warning", summary, evidence, remedy)
