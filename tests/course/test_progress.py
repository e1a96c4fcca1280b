"""Lesson 00's view of a whole workspace."""

import os
import re

import nbformat
import pytest

from clinic import lessons
from clinic.cli import main
from clinic.exercises.solutions import checked_in, worked_solution
from clinic.parts.start import progress

START, FIRST, SECOND = lessons.lesson_names()[:3]
TOTAL = sum(len(checked_in(lesson)) for lesson in lessons.lesson_names())


@pytest.fixture
def shown(tmp_path, monkeypatch):
    main(["init", str(tmp_path), "--no-tff"])
    monkeypatch.chdir(tmp_path)

    def shown():
        texts = []
        monkeypatch.setattr(progress, "display", lambda markdown: texts.append(markdown.data))
        progress.show_progress()
        return texts[0]

    return shown


def answer(lesson, name, source):
    notebook = nbformat.read(f"{lesson}.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    next(cell for cell in code if f"def {name}(" in cell.source).source = source
    nbformat.write(notebook, f"{lesson}.ipynb")


def next_exercise(text):
    name, file, cell = re.search(r"Next: \[(\w+)\]\((\S+)#cell-id=(\S+) ", text).groups()
    [task] = [c for c in nbformat.read(file, 4).cells if c.id == cell]
    assert name in task.source
    return name


def test_a_new_workspace_points_to_the_first_exercise_and_runs_nothing(shown, monkeypatch):
    monkeypatch.delattr(progress, "grade_class")
    assert f"**0 of {TOTAL} exercises pass.**" in shown()
    assert next_exercise(shown()) == checked_in(START)[0]
    assert "clinic update" not in shown()


@pytest.mark.slow
def test_it_checks_the_saved_answers_and_goes_on_from_the_latest(shown):
    solved, following = checked_in(SECOND)[:2]
    answer(START, wrong := checked_in(START)[0], f"def {wrong}(*given):\n    return -1")
    answer(SECOND, solved, worked_solution(SECOND, solved))
    os.utime(f"{SECOND}.ipynb", (1000, 1000))  # Lesson 00 is always saved last, to run this.
    text = shown()
    assert f"**1 of {TOTAL} exercises pass.**" in text
    assert re.findall(r'\[([✓✗])\]\(\S+ "(\w+)"', text) == [("✗", wrong), ("✓", solved)]
    assert next_exercise(text) == following
