"""A Keras model's local training and its predictions, each traced once as a TensorFlow graph.

Calling a graph costs about as much as a training step of a small model does. So the loops over
clients and over batches run inside the graph, and a round is one call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from helpers.backend import tf
from helpers.federated._engine.objective import Objective, Tensor, revive
from helpers.federated._reading import Job, Loaded
from helpers.federated.clients import map_arrays

EVALUATION_BATCH = 1024


def _raw(variable: Any) -> Any:
    """The TensorFlow variable inside a Keras 3 variable. Keras 2 has no such wrapper."""
    return variable if isinstance(variable, tf.Variable) else variable.value


def _assign(variables: list[Any], values: list[Tensor]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


@contextmanager
def _kept(variables: list[Any]) -> Iterator[None]:
    values = [variable.read_value() for variable in variables]
    yield
    _assign(variables, values)


@contextmanager
def _random_states(model: Any) -> Iterator[list[Any]]:
    """The variables that dropout and other random layers draw from, if traced in this block.

    Keras 3 has such variables. Keras 2 draws from a hidden stream that cannot be rewound, so its
    layers borrow a generator that has one.
    """
    layers = [vars(m) for m in getattr(model, "submodules", ()) if "_random_generator" in vars(m)]
    if not layers:
        yield [_raw(v) for v in model.variables if "seed_generator" in getattr(v, "path", "")]
        return
    own = [layer["_random_generator"] for layer in layers]
    borrowed = type(own[0])(seed=0, rng_type="stateful")
    borrowed._maybe_init()
    try:
        for layer in layers:
            layer["_random_generator"] = borrowed
        yield [borrowed._generator.state]
    finally:
        for layer, generator in zip(layers, own, strict=True):
            layer["_random_generator"] = generator


def _rows(data: list[Any], rows: Tensor) -> list[Any]:
    return tf.nest.map_structure(lambda array: tf.gather(array, rows), data)


class Graphs:
    """The graphs of `model` for examples of one layout. Each leaves its weights as they were."""

    def __init__(self, model: Any, objective: Objective, optimizer: Any) -> None:
        self._model, self._objective, self._optimizer = model, objective, optimizer
        self._variables = [_raw(variable) for variable in model.weights]
        self._graphs: dict[str, Any] = {}
        if optimizer:  # Clients use a copy, so that the model's own stays as it is.
            self._optimizer = type(optimizer).from_config(optimizer.get_config())
            self._optimizer.build(model.trainable_weights)
        self._memory = [_raw(v) for v in self._optimizer.variables] if optimizer else []

    def score(self, weights: list[np.ndarray], group: list[Loaded]) -> list[np.ndarray]:
        """The totals of the group, as a list of one."""
        return self._call(self._score, weights, group)

    def train(self, weights: list[np.ndarray], jobs: list[Job], rate: float) -> list[np.ndarray]:
        """The weighted sum of the clients' changes, followed by their totals."""
        edges = np.cumsum([0, *(len(job.client.y) for job in jobs)], dtype=np.int32)
        order = np.hstack([job.order + first for job, first in zip(jobs, edges, strict=False)])
        shares = np.array([job.weight for job in jobs], np.float32)  # None becomes NaN.
        seeds = np.array([job.rng.integers(2**31) for job in jobs], np.int32)
        more = order, edges, np.int32(max(job.batch_size for job in jobs)), shares, seeds
        return self._call(self._train, weights, [j.client for j in jobs], *more, np.float32(rate))

    def _call(self, method: Any, weights: list[np.ndarray], group: list[Loaded], *more: Any) -> Any:
        """Run `method` as a graph, which is traced once for arrays of any length."""
        each = tf.nest.map_structure
        columns = zip(*((c.x, c.y, c.sample_weight) for c in group), strict=True)
        data = [map_arrays(lambda *a: np.concatenate(a), *c) for c in columns if c[0] is not None]
        if method.__name__ not in self._graphs:
            revive(self._model)
            fixed = [tf.TensorSpec(v.shape, v.dtype) for v in self._variables]
            rows = each(lambda a: tf.TensorSpec((None, *a.shape[1:]), a.dtype), data)
            free = [tf.TensorSpec([None] * a.ndim, a.dtype) for a in more]
            with _random_states(self._model) as self._states:
                graph = tf.function(method).get_concrete_function(fixed, rows, *free)
            self._graphs[method.__name__] = graph
        tensors = each(tf.constant, (weights, data, *more))
        return list(map(np.asarray, self._graphs[method.__name__](*tensors)))

    def _score(self, weights: list[Tensor], data: list[Any]) -> list[Tensor]:
        totals, size = tf.zeros(3, tf.float64), tf.shape(data[1])[0]
        with _kept(self._variables):
            _assign(self._variables, weights)
            for at in tf.range(0, size, EVALUATION_BATCH):
                x, *targets = _rows(data, tf.range(at, tf.minimum(at + EVALUATION_BATCH, size)))
                _, batch = self._objective.judge(self._model(x, training=False), *targets)
                totals += tf.cast(batch, tf.float64)
        return [totals]

    def _step(self, batch: list[Any], rate: Tensor) -> Tensor:
        """Descend on the loss plus the regularisers. Returns the batch's totals."""
        trainable = [_raw(variable) for variable in self._model.trainable_weights]
        with tf.GradientTape() as tape:
            loss, totals = self._objective.judge(self._model(batch[0], training=True), *batch[1:])
            losses = [loss, *self._model.losses]  # The tape adds up a list.
        gradients = tape.gradient(losses, trainable, unconnected_gradients="zero")
        if self._optimizer:
            pairs = zip(gradients, self._model.trainable_weights, strict=True)
            self._optimizer.apply_gradients(list(pairs))
            return totals
        for variable, gradient in zip(trainable, gradients, strict=True):
            tf.raw_ops.ResourceApplyGradientDescent(  # One operation, and in place.
                var=variable.handle, alpha=tf.cast(rate, variable.dtype), delta=gradient
            )
        for variable in self._model.trainable_weights:
            if variable.constraint:
                variable.assign(variable.constraint(variable))
        return totals

    def _train(
        self,
        weights: list[Tensor],
        data: list[Any],  # every client's inputs, targets and any sample weights, end to end
        order: Tensor,  # [epochs, examples], rows of the data in the order of training
        edges: Tensor,  # [clients + 1], where each client starts, in the data and in `order`
        batch_size: Tensor,
        shares: Tensor,  # [clients], each one's weight, or NaN if it counts by its targets
        seeds: Tensor,  # [clients], for dropout
        rate: Tensor,
    ) -> list[Tensor]:
        changes, totals = [tf.zeros_like(weight) for weight in weights], tf.zeros(3, tf.float64)
        with _kept(self._variables + self._states):
            for client in tf.range(tf.size(seeds)):
                _assign(self._variables, weights)
                for number, state in enumerate(self._states):
                    seed = [seeds[client], number]
                    fresh = tf.random.stateless_uniform(state.shape, seed, 0, 2**30, tf.int32)
                    state.assign(tf.cast(fresh, state.dtype))
                epochs, before = order[:, edges[client] : edges[client + 1]], totals[2]
                with _kept(self._memory):  # The optimiser starts afresh for each client.
                    for rows in epochs:
                        for at in tf.range(0, tf.size(rows), batch_size):
                            step = self._step(_rows(data, rows[at : at + batch_size]), rate)
                            totals += tf.cast(step, tf.float64)
                counted = tf.cast(totals[2] - before, tf.float32) / float(len(order))
                weight = tf.where(tf.math.is_nan(shares[client]), counted, shares[client])
                changes = [
                    changes[k] + tf.cast(weight, variable.dtype) * (variable - weights[k])
                    for k, variable in enumerate(self._variables)
                ]
        return [*changes, totals]
