"""`clinic site`: the course as static HTML, built by Sphinx from the stored outputs."""

import argparse
import base64
import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from string import Template

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from clinic import lessons
from clinic.cli import Run
from clinic.exercises.solutions import exercise_name, without_solution, worked_solution
from clinic.site.downloads import PAGES, download, write_wheel
from clinic.sokoban.export import export_page
from helpers._paths import ROOT

THEME = Path(__file__).parent / "theme"
PARTS = {"00": "Start", "01": "Client sampling", "04": "HDF5", "06": "Windows", "08": "Self-play"}
PARTS["13"] = "On call"
TOP = """```{{index}} {terms}
```

<a class="learner-copy" href="../downloads/{lesson}.ipynb" download="{lesson}.ipynb"
data-notebook="{copy}">Download your copy of this lesson</a>
[How to run it](../run.md)"""
ANCHOR = re.compile(r"(\]\((?:\w+\.ipynb)?#)([^)]+)")
STILL = "*This is a still picture. To get the live one, [run your copy of the lesson](../run.md).*"
PATIENT = "> What stands here depends on your patient, so it is only in [your copy](../run.md)."
INSTALLS = "Its first cell installs the course from this site."
BY_HAND = "First follow [the steps for a hosted Jupyter](docs/setup.md#on-a-hosted-jupyter)."


def address(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%+@-]*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like https://example.org/clinic")
    return text.removesuffix("/index.html").rstrip("/")


def command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--tfjs",
        type=Path,
        metavar="FILE",
        help="a local tf.min.js for the Sokoban page, which otherwise loads it from a CDN",
    )
    meaning = "where the site will be served; downloaded lessons then install the course from there"
    parser.add_argument("--url", type=address, metavar="ADDRESS", help=meaning)
    return run


def page(lesson: str, copy: bytes) -> NotebookNode:
    """A worked lesson with a link to its learner's `copy`, alt text, and its solutions folded."""
    notebook = lessons.worked(lesson)
    # Sphinx's search drops numbers and stars from the text, but finds them in the index.
    terms = ", ".join([lesson[:2], *{*re.findall(r"\bA\*", str(notebook).replace("\\", ""))}])
    top = TOP.format(terms=terms, lesson=lesson, copy=base64.b64encode(copy).decode())
    cells, at_bedside = [notebook.cells[0], new_markdown_cell(top)], False
    for cell in notebook.cells[1:]:
        # Beside any version of a patient's script or its results, one's own would give itself away.
        if {"patient", "complaint", "case", "diagnosis"} & {*cell.metadata.get("tags", [])}:
            cells += [] if cells[-1].source == PATIENT else [new_markdown_cell(PATIENT)]
            at_bedside = True
            continue
        if at_bedside and cell.cell_type == "code":
            cell.outputs = []
        if cell.cell_type == "code" and (name := exercise_name(cell.source)):
            solution = f"```python\n{worked_solution(lesson, name)}\n```"
            stub = f"```python\n{without_solution(cell.source)}\n```"
            cell = new_markdown_cell(f"{stub}\n\n{lessons.DETAILS.format('Solution', solution)}")
        elif "alt" in cell.metadata:
            cell.metadata["mystnb"] = {"image": {"alt": cell.metadata.alt}}
        cells.append(cell)
        if "<Interactive figure>" in str(cell.get("outputs")):
            cells.append(new_markdown_cell(STILL))
    for cell in (cell for cell in cells if cell.cell_type == "markdown"):
        # Jupyter's anchor for a heading keeps its capitals and punctuation, and Sphinx's does not.
        cell.source = ANCHOR.sub(lambda a: a[1] + re.sub(r"[^\w-]", "", a[2].lower()), cell.source)
    notebook.cells = cells
    return notebook


def _contents(caption: str, pages: list[str]) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", ""])


def write_sources(source: Path, downloads: Path, url: str) -> None:
    """Lay the pages out as the checkout does, so that the links between them hold."""
    shutil.copytree(ROOT / "docs", source / "docs")
    for folder in (source / "data", source / "notebooks", downloads):
        folder.mkdir()
    shutil.copy(ROOT / "data" / "README.md", source / "data")
    wheel = write_wheel(downloads).name
    for path in PAGES.glob("*.md"):
        text = Template(path.read_text("utf-8"))
        filled = text.substitute(wheel=wheel, hosted=INSTALLS if url else BY_HAND)
        (source / path.name).write_text(filled, "utf-8")
    parts = {"Start": ["run"]}
    for name in lessons.lesson_names():
        lessons.write_notebook(copy := downloads / f"{name}.ipynb", download(name, url, wheel))
        nbformat.write(page(name, copy.read_bytes()), source / "notebooks" / copy.name)
        part = PARTS[max(first for first in PARTS if first <= name)]
        parts.setdefault(part, []).append(f"notebooks/{name}")
    parts["Self-play"].append("play")
    parts["Manual"] = [*sorted(f"docs/{p.stem}" for p in source.glob("docs/*.md")), "data/README"]
    invitation = "\n\n**[Run the lessons](run.md)** with nothing but this site.\n\n"
    index = (ROOT / "README.md").read_text("utf-8").replace("\n\n", invitation, 1)
    index += "".join(_contents(caption, pages) for caption, pages in parts.items())
    (source / "index.md").write_text(index, encoding="utf-8")


def run(args: argparse.Namespace) -> int:
    if not all(map(find_spec, ("myst_nb", "furo", "sphinx-mathjax-offline", "wheel"))):
        raise ValueError("The site needs: pip install furo myst-nb sphinx-mathjax-offline wheel")
    from sphinx.cmd.build import build_main

    if any(args.folder.glob("*")) and not (args.folder / ".buildinfo").exists():
        raise ValueError(f"{args.folder} holds files that are not a site. Choose an empty folder.")
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        export_page(built / "sokoban", tfjs=args.tfjs, home="../index.html")
        write_sources(source, built / "downloads", args.url or "")
        sphinx = ["-q", "-W", "--keep-going", "-c", THEME, "-d", Path(scratch, "doctrees")]
        if build_main([str(word) for word in [*sphinx, source, built]]):
            raise ValueError("The site was not built, for the reason above.")
        shutil.copytree(built, args.folder, dirs_exist_ok=True)
    where = f"Serve it at {args.url}/" if args.url else "Open its index.html, or serve the folder."
    print(f"The site is in {args.folder}. {where}")
    return 0
