"""Which faults a seed deals, and the notebook that has them."""

import json
import random
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from itertools import combinations
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # It is slow to import, and every `check` loads this module.
    from nbformat import NotebookNode

LESSONS = {
    "federated": "13_on_call_federated",
    "hdf5": "14_on_call_hdf5",
    "windows": "15_on_call_windows",
    "selfplay": "16_on_call_selfplay",
}
PART_OF = {lesson: part for part, lesson in LESSONS.items()}
DIAGNOSIS = '''\
def {part}_diagnosis(patient={seed}):
    """A list of this patient's faults, by their names above. Leave its number as it is."""
    ### BEGIN SOLUTION
    return {names}
    ### END SOLUTION'''


@dataclass(frozen=True)
class Fault:
    """A slip, as an edit to the healthy script."""

    name: str  # as in the lesson's list of diagnoses
    edits: dict[str, str]  # text that occurs once, inside a function, and what takes its place
    complaint: str  # in the owner's words; true beside any other fault that it can be dealt with
    experiment: str  # the first hint
    clashes: tuple[str, ...] = ()  # faults that it hides or overlaps, and is never dealt with


def ward(part: str) -> ModuleType:
    """A part's `FAULTS`, and its `measure(entry)`, which scores a script's main function."""
    if part not in LESSONS:
        raise ValueError(f"There is no part {part!r}. Choose from: {', '.join(LESSONS)}.")
    return import_module(f"clinic.parts.{part}.faults")


def hands(part: str) -> list[tuple[Fault, ...]]:
    """Everything that a seed can deal: each fault alone, and each pair that does not clash."""
    faults = ward(part).FAULTS
    pairs = combinations(faults, 2)
    agreed = [(a, b) for a, b in pairs if a.name not in b.clashes and b.name not in a.clashes]
    return [*((fault,) for fault in faults), *agreed]


def deal(part: str, seed: int) -> tuple[Fault, ...]:
    # Python promises the same `random()` for a seed in every version, but not the same `choice()`.
    possible = hands(part)
    return possible[int(random.Random(f"{part} {seed}").random() * len(possible))]


def infected(source: str, faults: Iterable[Fault]) -> str:
    for fault in faults:
        for healthy, broken in fault.edits.items():
            source = source.replace(healthy, broken)
    return source


def admit(notebook: "NotebookNode", part: str, seed: int, solved: bool = False) -> None:
    """Put a seed's patient into a part's on-call lesson. If `solved`, its script stays healthy."""
    faults = deal(part, seed)
    complaint = " ".join(fault.complaint for fault in faults)
    names = json.dumps([fault.name for fault in faults])
    written = {
        "complaint": f"**Patient {seed}.** Its owner writes:\n\n> {complaint}",
        "case": f'case = Case("{part}", patient={seed})',
        "diagnosis": DIAGNOSIS.format(part=part, seed=seed, names=names),
    }
    for cell in notebook.cells:
        for tag in cell.metadata.get("tags", []):
            if tag == "patient" and not solved:
                cell.source = infected(cell.source, faults)
            cell.source = written.get(tag, cell.source)
