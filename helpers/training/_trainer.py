"""Watch and train a copy of a Keras model, in the same way under Keras 2 and 3."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from helpers.backend import keras, tf
from helpers.training._copies import copy_keras
from helpers.training._reading import Examples, each, flatten


class Call(NamedTuple):
    layer: Any
    input: np.ndarray
    output: np.ndarray
    place: int  # in `layers_of` the model, or of any copy


def layers_of(model: keras.Model) -> list[Any]:
    return list(model._flatten_layers(include_self=False))


def watch(model: keras.Model, x: Any) -> tuple[Any, list[Call]]:
    """The outputs, and what went into and came out of each layer, in order."""
    model, calls = copy_keras(model), []

    def record(place: int, layer: Any, call: Any, *args: Any, **named: Any) -> Any:
        if hasattr(layer, "moving_mean") and "training" in named:
            named["training"] = True  # Normalise as in training, but drop nothing at random.
        ends = flatten([args, named])[0], flatten(result := call(*args, **named))[0]
        if all(tf.is_tensor(end) and hasattr(end, "numpy") for end in ends):
            calls.append(Call(layer, np.asarray(ends[0]), np.asarray(ends[1]), place))
        return result

    for place, layer in enumerate(layers_of(model)):
        if hasattr(layer, "cell") or not layers_of(layer) and not hasattr(layer, "state_size"):
            vars(layer)["call"] = partial(record, place, layer, layer.call)
    return each(np.asarray, model(each(tf.constant, x), training=False)), calls


def loss_of(model: keras.Model, batch: Examples, outputs: Any) -> tf.Tensor:
    """The loss that was given to `compile`, without the penalties on weights."""
    y, outputs, weights = each(tf.convert_to_tensor, (batch.y, outputs, batch.weights))
    if not getattr(model, "loss", None):
        return tf.constant(np.nan)
    loss = getattr(model, "_compile_loss", None) or model.compiled_loss
    return tf.reduce_mean(loss(y, outputs, weights if flatten(weights) else None))


def predict(model: keras.Model, training: bool, batch: Examples) -> tuple[tf.Tensor, Any]:
    outputs = model(each(tf.convert_to_tensor, batch.x), training=training)
    return loss_of(model, batch, outputs), outputs


def gradients_of(model: keras.Model, batch: Examples) -> tuple[tf.Tensor, dict[str, Any]]:
    model = copy_keras(model)
    x, y, weights = (each(tf.constant, part) if flatten(part) else None for part in batch)
    with tf.GradientTape() as tape:
        loss = model.compute_loss(x, y, model(x, training=True), weights)
    names = [getattr(weight, "path", weight.name) for weight in model.trainable_weights]
    return loss, dict(zip(names, tape.gradient(loss, model.trainable_weights), strict=True))


class Rate(keras.optimizers.schedules.LearningRateSchedule):
    """The user's rate or schedule, at any height and pace. To change these needs no new trace."""

    def __init__(self, optimizer: Any, steps: int) -> None:
        rate = getattr(optimizer, "_learning_rate", optimizer.learning_rate)
        self.given = rate if callable(rate) else lambda _: tf.convert_to_tensor(rate)
        self.top = max(float(self.given(step)) for step in np.linspace(0, steps, 30, dtype=int))
        self.peak, self.pace = tf.Variable(self.top), tf.Variable(1.0)

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        rate = self.given(tf.cast(tf.cast(step, tf.float32) * self.pace, tf.int64))
        return self.peak * (tf.cast(rate, tf.float32) / self.top if self.top else 1.0)


class Trainer:
    """Traces a model's steps once, and then trains it again and again from the same start."""

    def __init__(self, model: keras.Model, learns: bool, steps: int) -> None:
        self.model, self.rates = model, []
        self.start: dict[Any, np.ndarray] = {}
        self.step = model.train_step if learns else model.test_step
        for name in [key for key, part in vars(model).items() if hasattr(part, "apply_gradients")]:
            old = getattr(vars(model)[name], "inner_optimizer", vars(model)[name])
            self.rates.append(rate := Rate(old, steps))
            vars(old)["_learning_rate"] = 0.0  # The user's schedule may have no `get_config`.
            vars(model)[name] = old.from_config(old.get_config() | {"learning_rate": rate})
        trace = (lambda function: function) if model.run_eagerly else tf.function
        in_turn = partial(tf.map_fn, parallel_iterations=1, fn_output_signature=tf.float32)
        self.train = trace(lambda batches: in_turn(self._step, batches))
        self.predict = trace(partial(predict, model, True))

    def _step(self, batch: Examples) -> tf.Tensor:
        parts = tuple(part for part in batch if flatten(part))
        logs = self.step(parts if parts[1:] else batch.x)
        for metric in [metric for metric in self.model.metrics if "loss" in metric.name]:
            metric.reset_state()
        # A ReLU can turn NaN into 0. So that the loss shows it, add the biases, times 0.
        biases = [0 * tf.reduce_sum(w) for w in self.model.trainable_weights if len(w.shape) == 1]
        loss = tf.reduce_mean(logs.get("loss", [*logs.values(), 0][0]))
        return tf.add_n([tf.cast(value, "float32") for value in [loss, *biases]])

    def restart(self, batches: Examples, peak: float | None, pace: float) -> None:
        if not self.start and not self.model.run_eagerly:  # The first trace makes some variables.
            traced = self.train.get_concrete_function(batches)
            self.start = {variable.ref(): variable.numpy() for variable in traced.variables}
        for variable, value in self.start.items():
            variable.deref().assign(value)
        self.model.reset_metrics()
        for rate in self.rates:
            rate.peak.assign(peak or rate.top)
            rate.pace.assign(pace)
