"""Numbers that cannot be right: `non-finite`, `value-range` and `label-range`."""

import math
from collections import Counter
from dataclasses import replace
from statistics import median_high, median_low

import numpy as np

from helpers.hdf5._audit.profiles import Profile
from helpers.hdf5._audit.scanning import Column, Feature, Summary
from helpers.hdf5._files import LABEL
from helpers.hdf5.report import FileFinding, count, finding

SCALE_OF_ARRAYS, SCALE_OF_NUMBERS = 8, 30  # the smallest factor that counts as another scale
DEVIATIONS = 8  # from the median, in median absolute deviations: about 5 standard ones
SCALE_OF_COLUMNS, SCALE_WHEN_APART = 4, 1.5  # the same for one column of a table
FEW_ONES, FEW_ONES_IN_COLOUR = 0.03, 0.2  # About 1% of pixels are fully bright, or more in photos.
FLAT_IMAGES = [[28 * 28], [32 * 32 * 3], [48 * 48], [64 * 64 * 3], [96 * 96]]
SMALLEST_GAP = 10  # between a stray label and the classes, or their number if that is more
MOST_STRAYS = 3  # different values; more are a second family of classes
CODES = (99, 255, 999, 9999, 65535)  # that people write for "unknown"


def non_finite(clients: list[Summary]) -> list[FileFinding]:
    evidence = [
        (client.id, f"{name!r} has {count(c.non_finite, 'such value')}, first in row {c.nan_row:,}")
        for client in clients
        for name, c in client.columns.items()
        if c.non_finite
    ]
    remedy = "Drop or impute those examples: one NaN spreads to every weight of the model."
    return finding("non-finite", "error", "There is NaN or infinity in the data.", evidence, remedy)


def value_ranges(clients: list[Summary], profiles: list[Profile]) -> list[FileFinding]:
    """Compare each client with the median one. Labels, counts and ids may differ as they like."""
    findings: list[FileFinding] = []

    def warn(summary: str, evidence: dict[int, str], remedy: str) -> None:
        by_id = [(clients[i].id, evidence[i]) for i in sorted(evidence)]
        findings.extend(finding("value-range", "warning", summary, by_id, remedy))

    for profile in profiles:
        name, columns = profile.name, {i: c for i, c in profile.columns.items() if c.low <= c.high}
        is_label = profile.whole_numbers and not profile.mostly_distinct
        if profile.width == 1:  # A number that is constant in a client describes the client.
            columns = {i: c for i, c in columns.items() if c.low < c.high}
        if len(columns) < 2 or (profile.width == 1 and (profile.kind == "integer" or is_label)):
            continue
        converted = _other_units(columns, profile)
        remedy = "Convert it, so that every client uses the same units."
        warn(f"A column of {name!r} seems to be in other units.", converted, remedy)

        low = median_high(column.low for column in columns.values())
        high = median_low(column.high for column in columns.values())
        scaled = _rescaled(columns, profile) | _out_of_bounds(columns, profile, low, high)
        scaled -= set(converted)
        warn(
            f"{name!r} is on another scale than the usual {low:.4g} to {high:.4g}.",
            {i: f"runs from {columns[i].low:.4g} to {columns[i].high:.4g}" for i in scaled},
            "Apply the same scaling to every client, exactly once.",
        )
        usual, inverted = _inverted(columns, low, high) if profile.width >= 4 else (0, {})
        warn(
            f"{name!r} looks inverted. A client's mean is usually {usual:.0%} of the way from its "
            "lowest value to its highest.",
            {i: f"its mean is {place:.0%} of the way" for i, place in inverted.items()},
            "Look at a few examples. If they are negatives, replace x by lowest + highest - x.",
        )
    return findings


def between_files(
    clients: list[Summary], others: list[Summary], both: list[Profile], other_name: str
) -> list[FileFinding]:
    """Compare the clients of both files, and keep the differences that set a whole file apart."""
    others = [replace(client, id=f"{client.id} in {other_name}") for client in others]
    ours, theirs = ({client.id for client in file} for file in (clients, others))
    return [
        replace(
            found,
            summary=f"This file and {other_name!r} were prepared differently. {found.summary}",
            remedy="Prepare both in one way, and audit again: rescaled copies are not recognised.",
            clients=sorted(ours),
        )
        for found in value_ranges(others + clients, both)
        if any(len(ids.intersection(found.clients)) > len(ids) / 2 for ids in (ours, theirs))
    ]


