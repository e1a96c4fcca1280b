"""Count the right causes and false alarms of `examine`: python -m benchmarks.examine [NAME...]

A NAME picks the programs whose name contains it, such as `models`, `healthy` or `xor`.
"""

import argparse
import sys
import time
from statistics import median

from benchmarks.examine_programs import assorted, healthy, models, pipelines, questions
from benchmarks.examine_programs.kit import programs_in
from helpers.backend import keras
from helpers.training import examine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], metavar="NAME")
    parser.add_argument("--reports", action="store_true", help="print each report")
    parser.add_argument("--seed", type=int, default=0, help="of the models' first weights")
    options = parser.parse_args()
    named, first, alarms, seconds = [], [], [], []
    for name, causes, make in programs_in(questions, models, pipelines, healthy, assorted):
        if not any(part in name for part in options.names):
            continue
        keras.backend.clear_session()
        keras.utils.set_random_seed(options.seed)
        arguments = make()
        started = time.process_time()
        report = examine(**arguments)
        seconds.append(time.process_time() - started)
        codes = [found.code for found in report.findings if found.severity != "note"]
        if causes:
            named.append(causes <= set(codes))
            first.append(bool(codes) and codes[0] in causes)
        else:
            alarms.append(bool(codes))
        verdict = "right" if (named[-1] if causes else not codes) else "WRONG"
        print(f"{verdict} {seconds[-1]:5.1f} s  {name:44} {', '.join(codes)}", file=sys.stderr)
        if options.reports:
            print(report, end="\n\n", file=sys.stderr)
    print(f"""## Examining a model

`examine` on {len(seconds)} small programs, under Keras {keras.__version__}. The programs are the
project's own, and their causes are model-labelled. They were used while `examine` was tuned, so
expect it to do less well on yours. `python -m benchmarks.examine` also prints each verdict.

| Measure | Result |
|---|--:|
| Broken programs with every cause named | {sum(named)} of {len(named)} |
| Broken programs with a true cause first | {sum(first)} of {len(first)} |
| False alarms on repaired and healthy programs | {sum(alarms)} of {len(alarms)} |
| Median processor time | {median(seconds):.1f} s |
| Longest processor time | {max(seconds):.1f} s |""")


if __name__ == "__main__":
    main()
