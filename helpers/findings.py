"""What a diagnostic tool answers with: a report, and the findings in it.

A tool that has more to show makes a subclass of `Report`, and overrides its methods.
"""

import json
import textwrap
from base64 import b64encode
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]
EVIDENCE_SHOWN = 6


@dataclass(frozen=True)
class Finding:
    """One fault. An error is certain, a warning is a judgement, and a note needs no change."""

    code: str
    severity: Severity
    summary: str  # what is wrong
    evidence: list[str]  # what was measured, one fact per line
    remedy: str  # what to change

    @property
    def short_evidence(self) -> list[str]:
        hidden = len(self.evidence) - EVIDENCE_SHOWN
        if hidden <= 1:
            return self.evidence
        return [*self.evidence[:EVIDENCE_SHOWN], f"and {hidden:,} more"]

    @property
    def message(self) -> str:
        """The summary, the first lines of evidence and the remedy, as one paragraph."""
        evidence = f"Evidence: {'; '.join(self.short_evidence)}." if self.evidence else ""
        return " ".join(filter(None, [self.summary, evidence, self.remedy]))


@dataclass(frozen=True, repr=False, kw_only=True)
class Report:
    """What was found, checked and not checked. Print it, or show it in a notebook."""

    findings: list[Finding]
    checked: list[str]  # short names of the checks that ran
    not_checked: dict[str, str] = field(default_factory=dict)  # what was left out, and why
    headline: list[str] = field(default_factory=list)  # a title, then any further lines

    @property
    def ok(self) -> bool:
        """Whether something was checked, and there is no error and no warning."""
        return bool(self.checked) and all(found.severity == "note" for found in self.findings)

    @property
    def conclusion(self) -> str:
        counts = sorted(Counter(found.severity for found in self.findings).items())
        if counts:
            parts = [f"{n} {severity}" if n == 1 else f"{n} {severity}s" for severity, n in counts]
            return f"Found {', '.join(parts)}."
        if not self.checked:
            return "Nothing could be checked."
        if self.not_checked:
            return "The checks that ran found nothing, but not everything was checked."
        return "No findings."

    def picture(self) -> tuple[bytes, str] | None:
        """A PNG to show in a notebook, and its description for those who cannot see it."""
        return None

    def as_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "findings": [asdict(found) | {"message": found.message} for found in self.findings],
            "checked": self.checked,
            "not_checked": self.not_checked,
        }

    def to_json(self) -> str:
        """The whole report, with no list shortened."""
        return json.dumps(self.as_dict(), indent=2)

    @property
    def details(self) -> list[str]:
        """Lines of text to follow the headline. A notebook shows them folded."""
        return []

    def __repr__(self) -> str:
        lines = [*self.headline, *self.details]
        for found in self.findings:
            lines += ["", f"{found.severity.upper()} {found.code}", *_wrap("  ", found.summary)]
            lines += [line for fact in found.short_evidence for line in _wrap("    - ", fact)]
            lines += _wrap("  Remedy: ", found.remedy)
        lines += ["", *_wrap("Checked: ", ", ".join(self.checked))]
        for what, why in self.not_checked.items():
            lines += _wrap("Not checked: ", f"{what}, because {why}")
        return "\n".join(map(_printable, [*lines, self.conclusion])).lstrip("\n")

    def _repr_html_(self) -> str:
        from jinja2 import Template  # Only a notebook needs it.

        page = Path(__file__).with_name("_report.html").read_text("utf-8")
        template = Template(page, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        png, description = self.picture() or (b"", "")
        return template.render(report=self, png=b64encode(png).decode(), description=description)


def _wrap(start: str, paragraph: str) -> list[str]:
    indent = " " * len(start)
    return textwrap.wrap(
        paragraph, 96, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False
    )


def _printable(line: str) -> str:
    """No name from a user's file may reach a terminal as a control sequence."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
