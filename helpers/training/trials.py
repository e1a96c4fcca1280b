"""Experiments that train. A suspicion becomes a finding only when its remedy shows it."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from helpers.findings import Finding, Severity
from helpers.training._reading import Examples, each, flatten, is_finite
from helpers.training._trainer import gradients_of, layers_of, watch
from helpers.training.lab import MOST_STEPS, Lab, Remedy, Run, Skipped
from helpers.training.suspicions import dead_units

CAUSES = tomllib.loads(Path(__file__).with_name("causes.toml").read_text("utf-8"))
USUAL_RATES = {"SGD": 0.01, "Adagrad": 0.01, "Ftrl": 0.01, "Adadelta": 1.0}  # Others use 0.001.
# Slow progress is no fault. These are causes only if this much of the loss is left.
AT_LEAST = {"rate-too-low": 0.5, "rate-too-high": 0.25, "frozen": 0.7, "dead-units": 0.4}
AT_LEAST |= {"unscaled-inputs": 0.35, "unscaled-targets": 0.35}
GAINS = {"left": 0.15, "error": 0.08}  # the smallest fall that counts, in each measure of a `Score`


@dataclass(frozen=True)
class Cause(Finding):
    curves: dict[str, list[list[float]]]  # [step, loss] of each run, while the loss is finite


def cause(
    code: str, facts: list[str], advice: str = "", severity: Severity = "warning", runs: Any = ()
) -> Cause:
    """A finding in the words of `causes.toml`. `runs` are one without the remedy, and one with."""
    curves = {}
    for name, run in zip(("without", "with"), runs, strict=False):
        facts = [*facts, f"{name} the remedy: {run.trained}"]
        parts = np.array_split(list(enumerate(run.curve, 1)), min(40, len(run.curve)))
        curves[name] = [part.mean(0).tolist() for part in parts if is_finite(part)]
    remedy = CAUSES[code]["remedy"].format(advice)
    return Cause(code, severity, CAUSES[code]["summary"], facts, remedy, curves)


def far_better(before: float, after: float, gain: float = GAINS["left"]) -> bool:
    """Half as much is left, or three times as much is learned."""
    learned_more = 1 - after >= max(3 * (1 - before), gain)
    return before - after >= gain and (after <= before / 2 or learned_more)


def gains(before: Run, after: Run, measure: str) -> bool:
    """It must also gain on held-out examples, or the model may only be memorising faster."""
    old, new = (getattr(run.trained, measure) for run in (before, after))
    held_gain = getattr(before.held_out, measure) - getattr(after.held_out, measure)
    return far_better(old, new, GAINS[measure]) and held_gain >= 0.7 * GAINS[measure]


def helps(before: Run, after: Run, remedy: Remedy) -> bool:
    """Whether the difference between two runs is large enough to call the remedy's cause real."""
    old, old_held, new_held = before.trained, before.held_out, after.held_out
    if remedy.code == "unscaled-inputs" and after.trained.left <= old.left:
        if far_better(old_held.left, new_held.left, 0.3) and old_held.error - new_held.error > 0.05:
            return True  # The model had only memorised the raw inputs.
    if remedy.code == "frozen" and old.error < AT_LEAST["frozen"]:  # a base that serves well
        return False
    has_gained = any(gains(before, after, measure) for measure in remedy.judged_by)
    return has_gained and old.left >= AT_LEAST.get(remedy.code, 0)


def usual_rate(lab: Lab) -> float:
    return USUAL_RATES.get(type(lab.model.optimizer).__name__, 0.001)


def patiently(lab: Lab, remedies: list[Remedy], code: str) -> Iterator[Run]:
    """What the user's longer training would reach. A higher rate stands in for more steps."""
    yield (run := lab.run(*remedies))
    longer = lab.user_steps / lab.steps
    if longer > 1.5:
        yield lab.run(*remedies, steps=min(lab.user_steps, 4 * lab.steps))
    rate = next((remedy.rate for remedy in remedies if remedy.rate), lab.rate)
    boost = longer if longer > 6 else 1
    is_stuck = lab.user_steps >= 1000 and run.trained.left > 0.85
    if code in ("rate-too-low", "frozen") and rate >= usual_rate(lab) / 2 and not is_stuck:
        boost = max(5, 5 * longer, MOST_STEPS / lab.steps)  # At a usual rate, it may only be slow.
    for factor in sorted({boost, min(boost, 10)} - {1}):
        yield lab.run(*remedies, Remedy(rate=rate * factor))


