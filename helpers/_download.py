"""Opt-in downloads of the full data sets. No lesson needs one."""

from pathlib import Path

import pooch


class DownloadError(OSError):
    """A file could not be fetched, or was not the file it should have been."""


def download(url: str, sha256: str, folder: str | Path | None = None) -> Path:
    """Fetch `url` once, with progress, into `folder` (by default the user's cache).

    The file gets its name only after its checksum is verified, so an interrupted download is
    never taken for a good one.
    """
    folder = Path(folder or pooch.os_cache("pipeline-clinic"))
    name = url.rsplit("/", 1)[-1]
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, folder, progressbar=True))
    except ValueError as error:
        raise DownloadError(
            f"{url} arrived with the wrong checksum, so it was discarded. Try again; if it "
            "happens twice, the file at that address has changed."
        ) from error
    except OSError as error:
        raise DownloadError(
            f"Could not download {url} ({type(error).__name__}). You may be offline, or the "
            f"connection broke. Try again, or fetch it elsewhere and save it as {folder / name}."
        ) from error
