"""The checks, on a game that is not Sokoban: find the peak of a smooth 4 × 4 landscape."""

import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from helpers.backend import keras, tf
from helpers.sokoban import diagnostics

PLANES = 5 * gaussian_filter(np.random.default_rng(0).normal(size=(200, 4, 4, 3)), (0, 1, 1, 0))
HEIGHTS = PLANES[..., 0].reshape(200, 16)
SAMPLES = {"planes": PLANES, "policy": np.eye(16)[HEIGHTS.argmax(1)], "value": HEIGHTS.mean(1)}


def own_model(softmaxes=0):
    keras.utils.set_random_seed(0)
    planes = keras.Input((4, 4, 3))
    hidden = keras.layers.Dense(128, "relu")(keras.layers.Flatten()(planes))
    policy = keras.layers.Dense(16)(hidden)
    for _ in range(softmaxes):
        policy = keras.layers.Softmax()(policy)
    return keras.Model(planes, [policy, keras.layers.Dense(1)(hidden)])


def own_loss(outputs, batch):
    policy_term = tf.nn.softmax_cross_entropy_with_logits(batch["policy"], outputs[0])
    return policy_term + (outputs[1][:, 0] - batch["value"]) ** 2


def test_diagnose_takes_another_model_and_leaves_it_alone():
    model = own_model()
    before = model.get_weights()
    planes, targets, overfit, _ = diagnostics.diagnose(model, SAMPLES, own_loss)
    assert planes and targets and overfit
    assert all(map(np.array_equal, before, model.get_weights()))


@pytest.mark.parametrize(
    "loss",
    [
        lambda outputs, batch: own_loss([tf.stop_gradient(outputs[0]), outputs[1]], batch),
        lambda outputs, batch: own_loss(outputs, batch | {"value": -batch["value"]}),
    ],
)
def test_overfit_fails_if_either_output_is_not_learned(loss):
    assert not diagnostics.check_overfit(own_model(), SAMPLES, loss)


def loss_on_probabilities(outputs, batch):
    policy_term = -tf.reduce_sum(batch["policy"] * tf.math.log(outputs[0] + 1e-9), axis=1)
    return policy_term + (outputs[1][:, 0] - batch["value"]) ** 2


@pytest.mark.parametrize("softmaxes, loss", [(1, own_loss), (2, loss_on_probabilities)])
def test_overfit_names_a_softmax_that_is_applied_twice(softmaxes, loss):
    few_moves = SAMPLES | {"policy": np.eye(16)[HEIGHTS[:, :2].argmax(1)]}
    verdict = diagnostics.check_overfit(own_model(softmaxes), few_moves, loss)
    assert not verdict and "softmax applied twice" in verdict.message


def test_overfit_accepts_one_softmax():
    assert diagnostics.check_overfit(own_model(1), SAMPLES, loss_on_probabilities)


def filling_games(games, record=np.copy):
    """Samples of a small game, in which two players take turns to fill six squares."""
    rng, planes, moves = np.random.default_rng(0), [], []
    for _ in range(games):
        board = np.zeros((6, 2))
        for turn, square in enumerate(rng.permutation(6)):
            planes.append(record(board))
            moves.append(square)
            board[square, turn % 2] = 1
    planes = np.reshape(planes, (-1, 2, 3, 2))
    return {"planes": planes, "policy": np.eye(6)[moves], "value": rng.random(len(moves))}


@pytest.mark.parametrize("games", [5, 30, 300, 3000])
def test_a_small_game_may_repeat_itself_but_may_not_alias(games):
    for record, sound in (np.copy, True), (np.asarray, False):
        samples = filling_games(games, record)
        shuffled = np.random.default_rng(0).permutation(6 * games)
        assert bool(diagnostics.check_targets(samples)) == sound
        assert (
            bool(diagnostics.check_targets({k: v[shuffled] for k, v in samples.items()})) == sound
        )


@pytest.mark.parametrize(
    "planes",
    [
        np.random.default_rng(0).integers(2, size=PLANES.shape),
        PLANES.transpose(0, 3, 1, 2),
        np.zeros_like(PLANES),
        PLANES * np.nan,
    ],
)
def test_planes_without_a_geometry_fail(planes):
    assert not diagnostics.check_planes(planes)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"planes": PLANES[np.arange(200) // 10]}, "10% of positions are distinct"),
        ({"planes": PLANES[np.arange(200) % 8]}, "the games one start"),
        ({"policy": SAMPLES["policy"] * 30}, "not probabilities"),
        ({"policy": SAMPLES["policy"] * 0}, "ever won"),
        ({"legal": 1 - SAMPLES["policy"]}, "illegal"),
        ({"value": np.zeros(200)}, "Every value target is the same"),
        ({"value": np.full(200, np.nan)}, "NaN"),
    ],
)
def test_each_bad_target_is_named(change, message):
    finding = diagnostics.check_targets(SAMPLES | change)
    assert not finding and message in finding.message


def test_a_verdict_is_a_report_like_the_other_tools():
    failed, passed = (diagnostics.check_progress([0.1, last], tasks=500) for last in (0.1, 0.9))
    assert str(passed) == "pass  progress: held-out solve rate went from 10% to 90%"
    assert passed.ok and not passed.findings and str(failed).startswith("FAIL  progress: ")
    [finding] = json.loads(failed.to_json())["findings"]
    assert finding["code"] == "progress" and "10% to 10%" in finding["evidence"][0]
    assert finding["remedy"] in failed._repr_html_()


def test_the_control_wants_more_than_luck():
    assert diagnostics.check_control([True] * 7, [False] * 7)
    assert not diagnostics.check_control([True] * 6, [False] * 6)
    assert not diagnostics.check_control([True] * 50, [True] * 50)


def test_the_value_is_checked_for_sign_information_and_size():
    actual = np.linspace(0, 1, 50)
    assert diagnostics.check_value(0.8 * actual[:, None], actual)
    for predicted, message in (-actual, "sign"), (0 * actual, "little"), (actual + 1, "size"):
        finding = diagnostics.check_value(predicted, actual)
        assert not finding and message in finding.message


def test_progress_must_exceed_noise_and_last():
    assert diagnostics.check_progress([0.1, 0.15], tasks=5000)
    assert not diagnostics.check_progress([0.1, 0.15], tasks=50)
    assert not diagnostics.check_progress([0.1, 0.9, 0.5], tasks=200)


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: diagnostics.check_planes(PLANES[0]), "Planes must be"),
        (lambda: diagnostics.check_targets({"planes": PLANES}), "need planes, policy and value"),
        (lambda: diagnostics.check_targets(SAMPLES | {"value": np.ones(3)}), "same number"),
        (lambda: diagnostics.check_control([True], []), "one result per task"),
        (lambda: diagnostics.check_value(np.ones(3), np.ones(4)), "one outcome per value"),
        (lambda: diagnostics.check_progress([10, 60], 100), "from 0 to 1"),
    ],
)
def test_misshapen_input_is_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
