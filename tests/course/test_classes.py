"""A class as it comes: who is who, and what becomes of each file."""

import struct
import tracemalloc
import zipfile

import pytest

from clinic.cli import main
from clinic.exercises import all_exercises
from clinic.grading import files
from clinic.grading.students import hand_ins
from clinic.manifest import Manifest
from clinic.roster import Student
from tests.course.handing_in import RIGHT, START, command, notebook, write, zipped

WHEN = "attempt_2026-01-05-10-00-00"


def copy_of(**student):
    made = type("Notebook", (), {"metadata": {}})
    Manifest(START, student=student).write_into(made)
    return notebook(RIGHT, metadata=made.metadata)


WORK = copy_of()
LAYOUTS = {
    "folders": {"ann/a.ipynb": "ann", "bo/week 1/b.ipynb": "bo"},
    "Canvas": {
        "leeann_LATE_123_456_00_start_here-1.ipynb": "leeann (123)",
        "leeann_124_457_hw_1_2_x.ipynb": "leeann (124)",
        "núñezjosé_9_458_a.ipynb": "núñezjosé",
        "núñezjosé_9_459_b.ipynb": "núñezjosé",
        "kimbo_77_text.html": "kimbo",
    },
    "Canvas, anonymous": {
        "anon_aB3x9_1_a.ipynb": "anon_aB3x9",
        "LATE_anon_Zq_2_a.ipynb": "anon_Zq",
    },
    "Moodle": {
        "Ann Lee_44_assignsubmission_file_/a.ipynb": "Ann Lee (44)",
        "Ann Lee_44_assignsubmission_onlinetext_/onlinetext.html": "Ann Lee (44)",
        "Ann Lee_45_assignsubmission_file/work/a.ipynb": "Ann Lee (45)",
        "李 明_46_assignsubmission_file/a.ipynb": "李 明",
    },
    "Moodle, flat": {
        "Ann Lee_44_assignsubmission_file_a.ipynb": "Ann Lee",
        "Ann Lee_44_assignsubmission_onlinetext_onlinetext.html": "Ann Lee",
        "Bo Kim_45_assignsubmission_file_hw_1_2_a.ipynb": "Bo Kim",
    },
    "Blackboard": {
        f"hw_4_a_lee_{WHEN}_a.ipynb": "a_lee",
        "hw_4_a_lee_attempt_2026-01-06-09-00-00_a.ipynb": "a_lee",
        f"hw_4_b_lee_{WHEN}_a.ipynb": "b_lee",
    },
    "names that look like Canvas's": {"ann/hw_2026_1_a.ipynb": "ann", "bo/hw_2026_1_a.ipynb": "bo"},
}


def who(place, *roster):
    """How many notebooks each student handed in."""
    students, _ = hand_ins(list(files.files_in(place, all_exercises())), list(roster))
    return {student.label: sum(bool(f.sources) for f in student.files) for student in students}


