"""Each sampler draws whom it says, as often as it says, with weights that are right on average."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.federated import (
    drop_out,
    sample_available,
    sample_by_size,
    sample_clients,
    sample_in_turn,
    sample_poisson,
    sample_power_of_choice,
    sample_uniform,
    start_tff,
)

SIZES = {"a": 1, "b": 2, "c": 3, "d": 4, "e": 10, "f": 20}
SHARES = np.array(list(SIZES.values())) / 40
CHANCE = dict(zip(SIZES, [0.9, 0.2, 0.5, 1.0, 0.3, 0.6], strict=True))
LOSSES = dict(zip(SIZES, [6.0, 5.0, 4.0, 3.0, 2.0, 1.0], strict=True))
DRAWS = 3000


def with_dropouts(sizes, size, round_num, seed=0):
    return drop_out(sample_uniform(sizes, size, round_num, seed), 0.3, round_num, seed)


available = partial(sample_available, chance=CHANCE)
power_of_choice = partial(sample_power_of_choice, losses=LOSSES, candidates=4)
UNBIASED = [
    sample_uniform,
    sample_by_size,
    sample_poisson,
    sample_in_turn,
    available,
    with_dropouts,
]
EVERY = [*UNBIASED, sample_clients, power_of_choice]


def table(cohorts):
    """[draws, clients]: each client's weight in each cohort, or 0."""
    return np.array([[cohort.get(client, 0) for client in SIZES] for cohort in cohorts], float)


def draws(sampler, size=3):
    return [sampler(SIZES, size, round_num=k % 50, seed=k) for k in range(DRAWS)]


def fits(samples, expected):
    """Whether every column's mean is within four standard errors of `expected`."""
    error = samples.std(axis=0) / np.sqrt(len(samples))
    return (abs(samples.mean(axis=0) - expected) <= 4 * error + 1e-9).all()


def by_examples(cohort):
    return {client: SIZES[client] / sum(map(SIZES.get, cohort)) for client in cohort}


@pytest.mark.parametrize("sampler", UNBIASED)
def test_the_expected_weight_is_the_share_of_the_examples(sampler):
    assert fits(table(draws(sampler)), SHARES)


@pytest.mark.parametrize("sampler", [sample_clients, sample_by_size, available, power_of_choice])
def test_the_same_test_finds_the_bias_of_a_plain_mean_by_examples(sampler):
    assert not fits(table(map(by_examples, draws(sampler))), SHARES)


@pytest.mark.parametrize(
    ("sampler", "size", "rates"),
    [
        (sample_clients, 2, 1 / 3),
        (sample_uniform, 3, 1 / 2),
        (sample_poisson, 2, 1 / 3),
        (sample_in_turn, 4, 2 / 3),
        (sample_by_size, 1, SHARES),
        (sample_by_size, 2, 2 * SHARES),
        (sample_by_size, 4, [0.2, 0.4, 0.6, 0.8, 1, 1]),
        (available, 6, list(CHANCE.values())),
        (with_dropouts, 3, 0.7 / 2),
    ],
)
def test_inclusion_rates(sampler, size, rates):
    assert fits(table(dict.fromkeys(cohort, 1) for cohort in draws(sampler, size)), rates)


@pytest.mark.parametrize("sampler", EVERY)
def test_a_cohort_depends_on_its_arguments_and_on_nothing_else(sampler):
    run = [sampler(SIZES, 3, r, seed=1) for r in range(20)]
    np.random.seed(5)
    assert run == [sampler(SIZES, 3, r, seed=1) for r in reversed(range(20))][::-1]
    assert run != [sampler(SIZES, 3, r, seed=2) for r in range(20)]
    assert run[1:] != [sampler(SIZES, 3, r, seed=2) for r in range(19)]
    assert len(set(map(frozenset, run))) > 1