def truncated_pixels(clients: list[Summary], profiles: list[Profile]) -> list[FileFinding]:
    """Find images of nearly all 0 and a few 1: only full brightness survives `int(x / 255)`."""
    inputs = [p for p in profiles if not LABEL.search(p.name) and "mask" not in p.name.lower()]
    main = max(inputs, key=lambda p: (p.width, p.bits), default=None)
    if main is None or not main.whole_numbers:
        return []
    evidence = {
        clients[i].id: f"{main.name!r} holds only 0 and 1, and {c.mean:.1%} of its values are 1"
        for i, c in main.columns.items()
        if (c.low, c.high) == (0, 1) and _too_dark(clients[i].features.get(main.name), c.mean)
    }
    summary = "The images are almost blank, as if they were scaled to 0..1 and stored as integers."
    remedy = "Write them again from the source: as floats, or as integers from 0 to 255."
    common = len(evidence) >= len(main.columns) / 2
    return finding("value-range", "warning", summary, evidence.items() if common else [], remedy)


def _too_dark(feature: Feature | None, ones: float) -> bool:
    """Whether a feature is an image with fewer ones than a real image of 0 and 1 would have."""
    if feature is None or feature.form.startswith("bool"):
        return False
    sides = [side for side in feature.shape[1:] if side > 4]  # The others count colours.
    if len(sides) == 2 and 3 in feature.shape[1:]:
        return ones < FEW_ONES_IN_COLOUR
    is_image = sides in FLAT_IMAGES or (len(sides) == 2 and max(sides) <= 2 * min(sides))
    return is_image and ones < FEW_ONES


def _centre_and_spread(values: list[float]) -> tuple[float, float]:
    centre = median_low(values)
    return centre, median_low(abs(value - centre) for value in values)


def _rescaled(columns: dict[int, Column], profile: Profile) -> set[int]:
    """Clients whose largest and typical values are both far from those of the others."""
    sizes = {
        i: (math.log(max(-c.low, c.high)), math.log(c.size))
        for i, c in columns.items()
        if 0 < c.size < math.inf
    }
    if len(sizes) < 2:
        return set()
    peak, spread = _centre_and_spread([peak for peak, _ in sizes.values()])
    typical = median_low(typical for _, typical in sizes.values())
    # A few clients say little about how much honest clients differ.
    cautious = profile.width == 1 or (len(sizes) < 8 and spread > 0.1)
    factor = math.log(SCALE_OF_NUMBERS if cautious else SCALE_OF_ARRAYS)
    many_values = {i for i, c in columns.items() if c.hashes.size * c.width >= 8}
    many_values -= {i for i, c in columns.items() if c.kind == "integer" and c.high > 1}
    return {
        i
        for i, (own_peak, own_typical) in sizes.items()
        if abs(own_peak - peak) >= max(factor, min(DEVIATIONS * spread, factor + 4 * spread))
        and abs(own_typical - typical) >= 0.75 * factor
        # A handful of values, or of token ids, may all be small by chance.
        and (own_peak > peak or i in many_values)
    }


def _other_units(columns: dict[int, Column], profile: Profile) -> dict[int, str]:
    """Clients in which a few columns of a table differ in both level and spread, as units do.

    A population that is older, or a later stretch of time, moves the level and not the spread.
    """
    tables = {i: c for i, c in columns.items() if c.quartiles.shape == (3, profile.width)}
    if len(tables) < 2 or (profile.width > 1 and not profile.mostly_distinct):
        return {}
    rows = np.array([[column.hashes.size] for column in tables.values()])
    low, middle, high = np.stack([c.quartiles.astype(float) for c in tables.values()], axis=1)
    votes = [*range(len(rows)), *[rows.argmax()] * (1 - len(rows) % 2)]  # The largest breaks a tie.

    def usual(values: np.ndarray) -> np.ndarray:
        """The median of [clients, width] over the clients, where most of them have a value."""
        median = np.ma.median(np.ma.masked_invalid(values[votes]), axis=0).filled(np.nan)
        return np.where(np.isfinite(values).mean(axis=0) > 0.5, median, np.nan)

    with np.errstate(all="ignore"):
        logs = np.log([np.maximum(-low, high), high - low])
        level, spread = (values - usual(values) for values in logs)
        moved = np.where(level * spread > 0, np.minimum(abs(level), abs(spread)), 0)
        # The quartiles of a few rows are uncertain, and clients may differ widely by nature.
        fewest = np.minimum(rows, np.median(rows))
        enough = math.log(SCALE_OF_COLUMNS) + 2.5 / np.sqrt(fewest)
        large = (moved >= enough / 2) & (abs(spread) >= np.maximum(enough, 6 * usual(abs(spread))))
        if profile.whole_numbers:  # Counts and token ids have long tails, and wander further.
            large &= (low > usual(high)) | (high < usual(low))
        # A small factor, as from kilograms to pounds, must also set the values well apart.
        gap = abs(middle - usual(middle))
        wider = np.maximum(high - low, usual(high - low))
        apart = (gap > 2 * wider) & (gap > DEVIATIONS * usual(gap))
        odd = large | (apart & (fewest >= 30) & (moved >= math.log(SCALE_WHEN_APART)))
    # If most columns have moved, it is the whole feature that differs.
    steady = np.sum(abs(spread) < math.log(2), axis=1) >= np.isfinite(spread).sum(axis=1) / 2
    usual_low, usual_high = usual(low), usual(high)
    return {
        i: "; ".join(
            f"the middle half of column {c} runs from {low[k, c]:.4g} to {high[k, c]:.4g}, and "
            f"elsewhere from {usual_low[c]:.4g} to {usual_high[c]:.4g}"
            for c in np.flatnonzero(odd[k])[:3]
        )
        for k, i in enumerate(tables)
        if odd[k].any() and (steady[k] or profile.width == 1)
    }


