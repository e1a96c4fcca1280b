"""Lesson 12's program learns games that it has never met, with only its `Puzzle` changed."""

import functools
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

from clinic.exercises.solutions import code_cells, define


@functools.cache
def program():
    """The lesson's script, up to where it starts to train."""
    cells, names = code_cells("12_your_own_puzzle", "standalone"), {"__name__": "program"}
    define("\n\n".join(cells[:-1]), names)
    return SimpleNamespace(**names)


class Reversible:
    def task(self, depth, rng):
        return program().walk_away(self.goal, self.moves, depth, rng)

    def solved(self, position):
        return position == self.goal


class LightsOut(Reversible):
    """16 moves in every position. A position is a number, with a bit for each light."""

    goal = 0
    presses = [
        sum(1 << b for b in range(16) if abs(a // 4 - b // 4) + abs(a % 4 - b % 4) < 2)
        for a in range(16)
    ]

    def moves(self, lights):
        return [lights ^ press for press in self.presses]

    def encode(self, positions):
        return np.float32(np.array(positions)[:, None] >> np.arange(16) & 1)


class Hanoi(Reversible):
    """Few positions, joined at narrow places. A position gives each disc's peg, smallest first."""

    def __init__(self, discs):
        self.goal, self.moves = (2,) * discs, functools.cache(self.moves)

    def moves(self, pegs):
        top = [pegs.index(peg) if peg in pegs else len(pegs) for peg in range(3)]
        return [
            (*pegs[: top[a]], b, *pegs[top[a] + 1 :]) if top[a] < top[b] else None
            for a, b in permutations(range(3), 2)
        ]

    def encode(self, positions):
        return np.eye(3, dtype="float32")[np.array(positions)].reshape(len(positions), -1)


class Letters:
    """Strings for positions, and moves that cannot be undone: three letters rotate to the left."""

    def task(self, depth, rng):
        word = "abcdefg"
        for at in rng.integers(5, size=depth):
            word = word[:at] + word[at + 2] + word[at : at + 2] + word[at + 3 :]
        return word

    def moves(self, word):
        return [word[:n] + word[n + 1 : n + 3] + word[n] + word[n + 3 :] for n in range(5)]

    def solved(self, word):
        return word == "abcdefg"

    def encode(self, words):
        return np.float32([[a == b for a in word for b in "abcdefg"] for word in words])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "puzzle, rounds",
    [(LightsOut(), 8), (Hanoi(4), 20), (Letters(), 10)],
    ids=["Lights Out", "Hanoi", "letters"],
)
def test_another_game_needs_only_its_four_functions(puzzle, rounds, seed):
    held_out = program().set_aside(puzzle, np.random.default_rng([seed, 1]))
    agent = program().Agent(puzzle, seed)
    before = program().solve_rate(puzzle, agent.advise, held_out[:50])
    for _ in range(rounds):
        program().play_round(puzzle, agent, held_out)
    after = program().solve_rate(puzzle, agent.advise, held_out[:50])
    assert after > 0.8 and after >= before, (before, after)
    assert not {position for position, _, _ in agent.buffer} & set(held_out)


def misleading(inputs):
    """Advice that rules out every move but the first."""
    return np.eye(16)[np.zeros(len(inputs), int)], np.full(len(inputs), 0.5)


def test_a_search_takes_a_win_that_it_sees_and_the_policy_alone_does_not():
    puzzle = LightsOut()
    assert program().solve_rate(puzzle, misleading, puzzle.presses) == 1
    assert program().solve_rate(puzzle, misleading, puzzle.presses, alone=True) < 0.5


def test_held_out_tasks_are_different_and_leave_the_way_to_the_goal_open():
    puzzle = Hanoi(4)
    held_out = program().set_aside(puzzle, np.random.default_rng(0))
    assert 8 <= len(set(held_out)) == len(held_out) <= 81 / 4
    assert not {puzzle.goal, *puzzle.moves(puzzle.goal)} & set(held_out)
    with pytest.raises(ValueError, match="too few tasks"):
        program().set_aside(Hanoi(3), np.random.default_rng(0))


@pytest.mark.parametrize("depth, after", [(1, 2), (12, 11)])
def test_the_depth_rises_with_wins_and_falls_without(depth, after):
    agent = SimpleNamespace(rng=np.random.default_rng(0), depth=depth, buffer=[])
    agent.advise, agent.learn = misleading, lambda *batch: None
    program().play_round(LightsOut(), agent, held_out=[])
    assert agent.depth == after
