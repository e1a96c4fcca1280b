"""FedAvg on the reader's own model and loss, against Keras's `fit` and against TFF."""

import numpy as np
import pytest

from helpers.backend import keras, tf
from helpers.federated import FedAvg, sample_clients, start_tff
from tests.federated.test_fedavg import CLIENTS, gap

pytestmark = [pytest.mark.slow, pytest.mark.keras]
layers, losses = keras.layers, keras.losses
X, LABELS = CLIENTS["e"]["x"], CLIENTS["e"]["y"]
ONE_HOT, YES = np.eye(3)[LABELS], LABELS == 0


def model_of(*ending):
    model = keras.Sequential([keras.Input((16,)), *ending])
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0, 0.2, w.shape) for w in model.get_weights()])
    return model


def one_round(model, y, x=X, **options):
    process = FedAvg(model, {"a": {"x": x, "y": y}}, 0.1, 5, shuffle=False, **options)
    state, _ = process.next(process.initialize(), ["a"])
    return state.weights, process.evaluate(state)


SOFTMAXES = {
    "by name": lambda: [layers.Dense(3, "softmax")],
    "a layer": lambda: [layers.Dense(3), layers.Softmax()],
    "nested": lambda: [keras.Sequential([layers.Dense(3, tf.nn.softmax)])],
    "a lambda": lambda: [layers.Dense(3), layers.Lambda(lambda z: tf.nn.softmax(z))],
    "its logarithm": lambda: [layers.Dense(3, tf.nn.log_softmax)],
    "by hand": lambda: [layers.Dense(3, lambda z: tf.exp(z) / tf.reduce_sum(tf.exp(z), 1, True))],
}


@pytest.mark.parametrize("name", SOFTMAXES)
def test_a_softmax_however_written_trains_as_logits_do(name):
    x = X if name == "by hand" else 30 * X  # so large that some probabilities round to 0
    expected, scores = one_round(model_of(layers.Dense(3)), LABELS, x)
    weights, metrics = one_round(model_of(*SOFTMAXES[name]()), LABELS, x)
    assert gap(weights, expected) < 1e-3
    assert metrics == pytest.approx(scores, 1e-3)


@pytest.mark.parametrize(
    ("units", "activation", "loss", "y"),
    [
        (3, tf.nn.softmax, losses.CategoricalCrossentropy, ONE_HOT),
        (3, "softmax", losses.SparseCategoricalCrossentropy, LABELS),
        (1, "sigmoid", losses.BinaryCrossentropy, YES),
    ],
)
def test_a_loss_on_logits_gets_logits(units, activation, loss, y):
    expected, scores = one_round(model_of(layers.Dense(units)), y, loss=loss(from_logits=True))
    for given in (loss(from_logits=True), loss):
        weights, metrics = one_round(model_of(layers.Dense(units, activation)), y, loss=given)
        assert gap(weights, expected) < 1e-5
        assert metrics == pytest.approx(scores, 1e-4)


def pinball(y, guess):
    return tf.reduce_mean(tf.maximum(0.9 * (y - guess), 0.1 * (guess - y)))


def brier(y, guess):
    return tf.reduce_mean((y - guess) ** 2, -1)


def own_binary(y, logits):
    return losses.binary_crossentropy(y, logits, from_logits=True)


def own_entropy(y, logits):
    return losses.sparse_categorical_crossentropy(y, logits, from_logits=True)


@pytest.mark.parametrize(
    ("units", "activation", "loss", "y", "metric"),
    [
        (1, None, "mse", X[:, 0], None),
        (2, None, losses.Huber(0.5), X[:, :2], None),
        (1, None, pinball, LABELS, None),
        (3, None, own_entropy, LABELS, "sparse_categorical_accuracy"),
        (3, "softmax", brier, ONE_HOT, "categorical_accuracy"),
        (1, None, brier, YES, "binary_accuracy"),
        (1, None, own_binary, YES, keras.metrics.BinaryAccuracy(threshold=0)),
        (1, "sigmoid", "binary_crossentropy", YES, "binary_accuracy"),
        (3, "sigmoid", losses.BinaryCrossentropy(), X[:, :3] > 0, "binary_accuracy"),
        (3, "softmax", losses.CategoricalCrossentropy(False, 0.2), ONE_HOT, "categorical_accuracy"),
    ],
)
def test_one_client_trains_as_keras_fits(units, activation, loss, y, metric):
    model = model_of(layers.Dense(units, activation))
    weights, metrics = one_round(model, y, loss=loss)
    model.compile(keras.optimizers.SGD(0.1), loss, metrics=metric and [metric], run_eagerly=True)
    y = y.reshape(len(y), -1).astype("float32")
    model.fit(X, y, batch_size=5, shuffle=False, verbose=0)
    scores = np.atleast_1d(model.evaluate(X, y, verbose=0))
    assert gap(weights, model.get_weights()) < 1e-5
    expected = dict(zip(["loss", "accuracy"], scores, strict=False))
    assert metrics == pytest.approx({**expected, "examples": 18}, abs=1e-5)


