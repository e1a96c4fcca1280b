"""Patients go out by a roster, and come back to `grade`, `progress` and nbgrader."""

import nbformat
import pytest

from clinic import lessons
from clinic.classroom import assignment
from clinic.cli import main
from clinic.exercises.solutions import checked_in
from clinic.patients.bedside import script
from clinic.patients.dealing import LESSONS, PART_OF, deal
from clinic.patients.roster import seed_of
from tests.course.handing_in import grade, passed, totals, write

PART = "federated"
LESSON = LESSONS[PART]
[REPAIR] = set(checked_in(LESSON)) - {DIAGNOSIS := f"{PART}_diagnosis"}


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    root = write(
        tmp_path_factory.mktemp("ward"), {"roster.txt": b"Ann Lee\nBo Kim\nCy Oh\nDi Wu\n"}
    )
    options = ["--lessons", LESSON, "--roster", str(root / "roster.txt")]
    assert main(["handout", str(root / "out"), *options]) == 0
    return root


def copy_of(handout, student, *solved):
    """A student's copy, with the cells of some tags taken from the instructor's solved one."""
    mine, theirs = (
        nbformat.read(handout / folder / student / f"{LESSON}.ipynb", 4)
        for folder in ("out", "out/solutions")
    )
    for cell, other in zip(mine.cells, theirs.cells, strict=True):
        if any(lessons.has_tag(cell, tag) for tag in solved):
            cell.source = other.source
    return nbformat.writes(mine).encode()


@pytest.mark.slow
def test_repair_and_diagnosis_earn_apart_and_a_borrowed_patient_is_flagged(handout, capsys):
    download = {
        "leeann_1_11_a.ipynb": copy_of(handout, "Ann Lee", "diagnosis"),
        "kimbo_2_12_a.ipynb": copy_of(handout, "Ann Lee", "patient", "diagnosis"),
        "ohcy_3_13_a.ipynb": copy_of(handout, "Cy Oh"),
    }
    marks = grade(write(handout / "in", download), "--roster", handout / "roster.txt")
    assert {student: set(passed(marks[student])) for student in marks} == {
        "leeann": {DIAGNOSIS},
        "kimbo": {REPAIR, DIAGNOSIS},
        "ohcy": set(),
        "Di Wu": set(),
    }
    assert marks["ohcy"][REPAIR]["message"] == "not attempted."
    assert [name for name, row in totals(handout).items() if row["flagged"] != "0"] == ["kimbo"]
    said = capsys.readouterr().out
    assert f"patient {seed_of('Ann Lee')} (Ann Lee's), and should be {seed_of('Bo Kim')}" in said
    assert "Di Wu: nothing was handed in" in said


@pytest.mark.slow
def test_progress_marks_a_patient_of_any_number(tmp_path, capsys):
    assert main(["patient", PART, str(tmp_path), "--seed", "7", "--solved"]) == 0
    assert main(["progress", str(tmp_path)]) == 0
    assert f"2 of 2 exercises pass, in {tmp_path}" in capsys.readouterr().out


@pytest.mark.parametrize("lesson", [name for name in lessons.lesson_names() if name in PART_OF])
def test_nbgrader_gets_one_seeds_patient_and_both_checks(lesson):
    part, cells = PART_OF[lesson], assignment(lesson, tff=False, seed=7).cells
    assert [c.source for c in cells if lessons.has_tag(c, "patient")] == script(part, deal(part, 7))
    graded = [c.metadata.nbgrader for c in cells if c.metadata.get("nbgrader", {}).get("grade")]
    assert [role.grade_id for role in graded] == checked_in(lesson)
    assert sorted(role.points for role in graded) == [2, 3]
