"""Self-play: that it learns, and that a run survives being stopped."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from filelock import FileLock

from clinic.cli import main
from helpers.backend import keras
from helpers.sokoban import (
    Agent,
    Trainer,
    build_network,
    generate_grids,
    generate_levels,
    load_agent,
    solve_rate,
)
from helpers.sokoban import trainer as trainer_module
from helpers.sokoban._compiled.grids import unpack
from helpers.sokoban.learner import Learner
from helpers.sokoban.samples import ReplayBuffer, make_samples
from helpers.sokoban.search import search
from helpers.sokoban.trainer import frontier_levels

TINY = ["--channels", "4", "--blocks", "1"]
IN_SMALL_ROUNDS = """
from clinic.cli import main
from helpers.sokoban import trainer
trainer.GAMES, trainer.STEPS = 16, 2
raise SystemExit(main())
"""


@pytest.fixture
def small_rounds(monkeypatch):
    monkeypatch.setattr(trainer_module, "GAMES", 16)
    monkeypatch.setattr(trainer_module, "STEPS", 2)
    monkeypatch.setattr(trainer_module, "ReplayBuffer", lambda: ReplayBuffer(150))


def train(folder, *options):
    return main(["sokoban", "train", "--out", str(folder), *options])


def rounds_logged(folder):
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["round"] for line in lines]


@pytest.mark.slow
def test_the_policy_learns_from_its_own_search():
    levels = generate_levels(100, seed=2**31, pulls=8)
    trainer = Trainer(build_network())
    before = solve_rate(levels, trainer.agent, 0)
    for _ in range(5):
        trainer.run_round()
    assert solve_rate(levels, trainer.agent, 0) > before + 0.3


def test_hard_rounds_choose_the_levels_that_the_network_values_least():
    def by_floor(planes):
        return None, planes[..., 0].mean(axis=(1, 2))

    plain, chosen = (by_floor(unpack(frontier_levels(by_floor, d, 0)))[1] for d in (30, 90))
    assert (chosen <= plain).all() and (chosen < plain).mean() > 0.5


@pytest.mark.slow
def test_a_resumed_trainer_repeats_an_unbroken_one(tmp_path, small_rounds):
    unbroken = Trainer(build_network(4, 1), seed=3)
    for _ in range(3):
        unbroken.run_round()
    assert unbroken.buffer.added > unbroken.buffer.capacity
    unbroken.save(tmp_path / "middle.npz")
    resumed = Trainer.load(tmp_path / "middle.npz")
    for name, trainer in ("a", unbroken), ("b", resumed):
        trainer.run_round()
        trainer.run_round()
        trainer.save(tmp_path / name)
    with np.load(tmp_path / "a") as a, np.load(tmp_path / "b") as b:
        assert {"optimiser/momentum", "buffer/planes", "agent/stem/kernel"} < set(a) == set(b)
        assert [name for name in a if not np.array_equal(a[name], b[name])] == []


@pytest.mark.slow
def test_the_command_resumes_and_refuses_to_lose_work(tmp_path, small_rounds, capsys):
    assert train(tmp_path, "--rounds", "1", *TINY) == 0
    assert train(tmp_path, "--minutes", "0.001") == 0
    assert train(tmp_path, "--rounds", "2") == 0
    assert rounds_logged(tmp_path) == [1, 2]
    agent = (tmp_path / "agent.npz").read_bytes()

    assert train(tmp_path, "--rounds", "3", "--channels", "8") == 2
    assert "has --channels 4, not 8" in capsys.readouterr().err
    checkpoint = tmp_path / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-500])
    assert train(tmp_path, "--rounds", "3") == 2
    assert "checkpoint.npz is damaged" in capsys.readouterr().err
    checkpoint.unlink()
    assert train(tmp_path, "--rounds", "3") == 2
    assert "not overwritten" in capsys.readouterr().err
    assert (tmp_path / "agent.npz").read_bytes() == agent
    assert rounds_logged(tmp_path) == [1, 2]


def own_network():
    planes = keras.Input((8, 8, 5))
    x = keras.layers.Conv2D(4, 3, padding="same", use_bias=False)(planes)
    x = keras.layers.ReLU()(keras.layers.BatchNormalization(name="norm")(x))
    value = keras.layers.Dense(1, activation="sigmoid")(keras.layers.Flatten()(x))
    return keras.Model(planes, [keras.layers.Conv2D(4, 1)(x), value])


def with_tanh():
    network = build_network(4, 1)
    network.get_layer("stem").activation = keras.activations.tanh
    return network


def without_a_plan():
    network = build_network(4, 1)
    return keras.Model(network.input, network.outputs[:2])


@pytest.mark.parametrize("make", [own_network, with_tanh, without_a_plan])
def test_a_network_that_could_not_be_loaded_again_is_refused_at_once(make, tmp_path):
    network = make()
    with pytest.raises(ValueError, match="must have the layers of build_network.*Learner"):
        Trainer(network)
    with pytest.raises(ValueError, match="must have the layers of build_network"):
        Agent(network).save(tmp_path / "agent.npz")
    assert not list(tmp_path.iterdir())


def test_any_network_plays_and_learns_without_the_trainer():
    network = own_network()
    games = search(Agent(network), generate_grids(16, seed=0, pulls=2), 30)
    samples, learner = make_samples(games, np.random.default_rng(0)), Learner(network)
    first, *_, last = (learner.step(samples) for _ in range(60))
    assert set(last) == {"policy", "value"} and all(last[name] < first[name] for name in last)
    assert network.get_layer("norm").moving_mean.numpy().any()


def test_a_replaced_stage_must_be_passed_again(tmp_path):
    def stop(*_):
        raise InterruptedError

    Trainer(build_network(4, 1), make_levels=stop).save(tmp_path / "checkpoint.npz")
    with pytest.raises(ValueError, match=r"Trainer.load\(path, make_levels=...\)"):
        Trainer.load(tmp_path / "checkpoint.npz")
    with pytest.raises(InterruptedError):
        Trainer.load(tmp_path / "checkpoint.npz", make_levels=stop).run_round()


def test_a_second_run_in_one_folder_is_refused_before_it_writes(tmp_path, capsys):
    with FileLock(tmp_path / ".lock"):
        assert train(tmp_path, "--rounds", "1", *TINY) == 2
    assert "Another run is training" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


@pytest.mark.parametrize("options", [[], ["--minutes", "0"], ["--minutes", "nan"], ["--rounds=x"]])
def test_a_run_needs_a_proper_length(tmp_path, options):
    with pytest.raises(SystemExit):
        train(tmp_path / "run", *options)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_resumes(tmp_path, name, small_rounds):
    command = [
        "-c",
        IN_SMALL_ROUNDS,
        "sokoban",
        "train",
        "--minutes",
        "5",
        "--out",
        tmp_path,
        *TINY,
    ]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True) as child:
        while not (tmp_path / "agent.npz").exists():
            assert child.poll() is None, child.stderr.read()
            time.sleep(0.05)
        assert train(tmp_path, "--rounds", "1") == 2  # The child holds the folder.
        time.sleep(0.3)
        child.send_signal(getattr(signal, name))
        message = child.stderr.read()
    load_agent(tmp_path / "agent.npz")
    saved = len(Trainer.load(tmp_path / "checkpoint.npz").history)
    if name == "SIGINT":
        assert child.returncode == 130 and "same command resumes" in message
        assert saved == rounds_logged(tmp_path)[-1]
    assert train(tmp_path, "--rounds", str(saved + 1)) == 0
    assert rounds_logged(tmp_path) == list(range(1, saved + 2))
