"""The worked solutions, which live in the notebooks between nbgrader's two markers."""

import json
import linecache
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from symtable import symtable
from typing import Any

from helpers._paths import NOTEBOOKS

CHECK = re.compile(r"check\((?P<name>\w+)(?P<use>, use=True)?\)")  # an exercise's third cell
SOLUTION = re.compile(
    r"^(?P<indent> *)### BEGIN SOLUTION\n(?P<body>.*?)\n *### END SOLUTION$", re.M | re.S
)
HOMES: dict[str, Path] = {}  # for a lesson of an instructor's own, the folder of its checks


def exercise_name(source: str) -> str | None:
    """The function whose body a cell asks for, or None if the cell is not an exercise."""
    solution = SOLUTION.search(source)
    return re.findall(r"^def (\w+)", source[: solution.start()], re.M)[-1] if solution else None


def without_solution(source: str) -> str:
    return SOLUTION.sub(r"\g<indent>raise NotImplementedError  # Write your answer here.", source)


def lesson_file(lesson: str) -> Path | None:
    """A worked lesson: the course's, or one beside its checks or in their handout's solutions."""
    folders = [HOMES[lesson] / "solutions", HOMES[lesson]] if lesson in HOMES else [NOTEBOOKS]
    return next((path for f in folders if (path := f / f"{lesson}.ipynb").exists()), None)


def code_cells(lesson: str, tag: str = "") -> list[str]:
    """A worked lesson's code, or that with a tag. There is none if it is not to be found."""
    cells = json.loads(path.read_bytes())["cells"] if (path := lesson_file(lesson)) else []
    tagged = [cell for cell in cells if not tag or tag in cell["metadata"].get("tags", [])]
    return ["".join(cell["source"]) for cell in tagged if cell["cell_type"] == "code"]


def checked_in(lesson: str) -> list[str]:
    """The exercises that a lesson sets, in order, a patient's repair among them."""
    return [match["name"] for source in code_cells(lesson) if (match := CHECK.fullmatch(source))]


def solution_cells(lesson: str) -> dict[str, str]:
    """The cells that hold a lesson's worked solutions, by exercise."""
    return {name: source for source in code_cells(lesson) if (name := exercise_name(source))}


def names_above(lesson: str, name: str) -> set[str]:
    """The names that a lesson's cells define before the check of an exercise."""
    names: set[str] = set()
    for source in takewhile(lambda cell: not cell.startswith(f"check({name}"), code_cells(lesson)):
        with suppress(SyntaxError):  # IPython's own syntax defines nothing that an answer needs.
            symbols = symtable(source, lesson, "exec").get_symbols()
            names |= {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    return names


def worked_solution(lesson: str, name: str) -> str:
    cells = solution_cells(lesson)
    of_patient = code_cells(lesson, "patient") + code_cells(lesson, "diagnosis")
    if any(f"def {name}(" in source for source in of_patient):
        raise ValueError("Each patient is different, so none has a worked solution: case.hint()")
    if name not in cells:
        raise ValueError(f"The course has no worked solution for `{name}`.")
    return SOLUTION.sub(r"\g<body>", cells[name])


def show_solution(lesson: str, name: str) -> None:
    from IPython.display import Markdown, display  # IPython is slow to import.

    display(Markdown(f"**One solution**\n\n```python\n{worked_solution(lesson, name)}\n```"))


def define(source: str, namespace: dict[str, Any]) -> None:
    """Run code so that tracebacks, `inspect` and TensorFlow's tracing can read its source."""
    file = f"<course code {hash(source):x}>"
    linecache.cache[file] = (len(source), None, f"{source}\n".splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), namespace)


def stand_in(lesson: str, name: str, namespace: dict[str, Any], answer: Any) -> None:
    """Define the worked solution in a notebook's `namespace`, in the place of `answer`."""
    define(worked_solution(lesson, name), namespace)
    namespace[name].stands_in_for = answer
    namespace.setdefault(f"_stand_ins_for_{name}", []).append(namespace[name])


def _refuse(*arguments: Any, **named: Any) -> None:
    raise RuntimeError("it calls the course's solution, which only stands in for yours")


@contextmanager
def on_its_own(name: str, answer: Any, namespace: dict[str, Any]) -> Iterator[None]:
    """While an answer is judged, its name means the answer, and it cannot call its stand-in."""
    with ExitStack() as undo:
        if not is_yours(namespace.get(name)):  # A recursive answer would find the solution here.
            undo.callback(namespace.update, {name: namespace[name]})
            namespace[name] = answer
        for solution in namespace.get(f"_stand_ins_for_{name}", []):
            if hasattr(solution, "__code__"):
                undo.callback(setattr, solution, "__code__", solution.__code__)
                solution.__code__ = _refuse.__code__
        yield


def own(answer: Any) -> Any:
    """The learner's function, even if the worked solution has taken over its name."""
    return getattr(answer, "stands_in_for", answer)


def is_yours(answer: Any) -> bool:
    """Whether the function that a lesson goes on with is the learner's own."""
    return own(answer) is answer
