"""Every code on one broken program, and silence on its repair and on awkward healthy programs."""

import pytest

from benchmarks.examine_programs import assorted, healthy, models, pipelines
from helpers.backend import keras
from helpers.training import examine
from helpers.training.trials import CAUSES

pytestmark = pytest.mark.slow
PAIRS = [
    models.two_faults_in_a_table,
    models.dropout_after_the_softmax,
    models.tanh_for_logits,
    models.house_prices,
    models.prices_through_a_harmless_relu,
    models.adam_at_a_half,
    models.adam_at_a_millionth,
    models.linear_xor,
    models.zero_weights,
    models.all_frozen,
    models.squeezed_in_the_loss,
    models.one_missing_value,
    models.slow_moving_averages,
    models.shuffled_apart,
    pipelines.small_buffer,
    pipelines.cached_noise,
    pipelines.cached_noise_from_numpy,
    pipelines.seeded_noise,
    pipelines.shuffled_before_the_split,
    pipelines.leak_behind_noise,
    pipelines.split_of_sorted_rows,
    pipelines.classes_numbered_twice,
    pipelines.raw_validation_targets,
    pipelines.slow_loader,
]
HEALTHY = [
    healthy.two_inputs_and_two_outputs,
    healthy.own_train_step,
    healthy.subclass_on_a_sequence,
    healthy.discrete_with_honest_repeats,
    healthy.tagger_on_padded_batches,
    healthy.warm_up_and_decay,
]


def findings_of(program, *broken):
    keras.utils.set_random_seed(0)
    report = examine(**program(*broken))
    assert "it failed" not in str(report.not_checked)
    is_timed = "input-bound" in program.causes  # On a busy machine, any other may be slow too.
    return [found for found in report.findings if is_timed or found.code != "input-bound"]


def test_every_code_has_a_program():
    assert set().union(*(program.causes for program in PAIRS)) == set(CAUSES)


@pytest.mark.parametrize("program", PAIRS)
def test_the_causes_are_named_and_their_repair_is_quiet(program):
    assert {found.code for found in findings_of(program, True)} == program.causes
    assert not findings_of(program, False)


@pytest.mark.parametrize("program", HEALTHY)
def test_a_healthy_program_is_quiet(program):
    assert not findings_of(program)


def test_raw_inputs_are_named_where_they_spoil_the_loss_and_not_the_accuracy():
    (found,) = findings_of(assorted.salary_and_age, True)
    assert found.code == "unscaled-inputs"


def test_the_first_nan_is_traced_to_its_layer():
    (found,) = findings_of(models.logarithm_of_zero, True)
    assert found.code == "non-finite" and "the output of lambda" in found.evidence[0]
