"""What each part's `test_<part>_patient.py` shares."""

import contextlib
import io
import random

from clinic.exercises import all_exercises
from clinic.exercises.solutions import define
from clinic.patients.bedside import script
from clinic.patients.dealing import LESSONS, hands


def repair_of(part):
    """The exercise that judges the script's main function."""
    own = [e for e in all_exercises().values() if e.lesson == LESSONS[part]]
    [repair] = [e for e in own if not e.name.endswith("_diagnosis")]
    return repair


def entry(part, faults=(), edits=None):
    """The script's main function, with these faults and then a learner's edits."""
    source = "\n\n".join(script(part, faults)[:-1])
    for old, new in (edits or {}).items():
        assert old in source, old
        source = source.replace(old, new)
    namespace = {"__name__": "patient"}
    define(source, namespace)
    return namespace[repair_of(part).name]


def verdict(part, faults=(), edits=None):
    with contextlib.redirect_stdout(io.StringIO()):
        return repair_of(part).judge(entry(part, faults, edits))


def some_pairs(part, how_many=3):
    return random.Random(0).sample([hand for hand in hands(part) if len(hand) == 2], how_many)
