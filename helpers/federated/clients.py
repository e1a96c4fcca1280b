"""What a federated dataset is: a mapping from each client's id to its examples."""

from collections.abc import Mapping

import numpy as np

Examples = Mapping[str, np.ndarray]  # feature name -> an array with a row for each example
Clients = Mapping[str, Examples]  # client id -> that client's examples


def client_sizes(clients: Clients) -> dict[str, int]:
    """How many examples each client has. It reads every client, so keep the result."""
    return {name: len(next(iter(examples.values()))) for name, examples in clients.items()}


def pool(clients: Clients) -> dict[str, np.ndarray]:
    """Every client's examples, end to end: the reverse of a partition."""
    everyone = list(clients.values())
    if not everyone:
        raise ValueError("There are no clients to pool.")
    return {name: np.concatenate([client[name] for client in everyone]) for name in everyone[0]}
