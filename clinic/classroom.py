"""`clinic handout` and `clinic nbgrader`: lessons for a class, as files or as assignments."""

import argparse
import re
import shutil
from pathlib import Path

from nbformat import NotebookNode

from clinic import lessons
from clinic.cli import Run
from clinic.exercises import all_exercises
from clinic.exercises.solutions import CHECK, exercise_name
from clinic.parts import on_call_lessons
from clinic.patients import deal
from clinic.patients.script import write_patient
from clinic.roster import labels, read_roster

CONFIG = """\
c = get_config()
c.CourseDirectory.course_id = "pipeline-clinic"
c.Execute.timeout = 600  # nbgrader runs whole lessons, training included.
"""
# The locked cell imports what judges it, so a student's own `check` changes nothing. An answer
# that does not parse leaves no name behind, and the solution must still stand in for it.
TEST = 'from clinic.exercises import assert_passes\n\nassert_passes("{0}", globals().get("{0}"){1})'
STILL_PUBLIC = """\
A determined student can still find the solutions: the installed course holds every worked lesson
and every patient's repair, and `clinic patient --solved` writes them. An exam needs its own."""
IMPORT = re.compile(r"^(?:import|from) (\w+)", re.M)


def add_seed_option(parser: argparse._ActionsContainer) -> None:
    meaning = "the patient that the whole class gets in each on-call lesson (default: 1)"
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
    lessons.add_lessons_option(parser, "the lessons, such as 06 or mine.ipynb (default: all)")
    lessons.add_tff_option(parser, default=False)
    meaning = "also write DIR/solutions, and say how to see a solution (default: neither)"
    parser.add_argument("--solutions", action=argparse.BooleanOptionalAction, help=meaning)
    who = parser.add_mutually_exclusive_group()
    who.add_argument("--roster", type=Path, metavar="FILE", help="gives each student a folder")
    add_seed_option(who)
    return hand_out


def hand_out(args: argparse.Namespace) -> int:
    own, bundled = own_lessons(args.lessons), lessons.lesson_names()
    names = lessons.choose([w for w in args.lessons if Path(w) not in own], bundled)
    chosen: dict[str, str | Path] = {name: name for name in (names if args.lessons else bundled)}
    chosen |= {path.stem: path for path in own}
    solutions, offer = args.folder / "solutions", bool(args.solutions)
    if not offer and solutions.exists():
        raise ValueError(f"{solutions} is left from an earlier handout. Choose a new folder.")
    roster = labels(read_roster(args.roster)) if args.roster else {}
    each = {label: (s.seeds[0], {"name": s.name, **s.ids}) for s, label in roster.items()}
    on_call = chosen.keys() & on_call_lessons()
    for folder, (seed, who) in (each or {"": (args.seed, {})}).items():
        copies = {n: lessons.learner_copy(chosen[n], args.tff, offer, seed, who) for n in chosen}
        lessons.write_new(args.folder / folder, copies)
        for checks in (file for files in own.values() for file in files):
            shutil.copy(checks, args.folder / folder)
        if offer and on_call:
            solved = {name: lessons.solved_copy(name, seed) for name in on_call}
            lessons.write_new(solutions / folder, solved)
    if not offer:
        print(STILL_PUBLIC)
    elif worked := {name: lessons.worked(chosen[name]) for name in chosen if name not in on_call}:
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
    if part := on_call_lessons().get(lesson):  # nbgrader hands a patient's script out as it is.
        write_patient(notebook, deal(part, seed))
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
