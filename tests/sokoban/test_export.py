"""What the export writes. `browser/` tests that it runs."""

import json
import re
import shlex
import subprocess
import sys
import zipfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import nbformat
import numpy as np
import pytest

from clinic.cli import main
from clinic.sokoban.export import RECORD, TFJS_INTEGRITY, TFJS_URL, WEB, export_page
from helpers._paths import NOTEBOOKS
from helpers.backend import keras
from helpers.sokoban.agent import Agent, named_weights
from helpers.sokoban.network import build_network

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def agent():
    return Agent(build_network(channels=4, blocks=1))


def model_in(folder):
    return json.loads((folder / "model.json").read_text())


def test_the_weights_read_back_exactly(agent, tmp_path):
    export_page(tmp_path, agent)
    values = np.fromfile(tmp_path / "weights.bin", "<f4")
    for entry in model_in(tmp_path)["weightsManifest"][0]["weights"]:
        found, values = np.split(values, [np.prod(entry["shape"])])
        expected = named_weights(agent.network)[entry["name"]].numpy()
        np.testing.assert_array_equal(found.reshape(entry["shape"]), expected)
    assert values.size == 0


def test_the_page_has_every_file_that_it_names_and_pins_the_cdn(agent, tmp_path):
    html = export_page(tmp_path, agent).read_text(encoding="utf-8")
    assert f'src="{TFJS_URL}" integrity="{TFJS_INTEGRITY}"' in html
    html += (tmp_path / "train.html").read_text(encoding="utf-8")
    assert html.count(TFJS_INTEGRITY) == 2
    text = html + "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("*.js"))
    named = set(re.findall(r'"(?:\./)?([\w-]+\.(?:js|css|txt|json|html|bin))"', text))
    assert named == {path.name for path in tmp_path.iterdir()}


def test_a_local_tensorflow_js_is_copied_and_no_cdn_is_named(agent, tmp_path):
    (tmp_path / "mine.js").write_text("tf = {loadLayersModel() {}}")
    page = export_page(tmp_path / "page", agent, tmp_path / "mine.js")
    assert "https:" not in page.read_text(encoding="utf-8")
    assert (page.parent / "tf.min.js").read_text() == "tf = {loadLayersModel() {}}"


def test_the_fingerprint_follows_the_weights(agent, tmp_path):
    fingerprints = []
    for exported in agent, agent, Agent(build_network(channels=4, blocks=1, seed=1)):
        export_page(tmp_path, exported)
        fingerprints.append(model_in(tmp_path)["userDefinedMetadata"]["fingerprint"])
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_other_files_are_never_replaced(agent, tmp_path):
    (tmp_path / "page.css").write_text("mine")
    with pytest.raises(FileExistsError, match="page.css is not from an earlier export"):
        export_page(tmp_path, agent)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["training.js", "levels.txt", "index.html"])
def test_exporting_again_keeps_an_edit_and_the_id_but_takes_the_new_agent(
    agent, tmp_path, capsys, name
):
    export_page(tmp_path, agent)
    first = contents(tmp_path)
    (tmp_path / name).write_bytes(first[name] + b"my edit")
    for _ in range(2):
        export_page(tmp_path, Agent(build_network(channels=4, blocks=1, seed=1)))
        assert f"Kept {tmp_path / name}, because you changed it" in capsys.readouterr().out
    now = contents(tmp_path)
    assert (now[name], now[f"{name}.new"]) == (first[name] + b"my edit", first[name])
    assert now["weights.bin"] != first["weights.bin"]
    assert json.loads(now[RECORD])["id"] == json.loads(first[RECORD])["id"]

    (tmp_path / name).unlink()
    export_page(tmp_path, agent)
    assert (tmp_path / name).read_bytes() == first[name] and not capsys.readouterr().out


def test_untouched_files_follow_the_options(agent, tmp_path):
    for home in "first.html", "second.html", None:
        page = export_page(tmp_path, agent, home=home).read_text("utf-8")
        assert re.findall(r'href="(.*)">← The course', page) == ([home] if home else [])
    assert not list(tmp_path.glob("*.new"))


@pytest.mark.parametrize("release", ["93823f9", "922eb7c"])
def test_a_released_export_is_renewed_but_for_its_edits(agent, tmp_path, release):
    with zipfile.ZipFile(RELEASED / f"page_{release}.zip") as released:
        released.extractall(tmp_path / "old")
    (tmp_path / "old" / "search.js").write_text("my edit")
    old, new = (contents(export_page(tmp_path / name, agent).parent) for name in ("old", "new"))
    assert old.pop("search.js") == b"my edit" and old.pop("search.js.new") == new.pop("search.js")
    assert json.loads(old.pop(RECORD))["id"] != json.loads(new.pop(RECORD))["id"]
    assert old == new


def test_lesson_11_quotes_the_training_module_as_it_is():
    cells = nbformat.read(NOTEBOOKS / "11_in_the_browser.ipynb", 4).cells
    [walk] = [cell.source for cell in cells if "The corrected code is" in cell.source]
    quoted = re.findall(r"```js\n(.*?)```", walk, re.S)
    source = (WEB / "training.js").read_text(encoding="utf-8")
    assert len(quoted) == 5 and not [code for code in quoted if code not in source]


def test_a_layer_that_cannot_be_exported_is_named(agent, tmp_path):
    policy, value = agent.network.outputs[:2]
    outputs = [keras.layers.Rescaling(2.0, name="doubled")(policy), value]
    with pytest.raises(ValueError, match="Cannot export doubled"):
        export_page(tmp_path, Agent(keras.Model(agent.network.input, outputs)))


def test_the_command_says_how_to_serve_the_page_on_loopback(agent, tmp_path, capsys):
    agent.save(tmp_path / "agent.npz")
    folder = tmp_path / "my café's page"
    assert main(["sokoban", "export", str(folder), "--agent", str(tmp_path / "agent.npz")]) == 0
    words = shlex.split(capsys.readouterr().out.splitlines()[2])
    assert words[1:3] == ["-m", "clinic.sokoban.serve"]
    assert words[-4:] == ["--bind", "127.0.0.1", "--directory", str(folder.resolve())]
    assert (folder / "index.html").is_file()


def test_the_printed_server_sends_modules_as_javascript_and_forbids_caching(tmp_path):
    (tmp_path / "page.js").touch()
    as_on_windows = (
        "import mimetypes, runpy; mimetypes.add_type('text/plain', '.js');"
        "runpy.run_module('clinic.sokoban.serve', run_name='__main__')"
    )
    options = ["0", "--bind", "127.0.0.1", "--directory", tmp_path]
    command = [sys.executable, "-u", "-c", as_on_windows, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"port (\d+)", server.stdout.readline())[1]
            with closing(HTTPConnection("127.0.0.1", int(port))) as connection:
                connection.request("GET", "/page.js")
                headers = connection.getresponse().headers
            assert (headers["Content-Type"], headers["Cache-Control"]) == (
                "text/javascript",
                "no-store",
            )
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("option", "message"), [("--tfjs", "is not TensorFlow.js"), ("--agent", "agent")]
)
def test_a_wrong_file_is_refused_before_anything_is_written(tmp_path, capsys, option, message):
    (tmp_path / "wrong").write_text("<html>Not found</html>")
    assert main(["sokoban", "export", str(tmp_path / "page"), option, str(tmp_path / "wrong")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "page").exists()
