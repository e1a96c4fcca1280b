"""Broken and healthy programs with less common layers, losses and optimisers."""

import numpy as np

from benchmarks.examine_programs.kit import (
    BINARY,
    MISMATCH,
    SPARSE,
    XOR,
    Call,
    blobs,
    curve,
    digits,
    mlp,
    one_hot,
    program,
    sentences,
    stack,
    table,
)
from helpers.backend import keras, tf
from helpers.data import load_weather

layers, optimizers = keras.layers, keras.optimizers


def weather() -> tuple[np.ndarray, np.ndarray]:
    rows = load_weather()[["dewp", "humid", "pressure", "visib", "temp"]].dropna().to_numpy()[::15]
    return rows[:, :4], rows[:, 4]


@program(MISMATCH)
def xor_of_plus_and_minus_one(broken: bool) -> Call:
    model = mlp([6, 1], "tanh", "sigmoid" if broken else "tanh", optimizers.SGD(0.1), "mse")
    return dict(model=model, x=XOR[0], y=2 * XOR[1] - 1, epochs=1500)


@program(MISMATCH)
def softmax_twice(broken: bool) -> Call:
    x, y = digits()
    last = [layers.Dense(10, "softmax" if broken else None), layers.Softmax()]
    return dict(model=stack([layers.Dense(48, "relu"), *last], "sgd", SPARSE), x=x, y=y, epochs=20)


@program(MISMATCH, "unscaled-inputs")
def temperature_through_a_sigmoid(broken: bool) -> Call:
    x, y = weather()
    model = mlp([16, 1], "tanh", "sigmoid" if broken else None, optimizers.Adam(0.01), "mse")
    return dict(model=model, x=x if broken else (x - x.mean(0)) / x.std(0), y=y, epochs=40)


@program("unscaled-inputs")
def salary_and_age(broken: bool) -> Call:
    x, y = blobs(400, 2, 2)
    x = x * [9, 30_000] + [38, 70_000] if broken else x
    return dict(
        model=mlp([6, 6, 1], "relu", "sigmoid", "adam", BINARY), x=x, y=y, epochs=60, batch_size=10
    )


@program("unscaled-targets")
def volumes_of_cubes(broken: bool) -> Call:
    x, y = curve(lambda x: (x + 2) ** 3, -1, 1)
    model = mlp([24, 24, 1], "relu", None, optimizers.SGD(0.003), "mse")
    return dict(model=model, x=x, y=y * (1000 if broken else 1), epochs=40)


@program("rate-too-high")
def words_at_a_rate_of_thirty(broken: bool) -> Call:
    x, y = sentences()
    parts = [layers.Embedding(61, 8), layers.GlobalAveragePooling1D(), layers.Dense(8, "relu")]
    rate = optimizers.SGD(30.0 if broken else 0.3, 0.9)
    return dict(model=stack([*parts, layers.Dense(1, "sigmoid")], rate, BINARY), x=x, y=y, epochs=8)


@program("rate-too-low")
def rings_with_rmsprop(broken: bool) -> Call:
    x = table(columns=2)[0]
    model = mlp(
        [16, 2],
        "elu",
        "softmax",
        optimizers.RMSprop(1e-5 if broken else 0.003),
        "categorical_crossentropy",
    )
    return dict(model=model, x=x, y=one_hot(((x**2).sum(1) > 1.4).astype(int)), epochs=40)


@program("no-nonlinearity")
def product_of_two_numbers(broken: bool) -> Call:
    x = table(columns=2)[0]
    model = mlp(
        [10, 10, 1], "linear" if broken else "softplus", None, optimizers.Nadam(0.005), "mae"
    )
    return dict(model=model, x=x, y=x.prod(1), epochs=60)


@program("dead-units")
def negative_biases(broken: bool) -> Call:
    x, y = digits()
    start = keras.initializers.Constant(-3.0 if broken else 0.1)
    model = mlp([40, 10], "relu", "softmax", "adam", SPARSE, bias_initializer=start)
    return dict(model=model, x=x, y=y, epochs=6)


@program("non-finite")
def cross_entropy_by_hand(broken: bool) -> Call:
    def loss(y: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
        p = p if broken else tf.clip_by_value(p, 1e-6, 1 - 1e-6)
        return -(y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p))

    x, y = blobs(400, 2, noise=0.3)
    model = mlp([32, 32, 1], "relu", "sigmoid", optimizers.Adam(0.01), loss)
    return dict(model=model, x=x, y=y[:, None] * 1.0, epochs=30)


@program("labels-unrelated")
def two_shuffles_zipped(broken: bool) -> Call:
    x, y = (tf.data.Dataset.from_tensor_slices(part) for part in blobs(1000))
    data = (
        tf.data.Dataset.zip(x.shuffle(1000), y.shuffle(1000))
        if broken
        else tf.data.Dataset.zip(x, y).shuffle(1000)
    )
    return dict(
        model=mlp([64, 64, 3], "relu", "softmax", "adam", SPARSE), x=data.batch(32), epochs=10
    )


@program()
def denoising_convolutions() -> Call:
    x = digits(600, (14, 14, 1))[0]
    parts = [layers.Conv2D(4, 3, 2, "same", activation="relu"), layers.UpSampling2D()]
    model = stack(
        [*parts, layers.Conv2D(1, 3, padding="same", activation="sigmoid")], "adam", BINARY
    )
    return dict(model=model, x=x + np.random.default_rng(0).normal(0, 0.2, x.shape), y=x, epochs=20)


@program()
def ratings_by_dot_product() -> Call:
    rng = np.random.default_rng(0)
    pairs, tastes = rng.integers(60, size=(2, 3000)), rng.normal(size=(2, 60, 2))
    ids = [keras.Input((1,), dtype="int32") for _ in range(2)]
    model = keras.Model(
        ids, layers.Dot(1)([layers.Flatten()(layers.Embedding(60, 4)(i)) for i in ids])
    )
    model.compile(optimizers.Adam(0.005), "mse")
    stars = 3 + (tastes[0, pairs[0]] * tastes[1, pairs[1]]).sum(1) / 2
    return dict(model=model, x=list(pairs), y=stars, epochs=10, validation_split=0.1)


@program()
def rising_series_with_a_gru() -> Call:
    series = np.arange(700) / 700 + np.sin(np.arange(700) / 5.1) / 10
    x = np.lib.stride_tricks.sliding_window_view(series[:-1], 5)[..., None]
    model = stack([layers.GRU(8), layers.Dense(1)], "adam", "huber")
    return dict(model=model, x=x, y=series[5:], epochs=15, validation_split=0.25, shuffle=False)


@program()
def counts_with_a_poisson_loss() -> Call:
    x, y = table(1500)
    model = mlp([16, 1], "swish", "exponential", "adam", "poisson")
    return dict(model=model, x=x, y=np.random.default_rng(0).poisson(np.exp(1 + y / 2)), epochs=15)


@program()
def hinge_loss() -> Call:
    x, y = digits()
    model = mlp([32, 10], "relu", None, "adamax", "categorical_hinge")
    return dict(model=model, x=x, y=one_hot(y), epochs=10, validation_split=0.2)
