"""Layouts, links, damage and sizes that the audit has to survive."""

import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest

from helpers.hdf5 import audit, open_clients
from tests.hdf5.files import digits, found, save, strings

DATA = digits(np.random.default_rng(0))
SIZES = {client: len(features["y"]) for client, features in DATA.items()}


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "f.h5", DATA)


@pytest.mark.parametrize("under, group", [("", None), ("a/b", "/a/b/"), ("", "/")])
def test_clients_at_the_root_or_under_a_named_group(path, under, group):
    with h5py.File(save(path, DATA, under), "a") as file:
        file[f"{under}/readme"] = "not a client"
        file[f"{under}/metadata/classes"] = np.arange(10)
    report = audit(path, group=group)
    assert (report.clients, report.findings) == (SIZES, [])
    assert report.skipped == ["metadata", "readme"]


@pytest.mark.parametrize("inner", ["", "/x"])
def test_flute_layout_with_its_labels_order_and_counts(path, inner):
    with h5py.File(path, "w") as file:
        file["users"] = strings(reversed(SIZES))
        file["num_samples"] = list(reversed(SIZES.values()))
        for client, features in DATA.items():
            file[f"user_data/{client}{inner}"] = features["x"]
            file[f"user_data_label/{client}"] = features["y"]
    assert audit(path).ok
    with open_clients(path) as clients:
        assert list(clients) == list(reversed(SIZES))
        np.testing.assert_array_equal(clients["c01"]["y"], DATA["c01"]["y"])
    with h5py.File(path, "a") as file:
        file["num_samples"][0] += 1
    assert found(audit(path))["count-mismatch"] == {"c05"}


@pytest.mark.parametrize(
    "names, words",
    [
        ([], "It is empty"),
        (["a", "b"], "'a' is a dataset of int64, shape (3,)"),
        (["examples/a", "examples/b"], "'examples' is a group of 'a', 'b'"),
        (["train/a/x", "train/b/x", "test/a/x", "test/b/x"], "read the groups in 'test' as"),
        (["config/a", "results/b"], "'results' is a group"),
        (["data/sites/a/x", "data/sites/b/x"], "read the groups in 'data/sites' as clients"),
    ],
)
def test_another_kind_of_file_is_described(path, names, words):
    with h5py.File(path, "w") as file:
        for name in names:
            file[name] = np.arange(3)
    with pytest.raises(ValueError, match="has no client groups") as refusal:
        audit(path)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda p: p.unlink(), "does not exist"),
        (lambda p: (p.unlink(), p.mkdir()), "is a folder"),
        (lambda p: p.write_bytes(b""), "not an HDF5 file: it is empty"),
        (lambda p: p.write_text("a,b\n1,2\n"), "not an HDF5 file: it starts with b'a,b"),
        (lambda p: p.write_bytes(p.read_bytes()[:-100]), "is truncated"),
        (lambda p: p.write_bytes(p.read_bytes()[:20]), "truncated"),
        (lambda p: p.write_bytes(p.read_bytes().replace(b"TREE", b"XXXX")), "is damaged"),
    ],
)
def test_a_file_that_cannot_be_opened_has_its_own_cause(path, damage, cause):
    damage(path)
    with pytest.raises((OSError, ValueError), match=cause):
        audit(path)


