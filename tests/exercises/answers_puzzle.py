"""Answers that a learner might give in lesson 12."""

import random

import numpy as np

from tests.exercises.attempts import right, wrong

UNSEEDED = random.Random(0)  # as far as the check's own generator can tell


def walk_by(choose, allowed=lambda after, walk: after not in walk[-2:]):
    def walk_away(goal, moves, depth, rng):
        walk = [goal]
        while len(walk) <= depth:
            legal = [after for after in moves(walk[-1]) if after is not None]
            walk.append(choose([after for after in legal if allowed(after, walk)] or legal, rng))
        return walk[-1]

    return walk_away


def evenly(options, rng):
    return options[int(rng.random() * len(options))]


right("walk_away")(walk_by(evenly))
wrong("walk_away", "never undo")(walk_by(evenly, lambda after, walk: True))
wrong("walk_away", "unless there is no other")(
    walk_by(evenly, lambda after, walk: after not in walk)
)
wrong("walk_away", "Choose evenly")(walk_by(lambda options, rng: options[0]))
wrong("walk_away", "Draw with `rng`")(walk_by(lambda options, rng: UNSEEDED.choice(options)))


def samples_by(choose, last_power=1, skip_solution=True, target=lambda estimate: 0.25 * estimate):
    def search_samples(solution, estimates, abandoned, rng):
        off = [p for p in estimates if not skip_solution or all(p != q for q, _ in solution)]
        lost = [(off[n], -1, target(estimates[off[n]])) for n in choose(len(off), abandoned, rng)]
        steps = enumerate(reversed(solution), start=last_power)
        return lost + [(position, move, 0.9**left) for left, (position, move) in steps]

    return search_samples


def distinct(count, wanted, rng):
    return rng.choice(count, min(count, wanted), replace=False) if count else []


right("search_samples")(samples_by(distinct))
wrong("search_samples", "DISCOUNT ** 1")(samples_by(distinct, last_power=0))
wrong("search_samples", "is not abandoned")(samples_by(distinct, skip_solution=False))
wrong("search_samples", "a quarter")(samples_by(distinct, target=lambda estimate: 0.25))
wrong("search_samples", "at random")(samples_by(lambda n, wanted, rng: range(min(n, wanted))))
wrong("search_samples", "all different")(
    samples_by(lambda n, wanted, rng: rng.integers(max(n, 1), size=min(n, wanted)))
)


def loss_by(policy_loss, margin=1e-7):
    def puzzle_loss(logits, values, moves, targets):
        from helpers.backend import tf

        errors = tf.nn.sparse_softmax_cross_entropy_with_logits(moves % logits.shape[1], logits)
        values = tf.clip_by_value(values, margin, 1 - margin)
        value = targets * tf.math.log(values) + (1 - targets) * tf.math.log(1 - values)
        return policy_loss(tf, errors, tf.cast(moves >= 0, tf.float32)) - tf.reduce_mean(value)

    return puzzle_loss


def masked(tf, errors, known):
    return tf.reduce_mean(errors * known)


right("puzzle_loss")(loss_by(masked))
wrong("puzzle_loss", "not finite")(loss_by(masked, margin=0.0))
wrong("puzzle_loss", "adds nothing")(loss_by(lambda tf, errors, known: tf.reduce_mean(errors)))
wrong("puzzle_loss", "all n samples")(
    loss_by(lambda tf, errors, known: tf.reduce_sum(errors * known) / tf.reduce_sum(known))
)
wrong("puzzle_loss", "only TensorFlow")(loss_by(lambda tf, errors, known: np.mean(errors * known)))


@right("pancake_flips")
def one_pancake_at_a_time(stack):
    return [
        tuple(stack[last - n] if n <= last else stack[n] for n in range(len(stack)))
        for last in range(1, len(stack))
    ]


@wrong("pancake_flips", "Start with two")
def flips_one_too(stack):
    return [stack[:n][::-1] + stack[n:] for n in range(1, len(stack) + 1)]


@wrong("pancake_flips", "is a tuple")
def stacks_as_lists(stack):
    return [[*stack[:n][::-1], *stack[n:]] for n in range(2, len(stack) + 1)]
