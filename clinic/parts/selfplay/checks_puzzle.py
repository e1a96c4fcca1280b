"""The checks for lesson 12."""

from collections import Counter

import numpy as np

from clinic.exercises.calls import call, same
from clinic.exercises.checking import Answer, exercise

LESSON = "12_your_own_puzzle"


@exercise(LESSON)
def walk_away(answer: Answer) -> None:
    def corridor(position: int) -> list[int | None]:
        return [position - 1 if position > 0 else None, position + 1 if position < 5 else None]

    def tree(position: tuple[int, ...]) -> list[tuple[int, ...] | None]:
        return [(*position, 0), None, position[:-1] if position else None, (*position, 1)]

    rng = np.random.default_rng(0)
    for depth, end in [(0, 0), (1, 1), *[(4, 4)] * 8, (7, 3), (12, 2)]:
        walk = call(answer, goal=0, moves=corridor, depth=depth, rng=rng)
        advice = "Make `depth` moves, and never undo the last one unless there is no other."
        walk.require(same(walk.result, end), advice, f"{end}, in a corridor from 0 to 5")
    walks = [call(answer, goal=(), moves=tree, depth=2, rng=rng) for _ in range(200)]
    walks[0].require(isinstance(walks[0].result, tuple), "Return a position as `moves` gave it.")
    ends = Counter(walk.result for walk in walks)
    even = set(ends) == {(0, 0), (0, 1), (1, 0), (1, 1)} and min(ends.values()) > 28
    walks[0].require(even, f"Choose evenly among the moves. 200 walks ended at {dict(ends)}.")
    first, again = (
        call(answer, goal=(), moves=tree, depth=30, rng=np.random.default_rng(1)) for _ in "12"
    )
    again.require(again.result == first.result, "Draw with `rng`, so that a seed repeats a walk.")


@exercise(LESSON)
def search_samples(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for steps, others, abandoned in [(1, 0, 0), (3, 0, 4), (0, 2, 4), (2, 5, 0), (5, 9, 3)]:
        solution = [((n, 0), int(rng.integers(4))) for n in range(steps)]
        off = {(n, 1): round(rng.uniform(0.1, 1), 2) for n in range(others)}
        estimates = dict(sorted((off | {position: 0.5 for position, _ in solution}).items()))
        game, taken = dict(solution=solution, estimates=estimates), set[object]()
        for _ in range(40):
            made = call(answer, **game, abandoned=abandoned, rng=rng)
            made.require(isinstance(made.result, list), "Return a list of samples.")
            made.require(not made.changed_its_input, "Leave the arguments as they are.")
            made.require(all(type(s[0]) is tuple for s in made.result), "Keep positions as given.")
            won = [(*step, 0.9 ** (steps - n)) for n, step in enumerate(solution)]
            advice = "Each step of the solution gives a sample, and the last has DISCOUNT ** 1."
            with_moves = sorted(tuple(sample) for sample in made.result if sample[1] != -1)
            made.require(same(with_moves, won), advice, won)
            lost = [(position, target) for position, move, target in made.result if move == -1]
            made.require(set(dict(lost)) <= set(off), "A step of the solution is not abandoned.")
            wanted = min(abandoned, others)
            advice = f"There should be {wanted} abandoned positions here, all different."
            made.require(len(lost) == len(dict(lost)) == wanted, advice)
            advice = "An abandoned position's target is a quarter of its own estimate."
            made.require(all(same(target, off[p] / 4) for p, target in lost), advice)
            taken |= dict(lost).keys()
        made.require(not abandoned or taken == off.keys(), "Choose abandoned positions at random.")


@exercise(LESSON)
def puzzle_loss(answer: Answer) -> None:
    from helpers.backend import tf

    rng = np.random.default_rng(0)
    for moves, width in [([1], 2), ([0, 3, 2], 4), ([-1, 5, -1, 0, 2], 6), ([-1, -1], 3)]:
        logits = rng.normal(0, 2, (len(moves), width)).astype(np.float32)
        values, targets = rng.uniform(0.05, 0.95, (2, len(moves))).astype(np.float32)
        errors = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(moves)), moves]
        value = -np.mean(targets * np.log(values) + (1 - targets) * np.log(1 - values))
        policy = np.sum(errors, where=np.array(moves) >= 0)
        arrays = {"logits": logits, "values": values, "moves": np.array(moves, np.int32)}
        given = {name: tf.constant(a) for name, a in (arrays | {"targets": targets}).items()}
        loss = call(answer, **given)
        mistakes = {
            "A move of -1 adds nothing to the policy's loss.": errors.mean() + value,
            "Take the mean over the batch, not the sum.": policy + value * len(moves),
            "Divide by all n samples.": policy / max(sum(m >= 0 for m in moves), 1) + value,
            "Add the value's cross-entropy.": policy / len(moves),
        }
        loss.expect(policy / len(moves) + value, mistakes, tolerance=1e-4)

    @tf.function(autograph=False)
    def compiled(logits: tf.Tensor, values: tf.Tensor) -> list[tf.Tensor]:
        total = answer(logits, values, tf.constant([1, -1]), tf.constant([0.5, 0.5]))
        return [total, *tf.gradients(total, [logits, values])]

    try:
        results = compiled(tf.constant([[200.0, 0.0], [0.0, 200.0]]), tf.constant([0.0, 1.0]))
    except (AttributeError, NotImplementedError, TypeError):
        results = [None]
    advice = "Use only TensorFlow operations, with no `if` on a tensor: it must have a gradient."
    loss.require(all(result is not None for result in results), advice)
    finite = all(np.isfinite(tf.convert_to_tensor(result)).all() for result in results)
    loss.require(finite, "It is not finite for a logit of 200 or a value of 0 or 1. See the hints.")


@exercise(LESSON)
def pancake_flips(answer: Answer) -> None:
    for stack in [(1, 0), (2, 0, 1), (3, 1, 4, 0, 2), (5, 2, 6, 0, 3, 1, 4)]:
        flips = [(*reversed(stack[:n]), *stack[n:]) for n in range(1, len(stack) + 1)]
        made = call(answer, stack=stack)
        made.expect(flips[1:], {"Start with two pancakes: one alone changes nothing.": flips})
        made.require(all(type(flip) is tuple for flip in made.result), "Each stack is a tuple.")
