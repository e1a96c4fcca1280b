"""Untidy programs in the style of public questions, written without sight of `examine`'s code."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.examine_programs.kit import XOR, Call, Data, digits, one_hot, program, sentences
from helpers.backend import keras, tf
from helpers.data import load_digits, load_weather

layers = keras.layers
optimizers = keras.optimizers


def standardised(values: Any) -> Any:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def weather_rows(count: int, seed: int) -> pd.DataFrame:
    columns = ["temp", "dewp", "humid", "wind_dir", "wind_speed", "pressure", "visib"]
    rows = load_weather()[columns].dropna().query("wind_speed < 100")
    return rows.sample(count, random_state=seed).reset_index(drop=True).astype("float32")


def temperature_windows(count: int, hours: int) -> Data:
    """Runs of hourly temperatures in °F, and the hour that follows each."""
    series = load_weather().query("origin == 'JFK'")["temp"].dropna().to_numpy("float32")
    windows = np.lib.stride_tricks.sliding_window_view(series, hours + 1)
    chosen = np.random.default_rng(11).permutation(windows)[:count]
    return chosen[:, :-1, None], chosen[:, -1]


def customers(count: int) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(12)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "balance": rng.gamma(3, 30_000, count),
            "products": rng.integers(1, 5, count),
            "active": rng.integers(0, 2, count),
            "score": rng.normal(650, 90, count),
        }
    ).astype("float32")
    risk = standardised(frame) @ np.array([1.5, 0.4, -1.0, -1.2, -0.3]) + rng.normal(0, 0.6, count)
    return frame, (risk > 0.3).astype(int)


def houses(count: int) -> Data:
    rng = np.random.default_rng(13)
    area = rng.uniform(600, 4000, count)
    rooms = np.round(area / 700 + rng.uniform(0, 2, count))
    year = rng.integers(1920, 2015, count)
    miles = rng.uniform(1, 30, count)
    price = 150_000 + 110 * area + 9000 * rooms + 1500 * (year - 1920) - 6000 * miles
    return np.column_stack([area, rooms, year, miles]), price + rng.normal(0, 20_000, count)


def samples(count: int, classes: int, columns: int, seed: int) -> Data:
    """Standardised measurements of several kinds of specimen."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(classes, size=count)
    x = rng.normal(0, 1.3, (classes, columns))[kind] + rng.normal(size=(count, columns))
    return np.asarray(standardised(x), "float32"), kind


def signals(count: int, length: int) -> Data:
    """Noisy waves at one of three frequencies."""
    rng = np.random.default_rng(14)
    kind = rng.integers(3, size=count)
    angle = np.array([0.25, 0.6, 1.2])[kind, None] * np.arange(length)
    waves = np.sin(angle + rng.uniform(0, 6.3, (count, 1))) + rng.normal(0, 0.3, angle.shape)
    return waves[..., None].astype("float32"), kind


@program("output-loss-mismatch")
def customer_churn(broken: bool) -> Call:
    frame, left = customers(900)
    model = keras.Sequential()
    model.add(layers.Dense(12, kernel_initializer="random_uniform", input_shape=(5,)))
    model.add(layers.Activation("relu"))
    model.add(layers.Dropout(0.2))
    model.add(layers.Dense(8, activation="relu"))
    model.add(layers.Dense(1))
    model.add(layers.Activation("softmax" if broken else "sigmoid"))
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return dict(
        model=model, x=standardised(frame), y=left, epochs=20, batch_size=20, validation_split=0.2
    )


@program("output-loss-mismatch")
def sine_wave(broken: bool) -> Call:
    x = np.linspace(-3.2, 3.2, 240)
    model = keras.Sequential(
        [
            layers.Dense(30, activation="tanh", input_shape=(1,)),
            layers.Dense(30, activation="tanh"),
            layers.Dense(1, activation="sigmoid" if broken else "linear"),
        ]
    )
    model.compile(optimizers.SGD(0.02, momentum=0.9), "mean_squared_error", metrics=["accuracy"])
    return dict(model=model, x=x[:, None], y=np.sin(x), epochs=80, batch_size=16)


