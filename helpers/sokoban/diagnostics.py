"""Cheap checks for a self-play system that does not learn. Nothing here knows about Sokoban.

Samples are a mapping with `planes` [n, height, width, channels], `policy` [n, ...], which sums
to 1 (or to 0 where a sample teaches only the value), and `value` [n]. Other entries reach your
loss untouched, and `legal`, shaped like `policy`, masks the moves. A model is a Keras model whose
first two outputs are the policy (logits or probabilities) and the value.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import stats

Samples = Mapping[str, np.ndarray]
Loss = Callable[[Any, Any], Any]  # (outputs, batch) -> a scalar, or a mapping of terms to add up
TWICE = "Is a softmax applied twice?"


@dataclass(frozen=True, repr=False)
class Verdict:
    """What one check found. It is true if the check passed."""

    check: str
    passed: bool
    message: str

    def __bool__(self) -> bool:
        return bool(self.passed)

    def __repr__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.check}: {self.message}"


Finding = Verdict  # its released name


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
        return Verdict("planes", False, "they hold NaN or infinity")
    planes = planes - planes.mean(axis=0)  # What never changes says nothing about the layout.
    likeness = max(
        min(_correlation(p[:, 1:], p[:, :-1]), _correlation(p[:, :, 1:], p[:, :, :-1]))
        for p in np.moveaxis(planes, -1, 0)
    )
    message = f"neighbouring squares correlate by {likeness:.2f} in the smoothest plane"
    if likeness < 0.2:
        return Verdict("planes", False, f"{message}. Are the axes mixed up? Draw them.")
    return Verdict("planes", True, message)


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
    faults = {
        "some are NaN or infinite": not (np.isfinite(sums).all() and np.isfinite(value).all()),
        "some policy targets are not probabilities that add up to 1": (
            policy.min() < 0 or not (taught | (sums == 0)).all()
        ),
        "some policy targets are illegal moves": (
            "legal" in samples and policy[np.asarray(samples["legal"]) == 0].any()
        ),
        "no sample has a move to imitate. Has self-play ever won?": not taught.any(),
        f"only {distinct:.0%} of the positions are distinct. Do samples share one array, or "
        "games one start?": _look_copied(planes),
        "every value target is the same": np.ptp(value.astype(float)) == 0,
    }
    for message, found in faults.items():
        if found:
            return Verdict("targets", False, message)
    message = f"{distinct:.0%} of positions are distinct, and {taught.mean():.0%} have a move"
    return Verdict("targets", True, message)


def _takes_logits(loss: Callable[[Any], Any], outputs: Sequence[Any]) -> bool:
    """Whether a loss applies a softmax, which heeds the policy's scale and ignores its offset."""
    policy, *rest = outputs
    plain, shifted, scaled = (float(loss([p, *rest])) for p in (policy, policy + 1, policy * 2))
    return abs(shifted - plain) < 0.01 * abs(scaled - plain)


def check_overfit(model: Any, samples: Samples, loss: Loss) -> Verdict:
    """Can a copy of the model learn 32 samples by heart, with your loss and plain Adam?"""
    from helpers.backend import keras, tf

    _validate(samples)
    policy = np.reshape(samples["policy"], (len(samples["policy"]), -1))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(policy.any(axis=1)))[:32]
    if not len(rows):
        return Verdict("overfit", False, "no sample has a move to imitate")
    batch = {name: tf.cast(np.asarray(array)[rows], tf.float32) for name, array in samples.items()}
    copy = keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    optimiser = keras.optimizers.Adam(3e-3)

    def total(outputs: Any) -> tf.Tensor:
        return sum(tf.reduce_mean(term) for term in tf.nest.flatten(loss(outputs, batch)))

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
        message = f"{right:.0%} of {len(rows)} moves right, value error {error:.2f}, {taken} steps"
        learned = right >= 0.9 and error <= allowed
        # A second softmax leaves the favourite move as it was, so counting moves cannot find it.
        if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3):
            if _takes_logits(total, outputs):
                return Verdict("overfit", False, f"the loss takes probabilities as logits. {TWICE}")
            shares = scores * legal / (np.sum(scores * legal, axis=1, keepdims=True) + 1e-30)
            if learned and np.minimum(shares, targets).sum(axis=1).mean() < 0.8:
                learned, message = False, f"{message}, but it never grows sure of them. {TWICE}"
        if learned:
            return Verdict("overfit", True, message)
    return Verdict("overfit", False, message)


def check_control(trained: Sequence[bool], untrained: Sequence[bool]) -> Verdict:
    """Does the agent beat an untrained network? Pass both results on the same held-out tasks."""
    if len(trained) != len(untrained) or not len(trained):
        raise ValueError(f"Pass one result a task for both, not {len(trained)}, {len(untrained)}.")
    change = np.asarray(trained, int) - np.asarray(untrained, int)
    gained, lost = int((change > 0).sum()), int((change < 0).sum())
    by_luck = stats.binom.sf(gained - 1, gained + lost, 0.5)  # the sign test
    message = (
        f"solves {np.mean(trained):.0%} against {np.mean(untrained):.0%} untrained "
        f"({gained} gained, {lost} lost)"
    )
    return Verdict("control", bool(by_luck < 0.01), message)


def check_value(predicted: np.ndarray, actual: np.ndarray) -> Verdict:
    """Do values, as the search receives them, rise with the true outcome and match it in size?"""
    predicted, actual = np.ravel(predicted), np.ravel(actual)
    if predicted.shape != actual.shape or not actual.size:
        raise ValueError(f"Pass one outcome a value, not {actual.size} for {predicted.size}.")
    correlation, bias = _correlation(predicted, actual), float(np.mean(predicted - actual))
    message = f"correlation with the outcome {correlation:+.2f}, mean error {bias:+.2f}"
    if correlation <= -0.3:
        return Verdict("value", False, f"{message}. The sign is wrong.")
    if not correlation >= 0.3:
        return Verdict("value", False, f"{message}. It says little about the outcome.")
    if abs(bias) > max(1 / 3, actual.std()):
        return Verdict("value", False, f"{message}. It ranks positions, but is off in size.")
    return Verdict("value", True, message)


def check_progress(solve_rates: Sequence[float], tasks: int) -> Verdict:
    """Has the solve rate on `tasks` held-out tasks risen by more than noise, and stayed up?"""
    if len(solve_rates) < 2 or not 0 <= min(solve_rates) <= max(solve_rates) <= 1 or tasks < 1:
        raise ValueError("Pass two or more solve rates from 0 to 1, and how many tasks each is of.")
    first, best, last = solve_rates[0], max(solve_rates), solve_rates[-1]
    noise = 2 * np.sqrt(0.5 / tasks)  # two standard errors of a difference, at their largest
    message = f"held-out solve rate went from {first:.0%} to {last:.0%}"
    if best - last > noise:
        return Verdict("progress", False, f"{message}, down from {best:.0%}")
    return Verdict("progress", bool(last - first > noise), message)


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