def needed(lab: Lab, remedies: list[Remedy]) -> list[Remedy]:
    """Faults hide each other. So try all remedies together, and drop those that are not missed."""
    for remedy in (remedy for remedy in reversed(remedies) if not remedy.certain):
        others, best = [other for other in remedies if other is not remedy], lab.run(*remedies)
        if not all(helps(run, best, remedy) for run in patiently(lab, others, remedy.code)):
            return needed(lab, others)
    return remedies


def sweep(lab: Lab, remedies: list[Remedy], code: str, rates: list[float]) -> list[Remedy]:
    """Try rates in turn, until one is good or they get worse. Keep the best, if it helps."""
    start, helpful = lab.run(*remedies), {}
    best = start.held_out.left
    for rate in rates if start.trained.left >= AT_LEAST[code] else []:
        remedy = Remedy(code, f"the rate is {lab.rate:.3g}", f"{rate:g}", rate=rate)
        left = (run := lab.run(*remedies, remedy)).held_out.left
        if helps(start, run, remedy):
            helpful[remedy] = left
        # While a rate is so high that nothing is learned, a worse score is only noise.
        if left < 0.1 or left > best + 0.05 and (best < 0.95 or code == "rate-too-low"):
            break
        best = min(best, left)
    return sorted(helpful, key=helpful.__getitem__)[:1]


def with_best_rate(lab: Lab, remedies: list[Remedy]) -> list[Remedy]:
    """Go up, and else down, in steps of ten. Returns the remedies that are then needed."""
    if not lab.tune or any(remedy.rate for remedy in remedies):
        return needed(lab, remedies)
    up = [rate for rate in usual_rate(lab) * np.logspace(0, 3, 4) if rate > 4 * lab.rate]
    down = [rate for rate in usual_rate(lab) * np.logspace(1, -4, 6) if rate < lab.rate / 4]
    better = sweep(lab, remedies, "rate-too-low", up) or sweep(lab, remedies, "rate-too-high", down)
    return needed(lab, remedies + better)


def has_odd_rate(lab: Lab) -> bool:
    most = 20 if lab.as_given.trained.left < 10 else 2  # A loss that explodes makes more rates odd.
    return not 1 / 20 < lab.rate / usual_rate(lab) < most


def remedies_and_rates(lab: Lab) -> Iterator[Cause]:
    """Try the suspected remedies and other rates, and report those that are needed."""
    if (kept := with_best_rate(lab, lab.remedies)) != lab.remedies:
        kept = with_best_rate(lab, kept)  # again, because a needless remedy may hide a wrong rate
    if not kept and lab.calls and lab.as_given.trained.left > 0.4:  # Units may die during training.
        kept = needed(lab, list(dead_units(lab, watch(lab.as_given.model, lab.seen.x)[1])))
    lab.remedies, proved = kept, dict.fromkeys(kept, kept)  # each, and those it was tried with
    if has_odd_rate(lab) and not any(one.rate for one in kept):  # The rate may be a second cause.
        alone = with_best_rate(lab, [one for one in kept if one.certain])
        proved = dict.fromkeys(kept + alone, alone) | proved
    for one, together in proved.items():
        others = [other for other in together if other is not one]
        runs = (lab.run(*others), lab.run(*together)) if one.edit or one.data or one.rate else ()
        yield cause(one.code, [one.fact], one.advice, "error" if one.certain else "warning", runs)


def first_non_finite(lab: Lab, model: Any, batch: Examples) -> Iterator[str]:
    """Follow one batch through the layers, the loss and back through the gradients."""
    calls = watch(model, batch.x)[1] if lab.calls else []
    yield from (f"the output of {call.layer.name}" for call in calls if not is_finite(call.output))
    loss, gradients = (0.0, {}) if lab.own_step else gradients_of(model, batch)
    if not np.isfinite(loss):
        yield "the loss"
    for name, gradient in reversed(gradients.items()):
        if not is_finite(np.asarray(getattr(gradient, "values", gradient))):
            yield f"the gradient of {name}"


