"""Bring a learner's copy up to date, cell by cell. What they wrote stays, and stays in place."""

import re
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from difflib import SequenceMatcher

from nbformat import NotebookNode

from clinic import lessons
from clinic.exercises.solutions import exercise_name
from clinic.manifest import Copy, Manifest, cell_hash
from clinic.parts import lesson_names

NEW_VERSION = "The course's new version of the next cell, which you changed. Keep either, or both."


def is_out_of_date(copy: Copy) -> bool:
    lesson = copy.manifest.lesson
    return lesson in lesson_names() and copy.manifest.edition != lessons.edition(lesson)


def _patient_section(cells: list[NotebookNode]) -> slice:
    """From the heading above the owner's complaint to the check of the diagnosis."""
    ours = [i for i, c in enumerate(cells) if lessons.PATIENT_TAGS & {*c.metadata.get("tags", [])}]
    if not ours:
        return slice(0, len(cells))
    headings = [i for i, c in enumerate(cells[: ours[0]]) if re.search("^## ", c.source, re.M)]
    checks = [i for i, cell in enumerate(cells) if "_diagnosis)" in cell.source and i > ours[-1]]
    return slice(max(headings, default=0), min(checks, default=ours[-1]) + 1)


def _as_new_version(cell: NotebookNode) -> NotebookNode:
    mark = "# " if cell.cell_type == "code" else "> "
    return NotebookNode(cell, id=f"{cell.id}-new", source=f"{mark}{NEW_VERSION}\n\n{cell.source}")


def _in_place(copy: Copy, offered: set[str]) -> set[str]:
    """The ids of the course's cells that are still offered, and that the learner has not moved."""
    now = [cell.id for cell in copy.notebook.cells]
    blocks = SequenceMatcher(None, now, list(copy.manifest.cells), False).get_matching_blocks()
    return {id for block in blocks for id in now[block.a : block.a + block.size]} & offered


def updated(copy: Copy) -> Copy:
    """The copy in today's edition of its lesson."""
    was, old = copy.manifest, {cell.id: cell for cell in copy.notebook.cells}
    fresh = lessons.relink(lessons.learner_copy(was.lesson, was.tff, was.solutions), lesson_names())
    given = Manifest.from_metadata(fresh.metadata["clinic"]).cells
    if was.patient:  # Its script, its task and its checks belong together, so they stay as dealt.
        held = copy.notebook.cells[_patient_section(copy.notebook.cells)]
        del fresh.cells[section := _patient_section(fresh.cells)]
        before, after = fresh.cells[: section.start], fresh.cells[section.start :]
        kept = {cell.id for cell in held}
        fresh.cells = (
            [c for c in before if c.id not in kept] + held + [c for c in after if c.id not in kept]
        )
        given = {
            c.id: was.cells.get(c.id, "") if c.id in kept else given[c.id] for c in fresh.cells
        }
    theirs = "\n".join(c.source for c in old.values() if c.cell_type == "code" and copy.touched(c))
    asked = {cell.id: exercise_name(cell.source) for cell in lessons.worked(was.lesson).cells}

    def merged(new: NotebookNode) -> list[NotebookNode]:
        """What stands for one cell of the new edition."""
        own = [old[new.id]] if new.id in old else []
        changed = was.cells.get(new.id, "") != given[new.id] or f"{new.id}-new" in old
        name = asked.get(new.id)
        if own and not copy.touched(own[0]):
            return own if cell_hash(new) == cell_hash(own[0]) else [new]
        if (
            not changed
            or name
            and re.search(rf"(def|import) .*\b{name}\b|^{name} *=", theirs, re.M)
        ):
            return own  # An edit, a deletion and an answer all stand.
        # The course's version goes first, so that the learner's has the last word.
        return [_as_new_version(new), *own] if own else [new]

    # A cell that the learner added or moved follows the course's cell that it followed before.
    offered = {cell.id: cell for cell in fresh.cells}
    in_place, anchor = _in_place(copy, set(offered)), ""
    following = defaultdict(list)
    for id, cell in old.items():
        if id in in_place:
            anchor = id
        elif id in offered:
            following[anchor] += merged(offered.pop(id))
        elif copy.touched(cell):
            following[anchor].append(cell)
    cells = following[""]
    for id, cell in offered.items():
        cells += merged(cell) + following[id]

    versions = {
        c.id: cell_hash(c) for c in cells if NEW_VERSION in c.source and c is not old.get(c.id)
    }
    notebook = deepcopy(NotebookNode(copy.notebook, cells=cells))
    recorded = {id: hash for id, hash in (given | versions).items() if hash}
    manifest = replace(was, edition=lessons.edition(was.lesson), cells=recorded)
    manifest.write_into(notebook)
    return Copy(notebook, manifest)
