import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from helpers.hdf5 import audit, open_clients, write_clients

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
names = texts.filter(lambda name: "/" not in name and name not in ("", ".", ".."))
ONE = {"x": np.arange(6.0).reshape(3, 2), "y": np.arange(3)}


@st.composite
def federated_datasets(draw):
    dtypes = st.sampled_from(["?", "u1", "i4", ">i8", "f2", "f4", ">f8", "c8", "S3", "O"])
    shapes = arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3)
    schema = draw(st.dictionaries(names, st.tuples(dtypes, shapes), min_size=1, max_size=3))
    sizes = draw(st.dictionaries(names, st.integers(0, 4), min_size=1, max_size=12))
    return {
        client: {
            name: draw(arrays.arrays(dtype, (n, *shape), elements=texts if dtype == "O" else None))
            for name, (dtype, shape) in schema.items()
        }
        for client, n in sizes.items()
    }


@settings(max_examples=30)
@given(clients=federated_datasets(), compression=st.sampled_from([None, "gzip", "lzf"]))
def test_what_is_written_is_read_back_in_order(tmp_path_factory, clients, compression):
    path = tmp_path_factory.getbasetemp() / "round trip é.h5"
    write_clients(path, clients, compression=compression)
    with open_clients(path) as read:
        assert list(read) == list(clients)
        for client, features in clients.items():
            assert list(read[client]) == list(features)
            for name, values in features.items():
                got = read[client][name]
                assert (got.shape, got.dtype.name) == (values.shape, values.dtype.name)
                np.testing.assert_array_equal(got, values)


@pytest.mark.parametrize("client", ["a/b", "/a", "", ".", "..", "a\0b", "\ud800", 3, b"a"])
def test_an_id_that_hdf5_would_mangle_is_refused_by_name(tmp_path, client):
    with pytest.raises(ValueError) as refusal:
        write_clients(tmp_path / "f.h5", {"fine": ONE, client: ONE})
    assert repr(client) in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "features, message",
    [
        ({**ONE, "y": np.arange(4)}, "differ in length"),
        ({"x": ONE["x"]}, "list of features must be the same"),
        ({**ONE, "y": np.arange(3.0)}, "is float64"),
        ({**ONE, "x": np.zeros((3, 5))}, r"shape \(5,\)"),
        ({**ONE, "x": [[1], [1, 2], [3]]}, "different shapes"),
        ({**ONE, "y": 3}, "single value"),
        ({**ONE, "y": [None, 1, 2]}, "cannot store"),
        ({**ONE, "a/b": ONE["y"]}, "contains '/'"),
        (ONE["x"], "must map feature names"),
    ],
)
def test_bad_features_are_refused_and_the_old_file_stays(tmp_path, features, message):
    path = tmp_path / "f.h5"
    write_clients(path, {"old": ONE})
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message) as refusal:
        write_clients(path, {"good": ONE, "bad": features})
    assert "'bad'" in str(refusal.value)
    assert path.read_bytes() == before


def test_a_failure_while_writing_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "f.h5"
    write_clients(path, {"old": ONE})
    before = path.read_bytes()
    with pytest.raises(ValueError, match="no such filter"):
        write_clients(path, {"new": ONE}, compression="no such filter")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_error_and_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "f.h5"
    write_clients(path, {"old": ONE})
    before = path.read_bytes()
    script = """
import itertools, resource, sys, numpy as np
from helpers.hdf5 import write_clients
x = np.random.default_rng(0).random((9000, 8))
for room, rows, packing in itertools.product([0, 3000, 30_000], [3, 300], [None, "gzip"]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        clients = {str(i): {"x": x[:rows], "s": ["text"] * rows} for i in range(60)}
        write_clients(sys.argv[1], clients, compression=packing)
    except OSError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(f"Cannot write {path}") == 12
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    write_clients("~/f.h5", {"a": ONE})
    assert (tmp_path / "f.h5").exists() and audit("~/f.h5").clients == {"a": 3}


def test_a_kill_midway_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "f.h5"
    write_clients(path, {"old": ONE})
    before = path.read_bytes()
    script = """
import os, sys, h5py
from helpers.hdf5 import write_clients
create = h5py.Group.create_group
h5py.Group.create_group = lambda g, name, **k: os._exit(9) if name == "b" else create(g, name, **k)
write_clients(sys.argv[1], {"a": {"x": [1]}, "b": {"x": [2]}})
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot replace an open file")
def test_a_file_can_be_rewritten_from_itself_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "f.h5"
    write_clients(path, {"b": ONE, "a": ONE})
    path.chmod(0o640)
    with open_clients(path) as clients:
        write_clients(path, clients, compression="gzip")
    with open_clients(path) as clients:
        assert list(clients) == ["b", "a"]
    assert path.stat().st_mode & 0o777 == 0o640


def test_no_group_of_an_earlier_run_survives(tmp_path):
    write_clients(tmp_path / "f.h5", {"a": ONE, "b": ONE})
    write_clients(tmp_path / "f.h5", {"c": ONE})
    with h5py.File(tmp_path / "f.h5") as file:
        assert list(file["examples"]) == ["c"]


def test_reading_is_lazy_and_by_id(tmp_path):
    write_clients(tmp_path / "f.h5", {"0": ONE, "1": ONE})
    with h5py.File(tmp_path / "f.h5", "a") as file:
        file["examples/1/z"] = h5py.ExternalLink("other.h5", "/z")
    with open_clients(tmp_path / "f.h5") as clients:
        assert len(clients) == 2 and "1" in clients and "0/x" not in clients
        assert clients["0"]["y"].tolist() == [0, 1, 2]
        with pytest.raises(KeyError, match="Ids are strings"):
            clients[0]
        with pytest.raises(ValueError, match="'z' of client '1'.*external link"):
            clients["1"]
    with pytest.raises(ValueError, match="is closed"):
        clients["0"]
