"""A learner's day in a real JupyterLab: work, save, end the kernel, and come back."""

import json
import os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from clinic import lessons, workspace
from clinic.cli import main
from tests.course.lab import clinic_lab, command, open_notebook, run_cell, select

FIRST, SECOND, THIRD = (f"{name}.ipynb" for name in lessons.lesson_names()[:3])
PROXY = "https://course.example"
CELLS = {
    "imports": "import os, time\nimport matplotlib.pyplot as plt\nfrom helpers import plotting",
    "slider": "plotting.explore(lambda n: (plt.figure(figsize=(3, 1)), plt.bar(0, n)), n=[1, 2])",
    "state": "log = []",
    "training": (
        "for step in plotting.progress(range(len(log), 4)):\n"
        "    if step == 2 and not os.path.exists('go'):\n"
        "        print('halfway', flush=True), time.sleep(300)\n"
        "    log.append(step), print('round', step)"
    ),
    "after": "log[3]",
    "claim": "assert len(log) == 5, 'Five rounds are enough'",
    "purpose": "import json; json.loads('nonsense')",
    "typo": "lgo",
}
AT = {name: index for index, name in enumerate(CELLS)}


@pytest.mark.slow
def test_lab_opens_on_lesson_00_on_loopback_with_a_token_and_takes_jupyters_options(tmp_path):
    with clinic_lab(tmp_path, "--ServerApp.allow_origin", PROXY, "mine") as address:
        assert (address.hostname, address.path) == ("127.0.0.1", f"/lab/tree/{FIRST}")
        lesson = address._replace(path=f"/api/contents/{FIRST}")
        answer = urlopen(Request(lesson.geturl(), headers={"Origin": PROXY}))
        assert b"Write your answer here" in answer.read()
        assert answer.headers["Access-Control-Allow-Origin"] == PROXY
        with pytest.raises(HTTPError, match="403"):
            urlopen(lesson._replace(query="").geturl())
    assert (tmp_path / "mine" / FIRST).exists()


def test_the_place_is_the_lesson_last_worked_on_not_the_one_last_written(tmp_path):
    main(["init", str(tmp_path)])
    assert workspace.place(tmp_path) == FIRST
    for saved, name in [(2000, SECOND), (1000, THIRD)]:
        text = (tmp_path / name).read_text("utf-8")
        (tmp_path / name).write_text(text.replace("raise NotImplementedError", "pass"), "utf-8")
        os.utime(tmp_path / name, (saved, saved))
    assert workspace.place(tmp_path) == SECOND


