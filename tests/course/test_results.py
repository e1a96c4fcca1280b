"""Grading again keeps what the instructor has decided or written."""

import pytest

from clinic.cli import main
from clinic.exercises import Result
from clinic.grading import marking, results
from tests.course.handing_in import (
    FIRST,
    SECOND,
    command,
    feedback,
    grade_exam,
    notebook,
    summary,
    totals,
    write,
)

CLASS = {"leeann_1_9_a.ipynb": notebook(FIRST), "ohcy_2_9_a.ipynb": notebook(FIRST, SECOND)}
EXPORT = 'Student,ID,Section,Exam (3)\nPoints Possible,,,3\n"Lee, Ann",1,A,{}\n"Oh, Cy",2,A,{}\n'


@pytest.fixture(autouse=True)
def without_running(monkeypatch):
    """Other tests run the notebooks. Here an answer passes if it is there."""

    def run_jobs(worked, jobs, settings):
        for job in jobs:
            for name in job.verdicts:
                is_there = f"def {name}" in str(job.plan["sources"])
                job.verdicts[name] = Result(name, "passed" if is_there else "failed", "No.")

    monkeypatch.setattr(marking, "run_jobs", run_jobs)


def edit(path, old, new):
    assert old in (text := path.read_text("utf-8"))
    path.write_text(text.replace(old, new), "utf-8")


def points(folder):
    return [row["points"] for row in totals(folder).values()]


@pytest.mark.parametrize("saved", ["as it was", "by a German Excel", "with no record"])
def test_an_overruled_mark_stays_and_goes_everywhere(saved, tmp_path):
    options = "--gradebook", write(tmp_path, {"export.csv": EXPORT.format("", "")}) / "export.csv"
    grade_exam(tmp_path, CLASS, *options)
    edit(out := tmp_path / "grades.csv", '"second",0,2,"No."', '"second",1.5,2,"Cy helped"')
    if saved == "by a German Excel":
        text = out.read_text("utf-8-sig").replace('"', "").replace(",", ";").replace("; ", ", ")
        out.write_bytes(text.replace("1.5", "1,5").encode("cp1252"))
    if saved == "with no record":
        (tmp_path / ".grades.csv.written").unlink()
        for path in [*tmp_path.glob("grade[sb][-o]*.*"), *tmp_path.glob("*-feedback/*")]:
            path.unlink()
    for _ in range(2):
        marks = grade_exam(tmp_path, CLASS, *options)
        assert marks["Lee, Ann"]["second"]["message"] == "Cy helped"
        assert points(tmp_path) == ["2.5", "3"] and summary(tmp_path).count("is kept") == 1
    assert (tmp_path / "gradebook.csv").read_text() == EXPORT.format(2.5, 3)
    assert feedback(tmp_path, "Lee, Ann").startswith("Lee, Ann: 2.5 of 3")
    assert "Cy" not in feedback(tmp_path, "Lee, Ann")

    edit(out, ",1.5,", ",,")  # An empty cell gives the mark back to the grader.
    grade_exam(tmp_path, CLASS, *options)
    assert points(tmp_path) == ["1", "3"]


def test_a_new_hand_in_changes_only_the_marks_that_are_the_graders(tmp_path):
    grade_exam(tmp_path, CLASS)
    edit(tmp_path / "grades.csv", '"ohcy","exam","first",1', '"ohcy","exam","first",0')
    grade_exam(tmp_path, {"leeann_1_10_b.ipynb": notebook(FIRST, SECOND)})
    assert points(tmp_path) == ["3", "2"]

    (tmp_path / "in" / "ohcy_2_9_a.ipynb").unlink()
    assert grade_exam(tmp_path, {})["ohcy"]["first"]["points"] == "0"
    assert [path.stem for path in (tmp_path / "grades-feedback").iterdir()] == ["leeann"]


def test_edited_feedback_is_kept_with_any_new_version_beside_it(tmp_path):
    grade_exam(tmp_path, CLASS)
    for name in ("leeann", "ohcy"):
        edit(tmp_path / "grades-feedback" / f"{name}.txt", "points", "points. See me.")
    for _ in range(2):
        grade_exam(tmp_path, {"leeann_1_10_b.ipynb": notebook(FIRST, SECOND)})
        assert "See me" in feedback(tmp_path, "leeann") and "See me" in feedback(tmp_path, "ohcy")
    assert "3 of 3" in feedback(tmp_path, "leeann.new")
    assert len(list((tmp_path / "grades-feedback").iterdir())) == 3


@pytest.mark.parametrize("writes", range(7))
def test_an_interrupted_writing_is_not_taken_for_the_instructors_work(
    writes, tmp_path, monkeypatch
):
    grade_exam(tmp_path, CLASS)
    whole, left = results.write_atomically, iter(range(writes))

    def interrupted(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        whole(*arguments)

    write(tmp_path / "in", {"leeann_1_10_b.ipynb": notebook(FIRST, SECOND)})
    with monkeypatch.context() as patch:
        patch.setattr(results, "write_atomically", interrupted)
        assert main(command(tmp_path / "in", "--checks", tmp_path / "exam.py")) == 130
    grade_exam(tmp_path, {"leeann_1_10_b.ipynb": notebook(SECOND)})
    assert points(tmp_path) == ["2", "3"] and not list(tmp_path.rglob("*.new.*"))


def test_another_weeks_grading_in_the_same_folder_replaces_the_gradebook(tmp_path):
    options = "--gradebook", write(tmp_path, {"export.csv": EXPORT.format("", "")}) / "export.csv"
    grade_exam(tmp_path, CLASS, *options)
    grade_exam(
        tmp_path, {"leeann_1_9_a.ipynb": notebook(SECOND)}, *options, "--out", tmp_path / "2"
    )
    assert (tmp_path / "gradebook.csv").read_text() == EXPORT.format(2, 3)


def test_nobody_gets_zero_while_a_hand_in_is_unmatched(tmp_path):
    options = "--roster", write(tmp_path, {"r.txt": "Ann Lee\nCyril Ohlsson\n"}) / "r.txt"
    grade_exam(tmp_path, {"leeann_1_9_a.ipynb": notebook(FIRST)}, *options)
    assert points(tmp_path) == ["1", "0"] and "Ohlsson: nothing was handed in" in summary(tmp_path)
    grade_exam(tmp_path, CLASS, *options)
    assert points(tmp_path) == ["1", "", "3"] and "ohcy: not matched" in summary(tmp_path)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("grades.csv", "Name\nAnn Lee\n", "not a file of marks"),
        ("grades.csv", ",".join(results.HEADER) + "\na,exam,first,full,1,x\n", "line 2 has 'full'"),
        ("gradebook.csv", EXPORT, "would replace"),
    ],
)
def test_a_file_that_would_be_lost_stops_the_grading(name, content, message, tmp_path, capsys):
    write(tmp_path, {name: content, "in/a/a.ipynb": notebook("def majority_share(): pass")})
    assert main(command(tmp_path / "in", "--gradebook", tmp_path / name)) == 2
    assert message in capsys.readouterr().err and (tmp_path / name).read_text() == content
