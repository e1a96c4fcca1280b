"""Figures with sliders. `colab.txt` says how to run these tests with Colab's versions."""

import base64

import matplotlib.pyplot as plt
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from helpers import plotting

CELLS = {
    "start": """
import sys, types
import ipywidgets, matplotlib.pyplot as plt
from helpers import plotting, sokoban
plotting.use_style()
switch, drawn = ipywidgets.ToggleButtons(options=["a", "b"]), []

def draw(size, kind):
    drawn.append((size, kind))
    plt.title(f"{size} {kind}")
""",
    "explore": "plotting.explore(draw, size=[2, 5, 9], kind=switch)",
    "move": "switch.value = 'b'\nprint(drawn)",
    "progress": "print(sum(plotting.progress(range(4))))",
    "board": r"""
widgets = types.SimpleNamespace(_installed_url="manager.js")
colab = types.SimpleNamespace(enable_custom_widget_manager=lambda: None, _widgets=widgets)
sys.modules["google.colab.output"] = colab
board = sokoban.show_board(sokoban.parse_level("#####\n#@$.#\n#####"))
""",
}


@pytest.fixture(scope="module")
def run():
    """The cells' outputs in a real kernel, and the last state of each widget."""
    notebook = new_notebook(cells=[new_code_cell(code, id=name) for name, code in CELLS.items()])
    client = NotebookClient(notebook, kernel_name="python3", startup_timeout=300)
    client.execute()
    return {cell.id: cell.outputs for cell in notebook.cells}, client


def test_a_control_redraws_the_figure_and_a_still_picture_is_stored(run):
    outputs, client = run
    [shown], [printed] = outputs["explore"], outputs["move"]
    assert printed.text == "[(5, 'a'), (5, 'b')]\n"
    box = client.widget_state[shown.data[plotting.WIDGET_VIEW]["model_id"]]
    *controls, image = (child.removeprefix("IPY_MODEL_") for child in box["children"])
    kinds = [client.widget_state[control]["_model_name"] for control in controls]
    assert kinds == ["SelectionSliderModel", "ToggleButtonsModel"]
    still, live = shown.data["image/png"], client.widget_buffers[image]["value",]["data"]
    assert base64.b64decode(still)[:4] == base64.b64decode(live)[:4] == b"\x89PNG"
    assert still != live


def test_a_progress_bar_passes_every_step_on(run):
    assert run[0]["progress"][-1].text == "6\n"


def test_the_board_is_shown_with_its_still_and_with_what_colab_needs_to_draw_it(run):
    [shown] = run[0]["board"]
    assert set(shown.data) == {plotting.WIDGET_VIEW, "image/png", "text/plain"}
    assert "manager.js" in str(shown.metadata[plotting.WIDGET_VIEW]["colab"])


def test_a_drawing_that_closes_its_figure_is_refused():
    with pytest.raises(ValueError, match="left no figure open"):
        plotting.explore(lambda size: plt.close("all"), size=[1, 2])
