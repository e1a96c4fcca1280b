"""`clinic grade` on 30 submissions, beside `nbgrader autograde`, which runs each notebook whole."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from clinic import lessons
from clinic.exercises.solutions import SOLUTION, exercise_name

LESSON = "07_honest_windows"
STUDENTS = 30
AT_ONCE = min(os.cpu_count() or 1, 8)  # as many as the grader runs


def answered(copy: NotebookNode, student: int) -> NotebookNode:
    """Every third student has one answer wrong, and all leave a scratch cell behind."""
    worked = {c.id: c.source for c in lessons.worked(LESSON).cells if exercise_name(c.source)}
    for at, cell in enumerate(cell for cell in copy.cells if cell.id in worked):
        is_wrong = student % 3 == 1 and at == student // 3 % len(worked)
        body = r"\g<indent>return 0" if is_wrong else r"\g<body>"
        cell.source = SOLUTION.sub(body, worked[cell.id])
    copy.cells.insert(len(copy.cells) // 2, nbformat.v4.new_code_cell(f"print({student})"))
    return copy


def seconds(folder: Path, command: str) -> float:
    started = time.perf_counter()
    path = {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    words = [sys.executable, "-m", *command.split()]
    subprocess.run(words, cwd=folder, env=os.environ | path, check=True, capture_output=True)
    return time.perf_counter() - started


def hand_in(folder: Path, notebook: NotebookNode) -> None:
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / f"{LESSON}.ipynb")


def time_clinic(folder: Path) -> float:
    for student in range(STUDENTS):
        copy = lessons.learner_copy(LESSON, tff=False)
        hand_in(folder / "class" / str(student), answered(copy, student))
    took = seconds(folder, "clinic grade class --out grades.csv")
    rows = csv.DictReader((folder / "grades.csv").read_text("utf-8-sig").splitlines())
    lost = sorted(int(row["student"]) for row in rows if row["points"] == "0")
    assert lost == list(range(1, STUDENTS, 3))
    return took


def time_nbgrader(folder: Path) -> float:
    """For one submission, less the time that nbgrader takes to start."""
    seconds(folder, f"clinic nbgrader . --lessons {LESSON}")
    seconds(folder, f"nbgrader generate_assignment {LESSON}")
    copy = nbformat.read(folder / "release" / LESSON / f"{LESSON}.ipynb", 4)
    hand_in(folder / "submitted" / "0" / LESSON, answered(copy, 0))
    whole = seconds(folder, f"nbgrader autograde {LESSON}")
    start = seconds(folder, f"nbgrader autograde {LESSON}")  # It skips what it has graded.
    seconds(folder, "nbgrader export --to=theirs.csv")
    [row] = csv.DictReader((folder / "theirs.csv").read_text().splitlines())
    assert row["score"] == row["max_score"]
    return whole - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        graded, one = time_clinic(Path(name)), time_nbgrader(Path(name))
    whole = STUDENTS * one / AT_ONCE
    print(f"""## Grading

{STUDENTS} submissions of `{LESSON}`, each with a scratch cell, and a third with one wrong answer.
nbgrader grades one of them. Its time for the class is extrapolated from that, on the generous
assumption that {AT_ONCE} run side by side at full speed.

| Way | Seconds for the class | Ratio |
|---|---|---|
| `nbgrader autograde` ({one:.0f} s each, extrapolated) | {whole:.0f} | 1 |
| `clinic grade`, confined | {graded:.1f} | {whole / graded:.0f} times as fast |""")


if __name__ == "__main__":
    main()
