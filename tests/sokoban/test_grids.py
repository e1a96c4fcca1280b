"""The compiled rules, the generator and A*, against plain Python."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.sokoban import Level, generate_levels, parse_level, replay, solve_with_astar, to_planes
from helpers.sokoban._compiled.astar import _matching
from helpers.sokoban._compiled.grids import BOX, is_solved, legal_pushes, list_pushes, to_grid
from helpers.sokoban._compiled.grids import mark_region as mark
from helpers.sokoban._compiled.grids import move_box as move
from helpers.sokoban.rules import neighbour, step, walks


@st.composite
def rooms(draw):
    """Any arrangement at all: not square, perhaps in pieces, usually unsolvable."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, columns = draw(st.integers(5, 8)), draw(st.integers(5, 9))
    inside = [(r, c) for r in range(1, rows - 1) for c in range(1, columns - 1)]
    floor = [inside[i] for i in rng.permutation(len(inside))[: len(inside) * 5 // 6]]
    count = draw(st.integers(1, 3))
    goals = frozenset(floor[i] for i in rng.permutation(len(floor))[:count])
    return Level((rows, columns), frozenset(floor), goals, frozenset(floor[:count]), floor[-1])


def plain_pushes(level):
    after = {
        (neighbour(square, way), way): step(replace(level, player=square), way)
        for square in walks(level)
        for way in "lurd"
    }
    return {push: new for push, new in after.items() if new and new.boxes != level.boxes}


def plain_live(level):
    live = set(level.goals)
    for _ in level.floor:
        live |= {
            square
            for square in level.floor
            for way, back in zip("lurd", "rdlu", strict=True)
            if neighbour(square, way) in live and neighbour(square, back) in level.floor
        }
    return live


def fewest_pushes(level):
    layer, seen, depth = [level], {level}, 0
    while layer and not any(position.solved for position in layer):
        layer = {new for position in layer for new in plain_pushes(position).values()} - seen
        seen, depth = seen | layer, depth + 1
    return depth if layer else None


@given(rooms())
def test_planes_hold_what_their_names_say(level):
    planes = np.moveaxis(to_planes([level])[0], -1, 0)
    found = [{(r + 1, c + 1) for r, c in np.argwhere(plane).tolist()} for plane in planes]
    assert found == [level.floor, level.goals, level.boxes, set(walks(level)), plain_live(level)]


@given(rooms(), st.randoms(use_true_random=False))
def test_random_play_agrees_with_the_plain_rules(level, random):
    width, live = level.shape[1], plain_live(level)
    squares, room = to_grid(level).ravel(), np.empty(12, np.int64)
    for _ in range(8):
        assert is_solved(squares) == level.solved
        plain = {p: new for p, new in plain_pushes(level).items() if neighbour(*p) in live}
        listed = room[: list_pushes(squares, width, room)].tolist()
        fast = {(divmod(push // 4, width), "lurd"[push % 4]): push for push in listed}
        masked = np.argwhere(legal_pushes(to_planes([level]))[0]).tolist()
        assert set(fast) == set(plain) == {((r + 1, c + 1), "lurd"[w]) for r, c, w in masked}
        if not plain:
            break
        push = random.choice(sorted(plain))
        move(squares, width, fast[push])
        mark(squares, width, fast[push] // 4)
        level = plain[push]
        assert np.array_equal(squares, to_grid(level).ravel())


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_matching_is_the_best_of_all_permutations(seed, count):
    distances = np.random.default_rng(seed).choice([0, 1, 2, 3, 5, 9, 10**8], (count + 1, count))
    squares = np.array([0] + [BOX] * count, np.uint8)
    best = min(distances[1:][range(count), order].sum() for order in permutations(range(count)))
    assert _matching(squares, distances) == best


@pytest.mark.parametrize("level", generate_levels(12, seed=0, pulls=12, boxes=2, size=7))
def test_astar_finds_the_fewest_pushes(level):
    solution = solve_with_astar(level, 10_000)
    assert replay(level, solution.moves).solved
    assert solution.pushes == fewest_pushes(level)
    assert solve_with_astar(level, solution.evaluations) == solution
    assert not solve_with_astar(level, solution.evaluations - 1).solved


def test_astar_ends_on_an_unsolvable_level():
    solution = solve_with_astar(parse_level("########\n#@$$ ..#\n########"), 1000)
    assert (solution.moves, solution.evaluations) == (None, 1)


@pytest.mark.parametrize("pulls, boxes, size", [(1, 1, 7), (3, 3, 7), (9, 4, 10), (30, 4, 10)])
def test_generated_levels_are_unsolved_and_solvable_within_their_pulls(pulls, boxes, size):
    for level in generate_levels(25, seed=1, pulls=pulls, boxes=boxes, size=size):
        assert len(level.boxes) == len(level.goals) == boxes
        assert parse_level(str(level)) == level
        solution = solve_with_astar(level, 50_000)
        assert replay(level, solution.moves).solved
        assert 1 <= solution.pushes <= pulls


def test_the_generator_follows_its_seed():
    levels = generate_levels(50, seed=3)
    assert levels == generate_levels(50, seed=3)
    assert len(set(levels + generate_levels(50, seed=4))) == 100


@pytest.mark.parametrize("options", [{"size": 11}, {"size": 7, "boxes": 4}, {"pulls": 0}])
def test_the_generator_refuses_what_it_cannot_make(options):
    with pytest.raises(ValueError, match="The generator needs"):
        generate_levels(1, seed=0, **options)