@program("output-loss-mismatch")
def wine_grades(broken: bool) -> Call:
    x, grade = samples(500, 4, 11, seed=21)
    model = keras.Sequential()
    model.add(layers.Dense(32, activation="relu", input_shape=(11,)))
    model.add(layers.Dense(16, activation="relu"))
    model.add(layers.Dense(1, "sigmoid") if broken else layers.Dense(4, "softmax"))
    loss = "binary_crossentropy" if broken else "sparse_categorical_crossentropy"
    model.compile("rmsprop", loss, metrics=["accuracy"])
    return dict(model=model, x=x, y=grade, epochs=25, batch_size=10)


@program("output-loss-mismatch")
def small_convnet(broken: bool) -> Call:
    x, y = digits(1800, (14, 14, 1))
    model = keras.Sequential(
        [
            layers.Conv2D(12, 3, activation="relu", input_shape=(14, 14, 1)),
            layers.MaxPooling2D(),
            layers.Dropout(0.25),
            layers.Flatten(),
            layers.Dense(48, activation="relu"),
            layers.Dense(10),
        ]
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=not broken)
    model.compile("adam", loss, metrics=["accuracy"])
    return dict(model=model, x=x[:1500], y=y[:1500], epochs=8, validation_data=(x[1500:], y[1500:]))


@program("output-loss-mismatch")
def review_sentiment(broken: bool) -> Call:
    x, y = sentences(1200)
    model = keras.Sequential()
    model.add(layers.Embedding(100, 16))
    model.add(layers.LSTM(16))
    model.add(layers.Dropout(0.5))
    model.add(layers.Dense(1, activation="sigmoid"))
    loss = "categorical_crossentropy" if broken else "binary_crossentropy"
    model.compile("adam", loss, metrics=["accuracy"])
    return dict(model=model, x=x, y=y[:, None], epochs=5, batch_size=32, validation_split=0.1)


@program("output-loss-mismatch")
def article_tags(broken: bool) -> Call:
    rng = np.random.default_rng(22)
    x = rng.normal(size=(1000, 15))
    tags = (x @ rng.normal(size=(15, 6)) > 0).astype("float32")
    inputs = keras.Input((15,))
    hidden = layers.Dense(64, activation="relu", kernel_initializer="he_uniform")(inputs)
    hidden = layers.Dropout(0.1)(hidden)
    model = keras.Model(inputs, layers.Dense(6, "softmax" if broken else "sigmoid")(hidden))
    loss = "categorical_crossentropy" if broken else "binary_crossentropy"
    optimizer = optimizers.SGD(0.02, momentum=0.9, nesterov=True)
    model.compile(optimizer, loss, metrics=["binary_accuracy"])
    return dict(model=model, x=x, y=tags, epochs=15, batch_size=50)


