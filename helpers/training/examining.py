"""`examine`: read the data, run the experiments, and put the findings in the order to fix them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from helpers import plotting
from helpers.backend import keras, tf
from helpers.findings import Report
from helpers.training import feeding, suspicions, trials
from helpers.training._copies import own_random_state
from helpers.training._reading import Examples, Pass, each, epochs_of, size, tidy
from helpers.training.lab import Lab, Remedy, Skipped

STREAMS = tf.data.Dataset, keras.utils.Sequence, Iterator


@dataclass(frozen=True, repr=False, kw_only=True)
class Examination(Report):
    def picture(self) -> tuple[bytes, str] | None:
        if not (tried := [(f.code, c) for f in self.findings if (c := getattr(f, "curves", {}))]):
            return None
        figure = plotting.Figure(figsize=(4 * len(tried), 2.6), layout="constrained")
        for number, (code, curves) in enumerate(tried, 1):
            axes = figure.add_subplot(
                1, len(tried), number, title=code, xlabel="step", ylabel="loss"
            )
            for name, colour in ("without", plotting.RED), ("with", plotting.BLUE):
                axes.plot(
                    *np.reshape(curves[name], (-1, 2)).T, ".-", c=colour, label=f"{name} the remedy"
                )
            axes.set_yscale("symlog", linthresh=0.01)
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
    callbacks: Any = None,
    verbose: Any = "auto",
) -> Examination:
    """Find out why `model.fit` with these arguments would go wrong. Nothing of yours is changed."""
    if getattr(model, "optimizer", None) is None:
        raise ValueError("The model is not compiled. Call `model.compile` first, as for `fit`.")
    if (is_stream := isinstance(x, STREAMS)) and (y is not None or validation_split):
        raise ValueError("Batches bring their own `y`, and take no `validation_split`.")
    data, held = x if is_stream else Examples(*map(tidy, (x, y, sample_weight))), validation_data
    if isinstance(held, list | tuple):
        held = Examples(*map(tidy, held))
    elif held is None and validation_split:
        cut = int(size(data) * (1 - validation_split))
        held = each(lambda part: getattr(part, "iloc", part)[cut:], data)
        data = each(lambda part: getattr(part, "iloc", part)[:cut], data)
    with own_random_state(seed), warnings.catch_warnings(action="ignore"):
        passes = epochs_of(data, seed, shuffle)
        first = Pass(next(passes), seed, steps_per_epoch if is_stream else None, epochs)
        sample, batch_size = first.sample, first.batch_size if is_stream else batch_size or 32
        if class_weight:
            labels = sample.y.argmax(1) if sample.y[0].size > 1 else sample.y.ravel()
            weights = np.float32([class_weight.get(int(label), 1) for label in labels])
            sample = sample._replace(
                weights=weights * (sample.weights if len(sample.weights) else 1)
            )
        count = len(first.hashes) if is_stream else size(data)
        try:
            lab = Lab(
                model,
                sample,
                batch_size,
                epochs * (steps_per_epoch or -(-count // batch_size)),
                seed,
            )
            lab.run()
        except Exception as error:
            shapes = each(np.shape, sample.take(slice(batch_size))[:2])
            raise ValueError(f"Data of shapes {shapes} do not fit the model: {error}") from error
        skipped = {"callbacks": "they were not run"} if callbacks else {}
        if fixed_rate := "LearningRateScheduler" in str(callbacks) or lab.trainer().rates[1:]:
            skipped["rate-too-high, rate-too-low"] = "a callback or a second optimiser sets a rate"
        plan: list[Any] = [(trials.non_finite_data, lab, first.broken)]
        plan += [(experiment, lab) for experiment in suspicions.ALL]
        plan += [(trials.prove, lab, not fixed_rate), (trials.non_finite, lab)]
        plan += [(trials.labels_unrelated, lab), (trials.inference_gap, lab)]
        plan += [(feeding.not_shuffled, lab, first)] if is_stream or not shuffle else []
        if is_stream:
            second = Pass(next(passes), seed, 20)
            plan += [(feeding.same_every_epoch, x, first, second)]
            plan += [(feeding.input_bound, lab, first, second)]
        else:
            skipped["same-every-epoch, input-bound"] = "arrays have no input pipeline"
        if held is None:
            skipped["leak, moving-validation, validation-mismatch"] = "there are no validation data"
        else:
            checks = [Pass(one, seed, validation_steps) for one in islice(epochs_of(held, seed), 2)]
            plan += [(feeding.leak, first, *checks), (feeding.moving_validation, *checks)]
            plan += [(feeding.validation_mismatch, lab, checks[0])]
        found = []
        for experiment, *arguments in plotting.progress(plan):
            try:
                for result in experiment(*arguments):
                    (lab.remedies if isinstance(result, Remedy) else found).append(result)
            except Skipped as reason:
                skipped[experiment.__name__.replace("_", "-")] = str(reason)
    checked = [code for code in trials.CAUSES if code not in " ".join(skipped)]
    headline = [f"Examined {model.name}: runs of {lab.steps:,} steps on {size(sample):,} examples"]
    return Examination(findings=found, checked=checked, not_checked=skipped, headline=headline)
