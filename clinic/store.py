"""`clinic store`: run a worked lesson from the top and store clean outputs."""

import argparse
import json
import os
import re
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from clinic.cli import Run
from clinic.lessons import write_notebook
from clinic.parts import lesson_names, on_call_lessons
from clinic.patients import deal
from clinic.patients.script import describe_patient

WIDGET = "application/vnd.jupyter.widget-view+json"
KEPT_CELL_METADATA = ("alt", "tags")
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
LOCAL_PATH = re.compile(
    r"site-packages|(?<![\w.])/(?:home|root|tmp|work|Users|var)/|[A-Z]:\\\\Users"
)


def command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("notebooks", nargs="+", type=Path, metavar="NOTEBOOK")
    return run


def run(args: argparse.Namespace) -> int:
    for path in args.notebooks:
        started = time.perf_counter()
        notebook = nbformat.read(path, as_version=4)
        if part := on_call_lessons().get(path.stem):  # The worked lesson is always patient 0.
            describe_patient(notebook, deal(part, 0))
        execute(notebook, None if path.stem in lesson_names() else path.parent)
        clean(notebook)
        if problems := blemishes(notebook):
            raise ValueError(f"{path} was left as it was:\n" + "\n".join(problems))
        write_notebook(path, notebook)
        print(f"{path}: stored, {time.perf_counter() - started:.0f} s")
    return 0


def execute(notebook: NotebookNode, home: Path | None = None) -> None:
    """Run every cell without progress bars: in an empty folder, or beside an own lesson's files."""
    client = NotebookClient(
        notebook, kernel_name="python3", coalesce_streams=True, store_widget_state=False
    )
    with tempfile.TemporaryDirectory() as folder:
        try:
            client.execute(cwd=home or folder, env={**os.environ, "TQDM_DISABLE": "1"})
        except CellExecutionError as error:
            raise ValueError(str(error)) from error


def clean(notebook: NotebookNode) -> None:
    """Drop what differs from run to run. Cell ids stay as they are."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        kept = {key: cell.metadata[key] for key in KEPT_CELL_METADATA if cell.metadata.get(key)}
        cell.metadata = nbformat.from_dict(kept)
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET, None)  # Its still picture stays.
            if output.output_type == "error":
                output.traceback = [f"{output.ename}: {output.evalue}"]  # Frames hold paths.


def blemishes(notebook: NotebookNode) -> list[str]:
    """What a stored lesson must not hold: warnings, local paths, and pictures with no alt text."""
    found = []
    for cell in notebook.cells:
        where = f"the cell that starts {cell.source.partition(chr(10))[0]!r}"
        for output in cell.get("outputs", []):
            data = dict(output.get("data", {}))
            if data.pop("image/png", None) and not cell.metadata.get("alt"):
                found.append(f"{where} draws a picture, but has no `alt` text in its metadata")
            if output.get("name") == "stderr":
                found.append(f"{where} writes to stderr: {output.text[:300]}")
            elif path := LOCAL_PATH.search(json.dumps({**output, "data": data})):
                found.append(f"{where} shows a local path: {path.group()}")
    return found
