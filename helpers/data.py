"""The digits and the weather that ship with the course. `data/README.md` gives their sources."""

import numpy as np
import pandas as pd

from helpers._download import DownloadError
from helpers._paths import DATA

__all__ = ["DATA", "DownloadError", "load_digits", "load_weather"]


def load_digits() -> tuple[np.ndarray, np.ndarray]:
    """5,000 MNIST digits, 500 of each, sorted by label.

    Returns images, float32 [5000, 28, 28] from 0 (paper) to 1 (ink), and labels, int32 [5000].
    """
    with np.load(DATA / "digits.npz") as stored:
        return stored["images"].astype(np.float32) / 255, stored["labels"].astype(np.int32)


def load_weather() -> pd.DataFrame:
    """Hourly weather at New York's three airports in 2013, with its gaps and faults left in.

    Columns: `origin` (the airport), `time` (New York time), `temp` and `dewp` (°F), `humid` (%),
    `wind_dir` (degrees), `wind_speed` and `wind_gust` (mph), `precip` (inches), `pressure`
    (millibars) and `visib` (miles).
    """
    weather = pd.read_csv(DATA / "weather.csv.gz", parse_dates=["time"])
    weather["time"] = weather["time"].dt.tz_convert("America/New_York")
    return weather
