"""Time a round of FedAvg beside TensorFlow Federated and Apple's pfl, and print it as Markdown.

pfl needs an environment of its own, on Python 3.12:

    python3.12 -m venv pfl-env && pfl-env/bin/pip install "pfl[tf]==0.6.*" setuptools "numpy<2.6"
    python benchmarks/federated.py --pfl-python pfl-env/bin/python
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from helpers.backend import keras, tf
from helpers.federated import FedAvg, digit_clients, partition_iid, pool, sample_clients, start_tff

COHORT, BATCH, RATE, ROUNDS, WARM_UP = 10, 20, 0.1, 23, 3
# Each layer is the name of its class and its arguments, so that pfl's side can build it too.
Layers = list[tuple[str, dict[str, Any]]]
HIDDEN = ("Dense", {"units": 200, "activation": "relu"})
LOGITS = ("Dense", {"units": 10})
MODELS: dict[str, Layers] = {
    "softmax": [LOGITS],
    "784-200-200-10": [HIDDEN, HIDDEN, LOGITS],
    "convolutional": [
        ("Reshape", {"target_shape": (28, 28, 1)}),
        ("Conv2D", {"filters": 8, "kernel_size": 3, "activation": "relu"}),
        ("MaxPooling2D", {}),
        ("Conv2D", {"filters": 16, "kernel_size": 3, "activation": "relu"}),
        ("MaxPooling2D", {}),
        ("Flatten", {}),
        LOGITS,
    ],
}


class Run(NamedTuple):
    engine: str
    times: list[float]
    accuracy: float

    @property
    def seconds(self) -> float:
        return float(np.median(self.times[WARM_UP:]))


def make_model(layers: Layers) -> Any:
    keras.utils.set_random_seed(0)
    made = [getattr(keras.layers, kind)(**options) for kind, options in layers]
    return keras.Sequential([keras.Input((784,)), *made])


class Trainer:
    """Rounds of `step(state, cohort) -> state`, each timed with the drawing of its cohort."""

    def __init__(self, step: Callable[[Any, list[str]], Any], state: Any, ids: list[str]) -> None:
        self.step, self.state, self.ids = step, state, ids
        self.times: list[float] = []

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            started = time.perf_counter()
            self.state = self.step(self.state, sample_clients(self.ids, COHORT, len(self.times)))
            self.times.append(time.perf_counter() - started)


def trainer_of(process: FedAvg, ids: list[str]) -> Trainer:
    return Trainer(lambda state, cohort: process.next(state, cohort)[0], process.initialize(), ids)


def run_ours(engine: str, model: Any, clients: Any) -> Run:
    process = FedAvg(model, clients, RATE, BATCH)
    trainer = trainer_of(process, list(clients))
    trainer.run(ROUNDS)
    return Run(engine, trainer.times, process.evaluate(trainer.state)["accuracy"])


def run_tff(layers: Layers, clients: Any) -> Run:
    tff = start_tff()
    datasets = {
        name: tf.data.Dataset.from_tensor_slices((own["x"], own["y"])).batch(BATCH)
        for name, own in clients.items()
    }
    process = tff.learning.algorithms.build_weighted_fed_avg(
        lambda: tff.learning.models.from_keras_model(
            make_model(layers),
            loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            input_spec=next(iter(datasets.values())).element_spec,
        ),
        tff.learning.optimizers.build_sgdm(RATE),
    )
    trainer = Trainer(
        lambda state, cohort: process.next(state, [datasets[name] for name in cohort]).state,
        process.initialize(),
        list(clients),
    )
    trainer.run(ROUNDS)
    model = make_model(layers)
    process.get_model_weights(trainer.state).assign_weights_to(model)
    judge = FedAvg(model, clients)
    accuracy = judge.evaluate(judge.initialize())["accuracy"]
    return Run(f"TFF {tff.__version__}", trainer.times, accuracy)


def run_pfl(layers: Layers, clients: Any, python: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clients.npz")
        x, y = (np.stack([own[name] for own in clients.values()]) for name in "xy")
        np.savez(path, x=x, y=y)
        script = Path(__file__).with_name("federated_pfl.py")
        command = [python, script, path, COHORT, BATCH, RATE, ROUNDS, json.dumps(layers)]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"pfl failed under {python}:\n{done.stderr[-2000:]}")
    return Run(*json.loads(done.stdout.splitlines()[-1]))


def speed_rows(clients: Any, pfl_python: str | None) -> list[str]:
    rows = []
    for name, layers in MODELS.items():
        dense = all(kind == "Dense" for kind, _ in layers)
        ours = run_ours(
            f"`FedAvg`, {'in NumPy' if dense else 'as a graph'}", make_model(layers), clients
        )
        runs = [ours]
        if dense:  # Nesting the model keeps it off the NumPy path.
            nested = keras.Sequential([keras.Input((784,)), make_model(layers)])
            runs.append(run_ours("`FedAvg`, as a graph", nested, clients))
        if find_spec("tensorflow_federated"):
            runs.append(run_tff(layers, clients))
        if pfl_python:
            runs.append(run_pfl(layers, clients, pfl_python))
        rows += [
            f"| {name} | {run.engine} | {run.seconds:.4f} | {run.accuracy:.0%} "
            f"| {run.seconds / ours.seconds:.1f} |"
            for run in runs
        ]
    return rows


def arithmetic_share(clients: Any) -> float:
    """The share of a 784-200-200-10 round that its unavoidable matrix products take alone."""
    model = make_model(MODELS["784-200-200-10"])
    trainer, bare = trainer_of(FedAvg(model, clients, RATE, BATCH), list(clients)), []
    kernels = model.get_weights()[::2]
    rows = {width: np.ones((100 * COHORT, width), np.float32) for width in (784, 200, 10)}
    for _ in range(ROUNDS):  # in turn, so that both meet the same load
        trainer.run(1)
        started = time.perf_counter()
        for depth, kernel in enumerate(kernels):
            inputs, slopes = (rows[width] for width in kernel.shape)
            np.matmul(inputs, kernel)  # forward
            np.matmul(inputs.T, slopes)  # the kernel's gradient
            if depth:
                np.matmul(slopes, kernel.T)  # backward
        bare.append(time.perf_counter() - started)
    return float(np.median(bare) / np.median(trainer.times))


def scale_rows(clients: Any) -> list[str]:
    trainers, held = [], list(clients.values())
    for size in (100, 10_000):
        population = {f"{k:05}": held[k % len(held)] for k in range(size)}
        process = FedAvg(make_model(MODELS["softmax"]), population, RATE)
        trainers.append(trainer_of(process, list(population)))
    for trainer in trainers * 200:  # in turn, so that both meet the same load
        trainer.run(1)
    slowdown = float(np.median(trainers[1].times) / np.median(trainers[0].times))
    before = psutil.Process().memory_info().rss
    trainers[1].run(1000)
    growth = (psutil.Process().memory_info().rss - before) / 1e6
    return [
        f"| A softmax round among 10,000 clients, against one among 100 | {slowdown:.2f}× |",
        f"| Change in resident memory over 1,000 such rounds | {growth:+.1f} MB |",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pfl-python", help="the Python of an environment that has pfl[tf]")
    args = parser.parse_args()
    clients = partition_iid(pool(digit_clients()[0]), 40)
    lines = [
        "## Federated averaging",
        "",
        f"A round is {COHORT} clients of 100 digits, each training one epoch in batches of "
        f"{BATCH}. Times are medians of {ROUNDS - WARM_UP} rounds, after {WARM_UP} to warm up. "
        "The accuracy, on all the clients at the end, shows that each engine did the work. The "
        "convolutional network has two 3×3 layers of 8 and 16 filters, each with pooling. "
        f"`FedAvg` and TFF run on TensorFlow {tf.__version__}, TFF through `start_tff` with its "
        "datasets built beforehand. pfl runs in an environment of its own: `python "
        "benchmarks/federated.py --help` says how to make one and pass it as `--pfl-python`.",
        "",
        "| Model | Engine | Seconds per round | Accuracy | Times as long as `FedAvg` |",
        "|---|---|--:|--:|--:|",
        *speed_rows(clients, args.pfl_python),
        "",
        "What `FedAvg` saves is the overhead of handling each client, so the more arithmetic a "
        "model needs, the less it gains. Only plain stacks of dense layers train in NumPy; every "
        "other model runs as a graph, on the same TensorFlow kernels as its peers.",
        "",
        "| `FedAvg` | Measured |",
        "|---|--:|",
        "| Share of a 784-200-200-10 round that its matrix products take, timed alone "
        f"| {arithmetic_share(clients):.0%} |",
        *scale_rows(clients),
    ]
    print("\n".join(lines))


if __name__ == "__main__":
    main()
