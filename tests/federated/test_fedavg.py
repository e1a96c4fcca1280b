"""FedAvg against a plain loop, and against TensorFlow Federated itself."""

import tracemalloc
from collections.abc import Mapping

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.backend import keras, tf
from helpers.federated import FedAvg, _reading, sample_clients, start_tff
from helpers.federated._engine.dense import DenseStack
from helpers.federated._engine.graphs import Graphs
from helpers.federated._engine.models import engine_for
from helpers.federated._engine.objective import Objective
from helpers.federated._reading import Job, Loaded

pytestmark = pytest.mark.keras
layers = keras.layers
LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
rng = np.random.default_rng(0)
CLIENTS = {
    name: {"x": rng.normal(size=(n, 16)).astype("float32"), "y": rng.integers(3, size=n)}
    for name, n in {"a": 1, "b": 4, "c": 7, "d": 10, "e": 18}.items()
}
A = CLIENTS["c"]


def stack(*hidden):
    return keras.Sequential([keras.Input((16,)), *hidden, layers.Dense(3)])


def functional():
    x = keras.Input((16,))
    return keras.Model(x, layers.Dense(3)(layers.Add()([x, layers.Dense(16, "tanh")(x)])))


def adapted():
    scaling = layers.Normalization()
    scaling.adapt(A["x"])
    return stack(scaling)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = layers.Dense(3)
        self(np.zeros((1, 16), "float32"))

    def call(self, x):
        return self.inner(2 * x)


MODELS = {
    "softmax": stack,
    "dense": lambda: stack(layers.Dense(8, "relu"), layers.Dense(5), layers.Dense(6, "relu")),
    "flatten": lambda: stack(layers.Flatten(), layers.Dense(8, "relu")),
    "wide": lambda: stack(layers.Dense(40, "relu"), layers.Dense(40, "relu")),
    "activity penalty": lambda: stack(layers.Dense(8, activity_regularizer="l2")),
    "tanh": lambda: stack(layers.Dense(8, "tanh")),
    "no bias": lambda: stack(layers.Dense(8, use_bias=False)),
    "constrained": lambda: stack(layers.Dense(8, kernel_constraint=keras.constraints.MaxNorm(0.5))),
    "frozen": lambda: stack(layers.Dense(8, trainable=False)),
    "regularised": lambda: stack(layers.Dense(8, kernel_regularizer="l2")),
    "convolutional": lambda: stack(
        layers.Reshape((4, 4, 1)), layers.Conv2D(2, 3, activation="relu"), layers.Flatten()
    ),
    "batch normalisation": lambda: stack(layers.Dense(4), layers.BatchNormalization(epsilon=0.1)),
    "recurrent": lambda: stack(layers.Reshape((2, 8)), layers.GRU(3)),
    "embedding": lambda: stack(layers.ReLU(3), layers.Embedding(4, 2), layers.Flatten()),
    "adapted": adapted,
    "functional": functional,
    "subclassed": Subclassed,
}
QUICK = ["softmax", "dense", "batch normalisation"]
each_engine = pytest.mark.parametrize("name", ["dense", "tanh"])


def make(name):
    keras.utils.set_random_seed(0)
    return MODELS[name]()


def plain_client(model, start, client, rate=0.1, batch_size=4, epochs=1):
    """One client's weights after training, and the loss of each example on the way."""
    model.set_weights(start)
    losses = []
    for _ in range(epochs):
        for at in range(0, len(client["y"]), batch_size):
            x, y = client["x"][at : at + batch_size], client["y"][at : at + batch_size]
            with tf.GradientTape() as tape:
                loss = LOSS(y, model(x, training=True))
                objective = loss + sum(model.losses)
            variables = model.trainable_weights
            for variable, slope in zip(variables, tape.gradient(objective, variables), strict=True):
                variable.assign_sub(rate * tf.convert_to_tensor(slope))
                if variable.constraint:
                    variable.assign(variable.constraint(variable))
            losses += [float(loss)] * len(y)
    return model.get_weights(), losses


def plain_round(model, start, shares, **options):
    ends, losses = zip(
        *(plain_client(model, start, CLIENTS[name], **options) for name in shares), strict=True
    )
    weights = [
        w + sum(share * (end[k] - w) for share, end in zip(shares.values(), ends, strict=True))
        for k, w in enumerate(start)
    ]
    return weights, np.concatenate(losses).mean()


