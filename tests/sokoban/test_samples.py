"""Samples, their symmetries and the replay buffer."""

from dataclasses import replace

import numpy as np
import pytest

from helpers.sokoban import generate_levels, parse_level, to_planes
from helpers.sokoban._compiled.grids import legal_pushes, to_grid
from helpers.sokoban.rules import neighbour, step
from helpers.sokoban.samples import DETOURS, PESSIMISM, ReplayBuffer, make_samples, transform
from helpers.sokoban.search import search

LEVELS = generate_levels(30, seed=0, pulls=5, boxes=2, size=8)


def indifferent(planes):
    return np.zeros((*planes.shape[:3], 4)), np.full(len(planes), 0.5)


def play(levels, budget=200):
    games = search(indifferent, np.stack([to_grid(level) for level in levels]), budget)
    return games, make_samples(games, np.random.default_rng(0))


def test_samples_replay_to_a_win_with_the_right_targets():
    for level in LEVELS:
        (game,), samples = play([level], budget=2000)
        pushes = len(game.pushes)
        for row in range(pushes):
            assert np.array_equal(samples["planes"][row], to_planes([level])[0])
            assert samples["value"][row] == pytest.approx(0.95 ** (pushes - row))
            assert np.array_equal(samples["plan"][row], samples["policy"][row:].max(axis=0))
            ((r, c, way),) = np.argwhere(samples["policy"][row]).tolist()
            level = step(replace(level, player=neighbour((r + 1, c + 1), "rdlu"[way])), "lurd"[way])
        assert level.solved
        assert len(samples["value"]) - pushes == min(DETOURS, game.evaluations - pushes)


def test_a_lost_game_teaches_only_pessimism():
    _, samples = play([parse_level("##########\n#@$ $  ..#\n##########")])
    assert samples["value"].tolist() == [0.5 * PESSIMISM]
    assert not samples["policy"].any() and not samples["plan"].any()


def test_a_game_may_give_no_samples():
    assert play([parse_level("####\n#@*#\n####")])[1]["planes"].shape == (0, 1, 2, 5)


def test_the_eight_symmetries_differ_and_turn_the_pushes_with_the_planes():
    _, samples = play(LEVELS)
    turned = [transform(samples, symmetry) for symmetry in range(8)]
    assert len({each["planes"].tobytes() for each in turned}) == 8
    for each in turned:
        assert np.array_equal(each["legal"], legal_pushes(each["planes"]))
        assert (each["policy"] <= each["legal"]).all() and (each["policy"] <= each["plan"]).all()


def test_the_buffer_keeps_copies_of_the_latest_and_never_grows():
    buffer = ReplayBuffer(10)
    for first, last in (0, 4), (4, 4), (4, 13), (13, 40), (40, 43):
        values = np.arange(first, last)
        buffer.add({"value": values})
        values[:] = -1
        assert sorted(buffer.samples["value"]) == list(range(last))[-10:]


def test_a_batch_comes_only_from_what_was_added():
    _, samples = play(LEVELS)
    buffer = ReplayBuffer()
    buffer.add(samples)
    batch = buffer.draw(100, np.random.default_rng(0))
    assert batch["planes"].shape == (100, 6, 6, 5)
    assert set(batch["value"]) <= set(samples["value"])
    assert np.array_equal(batch["legal"], legal_pushes(batch["planes"]))