def non_finite_data(lab: Lab) -> Iterator[Cause]:
    """A NaN in the data is a fault if it reaches the model. A loss may mask missing targets."""
    for read in [lab.feed, *lab.feed.validation[:1]]:
        if read.broken and (lab.own_step or any(first_non_finite(lab, lab.model, read.broken))):
            part = next(part for part in flatten(read.broken) if not is_finite(part))
            kind = "inputs" if any(part is x for x in flatten(read.broken.x)) else "targets"
            place = np.argwhere(~np.isfinite(part))[0, 1:].tolist()
            name = "training" if read is lab.feed else "validation"
            fact = f"it is already in the {name} {kind}, at index {place} of an example"
            yield cause("non-finite", [fact], "Fill in those values, or drop their rows.", "error")


def non_finite(lab: Lab) -> Iterator[Cause]:
    """Train again, stop just before the loss is lost, and look inside the model."""
    if not np.isfinite((run := lab.as_given).curve[-1]):
        lost, places = int(np.isfinite(run.curve).argmin()), []
        for step in range(max(0, lost - 1), lost + 1):
            model = lab.run(steps=step).model if step else lab.model
            found = first_non_finite(lab, model, lab.sample.take(run.batches[step]))
            places += [f"{place}, at step {step + 1}" for place in found]
        facts = [f"it first appears in {[*places, f'the loss, at step {lost + 1}'][0]}"]
        advice = "Mend any cause above. Keep each logarithm, square root and division away from 0."
        yield cause("non-finite", facts, advice, "error")


def inference_gap(lab: Lab) -> Iterator[Cause]:
    """Score the same examples in both modes. Try moving averages that move faster."""
    if not lab.targets or not np.isfinite(lab.as_given.trained.loss):
        raise Skipped("it needs a finite loss, and one target for each output")
    momentum = round(min(0.9, 0.002 ** (1 / min(lab.steps, lab.user_steps))), 2)

    def edit(model: Any) -> None:
        for layer in (one for one in layers_of(model) if hasattr(one, "moving_mean")):
            layer.momentum = min(layer.momentum, momentum)

    shorter = {"steps": lab.user_steps} if lab.user_steps < lab.steps else {}
    training, gap = (run := lab.run(**shorter)).final, lab.score(run, lab.sample, lab.rows)
    if far_better(gap.left, training.left, 0.3):
        facts = [f"in training mode: {training}", f"in inference mode: {gap}"]
        mended = lab.score(lab.run(Remedy(edit=edit), **shorter), lab.sample, lab.rows)
        if far_better(gap.left, mended.left):
            advice = f"Use `BatchNormalization(momentum={momentum})`, or train for more steps."
            yield cause("inference-gap", [*facts, f"with the remedy: {mended}"], advice)
        elif gap.left - training.left > 0.6:
            yield cause("inference-gap", facts, "Look for a layer that depends on `training`.")


def labels_unrelated(lab: Lab) -> Iterator[Cause]:
    """Held-out examples show no trace of a relation, and yet the model can memorise."""
    if not lab.targets or len(lab.held_rows) < 40:
        raise Skipped("it needs 200 examples, with one target for each output")
    if any(run.held_out.signal > 2.7 for run in patiently(lab, lab.remedies, "rate-too-low")):
        return
    few = lab.run(*lab.remedies, Remedy(rate=3 * usual_rate(lab)), rows=tuple(lab.rows[:16]))
    if few.trained.left > 0.6:
        raise Skipped("the model learned nothing, and could not even memorise 16 examples")
    shuffled = Remedy(data=lambda data: data._replace(y=each(lambda y: y[::-1], data.y)))
    facts = [f"held out, with these labels: {lab.run(*lab.remedies).held_out}"]
    facts += [f"held out, with shuffled labels: {lab.run(*lab.remedies, shuffled).held_out}"]
    yield cause("labels-unrelated", [*facts, f"on 16 memorised examples: {few.trained}"])


ALL = [remedies_and_rates, non_finite, labels_unrelated, inference_gap]
