"""A class as it comes: who is who, what becomes of each file, and everybody's maximum."""

import json

import pytest

from clinic import lessons
from clinic.cli import main
from clinic.exercises import all_exercises
from clinic.exercises.solutions import checked_in, first_edition
from clinic.grading import files
from clinic.grading.students import on_roster, students_in
from clinic.grading.submissions import read_submission
from tests.course.handing_in import grade, notebook, passed, totals, untouched, write, zipped

RIGHT = "def majority_share(y): return max(map(list(y).count, y)) / len(y)"
IDS = "def sortable_ids(n): return [str(i).zfill(len(str(n - 1))) for i in range(n)]"
WORK, WRONG = notebook([RIGHT]), notebook(["def majority_share(y): return 0"])
WHEN = "attempt_2026-01-05-10-00-00"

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


def who(place, roster=()):
    exercises = list(all_exercises().values())
    found = [read_submission(file, exercises) for file in files.files_in(place)]
    students, _ = students_in(found, list(roster))
    return {name: sum(bool(s.lessons) for s in own) for name, own in students.items()}


@pytest.mark.parametrize("packing", ["folder", "zip", "zip in a folder"])
@pytest.mark.parametrize("wrapper", ["", "Sheet 4/Submissions/"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_file_goes_to_its_student(layout, wrapper, packing, tmp_path):
    content = {wrapper + name: WORK if ".ipynb" in name else b"<p>" for name in layout}
    content |= {f"__MACOSX/{wrapper}._{name}": b"\0" for name in layout} | {".DS_Store": b""}
    write(tmp_path, content if packing == "folder" else {"class.zip": zipped(content)})
    expected = {s: sum(".ipynb" in n for n in layout if layout[n] == s) for s in layout.values()}
    assert who(tmp_path / "class.zip" if packing == "zip" else tmp_path) == expected


def test_blackboard_receipts_give_the_names(tmp_path):
    for user in ("alee", "alee2"):
        receipt = f"Name: Ann Lee ({user})\r\nAssignment: hw\r\n".encode()
        write(tmp_path, {f"hw_{user}_{WHEN}.txt": receipt, f"hw_{user}_{WHEN}_a.ipynb": WORK})
    assert who(tmp_path) == {"Ann Lee (alee)": 1, "Ann Lee (alee2)": 1}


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
        ["Monday/ann/a.ipynb", "Monday/bo/a.ipynb", "Friday/cy/a.ipynb"],
    ],
)
def test_an_unclear_class_is_refused_with_what_was_seen(names, tmp_path, capsys):
    write(tmp_path / "in", dict.fromkeys(names, WORK))
    assert main(["grade", str(tmp_path / "in"), "--out", str(tmp_path / "g.csv")]) == 2
    assert names[0].split("/", 1)[-1] in capsys.readouterr().err
    assert not (tmp_path / "g.csv").exists()


def test_a_roster_settles_who_is_who(tmp_path):
    write(tmp_path, {"Ann Lee/mine.ipynb": WORK, "Ann Lee/ours.ipynb": WORK})
    assert who(tmp_path, ["Ann Lee"]) == {"Ann Lee": 2}
    assert on_roster("núñezjosé", ["Ann Lee", "Jose Nunez"]) == "Jose Nunez"
    assert on_roster("Lee Ann", ["Ann Lee", "Lee Ann"]) == "Lee Ann"
    assert on_roster("Ann", ["Ann Lee"]) is None


