"""`clinic sokoban export`: static pages on which an agent plays, and learns, in TensorFlow.js."""

import argparse
import hashlib
import html
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinic.cli import Run
from helpers import sokoban

if TYPE_CHECKING:
    from helpers.backend import keras
    from helpers.sokoban.agent import Agent

WEB = Path(__file__).parent / "web"
TFJS_URL = "https://cdn.jsdelivr.net/npm/@tensorflow/tfjs@4.22.0/dist/tf.min.js"
TFJS_INTEGRITY = "sha384-vE8hbVJ4lezako5rlvE7bY0BVzWlFhZncPlckrqNwcUQpVtgbENTgZ8TBbnPjZre"
# The page draws its board with the same code as the notebooks' widget.
SHARED = [Path(sokoban.__file__).parent / "web" / n for n in ("board.css", "board.js", "rules.js")]
TRAINING = "train.html train.js training.js generator.js store.js charts.js backend.js".split()
SIGNATURE = b'<meta name="generator" content="pipeline-clinic">'

# The settings that Keras 2, Keras 3 and TensorFlow.js all spell the same way.
SETTINGS = {
    "Activation": ["activation"],
    "Add": [],
    "Concatenate": ["axis"],
    "Conv2D": ["filters", "kernel_size", "strides", "padding", "activation", "use_bias"],
    "Dense": ["units", "activation", "use_bias"],
    "GlobalAveragePooling2D": [],
    "GlobalMaxPooling2D": [],
    "InputLayer": [],
}


def command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write the page")
    parser.add_argument("--agent", type=Path, metavar="NPZ", help="default: the shipped agent")
    parser.add_argument(
        "--tfjs", type=Path, metavar="FILE", help="a local tf.min.js, so that no CDN is needed"
    )
    return run


def run(args: argparse.Namespace) -> int:
    page = export_page(args.folder, args.agent, args.tfjs)
    serve = [sys.executable, "-m", "clinic.sokoban.serve", "8000", "--bind", "127.0.0.1"]
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = quote([*serve, "--directory", str(args.folder.resolve())])
    print(f"Wrote {page}. Serve it with\n\n  {command}\n\nand open http://127.0.0.1:8000/")
    print("To train a network in the browser, open http://127.0.0.1:8000/train.html")
    return 0


def export_page(
    folder: str | Path,
    agent: "Agent | str | Path | None" = None,
    tfjs: str | Path | None = None,
    home: str | None = None,
) -> Path:
    """Write the playing page and `train.html` into `folder`, and return the path of the first.

    `agent` is an agent or its file; by default the shipped one. `tfjs` is a local copy of
    TensorFlow.js to put beside the pages, which otherwise load it from a CDN. `home` is the address
    of the course, for a link back. An earlier export is replaced; other files never are.
    """
    from helpers.sokoban.agent import Agent, load_agent  # `--help` need not wait for TensorFlow.

    folder = Path(folder)
    files = _page_files(tfjs, home)
    files |= _model_files((agent if isinstance(agent, Agent) else load_agent(agent)).network)
    for name, content in files.items():
        # An export may have no training page, so each page vouches only for its own files.
        page, path = folder / ("train.html" if name in TRAINING else "index.html"), folder / name
        ours = page.is_file() and SIGNATURE in page.read_bytes()
        if not ours and path.exists() and path.read_bytes() != content:
            problem = f"{path} is not from an earlier export, so nothing was written."
            raise FileExistsError(f"{problem} Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / "index.html"


def _page_files(tfjs: str | Path | None, home: str | None) -> dict[str, bytes]:
    files = {path.name: path.read_bytes() for path in [*sorted(WEB.iterdir()), *SHARED]}
    source = f'src="{TFJS_URL}" integrity="{TFJS_INTEGRITY}" crossorigin="anonymous"'
    if tfjs is not None:
        source = 'src="tf.min.js"'
        files["tf.min.js"] = Path(tfjs).read_bytes()
        if b"loadLayersModel" not in files["tf.min.js"]:
            raise ValueError(f"{tfjs} is not TensorFlow.js. Save {TFJS_URL} and name that file.")
    link = f'<a href="{html.escape(home)}">← The course</a>' if home else ""
    for name in ("index.html", "train.html"):
        page = files[name].replace(b'src="TFJS"', source.encode())
        files[name] = page.replace(b"<!--COURSE-->", link.encode())
    return files


def _model_files(network: "keras.Model") -> dict[str, bytes]:
    """A network's policy and value as a TensorFlow.js "layers model"."""
    from helpers.backend import keras
    from helpers.sokoban.agent import named_weights

    network = keras.Model(network.input, network.outputs[:2])  # Play needs no other output.
    maker = {id(layer.output): layer.name for layer in network.layers}

    def references(tensors: Any) -> list[list[Any]]:
        return [[maker[id(t)], 0, 0] for t in (tensors if isinstance(tensors, list) else [tensors])]

    layers = []
    for layer in network.layers:
        kind, settings = type(layer).__name__, layer.get_config()
        if kind not in SETTINGS:
            raise ValueError(f"Cannot export {layer.name}: {kind} is not among {list(SETTINGS)}.")
        config = {key: settings[key] for key in ["name", *SETTINGS[kind]]}
        nodes: list[Any] = []
        if kind == "InputLayer":
            config |= {"batch_input_shape": list(layer.output.shape), "dtype": "float32"}
        else:
            nodes = [[[*reference, {}] for reference in references(layer.input)]]
        layers.append(
            {"name": layer.name, "class_name": kind, "config": config, "inbound_nodes": nodes}
        )
    graph = {
        "name": "sokoban",
        "layers": layers,
        "input_layers": references(network.inputs),
        "output_layers": references(network.outputs),
    }

    arrays = {name: variable.numpy() for name, variable in named_weights(network).items()}
    weights = b"".join(array.astype("<f4").tobytes() for array in arrays.values())
    manifest = [{"name": n, "shape": a.shape, "dtype": "float32"} for n, a in arrays.items()]
    fingerprint = hashlib.sha256(json.dumps(graph).encode() + weights).hexdigest()[:16]
    model = {
        "format": "layers-model",
        "generatedBy": "pipeline-clinic",
        "userDefinedMetadata": {"fingerprint": fingerprint},
        "modelTopology": {"model_config": {"class_name": "Model", "config": graph}},
        "weightsManifest": [{"paths": ["weights.bin"], "weights": manifest}],
    }
    return {"weights.bin": weights, "model.json": json.dumps(model, indent=1).encode()}
