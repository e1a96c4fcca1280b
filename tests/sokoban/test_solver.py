"""The compiled search, against a plain best-first search, with no TensorFlow."""

import heapq
import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest

from helpers.sokoban import generate_levels, parse_level, replay, solve, to_planes
from helpers.sokoban._compiled.grids import legal_pushes
from helpers.sokoban._compiled.tree import POLICY_WEIGHT
from helpers.sokoban.rules import neighbour, step

LEVELS = generate_levels(20, seed=0, pulls=6, boxes=2, size=8)
UNSOLVABLE = parse_level("#########\n#@$ $ ..#\n#########")


def arbitrary(planes):
    """A network whose outputs are random, but always the same for a position."""
    rngs = [np.random.default_rng(zlib.crc32(position.tobytes())) for position in planes]
    logits = np.array([rng.normal(size=(*planes.shape[1:3], 4)) for rng in rngs])
    return logits, np.array([rng.random() for rng in rngs])


def plain_search(level, budget):
    """The evaluations that a best-first search makes, and whether it solves the level."""
    queue, seen = [(0, level)], set()
    while queue:
        _, position = heapq.heappop(queue)
        planes = to_planes([position])
        if position.solved:
            return len(seen), True
        if planes.tobytes() in seen:
            continue
        if len(seen) == (budget or 300):
            break
        seen.add(planes.tobytes())
        (logits,), (value,) = arbitrary(planes)
        legal = legal_pushes(planes)[0]
        queue = queue if budget else []
        for r, c, way in np.argwhere(legal).tolist():
            prior = np.exp(logits[r, c, way]) / np.exp(logits[legal]).sum()
            behind = replace(position, player=neighbour((r + 1, c + 1), "rdlu"[way]))
            heapq.heappush(queue, (-value * prior**POLICY_WEIGHT, step(behind, "lurd"[way])))
    return len(seen), False


@pytest.mark.parametrize("budget", [0, 1, 10, 150])
def test_search_matches_the_plain_version_and_keeps_to_its_budget(budget):
    solutions = solve(LEVELS, arbitrary, budget)
    assert [(s.evaluations, s.solved) for s in solutions] == [
        plain_search(level, budget) for level in LEVELS
    ]
    assert max(s.evaluations for s in solutions) <= (budget or 300)


def test_evaluations_are_the_rows_that_the_network_was_given():
    rows = []
    solutions = solve(LEVELS, lambda planes: rows.append(len(planes)) or arbitrary(planes), 30)
    assert sum(rows) == sum(s.evaluations for s in solutions)
    assert len(rows) == 30


def test_moves_solve_the_level_and_just_the_pushes_are_capitals():
    for level, solution in zip(LEVELS, solve(LEVELS, arbitrary, 2000), strict=True):
        for move in solution.moves:
            before, level = level, replay(level, move)
            assert move.isupper() == (level.boxes != before.boxes)
        assert level.solved


def test_levels_of_mixed_shapes_keep_their_order_and_their_results():
    levels = [LEVELS[0], UNSOLVABLE, *generate_levels(2, seed=1, pulls=3), LEVELS[1]]
    assert solve(levels, arbitrary) == [solve([level], arbitrary)[0] for level in levels]


@pytest.mark.parametrize("budget", [0, 5])
@pytest.mark.parametrize("text", ["####\n#@*#\n####", "###\n#@#\n###"])
def test_a_solved_start_needs_no_moves(text, budget):
    (solution,) = solve([parse_level(text)], arbitrary, budget)
    assert (solution.moves, solution.evaluations, solution.solved) == ("", 0, True)


@pytest.mark.parametrize("budget", [0, 1_000_000])
def test_an_unsolvable_level_ends(budget):
    (solution,) = solve([UNSOLVABLE], arbitrary, budget)
    assert (solution.moves, solution.evaluations) == (None, 2)


def test_the_largest_level_with_hundreds_of_boxes_is_searched():
    rows = ["#" + " $." * 20 + "  #", "#" + " " * 62 + "#"] * 30 + ["#@" + " " * 61 + "#"] * 1
    level = parse_level("\n".join(["#" * 64, *rows, "#" + " " * 62 + "#", "#" * 64]))
    assert (level.shape, len(level.boxes)) == ((64, 64), 600)

    def rightwards(planes):
        logits = np.zeros((*planes.shape[:3], 4))
        logits[..., 2] = 9 * (1 - planes[..., 1])
        return logits, (1 + (planes[..., 1] * planes[..., 2]).sum(axis=(1, 2))) / 601

    assert solve([level], rightwards, 20)[0].evaluations == 20
    few = replace(level, boxes=level.goals - {(59, 60)} | {(59, 59)})
    assert replay(few, solve([few], rightwards, 5)[0].moves).solved


@pytest.mark.parametrize("budget", [-1, 1_000_001])
def test_a_budget_out_of_range_is_refused(budget):
    with pytest.raises(ValueError, match="budget must be from 0 to 1,000,000"):
        solve(LEVELS, arbitrary, budget)


def test_outputs_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match=r"must be \[n, 6, 6, 4\]"):
        solve(LEVELS, lambda planes: (np.zeros((len(planes), 4)), np.zeros(len(planes))))


def test_reading_levels_imports_neither_tensorflow_nor_numba():
    code = (
        "import sys; import clinic.sokoban.command, helpers.sokoban.levels;"
        "print({'tensorflow', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
