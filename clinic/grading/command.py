"""`clinic grade` for a class's submissions, and `clinic progress` for one's own workspace."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from clinic.classroom import own_lessons
from clinic.cli import Run
from clinic.grading import reports
from clinic.grading.checks import load_checks
from clinic.grading.files import files_in
from clinic.grading.marking import Class, grade_class, grade_students, lessons_set
from clinic.grading.students import on_roster, students_in
from clinic.grading.submissions import Submission, read_submission
from clinic.grading.supervisor import Limits
from clinic.lessons import add_lessons_option, choose
from clinic.patients.roster import read_roster
from clinic.workspace import find_workspace

BOX = {"passed": "[x]", "failed": "[!]", "not attempted": "[ ]"}


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not above zero")
    return float(text)


def grade_command(parser: argparse.ArgumentParser) -> Run:
    parser.epilog = "This runs the students' code with your rights. It is not a sandbox."
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the class, or a zip of it")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="a row an exercise")
    parser.add_argument(
        "--timeout",
        type=positive,
        default=Limits.seconds,
        metavar="SECONDS",
        help="for one check, or one cell of a student's (default: %(default)s)",
    )
    parser.add_argument(
        "--memory",
        type=positive,
        default=Limits.megabytes,
        metavar="MB",
        help="for one submission (default: %(default)s)",
    )
    parser.add_argument("--checks", type=Path, metavar="FILE", help="private checks, in Python")
    parser.add_argument("--roster", type=Path, metavar="FILE", help="as given to `clinic handout`")
    add_lessons_option(parser, "the lessons that were set (default: those that most handed in)")
    return grade


def _listed(found: list[Submission]) -> str:
    return ", ".join([str(s.file) for s in found if s.file.parts[-1]][:5]) or "no file"


def _roll_call(students: Class, strays: list[Submission], roster: list[str]) -> Iterator[str]:
    for name, own in students.items():
        if roster and not on_roster(name, roster):
            yield f"{name}: not on the roster, so no patient was verified."
        if not any(s.file.parts[-1] for s in own):
            yield f"{name}: nothing was handed in."
    for file in dict.fromkeys(str(s.file) for s in strays if s.file.parts[-1]):
        yield f"Not graded: {file} (it is under no student's name)."


def grade(args: argparse.Namespace) -> int:
    if args.out.is_dir() or args.out.suffix in (".ipynb", ".py", ".xlsx", ".zip"):
        raise ValueError(f"--out names a CSV file to write, such as grades.csv, not {args.out}.")
    own = own_lessons(args.lessons)
    checks = [*(file for files in own.values() for file in files), *filter(None, [args.checks])]
    exercises = list(load_checks(checks).values())
    wanted = [word for word in args.lessons if Path(word) not in own] + [path.stem for path in own]
    chosen = choose(wanted, {exercise.lesson for exercise in exercises})
    roster = read_roster(args.roster) if args.roster else []

    ours = {path.resolve() for path in reports.written(args.out)}
    files = [(file, args.folder.resolve() / str(file)) for file in files_in(args.folder)]
    found = [read_submission(f, exercises) for f, path in files if not ours & {path, *path.parents}]
    students, strays = students_in(found, roster)
    if not any(".ipynb" in str(s.file) or s.lessons for own in students.values() for s in own):
        raise ValueError(
            f"There are no submissions in {args.folder}, which holds {_listed(found)}. Give a "
            "download from Canvas, Moodle or Blackboard, or each student a folder of their own."
        )
    if not (lessons := chosen or lessons_set(students, exercises)):
        raise ValueError(f"Nothing matches a lesson: {_listed(found)}. Name them with --lessons.")
    present = {on_roster(student, roster) for student in students}
    students |= {name: [] for name in roster if name not in present}

    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.open("a").close()  # If Excel holds the file, say so now rather than after grading.
    limits = Limits(args.timeout, args.memory)
    grades = grade_students(students, exercises, lessons, limits, checks, roster)
    reports.write_all(grades, args.out)
    print(reports.summary(grades, args.out, _roll_call(students, strays, roster)))
    return 0


def progress_command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="default: the workspace that you are in, or else ./workspace",
    )
    return progress


def progress(args: argparse.Namespace) -> int:
    folder = args.folder or find_workspace()
    if not args.folder and not folder.is_dir():
        folder = Path()  # It may hold a patient, or lessons under other names.
    if not any(folder.glob("*.ipynb")):
        raise ValueError(f"There are no notebooks in {folder}. `clinic lab` writes them.")
    marks = grade_class({"you": folder}, Limits())
    for lesson, group in groupby(marks, key=lambda mark: mark.exercise.lesson):
        print(lesson)
        for mark in group:
            why = f": {mark.result.message}" if mark.result.status == "failed" else ""
            print(f"  {BOX[mark.result.status]} {mark.exercise.name}{why}")
    left = [mark.exercise for mark in marks if not mark.result]
    print(f"\n{len(marks) - len(left)} of {len(marks)} exercises pass, in {folder.resolve()}.")
    if left:
        print(f"Next: {left[0].name}, in {left[0].lesson}.")
    return 0
