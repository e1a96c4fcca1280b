"""What lessons 17 and 18 promise beyond their own cells: the checklist, debugger and viewer."""

import subprocess
import sys

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from clinic import lessons
from helpers._paths import ROOT

FAILS = """
def inner():
    raise ArithmeticError

def outer(secret):
    inner()

outer(41)
"""
BY_HAND = """
from unittest.mock import patch

with patch("builtins.input", side_effect=["up", "p secret + 2", "quit"]):
    %debug
"""


def test_the_lesson_and_the_manual_have_the_same_checklist():
    page = (ROOT / "docs/checklist.md").read_text("utf-8")
    cells = lessons.worked("18_why_the_loss_will_not_fall").cells
    [checklist] = [cell.source for cell in cells if cell.id == "checklist"]
    assert checklist.replace("### ", "## ") == page[page.index("## ") :].strip()


@pytest.mark.slow
@pytest.mark.keras
def test_a_typed_session_leaves_the_debugger_working_for_the_reader():
    typed = "print(debug_session('outer', 'p secret + 1'))"
    sources = ["from clinic.parts.training.debugger import debug_session", typed]
    notebook = new_notebook(cells=[new_code_cell(s) for s in [*sources, FAILS, typed, BY_HAND]])
    NotebookClient(notebook, allow_errors=True, coalesce_streams=True).execute(cwd=ROOT)
    _, [too_early], _, [session], [by_hand] = (cell.outputs for cell in notebook.cells)
    assert "Run the cell above" in too_early.evalue
    assert "p secret + 1\n42\n" in session.text and "/" not in session.text
    assert "43\n" in by_hand.text


@pytest.mark.slow
@pytest.mark.keras
def test_the_viewer_that_lesson_18_names_can_start():
    command = [sys.executable, "-m", "tensorboard.main", "serve", "--help"]  # It opens no port.
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--load_fast" in done.stdout and "--host" in done.stdout, done.stderr
