"""Read clients' inputs and targets, or say what is wrong with them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from helpers.federated.clients import Clients

GROUP_BYTES = 32 * 2**20


class Loaded(NamedTuple):
    """One client's examples, in memory."""

    id: str
    x: np.ndarray  # float32 [examples, ...]
    y: np.ndarray  # [examples, ...]


def read_client(clients: Clients, client_id: str, features: tuple[str, str]) -> Loaded:
    if client_id not in clients:
        example = f" Ids look like {next(iter(clients))!r}." if clients else ""
        raise KeyError(f"There is no client {client_id!r} among these {len(clients)}.{example}")
    examples, who = clients[client_id], f"Client '{client_id}'"
    if not all(name in examples for name in features):
        raise ValueError(
            f"{who} has the features {list(examples)}, not {list(features)}. "
            "Name the input and the label with features=(..., ...)."
        )
    x, y = (np.atleast_1d(examples[name]) for name in features)
    if len(x) != len(y):
        raise ValueError(f"{who} has {len(x)} inputs but {len(y)} labels.")
    if not len(y):
        raise ValueError(f"{who} has no examples. Leave it out of the population.")
    for what, values in [("inputs", x), ("labels", y)]:
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{who} has {what} of type {values.dtype}, which are not numbers.")
    return Loaded(client_id, x.astype(np.float32, copy=False), y)


def read_groups(
    clients: Clients, ids: Iterable[str], features: tuple[str, str]
) -> Iterator[list[Loaded]]:
    """Read clients some tens of megabytes at a time, so that any number fits in memory."""
    group: list[Loaded] = []
    size = 0
    for client_id in ids:
        group.append(read_client(clients, client_id, features))
        size += group[-1].x.nbytes
        if size >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
