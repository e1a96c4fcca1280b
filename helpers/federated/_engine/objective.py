"""A Keras loss, fitted to what a model gives and to the targets that clients hold."""

import re
from typing import Any

import numpy as np

from helpers.backend import keras, tf
from helpers.federated._reading import Loaded

Tensor = Any


def keras_loss(loss: Any) -> Any:
    """The loss that a name, a function, a class or None stands for."""
    if loss is None:
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return loss() if isinstance(loss, type) else keras.losses.get(loss)


def _name_of(loss: Any) -> str:
    """The name of the function behind one of Keras's losses, or "" for a reader's own."""
    function = getattr(loss, "fn", loss)
    return getattr(function, "__name__", "") if function.__module__.startswith("keras") else ""


def classifies(loss: Any) -> bool:
    """Whether the loss is one for classes, so that accuracy has a meaning."""
    return bool(re.search("crossentropy|hinge|kl_divergence", _name_of(loss)))


def revive(model: Any) -> None:
    """Building a TFF process turns Keras 2's classes into TensorFlow 1's. `__new__` undoes that."""
    for layer in (model, *getattr(model, "submodules", ())):
        layer.__new__(type(layer))


def _probe(model: Any, client: Loaded) -> np.ndarray:
    """Outputs with the weights jogged both ways: zero weights make any model look alike."""
    x = np.stack([np.zeros_like(client.x[0]), np.ones_like(client.x[0])])
    kept, outputs = [(v, np.array(v)) for v in model.trainable_weights], []
    try:
        for jog in (0.1, -0.1):
            rng = np.random.default_rng(0)
            for variable, value in kept:
                variable.assign((value + jog * rng.normal(size=value.shape)).astype(value.dtype))
            outputs.append(model(tf.constant(x), training=False))
    except ValueError as error:
        who = f"client '{client.id}', whose examples have shape {x.shape[1:]}"
        raise ValueError(f"The model does not fit {who}: {error}") from error
    finally:
        for variable, value in kept:
            variable.assign(value)
    if not tf.is_tensor(outputs[0]):
        raise ValueError("The model must have one output, not a list or a dict of them.")
    return np.concatenate(outputs).astype(float)


class Objective:
    """`loss` on the outputs of `model`, for clients like `first`."""

    def __init__(self, model: Any, loss: Any, first: Loaded) -> None:
        self._loss, name = loss, _name_of(loss)
        options = loss.get_config() if name and hasattr(loss, "fn") else {}
        self._from_logits, self._ignored = options.get("from_logits"), options.get("ignore_class")
        self._sums = getattr(loss, "reduction", "") in ("sum", "none", None)
        self._sparse, self._entropy = name.startswith("sparse"), name.endswith("crossentropy")
        self._binary = name.startswith("binary") or name in ("hinge", "squared_hinge")
        self._classifies = classifies(loss)

        revive(model)
        outputs = _probe(model, first)
        self._output = outputs.shape[1:]
        self._normalised = np.allclose(np.nan_to_num(outputs.sum(-1), nan=1), 1, atol=1e-3)
        if self._entropy and not self._from_logits and ((outputs < 0) | (outputs > 1)).any():
            raise ValueError(
                "The loss expects probabilities, but the model's outputs are not from 0 to 1. "
                "Give the loss from_logits=True, or end the model in a softmax or a sigmoid."
            )
        if self._classifies and not self._binary and self._output[-1:] < (2,):
            raise ValueError(
                "This loss needs an output for each of at least two classes. For one output, pass "
                "loss=keras.losses.BinaryCrossentropy(...) or a regression loss such as 'mse'."
            )
        usual = self._ignored is None and not self._sums and len(self._output) == 1
        self.is_default = self._sparse and usual and (self._from_logits or self._normalised)
        # The shape and type of one target. A reader's own loss may want others than the output's.
        self._target = self._output[:-1] if self._sparse else self._output
        self._dtype: Any = np.int32 if self._sparse else np.float32
        if not name and first.y[0].size != np.prod(self._output):
            self._target = first.y.shape[1:]
            self._dtype = np.float32 if first.y.dtype.kind == "f" else np.int32

    def targets(self, client: Loaded) -> np.ndarray:
        """A client's targets as the loss wants them. Keras would stretch a wrong shape to fit."""
        y, who = client.y, f"Client '{client.id}' has"
        fits = [n for n in y.shape[1:] if n != 1] == [n for n in self._target if n != 1]
        if not fits or (self._sparse and y.dtype.kind == "f" and (y != y.round()).any()):
            raise ValueError(
                f"{who} {y.dtype} labels of shape {y.shape}, but the loss needs "
                f"{'class indices' if self._sparse else 'targets'} of shape "
                f"{(len(y), *self._target)}. Choose a loss= that suits them."
            )
        top = self._output[-1] - 1 if self._sparse else 1
        if self._entropy and (outside := set(y[(y < 0) | (y > top)].tolist()) - {self._ignored}):
            limits = "the model's classes are" if self._sparse else "the loss takes"
            raise ValueError(f"{who} the label {min(outside)}, but {limits} 0 to {top}.")
        return y.reshape(len(y), *self._target).astype(self._dtype, copy=False)

    def _logits(self, outputs: Tensor) -> Tensor:
        """Undo a final softmax or sigmoid, however it was written, in the graph being traced."""
        last = outputs.op
        while last.type in ("Identity", "Cast"):
            last = last.inputs[0].op
        if last.type == ("Sigmoid" if self._binary else "Softmax"):
            return tf.cast(last.inputs[0], tf.float32)
        by_hand = self._normalised and not self._binary
        return tf.math.log(tf.maximum(outputs, 1e-30)) if by_hand else outputs

    def judge(self, outputs: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """A batch's loss to descend on, and its totals [2] of loss and of right answers."""
        outputs, count = tf.cast(outputs, tf.float32), tf.cast(tf.shape(y)[0], tf.float32)
        if self._from_logits or self.is_default:
            outputs = self._logits(outputs)
        if self.is_default:  # A small model's step costs by its operations, and this is just one.
            losses, _ = tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=outputs, labels=y)
        else:
            losses = tf.cast(self._loss(y, outputs), tf.float32)
        loss = tf.reduce_sum(losses) if self._sums else tf.reduce_mean(losses)
        total = loss if self._sums else loss * count
        return loss, tf.stack([total, self._accuracy(outputs, y) * count])

    def _accuracy(self, outputs: Tensor, y: Tensor) -> Tensor:
        if not self._classifies:
            return 0.0
        if self._binary:
            right = (outputs > (0.5 if self._entropy and not self._from_logits else 0)) == (y > 0.5)
        else:
            labels = y if self._sparse else tf.argmax(y, -1, tf.int32)
            right = tf.argmax(outputs, -1, tf.int32) == labels
        if self._ignored is None:
            return tf.reduce_mean(tf.cast(right, tf.float32))
        counted = tf.cast(right[y != self._ignored], tf.float32)
        return tf.reduce_sum(counted) / tf.cast(tf.maximum(tf.size(counted), 1), tf.float32)
