"""The record, in a learner's copy, of what that copy was made from."""

import re
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from nbformat import NotebookNode

from clinic.patients import Patient

FORMAT = 1
# The course rewrites its links to suit where a copy is kept, so a hash sees only their words.
LINKS = re.compile(
    r"\[([^][]+)\]\([^()\s]*\.(?:md|ipynb|html)(?:#[\w-]+)?\)| \(`[\w/]+\.md` in the manual\)"
)


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def cell_hash(cell: NotebookNode) -> str:
    text = LINKS.sub(r"\1", cell.source) if cell.cell_type == "markdown" else cell.source
    return digest(f"{cell.cell_type}\n{text.strip()}")


@dataclass(frozen=True)
class Manifest:
    lesson: str  # empty for a notebook that is no lesson
    edition: str = ""  # changes whenever the worked lesson does
    cells: dict[str, str] = field(default_factory=dict)  # each given cell's hash by id, in order
    tff: bool = False  # whether the cells that need TensorFlow Federated are code
    solutions: bool = True  # whether it tells how to see a solution
    worked: bool = False  # an instructor's copy, with the answers in it
    seed: int | None = None  # of the workspace's patients
    patient: Patient | None = None
    student: dict[str, str] = field(default_factory=dict)  # their name and ids, from the roster

    def write_into(self, notebook: NotebookNode) -> None:
        cells = [f"{id} {hash}" for id, hash in self.cells.items()]  # Jupyter sorts a dict's keys.
        notebook.metadata["clinic"] = {**asdict(self), "cells": cells, "format": FORMAT}

    @classmethod
    def from_metadata(cls, stored: dict[str, Any]) -> "Manifest":
        if stored["format"] != FORMAT:
            raise ValueError("it was made by a newer version of the course")
        patient = None
        if held := stored.get("patient"):
            faults = tuple(map(str, held["fault_names"]))
            patient = Patient(str(held["part"]), int(held["seed"]), faults)
        return cls(
            lesson=str(stored["lesson"]),
            edition=str(stored["edition"]),
            cells=dict(entry.split() for entry in stored["cells"]),
            tff=bool(stored["tff"]),
            solutions=bool(stored["solutions"]),
            worked=bool(stored["worked"]),
            seed=None if stored.get("seed") is None else int(stored["seed"]),
            patient=patient,
            student={str(key): str(value) for key, value in stored.get("student", {}).items()},
        )


@dataclass(frozen=True)
class Copy:
    """A learner's notebook, and what it was made from."""

    notebook: NotebookNode
    manifest: Manifest

    def touched(self, cell: NotebookNode) -> bool:
        """Whether the learner added or changed this cell."""
        return self.manifest.cells.get(cell.id) != cell_hash(cell)
