"""Federated averaging for a Keras model, with TFF's arithmetic and without its runtime."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from helpers.federated._arguments import check_setting, ids_of
from helpers.federated._engine import Job
from helpers.federated._reading import Loaded, read_groups
from helpers.federated.clients import Clients, Examples

Metrics = dict[str, float]  # "loss" and, for a classifier, "accuracy", as means over "examples"


@dataclass(frozen=True, eq=False)
class State:
    """All that the server carries from one round to the next."""

    weights: list[np.ndarray]  # in the order of model.get_weights()
    velocity: list[np.ndarray]  # the server's momentum, likewise
    round_num: int  # how many rounds have been run


@dataclass(slots=True, weakref_slot=True, eq=False, repr=False)  # Slots refuse a misspelt setting.
class FedAvg:
    """Federated averaging of a Keras `model` over `clients`. The model's weights never change.

    Each client runs plain SGD. The server applies their mean change with its own rate and momentum.
    Any setting may be changed between rounds, as in `process.learning_rate = 0.01`.
    """

    model: Any  # built, with one input and one output
    clients: Clients  # each is read only when it is needed
    learning_rate: float = 0.02
    batch_size: int | None = 20  # None for all of a client's examples
    epochs: int = 1
    shuffle: bool = True  # anew for each client, round and epoch
    _: KW_ONLY
    loss: Any = None  # any Keras loss; by default cross-entropy on class indices
    weighting: Literal["examples", "uniform"] = "examples"
    server_learning_rate: float = 1.0
    server_momentum: float = 0.0
    features: tuple[str, str] = ("x", "y")  # the names of the inputs and the targets, each [n, ...]
    seed: int = 0  # decides shuffling and dropout
    _engines: Any = field(init=False)

    def __setattr__(self, name: str, value: Any) -> None:
        from helpers.federated._engine.models import Engines  # This imports TensorFlow.

        check_setting(name, value)
        if name == "loss":
            self._engines = Engines(self.model, value)
        elif name == "model" and hasattr(self, "loss"):
            self._engines = Engines(value, self.loss)
        object.__setattr__(self, name, value)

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
        given = cohort if isinstance(cohort, Mapping) else None
        update = [np.zeros(weight.shape, weight.dtype) for weight in state.weights]
        totals, examples, total_weight = np.zeros(2), 0, 0.0
        for group in read_groups(self.clients, ids_of(cohort, self.weighting), self.features):
            sizes = [len(client.y) for client in group]
            if given is not None:
                weights = [float(given[client.id]) for client in group]
            else:
                weights = [size if self.weighting == "examples" else 1.0 for size in sizes]
            changes, sums = self._train(state, group, weights)
            for total, change in zip(update, changes, strict=True):
                total += change
            totals += sums
            examples += sum(sizes)
            total_weight += sum(weights)
        state = self._apply(state, update, total_weight, normalise=given is None)
        return state, self._metrics(totals / self.epochs, examples)

    def evaluate(self, state: State, data: Clients | Examples | None = None) -> Metrics:
        """The server's model on all of `data` together: clients, or one mapping of features.

        By default that is the clients it trains on.
        """
        clients: Any = data
        if data is not None and not isinstance(next(iter(data.values()), {}), Mapping):
            clients = {"data": data}
        scores = self.evaluate_clients(state, clients).values()
        totals = [sum(s.get(k, 0) * s["examples"] for s in scores) for k in ("loss", "accuracy")]
        return self._metrics(totals, sum(int(s["examples"]) for s in scores))

    def evaluate_clients(self, state: State, clients: Clients | None = None) -> dict[str, Metrics]:
        """The server's model on each of `clients`, by default those it trains on."""
        clients = self.clients if clients is None else clients
        if not clients:
            raise ValueError("There are no clients to evaluate on.")
        scores = {}
        for read in read_groups(clients, clients, self.features):
            engine, group = self._engines.fit(read)
            for client, totals in zip(group, engine.score(state.weights, group), strict=True):
                if not (np.isfinite(totals[0]) and np.isfinite(client.x).all()):
                    raise _not_finite(f"The loss on '{client.id}' is", client, "Check the weights.")
                scores[client.id] = self._metrics(totals, len(client.y))
        return scores

    def _metrics(self, totals: Iterable[float], examples: int) -> Metrics:
        loss, accuracy = (float(total / (examples or np.nan)) for total in totals)
        judged = {"accuracy": accuracy} if self._engines.classifies else {}
        return {"loss": loss, **judged, "examples": examples}

    def _job(self, client: Loaded, weight: float, round_num: int) -> Job:
        # Keyed by the id, a client's work does not depend on who else is in the cohort.
        rng = np.random.default_rng([self.seed, round_num, zlib.crc32(str(client.id).encode())])
        size = len(client.y)
        arrange = rng.permutation if self.shuffle else np.arange
        order = np.array([arrange(size) for _ in range(self.epochs)])
        return Job(client.x, client.y, order, int(min(self.batch_size or size, size)), weight, rng)

    def _train(
        self, state: State, group: list[Loaded], weights: list[float]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The weighted sum of a group's changes, and its totals of loss and of right answers."""
        engine, group = self._engines.fit(group)
        jobs = [self._job(c, w, state.round_num) for c, w in zip(group, weights, strict=True)]
        changes, sums = engine.train(state.weights, jobs, float(self.learning_rate))
        if all(np.isfinite(array).all() for array in (sums, *changes)):
            return changes, sums
        if len(group) > 1:  # Train each alone, so that the one at fault raises.
            for client, weight in zip(group, weights, strict=True):
                self._train(state, [client], [weight])
        what = f"In round {state.round_num}, the loss or weights of client '{group[0].id}' turned"
        raise _not_finite(what, group[0], "Lower the learning rate, or scale the inputs.")

    def _apply(
        self, state: State, update: list[np.ndarray], total_weight: float, normalise: bool
    ) -> State:
        """The server's step, from the weighted sum of the clients' changes."""
        rate, momentum = float(self.server_learning_rate), float(self.server_momentum)
        trainable = set(map(id, self.model.trainable_weights))
        weights, velocities = [], []
        for variable, weight, velocity, change in zip(
            self.model.weights, state.weights, state.velocity, update, strict=True
        ):
            if id(variable) in trainable:
                mean = change / total_weight if normalise else change
                velocity = momentum * velocity + mean if momentum else mean
                weight = weight + rate * velocity
            elif change.any():  # Batch statistics take a plain mean, so variances stay positive.
                weight = weight + (change / total_weight).astype(weight.dtype)
            weights.append(np.asarray(weight, dtype=change.dtype))
            velocities.append(velocity)
        return State(weights, velocities, state.round_num + 1)


def _not_finite(what: str, client: Loaded, advice: str) -> FloatingPointError:
    if not (np.isfinite(client.x).all() and np.isfinite(client.y).all()):
        advice = "Its inputs or targets hold such values."
    return FloatingPointError(f"{what} NaN or infinite. {advice}")
