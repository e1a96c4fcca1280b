"""`clinic sokoban`: train an agent, solve levels with one, or export one as a web page."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from clinic.cli import Run
from clinic.sokoban import export
from helpers.sokoban.levels import TooLarge, read_entries


def _between(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:,} to {most:,}, not {text}")
        return kind(text)

    return number


def command(parser: argparse.ArgumentParser) -> Run:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, action: Run, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(action=action)
        return subparser

    train = add("train", _train, "train an agent by self-play, or resume a run")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    length = train.add_mutually_exclusive_group(required=True)
    length.add_argument("--minutes", type=_between(float, 0.001, 10**5), help="how much longer")
    length.add_argument("--rounds", type=_between(int, 1, 10**7), help="how many rounds in all")
    new = train.add_argument_group("for a new run", argument_default=argparse.SUPPRESS)
    new.add_argument("--channels", type=_between(int, 1, 256), help="network width (default 16)")
    new.add_argument("--blocks", type=_between(int, 1, 32), help="network depth (default 4)")
    new.add_argument("--seed", type=_between(int, 0, 2**32 - 1), help="(default 0)")

    solve = add("solve", _solve, "solve the levels in a file, and print the moves in LURD")
    solve.add_argument("file", type=Path, metavar="FILE", help="levels: XSB, SOK, Boxoban or SLC")
    solve.add_argument("--agent", type=Path, metavar="NPZ", help="(default: the shipped agent)")
    budget = "network evaluations per level; 0 for the policy alone (default 1000)"
    solve.add_argument("--budget", type=int, default=1000, metavar="N", help=budget)
    solve.add_argument("--json", action="store_true", help="print JSON")

    export.command(add("export", export.run, "write a web page that runs an agent"))
    return lambda args: args.action(args)


def _train(args: argparse.Namespace) -> int:
    from clinic.sokoban.training import train

    given = {name: getattr(args, name) for name in ("channels", "blocks", "seed") if name in args}
    last = train(args.out, args.minutes, args.rounds, **given).history[-1]
    print(f"Round {last['round']}, {last['samples']:,} samples. Saved {args.out / 'agent.npz'}")
    return 0


def _solve(args: argparse.Namespace) -> int:
    from helpers.sokoban.solver import check_budget, solve

    check_budget(args.budget)
    entries = read_entries(args.file)  # Bad input is refused before the wait for TensorFlow.

    from helpers.sokoban.agent import load_agent

    levels = [entry for entry in entries if not isinstance(entry, TooLarge)]
    solutions = iter(solve(levels, load_agent(args.agent), args.budget))
    not_tried = {"moves": None, "evaluations": 0}
    rows = [
        entry._asdict() | not_tried if isinstance(entry, TooLarge) else asdict(next(solutions))
        for entry in entries
    ]
    if args.json:
        print(json.dumps(rows, indent=2))
        return 0
    for row in rows:
        unsolved = f"not solved after {row['evaluations']:,} evaluations"
        unsolved = f"not tried. {row['reason']}" if "reason" in row else unsolved
        line = f"{row['title']}: {unsolved if row['moves'] is None else row['moves']}"
        print("".join(letter if letter.isprintable() else " " for letter in line))
    solved = sum(row["moves"] is not None for row in rows)
    print(f"Solved {solved} of {len(rows)}.", file=sys.stderr)
    return 0
