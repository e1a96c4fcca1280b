"""A training run in a folder: progress, metrics, checkpoints, and resuming."""

import json
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout
from tqdm.auto import tqdm

from helpers._atomic import write_atomically
from helpers.sokoban import build_network, generate_grids
from helpers.sokoban.search import search
from helpers.sokoban.trainer import Trainer, cooling

SAVE_EVERY = 30  # seconds
TEST_EVERY = 10  # rounds
HELD_OUT_SEED = 2**31  # Self-play draws its levels' seeds from below this.


def train(
    folder: Path, minutes: float | None = None, rounds: int | None = None, **settings: int
) -> Trainer:
    """Train for `minutes` more, or until round `rounds`. `settings` are those of `build_network`.

    Ctrl-C ends the round, saves, and then raises KeyboardInterrupt.
    """
    began, metrics_file = time.monotonic(), folder / "metrics.jsonl"

    def progress() -> float:
        if minutes is not None:
            return (time.monotonic() - began) / (60 * minutes)
        return len(trainer.history) / (rounds or 1)

    with _locked(folder), _deferred_interrupt() as interrupted:
        trainer, held_out = _open(folder, settings), generate_grids(256, HELD_OUT_SEED, pulls=30)
        # A killed run may have logged rounds that its last checkpoint does not have.
        write_atomically(metrics_file, "".join(json.dumps(row) + "\n" for row in trainer.history))
        saved, shown, finished = -float("inf"), "", minutes is None and progress() >= 1
        with tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {elapsed} {desc}") as bar:
            while not finished and not interrupted.is_set():
                metrics = trainer.run_round(cooling(progress()))
                finished = progress() >= 1
                if finished or metrics["round"] % TEST_EVERY == 1:
                    games = search(trainer.agent, held_out, budget=0)
                    metrics["held_out"] = sum(bool(game.path) for game in games) / len(games)
                    shown = f"the policy alone solves {metrics['held_out']:.0%} of held-out levels"
                with metrics_file.open("a") as file:
                    file.write(json.dumps(metrics) + "\n")
                bar.n = min(progress(), 1)
                bar.set_description_str(f"round {metrics['round']}  {shown}")
                if time.monotonic() - saved > SAVE_EVERY:
                    _save(trainer, folder)
                    saved = time.monotonic()
        _save(trainer, folder)
    return trainer


def _save(trainer: Trainer, folder: Path) -> None:
    trainer.save(folder / "checkpoint.npz")
    trainer.agent.save(folder / "agent.npz")


def _locked(folder: Path) -> AcquireReturnProxy:
    """Make the folder and keep other runs out. The lock also ends if the process is killed."""
    try:
        return FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another run is training in {folder}. Choose another folder.") from None


def _open(folder: Path, settings: dict[str, int]) -> Trainer:
    """The folder's run, or a new one."""
    if not (folder / "checkpoint.npz").exists():
        if (folder / "agent.npz").exists():
            raise ValueError(
                f"{folder} holds an agent.npz but no checkpoint.npz to resume from. "
                "Choose another folder, so that this agent is not overwritten."
            )
        return Trainer(build_network(**settings), settings.get("seed", 0))
    trainer = Trainer.load(folder / "checkpoint.npz")
    found = {
        "channels": trainer.network.get_layer("stem").filters,
        "blocks": sum(layer.name.endswith("_add") for layer in trainer.network.layers),
        "seed": trainer.seed,
    }
    for name, value in settings.items():
        if value != found[name]:
            raise ValueError(
                f"The run in {folder} has --{name} {found[name]}, not {value}. "
                "Leave the option out to resume it, or choose another folder."
            )
    return trainer


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn a first Ctrl-C into an event, and raise it after the block. A second acts at once."""
    interrupted = threading.Event()

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
    if interrupted.is_set():
        print("Stopped. The same command resumes from the last checkpoint.", file=sys.stderr)
        raise KeyboardInterrupt