def test_a_label_for_each_step_of_a_sequence_with_padding_left_out():
    model = model_of(layers.Reshape((2, 8)), layers.Dense(3))
    y = np.stack([LABELS, np.where(YES, -1, LABELS)], 1)
    loss = losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    weights, metrics = one_round(model, y, loss=loss)
    assert gap(weights, model.get_weights()) > 0.01
    model.set_weights(weights)
    assert metrics["accuracy"] == pytest.approx(np.mean((np.argmax(model(X), -1) == y)[y >= 0]))
    assert metrics["loss"] == pytest.approx(float(loss(y, model(X))), 1e-5)


def test_each_client_has_its_own_loss_even_if_the_loss_gives_one_number():
    model = model_of(layers.Dense(1))
    process = FedAvg(model, CLIENTS, loss=pinball)
    for name, score in process.evaluate_clients(process.initialize()).items():
        own = CLIENTS[name]
        assert score["loss"] == pytest.approx(pinball(own["y"][:, None], model(own["x"])), 1e-5)


@pytest.mark.parametrize(
    ("units", "loss", "y", "message"),
    [
        (3, "mse", LABELS, r"shape \(18,\), but the loss needs targets of shape \(18, 3\)"),
        (3, None, ONE_HOT, "class indices of shape.*Choose a loss="),
        (3, "sparse_categorical_crossentropy", LABELS, "from_logits=True"),
        (1, losses.BinaryCrossentropy(), YES, "from_logits=True"),
        (1, losses.BinaryCrossentropy(from_logits=True), LABELS, "label 2, but the loss takes"),
        (1, losses.CategoricalCrossentropy(from_logits=True), YES, "at least two classes"),
        (1, "mse", LABELS * np.nan, "inputs or targets hold such values"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(units, loss, y, message):
    with pytest.raises((ValueError, FloatingPointError), match=message):
        one_round(model_of(layers.Dense(units)), y, loss=loss)


@pytest.mark.tff
def test_regression_equals_tff_with_a_model_made_before_tff_was_used():
    tff, model = start_tff(), model_of(layers.Dense(4, "tanh"), layers.Dense(2))
    clients = {k: {"x": own["x"], "y": own["x"][:, :2] ** 2} for k, own in CLIENTS.items()}
    data = {k: tf.data.Dataset.from_tensor_slices(own).batch(4) for k, own in clients.items()}
    theirs = tff.learning.algorithms.build_weighted_fed_avg(
        lambda: tff.learning.models.from_keras_model(
            keras.models.clone_model(model), losses.MeanSquaredError(), data["a"].element_spec
        ),
        tff.learning.optimizers.build_sgdm(0.1),
    )
    ours = FedAvg(model, clients, 0.1, 4, shuffle=False, loss="mse")
    start = state = ours.initialize()
    their_state = theirs.set_model_weights(
        theirs.initialize(), tff.learning.models.ModelWeights(start.weights, [])
    )
    for round_num in range(5):
        cohort = sample_clients(clients, 3, round_num)
        state, metrics = ours.next(state, cohort)
        output = theirs.next(their_state, [data[k] for k in cohort])
        their_state, reported = output.state, output.metrics["client_work"]["train"]
        assert metrics["loss"] == pytest.approx(reported["loss"], 1e-4)
    assert gap(state.weights, theirs.get_model_weights(their_state).trainable) < 1e-5
    assert gap(state.weights, start.weights) > 0.1
