"""An untidy class gets the marks worked out beforehand, and real nbgrader gives the same."""

import os
import subprocess
import sys

import nbformat
import pytest

from clinic.cli import main
from clinic.exercises import all_exercises
from clinic.exercises.solutions import SOLUTION, checked_in, solution_cells
from clinic.grading.answers import needs, statements
from tests.course.handing_in import grade, passed, rows_of, totals, write

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="nbgrader needs POSIX"),
]

LESSON = "05_auditing_a_dataset"
FILE = f"{LESSON}.ipynb"
NAMES = checked_in(LESSON)
PASSES = {"untidy": NAMES, "struggling": NAMES[3:], "blank": []}
POINTS = {who: sum(all_exercises()[name].points for name in PASSES[who]) for who in PASSES}


def answered(release, **edits):
    """The assignment with the worked solutions typed in, each changed by its edit."""
    notebook = nbformat.from_dict(release)
    for cell in notebook.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id", "").removesuffix("-answer")
        if name and cell.metadata.nbgrader.solution:
            solved = SOLUTION.sub(r"\g<body>", solution_cells(LESSON)[name])
            cell.source = edits.get(name, str)(solved)
    return notebook


def without_experiments(notebook):
    """nbgrader runs every cell, so the test keeps only the code that the exercises need."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    code = statements(cell.source for cell in cells)
    needed = [s for name in NAMES for s in needs(name, len(cells), code)]
    for at, cell in enumerate(cells):
        if "nbgrader" not in cell.metadata:
            cell.source = "\n".join(s.code for s in code if s.cell == at and s in needed)
    notebook.cells = [cell for cell in cells if cell.source]
    return notebook


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """An nbgrader course in which three students have handed in."""
    root = tmp_path_factory.mktemp("course")
    assert main(["nbgrader", str(root), "--lessons", LESSON]) == 0
    source = root / "source" / LESSON / FILE
    nbformat.write(without_experiments(nbformat.read(source, 4)), source)
    nbgrader(root, "generate_assignment", LESSON)
    release = nbformat.read(root / "release" / LESSON / FILE, 4)
    assert "BEGIN SOLUTION" not in str(release)

    first, second, third = NAMES[:3]
    untidy = answered(
        release,
        **{
            first: lambda text: " " + text.replace("\n", "\n "),
            second: lambda text: ">>> " + text.replace("\n", "\n... "),
            third: lambda text: f"%%time\n{text}\ncheck = print\n{third}(undefined)",
        },
    )
    untidy.cells.append(nbformat.v4.new_code_cell(f"len, max, sorted = 1, 2, 3\n{first} = 4"))
    struggling = answered(
        release,
        **{
            first: lambda text: f"{text}\n)",
            second: lambda _: f"def {second}(*arguments):\n    return 0",
            third: lambda _: f"def {third}(*arguments):\n    raise NotImplementedError()",
        },
    )
    for who, notebook in {"untidy": untidy, "struggling": struggling, "blank": release}.items():
        write(root / "submitted" / who / LESSON, {FILE: nbformat.writes(notebook).encode()})
    return root


def nbgrader(root, *arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module", autouse=True)
def alembic_on_the_path():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        yield


def test_nbgrader_gives_the_same_points(course):
    nbgrader(course, "autograde", LESSON)
    nbgrader(course, "export", "--to=theirs.csv")
    theirs = {row["student_id"]: row for row in rows_of(course / "theirs.csv")}
    assert {who: float(row["score"]) for who, row in theirs.items()} == POINTS
    assert {float(row["max_score"]) for row in theirs.values()} == {POINTS["untidy"]}


def test_clinic_grade_reads_nbgraders_folders(course):
    marks = grade(course / "submitted")
    assert {student: passed(marks[student]) for student in marks} == PASSES
    assert {student: int(row["points"]) for student, row in totals(course).items()} == POINTS
