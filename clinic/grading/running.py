"""Judge one notebook: run the student's cells, and only those of the course's that matter."""

import re

from clinic.exercises import Exercise, Result
from clinic.exercises.solutions import CHECK, code_cells, solution_cells
from clinic.grading.answers import cells_checking, course_names, needs, statements
from clinic.grading.submissions import Submission
from clinic.grading.supervisor import Supervisor

# Imports that are slow, and safe to make once for a whole class.
SHARED = re.compile(r"(from|import) (helpers|clinic|tensorflow|keras|matplotlib|pandas)\b(?!.*__)")
Verdicts = dict[str, tuple[Result, int]]  # by exercise, with the cell that holds the answer


def borrowed(notebook: Submission, exercise: Exercise, cell: int) -> list[str]:
    """What the answer in a cell takes from the course, and the worked solution does not."""
    worked = statements(code_cells(exercise.lesson))
    allowed = {
        n.rpartition(".")[2] for n in course_names(needs(exercise.name, len(worked), worked))
    }
    used = course_names(needs(exercise.name, cell, notebook.code))
    return sorted(name for name in used if name.rpartition(".")[2] not in allowed)


def _needed(notebook: Submission, exercise: Exercise) -> set[int]:
    """The cells that an exercise's answers need, or the solution that may stand in for them."""
    worked = statements([solution_cells(exercise.lesson).get(exercise.name, "")])
    also = {name for statement in worked for name in statement.reads}
    return {
        statement.cell
        for cell in notebook.answers(exercise.name) or [len(notebook.sources)]
        for statement in needs(exercise.name, cell, notebook.code, notebook.course_cells, also)
    }


def _checked(notebook: Submission, name: str) -> list[int]:
    """The cells after which an answer is judged: its checks, and an unchecked last version."""
    checks = cells_checking(name, notebook.code)
    return checks + [at for at in notebook.answers(name)[-1:] if at > max([-1, *checks])]


def _in_doubt(notebook: Submission, result: Result, skipped: set[int], stumbled: set[int]) -> bool:
    """Whether a skipped cell could be why an answer failed. `stumbled` cells missed a name."""
    code, name = notebook.code, result.exercise
    behind = [s for at in notebook.answers(name) for s in needs(name, at, code)]
    values = [s for s in behind if s.kind == "other"]
    ours = [s for s in values if s.cell in notebook.course_cells]
    missing = re.findall(r"name '(\w+)' is not defined", result.message)
    return result.status == "failed" and bool(
        any(s.cell in skipped and s.sets.intersection(missing) for s in code)
        or any(not name.isupper() for s in ours for name in s.sets)  # Constants never change.
        or (stumbled if values != ours else stumbled & {s.cell for s in behind})
    )


def judge(notebook: Submission, exercises: list[Exercise], supervisor: Supervisor) -> Verdicts:
    needed = {exercise.name: _needed(notebook, exercise) for exercise in exercises}
    checked = {name: _checked(notebook, name) for name in needed}
    every, course = set(range(len(notebook.sources))), notebook.course_cells
    first = {s.cell for s in notebook.code if "check" in s.sets}
    light = first.union(every - course, *needed.values(), *checked.values())
    worked = [source for lesson in notebook.lessons for source in code_cells(lesson)]
    job = {
        "sources": notebook.sources,
        "course": list(course),
        "needed": {name: list(cells) for name, cells in needed.items()},
        "checked": checked,
        "used": [found["name"] for found in map(CHECK.fullmatch, worked) if found and found["use"]],
        "imports": [s.code for s in notebook.code if s.cell in light and SHARED.match(s.code)],
    }
    verdicts = {name: (Result(name, "not attempted"), 0) for name in needed}
    for name in (name for name in needed if not notebook.answers(name)):
        verdicts[name] = Result(name, "failed", f"The notebook does not define `{name}`."), 0
    stumbled = set()

    def run(cells: set[int]) -> None:
        for event in supervisor.run(job | {"cells": sorted(cells)}, notebook.beside):
            if event.get("error", "").startswith("NameError") and event["cell"] not in course:
                stumbled.add(event["cell"])
            elif "result" in event and (name := event["result"]["exercise"]) in verdicts:
                if not verdicts[name][0] and event["result"]["status"] != "not attempted":
                    verdicts[name] = Result(**event["result"]), event["cell"]

    if every != course:
        run(light)
    doubted = [n for n in needed if _in_doubt(notebook, verdicts[n][0], every - light, stumbled)]
    above = set(range(max([0, *(at for name in doubted for at in checked[name])])))
    if above - light:  # Settle it the slow way, with nothing skipped.
        run(light | above)
    return verdicts
