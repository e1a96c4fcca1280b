"""The copies and the traced training loop, against plain Keras."""

import numpy as np
import pytest

from benchmarks.examine_programs.healthy import Batches, Residual
from benchmarks.examine_programs.kit import blobs, mlp
from helpers.backend import keras, tf
from helpers.training import _reading
from helpers.training._copies import copy_dataset, copy_keras
from helpers.training._reading import Examples, Feed
from helpers.training.lab import Lab, Remedy

SPARSE = "sparse_categorical_crossentropy"


def feed_of(data, batch_size=8, steps=None, epochs=1):
    return Feed(data, batch_size, steps, epochs, shuffle=True, seed=0)


@pytest.mark.parametrize("rate", [0.02, keras.optimizers.schedules.ExponentialDecay(0.02, 5, 0.5)])
def test_a_run_gives_the_weights_that_fit_gives_however_many_runs_came_before(rate):
    model = mlp(
        [5, 3], "tanh", "softmax", keras.optimizers.Adam(rate), SPARSE, kernel_regularizer="l2"
    )
    model.build((None, 4))
    weights = {0: 1.0, 1: 3.0, 2: 0.5}
    feed = feed_of(Examples(*blobs(80)), epochs=2)
    feed.weigh(weights)
    lab = Lab(model, feed, seed=0)
    lab.run(Remedy(rate=1.0), steps=20)
    run = lab.run(steps=20, shuffle=False)
    history = model.fit(
        *lab.sample[:2], 8, 2, verbose=0, shuffle=False, class_weight=weights
    ).history
    for ours, theirs in zip(run.model.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    np.testing.assert_allclose(np.reshape(run.curve, (2, 10)).mean(1), history["loss"], rtol=1e-3)


def test_a_subclass_with_no_config_is_copied_before_and_after_it_is_built():
    model, x = Residual(4), np.ones((2, 3), np.float32)
    copy_keras(model)(x)
    assert not model.built and not model.parts[0].built
    expected = model(x).numpy()
    twin = copy_keras(model)
    np.testing.assert_array_equal(twin(x), expected)
    twin.set_weights([weight + 1 for weight in twin.get_weights()])
    assert not np.array_equal(twin(x), expected)
    np.testing.assert_array_equal(model(x), expected)


def test_a_copy_counts_its_own_metrics():
    model, (x, y) = mlp([3], None, "softmax", "sgd", SPARSE), blobs(8)
    model.train_on_batch(x, y)
    logged = float(model.metrics[0].result())
    twin = copy_keras(model)
    twin.metrics[0].update_state(100.0)
    assert float(model.metrics[0].result()) == logged < float(twin.metrics[0].result())


def test_a_copied_dataset_reshuffles_like_the_original_and_apart_from_it():
    data = tf.data.Dataset.range(9).shuffle(9, seed=3)
    twin = copy_dataset(data, seed=0)
    epochs = [list(source.as_numpy_iterator()) for source in (twin, twin, data, data)]
    assert epochs[:2] == epochs[2:] and epochs[0] != epochs[1]


def test_a_sequence_keeps_its_own_order():
    batches = Batches(*blobs(60))
    order = batches.order.copy()
    assert len(feed_of(batches).hashes) == 60
    np.testing.assert_array_equal(batches.order, order)


def test_the_sample_is_small_and_fair_when_the_data_are_endless_and_sorted(monkeypatch):
    monkeypatch.setattr(_reading, "KEPT", 300)
    monkeypatch.setattr(_reading, "READ", 4000)
    feed = feed_of(tf.data.Dataset.counter().map(lambda i: (i, i // 1000)).batch(100))
    x, y, _ = feed.sample
    assert len(x) == 300 and not feed.whole and (y == x // 1000).all()
    assert np.bincount(y)[:4].min() > 50


def test_a_repeated_dataset_gives_each_example_once():
    data = tf.data.Dataset.from_tensor_slices(blobs(64)).batch(16).repeat()
    feed = feed_of(data, steps=2, epochs=50)
    assert len(np.unique(feed.sample.x, axis=0)) == len(feed.sample.x) == 64
    assert feed.steps == 100
