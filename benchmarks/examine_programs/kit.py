"""What the programs share. A program returns the arguments of `examine`, as a dict."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from helpers.backend import keras
from helpers.data import load_digits

Call = dict[str, Any]
Data = tuple[np.ndarray, np.ndarray]
BINARY, ONE_HOT = "binary_crossentropy", "categorical_crossentropy"
SPARSE, MISMATCH = "sparse_categorical_crossentropy", "output-loss-mismatch"
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])


def program(*causes: str) -> Callable[[Any], Any]:
    """Mark a program. One with causes takes `broken`, and is tried both broken and repaired."""

    def mark(function: Any) -> Any:
        function.causes = set(causes)
        return function

    return mark


def programs_in(*modules: ModuleType) -> Iterator[tuple[str, set[str], Callable[[], Call]]]:
    for module in modules:
        for function in (value for value in vars(module).values() if hasattr(value, "causes")):
            name = f"{module.__name__.rpartition('.')[2]}.{function.__name__}"
            if function.causes:
                yield f"{name}.broken", function.causes, partial(function, True)
                yield f"{name}.repaired", set(), partial(function, False)
            else:
                yield name, set(), function


def stack(layers: list[Any], optimizer: Any, loss: Any) -> keras.Model:
    model = keras.Sequential(layers)
    model.compile(optimizer, loss)
    return model


def mlp(widths: list[int], hidden: Any, last: Any, optimizer: Any, loss: Any, **more: Any) -> Any:
    layers = [keras.layers.Dense(width, hidden, **more) for width in widths[:-1]]
    return stack([*layers, keras.layers.Dense(widths[-1], last, **more)], optimizer, loss)


def digits(count: int = 2000, shape: tuple[int, ...] = (196,)) -> Data:
    """Shuffled digits at half size, from 0 to 1."""
    x, y = load_digits()
    rows = np.random.default_rng(0).permutation(len(x))[:count]
    return x[rows].reshape(-1, 14, 2, 14, 2).mean((2, 4)).reshape(-1, *shape), y[rows]


def blobs(count: int = 600, classes: int = 3, columns: int = 4, noise: float = 0.6) -> Data:
    rng = np.random.default_rng(1)
    y = rng.integers(classes, size=count)
    return rng.normal(size=(classes, columns))[y] + rng.normal(0, noise, (count, columns)), y


def table(count: int = 600, columns: int = 8, noise: float = 0.3) -> Data:
    """A regression with standard inputs and targets."""
    rng = np.random.default_rng(2)
    x = rng.normal(size=(count, columns))
    y = x @ rng.normal(size=columns) + np.abs(x[:, 0])
    return x, (y - y.mean()) / y.std() + rng.normal(0, noise, count)


def curve(function: Any, low: float, high: float, count: int = 500) -> Data:
    x = np.random.default_rng(3).uniform(low, high, (count, 1))
    return x, function(x)


def sentences(count: int = 1500, length: int = 12) -> Data:
    """Word ids, padded with 0. The label says whether low ids outnumber high ones."""
    rng = np.random.default_rng(4)
    x = rng.integers(1, 61, (count, length))
    x[np.arange(length) >= rng.integers(5, length + 1, (count, 1))] = 0
    return x, (((x > 0) & (x <= 30)).sum(1) > (x > 30).sum(1)).astype(int)


def one_hot(y: np.ndarray) -> np.ndarray:
    return np.eye(y.max() + 1)[y]
