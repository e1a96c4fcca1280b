from dataclasses import replace

import pytest

from clinic.parts.search.textbook import a_star_search, puct_choice
from helpers.sokoban.levels import parse_level
from helpers.sokoban.rules import live_squares, replay, step

ROOM = parse_level("#######\n#     #\n# # $ #\n#@  . #\n#  ## #\n#######")


def steps(level):
    return [(move, after) for move in "lurd" if (after := step(level, move))]


def solution(level, estimate=lambda level: 0):
    return a_star_search(level, steps, lambda level: level.solved, estimate)


def test_an_estimate_does_not_lengthen_the_solution():
    def distance(level):
        [(r, c)] = level.boxes
        return abs(r - 3) + abs(c - 4)

    moves = solution(ROOM, distance)
    assert replay(ROOM, "".join(moves)).solved
    assert len(moves) == len(solution(ROOM)) == 6


def test_a_square_is_live_exactly_when_search_can_bring_a_box_home_from_it():
    def can_be_solved(box):
        starts = (replace(ROOM, boxes=frozenset([box]), player=p) for p in ROOM.floor - {box})
        return any(solution(start) is not None for start in starts)

    live = live_squares(ROOM.floor, ROOM.goals)
    assert live == set(filter(can_be_solved, ROOM.floor))
    assert ROOM.goals < live < ROOM.floor


@pytest.mark.parametrize(("c", "chosen"), [(0.1, 0), (3, 1)])
def test_puct_trades_a_good_mean_against_few_visits(c, chosen):
    assert puct_choice([0.5, 0.5], [9, 1], [8.0, 0.2], c) == chosen
