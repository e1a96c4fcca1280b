"""Federated averaging for a Keras model, with TFF's arithmetic and without its runtime."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from helpers.federated._arguments import check_setting, weights_of
from helpers.federated._reading import Job, Loaded, read_groups
from helpers.federated.clients import Clients, Examples, arrays_in

Metrics = dict[str, Any]  # "loss", a classifier's "accuracy", the compiled metrics, and "examples"


@dataclass(frozen=True, eq=False)
class State:
    """All that the server carries from one round to the next."""

    weights: list[np.ndarray]  # in the order of model.get_weights()
    velocity: list[np.ndarray]  # the server's momentum, likewise
    round_num: int  # how many rounds have been run


@dataclass(slots=True, weakref_slot=True, eq=False, repr=False)  # Slots refuse a misspelt setting.
class FedAvg:
    """Federated averaging of a Keras `model` over `clients`. The model's weights never change.

    Clients train on their own examples, and the server applies their mean change. A compiled model
    brings its metrics, its loss unless `loss` is set, and its optimiser unless `learning_rate` is.
    Any setting may be changed between rounds, as in `process.learning_rate = 0.01`.
    """

    model: Any  # built, with one output
    clients: Clients  # each is read only when it is needed
    learning_rate: float | None = None  # of plain SGD; 0.02 if the model has no optimiser
    batch_size: int | None = 20  # None for all of a client's examples
    epochs: int = 1
    shuffle: bool = True  # anew for each client, round and epoch
    _: KW_ONLY
    loss: Any = None  # any Keras loss; cross-entropy on class indices if the model has none
    weighting: Literal["examples", "uniform"] = "examples"
    server_learning_rate: float = 1.0
    server_momentum: float = 0.0
    features: tuple[Any, ...] = ("x", "y")  # names of the inputs, the targets, and sample weights
    seed: int = 0  # decides shuffling and dropout
    _engines: Any = field(init=False)

    def __post_init__(self) -> None:
        from helpers.federated._engine.models import Engines  # This imports TensorFlow.

        self._engines = Engines()
        self._configure()

    def __setattr__(self, name: str, value: Any) -> None:
        check_setting(name, value)
        object.__setattr__(self, name, value)

    def _configure(self) -> None:
        optimizer = getattr(self.model, "optimizer", None) if self.learning_rate is None else None
        if self.learning_rate is None and not optimizer:
            self.learning_rate = 0.02
        self._engines.configure(self.model, self.loss, optimizer)

    def initialize(self) -> State:
        """The state before the first round, with a copy of the model's weights."""
        weights = [np.array(weight) for weight in self.model.weights]
        return State(weights, [np.zeros_like(weight) for weight in weights], 0)

    def next(
        self, state: State, cohort: Iterable[str] | Mapping[str, float]
    ) -> tuple[State, Metrics]:
        """Run one round. Returns the new state, and metrics of the clients' local training.

        A list of ids is averaged by `weighting`. A mapping from ids to weights, which is what the
        unbiased samplers return, is summed with those weights as they are; it may be empty.
        """
        self._configure()
        self._engines.reset_metrics()
        given = weights_of(cohort, self.weighting)
        sums = [*(np.zeros(weight.shape, weight.dtype) for weight in state.weights), np.zeros(3)]
        train, examples = partial(self._train, state, given), 0
        for group in read_groups(self.clients, given, self.features):
            result = _finite(train, group, f"In round {state.round_num}, the loss or weights")
            sums = [total + array for total, array in zip(sums, result, strict=True)]
            examples += sum(len(client.y) for client in group)
        *update, totals = sums
        total_weight = totals[2] / self.epochs if None in given.values() else sum(given.values())
        state = self._apply(state, update, float(total_weight or 1), isinstance(cohort, Mapping))
        return state, self._engines.metrics(totals, examples)

    def evaluate(self, state: State, data: Clients | Examples | None = None) -> Metrics:
        """The server's model on all of `data` together: clients, or one mapping of features.

        By default that is the clients it trains on.
        """
        self._configure()
        if not (clients := self.clients if data is None else data):
            raise ValueError("There are no clients to evaluate on.")
        if not isinstance(clients.get(self.features[1], next(iter(clients.values()))), Mapping):
            clients = {"data": clients}
        return self._score(state, clients, clients)

    def evaluate_clients(self, state: State, clients: Clients | None = None) -> dict[str, Metrics]:
        """The server's model on each of `clients`, by default those it trains on."""
        self._configure()
        clients = self.clients if clients is None else clients
        return {name: self._score(state, clients, [name]) for name in clients}

    def _score(self, state: State, clients: Clients, ids: Iterable[str]) -> Metrics:
        def score(read: list[Loaded]) -> list[np.ndarray]:
            engine, group = self._engines.fit(read)
            inputs = [array for client in group for array in arrays_in(client.x)]
            return engine.score(state.weights, group) + inputs  # A ReLU can hide a NaN input.

        self._engines.reset_metrics()
        totals, examples = np.zeros(3), 0
        for group in read_groups(clients, ids, self.features):
            totals += _finite(score, group, "The loss")[0]
            examples += sum(len(client.y) for client in group)
        return self._engines.metrics(totals, examples)

    def _train(self, state: State, given: dict[str, Any], read: list[Loaded]) -> list[np.ndarray]:
        """The weighted sum of a group's changes, followed by its totals."""
        (engine, group), jobs = self._engines.fit(read), []
        for client in group:
            # Keyed by the id, a client's work does not depend on who else is in the cohort.
            key, size = zlib.crc32(str(client.id).encode()), len(client.y)
            rng = np.random.default_rng([self.seed, state.round_num, key])
            arrange = rng.permutation if self.shuffle else np.arange
            order = np.array([arrange(size) for _ in range(self.epochs)])
            batch_size = int(min(self.batch_size or size, size))
            jobs.append(Job(client, order, batch_size, given[client.id], rng))
        return engine.train(state.weights, jobs, float(self.learning_rate or 0))

    def _apply(self, state: State, update: list[np.ndarray], total: float, as_is: bool) -> State:
        """The server's step, from the weighted sum of the changes and the total of the weights."""
        rate, momentum = float(self.server_learning_rate), float(self.server_momentum)
        trainable = set(map(id, self.model.trainable_weights))
        weights, velocities = [], []
        for variable, weight, velocity, change in zip(
            self.model.weights, state.weights, state.velocity, update, strict=True
        ):
            if id(variable) in trainable:
                mean = change if as_is else change / total
                velocity = momentum * velocity + mean if momentum else mean
                weight = weight + rate * velocity
            elif change.any():  # Batch statistics take a plain mean, so variances stay positive.
                weight = weight + (change / total).astype(weight.dtype)
            weights.append(np.asarray(weight, dtype=change.dtype))
            velocities.append(velocity)
        return State(weights, velocities, state.round_num + 1)


def _finite(work: Callable[[list[Loaded]], Any], group: list[Loaded], what: str) -> Any:
    """The arrays that `work` gives for a group, or an error that names the client with a NaN."""
    arrays = work(group)
    if all(np.isfinite(array).all() for array in arrays):
        return arrays
    if len(group) > 1:  # Try each alone, so that the one at fault raises.
        for client in group:
            _finite(work, [client], what)
    client, advice = group[0], "Lower the learning rate, or scale the inputs."
    if not all(np.isfinite(array).all() for array in [*arrays_in(client.x), client.y]):
        advice = "Its inputs or targets hold such values."
    raise FloatingPointError(f"{what} of client '{client.id}' turned NaN or infinite. {advice}")
