"""Versioned .npz files of plain arrays, written atomically and read without pickle."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from helpers._atomic import atomic_path

VERSION = 1
LARGEST = 1 << 30  # bytes, unpacked
DAMAGE = BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error


def write_archive(path: str | Path, kind: str, arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, format=f"sokoban-{kind}", version=VERSION, **arrays)  # type: ignore[arg-type]


@contextmanager
def read_archive(path: str | Path, kind: str) -> Iterator[dict[str, np.ndarray]]:
    """The arrays that `write_archive` wrote. An error in the block counts as damage to the file."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:  # type: ignore[arg-type]
                if sum(member.file_size for member in archive.zip.infolist()) > LARGEST:
                    raise ValueError("it unpacks to more than 1 GB")
                arrays = {name: np.asarray(archive[name]) for name in archive.files}
            mark, version = str(arrays.pop("format", "")), str(arrays.pop("version", "none"))
            if mark != f"sokoban-{kind}":
                raise ValueError(f"it is marked as {mark!r}" if mark else "it has no format mark")
            if version == str(VERSION):
                yield arrays
                return
        except DAMAGE as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is damaged, or is not a Sokoban {kind}: {reason}. "
                "Restore it from a copy, or train again in a new folder."
            ) from error
    raise ValueError(f"{path} has format version {version}. Upgrade pipeline-clinic to open it.")
