"""Gradebooks built to each system's format get their marks, and change in nothing else."""

import pytest

from clinic.grading.gradebook import Gradebook
from clinic.roster import Student

# `<a>` and `<b>` are the two cells that take marks. A third student handed nothing in.
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (7),Fast windows (8),Labs (2026),Score\n"
    ",,,,,,Manual Posting,,\n"
    "    Points Possible,,,,,10.00,5.00,(read only),(read only)\n"
    '"Lee, Ann",12,007,alee,"A, B",9.00,<a>,,90.0\n'
    '"Lee, Ann",13,008,alee2,A,EX,<b>,,\n'
    '"=""=1+1""",14,009,x,A,,,,\n'
    '"Student, Test",99,,f00,A,,,,\n'
)
MOODLE = (
    'Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",'
    '"Last modified (submission)","Online text","Last modified (grade)","Feedback comments"\r\n'
    '"Participant 12","Ann Lee",a@x.org,Submitted,<a>,5.00,Yes,"Monday, 5 May","a\r\n""b""",-,\r\n'
    '"Participant 13","Ann Lee",b@x.org,Submitted,<b>,5.00,Yes,-,,-,"Well done"\r\n'
    '"Participant 14","José Oh",c@x.org,"No submission",,5.00,Yes,-,,-,\r\n'
)
GERMAN = (
    'ID;"Vollständiger Name";Status;Bewertung;Bestwertung;"Zuletzt geändert (Abgabe)";'
    '"Zuletzt geändert (Bewertung)"\nTeilnehmer/in12;"Ann Lee";ja;<a>;5,00;-;-\n'
    'Teilnehmer/in13;"Ann Lee";ja;<b>;5,00;-;-\nTeilnehmer/in14;"Jörg Oh";nein;;5,00;-;-\n'
)
BLACKBOARD = (
    '"Last Name","First Name","Username","Total [Total Pts: up to 9 Score] |5",'
    '"Quiz [Total Pts: 4 Score] |6","Week 3 [Total Pts: 5 Score] |7"\n'
    '"Lee","Ann","12","4.00","4.00","<a>"\n"Lee","Ann","13","","","<b>"\n"李","明","14","","",""\n'
)


def filled(tmp_path, content, totals, most=5, title=None):
    (tmp_path / "export.csv").write_bytes(content)
    gradebook = Gradebook(tmp_path / "export.csv", ["06_fast_windows"], title, tmp_path / "said")
    said = " ".join(gradebook.fill(totals, most))
    return bytes(gradebook), said


def with_marks(text, a="", b=""):
    return text.replace("<a>", a).replace("<b>", b)


@pytest.mark.parametrize(
    "text, kind, encoding, half",
    [
        (CANVAS, "canvas", "utf-8", "2.5"),
        (CANVAS.replace(",", ";"), "canvas", "utf-8-sig", "2.5"),
        (MOODLE, "moodle", "utf-8-sig", "2.5"),
        (MOODLE, "moodle", "cp1252", "2.5"),
        (GERMAN, "moodle", "utf-8", "2,5"),
        (BLACKBOARD, "username", "utf-8-sig", "2.5"),
        (BLACKBOARD.replace(",", "\t"), "username", "utf-16", "2.5"),
    ],
    ids=lambda value: value[:10],
)
def test_only_the_marks_change(text, kind, encoding, half, tmp_path):
    totals = {Student("leeann", {kind: "13"}): 2.5, Student("leeann", {kind: "12"}): 5}
    written, said = filled(tmp_path, with_marks(text).encode(encoding), totals)
    assert written == with_marks(text, "5", half).encode(encoding)
    assert "No mark was entered for" in said and "scaled" not in said


def test_another_maximum_and_what_was_there_before_are_reported(tmp_path):
    ann, other, stranger = (Student(f"s{n}", {"canvas": n}) for n in ("12", "13", "77"))
    totals = {ann: 1, other: 3, stranger: 3}
    written, said = filled(tmp_path, with_marks(CANVAS, "4.00", "EX").encode(), totals, most=3)
    assert written == with_marks(CANVAS, "1.67", "EX").encode()
    for words in ("maximum is 5 and ours is 3", "had 4.00", "says EX", "s77: no row"):
        assert words in said


def test_a_name_that_two_rows_have_fills_neither(tmp_path):
    written, said = filled(tmp_path, with_marks(MOODLE).encode(), {Student("Ann Lee"): 5})
    assert written == with_marks(MOODLE).encode() and "no row of the gradebook is clearly" in said


def test_next_weeks_column_is_not_taken_once_this_weeks_is_full(tmp_path):
    export, totals = "Student,ID,Section,A (1),B (2)\nAnn,1,X,{},{}", {Student("Ann"): 5}
    written, said = filled(tmp_path, export.format("", 3).encode(), totals)
    assert written.decode() == export.format(5, 3)
    (tmp_path / "said").write_text(said)
    with pytest.raises(ValueError, match="--column"):
        filled(tmp_path, export.format(5, "").encode(), totals)


def test_an_unclear_column_must_be_named(tmp_path):
    text, totals = with_marks(BLACKBOARD, "1.00").encode(), {Student("", {"username": "13"}): 5}
    with pytest.raises(ValueError, match=r"--column.*Quiz.*Week 3"):
        filled(tmp_path, text, totals)
    assert filled(tmp_path, text, totals, title="week 3")[0].decode() == with_marks(
        BLACKBOARD, "1.00", "5"
    )
    with pytest.raises(ValueError, match="are: none"):
        filled(tmp_path, b"Name,ID\nAnn,1\n", totals)
