"""A training run in a folder: progress, metrics, checkpoints, and resuming."""

import json
import signal
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tqdm.auto import tqdm

from helpers.sokoban._compiled.generator import generate_grids
from helpers.sokoban.network import build_network
from helpers.sokoban.search import search
from helpers.sokoban.trainer import Trainer, cooling

DEFAULTS = {"channels": 16, "blocks": 4, "seed": 0}
SAVE_EVERY = 30  # seconds
TEST_EVERY = 10  # rounds
HELD_OUT_SEED = 2**31  # Self-play draws its levels' seeds from below this.


def train(
    folder: Path, minutes: float | None = None, rounds: int | None = None, **settings: int
) -> Trainer:
    """Train for `minutes` more, or until round `rounds`. `settings` are those of `DEFAULTS`.

    Ctrl-C ends the round, saves, and then raises KeyboardInterrupt.
    """
    began = time.monotonic()
    with _locked(folder):
        trainer = _open(folder, settings)
        _run(trainer, folder, began, minutes, rounds)
    return trainer


def _run(
    trainer: Trainer, folder: Path, began: float, minutes: float | None, rounds: int | None
) -> None:
    metrics_file = folder / "metrics.jsonl"
    # A killed run may have logged rounds that its last checkpoint does not have.
    metrics_file.write_text("".join(json.dumps(row) + "\n" for row in trainer.history))
    held_out = generate_grids(256, HELD_OUT_SEED, pulls=30)

    def progress() -> float:
        if minutes is not None:
            return (time.monotonic() - began) / (60 * minutes)
        return len(trainer.history) / (rounds or 1)

    def save() -> float:
        trainer.save(folder / "checkpoint.npz")
        trainer.agent.save(folder / "agent.npz")
        return time.monotonic()

    saved, shown = -float("inf"), ""
    bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {elapsed} {desc}")
    with _deferred_interrupt() as interrupted, bar:
        finished = minutes is None and progress() >= 1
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
                saved = save()
        save()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other runs out. SQLite's lock works on every system, and ends with a killed process."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".lock").touch()
    with closing(sqlite3.connect(folder / ".lock", timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise ValueError(
                f"Another run is training in {folder} ({error}). Stop it, or choose another folder."
            ) from None
        yield


def _open(folder: Path, settings: dict[str, int]) -> Trainer:
    """The folder's run, or a new one."""
    if not (folder / "checkpoint.npz").exists():
        if (folder / "agent.npz").exists():
            raise ValueError(
                f"{folder} holds an agent.npz but no checkpoint.npz to resume from. "
                "Choose another folder, so that this agent is not overwritten."
            )
        settings = DEFAULTS | settings
        return Trainer(build_network(**settings), settings["seed"])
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
        raise KeyboardInterrupt
