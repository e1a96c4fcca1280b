"""A Keras loss, fitted to what a model gives and to the targets that clients hold."""

import re
from typing import Any

import numpy as np

from helpers.backend import keras, tf
from helpers.federated._reading import Loaded
from helpers.federated.clients import map_arrays

Tensor = Any
LABELS_OF = {  # What Keras's losses are for, by their names.
    "^sparse": "index",
    "^binary|^(squared_)?hinge": "binary",
    "crossentropy|hinge|kl_divergence": "one-hot",
}


def keras_loss(loss: Any) -> Any:
    """The loss that a name, a function, a class or None stands for."""
    if loss is None:
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return loss() if isinstance(loss, type) else keras.losses.get(loss)


def _name_of(loss: Any) -> str:
    """The name of the function behind one of Keras's losses, or "" for a reader's own."""
    function = getattr(loss, "fn", loss)
    return getattr(function, "__name__", "") if function.__module__.startswith("keras") else ""


def revive(model: Any) -> None:
    """Building a TFF process turns Keras 2's classes into TensorFlow 1's. `__new__` undoes that."""
    for layer in (model, *getattr(model, "submodules", ())):
        layer.__new__(type(layer))


def _probe(model: Any, client: Loaded) -> np.ndarray:
    """Outputs with the weights moved both ways, because zero weights make all models look alike."""
    x = map_arrays(lambda a: tf.stack([np.zeros_like(a[0]), np.ones_like(a[0])]), client.x)
    kept, outputs = [(v, np.array(v)) for v in model.trainable_weights], []
    try:
        for step in (0.1, -0.1):
            rng = np.random.default_rng(0)
            for variable, value in kept:
                variable.assign((value + step * rng.normal(size=value.shape)).astype(value.dtype))
            outputs.append(model(x, training=False))
    except ValueError as error:
        shape = map_arrays(lambda a: a.shape[1:], client.x)
        who = f"client '{client.id}', whose examples have shape {shape}"
        raise ValueError(f"The model does not fit {who}: {error}") from error
    finally:
        for variable, value in kept:
            variable.assign(value)
    if not tf.is_tensor(outputs[0]):
        raise ValueError("The model must have one output, not a list or a dict of them.")
    return np.concatenate(outputs).astype(float)


def _expanded(tensor: Tensor, like: Tensor) -> Tensor:
    """`tensor` with axes added at its end, until it has as many as `like`."""
    return tensor[(..., *[None] * (like.shape.rank - tensor.shape.rank))]


def _unmasked(tensor: Tensor, mask: Tensor) -> Tensor:
    """The steps that `mask` keeps, each as a sequence of its own: [kept, 1, ...]."""
    if tensor.shape.rank < mask.shape.rank:
        tensor = tf.broadcast_to(_expanded(tensor, mask), tf.shape(mask))
    kept = tf.gather_nd(tensor, tf.where(mask))
    return kept[(slice(None), *[None] * (mask.shape.rank - 1))]


