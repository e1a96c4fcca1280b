"""`clinic patient`: one more patient to practise on, or an instructor's solved copy of it."""

import argparse
from pathlib import Path

from clinic import lessons
from clinic.cli import Run
from clinic.parts import all_parts, on_call_lessons


def command(parser: argparse.ArgumentParser) -> Run:
    parts = on_call_lessons().values()
    parser.add_argument("part", choices=parts, metavar="PART", help=", ".join(parts))
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, required=True, metavar="N", help="the patient's number")
    parser.add_argument("--solved", action="store_true", help="write it investigated and repaired")
    return run


def run(args: argparse.Namespace) -> int:
    lesson = all_parts()[args.part].patient
    name = f"{lesson}_{args.seed}"
    if args.solved:
        name, notebook = f"{name}_solved", lessons.solved_copy(lesson, args.seed)
    else:
        notebook = lessons.learner_copy(lesson, tff=False, seed=args.seed)
    if (args.folder / f"{name}.ipynb").exists():
        raise ValueError(f"{args.folder / name}.ipynb is already there, and was left untouched.")
    lessons.write_new(args.folder, {name: notebook})
    print(f"Open {name}.ipynb.")
    return 0
