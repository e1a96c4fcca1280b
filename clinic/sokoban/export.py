"""`clinic sokoban export`: static pages on which an agent plays, and learns, in TensorFlow.js."""

import argparse
import hashlib
import html
import json
import shlex
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

from clinic.cli import Run
from helpers import sokoban
from helpers._atomic import write_atomically

WEB = Path(__file__).parent / "web"
TFJS_URL = "https://cdn.jsdelivr.net/npm/@tensorflow/tfjs@4.22.0/dist/tf.min.js"
TFJS_INTEGRITY = "sha384-vE8hbVJ4lezako5rlvE7bY0BVzWlFhZncPlckrqNwcUQpVtgbENTgZ8TBbnPjZre"
RECORD = "clinic-export.json"  # the id of its saved run, and the hashes of the files it wrote
ALWAYS_WRITTEN = {"model.json", "weights.bin", "tf.min.js"}  # They are what the options ask for.
# The layers and the settings that Keras 2, Keras 3 and TensorFlow.js all spell the same way.
LAYERS = "Activation Add Concatenate Conv2D Dense GlobalAveragePooling2D GlobalMaxPooling2D".split()
SETTINGS = "name filters kernel_size strides padding units activation use_bias axis".split()


def command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write the page")
    parser.add_argument("--agent", type=Path, metavar="NPZ", help="default: the shipped agent")
    parser.add_argument("--tfjs", type=Path, metavar="FILE", help="a tf.min.js, to work offline")
    return run


def run(args: argparse.Namespace) -> int:
    page = export_page(args.folder, args.agent, args.tfjs)
    serve = [sys.executable, "-m", "clinic.sokoban.serve", "8000", "--bind", "127.0.0.1"]
    quote = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    command = quote([*serve, "--directory", str(args.folder.resolve())])
    print(f"Wrote {page}. Serve it with\n\n  {command}\n")
    print("Then open http://127.0.0.1:8000/ to play, or http://127.0.0.1:8000/train.html to train.")
    return 0


def export_page(
    folder: str | Path,
    agent: "sokoban.Agent | str | Path | None" = None,
    tfjs: str | Path | None = None,
    home: str | None = None,
) -> Path:
    """Write both pages into `folder`, and return the playing one's path: see docs/browser.md."""
    folder, files = Path(folder), _page_files(tfjs, home)
    files |= _model_files(agent if isinstance(agent, sokoban.Agent) else sokoban.load_agent(agent))
    record, paths = _record_of(folder), {name: folder / name for name in files}
    for name, path in paths.items():
        ours = {_hash(files[name]), *record["files"].get(name, [])}
        if path.exists() and _hash(path.read_bytes()) not in ours:
            if name not in record["files"]:
                raise FileExistsError(f"{path} is not from an earlier export. Use another folder.")
            if name not in ALWAYS_WRITTEN:
                paths[name] = folder / f"{name}.new"
                print(f"Kept {path}, because you changed it. The course's version is {name}.new.")
        record["files"][name] = sorted(ours)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / RECORD, json.dumps({"id": uuid.uuid4().hex} | record))
    for name, path in paths.items():
        write_atomically(path, files[name])
    return folder / "index.html"


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _record_of(folder: Path) -> dict[str, Any]:
    path, page = folder / RECORD, folder / "index.html"
    if not path.exists() and page.exists() and b'content="pipeline-clinic"' in page.read_bytes():
        path = WEB.parent / "released.json"  # This stands in for an export by version 0.1.
    return json.loads(path.read_bytes()) if path.exists() else {"files": {}}


def _page_files(tfjs: str | Path | None, home: str | None) -> dict[str, bytes]:
    paths = [*WEB.iterdir(), *Path(sokoban.__file__).parent.glob("web/*")]  # and the widget's board
    files = {path.name: path.read_bytes() for path in paths if path.name != "widget.js"}
    source = f'src="{TFJS_URL}" integrity="{TFJS_INTEGRITY}" crossorigin="anonymous"'
    if tfjs is not None:
        source, files["tf.min.js"] = 'src="tf.min.js"', Path(tfjs).read_bytes()
        if b"loadLayersModel" not in files["tf.min.js"]:
            raise ValueError(f"{tfjs} is not TensorFlow.js. Save {TFJS_URL} and name that file.")
    link = f'<a href="{html.escape(home)}">← The course</a>' if home else ""
    for name in ("index.html", "train.html"):
        page = files[name].replace(b'src="TFJS"', source.encode())
        files[name] = page.replace(b"<!--COURSE-->", link.encode())
    return files


def _model_files(agent: "sokoban.Agent") -> dict[str, bytes]:
    """An agent's policy and value as a TensorFlow.js "layers model"."""
    from helpers.backend import keras
    from helpers.sokoban.agent import named_weights

    network = keras.Model(agent.network.input, agent.network.outputs[:2])
    maker = {id(layer.output): layer.name for layer in network.layers}

    def references(tensors: Any) -> list[list[Any]]:
        return [[maker[id(t)], 0, 0] for t in (tensors if isinstance(tensors, list) else [tensors])]

    layers = []
    for layer in network.layers:
        kind, settings = type(layer).__name__, layer.get_config()
        config = {key: settings[key] for key in SETTINGS if key in settings}
        nodes: list[Any] = []
        if kind == "InputLayer":
            config |= {"batch_input_shape": list(layer.output.shape), "dtype": "float32"}
        elif kind in LAYERS:
            nodes = [[[*reference, {}] for reference in references(layer.input)]]
        else:
            raise ValueError(f"Cannot export {layer.name}: {kind} is not among {LAYERS}.")
        layers.append(dict(name=layer.name, class_name=kind, config=config, inbound_nodes=nodes))
    inputs, outputs = references(network.inputs), references(network.outputs)
    graph = {"name": "sokoban", "layers": layers, "input_layers": inputs, "output_layers": outputs}

    arrays = {name: variable.numpy() for name, variable in named_weights(network).items()}
    weights = b"".join(array.astype("<f4").tobytes() for array in arrays.values())
    manifest = [{"name": n, "shape": a.shape, "dtype": "float32"} for n, a in arrays.items()]
    model = {
        "format": "layers-model",
        "userDefinedMetadata": {"fingerprint": _hash(json.dumps(graph).encode() + weights)},
        "modelTopology": {"model_config": {"class_name": "Model", "config": graph}},
        "weightsManifest": [{"paths": ["weights.bin"], "weights": manifest}],
    }
    return {"weights.bin": weights, "model.json": json.dumps(model, indent=1).encode()}
