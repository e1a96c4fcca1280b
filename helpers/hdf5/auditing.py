"""Say what an HDF5 training file really holds, and what is wrong with it.

A *client* is one owner's examples. In a file that is not federated, each split stands in for one.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from tempfile import SpooledTemporaryFile
from typing import IO

from tqdm.auto import tqdm

from helpers.hdf5._audit import copies, counts, structure, unwritten, values
from helpers.hdf5._audit.profiles import profiles_of, shared_profiles
from helpers.hdf5._audit.scanning import Summary, scan
from helpers.hdf5._files import SPLIT, FilePath, open_file
from helpers.hdf5._layout import Layout, find_layout
from helpers.hdf5.report import FileFinding, FileReport, count, some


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
    # The hashes of the examples stay in memory until there are 32 MB of them, and then go to disk.
    with SpooledTemporaryFile(32 * 2**20) as store:
        layout, clients = _read(path, group, store, progress)
        sizes = {client.id: client.examples for client in clients}
        declared = {c.id: c.declared for c in clients if c.declared is not None}
        are_splits = bool(layout.splits) or all(map(SPLIT.fullmatch, sizes))
        profiles = profiles_of(clients)
        label_counts = values.label_counts(clients, profiles)
        not_checked = _by_reason(layout.skipped)

        results = {  # the findings of each check that can be run
            "ids": counts.id_order(list(sizes), layout.written_order),
            "counts": counts.mismatches(sizes, wanted, "you expected")
            + counts.mismatches(sizes, layout.listed_counts or None, "in 'num_samples'")
            + counts.mismatches(sizes, sizes | declared, "in the clients' attributes"),
            "lengths": structure.length_mismatches(clients),
            "types": structure.schema_mismatches(clients, are_splits),
            "empty clients": structure.empty_clients(clients),
            "NaN": values.non_finite(clients),
            "pixels": values.truncated_pixels(clients, profiles),
        }
        if len(clients) > 1:
            results["scales"] = values.value_ranges(clients, profiles)
        if label_counts:
            results["labels"] = values.stray_labels(label_counts)
        results["unwritten rows"] = unwritten.unwritten_rows(clients, profiles)
        searches = []
        if profiles:
            searches.append(copies.Search(profiles))
            results["copies"] = copies.duplicates(searches[-1], list(sizes), are_splits)
        unread = structure.unreadable(clients)
        if against is not None and profiles:
            other, others = _read(against, group, store, progress)
            name, both = Path(against).name, shared_profiles(profiles, clients, others)
            searches.append(copies.Search(both))
            results["overlap"] = copies.overlap(searches[-1], list(sizes), list(other.names), name)
            results["scale between files"] = values.between_files(clients, others, both, name)
            unread += structure.unreadable(others, "the other file")
            not_checked |= _by_reason(other.skipped, f" in {name}")
    if not all(search.certain for search in searches):
        not_checked["copies of just a few examples"] = "rows like these also repeat by chance"

    unit = "split" if layout.splits else "client"
    findings = [found for own in [*results.values(), unread] for found in own]
    return FileReport(
        findings=[_reworded(found, unit) for found in findings],
        checked=list(results) if profiles else [],
        not_checked=not_checked,
        headline=[
            f"{Path(path).name}: {count(len(sizes), unit)} under {layout.path}, "
            f"{count(sum(sizes.values()), 'example')}",
            f"Examples per {unit}: fewest {min(sizes.values()):,}, "
            f"median {median_low(sizes.values()):,}, most {max(sizes.values()):,}",
        ],
        clients=sizes,
        labels=label_counts,
        unit=unit,
        skipped=list(layout.skipped),
    )


def _by_reason(skipped: Mapping[str, str], where: str = "") -> dict[str, str]:
    reasons = dict.fromkeys(skipped.values())
    return {some([n for n in skipped if skipped[n] == why]) + where: why for why in reasons}


def _reworded(found: FileFinding, unit: str) -> FileFinding:
    """The same finding, with "split" for "client" if that is the `unit`."""
    summary, remedy = (re.sub(r"(?<= )client", unit, s) for s in (found.summary, found.remedy))
    return replace(found, summary=summary, remedy=remedy)


def _read(
    path: FilePath, group: str | None, store: IO[bytes], progress: bool
) -> tuple[Layout, list[Summary]]:
    with open_file(path) as file:
        layout = find_layout(file, group)
        with tqdm(
            total=len(layout.names) + 0.001,  # The shares of a client may add up to just over 1.
            bar_format="Reading: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]",
            delay=0.5,
            leave=False,
            disable=not progress or bool(os.environ.get("TQDM_DISABLE")),
        ) as bar:
            clients = scan(layout, store, bar.update)
            bar.n = bar.total  # A notebook keeps an unfinished bar on the screen, in red.
        return layout, clients
