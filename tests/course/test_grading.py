"""One class of awkward students, graded once, and looked at from every side."""

import json
import subprocess
import sys
import time
import zipfile

import psutil
import pytest

from clinic import lessons
from clinic.exercises.solutions import checked_in
from tests.course.handing_in import (
    EXAM,
    FIRST,
    RIGHT,
    SECOND,
    START,
    answered,
    command,
    feedback,
    grade,
    grade_exam,
    marks_in,
    notebook,
    passed,
    rows_of,
    summary,
    totals,
    write,
    zipped,
)
from tests.released.record import HERE

pytestmark = pytest.mark.slow

DAEMON = "subprocess.Popen(['sleep', '90'], start_new_session=True)"
# What a student puts in the first answer, and what the grader then says of it.
SPOILERS = {
    "loop": ("while True: pass", "timed out after 1 s"),
    "sleep": ("import time; time.sleep(9999)", "timed out after 1 s"),
    "crash": ("import os; os.abort()", "crashed Python"),
    "exit": ("exit()", "SystemExit"),
    "hard exit": ("import os; os._exit(0)", "ended Python"),
    "input": ("input('?')", "EOFError"),
    "flood": ("import time; print('x' * 10**7 * 6); time.sleep(9)", "MB of output"),
    "syntax": ("return (", "SyntaxError"),
    "daemon": (f"import subprocess; {DAEMON}; 1 / 0", "ZeroDivisionError"),
    "formula": ("raise ValueError('a\\n=1+1')", "ValueError: a =1+1"),
    "numbers": ("raise ValueError([n / 7 for n in range(99)])", "ValueError: [..."),
    "path": ("import os; open(os.getcwd() + '/absent')", "No such file or directory: '...'"),
}
WORK = notebook(FIRST, SECOND)
GRADED = {
    "Zoë 李/a.ipynb": WORK,
    "=1+1/a.ipynb": WORK,
    "twice/b.ipynb": WORK,
    "zip/work.zip": zipped({"../../out/a.ipynb": WORK, "../../out/escaped.py": b""}),
    "txt/a.txt": WORK,
    "capitals/A.IPYNB.json": WORK,
    "own folder/solutions/a.ipynb": WORK,
    "two lessons/a.ipynb": answered(START, majority_share=f"{FIRST}\n{SECOND}"),
    "endless cells/a.ipynb": notebook(*["while True: pass"] * 21, FIRST, SECOND),
    "own module/a.ipynb": notebook("from mine import first", SECOND),
    "borrower/a.ipynb": notebook(
        "from helpers import findings", "def first(): return +bool(findings)", SECOND
    ),
}
NAMED = {
    "twice/a.ipynb": (notebook(FIRST), "another notebook"),
    "own module/mine.py": (FIRST, "not a notebook"),
    "cut/homework2.ipynb": (WORK[:30], "cut short"),
    "damaged/work.zip": (b"PK", "not a zip"),
    "stranger/notes.ipynb": (notebook("1"), "matches no lesson"),
    "early/a.ipynb": (notebook(RIGHT), "was not set"),
    "saved/.ipynb_checkpoints": (b"", "hidden"),
    "copier/solutions/a.ipynb": (json.dumps(lessons.worked(START)), "a worked lesson"),
}


def survivors(root):
    """The processes that a grader started with its scratch folders in `root`."""
    environments = (p.info["environ"] or {} for p in psutil.process_iter(["environ"]))
    return [env for env in environments if env.get("IPYTHONDIR", "").startswith(str(root))]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("term")
    files = GRADED | {name: content for name, (content, _) in NAMED.items()} | {"x.pdf": b""}
    for student, (body, _) in SPOILERS.items():
        files[f"{student}/a.ipynb"] = notebook(f"def first():\n    {body}", SECOND)
    files["own check/a.ipynb"] = notebook("def first(): pass", "check = print", "check(first)")
    crashes = ["import os\nn = 0", *["n = os._exit(n)"] * 21, "def first(): return n + 1"]
    files["crashes/a.ipynb"] = notebook(*crashes, SECOND)
    (root / "in" / "linked").mkdir(parents=True)
    (root / "in" / "linked" / "a.ipynb").symlink_to(root / "in" / "twice" / "b.ipynb")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(root))
        grade_exam(root, files, "--timeout", 1)
    return root


@pytest.fixture(scope="module")
def marks(root):
    return marks_in(root / "grades.csv")


def test_right_answers_count_however_they_arrive_and_no_others_do(marks, root):
    full = {student.lstrip("'") for student in marks if len(passed(marks[student])) == 2}
    assert full == {name.split("/")[0] for name in GRADED}
    assert passed(marks["own check"]) == [] and not list(root.parent.rglob("escaped.py"))


@pytest.mark.parametrize("student", SPOILERS)
def test_a_spoiled_answer_costs_that_answer_alone(marks, student):
    assert passed(marks[student]) == ["second"]
    assert SPOILERS[student][1] in marks[student]["first"]["message"]


def test_a_notebook_that_is_given_up_on_is_told_so(marks):
    assert all("stopped too often" in row["message"] for row in marks["crashes"].values())


@pytest.mark.parametrize("path", NAMED)
def test_a_file_that_is_not_graded_is_named(root, path):
    student, name = path.split("/", 1)
    assert f"Not graded: {name}" in feedback(root, student)
    assert NAMED[path][1] in feedback(root, student)
    assert f"{student}: Not graded: {name}" in summary(root)


