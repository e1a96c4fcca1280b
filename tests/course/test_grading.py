"""One class of awkward students, graded once, and looked at from every side."""

import subprocess
import sys
import time

import psutil
import pytest

from clinic.cli import main
from clinic.exercises.solutions import first_edition
from clinic.grading.supervisor import FORKS, MARK
from tests.course.handing_in import grade, notebook, released, rows_of, untouched, write

pytestmark = pytest.mark.slow

LESSON = "06_fast_windows"
FIRST, *OTHERS = first_edition(LESSON)
DAEMON = "subprocess.Popen(['sleep', '90'], start_new_session=True)"

# What a student puts in the first answer, and what the grader then says of it.
SPOILERS = {
    "loop": ("while True: pass", "timed out after 3 s"),
    "crash": ("import os; os.abort()", "crashed Python"),
    "exit": ("exit()", "SystemExit"),
    "hard exit": ("import os; os._exit(0)", "ended Python"),
    "input": ("input('?')", "input()"),
    "flood": ("while True: print('x' * 10**6)", "MB of output"),
    "syntax": ("return (", "SyntaxError"),
    "daemon": (f"import subprocess; {DAEMON}; 1 / 0", "ZeroDivisionError"),
    "formula": ("raise ValueError('a\\n=1+1')", "ValueError: a =1+1"),
}


def hand_in(folder, student, sources, name=f"{LESSON}.ipynb"):
    write(folder / student, {name: notebook(sources)})


def with_first_answer(body):
    return released(LESSON, **{FIRST: f"def {FIRST}(*arguments):\n    {body}"})


def survivors(root):
    environments = (p.info["environ"] or {} for p in psutil.process_iter(["environ"]))
    return [env for env in environments if env.get(MARK, "").startswith(str(root))]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("term")
    folder = root / "handed in"
    solved, blank = released(LESSON), untouched(LESSON)
    for student in ("Zoë 李", "=1+1", "twice"):
        hand_in(folder, student, solved, f"{LESSON} (1).ipynb")
    hand_in(folder, "twice", blank)
    hand_in(folder, "moved", [*solved[1:], *blank], "week 3/homework.ipynb")
    hand_in(folder, "blank", blank)
    hand_in(folder, "blank", solved, f".ipynb_checkpoints/{LESSON}-checkpoint.ipynb")
    hand_in(
        folder, "own check", [*blank, f"def check(f): print('{FIRST}: passed.')", f"check({FIRST})"]
    )
    hand_in(
        folder,
        "borrower",
        with_first_answer("from helpers.windows import Windows; Windows(*arguments)"),
    )
    hand_in(folder, "stuck cell", ["while True: pass", *solved])
    hand_in(folder, "own module", with_first_answer("import mine; return mine.starts(*arguments)"))
    starts = b"def starts(n, length, ahead, stride): return [*range(0, n-length-ahead+1, stride)]"
    write(folder / "own module", {"mine.py": starts})
    for student, (body, _) in SPOILERS.items():
        hand_in(folder, student, with_first_answer(body))
    for student in ("unreadable", "absent"):
        (folder / student).mkdir()
    (folder / "unreadable" / f"{LESSON}.ipynb").write_bytes(b"%PDF-1.7 \xff")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(root))
        assert (
            main(["grade", str(folder), "--out", str(root / "grades.csv"), "--timeout", "3"]) == 0
        )
    return root / "grades.csv"


def marks(out, student):
    return {row["exercise"]: row for row in rows_of(out) if row["student"] == student}


def passed(out, student):
    rows = marks(out, student)
    assert list(rows) == [FIRST, *OTHERS]
    return [name for name, row in rows.items() if row["points"] == row["max_points"]]


@pytest.mark.parametrize(
    "student", ["Zoë 李", "'=1+1", "twice", "moved", "stuck cell", "own module"]
)
def test_right_answers_count_however_they_arrive(out, student):
    assert passed(out, student) == [FIRST, *OTHERS]


@pytest.mark.parametrize("student", SPOILERS)
def test_a_spoiled_answer_costs_that_answer_alone(out, student):
    assert passed(out, student) == OTHERS
    assert SPOILERS[student][1] in marks(out, student)[FIRST]["message"]


def test_hoarding_memory_costs_that_answer_alone(tmp_path):
    """Apart from the others, since a slow machine needs longer than their timeout to fill it."""
    hoard = "hoard = b'x' * 10**9; import time; time.sleep(60)"
    hand_in(tmp_path / "class", "hoarder", with_first_answer(hoard))
    out = tmp_path / "grades.csv"
    assert main(["grade", str(tmp_path / "class"), "--out", str(out), "--memory", "700"]) == 0
    assert passed(out, "hoarder") == OTHERS
    assert "700 MB of memory" in marks(out, "hoarder")[FIRST]["message"]


@pytest.mark.parametrize(
    "student, message",
    [
        ("blank", "not attempted"),
        ("own check", "not attempted"),
        ("unreadable", "cannot be read as a notebook"),
        ("absent", "No notebook for"),
    ],
)
def test_no_answers_earn_nothing(out, student, message):
    assert passed(out, student) == []
    assert all(message in row["message"] for row in marks(out, student).values())


