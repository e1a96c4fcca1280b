"""The worked lessons, and the learner's copies that are derived from them."""

import argparse
import json
import re
from collections.abc import Container, Iterable
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from clinic.exercises.solutions import CHECK, exercise_name, without_solution
from clinic.manifest import Manifest, cell_hash, digest
from clinic.parts import lesson_names, on_call_lessons
from clinic.patients import deal
from clinic.patients.script import write_patient
from helpers._atomic import write_atomically
from helpers._paths import NOTEBOOKS

WITH_TFF = (
    "> This copy runs TensorFlow Federated (TFF), which needs Python 3.11 on Linux x86-64. For a "
    "copy that runs anywhere, type `clinic init --no-tff NEW_FOLDER` in a terminal."
)
WITHOUT_TFF = (
    "> This copy does not need TensorFlow Federated (TFF): the cells that use it are shown as "
    "text, with the output of a real run. For a copy that runs them, ask `clinic doctor` whether "
    "TFF works here, then type `clinic init --tff NEW_FOLDER` in a terminal."
)
DETAILS = "<details><summary>{}</summary>\n\n{}\n\n</details>"
FOLDED_TEXT = "<b>Read on</b> once you have made your prediction and run the code above"
FOLDED_CODE = "# Folded, because its code gives an answer. Make any prediction first, then run it."
PATIENT_TAGS = {"complaint", "case", "patient", "diagnosis"}  # cells that differ between patients
HEADING = re.compile(r"(^```.*?^```)|^#+ ([^\n]*)", re.M | re.S)  # or a fence, to be left alone
LINK = re.compile(r"(?<!!)\[([^][]+)\]\((?:\.\./)?([\w/]+)\.(md|ipynb)(#[\w-]+)?\)")


