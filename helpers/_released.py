"""Import paths from an earlier release, which learners' notebooks still use.

This is the only place in `helpers` that knows of `clinic`, and it imports nothing until an old
path is asked for. The old name then stands for the very same module as the new one.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "helpers.cli": "clinic.cli",
    "helpers.course": "clinic",
    "helpers.course.health": "clinic.health",
    "helpers.course.lessons": "clinic.lessons",
    "helpers.download": "helpers._download",
    "helpers.exercises": "clinic.exercises",
    "helpers.exercises.calls": "clinic.exercises.calls",
    "helpers.exercises.checking": "clinic.exercises.checking",
    "helpers.exercises.selfplay": "clinic.parts.selfplay.checks",
    "helpers.exercises.solutions": "clinic.exercises.solutions",
    "helpers.federated.figures": "clinic.parts.federated.figures",
    "helpers.federated.plain": "clinic.parts.federated.plain",
    "helpers.federated.runtime": "helpers.federated._tff.runtime",
    "helpers.hdf5.figures": "clinic.parts.hdf5.figures",
    "helpers.hdf5.planting": "clinic.parts.hdf5.planting",
    "helpers.paths": "helpers._paths",
    "helpers.sokoban.export": "clinic.sokoban.export",
    "helpers.sokoban.figures": "clinic.parts.selfplay.figures",
    "helpers.sokoban.generator": "helpers.sokoban._compiled.generator",
    "helpers.sokoban.grids": "helpers.sokoban._compiled.grids",
    "helpers.sokoban.memory_figures": "clinic.parts.browser.figures",
    "helpers.sokoban.search_figures": "clinic.parts.search.figures",
    "helpers.sokoban.textbook": "clinic.parts.search.textbook",
    "helpers.windows.figures": "clinic.parts.windows.figures",
    "helpers.windows.gather": "helpers.windows._epochs",
    "helpers.windows.jena": "helpers.windows",
}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever stands in `sys.modules` when this returns.
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def forward() -> None:
    """Make the old paths importable."""
    sys.meta_path.insert(0, _Forwarder())


def main() -> int:
    """Run the `clinic` command."""
    return import_module("clinic.cli").main()
