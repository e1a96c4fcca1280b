"""Rows that were allocated and never filled: `unwritten-rows`.

Where HDF5 has stored nothing, that is certain. Elsewhere such rows read as the fill value, usually
0, which honest data holds too, so a run of blank rows is judged against the other clients.
"""

import numpy as np

from helpers.findings import Severity
from helpers.hdf5._audit.hashing import BLOCK
from helpers.hdf5._audit.pieces import Span
from helpers.hdf5._audit.profiles import Profile
from helpers.hdf5._audit.scanning import Column, Summary
from helpers.hdf5.report import FileFinding, count, finding

SHORTEST_RUN = 3  # in a feature where one blank row may be honest


def unwritten_rows(clients: list[Summary], profiles: list[Profile]) -> list[FileFinding]:
    faults = [
        (client.id, f"{name!r} stores nothing for {_rows(feature.unstored)}")
        for client in clients
        for name, feature in client.features.items()
        if feature.unstored
    ]
    severity: Severity = "error" if faults else "note"
    for profile in profiles:
        for index, runs in _suspicious_runs(profile, main=profile is profiles[0]).items():
            column = profile.columns[index]
            # One blank row among written ones may be a blank example that was written.
            lone = len(runs) == 1 and runs[0][0] + 1 == runs[0][1] < column.hashes.size
            if severity == "note" and not lone:
                severity = "warning"
            fill = "empty" if column.fill == b"" else f"all {column.fill:g}"
            faults.append((clients[index].id, f"{profile.name!r} is {fill} in {_rows(runs)}"))
    summary = "Some rows hold only the fill value, as if they were allocated and never written."
    remedy = "Write the missing examples, or drop those rows from every feature."
    return finding("unwritten-rows", severity, summary, sorted(faults), remedy)


def _rows(runs: list[Span]) -> str:
    where = ", ".join(f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in runs[:3])
    return f"{count(sum(b - a for a, b in runs), 'row')} ({where}{', ...' if runs[3:] else ''})"


def _blank_runs(column: Column) -> np.ndarray:
    """[runs, 2]: the first row of each run of blank rows, and the one after its last."""
    edges, was_blank = [], False
    for start in range(0, column.hashes.size + 1, BLOCK):
        blank = column.hashes.read(start, start + BLOCK) == column.blank
        ending = [False] if len(blank) < BLOCK else []
        states = np.concatenate([[was_blank], blank, ending])
        edges.append(start + np.flatnonzero(states[1:] != states[:-1]))
        was_blank = states[-1]
    return np.concatenate(edges).reshape(-1, 2)


def _suspicious_runs(profile: Profile, main: bool) -> dict[int, list[Span]]:
    # Among many classes a client's labels mostly differ, and still one may have only class 0.
    is_label = profile.width == 1 and profile.whole_numbers
    images = main and profile.width >= 64 and not profile.distinct  # and every one is blank
    telling = images or (profile.mostly_distinct and not is_label)
    columns = {i: c for i, c in profile.columns.items() if telling or c.fill not in (0, b"")}
    runs = {i: found for i, column in columns.items() if len(found := _blank_runs(column))}
    inner = {i: found[found[:, 1] < columns[i].hashes.size] for i, found in runs.items()}
    longest = sorted((int(np.diff(found).max()), i) for i, found in inner.items() if len(found))
    everywhere = len(longest) > max(len(columns) / 2, 2)
    dense = profile.kind in ("float", "integer") and profile.trivial < 0.002
    if main and dense and profile.identifies_examples and not everywhere:
        return {i: found.tolist() for i, found in runs.items()}

    suspicious = {}
    for i, found in runs.items():
        honest = next((length for length, other in reversed(longest) if other != i), 0)
        if len(inner[i]) > 2:  # Blank rows come and go in this client too.
            honest = max(honest, int(np.median(np.diff(inner[i]))))
        lengths, at_end = np.diff(found)[:, 0], found[:, 1] == columns[i].hashes.size
        shortest = SHORTEST_RUN + 4 * honest
        odd = (at_end & (lengths >= shortest)) | (main & (lengths >= 2 * shortest))
        # A side feature, such as a mask or rainfall, that is ever blank may be so for long.
        if odd.any() and (main or not (honest or len(inner[i]))):
            suspicious[i] = found[odd].tolist()
    return suspicious
