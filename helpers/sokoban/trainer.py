"""The self-play loop: make levels, search them, learn from what the search found."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from helpers.backend import keras, tf
from helpers.sokoban._archive import read_archive, write_archive
from helpers.sokoban._compiled.generator import generate_grids
from helpers.sokoban._compiled.grids import unpack
from helpers.sokoban.agent import Agent, assign, named_weights, network_from, require_storable
from helpers.sokoban.learner import Learner, Loss, self_play_loss
from helpers.sokoban.samples import FIELDS, ReplayBuffer, Samples, make_samples
from helpers.sokoban.search import Evaluate, Game, search

GAMES, BUDGET = 256, 100  # a round's games, and the evaluations that each may use
STEPS, BATCH = 64, 128  # a round's gradient steps, and the samples in each
AVERAGING = 0.5  # the share of the agent's weights that a round leaves as they were
FRONTIER = 0.8  # Levels grow harder while the search solves more than this share.
FEWEST_PULLS, FIRST_PULLS, MOST_PULLS, MOST_CANDIDATES = 4.0, 6.0, 30, 12


def frontier_levels(evaluate: Evaluate, difficulty: float, seed: int) -> np.ndarray:
    """A round's grids. Up to 30, `difficulty` is how many times the boxes are pulled.

    More pulls would add little, so each further 30 makes one more candidate for every game, and
    the game gets the candidate that the network values least.
    """
    candidates = int(np.ceil(difficulty / MOST_PULLS))
    grids = generate_grids(GAMES * candidates, seed, min(int(difficulty), MOST_PULLS))
    if candidates == 1:
        return grids
    values = np.stack([evaluate(unpack(part))[1] for part in np.split(grids, candidates)])
    return grids[values.argmin(axis=0) * GAMES + np.arange(GAMES)]


class Trainer:
    """Trains a `build_network` in place, round by round. `agent` has its weights' running average.

    Each round is a function of `seed`, the round's number and the state that `save` keeps.
    `make_levels`, `search`, `make_samples` and `loss` replace those stages with your own.
    """

    def __init__(
        self,
        network: keras.Model,
        seed: int = 0,
        *,
        make_levels: Callable[[Evaluate, float, int], np.ndarray] = frontier_levels,
        search: Callable[[Evaluate, np.ndarray, int], list[Game]] = search,
        make_samples: Callable[[Sequence[Game], np.random.Generator], Samples] = make_samples,
        loss: Loss = self_play_loss,
    ) -> None:
        require_storable(network)
        self.network, self.seed = network, seed
        given = dict(make_levels=make_levels, search=search, make_samples=make_samples, loss=loss)
        usual = Trainer.__init__.__kwdefaults__ or {}
        self._replaced = [name for name, stage in given.items() if stage is not usual[name]]
        self.agent = Agent(keras.models.clone_model(network))
        self.agent.network.set_weights(network.get_weights())
        self.buffer = ReplayBuffer()
        self.difficulty = FIRST_PULLS
        self.history: list[dict[str, float]] = []
        self._make_levels, self._search, self._make_samples = make_levels, search, make_samples
        self._learner = Learner(network, loss)

    def run_round(self, rate: float = 1.0) -> dict[str, float]:
        """Play 256 games and take 64 steps at `rate` times the full learning rate.

        Returns the round's metrics, which are also appended to `history`.
        """
        number = len(self.history) + 1
        play_rng, batch_rng = np.random.default_rng([self.seed, number]).spawn(2)
        # The games use the agent and the steps use earlier rounds' samples, so both run at once.
        with ThreadPoolExecutor(1) as pool:
            playing = pool.submit(self._play, play_rng)
            losses = [
                self._learner.step(self.buffer.draw(BATCH, batch_rng), rate)
                for _ in range(STEPS if len(self.buffer) else 0)
            ]
            games, samples = playing.result()
        self.buffer.add(samples)
        pairs = zip(self.agent.network.get_weights(), self.network.get_weights(), strict=True)
        kept = min(AVERAGING, number / 20)  # The first weights are not worth keeping.
        self.agent.network.set_weights([kept * old + (1 - kept) * new for old, new in pairs])

        pushes = [len(game.pushes) for game in games if game.path]
        solved = len(pushes) / len(games)
        metrics = {
            "round": number,
            "difficulty": self.difficulty,
            "solved": solved,
            "pushes": sum(pushes) / max(len(pushes), 1),
            "evaluations": sum(game.evaluations for game in games),
            "samples": self.buffer.added,
        }
        for name in losses[0] if losses else ():
            metrics[f"{name}_loss"] = sum(terms[name] for terms in losses) / len(losses)
        harder = self.difficulty * (1 + 2 * (solved - FRONTIER))  # 2% for each point over
        self.difficulty = min(max(harder, FEWEST_PULLS), MOST_PULLS * MOST_CANDIDATES)
        self.history.append(metrics)
        return metrics

    def _play(self, rng: np.random.Generator) -> tuple[list[Game], Samples]:
        starts = self._make_levels(self.agent, self.difficulty, int(rng.integers(2**31)))
        games = self._search(self.agent, starts, BUDGET)
        return games, self._make_samples(games, rng)

    def save(self, path: str | Path) -> None:
        """Write a checkpoint, atomically: both sets of weights, the optimiser and the buffer."""
        progress = {"seed": self.seed, "difficulty": self.difficulty, "history": self.history}
        progress |= {"samples": self.buffer.added, "replaced": self._replaced}
        arrays = self._variables() | {f"buffer/{n}": a for n, a in self.buffer.samples.items()}
        write_archive(path, "checkpoint", {"progress": np.array(json.dumps(progress)), **arrays})

    @classmethod
    def load(cls, path: str | Path, **stages: Any) -> "Trainer":
        """A trainer that goes on exactly as the one that saved this checkpoint would have.

        A checkpoint holds no code, so pass again any stage that the run had replaced.
        """
        with read_archive(path, "checkpoint") as arrays:
            progress = json.loads(str(arrays["progress"]))
            weights = {n.split("/", 1)[1]: a for n, a in arrays.items() if n.startswith("network/")}
            trainer = cls(network_from(weights), progress["seed"], **stages)
            assign(trainer._variables(), arrays)
            trainer.difficulty, trainer.history = progress["difficulty"], progress["history"]
            if progress["samples"]:
                trainer.buffer.add({name: arrays[f"buffer/{name}"] for name in FIELDS})
            trainer.buffer.added = progress["samples"]
        if missing := [name for name in progress.get("replaced", []) if name not in stages]:
            again = ", ".join(f"{name}=..." for name in missing)
            raise ValueError(f"{path} had stages of its own. Use Trainer.load(path, {again}).")
        return trainer

    def _variables(self) -> dict[str, tf.Variable]:
        folders = {
            "network/": named_weights(self.network),
            "agent/": named_weights(self.agent.network),
            "optimiser/": self._learner.state,
        }
        return {folder + name: v for folder, held in folders.items() for name, v in held.items()}


def cooling(progress: float) -> float:
    """The learning rate's share at `progress` (0 to 1) through a run: full, then falling."""
    return min(max(2 * (1 - progress), 0.02), 1.0)
