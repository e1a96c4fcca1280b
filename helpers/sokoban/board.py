"""A Sokoban board to play in a notebook. `web/widget.js` is its other half."""

import re
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets
from matplotlib.figure import Figure

from helpers.plotting import show_widget, to_png
from helpers.sokoban.drawing import draw_level
from helpers.sokoban.rules import Level, replay
from helpers.sokoban.solver import solve

if TYPE_CHECKING:
    from helpers.sokoban.agent import Agent

WEB = Path(__file__).parent / "web"
HINT_BUDGET = 1000  # evaluations


def _one_module(*names: str) -> str:
    """Join JavaScript modules that import only each other, since a widget is sent as one."""
    source = "\n".join((WEB / name).read_text(encoding="utf-8") for name in names)
    return re.sub(r"^import .*;$", "", source, flags=re.MULTILINE)


class Board(anywidget.AnyWidget):
    """`moves` holds the moves made so far in LURD notation, and `level` where they led."""

    _esm = _one_module("rules.js", "board.js", "widget.js")
    _css = (WEB / "board.css").read_text(encoding="utf-8")
    _setup = traitlets.Dict().tag(sync=True)
    moves = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, level: Level, agent: "Agent | None" = None, moves: str | None = None
    ) -> None:
        self._start, self._agent = level, agent
        plan = None if moves is None else self._plan("", "".join(moves.split()))
        setup = {"level": str(level), "title": level.title, "hints": bool(agent), "plan": plan}
        super().__init__(_setup=setup)
        self.on_msg(self._hint)

    @property
    def level(self) -> Level:
        return replay(self._start, self.moves)

    @traitlets.validate("moves")
    def _legal_moves(self, proposal: dict[str, Any]) -> str:
        replay(self._start, proposal["value"])
        return "".join(proposal["value"].split())

    def _hint(self, _widget: Any, request: dict[str, str], _buffers: Any) -> None:
        if self._agent:
            [found] = solve([replay(self._start, request["moves"])], self._agent, HINT_BUDGET)
            self.send(self._plan(request["moves"], found.moves or ""))

    def _plan(self, made: str, to_make: str) -> dict[str, Any]:
        """Moves to replay, with the agent's policy before each push that is still to come."""
        replay(self._start, made + to_make)
        positions = list(accumulate(to_make, replay, initial=replay(self._start, made)))
        before_pushes = [now for now, after in pairwise(positions) if now.boxes != after.boxes]
        columns = self._start.shape[1]
        policies = [
            [
                {"box": r * columns + c, "direction": direction, "probability": probability}
                for ((r, c), direction), probability in self._agent.evaluate(position)[0].items()
            ]
            for position in before_pushes or positions[:1]
            if self._agent
        ]
        return {"moves": made + to_make, "at": len(made), "policies": policies}


def show_board(level: Level, agent: "Agent | None" = None, moves: str | None = None) -> Board:
    """Show a board to play on, or a still picture wherever widgets do not run.

    `agent` adds a Hint button. `moves` is laid out as a replay, with the agent's policy drawn
    over it. Assign the result, `board = show_board(level)`, or a notebook shows it twice.
    """
    board = Board(level, agent, moves)
    rows, columns = level.shape
    inches = min(0.4, 4.4 / rows, 8 / columns)
    figure = Figure(figsize=(columns * inches, rows * inches))
    policy = agent.evaluate(level)[0] if agent and moves else None
    draw_level(figure.add_subplot(), level, policy)
    show_widget(board, to_png(figure))
    return board