def by_examples(cohort):
    sizes = {name: len(CLIENTS[name]["y"]) for name in cohort}
    return {name: size / sum(sizes.values()) for name, size in sizes.items()}


def gap(ours, theirs):
    return max(abs(a - b).max() for a, b in zip(ours, theirs, strict=True))


@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MODELS]
)
def test_rounds_match_a_plain_loop_and_change_neither_model_nor_state(name):
    model = make(name)
    process = FedAvg(model, CLIENTS, 0.1, batch_size=4, epochs=2, shuffle=False)
    first = state = process.initialize()
    expected, oracle = model.get_weights(), make(name)
    for cohort in (["c", "a", "d"], ["b"]):
        state, metrics = process.next(state, cohort)
        expected, loss = plain_round(oracle, expected, by_examples(cohort), epochs=2)
        assert gap(state.weights, expected) < 1e-5
        assert metrics["loss"] == pytest.approx(loss, abs=1e-5)
    assert (state.round_num, metrics["examples"]) == (2, 4)
    assert [w.dtype for w in state.weights] == [w.dtype for w in first.weights]
    oracle.set_weights(expected)
    logits = oracle(A["x"], training=False)
    assert process.evaluate(state, A) == pytest.approx(
        {
            "loss": float(LOSS(A["y"], logits)),
            "accuracy": np.mean(np.argmax(logits, 1) == A["y"]),
            "examples": 7,
        },
        abs=1e-5,
    )
    assert gap(model.get_weights(), make(name).get_weights()) == 0
    assert gap(first.weights, model.get_weights()) == 0


