"""Experiments that train. A suspicion becomes a finding only when its remedy shows it."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from helpers.findings import Finding
from helpers.training._reading import Examples, each, flatten, is_finite
from helpers.training._trainer import gradients_of, layers_of, watch
from helpers.training.lab import Lab, Remedy, Run, Skipped
from helpers.training.suspicions import dead_units

CAUSES = tomllib.loads(Path(__file__).with_name("causes.toml").read_text("utf-8"))
USUAL_RATES = {"SGD": 0.01, "Adagrad": 0.01, "Ftrl": 0.01, "Adadelta": 1.0}  # Others use 0.001.
# Slow progress is no fault. These are causes only if this much of the loss is left.
AT_LEAST = {"rate-too-low": 0.5, "rate-too-high": 0.25, "frozen": 0.7, "dead-units": 0.4}
AT_LEAST |= {"unscaled-inputs": 0.35}


@dataclass(frozen=True)
class Cause(Finding):
    curves: dict[str, list[list[float]]]  # [step, loss] of each run, while the loss is finite


def cause(code: str, facts: Any, advice: str = "", level: Any = "warning", **runs: Run) -> Cause:
    curves = {}
    for name, run in runs.items():
        facts = [*facts, f"{name} the remedy: {run.trained}"]
        parts = np.array_split(list(enumerate(run.curve, 1)), min(40, len(run.curve)))
        curves[name] = [part.mean(0).tolist() for part in parts if is_finite(part)]
    remedy = CAUSES[code]["remedy"].format(advice)
    return Cause(code, level, CAUSES[code]["summary"], facts, remedy, curves)


def far_better(before: float, after: float, gain: float = 0.15) -> bool:
    """Half as much is left, or three times as much is learned."""
    learned_more = 1 - after >= max(3 * (1 - before), gain)
    return before - after >= gain and (after <= before / 2 or learned_more)


def helps(before: Run, after: Run, code: str = "") -> bool:
    """It must also help on held-out examples, or the model may only be memorising faster."""
    scores = before.trained, after.trained, before.held_out, after.held_out
    changes_loss = code in ("output-loss-mismatch", "shape-broadcast")
    old, new, old_held, new_held = (s.error if changes_loss else s.left for s in scores)
    if code == "unscaled-inputs" and far_better(old_held, new_held, 0.3) and new <= old:
        if before.held_out.error - after.held_out.error > 0.05:  # It memorised the raw inputs.
            return True
    if code == "frozen" and before.trained.error < AT_LEAST[code]:  # a base that serves well
        return False
    gain = 0.08 if changes_loss else 0.15
    is_better = far_better(old, new, gain) and old_held - new_held >= 0.7 * gain
    return is_better and old >= AT_LEAST.get(code, 0)


def usual_rate(lab: Lab) -> float:
    return USUAL_RATES.get(type(lab.model.optimizer).__name__, 0.001)


def patiently(lab: Lab, remedies: list[Remedy], code: str) -> Iterator[Run]:
    """What the user's longer training would reach. A higher rate stands in for more steps."""
    yield (run := lab.run(*remedies))
    longer = lab.user_steps / lab.steps
    if longer > 1.5:
        yield lab.run(*remedies, steps=min(lab.user_steps, 4 * lab.steps))
    rate, boost = next((r.rate for r in remedies if r.rate), lab.rate), longer if longer > 6 else 1
    is_stuck = lab.user_steps >= 1000 and run.trained.left > 0.85
    if code in ("rate-too-low", "frozen") and rate >= usual_rate(lab) / 2 and not is_stuck:
        boost = 5 * max(1, longer)  # A usual rate gets the benefit of the doubt.
    for factor in sorted({boost, min(boost, 10)} - {1}):
        yield lab.run(*remedies, Remedy(rate=rate * factor))


def needed(lab: Lab, remedies: list[Remedy]) -> list[Remedy]:
    """Faults hide each other. So try all remedies together, and drop those that are not missed."""
    for remedy in (remedy for remedy in reversed(remedies) if not remedy.certain):
        others, best = [other for other in remedies if other is not remedy], lab.run(*remedies)
        if not all(helps(run, best, remedy.code) for run in patiently(lab, others, remedy.code)):
            return needed(lab, others)
    return remedies


def better_rate(lab: Lab, remedies: list[Remedy]) -> list[Remedy]:
    """Go up and down in steps of ten, until it gets worse. Keep the best rate, if it helps."""
    start, usual = lab.run(*remedies), usual_rate(lab)
    tried: dict[Remedy, float] = {}
    up = [rate for rate in usual * np.logspace(0, 3, 4) if rate > 4 * lab.rate]
    down = [rate for rate in usual * np.logspace(1, -4, 6) if rate < lab.rate / 4]
    for code, rates in ("rate-too-low", up), ("rate-too-high", down):
        best = start.held_out.left
        for rate in rates if start.trained.left >= AT_LEAST[code] and not tried else []:
            remedy = Remedy(code, f"the rate is {lab.rate:.3g}", f"{rate:g}", rate=rate)
            left = (run := lab.run(*remedies, remedy)).held_out.left
            tried |= {remedy: left} if helps(start, run, code) else {}
            if left < 0.1 or left > best + 0.05 and (best < 0.95 or rates is up):
                break
            best = min(best, left)
    return sorted(tried, key=tried.__getitem__)[:1]


def remedies_and_rates(lab: Lab) -> Iterator[Cause]:
    """Try the suspected remedies and other rates, and report those that are needed."""

    def tuned(remedies: list[Remedy]) -> list[Remedy]:
        is_tuned = not lab.tune or any(remedy.rate for remedy in remedies)
        return needed(lab, remedies if is_tuned else remedies + better_rate(lab, remedies))

    if (kept := tuned(lab.remedies)) != lab.remedies:
        kept = tuned(kept)  # again, because a needless remedy may hide a wrong rate
    if not kept and lab.calls and lab.as_given.trained.left > 0.4:  # Units may die during training.
        kept = needed(lab, list(dead_units(lab, watch(lab.as_given.model, lab.seen.x)[1])))
    lab.remedies, proved = kept, dict.fromkeys(kept, kept)
    most = 20 if lab.as_given.trained.left < 10 else 2  # times the usual rate
    if not any(one.rate for one in kept) and not 1 / 20 < lab.rate / usual_rate(lab) < most:
        alone = tuned([one for one in kept if one.certain])  # An odd rate may be a second cause.
        proved = dict.fromkeys(kept + alone, alone) | proved
    for one, together in proved.items():
        sides = {"without": [r for r in together if r is not one], "with": together}
        runs = {k: lab.run(*v) for k, v in sides.items() if one.edit or one.data or one.rate}
        yield cause(one.code, [one.fact], one.advice, "error" if one.certain else "warning", **runs)


def first_non_finite(lab: Lab, model: Any, batch: Examples) -> Iterator[str]:
    """Follow one batch through the layers, the loss and back through the gradients."""
    calls = watch(model, batch.x)[1] if lab.calls else []
    yield from (f"the output of {call.layer.name}" for call in calls if not is_finite(call.output))
    loss, gradients = (0.0, {}) if lab.own_step else gradients_of(model, batch)
    yield from [] if np.isfinite(loss) else ["the loss"]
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
