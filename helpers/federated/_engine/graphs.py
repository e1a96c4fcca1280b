"""A Keras model's local training and its predictions, each traced once as a TensorFlow graph.

Calling a graph costs about as much as a training step of a small model does. So the loops over
clients and over batches run inside the graph, and a round is one call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from helpers.backend import tf
from helpers.federated._engine import Job
from helpers.federated._engine.objective import Objective, Tensor, revive
from helpers.federated._reading import Loaded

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


class Graphs:
    """The graphs of `model` for examples of one shape. Each leaves the model as it found it."""

    def __init__(self, model: Any, objective: Objective) -> None:
        self._model, self._objective = model, objective
        self._variables = [_raw(variable) for variable in model.weights]
        self._graphs: dict[str, Any] = {}

    def score(self, weights: list[np.ndarray], group: list[Loaded]) -> np.ndarray:
        """[clients, 2]: each one's total of loss and of right answers."""
        sizes = [_batch_sizes(len(client.y), EVALUATION_BATCH) for client in group]
        totals = self._call(self._score, weights, group, np.cumsum([0, *chain(*sizes)]))
        return np.add.reduceat(totals, np.cumsum([0, *map(len, sizes[:-1])]), dtype=float)

    def train(
        self, weights: list[np.ndarray], jobs: list[Job], learning_rate: float
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The weighted sum of the clients' changes, and the totals of loss and right answers."""
        first_rows = np.cumsum([0, *(len(job.y) for job in jobs[:-1])])
        order = [job.order.ravel() + first for job, first in zip(jobs, first_rows, strict=True)]
        sizes = [_batch_sizes(len(job.y), job.batch_size) * len(job.order) for job in jobs]
        return self._call(
            self._train,
            weights,
            jobs,
            np.concatenate(order),
            np.concatenate(sizes),
            np.cumsum([0, *map(len, sizes)], dtype=np.int32),
            np.array([job.weight for job in jobs], np.float32),
            np.array([job.rng.integers(2**31) for job in jobs], np.int32),
            np.float32(learning_rate),
        )

    def _call(self, method: Any, weights: list[np.ndarray], clients: list[Any], *more: Any) -> Any:
        """Run `method` as a graph, which is traced once for arrays of any length."""
        x, y = np.concatenate([c.x for c in clients]), np.concatenate([c.y for c in clients])
        if method.__name__ not in self._graphs:
            revive(self._model)
            fixed = [tf.TensorSpec(v.shape, v.dtype) for v in self._variables]
            free = [tf.TensorSpec((None, *a.shape[1:])[: a.ndim], a.dtype) for a in (x, y, *more)]
            with _random_states(self._model) as self._states:
                graph = tf.function(method).get_concrete_function(fixed, *free)
            self._graphs[method.__name__] = graph
        tensors = tf.nest.map_structure(tf.constant, (weights, x, y, *more))
        return tf.nest.map_structure(np.asarray, self._graphs[method.__name__](*tensors))

    def _score(self, weights: list[Tensor], x: Tensor, y: Tensor, edges: Tensor) -> Tensor:
        """[batches, 2]: the totals of the rows between each edge and the next."""
        totals = tf.TensorArray(tf.float32, tf.size(edges) - 1)
        with _kept(self._variables):
            _assign(self._variables, weights)
            for batch in tf.range(tf.size(edges) - 1):
                rows = slice(edges[batch], edges[batch + 1])
                outputs = self._model(x[rows], training=False)
                totals = totals.write(batch, self._objective.judge(outputs, y[rows])[1])
        return totals.stack()

    def _step(self, x: Tensor, y: Tensor, learning_rate: Tensor) -> Tensor:
        """Descend on the loss plus the regularisers. Returns the batch's totals."""
        trainable = [_raw(variable) for variable in self._model.trainable_weights]
        with tf.GradientTape() as tape:
            loss, totals = self._objective.judge(self._model(x, training=True), y)
            losses = [loss, *self._model.losses]  # The tape adds up a list.
        gradients = tape.gradient(losses, trainable, unconnected_gradients="zero")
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
        x: Tensor,  # [examples, ...], every client's, end to end
        y: Tensor,  # [examples, ...]
        order: Tensor,  # [examples * epochs], rows of x in the order of training
        batch_sizes: Tensor,  # [batches], which add up to the length of `order`
        client_starts: Tensor,  # [clients + 1], positions in `batch_sizes`
        client_weights: Tensor,  # [clients]
        seeds: Tensor,  # [clients], for dropout
        learning_rate: Tensor,
    ) -> tuple[list[Tensor], Tensor]:
        batches = tf.TensorArray(order.dtype, tf.size(batch_sizes), element_shape=[None])
        batches = batches.split(order, batch_sizes)
        changes, totals = [tf.zeros_like(weight) for weight in weights], tf.zeros(2, tf.float64)
        with _kept(self._variables + self._states):
            for client in tf.range(tf.size(seeds)):
                _assign(self._variables, weights)
                for number, state in enumerate(self._states):
                    seed = [seeds[client], number]
                    fresh = tf.random.stateless_uniform(state.shape, seed, 0, 2**30, tf.int32)
                    state.assign(tf.cast(fresh, state.dtype))
                batch, end = client_starts[client], client_starts[client + 1]
                while batch < end:
                    rows = batches.read(batch)
                    step = self._step(tf.gather(x, rows), tf.gather(y, rows), learning_rate)
                    totals += tf.cast(step, tf.float64)
                    batch += 1
                weight = client_weights[client]
                changes = [
                    changes[k] + tf.cast(weight, variable.dtype) * (variable - weights[k])
                    for k, variable in enumerate(self._variables)
                ]
        return changes, totals