@program("output-loss-mismatch", "unscaled-inputs")
def closed_accounts(broken: bool) -> Call:
    frame, left = customers(700)
    x = frame if broken else standardised(frame)
    y = left.replace({0: -1}) if broken else left
    model = keras.Sequential(
        [
            layers.Dense(20, input_shape=(5,)),
            layers.Activation("tanh"),
            layers.Dense(10),
            layers.Activation("tanh"),
            layers.Dense(1),
            layers.Activation("sigmoid"),
        ]
    )
    model.compile(optimizers.SGD(0.01, momentum=0.8), "binary_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=x.values, y=y.values, epochs=30, validation_split=0.15)


@program("output-loss-mismatch", "rate-too-low")
def dew_point(broken: bool) -> Call:
    rows = standardised(weather_rows(800, seed=23))
    model = keras.Sequential()
    model.add(layers.Dense(40, activation="relu", input_shape=(3,)))
    model.add(layers.Dense(20, activation="relu"))
    model.add(layers.Dense(1, activation="relu" if broken else None))
    model.compile(optimizers.Adam(2e-6 if broken else 1e-3), "mse", metrics=["mae"])
    x = rows[["temp", "humid", "pressure"]]
    return dict(model=model, x=x, y=rows["dewp"], epochs=20, batch_size=40)


@program("output-loss-mismatch", "unscaled-inputs")
def airport_humidity(broken: bool) -> Call:
    rows = weather_rows(1000, seed=24)
    y = rows.pop("humid") / 100
    model = keras.Sequential(
        [
            layers.Dense(24, activation="sigmoid", input_shape=(6,)),
            layers.Dense(1, activation="softmax" if broken else "linear"),
        ]
    )
    model.compile(optimizers.SGD(0.03, momentum=0.9), "mse", metrics=["accuracy"])
    x = rows if broken else standardised(rows)
    return dict(model=model, x=x, y=y, epochs=25, batch_size=25, validation_split=0.2)


@program("unscaled-inputs")
def raw_pixels(broken: bool) -> Call:
    images, y = digits(2000)
    pixels = np.round(images * 255)
    model = keras.Sequential()
    model.add(layers.Dense(100, input_shape=(196,)))
    model.add(layers.Activation("relu"))
    model.add(layers.Dropout(0.3))
    model.add(layers.Dense(50))
    model.add(layers.Activation("relu"))
    model.add(layers.Dense(10))
    model.add(layers.Activation("softmax"))
    optimizer = optimizers.SGD(0.03, momentum=0.9, nesterov=True)
    model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])
    x = pixels if broken else pixels / 255
    return dict(model=model, x=x, y=one_hot(y), epochs=6, batch_size=64, validation_split=0.1)


@program("unscaled-inputs", "unscaled-targets")
def house_prices(broken: bool) -> Call:
    x, price = houses(450)
    x = x if broken else standardised(x)
    y = price if broken else standardised(price)
    model = keras.Sequential(
        [
            layers.Dense(13, activation="relu", kernel_initializer="normal", input_shape=(4,)),
            layers.Dense(6, activation="relu", kernel_initializer="normal"),
            layers.Dense(1, kernel_initializer="normal"),
        ]
    )
    model.compile("sgd", "mean_squared_error")
    return dict(model=model, x=x, y=y, epochs=40, batch_size=10)


@program("unscaled-targets")
def air_pressure(broken: bool) -> Call:
    series = load_weather().query("origin == 'LGA'")["pressure"].dropna().to_numpy("float32")
    scaled = np.asarray(standardised(series))
    starts = np.arange(0, len(series) - 7, 8)
    x = np.stack([scaled[start : start + 6, None] for start in starts])
    y = (series if broken else scaled)[starts + 6]
    model = keras.Sequential([layers.LSTM(20, input_shape=(6, 1)), layers.Dense(1)])
    model.compile("adam", "mae")
    return dict(model=model, x=x, y=y, epochs=15, batch_size=32, validation_split=0.2)


@program("unscaled-inputs")
def fog_warning(broken: bool) -> Call:
    rows = weather_rows(900, seed=25)
    damp = (rows.pop("humid") > 65).astype(int)
    model = keras.Sequential()
    model.add(layers.Dense(16, activation="tanh", input_shape=(6,)))
    model.add(layers.Dropout(0.2))
    model.add(layers.Dense(16, activation="tanh"))
    model.add(layers.Dense(2, activation="softmax"))
    model.compile(optimizers.SGD(0.05), "sparse_categorical_crossentropy", metrics=["accuracy"])
    x = rows if broken else (rows - rows.min()) / (rows.max() - rows.min())
    return dict(model=model, x=x, y=damp, epochs=35, batch_size=16)


