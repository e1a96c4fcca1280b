"""The authoring page's example, taken from the page and used in a folder of an instructor's own."""

import re
import subprocess
import sys
from importlib.metadata import entry_points
from importlib.util import find_spec

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from clinic.store import execute
from helpers._paths import ROOT
from tests.course.handing_in import UNCONFINED, rows_of, write

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "authoring.md").read_text("utf-8")
*CELLS, CHECKS = re.findall(r"^```python\n(.*?)\n```", PAGE, re.M | re.S)[:5]
COMMANDS = re.search(r"```sh\n(.*?)\n```", PAGE, re.S)[1].splitlines()
# An installation finds the plugin by itself, unless it is an editable one from before the plugin.
PLUGIN = [] if entry_points(name="clinic.pytest_plugin") else ["-p", "clinic.pytest_plugin"]


def run(start, folder, *more):
    [command] = [line for line in COMMANDS if line.startswith(start)]
    done = subprocess.run(
        [sys.executable, "-m", *command.split(), *more], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("mine"), {"counting_checks.py": CHECKS.encode()})
    cells = [new_code_cell(source) for source in CELLS]
    cells.append(new_code_cell("import time\nprint(f'took {time.time()} s')"))
    cells.append(new_code_cell("print('TFF')", metadata={"tags": ["needs-tff"]}))
    nbformat.write(new_notebook(cells=cells), folder / "counting.ipynb")
    run("clinic store", folder)
    run("clinic handout", folder, "--solutions")
    return folder


def test_nbval_masks_its_time_and_skips_tff(folder):
    assert "count_windows: passed" in (folder / "counting.ipynb").read_text("utf-8")
    expected = "6 passed" if find_spec("tensorflow_federated") else "5 passed, 1 skipped"
    assert expected in run("pytest", folder, *PLUGIN)


def test_the_untouched_handout_runs_on_the_stand_in(folder):
    copy = nbformat.read(folder / "week1" / "counting.ipynb", 4)
    assert "SOLUTION" not in str(copy)
    execute(copy, folder / "week1")
    assert "count_windows: not attempted" in str(copy) and "359 weeks" in str(copy)


def test_it_is_graded_by_the_instructors_copy_of_the_checks(folder):
    blank = (folder / "week1" / "counting.ipynb").read_bytes()
    right, wrong = (
        blank.replace(b"raise NotImplementedError", answer)
        for answer in (b"return len(range(rows - length + 1))", b"return rows - length")
    )
    lenient = CHECKS.replace("max(rows - length + 1, 0)", "rows - length").encode()
    handed_in = {"ann/a.ipynb": right, "bo/a.ipynb": wrong, "bo/counting_checks.py": lenient}
    write(folder / "submissions", handed_in | {"cy/a.ipynb": blank})
    run("clinic grade", folder, *UNCONFINED)
    assert [(row["points"], row["message"]) for row in rows_of(folder / "grades.csv")] == [
        ("1", "passed."),
        ("0", "You left out the last window."),
        ("0", "not attempted."),
    ]
