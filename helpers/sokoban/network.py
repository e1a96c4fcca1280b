"""The policy and value network. It is all convolutions and pooling, so it fits any level."""

import numpy as np

from helpers.backend import keras
from helpers.sokoban._compiled.grids import PLANES


def build_network(channels: int = 16, blocks: int = 4, seed: int = 0) -> keras.Model:
    """A residual network with random weights, from planes [n, height, width, 5] to:

    - policy [n, height, width, 4]: a logit for pushing the box on each square left, up, right, down
    - value [n, 1]: from 0 to 1, an estimate of 0.95 ** (pushes left)
    - plan [n, height, width, 4]: a logit for each push being made at any time before the end
    """
    layers = keras.layers
    planes = keras.Input((None, None, len(PLANES)), name="planes")
    x = layers.Conv2D(channels, 3, padding="same", activation="relu", name="stem")(planes)
    for block in range(blocks):
        y = layers.Conv2D(channels, 3, padding="same", activation="relu", name=f"block{block}_a")(x)
        y = layers.Conv2D(channels, 3, padding="same", name=f"block{block}_b")(y)
        x = layers.Add(name=f"block{block}_add")([x, y])
    x = layers.Activation("relu", name="features")(x)
    pooled = layers.Concatenate(name="pooled")(
        [layers.GlobalAveragePooling2D(name="mean")(x), layers.GlobalMaxPooling2D(name="max")(x)]
    )
    hidden = layers.Dense(64, activation="relu", name="hidden")(pooled)
    outputs = [
        layers.Conv2D(4, 1, name="policy")(x),
        layers.Dense(1, activation="sigmoid", name="value")(hidden),
        layers.Conv2D(4, 1, name="plan")(x),
    ]
    network = keras.Model(planes, outputs, name="sokoban")

    # NumPy draws the weights, so that a seed gives the same network under Keras 2 and 3.
    rng = np.random.default_rng(seed)
    for layer in sorted(network.layers, key=lambda layer: layer.name):
        if layer.weights:
            shape = tuple(layer.kernel.shape)
            # √2 makes up for the half that a ReLU drops. The others start small, which keeps a
            # deep stack stable without normalisation.
            gain = 1.4 if layer.name.endswith(("stem", "_a", "hidden")) else 0.2
            layer.kernel.assign(rng.normal(0, gain / np.prod(shape[:-1]) ** 0.5, shape))
    return network