@pytest.mark.parametrize(
    "content, said", [(zipped({"a/b": bytes(2**21)}), "over 1 MB"), (b"", "zip")]
)
def test_a_large_or_damaged_download_is_refused(content, said, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_ARCHIVE", 1)
    write(tmp_path, {"class.zip": content})
    assert main(["grade", str(tmp_path / "class.zip"), "--out", str(tmp_path / "g.csv")]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.slow
def test_every_file_is_graded_or_named(tmp_path, capsys):
    graded = {
        "zip/work.zip": zipped({"../../out/a.ipynb": WORK, "../../out/escaped.py": b""}),
        "txt/a.ipynb.txt": WORK,
        "json/a.ipynb.json": WORK,
        "capitals/A.IPYNB": WORK,
        "own folder/solutions/a.ipynb": WORK,
        "two in one/a.ipynb": notebook([IDS, RIGHT]),
        "twice/b.ipynb": WORK,
    }
    named = {
        "twice/a.ipynb": (WRONG, "another notebook"),
        "cut/homework2.ipynb": (WORK[:30], "cut short"),
        "pdf/work.pdf": (b"%PDF", "not a notebook"),
        "damaged/work.zip": (b"PK", "was not opened"),
        "deep/a.zip": (zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": b""})})}), "inside 3"),
        "stranger/notes.ipynb": (notebook(["1"]), "matches no lesson"),
        "early/04.ipynb": (notebook([IDS]), "was not set"),
        "saved/.ipynb_checkpoints/a-checkpoint.ipynb": (WORK, "hidden"),
        "copier/solutions/a.ipynb": (
            json.dumps(lessons.worked("00_start_here")).encode(),
            "worked",
        ),
    }
    write(
        tmp_path / "in", graded | {name: named[name][0] for name in named} | {"loose.ipynb": WORK}
    )
    marks = grade(tmp_path / "in")
    said = capsys.readouterr().out
    assert {student for student in marks if passed(marks[student])} == {
        n.split("/")[0] for n in graded
    }
    for path, (_, reason) in named.items():
        student, name = path.split("/", 1)
        feedback = (tmp_path / "grades-feedback" / f"{student}.txt").read_text("utf-8")
        assert f"Not graded: {name}" in feedback and reason in feedback
        assert f"{student}: Not graded: {name}" in said
    assert "loose.ipynb" in said and "two in one: Not graded: 04_the_missing_examples in" in said
    assert not list(tmp_path.parent.rglob("escaped.py"))
    both = grade(tmp_path / "in", "--lessons", "0", "4")["two in one"]
    assert passed(both) == ["majority_share", "sortable_ids"]


@pytest.mark.slow
def test_an_untouched_workspace_sets_no_lesson_and_old_feedback_goes(tmp_path, capsys):
    workspace = {f"bo/{n}.ipynb": notebook(untouched(n)) for n in lessons.lesson_names()[:12]}
    write(tmp_path / "in", workspace | {"ann/a.ipynb": WORK})
    feedback = write(tmp_path / "grades-feedback", {"gone.txt": b"gone: 1 of 9 points\n"})
    (feedback / "notes.txt").write_text("My own notes")
    grade(tmp_path / "in")
    assert "Taken as set: 00_start_here." in capsys.readouterr().out
    assert [(t["points"], t["max_points"]) for t in totals(tmp_path).values()] == [
        ("1", "1"),
        ("0", "1"),
    ]
    assert (feedback / "bo.txt").read_text("utf-8").startswith("bo: 0 of 1 points")
    assert sorted(path.stem for path in feedback.iterdir()) == ["ann", "bo", "notes"]


@pytest.mark.slow
def test_two_editions_in_one_class_have_one_maximum(tmp_path, monkeypatch):
    lesson = "04_the_missing_examples"
    # Whatever the lesson sets today, here it has dropped all but two of its first exercises.
    for module in ("marking", "submissions"):
        current = {lesson: ["which_story", "sortable_ids"]}
        monkeypatch.setattr(
            f"clinic.grading.{module}.checked_in", lambda n, now=current: now.get(n, [])
        )
    exercises = {n: e for n, e in all_exercises().items() if n in first_edition(lesson)}
    monkeypatch.setattr("clinic.grading.checks.all_exercises", lambda: dict(exercises))
    old = notebook(["from helpers.exercises import check", IDS])
    marks = grade(write(tmp_path / "in", {"ann/a.ipynb": old, "bo/a.ipynb": notebook([IDS])}))
    assert list(marks["ann"]) == list(marks["bo"]) == list(first_edition(lesson))

    monkeypatch.setattr(
        "clinic.grading.submissions.Submission.is_first_edition", lambda s, _: len(s.sources) == 2
    )
    marks = grade(tmp_path / "in")
    assert (
        list(marks["ann"]) == list(first_edition(lesson)) and list(marks["bo"]) == current[lesson]
    )
    most = sum(exercises[name].points for name in first_edition(lesson))
    ann, bo = totals(tmp_path).values()
    assert ann["max_points"] == bo["max_points"] == "2" and checked_in(lesson)
    assert (float(ann["points"]), bo["points"]) == (2 / most, "1")
    assert "scaled to 2" in (tmp_path / "grades-feedback" / "ann.txt").read_text("utf-8")


@pytest.mark.parametrize("checked, others", [("", []), ("check(backtest)", ["15_on_call_windows"])])
def test_a_function_of_ones_own_is_not_taken_for_a_patient(checked, others, tmp_path):
    write(tmp_path, {"00_start_here.ipynb": notebook([RIGHT, "def backtest(): pass", checked])})
    (file,) = files.files_in(tmp_path)
    found = read_submission(file, list(all_exercises().values()))
    assert sorted(found.lessons) == ["00_start_here", *others]
