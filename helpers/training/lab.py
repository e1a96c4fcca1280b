"""Train copies of a model on a sample, with and without remedies, and score them."""

import time
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from helpers.backend import keras, tf
from helpers.training._copies import copy_keras
from helpers.training._reading import Examples, Feed, each, flatten, size
from helpers.training._trainer import Trainer, gradients_of, layers_of, loss_of, predict, watch

CHUNK, FEWEST_STEPS, USUAL_STEPS, MOST_STEPS = 10, 40, 200, 3_000
RUN_SECONDS = 2.5  # estimated from the layers and never timed, so that a seed fixes the report


class Skipped(Exception):
    """An experiment could not run. The message says why."""


@dataclass(frozen=True, eq=False)
class Remedy:
    """A suspicion, and the change that would test it."""

    code: str = ""
    fact: str = ""  # what raised the suspicion
    advice: str = ""  # fills the gap in the remedy of `causes.toml`
    edit: Any = None  # changes a copy of the model
    data: Any = None  # returns changed examples
    rate: float | None = None
    certain: bool = False  # The fact shows the fault even where there is nothing to learn.
    judged_by: tuple[str, ...] = ("left",)  # the measures of a `Score` that can show its gain


class Score(NamedTuple):
    """In `left` and `error`, 1 is as good as a constant guess, and 0 is perfect."""

    loss: float = np.inf
    left: float = np.inf  # the share of the loss
    error: float = np.inf  # the share of the mistakes, which compares between different losses
    signal: float = 0  # how well predictions follow targets, in standard errors above chance

    def __str__(self) -> str:
        if not np.isfinite(self.loss):
            return "no finite loss"
        return f"loss {self.loss:.3g}, and {self.error:.0%} of the error of a constant guess"


class Run(NamedTuple):
    curve: list[float]  # the loss of each step
    batches: np.ndarray  # the rows of each step
    seconds: float  # per step
    model: keras.Model
    trained: Score = Score()  # the better of the last two scores, because training is noisy
    held_out: Score = Score()  # at its best
    final: Score = Score()  # of `model`, on examples that it trained on


def encode(labels: np.ndarray, outputs: np.ndarray) -> Any:
    """The targets in the shape of the outputs, or None if they have no such form."""
    shape, width = (len(labels), *outputs.shape[1:]), outputs.shape[-1]
    if labels[0].size == outputs[0].size:
        return labels.reshape(shape).astype(np.float32)
    is_class = labels[0].size * width == outputs[0].size and np.isin(labels, range(width)).all()
    return np.float32(labels.reshape(*shape[:-1], 1) == range(width)) if is_class else None


def task_of(targets: np.ndarray) -> str:
    if targets.ndim > 1 and targets.min() >= 0 and np.allclose(targets.sum(-1), 1, atol=1e-3):
        return "classes"
    return "yes or no" if np.isin(targets, [0, 1]).all() else "numbers"


