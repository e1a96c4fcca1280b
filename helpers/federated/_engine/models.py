"""Choose the fastest engine that computes exactly what a Keras model does."""

from typing import Any

from helpers.backend import keras, tf
from helpers.federated._engine.dense import DenseStack
from helpers.federated._engine.graphs import Graphs
from helpers.federated._engine.objective import Objective, classifies, keras_loss
from helpers.federated._reading import Loaded

Engine = DenseStack | Graphs
RELU, SOFTMAX = (keras.activations.relu, tf.nn.relu), (keras.activations.softmax, tf.nn.softmax)


def _is_plain_dense(layer: Any, last: bool) -> bool:
    return (
        type(layer) is keras.layers.Dense
        and layer.activation in (keras.activations.linear, *RELU, *(SOFTMAX if last else ()))
        and len(layer.weights) == len(layer.trainable_weights) == 2
        and not (layer.kernel_constraint or layer.bias_constraint)
        and layer.compute_dtype == "float32"
    )


def engine_for(model: Any, objective: Objective) -> Engine:
    if objective.is_default and type(model) is keras.Sequential and not model.losses:
        first, last = model.layers[0], model.layers[-1]
        flattens = type(first) is keras.layers.Flatten and first.data_format == "channels_last"
        softmax = type(last) is keras.layers.Softmax and last.axis in (-1, 1)
        dense = model.layers[flattens : len(model.layers) - softmax]
        plain = all(_is_plain_dense(layer, layer is last) for layer in dense)
        if plain and len(model.trainable_weights) == 2 * len(dense):
            return DenseStack([layer.activation in RELU for layer in dense])
    return Graphs(model, objective)


class Engines:
    """The engines of one model and loss, each made when its kind of example is first met."""

    def __init__(self, model: Any, loss: Any) -> None:
        self._model, self._loss = model, keras_loss(loss)
        self.classifies = classifies(self._loss)
        self._made: dict[Any, tuple[Objective, Engine]] = {}

    def fit(self, group: list[Loaded]) -> tuple[Engine, list[Loaded]]:
        """The engine for a group of clients, and the group with targets that suit the loss."""
        first, trainable = group[0], [id(weight) for weight in self._model.trainable_weights]
        kind = (first.x.shape[1:], first.y[0].size, *trainable)  # Layers may be frozen later.
        if kind not in self._made:
            objective = Objective(self._model, self._loss, first)
            self._made[kind] = objective, engine_for(self._model, objective)
        objective, engine = self._made[kind]
        if odd := [client for client in group if client.x.shape[1:] != kind[0]]:
            raise ValueError(
                f"The examples of client '{odd[0].id}' have shape {odd[0].x.shape[1:]}, but "
                f"those of client '{first.id}' have shape {kind[0]}."
            )
        return engine, [Loaded(c.id, c.x, objective.targets(c)) for c in group]
