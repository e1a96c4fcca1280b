"""The `clinic` command.

Each subcommand is a function that adds its options to a parser and returns what to run with them.
Only the one that was asked for is imported, so that `clinic audit` never waits for TensorFlow.
"""

import argparse
import io
import re
import sys
from collections.abc import Callable
from pkgutil import resolve_name

Run = Callable[[argparse.Namespace], int]  # returns the exit status

COMMANDS = {
    "lab": ("workspace:lab_command", "open your copy of the course in JupyterLab"),
    "init": ("workspace:init_command", "write a learner's copy of the lessons"),
    "update": ("workspace:update_command", "update your lessons, and keep all that you wrote"),
    "doctor": ("health:command", "say what works here, and how to mend the rest"),
    "progress": ("grading.progress:command", "show which exercises you have solved"),
    "patient": ("patients.command:command", "write a new broken pipeline to repair"),
    "audit": ("audit:command", "find what is wrong with an HDF5 training file"),
    "sokoban": ("sokoban.command:command", "train, run and export the Sokoban agent"),
    "handout": ("classroom:handout_command", "write chosen lessons for a class"),
    "grade": ("grading.command:grade_command", "grade a folder of submissions"),
    "nbgrader": ("classroom:nbgrader_command", "export the lessons as nbgrader assignments"),
    "site": ("site.build:command", "build the course as a static website"),
    "store": ("store:command", "for authors: run a lesson and store its outputs"),
}


def _with_values_joined(argv: list[str], options: str) -> list[str]:
    """`--ip X` as `--ip=X`, so that an unknown option's value is not taken for our argument."""
    words = argv[:1]
    for word in argv[1:]:
        words.append(f"{words.pop()}={word}" if re.fullmatch(options, words[-1]) else word)
    return words


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may be in a script that it cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="clinic", description="Pipeline Clinic: a course on debugging training pipelines."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (command, summary) in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            run: Run = resolve_name(f"clinic.{command}")(subparser)
            if options := subparser.get_default("takes_a_value"):
                argv = _with_values_joined(argv, options)
    args, unknown = parser.parse_known_args(argv)
    if "passed_on" in args:  # The command hands them to another program.
        args.passed_on = [word for word in unknown if word != "--"]
    elif unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        return run(args)
    except (OSError, ValueError) as error:
        print(f"clinic {argv[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
