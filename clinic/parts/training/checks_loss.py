"""The checks for lesson 18."""

from typing import Any

import numpy as np

from clinic.exercises.calls import Call, call, same
from clinic.exercises.checking import Answer, exercise

LESSON = "18_why_the_loss_will_not_fall"
X = np.array([[1, 2], [-1, 0], [3, -2], [0, 1]], np.float32)
Y = np.array([[1], [0], [2], [-1]], np.float32)
START = np.array([[0.5], [-1]], np.float32)


def _model(*kernels: np.ndarray, activation: str | None = None) -> Any:
    """Dense layers with these kernels, and no biases."""
    from helpers.backend import keras

    layers = [keras.layers.Dense(k.shape[1], activation, use_bias=False) for k in kernels]
    model = keras.Sequential([keras.Input((2,)), *layers])
    model.set_weights(kernels)
    return model


def squared_error(y: Any, outputs: Any) -> Any:
    from helpers.backend import tf

    return tf.reduce_mean((outputs - y) ** 2)


def _descent(batches: list[tuple], rate: float, kernel: np.ndarray = START) -> list[float]:
    """The loss before each step of a linear model, worked out without TensorFlow."""
    losses = []
    for x, y in batches:
        losses.append(float(np.mean((x @ kernel - y) ** 2)))
        kernel = kernel - rate * 2 * x.T @ (x @ kernel - y) / len(x)
    return losses


def _require_unchanged(outcome: Call, model: Any, weights: list[np.ndarray]) -> None:
    outcome.require(same(model.get_weights(), weights), "Leave the model's weights as they were.")


@exercise(LESSON)
def first_loss(answer: Answer) -> None:
    from helpers.backend import tf

    def cross_entropy(y: Any, logits: Any) -> Any:
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))

    for classes, y in [(3, np.array([0, 1, 2, 0])), (7, np.array([0, 4, 4, 1]))]:
        model = _model(np.linspace(-1, 1, 2 * classes).reshape(2, classes))
        found = float(cross_entropy(y, model(X)))
        mistakes = {
            "Use the natural logarithm, `np.log`.": (found, np.log2(classes)),
            "The loss is minus the logarithm of the probability.": (found, -np.log(classes)),
            "A batch may lack some classes. Count the model's outputs.": (found, np.log(3)),
        }
        outcome = call(answer, model=model, loss=cross_entropy, x=X, y=y)
        outcome.expect((found, np.log(classes)), mistakes, 1e-4)


@exercise(LESSON)
def blind_loss(answer: Answer) -> None:
    mistakes = {"Subtract the mean first.": 12.5, "The error is squared.": np.sqrt(3.5)}
    call(answer, targets=np.array([1.0, 2, 3, 6])).expect(3.5, mistakes)
    mistakes = {"The best blind model knows which classes are common.": np.log(2)}
    call(answer, targets=np.array([0, 0, 0, 1])).expect(0.562335, mistakes, 1e-4)
    mistakes = {"Leave out a class with no examples: 0 times log(0) is NaN.": np.nan}
    call(answer, targets=np.array([0, 3, 3, 1], np.int32)).expect(1.039721, mistakes, 1e-4)
    call(answer, targets=Y).expect(1.25)


@exercise(LESSON)
def memorise_batch(answer: Answer) -> None:
    model = _model(START)
    for steps, rate in (4, 0.1), (12, 0.02):
        outcome = call(answer, model=model, loss=squared_error, x=X, y=Y, steps=steps, rate=rate)
        losses = _descent([(X, Y)] * steps, rate)
        outcome.expect(losses, {"Return the loss of every step, in a list.": losses[-1]}, 1e-4)
        _require_unchanged(outcome, model, [START])


@exercise(LESSON)
def sweep_rates(answer: Answer) -> None:
    model, batches, rates = _model(START), [(X, Y), (X[::-1], 2 * Y)] * 7, [0.01, 0.1, 0.03]
    outcome = call(answer, model=model, loss=squared_error, batches=batches, rates=rates)
    runs = np.array([_descent(batches, rate) for rate in rates])
    ends = runs[:, -10:].mean(axis=1)
    carried_on = same(outcome.result[0], ends[0], 1e-4) and not same(outcome.result, ends, 1e-4)
    outcome.require(not carried_on, "Start each rate from the same weights.", ends)
    mistakes = {"Take the mean of the last ten losses.": runs[:, -1]}
    outcome.expect(ends, mistakes, 1e-4)
    _require_unchanged(outcome, model, [START])


@exercise(LESSON)
def layer_health(answer: Answer) -> None:
    first, second = np.array([[1.0, -1, 0, 2], [1, -1, 0, 0]]), np.array([[1.0], [2], [3], [1]])
    model = _model(first, second, activation="relu")
    x = np.array([[1, 2], [0, 1], [3, 1]], np.float32)
    hidden = np.maximum(x @ first, 0)
    slope = 2 * (hidden @ second - Y[:3]) / 3
    sizes = [np.linalg.norm(g) for g in (x.T @ (slope @ second.T * (hidden > 0)), hidden.T @ slope)]
    mistakes = {
        "A unit is dead only if it gives 0 for every example.": ([7 / 12, 0], sizes),
        "Measure the gradients, and not the weights.": ([0.5, 0], [8**0.5, 15**0.5]),
    }
    outcome = call(answer, model=model, loss=squared_error, x=x, y=Y[:3])
    outcome.expect(([0.5, 0], sizes), mistakes, 1e-4)


@exercise(LESSON)
def loss_in_both_modes(answer: Answer) -> None:
    from helpers.backend import keras

    model = keras.Sequential([keras.Input((1,)), keras.layers.BatchNormalization(momentum=0.5)])
    x, weights = 3 * X[:, :1] + 10, model.get_weights()
    modes = False, True, False
    inference, training, moved = (squared_error(Y, model(x, training=t)) for t in modes)
    model.set_weights(weights)
    mistakes = {
        "A model runs in inference mode unless you pass `training=True`.": [float(inference)] * 2,
        "Training mode changed the model before you measured it.": [float(training), float(moved)],
    }
    outcome = call(answer, model=model, loss=squared_error, x=x, y=Y)
    outcome.expect([float(training), float(inference)], mistakes, 1e-4)
    _require_unchanged(outcome, model, weights)


@exercise(LESSON)
def clip_together(answer: Answer) -> None:
    from helpers.backend import tf

    gradients = [tf.constant([3.0, -4.0]), tf.constant([[12.0]])]  # Their joint length is 13.
    mistakes = {
        "Scale all the gradients by one factor, to keep the direction.": [[0.78, -1.04], [[1.3]]],
        "Cutting off each value changes the direction. Scale them.": [[1.3, -1.3], [[1.3]]],
    }
    call(answer, gradients=gradients, limit=1.3).expect([[0.3, -0.4], [[1.2]]], mistakes, 1e-4)
    mistakes = {"Leave gradients that are within the limit as they are.": [[6.0, -8.0], [[24.0]]]}
    call(answer, gradients=gradients, limit=26.0).expect([[3.0, -4.0], [[12.0]]], mistakes, 1e-4)
    call(answer, gradients=[tf.zeros(2)], limit=1.0).expect([[0.0, 0.0]])
