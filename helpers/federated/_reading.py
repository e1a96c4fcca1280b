"""Read clients' inputs, targets and sample weights, or say what is wrong with them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from helpers.federated.clients import Clients, arrays_in, map_arrays

GROUP_BYTES = 32 * 2**20


class Loaded(NamedTuple):
    """One client's examples, in memory."""

    id: str
    x: Any  # [examples, ...], or a list or a dict of such arrays
    y: np.ndarray  # [examples, ...]
    sample_weight: np.ndarray | None  # [examples] or [examples, steps]
    layout: str  # Clients with the same layout can share a batch.


class Job(NamedTuple):
    """One client's work in one round."""

    client: Loaded
    order: np.ndarray  # [epochs, examples], rows in the order of training
    batch_size: int  # at most the number of examples
    weight: float | None  # in the server's sum; None for its number of targets that are not masked
    rng: np.random.Generator  # for dropout


def _as_input(values: np.ndarray) -> np.ndarray:
    """Float32, except for whole numbers that it would round, such as large ids."""
    large = values.dtype.kind in "iu" and max(int(values.max()), -int(values.min())) > 2**24
    return values.astype(np.int64 if large else np.float32, copy=False)


def read_client(clients: Clients, client_id: str, features: tuple[Any, ...]) -> Loaded:
    if client_id not in clients:
        example = f" Ids look like {next(iter(clients))!r}." if clients else ""
        raise KeyError(f"There is no client {client_id!r} among these {len(clients)}.{example}")
    examples, who = clients[client_id], f"Client '{client_id}'"
    inputs, target, weight = (*features, "sample_weight")[:3]
    names = [name for name in np.hstack(features).tolist() if name is not None]
    if not all(name in examples for name in names):
        raise ValueError(
            f"{who} has the features {list(examples)}, not {names}. "
            "Name the input and the label with features=(..., ...)."
        )
    unread = set(examples) - {*names, weight} if len(features) == 2 else ()
    if suspects := [name for name in unread if str(name).endswith(("weight", "weights"))]:
        raise ValueError(
            f"{who} has a feature {suspects[0]!r}. If these are sample weights, add that name to "
            "features=(..., ...) as a third. If they are not, add None."
        )
    x = examples[inputs] if isinstance(inputs, str) else [np.asarray(examples[n]) for n in inputs]
    x, y = map_arrays(np.atleast_1d, x), np.atleast_1d(examples[target])
    weights = np.array(examples[weight], np.float32, ndmin=1) if weight in list(examples) else None
    if not len(y):
        raise ValueError(f"{who} has no examples. Leave it out of the population.")
    for what, values in [*(("inputs", array) for array in arrays_in(x)), ("labels", y)]:
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{who} has {what} of type {values.dtype}, which are not numbers.")
        if len(values) != len(y):
            hint = " A list of arrays means one array for each input." if type(x) is list else ""
            raise ValueError(f"{who} has {len(values)} inputs but {len(y)} labels.{hint}")
    if weights is not None and not (len(weights) == len(y) and (weights >= 0).all()):
        raise ValueError(f"{who} needs a sample weight of 0 or more for each of {len(y)} examples.")
    if weights is not None and weights.size == len(y):
        weights = weights.ravel()
    x = map_arrays(_as_input, x)
    shapes = map_arrays(lambda a: (a.shape[1:], a.dtype.char), x), y[0].size
    return Loaded(client_id, x, y, weights, f"{shapes} {weights is None or weights.shape[1:]}")


def read_groups(
    clients: Clients, ids: Iterable[str], features: tuple[Any, ...]
) -> Iterator[list[Loaded]]:
    """Read clients in groups of one layout and of about 32 MB, so that any number fits."""
    group: list[Loaded] = []
    size = 0
    for client_id in ids:
        client = read_client(clients, client_id, features)
        if group and (size >= GROUP_BYTES or client.layout != group[0].layout):
            yield group
            group, size = [], 0
        group.append(client)
        size += sum(array.nbytes for array in arrays_in(client.x))
    if group:
        yield group
