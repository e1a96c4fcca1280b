"""The files that were handed in. Archives are read in memory, so nothing is ever unpacked."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path

LARGEST_ARCHIVE = 1000  # megabytes once unpacked, with the archives inside it
LARGEST_FILE = 100  # megabytes, for a notebook and for an archive inside another
MOST_FILES, DEEPEST = 20_000, 3  # in an archive; archives within archives


@dataclass(frozen=True)
class File:
    parts: tuple[str, ...]  # its path. An archive counts as a folder, and an empty one ends in "".
    size: int = 0
    read: Callable[[], bytes] = bytes
    problem: str = ""  # why it is not looked into

    def __str__(self) -> str:
        return "/".join(self.parts)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__"))  # such as .ipynb_checkpoints and __MACOSX


def _members(file: File, megabytes: float) -> list[File]:
    if file.size > megabytes * 1e6:
        raise ValueError(f"it is over {megabytes:.0f} MB")
    packed = BytesIO(file.read())
    try:  # macOS writes names in UTF-8, and does not say so.
        archive = zipfile.ZipFile(packed, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(packed)
    listed = archive.infolist()
    if sum(member.file_size for member in listed) > megabytes * 1e6 or len(listed) > MOST_FILES:
        raise ValueError(f"it holds over {megabytes:.0f} MB or {MOST_FILES:,} files")
    found = []
    for member in listed:
        *folders, name = re.split(r"[/\\]", member.filename)
        parts = (*file.parts, *(folder for folder in folders if folder.strip(".")), name)
        found.append(File(parts, member.file_size, partial(archive.read, member)))
    return found


def _opened(file: File, room: list[float], depth: int = 0) -> Iterator[File]:
    """A file, or what it holds. `room` counts down the megabytes that the archive may yet fill."""
    if hidden := [i for i, part in enumerate(file.parts) if is_hidden(part)]:
        # A hidden folder is named once, unless a notebook could be lost in it.
        whole = file.parts[-1].endswith(".ipynb") and not file.parts[-1].startswith("._")
        if file.parts[-1]:
            yield File(file.parts if whole else file.parts[: hidden[0] + 1], problem="hidden")
    elif not file.parts[-1].casefold().endswith(".zip"):
        yield file
    else:
        try:
            if depth == DEEPEST:
                raise ValueError(f"it lies inside {DEEPEST} others")
            members = _members(file, min(room[0], LARGEST_FILE) if depth else room[0])
        except Exception as error:  # zipfile has many ways to say that an archive is damaged.
            yield replace(file, problem=f"this archive was not opened: {error}")
        else:
            room[0] -= sum(member.size for member in members) / 1e6
            for member in members:
                yield from _opened(member, room, depth + 1)


def files_in(place: Path) -> list[File]:
    """Everything in a folder or an archive, by its path from there."""
    found: list[File] = []
    if not place.is_dir():
        whole = File(("class.zip",), place.stat().st_size, place.read_bytes)
        for file in _opened(whole, [LARGEST_ARCHIVE]):
            if len(file.parts) == 1:
                raise ValueError(f"{place} is not a folder, and {file.problem}.")
            found.append(replace(file, parts=file.parts[1:]))
        return [file for file in found if file.parts != ("",)]
    # A student's folder may be a link, which rglob alone would not follow.
    for path in (p for top in sorted(place.iterdir()) for p in (top, *sorted(top.rglob("*")))):
        parts = path.relative_to(place).parts
        if path.is_file():
            found += _opened(File(parts, path.stat().st_size, path.read_bytes), [LARGEST_ARCHIVE])
        elif path.is_dir():
            found += _opened(File((*parts, "")), [])
        else:
            found.append(File(parts, problem="not a plain file"))
    return found
