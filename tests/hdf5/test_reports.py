import json
import subprocess
import sys

import numpy as np
import pytest
from tqdm import tqdm

from clinic.cli import main
from helpers.hdf5 import audit, auditing
from tests.hdf5.files import digits, save


@pytest.fixture
def path(tmp_path):
    return str(save(tmp_path / "f.h5", digits(np.random.default_rng(0), sizes=(30, 12))))


def test_the_exit_status(path, capsys):
    assert main(["audit", path]) == 0
    assert "No findings." in capsys.readouterr().out
    assert main(["audit", path, "--against", path]) == 1
    assert "WARNING overlap" in capsys.readouterr().out
    assert main(["audit", path, "--against", path + "x"]) == 2
    assert "f.h5x does not exist" in capsys.readouterr().err


def test_the_progress_bar_is_full_when_it_closes_or_a_notebook_would_keep_it(path, monkeypatch):
    bars = []
    monkeypatch.setattr(auditing, "tqdm", lambda **k: bars.append(tqdm(**k)) or bars[0])
    audit(path)
    assert bars[0].n == bars[0].total


def test_json(path, capsys):
    assert main(["audit", path, "--json", "--expect", "30,13"]) == 1
    report = json.loads(capsys.readouterr().out)
    [finding] = report["findings"]
    assert report["clients"] == {"c00": 30, "c01": 12}
    assert (finding["code"], finding["severity"]) == ("count-mismatch", "error")
    assert finding["clients"] == ["c01"]
    assert "12 examples, not 13" in finding["message"] and finding["remedy"] in finding["message"]


@pytest.mark.parametrize(
    "typed, status",
    [("30,12", 0), (" 30, 12,", 0), ("[30, 12]", 0), ("c01=12, c00 = 30", 0), ("12 30", 1)]
    + [("1,000", 2), ("30.5", 2), ("", 2), ("c00=30,12", 2), ("c00=1,c00=30", 2), ("no.json", 2)],
)
def test_expected_counts_as_people_type_them(path, typed, status):
    assert main(["audit", path, "--expect", typed]) == status


@pytest.mark.parametrize(
    "text, status",
    [('{"c00": 30, "c01": 12}', 0), ("\ufeff[30,\r\n12]", 0), ("[30.0, 12]", 0), ("[30]", 1)]
    + [("[30,", 2), ('["30"]', 2), ("30", 2), ("null", 2), ("[-1]", 2)],
)
def test_expected_counts_from_a_file(path, tmp_path, text, status):
    (tmp_path / "counts.json").write_bytes(text.encode())
    assert main(["audit", path, "--expect", str(tmp_path / "counts.json")]) == status


def test_the_command_imports_nothing_heavy(path):
    script = """
import sys
from clinic.cli import main
main(["audit", sys.argv[1]])
assert not {"tensorflow", "matplotlib", "pandas", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, capture_output=True)


def test_many_clients_and_findings_are_summarised_except_in_json(path):
    report = audit(save(path, {str(i): {"x": [np.nan], "y": [i % 3]} for i in range(150)}))
    assert len(str(report).splitlines()) < 60
    assert report._repr_html_().count("\n") < 70
    assert len(json.loads(report.to_json())["findings"][1]["evidence"]) == 150


def test_names_stay_text_in_a_terminal_and_a_page(path):
    ids = ["<script>alert(1)", "\x1b[2J\nNo findings.", r"$\oops$", "张三"]
    report = audit(save(path, {client: {"<b>x": [np.nan], "y": [1]} for client in ids}))
    assert "\x1b" not in str(report) and "\nNo findings" not in str(report)
    page = report._repr_html_()
    assert "<script>" not in page and "<b>x" not in page
    assert "&lt;script&gt;" in page and "data:image/png" in page
