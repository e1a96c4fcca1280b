"""Cheap checks for a self-play system that does not learn. Nothing here knows about Sokoban.

Samples are a mapping with `planes` [n, height, width, channels], `policy` [n, ...], which sums
to 1 (or to 0 where a sample teaches only the value), and `value` [n]. Other entries reach your
loss untouched, and `legal`, shaped like `policy`, masks the moves. A model is a Keras model whose
first two outputs are the policy (logits or probabilities) and the value.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import stats

from helpers.findings import Finding, Report

Samples = Mapping[str, np.ndarray]
Loss = Callable[[Any, Any], Any]  # (outputs, batch) -> a scalar, or a mapping of terms to add up
TWICE = "Is a softmax applied twice?"
REMEDIES = {
    "planes": "Draw the planes just as the first layer receives them.",
    "targets": "Play one game, and read each sample that it gives.",
    "overfit": "Check that the loss fits the outputs, and that it reaches both of them.",
    "control": "Run the other checks. If they pass, compare the inputs in training and in play.",
    "value": "Follow one value from its target, through the network, into the search.",
    "progress": "Run the other checks before you train for longer.",
}


class Verdict(Report):
    """The report of one check. It prints as one line, and is true if the check passed."""

    @property
    def message(self) -> str:
        return self.headline[0]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"{'pass' if self else 'FAIL'}  {self.checked[0]}: {self.message}"


def _verdict(check: str, measured: str, faults: Mapping[str, Any]) -> Verdict:
    """`faults` says of each possible fault whether it was found. The first found is reported."""
    found = [fault for fault, present in faults.items() if present][:1]
    findings = [Finding(check, "warning", fault, [measured], REMEDIES[check]) for fault in found]
    return Verdict(findings=findings, checked=[check], headline=[". ".join([measured, *found])])


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's correlation, or 0 where one side never varies."""
    a, b = np.ravel(a).astype(float), np.ravel(b).astype(float)
    return float(np.corrcoef(a, b)[0, 1]) if a.size and np.ptp(a) and np.ptp(b) else 0.0


def _validate(samples: Samples) -> None:
    shapes = {name: np.shape(array) for name, array in samples.items()}
    if not {"planes", "policy", "value"} <= set(shapes):
        raise ValueError(f"Samples need planes, policy and value, but these have {list(shapes)}.")
    if len({shape[:1] for shape in shapes.values()}) > 1 or not len(samples["value"]):
        raise ValueError(f"Every entry needs the same number of samples, at least one: {shapes}.")


def check_planes(planes: np.ndarray) -> Verdict:
    """Do the planes have a geometry? On a real board, some plane resembles its neighbours."""
    if np.ndim(planes) != 4 or not np.size(planes):
        raise ValueError(f"Planes must be [n, height, width, channels], not {np.shape(planes)}.")
    planes = np.asarray(planes, np.float32)
    if not np.isfinite(planes).all():
        return _verdict("planes", "they hold NaN or infinity", {"Nothing can be learned.": True})
    planes = planes - planes.mean(axis=0)  # What never changes says nothing about the layout.
    likeness = max(
        min(_correlation(p[:, 1:], p[:, :-1]), _correlation(p[:, :, 1:], p[:, :, :-1]))
        for p in np.moveaxis(planes, -1, 0)
    )
    measured = f"neighbouring squares correlate by {likeness:.2f} in the smoothest plane"
    return _verdict("planes", measured, {"Are the axes mixed up? Draw them.": likeness < 0.2})


def _look_copied(planes: np.ndarray) -> bool:
    """Whether positions repeat as copies do, and not merely because the game is small.

    A move changes the position, so a sample seldom equals the one before. And a small game repeats
    some positions, such as its opening, far more than the rest, whereas copying repeats all alike.
    """
    positions = [position.tobytes() for position in planes]
    counts = list(Counter(positions).values())
    unchanged = sum(before == after for before, after in pairwise(positions))
    evenly_repeated = np.mean(counts) > 2 and max(counts) < 10 * np.median(counts)
    return bool(unchanged > len(planes) / 2 or evenly_repeated)


def check_targets(samples: Samples) -> Verdict:
    """Is there anything to learn: proper targets, some wins, and inputs that differ?"""
    _validate(samples)
    planes, policy, value = (np.asarray(samples[name]) for name in ("planes", "policy", "value"))
    sums = policy.reshape(len(policy), -1).sum(axis=1, dtype=float)
    taught = np.isclose(sums, 1, atol=1e-3)
    distinct = len({position.tobytes() for position in planes}) / len(planes)
    illegal = policy[np.asarray(samples["legal"]) == 0] if "legal" in samples else []
    faults = {
        "Some targets are NaN or infinite.": not np.isfinite([sums, np.ravel(value)]).all(),
        "Some policies are not probabilities.": policy.min() < 0 or sums[~taught].any(),
        "Some policy targets are illegal moves.": np.any(illegal),
        "No sample has a move to imitate. Has self-play ever won?": not taught.any(),
        "Do the samples share one array, or the games one start?": _look_copied(planes),
        "Every value target is the same.": np.ptp(value.astype(float)) == 0,
    }
    measured = f"{distinct:.0%} of positions are distinct, and {taught.mean():.0%} have a move"
    return _verdict("targets", measured, faults)


