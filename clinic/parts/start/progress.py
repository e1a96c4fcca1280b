"""Lesson 00's table of what is solved across a workspace."""

from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from IPython.display import Markdown, display

from clinic.copies import copies_in, is_out_of_date
from clinic.grading.marking import Mark
from clinic.grading.progress import progress_in

SIGNS = {"passed": "✓", "not attempted": "○"}
NEW_EDITION = "To move your answers into the new edition of {}, run `!clinic update` in a cell."


def show_progress() -> None:
    """Check the answers saved in this folder's lessons, and link to the next exercise."""
    if not (copies := copies_in(Path())):
        return print("There is no learner's copy here. In a workspace, this shows your progress.")

    def link(text: str, mark: Mark) -> str:
        """A link to the words that set an exercise."""
        task, name, copy = "", mark.exercise.name, copies.get(Path(str(mark.file)))
        for cell in copy.notebook.cells if copy else []:
            if cell.cell_type == "code" and f"def {name}(" in cell.source:
                break
            task = cell.id if cell.cell_type == "markdown" else task
        return f'[{text}]({quote(str(mark.file))}#cell-id={task} "{name}")'

    marks, following = progress_in(Path())
    rows = ["| Lesson | Exercises | Solved |\n|:--|:--|--:|"]
    for lesson, group in groupby(marks, key=lambda mark: mark.exercise.lesson):
        own = list(group)
        signs = " ".join(link(SIGNS.get(mark.result.status, "✗"), mark) for mark in own)
        solved = f"{sum(bool(mark.result) for mark in own)} of {len(own)}"
        rows.append(f"| [{lesson}]({quote(str(own[0].file))}) | {signs} | {solved} |")
    text = [f"**{sum(bool(mark.result) for mark in marks)} of {len(marks)} exercises pass.**"]
    if following:
        exercise = following.exercise
        text[0] += f" Next: {link(exercise.name, following)}, in {exercise.lesson}."
    text += ["\n".join(rows), "✓ passes, ✗ does not pass yet, ○ is not begun. Each is a link."]
    if old := [copy.manifest.lesson[:2] for copy in copies.values() if is_out_of_date(copy)]:
        text.append(NEW_EDITION.format(", ".join(old)))
    display(Markdown("\n\n".join(text)))