@program("unscaled-targets", "rate-too-low")
def monthly_sales(broken: bool) -> Call:
    rng = np.random.default_rng(26)
    spending = rng.uniform(0, 1, (300, 3))
    sales = 40_000 + np.sqrt(spending) @ [50_000, 22_000, 6000] + rng.normal(0, 1500, 300)
    model = keras.Sequential(
        [
            layers.Dense(32, activation="elu", input_shape=(3,)),
            layers.Dense(32, activation="elu"),
            layers.Dense(1, activation="linear"),
        ]
    )
    y = sales if broken else standardised(sales)
    model.compile(optimizers.RMSprop(1e-5 if broken else 1e-3), "mse", metrics=["mae"])
    return dict(model=model, x=spending, y=y, epochs=40, validation_split=0.1)


@program("rate-too-low")
def exclusive_or(broken: bool) -> Call:
    model = keras.Sequential()
    model.add(layers.Dense(8, input_shape=(2,)))
    model.add(layers.Activation("tanh"))
    model.add(layers.Dense(1))
    model.add(layers.Activation("sigmoid"))
    model.compile(optimizers.SGD(0.004 if broken else 0.8), "mse", metrics=["accuracy"])
    return dict(model=model, x=XOR[0], y=XOR[1], epochs=600, batch_size=4)


@program("rate-too-high")
def two_convolutions(broken: bool) -> Call:
    x, y = digits(1500, (14, 14, 1))
    model = keras.Sequential()
    model.add(layers.Conv2D(8, (3, 3), padding="same", input_shape=(14, 14, 1)))
    model.add(layers.Activation("relu"))
    model.add(layers.Conv2D(16, (3, 3)))
    model.add(layers.Activation("relu"))
    model.add(layers.MaxPooling2D((2, 2)))
    model.add(layers.Flatten())
    model.add(layers.Dense(32, activation="relu"))
    model.add(layers.Dropout(0.4))
    model.add(layers.Dense(10, activation="softmax"))
    optimizer = optimizers.Adam(0.2 if broken else 0.002)
    model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=x, y=one_hot(y), epochs=5, validation_split=0.2)


@program("rate-too-high")
def straight_line(broken: bool) -> Call:
    rng = np.random.default_rng(27)
    x = rng.uniform(-2, 2, (150, 2))
    y = 2 * x[:, 0] - x[:, 1] + 1 + rng.normal(0, 0.2, 150)
    model = keras.Sequential([layers.Dense(10, "relu", input_shape=(2,)), layers.Dense(1)])
    model.compile(optimizers.SGD(0.6 if broken else 0.005, momentum=0.9), "mse")
    return dict(model=model, x=x, y=y, epochs=50, batch_size=8)


@program("rate-too-low")
def vibration_kinds(broken: bool) -> Call:
    x, kind = signals(600, 20)
    model = keras.Sequential(
        [
            layers.GRU(24, input_shape=(20, 1)),
            layers.Dense(16, activation="relu"),
            layers.Dropout(0.2),
            layers.Dense(3, activation="softmax"),
        ]
    )
    optimizer = optimizers.Adadelta() if broken else optimizers.Adadelta(1.0)
    model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=x, y=one_hot(kind), epochs=16, batch_size=20)


@program("no-nonlinearity")
def inside_the_circle(broken: bool) -> Call:
    x = np.random.default_rng(28).uniform(-1.5, 1.5, (600, 2))
    y = (np.hypot(x[:, 0], x[:, 1]) < 1.2).astype(int)
    model = keras.Sequential([keras.Input((2,))])
    for width in (32, 16):
        model.add(layers.Dense(width, activation=None if broken else "relu"))
        model.add(layers.Dropout(0.1))
    model.add(layers.Dense(1, activation="sigmoid"))
    model.compile(optimizers.Adam(0.004), "binary_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=x, y=y, epochs=30, validation_split=0.25)


@program("dead-units")
def seed_varieties(broken: bool) -> Call:
    x, kind = samples(330, 3, 7, seed=29)
    start = "zeros" if broken else "glorot_normal"
    model = keras.Sequential(
        [
            layers.Dense(20, activation="relu", kernel_initializer=start, input_shape=(7,)),
            layers.Dense(20, activation="relu", kernel_initializer=start),
            layers.Dense(3, activation="softmax", kernel_initializer=start),
        ]
    )
    model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=x, y=pd.get_dummies(kind, dtype="float32"), epochs=40, batch_size=15)


