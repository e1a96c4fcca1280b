"""The files that were handed in. Nothing is unpacked: a file in a zip is read when it is needed."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO, FileIO
from pathlib import Path
from typing import IO

from clinic.copies import Manifest, read_copy
from clinic.exercises import Exercise
from clinic.lessons import has_tag

LARGEST_NOTEBOOK, MOST_CODE = 100, 1_000_000  # megabytes, and characters
LARGEST_ZIP, DEEPEST = 1000, 3  # megabytes of notebooks and zips in one student's zip; zips in zips
NOT_WORK = re.compile(r"\..*|__.*|site-packages|node_modules")  # such as .venv and __MACOSX
HIDDEN, NO_NOTEBOOK = "hidden, or an installed package", "not a notebook"


@dataclass(eq=False)
class File:
    parts: tuple[str, ...]  # its path. A zip counts as a folder, and a folder's own ends in "".
    size: int = 0
    open: Callable[[], IO[bytes]] = BytesIO
    problem: str = ""  # why it is not graded
    manifest: Manifest = Manifest("")  # The rest is for notebooks.
    sources: list[str] = field(default_factory=list)  # of its code cells
    course_cells: list[int] = field(default_factory=list)  # those that are as they were handed out
    script: str = ""  # its patient's

    def __str__(self) -> str:
        return "/".join(self.parts)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size)  # A zip may hold far more than it declares.

    def is_notebook(self) -> bool:
        name = Path(self.parts[-1].casefold())
        if ".ipynb" not in name.name and name.suffix in ("", ".json", ".txt"):
            with suppress(Exception), self.open() as stream:
                return bool(re.match(rb'\W*\{\s*"(cells|metadata|nbformat)"', stream.read(99)))
        return name.name.endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))

    def is_begun(self) -> bool:
        return len(self.course_cells) < len(self.sources)

    def adds(self, function: str) -> bool:
        """Whether a cell of the student's own defines it."""
        own = (text for at, text in enumerate(self.sources) if at not in self.course_cells)
        return any(f"def {function}(" in text for text in own)


def _as_notebook(file: File, exercises: dict[str, Exercise]) -> File:
    if file.size > LARGEST_NOTEBOOK * 1e6:
        raise ValueError(f"it is over {LARGEST_NOTEBOOK} MB")
    copy = read_copy(file.read(), file.parts[-1], exercises)
    cells = [cell for cell in copy.notebook.cells if cell.cell_type == "code" and cell.source]
    if sum(len(cell.source) for cell in cells) > MOST_CODE:
        raise ValueError(f"it holds more than {MOST_CODE:,} characters of code")
    if copy.manifest.worked and "solutions" in file.parts:
        raise ValueError("it is a worked lesson, from the handout's solutions")
    if copy.manifest.lesson not in {exercise.lesson for exercise in exercises.values()}:
        raise ValueError("it matches no lesson")
    file.manifest, file.sources = copy.manifest, [cell.source for cell in cells]
    ours = (not copy.touched(cell) or has_tag(cell, "needs-tff") for cell in cells)
    file.course_cells = [at for at, is_ours in enumerate(ours) if is_ours]
    file.script = "\n".join(cell.source for cell in cells if has_tag(cell, "patient"))
    return file


def _members(file: File) -> Iterator[File]:
    stream = file.open() if file.size > 5e6 else BytesIO(file.read())  # Few files can stay open.
    try:  # macOS writes names in UTF-8, and does not say so.
        archive = zipfile.ZipFile(stream, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(stream)
    for member in archive.infolist():
        *folders, name = re.split(r"[/\\]", member.filename)
        parts = (*file.parts, *(folder for folder in folders if folder.strip(".")), name)
        # Python can put no limit on what the other methods unpack to.
        is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        problem = "" if is_usual else "it is compressed in an unusual way"
        yield File(parts, member.file_size, partial(archive.open, member), problem)


def _opened(file: File, exercises: dict, room: list[float], depth: int = 0) -> Iterator[File]:
    """A file, or all that it holds. `room` counts down the bytes that a student's zip may hold."""
    is_zip = not file.parts or file.parts[-1].casefold().endswith(".zip")
    # A class's zip has no allowance, or large hand-ins would use it up for those after them.
    if not room and (depth or re.search(r"_\d+_(\d+|assign)|_attempt_", str(file))):
        room = [LARGEST_ZIP * 1e6]
    if hidden := [at for at, part in enumerate(file.parts) if NOT_WORK.fullmatch(part)]:
        yield File(file.parts[: hidden[0] + 1], problem=HIDDEN)
    elif file.problem or not (is_zip or file.is_notebook()):
        yield replace(file, problem=file.problem or NO_NOTEBOOK)
    elif depth > DEEPEST or room and file.size > room[0]:
        yield replace(file, problem=f"it is past a zip's limit: {LARGEST_ZIP} MB, {DEEPEST} deep")
    else:
        room[:] = [left - file.size for left in room]
        try:
            for member in _members(file) if is_zip else []:
                yield from _opened(member, exercises, room, depth + 1)
            if not is_zip:
                yield _as_notebook(file, exercises)
        except Exception as error:  # zipfile has many ways to say that a zip is damaged.
            yield replace(file, problem=str(error) or "it is damaged")


def files_in(place: Path, exercises: dict[str, Exercise], deep: bool = True) -> Iterator[File]:
    """Everything in a folder or a zip, by its path from there."""
    if not place.is_dir() and not zipfile.is_zipfile(place):
        raise ValueError(f"{place} is neither a folder nor a zip that can be opened.")
    tops = sorted(place.iterdir()) if place.is_dir() else [place]
    # A student's folder may be a link, which rglob alone would not follow.
    for path in (p for top in tops for p in (top, *sorted(top.rglob("*") if deep else []))):
        parts = path.relative_to(place).parts
        if path.is_symlink() and parts[1:] or not (path.is_dir() or path.is_file()):
            file = File(parts, problem="a link or a special file")  # It may lead to anybody's file.
        elif path.is_dir():
            file = File((*parts, ""))
        else:
            file = File(parts, path.stat().st_size, partial(FileIO, path))
        yield from (found for found in _opened(file, exercises, []) if any(found.parts))