@pytest.mark.parametrize("packing", ["folder", "zip", "zip in a folder"])
@pytest.mark.parametrize("wrapper", ["", "Sheet 4/Submissions/"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_file_goes_to_its_student(layout, wrapper, packing, tmp_path):
    content = {wrapper + name: WORK if ".ipynb" in name else b"<p>" for name in layout}
    content |= {f"__MACOSX/{wrapper}._{name}": b"\0" for name in layout} | {".DS_Store": b""}
    write(tmp_path, content if packing == "folder" else {"class.zip": zipped(content)})
    expected = {s: sum(".ipynb" in n for n in layout if layout[n] == s) for s in layout.values()}
    found = who(tmp_path / "class.zip" if packing == "zip" else tmp_path)
    assert {k.lower(): n for k, n in found.items()} == {k.lower(): n for k, n in expected.items()}


def test_blackboard_is_matched_by_username_with_or_without_receipts(tmp_path):
    write(tmp_path, {f"hw_4_{user}_{WHEN}_a.ipynb": WORK for user in ("a_lee", "a_Oh")})
    roster = [Student(n, {"username": u}) for n, u in [("A", "a_lee"), ("B", "a_oh"), ("C", "lee")]]
    assert who(tmp_path, *roster) == {"A": 1, "B": 1, "C": 0}
    write(tmp_path, {f"hw_4_a_lee_{WHEN}.txt": b"Name: Ann Lee (a_lee)\r\nAssignment: hw\r\n"})
    assert who(tmp_path)["Ann Lee"] == 1


def test_ids_decide_whatever_the_names_are(tmp_path):
    write(tmp_path, {f"{n}_9_a.ipynb": WORK for n in ("liwei_1", "liwei_2", "ohcy_3", "leeann_4")})
    names = {"1": "Wei Li", "2": "Li Wei", "3": "Cyril Ohlsson", "5": "Ann Lee"}
    roster = [Student(name, {"canvas": id}) for id, name in names.items()]
    expected = {"Wei Li": 1, "Li Wei": 1, "Cyril Ohlsson": 1, "Ann Lee": 0, "leeann": 1}
    assert who(tmp_path, *roster) == expected


def test_with_a_typed_roster_the_copy_settles_what_the_name_cannot(tmp_path):
    roster = map(Student, ["Wei Li", "Li Wei", "Dana Marie Fox", "Robert Oh", "Bo Yu", "Yu Bo"])
    handed_in = {
        "liwei_1_9_a.ipynb": copy_of(name="Wei Li"),
        "liwei_1_10_b.ipynb": copy_of(name="Wei Li"),
        "weili_2_9_a.ipynb": copy_of(name="Li Wei"),
        "foxdana_3_9_a.ipynb": WORK,
        "ohbob_4_9_a.ipynb": copy_of(name="Robert Oh"),
        "yubo_5_9_a.ipynb": WORK,
    }
    expected = {"Wei Li": 2, "Li Wei": 1, "Dana Marie Fox": 1, "Robert Oh": 1, "yubo": 1}
    assert who(write(tmp_path, handed_in), *roster) == expected | {"Bo Yu": 0, "Yu Bo": 0}


def test_an_anonymous_download_is_matched_by_its_copies(tmp_path):
    write(tmp_path, {f"anon_x{n}_9_a.ipynb": copy_of(name="A", canvas=n) for n in "12"})
    assert who(tmp_path, *(Student("A", {"canvas": n}) for n in "12")) == {"A (1)": 1, "A (2)": 1}


def test_moodles_numbers_may_be_those_of_another_assignment(tmp_path):
    roster = [Student("Ann Lee", {"moodle": n, "email": n}) for n in "12"]
    folder = "Ann Lee_{}_assignsubmission_file/{}.ipynb".format
    copies = {folder(8, "a"): "2", folder(8, "b"): "2", folder(9, "a"): "1"}
    write(tmp_path, {name: copy_of(name="Ann Lee", email=n) for name, n in copies.items()})
    assert who(tmp_path, *roster) == {"Ann Lee (1)": 1, "Ann Lee (2)": 2}


def test_folders_of_known_students_are_found_at_any_depth_and_so_are_loose_copies(tmp_path):
    roster = Student("Ann Lee"), Student("Bo", {"username": "b7"}), Student("Cy")
    handed_in = {"Mon/Ann Lee/a.ipynb": WORK, "Mon/b7.zip": zipped({"a.ipynb": WORK})}
    write(tmp_path, handed_in | {"loose.ipynb": copy_of(name="Cy")})
    assert who(tmp_path, *roster) == {"Ann Lee": 1, "Bo": 1, "Cy": 1}


@pytest.mark.parametrize(
    "names, students",
    [
        (["ann/00.ipynb", "ann/00 (1).ipynb", "ann/00_start_here-Copy1.ipynb"], {"ann": 3}),
        (["ann/draft/a.ipynb", "ann/final/a.ipynb"], {"ann": 2}),
        (["all/a.ipynb", "all/1/a.ipynb", "all/2/a.ipynb"], {"1": 1, "2": 1}),
        (["ann/a.ipynb", "solutions/a.ipynb", "loose.ipynb"], {"ann": 1}),
    ],
)
def test_copies_are_not_taken_for_people(names, students, tmp_path):
    assert who(write(tmp_path, dict.fromkeys(names, WORK))) == students


@pytest.mark.parametrize(
    "names",
    [
        ["ann.ipynb", "bo.ipynb"],
        ["all/00_start_here_ann.ipynb", "all/00_start_here_bo.ipynb"],
        [
            f"{day}/{name}/a.ipynb"
            for day, name in zip("AABB", ["an", "bo", "cy", "di"], strict=True)
        ],
    ],
)
def test_an_unclear_class_is_refused_with_what_was_seen(names, tmp_path, capsys):
    assert main(command(write(tmp_path / "in", dict.fromkeys(names, WORK)))) == 2
    said = capsys.readouterr().err
    assert any(name.split("/", 1)[-1] in said for name in names)
    assert not (tmp_path / "grades.csv").exists()


def test_a_damaged_download_is_refused(tmp_path, capsys):
    assert main(command(write(tmp_path, {"class.zip": b"PK"}) / "class.zip")) == 2
    assert "neither a folder nor a zip" in capsys.readouterr().err


@pytest.mark.parametrize("place", ["class.zip", "."])
def test_one_students_zip_takes_nothing_from_anothers(place, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_ZIP", 1)
    large, padded = {"data.csv": bytes(2_000_000)}, WORK + b" " * 400_000
    packages = {f".venv/lib/{n}.txt": b"" for n in range(2000)}
    zips = {
        "hoarder": {f"{n}.ipynb": padded for n in range(4)},
        "venv": packages | {"a.ipynb": WORK},
    }
    zips |= {name: large | {"a.ipynb": padded} for name in "abcd"}
    folder = "{}_1{}_assignsubmission_file/work.zip".format
    write(tmp_path, {"class.zip": zipped({folder(n, ord(n[0])): zipped(zips[n]) for n in zips})})
    assert who(tmp_path / place) == {"hoarder": 2, "venv": 1} | dict.fromkeys("abcd", 1)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_holds_more_than_it_declares_is_refused_unread(method, tmp_path):
    size = 30_000_000
    lying = zipped({"a.ipynb": bytes(size)}, method).replace(struct.pack("<I", size), b"\0\x10\0\0")
    write(tmp_path, {"ann/work.zip": lying})
    exercises = all_exercises()
    tracemalloc.start()
    [_, member] = files.files_in(tmp_path, exercises)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert member.problem and peak < size / 10
