"""Healthy programs of many kinds. Any finding is a false alarm."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.examine_programs.kit import (
    BINARY,
    SPARSE,
    Call,
    blobs,
    digits,
    mlp,
    one_hot,
    program,
    sentences,
    stack,
    table,
)
from helpers.backend import keras, tf
from helpers.data import load_digits, load_weather
from helpers.sokoban.network import build_network

layers = keras.layers


@program()
def course_softmax() -> Call:
    x, y = load_digits()
    model = mlp(
        [10], None, "softmax", keras.optimizers.SGD(0.02), SPARSE, kernel_initializer="zeros"
    )
    return dict(model=model, x=x.reshape(-1, 784), y=y, batch_size=20, epochs=3)


@program()
def course_forecast() -> Call:
    heat = (load_weather().query("origin == 'JFK'")["temp"].dropna().to_numpy() - 55) / 17
    x, y = np.lib.stride_tricks.sliding_window_view(heat[:-1], 12), heat[12:]
    model = mlp([32, 1], "relu", None, "adam", "mae")
    return dict(model=model, x=x, y=y, epochs=3, validation_split=0.25, shuffle=False)


@program()
def course_sokoban_network() -> Call:
    planes = (np.random.default_rng(0).random((600, 5, 5, 5)) < 0.3).astype(np.float32)
    model, pushes = build_network(8, 2), keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile("adam", [pushes, "mse", pushes])
    targets = planes[..., :4] * planes[..., 4:], planes[..., 1].mean((1, 2)), planes[..., 1:]
    return dict(model=model, x=planes, y=list(targets), epochs=10)


@program()
def cnn_with_augmentation() -> Call:
    x, y = digits(shape=(14, 14, 1))
    parts = [layers.Rescaling(1 / 255), layers.RandomTranslation(0.05, 0.05), layers.Conv2D(8, 3)]
    parts += [layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D(), layers.Flatten()]
    model = stack([*parts, layers.Dropout(0.3), layers.Dense(10, "softmax")], "adam", SPARSE)
    return dict(model=model, x=x * 255, y=y, epochs=15, validation_split=0.1)


@program()
def lstm_on_word_ids() -> Call:
    x, y = sentences()
    parts = [layers.Embedding(61, 8, mask_zero=True), layers.LSTM(8), layers.Dense(1, "sigmoid")]
    return dict(model=stack(parts, "adam", BINARY), x=x, y=y, epochs=2, validation_split=0.2)


@program()
def tagger_on_padded_batches() -> Call:
    words = tf.data.Dataset.from_tensor_slices(sentences(600)[0]).map(lambda x: x[x > 0])
    data = words.map(lambda x: (x, x % 3)).shuffle(600).padded_batch(8)
    parts = [layers.Embedding(61, 8, mask_zero=True), layers.Dense(3, "softmax")]
    return dict(model=stack(parts, "adam", SPARSE), x=data, epochs=4)


@program()
def raw_text() -> Call:
    x, y = sentences()
    text = np.array([" ".join(f"w{word}" for word in row if word) for row in x], object)
    words = layers.TextVectorization(vocabulary=[f"w{i}" for i in range(61)], output_mode="count")
    data = tf.data.Dataset.from_tensor_slices((text, y)).batch(32)
    return dict(model=stack([words, layers.Dense(1, "sigmoid")], "adam", BINARY), x=data, epochs=10)


@program()
def autoencoder() -> Call:
    x, _ = digits()
    model = mlp([32, 196], "relu", "sigmoid", "adam", BINARY)
    return dict(model=model, x=x, y=x, epochs=20, batch_size=128, validation_split=0.1)


@program()
def two_inputs_and_two_outputs() -> Call:
    (x, y), inputs = table(), {name: keras.Input((4,), name=name) for name in "ab"}
    shared = layers.Dense(32, "relu")(layers.Concatenate()(list(inputs.values())))
    outputs = [layers.Dense(1, name="size")(shared), layers.Dense(1, "sigmoid", name="big")(shared)]
    model = keras.Model(inputs, outputs)
    model.compile("rmsprop", {"size": "mse", "big": BINARY}, loss_weights={"size": 1, "big": 0.2})
    return dict(
        model=model, x={"a": x[:, :4], "b": x[:, 4:]}, y={"size": y, "big": y > 0}, epochs=20
    )


@program()
def frozen_base() -> Call:
    x, y = digits()
    old = mlp([32, 10], "relu", "softmax", "adam", SPARSE)
    old.fit(x, y, epochs=3, verbose=0)
    old.trainable = False
    model = stack([old.layers[0], layers.Dense(1, "sigmoid")], "adam", BINARY)
    return dict(model=model, x=x, y=y % 2, epochs=5)


@program()
def already_trained() -> Call:
    x, y = blobs()
    model = mlp([16, 3], "relu", "softmax", keras.optimizers.Adam(0.01), SPARSE)
    model.fit(x, y, epochs=8, verbose=0)
    return dict(model=model, x=x, y=y)


@program()
def warm_up_and_decay() -> Call:
    x, y = digits()
    rate = keras.optimizers.schedules.CosineDecay(0.0, 500, warmup_target=0.003, warmup_steps=100)
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1)
    model = mlp([32, 10], "gelu", None, keras.optimizers.AdamW(rate), loss, kernel_regularizer="l2")
    return dict(model=model, x=x, y=one_hot(y), epochs=10)


@program()
def rare_class_in_a_frame() -> Call:
    x, y = table(3000)
    model = mlp([16, 1], "relu", "sigmoid", "adam", BINARY)
    frame, rare = pd.DataFrame(x), pd.Series(y > 1.8).astype(int)
    return dict(
        model=model, x=frame, y=rare, epochs=5, class_weight={0: 1, 1: 20}, validation_split=0.2
    )


@program()
def quantile_loss() -> Call:
    def pinball(y: tf.Tensor, guess: tf.Tensor) -> tf.Tensor:
        share = tf.constant([0.1, 0.5, 0.9])
        return tf.reduce_mean(tf.maximum(share * (y - guess), (share - 1) * (y - guess)), -1)

    x, y = table()
    return dict(model=mlp([16, 3], "relu", None, "adam", pinball), x=x, y=y[:, None], epochs=20)


class Variational(keras.Model):
    """It has its own `train_step`, and neither `call` nor `get_config`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder, self.decoder = layers.Dense(2 * width), layers.Dense(196, "sigmoid")
        self.encoder.build((None, 196))
        self.decoder.build((None, width))

    def train_step(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            mean, log = tf.split(self.encoder(x), 2, axis=1)
            again = self.decoder(mean + tf.exp(log / 2) * tf.random.normal(tf.shape(mean)))
            loss = 196 * tf.reduce_mean(keras.losses.binary_crossentropy(x, again))
            loss += tf.reduce_mean(tf.reduce_sum(mean**2 + tf.exp(log) - log - 1, 1)) / 2
        weights = self.trainable_weights
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return {"loss": loss}


@program()
def own_train_step() -> Call:
    model = Variational(4)
    model.compile("adam")
    return dict(model=model, x=digits()[0], epochs=10)


class Residual(keras.Model):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.parts = [layers.Dense(width), layers.Dense(width), layers.Dense(3)]

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.parts[0](x)
        return self.parts[2](x + tf.nn.relu(self.parts[1](x)))


class Batches(keras.utils.Sequence):
    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__()
        self.x, self.y, self.order = x, y, np.argsort(y)

    def __len__(self) -> int:
        return len(self.x) // 20

    def __getitem__(self, index: int) -> Any:
        rows = self.order[20 * index : 20 * index + 20]
        return self.x[rows], self.y[rows]

    def on_epoch_end(self) -> None:
        np.random.shuffle(self.order)


@program()
def subclass_on_a_sequence() -> Call:
    model = Residual(16)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return dict(model=model, x=Batches(*blobs()), epochs=10)


@program()
def discrete_with_honest_repeats() -> Call:
    x = np.random.default_rng(0).integers(3, size=(1500, 6))
    model = mlp([16, 1], "relu", "sigmoid", "adam", BINARY)
    return dict(
        model=model, x=x, y=x[:, 0] + x[:, 1] > x[:, 2] + 1, epochs=10, validation_split=0.2
    )


@program()
def noisy_labels() -> Call:
    x, y = digits()
    y = np.where(np.arange(len(y)) % 5 < 3, y[::-1], y)
    return dict(model=mlp([64, 10], "relu", "softmax", "adam", SPARSE), x=x, y=y, epochs=20)


@program()
def weak_signal() -> Call:
    x, y = table(2000, noise=3)
    return dict(model=mlp([64, 64, 1], "relu", None, "adam", "mse"), x=x, y=y, epochs=30)


@program()
def raw_but_learnable() -> Call:
    x, y = blobs(150)
    model = mlp([10, 3], "relu", "softmax", "adam", SPARSE)
    return dict(model=model, x=x + [6, 3, 4, 1], y=y, epochs=150, batch_size=5)


@program()
def attention() -> Call:
    x, y = sentences()
    words = keras.Input((12,), dtype="int32")
    vectors = layers.Embedding(61, 8)(words)
    mixed = layers.LayerNormalization()(vectors + layers.MultiHeadAttention(2, 4)(vectors, vectors))
    model = keras.Model(words, layers.Dense(2, "softmax")(layers.GlobalAveragePooling1D()(mixed)))
    model.compile("adam", SPARSE, metrics=["accuracy"])
    return dict(model=model, x=x, y=y, epochs=3)
