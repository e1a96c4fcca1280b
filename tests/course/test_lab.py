"""A learner's day in a real JupyterLab: work, save, end the kernel, and come back."""

import json
import os
import re
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import nbformat
import pytest
from jupyter_client.manager import run_kernel
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from clinic import lessons
from clinic.exercises.solutions import code_cells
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
}
ACTIVE = "jupyterapp.shell.currentWidget.content.activeCell?.model.id"
IN_VIEW = """() => {
    const box = jupyterapp.shell.currentWidget.content.activeCell.node.getBoundingClientRect();
    return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
}"""
AT = {name: index for index, name in enumerate(CELLS)}


@pytest.mark.slow
def test_lab_opens_on_lesson_00_on_loopback_with_a_token_and_takes_jupyters_options(tmp_path):
    with clinic_lab(tmp_path, f"--ServerApp.allow_origin={PROXY}", "mine") as address:
        assert (address.hostname, address.path) == ("127.0.0.1", f"/lab/tree/{FIRST}")
        lesson = address._replace(path=f"/api/contents/{FIRST}")
        answer = urlopen(Request(lesson.geturl(), headers={"Origin": PROXY}))
        assert b"Write your answer here" in answer.read()
        assert answer.headers["Access-Control-Allow-Origin"] == PROXY
        with pytest.raises(HTTPError, match="403"):
            urlopen(lesson._replace(query="").geturl())
    assert (tmp_path / "mine" / FIRST).exists()


@pytest.mark.slow
def test_the_advice_fits_what_happened_in_a_real_kernel(tmp_path):
    lesson = {
        "imports": "import math",
        "buffer": "mixed = math.sqrt(4)",
        "folded": "assert mixed == 2, 'The answer is two'",
        "purpose": "int('nonsense')",
        "claim": "rounds = 5\nassert rounds == 6, 'Six rounds are enough'",
        "bench": "",
    }
    cells = [new_code_cell(source, id=name) for name, source in lesson.items()]
    cells[2].metadata.tags, cells[3].metadata.tags = ["reveal"], ["raises-exception"]
    nbformat.write(new_notebook(cells=cells), tmp_path / "worked.ipynb")
    nbformat.write(lessons.learner_copy(tmp_path / "worked.ipynb", False), tmp_path / "mine.ipynb")
    env = os.environ | {"JPY_SESSION_NAME": str(tmp_path / "mine.ipynb")}
    options = {"extra_arguments": ["--ext=clinic.jupyter.errors"], "startup_timeout": 300}

    with run_kernel(kernel_name="python3", env=env, **options) as kernel:

        def run(cell, source=None):
            code = {"code": source or lesson[cell], "silent": False, "stop_on_error": False}
            request = kernel.session.msg("execute_request", code, metadata={"cellId": cell})
            kernel.shell_channel.send(request)
            return "\n".join(kernel.get_shell_msg(timeout=300)["content"].get("traceback", []))

        for cell in "buffer", "folded", "folded":  # A cell that failed has not run.
            said = run(cell)
            assert "Run All Above" in said and "answer is" not in said
        assert "Traceback" in run("bench", "sqrt(4)"), "A cell above only mentions this name"
        assert run("imports") == run("buffer", "pass") == ""
        assert "traceback is hidden" in (said := run("folded")) and "answer is" not in said
        assert "on purpose" in run("purpose")

        assert "A claim does not hold: Six rounds are enough" in run("claim")
        assert "A claim" in run("claim", lesson["claim"].replace("5", "7"))
        for cell in "bench", "claim":
            said = run(cell, "assert rounds == 0, 'My own guess'")
            assert "Traceback" in said and "claim" not in said and "Restart" not in said
        of_the_course = r"^assert counts\[.tidy.\].*"  # It is one in any notebook, saved or not.
        [claim] = re.findall(of_the_course, "\n".join(code_cells("11_in_the_browser")), re.M)
        assert "A claim" in run("new", f"counts = {{'tidy': [0]}}\n{claim}")


@pytest.mark.browser
def test_a_learner_works_saves_and_comes_back(browser, tmp_path):
    cells = [new_code_cell(source, id=name) for name, source in CELLS.items()]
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
            notebook.locator(".jp-Placeholder-content", has_text="Folded, because")
        ).to_be_visible()
        assert "42" not in notebook.inner_text()
        for name in "imports", "slider", "state":
            run_cell(page, AT[name])
        expect(output("slider").locator(".widget-slider")).to_be_visible()
        expect(output("slider")).not_to_contain_text("Run this cell again")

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
        run_cell(page, len(CELLS))
        expect(notebook).to_contain_text("The answer is 42")
        notebook.locator("summary").click()
        expect(notebook.locator("em", has_text="six")).to_be_visible()
        photograph("worked")

        # With a new kernel, the cell that was run last does not have the highest count.
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        expect(output("slider")).to_contain_text("no longer reach it. Run this cell again")
        photograph("restarted")
        for name in "imports", "slider":
            run_cell(page, AT[name])
        expect(output("slider")).not_to_contain_text("Run this cell again")
        says("after", "Run All Above")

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
        page.wait_for_function(f"{ACTIVE} === 'after'")
        page.wait_for_function(IN_VIEW)
        page.set_viewport_size({"width": 1200, "height": 1300})
        expect(output("slider").locator("img")).to_be_visible()
        expect(output("slider")).to_contain_text("still picture. Run this cell again")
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
        page.wait_for_function(f"(id) => {ACTIVE} === id", arg=far)
        page.wait_for_function(IN_VIEW)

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