def compare(targets: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
    """A score's `error` and `signal`. Rare classes count as much as common ones."""
    error = np.mean((outputs - targets) ** 2) / targets.var(0).mean()
    if task_of(targets) == "classes":
        true, said = targets.argmax(-1), outputs.argmax(-1)
        misses = [np.mean(said[true == label] != label) for label in np.unique(true)]
        error = np.sum(misses) / max(1, len(misses) - 1)
    elif task_of(targets) == "yes or no":  # The threshold is 0 for logits, 0.5 for probabilities.
        yes, no = outputs[targets == 1], outputs[targets == 0]
        error = min(np.mean(yes <= cut) + np.mean(no > cut) for cut in (0, 0.5))
    agree = [np.sum(row) for row in (targets - targets.mean(0)) * (outputs - outputs.mean(0))]
    return error, np.nan_to_num(np.mean(agree) / np.std(agree) * len(agree) ** 0.5)


class Lab:
    """What every experiment works with: a copy of the model, a sample, and `run` to train."""

    def __init__(self, model: keras.Model, feed: Feed, seed: int) -> None:
        self.model, self.feed, self.seed, self.tune = copy_keras(model), feed, seed, True
        for given, own in zip(layers_of(model), layers_of(self.model), strict=True):
            if keras.__version__ < "3":  # It trains the layers that were trainable at `compile`.
                own._trainable = model._compiled_trainable_state.get(given, given.trainable)
        self.sample = each(lambda part: np.nan_to_num(part, posinf=0, neginf=0), feed.sample)
        self._look_at(model, self.sample, feed.batch_size)
        self._set_budget(self.sample, feed.batch_size, feed.steps)
        self.remedies: list[Remedy] = []  # first all that are suspected, then those that are proved
        self.trainer, self.run = cache(self._trainer), cache(self._run)
        self.rate, self.as_given = self.trainer().rates[0].top, self.run()

    def _look_at(self, model: keras.Model, sample: Examples, batch_size: int) -> None:
        """Send a few examples through the untrained model, and keep what each layer did."""
        self.own_step = type(model).train_step is not keras.Model.train_step
        self.stateful = any(getattr(layer, "stateful", False) for layer in layers_of(model))
        self.seen = self.sample.take(slice(batch_size if self.stateful else 64))
        try:
            self.model(each(tf.constant, self.seen.x), training=False)  # builds the copy
            self.outputs, self.calls = watch(self.model, self.seen.x)
        except Exception:
            if not self.own_step:  # A model with its own `train_step` needs no `call`.
                raise
            self.outputs, self.calls = (), []
        count = len(flatten(self.outputs))
        self.targets = [*range(count)] if count == len(flatten(sample.y)) else []  # of each output
        if self.targets and isinstance(sample.y, dict) and isinstance(self.outputs, list | tuple):
            self.targets = [sorted(sample.y).index(name) for name in model.output_names]
        gradients = {} if self.own_step else gradients_of(self.model, self.seen)[1]
        self.cut_off = [name for name, gradient in gradients.items() if gradient is None]

    def _set_budget(self, sample: Examples, batch_size: int, steps: int) -> None:
        """Choose the steps of a run, the rows to train on, and how many examples a score takes."""
        self.user_steps = steps if steps < CHUNK else steps // CHUNK * CHUNK
        self.batch_size = min(batch_size, size(sample), 256)
        if self.affordable() < USUAL_STEPS and not self.stateful:
            self.batch_size = min(self.batch_size, 32)
        self.steps = min(max(steps, USUAL_STEPS), self.affordable()) // CHUNK * CHUNK
        held = size(sample) // 5 if size(sample) >= 100 else 0
        self.rows, self.held_rows = np.split(np.arange(size(sample)), [size(sample) - held])
        self.probe = min(len(self.rows), max(128, self.affordable() * self.batch_size // 10), 1000)

    def affordable(self) -> int:
        """How many steps fit in a run."""
        seconds = sum(3e-5 + 1e-8 * np.prod(w.shape) for w in self.model.trainable_weights) + 1e-4
        for layer, x, y, _ in self.calls:
            work = sum(np.prod(w.shape) for w in layer.weights) * 1.5e-10 * self.batch_size
            if isinstance(layer, keras.layers.RNN):
                seconds += x.shape[1] * (1e-4 + work)
            elif y.ndim > 1 and not hasattr(layer, "embeddings"):
                seconds += y[0].size * (4e-9 * self.batch_size + work / y.shape[-1])
        slower = 20 if self.model.run_eagerly or not self.calls else 1
        return int(np.clip(RUN_SECONDS / seconds / slower, FEWEST_STEPS, MOST_STEPS))

    def _trainer(self, *edits: Any) -> Trainer:
        model = copy_keras(self.model)
        for layer in layers_of(model):  # Let moving averages get as far as in the user's training.
            if isinstance(layer, keras.layers.BatchNormalization) and layer.momentum > 0.8:
                layer.momentum = max(0.8, layer.momentum ** max(1, self.user_steps / self.steps))
        for edit in edits:
            edit(model)
        learns = self.own_step or len(model.trainable_weights) > len(self.cut_off)
        return Trainer(model, learns, self.user_steps)

    def _run(self, *remedies: Remedy, steps: int = 0, rows: Any = (), shuffle: bool = True) -> Run:
        """Train with these remedies, by default on `self.rows` for `self.steps`."""
        data, rate, rng = self.sample, None, np.random.default_rng(self.seed)
        for remedy in remedies:
            data, rate = remedy.data(data) if remedy.data else data, remedy.rate or rate
        edits = [remedy.edit for remedy in remedies if remedy.edit]
        trainer = (self._trainer if self.model.run_eagerly else self.trainer)(*edits)
        steps, rows = steps or self.steps, np.array(rows or self.rows)
        epochs = np.tile(rows, (1 + steps * self.batch_size // len(rows), 1))
        order = rng.permuted(epochs, axis=1) if shuffle else epochs
        batches, curve, seconds, scores = np.resize(order, (steps, self.batch_size)), [], np.inf, []
        chunks = np.split(batches, range(CHUNK, steps, CHUNK))
        trainer.restart(data.take(chunks[0]), rate, max(1, self.user_steps / steps))
        for done, chunk in enumerate(map(data.take, chunks), 1):
            started = time.perf_counter()
            curve.extend(trainer.train(chunk).numpy().tolist())
            seconds = min(seconds, (time.perf_counter() - started) / size(chunk))
            if not np.isfinite(curve[-CHUNK:]).all():
                return Run(curve, batches, seconds, self.model)
            if done in {len(chunks) * share // 20 for share in (1, 5, 16, 20)}:
                parts = np.sort(rows), self.held_rows if len(self.held_rows) else rows
                scores.append([self.score(trainer, data, part, curve) for part in parts])
                trainer.model.reset_metrics()  # Scoring has added to the loss that Keras 2 logs.
        trained, held = np.nan_to_num(scores, nan=np.inf, posinf=np.inf).swapaxes(0, 1)
        last = Score(*trained[-2:].min(0))
        best = Score(*np.maximum(held.min(0), last))._replace(signal=held[:, 3].max())
        return Run(
            curve, batches, seconds, copy_keras(trainer.model), last, best, Score(*trained[-1])
        )

    def score(self, of: Trainer | Run, data: Examples, rows: Any, curve: Any = ()) -> Score:
        """Score a trainer's model in training mode, or a finished run's in inference mode."""
        if not self.targets:  # All that is known is the loss that the model logs.
            loss = np.mean(curve[-len(curve) // 10 :])
            left = 1 + (loss - curve[0]) / abs(curve[0])
            return Score(loss, left, left, np.inf)
        width = self.batch_size if self.stateful else self.probe  # Its batch size is fixed.
        picked = np.resize(rows, (min(self.probe // width, 128) or 1, width))
        call = of.predict if isinstance(of, Trainer) else partial(predict, of.model, False)
        losses, parts = zip(*(call(data.take(part)) for part in picked), strict=True)
        batch, loss = data.take(picked.ravel()), np.mean(losses)
        structure = each(lambda *arrays: np.concatenate(arrays), *parts)
        outputs = flatten(structure)
        targets = list(map(encode, [flatten(batch.y)[i] for i in self.targets], outputs))

        def loss_for(guesses: list[np.ndarray]) -> float:
            shaped = [guess + 0 * output for guess, output in zip(guesses, outputs, strict=True)]
            return float(loss_of(of.model, batch, tf.nest.pack_sequence_as(structure, shaped)))

        constant, perfect = loss_for([output.mean(0) for output in outputs]), min(0, loss)
        if any(target is None for target in targets):
            left = (loss - perfect) / abs(constant - perfect)
            return Score(loss, left, left, np.inf)
        links = np.asarray, lambda p: logit(p.clip(1e-6, 1 - 1e-6))  # probabilities, or logits
        means = (loss_for([link(t.mean(0)) for t in targets]) for link in links)
        constant = np.nanmin([constant, *means])
        perfect = np.nanmin([loss, *(loss_for([f(t) for t in targets]) for f in links)])
        pairs = [(t[: len(rows)], o[: len(rows)]) for t, o in zip(targets, outputs, strict=True)]
        error, signal = np.mean([compare(*pair) for pair in pairs], axis=0)
        left = (loss - perfect) / (constant - perfect)
        return Score(loss, left if np.isfinite(left) else error, error, signal)
