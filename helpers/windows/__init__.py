"""Sliding windows over a series: fast, and free of gaps and leaks. See docs/windows.md."""

import zipfile
from pathlib import Path

import pandas as pd

from helpers._download import download
from helpers.windows.scaling import Scaling
from helpers.windows.sliding import Windows

__all__ = ["Scaling", "Windows", "load_jena_climate"]

MEMBER = "jena_climate_2009_2016.csv"
URL = f"https://storage.googleapis.com/tensorflow/tf-keras-datasets/{MEMBER}.zip"
SHA256 = "63d757501e92284a7de7cdbef0337f03b24e13ead7ac2b5b8c86a18d8e38ba5b"


def load_jena_climate(folder: str | Path | None = None) -> pd.DataFrame:
    """Weather in Jena every ten minutes, 2009 to 2016: 420,551 rows, with their faults left in.

    Recorded by the Max Planck Institute for Biogeochemistry. The clock is `Date Time`. The file
    is downloaded once, into `folder` or the user's cache.
    """
    with zipfile.ZipFile(download(URL, SHA256, folder)) as archive, archive.open(MEMBER) as table:
        return pd.read_csv(table, parse_dates=["Date Time"], date_format="%d.%m.%Y %H:%M:%S")
