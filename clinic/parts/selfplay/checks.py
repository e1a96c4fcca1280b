"""The checks for lessons 09 and 10 that need no TensorFlow, and lesson 10's mystery fault."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from clinic.exercises.calls import Failure, call, describe, same
from clinic.exercises.checking import Answer, exercise

LEARNING, DIAGNOSING = "09_learning_by_self_play", "10_why_is_it_not_learning"

# Each puzzle lists positions as "name value: probability next, ...". S is the start and G the goal.
# Then come the way, the positions to look at in order, and the advice if an answer looks at others.
PUZZLES = [
    ("S .9: 1 G", "SG", "S", "Call `look` once on each position that you reach, but not the goal."),
    ("S .8: .1 a, .9 b; a .1:; b .9: 1 G", "SbG", "Sb", "Take the highest score first."),
    (
        "S .8: .9 a, .1 G; a .05: 1 b",
        "SG",
        "Sa",
        "The value of 'a' is low, so an untried move from 'S' now scores highest. Score a move "
        "with the value of the position that it starts from, and keep all moves in one queue. The "
        "goal counts only when it comes off the queue.",
    ),
    ("S .8: .9 a, .1 G; a .4: 1 b", "SG", "Sa", "Raise the probability to the power 0.2."),
    ("S .8: .9 a, .1 G; a .55: 1 b", "SG", "Sab", "A score owes nothing to the moves before it."),
    ("S .3: .99 a, .01 G; a .1: 1 b", "SG", "Sa", "Multiply the two terms; do not add them."),
    (
        "S .8: .9 a, .1 b; a .9: 1 b, .2 c; b .9: 1 G",
        "SabG",
        "Sab",
        "A better move to a position may turn up later. Mark a position as seen when you look at "
        "it, not when you queue a move to it.",
    ),
    ("S .8: 1 a; a .9: .9 S, .1 G", "SaG", "Sa", "Skip a position that you have looked at."),
    ("S .8: .6 a, .4 b; a .1:; b .1:", "", "Sab", "Go on until the queue is empty."),
]
Puzzle = dict[str, tuple[float, list[tuple[float, str]]]]


def _read_puzzle(text: str) -> Puzzle:
    return {
        name: (float(value), [(float(p), after) for p, after in re.findall(r"(\S+) (\w)", moves)])
        for name, value, moves in re.findall(r"(\w) (\S+):([^;]*)", text)
    }


@exercise(LEARNING, points=2)
def guided_search(answer: Answer) -> None:
    for text, way, order, advice in PUZZLES:
        puzzle, path = _read_puzzle(text), list(way) or None
        looked: list[str] = []
        details = {"input": f"start='S', goal='G', and look gives {describe(puzzle)}"}

        def look(position: str, puzzle: Puzzle = puzzle, looked: list[str] = looked) -> Any:
            looked.append(position)
            if len(looked) > 50:
                raise Failure("It goes round in circles. Skip a position that you have looked at.")
            return puzzle.get(position, (1.0, []))

        result = call(answer, start="S", goal="G", look=look).result
        if looked != list(order):
            wanted, got = (f"looks at {', '.join(x) or 'nothing'}" for x in (order, looked))
            raise Failure(advice, **details, expected=wanted, got=got)
        if not same(result, path):
            message = "Return the positions from the start to the goal, or None if there is no way."
            raise Failure(message, **details, expected=describe(path), got=describe(result))


@exercise(LEARNING)
def value_targets(answer: Answer) -> None:
    for pushes, discount in [(2, 0.5), (1, 0.95), (4, 0.9), (0, 0.95), (7, 1.0), (60, 0.97)]:
        left = np.arange(pushes, 0, -1)
        call(answer, pushes=pushes, discount=discount).expect(
            discount**left,
            mistakes={
                "That counts the pushes made. Count the pushes left.": discount ** left[::-1],
                "That counts the pushes made so far. Count the pushes left.": (
                    discount ** (left[::-1] - 1)
                ),
                "Before the last push there is one push left, not none.": discount ** (left - 1),
                "Leave out the solved position: no push is made from it.": [*discount**left, 1],
                "Use the `discount` that you are given.": 0.95**left,
            },
        )


@exercise(LEARNING)
def mirror_sample(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    tiny = np.array([[[1], [0]]]), np.array([[[0, 0, 1, 0], [0, 0, 0, 0]]])
    shapes = [(2, 3, 2), (4, 4, 4), (3, 6, 1), (24, 8, 5)]
    varied = [(rng.integers(2, size=shape), rng.random((*shape[:2], 4))) for shape in shapes]
    several = rng.integers(2, size=(16, 8, 9), dtype=np.uint8)  # as the lesson's own arrays are
    for planes, policy in [tiny, *varied, (several[..., :5], several[..., 5:])]:
        flipped, turned = planes[:, ::-1], policy[..., [2, 1, 0, 3]]
        made = call(answer, planes=planes, policy=policy)
        made.expect(
            (flipped, turned[:, ::-1]),
            mistakes={
                "The box has moved, but its push has not turned: swap left and right.": (
                    (flipped, policy[:, ::-1])
                ),
                "The push has turned, but is still on the old square. Mirror it too.": (
                    (flipped, turned)
                ),
                "The policy must be mirrored with the planes.": (flipped, policy),
                "That flips top and bottom. Reverse the columns, axis 1.": (
                    (planes[::-1], turned[::-1])
                ),
                "Only left and right change places. The order is left, up, right, down.": (
                    (flipped, policy[:, ::-1, ::-1])
                ),
            },
        )
        made.require(not made.changed_its_input, "You changed the original sample. Work on a copy.")


@exercise(LEARNING)
def policy_loss(answer: Answer) -> None:
    cases = [
        ([0.0, 0.0, 0.0], [True, True, False], 0),
        ([1.0, 3.0, -1.0, 2.0], [True, False, True, True], 3),
        ([5.0, 1.0], [False, True], 1),
        ([0.3, -2.0, 1.5, 0.7, -0.4], [False, True, True, False, True], 2),
    ]
    for scores, allowed, chosen in cases:
        logits, legal = np.array(scores), np.array(allowed)
        weights = np.exp(logits)
        probability = weights[chosen] / weights[legal].sum()
        call(answer, logits=logits, legal=legal, chosen=chosen).expect(
            -math.log(probability),
            mistakes={
                "Illegal pushes took a share of the probability. Leave them out of the softmax; "
                "a logit of 0 is not enough.": -math.log(weights[chosen] / weights.sum()),
                "That is the probability. The loss is minus its logarithm.": probability,
                "The sign is wrong: a loss is smaller when it is better.": math.log(probability),
                "Use the natural logarithm.": -math.log2(probability),
            },
            tolerance=1e-5,
        )


@exercise(DIAGNOSING)
def record_game(answer: Answer) -> None:
    def push(board: np.ndarray, move: int) -> None:
        board[:] = np.roll(board, move)

    for moves in [1, 1], [2], [1, -1, 2], [], [3, 0, 3, 1, 2]:
        board = np.array([1, 0, 0, 0] if len(moves) < 4 else [[1, 2, 0], [0, 0, 3]])
        boards = [np.roll(board, sum(moves[:made])) for made in range(len(moves) + 1)]
        call(answer, board=board, moves=moves, push=push).expect(
            list(zip(boards, moves, strict=False)),
            mistakes={
                "Every sample shows the last position: they share one array. Store a copy.": [
                    (boards[-1], move) for move in moves
                ],
                "Each move is paired with the position after it. Copy before you push.": list(
                    zip(boards[1:], moves, strict=True)
                ),
                "Every sample shows the start. Each push must build on the one before.": [
                    (board, move) for move in moves
                ],
            },
        )


@exercise(DIAGNOSING)
def chance_of_luck(answer: Answer) -> None:
    def tail(least: int, tosses: int) -> float:
        return sum(math.comb(tosses, heads) for heads in range(least, tosses + 1)) / 2**tosses

    rng = np.random.default_rng(0)
    varied = [" ".join(rng.choice(["00", "01", "10", "11"], size)) for size in (15, 40, 200)]
    for pairs in ["10 10 11", "10 01 00 10", "11 00", "01", "10 " * 9 + "01 01 11 00 00", *varied]:
        games = pairs.split()
        trained, untrained = ([game[side] == "1" for game in games] for side in (0, 1))
        gained, lost = games.count("10"), games.count("01")
        tosses = gained + lost
        call(answer, trained=np.array(trained), untrained=np.array(untrained)).expect(
            tail(gained, tosses),
            mistakes={
                "Levels on which the two agree are not tosses. Leave them out.": (
                    tail(gained, len(games))
                ),
                "That is the chance of more gains than these. Include exactly as many.": (
                    tail(gained + 1, tosses)
                ),
                "That is the chance of exactly as many gains. Add the chances of more.": (
                    math.comb(tosses, gained) / 2**tosses
                ),
                "You have counted from the untrained network's side.": tail(lost, tosses),
            },
        )


@exercise(DIAGNOSING)
def calibration_table(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    small = np.array([0.9, 0.1, 0.7, 0.3]), np.array([0.0, 1.0, 0.5, 0.5]), 2
    varied = [(rng.random(n) ** 3, rng.random(n), k) for n, k in [(12, 3), (5, 1), (35, 5)]]
    for predicted, actual, groups in [small, *varied]:
        both = np.stack([predicted, actual], axis=1)
        right, unsorted, apart, by_outcome = (
            rows.reshape(groups, -1, 2).mean(axis=1)
            for rows in (both[predicted.argsort()], both, np.sort(both, 0), both[actual.argsort()])
        )
        call(answer, predicted=predicted, actual=actual, groups=groups).expect(
            right,
            mistakes={
                "Sort the positions by their predicted value first.": unsorted,
                "You sorted the two arrays separately, which parts each prediction from its "
                "outcome and makes any network look good.": apart,
                "Group by the prediction, not by the outcome.": by_outcome,
                "Each row is (mean predicted, mean actual), in that order.": right[:, ::-1],
            },
        )


# The rest of this file gives away lesson 10's mystery.


def _mixed_up(samples: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return samples | {"planes": samples["planes"][..., [0, 2, 1, 3, 4]]}


def mystery_samples(games: Sequence[Any], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """`make_samples`, with one fault."""
    from helpers.sokoban.samples import make_samples

    return _mixed_up(make_samples(games, rng))


@exercise(DIAGNOSING, points=2)
def mend_samples(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for count, rows, columns in (2, 1, 4), (9, 5, 3), (20, 8, 8):
        planes = rng.integers(2, size=(count, rows, columns, 5), dtype=np.uint8)
        pushes = rng.integers(2, size=(3, count, rows, columns, 4), dtype=np.uint8)
        plan, legal, policy = planes[..., 2:3] * pushes.cumprod(axis=0, dtype=np.uint8)  # on boxes
        sound = dict(planes=planes, legal=legal, policy=policy, plan=plan, value=rng.random(count))
        faulty = _mixed_up(sound)
        mended = call(answer, samples=faulty).result
        # A failure shows no expected value, since that would be the answer.
        if not isinstance(mended, dict) or set(mended) != set(sound):
            raise Failure(f"Return a dict with the same entries: {', '.join(sound)}.")
        if not all(isinstance(array, np.ndarray) for array in mended.values()):
            raise Failure("Each entry should still be a NumPy array.")
        for name in "legal", "policy", "plan", "value":
            if not np.array_equal(mended[name], sound[name]):
                raise Failure(f"You changed {name!r}, which was sound. The fault is elsewhere.")
        if np.array_equal(mended["planes"], faulty["planes"]):
            raise Failure("Nothing has changed. Look at the samples again, or open a hint.")
        if not np.array_equal(mended["planes"], sound["planes"]):
            raise Failure(
                "The fault is in the planes, but they are not yet what the agent sees in play. On "
                "which plane should the square of the policy target be filled?"
            )
