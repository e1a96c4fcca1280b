"""Checks on the arguments of the samplers, the partitions and FedAvg."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

RATE = ("a finite number of 0 or more", lambda value: _below(np.inf, value))
RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "learning_rate": RATE,
    "server_learning_rate": RATE,
    "server_momentum": ("from 0 to below 1", lambda value: _below(1, value)),
    "shuffle": ("True or False", lambda value: value in (True, False)),
    "weighting": ("'examples' or 'uniform'", lambda value: value in ("examples", "uniform")),
    "features": ("two or three names", lambda v: isinstance(v, tuple | list) and len(v) in (2, 3)),
}


def _below(limit: float, value: Any) -> bool:
    return hasattr(value, "__float__") and 0 <= float(value) < limit


def require_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def refuse_repeats(ids: Collection[Any], where: str) -> None:
    if len(set(ids)) < len(ids):
        [(repeated, times)] = Counter(ids).most_common(1)
        raise ValueError(f"Client '{repeated}' is in {where} {times} times. List each client once.")


def check_setting(name: str, value: Any) -> None:
    """Refuse a value that one of FedAvg's settings cannot take."""
    if value is None and name in ("batch_size", "learning_rate"):
        return
    if name in ("batch_size", "epochs", "seed"):
        require_whole(name, value, least=0 if name == "seed" else 1)
    elif name in RULES and not RULES[name][1](value):
        raise ValueError(f"{name} must be {RULES[name][0]}, not {value!r}.")


def weights_of(cohort: Iterable[str] | Mapping[str, float], weighting: str) -> dict[str, Any]:
    """The weight of each client in a cohort, or None for one that counts by its examples."""
    if isinstance(cohort, str):
        raise TypeError(f"A cohort is a list of ids. For one client, write [{cohort!r}].")
    if isinstance(cohort, Mapping):
        if bad := [name for name, weight in cohort.items() if not _below(np.inf, weight)]:
            raise ValueError(f"The weight of client '{bad[0]}' must be {RATE[0]}.")
        if weighting == "uniform":
            raise ValueError("The cohort has weights of its own. For 'uniform', pass list(cohort).")
        return {name: float(weight) for name, weight in cohort.items()}
    ids = sorted(cohort) if isinstance(cohort, set | frozenset) else list(cohort)
    if not all(isinstance(client_id, str | Real) for client_id in ids):
        raise TypeError("A cohort holds the ids of the clients, not their data as in TFF.")
    if not ids:
        raise ValueError("The cohort is empty, so it has no mean. Skip this round.")
    refuse_repeats(ids, "the cohort")
    return dict.fromkeys(ids, 1.0 if weighting == "uniform" else None)
