"""Choose the fastest engine that computes exactly what a Keras model does."""

from typing import Any

import numpy as np

from helpers.backend import keras, tf
from helpers.federated._engine.dense import DenseStack
from helpers.federated._engine.graphs import Graphs
from helpers.federated._engine.objective import Objective, keras_loss
from helpers.federated._reading import Loaded

RELU, SOFTMAX = (keras.activations.relu, tf.nn.relu), (keras.activations.softmax, tf.nn.softmax)


def _is_plain_dense(layer: Any, last: bool) -> bool:
    return (
        type(layer) is keras.layers.Dense
        and layer.activation in (keras.activations.linear, *RELU, *(SOFTMAX if last else ()))
        and len(layer.weights) == len(layer.trainable_weights) == 2
        and not (layer.kernel_constraint or layer.bias_constraint)
        and layer.compute_dtype == "float32"
    )


def engine_for(model: Any, objective: Objective, optimizer: Any) -> DenseStack | Graphs:
    if objective.is_plain and type(model) is keras.Sequential and not (model.losses or optimizer):
        first, last = model.layers[0], model.layers[-1]
        flattens = type(first) is keras.layers.Flatten and first.data_format == "channels_last"
        softmax = type(last) is keras.layers.Softmax and last.axis in (-1, 1)
        dense = model.layers[flattens : len(model.layers) - softmax]
        plain = all(_is_plain_dense(layer, layer is last) for layer in dense)
        if plain and len(model.trainable_weights) == 2 * len(dense):
            return DenseStack([layer.activation in RELU for layer in dense])
    return Graphs(model, objective, optimizer)


def _refuse_unusable(model: Any, loss_weights: Any, optimizer: Any) -> None:
    """Refuse what `fit` would use and FedAvg cannot."""
    if not (model.built and model.trainable_weights):
        raise ValueError(
            "The model has no weights to train. Start it with keras.Input(shape), or call it once."
        )
    for name in ("train_step", "test_step", "compute_loss", "compute_metrics"):
        if getattr(type(model), name) is not getattr(keras.Model, name):
            raise ValueError(f"FedAvg cannot run the model's own {name}. Use loss= or add_loss.")
    if any(weight not in (None, 1) for weight in tf.nest.flatten(loss_weights)):
        raise ValueError("FedAvg has one loss. Compile the model without loss_weights.")
    wraps = hasattr(optimizer, "inner_optimizer") or getattr(optimizer, "use_ema", False)
    if optimizer and (wraps or not hasattr(optimizer, "build")):
        raise ValueError(
            "Clients cannot use a legacy optimiser, loss scaling or use_ema. Compile the model "
            "with another optimiser, or pass learning_rate= for plain SGD."
        )


class Engines:
    """The engines of a model, one for each layout of examples, and its compiled metrics."""

    _settings: Any = None

    def configure(self, model: Any, loss: Any, optimizer: Any) -> None:
        """Follow the settings as they are now. Layers may have been frozen, or compiled again."""
        compiled = getattr(model, "_compile_config", None)
        trainable = list(map(id, model.trainable_weights if model.built else ()))
        settings = (model, loss, compiled, trainable, optimizer and optimizer.get_config())
        if settings == self._settings:
            return
        given = compiled.config if compiled else {}
        _refuse_unusable(model, given.get("loss_weights"), optimizer)
        self._measures = bool(given.get("metrics") or given.get("weighted_metrics"))
        self._loss = keras_loss(tf.nest.flatten(given.get("loss"))[0] if loss is None else loss)
        self._made: dict[str, tuple[Objective, DenseStack | Graphs]] = {}
        self._model, self._optimizer, self._settings = model, optimizer, settings

    def fit(self, group: list[Loaded]) -> tuple[DenseStack | Graphs, list[Loaded]]:
        """The engine for a group of clients, and the group with targets that suit the loss."""
        if group[0].layout not in self._made:
            objective = Objective(self._model, self._loss, group[0], self._measures)
            engine = engine_for(self._model, objective, self._optimizer)
            self._made[group[0].layout] = objective, engine
        objective, engine = self._made[group[0].layout]
        return engine, [client._replace(y=objective.targets(client)) for client in group]

    def reset_metrics(self) -> None:
        if self._measures:
            self._model.reset_metrics()

    def metrics(self, totals: np.ndarray, examples: int) -> dict[str, Any]:
        """The means of `totals`, and what the compiled metrics have seen since their reset."""
        loss, accuracy = (totals[:2] / (totals[2] or np.nan)).tolist()
        found = {"loss": loss}
        if all(objective.labels for objective, _ in self._made.values()):
            found["accuracy"] = accuracy
        if self._measures and self._made:
            for name, value in self._model.get_metrics_result().items():
                found[name] = np.asarray(value).tolist() if totals[2] else np.nan
        return found | {"loss": loss, "examples": examples}