def _out_of_bounds(columns: dict[int, Column], profile: Profile, low: float, high: float) -> set:
    """Where most clients fill the same interval, such as 0 to 1, those that go far outside it."""
    span = high - low
    inside = sum(abs(c.low - low) + abs(c.high - high) <= 0.02 * span for c in columns.values())
    counts = profile.whole_numbers and high != 255
    # Of just two, neither is the majority. But images that fill 0 to 1 do so on purpose.
    images = len(columns) == 2 and profile.width >= 64 and (low, high) == (0, 1)
    if not (inside > len(columns) / 2 or (images and inside)) or span <= 0 or counts:
        return set()
    return {i for i, c in columns.items() if max(low - c.low, c.high - high) >= 0.4 * span}


def _inverted(columns: dict[int, Column], low: float, high: float) -> tuple[float, dict]:
    """The usual place of the mean in a client's range, and the clients that mirror it."""
    places = {
        i: (c.mean - c.low) / (c.high - c.low)
        for i, c in columns.items()
        if c.high > c.low and c.hashes.size * c.width >= 64 and math.isfinite(c.mean)
    }
    if len(places) < 2:
        return 0, {}
    usual, spread = _centre_and_spread(list(places.values()))
    lean = abs(usual - 0.5)
    mirrored = {i: p for i, p in places.items() if abs(p - (1 - usual)) < 0.6 * lean}
    between = sum(abs(p - 0.5) <= 0.4 * lean for p in places.values())
    if lean < 0.12 or 2 * lean < DEVIATIONS * spread or between > len(places) / 20:
        return usual, {}
    # One outlier can move the mean too. So the range must be the usual one, mirrored or rescaled.
    ends = np.array([(low, high), (-high, -low), (1 - high, 1 - low), (0, 255), (0, 1)])
    gaps = {i: abs(ends - (columns[i].low, columns[i].high)).sum(axis=1).min() for i in mirrored}
    return usual, {i: place for i, place in mirrored.items() if gaps[i] <= 0.25 * (high - low)}


def label_counts(clients: list[Summary], profiles: list[Profile]) -> dict[str, Counter[int]]:
    """Each client's counts of the feature that is most likely to be the label."""
    named = [p for p in profiles if LABEL.search(p.name)]
    for profile in named + [p for p in profiles if not p.mostly_distinct]:
        if counts := {clients[i].id: c.labels for i, c in profile.columns.items() if c.labels}:
            return counts
    return {}


def stray_labels(labels: dict[str, Counter[int]]) -> list[FileFinding]:
    """Find codes such as 255 or -999 among classes that are numbered one after another."""
    totals: Counter[int] = Counter()
    for counts in labels.values():
        totals.update(counts)
    ordered = np.array(sorted(totals), float)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) >= SMALLEST_GAP) + 1)
    classes = max(runs, key=len).tolist()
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
    evidence = [
        (client, f"has label {label:g} in {count(counts[label], 'row')}")
        for client, counts in labels.items()
        for label in far
        if label in counts
    ]
    summary = f"Some labels lie far outside the rest, which run from {low:g} to {high:g}."
    remedy = "If they stand for 'unknown', drop those rows or keep them out of the loss."
    return finding("label-range", "warning", summary, evidence, remedy)
