"""What is solved across a workspace, for lesson 00."""

import os
import shutil
import tempfile
from pathlib import Path

from IPython.display import Markdown, display
from nbformat import NotebookNode

from clinic import editions
from clinic.exercises.solutions import checked_in, first_edition
from clinic.grading.marking import grade_class
from clinic.grading.supervisor import Limits

SIGNS = {"passed": "✓", "failed": "✗", "not attempted": "○"}
NEW_EDITION = "To move your answers into the new edition of {}, run `!clinic update` in a cell."


def _link(text: str, lesson: str, copy: NotebookNode, exercise: str) -> str:
    """A link to the text that sets an exercise."""
    task = ""
    for cell in copy.cells:
        if cell.cell_type == "code" and f"def {exercise}(" in cell.source:
            break
        task = cell.get("id", "") if cell.cell_type == "markdown" else task
    return f'[{text}]({lesson}.ipynb#cell-id={task} "{exercise}")'


def show_progress() -> None:
    """Check the answers saved in this folder's lessons, and link to the next exercise."""
    copies = {n: c for n, c in editions.copies_in(Path()).items() if "### BEGIN" not in str(c)}
    if not copies:
        return print("There is no learner's copy here. In a workspace, this shows your progress.")
    begun = [name for name, copy in copies.items() if editions.answers(name, copy)]
    with tempfile.TemporaryDirectory() as folder:  # Untouched lessons need no checking.
        for name in begun:
            shutil.copy(f"{name}.ipynb", folder)
        marks = grade_class({"you": Path(folder)}, Limits()) if begun else []
    status = {mark.exercise.name: mark.result.status for mark in marks}

    rows, left, total = ["| Lesson | Exercises | Solved |\n|:--|:--|--:|"], [], 0
    for lesson, copy in copies.items():
        names = checked_in(lesson) if editions.stamp(copy) else list(first_edition(lesson))
        signs = [_link(SIGNS[status.get(n, "not attempted")], lesson, copy, n) for n in names]
        unsolved = [name for name in names if status.get(name) != "passed"]
        solved = f"{len(names) - len(unsolved)} of {len(names)}"
        rows.append(f"| [{lesson}]({lesson}.ipynb) | {' '.join(signs)} | {solved} |")
        left += [(lesson, _link(name, lesson, copy, name)) for name in unsolved]
        total += len(names)
    # The parts stand alone, so what is next is what follows the learner's latest work.
    elsewhere = [f"{name}.ipynb" for name in begun if name != "00_start_here"]
    latest = max(elsewhere, key=os.path.getmtime, default="").removesuffix(".ipynb")
    ahead = [f"Next: {link}, in {at}." for at, link in sorted(left, key=lambda x: x[0] < latest)]
    text = [f"**{total - len(left)} of {total} exercises pass.** {''.join(ahead[:1])}"]
    text += ["\n".join(rows), "✓ passes, ✗ does not pass yet, ○ is not begun. Each is a link."]
    if old := editions.out_of_date(copies):
        text.append(NEW_EDITION.format(", ".join(name[:2] for name in old)))
    display(Markdown("\n\n".join(text)))
