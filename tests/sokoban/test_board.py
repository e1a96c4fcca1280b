"""The Python half of the board, and the picture. `browser/` tests the board in JupyterLab."""

import base64

import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrow

from helpers.sokoban.board import Board, show_board
from helpers.sokoban.drawing import draw_level
from helpers.sokoban.levels import parse_level

BEND = parse_level("#####\n#@  #\n# $ #\n#  .#\n#####")


def test_the_level_follows_the_moves_and_blocked_moves_are_refused():
    board = Board(BEND)
    board.moves = "rDldR"
    assert board.level.solved
    with pytest.raises(ValueError, match="Move 1, 'u', is blocked"):
        board.moves = "u"
    assert board.moves == "rDldR"


def test_a_replay_that_is_not_legal_is_refused():
    with pytest.raises(ValueError, match="Move 3"):
        Board(BEND, moves="rrr")


def test_a_still_picture_goes_with_the_widget(monkeypatch):
    shown = {}
    monkeypatch.setattr("helpers.plotting.display", lambda bundle, **_: shown.update(bundle))
    show_board(BEND, moves="rD")
    assert "application/vnd.jupyter.widget-view+json" in shown
    assert base64.b64decode(shown["image/png"]).startswith(b"\x89PNG")


def test_arrows_point_the_way_of_their_pushes_and_grow_with_probability():
    ax = Figure().add_subplot()
    draw_level(ax, BEND, {((2, 2), "r"): 0.8, ((2, 2), "u"): 0.199, ((2, 2), "d"): 0.001})
    right, up = (patch.get_xy()[0] - 2 for patch in ax.patches if isinstance(patch, FancyArrow))
    assert (right[1], up[0]) == pytest.approx((0, 0))
    assert right[0] > -up[1] > 0
