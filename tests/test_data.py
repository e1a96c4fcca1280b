import numpy as np

from helpers._paths import DATA
from helpers.data import load_digits, load_weather


def test_the_digits_load_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = load_digits()
    assert images.shape == (5000, 28, 28)
    assert (images.min(), images.max()) == (0, 1)
    assert np.bincount(labels).tolist() == [500] * 10


def test_the_weather_keeps_its_faults():
    weather = load_weather()
    steps = weather.groupby("origin")["time"].diff().dropna()
    assert len(weather) == 26_115
    assert (steps > np.timedelta64(1, "h")).sum() == 45
    assert weather["pressure"].isna().sum() == 2_729
    assert weather["wind_speed"].max() > 1000


def test_every_data_file_has_a_checksum_and_a_source():
    files = {p.name for p in DATA.iterdir() if p.is_file() and p.suffix not in (".py", ".md", "")}
    assert files == set((DATA / "SHA256SUMS").read_text().split()[1::2])
    assert all(name in (DATA / "README.md").read_text("utf-8") for name in files)
