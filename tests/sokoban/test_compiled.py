"""numba keeps compiled code on disk, and must not keep it past an edit."""

import shutil
import subprocess
import sys

import pytest

from helpers._paths import ROOT

CALLER = """
from helpers.sokoban._compiled.grids import compiled, offset

@compiled
def step_down():
    return offset(3, 10)
"""


@pytest.mark.slow
def test_an_edit_to_the_rules_reaches_the_files_that_call_them(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "helpers", tmp_path / "helpers", ignore=shutil.ignore_patterns("*.nb?"))
    folder = tmp_path / "helpers/sokoban/_compiled"
    (folder / "caller.py").write_text(CALLER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def run():
        code = "from helpers.sokoban._compiled.caller import step_down as f\n"
        code += "print(f(), len(f.stats.cache_hits))"
        return subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, text=True
        ).split()

    assert [run(), run()] == [["10", "0"], ["10", "1"]]
    rules = (folder / "grids.py").read_text("utf-8")
    (folder / "grids.py").write_text(rules.replace("= width if", "= 2 * width if"), "utf-8")
    assert run() == ["20", "0"]
