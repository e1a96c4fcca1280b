"""`clinic init`, `update` and `lab`: a learner's copy of every lesson, and JupyterLab on it."""

import argparse
import os
import random
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from clinic.cli import Run
from clinic.copies import Copy, copies_in, is_out_of_date, updated
from clinic.copies.merging import NEW_VERSION
from clinic.lessons import add_tff_option, learner_copy, write_new, write_notebook
from clinic.parts import lesson_names
from helpers._atomic import write_atomically
from helpers._paths import NOTEBOOKS

DEFAULT = Path("workspace")
# Jupyter's options that take a value: any setting, such as --ServerApp.token, and some short ones.
JUPYTER_OPTIONS = (
    r"--(\w+\.[\w.]+|ip|browser|certfile|keyfile|config|log-level|port-retries|notebook-dir|sock)"
)
HAS_TFF = find_spec("tensorflow_federated") is not None


def find_workspace(folder: Path | None = None) -> Path:
    """The folder that was named, or else the workspace that we stand in, or else `workspace`."""
    if folder is None or folder is DEFAULT:
        around = [Path.cwd(), *(p for p in Path.cwd().parents if p.name == DEFAULT.name)]
        held = (p for p in around for name in lesson_names() if (p / f"{name}.ipynb").exists())
        folder = next(held, DEFAULT)
    if folder.resolve() == NOTEBOOKS:
        raise ValueError(f"{folder} holds the worked lessons. Choose another folder.")
    return folder


def _add_folder(parser: argparse.ArgumentParser) -> None:
    usual = "default: the workspace that you are in, or else ./workspace"
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT, metavar="DIR", help=usual)


def init_command(parser: argparse.ArgumentParser) -> Run:
    _add_folder(parser)
    add_tff_option(parser, default=HAS_TFF)
    return init


def _write_missing(folder: Path, copies: dict[Path, Copy], tff: bool) -> None:
    """Write the lessons that are missing, with the settings of those that are there."""
    made = [copy.manifest for copy in copies.values()]
    own = [copy.manifest for path, copy in copies.items() if path.stem == copy.manifest.lesson]
    seed = next((m.seed for m in own if m.seed is not None), random.randrange(1, 1_000_000))
    solutions = all(manifest.solutions for manifest in made)
    write_new(folder, {name: learner_copy(name, tff, solutions, seed) for name in lesson_names()})


def init(args: argparse.Namespace) -> int:
    folder = find_workspace(args.folder)
    _write_missing(folder, copies := copies_in(folder), args.tff)
    if old := [path.stem for path, copy in copies.items() if is_out_of_date(copy)]:
        print(f"Out of date: {', '.join(old)}.")
        print(f'To update them and keep all your work, run: clinic update "{folder}"', flush=True)
    return 0


def update_command(parser: argparse.ArgumentParser) -> Run:
    _add_folder(parser)
    return update


def _update_file(path: Path, copy: Copy) -> str:
    """Update one notebook where it is, after keeping it as it was. Say what was done."""
    new = updated(copy)
    names = (path.parent / "earlier" / f"{path.stem}_{number}.ipynb" for number in count(1))
    kept = next(name for name in names if not name.exists())
    kept.parent.mkdir(exist_ok=True)
    write_atomically(kept, path.read_bytes())
    write_notebook(path, new.notebook)
    yours = sum(map(new.touched, new.notebook.cells))
    said = f"{path.name}: cells of yours that were kept: {yours}."
    if doubled := sum(NEW_VERSION in cell.source for cell in new.notebook.cells):
        said += f' The course changed {doubled} of them too: look for "new version".'
    return f"{said} The old file is now earlier/{kept.name}."


def update(args: argparse.Namespace) -> int:
    folder = find_workspace(args.folder)
    if not (copies := copies_in(folder)):
        raise ValueError(f"There are no lessons in {folder}. `clinic init` writes them.")
    _write_missing(folder, copies, HAS_TFF and any(c.manifest.tff for c in copies.values()))
    old = {path: copy for path, copy in copies.items() if is_out_of_date(copy)}
    for path, copy in old.items():
        print(_update_file(path, copy), flush=True)
    reload = "If one is open, choose File > Reload Notebook from Disk."
    print(f"{len(old)} updated. {reload}" if old else "No lesson needed updating.")
    return 0


def lab_command(parser: argparse.ArgumentParser) -> Run:
    init_command(parser)
    parser.add_argument("--port", type=int, default=8888, help="the first port to try")
    parser.epilog = "Any other option goes to JupyterLab, as in --no-browser or --ip=127.0.0.1."
    parser.allow_abbrev = False
    parser.set_defaults(passed_on=[], takes_a_value=JUPYTER_OPTIONS)
    return lab


def place(folder: Path) -> str:
    """Of the lessons that are begun, the file that was saved last."""
    begun = [
        path
        for path, copy in copies_in(folder).items()
        if any(cell.get("execution_count") or copy.touched(cell) for cell in copy.notebook.cells)
    ]
    return max(begun, key=os.path.getmtime).name if begun else f"{lesson_names()[0]}.ipynb"


def lab(args: argparse.Namespace) -> int:
    from clinic.jupyter.server import serve

    init(args)
    folder = find_workspace(args.folder)
    serve(folder, place(folder), args.port, args.passed_on)
    return 0
