"""The checks for lesson 16: a self-play program is judged on a puzzle whose answers are known."""

import contextlib
import heapq
import io
from collections.abc import Callable
from itertools import combinations, permutations

import numpy as np

from clinic.exercises import Failure, call
from clinic.exercises.checking import Answer

Books = tuple[int, ...]
Advise = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

ROUNDS, BUDGET = 12, 12
SLACK = 0.03  # Two sound searches may break a tie differently.
GOAL = tuple(range(6))
SHELVES = list(permutations(GOAL))
SPOILT = sorted(set(permutations((5, *GOAL[1:]))))  # Two are alike, so no swaps reach the goal.
# In riddle n, move n % 5 wins at once, which only memory can tell. It leads to (n, n) and, like a
# swap, back again: a program may rely on that, since it is true of its owner's puzzle.
RIDDLES: list[Books] = [(n,) for n in range(15)]
POSITIONS = SHELVES + SPOILT + RIDDLES


class TrialPuzzle:
    """Six books to sort, with some tasks that cannot be solved and some that cannot be guessed."""

    def __init__(self) -> None:
        self._rows = {position: row for row, position in enumerate(POSITIONS)}
        self._inputs = np.zeros((len(self._rows), 36 + len(RIDDLES)), np.float32)
        self._inputs[: -len(RIDDLES), :36] = np.eye(6)[SHELVES + SPOILT].reshape(-1, 36)
        self._inputs[-len(RIDDLES) :, 36:] = 3 * np.eye(len(RIDDLES))

    def task(self, depth: int, rng: np.random.Generator) -> Books:
        if (luck := rng.random()) < 0.2:
            odd = RIDDLES if luck < 0.13 else SPOILT
            return odd[rng.integers(len(odd))]
        position = GOAL
        for move in rng.integers(5, size=depth):
            position = self.moves(position)[move]
        return position

    def moves(self, position: Books) -> list[Books]:
        if len(position) <= 2:
            other = position * 2 if len(position) == 1 else position[:1]
            return [other if move == position[0] % 5 else position for move in range(5)]
        return [(*position[:m], position[m + 1], position[m], *position[m + 2 :]) for m in range(5)]

    def solved(self, position: Books) -> bool:
        return position == GOAL or len(position) == 2

    def encode(self, positions: list[Books]) -> np.ndarray:
        return self._inputs[[self._rows[GOAL if self.solved(p) else p] for p in positions]]


def moves_left(books: Books) -> int:
    """A swap puts at most one pair in order, and there is always one that does."""
    return sum(a > b for a, b in combinations(books, 2))


def true_rate(puzzle: TrialPuzzle, advise: Advise, tasks: list[Books]) -> float:
    """The share of tasks that a plain best-first search solves with this advice, one at a time."""
    advice = dict(zip(POSITIONS, zip(*advise(puzzle.encode(POSITIONS)), strict=True), strict=True))

    def solves(task: Books) -> bool:
        queue, seen = [(0.0, task, 1)], set[Books]()
        while queue:
            _, position, length = heapq.heappop(queue)
            if position not in seen:
                if puzzle.solved(position) or len(seen) == BUDGET:
                    return puzzle.solved(position)
                seen.add(position)
                policy, value = advice[position]
                for probability, after in zip(policy, puzzle.moves(position), strict=True):
                    score = 0.9**length * float(value) * float(probability) ** 0.2
                    heapq.heappush(queue, (-score, after, length + 1))
        return False

    return float(np.mean([solves(task) for task in tasks]))


def examine(self_play: Answer, seed: int = 0, rounds: int = ROUNDS) -> dict[str, float]:
    """What a program reports of one run on the trial puzzle, and what is true of its agent."""
    puzzle, far = TrialPuzzle(), [books for books in SHELVES if moves_left(books) > 3]
    chosen = np.random.default_rng(seed).permutation(len(far))[:80]
    tasks = [far[n] for n in chosen] + RIDDLES + SPOILT[::15]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            run = call(self_play, puzzle=puzzle, tasks=tasks, n=rounds, budget=BUDGET, seed=seed)
    except Failure as failure:
        failure.details["input"] = f"the check's own puzzle and tasks, and rounds={rounds}"
        raise
    advise, before, after = run.result
    near = [books for books in SHELVES if 0 < moves_left(books) <= 5]
    policy, value = map(np.asarray, advise(puzzle.encode(near)))
    truth = [0.9 ** moves_left(books) for books in near]
    guesses = np.asarray(advise(puzzle.encode(RIDDLES))[0])
    return {
        "before": float(before),
        "after": float(after),
        "true": true_rate(puzzle, advise, tasks),
        "policy": float(np.sum(policy, where=np.diff(near) < 0) / len(near)),  # on right swaps
        "value": float(np.corrcoef(value, truth)[0, 1]) if np.ptp(value) else 0.0,
        "hope": float(np.mean(advise(puzzle.encode(SPOILT))[1])),
        "memory": float(np.mean([guess[n % 5] for n, guess in enumerate(guesses)])),
    }


def symptom_in(found: dict[str, float]) -> str | None:
    """The first thing that is wrong with a trained agent. Limits lie between sound and faulty."""
    sound = {
        "It reports {after:.0%}, and an independent test of its agent gives {true:.0%}.": (
            abs(found["after"] - found["true"]) < SLACK
        ),
        "It is {memory:.0%} sure of answers that nobody could work out.": found["memory"] < 0.6,
        "Its value has a correlation of only {value:.2f} with the truth.": found["value"] > 0.4,
        "It gives hopeless positions a value of {hope:.2f}.": found["hope"] < 0.38,
        "Near the goal, its policy puts only {policy:.0%} on right moves.": found["policy"] > 0.65,
        "Trained, it solves only {true:.0%} of the held-out tasks.": found["true"] > 0.5,
    }
    return next((message.format(**found) for message, holds in sound.items() if not holds), None)


def self_play(answer: Answer) -> None:
    trained = examine(answer)
    if symptom := symptom_in(trained):
        raise Failure(symptom)
    control = examine(answer, rounds=0)
    for reported in (trained["before"], control["before"], control["after"]):
        if not abs(reported - control["true"]) < SLACK:
            raise Failure(
                f"It reports {reported:.0%} for an untrained network, and an independent test of "
                f"the one that it returns for rounds=0 gives {control['true']:.0%}."
            )
