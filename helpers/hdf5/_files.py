"""Open an HDF5 file read-only, and walk its names, which are bytes, without ever leaving it."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
from h5py import h5d, h5g, h5l, h5o

SPLIT = re.compile(
    r"""(?: (?<![A-Za-z]) | (?<=[a-z])(?=[A-Z]) | (?<=\b[xyXY]) )  # X_train, xTrain, Xtrain
    (?i: ( (?:train|test)(?:ing)?\d* | val(?:id|idation)? | dev | eval | holdout ) (?:_?set)? )
    (?: (?![A-Za-z]) | (?<=[a-z])(?=[A-Z]) | (?=(?:[xy]|data|images|labels?)\b) )  # not "value"
    """,
    re.VERBOSE,
)
LABEL = re.compile(r"(^|[/_.])(y|labels?|targets?|class)$", re.IGNORECASE)
MOST_LINKS = 16  # soft links in one path: HDF5's own limit
# h5py turns the library's errors into any of these.
H5PY_ERRORS = (OSError, RuntimeError, KeyError, TypeError, ValueError)


class Unreadable(ValueError):
    """Part of a file cannot be read. The message continues a sentence that names the part."""


FilePath = str | os.PathLike[str]
Datasets = dict[str, Any]  # by path: a Dataset, View or Frame, or else Unreadable or Skipped


def open_file(path: FilePath) -> h5py.File:
    """Open `path` for reading, or raise an error that names the cause."""
    file = Path(os.path.expanduser(path))
    if not file.exists():
        raise FileNotFoundError(f"{path} does not exist. Check the name and the working folder.")
    if not file.is_file():
        raise ValueError(f"{path} is a folder, a pipe or a device. Name one HDF5 file.")
    with file.open("rb") as stream:
        start = stream.read(8)
    try:
        return h5py.File(file, "r")
    except OSError as error:
        said = str(error)
    if "unable to lock" in said or "already open" in said:
        raise OSError(
            f"{path} is locked: a program has it open for writing. Close it there, or restart "
            "that notebook's kernel. If the writer crashed, `h5clear -s` removes its mark."
        )
    if "truncated file" in said or (start == b"\x89HDF\r\n\x1a\n" and "addr overflow" in said):
        raise ValueError(
            f"{path} is truncated: it ends after {file.stat().st_size:,} bytes, before its "
            "header says it should. Copy, download or write it again."
        )
    if "signature not found" in said:
        found = f"it starts with {start!r}" if start else "it is empty"
        raise ValueError(f"{path} is not an HDF5 file: {found}.")
    raise ValueError(f"{path} is damaged or truncated. HDF5 says: {said}")


def reason(error: Exception) -> str:
    return str(error) if isinstance(error, Unreadable) else f"cannot be read: {error}"


def text(name: bytes) -> str:
    """A name as text. Bytes that are not UTF-8 stay visible, as escapes."""
    return name.decode(errors="backslashreplace")


def reach(group: h5py.Group, path: bytes) -> h5py.HLObject | Unreadable:
    """The object at `path`, or the reason why it or its data is not in this file.

    `group[path]` would follow a soft link through an external one, so this takes one step at a
    time, with h5py's low-level calls: a file may have a hundred thousand objects.
    """
    node, steps, links = group.id, _steps(path), 0
    try:
        while steps:
            step = steps.pop()
            if step != b"/" and not (isinstance(node, h5g.GroupID) and node.links.exists(step)):
                what = "is a link that dangles" if links else "is missing"
                return Unreadable(f"{what}: there is no {text(step)!r}")
            if step == b"/" or (kind := node.links.get_info(step).type) == h5l.TYPE_HARD:
                node = h5o.open(node, step)
            elif kind != h5l.TYPE_SOFT:
                target = text(node.links.get_val(step)[0])
                return Unreadable(f"is an external link to {target!r}, which is not followed")
            elif (links := links + 1) > MOST_LINKS:
                return Unreadable("is a link that leads round in a cycle")
            else:
                steps += _steps(node.links.get_val(step))
        if isinstance(node, h5g.GroupID):
            return h5py.Group(node)
        if not isinstance(node, h5d.DatasetID):
            return h5py.Datatype(node)
        dataset = h5py.Dataset(node, readonly=True)
        if dataset.external or dataset.is_virtual:
            return Unreadable("is virtual or in external storage, and other files are not opened")
        return dataset
    except H5PY_ERRORS as error:
        return Unreadable(f"cannot be opened: {error}")


def _steps(path: bytes) -> list[bytes]:
    """The parts of a path, last first."""
    parts = [part for part in path.split(b"/") if part not in (b"", b".")]
    return [*reversed(parts), b"/"] if path.startswith(b"/") else parts[::-1]


def children(group: h5py.Group, kind: type = object, most: int = 200) -> dict[str, h5py.HLObject]:
    """Those of a group's first few members that are of this kind."""
    nodes = {text(name): reach(group, name) for name in sorted(group.id)[:most]}
    return {name: node for name, node in nodes.items() if isinstance(node, kind)}


def listed(group: h5py.Group, name: bytes, kinds: str) -> list:
    """The entries of a short one-dimensional dataset, if there is one of these NumPy kinds."""
    node = reach(group, name)
    with suppress(OSError):  # Its compression may be one that h5py lacks.
        if isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.kind in kinds:
            entries = node[()].tolist() if node.id.get_storage_size() and node.nbytes < 8e7 else []
            return [text(entry) if isinstance(entry, bytes) else entry for entry in entries]
    return []
