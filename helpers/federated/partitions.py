"""Deal one dataset out to clients. No example is lost or repeated, and no client is empty.

`examples` maps feature names to arrays of equal length. Ids are padded with zeros, "00" to "99",
so that they sort as numbers do.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from helpers.federated._arguments import require_whole
from helpers.federated.clients import Examples, arrays_in, map_arrays

Partition = dict[str, dict[str, Any]]
RANGES = 10  # how many ranges real-valued targets are cut into


def _count(examples: Examples, num_clients: int, least_each: int = 1) -> int:
    """The number of examples, once it is known to be enough."""
    require_whole("num_clients", num_clients, least=1)
    lengths = map_arrays(len, dict(examples))
    if len(counts := set(map(len, arrays_in(dict(examples))))) != 1:
        raise ValueError(f"Every feature needs one row per example, but the lengths are {lengths}.")
    count = counts.pop()
    if count < num_clients * least_each:
        raise ValueError(f"{count} examples cannot give {num_clients} clients {least_each} each.")
    return count


def _labels(examples: Examples, label: str) -> np.ndarray:
    if label not in examples:
        raise ValueError(f"There is no feature {label!r} among {list(examples)}. Set label=...")
    labels = np.asarray(examples[label])
    if labels.size != len(labels):
        raise ValueError(f"{label!r} has shape {labels.shape}, but a label is one value.")
    return labels.ravel()


def _deal(examples: Examples, rows: Sequence[np.ndarray], rng: np.random.Generator) -> Partition:
    arrays = map_arrays(np.asarray, dict(examples))
    width = len(str(len(rows) - 1))
    return {
        f"{number:0{width}}": map_arrays(itemgetter(own), arrays)
        for number, own in enumerate(map(rng.permutation, rows))
    }


def partition_iid(examples: Examples, num_clients: int, seed: int = 0) -> Partition:
    """Equal clients, to within one example, each a random sample of the whole."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(_count(examples, num_clients))
    return _deal(examples, np.array_split(rows, num_clients), rng)


def partition_shards(
    examples: Examples, num_clients: int, shards: int = 2, seed: int = 0, *, label: str = "y"
) -> Partition:
    """Sort by label, cut into equal shards, and give each client `shards` of them at random."""
    require_whole("shards", shards, least=1)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(_count(examples, num_clients, shards))
    rows = rows[np.argsort(_labels(examples, label)[rows], kind="stable")]
    pieces = np.array_split(rows, num_clients * shards)
    dealt = rng.permutation(len(pieces)).reshape(num_clients, shards)
    return _deal(examples, [np.concatenate([pieces[k] for k in own]) for own in dealt], rng)


def _classes(labels: np.ndarray) -> np.ndarray:
    """A class for each label. Measurements, such as prices, are cut into equally full ranges."""
    values, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    fractions = labels.dtype.kind == "f" and (values != values.round()).any()
    if len(values) <= RANGES or not (fractions or counts.mean() < RANGES):
        return classes
    return ((counts.cumsum() - counts) * RANGES // len(labels))[classes]


def partition_dirichlet(
    examples: Examples, num_clients: int, alpha: float, seed: int = 0, *, label: str = "y"
) -> Partition:
    """Divide each label among the clients in shares drawn from a Dirichlet distribution.

    `alpha` of 100 is nearly IID; at 0.1 clients hold a few labels each and differ much in size.
    Real-valued targets are first cut into ten ranges. A client that would be empty takes one
    example from the largest.
    """
    if not 0 < alpha < np.inf:
        raise ValueError(f"alpha must be a finite number above 0, not {alpha}.")
    rng = np.random.default_rng(seed)
    owners = np.empty(_count(examples, num_clients), int)
    classes = _classes(_labels(examples, label))
    for value in np.unique(classes):
        shares = rng.dirichlet(np.full(num_clients, alpha))
        owners[classes == value] = rng.choice(num_clients, np.sum(classes == value), p=shares)
    for empty in np.setdiff1d(np.arange(num_clients), owners):
        owners[rng.choice(np.flatnonzero(owners == np.bincount(owners).argmax()))] = empty
    rows = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    return _deal(examples, rows, rng)


def partition_unequal(
    examples: Examples, num_clients: int, spread: float = 1.0, seed: int = 0
) -> Partition:
    """Random samples of the whole, of log-normal sizes. `spread` is the deviation of log size."""
    if not 0 <= spread < np.inf:
        raise ValueError(f"spread must be a finite number of 0 or more, not {spread}.")
    rng = np.random.default_rng(seed)
    count = _count(examples, num_clients)
    logs = rng.normal(0, spread, num_clients)
    running = np.cumsum(np.exp(logs - logs.max()))
    spare = np.round(running[:-1] / running[-1] * (count - num_clients)).astype(int)
    return _deal(examples, np.split(rng.permutation(count), spare + np.arange(1, num_clients)), rng)
