"""One thing that is wrong with a file."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

Severity = Literal["error", "warning", "note"]
EVIDENCE_SHOWN = 6


@dataclass(frozen=True)
class Finding:
    """A fault of one kind, with every client that has it.

    An error is certain. A warning is a judgement from the values. A note needs no change.
    """

    code: str
    severity: Severity
    clients: list[str]
    summary: str
    evidence: list[str]
    remedy: str
    rows: list[tuple[str, int, str, int]] = field(default_factory=list)  # (id, row) of both copies

    def speaking_of(self, unit: str) -> "Finding":
        """The same finding, with "split" for "client" if that is the `unit`."""
        summary, remedy = (re.sub(r"(?<= )client", unit, s) for s in (self.summary, self.remedy))
        return replace(self, summary=summary, remedy=remedy)

    @property
    def short_evidence(self) -> list[str]:
        hidden = len(self.evidence) - EVIDENCE_SHOWN
        if hidden <= 1:
            return self.evidence
        return [*self.evidence[:EVIDENCE_SHOWN], f"and {hidden:,} more"]

    @property
    def message(self) -> str:
        """The summary, the first of the evidence and the remedy, as one paragraph."""
        return f"{self.summary} Evidence: {'; '.join(self.short_evidence)}. {self.remedy}"


def finding(
    code: str, severity: Severity, summary: str, evidence: dict[str, str], remedy: str
) -> list[Finding]:
    """A finding from a line of evidence for each client, or none if there is no evidence."""
    lines = [f"{client!r}: {line}" for client, line in evidence.items()]
    return [Finding(code, severity, list(evidence), summary, lines, remedy)] if lines else []
