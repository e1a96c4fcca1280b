"""Partitions keep every example once, and are as skewed as they say."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.federated import (
    client_sizes,
    partition_dirichlet,
    partition_iid,
    partition_shards,
    partition_unequal,
    pool,
)

each_partition = pytest.mark.parametrize(
    "partition",
    [
        partition_iid,
        partition_shards,
        partial(partition_dirichlet, alpha=0.001),
        partial(partition_dirichlet, alpha=5),
        partition_unequal,
        partial(partition_unequal, spread=500),
    ],
)
SORTED = {"x": np.arange(4000), "y": np.arange(4000) // 400}


def labels_each(clients):
    return [len(set(client["y"])) for client in clients.values()]


@each_partition
@given(labels=st.lists(st.integers(0, 4), min_size=2, max_size=50), data=st.data())
def test_no_example_is_lost_or_repeated_and_no_client_is_empty(partition, labels, data):
    count = data.draw(st.integers(1, len(labels) // 2))
    examples = {"x": np.arange(len(labels)), "y": np.array(labels)}
    clients = partition(examples, count, seed=data.draw(st.integers(0, 99)))
    pooled = pool(clients)
    assert sorted(pooled["x"]) == list(range(len(labels)))
    assert (examples["y"][pooled["x"]] == pooled["y"]).all()
    assert list(map(int, sorted(clients))) == list(range(count))
    assert min(client_sizes(clients).values()) >= 1


@each_partition
def test_the_seed_decides(partition):
    first, again, other = (pool(partition(SORTED, 10, seed=seed))["x"] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_iid_clients_are_equal_and_mixed():
    clients = partition_iid(SORTED, 30)
    assert set(client_sizes(clients).values()) == {133, 134}
    assert set(labels_each(clients)) == {10}


@pytest.mark.parametrize("shards", [1, 2, 4])
def test_shards_limit_the_labels(shards):
    assert max(labels_each(partition_shards(SORTED, 100, shards))) == shards


def test_a_smaller_alpha_is_more_skewed():
    means = [np.mean(labels_each(partition_dirichlet(SORTED, 40, a))) for a in (0.05, 0.5, 100)]
    assert means[0] < 4 < means[1] < 9.5 < means[2]


@pytest.mark.parametrize(
    "targets",
    [
        np.random.default_rng(0).normal(size=4000),
        np.random.default_rng(0).integers(10**6, size=(4000, 1)),  # prices
        np.random.default_rng(0).normal(size=4000).round(1),
        np.random.default_rng(0).normal(size=4000).clip(0),  # rainfall
    ],
)
def test_real_valued_targets_are_skewed_too(targets):
    def spread(alpha):
        clients = partition_dirichlet({"y": targets}, 20, alpha).values()
        means, sizes = np.transpose([(c["y"].mean(), len(c["y"])) for c in clients])
        return np.sqrt(np.average((means - targets.mean()) ** 2, weights=sizes)) / targets.std()

    assert spread(100) < 0.15 and spread(0.01) > 0.6


def test_many_classes_stay_classes_even_as_floats():
    clients = partition_dirichlet({"y": np.arange(4000) % 62 * 1.0}, 20, 1e-4).values()
    assert sum(len(client["y"]) > 60 for client in clients) > 10


@each_partition
def test_several_inputs_are_dealt_together(partition):
    rows = np.arange(40)
    for x in ([rows, -rows], {"a": rows, "b": -rows}):
        clients = partition({"x": x, "y": rows % 4}, 5)
        assert client_sizes(clients) == {name: len(c["y"]) for name, c in clients.items()}
        pooled = pool(clients)
        a, b = pooled["x"].values() if isinstance(x, dict) else pooled["x"]
        assert sorted(a) == list(rows) and (a == -b).all() and (a % 4 == pooled["y"]).all()


def test_a_table_is_dealt_and_pooled_by_its_columns():
    clients = partition_shards(pd.DataFrame(SORTED), 10)
    tables = {name: pd.DataFrame(client) for name, client in clients.items()}
    assert set(client_sizes(tables).values()) == {400}
    assert (pool(tables)["x"] == pool(partition_shards(SORTED, 10))["x"]).all()


def test_spread_is_the_deviation_of_log_size():
    sizes = client_sizes(partition_unequal({"x": np.arange(10**5)}, 400, spread=0.7))
    assert np.log(list(sizes.values())).std() == pytest.approx(0.7, abs=0.08)


@each_partition
@pytest.mark.parametrize(
    ("examples", "count", "message"),
    [
        (SORTED, 4001, "4000 examples cannot give 4001 clients"),
        (SORTED, 0, "num_clients must be"),
        ({"x": [1, 2, 3], "y": [0, 1]}, 1, "'x': 3, 'y': 2"),
    ],
)
def test_impossible_requests_are_named(partition, examples, count, message):
    with pytest.raises(ValueError, match=message):
        partition(examples, count)


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="no feature 'y' among"):
        partition_shards({"label": np.arange(4)}, 2)
    with pytest.raises(ValueError, match="a label is one value"):
        partition_shards({"y": np.eye(4)}, 2)
    with pytest.raises(ValueError, match="alpha must be"):
        partition_dirichlet(SORTED, 2, alpha=0)
    with pytest.raises(ValueError, match="spread must be"):
        partition_unequal(SORTED, 2, spread=-1)
