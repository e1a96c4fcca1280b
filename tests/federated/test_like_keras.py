"""Masks, sample weights, several inputs and what `compile` was given, against Keras itself."""

import numpy as np
import pytest

from helpers.backend import keras, tf
from helpers.federated import FedAvg, pool
from tests.federated.test_fedavg import CLIENTS, LOSS, gap, make

pytestmark = pytest.mark.keras
layers, slow = keras.layers, pytest.mark.slow
rng = np.random.default_rng(0)
YES_OR_NO = {name: {**own, "y": (own["y"] > 0) * 1.0} for name, own in CLIENTS.items()}


def as_keras_has_it(model, examples, sample_weight=None):
    """`model.evaluate` with all the examples in one batch."""
    x, y = examples["x"], examples["y"]
    options = {"sample_weight": sample_weight, "verbose": 0, "return_dict": True}
    return model.evaluate(x, y, batch_size=len(y), **options) | {"examples": len(y)}


def assert_a_round_is_one_pooled_step(model, clients, **options):
    """Full batches on every client are gradient descent, if clients are weighted rightly."""
    process = FedAvg(model, clients, batch_size=None, **options)
    start, everyone = process.initialize(), pool(clients)
    state, during = process.next(start, list(clients))
    weights = everyone.get("sample_weight")
    expected = pytest.approx(as_keras_has_it(model, everyone, weights), abs=1e-5)
    assert during == expected and process.evaluate(start) == expected
    assert process.evaluate(start, everyone) == expected
    model.train_on_batch(everyone["x"], everyone["y"], weights)
    assert gap(state.weights, model.get_weights()) < 1e-5 < gap(state.weights, start.weights)


def compiled(model, loss, **options):
    model.compile(keras.optimizers.SGD(0.5), loss, run_eagerly=True, **options)
    return model


def padded(count, longest, width=6):
    lengths = rng.integers(1, longest + 1, (count, 1))
    x = rng.integers(1, 5, (count, width)) * (np.arange(width) < lengths)
    return {"x": x, "y": x % 3}


SENTENCES = {"short": padded(9, 2), "long": padded(4, 6), "one": padded(1, 3)}


def tagger(units=3, activation=None, recurrent=False):
    keras.utils.set_random_seed(0)
    middle = [layers.GRU(4, return_sequences=True)] if recurrent else []
    for layer in middle:
        layer.supports_masking = True  # Without this, Keras 3.16 drops the mask here.
    embedding, last = layers.Embedding(5, 4, mask_zero=True), layers.Dense(units, activation)
    return keras.Sequential([keras.Input((None,), dtype="int32"), embedding, *middle, last])


@pytest.mark.parametrize(
    ("ending", "loss"),
    [
        ({}, LOSS),
        pytest.param(
            {"activation": "softmax", "recurrent": True},
            "sparse_categorical_crossentropy",
            marks=slow,
        ),
    ],
)
def test_padding_counts_in_no_loss_metric_or_client_weight(ending, loss):
    model = compiled(tagger(**ending), loss, metrics=["accuracy"])
    process, (x, y) = FedAvg(model, SENTENCES), pool(SENTENCES).values()
    right = (np.argmax(model(x), -1) == y)[x > 0]
    assert process.evaluate(process.initialize())["accuracy"] == pytest.approx(right.mean())
    assert_a_round_is_one_pooled_step(model, SENTENCES)


@slow
@pytest.mark.parametrize("steps", [(), (6,)])
def test_sample_weights_for_each_sentence_or_each_word_go_with_the_mask(steps):
    clients = {
        name: {**own, "sample_weight": rng.random((len(own["y"]), *steps))}
        for name, own in SENTENCES.items()
    }
    model, everyone = tagger(), pool(clients)
    process = FedAvg(model, clients)
    each = keras.losses.sparse_categorical_crossentropy(everyone["y"], model(everyone["x"]), True)
    expected = (each.numpy() * everyone["sample_weight"].reshape(14, -1))[everyone["x"] > 0].mean()
    assert process.evaluate(process.initialize())["loss"] == pytest.approx(expected, 1e-5)


