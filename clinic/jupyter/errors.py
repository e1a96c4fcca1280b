"""An IPython extension that says in a line or two what the everyday errors of a lesson mean.

Any other error keeps its traceback, since reading those is part of the course.
"""

import json
import os
import re
import traceback
from pathlib import Path
from typing import Any

CATCH_UP = """This needs a cell above, which has not run since the kernel started. To catch up,
click here, choose Run ▸ Run All Above Selected Cell, and then run this cell again."""
INTERRUPTED = "Interrupted. Run this cell again. A long training goes on from where it was."
UNFINISHED = "A cell above was interrupted. Run it again, to its end. It starts:\n    {}"
CLAIM = """If you changed a setting, you have found where it stops being true: put it back.
If not, cells may have run twice or out of order. Choose
Kernel ▸ Restart Kernel and Run up to Selected Cell."""
ON_PURPOSE = "The lesson raises this error on purpose. Read it, and go on to the next cell."


def _saved_cells() -> list[dict[str, Any]]:
    """The code cells of this kernel's notebook as last saved, if the server has named the file."""
    try:
        cells = json.loads(Path(os.environ["JPY_SESSION_NAME"]).read_bytes())["cells"]
    except (KeyError, OSError, ValueError):
        return []
    return [cell for cell in cells if cell["cell_type"] == "code"]


class Explainer:
    def __init__(self) -> None:
        self.started: list[str | None] = [None]  # the ids of the cells run, the latest last
        self.unfinished: dict[str | None, str] = {}  # each interrupted cell's first line, by id
        self.first_line = ""

    def begin(self, cell: Any) -> None:
        self.started.append(cell.cell_id)
        self.unfinished.pop(cell.cell_id, None)
        self.first_line = cell.raw_cell.strip().partition("\n")[0]

    def explain(self, error: BaseException) -> list[str] | None:
        """The lines to show in place of a traceback."""
        cells, this = _saved_cells(), self.started[-1]
        here = next((i for i, cell in enumerate(cells) if cell.get("id") == this), len(cells))
        skipped = [cell for cell in cells[:here] if cell.get("id") not in self.started]
        frames = traceback.extract_tb(error.__traceback__)[1:]  # The first is IPython's own.
        said = f"{type(error).__name__}: {error}"
        if isinstance(error, KeyboardInterrupt):
            self.unfinished[this] = self.first_line
            return [INTERRUPTED]
        if isinstance(error, NameError):
            if any(error.name in re.findall(r"\w+", "".join(cell["source"])) for cell in skipped):
                return [said, CATCH_UP]
        elif cells[here:] and "raises-exception" in cells[here]["metadata"].get("tags", []):
            return [said, ON_PURPOSE]
        above = [cell.get("id") for cell in cells[:here]]
        waiting = [UNFINISHED.format(start) for id, start in self.unfinished.items() if id in above]
        line = frames[0].line or ""
        if isinstance(error, AssertionError) and (len(frames) == 1 or "np.testing." in line):
            return [f"A claim does not hold: {str(error).strip() or line}", *(waiting or [CLAIM])]
        if waiting:  # The error may be the learner's own, so keep where it happened.
            return [f"{said}\n    in {frames[-1].name}: {frames[-1].line}", *waiting]
        return None


def load_ipython_extension(shell: Any) -> None:
    explainer = Explainer()

    def show(shell: Any, kind: type, error: Any, trace: Any, tb_offset: int | None = None) -> None:
        if lines := explainer.explain(error):
            error._render_traceback_ = lambda: lines  # IPython's hook for an error's own display
        shell.showtraceback((kind, error, trace), running_compiled_code=True)

    shell.events.register("pre_run_cell", explainer.begin)
    shell.set_custom_exc((Exception, KeyboardInterrupt), show)
