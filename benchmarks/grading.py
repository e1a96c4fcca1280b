"""`clinic grade` on 30 submissions, beside executing each notebook whole."""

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
from clinic.store import execute

LESSON = "07_honest_windows"
STUDENTS = 30
AT_ONCE = min(os.cpu_count() or 1, 8)  # as many as the grader runs


def submission(student: int) -> NotebookNode:
    """Every third student has one answer wrong, and all leave a scratch cell behind."""
    notebook = lessons.unrun(LESSON, tff=False)
    answers = [cell for cell in notebook.cells if exercise_name(cell.source)]
    if student % 3 == 1:
        wrong = answers[student // 3 % len(answers)]
        wrong.source = SOLUTION.sub(r"\g<indent>return 0", wrong.source)
    notebook.cells.insert(len(notebook.cells) // 2, nbformat.v4.new_code_cell(f"print({student})"))
    return notebook


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name, "class"), Path(name, "grades.csv")
        for student in range(STUDENTS):
            (folder / str(student)).mkdir(parents=True)
            nbformat.write(submission(student), folder / str(student) / f"{LESSON}.ipynb")
        started = time.perf_counter()
        command = [sys.executable, "-m", "clinic", "grade", str(folder), "--out", str(out)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        graded = time.perf_counter() - started
        rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
        lost = sorted(int(row["student"]) for row in rows if row["points"] == "0")
        assert lost == list(range(1, STUDENTS, 3))

    started = time.perf_counter()
    execute(submission(0))
    one = time.perf_counter() - started
    whole = STUDENTS * one / AT_ONCE
    print(f"""## Grading

{STUDENTS} submissions of `{LESSON}`, each with a scratch cell, and a third with one wrong answer.
One notebook is executed whole. The time for the class is extrapolated from it, on the generous
assumption that {AT_ONCE} run side by side at full speed.

| Way | Seconds for the class | Ratio |
|---|---|---|
| Executing each notebook ({one:.0f} s each, extrapolated) | {whole:.0f} | 1 |
| `clinic grade` | {graded:.1f} | {whole / graded:.0f} times as fast |""")


if __name__ == "__main__":
    main()