@pytest.mark.parametrize("name", ["dense", pytest.param("tanh", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("options", "cohort", "shares"),
    [
        ({"weighting": "uniform"}, ["a", "e"], {"a": 0.5, "e": 0.5}),
        ({}, {"a": 0.3, "e": 1.2}, {"a": 0.3, "e": 1.2}),
        ({"server_learning_rate": 2}, {"b", "d"}, {"b": 8 / 14, "d": 20 / 14}),
    ],
)
def test_weights_and_the_server_rate(name, options, cohort, shares):
    process = FedAvg(make(name), CLIENTS, 0.1, batch_size=None, **options)
    start = process.initialize()
    expected, _ = plain_round(make(name), start.weights, shares, batch_size=99)
    assert gap(process.next(start, cohort)[0].weights, expected) < 1e-6


@given(
    sizes=st.lists(st.integers(1, 18), min_size=1, max_size=40),
    batch_size=st.none() | st.integers(1, 20),
    epochs=st.integers(1, 3),
)
@settings(max_examples=25)
def test_the_dense_fast_path_equals_the_graph_on_any_cohort(engines, sizes, batch_size, epochs):
    weights, fast, graphs = engines
    rng = np.random.default_rng(0)
    x, y = CLIENTS["e"]["x"], CLIENTS["e"]["y"].astype("int32")
    orders = [np.array([rng.permutation(n) for _ in range(epochs)]) for n in sizes]
    weight = None if len(sizes) % 2 else 0.3
    jobs = [
        Job(Loaded("e", x[:n], y[:n], None, ""), order, min(batch_size or n, n), weight, rng)
        for n, order in zip(sizes, orders, strict=True)
    ]
    (*ours, totals), (*expected, sums) = (e.train(weights, jobs, 0.05) for e in (fast, graphs))
    assert gap(ours, expected) < 1e-5 * (sum(sizes) if weight is None else len(sizes))
    assert totals == pytest.approx(sums, 1e-5)


@pytest.fixture(scope="module")
def engines():
    keras.utils.set_random_seed(0)
    model = stack(layers.Dense(6, "relu"), layers.Dense(30), layers.Dense(12, "relu"))
    objective = Objective(model, LOSS, Loaded("c", A["x"], A["y"], None, ""), measures=False)
    fast = engine_for(model, objective, None)
    assert isinstance(fast, DenseStack)
    return model.get_weights(), fast, Graphs(model, objective, None)


def test_momentum_carries_on_through_a_round_that_nobody_attends():
    process = FedAvg(make("softmax"), CLIENTS, server_momentum=0.5)
    start = process.initialize()
    first, _ = process.next(start, ["e"])
    second, metrics = process.next(first, {})
    expected = [b + 0.5 * (b - a) for a, b in zip(start.weights, first.weights, strict=True)]
    assert gap(second.weights, expected) < 1e-6 < gap(second.weights, first.weights)
    assert metrics["examples"] == 0
    assert np.isnan(metrics["loss"])


def test_batch_statistics_are_a_plain_mean_whatever_the_server_does():
    model = make("batch normalisation")
    process = FedAvg(model, CLIENTS, 0.1, 4, shuffle=False, server_learning_rate=9)
    start = process.initialize()
    state, _ = process.next(start, {"c": 3, "d": 1})
    expected, _ = plain_round(model, start.weights, {"c": 0.75, "d": 0.25})
    assert (
        gap(state.weights[4:6], expected[4:6]) < 1e-6 < gap(state.weights[4:6], start.weights[4:6])
    )


@pytest.mark.parametrize("source", ["shuffling", pytest.param("dropout", marks=pytest.mark.slow)])
def test_randomness_follows_from_the_seed_and_the_round_alone(source):
    model = stack(layers.Dropout(0.5)) if source == "dropout" else stack()

    def process(seed):
        return FedAvg(model, CLIENTS, 0.1, 4, shuffle=source == "shuffling", seed=seed)

    ours = process(0)
    start = ours.initialize()
    once = ours.next(start, ["d", "e"])[0].weights
    later = type(start)(start.weights, start.velocity, round_num=1)
    assert gap(once, ours.next(later, ["d", "e"])[0].weights) > 1e-4
    assert gap(once, ours.next(start, ["e", "d"])[0].weights) < 1e-6
    assert gap(once, process(0).next(start, ["d", "e"])[0].weights) == 0
    assert gap(once, process(1).next(start, ["d", "e"])[0].weights) > 1e-4
    assert ours.evaluate(start) == ours.evaluate(start)


@pytest.mark.slow
def test_dropout_draws_a_new_mask_for_each_batch():
    clients = {"ones": {"x": np.ones((30, 16)), "y": np.zeros(30)}}
    process = FedAvg(stack(layers.Dropout(0.5)), clients, 0.001, batch_size=1)
    start = process.initialize()
    assert (process.next(start, ["ones"])[0].weights[0] != start.weights[0]).all()


@each_engine
def test_shuffling_shows_every_example_once_an_epoch(name):
    process = FedAvg(make(name), CLIENTS, learning_rate=0, batch_size=4, epochs=3)
    state = process.initialize()
    assert process.next(state, list(CLIENTS))[1] == pytest.approx(process.evaluate(state), abs=1e-6)


def test_a_changing_cohort_does_not_retrace():
    traces = []
    model = stack(layers.Lambda(lambda x: traces.append(1) or x))
    process = FedAvg(model, CLIENTS, batch_size=4)
    state, _ = process.next(process.initialize(), ["b"])
    process.evaluate(state, A)
    before = len(traces)
    for size in range(1, 6):
        state, _ = process.next(state, sample_clients(CLIENTS, size, size))
        process.evaluate(state)
    assert len(traces) == before > 0


class Endless(Mapping):
    """A population that can be asked for a client, but not walked through."""

    def __getitem__(self, name):
        return A

    __iter__ = __len__ = None


def test_a_round_touches_its_cohort_and_nobody_else():
    process = FedAvg(make("softmax"), Endless())
    assert process.next(process.initialize(), ["x", "y"])[1]["examples"] == 14


@pytest.mark.slow
@each_engine
def test_a_file_is_read_a_little_at_a_time_with_the_same_result(name, tmp_path, monkeypatch):
    big = {"x": np.tile(A["x"], (100, 1)), "y": np.tile(A["y"], 100)}
    clients = dict.fromkeys(map(str, range(100)), big)
    whole = FedAvg(make(name), clients, batch_size=500)
    expected, _ = whole.next(whole.initialize(), list(clients))
    monkeypatch.setattr(_reading, "GROUP_BYTES", 50_000)
    with h5py.File(tmp_path / "clients.h5", "w") as file:
        for client in clients:
            file[f"{client}/pixels"], file[f"{client}/label"] = big["x"], big["y"]
        process = FedAvg(make(name), file, batch_size=500, features=("pixels", "label"))
        process.evaluate(process.next(process.initialize(), ["0"])[0])
        tracemalloc.start()
        state, _ = process.next(process.initialize(), list(clients))
        metrics = process.evaluate(state)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 100 * big["x"].nbytes / 3
    assert gap(state.weights, expected.weights) < 1e-6
    assert metrics == pytest.approx(whole.evaluate(expected), abs=1e-5)


def test_each_client_is_evaluated_on_its_own_examples():
    process = FedAvg(make("dense"), CLIENTS)
    state = process.initialize()
    scores = process.evaluate_clients(state)
    assert list(scores) == list(CLIENTS)
    for name, client in CLIENTS.items():
        assert scores[name] == pytest.approx(process.evaluate(state, client), abs=1e-6)


@pytest.mark.parametrize(
    "y", [A["y"][:, None], A["y"] * 1.0, A["y"].tolist(), A["y"].astype(">u2")]
)
def test_labels_as_people_store_them(y):
    process = FedAvg(make("softmax"), CLIENTS)
    state = process.initialize()
    assert process.evaluate(state, {"x": A["x"].astype(">f8"), "y": y}) == process.evaluate(
        state, A
    )


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"x": A["x"][:0], "y": A["y"][:0]}, "'odd' has no examples"),
        ({"x": A["x"], "y": A["y"][:5]}, "'odd' has 7 inputs but 5 labels"),
        ({"pixels": A["x"], "y": A["y"]}, r"'odd' has the features \['pixels', 'y'\]"),
        ({**A, "y": A["y"] * 0 + 3}, "'odd' has the label 3, but the model's classes are 0 to 2"),
        ({**A, "y": A["y"] * 0 - 1}, "'odd' has the label -1"),
        ({**A, "y": A["y"] + 0.5}, "'odd' has float64 labels"),
        ({**A, "y": np.eye(3)[A["y"]]}, r"'odd' has float64 labels of shape \(7, 3\)"),
        ({**A, "x": A["x"].astype(str)}, "'odd' has inputs .* not numbers"),
        ({**A, "x": A["x"][:, :9]}, r"'odd'.* shape \(9,\)"),
        ({**A, "sample_weight": [1, 2]}, "'odd' needs a sample weight of 0 or more for each of 7"),
        ({**A, "sample_weight": -A["y"]}, "'odd' needs a sample weight of 0 or more"),
        ({**A, "weights": A["y"]}, "'odd' has a feature 'weights'. If these are sample weights"),
        ({**A, "x": list(A["x"])}, "'odd' has 16 inputs but 7 labels. A list of arrays means"),
        ({**A, "x": A["x"] * np.nan}, "round 0.*'odd' turned NaN.*Its inputs"),
    ],
)
@pytest.mark.parametrize("cohort", [["b", "odd", "d"], ["odd"]])
def test_a_bad_client_is_named(odd, message, cohort):
    process = FedAvg(make("softmax"), {**CLIENTS, "odd": odd})
    with pytest.raises((ValueError, FloatingPointError), match=message):
        process.next(process.initialize(), cohort)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["dense", "no bias"])
