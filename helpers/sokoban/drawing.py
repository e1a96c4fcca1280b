"""Draw a level with Matplotlib. `web/board.js` draws the same picture in a browser."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, FancyBboxPatch, Rectangle

from helpers.plotting import BLUE, GREEN, ORANGE, RED
from helpers.sokoban.rules import DIRECTIONS, Level, Square

WALL, FLOORS, ARROW = "#4B5563", ("#F7F3EA", "#EFE9DC"), "#7A1F5C"
FAINTEST_ARROW = 0.02  # probability

Policy = Mapping[tuple[Square, str], float]  # (a box's square, a direction): probability


def draw_level(
    ax: Axes,
    level: Level,
    policy: Policy | None = None,
    shade: Collection[Square] = (),
    colour: str = RED,
    title: str | None = None,
) -> None:
    """Draw `level` with the square (row, column) centred on x = column, y = row.

    `policy` is drawn as arrows, whose area grows with the probability. The squares in `shade`
    are tinted with `colour`.
    """
    rows, columns = level.shape
    ground = np.zeros((rows, columns, 4))
    for r, c in level.floor:
        ground[r - 1 : r + 2, c - 1 : c + 2] = to_rgba(WALL)
    for r, c in level.floor:
        ground[r, c] = to_rgba(FLOORS[(r + c) % 2])
    ax.imshow(ground, interpolation="nearest")

    for r, c in shade:
        ax.add_patch(Rectangle((c - 0.5, r - 0.5), 1, 1, facecolor=colour, alpha=0.48, linewidth=0))
    for square in level.goals:
        _disc(ax, square, 0.24, GREEN)
        _disc(ax, square, 0.14, FLOORS[0])
    for square in level.boxes:
        _box(ax, square, square in level.goals)
    _player(ax, level.player, level.player in level.goals)
    for (square, direction), probability in (policy or {}).items():
        if probability >= FAINTEST_ARROW:
            _arrow(ax, square, direction, probability)

    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), xticks=[], yticks=[])
    ax.set_frame_on(False)
    if title is not None:
        ax.set_title(title, loc="center", fontsize=10, fontweight="normal", parse_math=False)


def _disc(ax: Axes, centre: tuple[float, float], radius: float, colour: str) -> None:
    ax.add_patch(Circle(centre[::-1], radius, facecolor=colour, linewidth=0))


def _box(ax: Axes, square: Square, on_goal: bool) -> None:
    r, c = square
    edge, face = ("#00694C", GREEN) if on_goal else ("#9A6700", ORANGE)
    for half, colour in (0.31, edge), (0.25, face):
        corner, side = (c - half, r - half), 2 * half
        ax.add_patch(FancyBboxPatch(corner, side, side, "round,pad=0.1", fc=colour, linewidth=0))
    if on_goal:  # The goal shows through, so that colour is not the only sign.
        _disc(ax, square, 0.2, "white")
        _disc(ax, square, 0.11, face)


def _player(ax: Axes, square: Square, on_goal: bool) -> None:
    r, c = square
    if on_goal:
        _disc(ax, square, 0.46, GREEN)
        _disc(ax, square, 0.39, FLOORS[0])
    _disc(ax, square, 0.35, BLUE)
    for side in -0.13, 0.13:
        _disc(ax, (r - 0.06, c + side), 0.095, "white")
        _disc(ax, (r - 0.05, c + side), 0.045, "#10222E")


def _arrow(ax: Axes, square: Square, direction: str, probability: float) -> None:
    down, right = DIRECTIONS[direction]
    size = 0.25 + 0.75 * probability**0.5
    x, y = square[1] + 0.22 * right, square[0] + 0.22 * down
    shape = {"width": 0.2 * size, "head_width": 0.56 * size, "head_length": 0.42 * size}
    ax.arrow(x, y, 0.48 * size * right, 0.48 * size * down, fc=ARROW, ec="white", lw=0.6, **shape)
