"""What `examine` promises besides its causes: no side effects, clear errors, an honest report."""

import json
import random

import numpy as np
import pytest

from benchmarks.examine_programs.kit import blobs, mlp, stack, table
from helpers.backend import keras, tf
from helpers.training import examine, suspicions, trials

SPARSE = "sparse_categorical_crossentropy"


def classifier():
    return mlp([8, 3], "relu", "softmax", keras.optimizers.Adam(0.01), SPARSE)


def draws(dataset):
    keras_seed = keras.initializers.GlorotUniform()((2, 2))
    order = [label for _, y in dataset for label in y.numpy().tolist()]
    return (
        random.random(),
        np.random.rand(),
        float(tf.random.uniform([])),
        np.sum(keras_seed),
        order,
    )


@pytest.mark.slow
def test_nothing_of_the_user_changes_and_a_seed_fixes_the_report():
    def program():
        keras.utils.set_random_seed(5)
        parts = [keras.Input((4,)), keras.layers.Dense(8), keras.layers.BatchNormalization()]
        model = stack(
            [*parts, keras.layers.Dropout(0.2), keras.layers.Dense(3, "relu")], "adam", SPARSE
        )
        return model, tf.data.Dataset.from_tensor_slices(blobs(96)).cache().shuffle(96).batch(32)

    untouched, data = program()
    expected = draws(data)
    model, data = program()
    report = examine(model, data, epochs=20)
    assert draws(data) == expected
    assert all(map(np.array_equal, model.get_weights(), untouched.get_weights()))
    assert model.layers[-1].activation is keras.activations.relu and model.loss == SPARSE
    assert int(model.optimizer.iterations) == 0
    assert report.findings[0].curves["with"]
    assert examine(model, data, epochs=20).to_json() == report.to_json()


@pytest.fixture(scope="module")
def diverged():
    x, y = table(200)
    model = mlp([1], None, None, keras.optimizers.SGD(50.0), "mse")
    stop = keras.callbacks.EarlyStopping()
    return examine(model, x, y, epochs=30, callbacks=[stop], verbose=0, validation_freq=2), model


def test_the_cause_comes_before_its_symptom_and_its_remedy_works(diverged):
    report, model = diverged
    assert [found.code for found in report.findings] == ["rate-too-high", "non-finite"]
    assert not report.ok and not model.built
    rate = float(report.findings[0].remedy.split("=")[1].strip("`."))
    mended = mlp([1], None, None, keras.optimizers.SGD(rate), "mse")
    assert mended.fit(*table(200), epochs=30, verbose=0).history["loss"][-1] < 0.5


def test_the_report_says_what_was_not_checked(diverged):
    report, _ = diverged
    assert {"callbacks", "leak", "inference-gap"} <= set(report.not_checked)
    assert {*report.checked, *report.not_checked} == {*trials.CAUSES, "callbacks"}
    assert not set(report.checked) & set(report.not_checked)
    assert "Not checked: callbacks, because they were not run" in str(report)


def test_the_report_is_strict_json_and_shows_its_curves(diverged):
    report, _ = diverged
    stored = json.loads(report.to_json(), parse_constant=pytest.fail)
    assert stored["ok"] is False and len(stored["findings"][0]["curves"]["with"]) == 40
    assert "data:image/png;base64,iVBOR" in report._repr_html_()


def test_an_experiment_that_fails_is_not_called_checked(monkeypatch):
    monkeypatch.setattr(suspicions, "off_scale", lambda values: 1 / 0)
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: 0.1)
    model = mlp([3], None, "softmax", keras.optimizers.SGD(0.0), SPARSE)
    report = examine(model, *blobs(60), callbacks=[schedule])
    assert "ZeroDivisionError" in report.not_checked["unscaled-inputs"]
    assert not {"unscaled-inputs", "rate-too-low"} & set(report.checked)
    assert not report.findings and "No findings" not in str(report)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x, y: dict(model=keras.Sequential([keras.layers.Dense(1)])), "not compiled"),
        (lambda x, y: dict(y=y[:-1]), r"one row per example, but have \[60, 59\]"),
        (lambda x, y: dict(x=x[:0], y=y[:0]), "one row per example"),
        (lambda x, y: dict(y=y + 5), "do not fit the model"),
        (lambda x, y: dict(y=np.ones((60, 7))), r"\(32, 7\).* do not fit the model"),
        (lambda x, y: dict(x=tf.data.Dataset.from_tensors(x)), "bring their own `y`"),
        (lambda x, y: dict(x=tf.data.Dataset.from_tensors((x, y)).take(0), y=None), "no batches"),
        (lambda x, y: dict(x=tf.data.Dataset.from_tensor_slices((x, y)), y=None), "its `batch`"),
        (lambda x, y: dict(y=None), "with no targets do not fit"),
        (lambda x, y: dict(validation_split=1.5), "between 0 and 1"),
        (lambda x, y: dict(x=tf.RaggedTensor.from_tensor(x)), "Make them dense"),
        (lambda x, y: dict(epochs=0), "at least 1"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, message):
    x, y = blobs(60)
    with pytest.raises(ValueError, match=message):
        examine(**dict(model=classifier(), x=x, y=y) | arguments(x, y))


def test_an_argument_that_fit_would_refuse_is_refused():
    with pytest.raises(TypeError, match="epoch"):
        examine(classifier(), *blobs(60), epoch=3)


def test_a_generator_is_refused_before_it_is_touched():
    batches = (blobs(8) for _ in range(3))
    with pytest.raises(ValueError, match="would use up this generator"):
        examine(classifier(), batches)
    with pytest.raises(ValueError, match="would use up this generator"):
        examine(classifier(), *blobs(60), validation_data=batches)
    assert len(list(batches)) == 3
