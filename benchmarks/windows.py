"""How fast `Windows` feeds shuffled batches, beside its peers and a plain copy of the bytes.

Needs about 4 GB of memory and 4 GB in the temporary folder.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from helpers.backend import keras, tf
from helpers.windows import Windows

ROWS, FEATURES, LENGTH, BATCH = 2_000_000, 50, 128, 512
ROUNDS = 5
FAST = 150  # batches a round


def make_series() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.random((ROWS, FEATURES), np.float32), rng.integers(0, 2, ROWS, np.int8)


def ours(x: np.ndarray, y: np.ndarray) -> Any:
    return Windows(x, y, LENGTH).dataset(BATCH, shuffle=True, seed=0)


def reported(x: np.ndarray, y: np.ndarray) -> Any:
    def windowed(values: np.ndarray) -> Any:
        rows = tf.data.Dataset.from_tensor_slices(values)
        return rows.window(LENGTH, 1, drop_remainder=True).flat_map(lambda w: w.batch(LENGTH))

    pairs = tf.data.Dataset.zip((windowed(x), windowed(y))).map(lambda w, ys: (w, ys[-1]))
    return pairs.batch(BATCH)


def utility(x: np.ndarray, y: np.ndarray) -> Any:
    return keras.utils.timeseries_dataset_from_array(
        x, y[LENGTH:], LENGTH, batch_size=BATCH, shuffle=True, seed=0
    )


def copy_windows(x: np.ndarray) -> Iterator[None]:
    buffer, rng = np.empty((BATCH, LENGTH, FEATURES), np.float32), np.random.default_rng(0)
    for _ in count():
        for place, start in enumerate(rng.integers(0, ROWS - LENGTH, BATCH).tolist()):
            buffer[place] = x[start : start + LENGTH]
        yield


def copy_block(x: np.ndarray) -> Iterator[None]:
    buffer, rng = np.empty((BATCH * LENGTH, FEATURES), np.float32), np.random.default_rng(0)
    for _ in count():
        buffer[:] = x[rng.integers(ROWS - len(buffer)) :][: len(buffer)]
        yield


def seconds_for(batches: Iterator[Any], number: int) -> float:
    began = time.perf_counter()
    assert sum(1 for _ in islice(batches, number)) == number
    return time.perf_counter() - began


def rate(way: Iterable[Any], number: int) -> float:
    """Windows a second over `number` batches, after start-up.

    The iterator ends with this call. Kept alive, it would read ahead while another way is timed.
    """
    batches = iter(way)
    seconds_for(batches, 1 + number // 10)
    return number * BATCH / seconds_for(batches, number)


def rates(ways: dict[str, tuple[Iterable[Any], int]]) -> dict[str, list[float]]:
    """Each way's rate in each round. They take turns, so that they share any disturbance."""
    rounds = [{name: rate(*way) for name, way in ways.items()} for _ in range(ROUNDS)]
    return {name: [found[name] for found in rounds] for name in ways}


def extra_megabytes() -> float:
    """In a fresh process: the most memory in use, beyond TensorFlow's own and the series."""
    list(tf.data.Dataset.range(2).map(lambda number: number + 1))
    process = psutil.Process()
    before = process.memory_info().rss
    x, y = make_series()
    most = max(process.memory_info().rss for _ in islice(ours(x, y), 1000))
    return (most - before - x.nbytes - y.nbytes) / 1e6


def waiting_shares(datasets: dict[str, tuple[Any, int]]) -> dict[str, float]:
    """The share of a step of `fit` that goes away when the batch is ready beforehand."""
    layers = keras.layers
    body = [layers.Conv1D(32, 5, activation="relu"), layers.GlobalAveragePooling1D()]
    model = keras.Sequential([keras.Input((LENGTH, FEATURES)), *body, layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy")

    def step_seconds(dataset: Any, steps: int) -> float:
        ends: list[float] = []
        clock = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter())
        )
        model.fit(dataset.take(steps), shuffle=False, verbose=0, callbacks=[clock])
        return float(np.diff(ends)[steps // 5 :].mean())

    shares = {}
    for name, (dataset, steps) in datasets.items():
        ready = dataset.take(1).cache().repeat()
        ratios = [step_seconds(ready, steps) / step_seconds(dataset, steps) for _ in range(3)]
        shares[name] = max(1 - median(ratios), 0)
    return shares


def main() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        extra = fresh.submit(extra_megabytes).result()
    x, y = make_series()
    dataset, batches, mapped = "`dataset()`", "`batches()`", "`dataset()`, 10 × the rows, mapped"
    copy, block = "one thread copying the same windows", "one thread copying one block of that size"
    slowest, keras_way = "the reported pipeline", "`timeseries_dataset_from_array`"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "series.float32"
        with path.open("wb") as file:
            for _ in range(10):
                x.tofile(file)
        on_disk = np.memmap(path, np.float32, "r", shape=(10 * ROWS, FEATURES))
        measured = rates(
            {
                slowest: (reported(x, y), 4),
                keras_way: (utility(x, y), 10),
                copy: (copy_windows(x), FAST),
                block: (copy_block(x), FAST),
                batches: (Windows(x, y, LENGTH).batches(BATCH, shuffle=True, seed=0), FAST),
                dataset: (ours(x, y), FAST),
                mapped: (ours(on_disk, np.tile(y, 10)), FAST),
            }
        )
        del on_disk
    waiting = waiting_shares({dataset: (ours(x, y), 25), keras_way: (utility(x, y), 15)})

    print(f"""## Sliding windows

{ROWS:,} rows of {FEATURES} float32 features, length {LENGTH}, batches of {BATCH}, shuffled, on
TensorFlow {tf.__version__}. The ways take turns for {ROUNDS} rounds, timed after start-up.
The reported pipeline is that of lesson 06, spared the cost of its shuffle buffer. Both
copies write into one reused buffer; `Windows` uses two threads and a new array for each batch. The
mapped file has {10 * x.nbytes / 1e9:.0f} GB and was just written, so it is read from the page cache
where memory allows.

| Way | Windows a second, median | Slowest and fastest round |
|---|--:|--:|""")
    for name, rounds in measured.items():
        print(f"| {name} | {median(rounds):,.0f} | {min(rounds):,.0f} to {max(rounds):,.0f} |")
    print("\n| Measure | Result |\n|---|--:|")
    peers = [(way, peer) for way in (batches, dataset) for peer in (copy, block)]
    for way, peer in [*peers, (dataset, keras_way), (dataset, slowest), (mapped, dataset)]:
        ratios = [a / b for a, b in zip(measured[way], measured[peer], strict=True)]
        print(f"| {way} ÷ {peer} | {median(ratios):.2f} |")
    print(f"| memory beyond TensorFlow and the series | {extra:.0f} MB |")
    for name, share in waiting.items():
        print(f"| share of `fit` spent waiting for {name} | {share:.0%} |")
    print("""
Each ratio is the median over the rounds. The limit is the memory: a shuffled batch is 512 copies
from scattered places, each of which starts cold, while one block is read in a single sweep. A
second thread wins much of that back, but only where a second core is free. `dataset()` also pays
for a call from TensorFlow into Python with each batch.

The model is one convolution of 32 filters, pooled. Waiting is the share of a training step that
goes away when one ready batch is repeated, so it includes the cores that the input takes.""")


if __name__ == "__main__":
    main()