def test_only_the_borrower_is_flagged(out):
    flagged = [(r["student"], r["exercise"]) for r in rows_of(out) if "FLAGGED" in r["message"]]
    assert flagged == [("borrower", FIRST)]


def test_no_process_or_scratch_folder_is_left(out):
    assert not survivors(out.parent)
    assert not list(out.parent.glob("clinic-*"))


def test_the_reports(out):
    header = "\ufeffstudent,lesson,exercise,points,max_points,message\r\n"
    assert out.read_bytes().startswith(header.encode())
    totals = {row["student"]: row for row in rows_of(out.with_name("grades-totals.csv"))}
    assert totals["Zoë 李"]["points"] == totals["blank"]["max_points"] != "0"
    assert totals["blank"]["points"] == "0"
    assert rows_of(out.with_name("grades-hardest.csv"))[0]["exercise"] == FIRST
    assert "timed out" in (out.with_name("grades-feedback") / "loop.txt").read_text("utf-8")


def test_private_checks_tighten_an_exercise_and_add_one(tmp_path):
    (tmp_path / "private.py").write_text(
        "import numpy as np\n"
        "from clinic.exercises import call, exercise\n"
        "@exercise('00_start_here', points=2)\n"
        "def majority_share(answer):\n"
        "    call(answer, labels=np.array([40, 40, 41, 42])).expect(0.5)\n"
        "@exercise('exam', points=5)\n"
        "def double(answer):\n"
        "    call(answer, n=4).expect(8)\n"
    )
    share = "def majority_share(y): return max(list(y).count(k) for k in range({})) / len(y)"
    hand_in(tmp_path / "in", "a", [share.format(10)], "00.ipynb")
    hand_in(tmp_path / "in", "b", [share.format(99)], "00.ipynb")
    hand_in(tmp_path / "in", "b", ["def double(n): return 2 * n"], "exam.ipynb")
    options = ["--checks", str(tmp_path / "private.py"), "--lessons", "00", "exam"]
    assert main(["grade", str(tmp_path / "in"), "--out", str(tmp_path / "g.csv"), *options]) == 0
    assert [row["points"] for row in rows_of(tmp_path / "g.csv")] == ["0", "0", "2", "5"]


def test_what_a_check_or_an_import_takes_to_load_is_not_the_students_time(tmp_path):
    (tmp_path / "private.py").write_text(
        "import functools, time\n"
        "from clinic.exercises import call, exercise\n"
        "compile_once = functools.cache(lambda: time.sleep(1.5))\n"
        "@exercise('exam')\n"
        "def double(answer):\n"
        "    compile_once()\n"
        "    call(answer, n=4).expect(8)\n"
    )
    hand_in(tmp_path / "in", "a", ["import slow\ndef double(n): return slow.TWO * n"], "a.ipynb")
    write(tmp_path / "in" / "a", {"slow.py": b"import time; time.sleep(1.5); TWO = 2"})
    marks = grade(tmp_path / "in", "--checks", tmp_path / "private.py", "--timeout", 1)
    assert marks["a"]["double"]["message"] == "passed."


@pytest.mark.skipif(not FORKS, reason="only Linux forks")
def test_one_worker_serves_a_class_and_no_student_reaches_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    look = "import os\nseen = os.getppid(), hasattr(os, 'left')\nos.left = True"
    for student in "abc":
        hand_in(tmp_path / "in", student, [look, "def majority_share(y): raise ValueError(seen)"])
    said = {row["majority_share"]["message"] for row in grade(tmp_path / "in").values()}
    assert len(said) == 1 and said.pop().endswith("False)")


def test_a_folder_with_no_students_is_refused(tmp_path, capsys):
    (tmp_path / "loose.ipynb").touch()
    assert main(["grade", str(tmp_path), "--out", str(tmp_path / "g.csv")]) == 2
    assert "a folder of their own" in capsys.readouterr().err


@pytest.mark.parametrize("signal", [2, 9])
def test_workers_end_with_the_grader(tmp_path, monkeypatch, signal):
    started = tmp_path / "started"
    hand_in(
        tmp_path / "in",
        "a",
        with_first_answer(f"open({str(started)!r}, 'w')\n    while True: pass"),
    )
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # A job in the background starts with Ctrl-C ignored, and its children inherit that.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = f"{heed}; from clinic.cli import main; raise SystemExit(main())"
    command = ["-c", program, "grade", tmp_path / "in", "--out", tmp_path / "g.csv"]
    with subprocess.Popen([sys.executable, *command]) as grader:
        while not started.exists() and grader.poll() is None:
            time.sleep(0.05)
        assert survivors(tmp_path)
        grader.send_signal(signal)
    assert grader.returncode != 0
    for _ in range(200):
        if survivors(tmp_path):
            time.sleep(0.05)
    assert not survivors(tmp_path)


def test_progress_shows_what_is_solved_and_what_is_next(tmp_path, capsys):
    hand_in(tmp_path, "", released("00_start_here"), "00_start_here.ipynb")
    hand_in(tmp_path, "", untouched(LESSON))
    assert main(["progress", str(tmp_path)]) == 0
    report = capsys.readouterr().out
    assert "[x] majority_share" in report and f"[ ] {FIRST}" in report
    assert f"1 of {len(OTHERS) + 2} exercises pass" in report and f"Next: {FIRST}" in report
