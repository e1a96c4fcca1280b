"""`clinic audit`."""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from clinic.cli import Run
from helpers.hdf5._audit.counts import Expected, checked_counts
from helpers.hdf5.auditing import audit


def command(parser: argparse.ArgumentParser) -> Run:
    parser.epilog = "Exit status: 0 no error or warning, 1 some, 2 the file cannot be audited."
    parser.add_argument(
        "file", metavar="FILE", help="an HDF5 file: X and y, splits, or one group per client"
    )
    parser.add_argument(
        "--against", metavar="FILE", help="a second file that should share no example with it"
    )
    parser.add_argument(
        "--expect",
        metavar="COUNTS",
        help="the examples you meant each id to have: 600,300 or a=600,b=300 or counts.json",
    )
    parser.add_argument("--group", help="the group that holds the data, if not a usual one")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    return run


def run(args: argparse.Namespace) -> int:
    expected = None if args.expect is None else _parse_counts(args.expect)
    report = audit(args.file, against=args.against, expected=expected, group=args.group)
    print(report.to_json() if args.json else report)
    return 0 if report.ok else 1


def _parse_counts(typed: str) -> Expected:
    if typed.lower().endswith(".json"):
        try:
            return checked_counts(
                json.loads(Path(typed).expanduser().read_bytes(), object_pairs_hook=_by_id)
            )
        except ValueError as error:
            raise ValueError(f"{typed} is not a JSON list or object of counts: {error}") from None
    typed = typed.strip("[] ")
    if re.fullmatch(r"[\s,]*(\d+([\s,]+|$))+", typed) and not re.search(r",0\d\d\b", typed):
        return [int(number) for number in re.findall(r"\d+", typed)]
    pairs = [re.fullmatch(r"\s*(.+?)\s*=\s*(\d+)\s*", item) for item in typed.split(",")]
    if not all(pairs):
        raise ValueError(
            f"--expect cannot read {typed!r}. Give counts with no thousands separators, as in "
            "600,300 or a=600,b=300, or name a .json file."
        )
    return _by_id([(pair[1], int(pair[2])) for pair in pairs if pair])


def _by_id(pairs: list[tuple[str, int]]) -> dict[str, int]:
    for client, times in Counter(client for client, _ in pairs).items():
        if times > 1:
            raise ValueError(f"Client {client!r} is given {times} expected counts. Keep one.")
    return dict(pairs)