def test_a_file_that_another_program_is_writing_is_called_locked(path):
    script = (
        "import h5py, sys; f = h5py.File(sys.argv[1], 'a'); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(OSError, match="is locked"):
            audit(path)


def external_storage(file, other):
    file.create_dataset("examples/c01/x", (12, 28, 28), "f4", external=[(other, 0, 10**6)])


def virtual(file, other):
    layout = h5py.VirtualLayout((12, 28, 28), "f4")
    layout[:] = h5py.VirtualSource(other, "examples/c00/x", (30, 28, 28))[:12]
    file.create_virtual_dataset("examples/c01/x", layout)


def by_way_of_another_file(file, other):
    file["outside"] = h5py.ExternalLink(other, "/examples")
    file["examples/c01/x"] = h5py.SoftLink("/outside/c00/x")


def unknown_filter(file, other):
    options = {"chunks": (12, 28, 28), "compression": 32123, "allow_unknown_filter": True}
    x = file.create_dataset("examples/c01/x", (12, 28, 28), "f4", **options)
    x.id.write_direct_chunk((0, 0, 0), b"packed")


def damaged_chunk(file, other):
    x = file.create_dataset(
        "examples/c01/x", (12, 28, 28), "f4", chunks=(12, 28, 28), compression=4
    )
    x.id.write_direct_chunk((0, 0, 0), b"not gzip")


def unknown_type(file, other):
    space = h5py.h5s.create_simple((12,))
    h5py.h5d.create(file["examples/c01"].id, b"x", h5py.h5t.UNIX_D32LE, space)


def link(make):
    return lambda file, other: file.__setitem__("examples/c01/x", make(file, other))


@pytest.mark.parametrize(
    "plant, reason",
    [
        (link(lambda f, other: h5py.ExternalLink(other, "examples/c00/x")), "external link"),
        (link(lambda f, other: h5py.SoftLink("/nowhere")), "dangles"),
        (link(lambda f, other: h5py.SoftLink("x")), "cycle"),
        (link(lambda f, other: h5py.SoftLink("/examples")), "cycle"),
        (link(lambda f, other: f["examples/c01"]), "cycle"),
        (link(lambda f, other: f["/"]), "cycle"),
        (by_way_of_another_file, "external link"),
        (external_storage, "external storage"),
        (virtual, "virtual"),
        (unknown_filter, "cannot be read"),
        (damaged_chunk, "cannot be read"),
        (unknown_type, "cannot be read"),
    ],
)
def test_an_unreadable_dataset_is_reported_and_the_rest_audited(path, tmp_path, plant, reason):
    other = str(save(tmp_path / "other.h5", DATA))  # Following it would find duplicates.
    with h5py.File(path, "a") as file:
        del file["examples/c01/x"]
        plant(file, other)
        file["examples/c05/x"][0, 0, 0] = np.nan
    before = path.read_bytes()
    report = audit(path)
    assert found(report) == {"unreadable": {"c01"}, "non-finite": {"c05"}}
    assert reason in report.findings[-1].message
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "target", [h5py.SoftLink("/gone"), h5py.SoftLink("/examples"), h5py.ExternalLink("o.h5", "/")]
)
def test_a_client_that_is_a_bad_link(path, target):
    with h5py.File(path, "a") as file:
        file["examples/c06"] = target
    assert found(audit(path)) == {"unreadable": {"c06"}}


def test_two_names_for_one_client_are_duplicates(path):
    with h5py.File(path, "a") as file:
        file["examples/c06"] = file["examples/c00"]
    assert found(audit(path)) == {"duplicate-examples": {"c00", "c06"}}


@pytest.mark.parametrize(
    "shape, chunks, write, code",
    [
        ((10**12,), None, False, "unwritten-rows"),
        ((10**12,), (1000,), True, "unwritten-rows"),
        ((10**9, 28, 28), (4, 28, 28), True, "unwritten-rows"),
        ((1, 10**12), (1, 1000), True, "unreadable"),
        ((10**5, 10**7), (10**5, 1), True, "unreadable"),
        ((1, 2 * 10**7), (1, 10**7), True, "unreadable"),
    ],
)
def test_a_small_file_that_declares_a_huge_dataset(path, shape, chunks, write, code):
    with h5py.File(path, "w") as file:
        options = {"chunks": chunks, "compression": 1} if chunks else {}
        x = file.create_dataset("examples/a/x", shape, "f4", **options)
        if write:
            x[(-1,) * len(shape)] = 1
    report = audit(path)
    assert report.clients == {"a": shape[0]}
    assert found(report)[code] == {"a"}


def test_one_large_client_is_read_in_pieces(path):
    x = np.random.default_rng(0).random((20_000, 784), np.float32)
    x[-1, -1] = np.inf
    save(path, {"a": {"x": x}})
    tracemalloc.start()
    report = audit(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "first in row 19,999" in report.findings[0].message
    assert peak < x.nbytes / 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that leaves holes")
def test_a_terabyte_that_is_one_hole_on_disk(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("examples/a/x", (10**9, 250), "f4")[0] = 1
    report = audit(path)
    path.unlink()
    assert "bytes per byte on disk" in report.findings[0].message


def test_what_could_not_be_read_in_the_other_file_is_reported(path, tmp_path):
    other = save(tmp_path / "other.h5", {"a": {"x": 1 - DATA["c00"]["x"]}})
    with h5py.File(other, "a") as file:
        file["examples/b"] = h5py.SoftLink("/gone")
    [finding] = audit(path, against=other).findings
    assert (finding.code, finding.clients) == ("unreadable", ["b"])
    assert "the other file" in finding.summary
