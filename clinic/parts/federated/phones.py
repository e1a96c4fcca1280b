"""The data of lesson 13's patient, and the faults that can be planted in them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clinic.patients.dealing import Random

Data = tuple[dict[str, Any], dict[str, np.ndarray]]  # the phones, and the held-out digits


def _dealt(rows: list[np.ndarray], held_out: np.ndarray) -> Data:
    """A phone for each array of row numbers in the course's digits."""
    from helpers.data import load_digits  # This imports pandas, and every `check` loads this file.

    images, labels = load_digits()
    *phones, rest = ({"x": images[r].reshape(-1, 784), "y": labels[r]} for r in [*rows, held_out])
    return {f"phone{k:03}": phone for k, phone in enumerate(phones)}, rest


def sound_data(rng: Random) -> Data:
    """20 heavy users, who mostly write 0 to 6; 130 light ones; and 1,000 held-out digits."""
    test, train = np.split(np.arange(5000).reshape(10, -1), [100], axis=1)
    heavy = np.sort(rng.permutation(train[:7].ravel())[:2400]).reshape(-1, 40)
    light = np.setdiff1d(train, heavy).reshape(-1, 2)
    shards = [*np.split(rng.permutation(heavy), 20), *np.array_split(rng.permutation(light), 130)]
    return _dealt([shards[k].ravel() for k in rng.permutation(len(shards))], test.ravel())


def unseen_phones() -> Data:
    """24 phones for testing a script. The digits are real, so that a repair finds them sound."""
    sizes = Random(0).permutation([*range(17, 32, 2)] * 2 + [21, 25, 27, 29, 75, 93, 101, 119])
    *rows, rest = np.split(Random(1).permutation(5000), np.cumsum(sizes))
    return _dealt(list(map(np.sort, rows)), np.sort(rest[:700]))


def _plant(feature: str, change: Callable[..., Any], data: Data, rng: Random) -> Any:
    """Change one feature on two large phones, and on some others of any size."""
    phones, examples = dict(data[0]), 0
    largest = sorted(phones, key=lambda name: -len(phones[name]["y"]))[: len(phones) // 8]
    chosen = {*rng.permutation(largest)[:2].tolist(), *rng.permutation(list(phones))[:4].tolist()}
    picture = data[1]["x"][rng.randint(len(data[1]["x"]))][::-1]  # upside down
    for name in sorted(chosen):
        sound = phones[name][feature]
        phones[name] = phones[name] | {feature: change(sound, picture, rng)}
        examples += int((phones[name][feature] != sound).reshape(len(sound), -1).any(1).sum())
    return (phones, data[1]), {"phones": sorted(chosen), "wrong_in": feature, "examples": examples}


def _some_rows(x: np.ndarray, rng: Random) -> np.ndarray:
    """[examples, 1]: true from some row on, for between a third and two thirds of the rows."""
    return np.arange(len(x))[:, None] >= rng.randint(len(x) // 3, 2 * len(x) // 3)


shift_labels = partial(_plant, "y", lambda y, _, rng: (y + rng.randint(1, 10)) % 10)
invert_pixels = partial(_plant, "x", lambda x, _, rng: np.where(_some_rows(x, rng), 1 - x, x))
replace_pictures = partial(
    _plant, "x", lambda x, picture, rng: np.where(rng.permutation(_some_rows(x, rng)), picture, x)
)
