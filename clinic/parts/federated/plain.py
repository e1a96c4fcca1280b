"""Federated averaging in plain NumPy, for any model: the oracle of this part's checks.

A model's weights are a list of arrays, and `gradient(weights, x, y)` returns a list like it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from helpers.federated.clients import Examples

Weights = list[np.ndarray]
OnData = Callable[[Weights, np.ndarray, np.ndarray], Weights]


def client_update(
    weights: Weights,
    x: np.ndarray,
    y: np.ndarray,
    gradient: OnData,
    learning_rate: float,
    batch_size: int,
    epochs: int,
) -> Weights:
    """The weights after `epochs` of gradient descent on one client's batches, in order."""
    for _ in range(epochs):
        for at in range(0, len(y), batch_size):
            slopes = gradient(weights, x[at : at + batch_size], y[at : at + batch_size])
            weights = [w - learning_rate * s for w, s in zip(weights, slopes, strict=True)]
    return weights


def weighted_mean(models: Sequence[Weights], counts: Sequence[int]) -> Weights:
    """The mean of several models, array by array, each counting by its number of examples."""
    return [np.average(arrays, axis=0, weights=counts) for arrays in zip(*models, strict=True)]


def federated_round(weights: Weights, cohort: Sequence[Examples], train: OnData) -> Weights:
    """The server's next weights, after each client in `cohort` has run `train` from `weights`."""
    models = [train(weights, client["x"], client["y"]) for client in cohort]
    return weighted_mean(models, [len(client["y"]) for client in cohort])
