"""A Keras model's local training and its predictions, each traced once as a TensorFlow graph.

Calling a graph costs about as much as a training step of a small model does. So the loops over
clients and over batches run inside the graph, and a round is one call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from helpers.backend import tf
from helpers.federated._engine import Job
from helpers.federated._engine.objective import Objective, Tensor, revive
from helpers.federated._reading import Loaded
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


def _batch_sizes(examples: int, most: int) -> list[int]:
    return [min(most, examples - at) for at in range(0, examples, most)]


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
        first_rows = np.cumsum([0, *(len(job.client.y) for job in jobs[:-1])])
        order = [job.order.ravel() + first for job, first in zip(jobs, first_rows, strict=True)]
        sizes = [_batch_sizes(len(job.client.y), job.batch_size) * len(job.order) for job in jobs]
        return self._call(
            self._train,
            weights,
            [job.client for job in jobs],
            np.concatenate(order),
            np.concatenate(sizes),
            np.cumsum([0, *map(len, sizes)], dtype=np.int32),
            np.array([job.weight for job in jobs], np.float32),
            np.array([job.rng.integers(2**31) for job in jobs], np.int32),
            np.float32(len(jobs[0].order)),
            np.float32(rate),
        )

    def _call(self, method: Any, weights: list[np.ndarray], group: list[Loaded], *more: Any) -> Any:
        """Run `method` as a graph, which is traced once for arrays of any length."""
        columns = zip(
            *((client.x, client.y, client.sample_weight) for client in group), strict=True
        )
        data = [map_arrays(lambda *a: np.concatenate(a), *c) for c in columns if c[0] is not None]
        if method.__name__ not in self._graphs:
            revive(self._model)
            fixed = [tf.TensorSpec(v.shape, v.dtype) for v in self._variables]
            free = tf.nest.map_structure(
                lambda a: tf.TensorSpec((None, *a.shape[1:])[: a.ndim], a.dtype), (data, *more)
            )
            with _random_states(self._model) as self._states:
                graph = tf.function(method).get_concrete_function(fixed, *free)
            self._graphs[method.__name__] = graph
        tensors = tf.nest.map_structure(tf.constant, (weights, data, *more))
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

    def _step(self, batch: list[Any], learning_rate: Tensor) -> Tensor:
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
                var=variable.handle, alpha=tf.cast(learning_rate, variable.dtype), delta=gradient
            )
        for variable in self._model.trainable_weights:
            if variable.constraint:
                variable.assign(variable.constraint(variable))
        return totals

    def _train(
        self,
        weights: list[Tensor],
        data: list[Any],  # every client's inputs, targets and any sample weights, end to end
        order: Tensor,  # [examples * epochs], rows of the data in the order of training
        batch_sizes: Tensor,  # [batches], which add up to the length of `order`
        client_starts: Tensor,  # [clients + 1], positions in `batch_sizes`
        client_weights: Tensor,  # [clients]; NaN for a client that counts by its targets
        seeds: Tensor,  # [clients], for dropout
        epochs: Tensor,
        learning_rate: Tensor,
    ) -> list[Tensor]:
        batches = tf.TensorArray(order.dtype, tf.size(batch_sizes), element_shape=[None])
        batches = batches.split(order, batch_sizes)
        changes, totals = [tf.zeros_like(weight) for weight in weights], tf.zeros(3, tf.float64)
        with _kept(self._variables + self._states):
            for client in tf.range(tf.size(seeds)):
                _assign(self._variables, weights)
                for number, state in enumerate(self._states):
                    seed = [seeds[client], number]
                    fresh = tf.random.stateless_uniform(state.shape, seed, 0, 2**30, tf.int32)
                    state.assign(tf.cast(fresh, state.dtype))
                batch, end, before = client_starts[client], client_starts[client + 1], totals[2]
                with _kept(self._memory):  # The optimiser starts afresh for each client.
                    while batch < end:
                        step = self._step(_rows(data, batches.read(batch)), learning_rate)
                        totals += tf.cast(step, tf.float64)
                        batch += 1
                given, counted = client_weights[client], tf.cast(totals[2] - before, tf.float32)
                weight = tf.where(tf.math.is_nan(given), counted / epochs, given)
                changes = [
                    changes[k] + tf.cast(weight, variable.dtype) * (variable - weights[k])
                    for k, variable in enumerate(self._variables)
                ]
        return [*changes, totals]
