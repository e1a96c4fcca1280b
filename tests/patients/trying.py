"""What each part's `test_<part>_patient.py` shares."""

import contextlib
import io
import zipfile

import nbformat

from clinic.exercises import all_exercises
from clinic.exercises.solutions import define
from clinic.parts import all_parts
from clinic.patients import Patient
from clinic.patients.dealing import held_patient, pipeline_of
from clinic.patients.script import script
from tests.released.record import HERE, SEED


def covering_patients(part):
    """Few patients, each with another seed, among which every fault of the part occurs."""
    pairs, seen, chosen = pipeline_of(part).pairs(), set(), []
    while len(set(best := max(pairs, key=lambda pair: len(set(pair) - seen))) - seen):
        chosen.append(Patient(part, len(chosen) + 1, best))
        seen |= set(best)
    return chosen


def judged(patient, cells, edits=None):
    """The verdict on a script's cells, after a learner's edits."""
    source, name = "\n\n".join(cells[:-1]), pipeline_of(patient.part).entry
    for old, new in (edits or {}).items():
        assert old in source, old
        source = source.replace(old, new)
    namespace = {"__name__": "__main__"}
    define(source, namespace)
    with contextlib.redirect_stdout(io.StringIO()):
        return all_exercises()[name].judge(namespace[name], patient)


def verdict(patient, repaired=(), edits=None):
    """The verdict on a patient with these faults repaired, and then a learner's edits."""
    return judged(patient, script(patient, repaired), edits)


def assert_only_the_whole_repair_passes(patient):
    untouched = verdict(patient)
    assert untouched.status == "failed" and "Better" not in untouched.message, untouched
    for fault in patient.faults:
        half = verdict(patient, [fault.name])
        assert half.status == "failed", (fault.name, half)
        assert half.message.startswith(f"Better: {fault.breaks}. Still wrong: "), (fault.name, half)
    whole = verdict(patient, patient.fault_names)
    assert whole, whole


def released_repair(part):
    """A patient that 922eb7c dealt, and the cells of its repaired script."""
    with zipfile.ZipFile(HERE / "workspace_922eb7c.zip") as workspace:
        copy = nbformat.reads(workspace.read(f"{all_parts()[part].patient}.ipynb").decode(), 4)
    cells = [cell.source for cell in copy.cells if "patient" in cell.metadata.get("tags", [])]
    return held_patient(part, SEED), cells
