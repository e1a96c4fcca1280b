"""The parts of the course. Each folder here that declares a `PART` is one: docs/parts.md."""

import pkgutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module


@dataclass(frozen=True)
class Part:
    """All that the rest of the course knows about one topic."""

    name: str  # its folder, and the word in `clinic patient NAME`
    title: str
    lessons: tuple[str, ...]  # in the order of study
    checks: tuple[str, ...]  # the modules under `clinic.parts` that hold its exercises
    patient: str = ""  # which of its lessons is the on-call one; `faults.py` then has `PIPELINE`


@cache
def all_parts() -> dict[str, Part]:
    """The parts by name, in the course's order."""
    folders = [
        import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    parts = [folder.PART for folder in folders if hasattr(folder, "PART")]
    return {part.name: part for part in sorted(parts, key=lambda part: part.lessons)}


def lesson_names() -> list[str]:
    return sorted(lesson for part in all_parts().values() for lesson in part.lessons)


def on_call_lessons() -> dict[str, str]:
    """For each lesson that has a patient, the name of its part."""
    return {part.patient: part.name for part in all_parts().values() if part.patient}