def test_cohorts_are_the_same_in_every_release_and_under_every_numpy():
    assert sample_clients(list("abcdefghij"), 3, round_num=7, seed=1) == ["g", "f", "d"]


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=20), st.data())
def test_exactly_size_distinct_clients_are_drawn(counts, data):
    sizes = {str(k): count for k, count in enumerate(counts)}
    size, round_num = data.draw(st.integers(1, len(sizes))), data.draw(st.integers(0, 99))
    for sampler in (sample_clients, sample_uniform, sample_by_size, sample_in_turn):
        assert len(set(sampler(sizes, size, round_num)) & set(sizes)) == size
    assert list(sample_uniform(sizes, size, round_num)) == sample_clients(sizes, size, round_num)


@pytest.mark.parametrize("container", [tuple, set, iter, np.array, dict.fromkeys])
def test_ids_may_come_in_any_container(container):
    cohort = sample_clients(container(list(SIZES)), 3, 0)
    assert cohort == sample_clients(list(SIZES), 3, 0)
    assert {type(client) for client in cohort} == {str}


def test_a_population_too_large_to_walk_through_is_not_walked_through():
    assert len(set(sample_clients(range(10**15), 10, 0))) == 10


@pytest.mark.parametrize("size", [1, 2, 4, 5])
def test_in_turn_nobody_repeats_until_all_have_trained(size):
    turns = [client for r in range(12) for client in sample_in_turn(SIZES, size, r)]
    assert all(len(set(turns[k : k + 6])) == 6 for k in range(len(turns) - 5))


def test_a_poisson_cohort_varies_in_size_as_coins_do():
    lengths = np.array([len(cohort) for cohort in draws(sample_poisson, 2)])
    assert fits((lengths == 0)[:, None], (2 / 3) ** 6)


def test_power_of_choice_takes_the_worst_served_candidates():
    assert sample_power_of_choice(SIZES, 2, 0, losses=LOSSES, candidates=6) == ["a", "b"]
    for r in range(20):
        candidates = sample_by_size(SIZES, 4, r)
        assert power_of_choice(SIZES, 2, r) == sorted(candidates)[:2]


def test_nobody_may_be_left():
    assert sample_available(SIZES, 3, 0, chance=0) == {}
    assert drop_out({"a": 0.5}, 1, 0) == drop_out({}, 0.5, 0) == {}


@pytest.mark.parametrize("sampler", EVERY)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((7, 0), "Cannot draw 7 distinct clients from a population of 6"),
        ((0, 0), "size must be a whole number of 1 or more, not 0"),
        ((0.1, 0), "size must be a whole number"),
        ((2, -1), "round_num must be"),
        ((2, 0, None), "seed must be"),
    ],
)
def test_impossible_requests_are_named(sampler, arguments, message):
    with pytest.raises(ValueError, match=message):
        sampler(SIZES, *arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_clients(["a", "b", "a"], 1, 0), "'a' is in the population 2 times"),
        (lambda: sample_clients(["a"] * 5000, 2, 0), "'a' is in the population"),
        (lambda: sample_clients("abc", 1, 0), "not the one string"),
        (lambda: sample_by_size({"a": 3, "b": 0}, 1, 0), "'b' has 0 examples"),
        (lambda: sample_by_size(["a", "b"], 1, 0), "client_sizes"),
        (lambda: sample_by_size({"a": {"x": [1]}}, 1, 0), "client_sizes"),
        (lambda: sample_available(SIZES, 1, 0, chance={"a": 1}), "'b' needs a chance"),
        (lambda: drop_out({"a": 1.0}, 30, 0), "'a' needs a chance from 0 to 1, not 30"),
        (lambda: drop_out(["a"], 0.1, 0), "sample_uniform"),
        (lambda: power_of_choice(SIZES, 5, 0), "candidates must be a whole number of 5 or more"),
        (lambda: power_of_choice(SIZES, 2, 0, losses={**LOSSES, "f": np.nan}), "client 'f'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.tff
@pytest.mark.slow
def test_tffs_own_sampler_repeats_only_with_a_python_int_as_lesson_01_says():
    build = start_tff().simulation.build_uniform_sampling_fn
    for seed, repeats in [(7, True), (np.int64(7), False), (None, False)]:
        draw = build(range(1000), random_seed=seed)
        assert (draw(3, 10) == draw(3, 10)) == repeats
