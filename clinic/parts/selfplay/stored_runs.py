"""Lesson 10's stored runs, and their tie to the cells that made them."""

import ast
import hashlib
import json
from typing import Any

from clinic.exercises.solutions import code_cells
from helpers.data import DATA

LESSON, TAG = "10_why_is_it_not_learning", "defines-faults"
FILE = DATA / "sokoban_faults.json"


def run_cells() -> dict[str, Any]:
    """The names that the lesson's imports, its faults and its training loop define."""
    names: dict[str, Any] = {}
    imports, loop = code_cells(LESSON)[0], code_cells(LESSON, "runs-faults")
    for source in imports, *code_cells(LESSON, TAG), *loop:
        exec(source, names)
    return names


def digest() -> str:
    """A hash of the cells that define the faults and the yardsticks, less comments and layout."""
    code = ast.unparse(ast.parse("\n".join(code_cells(LESSON, TAG))))
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def load_runs() -> dict[str, list[dict[str, Any]]]:
    """For each fault, a run for each seed: its curves, and which checks it passed."""
    runs = json.loads(FILE.read_bytes())
    if {run.get("made by") for seeds in runs.values() for run in seeds} != {digest()}:
        raise ValueError(
            f"The cells tagged {TAG} in {LESSON} have changed since {FILE.name} was made. "
            "Run data/build_fault_curves.py."
        )
    return runs
