"""The checks for the exercises of lessons 09 and 10 that are written in Keras."""

from typing import Any

import numpy as np

from clinic.exercises.calls import Failure, call, same
from clinic.exercises.checking import Answer, exercise
from clinic.parts.selfplay.checks import DIAGNOSING, LEARNING


def _scramble(model: Any, rng: np.random.Generator) -> None:
    """Give a model large weights and biases, so that every layer and activation shows."""
    scales = [(w.shape[-1] / w.size) ** 0.5 if w.ndim > 1 else 0.5 for w in model.get_weights()]
    pairs = zip(model.get_weights(), scales, strict=True)
    model.set_weights([rng.normal(0, scale, weight.shape) for weight, scale in pairs])


def _by_hand(weights: list[Any], planes: np.ndarray, adds: bool = True) -> tuple[Any, Any]:
    """Lesson 09's network, from (kernel, bias) for the trunk's layers and then for the heads'."""
    from helpers.backend import tf

    def convolve(x: Any, layer: Any) -> Any:
        return tf.nn.conv2d(x, layer[0], 1, "SAME") + layer[1]

    stem, *blocks, policy, hidden, last = weights
    x = tf.nn.relu(convolve(planes, stem))
    for first, second in zip(blocks[::2], blocks[1::2], strict=True):
        x = float(adds) * x + convolve(tf.nn.relu(convolve(x, first)), second)
    x = tf.nn.relu(x)
    pooled = tf.nn.relu(tf.reduce_max(x, [1, 2]) @ hidden[0] + hidden[1])
    return convolve(x, policy).numpy(), tf.sigmoid(pooled @ last[0] + last[1]).numpy()


@exercise(LEARNING, points=2)
def residual_network(answer: Answer) -> None:
    from helpers.backend import keras

    rng = np.random.default_rng(0)
    for channels, blocks in (6, 1), (7, 3):
        made = call(answer, channels=channels, blocks=blocks)
        model = made.result
        made.require(isinstance(model, keras.Model), "Return a keras.Model.")
        made.require(model.input_shape == (None, None, None, 5), "The input is (None, None, 5).")
        planes = rng.normal(size=(3, 9, 10, 5)).astype(np.float32)
        shapes = [tuple(x.shape) for x in model(planes)] if len(model.outputs) == 2 else None
        if shapes != [(3, 9, 10, 4), (3, 1)]:
            message = 'The outputs are [logits, value], and padding="same" keeps the board\'s size.'
            raise Failure(message, input="3 boards of 9 × 10", got=str(model.output_shape))
        # Keras lists the trunk's layers in order, but may interleave those of the two heads.
        found = {n: weight for n, weight in enumerate(model.get_weights()) if weight.ndim > 1}
        places = sorted(found, key=lambda n: -np.prod(found[n].shape[:-2] or 0))
        trunk = [(3, 3, 5, channels), *[(3, 3, channels, channels)] * 2 * blocks]
        wanted = [*trunk, (1, 1, channels, 4), (channels, 64), (64, 1)]
        kernels = [found[n] for n in places]
        if (got := [kernel.shape for kernel in kernels]) != wanted:
            message = "The kernels are not those in the table. Each block needs two new layers."
            raise Failure(message, input=made.input, expected=str(wanted), got=str(got))
        usual = all(0.02 < kernel.std() < 1 for kernel in kernels)
        usual &= len(model.weights) == len(model.trainable_weights) == 2 * len(kernels)
        made.require(usual, "Leave biases and first weights as Keras makes them. Add no others.")

        _scramble(model, rng)
        weights = [model.get_weights()[n : n + 2] for n in places]
        (logits, value), right = model(planes), _by_hand(weights, planes)
        unadded = same(logits, _by_hand(weights, planes, adds=False)[0], 1e-3)
        made.require(not unadded, "The blocks replace their input. Add it to what they compute.")
        made.require(np.min(logits) < 0, "The logits take no activation. The loss has the softmax.")
        made.require(same(logits, right[0], 1e-3), "Compare the trunk's ReLUs with the table.")
        made.require(same(value, right[1], 1e-3), "Compare the value head with the table.")


