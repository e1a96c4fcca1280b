"""Answers that a learner might give in lessons 09 and 10."""

import numpy as np
from scipy import special, stats

from helpers.backend import keras, tf
from tests.exercises.attempts import right, wrong


@right("value_targets")
def backwards(pushes, discount):
    return np.cumprod(np.full(pushes, discount))[::-1]


@wrong("value_targets", "Count the pushes left")
def pushes_made(pushes, discount):
    return [discount**made for made in range(pushes)]


@wrong("value_targets", "one push left")
def ends_on_one(pushes, discount):
    return [discount**left for left in reversed(range(pushes))]


@right("mirror_sample")
def by_stacking(planes, policy):
    left, up, right, down = np.moveaxis(np.fliplr(policy), -1, 0)
    return [np.fliplr(planes), np.stack([right, up, left, down], axis=-1)]


@wrong("mirror_sample", "swap left and right")
def directions_kept(planes, policy):
    return np.fliplr(planes), np.fliplr(policy)


@wrong("mirror_sample", "still on the old square")
def squares_kept(planes, policy):
    return np.fliplr(planes), policy[..., [2, 1, 0, 3]]


@right("chance_of_luck")
def by_scipy(trained, untrained):
    return stats.binom.cdf((untrained > trained).sum(), (trained != untrained).sum(), 0.5)


@wrong("chance_of_luck", "not tosses")
def counts_ties(trained, untrained):
    return stats.binom.sf((trained > untrained).sum() - 1, len(trained), 0.5)


@wrong("chance_of_luck", "Include exactly as many")
def strictly_more(trained, untrained):
    return stats.binom.sf((trained > untrained).sum(), (trained != untrained).sum(), 0.5)


@right("mend_samples")
def in_place(samples):
    samples["planes"][..., 1:3] = samples["planes"][..., 2:0:-1].copy()
    return samples


@wrong("mend_samples", "'value', which was sound")
def blames_the_value(samples):
    return samples | {"value": 1 - samples["value"]}


@wrong("mend_samples", "not yet what the agent sees")
def blames_a_mirror(samples):
    return samples | {"planes": samples["planes"][:, :, ::-1]}


@wrong("mend_samples", "not yet what the agent sees")
def mends_the_first_two_samples(samples):
    in_place({"planes": samples["planes"][:2]})
    return samples


@wrong("value_targets", "not the expected one")
def stops_at_fifty(pushes, discount):
    return backwards(min(pushes, 50), discount)


@wrong("mirror_sample", "not the expected one")
def swaps_the_outer_columns(planes, policy):
    order = [-1, *range(1, planes.shape[1] - 1), 0]
    return planes[:, order], policy[:, order][..., [2, 1, 0, 3]]


@wrong("chance_of_luck", "not the expected one")
def overflows(trained, untrained):
    tosses, gained = (trained != untrained).sum(), (trained > untrained).sum()
    ways = special.comb(tosses, np.arange(gained, tosses + 1)).sum()
    return ways / max(np.int64(2) ** min(tosses, 62), 1)


def network_with(adds=True, padding="same", policy=None, value="sigmoid", start="glorot_uniform"):
    def network(channels, blocks):
        layers = keras.layers

        def convolve(x):
            return layers.Conv2D(channels, 3, padding=padding, kernel_initializer=start)(x)

        planes = keras.Input((None, None, 5))
        x = layers.Activation("relu")(convolve(planes))
        for _ in range(blocks):
            y = convolve(layers.ReLU()(convolve(x)))
            x = layers.Add()([y, x]) if adds else y
        x = layers.ReLU()(x)
        hidden = layers.Dense(64, "relu")(layers.GlobalMaxPool2D()(x))
        rating = layers.Dense(1, value)(hidden)
        return keras.Model(planes, (layers.Conv2D(4, 1, activation=policy)(x), rating))

    return network


right("residual_network")(network_with())
wrong("residual_network", "replace their input")(network_with(adds=False))
wrong("residual_network", "board's size")(network_with(adds=False, padding="valid"))
wrong("residual_network", "no activation")(network_with(policy="softmax"))
wrong("residual_network", "value head")(network_with(value="tanh"))
wrong("residual_network", "first weights")(network_with(start="zeros"))


