"""The one reader of learners' notebooks, for `update`, `progress` and `grade`."""

import json
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode, v4
from nbformat.corpus.words import generate_corpus_id

from clinic.copies.migration import migrate
from clinic.exercises import Exercise
from clinic.manifest import Copy, Manifest, cell_hash


def _mend_ids(notebook: NotebookNode, given: Mapping[str, str]) -> None:
    """Give every cell an id of its own. Some editors drop, repeat or replace ids."""
    present = {cell.get("id") for cell in notebook.cells}
    lost = [(hash, id) for id, hash in given.items() if id not in present]
    seen = set()
    for cell in notebook.cells:
        own_hash = cell_hash(cell)  # This also fails on a cell that has no type or no text.
        if cell.get("id") not in given:
            if found := next((entry for entry in lost if entry[0] == own_hash), None):
                lost.remove(found)
                cell["id"] = found[1]
        if not cell.get("id") or cell.id in seen:
            cell["id"] = generate_corpus_id()
        seen.add(cell.id)
    notebook.update(nbformat=4, nbformat_minor=5)  # the first version that has ids


def read_copy(content: bytes, name: str, exercises: Mapping[str, Exercise] | None = None) -> Copy:
    """A notebook and its manifest, or a ValueError that says why it cannot be read.

    The file's `name`, and `exercises` beyond the course's, help to place one with no manifest.
    """
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON, or is cut short: {error}") from error
    try:
        cells = [{"metadata": {}, "source": "", **cell} for cell in stored["cells"]]
        notebook = v4.to_notebook_json({"metadata": {}, **stored, "cells": cells})
        record = notebook.metadata.get("clinic", {})
        if "format" in record:
            manifest = Manifest.from_metadata(record)
        else:
            manifest = migrate(notebook, name, exercises)
        _mend_ids(notebook, manifest.cells)
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError("it is JSON, but does not have the form of a notebook") from error
    return Copy(notebook, manifest)


def copies_in(folder: Path) -> dict[Path, Copy]:
    """A folder's copies of lessons, under any name. One that cannot be read is named."""
    copies = {}
    for path in sorted(folder.glob("[!.]*.ipynb")):
        try:
            copies[path] = read_copy(path.read_bytes(), path.name)
        except (OSError, ValueError) as error:
            print(f"{path} cannot be read, and is left as it is: {error}.")
    return {path: c for path, c in copies.items() if c.manifest.lesson and not c.manifest.worked}
