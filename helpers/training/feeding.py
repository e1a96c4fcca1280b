"""Experiments on the data that feed the model. A pass is one reading, as `fit` would do it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from helpers.backend import tf
from helpers.training._copies import random_steps, stages
from helpers.training._reading import Examples, Pass, flatten, size
from helpers.training._trainer import predict
from helpers.training.lab import Lab, Skipped, encode, task_of
from helpers.training.suspicions import swap
from helpers.training.trials import Cause, cause, far_better, gains


def classes_of(lab: Lab, y: Any) -> np.ndarray:
    """One class for each example. Empty if the first output predicts something else."""
    targets = encode(flatten(y)[lab.targets[0]], flatten(lab.outputs)[0]) if lab.targets else None
    if targets is None or targets.ndim > 2 or task_of(targets) == "numbers":
        return np.array([])
    return targets.argmax(1) if targets[0].size > 1 else targets.ravel().astype(int)


def not_shuffled(lab: Lab) -> Iterator[Cause]:
    """Do neighbours have like targets? Then train in that order, and in a random one."""
    if lab.feed.is_shuffled:  # by `fit`
        return
    if not lab.targets or lab.stateful or size(lab.sample) < 64:
        raise Skipped("it needs 64 examples with targets, and a model that is not stateful")
    order, classes = np.argsort(lab.feed.places), classes_of(lab, lab.sample.y)
    y = np.equal.outer(classes, np.unique(classes)) if len(classes) else flatten(lab.sample.y)[0]
    spreads = [block.var(0, ddof=1).mean() for block in np.array_split(y[order], len(y) // 16)]
    if (alike := 1 - np.mean(spreads) / y.var(0).mean()) > 0.1:
        before = lab.run(rows=tuple(order[order < len(lab.rows)]), shuffle=False)
        fact = f"the place in the epoch explains {alike:.0%} of the variance of the targets"
        if gains(before, lab.as_given, "left") or len(classes) and alike > 0.3:
            yield cause("not-shuffled", [fact], runs=(before, lab.as_given))


def cuts_in(source: Any) -> list[tf.data.Dataset]:
    """The stages of a dataset that are `take` or `skip`."""
    return [stage for stage in stages(source) if "Take" in str(stage) or "Skip" in str(stage)]


def same_every_epoch(lab: Lab) -> Iterator[Cause]:
    """Is a random step before a `cache`? Does a random step give the same in a second pass?"""
    if not lab.feed.again or not (parts := stages(lab.feed.source)):
        raise Skipped("it looks inside a tf.data.Dataset, and these data are not one")
    first, second = lab.feed.hashes, lab.feed.again.hashes
    cached = [stage for cache in parts if "Cache" in str(cache) for stage in stages(cache)]
    once = any(not getattr(stage, "_reshuffle_each_iteration", True) for stage in parts)
    once = once and not cuts_in(lab.feed.source)  # A split needs it.
    is_repeated = {*second} <= {*first} and len({*first}) > 0.95 * len(first)
    if names := [name for stage in cached for name in random_steps(stage)]:
        yield cause("same-every-epoch", [f"{min(names)} runs before `cache`"])
    elif ("Shuffle" in str(cached) or once) and first[: len(second)] == second:
        yield cause("same-every-epoch", ["the data are shuffled, but two epochs had one order"])
    elif is_repeated and any(name for stage in parts for name in random_steps(stage)):
        yield cause("same-every-epoch", ["`map` is random, but a second epoch had nothing new"])


def input_bound(lab: Lab) -> Iterator[Cause]:
    """Compare the wait for a batch with a step on a batch that is in memory."""
    if not lab.feed.again:
        raise Skipped("arrays have no input pipeline")
    wait = 1000 * min(np.mean(one.waits[1:] or 0) for one in (lab.feed, lab.feed.again))
    step = 1000 * lab.as_given.seconds * lab.feed.batch_size / lab.batch_size
    if wait > 2 * step + max(12, lab.feed.batch_size / 4):  # Even a plain `map` takes this long.
        yield cause("input-bound", [f"a batch takes {wait:.0f} ms, and a step {step:.1f} ms"])


def validation_of(lab: Lab) -> list[Pass]:
    if not lab.feed.validation:
        raise Skipped("there are no validation data")
    return lab.feed.validation


def split_after_a_shuffle(lab: Lab) -> bool:
    """Whether training and validation are both cut from one dataset that keeps reshuffling."""
    shuffles = []
    for source in lab.feed.source, lab.feed.validation_source:
        before = (one for cut in cuts_in(source) for one in stages(cut))
        shuffles.append({one for one in before if getattr(one, "_reshuffle_each_iteration", False)})
    return bool(shuffles[0] & shuffles[1])


def leak(lab: Lab) -> Iterator[Cause]:
    """Count shared inputs. Discrete data repeat by chance, as often as within the training set."""
    first, second = (set(one.hashes) for one in validation_of(lab))
    held, trained = first | second, lab.feed.hashes
    chance = 1 - list(Counter(trained).values()).count(1) / len(trained)
    x = np.hstack([part.reshape(len(part), -1) for part in flatten(lab.seen.x)])
    is_continuous = len(set(x[0])) >= 24 or sum(len(set(values)) > 50 for values in x.T) > 1
    expected = 0 if is_continuous and chance < 0.9 else len(held) * chance
    shared = len(held.intersection(trained))
    if len(held) >= 16 and shared > expected + 3 * expected**0.5 + max(2, len(held) / 100):
        fact = f"{shared:,} of {len(held):,} are in both sets, and chance explains {expected:.0f}"
        yield cause("leak", [fact], severity="error")
    elif first != second and split_after_a_shuffle(lab):  # Augmentation hides the copies.
        yield cause("leak", ["`take` and `skip` split a shuffle that has a new order in each pass"])
    elif not lab.feed.whole:
        raise Skipped(f"only {len(trained):,} training examples were read, and they had none")


def moving_validation(lab: Lab) -> Iterator[Cause]:
    """Read the validation data twice, and compare."""
    first, second = validation_of(lab)
    if (new := len({*second.hashes} - {*first.hashes}) / len(second.hashes)) > 0.1:
        if not (first.whole and second.whole):
            raise Skipped("the validation data are too large to read twice")
        yield cause("moving-validation", [f"{new:.0%} of a second pass was new"], severity="error")


def missing_classes(lab: Lab, held: Examples) -> Iterator[str]:
    """Classes that one side lacks, although it is large enough to expect 8 of their examples."""
    ours, theirs = classes_of(lab, lab.sample.y), classes_of(lab, held.y)
    for name, a, b in ("training", theirs, ours), ("validation", ours, theirs):
        missing = [int(c) for c in np.setdiff1d(a, b) if np.mean(a == c) * min(len(a), len(b)) >= 8]
        if np.isin(a, missing).mean() > 0.08:
            yield f"the {name} data have no example of the classes {missing}"


def other_numbers(lab: Lab, held: Examples) -> Iterator[str]:
    """Whether a model that has learned does far better when validation's classes are renumbered."""
    held = held.take(slice(lab.probe))
    true = classes_of(lab, held.y)
    if len(true) >= 50 and lab.as_given.held_out.error < 0.5 and not lab.stateful:
        outputs = np.asarray(flatten(predict(lab.as_given.model, False, held)[1])[0])
        cut = 0.5 if 0 <= outputs.min() <= outputs.max() <= 1 else 0  # probabilities, or logits
        said = outputs.argmax(1) if outputs[0].size > 1 else outputs.ravel() > cut
        counts = tf.math.confusion_matrix(true, said).numpy()
        right = np.mean(true == said)
        best = counts[linear_sum_assignment(counts, maximize=True)].sum() / len(true)
        if far_better(1 - right, 1 - best, 0.3):
            yield f"{right:.0%} are right, and {best:.0%} if the classes get other numbers"


