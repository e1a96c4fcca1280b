"""Federated EMNIST, for readers with a network: 3,383 writers, 341,873 + 40,832 digits."""

import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple

from helpers._atomic import atomic_path

URL = "https://storage.googleapis.com/tff-datasets-public/fed_emnist_digitsonly.tar.bz2"
NAME = "fed_emnist_digitsonly_{}.h5"
SHA256 = "55333deb8546765427c385710ca5e7301e16f4ed8b60c1dc5ae224b42bd5b14b"


class EmnistFiles(NamedTuple):
    train: Path
    test: Path


def download_emnist(folder: str | Path | None = None) -> EmnistFiles:
    """Fetch and unpack the two HDF5 files, once, into `folder` (by default the user's cache).

    A file gets its name only when it is whole, so an interruption at any point is harmless.
    """
    from tqdm.auto import tqdm

    from helpers._download import DownloadError, download

    archive = download(URL, SHA256, folder)
    files = EmnistFiles(*(archive.with_name(NAME.format(part)) for part in EmnistFiles._fields))
    missing = {path.name: path for path in files if not path.exists()}
    if not missing:
        return files
    with tarfile.open(archive) as tar:
        for member in tar:
            name = Path(member.name).name
            if name in missing and (packed := tar.extractfile(member)):
                with (
                    atomic_path(missing.pop(name)) as partial,
                    partial.open("wb") as unpacked,
                    tqdm.wrapattr(packed, "read", member.size, desc=name) as watched,
                ):
                    shutil.copyfileobj(watched, unpacked)
    if missing:
        raise DownloadError(f"{archive} does not hold {' or '.join(missing)}.")
    return files
