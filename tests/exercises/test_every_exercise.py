"""For every exercise: the solution passes, the stub does not, and wrong answers are told why."""

import ast
import re
from functools import cache
from importlib import import_module
from pathlib import Path

import nbformat
import pytest

from clinic.exercises import all_exercises
from clinic.exercises.solutions import (
    CHECK,
    define,
    exercise_name,
    without_solution,
)
from clinic.grading.answers import needs, statements
from helpers._paths import NOTEBOOKS
from tests.exercises.attempts import ATTEMPTS

for file in sorted(Path(__file__).parent.glob("answers_*.py")):
    import_module(f"tests.exercises.{file.stem}")

# A patient's two exercises are tested in tests/patients.
EXERCISES = {name: e for name, e in all_exercises().items() if not e.on_call}
each_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES.values(), ids=lambda e: f"{e.lesson}-{e.name}"
)


@cache
def read(lesson):
    return nbformat.read(NOTEBOOKS / f"{lesson}.ipynb", 4).cells


def behind(exercise, edit=str, whole=False):
    """The statements that an answer needs, and the code cells that they are in."""
    cells = [c for c in read(exercise.lesson) if c.cell_type == "code"]
    [at] = [i for i, c in enumerate(cells) if exercise_name(c.source) == exercise.name]
    code = statements(edit(cell.source) for cell in cells)
    needed = needs(exercise.name, at, code, range(len(cells) * whole))
    return needed, [cells[statement.cell] for statement in needed]


def answer_of(exercise, edit=str):
    namespace = {"__name__": "answer"}
    define("\n".join(statement.code for statement in behind(exercise, edit)[0]), namespace)
    return namespace[exercise.name]


@each_exercise
def test_the_solution_passes(exercise):
    result = exercise.judge(answer_of(exercise))
    assert result, result


@each_exercise
def test_the_stub_is_not_attempted(exercise):
    assert exercise.judge(answer_of(exercise, without_solution)).status == "not attempted"


@each_exercise
def test_an_answer_that_returns_nothing_fails(exercise):
    assert exercise.judge(lambda *arguments: None).status == "failed"


@each_exercise
def test_it_has_two_wrong_answers_and_another_right_one(exercise):
    messages = [a.message for a in ATTEMPTS if a.exercise == exercise.name]
    assert None in messages
    assert len(set(messages) - {None}) >= 2


@pytest.mark.parametrize(
    "attempt", ATTEMPTS, ids=lambda a: f"{EXERCISES[a.exercise].lesson}-{a.answer.__name__}"
)
def test_the_verdict_on_an_attempt(attempt):
    result = EXERCISES[attempt.exercise].judge(attempt.answer)
    if attempt.message is None:
        assert result, result
    else:
        assert result.status == "failed"
        assert attempt.message in result.message, result


@each_exercise
def test_it_states_its_difficulty_minutes_and_hints_and_is_checked(exercise):
    cells = read(exercise.lesson)
    [at] = [i for i, c in enumerate(cells) if exercise_name(c.source) == exercise.name]
    task = cells[at - 1].source
    assert re.search(
        r"^### Exercise: .+\n\n\*Difficulty [●○]{3} · about \d+ minutes\*$", task, re.M
    )
    assert "<summary>Hint" in task
    assert CHECK.fullmatch(cells[at + 1].source)["name"] == exercise.name


@each_exercise
def test_it_is_defined_once_and_a_grader_can_skip_the_experiments(exercise):
    code = statements(c.source for c in read(exercise.lesson) if c.cell_type == "code")
    assert len([s for s in code if exercise.name in s.sets]) == 1
    tags = {tag for c in behind(exercise, whole=True)[1] for tag in c.metadata.get("tags", [])}
    assert not tags & {"nbval-ignore-output", "needs-tff"}


@each_exercise
def test_later_cells_call_the_answer_just_where_its_check_hands_it_on(exercise):
    cells = read(exercise.lesson)
    [at] = [i for i, c in enumerate(cells) if exercise_name(c.source) == exercise.name]
    later = [ast.parse(cell.source) for cell in cells[at + 2 :] if cell.cell_type == "code"]
    used = {node.id for tree in later for node in ast.walk(tree) if isinstance(node, ast.Name)}
    assert (exercise.name in used) == bool(CHECK.fullmatch(cells[at + 1].source)["use"])
