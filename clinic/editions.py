"""A learner's saved copies: which are out of date, and their answers moved to the new edition."""

import re
from itertools import count
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from clinic import lessons
from clinic.exercises import all_exercises
from clinic.exercises.solutions import exercise_name, first_edition, without_solution
from clinic.grading.answers import Statement, statements

RETIRED = "## Your answers to exercises that this edition no longer sets"
NEEDS = "# Your answer below needs this, from your earlier copy."


def copies_in(folder: Path) -> dict[str, NotebookNode]:
    """The lessons in a folder, by name. One that cannot be read is named, and left alone."""
    copies = {}
    for path in filter(Path.exists, (folder / f"{n}.ipynb" for n in lessons.lesson_names())):
        try:
            copies[path.stem] = nbformat.reads(path.read_text("utf-8-sig"), 4)
        except (OSError, ValueError, TypeError, AttributeError, nbformat.ValidationError):
            print(f"{path} cannot be read. Rename it, and `clinic init` writes a new one.")
    return copies


def stamp(copy: NotebookNode) -> dict:
    """What `learner_copy` noted in a copy. The first release noted nothing."""
    return copy.metadata.get("clinic", {})


def out_of_date(copies: dict[str, NotebookNode]) -> list[str]:
    return [name for name, c in copies.items() if stamp(c).get("edition") != lessons.edition(name)]


def answers(lesson: str, copy: NotebookNode) -> dict[str, list[str]]:
    """For each exercise that the learner has written something for, the cells that hold it."""
    stubs = [lessons.digest(without_solution(cell)) for cell in first_edition(lesson).values()]
    given = {*stubs, *stamp(copy).get("cells", "").split()}
    code = [cell for cell in copy.cells if cell.cell_type == "code"]
    typed = [cell for cell in code if lessons.digest(cell.source) not in given]
    script = [cell.source for cell in typed if lessons.has_tag(cell, "patient")]
    others = [cell.source for cell in typed if cell.source not in script]
    found = {
        name: [cell for cell in others if re.search(rf"^[> ]*def {name}\b|^{name} *=", cell, re.M)]
        for name, exercise in all_exercises().items()
        if exercise.lesson == lesson and (stamp(copy) or name in first_edition(lesson))
    }
    return {name: cells for name, cells in (found | {"patient": script}).items() if cells}


def _statements(cells: list[NotebookNode]) -> list[Statement]:
    return statements(cell.source for cell in cells if cell.cell_type == "code")


def _carried(answer: list[str], old: NotebookNode, above: list[NotebookNode]) -> list[NotebookNode]:
    """An answer's cells, after the imports and helpers that it had in `old` and lacks `above`."""
    cells, had = [new_code_cell(source) for source in answer], _statements(old.cells)
    there = {name for statement in _statements(above + cells) for name in statement.sets}
    modules = {name for statement in had if statement.kind == "import" for name in statement.sets}
    needed: list[Statement] = []
    lacking: set[str] = set()
    while more := {n for s in _statements(cells) + needed for n in s.reads} - there - lacking:
        lacking |= more
        altered = lacking - modules  # as by `ORDER.sort()` or `COST[2] = 0`
        needed = [s for s in had if s.sets & lacking or re.split(r"[.\[]", s.code)[0] in altered]
    code = "\n".join(statement.code for statement in needed)
    return [new_code_cell(f"{NEEDS}\n{code}"), *cells] if needed else cells


def _tagged(copy: NotebookNode, tag: str) -> dict[str, str]:
    return {cell.get("id"): cell.source for cell in copy.cells if lessons.has_tag(cell, tag)}


def renew(path: Path, old: NotebookNode, tff: bool, seed: int) -> str:
    """Put the new edition in a copy's place, with its answers. Keep the copy, and say where."""
    lesson, written = path.stem, answers(path.stem, old)
    offers = "solution=True" in str(old)  # An instructor may have left the solutions out.
    new = lessons.learner_copy(lesson, tff, offers, stamp(old).get("seed", seed))
    if _tagged(old, "complaint") != _tagged(new, "complaint"):
        written = {}  # They were for a patient that the new edition does not deal.
    said = f"{path.name}: answers carried over: {', '.join(written) or 'none'}."
    script = _tagged(old, "patient") if written.pop("patient", None) else {}
    asked = {cell.id: exercise_name(cell.source) or "" for cell in lessons.worked(lesson).cells}
    cells: list[NotebookNode] = []
    for cell in new.cells:
        cell.source = script.get(cell.id, cell.source)
        answer = written.pop(asked.get(cell.id, ""), None)
        cells += _carried(answer, old, cells) if answer else [cell]
    cells += [new_markdown_cell(RETIRED)] if written else []
    for name, answer in written.items():
        cells += [*_carried(answer, old, cells), new_code_cell(f"check({name})")]
    new.cells = cells

    names = (path.parent / "earlier" / f"{lesson}_{number}.ipynb" for number in count(1))
    kept = next(name for name in names if not name.exists())
    kept.parent.mkdir(exist_ok=True)
    lessons.write_whole(kept, path.read_bytes())
    lessons.write_whole(path, lessons.relink(new, lessons.lesson_names()))
    return f"{said} The old file is now earlier/{kept.name}."