def mean_entropy(y, logits):
    return tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, logits, True))


@slow
@pytest.mark.parametrize(("activation", "loss"), [("softmax", None), (None, mean_entropy)])
def test_how_far_clients_are_padded_changes_nothing(activation, loss):
    wider = {k: np.pad(v, [(0, 0), (0, 5)]) for k, v in SENTENCES["short"].items()}
    blank = {k: 0 * v for k, v in SENTENCES["one"].items()}
    ours = FedAvg(tagger(3, activation), SENTENCES | {"short": wider, "blank": blank}, loss=loss)
    plain = FedAvg(tagger(), SENTENCES)
    (state, metrics), (expected, scores) = (
        process.next(plain.initialize(), list(process.clients)) for process in (ours, plain)
    )
    assert gap(state.weights, expected.weights) < 1e-6
    assert metrics == pytest.approx(scores | {"examples": 15}, 1e-5)
    state, metrics = ours.next(ours.initialize(), ["blank"])
    assert gap(state.weights, ours.initialize().weights) == 0 and np.isnan(metrics["loss"])


@slow
def test_a_metric_that_knows_no_masks_sees_no_padding():
    clients = {name: {"x": own["x"], "y": own["x"] % 2} for name, own in SENTENCES.items()}
    model = compiled(tagger(1, "sigmoid"), "binary_crossentropy", metrics=[keras.metrics.AUC()])
    process, (x, y) = FedAvg(model, clients), pool(clients).values()
    [name] = set(found := process.evaluate(process.initialize())) - {"loss", "accuracy", "examples"}
    assert found[name] == pytest.approx(keras.metrics.AUC()(y[x > 0], model(x).numpy()[x > 0, 0]))


def classifier():
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((16,)), layers.Dense(1, "sigmoid")])


def test_the_compiled_loss_and_metrics_are_pooled_and_take_sample_weights():
    clients = {k: {**v, "sample_weight": 3 * rng.random(len(v["y"]))} for k, v in YES_OR_NO.items()}
    metrics = {"metrics": ["accuracy", keras.metrics.AUC(name="auc")], "weighted_metrics": ["mae"]}
    model = compiled(classifier(), "binary_crossentropy", **metrics)
    process = FedAvg(model, clients)
    for name, found in process.evaluate_clients(process.initialize()).items():
        own = clients[name]
        assert found == pytest.approx(as_keras_has_it(model, own, own["sample_weight"]), abs=1e-5)
    assert np.isnan(process.next(process.initialize(), {})[1]["auc"])
    assert_a_round_is_one_pooled_step(model, clients)


@slow
def test_sample_weights_under_another_name_or_on_some_clients_only():
    def after(clients, **options):
        process = FedAvg(make("softmax"), clients, batch_size=None, **options)
        return process.next(process.initialize(), ["d", "e"])[0].weights

    doubled = {"d": {**CLIENTS["d"], "weight": np.full((10, 1), 2)}, "e": CLIENTS["e"]}
    named = {name: {"weight": np.ones(len(own["y"])), **own} for name, own in doubled.items()}
    usual = doubled | {"d": {**CLIENTS["d"], "sample_weight": np.full(10, 2)}}
    assert gap(after(named, features=("x", "y", "weight")), after(usual)) < 1e-6
    assert gap(after(doubled, features=("x", "y", None)), after(CLIENTS)) == 0
    assert gap(after(usual), after(CLIENTS)) > 1e-4


@slow
def test_each_client_starts_the_compiled_optimiser_afresh():
    model, ends = make("constrained"), []
    model.compile(keras.optimizers.Adam(0.05), LOSS)
    process = FedAvg(model, CLIENTS, batch_size=4, shuffle=False, weighting="uniform")
    state, _ = process.next(process.initialize(), ["d", "e"])
    assert int(model.optimizer.iterations.numpy()) == 0
    for name in "de":
        alone = make("constrained")
        alone.compile(keras.optimizers.Adam(0.05), LOSS, run_eagerly=True)
        alone.fit(*CLIENTS[name].values(), batch_size=4, shuffle=False, verbose=0)
        ends.append(alone.get_weights())
    assert gap(state.weights, [(a + b) / 2 for a, b in zip(*ends, strict=True)]) < 1e-5


