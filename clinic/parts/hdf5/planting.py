"""Lesson 05's patient: real digits in clients, with faults planted from a seed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from helpers.data import load_digits

CLIENTS, TEST_DIGITS = 20, 500
VICTIMS = {"rescaled": 1, "inverted": 3, "unwritten": 3, "copied": 2, "leaked": 4}

Federated = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True, repr=False)
class Patient:
    """Training clients and a test set, with the secret of what was done to them."""

    train: Federated  # "x": float32 [n, 28, 28], "y": int32 [n]
    test: dict[str, np.ndarray]
    unseen: dict[str, np.ndarray]  # digits that no fault can touch, for an honest score
    faults: dict[str, list[str]]  # the clients that have each

    def mark(self, diagnosis: Mapping[str, Iterable[str]]) -> None:
        """Say how near a diagnosis, from fault to client ids, is. Gives no id away."""
        _refuse_unknown(diagnosis)
        if not any(diagnosis.values()):
            print("Nothing named yet. Put client ids in the lists, and run this cell again.")
            return
        for fault, ids in diagnosis.items():
            named, true = {ids} if isinstance(ids, str) else set(ids), set(self.faults[fault])
            verdict = "right" if named == true else f"found {len(named & true)} of {len(true)}"
            if named - true:
                verdict += f"; wrongly accused: {', '.join(map(str, named - true))}"
            print(f"{fault}: {verdict}")


def plant_faults(seed: int, faults: Iterable[str] = tuple(VICTIMS)) -> Patient:
    """Deal digits to 20 clients of unequal size and label mix, and plant `faults` in some.

    For one seed the healthy data and the victims of each fault are the same, whichever are planted.
    """
    _refuse_unknown(faults := list(faults))
    rng = np.random.default_rng(seed)
    images, labels = load_digits()
    free = np.ones(len(labels), bool)

    def deal(size: int, taste: np.ndarray) -> dict[str, np.ndarray]:
        chances = free * taste[labels]
        rows = rng.choice(len(labels), size, replace=False, p=chances / chances.sum())
        free[rows] = False
        return {"x": images[rows], "y": labels[rows]}

    test, unseen = deal(TEST_DIGITS, np.ones(10)), deal(2000, np.ones(10))
    train = {
        f"c{i:02d}": deal(int(rng.integers(40, 81)), rng.dirichlet(np.full(10, 2.0)))
        for i in range(CLIENTS)
    }
    spare = rng.permutation(list(train)).tolist()
    victims = {fault: sorted(spare.pop() for _ in range(n)) for fault, n in VICTIMS.items()}
    planted = {fault: ids if fault in faults else [] for fault, ids in victims.items()}

    def mix_in(client: str, source: dict[str, np.ndarray], rows: slice) -> None:
        for name, values in train[client].items():
            joined = np.concatenate([values, source[name][rows]])
            train[client][name] = joined[np.random.default_rng(seed).permutation(len(joined))]

    for client in planted["rescaled"]:
        train[client]["x"] *= 255
    for client in planted["inverted"]:
        train[client]["x"] = 1 - train[client]["x"]
    for client in planted["unwritten"]:
        for values in train[client].values():
            values[len(values) // 3 :] = 0
    if planted["copied"]:
        source, copy = planted["copied"]
        mix_in(copy, train[source], slice(25))
    for k, client in enumerate(planted["leaked"]):
        mix_in(client, test, slice(75 * k, 75 * (k + 1)))
    return Patient(train, test, unseen, planted)


def _refuse_unknown(faults: Iterable[str]) -> None:
    for fault in faults:
        if fault not in VICTIMS:
            raise ValueError(f"There is no fault {fault!r}. Choose from {list(VICTIMS)}.")