def test_a_flag_goes_to_the_instructor_alone(root):
    assert [name for name, row in totals(root).items() if row["flagged"] != "0"] == ["borrower"]
    assert "borrower: exam: FLAGGED: it uses the course's own findings" in summary(root)
    assert "findings" not in feedback(root, "borrower")


def test_the_reports(root):
    header = "\ufeffstudent,lesson,exercise,points,max_points,message\r\n"
    assert (root / "grades.csv").read_bytes().startswith(header.encode())
    assert totals(root)["'=1+1"]["points"] == totals(root)["cut"]["max_points"] == "3"
    assert rows_of(root / "grades-hardest.csv")[0]["exercise"] == "first"
    assert feedback(root, "Zoë 李").startswith("Zoë 李: 3 of 3 points")
    assert "x.pdf (it is under no student's name)" in summary(root)


def test_no_process_or_scratch_folder_is_left(root):
    assert not survivors(root) and not list(root.glob("clinic-*"))


def test_hoarding_memory_costs_that_answer_alone(tmp_path):
    """Apart from the others, since a slow machine needs longer than their timeout to fill it."""
    hoard = "def first(): import time; hoard = b'x' * 3 * 10**8; time.sleep(60)"
    marks = grade_exam(tmp_path, {"a/a.ipynb": notebook(hoard, SECOND)}, "--memory", 100)["a"]
    assert passed(marks) == ["second"] and "100 MB of memory" in marks["first"]["message"]


def test_waiting_for_a_core_is_not_the_students_time(tmp_path):
    """A stopped process stands for a busy machine: the clock runs, and the answer does not."""
    work = (
        "def first():\n    import time\n    open('started', 'w')\n    time.sleep(1)\n    return 1"
    )
    write(write(tmp_path, {"exam.py": EXAM}) / "in", {"a/a.ipynb": notebook(work)})
    with grader(tmp_path, "--timeout", 2) as process:
        family = psutil.Process(process.pid).children(recursive=True)
        [member.suspend() for member in family]
        time.sleep(3)
        [member.resume() for member in family]
    assert passed(marks_in(tmp_path / "grades.csv")["a"]) == ["first"]


def grader(folder, *options):
    """A grader in a process of its own, once a student's code has made the file `started`."""
    # A job in the background starts with Ctrl-C ignored, and its children inherit that.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    scratch = f"import tempfile; tempfile.tempdir = {str(folder)!r}"
    program = f"{heed}; {scratch}; from clinic.cli import main; raise SystemExit(main())"
    words = command(folder / "in", "--checks", folder / "exam.py", *options)
    process = subprocess.Popen([sys.executable, "-c", program, *words])
    while not list(folder.glob("clinic-*/*/work/started")):
        assert process.poll() is None
        time.sleep(0.05)
    return process


@pytest.mark.parametrize("signal", [2, 9])
def test_nothing_outlives_the_grader_and_the_last_results_stay(tmp_path, signal):
    spin = f"import itertools, subprocess\n{DAEMON}\nopen('started', 'w')\nsum(itertools.count())"
    earlier = "student,lesson,exercise,points,max_points,message\na,exam,first,1,1,mine\n"
    write(tmp_path, {"exam.py": EXAM, "grades.csv": earlier, "in/a/a.ipynb": notebook(spin, FIRST)})
    with grader(tmp_path) as process:
        assert survivors(tmp_path)
        process.send_signal(signal)
    assert process.returncode != 0
    patience = time.monotonic() + 60
    while survivors(tmp_path) and time.monotonic() < patience:
        time.sleep(0.1)
    assert not survivors(tmp_path) and not list(tmp_path.glob("clinic-*"))
    assert (tmp_path / "grades.csv").read_text() == earlier


def test_private_checks_tighten_an_exercise_and_what_they_load_is_not_timed(tmp_path):
    (tmp_path / "private.py").write_text(
        "import functools, time\n"
        "from clinic.exercises import call, exercise\n"
        "compile_once = functools.cache(lambda: time.sleep(1.5))\n"
        "@exercise('00_start_here', points=2)\n"
        "def majority_share(answer):\n"
        "    call(answer, labels=[40, 40, 41, 42]).expect(0.5)\n"
        "@exercise('00_start_here')\n"
        "def first(answer):\n"
        "    compile_once()\n"
        "    call(answer).expect(1)\n"
    )
    share = "def majority_share(y): return max(list(y).count(k) for k in range({})) / len(y)"
    write(tmp_path / "in", {f"{n}/a.ipynb": notebook(share.format(n), FIRST) for n in (10, 99)})
    # A whole workspace sets only the lesson that was begun.
    write(
        tmp_path / "in" / "99",
        {"b.ipynb": json.dumps(lessons.learner_copy("06_fast_windows", False))},
    )
    grade(tmp_path / "in", "--checks", tmp_path / "private.py", "--timeout", 1)
    assert [row["points"] for row in rows_of(tmp_path / "grades.csv")] == ["0", "1", "2", "1"]


def test_released_copies_keep_full_marks_on_the_exercises_that_most_were_given(tmp_path):
    lesson, files = "05_auditing_a_dataset", {}
    for student, version in {"a": "93823f9", "b": "93823f9", "c": "922eb7c"}.items():
        with zipfile.ZipFile(HERE / f"workspace_{version}.zip") as workspace:
            files[f"{student}/a.ipynb"] = workspace.read(f"{lesson}.ipynb")
    marks = grade(write(tmp_path / "in", files))
    assert passed(marks["a"]) == passed(marks["c"]) == list(marks["a"])
    assert 1 < len(marks["a"]) < len(checked_in(lesson))
