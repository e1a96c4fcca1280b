"""What the grading tests share: released lessons, which never change, and ways to hand them in."""

import csv
import json
import zipfile
from io import BytesIO

from clinic.cli import main
from clinic.exercises.solutions import SOLUTION, first_edition, without_solution
from tests.released.record import HERE


def released(lesson, **answers):
    """The code of a solved lesson as first released, with other answers, or None for the stub."""
    with zipfile.ZipFile(HERE / "workspace.zip") as workspace:
        cells = json.loads(workspace.read(f"{lesson}.ipynb"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    for name, answer in answers.items():
        worked = first_edition(lesson)[name]
        code[code.index(SOLUTION.sub(r"\g<body>", worked))] = answer or without_solution(worked)
    return code


def untouched(lesson):
    return released(lesson, **dict.fromkeys(first_edition(lesson)))


def notebook(sources):
    """A notebook that has no metadata at all."""
    return json.dumps({"cells": [{"cell_type": "code", "source": s} for s in sources]}).encode()


def zipped(files):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grade(place, *options):
    """Grade into grades.csv beside `place`. Returns each student's rows, by exercise."""
    out = place.parent / "grades.csv"
    assert main(["grade", str(place), "--out", str(out), *map(str, options)]) == 0
    marks = {}
    for row in rows_of(out):
        marks.setdefault(row["student"], {})[row["exercise"]] = row
    return marks


def passed(rows):
    return [name for name, row in rows.items() if row["points"] == row["max_points"]]


def totals(folder):
    return {row["student"]: row for row in rows_of(folder / "grades-totals.csv")}
