"""Read a handed-in file as a notebook, and tell which lessons it answers."""

import json
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from clinic import lessons
from clinic.exercises import Exercise
from clinic.exercises.solutions import checked_in, code_cells, lesson_file
from clinic.grading.answers import Statement, cells_checking, fingerprint, statements
from clinic.grading.files import LARGEST_FILE, File
from clinic.parts import on_call_lessons

MOST_CODE = 1_000_000  # characters
RELEASED_CELLS = Path(__file__).with_name("released_cells.json")  # their fingerprints, by lesson


@dataclass
class Submission:
    file: File
    problem: str = ""  # why it cannot be graded
    sources: list[str] = field(default_factory=list)
    code: list[Statement] = field(default_factory=list)
    lessons: list[str] = field(default_factory=list)  # the likeliest first
    course_cells: set[int] = field(default_factory=set)  # as the course handed them out
    beside: list[File] = field(default_factory=list)  # the student's files that it may use

    def patients(self) -> list[int]:
        """The patient numbers that the notebook states: one, unless it has been tampered with."""
        stated = (
            re.search(r"(?:Case\(.*|_diagnosis\()patient=(-?\d{1,30})", s.code) for s in self.code
        )
        return list(dict.fromkeys(int(found[1]) for found in stated if found))

    def answers(self, name: str) -> list[int]:
        """The cells that define an exercise's function."""
        return sorted({s.cell for s in self.code if name in s.sets})

    def worked_on(self, exercise: Exercise) -> bool:
        """Whether an answer was begun. A patient's repair may be in any function."""
        return any(
            (
                exercise.name in s.sets
                or exercise.lesson in on_call_lessons()
                and s.kind == "definition"
            )
            and ("raise NotImplementedError" not in s.code or "return" in s.code)
            for s in self.code
            if s.cell not in self.course_cells
        )

    def is_first_edition(self, lesson: str) -> bool | None:
        """Whether it holds the lesson as first released, or None if nothing in it tells."""
        first, current = set(checked_in(lesson)), set(checked_in(lesson))
        if any(s.code.startswith("from helpers.exercises import") for s in self.code):
            return True
        if any(map(self.answers, current - first)):
            return False
        return any(map(self.answers, first - current)) or None


@cache
def _handed_out(lesson: str, notebook: Path | None, patient: int) -> set[str]:
    """The fingerprints of the cells in a learner's copy, of either edition."""
    released = json.loads(RELEASED_CELLS.read_bytes()).get(lesson, "").split()
    which = lesson if lesson in lessons.lesson_names() else notebook
    cells = lessons.learner_copy(which, tff=True, seed=patient).cells if which else []
    return {*released, *(fingerprint(cell.source) for cell in cells if cell.cell_type == "code")}


def _code_cells(file: File) -> list[tuple[str, bool]]:
    """Each cell's code, and whether it needs TFF. Metadata and outputs may be anything."""
    if file.size > LARGEST_FILE * 1e6:
        raise ValueError(f"it is over {LARGEST_FILE} MB")
    try:
        cells = [c for c in json.loads(file.read())["cells"] if c.get("cell_type") == "code"]
        found = [
            ("".join(c.get("source", "")), "needs-tff" in str(c.get("metadata"))) for c in cells
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("it is JSON, but holds no list of cells") from error
    except Exception as error:  # JSON's errors, the disk's, and those of an archive
        raise ValueError(f"it is not JSON, or is cut short: {error}") from error
    if sum(len(source) for source, _ in found) > MOST_CODE:
        raise ValueError(f"it holds more than {MOST_CODE:,} characters of code")
    return found


def _lessons_of(submission: Submission, exercises: list[Exercise]) -> list[str]:
    """The lesson that it holds most answers to, or is named after, then any others it answers."""
    words = re.sub(r"[\W_]+", "_", submission.file.parts[-1].casefold())
    held = [e for e in exercises if submission.answers(e.name)]

    def evidence(lesson: str) -> tuple[int, bool, bool]:
        number, _, title = lesson.casefold().partition("_")
        own = [e.name for e in held if e.lesson == lesson]
        checked = [name for name in own if cells_checking(name, submission.code)]
        numbered = number.isdigit() and words.startswith(f"{number}_")
        return len(own) + len(checked), (title or number) in words, numbered

    best = max(sorted({e.lesson for e in exercises}), key=evidence)
    # A lesson may have a function of its own with the name of another lesson's exercise.
    its_own = {name for s in statements(code_cells(best)) for name in s.sets}
    written = {name for s in submission.code if s.kind == "definition" for name in s.sets} - its_own
    # A patient's names are everyday ones, such as `backtest`, so it takes a check to show one.
    written -= {e.name for e in held if e.lesson in on_call_lessons()}
    others = [
        e.lesson for e in held if e.name in written or cells_checking(e.name, submission.code)
    ]
    return list(dict.fromkeys([best, *others])) if any(evidence(best)) else []


def read_submission(file: File, exercises: list[Exercise]) -> Submission:
    name, read = file.parts[-1].casefold(), Submission(file, file.problem)
    if file.problem or not (".ipynb" in name or Path(name).suffix in ("", ".json", ".txt")):
        return Submission(file, file.problem or "not a notebook")
    try:
        cells = _code_cells(file)
    except ValueError as error:
        if ".ipynb" not in name:
            return Submission(file, "not a notebook")
        cells, read.problem = [], f"it cannot be read as a notebook: {error}"
    read.sources = [source for source, _ in cells]
    read.code = statements(read.sources)
    read.lessons = _lessons_of(read, exercises)
    if "solutions" in file.parts and any("### BEGIN SOLUTION" in text for text in read.sources):
        return Submission(file, "a worked lesson from the handout's solutions")
    if not read.lessons:
        read.problem = read.problem or "it matches no lesson"
    patient = next(iter(read.patients()), 1)
    known = {mark for n in read.lessons for mark in _handed_out(n, lesson_file(n), patient)}
    read.course_cells = {
        i for i, (text, tff) in enumerate(cells) if tff or fingerprint(text) in known
    }
    return read