def other_scales(lab: Lab, held: Examples) -> Iterator[str]:
    """Scales that are 20 times apart, or less if the model does far better once they agree."""
    for old, new in zip(flatten(lab.sample[:2]), flatten(held[:2]), strict=True):
        if new.dtype == object or not old.std() * new.std() > 0:
            continue
        ratio, shift = new.std() / old.std(), (new.mean() - old.mean()) / old.std()
        spans = [f"{part.min():.3g} to {part.max():.3g}" for part in (old, new)]
        fact = "values span {} in training, and {} in validation".format(*spans)
        if any(old is x for x in flatten(lab.sample.x)):
            is_suspect = not 2 / 3 < ratio < 3 / 2 or abs(shift) > 0.5
        else:  # The targets of a later period may well move, so they must be further apart.
            is_suspect = (old % 1).any() and (not 1 / 3 < ratio < 3 or abs(shift) > 3)
        if not 1 / 20 < ratio < 20:
            yield fact
        elif is_suspect and lab.targets:
            scaled = swap(new, (new - new.mean()) / ratio + old.mean())(held)
            before, after = (lab.score(lab.as_given, d, range(len(new))) for d in (held, scaled))
            if far_better(before.left, after.left):
                yield from [fact, f"as given: {before}", f"rescaled: {after}"]


def validation_mismatch(lab: Lab) -> Iterator[Cause]:
    """Are the validation data of the same classes, and on the same scale, as the training data?"""
    held = validation_of(lab)[0].sample
    if facts := [*missing_classes(lab, held), *other_numbers(lab, held), *other_scales(lab, held)]:
        yield cause("validation-mismatch", facts)


ALL = [not_shuffled, same_every_epoch, leak, moving_validation, validation_mismatch, input_bound]
