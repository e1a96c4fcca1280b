"""The checks for lessons 09 and 10 that need no TensorFlow, and lesson 10's mystery fault."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clinic.exercises.calls import Failure, call
from clinic.exercises.checking import Answer, exercise

LEARNING, DIAGNOSING = "09_learning_by_self_play", "10_why_is_it_not_learning"


@exercise(LEARNING)
def value_targets(answer: Answer) -> None:
    for pushes, discount in [(2, 0.5), (1, 0.95), (4, 0.9), (0, 0.95), (7, 1.0), (60, 0.97)]:
        left = np.arange(pushes, 0, -1)
        mistakes = {
            "That counts the pushes made. Count the pushes left.": discount ** left[::-1],
            "That counts the pushes so far. Count the pushes left.": discount ** (pushes - left),
            "Before the last push there is one push left, not none.": discount ** (left - 1),
            "Leave out the solved position: no push is made from it.": [*discount**left, 1],
            "Use the `discount` that you are given.": 0.95**left,
        }
        call(answer, pushes=pushes, discount=discount).expect(discount**left, mistakes)


@exercise(LEARNING)
def mirror_sample(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    tiny = np.array([[[1], [0]]]), np.array([[[0, 0, 1, 0], [0, 0, 0, 0]]])
    shapes = [(2, 3, 2), (4, 4, 4), (3, 6, 1), (24, 8, 5)]
    varied = [(rng.integers(2, size=shape), rng.random((*shape[:2], 4))) for shape in shapes]
    several = rng.integers(2, size=(16, 8, 9), dtype=np.uint8)  # as the lesson's own arrays are
    for planes, policy in [tiny, *varied, (several[..., :5], several[..., 5:])]:
        flipped, moved, turned = planes[:, ::-1], policy[:, ::-1], policy[..., [2, 1, 0, 3]]
        mistakes = {
            "The box has moved, but its push has not: swap left and right.": (flipped, moved),
            "The push has turned, but is still on the old square. Mirror it.": (flipped, turned),
            "The policy must be mirrored with the planes.": (flipped, policy),
            "That flips top and bottom. Reverse the columns, axis 1.": (planes[::-1], turned[::-1]),
            "The order is left, up, right, down. Swap only two.": (flipped, moved[..., ::-1]),
        }
        made = call(answer, planes=planes, policy=policy)
        made.expect((flipped, turned[:, ::-1]), mistakes)
        made.require(not made.changed_its_input, "You changed the original sample. Work on a copy.")


@exercise(DIAGNOSING)
def chance_of_luck(answer: Answer) -> None:
    def tail(least: int, tosses: int) -> float:
        return sum(math.comb(tosses, heads) for heads in range(least, tosses + 1)) / 2**tosses

    rng = np.random.default_rng(0)
    varied = [" ".join(rng.choice(["00", "01", "10", "11"], size)) for size in (15, 40, 200)]
    for pairs in ["10 10 11", "10 01 00 10", "11 00", "01", "10 " * 9 + "01 01 11 00 00", *varied]:
        games = pairs.split()
        trained, untrained = np.array([list(game) for game in games]).T == "1"
        gained, lost = games.count("10"), games.count("01")
        tosses = gained + lost
        right, more = tail(gained, tosses), tail(gained + 1, tosses)
        mistakes = {
            "Levels on which the two agree are not tosses. Skip them.": tail(gained, len(games)),
            "That is the chance of more gains than these. Include exactly as many.": more,
            "That is the chance of exactly as many gains. Add the chances of more.": right - more,
            "You have counted from the untrained network's side.": tail(lost, tosses),
        }
        call(answer, trained=trained, untrained=untrained).expect(right, mistakes)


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
