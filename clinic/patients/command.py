"""`clinic patient`: one more patient to practise on, or an instructor's solved copy of it."""

import argparse
from pathlib import Path

from clinic import lessons
from clinic.cli import Run
from clinic.patients.dealing import LESSONS


def command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("part", choices=LESSONS, metavar="PART", help=", ".join(LESSONS))
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, required=True, metavar="N", help="the patient's number")
    parser.add_argument("--solved", action="store_true", help="write it repaired and diagnosed")
    return run


def run(args: argparse.Namespace) -> int:
    lesson = LESSONS[args.part]
    if args.solved:
        name, notebook = f"{lesson}_{args.seed}_solved", lessons.solved_copy(lesson, args.seed)
    else:
        name, notebook = (
            f"{lesson}_{args.seed}",
            lessons.learner_copy(lesson, False, seed=args.seed),
        )
    if (args.folder / f"{name}.ipynb").exists():
        raise ValueError(f"{args.folder / name}.ipynb is already there, and was left untouched.")
    lessons.write_new(args.folder, {name: notebook})
    print(f"Open {name}.ipynb.")
    return 0
