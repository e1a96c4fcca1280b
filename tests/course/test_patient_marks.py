"""Patients go out by a roster, and come back to `grade` and nbgrader."""

import json
import re
import zipfile

import nbformat
import pytest

from clinic import lessons
from clinic.classroom import assignment
from clinic.cli import main
from clinic.exercises.solutions import checked_in
from clinic.parts import all_parts, on_call_lessons
from clinic.patients import deal
from clinic.patients.script import script
from clinic.roster import Student
from tests.course.handing_in import feedback, grade, passed, summary, totals, write
from tests.released.record import HERE, SEED

LESSON = all_parts()["hdf5"].patient
REPAIR, DIAGNOSIS = checked_in(LESSON)
NAMES = ["Lee, Ann", "Chen, Bo", "Diaz, Cy", "Wu, Di", "Oh, Ed", "Ng, Flo"]


@pytest.mark.slow
def test_each_student_is_graded_against_their_own_patient(tmp_path):
    rows = [f'"{name}",{id},A,' for id, name in enumerate(NAMES)]
    export = write(tmp_path, {"c.csv": "\n".join(["Student,ID,Section,HDF5 (9)", *rows])}) / "c.csv"
    options = ["--lessons", LESSON, "--roster", str(export), "--solutions"]
    assert main(["handout", str(tmp_path / "out"), *options]) == 0

    def copy_of(student, *tags, solved_for=None):
        """A student's copy, with the cells of some tags taken from a solved one."""
        mine, solved = (
            nbformat.read(tmp_path / "out" / folder / f"{LESSON}.ipynb", 4)
            for folder in (student, f"solutions/{solved_for or student}")
        )
        for cell in (cell for cell in mine.cells if any(lessons.has_tag(cell, t) for t in tags)):
            [cell.source] = [other.source for other in solved.cells if other.id == cell.id]
        return mine

    ann, forged = (copy_of("Lee, Ann", "patient", "diagnosis") for _ in range(2))
    forged.metadata.clinic.student = {"name": "Oh, Ed", "canvas": "4"}
    pasted = copy_of("Diaz, Cy", "patient", "diagnosis", "case", solved_for="Lee, Ann")
    handed_in = [ann, ann, pasted, copy_of("Wu, Di", "diagnosis"), forged]
    write(tmp_path / "in", {f"s_{n}_9_a.ipynb": json.dumps(c) for n, c in enumerate(handed_in)})
    marks = grade(tmp_path / "in", "--gradebook", export)

    assert passed(marks["Lee, Ann"]) == [REPAIR, DIAGNOSIS] and passed(marks["Wu, Di"]) == [
        DIAGNOSIS
    ]
    assert passed(marks["Chen, Bo"]) == passed(marks["Oh, Ed"]) == []
    assert DIAGNOSIS not in passed(marks["Diaz, Cy"])
    flagged = {name for name, row in totals(tmp_path).items() if row["flagged"] != "0"}
    assert flagged | {"Diaz, Cy"} == {"Chen, Bo", "Diaz, Cy", "Oh, Ed"}
    assert "Diaz, Cy" in flagged or not passed(marks["Diaz, Cy"])
    assert "is the copy of Lee, Ann" in summary(tmp_path)
    for name in NAMES[1:]:
        assert not re.search("Ann|copy|FLAG", feedback(tmp_path, name))
    entered = [
        line.rpartition(",")[2] for line in (tmp_path / "gradebook.csv").read_text().split("\n")
    ]
    assert entered[1:3] + entered[4:] == ["5", "0", "2", "0", ""]


@pytest.mark.slow
def test_a_patient_that_was_dealt_by_name_keeps_its_marks_and_its_owner(tmp_path, monkeypatch):
    with zipfile.ZipFile(HERE / "workspace_922eb7c.zip") as workspace:
        held = workspace.read(f"{LESSON}.ipynb")
    # These are the numbers that version 0.1 dealt to the two spellings.
    assert Student("Lee, Ann", {"id": "1"}).seeds[1:] == [566385, 565487]
    monkeypatch.setattr(Student, "seeds", property(lambda s: [1, SEED * ("Fox" in s.name)]))
    write(tmp_path / "in", {"foxdana_1_9_a.ipynb": held, "chenbo_2_9_a.ipynb": held})
    roster = write(tmp_path, {"r.txt": "Dana Marie Fox\nBo Chen\n"}) / "r.txt"
    grade(tmp_path / "in", "--roster", roster)
    found = {name: (row["points"], row["flagged"]) for name, row in totals(tmp_path).items()}
    assert found == {"Dana Marie Fox": ("5", "0"), "Bo Chen": ("0", "2")}


@pytest.mark.parametrize("lesson, part", on_call_lessons().items())
def test_nbgrader_gets_one_seeds_patient_and_both_checks(lesson, part):
    cells = assignment(lesson, tff=False, seed=7).cells
    assert [c.source for c in cells if lessons.has_tag(c, "patient")] == script(deal(part, 7))
    graded = [c.metadata.nbgrader for c in cells if c.metadata.get("nbgrader", {}).get("grade")]
    assert [role.grade_id for role in graded] == checked_in(lesson)
    assert {2, 3} <= {role.points for role in graded}
