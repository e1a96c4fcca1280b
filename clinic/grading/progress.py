"""`clinic progress`: which exercises pass in a learner's own folder, and which one is next."""

import argparse
from itertools import groupby
from pathlib import Path

from clinic.cli import Run
from clinic.copies import copies_in
from clinic.exercises import all_exercises
from clinic.grading import confinement, files, reports, runners, students
from clinic.grading.marking import Mark, mark_class
from clinic.parts import all_parts
from clinic.roster import Student
from clinic.workspace import find_workspace

BOX = {"passed": "[x]", "not attempted": "[ ]"}


def progress_in(folder: Path) -> tuple[list[Mark], Mark | None]:
    """The mark for every exercise in a folder's notebooks, and the exercise to do next."""
    found = [f for f in files.files_in(folder, all_exercises(), deep=False) if not f.parts[1:]]
    lessons = sorted({file.manifest.lesson for file in found if file.sources})
    # The code is the learner's own, so it also runs where it cannot be confined.
    settings = runners.Settings(lessons, confined=not confinement.why_unavailable())
    mark_class([you := students.HandIn(Student("you"), False, found)], all_exercises(), settings)

    # The parts stand alone, so stay in the one that was saved last. The first does not count,
    # because its lesson is saved whenever somebody looks at their progress there.
    part_of = {n: at for at, part in enumerate(all_parts().values()) for n in part.lessons}
    begun = [file for file in found if file.is_begun() and part_of[file.manifest.lesson]]
    begun.sort(key=lambda file: (folder / str(file)).stat().st_mtime)
    latest = {part_of[f.manifest.lesson]: (-at, f.manifest.lesson) for at, f in enumerate(begun)}

    def turn(mark: Mark) -> tuple[int, bool]:
        age, lesson = latest.get(part_of[mark.exercise.lesson], (1, ""))
        return age, mark.exercise.lesson < lesson

    return you.marks, min((mark for mark in you.marks if not mark.result), key=turn, default=None)


def command(parser: argparse.ArgumentParser) -> Run:
    usual = "default: the workspace that you are in, or else ./workspace"
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help=usual)
    return progress


def progress(args: argparse.Namespace) -> int:
    folder = args.folder or find_workspace()
    if not args.folder and not folder.is_dir():
        folder = Path()  # It may hold a patient, or lessons under other names.
    if not any(folder.glob("*.ipynb")):
        raise ValueError(f"There are no notebooks in {folder}. `clinic lab` writes them.")
    copies_in(folder)  # This names any notebook that cannot be read.
    marks, following = progress_in(folder)
    for lesson, group in groupby(marks, key=lambda mark: mark.exercise.lesson):
        print(lesson)
        for result in (mark.result for mark in group):
            why = "" if result.status in BOX else f": {reports.verdict(result)}"
            print(f"  {BOX.get(result.status, '[!]')} {result.exercise}{why}")
    passed = sum(bool(mark.result) for mark in marks)
    print(f"\n{passed} of {len(marks)} exercises pass, in {folder.resolve()}.")
    if following:
        print(f"Next: {following.exercise.name}, in {following.exercise.lesson}.")
    return 0
