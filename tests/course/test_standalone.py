"""A lesson's `standalone` cells are a script that a reader can paste into their own project."""

import subprocess
import sys

import psutil
import pytest

from clinic.exercises.solutions import code_cells
from clinic.lessons import lesson_names

# Importing a module that is None in `sys.modules` fails, as it does where the course is missing.
WITHOUT_THE_COURSE = """
import runpy, sys
sys.modules.update(helpers=None, clinic=None)
runpy.run_path("script.py", run_name="__main__")
"""
NO_PORTS = """
import psutil
for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
    assert not process.net_connections("inet"), process
"""
WITH_A_SCRIPT = [lesson for lesson in lesson_names() if code_cells(lesson, "standalone")]


def run_alone(script, folder):
    (folder / "script.py").write_text(script, "utf-8")
    command = [sys.executable, "-c", WITHOUT_THE_COURSE]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


def processes_in(folder):
    processes = psutil.process_iter(["cwd"])
    inside = [p for p in processes if (p.info["cwd"] or "").startswith(str(folder))]
    return psutil.wait_procs(inside, timeout=5)[1]


def test_each_case_ends_with_its_answer():
    assert {lesson[:2] for lesson in WITH_A_SCRIPT} >= {"01", "04", "06", "12"}


def test_a_script_that_needs_the_course_is_caught(tmp_path):
    assert "ModuleNotFoundError" in run_alone("from helpers import data", tmp_path).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "lesson",
    [pytest.param(n, marks=[pytest.mark.tff] * n.startswith("01")) for n in WITH_A_SCRIPT],
)
def test_the_script_runs_alone_with_no_port_and_leaves_no_process(lesson, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = "\n\n".join(code_cells(lesson, "standalone"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # TFF's worker runs in a temporary folder.
    done = run_alone(script + NO_PORTS, tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout
    assert not processes_in(tmp_path)
