"""Lesson 19's patients."""

import pytest

from clinic.patients import Patient
from clinic.patients.script import script
from tests.patients.trying import assert_only_the_whole_repair_passes, covering_patients, judged

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "patient", covering_patients("training"), ids=lambda p: "+".join(p.fault_names)
)
def test_only_the_whole_repair_passes(patient):
    assert_only_the_whole_repair_passes(patient)


def after(first_line, fault):
    """The verdict on a patient whose main function starts with a learner's line."""
    patient = Patient("training", 3, (fault, "keep-for-drop"))
    start = "    keras.utils.set_random_seed(SEED)\n"
    return judged(
        patient, script(patient, ["keep-for-drop"]), {start: f"{start}    {first_line}\n"}
    )


def test_a_repair_that_remembers_the_deliveries_fails():
    numbers = Patient("training", 3, ("wrong-labels",)).data()[1]["deliveries"]
    line = f"data = {{k: v[~np.isin(data['delivery'], {numbers})] for k, v in data.items()}}"
    assert "not a clear digit" in after(line, "wrong-labels").message


def test_faint_images_may_be_left_out_but_not_their_sound_neighbours():
    faint = "faint = data['images'].max(axis=(1, 2)) < 2"
    assert after(f"{faint}; data = {{k: v[~faint] for k, v in data.items()}}", "other-scale")
    whole = "faint = np.isin(data['delivery'], data['delivery'][faint])"
    line = f"{faint}; {whole}; data = {{k: v[~faint] for k, v in data.items()}}"
    assert "sound examples are missing" in after(line, "other-scale").message


def test_exact_comparison_misses_a_second_scan():
    first = "np.unique(data['images'], axis=0, return_index=True)[1]"
    line = f"first = np.sort({first}); data = {{k: v[first] for k, v in data.items()}}"
    assert "also trained on" in after(line, "scanned-twice").message
