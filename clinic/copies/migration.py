"""A manifest for a notebook that has none: one from version 0.1, or one that an editor stripped.

`released.json` has the id and hash of every cell that version 0.1 handed out, and the modules that
have moved since. `tests/released/record.py` wrote it.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from clinic import lessons
from clinic.exercises import Exercise, all_exercises
from clinic.manifest import Manifest, cell_hash, digest
from clinic.parts import lesson_names, on_call_lessons
from clinic.patients.dealing import held_patient

CASE = re.compile(r'^case = Case\("\w+", patient=(-?\d{1,30})(?:, code="([\w-]+)")?\)', re.M)
IMPORT = re.compile(r"^( *)from (helpers[\w.]*) import ([\w, ]*\w)", re.M)


@cache
def _released() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("released.json").read_bytes())


@cache
def _forms(lesson: str) -> list[Manifest]:
    """Every form in which a lesson has been handed out, today's last."""
    forms = [
        Manifest(lesson, "", dict(entry.split(":") for entry in cells.split()), tff, solutions)
        for tff, solutions, cells in _released()["lessons"].get(lesson, [])
    ]
    if lesson in lesson_names():
        today = (lessons.learner_copy(lesson, t, s) for t in (False, True) for s in (True, False))
        forms += [Manifest.from_metadata(copy.metadata["clinic"]) for copy in today]
    return forms


def _lesson_of(notebook: NotebookNode, name: str, exercises: Mapping[str, Exercise]) -> str:
    """The lesson whose exercises it defines and checks most, or else the one it is named after."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    found = set(re.findall(r"""(\bdef |\bcheck\(|\bassert_passes\(["'])(\w+)""", code))
    held = [exercises[word].lesson for _, word in found if word in exercises]
    words = re.sub(r"[\W_]+", "_", name.casefold())

    def evidence(lesson: str) -> tuple[int, bool]:
        return held.count(lesson), lesson.casefold() in words

    best = max(sorted({exercise.lesson for exercise in exercises.values()}), key=evidence)
    return best if any(evidence(best)) else ""


def _moved_import(line: re.Match[str]) -> str:
    indent, module, names = line.groups()
    moved, statements = _released()["moved"], []
    for name, _, alias in (word.strip().partition(" as ") for word in names.split(",")):
        path = moved.get(f"{module}.{name}") or f"{moved.get(module, module)}.{name}"
        package, _, last = path.rpartition(".")
        rename = f" as {alias or name}" if last != (alias or name) else ""
        statements.append(f"{indent}from {package} import {last}{rename}")
    same = all(statement.split()[1] == module for statement in statements)
    return line[0] if same else "\n".join(statements)


def migrate(
    notebook: NotebookNode, name: str, exercises: Mapping[str, Exercise] | None
) -> Manifest:
    """Work a notebook's manifest out, and point its imports at where the modules are now."""
    lesson = _lesson_of(notebook, name, {**all_exercises(), **(exercises or {})})
    stamp, text = notebook.metadata.get("clinic", {}), "\n".join(c.source for c in notebook.cells)
    hashes = {cell_hash(cell) for cell in notebook.cells}

    def likeness(form: Manifest) -> int:  # cells in common, less the cells that are missing
        return sum(1 if hash in hashes else -1 for hash in form.cells.values())

    form = max(_forms(lesson), key=likeness, default=Manifest(lesson))
    given, stamped = dict(form.cells), stamp.get("cells", "").split()
    id_of = {hash: id for id, hash in given.items()}
    for cell in notebook.cells:
        # The second release stamped a copy with its code cells, the patient's script among them.
        dealt = digest(cell.source) in stamped or lessons.has_tag(cell, "complaint")
        id = cell.get("id") if dealt else id_of.get(cell_hash(cell))
        if cell.cell_type == "code":
            cell.source = IMPORT.sub(_moved_import, cell.source)
        if id:
            given[id] = cell_hash(cell)

    patient, seed = None, int(stamp["seed"]) if "seed" in stamp else None
    part, case = on_call_lessons().get(lesson), CASE.search(text)
    if part and seed is not None:
        patient = held_patient(part, seed)
    elif part and case:
        patient = held_patient(part, int(case[1]), case[2])
    worked = not stamp and "### BEGIN SOLUTION" in text and "# Stuck?" not in text
    return replace(form, edition="", cells=given, worked=worked, seed=seed, patient=patient)
