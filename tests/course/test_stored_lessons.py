"""The worked lessons keep the course's form, and nbval really guards them."""

import ast
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from clinic import lessons
from clinic.cli import main
from clinic.exercises import all_exercises
from clinic.exercises.solutions import (
    CHECK,
    SOLUTION,
    checked_in,
    code_cells,
    solution_cells,
)
from clinic.grading.answers import statements
from clinic.store import blemishes
from helpers._paths import ROOT

each_lesson = pytest.mark.parametrize("lesson", lessons.lesson_names())


def code_of(lesson):
    return [cell for cell in lessons.worked(lesson).cells if cell.cell_type == "code"]


@each_lesson
def test_it_was_run_from_the_top_and_is_clean(lesson):
    counts = [cell.execution_count for cell in code_of(lesson)]
    assert counts == list(range(1, len(counts) + 1))
    assert not blemishes(lessons.worked(lesson))


@each_lesson
def test_the_readme_gives_its_times_and_the_map_has_it(lesson):
    opening = lessons.worked(lesson).cells[0].source
    assert opening.startswith(f"# {lesson[:2]} · ")
    study, run = re.search(r"Study time: about (.+?)\. Run time: about (.+?)\.\*", opening).groups()
    [row] = re.findall(rf"^\|.*{lesson}.*", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert row.endswith(f"| {study} | {run} |")
    assert lesson[:2] == "00" or f"({lesson}.ipynb)" in str(lessons.worked("00_start_here"))


@each_lesson
def test_its_exercises_all_have_checks(lesson):
    names = checked_in(lesson)
    assert set(solution_cells(lesson)) <= set(names)
    checked = {e.name for e in all_exercises().values() if e.lesson == lesson}
    assert checked == set(names)
    assert len(names) >= (1 if lesson.startswith("00") else 2 if "on_call" in lesson else 3)


@each_lesson
def test_every_claim_is_named_and_every_ignored_output_has_one(lesson):
    for cell in code_of(lesson):
        claims = [node for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Assert)]
        assert all(claim.msg for claim in claims), cell.source
        assert claims or not lessons.has_tag(cell, "nbval-ignore-output"), cell.source


def test_the_exercises_are_the_pipeline():
    handed_on, in_tensorflow = 0, 0
    for lesson in lessons.lesson_names():
        handed_on += sum(bool(m and m["use"]) for m in map(CHECK.fullmatch, code_cells(lesson)))
        solutions = [SOLUTION.search(cell)["body"] for cell in solution_cells(lesson).values()]
        in_tensorflow += sum(bool(re.search(r"\b(tf|keras)\.", body)) for body in solutions)
    assert handed_on >= 24 and in_tensorflow >= 10


@each_lesson
def test_no_other_cell_depends_on_one_that_needs_tff(lesson):
    tff, plain = (
        statements([c.source for c in code_of(lesson) if lessons.has_tag(c, "needs-tff") == tagged])
        for tagged in (True, False)
    )
    only_with_tff = {n for s in tff for n in s.sets} - {n for s in plain for n in s.sets}
    assert not [statement.code for statement in plain if statement.reads & only_with_tff]


@pytest.mark.slow
def test_store_keeps_ids_and_refuses_a_warning(tmp_path, capsys):
    path = tmp_path / "lesson.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell("6 * 7", id="kept")]), path)
    assert main(["store", str(path)]) == 0
    [cell] = nbformat.read(path, 4).cells
    assert (cell.id, cell.metadata, cell.outputs[0].data) == ("kept", {}, {"text/plain": "42"})

    nbformat.write(new_notebook(cells=[new_code_cell("import warnings; warnings.warn('x')")]), path)
    before = path.read_bytes()
    assert main(["store", str(path)]) == 2
    assert "stderr" in capsys.readouterr().err and path.read_bytes() == before


@pytest.mark.slow
def test_breaking_a_helper_turns_nbval_red(tmp_path, monkeypatch):
    for folder in ("clinic", "helpers", "data", "notebooks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    loader = tmp_path / "helpers" / "data.py"
    loader.write_text(
        loader.read_text("utf-8").replace("return weather", "return weather[::2]"), "utf-8"
    )
    lesson = lessons.worked("00_start_here")
    lesson.cells = [cell for cell in lesson.cells if "examine()" not in cell.source]  # It is slow.
    nbformat.write(lesson, tmp_path / "lesson.ipynb")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-c",
        "pyproject.toml",
        "--nbval",
        tmp_path / "lesson.ipynb",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert (
        "Cell outputs differ" in done.stdout
        and "Cell execution caused an exception" not in done.stdout
    )
