"""Count the right causes and false alarms of `examine`: python -m benchmarks.examine [NAME...]

A NAME picks the programs whose name contains it, such as `models`, `unseen` or `xor`.
"""

import argparse
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from benchmarks.examine_programs import assorted, healthy, models, pipelines, questions, unseen
from benchmarks.examine_programs.kit import Call, programs_in
from helpers.backend import keras
from helpers.training import examine

GROUPS = {
    "Used for tuning": [questions, models, pipelines, healthy, assorted],
    "Not used for tuning": [unseen],
}


class Trial(NamedTuple):
    causes: set[str]  # none for a repaired or healthy program
    codes: list[str]  # what `examine` said
    seconds: float

    @property
    def is_right(self) -> bool:
        return self.causes <= set(self.codes) if self.causes else not self.codes


def run(name: str, causes: set[str], make: Callable[[], Call], args: argparse.Namespace) -> Trial:
    keras.backend.clear_session()
    keras.utils.set_random_seed(args.seed)
    arguments = make()
    started = time.perf_counter()
    report = examine(**arguments)
    trial = Trial(causes, [found.code for found in report.findings], time.perf_counter() - started)
    verdict = "right" if trial.is_right else "WRONG"
    print(f"{verdict} {trial.seconds:5.1f} s  {name:48} {', '.join(trial.codes)}", file=sys.stderr)
    if args.reports:
        print(report, end="\n\n", file=sys.stderr)
    return trial


def summary(trials: list[Trial]) -> dict[str, str]:
    broken, sound = [t for t in trials if t.causes], [t for t in trials if not t.causes]
    first = sum(bool(trial.causes.intersection(trial.codes[:1])) for trial in broken)
    named, alarms = sum(t.is_right for t in broken), sum(not t.is_right for t in sound)
    return {
        "Broken programs with every cause named": f"{named} of {len(broken)}",
        "Broken programs with a true cause first": f"{first} of {len(broken)}",
        "False alarms on repaired and healthy programs": f"{alarms} of {len(sound)}",
        "Median time": f"{median(trial.seconds for trial in trials):.1f} s",
        "Longest time": f"{max(trial.seconds for trial in trials):.1f} s",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], metavar="NAME")
    parser.add_argument("--reports", action="store_true", help="print each report")
    parser.add_argument("--seed", type=int, default=0, help="of the models' first weights")
    args = parser.parse_args()
    columns = {}
    for group, modules in GROUPS.items():
        chosen = [p for p in programs_in(*modules) if any(part in p[0] for part in args.names)]
        if chosen:
            columns[group] = summary([run(*program, args) for program in chosen])
    if not columns:
        parser.error(f"no program's name contains {' or '.join(args.names)}")
    print(f"""## Examining a model

`examine` on small programs, under Keras {keras.__version__}. The programs are the project's own,
and their causes are model-labelled. Those that were not used for tuning were written without sight
of `examine`'s code, and their labels were confirmed with plain `fit`. Real programs are larger and
more varied, so expect it to do less well on yours. The script also prints each verdict.

| Measure | {" | ".join(columns)} |
|---|{"--:|" * len(columns)}""")
    for measure in next(iter(columns.values())):
        print(f"| {measure} | {' | '.join(column[measure] for column in columns.values())} |")


if __name__ == "__main__":
    main()
