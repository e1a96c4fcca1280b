"""Sokoban: rules, levels, search, and an agent that learns by self-play.

Each name is imported when it is first used, so reading levels needs neither TensorFlow nor numba.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    "rules": ["Level", "replay"],
    "levels": ["download_boxoban", "parse_level", "read_levels"],
    "drawing": ["draw_level"],
    "board": ["show_board"],
    "solver": ["solve", "solve_rate"],
    "network": ["build_network"],
    "agent": ["Agent", "load_agent"],
    "trainer": ["Trainer"],
    "_compiled.generator": ["generate_grids", "generate_levels"],
    "_compiled.grids": ["to_grid", "to_planes"],
    "_compiled.astar": ["solve_with_astar"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
