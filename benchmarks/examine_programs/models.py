"""Faults of the model, of the kinds in public "my network does not learn" questions."""

import numpy as np

from benchmarks.examine_programs.kit import (
    BINARY,
    MISMATCH,
    ONE_HOT,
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

layers, SGD, Adam = keras.layers, keras.optimizers.SGD, keras.optimizers.Adam


@program(MISMATCH)
def softmax_on_one_unit(broken: bool) -> Call:
    model = mlp([8, 1], "tanh", "softmax" if broken else "sigmoid", SGD(0.1), "mse")
    return dict(model=model, x=XOR[0], y=XOR[1], batch_size=1, epochs=1000)


@program(MISMATCH)
def relu_on_a_sine(broken: bool) -> Call:
    x, y = curve(np.sin, -3, 3)
    model = mlp([32, 32, 1], "relu", "relu" if broken else None, "adam", "mse")
    return dict(model=model, x=x, y=y, epochs=40)


@program(MISMATCH)
def sigmoid_on_prices(broken: bool) -> Call:
    x, y = table()
    model = mlp([32, 1], "relu", "sigmoid" if broken else None, "rmsprop", "mse")
    return dict(model=model, x=x, y=22 + 9 * y, epochs=100, batch_size=16)


@program(MISMATCH)
def binary_loss_on_digits(broken: bool) -> Call:
    x, y = digits()
    model = mlp([64, 10], "relu", "softmax", "adam", BINARY if broken else ONE_HOT)
    return dict(model=model, x=x, y=one_hot(y), epochs=5, validation_split=0.2)


@program(MISMATCH)
def class_numbers_on_one_unit(broken: bool) -> Call:
    x, y = blobs(150)
    width, last, loss = (1, "sigmoid", BINARY) if broken else (3, "softmax", SPARSE)
    return dict(
        model=mlp([8, width], "relu", last, "adam", loss), x=x, y=y, epochs=100, batch_size=5
    )


@program(MISMATCH)
def logits_as_probabilities(broken: bool) -> Call:
    x, y = digits()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=not broken)
    return dict(model=mlp([64, 10], "relu", None, "adam", loss), x=x, y=y, epochs=5)


@program(MISMATCH)
def relu_before_softmax(broken: bool) -> Call:
    x, y = digits()
    last = [layers.Dense(10, "relu" if broken else None), layers.Activation("softmax")]
    model = stack([layers.Dense(32, "sigmoid"), *last], "adam", SPARSE)
    return dict(model=model, x=x, y=y, epochs=15)


@program(MISMATCH, "unscaled-inputs")
def two_faults_in_a_table(broken: bool) -> Call:
    x, y = table()
    model = mlp([12, 8, 1], "relu", "softmax" if broken else "sigmoid", "sgd", BINARY)
    x = x * [3, 30, 20, 15, 1000, 8, 0.3, 12] + 100 if broken else x
    return dict(model=model, x=x, y=y > 0, epochs=50, batch_size=10)


@program("unscaled-inputs")
def raw_pixels(broken: bool) -> Call:
    x, y = digits()
    model = mlp([64, 10], "relu", "softmax", SGD(0.05), SPARSE)
    return dict(model=model, x=(x * 255).astype(np.uint8) if broken else x, y=y, epochs=10)


@program("unscaled-inputs")
def raw_pixels_with_adam(broken: bool) -> Call:
    x, y = digits(4000)
    model = mlp([32, 10], "relu", "softmax", "adam", SPARSE)
    return dict(model=model, x=x * 255 if broken else x, y=y, epochs=5)


@program("unscaled-inputs")
def divided_twice(broken: bool) -> Call:
    x, y = digits()
    parts = [layers.Rescaling(1 / 255), layers.Dense(64, "relu"), layers.Dense(10, "softmax")]
    return dict(model=stack(parts, "adam", SPARSE), x=x if broken else x * 255, y=y, epochs=8)


@program("unscaled-inputs")
def sine_of_degrees(broken: bool) -> Call:
    x, y = curve(lambda x: np.sin(np.radians(x)), 0, 360)
    model = mlp([20, 20, 1], "tanh", None, SGD(0.03), "mse")
    return dict(model=model, x=x if broken else x / 100 - 1.8, y=y, epochs=100)


@program("unscaled-targets")
def house_prices(broken: bool) -> Call:
    x, y = table()
    model = mlp([32, 1], "relu", None, "adam", "mse")
    return dict(model=model, x=x, y=2e5 + 8e4 * y if broken else y, epochs=50)


@program("unscaled-targets")
def raw_series(broken: bool) -> Call:
    wave = np.sin(np.arange(600) / 7.3) + np.random.default_rng(0).normal(0, 0.1, 600)
    x, y = np.lib.stride_tricks.sliding_window_view(wave[:-1], 6)[..., None], wave[6:]
    model = stack([layers.LSTM(8), layers.Dense(1)], "adam", "mse")
    return dict(model=model, x=x, y=300 + 100 * y if broken else y, epochs=20)


@program("rate-too-high")
def line_at_a_rate_of_five(broken: bool) -> Call:
    x, y = curve(lambda x: 2 * x + 1, -1, 1, 100)
    return dict(
        model=mlp([1], None, None, SGD(5.0 if broken else 0.01), "mse"), x=x, y=y, epochs=200
    )


@program("rate-too-high")
def adam_at_a_half(broken: bool) -> Call:
    x, y = digits()
    model = mlp([64, 32, 10], "relu", "softmax", Adam(0.5 if broken else 0.01), SPARSE)
    return dict(model=model, x=x, y=y, epochs=5)