@program("not-shuffled")
def digits_from_a_dataset(broken: bool) -> Call:
    images, y = load_digits()
    held = np.arange(len(y)) % 10 == 0
    train = tf.data.Dataset.from_tensor_slices((images[~held], y[~held]))
    train = train.shuffle(64 if broken else 5000, seed=30).batch(32).prefetch(1)
    test = tf.data.Dataset.from_tensor_slices((images[held], y[held])).batch(100)
    model = keras.Sequential(
        [
            layers.Flatten(input_shape=(28, 28)),
            layers.Dense(48, activation="relu"),
            layers.Dropout(0.2),
            layers.Dense(10, activation="softmax"),
        ]
    )
    optimizer = optimizers.SGD(0.03, momentum=0.9)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=train, epochs=3, validation_data=test)


@program("leak", "moving-validation")
def take_and_skip(broken: bool) -> Call:
    frame, left = customers(600)
    rows = tf.data.Dataset.from_tensor_slices((np.asarray(standardised(frame)), left.values))
    rows = rows.shuffle(600, seed=31, reshuffle_each_iteration=broken)
    train = rows.skip(120).shuffle(480, seed=32).batch(24)
    model = keras.Sequential(
        [
            layers.Dense(64, activation="relu", input_shape=(5,)),
            layers.Dense(64, activation="relu"),
            layers.Dense(1),
        ]
    )
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["accuracy"])
    return dict(model=model, x=train, epochs=15, validation_data=rows.take(120).batch(24))


