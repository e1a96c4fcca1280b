"""Bring a learner's copy up to date, cell by cell. What they wrote stays, and stays in place."""

import re
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import count

from nbformat import NotebookNode

from clinic import lessons
from clinic.exercises.solutions import exercise_name
from clinic.manifest import Copy, cell_hash
from clinic.parts import lesson_names

NEW_VERSION = "The course's new version of the next cell, which you changed. Keep either, or both."


def is_out_of_date(copy: Copy) -> bool:
    lesson = copy.manifest.lesson
    # A notebook of the learner's own may answer an exercise, but has few of the lesson's cells.
    is_a_copy = sum(cell.id in copy.manifest.cells for cell in copy.notebook.cells) > 1
    is_known = is_a_copy and lesson in lesson_names()
    return is_known and copy.manifest.edition != lessons.edition(lesson)


def _patient_section(cells: list[NotebookNode]) -> slice:
    """From the heading above the owner's complaint to the check of the diagnosis."""
    ours = [i for i, c in enumerate(cells) if lessons.PATIENT_TAGS & {*c.metadata.get("tags", [])}]
    if not ours:
        return slice(0, len(cells))
    headings = [i for i, c in enumerate(cells[: ours[0]]) if re.search("^## ", c.source, re.M)]
    checks = [i for i, cell in enumerate(cells) if "_diagnosis)" in cell.source and i > ours[-1]]
    return slice(max(headings, default=0), min(checks, default=ours[-1]) + 1)


def _offered(copy: Copy) -> tuple[list[NotebookNode], dict[str, str]]:
    """Today's cells for this copy, and their hashes by id."""
    was = copy.manifest
    today = lessons.relink(lessons.learner_copy(was.lesson, was.tff, was.solutions), lesson_names())
    if not was.patient:
        return today.cells, {cell.id: cell_hash(cell) for cell in today.cells}
    # A patient's script, its task and its checks belong together, so they stay as they were dealt.
    held = copy.notebook.cells[_patient_section(copy.notebook.cells)]
    as_dealt = {cell.id: was.cells.get(cell.id, "") for cell in held}
    section = _patient_section(today.cells)
    before = [cell for cell in today.cells[: section.start] if cell.id not in as_dealt]
    after = [cell for cell in today.cells[section.stop :] if cell.id not in as_dealt]
    cells = before + held + after
    return cells, {cell.id: as_dealt.get(cell.id, cell_hash(cell)) for cell in cells}


def _answered(copy: Copy) -> set[str]:
    """The ids of the exercises that the learner has answered, in whatever cell."""
    code = [cell for cell in copy.notebook.cells if cell.cell_type == "code" and copy.touched(cell)]
    written = "\n".join(cell.source for cell in code)
    return {
        cell.id
        for cell in lessons.worked(copy.manifest.lesson).cells
        if cell.cell_type == "code" and (name := exercise_name(cell.source))
        if re.search(rf"def {name}\b|import .*\b{name}\b|^{name} *=", written, re.M)
    }


def _as_new_version(cell: NotebookNode, taken: set[str]) -> NotebookNode:
    ids = (cell.id + "-new" * times for times in count(1))
    mark = "#" if cell.cell_type == "code" else ">"
    source = f"{mark} {NEW_VERSION}\n\n{cell.source}"
    return NotebookNode(cell, id=next(id for id in ids if id not in taken), source=source)


def _in_place(copy: Copy, offered: set[str]) -> set[str]:
    """The ids of the course's cells that are still offered, and that the learner has not moved."""
    now = [cell.id for cell in copy.notebook.cells]
    blocks = SequenceMatcher(None, now, list(copy.manifest.cells), False).get_matching_blocks()
    return {id for block in blocks for id in now[block.a : block.a + block.size]} & offered


def updated(copy: Copy) -> Copy:
    """The copy in today's edition of its lesson."""
    was, old = copy.manifest, {cell.id: cell for cell in copy.notebook.cells}
    theirs = {id for id, cell in old.items() if copy.touched(cell)}
    (todays_cells, given), answered = _offered(copy), _answered(copy)

    def merged(new: NotebookNode) -> list[NotebookNode]:
        """What stands for one cell of today's edition."""
        own = [old[new.id]] if new.id in old else []
        if own and new.id not in theirs:
            return own if cell_hash(new) == cell_hash(own[0]) else [new]
        has_new_version = f"{new.id}-new" in old.keys() - theirs
        if new.id in answered or was.cells.get(new.id, "") == given[new.id] and not has_new_version:
            return own  # An answer, an edit and a deletion all stand.
        if not own:
            return [new]
        version = _as_new_version(new, theirs)
        given[version.id] = cell_hash(version)
        return [version, *own]  # The learner's runs last, and so has the last word.

    # A cell that the learner added or moved follows the course's cell that it followed before.
    offered = {cell.id: cell for cell in todays_cells}
    in_place, anchor = _in_place(copy, set(offered)), ""
    following: dict[str, list[NotebookNode]] = defaultdict(list)
    for id, cell in old.items():
        if id in in_place:
            anchor = id
        elif id in offered:
            following[anchor] += merged(offered.pop(id))
        elif id in theirs:
            following[anchor].append(cell)
    cells = following[""]
    for id, cell in offered.items():
        cells += merged(cell) + following[id]

    notebook = deepcopy(NotebookNode(copy.notebook, cells=cells))
    recorded = {id: hash for id, hash in given.items() if hash}
    manifest = replace(was, edition=lessons.edition(was.lesson), cells=recorded)
    manifest.write_into(notebook)
    return Copy(notebook, manifest)