@program("rate-too-low")
def adam_at_a_millionth(broken: bool) -> Call:
    x, y = digits()
    model = mlp([64, 10], "relu", "softmax", Adam(1e-6) if broken else "sgd", SPARSE)
    return dict(model=model, x=x, y=y, epochs=10)


@program("rate-too-low")
def slow_xor(broken: bool) -> Call:
    model = mlp([4, 1], "tanh", "sigmoid", SGD(0.001 if broken else 0.1), BINARY)
    return dict(model=model, x=XOR[0], y=XOR[1], epochs=2000)


@program("no-nonlinearity")
def linear_xor(broken: bool) -> Call:
    model = mlp([8, 1], None if broken else "tanh", "sigmoid", Adam(0.02), BINARY)
    return dict(model=model, x=XOR[0], y=XOR[1], epochs=500)


@program("no-nonlinearity")
def linear_parabola(broken: bool) -> Call:
    x, y = curve(np.square, -5, 5)
    model = mlp([16, 16, 1], None if broken else "relu", None, "adam", "mse")
    return dict(model=model, x=x, y=y, epochs=150)


@program("dead-units")
def zero_weights(broken: bool) -> Call:
    x, y = digits()
    start = "zeros" if broken else "random_uniform"
    model = mlp([32, 32, 10], "relu", "softmax", "adam", SPARSE, kernel_initializer=start)
    return dict(model=model, x=x, y=y, epochs=8)


@program("dead-units")
def deep_sigmoids(broken: bool) -> Call:
    x, y = blobs()
    model = mlp([16] * 7 + [3], "sigmoid" if broken else "relu", "softmax", "sgd", SPARSE)
    return dict(model=model, x=x, y=y, epochs=30)


@program("frozen")
def all_frozen(broken: bool) -> Call:
    x, y = blobs()
    return dict(
        model=mlp([16, 3], "relu", "softmax", "adam", SPARSE, trainable=not broken),
        x=x,
        y=y,
        epochs=20,
    )


@program("frozen")
def rounded_in_the_loss(broken: bool) -> Call:
    def loss(y: tf.Tensor, guess: tf.Tensor) -> tf.Tensor:
        return tf.square(y - (tf.round(guess) if broken else guess))

    x, y = table()
    return dict(model=mlp([16, 1], "relu", None, "adam", loss), x=x, y=y[:, None], epochs=20)


@program("shape-broadcast")
def squeezed_in_the_loss(broken: bool) -> Call:
    def loss(y: tf.Tensor, guess: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.square(y - (guess[:, 0] if broken else guess)))

    x, y = table()
    return dict(model=mlp([16, 1], "relu", None, "adam", loss), x=x, y=y[:, None], epochs=20)


@program("non-finite")
def one_missing_value(broken: bool) -> Call:
    x, y = table(8000)
    x[7000, 3] = np.nan if broken else 0
    return dict(model=mlp([16, 1], "relu", None, "adam", "mse"), x=x, y=y, epochs=2)


@program("non-finite")
def logarithm_of_zero(broken: bool) -> Call:
    x, y = table()
    log = layers.Lambda(lambda h: tf.math.log(h + (0.0 if broken else 1.0)))
    model = stack([layers.Dense(16, "relu"), log, layers.Dense(1)], "adam", "mse")
    return dict(model=model, x=x, y=y, epochs=20)


@program("inference-gap")
def slow_moving_averages(broken: bool) -> Call:
    x, y = blobs()
    norm = layers.BatchNormalization(momentum=0.999 if broken else 0.9)
    model = stack([norm, layers.Dense(16, "relu"), layers.Dense(3, "softmax")], Adam(0.01), SPARSE)
    return dict(model=model, x=x * 5 + 40, y=y, epochs=10)


@program("labels-unrelated")
def shuffled_apart(broken: bool) -> Call:
    x, y = sentences()
    parts = [
        keras.Input((12,)),
        layers.Embedding(61, 8),
        layers.Flatten(),
        layers.Dense(1, "sigmoid"),
    ]
    return dict(model=stack(parts, "adam", BINARY), x=x, y=y[::-1] if broken else y, epochs=8)


@program(MISMATCH)
def dropout_after_the_softmax(broken: bool) -> Call:
    x, y = digits()
    parts = [layers.Dense(32, "relu"), layers.Dense(10, "softmax")]
    parts.insert(2 if broken else 1, layers.Dropout(0.5))
    return dict(model=stack(parts, "adam", ONE_HOT), x=x, y=one_hot(y), epochs=10)


@program(MISMATCH)
def normalised_after_the_sigmoid(broken: bool) -> Call:
    x, y = table()
    parts = [layers.Dense(32, "relu"), layers.Dense(1, "sigmoid")]
    parts.insert(2 if broken else 1, layers.BatchNormalization())
    return dict(model=stack(parts, "adam", BINARY), x=x, y=1.0 * (y > 0), epochs=20)


@program(MISMATCH)
def tanh_for_logits(broken: bool) -> Call:
    x, y = digits()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model = mlp([32, 10], "relu", "tanh" if broken else None, "adam", loss)
    return dict(model=model, x=x, y=y, epochs=20)


@program("unscaled-targets")
def prices_through_a_harmless_relu(broken: bool) -> Call:
    x, y = table()
    start = keras.initializers.Constant(0.5)
    model = mlp([32, 1], "relu", "relu", "adam", "mse", bias_initializer=start)
    return dict(model=model, x=x, y=(y + 4) * (50_000 if broken else 0.2), epochs=60)