@exercise(LEARNING)
def masked_cross_entropy(answer: Answer) -> None:
    from scipy.special import softmax

    from helpers.backend import tf

    rng = np.random.default_rng(0)
    cases: list[Any] = [([[0, 0, 0], [1, 3, 2]], [[1, 1, 0], [1, 0, 1]], [[1, 0, 0], [0, 0, 1]])]
    for scale, moves in (1, 4), (3, 256), (200, 7):
        allowed = (rng.random((6, moves)) < 0.4) | (np.arange(moves) == 2)
        shares = allowed * rng.random((6, moves))
        shares /= shares.sum(axis=1, keepdims=True)
        shares[-2:] = allowed[-1] = 0  # abandoned positions, one of them with no legal move
        cases.append((rng.normal(0, scale, (6, moves)), allowed, shares))
    for case in cases:
        logits, legal, target = (np.array(array, np.float32) for array in case)
        masked = np.where(legal, logits.astype(float), -1e9)
        right, unmasked, zeroed = (
            -(target * tf.nn.log_softmax(x).numpy()).sum(axis=1)
            for x in (masked, logits, logits * legal)
        )
        given = tf.nest.map_structure(tf.constant, dict(logits=logits, legal=legal, target=target))
        with tf.GradientTape() as tape:
            tape.watch(given["logits"])
            made = call(answer, **given)
        made.require(tf.is_tensor(made.result), "Return a tensor, made by TensorFlow's operations.")
        made.require(np.isfinite(made.result).all(), "A loss is NaN or infinite. See the hints.")
        mistakes = {
            "Illegal moves took a share of the probability. Mask them first.": unmasked,
            "A logit of 0 still takes a share. Make illegal ones very negative.": zeroed,
            "The sign is wrong: a loss is smaller when it is better.": -right,
            "Return one loss for each sample, not their mean.": right.mean(),
        }
        made.expect(right, mistakes, tolerance=1e-3)
        slope = softmax(masked, axis=1) * target.sum(axis=1, keepdims=True) - target
        made.require(
            same(tape.gradient(made.result, given["logits"]), slope, 1e-3),
            "The loss is right, but its gradient is not. Keep out of NumPy, and of "
            "softmax_cross_entropy_with_logits, which trains on an all-zero target too.",
        )
    call(tf.function(answer, autograph=False), **given).expect(right, tolerance=1e-3)


def _small_model(seed: int) -> Any:
    """Three numbers in, and named outputs, as lesson 10's scaled-down network has."""
    from helpers.backend import keras

    planes = keras.Input((3,))
    first = keras.layers.Dense(5, activation="tanh")(planes)
    hidden = keras.layers.Dense(5 + seed, activation="tanh", name="hidden")(first)
    policy = keras.layers.Dense(4, activation="softmax", name="policy")(hidden)
    model = keras.Model(planes, {"policy": policy})
    _scramble(model, np.random.default_rng(seed))
    return model


def _batch(seed: int) -> dict[str, Any]:
    from helpers.backend import tf

    numbers = np.random.default_rng(seed).random((8, 7), np.float32)
    return {"planes": tf.constant(numbers[:, :3]), "policy": tf.constant(numbers[:, 3:])}


def _error(outputs: Any, batch: Any) -> Any:
    from helpers.backend import tf

    return tf.reduce_sum((outputs["policy"] - batch["policy"]) ** 2)


def _step(model: Any, optimiser: Any, loss: Any, batch: Any) -> float:
    from helpers.backend import tf

    with tf.GradientTape() as tape:
        error = loss(model(batch["planes"]), batch)
    variables = model.trainable_variables
    optimiser.apply_gradients(zip(tape.gradient(error, variables), variables, strict=True))
    return float(error)


