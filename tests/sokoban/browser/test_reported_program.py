"""What lessons 10 and 11 say that TensorFlow.js does with the reported training function."""

import numpy as np
import pytest

pytestmark = pytest.mark.browser

# The reported network, with fewer filters: planes first, and a softmax over four moves.
REPORTED = """
    await tf.setBackend("cpu");
    const seeded = () => ({ kernelInitializer: tf.initializers.glorotUniform({ seed: 1 }) });
    const conv = (more) =>
        tf.layers.conv2d({ filters: 4, kernelSize: 3, activation: "relu", ...seeded(), ...more });
    const dense = (units, activation) => tf.layers.dense({ units, activation, ...seeded() });
    const build = () => {
        const model = tf.sequential({ layers: [
            conv({ inputShape: [58, 8, 8] }), conv(), conv(),
            tf.layers.flatten(), dense(10, "relu"), dense(4, "softmax"),
        ] });
        model.compile({ optimizer: "sgd", loss: "meanSquaredError", metrics: ["accuracy"] });
        return model;
    };
    const boards = tf.randomNormal([32, 58, 8, 8], 0, 5, "float32", 2);
    const ratings = (seed) => tf.randomUniform([32, 1], -1, 1, "float32", seed);
"""


@pytest.fixture
def reported(open_page, small):
    page = open_page(f"{small}train.html")
    return lambda body: page.evaluate(f"async () => {{ {REPORTED} {body} }}")


def test_one_number_is_refused_as_the_target_of_four_outputs(reported):
    column, flat = reported(
        """const refusal = (target) =>
            build().fit(boards, target).then(() => "accepted", (error) => error.message);
        return [await refusal(ratings(3)), await refusal(ratings(3).flatten())];"""
    )
    for message in column, flat:
        assert "target expected a batch of elements where each example has shape [4]" in message
        assert "(tensor shape [32,1])" in message


def test_a_rating_repeated_four_times_trains_but_teaches_nothing(reported):
    fits = reported(
        """const fits = [];
        for (const seed of [3, 4]) {
            const model = build();
            const weights = () => model.getWeights().flatMap((one) => [...one.dataSync()]);
            const [before, favourites] = [weights(), model.predict(boards).argMax(1).arraySync()];
            const { history } = await model.fit(boards, ratings(seed).tile([1, 4]));
            const step = weights().map((weight, i) => weight - before[i]);
            fits.push({ step, favourites, loss: history.loss[0], accuracy: history.acc[0] });
        }
        return fits;"""
    )
    one, other = fits
    assert abs(one["loss"] - other["loss"]) > 1e-3, "the ratings differ"
    assert np.abs(one["step"]).max() > 1e-5, "the weights move"
    np.testing.assert_allclose(one["step"], other["step"], rtol=0, atol=1e-7)
    favour_move_0 = np.mean(np.equal(one["favourites"], 0))
    assert 0 < favour_move_0 < 1
    assert one["accuracy"] == other["accuracy"] == pytest.approx(favour_move_0)
