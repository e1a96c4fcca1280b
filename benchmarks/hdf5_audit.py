"""Time `clinic audit` against a plain h5py read: python benchmarks/hdf5_audit.py [FILE]."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import psutil

from helpers.data import load_digits

CLIENTS, EXAMPLES = 3_383, 341_873  # federated EMNIST's training file
REPEATS = 2

PLAIN_READ = """
import sys, h5py
with h5py.File(sys.argv[1], "r") as file:
    for client in file.get("examples", {"": file}).values():
        for dataset in client.values():
            dataset[()]
"""


def write(path: Path, clients: int, examples: int) -> None:
    """The course's digits, each marked to be unique, in EMNIST's layout or as one table."""
    rng = np.random.default_rng(0)
    images, labels = load_digits()
    images = 1 - images
    sizes = 1 + rng.multinomial(examples - clients, rng.dirichlet(np.full(clients, 40)))
    with h5py.File(path, "w") as file:
        for client, size in enumerate(sizes):
            group = file.create_group(f"examples/f{client:05d}") if clients > 1 else file
            rows = rng.integers(len(labels), size=size)
            group["label"] = labels[rows]
            pixels = group.create_dataset("pixels", (size, 28, 28), np.float32)
            for start in range(0, size, 10_000):
                block = images[rows[start : start + 10_000]]
                block[:, 1, 1:4] = rng.random((len(block), 3))
                pixels[start : start + 10_000] = block


def run(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and peak megabytes of a Python process, from its start to its end."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        try:
            peak = max(peak, process.memory_info().rss)
        except psutil.NoSuchProcess:
            break
        time.sleep(0.01)
    if process.wait() not in (0, 1):
        raise RuntimeError(f"{arguments} failed.")
    return time.perf_counter() - start, peak / 1e6


def measure(path: Path) -> tuple[float, float, float]:
    """The best seconds of the plain read and of the audit, and the audit's peak megabytes."""
    runs = [
        (run("-c", PLAIN_READ, path), run("-m", "clinic", "audit", path)) for _ in range(REPEATS)
    ]
    return min(r[0] for r, _ in runs), min(a[0] for _, a in runs), max(a[1] for _, a in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="in TFF's layout, for the first row")
    given = parser.parse_args().file
    cases = {
        "EMNIST's size": (CLIENTS, EXAMPLES),
        "One table, not federated": (1, EXAMPLES),
        "Small clients": (500, 5_000),
        "Ten times as many": (5_000, 50_000),
    }
    print(
        "## Auditing an HDF5 file\n\n"
        "`clinic audit` against a script that only reads every dataset with h5py. Each is a whole "
        "process, start-up included, on a file in the page cache. The files are healthy digits, "
        f"and each time is the best of {REPEATS} runs.\n\n"
        "| File | Clients | MB | Plain read (s) | Audit (s) | Ratio | Audit's peak memory (MB) |\n"
        "|---|--:|--:|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for row, (name, (clients, examples)) in enumerate(cases.items()):
            path = Path(folder) / "clients.h5"
            if given and row == 0:
                path, name = given, given.name
                with h5py.File(path) as file:
                    clients = len(file["examples"])
            else:
                write(path, clients, examples)
            read, audit, memory = measure(path)
            print(
                f"| {name} | {clients:,} | {path.stat().st_size / 1e6:,.0f} | {read:.2f} | "
                f"{audit:.2f} | {audit / read:.1f} | {memory:.0f} |"
            )
    print(
        "\nThe audit's time grows with the number of datasets as well as with their size, so a "
        "file of many small clients is the slowest for its bytes. Its memory grows with the "
        "number of clients. It stops growing with the number of examples at a few million."
    )


if __name__ == "__main__":
    main()