def check_overfit(model: Any, samples: Samples, loss: Loss) -> Verdict:
    """Can a copy of the model learn 32 samples by heart, with your loss and plain Adam?"""
    from helpers.backend import keras, tf

    _validate(samples)
    policy = np.reshape(samples["policy"], (len(samples["policy"]), -1))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(policy.any(axis=1)))[:32]
    if not len(rows):
        return _verdict("overfit", "no sample has a move", {"Has self-play ever won?": True})
    batch = {name: tf.cast(np.asarray(array)[rows], tf.float32) for name, array in samples.items()}
    copy = keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    optimiser = keras.optimizers.Adam(3e-3)

    def total(outputs: Any) -> tf.Tensor:
        return sum(tf.reduce_mean(term) for term in tf.nest.flatten(loss(outputs, batch)))

    def takes_logits(outputs: Any) -> bool:  # A softmax heeds its input's scale, not its offset.
        policies = outputs[0], outputs[0] + 1, outputs[0] * 2
        plain, shifted, scaled = (float(total([other, *outputs[1:]])) for other in policies)
        return abs(shifted - plain) < 0.01 * abs(scaled - plain)

    @tf.function(autograph=False)
    def step() -> None:
        with tf.GradientTape() as tape:
            error = total(copy(batch["planes"], training=True))
        weights = copy.trainable_variables
        gradients = zip(tape.gradient(error, weights), weights, strict=True)
        optimiser.apply_gradients([pair for pair in gradients if pair[0] is not None])

    targets, allowed = policy[rows], max(0.05, 0.5 * float(tf.math.reduce_std(batch["value"])))
    legal = np.reshape(batch["legal"], targets.shape) if "legal" in batch else 1
    for taken in range(25, 401, 25):
        for _ in range(25):
            step()
        outputs = copy(batch["planes"], training=True)
        scores = np.reshape(outputs[0], targets.shape)
        favourites = np.where(legal, scores, -np.inf).argmax(axis=1)
        right = np.mean(targets[range(len(rows)), favourites] == targets.max(axis=1))
        error = np.abs(np.ravel(outputs[1]) - np.ravel(batch["value"])).mean()
        measured = f"{right:.0%} of {len(rows)} moves right, value error {error:.2f}, {taken} steps"
        # A second softmax leaves the favourite move as it was, so counting moves cannot find it.
        softmax = scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3)
        shares = scores * legal / (np.sum(scores * legal, axis=1, keepdims=True) + 1e-30)
        unsure = np.minimum(shares, targets).sum(axis=1).mean() < 0.8
        faults = {
            f"The loss takes probabilities as logits. {TWICE}": softmax and takes_logits(outputs),
            "It cannot learn them by heart.": not (right >= 0.9 and error <= allowed),
            f"It never grows sure of them. {TWICE}": softmax and unsure,
        }
        if not any(faults.values()):
            break
    return _verdict("overfit", measured, faults)


def check_control(trained: Sequence[bool], untrained: Sequence[bool]) -> Verdict:
    """Does the agent beat an untrained network? Pass both results on the same held-out tasks."""
    if len(trained) != len(untrained) or not len(trained):
        raise ValueError(f"Pass one result per task, not {len(trained)}, {len(untrained)}.")
    change = np.asarray(trained, int) - np.asarray(untrained, int)
    gained, lost = int((change > 0).sum()), int((change < 0).sum())
    by_luck = stats.binom.sf(gained - 1, gained + lost, 0.5)  # the sign test
    measured = f"solves {np.mean(trained):.0%} against {np.mean(untrained):.0%} untrained"
    faults = {"That is no better than luck.": by_luck >= 0.01}
    return _verdict("control", f"{measured} ({gained} gained, {lost} lost)", faults)


def check_value(predicted: np.ndarray, actual: np.ndarray) -> Verdict:
    """Do values, as the search receives them, rise with the true outcome and match it in size?"""
    predicted, actual = np.ravel(predicted), np.ravel(actual)
    if predicted.shape != actual.shape or not actual.size:
        raise ValueError(f"Pass one outcome per value, not {actual.size} for {predicted.size}.")
    correlation, bias = _correlation(predicted, actual), float(np.mean(predicted - actual))
    faults = {
        "The sign is wrong.": correlation <= -0.3,
        "It says little about the outcome.": not correlation >= 0.3,
        "It ranks positions, but is off in size.": abs(bias) > max(1 / 3, actual.std()),
    }
    measured = f"correlation with the outcome {correlation:+.2f}, mean error {bias:+.2f}"
    return _verdict("value", measured, faults)


def check_progress(solve_rates: Sequence[float], tasks: int) -> Verdict:
    """Has the solve rate on `tasks` held-out tasks risen by more than noise, and stayed up?"""
    if len(solve_rates) < 2 or not 0 <= min(solve_rates) <= max(solve_rates) <= 1 or tasks < 1:
        raise ValueError("Pass two or more solve rates from 0 to 1, and how many tasks each is of.")
    first, best, last = solve_rates[0], max(solve_rates), solve_rates[-1]
    noise = 2 * np.sqrt(0.5 / tasks)  # two standard errors of a difference, at their largest
    faults = {
        f"It is down from {best:.0%}.": best - last > noise,
        "It has not risen by more than noise.": last - first <= noise,
    }
    return _verdict("progress", f"held-out solve rate went from {first:.0%} to {last:.0%}", faults)


def diagnose(model: Any, samples: Samples, loss: Loss) -> list[Verdict]:
    """The checks that need only a model and its samples: planes, targets, overfit and value."""
    _validate(samples)
    planes = np.asarray(samples["planes"][:1024], np.float32)
    return [
        check_planes(planes),
        check_targets(samples),
        check_overfit(model, samples, loss),
        check_value(np.asarray(model(planes)[1]), samples["value"][:1024]),
    ]
