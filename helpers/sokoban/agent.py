"""An agent: a network that the search can call quickly, and the file that it is kept in."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from helpers._paths import DATA
from helpers.backend import keras, tf
from helpers.sokoban._archive import read_archive, write_archive
from helpers.sokoban._compiled.grids import PLANES, legal_pushes, to_planes
from helpers.sokoban.network import build_network
from helpers.sokoban.rules import Level

SHIPPED = DATA / "sokoban_agent.npz"


class Agent:
    """Wraps any Keras `network` with the input and the first two outputs of `build_network`."""

    def __init__(self, network: keras.Model) -> None:
        self.network = network
        any_planes = tf.TensorSpec([None, None, None, len(PLANES)])
        forward = tf.function(lambda planes: network(planes)[:2], autograph=False)
        self._forward = forward.get_concrete_function(any_planes)

    def __call__(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logits [n, height, width, 4] and values [n], for planes [n, height, width, 5]."""
        count = len(planes)
        # TensorFlow prepares and keeps its kernels anew for each batch size, so use few sizes.
        rows = -(-count // 16) * 16 if count > 8 else 1 << (count - 1).bit_length()
        padded = np.zeros((rows, *planes.shape[1:]), np.float32)
        padded[:count] = planes
        logits, values = self._forward(tf.constant(padded))
        return logits.numpy()[:count], values.numpy()[:count, 0]

    def evaluate(self, level: Level) -> tuple[dict[tuple[tuple[int, int], str], float], float]:
        """The probability of each legal push, keyed by (box, direction), and the level's value."""
        planes = to_planes([level])
        logits, values = self(planes)
        legal = legal_pushes(planes)[0]
        pushes = [((r + 1, c + 1), "lurd"[way]) for r, c, way in np.argwhere(legal).tolist()]
        weights = np.exp(logits[0][legal] - logits[0][legal].max(initial=-np.inf))
        return dict(zip(pushes, (weights / weights.sum()).tolist(), strict=True)), float(values[0])

    def save(self, path: str | Path) -> None:
        """Write an agent file, atomically."""
        require_storable(self.network)
        write_archive(path, "agent", named_weights(self.network))


def named_weights(network: keras.Model) -> dict[str, tf.Variable]:
    """A network's variables under names, such as "stem/kernel", that Keras 2 and 3 share."""
    weights: dict[str, tf.Variable] = {}
    for layer in sorted(network.layers, key=lambda layer: layer.name):
        if isinstance(layer, keras.Model):
            weights |= named_weights(layer)
        else:  # Keras 2 says "stem/kernel:0" where Keras 3 says "kernel".
            for weight in layer.weights:
                weights[f"{layer.name}/{weight.name.split('/')[-1].removesuffix(':0')}"] = weight
    return weights


def network_from(arrays: Mapping[str, np.ndarray]) -> keras.Model:
    """The network that has these named weights. Raises ValueError if none has."""
    blocks = sum(name.endswith("_a/kernel") for name in arrays)
    channels = np.size(arrays.get("stem/bias", []))
    # A block has two 3 × 3 kernels. Count first, so that no small file builds a huge network.
    in_blocks = blocks * 2 * (3 * 3 * channels * channels)
    if not channels or in_blocks > sum(map(np.size, arrays.values())):
        raise ValueError("weights are missing")
    network = build_network(channels, blocks)
    assign(named_weights(network), arrays)
    return network


def require_storable(network: keras.Model) -> None:
    """Raise ValueError unless the network's weights alone bring the same network back."""
    planes = np.random.default_rng(0).random((2, 8, 8, len(PLANES)), np.float32)
    try:
        rebuilt = network_from({name: w.numpy() for name, w in named_weights(network).items()})
        pairs = zip(network(planes), rebuilt(planes), strict=True)
        alike = all(np.allclose(ours, theirs, atol=1e-4) for ours, theirs in pairs)
        if not alike or rebuilt.count_params() != network.count_params():
            raise ValueError("it has other layers or other activations")
    except ValueError as error:
        raise ValueError(
            "An agent file holds only weights, so the network must have the layers of "
            f"build_network(channels, blocks), and this one does not: {error}. To train any other "
            "network, use Learner and Agent, as docs/sokoban.md shows under 'Your own network'."
        ) from None


def assign(variables: Mapping[str, tf.Variable], arrays: Mapping[str, np.ndarray]) -> None:
    """Set each variable to the array of its name. Raises ValueError if one does not fit."""
    for name, variable in variables.items():
        array = arrays.get(name)
        if array is None or array.shape != tuple(variable.shape) or array.dtype != np.float32:
            raise ValueError(f"{name} is missing, or is not float32 {tuple(variable.shape)}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity")
        variable.assign(array)


def load_agent(path: str | Path | None = None) -> Agent:
    """The agent in a file; by default the one that ships with the course."""
    with read_archive(path or SHIPPED, "agent") as arrays:
        return Agent(network_from(arrays))
