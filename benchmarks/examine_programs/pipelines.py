"""Faults of the data that feed a healthy model."""

import time
from typing import Any

import numpy as np

from benchmarks.examine_programs.kit import SPARSE, Call, digits, mlp, program, table
from helpers.backend import tf

slices = tf.data.Dataset.from_tensor_slices


def call(x: Any, **more: Any) -> Call:
    model = mlp([32, 10], "relu", "softmax", "adam", SPARSE)
    return dict(model=model, x=x, epochs=5, **more)


def by_class() -> tuple[np.ndarray, np.ndarray]:
    x, y = digits()
    return x[y.argsort()], np.sort(y)


def noisy(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return x + tf.random.normal(tf.shape(x), stddev=0.1), y


@program("not-shuffled")
def small_buffer(broken: bool) -> Call:
    return call(slices(by_class()).shuffle(100 if broken else 2000).batch(32))


@program("same-every-epoch")
def cached_noise(broken: bool) -> Call:
    data = slices(digits())
    data = (
        data.map(noisy).cache().shuffle(2000) if broken else data.cache().shuffle(2000).map(noisy)
    )
    return call(data.batch(32))


@program("same-every-epoch")
def cached_shuffle(broken: bool) -> Call:
    data = slices(digits()).shuffle(2000).cache()
    return call((data if broken else data.shuffle(500)).batch(32).repeat(), steps_per_epoch=62)


@program("same-every-epoch")
def seeded_noise(broken: bool) -> Call:
    tf.random.set_seed(1)
    data = slices(digits())
    return call(
        (data.map(noisy).shuffle(2000) if broken else data.shuffle(2000).map(noisy)).batch(32)
    )


@program("leak", "moving-validation")
def shuffled_before_the_split(broken: bool) -> Call:
    data = slices(digits()).shuffle(2000, reshuffle_each_iteration=broken)
    return call(data.skip(400).batch(32), validation_data=data.take(400).batch(32))


@program("leak")
def overlapping_slices(broken: bool) -> Call:
    x, y = digits()
    start = 1500 if broken else 1600
    return call(x[:1600], y=y[:1600], validation_data=(x[start:], y[start:]))


@program("validation-mismatch")
def split_of_sorted_rows(broken: bool) -> Call:
    x, y = by_class() if broken else digits()
    return call(x, y=y, validation_split=0.2)


@program("validation-mismatch")
def validation_from_minus_one(broken: bool) -> Call:
    x, y = digits()
    held = x[1600:] * 2 - 1 if broken else x[1600:]
    return call(x[:1600], y=y[:1600], validation_data=(held, y[1600:]))


@program("input-bound")
def slow_loader(broken: bool) -> Call:
    x, y = digits(640)

    def load() -> Any:
        for start in range(0, 640, 32):
            time.sleep(0.03)
            yield x[start : start + 32], y[start : start + 32]

    data = tf.data.Dataset.from_generator(
        load, output_signature=slices((x, y)).batch(32).element_spec
    )
    return call(data if broken else data.cache())


@program("same-every-epoch")
def cached_noise_from_numpy(broken: bool) -> Call:
    def add_noise(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        noise = tf.numpy_function(lambda: np.random.normal(0, 0.1, 196).astype("f"), [], tf.float32)
        return x + tf.ensure_shape(noise, [196]), y

    data = slices(digits(640))
    data = data.map(add_noise).cache() if broken else data.cache().map(add_noise)
    return call(data.shuffle(640).batch(32))


@program("leak", "moving-validation")
def leak_behind_noise(broken: bool) -> Call:
    data = slices(digits()).shuffle(2000, reshuffle_each_iteration=broken)
    training = data.skip(400).shuffle(1600).map(noisy)
    return call(training.batch(32), validation_data=data.take(400).batch(32))


@program("validation-mismatch")
def classes_numbered_twice(broken: bool) -> Call:
    x, y = digits()
    return call(x[:1600], y=y[:1600], validation_data=(x[1600:], (y[1600:] + broken) % 10))


@program("validation-mismatch")
def raw_validation_targets(broken: bool) -> Call:
    x, y = table(1000)
    held = x[800:], 22 + 9 * y[800:] if broken else y[800:]
    model = mlp([32, 1], "relu", None, "adam", "mse")
    return dict(model=model, x=x[:800], y=y[:800], validation_data=held, epochs=20)
