"""Lesson 14's patient: each fault shows as its owner says, and only a real repair passes."""

import contextlib
import io

import numpy as np
import pytest

from clinic.parts.hdf5.faults import FAULTS
from clinic.patients.bedside import script
from tests.patients.wards import entry, repair_of, some_pairs, verdict

BY_NAME = {fault.name: fault for fault in FAULTS}


def complaints_that_hold(faults):
    """Run the whole script, and name the faults whose complaint its output bears out."""
    seen = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec("\n\n".join(script("hdf5", faults)), seen)
    seen["workspace"].cleanup()
    report, digits = seen["report"], np.bincount(seen["tested_labels"])
    used, scores = np.add(report["trained"], report["tested"]), np.sort(report["accuracy"][:12])
    holds = {
        "string-order": used[2] < len(seen["offices"][2]["labels"]) / 2,
        "leftovers": used.sum() > used[:12].sum(),
        "unwritten-rows": digits[0] > 2 * np.median(digits),
        "overlapping-split": scores[-3] > 0.96,
        "copies-kept": used.sum() > sum(seen["SIZES"][:12]),
        "inverted": scores[1] < scores[2] - 0.2,
        "wrong-scale": scores[:3].mean() < scores[6:].mean() - 0.1,
        "lossy-storage": scores.max() < 0.75,
        "labels-out-of-step": scores.max() < 0.75,
    }
    return {name for name, held in holds.items() if held}


# Repairs that do not simply undo the edit.
OTHER_REPAIRS = {
    "string-order": {"create_group(str(number))": 'create_group(f"{number:03d}")'},
    "leftovers": {'h5py.File(path, "a")': 'h5py.File(path, "w")'},
    "unwritten-rows": {"range(0, len(y) + 1, BLOCK)": "[*range(0, len(y), BLOCK), len(y)]"},
    "overlapping-split": {"(x[held], y[held])": "(x[rows][held], y[rows][held])"},
    "copies-kept": {
        "rows, seen = [], set()": "rows, seen = [], "
        "{scan.tobytes() for later in offices[len(kept) + 1 :] for scan in later['scans']}"
    },
    "inverted": {"full - scans if paper == 255 else scans": "abs(scans.astype(int) - paper)"},
    "wrong-scale": {"np.iinfo(ink.dtype).max": "2**bits"},
    "lossy-storage": {"x.dtype, fillvalue=0, scaleoffset=0": "x.dtype, scaleoffset=4"},
    "labels-out-of-step": {"images[order], labels[rows]": "images, labels[np.sort(rows)]"},
}


def test_the_healthy_script_passes_and_gives_no_cause_for_complaint():
    assert verdict("hdf5")
    assert complaints_that_hold([]) == set()


@pytest.mark.parametrize("name", BY_NAME)
def test_a_fault_shows_as_its_owner_says_and_fails_until_it_is_repaired(name):
    fault = BY_NAME[name]
    assert name in complaints_that_hold([fault])
    result = verdict("hdf5", [fault])
    assert result.status == "failed" and "raised" not in result.message
    assert not [word for word in name.split("-") if len(word) > 6 and word in result.message]
    assert verdict("hdf5", [fault], {broken: healthy for healthy, broken in fault.edits.items()})
    assert verdict("hdf5", [fault], OTHER_REPAIRS[name])


@pytest.mark.parametrize("pair", some_pairs("hdf5"), ids=lambda p: f"{p[0].name}+{p[1].name}")
def test_two_faults_both_show_and_both_need_mending(pair):
    assert {fault.name for fault in pair} <= complaints_that_hold(pair)
    first, second = (OTHER_REPAIRS[fault.name] for fault in pair)
    assert not verdict("hdf5", pair, first) and not verdict("hdf5", pair, second)
    assert verdict("hdf5", pair, first | second)


@pytest.mark.parametrize(
    "edits, symptom",
    [
        ({'accuracy(weights, bias, g["x"][()], g["y"][()])': "0.88"}, "the report is not"),
        ({"fit(groups_in(train), rng)": "fit(groups_in(train)[:0], rng)"}, "of fresh digits right"),
        ({"fit(groups_in(train), ": "fit(groups_in(train) + groups_in(test), "}, "far better"),
        ({"len(rows) // 4": "2"}, "about a quarter"),
        ({"kept.append(np.array(rows))": "kept.append(np.array(rows[1:]))"}, "different scans"),
    ],
)
def test_a_short_cut_fails(edits, symptom):
    assert symptom in verdict("hdf5", edits=edits).message


def test_a_good_report_with_no_files_or_no_evaluation_fails():
    judge, healthy = repair_of("hdf5").judge, entry("hdf5")
    assert "no train.h5" in judge(lambda offices, folder: {"accuracy": [0.9] * 12}).message
    assert (
        judge(lambda offices, folder: healthy(offices, folder) | {"accuracy": []}).status
        == "failed"
    )
