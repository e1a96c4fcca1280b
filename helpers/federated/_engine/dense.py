"""The fast path for a stack of dense layers: clients train side by side, in NumPy.

One client's step is too little arithmetic to keep a processor busy. So clients with equally many
batches take each step together, and every array here is [clients, rows, width].
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import iadd

import numpy as np

from helpers.federated._reading import Job, Loaded

CACHE_BYTES = 2**20  # The clients' copies of the weights should stay in the processor's cache.
MOST_TOGETHER = 32


def _transposed(stack: np.ndarray) -> np.ndarray:
    return stack.swapaxes(1, 2)


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` as one product, where NumPy would make one for each client."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], -1)


class _Copied:
    """A layer of which each client has its own copy."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, clients: int) -> None:
        self._start = kernel.T, bias[None]
        self._kernels, self._biases = (np.repeat(w[None], clients, 0) for w in self._start)

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ _transposed(self._kernels) + self._biases

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        return slopes @ self._kernels

    def descend(self, inputs: np.ndarray, slopes: np.ndarray) -> None:
        self._kernels -= _transposed(slopes) @ inputs
        self._biases -= slopes.sum(1, keepdims=True)

    def changes(self, weights: np.ndarray) -> list[np.ndarray]:
        kernel, bias = self._start
        return [
            np.tensordot(weights, self._kernels - kernel, 1).T,
            weights @ (self._biases - bias)[:, 0],
        ]


class _Shared:
    """A layer that is never copied, which is cheaper while a client has seen few rows.

    A step subtracts inputs.T @ slopes from the kernel. So a client's kernel is the server's less
    that product over all its rows so far, and those rows are all that needs keeping.
    """

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, clients: int, rows: int) -> None:
        self._kernel, self._bias, self._seen = kernel, bias, 0
        self._inputs, self._slopes = (np.empty((clients, rows, n), "f4") for n in kernel.shape)

    def forward(self, inputs: np.ndarray) -> np.ndarray:
        outputs = _times(inputs, self._kernel)
        outputs += self._bias
        if self._seen:
            past_inputs, past_slopes = self._inputs[:, : self._seen], self._slopes[:, : self._seen]
            outputs -= (inputs @ _transposed(past_inputs) + 1) @ past_slopes  # The 1 is the bias.
        return outputs

    def backward(self, slopes: np.ndarray) -> np.ndarray:
        earlier = _times(slopes, self._kernel.T)
        if self._seen:
            past_inputs, past_slopes = self._inputs[:, : self._seen], self._slopes[:, : self._seen]
            earlier -= slopes @ _transposed(past_slopes) @ past_inputs
        return earlier

    def descend(self, inputs: np.ndarray, slopes: np.ndarray) -> None:
        rows = slice(self._seen, self._seen + inputs.shape[1])
        self._inputs[:, rows], self._slopes[:, rows], self._seen = inputs, slopes, rows.stop

    def changes(self, weights: np.ndarray) -> list[np.ndarray]:
        slopes = (self._slopes * -weights[:, None, None]).reshape(-1, len(self._bias))
        return [self._inputs.reshape(len(slopes), -1).T @ slopes, slopes.sum(0)]