def test_arguments_take_the_place_of_the_compiled_loss_and_optimiser():
    model = make("softmax")
    model.compile("adam", "mse")
    ours, plain = (FedAvg(m, CLIENTS, 0.1, loss=LOSS) for m in (model, make("softmax")))
    start = ours.initialize()
    assert gap(ours.next(start, ["e"])[0].weights, plain.next(start, ["e"])[0].weights) == 0


@slow
def test_compiling_again_takes_effect():
    model = compiled(classifier(), "mse")
    process = FedAvg(model, YES_OR_NO)
    for loss, metrics in [("mse", None), ("mae", ["mse"])]:
        compiled(model, loss, metrics=metrics)
        found = process.evaluate(process.initialize())
        assert found == pytest.approx(as_keras_has_it(model, pool(YES_OR_NO)), 1e-5)


def test_a_loss_of_ones_own_has_no_accuracy_if_only_some_clients_seem_to_hold_labels():
    clients = {"a": YES_OR_NO["e"], "b": CLIENTS["e"]}
    process = FedAvg(classifier(), clients, loss=lambda y, guess: abs(y - guess))
    assert "accuracy" not in process.evaluate(process.initialize())


def test_what_cannot_be_used_is_refused():
    class OwnStep(keras.Sequential):
        def train_step(self, data):
            return {}

    with pytest.raises(ValueError, match="own train_step"):
        FedAvg(OwnStep([keras.Input((16,)), layers.Dense(3)]), CLIENTS)
    with pytest.raises(ValueError, match="without loss_weights"):
        FedAvg(compiled(classifier(), "mse", loss_weights=[2.0]), CLIENTS)
    model = classifier()
    model.compile(keras.optimizers.SGD(use_ema=True), "mse")
    with pytest.raises(ValueError, match="use_ema.*learning_rate="):
        FedAvg(model, CLIENTS)
    weighted = {"e": {**CLIENTS["e"], "sample_weight": np.arange(18)}}
    process = FedAvg(make("softmax"), weighted, loss=mean_entropy)
    with pytest.raises(ValueError, match=r"need a loss of that shape.*has shape \(\)"):
        process.evaluate(process.initialize())


def two_inputs(as_dict):
    keras.utils.set_random_seed(0)
    numbers, user = keras.Input((16,), name="numbers"), keras.Input((), dtype="int64", name="user")
    odd = layers.Lambda(lambda ids: ids % 2, output_shape=())(user)
    both = layers.Concatenate()([numbers, layers.Embedding(2, 2)(odd)])
    inputs = {"user": user, "numbers": numbers} if as_dict else [numbers, user]
    return compiled(keras.Model(inputs, layers.Dense(3)(both)), LOSS, metrics=["accuracy"])


@pytest.mark.parametrize("as_dict", [False, pytest.param(True, marks=slow)])
def test_several_inputs_train_and_large_ids_are_not_rounded(as_dict):
    flat = {k: {**own, "user": 2**40 + np.arange(len(own["y"]))} for k, own in CLIENTS.items()}
    clients = {
        k: {"x": {"numbers": x, "user": user} if as_dict else (x, user), "y": y}
        for k, (x, y, user) in zip(flat, map(dict.values, flat.values()), strict=True)
    }
    model = two_inputs(as_dict)
    if not as_dict:
        by_name = FedAvg(model, flat, features=(("x", "user"), "y"))
        expected = as_keras_has_it(model, pool(clients))
        assert by_name.evaluate(by_name.initialize()) == pytest.approx(expected, 1e-5)
    assert_a_round_is_one_pooled_step(model, clients)