def add_lessons_option(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--lessons", nargs="+", default=[], metavar="N", help=meaning)


def add_tff_option(parser: argparse.ArgumentParser, default: bool) -> None:
    parser.add_argument(
        "--tff",
        action=argparse.BooleanOptionalAction,
        default=default,
        help="keep the TensorFlow Federated cells as code, or show them as text",
    )


def choose(wanted: Iterable[str], known: Iterable[str]) -> list[str]:
    """The lessons that `6`, `06` or `06_fast_windows` stand for, in the course's order."""
    known = sorted(known)
    chosen = set()
    for word in re.findall(r"[^,\s]+", " ".join(wanted)):
        stem = Path(word).stem
        matches = [name for name in known if name == stem or name.startswith(f"{stem:0>2}_")]
        if not matches:
            raise ValueError(f"There is no lesson {word!r}. Choose from: {', '.join(known)}.")
        chosen.update(matches)
    return sorted(chosen)


def worked(lesson: str | Path) -> NotebookNode:
    """A lesson of the course, by its name, or an instructor's own, by its path."""
    if isinstance(lesson, Path):
        return nbformat.v4.upgrade(nbformat.read(lesson, 4))  # Older notebooks have no cell ids.
    # The tests validate the course's lessons. To do it here would double a handout's time.
    return nbformat.v4.reads((NOTEBOOKS / f"{lesson}.ipynb").read_text("utf-8"))


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _as_text(cell: NotebookNode) -> NotebookNode:
    """A code cell as Markdown. Opening its stored output takes the place of running it."""
    shown: list[str] = []
    pictures = {}
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            name = f"{cell.id}-{len(shown)}.png"
            pictures[name] = {"image/png": data["image/png"]}
            alt = re.sub(r"[\[\]]", "", cell.metadata.alt)
            shown.append(f"![{alt}](attachment:{name})")
        else:
            text = output.get("text") or data.get("text/plain") or "\n".join(output.traceback)
            shown.append(f"```text\n{text.rstrip()}\n```")
    outputs = DETAILS.format("<b>Output with TFF</b>", "\n\n".join(shown)) if shown else ""
    extra = {"attachments": pictures} if pictures else {}
    return new_markdown_cell(f"```python\n{cell.source}\n```\n\n{outputs}", id=cell.id, **extra)


def _fold(cell: NotebookNode) -> None:
    """Put a cell that gives an answer away out of view. A click opens it."""
    if cell.cell_type == "code":
        cell.source = f"{FOLDED_CODE}\n{cell.source}"  # JupyterLab still shows the first line.
        cell.metadata.update(jupyter={"source_hidden": True}, cellView="form")  # Lab, and Colab
    else:  # A heading would show in the table of contents.
        text = HEADING.sub(lambda found: found[1] or f"**{found[2]}**\n", cell.source)
        cell.source = DETAILS.format(FOLDED_TEXT, text)


def unrun(lesson: str | Path, tff: bool) -> NotebookNode:
    """A lesson with its solutions, no outputs and its `reveal` cells folded, with TFF or not."""
    notebook = worked(lesson)
    if any(has_tag(cell, "needs-tff") for cell in notebook.cells):
        notebook.cells.insert(1, new_markdown_cell(WITH_TFF if tff else WITHOUT_TFF, id="tff-note"))
    for index, cell in enumerate(notebook.cells):
        if has_tag(cell, "needs-tff") and cell.cell_type == "code" and not tff:
            notebook.cells[index] = _as_text(cell)
        elif cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if has_tag(cell, "reveal"):
            _fold(notebook.cells[index])
    return notebook


def solved_copy(lesson: str, seed: int) -> NotebookNode:
    """An instructor's copy of an on-call lesson, with this patient investigated and repaired."""
    notebook, patient = unrun(lesson, tff=False), deal(on_call_lessons()[lesson], seed)
    write_patient(notebook, patient, solved=True)
    Manifest(lesson, worked=True, seed=seed, patient=patient).write_into(notebook)
    return notebook


def learner_copy(
    lesson: str | Path,
    tff: bool,
    offer_solutions: bool = True,
    seed: int = 1,
    student: dict[str, str] | None = None,
) -> NotebookNode:
    """A lesson without its solutions. In an on-call lesson, `seed` deals the patient."""
    notebook, part = unrun(lesson, tff), on_call_lessons().get(str(lesson))
    if patient := deal(part, seed) if part else None:
        write_patient(notebook, patient)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    solvable = {exercise_name(cell.source) for cell in code if not has_tag(cell, "diagnosis")}
    for cell in code:
        cell.source = without_solution(cell.source)
        checked = CHECK.fullmatch(cell.source)
        if offer_solutions and checked and checked["name"] in solvable:
            cell.source += f"  # Stuck? {cell.source[:-1]}, solution=True)"
    if not offer_solutions:
        notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "about-solutions")]
    Manifest(
        lesson=Path(lesson).stem,
        edition=edition(lesson),
        cells={cell.id: cell_hash(cell) for cell in notebook.cells},
        tff=tff,
        solutions=offer_solutions,
        seed=seed,
        patient=patient,
        student=student or {},
    ).write_into(notebook)
    return notebook


def edition(lesson: str | Path) -> str:
    """A mark that changes with a worked lesson's text, code or tags, and not with its outputs."""
    return digest(json.dumps([[c.source, c.metadata.get("tags")] for c in worked(lesson).cells]))


def relink(notebook: NotebookNode, beside: Container[str], site: str = "") -> NotebookNode:
    """Mend links to the manual, and to lessons not `beside` this one: to a site, or into words."""

    def mended(link: re.Match[str]) -> str:
        text, page, kind, anchor = link.groups("")
        if page in beside or not (kind == "md" or page in lesson_names()):
            return link[0]
        if site:
            folder = "notebooks/" if kind == "ipynb" else ""
            return f"[{text}]({site}/{folder}{page}.html{anchor.lower()})"
        return text if kind == "ipynb" or page in text else f"{text} (`{page}.md` in the manual)"

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(mended, cell.source)
    return notebook


def write_notebook(path: Path, notebook: NotebookNode) -> None:
    write_atomically(path, f"{nbformat.v4.writes(notebook)}\n")


def write_new(folder: Path, notebooks: dict[str, NotebookNode]) -> None:
    """Write the notebooks that `folder` lacks, never touching one that it has, and say so."""
    folder.mkdir(parents=True, exist_ok=True)
    there = {path.stem for path in folder.glob("*.ipynb")}
    for name in sorted(notebooks.keys() - there):
        write_notebook(folder / f"{name}.ipynb", relink(notebooks[name], {*there, *notebooks}))
    kept = len(there & notebooks.keys())
    left = f", {kept} already there and left untouched" if kept else ""
    print(f"{folder}: {len(notebooks) - kept} written{left}.", flush=True)
