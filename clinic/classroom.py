"""`clinic handout` and `clinic nbgrader`: lessons for a class, as files or as assignments."""

import argparse
import re
import shutil
from functools import partial
from pathlib import Path

from nbformat import NotebookNode

from clinic import lessons
from clinic.cli import Run
from clinic.exercises import all_exercises
from clinic.exercises.solutions import CHECK, exercise_name
from clinic.parts import on_call_lessons
from clinic.patients import deal
from clinic.patients.roster import read_roster, seed_of
from clinic.patients.script import write_patient

CONFIG = """\
c = get_config()
c.CourseDirectory.course_id = "pipeline-clinic"
c.Execute.timeout = 600  # nbgrader runs whole lessons, training included.
"""
# The locked cell imports what judges it, so a student's own `check` changes nothing. An answer
# that does not parse leaves no name behind, and the solution must still stand in for it.
TEST = 'from clinic.exercises import assert_passes\n\nassert_passes("{0}", globals().get("{0}"){1})'
IMPORT = re.compile(r"^(?:import|from) (\w+)", re.M)


def add_seed_option(parser: argparse._ActionsContainer) -> None:
    meaning = "the patient that the whole class gets in lessons 13 to 16 (default: 1)"
    parser.add_argument("--seed", type=int, default=1, metavar="N", help=meaning)


def own_lessons(words: list[str]) -> dict[Path, list[Path]]:
    """An instructor's own notebooks among `words`, and the files of checks that each imports."""
    found = {}
    for path in map(Path, words):
        if path.suffix == ".ipynb" and path.stem not in lessons.lesson_names():
            code = "\n".join(c.source for c in lessons.worked(path).cells if c.cell_type == "code")
            files = (path.with_name(f"{name}.py") for name in IMPORT.findall(code))
            found[path] = [f for f in files if f.exists() and b"exercise(" in f.read_bytes()]
    return found


def handout_command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("folder", type=Path, metavar="DIR")
    lessons.add_lessons_option(
        parser, "the lessons to hand out, such as 06 or mine.ipynb (default: all)"
    )
    lessons.add_tff_option(parser, default=False)
    parser.add_argument(
        "--no-solutions",
        action="store_true",
        help="leave out DIR/solutions and every mention of how to see a solution",
    )
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--roster", type=Path, metavar="FILE", help="a folder and patients a student")
    add_seed_option(who)
    return hand_out


def hand_out(args: argparse.Namespace) -> int:
    own, bundled = own_lessons(args.lessons), lessons.lesson_names()
    names = lessons.choose([w for w in args.lessons if Path(w) not in own], bundled)
    chosen: dict[str, str | Path] = {name: name for name in (names if args.lessons else bundled)}
    chosen |= {path.stem: path for path in own}
    solutions = args.folder / "solutions"
    if args.no_solutions and solutions.exists():
        raise ValueError(f"{solutions} is left from an earlier handout. Choose a new folder.")
    seeds = {name: seed_of(name) for name in read_roster(args.roster)} if args.roster else {}
    for student, seed in (seeds or {"": args.seed}).items():
        copy = partial(lessons.learner_copy, tff=args.tff, offer_solutions=not args.no_solutions)
        lessons.write_new(args.folder / student, {n: copy(chosen[n], seed=seed) for n in chosen})
        for checks in (file for files in own.values() for file in files):
            shutil.copy(checks, args.folder / student)
        solved = {
            name: lessons.solved_copy(name, seed) for name in chosen if name in on_call_lessons()
        }
        if solved and not args.no_solutions:
            lessons.write_new(solutions / student, solved)
    if args.no_solutions:
        print("The solutions are still public, in the installed course. An exam needs its own.")
    else:
        worked = {
            name: lessons.worked(chosen[name]) for name in chosen if name not in on_call_lessons()
        }
        lessons.write_new(solutions, worked)
    return 0


def nbgrader_command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the nbgrader course's root")
    lessons.add_lessons_option(parser, "the lessons to export (default: all)")
    lessons.add_tff_option(parser, default=False)
    add_seed_option(parser)
    return export_assignments


def assignment(lesson: str, tff: bool, seed: int = 1) -> NotebookNode:
    exercises = all_exercises()
    notebook = lessons.unrun(lesson, tff)
    if (
        lesson in on_call_lessons()
    ):  # Its script has no marks for nbgrader, so it goes out as it is.
        write_patient(notebook, deal(on_call_lessons()[lesson], seed))
    notebook.cells = [c for c in notebook.cells if not lessons.has_tag(c, "about-solutions")]
    for cell in (c for c in notebook.cells if c.cell_type == "code"):
        if name := exercise_name(cell.source):
            role = dict(grade_id=f"{name}-answer", solution=True, grade=False, locked=False)
        elif checked := CHECK.fullmatch(cell.source):
            name = checked["name"]
            cell.source = TEST.format(name, checked["use"] or "")
            points = exercises[name].points
            role = dict(grade_id=name, solution=False, grade=True, locked=True, points=points)
        else:
            continue
        cell.metadata["nbgrader"] = {"schema_version": 3, "task": False, **role}
    return notebook


def export_assignments(args: argparse.Namespace) -> int:
    for name in lessons.choose(args.lessons, lessons.lesson_names()) or lessons.lesson_names():
        notebook = assignment(name, args.tff, args.seed)
        lessons.write_new(args.folder / "source" / name, {name: notebook})
    config = args.folder / "nbgrader_config.py"
    if not config.exists():
        config.write_text(CONFIG)
    return 0
