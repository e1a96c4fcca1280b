"""What `audit` answers with: the shared report and finding, with the clients added."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from helpers.findings import Finding, Report, Severity

CLIENTS_LISTED = 30  # Of more than this, the first and the last few are shown.


@dataclass(frozen=True)
class FileFinding(Finding):
    """A fault of one kind, with every client that has it."""

    clients: list[str]
    rows: list[tuple[str, int, str, int]] = field(default_factory=list)  # (id, row) of both copies


def finding(
    code: str, severity: Severity, summary: str, faults: Iterable[tuple[str, str]], remedy: str
) -> list[FileFinding]:
    """A finding from (client, evidence) pairs, or none if there are no pairs."""
    lines = [(client, f"{client!r}: {line}") for client, line in faults]
    clients, evidence = list(dict(lines)), [line for _, line in lines]
    return [FileFinding(code, severity, summary, evidence, remedy, clients)] if lines else []


@dataclass(frozen=True, repr=False, kw_only=True)
class FileReport(Report):
    """What a file holds and what is wrong with it. Print it, or show it in a notebook."""

    findings: list[FileFinding]  # type: ignore[assignment]
    clients: dict[str, int]  # examples by id, in string order
    labels: dict[str, Counter[int]]  # by id; empty if no feature looks like a label
    unit: str  # "client", or "split" in an ordinary training file
    skipped: list[str]  # the datasets and columns that were not read

    @property
    def details(self) -> list[str]:
        rows = [f"{i:7} {n:10,}  {client!r}" for i, (client, n) in enumerate(self.clients.items())]
        if len(rows) > CLIENTS_LISTED:
            rows[12:-3] = [f"{'...':>7} {'...':>10}  {len(rows) - 15:,} more"]
        return ["", "  index   examples  id, in string order", *rows]

    def picture(self) -> tuple[bytes, str]:
        from helpers.hdf5._audit.picture import draw  # Matplotlib is slow to import.

        faulty = {c for found in self.findings if found.severity != "note" for c in found.clients}
        png = draw(self.clients, faulty, self.labels, self.unit)
        return png, "The number of examples under each id and, if there are labels, their shares."

    def as_dict(self) -> dict[str, Any]:
        skipped = {"skipped": self.skipped} if self.skipped else {}
        return {"clients": self.clients} | super().as_dict() | skipped


def count(number: int, noun: str) -> str:
    """'1 client', '3,383 clients'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(values: Sequence[object], most: int = 6) -> str:
    """The first few values, quoted so that no name can pass for part of the message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