@right("residual_network")
def from_nested_layers(channels, blocks):
    layers = keras.layers

    class Block(layers.Layer):
        def __init__(self):
            super().__init__()
            self.first = layers.Conv2D(channels, 3, padding="same", activation="relu")
            self.second = layers.Conv2D(channels, 3, padding="same")

        def call(self, x):
            return x + self.second(self.first(x))

    planes = keras.Input((None, None, 5))
    x = layers.Conv2D(channels, 3, padding="same", activation="relu")(planes)
    for _ in range(blocks):
        x = Block()(x)
    x = layers.ReLU()(x)
    head = [layers.GlobalMaxPool2D(), layers.Dense(64, "relu"), layers.Dense(1, "sigmoid")]
    return keras.Model(planes, [layers.Conv2D(4, 1)(x), keras.Sequential(head)(x)])


@right("masked_cross_entropy")
def by_subtracting(logits, legal, target):
    logits = logits - 1e4 * (1 - legal)
    return tf.reduce_sum(target * (tf.reduce_logsumexp(logits, 1, keepdims=True) - logits), 1)


@wrong("masked_cross_entropy", "logit of 0")
def multiplies_by_the_mask(logits, legal, target):
    return by_subtracting(logits * legal, 1.0, target)


@wrong("masked_cross_entropy", "NaN or infinite")
def minus_infinity(logits, legal, target):
    return -tf.reduce_sum(target * tf.nn.log_softmax(tf.where(legal > 0, logits, -np.inf)), 1)


@wrong("masked_cross_entropy", "not their mean")
def takes_the_mean(logits, legal, target):
    return tf.reduce_mean(by_subtracting(logits, legal, target))


@wrong("masked_cross_entropy", "its gradient is not")
def leaves_tensorflow(logits, legal, target):
    return tf.constant(by_subtracting(logits, legal, target).numpy())


@wrong("masked_cross_entropy", "its gradient is not")
def fused_kernel(logits, legal, target):
    # Its gradient assumes that each row of the target adds up to 1, so it trains on empty ones.
    return tf.nn.softmax_cross_entropy_with_logits(target, tf.where(legal > 0, logits, -1e9))


def step_with(chosen=slice(None), sign=1.0, applies=True, finish=tf.identity):
    def step(network, optimiser, loss, batch):
        weights = network.trainable_weights[chosen]
        with tf.GradientTape() as tape:
            error = loss(network(batch["planes"]), batch)
            signed = sign * error
        if applies:
            optimiser.apply_gradients(zip(tape.gradient(signed, weights), weights, strict=True))
        return finish(error)

    return step


right("gradient_step")(step_with())
wrong("gradient_step", "No weight has changed")(step_with(applies=False))
wrong("gradient_step", "not where one step")(step_with(sign=-1.0))
wrong("gradient_step", "not where one step")(step_with(chosen=slice(-2, None)))
wrong("gradient_step", "raised AttributeError")(step_with(finish=lambda error: error.numpy()))


def overfit_with(clones=True, copies_weights=True, terms=None, compiles=True):
    def overfit(model, loss, score, batch, steps):
        copy = keras.models.clone_model(model) if clones else model
        if copies_weights:
            copy.set_weights(model.get_weights())
        adam = keras.optimizers.Adam(3e-3)

        def total(outputs, batch):
            return tf.add_n(list(loss(outputs, batch).values())[:terms])

        def step(batch):
            before = score(copy(batch["planes"]), batch)
            step_with()(copy, adam, total, batch)
            return before

        run = tf.function(step, autograph=False) if compiles else step
        return np.array([run(batch) for _ in range(steps)])

    return overfit


right("overfit_one_batch")(overfit_with())
wrong("overfit_one_batch", "Use a copy")(overfit_with(clones=False))
wrong("overfit_one_batch", "own weights")(overfit_with(copies_weights=False))
wrong("overfit_one_batch", "sum of the loss's terms")(overfit_with(terms=1))
wrong("overfit_one_batch", "slow")(overfit_with(compiles=False))


def head_with(source="hidden", activation="sigmoid", container=dict):
    def add(model):
        rating = keras.layers.Dense(1)(model.get_layer(source).output)
        value = keras.layers.Activation(activation)(rating)
        outputs = {"value": value, "policy": model.outputs[0]}
        return keras.Model(model.input, container(outputs))

    return add


right("add_value_head")(head_with())
wrong("add_value_head", 'on the layer "hidden"')(head_with(source="policy"))
wrong("add_value_head", "sigmoid")(head_with(activation="tanh"))
wrong("add_value_head", "a dictionary")(head_with(container=lambda d: list(d.values())))
