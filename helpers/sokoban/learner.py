"""The loss, and the gradient step that lowers it."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from helpers.backend import keras, tf
from helpers.sokoban.agent import named_weights
from helpers.sokoban.samples import Samples

# (the network's outputs, a batch as float32 tensors) -> named terms, which are added up
Loss = Callable[[list[tf.Tensor], Mapping[str, tf.Tensor]], dict[str, tf.Tensor]]

ADAM_RATE, MUON_RATE = 4e-3, 0.03
WEIGHT_DECAY = 0.03
VALUE_WEIGHT, PLAN_WEIGHT = 2.0, 0.2  # beside 1 for the policy
WARM_UP = 20  # steps over which the rate rises from 0
MEAN, SQUARE = 0.9, 0.99  # the share that a step keeps of the gradient's running mean, and square


def self_play_loss(
    outputs: list[tf.Tensor], batch: Mapping[str, tf.Tensor]
) -> dict[str, tf.Tensor]:
    """Cross-entropy for each output; the plan is optional. Off a solution only the value learns."""
    logits, value, *plan = outputs
    board = [1, 2, 3]
    logits = logits - 1e4 * (1 - batch["legal"])  # An illegal push gets a probability of 0.
    log_policy = logits - tf.reduce_logsumexp(logits, board, keepdims=True)
    terms = {
        "policy": -tf.reduce_mean(tf.reduce_sum(batch["policy"] * log_policy, board)),
        "value": VALUE_WEIGHT * keras.losses.binary_crossentropy(batch["value"], value[:, 0]),
    }
    if plan:
        on_solution = tf.reduce_sum(batch["policy"], board)
        errors = tf.nn.sigmoid_cross_entropy_with_logits(batch["plan"], plan[0])
        terms["plan"] = PLAN_WEIGHT * tf.reduce_mean(on_solution * tf.reduce_sum(errors, board))
    return terms


def orthogonalise(matrices: tf.Tensor) -> tf.Tensor:
    """Move every singular value of tall matrices [n, rows, columns] to about 1 (Newton-Schulz)."""
    x = matrices / (tf.norm(matrices, axis=[1, 2], keepdims=True) + 1e-12)
    # A pass turns each singular value s into 3.4445 s - 4.775 s³ + 2.0315 s⁵, Muon's polynomial.
    # It more than triples a small one, and holds those near 1 between about 0.7 and 1.2.
    for _ in range(5):
        gram = tf.matmul(x, x, transpose_a=True)
        x = 3.4445 * x + x @ (2.0315 * gram @ gram - 4.775 * gram)
    return x


class Learner:
    """Trains any Keras `network` in place: Muon for `build_network`'s blocks, Adam for the rest.

    Muon is momentum whose step is orthogonalised, so that rare directions move as far as common
    ones. Both are written out here so that `state` is the same arrays under Keras 2 and 3.
    """

    def __init__(self, network: keras.Model, loss: Loss = self_play_loss) -> None:
        self._network, self._loss = network, loss
        trainable = set(map(id, network.trainable_weights))
        self._weights = {n: w for n, w in named_weights(network).items() if id(w) in trainable}
        if len(self._weights) < len(trainable):
            raise ValueError("Two of the network's weights share a name. Name its layers apart.")
        kernels = {n: w.shape for n, w in self._weights.items() if re.match(r"block.*/kernel", n)}
        *_, shape = [(0,), *map(tuple, kernels.values())]  # Muon stacks kernels of one shape.
        self._muon = [name for name in kernels if tuple(kernels[name]) == shape]
        self._adam = [n for n in self._weights if n not in self._muon]
        self._sizes = [math.prod(self._weights[name].shape) for name in self._adam]
        self.state = {
            "steps": tf.Variable(0.0),
            "adam_mean": tf.Variable(tf.zeros(sum(self._sizes))),
            "adam_square": tf.Variable(tf.zeros(sum(self._sizes))),
            "momentum": tf.Variable(tf.zeros([len(self._muon), math.prod(shape[:-1]), shape[-1]])),
        }
        self._compiled_step = tf.function(self._step, autograph=False)

    def step(self, batch: Samples, rate: float = 1.0) -> dict[str, float]:
        """Take one step, at `rate` times the full learning rate. Returns the loss's terms."""
        terms = self._compiled_step(batch, np.array(rate, np.float32))
        return {name: float(term) for name, term in terms.items()}

    def _step(self, batch: Mapping[str, tf.Tensor], rate: tf.Tensor) -> dict[str, tf.Tensor]:
        batch = {name: tf.cast(array, tf.float32) for name, array in batch.items()}
        with tf.GradientTape() as tape:
            terms = self._loss(self._network(batch["planes"], training=True), batch)
        gradients = tape.gradient(terms, self._weights, unconnected_gradients="zero")  # of the sum
        steps = self.state["steps"].assign_add(1.0)
        rate = rate * tf.minimum(steps / WARM_UP, 1.0)
        self._adam_step([gradients[name] for name in self._adam], ADAM_RATE * rate, steps)
        if self._muon:
            self._muon_step([gradients[name] for name in self._muon], MUON_RATE * rate)
        return terms

    def _adam_step(self, gradients: list[tf.Tensor], rate: tf.Tensor, steps: tf.Tensor) -> None:
        gradient = tf.concat([tf.reshape(part, [-1]) for part in gradients], 0)
        mean, square = self.state["adam_mean"], self.state["adam_square"]
        mean = mean.assign(MEAN * mean + (1 - MEAN) * gradient) / (1 - MEAN**steps)
        square = square.assign(SQUARE * square + (1 - SQUARE) * gradient**2) / (1 - SQUARE**steps)
        changes = tf.split(rate * mean / (tf.sqrt(square) + 1e-8), self._sizes)
        for name, change in zip(self._adam, changes, strict=True):
            self._weights[name].assign_sub(tf.reshape(change, self._weights[name].shape))

    def _muon_step(self, gradients: list[tf.Tensor], rate: tf.Tensor) -> None:
        momentum = self.state["momentum"]
        gradient = tf.reshape(tf.stack(gradients), momentum.shape)
        ahead = gradient + MEAN * momentum.assign(MEAN * momentum + gradient)
        for name, change in zip(self._muon, tf.unstack(rate * orthogonalise(ahead)), strict=True):
            kernel = self._weights[name]
            kernel.assign(kernel * (1 - rate * WEIGHT_DECAY) - tf.reshape(change, kernel.shape))
