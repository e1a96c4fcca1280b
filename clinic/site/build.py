"""`clinic site`: the course as static HTML, built by Sphinx from the stored outputs."""

import argparse
import base64
import json
import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from clinic import lessons
from clinic.cli import Run
from clinic.exercises.solutions import exercise_name, without_solution, worked_solution
from clinic.parts import all_parts
from clinic.site.downloads import PAGES, download, filled, write_wheel
from clinic.sokoban.export import RECORD, export_page
from helpers._paths import ROOT

THEME = Path(__file__).parent / "theme"
ANCHOR = re.compile(r"(\]\((?:\w+\.ipynb)?#)([^)]+)")
STILL = "*This is a still picture. To get the live one, [run your copy of the lesson](../run.md).*"
PATIENT = "> This part depends on your patient, so it is only in [your copy](../run.md)."


def address(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%+@-]*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like https://example.org/clinic")
    return text.removesuffix("/index.html").rstrip("/")


def command(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--tfjs", type=Path, metavar="FILE", help="a tf.min.js, to need no CDN")
    meaning = "where the site will be served; downloaded lessons then install the course from there"
    parser.add_argument("--url", type=address, metavar="ADDRESS", help=meaning)
    return run


def page(lesson: str, copy: bytes) -> NotebookNode:
    """A worked lesson with a link to its learner's `copy`, alt text, and its solutions folded."""
    notebook = lessons.worked(lesson)
    # Sphinx's search drops numbers and stars from the text, but finds them in the index.
    number = lesson.partition("_")[0]
    terms = {number, f"lesson {number}", f"lesson {int(number)}"}
    terms |= {*re.findall(r"\bA\*", str(notebook).replace("\\", ""))}
    index = ", ".join(f"!{term}" for term in sorted(terms))  # A ! ranks it as a title.
    top = filled("lesson_top.txt", index=index, lesson=lesson, copy=base64.b64encode(copy).decode())
    cells, past_patient = [notebook.cells[0], new_markdown_cell(top)], False
    for cell in notebook.cells[1:]:
        # Learners could find their own faults by comparing with another patient, or its results.
        if {*lessons.PATIENT_TAGS, "solved"} & {*cell.metadata.get("tags", [])}:
            cells += [] if cells[-1].source == PATIENT else [new_markdown_cell(PATIENT)]
            past_patient = True
            continue
        if past_patient and cell.cell_type == "code":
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
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    return notebook


def write_sources(source: Path, downloads: Path, url: str) -> None:
    """Lay the pages out as the checkout does, so that the links between them hold."""
    shutil.copytree(ROOT / "docs", source / "docs")
    for folder in (source / "data", source / "notebooks", downloads):
        folder.mkdir()
    for name in ("data/README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / name, source / name)
    wheel = write_wheel(downloads).name
    for path in PAGES.glob("*.md"):
        (source / path.name).write_text(filled(path.name, wheel=wheel), "utf-8")
    sections, openings = {"On this site": ["run", "play"]}, {}
    for part in all_parts().values():
        sections[part.title] = [f"notebooks/{name}" for name in part.lessons]
        for name in part.lessons:
            lessons.write_notebook(copy := downloads / f"{name}.ipynb", download(name, url, wheel))
            nbformat.write(shown := page(name, copy.read_bytes()), source / "notebooks" / copy.name)
            openings[f"notebooks/{name}"] = shown.cells[0].source
    (source / "scorer.js").write_text(filled("scorer.js", openings=json.dumps(openings)), "utf-8")
    sections["Manual"] = ["docs/*", "data/README", "CHANGELOG"]
    invitation = "\n\n**[Run the lessons](run.md)** with nothing but this site.\n\n"
    index = (ROOT / "README.md").read_text("utf-8").replace("\n\n", invitation, 1)
    for caption, pages in sections.items():
        index += filled("contents.txt", caption=caption, pages="\n".join(pages))
    (source / "index.md").write_text(index, encoding="utf-8")


def run(args: argparse.Namespace) -> int:
    if not all(map(find_spec, ("myst_nb", "furo", "sphinx-mathjax-offline", "wheel"))):
        raise ValueError("The site needs: pip install furo myst-nb sphinx-mathjax-offline wheel")
    from sphinx.cmd.build import build_main

    if any(args.folder.glob("*")) and not (args.folder / ".buildinfo").exists():
        raise ValueError(f"{args.folder} holds files that are not a site. Choose an empty folder.")
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        # The site's address names the saved run, so that a new build does not lose it.
        (built / "sokoban").mkdir(parents=True)
        (built / "sokoban" / RECORD).write_text(json.dumps({"id": "", "files": {}}))
        export_page(built / "sokoban", tfjs=args.tfjs, home="../index.html")
        write_sources(source, built / "downloads", args.url or "")
        sphinx = ["-q", "-W", "--keep-going", "-c", THEME, "-d", Path(scratch, "doctrees")]
        sphinx += ["-D", f"html_search_scorer={source / 'scorer.js'}", source, built]
        if build_main([str(word) for word in sphinx]):
            raise ValueError("The site was not built, for the reason above.")
        shutil.copytree(built, args.folder, dirs_exist_ok=True)
    where = f"Serve it at {args.url}/" if args.url else "Open its index.html, or serve the folder."
    print(f"The site is in {args.folder}. {where}")
    return 0
