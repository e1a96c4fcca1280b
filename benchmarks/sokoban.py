"""Solve rates of the Sokoban agents beside A*, and the speed of the compiled search.

python benchmarks/sokoban.py [LEVEL_FILE ...] [--train]
"""

import argparse
import heapq
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from clinic.sokoban.training import train
from helpers._download import DownloadError
from helpers.sokoban._compiled.astar import solve_with_astar
from helpers.sokoban._compiled.generator import generate_levels
from helpers.sokoban._compiled.grids import legal_pushes, to_planes
from helpers.sokoban._compiled.tree import POLICY_WEIGHT
from helpers.sokoban.agent import Agent, load_agent
from helpers.sokoban.levels import download_boxoban, read_levels
from helpers.sokoban.network import build_network
from helpers.sokoban.rules import Level, neighbour, replay
from helpers.sokoban.solver import Solution, solve

LEVELS = 500  # from the start of each file
BUDGET = 200

Solver = Callable[..., list[Solution]]


def astar(levels: Sequence[Level], budget: int) -> list[Solution]:
    return [solve_with_astar(level, budget) for level in levels]


def per_cent(levels: list[Level], solutions: list[Solution], budget: float = np.inf) -> float:
    """The share solved within a budget. Every solution is replayed under the plain rules."""
    for level, solution in zip(levels, solutions, strict=True):
        if solution.moves is not None and not replay(level, solution.moves).solved:
            raise AssertionError(f"The solution to {level.title} does not solve it.")
    return 100 * sum(s.solved and s.evaluations <= budget for s in solutions) / len(levels)


def table_row(collection: str, levels: list[Level], name: str, solver: Solver) -> str:
    solver(levels[:1], budget=1)
    began = time.perf_counter()
    solutions = solver(levels, budget=BUDGET)
    seconds = time.perf_counter() - began
    alone = np.nan if solver is astar else per_cent(levels, solver(levels, budget=0))
    rates = alone, per_cent(levels, solutions, 50), per_cent(levels, solutions, BUDGET)
    cells = ["" if np.isnan(rate) else f"{rate:.1f}" for rate in rates]
    return f"| {collection}, {len(levels)} | {name} | {' | '.join(cells)} | {seconds:.2f} |"


def python_search(level: Level, agent: Agent, budget: int) -> int:
    """The same search as a Python tree that calls `model.predict`. Returns its evaluations."""
    ticket = count()
    queue = [(0.0, next(ticket), level)]
    seen: set[bytes] = set()
    while queue and len(seen) < budget:
        *_, level = heapq.heappop(queue)
        planes = to_planes([level])
        if planes.tobytes() in seen:
            continue
        seen.add(planes.tobytes())
        logits, value, _ = agent.network.predict(planes, verbose=0)
        legal = legal_pushes(planes)
        priors = np.exp(logits[legal]) / np.exp(logits[legal]).sum()
        for (_, row, column, way), prior in zip(np.argwhere(legal).tolist(), priors, strict=True):
            behind = replace(level, player=neighbour((row + 1, column + 1), "rdlu"[way]))
            score = value.item() * prior**POLICY_WEIGHT
            heapq.heappush(queue, (-score, next(ticket), replay(behind, "lurd"[way])))
    return len(seen)


def per_second(run: Callable[[], int]) -> float:
    """The best of three runs, so that the first may warm up."""
    rates = []
    for _ in range(3):
        began = time.perf_counter()
        rates.append(run() / (time.perf_counter() - began))
    return max(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: download Boxoban's test set")
    parser.add_argument("--train", action="store_true", help="also train for three minutes")
    args = parser.parse_args()

    note = ""
    collections = {path.stem: read_levels(path)[:LEVELS] for path in args.files}
    generated = generate_levels(LEVELS, seed=2**31 + 1)
    try:
        collections = collections or {"Boxoban unfiltered test": download_boxoban()[:LEVELS]}
    except DownloadError:
        note = " Boxoban could not be downloaded, so these levels are generated."
        collections = {"generated, held out": generated}

    untrained = Agent(build_network())
    solvers: dict[str, Solver] = {"untrained network": partial(solve, agent=untrained), "A*": astar}
    if args.train:
        with tempfile.TemporaryDirectory() as folder:
            trained = train(Path(folder), minutes=3).agent
        solvers["3 minutes of training"] = partial(solve, agent=trained)
    solvers["shipped agent"] = partial(solve, agent=load_agent())

    print(f"""## Sokoban

Per cent of levels solved, from one training seed, with every solution replayed. A budget counts
network evaluations, or for A* positions expanded. A* matches boxes to goals, and runs on the same
compiled rules. The time is for all the levels at a budget of {BUDGET}, moves written out.
No agent trains on these levels.{note}

| Levels | Solver | Policy alone | Budget 50 | Budget {BUDGET} | Seconds |
|---|---|---|---|---|---|""")
    for collection, levels in collections.items():
        for name, solver in solvers.items():
            print(table_row(collection, levels, name, solver), flush=True)

    slow = per_second(lambda: sum(python_search(level, untrained, 10) for level in generated[:3]))
    fast = per_second(lambda: sum(s.evaluations for s in solve(generated[:256], untrained, 100)))
    print(f"""
A simulation picks a position, evaluates it and queues its pushes. Both searches use the default
network, of 16 channels and 4 blocks.

| Search | Simulations a second | Ratio |
|---|---|---|
| Python tree calling `model.predict` | {slow:,.0f} | 1 |
| compiled, 256 levels at once | {fast:,.0f} | {fast / slow:,.0f} |""")


if __name__ == "__main__":
    main()
