"""The board in a real JupyterLab, with a real kernel."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.course.lab import clinic_lab, command, open_notebook, run_cell

pytestmark = pytest.mark.browser
expect.set_options(timeout=90_000)

CELLS = [
    r"""
from helpers.sokoban import Agent, build_network, parse_level, show_board
level = parse_level("; <i>Bend</i>\n#####\n#@  #\n# $ #\n#  .#\n#####")
board = show_board(level, Agent(build_network(channels=4, blocks=1)), moves="rDldR")
""",
    "print('Python saw', board.moves, board.level.solved)",
    "board.moves = 'dR'",
]


def test_the_keyboard_solves_a_level_and_python_sees_it(new_page, tmp_path):
    page = new_page(viewport={"width": 1100, "height": 1000})
    status, count = page.locator(".sokoban-status"), page.locator(".sokoban-count")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c.strip()) for c in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "board.ipynb")
    with clinic_lab(tmp_path, ".", "--expose-app-in-browser") as address:
        open_notebook(page, address._replace(path="/lab/tree/board.ipynb"))
        run_cell(page, 0)
        expect(page.locator(".sokoban-title")).to_have_text("<i>Bend</i>")

        # The replay, with the policy over it.
        expect(page.locator(".arrows polygon")).to_have_count(2)
        page.locator("[data-action=play]").click()
        expect(status).to_have_text("Solved in 5 steps, 2 pushes.")

        # Without the board, R would make the cell raw, and Down would leave it.
        page.locator(".sokoban-picture").click()
        place = page.locator(".sokoban").bounding_box()
        for key in "r ArrowDown ArrowDown ArrowUp ArrowRight ArrowLeft z ArrowUp".split():
            page.keyboard.press(key)
        page.keyboard.press("h")
        expect(status).to_contain_text("Push the circled box down")
        for key in "ArrowRight", "ArrowDown":
            page.keyboard.press(key)
        expect(status).to_have_text("Solved in 7 steps, 2 pushes.")
        assert page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex") == 0
        assert page.locator(".sokoban").bounding_box() == place

        def python_saw_it():  # The widget sends its changes one at a time.
            run_cell(page, 1)
            return "Python saw dduRurD True" in page.locator(".jp-OutputArea").nth(1).inner_text()

        assert any(python_saw_it() for _ in range(20))
        run_cell(page, 2)
        expect(count).to_have_text("2 steps, 1 push")

        # The notebook's own commands work while the board has the focus.
        content = "jupyterapp.shell.currentWidget.content"
        page.locator(".sokoban-picture").click()
        page.keyboard.press("Control+s")
        page.wait_for_function(f"!{content}.model.dirty")
        assert "Python saw dduRurD" in (tmp_path / "board.ipynb").read_text()
        page.keyboard.press("Escape")
        page.keyboard.press("ArrowDown")
        page.wait_for_function(f"{content}.activeCellIndex === 1")
        page.locator(".sokoban-picture").click()
        page.keyboard.press("Shift+Enter")
        page.wait_for_function(f"{content}.widgets[0].model.executionCount > 1")

        expect(count).to_contain_text("0 steps")
        command(page, "notebook:shutdown-kernel")
        page.locator(".sokoban-picture").click()
        page.keyboard.press("h")
        expect(status).to_contain_text("run this cell again")