@program("validation-mismatch")
def flower_species(broken: bool) -> Call:
    x, kind = samples(240, 3, 4, seed=33)
    frame = pd.DataFrame(x).assign(species=kind).sort_values("species", kind="stable")
    if not broken:
        frame = frame.sample(frac=1, random_state=33)
    y = one_hot(frame.pop("species").to_numpy())
    model = keras.Sequential()
    model.add(layers.Dense(16, activation="relu", input_shape=(4,)))
    model.add(layers.Dense(3, activation="softmax"))
    model.compile("nadam", "categorical_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=frame.values, y=y, epochs=40, batch_size=5, validation_split=0.35)


@program("validation-mismatch")
def forecast_with_a_test_set(broken: bool) -> Call:
    x, y = temperature_windows(1200, 8)
    low, span = x[:1000].min(), np.ptp(x[:1000])
    scaled, y = (x - low) / span, (y - low) / span
    test = x[1000:] if broken else scaled[1000:]
    model = keras.Sequential(
        [
            layers.Conv1D(16, 3, activation="relu", input_shape=(8, 1)),
            layers.Flatten(),
            layers.Dense(16, activation="relu"),
            layers.Dense(1),
        ]
    )
    model.compile("adam", "mse")
    return dict(
        model=model, x=scaled[:1000], y=y[:1000], epochs=15, validation_data=(test, y[1000:])
    )


@program()
def normalised_convnet() -> Call:
    x, y = digits(2000, (14, 14, 1))
    model = keras.Sequential(
        [
            layers.Conv2D(8, 3, use_bias=False, input_shape=(14, 14, 1)),
            layers.BatchNormalization(momentum=0.9),
            layers.Activation("relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.3),
            layers.Dense(10, activation="softmax"),
        ]
    )
    optimizer = optimizers.SGD(0.02, momentum=0.9)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=np.round(x * 255), y=y, epochs=5, validation_split=0.15)


@program()
def three_bit_parity() -> Call:
    bits = (np.arange(8)[:, None] >> np.arange(3)) & 1
    model = keras.Sequential(
        [layers.Dense(24, "tanh", input_shape=(3,)), layers.Dense(1, "sigmoid")]
    )
    model.compile(optimizers.Adam(0.03), "mean_squared_error", metrics=["binary_accuracy"])
    return dict(model=model, x=bits.astype("float32"), y=bits.sum(1) % 2, epochs=400)


@program()
def next_hour_temperature() -> Call:
    x, y = temperature_windows(900, 10)
    model = keras.Sequential(
        [layers.LSTM(16, input_shape=(10, 1)), layers.Dropout(0.1), layers.Dense(1)]
    )
    model.compile(optimizers.RMSprop(0.003), "mse", metrics=["mae"])
    return dict(model=model, x=(x - 55) / 17, y=(y - 55) / 17, epochs=12, validation_split=0.2)


@program()
def digit_autoencoder() -> Call:
    x, _ = digits(1500)
    inputs = keras.Input((196,))
    code = layers.Dense(40, activation="relu")(inputs)
    model = keras.Model(inputs, layers.Dense(196, activation="sigmoid")(code))
    model.compile(optimizers.Adam(0.004), "binary_crossentropy")
    return dict(
        model=model,
        x=x[:1300],
        y=x[:1300],
        epochs=25,
        batch_size=50,
        validation_data=(x[1300:], x[1300:]),
    )


@program()
def rare_faults() -> Call:
    x, kind = samples(1500, 12, 10, seed=34)
    model = keras.Sequential(
        [
            layers.Dense(24, kernel_regularizer=keras.regularizers.l2(1e-4), input_shape=(10,)),
            layers.BatchNormalization(),
            layers.LeakyReLU(),
            layers.Dropout(0.3),
            layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile("adam", "binary_crossentropy", metrics=["accuracy", keras.metrics.AUC()])
    return dict(
        model=model,
        x=pd.DataFrame(x),
        y=(kind == 0).astype(int),
        epochs=20,
        class_weight={0: 1.0, 1: 10.0},
        validation_split=0.2,
    )


@program()
def noisy_digit_pipeline() -> Call:
    x, y = digits(2000)
    train = (
        tf.data.Dataset.from_tensor_slices((x[:1600], y[:1600]))
        .cache()
        .shuffle(1600, seed=35)
        .batch(40)
        .map(
            lambda image, label: (image + tf.random.normal(tf.shape(image), 0, 0.1, seed=35), label)
        )
        .repeat()
    )
    model = keras.Sequential([layers.Dense(64, "relu", input_shape=(196,)), layers.Dense(10)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizers.Adam(0.003), loss, metrics=["accuracy"])
    test = tf.data.Dataset.from_tensor_slices((x[1600:], y[1600:])).batch(40)
    return dict(model=model, x=train, epochs=8, steps_per_epoch=40, validation_data=test)


@program()
def averaged_word_vectors() -> Call:
    x, y = sentences(1500)
    model = keras.Sequential(
        [
            layers.Embedding(200, 12, mask_zero=True),
            layers.GlobalAveragePooling1D(),
            layers.Dense(12, activation="relu"),
            layers.Dense(2),
            layers.Activation("softmax"),
        ]
    )
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return dict(model=model, x=x, y=one_hot(y), epochs=10, batch_size=16, validation_split=0.2)


@program()
def two_input_regression() -> Call:
    rows = weather_rows(900, seed=36)
    air, wind = keras.Input((2,)), keras.Input((2,))
    joined = layers.Concatenate()([layers.Dense(16, "relu")(air), layers.Dense(4, "relu")(wind)])
    model = keras.Model([air, wind], layers.Dense(1)(layers.Dense(32, "relu")(joined)))
    model.compile(optimizers.Adam(0.01), keras.losses.Huber(), metrics=["mae"])
    x = [
        np.asarray(standardised(rows[columns]))
        for columns in (["dewp", "humid"], ["wind_speed", "pressure"])
    ]
    return dict(model=model, x=x, y=rows["temp"].values, epochs=30, validation_split=0.1)
