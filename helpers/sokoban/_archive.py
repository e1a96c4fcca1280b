"""Versioned .npz files of plain arrays, written atomically and read without pickle."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

VERSION = 1
LARGEST = 1 << 30  # bytes, unpacked


def write_archive(path: str | Path, kind: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Replace `path` in one step, so that a kill leaves either the old file or the new one."""
    partial = Path(f"{path}.partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, format=f"sokoban-{kind}", version=VERSION, **arrays)  # type: ignore[arg-type]
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def read_archive(path: str | Path, kind: str) -> dict[str, np.ndarray]:
    """The arrays of a file that `write_archive` wrote. Any other file raises ValueError."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:  # type: ignore[arg-type]
                if sum(member.file_size for member in archive.zip.infolist()) > LARGEST:
                    raise ValueError("it unpacks to more than 1 GB")
                arrays = {name: np.asarray(archive[name]) for name in archive.files}
        except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
            raise damaged(path, kind, str(error)) from error
    found, version = str(arrays.pop("format", "")), str(arrays.pop("version", "none"))
    if found != f"sokoban-{kind}":
        raise damaged(
            path, kind, f"it is marked as {found!r}" if found else "it has no format mark"
        )
    if version != str(VERSION):
        raise ValueError(
            f"{path} has format version {version}, and this release reads version {VERSION}. "
            "Upgrade pipeline-clinic to open it."
        )
    return arrays


def damaged(path: str | Path, kind: str, reason: str) -> ValueError:
    return ValueError(
        f"{path} is damaged, or is not a Sokoban {kind}: {reason}. "
        "Restore it from a copy, or train again in a new folder."
    )
