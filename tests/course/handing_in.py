"""What the grading tests share: notebooks as students leave them, and ways to hand them in."""

import csv
import json
import zipfile
from io import BytesIO

import pytest

from clinic import lessons
from clinic.cli import main
from clinic.exercises.solutions import SOLUTION, exercise_name
from clinic.grading import confinement

START = "00_start_here"
RIGHT = "def majority_share(y): return max(map(list(y).count, y)) / len(y)"
WRONG = "def majority_share(y): return 0"
UNCONFINED = ["--unconfined"] if confinement.why_unavailable() else []
needs_confinement = pytest.mark.skipif(bool(UNCONFINED), reason="needs Linux with Landlock")
# A lesson that has checks and no notebook. It imports nothing, so it is quick to grade.
EXAM = """
from clinic.exercises import call, exercise

@exercise("exam")
def first(answer):
    call(answer).expect(1)

@exercise("exam", points=2)
def second(answer):
    call(answer).expect(2)
"""
FIRST, SECOND = "def first(): return 1", "def second(): return 2"


def notebook(*sources, metadata=None):
    """A notebook with no cell ids, as a program or an old editor writes it."""
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return json.dumps({"cells": cells, "metadata": metadata or {}}).encode()


def answered(lesson, student=None, **answers):
    """A learner's copy with the worked solutions typed in, or else these answers."""
    copy = lessons.learner_copy(lesson, tff=False, student=student)
    worked = {cell.id: cell.source for cell in lessons.worked(lesson).cells}
    for cell in copy.cells:
        if name := exercise_name(worked.get(cell.id, "")):
            cell.source = answers.get(name, SOLUTION.sub(r"\g<body>", worked[cell.id]))
    return json.dumps(copy).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def marks_in(path):
    """Each student's rows, by exercise."""
    marks = {}
    for row in rows_of(path):
        marks.setdefault(row["student"], {})[row["exercise"]] = row
    return marks


def command(place, *options):
    """The words that grade `place` into grades.csv beside it."""
    out = place.parent / "grades.csv"
    return ["grade", str(place), "--out", str(out), *UNCONFINED, *map(str, options)]


def grade(place, *options):
    assert main(command(place, *options)) == 0
    return marks_in(place.parent / "grades.csv")


def grade_exam(folder, files, *options):
    write(write(folder, {"exam.py": EXAM}) / "in", files)
    return grade(folder / "in", "--checks", folder / "exam.py", *options)


def passed(rows):
    return [name for name, row in rows.items() if row["points"] == row["max_points"]]


def totals(folder):
    return {row["student"]: row for row in rows_of(folder / "grades-totals.csv")}


def feedback(folder, student):
    return (folder / "grades-feedback" / f"{student}.txt").read_text("utf-8")


def summary(folder):
    return (folder / "grades-summary.txt").read_text("utf-8")
