"""Untidy programs, as beginners post them. The repaired ones keep their harmless oddities."""

import numpy as np

from benchmarks.examine_programs.kit import (
    BINARY,
    MISMATCH,
    ONE_HOT,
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
from helpers.backend import keras

layers, SGD, Adam = keras.layers, keras.optimizers.SGD, keras.optimizers.Adam


@program("rate-too-low")
def sigmoid_xor_with_squared_error(broken: bool) -> Call:
    model = mlp([4, 1], "sigmoid", "sigmoid", SGD(0.01 if broken else 0.5, 0.5), "mse")
    return dict(model=model, x=XOR[0].tolist(), y=XOR[1].tolist(), epochs=5000)


@program(MISMATCH)
def clinic_table_with_raw_columns(broken: bool) -> Call:
    x, y = table(768, noise=0.9)
    x = x * [3, 30, 19, 16, 110, 8, 0.3, 12] + [4, 120, 69, 20, 80, 32, 0.5, 33]
    last = "softmax" if broken else "sigmoid"
    model = mlp([12, 8, 1], "relu", last, "adam", BINARY, kernel_initializer="random_uniform")
    return dict(model=model, x=x, y=y > 0.5, epochs=150, batch_size=10)


@program(MISMATCH)
def sum_of_two_numbers(broken: bool) -> Call:
    x = np.random.default_rng(0).integers(0, 50, (1000, 2))
    model = mlp([20, 1], "relu", "tanh" if broken else None, "rmsprop", "mse")
    return dict(model=model, x=x, y=x.sum(1), epochs=50)


@program("unscaled-inputs")
def line_through_hundreds(broken: bool) -> Call:
    x = np.arange(1.0, 301)[:, None] / (1 if broken else 300)
    return dict(model=mlp([1], None, None, SGD(0.05), "mse"), x=x, y=2 * x + 1, epochs=60)


@program("dead-units")
def weights_of_size_five(broken: bool) -> Call:
    x, y = digits()
    start = keras.initializers.RandomNormal(stddev=5 if broken else 0.1, seed=1)
    model = mlp([30, 10], "sigmoid", "softmax", SGD(0.05), ONE_HOT, kernel_initializer=start)
    return dict(model=model, x=x, y=one_hot(y), epochs=10)


@program("rate-too-high")
def cnn_with_a_bold_rate(broken: bool) -> Call:
    x, y = digits(shape=(14, 14, 1))
    parts = [layers.Conv2D(8, 3, activation="relu"), layers.MaxPooling2D(), layers.Flatten()]
    parts += [layers.Dense(32, "relu"), layers.Dropout(0.5), layers.Dense(10, "softmax")]
    model = stack(parts, keras.optimizers.RMSprop(0.1 if broken else 0.001), ONE_HOT)
    return dict(model=model, x=x, y=one_hot(y), epochs=3, batch_size=64)


@program(MISMATCH)
def one_hot_loss_on_one_unit(broken: bool) -> Call:
    x, y = sentences()
    parts = [layers.Embedding(61, 8), layers.GlobalAveragePooling1D(), layers.Dense(1, "sigmoid")]
    return dict(
        model=stack(parts, "rmsprop", ONE_HOT if broken else BINARY), x=x, y=y[:, None], epochs=4
    )


@program(MISMATCH)
def softmax_on_several_labels(broken: bool) -> Call:
    x = table()[0]
    last, loss = ("softmax", ONE_HOT) if broken else ("sigmoid", BINARY)
    return dict(model=mlp([16, 4], "relu", last, "adam", loss), x=x, y=x[:, :4] > 0, epochs=20)


@program(MISMATCH)
def relu_for_classes(broken: bool) -> Call:
    x, y = blobs(150)
    model = mlp([4, 3], "sigmoid", "relu" if broken else "sigmoid", Adam(0.01), ONE_HOT)
    return dict(model=model, x=x, y=one_hot(y), epochs=100, batch_size=5)


@program(MISMATCH)
def tanh_with_a_binary_loss(broken: bool) -> Call:
    x, y = table()
    model = mlp([16, 1], "tanh", "tanh" if broken else "sigmoid", SGD(0.1), BINARY)
    return dict(model=model, x=x, y=x[:, 0] * x[:, 1] > 0, epochs=60)


@program("unscaled-targets")
def squares_up_to_a_thousand(broken: bool) -> Call:
    x, y = curve(np.square, *((-1000, 1000) if broken else (-3, 3)))
    return dict(model=mlp([16, 16, 1], "tanh", None, "adam", "mse"), x=x, y=y, epochs=150)


@program("rate-too-high")
def regression_with_momentum(broken: bool) -> Call:
    x, y = table()
    model = mlp([32, 32, 1], "relu", None, SGD(0.9 if broken else 0.001, 0.9), "mae")
    return dict(model=model, x=x, y=y * 3, epochs=30)


@program("rate-too-low")
def adadelta_as_it_comes(broken: bool) -> Call:
    x, y = digits()
    model = mlp(
        [64, 10], "relu", "softmax", keras.optimizers.Adadelta(0.001 if broken else 1.0), ONE_HOT
    )
    return dict(model=model, x=x, y=one_hot(y), epochs=12, batch_size=128)


@program("unscaled-targets")
def tiny_returns(broken: bool) -> Call:
    x, y = table()
    model = mlp([32, 1], "relu", None, "adam", "mse")
    return dict(model=model, x=x, y=y * (1e-4 if broken else 1), epochs=20)


@program()
def sine_over_two_periods() -> Call:
    x, y = curve(np.sin, 0, 12, 1000)
    return dict(model=mlp([32, 32, 1], "tanh", None, "adam", "mse"), x=x, y=y, epochs=200)


@program()
def digits_by_squared_error() -> Call:
    x, y = digits()
    model = mlp([30, 10], "sigmoid", "sigmoid", SGD(3.0), "mse")
    return dict(model=model, x=x, y=one_hot(y), epochs=30, batch_size=10)


@program()
def line_from_six_points() -> Call:
    x = np.arange(-1.0, 5)[:, None]
    return dict(model=mlp([1], None, None, "sgd", "mse"), x=x, y=2 * x - 1, epochs=500)


@program()
def plain_sgd_for_three_epochs() -> Call:
    x, y = digits(5000)
    model = mlp([64, 10], "sigmoid", "softmax", "sgd", ONE_HOT)
    return dict(model=model, x=x, y=one_hot(y), epochs=3, batch_size=128)


@program()
def raw_miles_per_gallon() -> Call:
    x, y = table(400)
    model = mlp([64, 64, 1], "relu", None, "rmsprop", "mae")
    return dict(model=model, x=x, y=23 + 8 * y, epochs=100, validation_split=0.2)


@program()
def random_frozen_features() -> Call:
    x, y = digits(shape=(14, 14, 1))
    base = keras.Sequential([layers.Conv2D(16, 5, activation="relu"), layers.AveragePooling2D(5)])
    base.trainable = False
    model = stack([base, layers.Flatten(), layers.Dense(10, "softmax")], "adam", ONE_HOT)
    return dict(model=model, x=x, y=one_hot(y), epochs=10)
