"""Say what an HDF5 training file really holds, and what is wrong with it.

A *client* is one owner's examples. In a file that is not federated, each split stands in for one.
"""

import os
import re
from dataclasses import replace
from pathlib import Path
from statistics import median_low

from tqdm.auto import tqdm

from helpers.hdf5._audit import copies, counts, labels, structure, unwritten, values
from helpers.hdf5._audit.profiles import profiles_of
from helpers.hdf5._audit.scanning import Summary, scan
from helpers.hdf5._files import FilePath, open_file
from helpers.hdf5._layout import Layout, find_layout
from helpers.hdf5._splits import SPLIT
from helpers.hdf5._wording import count, some
from helpers.hdf5.report import FileFinding, FileReport


def audit(
    path: FilePath,
    *,
    against: FilePath | None = None,
    expected: counts.Expected | None = None,
    group: str | None = None,
    progress: bool = True,
) -> FileReport:
    """Read every example in a file once, and report its clients or splits and its faults.

    `against` is a second file, such as the test set, that should share no example with this one.
    `expected` gives the counts of examples that you meant to write, by id or as a list. `group`
    names the group that holds the clients, if it is not a usual one. Raises OSError or ValueError,
    with the cause, if a file cannot be audited at all.
    """
    wanted = None if expected is None else counts.checked_counts(expected)
    if against is not None:
        open_file(against).close()  # Refuse a wrong name now, not after reading a gigabyte.
    layout, clients = _read(path, group, progress)
    profiles = profiles_of(clients)
    sizes = {client.id: client.examples for client in clients}
    label_counts = labels.label_counts(clients, profiles)
    are_splits = bool(layout.splits) or all(map(SPLIT.fullmatch, sizes))

    findings = counts.id_order(list(sizes), layout.written_order)
    if wanted is not None:
        findings += counts.mismatches(sizes, wanted, "you expected")
    if layout.listed_counts:
        findings += counts.mismatches(sizes, layout.listed_counts, "in 'num_samples'")
    declared = {client.id: client.declared for client in clients if client.declared is not None}
    findings += counts.mismatches(sizes, sizes | declared, "in the clients' attributes")
    findings += structure.length_mismatches(clients)
    findings += structure.schema_mismatches(clients, are_splits)
    findings += structure.empty_clients(clients)
    findings += values.non_finite(clients)
    findings += values.value_ranges(clients, profiles)
    findings += labels.stray_labels(label_counts)
    findings += unwritten.unwritten_rows(clients, profiles)
    findings += copies.duplicates(clients, profiles, are_splits)
    if against is not None:
        _, others = _read(against, group, progress)
        findings += copies.overlap(clients, profiles, others, Path(against).name)
        findings += structure.unreadable(others, "the other file")
    findings += structure.unreadable(clients)
    findings += structure.too_long(clients)
    unit = "split" if layout.splits else "client"
    why = "they do not have one row per example"
    return FileReport(
        findings=[_reworded(found, unit) for found in findings],
        checked=["ids", "counts", "lengths", "types", "values", "unwritten rows", "copies"],
        not_checked={some(layout.skipped): why} if layout.skipped else {},
        headline=[
            f"{Path(path).name}: {count(len(sizes), unit)} under {layout.path}, "
            f"{count(sum(sizes.values()), 'example')}",
            f"Examples per {unit}: fewest {min(sizes.values()):,}, "
            f"median {median_low(sizes.values()):,}, most {max(sizes.values()):,}",
        ],
        clients=sizes,
        labels=label_counts,
        unit=unit,
        skipped=layout.skipped,
    )


def _reworded(found: FileFinding, unit: str) -> FileFinding:
    """The same finding, with "split" for "client" if that is the `unit`."""
    summary, remedy = (re.sub(r"(?<= )client", unit, s) for s in (found.summary, found.remedy))
    return replace(found, summary=summary, remedy=remedy)


def _read(path: FilePath, group: str | None, progress: bool) -> tuple[Layout, list[Summary]]:
    with open_file(path) as file:
        layout = find_layout(file, group)
        with tqdm(
            total=len(layout.names) + 0.001,  # The shares of a client may add up to just over 1.
            bar_format="Reading: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]",
            delay=0.5,
            leave=False,
            disable=not progress or bool(os.environ.get("TQDM_DISABLE")),
        ) as bar:
            clients = scan(layout, bar.update)
            bar.n = bar.total  # A notebook keeps an unfinished bar on the screen, in red.
        return layout, clients