class Objective:
    """`loss`, and the compiled metrics if it `measures`, on `model`, for clients like `first`."""

    def __init__(self, model: Any, loss: Any, first: Loaded, measures: bool) -> None:
        self._model, self._loss, self._measures, name = model, loss, measures, _name_of(loss)
        options = loss.get_config() if name and hasattr(loss, "fn") else {}
        self._from_logits, self._ignored = options.get("from_logits"), options.get("ignore_class")
        self._reduction = getattr(loss, "reduction", "mean")
        self._sums = self._reduction in ("sum", "none", None)
        self._own, self._entropy = not name, name.endswith("crossentropy")

        revive(model)
        outputs = _probe(model, first)
        self._output = outputs.shape[1:] or (1,)
        self._normalised = np.allclose(np.nan_to_num(outputs.sum(-1), nan=1), 1, atol=1e-3)
        if self._entropy and not self._from_logits and ((outputs < 0) | (outputs > 1)).any():
            raise ValueError(
                "The loss expects probabilities, but the model's outputs are not from 0 to 1. "
                "Give the loss from_logits=True, or end the model in a softmax or a sigmoid."
            )
        # What the targets are: "index", "one-hot", "binary", or "" if accuracy has no meaning.
        kinds = (kind for pattern, kind in LABELS_OF.items() if re.search(pattern, name))
        self.labels = self._labels_in(first.y) if self._own else next(kinds, "")
        if self.labels in ("index", "one-hot") and self._output[-1] < 2:
            raise ValueError(
                "This loss needs an output for each of at least two classes. For one output, pass "
                "loss=keras.losses.BinaryCrossentropy(...) or a regression loss such as 'mse'."
            )
        # The shape and type of one target. A reader's own loss may want others than the output's.
        self._sparse = name.startswith("sparse")
        self._target = self._output[:-1] if self._sparse else self._output
        self._dtype: Any = np.int32 if self._sparse else np.float32
        if self._own and first.y[0].size != np.prod(self._output):
            self._target = first.y.shape[1:]
            self._dtype = np.float32 if first.y.dtype.kind == "f" else np.int32
        if self.labels == "binary":  # On logits, a loss rewards going below 0 for the label 0.
            no = tf.zeros((1, *self._output))
            self._threshold = 0 if np.mean(loss(no, no - 3)) < np.mean(loss(no, no)) else 0.5
        # Whether this is cross-entropy on one class index per example, and nothing more.
        extras = measures or self._sums or self._ignored is not None or len(self._output) > 1
        simple = first.sample_weight is None and getattr(first.x, "dtype", None) == np.float32
        self.is_plain = self._sparse and simple and not extras
        self.is_plain &= bool(self._from_logits or self._normalised)

    def _labels_in(self, y: np.ndarray) -> str:
        """The kind of labels that `y` holds. A reader's own loss does not say what it is for."""
        classes, per_output = self._output[-1], y[0].size / np.prod(self._output)
        if per_output == 1 and np.isin(y, (0, 1)).all():
            one_each = classes > 1 and (y.reshape(-1, classes).sum(1) == 1).all()
            return "one-hot" if one_each else "binary"
        indices = classes > 1 and y[0].size * classes == np.prod(self._output)
        return "index" if indices and np.isin(y, range(classes)).all() else ""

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
        if self._own and self.labels and not self._labels_in(y):
            self.labels = ""  # The first client's targets only looked like labels.
        return y.reshape(len(y), *self._target).astype(self._dtype, copy=False)

    def _logits(self, outputs: Tensor) -> Tensor:
        """Undo a final softmax or sigmoid, however it was written, in the graph being traced."""
        last = outputs.op
        while last.type in ("Identity", "Cast"):
            last = last.inputs[0].op
        if last.type == ("Sigmoid" if self.labels == "binary" else "Softmax"):
            return tf.cast(last.inputs[0], tf.float32)
        by_hand = self._normalised and self.labels != "binary"
        return tf.math.log(tf.maximum(outputs, 1e-30)) if by_hand else outputs

    def judge(self, outputs: Tensor, y: Tensor, weights: Tensor = None) -> tuple[Tensor, Tensor]:
        """A batch's loss to descend on, and its totals. The compiled metrics see the batch too."""
        mask = getattr(outputs, "_keras_mask", None)
        if self._ignored is not None:
            counted = y != self._ignored
            mask = counted if mask is None else counted & _expanded(tf.cast(mask, bool), counted)
        outputs = tf.cast(outputs if outputs.shape.rank > 1 else outputs[:, None], tf.float32)
        logits = self._logits(outputs) if self._entropy else outputs
        recovered = logits is not outputs
        if mask is not None and y.shape[: mask.shape.rank].is_compatible_with(mask.shape):
            outputs, logits, y = (_unmasked(a, mask) for a in (outputs, logits, y))
            weights = None if weights is None else _unmasked(weights, mask)
        if recovered:
            outputs._keras_logits = logits  # Keras's cross-entropies look here, to be exact.
        guesses = logits if self._from_logits else outputs
        if self.is_plain:  # A small model's step costs by its operations, and this is just one.
            losses, _ = tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=y)
        else:
            losses = self._losses(y, guesses, weights)
        count = tf.cast(tf.shape(y)[0], tf.float32) * np.prod(outputs.shape[1:-1], dtype="f4")
        loss = tf.reduce_sum(losses) if self._sums else tf.reduce_mean(losses)
        total = loss if self._sums else loss * count
        totals = tf.stack([total, self._right(guesses, y) * count, count])
        if self._measures and count > 0:
            self._model.compute_metrics(None, y, outputs, weights)
        return loss, totals if mask is None else tf.where(count > 0, totals, 0)

    def _losses(self, y: Tensor, guesses: Tensor, weights: Tensor) -> Tensor:
        if weights is None:
            return tf.cast(self._loss(y, guesses), tf.float32)
        each = tf.cast(getattr(self._loss, "call", self._loss)(y, guesses), tf.float32)
        fits = each.shape[: weights.shape.rank].is_compatible_with(weights.shape)
        if not fits or self._reduction == "mean_with_sample_weight":
            raise ValueError(
                f"Sample weights of shape {weights.shape} need a loss of that shape, summed "
                f"or averaged. This one has shape {each.shape} and reduction {self._reduction}."
            )
        return each * _expanded(weights, each)

    def _right(self, guesses: Tensor, y: Tensor) -> Tensor:
        """The share of right answers."""
        if not self.labels:
            return 0.0
        if self.labels == "binary":
            right = (guesses > self._threshold) == (y > 0.5)
        else:
            labels = tf.cast(y, tf.int32) if self.labels == "index" else tf.argmax(y, -1, tf.int32)
            right = tf.reshape(tf.argmax(guesses, -1, tf.int32), [-1]) == tf.reshape(labels, [-1])
        return tf.reduce_mean(tf.cast(right, tf.float32))
