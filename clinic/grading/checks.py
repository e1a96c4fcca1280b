"""The checks to grade with: the installed course's, and an instructor's own."""

import runpy
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from clinic.exercises import Exercise, all_exercises
from clinic.exercises.checking import Answer


def _both(earlier: Exercise, added: Exercise) -> Exercise:
    if added.lesson != earlier.lesson:
        raise ValueError(f"`{added.name}` belongs to {earlier.lesson}, not to {added.lesson}.")

    def verify(answer: Answer, *patient: object) -> None:
        earlier.verify(answer, *patient)
        added.verify(answer)

    return replace(earlier, verify=verify, points=added.points)


def load_checks(files: Iterable[Path]) -> dict[str, Exercise]:
    """Exercises by name. Where two checks have one name, an answer must pass both."""
    exercises = all_exercises()
    for file in dict.fromkeys(path.resolve() for path in files):
        sys.path.insert(0, str(file.parent))  # It may import its neighbours.
        try:
            added = [v for v in runpy.run_path(str(file)).values() if isinstance(v, Exercise)]
        except Exception as error:
            raise ValueError(f"{file} does not run: {type(error).__name__}: {error}") from error
        if not added:
            raise ValueError(f"{file} holds no check. Mark each with @exercise(lesson).")
        for new in added:
            exercises[new.name] = _both(exercises[new.name], new) if new.name in exercises else new
    return exercises
