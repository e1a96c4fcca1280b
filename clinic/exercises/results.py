"""The verdict on an answer, and how it is shown."""

import html
import sys
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["passed", "failed", "not attempted", "not checked"]
MARKS = {"passed": ("✓", "#009E73"), "failed": ("✗", "#C1272D")}


def _cell_number() -> int | None:
    """Which cell is running, or None outside IPython. IPython is slow to import."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell.execution_count if shell else None


@dataclass(frozen=True, repr=False)
class Result:
    """The verdict on one answer. It is true if the answer passed."""

    exercise: str
    status: Status
    message: str = ""
    details: dict[str, str] = field(default_factory=dict)
    footnote: str = ""

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        headline = f"{self.exercise}: {self.status}. {self.message}".strip()
        return "\n".join([headline, *self._rows(), self.footnote]).rstrip()

    def _rows(self) -> list[str]:
        return [f"  {label + ':':9} {value}" for label, value in self.details.items()]

    def _repr_html_(self) -> str:
        mark, colour = MARKS.get(self.status, ("○", "#767676"))
        rows, note = html.escape("\n".join(self._rows())), html.escape(self.footnote)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="border-left: 4px solid {colour}; '
            f'background: {colour}18; padding: 0.5em 0.8em">'
            f"<b>{mark} {self.exercise}: {self.status}.</b> {html.escape(self.message)}"
            + (f'<pre style="background: none; white-space: pre-wrap">{rows}</pre>' if rows else "")
            + (f'<div style="opacity: 0.7">{note}</div>' if note else "")
            + "</div>"
        )

    def show(self) -> None:
        """Print the verdict in a script, or display it in a notebook."""
        if _cell_number() is None:
            return print(self)
        from IPython.display import display

        display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)
        vars(self)["_shown_in"] = _cell_number()

    def _ipython_display_(self) -> None:
        if vars(self).get("_shown_in") != _cell_number():  # A last line must not show it again.
            self.show()
