"""Experiments on the data that feed the model. A pass is one reading, as `fit` would do it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from helpers.training._copies import stages
from helpers.training._reading import Pass, flatten, size
from helpers.training.lab import Lab, Skipped, encode, task_of
from helpers.training.suspicions import swap
from helpers.training.trials import Cause, cause, far_better, helps


def classes_of(lab: Lab, y: Any) -> np.ndarray:
    """One class for each example. Empty if the first output predicts something else."""
    targets = encode(flatten(y)[lab.targets[0]], flatten(lab.outputs)[0]) if lab.targets else None
    if targets is None or targets.ndim > 2 or task_of(targets) == "numbers":
        return np.array([])
    return targets.argmax(1) if targets[0].size > 1 else targets.ravel().astype(int)


def not_shuffled(lab: Lab, data: Pass) -> Iterator[Cause]:
    """Do neighbours have like targets? Then train in that order, and in a random one."""
    if not lab.targets or lab.stateful or size(lab.sample) < 64:
        raise Skipped("it needs 64 examples with targets, and a model that is not stateful")
    order, classes = np.argsort(data.places), classes_of(lab, lab.sample.y)
    y = np.equal.outer(classes, np.unique(classes)) if len(classes) else flatten(lab.sample.y)[0]
    spreads = [block.var(0, ddof=1).mean() for block in np.array_split(y[order], len(y) // 16)]
    if (alike := 1 - np.mean(spreads) / y.var(0).mean()) > 0.1:
        before = lab.run(rows=tuple(order[order < len(lab.rows)]), shuffle=False)
        fact = f"the place in the epoch explains {alike:.0%} of the variance of the targets"
        if helps(before, lab.run()) or len(classes) and alike > 0.3:
            yield cause("not-shuffled", [fact], **{"without": before, "with": lab.run()})


def same_every_epoch(dataset: Any, first: Pass, second: Pass) -> Iterator[Cause]:
    """Is a random step before a `cache`? A shuffle there is harmless if another one follows."""
    if not hasattr(dataset, "element_spec"):
        raise Skipped("it cannot look inside a Sequence")
    cached = [s for cache in stages(dataset) if "Cache" in str(cache) for s in stages(cache)]
    graphs = [f.function.graph.as_graph_def() for stage in cached for f in stage._functions()]
    bodies = [g.node for g in graphs] + [f.node_def for g in graphs for f in g.library.function]
    random = {node.op for body in bodies for node in body if "Random" in node.op}
    facts = [f"{name} runs before `cache`" for name in sorted(random)]
    once = any(not getattr(stage, "_reshuffle_each_iteration", True) for stage in stages(dataset))
    is_split = any(
        word in str(stages(dataset)) for word in ("Take", "Skip")
    )  # `once` is right there.
    if "Shuffle" in str(cached) or once and not is_split:
        if first.hashes[: len(second.hashes)] == second.hashes:
            facts.append("the data are shuffled, but two epochs came in the same order")
    yield from [cause("same-every-epoch", facts)] if facts else []


def input_bound(lab: Lab, first: Pass, second: Pass) -> Iterator[Cause]:
    """Compare the wait for a batch with a step on a batch that is in memory."""
    wait = 1000 * min(np.mean(one.waits[1:] or 0) for one in (first, second))
    step = 1000 * lab.run().seconds * first.batch_size / lab.batch_size
    if wait > 2 * step + 4:
        yield cause("input-bound", [f"a batch takes {wait:.0f} ms, and a step {step:.1f} ms"])


def leak(data: Pass, *checks: Pass) -> Iterator[Cause]:
    """Count shared inputs. Discrete data repeat by chance, as often as within the training set."""
    held = {known for check in checks for known in check.hashes}
    chance = 1 - list(Counter(data.hashes).values()).count(1) / len(data.hashes)
    x = np.array(
        [
            np.hstack([part[i, ...].ravel() for part in flatten(data.sample.x)])
            for i in range(min(50, size(data.sample)))
        ]
    )
    is_rich = len(set(x[0])) >= 24 or sum(len(set(column)) > 40 for column in x.T[:50]) > 1
    shared, expected = (
        len(held & {*data.hashes}),
        0 if is_rich and chance < 0.9 else len(held) * chance,
    )
    if len(held) >= 16 and shared > expected + 3 * expected**0.5 + max(2, len(held) / 100):
        fact = f"{shared:,} of {len(held):,} are in both sets, and chance explains {expected:.0f}"
        yield cause("leak", [fact], level="error")
    elif not data.whole:
        raise Skipped(f"only {len(data.hashes):,} training examples were read, and they had none")


def moving_validation(first: Pass, second: Pass) -> Iterator[Cause]:
    """Read the validation data twice, and compare."""
    if (new := len({*second.hashes} - {*first.hashes}) / len(second.hashes)) > 0.1:
        if not (first.whole and second.whole):
            raise Skipped("the validation data are too large to read twice")
        yield cause("moving-validation", [f"{new:.0%} of a second pass was new"], level="error")


def validation_mismatch(lab: Lab, check: Pass) -> Iterator[Cause]:
    """Are classes missing on one side? Does the model do far better on rescaled inputs?"""
    ours, theirs, facts = classes_of(lab, lab.sample.y), classes_of(lab, check.sample.y), []
    for name, a, b in ("training", theirs, ours), ("validation", ours, theirs):
        missing = [int(c) for c in np.setdiff1d(a, b) if np.mean(a == c) * min(len(a), len(b)) >= 8]
        if np.isin(a, missing).mean() > 0.08:
            facts.append(f"the {name} data have no example of the classes {missing}")
    for old, new in zip(flatten(lab.sample[:2]), flatten(check.sample[:2]), strict=True):
        if new.dtype == object or not old.std() * new.std() > 0:
            continue
        ratio, shift = np.log10(new.std() / old.std()), (new.mean() - old.mean()) / old.std()
        spans = [f"{part.min():.3g} to {part.max():.3g}" for part in (old, new)]
        fact = "values span {} in training, and {} in validation".format(*spans)
        is_input = lab.targets and any(old is x for x in flatten(lab.sample.x))
        if abs(ratio) > 1.3:
            facts.append(fact)
        elif is_input and (abs(ratio) > 0.17 or abs(shift) > 0.5):
            scaled = swap(new, (new - new.mean()) / 10**ratio + old.mean())(check.sample)
            before, after = (
                lab.score(lab.run(), d, range(len(new))) for d in (check.sample, scaled)
            )
            if far_better(before.left, after.left):
                facts += [fact, f"as given: {before}", f"rescaled: {after}"]
    yield from [cause("validation-mismatch", facts)] if facts else []
