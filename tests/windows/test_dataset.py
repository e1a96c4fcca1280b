"""`Windows.dataset`, against `Windows.batches` and under Keras."""

import gc
import subprocess
import sys

import numpy as np
import pytest

from helpers.backend import keras, tf
from helpers.windows import Windows


def wave(rows=103):
    x = np.sin(np.arange(rows)[:, None] / [3, 5]).astype(np.float32)
    return Windows(x, x[:, 0], length=8)


@pytest.mark.parametrize("shuffle", [False, True])
def test_its_epochs_are_those_of_batches_and_stay_as_they_were(shuffle):
    windows = wave().scaled(wave().scaling())
    dataset, batches = windows.dataset(10, shuffle, seed=3), windows.batches(10, shuffle, seed=3)
    got = [*dataset, *dataset.repeat(2)]
    for (x, y), expected in zip(got, [*batches, *batches, *batches], strict=True):
        assert np.array_equal(x, expected[0])
        assert np.array_equal(y, expected[1])


def test_shapes_and_the_number_of_batches_are_known():
    dataset = Windows(np.zeros((103, 2), ">f4"), np.zeros((103, 3), bool), 8).dataset(10)
    assert len(dataset) == 10
    assert dataset.element_spec == (tf.TensorSpec([None, 8, 2]), tf.TensorSpec([None, 3], tf.bool))


def test_a_dataset_outlives_the_objects_it_came_from():
    dataset = wave().dataset(10, shuffle=True).map(lambda x, y: y)
    gc.collect()
    assert sum(len(y) for y in dataset) == 95


def test_fit_takes_it_as_it_is():
    train, validation = wave(600).split(0.8, 0.2)
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((8, 2)), keras.layers.Flatten(), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.03), "mse")
    data, held_out = train.dataset(16, shuffle=True, seed=0), validation.dataset(16)
    fitted = model.fit(data, validation_data=held_out, epochs=4, shuffle=False, verbose=0)
    assert fitted.history["val_loss"][-1] < 0.01
    assert model.predict(held_out, verbose=0).shape == (len(validation), 1)


def test_a_mapped_series_with_more_values_than_int32_can_count(tmp_path):
    rows = 2**31 // 1024 + 100  # The file is sparse: only its last rows take any space.
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (rows, 1024))
    x[-4:] = np.arange(1, 5)[:, None]
    windows = Windows(x, x[:, 0], length=3)
    assert x.nbytes > 2**31
    assert next(iter(windows.dataset(8, shuffle=True)))[0].shape == (8, 3, 1024)
    [(last, target)] = windows.shard(len(windows), len(windows) - 1).dataset(8)
    assert (last[0, :, -1].numpy().tolist(), int(target[0])) == ([1, 2, 3], 4)


@pytest.mark.slow
def test_tensorflow_is_imported_late_and_python_exits_in_mid_epoch():
    program = """
import sys
from helpers.windows import Windows
windows = Windows(range(99999), range(99999), 500)
arrays = windows.batches(512)
next(arrays)
assert "tensorflow" not in sys.modules
tensors = iter(windows.dataset(512))
print(next(tensors)[1][0].numpy())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100)
    assert (done.returncode, done.stdout.strip()) == (0, b"500"), done.stderr
