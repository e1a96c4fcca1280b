"""The clients that lessons 01 to 03 train on: the course's digits, or any in EMNIST's layout."""

from collections import UserDict
from typing import Any

import numpy as np

from helpers.federated._reading import read_client
from helpers.federated.clients import Clients, Examples, pool
from helpers.federated.partitions import partition_shards


class _Digits(UserDict[str, Any]):
    """Some of the clients of `source`, each converted when it is asked for."""

    def __init__(self, source: Clients, ids: list[str]) -> None:
        self.data = dict.fromkeys(ids, source)

    def __getitem__(self, client_id: str) -> Examples:
        examples, who = self.data[client_id][client_id], f"Client '{client_id}'"
        emnist = "pixels" in examples
        names = ("pixels", "label") if emnist else ("x", "y")
        if not all(name in examples for name in names):
            raise ValueError(f"{who} has the features {list(examples)}, not {names}.")
        _, x, y, *_ = read_client({client_id: examples}, client_id, (*names, None))
        if x[0].size != 784 or not 0 <= x.min() <= x.max() <= 1:
            raise ValueError(
                f"{who} has examples of shape {x.shape[1:]}, from {x.min():g} to {x.max():g}. "
                "The lessons need 28 × 28 pixels from 0 to 1."
            )
        if y.size != len(y) or (y % 1).any():
            raise ValueError(f"{who} needs one whole number as each label.")
        return {"x": (1 - x if emnist else x).reshape(-1, 784), "y": y.ravel().astype(np.int32)}


def digit_clients(source: Clients | None = None, seed: int = 0) -> tuple[Clients, Examples]:
    """Clients to train on, and held-out examples, as "x" [n, 784] (ink is 1) and "y" [n].

    By default: 100 clients with two label shards of 20 digits each, and 1,000 digits held out.
    `source` may be clients with such "x" and "y", or with EMNIST's "pixels" (paper is 1) and
    "label". They are read lazily, and a fifth of them, 50 at most, are held out and pooled.
    """
    rng = np.random.default_rng(seed)
    if source is None:
        from helpers.data import load_digits  # This imports pandas.

        images, labels = load_digits()
        by_label = rng.permuted(np.arange(len(labels)).reshape(10, -1), axis=1)
        held_out, train = (
            {"x": images[rows].reshape(-1, 784), "y": labels[rows]}
            for rows in (by_label[:, :100].ravel(), by_label[:, 100:].ravel())
        )
        return partition_shards(train, 100, shards=2, seed=seed), held_out
    ids = list(source)
    if len(ids) < 5:
        raise ValueError(f"A fifth of the clients are held out, so {len(ids)} are too few.")
    held = [ids[k] for k in rng.permutation(len(ids))[: min(len(ids) // 5, 50)]]
    return _Digits(source, [i for i in ids if i not in held]), pool(_Digits(source, held))
