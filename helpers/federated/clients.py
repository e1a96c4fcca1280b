"""What a federated dataset is: a mapping from each client's id to its examples.

A feature is an array with a row for each example. As in Keras, the inputs of a model that has
several are a list or a dict of such arrays.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Examples = Mapping[str, Any]  # feature name -> feature
Clients = Mapping[str, Examples]  # client id -> that client's examples


def map_arrays(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply `function` to each array in `first`, and to the matching arrays of `others`."""
    if isinstance(first, Mapping):
        return {k: map_arrays(function, first[k], *(other[k] for other in others)) for k in first}
    if isinstance(first, list | tuple) and first and all(getattr(a, "ndim", 0) for a in first):
        return [function(*arrays) for arrays in zip(first, *others, strict=True)]
    return function(first, *others)


def arrays_in(features: Any) -> list[Any]:
    """Every array in a feature, or in a mapping of features."""
    arrays: list[Any] = []
    map_arrays(arrays.append, features)
    return arrays


def client_sizes(clients: Clients) -> dict[str, int]:
    """How many examples each client has. It reads every client, so keep the result."""
    return {name: len(arrays_in(examples)[0]) for name, examples in clients.items()}


def pool(clients: Clients) -> dict[str, Any]:
    """Every client's examples, end to end: the reverse of a partition."""
    if not clients:
        raise ValueError("There are no clients to pool.")
    return map_arrays(lambda *arrays: np.concatenate(arrays), *map(dict, clients.values()))