def test_divergence_is_named(name):
    process = FedAvg(make(name), CLIENTS, learning_rate=1e30, batch_size=2)
    with pytest.raises(FloatingPointError, match="client 'e'.*Lower the learning rate"):
        process.next(process.initialize(), ["e", "d"])


@pytest.mark.parametrize(
    ("cohort", "error", "message"),
    [
        ([], ValueError, "cohort is empty"),
        (["a", "b", "a"], ValueError, "'a' is in the cohort 2 times"),
        (["a", 7], KeyError, "no client 7 among these 5. Ids look like 'a'"),
        ("ab", TypeError, "list of ids"),
        ({"a": -1}, ValueError, "weight of client 'a'"),
        (CLIENTS, ValueError, "weight of client 'a'"),
        ([A], TypeError, "ids of the clients, not their data"),
    ],
)
def test_a_bad_cohort_is_named(cohort, error, message):
    process = FedAvg(make("softmax"), CLIENTS)
    with pytest.raises(error, match=message):
        process.next(process.initialize(), cohort)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("epochs", 1.5),
        ("seed", -1),
        ("learning_rate", np.nan),
        ("learning_rate", lambda step: 0.1),
        ("server_momentum", 1),
        ("weighting", "size"),
        ("shuffle", "no"),
        ("features", "xy"),
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(name, value):
    with pytest.raises(ValueError, match=name):
        FedAvg(make("softmax"), CLIENTS, **{name: value})
    process = FedAvg(make("softmax"), CLIENTS)
    with pytest.raises(ValueError, match=name):
        setattr(process, name, value)
    assert getattr(process, name) is not value


