"""`clinic grade`: from a class's hand-ins to marks, feedback and the gradebook."""

import argparse
from pathlib import Path

from clinic.classroom import own_lessons
from clinic.cli import Run
from clinic.grading import checks, confinement, files, marking, reports, results, students
from clinic.grading.gradebook import Gradebook
from clinic.grading.runners import Settings
from clinic.lessons import add_lessons_option, choose
from clinic.roster import read_roster


def grade_command(parser: argparse.ArgumentParser) -> Run:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="the class's hand-ins, or a zip of them")
    add("--out", type=Path, required=True, metavar="CSV", help="the marks, one row per exercise")
    add_lessons_option(parser, "the lessons that were set (default: those that most handed in)")
    add("--roster", type=Path, metavar="FILE", help="as given to `clinic handout`")
    add("--gradebook", type=Path, metavar="FILE", help="from Canvas, Moodle or Blackboard")
    add("--column", metavar="TITLE", help="the gradebook's assignment, if that is not clear")
    add("--checks", type=Path, metavar="FILE", help="private checks, in Python")
    add("--timeout", type=float, default=Settings.seconds, help="CPU seconds per check or cell")
    add("--memory", type=float, default=Settings.megabytes, help="megabytes per notebook")
    add("--unconfined", action="store_true", help="let students' code do all that you can do")
    return grade


def _refuse_what_is_unsafe(args: argparse.Namespace) -> None:
    if not (args.timeout > 0 and args.memory > 0):
        raise ValueError("--timeout and --memory must be above zero.")
    if args.out.is_dir() or args.out.suffix in (".ipynb", ".py", ".xlsx", ".zip"):
        raise ValueError(f"--out names a CSV file to write, such as grades.csv, not {args.out}.")
    results.changed_rows(args.out)  # If it is not ours to write, say so before grading.
    if not args.unconfined and (why := confinement.why_unavailable()):
        raise ValueError(
            f"Students' code cannot be confined here. {why} Grade on such a machine, or in a "
            "container on one. To let the code read and change all that you can, add --unconfined."
        )
    for path in filter(None, (args.folder, args.out, args.roster, args.gradebook, args.checks)):
        if not args.unconfined and any(map(path.resolve().is_relative_to, confinement.readable())):
            raise ValueError(f"Students' code could read {path} there. Keep it somewhere else.")


def grade(args: argparse.Namespace) -> int:
    _refuse_what_is_unsafe(args)
    own = own_lessons(args.lessons)
    private = [*(file for paths in own.values() for file in paths), *filter(None, [args.checks])]
    exercises = checks.load_checks(private)
    wanted = [word for word in args.lessons if Path(word) not in own] + [path.stem for path in own]
    lessons = choose(wanted, {exercise.lesson for exercise in exercises.values()})
    roster = read_roster(args.roster or args.gradebook) if args.roster or args.gradebook else []

    found = list(files.files_in(args.folder, exercises))
    if args.out.resolve().parent == args.folder.resolve():  # Our own feedback is no student.
        found = [file for file in found if file.parts[0] != f"{args.out.stem}-feedback"]
    roster = roster or [*dict.fromkeys(students.made_for(f) for f in found if f.manifest.student)]
    seen = "; ".join([f"{f} ({f.problem or f.manifest.lesson})" for f in found if f.parts[-1]][:5])
    everyone, strays = students.hand_ins(found, roster)
    lessons = lessons or marking.lessons_set(everyone)
    if not lessons or not any(student.files for student in everyone):
        raise ValueError(
            f"There is nothing to grade in {args.folder}, which holds {seen or 'no file'}. Give a "
            "download from Canvas, Moodle or Blackboard, or each student a folder of their own."
        )
    summary = args.out.with_name(f"{args.out.stem}-summary.txt")
    gradebook = args.gradebook and Gradebook(args.gradebook, lessons, args.column, summary)
    if gradebook and args.out.with_name(gradebook.name).resolve() == args.gradebook.resolve():
        raise ValueError(f"The copy with the marks would replace {args.gradebook}. Rename it.")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    if args.out.exists():
        args.out.open("a").close()  # If Excel holds the file, say so now and not after grading.

    paths = [str(path.resolve()) for path in private]
    settings = Settings(lessons, not args.unconfined, args.timeout, args.memory, paths)
    marking.mark_class(everyone, exercises, settings)
    unmatched = [student.label for student in everyone if roster and not student.on_roster]
    if unmatched or any(file.sources for file in strays):  # Those may be the missing hand-ins.
        for mark in (mark for student in everyone if not student.files for mark in student.marks):
            mark.points = None
    notes = [f"{label}: not matched to anybody on the roster." for label in unmatched]
    notes += [f"Not graded: {file} (it is under no student's name)." for file in strays]
    print(reports.report(everyone, args.out, notes, gradebook))
    return 0
