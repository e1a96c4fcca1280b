"""`clinic init`, `update` and `lab`: a learner's copy of every lesson, and JupyterLab on it."""

import argparse
import os
import random
from importlib.util import find_spec
from pathlib import Path

from nbformat import NotebookNode

from clinic import editions
from clinic.cli import Run
from clinic.lessons import add_tff_option, learner_copy, lesson_names, write_new
from helpers._paths import NOTEBOOKS

DEFAULT = Path("workspace")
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


def _fill(folder: Path, copies: dict[str, NotebookNode], tff: bool) -> int:
    """Write the lessons that are missing. Return the seed that deals this workspace's patients."""
    seeds = (editions.stamp(copy).get("seed") for copy in copies.values())
    seed = next((seed for seed in seeds if seed is not None), random.randrange(1, 1_000_000))
    write_new(folder, {name: learner_copy(name, tff, seed=seed) for name in lesson_names()})
    return seed


def init(args: argparse.Namespace) -> int:
    folder = find_workspace(args.folder)
    _fill(folder, copies := editions.copies_in(folder), args.tff)
    if old := editions.out_of_date(copies):
        print(f"Out of date: {', '.join(old)}.\nFor the new edition, with your answers in it and")
        print(f'the old files kept, run: clinic update "{folder}"', flush=True)
    return 0


def update_command(parser: argparse.ArgumentParser) -> Run:
    _add_folder(parser)
    return update


def update(args: argparse.Namespace) -> int:
    folder = find_workspace(args.folder)
    if not (copies := editions.copies_in(folder)):
        raise ValueError(f"There are no lessons in {folder}. `clinic init` writes them.")
    tff = HAS_TFF and "clinic init --tff" not in str(copies)  # A copy without TFF says this.
    seed = _fill(folder, copies, tff)
    for name in (old := editions.out_of_date(copies)):
        print(editions.renew(folder / f"{name}.ipynb", copies[name], tff, seed), flush=True)
    reload = "If one is open, choose File > Reload Notebook from Disk."
    print(f"{len(old)} updated. {reload}" if old else "No lesson needed updating.")
    return 0


def lab_command(parser: argparse.ArgumentParser) -> Run:
    init_command(parser)
    parser.add_argument("--port", type=int, default=8888, help="the first port to try")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.epilog = "Any other option goes to JupyterLab."
    parser.set_defaults(passed_on=[])
    return lab


def place(folder: Path) -> str:
    """Of the lessons that are begun, the file that was saved last."""
    begun = [
        folder / f"{name}.ipynb"
        for name, copy in editions.copies_in(folder).items()
        if any(cell.get("execution_count") for cell in copy.cells) or editions.answers(name, copy)
    ]
    return max(begun, key=os.path.getmtime).name if begun else f"{lesson_names()[0]}.ipynb"


def lab(args: argparse.Namespace) -> int:
    from clinic.jupyter.server import serve

    init(args)
    folder = find_workspace(args.folder)
    serve(folder, place(folder), args.port, args.passed_on + ["--no-browser"] * args.no_browser)
    return 0