@pytest.mark.parametrize(
    ("name", "value"),
    {
        "learning_rate": 0.5,
        "batch_size": 3,
        "epochs": 2,
        "shuffle": False,
        "weighting": "uniform",
        "server_learning_rate": 0.5,
        "server_momentum": 0.5,
        "seed": 1,
        "loss": keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="sum"),
        "clients": {"d": A, "e": A},
        "model": keras.Sequential([keras.Input((16,)), layers.Dense(3, "relu")]),
    }.items(),
)
def test_a_setting_changed_between_rounds_takes_effect(name, value):
    settings = {"model": make("softmax"), "clients": CLIENTS, "batch_size": 4}
    process = FedAvg(**settings)
    state, _ = process.next(process.initialize(), ["d", "e"])
    before = process.next(state, ["d", "e"])[0].weights
    setattr(process, name, value)
    after = process.next(state, ["d", "e"])[0].weights
    expected = FedAvg(**settings | {name: value}).next(state, ["d", "e"])[0].weights
    assert gap(after, expected) == 0 and gap(after, before) > 1e-5


def test_a_layer_frozen_between_rounds_stops_training():
    model = make("wide")
    process = FedAvg(model, CLIENTS)
    first, _ = process.next(process.initialize(), ["e"])
    model.layers[0].trainable = False
    second, _ = process.next(first, ["e"])
    assert gap(first.weights[:2], second.weights[:2]) == 0 < gap(first.weights, second.weights)


def test_what_would_have_no_effect_is_refused():
    process = FedAvg(make("softmax"), CLIENTS, weighting="uniform")
    with pytest.raises(AttributeError, match="client_learning_rate"):
        process.client_learning_rate = 0.1
    with pytest.raises(ValueError, match=r"weights of its own.*list\(cohort\)"):
        process.next(process.initialize(), {"a": 0.5})


@pytest.mark.parametrize("name", ["softmax", "convolutional"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_inputs_that_are_not_numbers_have_no_accuracy(name, value):
    process = FedAvg(make(name), {"b": A, "odd": {"x": A["x"] + value, "y": A["y"] * 0}})
    with pytest.raises(FloatingPointError, match="'odd' turned NaN.*Its inputs"):
        process.evaluate(process.initialize())


def test_a_model_that_cannot_work_is_refused():
    with pytest.raises(ValueError, match="no weights to train"):
        FedAvg(keras.Sequential([layers.Dense(3)]), CLIENTS)
    x = keras.Input((16,))
    for outputs, message in [
        (layers.Dense(1)(x), "at least two classes"),
        ([layers.Dense(3)(x), layers.Dense(3)(x)], "one output"),
    ]:
        process = FedAvg(keras.Model(x, outputs), CLIENTS)
        with pytest.raises(ValueError, match=message):
            process.evaluate(process.initialize())


@pytest.mark.tff
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "weighting", "server_rate", "momentum"),
    [
        ("dense", "examples", 1.0, None),
        ("convolutional", "uniform", 0.5, 0.9),
    ],
)
def test_ten_rounds_on_unequal_clients_equal_tff(name, weighting, server_rate, momentum):
    tff = start_tff()
    data = {
        client: tf.data.Dataset.from_tensor_slices((own["x"], own["y"])).batch(4).repeat(2)
        for client, own in CLIENTS.items()
    }
    weightings = tff.learning.ClientWeighting
    theirs = tff.learning.algorithms.build_weighted_fed_avg(
        lambda: tff.learning.models.from_keras_model(make(name), LOSS, data["a"].element_spec),
        tff.learning.optimizers.build_sgdm(0.1),
        tff.learning.optimizers.build_sgdm(server_rate, momentum),
        client_weighting=weightings.UNIFORM if weighting == "uniform" else weightings.NUM_EXAMPLES,
    )
    options = {"server_learning_rate": server_rate, "server_momentum": momentum or 0}
    ours = FedAvg(make(name), CLIENTS, 0.1, 4, 2, shuffle=False, weighting=weighting, **options)
    start = state = ours.initialize()
    their_state = theirs.set_model_weights(
        theirs.initialize(), tff.learning.models.ModelWeights(start.weights, [])
    )
    for round_num in range(10):
        cohort = sample_clients(CLIENTS, 2 + round_num % 3, round_num)
        state, metrics = ours.next(state, cohort)
        output = theirs.next(their_state, [data[client] for client in cohort])
        their_state = output.state
        assert metrics["loss"] == pytest.approx(
            output.metrics["client_work"]["train"]["loss"], 1e-4
        )
    assert gap(state.weights, theirs.get_model_weights(their_state).trainable) < 1e-5
    assert gap(state.weights, start.weights) > 0.1
