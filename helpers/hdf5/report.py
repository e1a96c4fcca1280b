"""The result of an audit, for a terminal, a program and a notebook."""

import json
import textwrap
from collections import Counter
from dataclasses import asdict, dataclass, field
from statistics import median_low

from helpers.hdf5._wording import count, some
from helpers.hdf5.findings import Finding

CLIENTS_LISTED = 30  # Of more than this, the first and the last few are shown.


@dataclass(frozen=True, repr=False)
class Report:
    """What a file holds and what is wrong with it. Print it, or show it in a notebook."""

    file: str
    group: str  # that holds the clients
    clients: dict[str, int]  # examples by id, in string order
    findings: list[Finding]
    labels: dict[str, Counter[int]]  # by id; empty if no feature looks like a label
    unit: str = "client"  # or "split", in an ordinary training file
    skipped: list[str] = field(default_factory=list)  # its datasets that hold no examples

    @property
    def ok(self) -> bool:
        """Whether there is no error and no warning."""
        return all(finding.severity == "note" for finding in self.findings)

    def to_json(self) -> str:
        """Every client and all the evidence, with nothing summarised."""
        findings = [{**asdict(finding), "message": finding.message} for finding in self.findings]
        whole = {"clients": self.clients, "findings": findings}
        return json.dumps(whole | ({"skipped": self.skipped} if self.skipped else {}), indent=2)

    def __repr__(self) -> str:
        lines = [*self._headline(), "", "  index   examples  id, in string order"]
        lines += [f"{i:>7} {examples:>10}  {client}" for i, client, examples in self._listing()]
        for finding in self.findings:
            clients = count(len(finding.clients), self.unit)
            lines += ["", f"{finding.severity.upper()} {finding.code} ({clients})"]
            lines += _wrap(finding.summary, "  ")
            lines += [line for item in finding.short_evidence for line in _wrap(item, "    - ")]
            lines += _wrap(finding.remedy, "  Remedy: ")
        return "\n".join(map(_printable, [*lines, "", self._verdict()]))

    def _headline(self) -> list[str]:
        sizes = list(self.clients.values())
        return [
            f"{self.file}: {count(len(sizes), self.unit)} under {self.group}, "
            f"{count(sum(sizes), 'example')}",
            f"Examples a {self.unit}: fewest {min(sizes):,}, median {median_low(sizes):,}, "
            f"most {max(sizes):,}",
            *[f"Not audited, having no row an example: {some(self.skipped)}"] * bool(self.skipped),
        ]

    def _listing(self) -> list[tuple[str, str, str]]:
        rows = [(str(i), repr(c), f"{n:,}") for i, (c, n) in enumerate(self.clients.items())]
        if len(rows) > CLIENTS_LISTED:
            rows[12:-3] = [("...", f"{len(rows) - 15:,} more", "...")]
        return rows

    def _verdict(self) -> str:
        counted = Counter(finding.severity for finding in self.findings)
        parts = [count(number, severity) for severity, number in sorted(counted.items())]
        return f"Found {', '.join(parts)}." if parts else "No findings."

    def _repr_html_(self) -> str:
        from helpers.hdf5._audit import page  # Matplotlib is slow to import.

        picture = page.picture(self.clients, self.findings, self.labels, self.unit)
        return page.html(self._headline(), picture, self._listing(), self._verdict(), self.findings)


def _wrap(paragraph: str, start: str) -> list[str]:
    lines = textwrap.wrap(paragraph, 96 - len(start), break_on_hyphens=False)
    return [(" " * len(start) if index else start) + line for index, line in enumerate(lines)]


def _printable(line: str) -> str:
    """No name from a file may reach a terminal as a control sequence."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
