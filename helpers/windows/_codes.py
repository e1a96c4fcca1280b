"""Find the codes that loggers write for "no reading", before they are learned as readings."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

NINES = np.array([999, 999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9999999])
INTEGER_LIMITS = [-32768, -32767, 32767, 65535, -(2**31), 2**31, 2**32]
WELL_KNOWN = np.array([-99, -99.9, -99.99, *NINES, *-NINES, *INTEGER_LIMITS], np.float32)
SAMPLE = 10_000  # values that show what is usual in a long column
MOST_SERIES = 100  # that are searched one by one, after all have been searched together


def find_codes(values: np.ndarray) -> list[float]:
    """The values in one column that look like codes. Zero never does, nor does a single spike."""
    distinct, counts = np.unique(_thinned(values[np.isfinite(values)]), return_counts=True)
    distinct, spaces = distinct.astype(float), np.diff(distinct.astype(float))
    # Each value counts once, so a column that is mostly zero, as rain is, still has a spread.
    tenth = -(-len(distinct) // 10)
    spread = np.ptp(distinct[tenth:-tenth]) if len(distinct) > 2 else 0

    known = np.isin(distinct.astype(np.float32), WELL_KNOWN)
    readings, found = distinct[~known], []
    for code in distinct[known]:
        apart = len(readings) and abs(readings - code).min() > max(abs(code), spread) / 10
        at_an_end = apart and not 0.1 < (readings < code).mean() < 0.9
        if at_an_end or code < 0 <= readings.min(initial=0):
            found.append(code)
    if len(distinct) > 2 and counts[0] > 1 and distinct[0] < 0 <= distinct[1]:
        if -distinct[0] > max(spread / 10, 10 * spaces.min()):  # the only negative, and by far
            found.append(distinct[0])
    if len(distinct) >= 5:
        # Islands are values with a wide sea around them. Few values need a wider one to stand out.
        island = np.r_[0, np.cumsum(spaces > (3 + 60 / len(distinct)) * spread)]
        outside = island != island[len(island) // 2]
        least = 2 if (counts[outside] == 1).sum() < 3 else 3  # Of many spikes, two may be equal.
        innocent = island[~outside | (counts < least) | (distinct == 0)]
        found += list(distinct[~np.isin(island, innocent) & (np.bincount(island)[island] <= 3)])
        found += list(distinct[outside & (abs(distinct) >= 1e20)])  # NetCDF's and other fill values
    return sorted(set(map(_as_typed, found)))


def _thinned(values: np.ndarray) -> np.ndarray:
    """A sample of a long column, with all of its most extreme values. Sorting it all is slow."""
    if len(values) <= SAMPLE:
        return values
    kept = np.zeros(len(values), bool)
    kept[np.random.default_rng(0).integers(len(values), size=SAMPLE)] = True
    usual = np.unique(values[kept])
    return values[kept | (values <= usual[:3][-1]) | (values >= usual[-3:][0])]


def _as_typed(value: float) -> float:
    """The shortest number that stands for this one: -999, and not -999.0."""
    if value.is_integer() and abs(value) < 1e15:
        return int(value)
    return float(str(np.float32(value))) if float(np.float32(value)) == value else float(value)


def blank_codes(values: np.ndarray, name: Hashable, missing: Any, bounds: np.ndarray) -> None:
    """Put NaN in a column where it holds a `missing` value, and refuse any other code in it."""
    codes = missing.get(name) if isinstance(missing, Mapping) else missing
    given = np.ravel([] if codes is None else list(codes) if isinstance(codes, set) else codes)
    if given.dtype.kind not in "iuf":
        raise ValueError(f"`missing` takes numbers, as in missing=[-999], not {codes!r}.")
    values[np.isin(values, [*given, *given.astype(np.float32)])] = np.nan
    if codes is not None and not len(given):
        return
    samples = [values]
    if len(bounds) > 2:
        longest = np.argsort(-np.diff(bounds))[:MOST_SERIES]
        # One value per series, such as a station's height, repeats without being a code.
        varies = np.fmax.reduceat(values, bounds[:-1]) > np.fmin.reduceat(values, bounds[:-1])
        samples = samples if varies.any() else []
        samples += [values[bounds[series] : bounds[series + 1]] for series in longest]
    for sample in samples:
        refuse_codes(sample, f"Column {name!r}", given.tolist())


def refuse_codes(values: np.ndarray, where: str, already: list[float]) -> None:
    if found := find_codes(values):
        raise ValueError(
            f"{where} holds {' and '.join(map(str, found))}, far outside its other values. If that "
            f"is a code for a missing reading, pass missing={already + found} to from_frame, which "
            "then treats it as a gap. If every value is real, pass missing=[]."
        )
