"""The exercises' checks. A lesson needs only `check`; an author starts from `exercise`."""

from clinic.exercises.calls import Call, Failure, call
from clinic.exercises.checking import Exercise, all_exercises, assert_passes, check, exercise
from clinic.exercises.results import Result
from clinic.exercises.solutions import is_yours

__all__ = [
    "Call",
    "Exercise",
    "Failure",
    "Result",
    "all_exercises",
    "assert_passes",
    "call",
    "check",
    "exercise",
    "is_yours",
]
