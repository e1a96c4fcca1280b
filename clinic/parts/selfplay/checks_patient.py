"""The judge for lesson 16: a self-play program is run on a puzzle whose answers are known."""

import contextlib
import heapq
import io
from typing import Any

import numpy as np

from clinic.exercises import Failure, call
from clinic.exercises.checking import Answer
from clinic.patients.dealing import Plant, Random, Symptoms

SCORE, UNSEEN = "its scores are true", "it does not train on held-out tasks"
POLICY, VALUE = "its policy fits the games that it won", "its value rises towards the goal"
LOST = "lost games teach it only what is true"
SAVED = "the saved games teach it only what is true"
ROUNDS, BUDGET = 6, 5

# A position is (corridor, moves left, door). Door -1 is the corridor itself, and the others are
# dead ends beside it. Like a swap, every move undoes itself: a program may rely on that.
Position = tuple[int, int, int]
PLAYED = [(c, left, -1) for c in range(4) for left in range(1, 7)]
RECORDED = [(c, left, -1) for c in range(10, 18) for left in range(1, 7)]  # only in saved games
RIDDLES = [(c, 1, -1) for c in range(20, 30)]  # Played but held out, so they cannot be known.
CLOSED = [(c, 1, -1) for c in range(30, 33)]  # No move leads anywhere.
# Each four look the same to the network. One move wins three of them, and another the last.
ALIKE = [[(first + c, 1, -1) for c in (0, 5, 10, 11)] for first in (40, 61, 82)]
INPUTS = PLAYED + RECORDED + RIDDLES + CLOSED + [four[0] for four in ALIKE]
ROWS = {p: n for n, p in enumerate(INPUTS)} | {p: INPUTS.index(f[0]) for f in ALIKE for p in f}
TASKS = PLAYED + RIDDLES + CLOSED[1:] + 2 * [position for four in ALIKE for position in four]
HELD_OUT = CLOSED[:1] + RIDDLES + [(c, left, (c + left + 2) % 5) for c, left, _ in PLAYED]


def right_move(position: Position) -> int:
    return (position[0] + position[1]) % 5


class Corridors:
    """Each position has an input of its own, so a network soon learns just what it is taught."""

    dealt = 0

    def task(self, depth: int, rng: np.random.Generator) -> Position:
        self.dealt += 1
        return TASKS[7 * self.dealt % len(TASKS)]  # Each comes up equally often.

    def moves(self, position: Position) -> list[Position]:
        corridor, left, door = position
        if door >= 0 or position in CLOSED:
            return [(corridor, left, -1) if move == door else position for move in range(5)]
        after = [(corridor, left, move) for move in range(5)]
        for move, other in (right_move(position), left - 1), ((corridor + left + 1) % 5, left + 1):
            if other == 0 or (corridor, other, -1) in ROWS:
                after[move] = corridor, other, -1
        return after

    def solved(self, position: Position) -> bool:
        return position[1:] == (0, -1)

    def encode(self, positions: list[Position]) -> np.ndarray:
        return 3 * np.eye(len(INPUTS) + 1, dtype=np.float32)[[ROWS.get(p, -1) for p in positions]]


def true_rates(advise: Any) -> np.ndarray:
    """The share of held-out tasks won, if a winning move counts once tried, and once queued."""
    puzzle, results = Corridors(), []
    policies, values = map(np.asarray, advise(puzzle.encode([*INPUTS, (0, 0, 0)])))
    for task in HELD_OUT:
        queue, seen = [(0.0, task, 1)], set[Position]()
        while queue and not puzzle.solved(queue[0][1]) and len(seen | {queue[0][1]}) <= BUDGET:
            _, position, length = heapq.heappop(queue)
            if position not in seen:
                seen.add(position)
                row = ROWS.get(position, -1)
                scores = 0.9**length * float(values[row]) * policies[row].astype(float) ** 0.2
                for score, after in zip(scores, puzzle.moves(position), strict=True):
                    heapq.heappush(queue, (-score, after, length + 1))
        wins = [puzzle.solved(position) for _, position, _ in queue]
        results.append((any(wins[:1]), any(wins)))
    return np.mean(results, axis=0)


def judge(self_play: Answer, plant: Plant, seed: int = 0) -> Symptoms:
    """Every limit lies far from what sound programs give, and from what faulty ones do."""
    samples = [(p, right_move(p), 0.9 ** p[1]) for p in reversed(RECORDED)]
    games = [{"worker": 20 + n, "samples": samples[6 * n : 6 * n + 6]} for n in range(8)]
    saved, resumes = plant(16 * games, Random(seed))  # If no fault is planted, no games are passed.

    def run(rounds: int, saved: list[Any]) -> Any:
        given = dict(puzzle=Corridors(), tasks=HELD_OUT, rounds=rounds, budget=BUDGET, seed=seed)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                return call(self_play, **given, **({"saved": saved} if resumes else {})).result
        except Failure as failure:
            failure.details["input"] = f"the check's own puzzle and games, and rounds={rounds}"
            raise

    def advice(positions: list[Position]) -> np.ndarray:
        """The probability of each position's right move, and its value: [2, positions]."""
        policies, values = map(np.asarray, advise(Corridors().encode(positions)))
        return np.array([policies[range(len(positions)), list(map(right_move, positions))], values])

    (advise, before, after), (untrained, *controls) = run(ROUNDS, saved), run(0, [])
    scores = np.array([after, before, *controls], float)
    true = scores.clip(*np.transpose([true_rates(advise), *3 * [true_rates(untrained)]]))
    n = np.abs(scores - true).argmax()
    reports = f"It reports {scores[n]:.0%} {'un' if n else ''}trained, but an independent test"
    (sure, _), (known, _), (_, closed) = (advice(p).mean(1) for p in (PLAYED, RIDDLES, CLOSED[1:]))
    rare = advice([four[-1] for four in ALIKE])[0].mean()
    near, *_, far = advice(PLAYED)[1].reshape(-1, 6).mean(axis=0)
    policies, values = advice(RECORDED).reshape(2, len(games), 6)
    alike = np.ptp(values, axis=0).max() < 0.13 and policies.min() > 0.6 * policies.max()
    tests = [
        (SCORE, abs(scores[n] - true[n]) < 0.04, f"{reports} gives {true[n]:.0%}."),
        (UNSEEN, known < 0.65, f"It is {known:.0%} sure of answers that nobody could work out."),
        (POLICY, sure > 0.7, f"On tasks that it played, it gives right moves only {sure:.0%}."),
        (POLICY, rare > 0.01, f"It gives {rare:.1%} to moves that won one game in four."),
        (VALUE, near > far + 0.15, f"Its value is {near:.2f} by the goal and {far:.2f} far away."),
        (LOST, closed < 0.5, f"It gives a value of {closed:.2f} to tasks that cannot be solved."),
        (SAVED, alike or not resumes, "Its advice disagrees with some of the sound saved games."),
    ]
    failed = {promise: symptom for promise, holds, symptom in reversed(tests) if not holds}
    return {promise: failed.get(promise, "") for promise, _, _ in tests}