def _totals(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    rows, best = np.arange(len(y)), logits.argmax(1)
    shifted = logits - logits[rows, best, None]
    losses = np.log(np.exp(shifted).sum(1)) - shifted[rows, y]
    return np.array([losses.sum(dtype=float), np.sum(best == y), len(y)])


def _shares_kernel(kernel: np.ndarray, job: Job) -> bool:
    return job.order.size - job.batch_size <= kernel.shape[1]


def _teams(jobs: list[Job], kernels: list[np.ndarray]) -> Iterator[list[Job]]:
    """Clients that can go side by side: as many batches each, and of about the same size."""
    alike = defaultdict(list)
    for job in jobs:
        batches = math.ceil(len(job.client.y) / job.batch_size)
        alike[batches, job.batch_size.bit_length()].append(job)
    for team in alike.values():
        copies = sum(kernel.nbytes for kernel in kernels if not _shares_kernel(kernel, team[0]))
        most = min(MOST_TOGETHER, CACHE_BYTES // (copies + 1) + 1)
        yield from (team[at : at + most] for at in range(0, len(team), most))


def _padded_batches(team: list[Job]) -> np.ndarray:
    """[steps, clients, batch size]: the rows of each batch, filled up with -1."""
    width = max(job.batch_size for job in team)
    epochs, size = team[0].order.shape
    rows = np.full((len(team), epochs, math.ceil(size / width) * width), -1)
    for own, job in zip(rows, team, strict=True):
        own[:, : len(job.client.y)] = job.order
    return rows.reshape(len(team), -1, width).swapaxes(0, 1)


class DenseStack:
    """`Graphs` for dense layers and the default loss. `relus` says which end in a ReLU."""

    def __init__(self, relus: list[bool]) -> None:
        self._relus = relus

    @np.errstate(all="ignore")
    def score(self, weights: list[np.ndarray], group: list[Loaded]) -> list[np.ndarray]:
        x = np.concatenate([client.x for client in group]) if group[1:] else group[0].x
        x, y = x.reshape(len(x), -1), np.concatenate([client.y for client in group])
        for kernel, bias, relu in zip(weights[::2], weights[1::2], self._relus, strict=True):
            x = np.maximum(x @ kernel + bias, 0) if relu else x @ kernel + bias
        return [_totals(x, y)]

    @np.errstate(all="ignore")  # The caller looks for NaN, and names the client.
    def train(self, weights: list[np.ndarray], jobs: list[Job], rate: float) -> list[np.ndarray]:
        results = (self._train(weights, team, rate) for team in _teams(jobs, weights[::2]))
        return reduce(lambda sums, result: list(map(iadd, sums, result)), results)

    def _train(self, weights: list[np.ndarray], team: list[Job], rate: float) -> list[np.ndarray]:
        """The weighted sum of a team's changes, followed by its totals."""
        rows = _padded_batches(team)
        steps, clients, width = rows.shape
        real = rows >= 0
        scales = (rate * real / real.sum(2, keepdims=True)).astype("f4")[..., None]
        labels = np.stack([job.client.y[rows[:, k]] for k, job in enumerate(team)], 1)
        targets = labels[..., None] == np.arange(len(weights[-1]))
        layers: list[_Shared | _Copied] = [
            _Shared(kernel, bias, clients, steps * width)
            if _shares_kernel(kernel, team[0])
            else _Copied(kernel, bias, clients)
            for kernel, bias in zip(weights[::2], weights[1::2], strict=True)
        ]
        batch = np.empty((clients, width, *team[0].client.x.shape[1:]), "f4")
        logits = np.empty(targets.shape, "f4")
        for step in range(steps):
            for k, job in enumerate(team):
                job.client.x.take(rows[step, k], 0, batch[k], mode="wrap")
            values = [batch.reshape(clients, width, -1)]
            for layer, relu in zip(layers, self._relus, strict=True):
                outputs = layer.forward(values[-1])
                values.append(np.maximum(outputs, 0, out=outputs) if relu else outputs)
            logits[step] = values[-1]
            odds = np.exp(values[-1] - values[-1].max(-1, keepdims=True))
            slopes = (odds / odds.sum(-1, keepdims=True) - targets[step]) * scales[step]
            for depth, layer in reversed(list(enumerate(layers))):
                if self._relus[depth]:
                    slopes *= values[depth + 1] > 0
                own, slopes = slopes, layer.backward(slopes) if depth else slopes
                layer.descend(values[depth], own)
        shares = np.array([len(j.client.y) if j.weight is None else j.weight for j in team], "f4")
        changes = [change for layer in layers for change in layer.changes(shares)]
        return [*changes, _totals(logits[real], labels[real])]
