"""Sokoban: rules, levels, search, and an agent that learns by self-play.

Each name is imported when it is first used, so reading levels needs neither TensorFlow nor numba.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "Level": "rules",
    "replay": "rules",
    "download_boxoban": "levels",
    "parse_level": "levels",
    "read_levels": "levels",
    "draw_level": "drawing",
    "show_board": "board",
    "generate_grids": "_compiled.generator",
    "generate_levels": "_compiled.generator",
    "to_grid": "_compiled.grids",
    "to_planes": "_compiled.grids",
    "solve": "solver",
    "solve_rate": "solver",
    "solve_with_astar": "_compiled.astar",
    "build_network": "network",
    "Agent": "agent",
    "load_agent": "agent",
    "Trainer": "trainer",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
