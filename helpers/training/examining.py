"""`examine`: read the data, run the experiments, and put the findings in the order to fix them."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers import plotting
from helpers.backend import keras
from helpers.findings import Report
from helpers.training import feeding, suspicions, trials
from helpers.training._copies import isolated
from helpers.training._reading import Feed, each, flatten, size, split
from helpers.training.lab import Lab, Remedy, Skipped

EXPERIMENTS = [trials.non_finite_data, *suspicions.ALL, *trials.ALL, *feeding.ALL]


@dataclass(frozen=True, repr=False, kw_only=True)
class Examination(Report):
    def picture(self) -> tuple[bytes, str] | None:
        if not (tried := [(f.code, c) for f in self.findings if (c := getattr(f, "curves", {}))]):
            return None
        figure = plotting.Figure(figsize=(4 * len(tried), 2.6), layout="constrained")
        for number, (code, curves) in enumerate(tried, 1):
            axes = figure.add_subplot(1, len(tried), number)
            for name, colour in ("without", plotting.RED), ("with", plotting.BLUE):
                steps, losses = np.reshape(curves[name], (-1, 2)).T
                axes.plot(steps, losses, ".-", color=colour, label=f"{name} the remedy")
            axes.set_yscale("log" if axes.dataLim.ymin > 0 else "linear")
            axes.set(title=code, xlabel="step", ylabel="training loss")
            axes.legend()
        return plotting.to_png(figure), "The training loss with and without each remedy."


def examine(
    model: keras.Model,
    x: Any,
    y: Any = None,
    *,
    batch_size: int | None = None,
    epochs: int = 1,
    steps_per_epoch: int | None = None,
    validation_data: Any = None,
    validation_split: float = 0.0,
    validation_steps: int | None = None,
    shuffle: bool = True,
    class_weight: dict[int, float] | None = None,
    sample_weight: Any = None,
    seed: int = 0,
    **unused: Any,
) -> Examination:
    """Find out why `model.fit` with these arguments would go wrong. Nothing of yours is changed."""
    inspect.signature(keras.Model.fit).bind(model, **unused)  # Take only what `fit` would take.
    if getattr(model, "optimizer", None) is None:
        raise ValueError("The model is not compiled. Call `model.compile` first, as for `fit`.")
    if min(epochs, batch_size or 1) < 1 or not 0 <= (validation_split or 0) < 1:
        raise ValueError("Make `epochs` and `batch_size` at least 1, and a split between 0 and 1.")
    found: list[Any] = []
    skipped = {"callbacks": "they were not run"} if unused.get("callbacks") else {}
    with isolated(seed):
        data, held = split(x, y, sample_weight, validation_data, validation_split or 0)
        feed = Feed(data, batch_size or 32, steps_per_epoch, epochs, shuffle, seed)
        feed.read_validation(held, validation_steps)
        if class_weight:
            feed.weigh(class_weight)
        try:
            lab = Lab(model, feed, seed)
        except Exception as error:
            inputs, targets = each(np.shape, feed.sample.take(slice(feed.batch_size))[:2])
            beside = f"targets of shape {targets}" if flatten(feed.sample.y) else "no targets"
            given = f"Inputs of shape {inputs} with {beside}"
            raise ValueError(f"{given} do not fit the model: {error}") from error
        if "LearningRateScheduler" in str(unused.get("callbacks")) or lab.trainer().rates[1:]:
            lab.tune = False
            skipped["rate-too-high, rate-too-low"] = "a callback or a second optimiser sets a rate"
        for experiment in plotting.progress(EXPERIMENTS):
            try:
                for result in experiment(lab):
                    (lab.remedies if isinstance(result, Remedy) else found).append(result)
            except Exception as error:  # A model can hold any code. Report the rest all the same.
                why = str(error) if isinstance(error, Skipped) else f"it failed: {error!r:.200}"
                skipped[experiment.__name__.replace("_", "-")] = why
    checked = [code for code in trials.CAUSES if code not in " ".join(skipped)]
    title = f"Examined {model.name}: runs of {lab.steps:,} steps on {size(lab.sample):,} examples"
    return Examination(findings=found, checked=checked, not_checked=skipped, headline=[title])