@exercise(LEARNING)
def gradient_step(answer: Answer) -> None:
    from helpers.backend import keras, tf

    for rate, function in (0.1, answer), (0.03, tf.function(answer, autograph=False)):
        theirs, ours = _small_model(0), _small_model(0)
        their_sgd, our_sgd = (keras.optimizers.SGD(rate, momentum=0.5) for _ in range(2))
        for batch in _batch(0), _batch(1):
            before, error = theirs.get_weights(), _step(ours, our_sgd, _error, batch)
            made = call(function, network=theirs, optimiser=their_sgd, loss=_error, batch=batch)
            moved = not same(theirs.get_weights(), before)
            made.require(moved, "No weight has changed. Give the gradients to the optimiser.")
            alike = same(theirs.get_weights(), ours.get_weights(), 1e-4)
            made.require(alike, "The weights are not where one step of this optimiser puts them.")
            later = float(_error(ours(batch["planes"]), batch))
            made.expect(error, {"Return the loss from before the update.": later}, 1e-4)


@exercise(DIAGNOSING, points=2)
def overfit_one_batch(answer: Answer) -> None:
    from helpers.backend import keras

    calls = []

    def loss(outputs: Any, batch: Any) -> dict[str, Any]:
        calls.append(1)
        return {"error": _error(outputs, batch), "first": 9 * outputs["policy"][0, 0]}

    def score(outputs: Any, batch: Any) -> Any:
        return 100 * outputs["policy"][1, 2] + batch["policy"][0, 0]

    for seed, steps in (0, 3), (1, 12):
        model, ours, batch = _small_model(seed), _small_model(seed), _batch(seed)
        adam, before, scores = keras.optimizers.Adam(0.003), model.get_weights(), []
        for _ in range(steps + 1):
            scores.append(float(score(ours(batch["planes"]), batch)))
            _step(ours, adam, lambda *given: sum(loss(*given).values()), batch)
        calls.clear()
        made = call(answer, model=model, loss=loss, score=score, batch=batch, steps=steps)
        made.require(same(model.get_weights(), before), "You trained the model itself. Use a copy.")
        made.require(np.shape(made.result) == (steps,), "Return a list with one score a step.")
        got = np.asarray(made.result, float)
        made.require(not same(got, scores[1:], 1e-4), "Score the outputs from before each update.")
        made.require(same(got[0], scores[0], 1e-4), "Start the copy from the model's own weights.")
        strays = "Only the start is right. Use one Adam(0.003), on the sum of the loss's terms."
        made.require(same(got, scores[:-1], 1e-4), strays, scores[:-1])
    made.require(len(calls) < steps, "It is right, but slow. Compile the step with tf.function.")


@exercise(DIAGNOSING)
def add_value_head(answer: Answer) -> None:
    from helpers.backend import keras

    for seed in 1, 2:
        model, planes = _small_model(seed), _batch(seed)["planes"]
        made = call(answer, model=model)
        made.require(isinstance(made.result, keras.Model), "Return a keras.Model.")
        outputs = made.result(planes)
        named = isinstance(outputs, dict) and set(outputs) == {"policy", "value"}
        made.require(named, 'Its outputs should be a dictionary with "policy" and "value".')
        old = {id(weight) for weight in model.weights}
        new = [tuple(w.shape) for w in made.result.trainable_weights if id(w) not in old]
        made.require(new == [(5 + seed, 1), (1,)], 'Add one Dense of 1, on the layer "hidden".')

        _scramble(made.result, np.random.default_rng(seed))
        outputs = made.result(planes)
        made.require(same(outputs["policy"], model(planes)["policy"].numpy()), "Keep the policy.")
        kernel, bias = (w.numpy() for w in made.result.weights if id(w) not in old)
        hidden = keras.Model(model.input, model.get_layer("hidden").output)(planes).numpy()
        right = 1 / (1 + np.exp(-(hidden @ kernel + bias)))
        made.require(same(outputs["value"], right, 1e-4), "End the value with a sigmoid.")
