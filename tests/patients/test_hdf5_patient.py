"""Lesson 14's patient: each fault shows as its owner says, and only a real repair passes."""

import contextlib
import io
from types import SimpleNamespace

import numpy as np
import pytest

from clinic.parts.hdf5.faults import FAULTS, VARIANTS
from clinic.patients import Patient
from clinic.patients import script as scripts
from clinic.patients.script import script
from tests.patients.trying import (
    assert_only_the_whole_repair_passes,
    covering_patients,
    judged,
    released_repair,
    verdict,
)

PATIENTS = covering_patients("hdf5")


def named(patient):
    return "+".join(patient.fault_names)


@pytest.fixture
def as_in_the_lesson(monkeypatch):
    """Scripts keep the worked lesson's spelling, so that an edit can name a line."""
    monkeypatch.setattr(scripts, "_varied", lambda source, patient: source)


def owners_run(patient, data):
    seen = {"case": SimpleNamespace(data=lambda: data)}
    with contextlib.redirect_stdout(io.StringIO()):
        exec("\n\n".join(script(patient)), seen)
    seen["workspace"].cleanup()
    return seen


def complaints_that_hold(patient):
    """Run the whole script, and name the faults whose complaint its output bears out."""
    data = patient.data()[0]
    seen = owners_run(patient, data)
    report, digits = seen["report"], np.bincount(seen["tested_labels"])
    used, scores = np.add(report["trained"], report["tested"]), np.sort(report["accuracy"][:12])
    before = owners_run(patient, Patient("hdf5", patient.seed, ()).data()[0])["report"]
    dropped = np.subtract(before["accuracy"], report["accuracy"]).max() > 0.08
    holds = dict.fromkeys(["negatives", "wrong-depth", "empty-pages"], dropped) | {
        "rescanned": used.sum() > 3190,
        "string-order": used[2] < len(seen["offices"][2]["labels"]) / 2,
        "leftovers": used.sum() > used[:12].sum(),
        "unwritten-rows": digits[0] > 2 * np.median(digits),
        "overlapping-split": scores[-3] > 0.95,
        "copies-kept": used.sum() > 3190,
        "inverted": scores[1] < np.median(scores) - 0.2,
        "wrong-scale": scores[:3].mean() < scores[6:].mean() - 0.1,
        "lossy-storage": scores.max() < 0.8,
        "labels-out-of-step": scores.max() < 0.8,
    }
    return {name for name, held in holds.items() if held}


@pytest.mark.slow
@pytest.mark.parametrize("patient", PATIENTS, ids=named)
def test_every_fault_needs_its_repair(patient):
    assert_only_the_whole_repair_passes(patient)


@pytest.mark.slow
@pytest.mark.parametrize("patient", PATIENTS, ids=named)
def test_the_owners_complaints_are_true(patient):
    assert set(patient.fault_names) <= complaints_that_hold(patient)


def test_a_right_repair_of_a_released_patient_still_passes():
    assert judged(*released_repair("hdf5"))


# Repairs that differ from the course's.
OTHER_REPAIRS = {
    "string-order": {"create_group(str(number))": 'create_group(f"{number:03d}")'},
    "leftovers": {'h5py.File(path, "a")': 'h5py.File(path, "w")'},
    "overlapping-split": {"(x[held], y[held])": "(x[rows][held], y[rows][held])"},
    "copies-kept": {
        "rows, seen = [], set()": "rows, seen = [], "
        "{scan.tobytes() for later in offices[len(kept) + 1 :] for scan in later['scans']}"
    },
    "wrong-scale": {"np.iinfo(ink.dtype).max": "2**bits"},
    "lossy-storage": {"x.dtype, fillvalue=0, scaleoffset=0": "x.dtype, scaleoffset=4"},
    "negatives": {"(ink / full)": "(abs(ink - 1.0 * ink[:, :1, :1]) / full)"},
    "wrong-depth": {"(ink / full)": "(ink / ink.max(axis=(1, 2), keepdims=True))"},
    "empty-pages": {"not in seen:": "not in seen and scan.std() > 10:"},
    "rescanned": {
        "scan.tobytes()": "(to_pixels(scan, office['bits'], office['paper']) > 0.5).tobytes()"
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHER_REPAIRS)
def test_a_repair_in_another_style_passes(as_in_the_lesson, name):
    result = verdict(Patient("hdf5", 1, (name,)), edits=OTHER_REPAIRS[name])
    assert result, result


@pytest.mark.parametrize(
    "key", ["scan.sum()", "(scan / 255).astype('f4').mean()", "np.sort(scan, None).tobytes()"]
)
def test_copies_found_by_a_summary_of_their_pixels_fail(as_in_the_lesson, key):
    edits = {"scan.tobytes()": f"({key}, office['labels'][row], np.count_nonzero(scan))"}
    assert "letters in" in verdict(Patient("hdf5", 1, ()), edits=edits).message


@pytest.mark.slow
@pytest.mark.parametrize(
    "faults, edits, symptom",
    [
        ((), {'accuracy(weights, bias, g["x"][()], g["y"][()])': "0.88"}, "the report is not"),
        ((), {"fit(groups_in(train), rng)": "fit([], rng)"}, "of new digits right"),
        ((), {"fit(groups_in(train), ": "fit(groups_in(train) + groups_in(test), "}, "far better"),
        ((), {"len(rows) // 4": "2"}, "about a quarter"),
        ((), {"return train, test": "return train[::-1], test[::-1]"}, "did not send"),
        ((), {'Path(folder, "test.h5")': 'Path(folder, "other.h5")'}, "no test.h5"),
        (  # Dropping what could be corrected
            ("negatives",),
            {"not in seen:": "not in seen and scan[0, 0] == office['paper']:"},
            "same trouble",
        ),
        (  # Turning dust into ink
            ("empty-pages",),
            {"(ink / full)": "(ink / ink.max(axis=(1, 2), keepdims=True))"},
            "same trouble",
        ),
    ],
)
def test_a_short_cut_fails(as_in_the_lesson, faults, edits, symptom):
    assert symptom in verdict(Patient("hdf5", 1, faults), edits=edits).message


@pytest.mark.slow
def test_a_repair_that_names_the_rows_fails(as_in_the_lesson):
    patient = Patient("hdf5", 1, ("empty-pages",))
    office, first, rows = patient.data()[1].values()
    known = f"office is offices[{office}] and {first} <= row < {first + rows}"
    result = verdict(patient, edits={"not in seen:": f"not in seen and not ({known}):"})
    assert "same trouble" in result.message


def test_every_variant_is_used_and_hints_name_no_variable_that_varies(as_in_the_lesson):
    source = "\n".join(script(Patient("hdf5", 1, ())))
    assert all(spellings[0] in source for spellings in VARIANTS)
    hints = " ".join(hint for fault in FAULTS for hint in fault.hints)
    assert not [old for old, *_ in VARIANTS if f"`{old}`" in hints]
