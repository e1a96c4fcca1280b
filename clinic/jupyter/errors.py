"""An IPython extension that explains a lesson's everyday errors. Others keep their tracebacks."""

import json
import os
import traceback
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from symtable import symtable
from typing import Any

from helpers._paths import NOTEBOOKS

NOTEBOOK = Path(os.environ.get("JPY_SESSION_NAME", ""))  # if the server has named it
CATCH_UP = """This needs a cell above, which has not run to its end since the kernel started.
Click here, choose Run ▸ Run All Above Selected Cell, and then run this cell again."""
UNFINISHED = "A cell above was interrupted. Run it again, to its end. It starts:\n    {}"
CLAIM = """If you changed a setting, the claim is not true for your value. If you did not, cells may
have run twice or out of order: choose Kernel ▸ Restart Kernel and Run up to Selected Cell."""


def _code_cells(path: Path) -> list[dict[str, Any]]:
    with suppress(OSError, ValueError):
        cells = json.loads(path.read_bytes())["cells"]
        return [c | {"source": "".join(c["source"])} for c in cells if c["cell_type"] == "code"]
    return []


def _defines(source: str, name: str | None) -> bool:
    with suppress(SyntaxError, KeyError):
        symbol = symtable(source, "cell", "exec").lookup(name or "")
        return symbol.is_assigned() or symbol.is_imported()
    return False


def _is_claim(line: str) -> bool:
    """Whether an `assert` is in one of the course's lessons, or in a cell that is as it came."""
    from clinic.copies import read_copy  # It is too slow to import at every start of a kernel.

    given = [cell for path in NOTEBOOKS.glob("*.ipynb") for cell in _code_cells(path)]
    with suppress(OSError, ValueError):
        copy = read_copy(NOTEBOOK.read_bytes(), NOTEBOOK.name)
        given += [cell for cell in copy.notebook.cells if not copy.touched(cell)]
    return any(line in map(str.strip, cell["source"].splitlines()) for cell in given)


def explain(error: BaseException, states: dict[Any, str]) -> list[str]:
    """What to show in place of a traceback, if anything. `states` is each cell's latest run."""
    if isinstance(error, KeyboardInterrupt):
        return ["Interrupted. Run this cell again. A long training goes on from where it was."]
    cells = _code_cells(NOTEBOOK)
    above = list(takewhile(lambda cell: states.get(cell.get("id")) != "running", cells))
    tags = cells[len(above)]["metadata"].get("tags", []) if above != cells else []
    said, waiting = f"{type(error).__name__}: {error}", []
    for cell in above:
        if (state := states.get(cell.get("id"))) == "KeyboardInterrupt":
            waiting.append(UNFINISHED.format(cell["source"].strip().partition("\n")[0]))
        elif state != "done" and type(error) is NameError and _defines(cell["source"], error.name):
            return [said, CATCH_UP]
    if "raises-exception" in tags and not isinstance(error, NameError):
        return [said, "The lesson raises this error on purpose. Read it, and go on."]
    frames = traceback.extract_tb(error.__traceback__)[1:]  # The first is IPython's own.
    line = frames[0].line or ""
    is_assert = isinstance(error, AssertionError) and (len(frames) == 1 or "np.testing." in line)
    if is_assert and _is_claim(line):
        return [f"A claim does not hold: {str(error).strip() or line}", *(waiting or [CLAIM])]
    if "reveal" in tags:
        return [said, *(waiting or ["The traceback is hidden, because this code gives an answer."])]
    # The error may be the learner's own, so keep where it happened.
    return [f"{said}\n    in {frames[-1].name}: {frames[-1].line}", *waiting] if waiting else []


def load_ipython_extension(shell: Any) -> None:
    states: dict[Any, str] = {}  # by cell id: "running", "done", or the name of its error

    def finish(run: Any) -> None:
        states[run.info.cell_id] = "done" if run.success else type(run.error_in_exec).__name__

    def show(shell: Any, kind: type, error: Any, trace: Any, tb_offset: int | None = None) -> None:
        if lines := explain(error, states):
            error._render_traceback_ = lambda: lines  # IPython's hook for an error's own display
        shell.showtraceback((kind, error, trace), running_compiled_code=True)

    shell.events.register("pre_run_cell", lambda cell: states.update({cell.cell_id: "running"}))
    shell.events.register("post_run_cell", finish)
    shell.set_custom_exc((Exception, KeyboardInterrupt), show)
