"""Rebuild sokoban_faults.json: short self-play runs with each of lesson 10's faults planted.

The faults are the lesson's own: this runs its cells tagged `defines-faults` and `runs-faults`, and
marks each run with a hash of the former. It takes about ten minutes.
Name some faults to rebuild only those.
"""

import json
import sys
from typing import Any

from clinic.parts.selfplay.stored_runs import FILE, digest, run_cells
from helpers.sokoban import diagnostics
from helpers.sokoban.learner import self_play_loss
from helpers.sokoban.search import search

SEEDS, ROUNDS = 3, 12


def examine(lesson: dict[str, Any], fault: dict[str, Any], seed: int) -> dict[str, Any]:
    """One run's curves, its second round's metrics, and the verdict of each check at its end."""
    searcher = fault.get("search", search)
    trainer, curves = lesson["new_run"](seed, **fault)
    lesson["train"](trainer, curves, ROUNDS, searcher)
    samples = trainer.buffer.samples
    untrained = lesson["Agent"](lesson["build_network"](seed=seed))
    verdicts = [
        diagnostics.check_planes(samples["planes"][-1000:]),
        diagnostics.check_targets(samples),
        diagnostics.check_overfit(trainer.network, samples, fault.get("loss", self_play_loss)),
        diagnostics.check_control(
            lesson["wins"](trainer.agent, 50, searcher), lesson["wins"](untrained, 50)
        ),
        diagnostics.check_value(lesson["values_in"](searcher, trainer.agent), lesson["truth"]),
        diagnostics.check_progress(curves["policy alone"], len(lesson["held_out"])),
    ]
    print(seed, *verdicts, sep="\n  ", flush=True)
    passed = {verdict.checked[0]: verdict.ok for verdict in verdicts}
    return curves | {"passed": passed, "second round": trainer.history[1], "made by": digest()}


def main(names: list[str]) -> None:
    lesson = run_cells()
    runs = json.loads(FILE.read_bytes()) if names else {}
    for name in names or lesson["FAULTS"]:
        print(name)
        runs[name] = [examine(lesson, lesson["FAULTS"][name], seed) for seed in range(SEEDS)]
        FILE.write_text(json.dumps(runs) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