@pytest.mark.browser
def test_a_learner_works_saves_and_comes_back(browser, tmp_path):
    cells = [new_code_cell(source, id=name) for name, source in CELLS.items()]
    cells[AT["purpose"]].metadata.tags = ["raises-exception"]
    cells += [
        new_code_cell("print('The answer is', 6 * 7)  # 42", metadata={"tags": ["reveal"]}),
        new_markdown_cell("## Why 42\n\nIt is *six* sevens.", metadata={"tags": ["reveal"]}),
    ]
    far = lessons.learner_copy(THIRD.removesuffix(".ipynb"), tff=False).cells[-1].id
    cells.append(new_markdown_cell(f"[Far away]({THIRD}#cell-id={far})"))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), tmp_path / "worked.ipynb")
    copy = lessons.learner_copy(tmp_path / "worked.ipynb", tff=False)
    lessons.write_new(tmp_path / "workspace", {SECOND.removesuffix(".ipynb"): copy})
    saved = tmp_path / "workspace" / SECOND

    page = browser.new_page(viewport={"width": 1200, "height": 1300})
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    notebook = page.locator(".jp-NotebookPanel:visible")

    def output(name):
        return notebook.locator(".jp-CodeCell").nth(AT[name]).locator(".jp-OutputArea").first

    def says(name, text):
        run_cell(page, AT[name])
        expect(output(name)).to_contain_text(text)
        return output(name).inner_text()

    def photograph(name):
        if folder := os.environ.get("CLINIC_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}.png")

    with clinic_lab(tmp_path, "--expose-app-in-browser") as address:
        open_notebook(page, address._replace(path=f"/lab/tree/{SECOND}"))
        expect(notebook.locator("summary")).to_be_visible()
        expect(
            notebook.locator(".jp-Placeholder-content", has_text="Predict first")
        ).to_be_visible()
        assert "42" not in notebook.inner_text()
        for name in "imports", "slider", "state":
            run_cell(page, AT[name])
        expect(output("slider").locator(".widget-slider")).to_be_visible()

        select(page, AT["training"])
        page.keyboard.press("Control+Enter")
        expect(output("training")).to_contain_text("halfway")
        command(page, "notebook:interrupt-kernel")
        expect(output("training")).to_contain_text("Interrupted. Run this cell again")
        assert "Traceback" not in says("after", "was interrupted. Run it again")
        photograph("interrupted")
        (tmp_path / "workspace" / "go").touch()
        assert "round 1" not in says("training", "round 3")
        says("after", "3")

        claim = says("claim", "A claim does not hold: Five rounds are enough")
        assert "changed a setting" in claim and "interrupted" not in claim
        assert "Traceback" not in says("purpose", "raises this error on purpose")
        assert "Run All Above" not in says("typo", "Traceback")
        run_cell(page, len(CELLS))
        expect(notebook).to_contain_text("The answer is 42")
        notebook.locator("summary").click()
        expect(notebook.locator("em", has_text="six")).to_be_visible()
        photograph("worked")

        everything = page.locator("body").inner_text()
        assert not [word for word in ("Validate", "Nbgrader", "Jupyter news") if word in everything]
        command(page, "docmanager:save")
        page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
        page.goto("about:blank")

    assert "widget-view" not in saved.read_text("utf-8")
    elsewhere = json.loads(saved.read_bytes())  # Another Jupyter would have saved the widget too.
    view = {"model_id": "gone", "version_major": 2, "version_minor": 0}
    [still] = elsewhere["cells"][AT["slider"]]["outputs"]
    still["data"]["application/vnd.jupyter.widget-view+json"] = view
    saved.write_text(json.dumps(elsewhere))

    with clinic_lab(tmp_path, "--expose-app-in-browser") as address:
        page.set_viewport_size({"width": 1200, "height": 500})
        open_notebook(page, address)
        expect(notebook.locator("pre", has_text="The answer is 42")).to_be_in_viewport()
        page.set_viewport_size({"width": 1200, "height": 1300})
        expect(output("slider").locator("img")).to_be_visible()
        assert "widget" not in notebook.inner_text() and "0%" not in notebook.inner_text()
        model = page.evaluate("jupyterapp.shell.currentWidget.context.model.toString()")
        assert "widget-view" not in model

        assert "Traceback" not in says("after", "Run ▸ Run All Above Selected Cell")
        photograph("reopened")
        command(page, "notebook:run-all-above")
        says("after", "3")
        expect(output("after")).not_to_contain_text("NameError")

        notebook.locator("a", has_text="Far away").click()
        expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text(THIRD)
        active = "jupyterapp.shell.currentWidget.content.activeCell?.model.id"
        page.wait_for_function(f"(id) => {active} === id", arg=far)
        expect(notebook.locator(".jp-Cell.jp-mod-active")).to_be_in_viewport()

        page.evaluate(
            """async () => {
                const terminal = await jupyterapp.serviceManager.terminals.startNew();
                terminal.send({type: "stdin", content: ["clinic --help > new; mv new help\\n"]});
            }"""
        )
        for _ in range(600):
            if not (tmp_path / "workspace" / "help").exists():
                page.wait_for_timeout(100)
        assert "usage: clinic" in (tmp_path / "workspace" / "help").read_text()
    page.close()
