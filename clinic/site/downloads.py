"""What the site offers to download: the course as a wheel, and lessons that install it."""

import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from string import Template

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

import clinic
import helpers
from clinic import health, lessons
from helpers._paths import ROOT

PAGES = Path(__file__).parent / "pages"


def filled(name: str, **values: object) -> str:
    """A file of the folder `pages`, with these values in the place of its $names."""
    return Template((PAGES / name).read_text("utf-8")).substitute(values)


def write_wheel(folder: Path) -> Path:
    """Pack the course as it is installed here. That needs no checkout and no network."""
    leave_out = shutil.ignore_patterns("__pycache__", ".*", "bundled")
    with tempfile.TemporaryDirectory() as stage:
        for package in (clinic, helpers):
            shutil.copytree(package.__path__[0], Path(stage, package.__name__), ignore=leave_out)
        for name in ("data", "docs", "notebooks"):
            shutil.copytree(ROOT / name, Path(stage, "helpers/bundled", name), ignore=leave_out)
        for name in ("README.md", "CHANGELOG.md"):
            shutil.copy(ROOT / name, Path(stage, "helpers/bundled"))
        for file in metadata.files("pipeline-clinic") or []:
            if {"METADATA", "WHEEL", "entry_points.txt", "licenses"} & set(file.parts[1:2]):
                Path(stage, file).parent.mkdir(parents=True, exist_ok=True)
                Path(stage, file).write_bytes(file.read_binary())
        pack = [sys.executable, "-m", "wheel", "pack", stage, "--dest-dir", str(folder)]
        subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    return next(folder.glob("*.whl"))


def download(lesson: str, url: str, wheel: str) -> NotebookNode:
    """A learner's copy that stands alone. Given the site's address, it installs the course."""
    copy = lessons.relink(lessons.learner_copy(lesson, tff=False), [lesson], url)
    if url:
        needed = [f"{r.name}{r.specifier}" for r in health.required() if r.name not in health.HOSTS]
        source = filled("install_cell.txt", needed=needed, wheel=repr(f"{url}/downloads/{wheel}"))
        copy.cells.insert(0, new_code_cell(source.strip(), id="install"))
    return copy
