"""Files that pandas and MATLAB wrote are counted and checked as their authors see them."""

import gzip
import io
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

from helpers.hdf5 import audit, open_clients
from helpers.hdf5._audit import pieces
from tests.hdf5.files import found
from tests.hdf5.write_pandas_sample import train_and_test

SAMPLE = gzip.decompress(Path(__file__).with_name("pandas_sample.h5.gz").read_bytes())
FORMATS = pytest.mark.parametrize("form", ["fixed", "table"])


def only(group, tmp_path):
    """A file with one group of the sample as its root."""
    with h5py.File(io.BytesIO(SAMPLE)) as sample, h5py.File(tmp_path / "f.h5", "w") as file:
        for name in sample[group]:
            sample[group].copy(name, file)
    return tmp_path / "f.h5"


@FORMATS
@pytest.mark.parametrize(
    "group, sizes",
    [("alone", {"data": 40}), ("pair", {"data": 40}), ("sites", {"lima": 25, "oslo": 40})],
)
def test_healthy_tables(tmp_path, form, group, sizes):
    report = audit(only(f"{form}/{group}", tmp_path))
    assert (report.clients, report.findings, list(report.labels)) == (sizes, [], list(sizes))
    pickled = form == "fixed" and group != "pair"
    assert report.skipped == (["name"] if pickled else [])
    assert ("No findings" in str(report)) != pickled


@FORMATS
def test_a_key_can_be_named_and_its_values_read(tmp_path, form):
    train = train_and_test()[0]
    with open_clients(only(form, tmp_path), group="alone/df") as file:
        np.testing.assert_array_equal(file["data"]["height,blood_test,dose"], train.iloc[:, :3])
        np.testing.assert_array_equal(file["data"]["label"], train["label"])


@FORMATS
def test_faults_in_tables(tmp_path, form):
    nan, label, leak = audit(only(f"{form}/splits", tmp_path)).findings
    assert "'height,blood_test,dose' has 1 such value, first in row 5" in nan.message
    assert (label.code, label.clients) == ("label-range", ["test"])
    assert leak.rows == [("train", 31, "test", 2)]


def test_an_empty_table_has_no_examples(tmp_path):
    report = audit(only("empty", tmp_path))
    assert (report.clients, found(report)) == ({"test": 0, "train": 40}, {"empty-client": {"test"}})


def test_a_table_of_nothing_but_text_is_counted_by_its_index(tmp_path):
    with h5py.File(path := only("fixed/alone", tmp_path), "a") as file:
        del file["df/block0_values"], file["df/block1_values"]
    report = audit(path)
    assert (report.clients, report.findings, report.skipped) == ({"data": 40}, [], ["name"])


def test_a_compression_that_h5py_lacks_is_counted_and_not_called_clean(tmp_path):
    path = only("table/alone", tmp_path)
    with h5py.File(path, "a") as file:
        table = file.pop("df/table")
        options = {"chunks": (40,), "compression": 32123, "allow_unknown_filter": True}
        packed = file.create_dataset("df/table", (40,), table.dtype, **options)
        packed.id.write_direct_chunk((0,), b"packed")
    report = audit(path)
    assert (report.clients, found(report)) == ({"data": 40}, {"unreadable": {"data"}})


class Marks:
    """Unpickling one of these makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    path, mark = only("/", tmp_path), pickle.dumps(Marks(tmp_path / "mark"), 0)
    with h5py.File(path, "a") as file:
        file["table/alone/df/table"].attrs["values_block_0_kind"] = np.bytes_(mark)
        file["fixed/alone/df/block2_values"][0] = np.frombuffer(mark, np.uint8)
    for form in ("fixed", "table"):
        assert audit(path, group=f"{form}/alone/df").clients == {"data": 40}
    assert not (tmp_path / "mark").exists()


def save_like_matlab(path, variables, **options):
    """As `save -v7.3` does. The shapes are MATLAB's, and HDF5 gets them reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            dataset = file.create_dataset(name, data=np.transpose(values), **options)
            dataset.attrs["MATLAB_class"] = np.bytes_("char" if name == "title" else "double")
    return path


@pytest.mark.parametrize(
    "shapes, sizes",
    [
        ({"X": (40, 3), "y": (40, 1)}, {"data": 40}),
        ({"X": (40, 500), "y": (40, 1), "mu": (1, 500)}, {"data": 40}),
        ({"X": (500, 40), "y": (1, 40)}, {"data": 40}),
        ({"X": (40, 3)}, {"data": 40}),
        ({"images": (28, 28, 1, 12), "labels": (12, 1)}, {"data": 12}),
        ({"X": (40, 3), "y": (40, 1), "title": (1, 41), "rate": (1, 1)}, {"data": 40}),
        (
            {"Xtrain": (40, 90), "Ytrain": (40, 5), "Xtest": (20, 90), "Ytest": (20, 5)},
            {"test": 20, "train": 40},
        ),
        ({"a/X": (40, 3), "a/k": (1, 1), "b/X": (20, 3), "b/k": (1, 1)}, {"a": 40, "b": 20}),
    ],
)
def test_matlab_examples_run_along_either_end(tmp_path, shapes, sizes):
    rng = np.random.default_rng(0)
    variables = {name: rng.random(shape) for name, shape in shapes.items()}
    report = audit(save_like_matlab(tmp_path / "f.mat", variables))
    assert (report.clients, report.findings) == (sizes, [])


@pytest.mark.parametrize("options", [{}, {"chunks": (1, 7), "compression": "gzip"}])
def test_faults_in_matlab_arrays_are_found_in_the_right_rows(tmp_path, monkeypatch, options):
    monkeypatch.setattr(pieces, "PIECE", 300)
    x = np.random.default_rng(0).random((60, 4))
    x[50], x[33, 2] = x[4], np.nan
    path = save_like_matlab(tmp_path / "f.mat", {"X": x, "y": np.ones((59, 1))}, **options)
    length, nan, copy = audit(path).findings
    assert length.code == "length-mismatch" and "first in row 33" in nan.message
    assert copy.rows == [("data", 50, "data", 4)]
    with open_clients(path) as file:
        np.testing.assert_array_equal(file["data"]["X"], x)


def test_matlab_cells_and_sparse_arrays_are_named_as_not_checked(tmp_path):
    rng = np.random.default_rng(0)
    path = save_like_matlab(tmp_path / "f.mat", {"X": rng.random((40, 3)), "#refs#/a": [[1, 2]]})
    with h5py.File(path, "a") as file:
        file["notes"] = np.array([[file["#refs#/a"].ref] * 40], h5py.ref_dtype)
        file["graph/data"] = np.ones(40)
        file["graph"].attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=40)
    report = audit(path)
    assert (report.clients, sorted(report.skipped)) == ({"data": 40}, ["graph", "notes"])


def test_labels_in_one_row_show_that_examples_are_columns(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.update(X=np.random.default_rng(0).random((5, 40)), Y=[np.arange(40) % 2])
    assert audit(tmp_path / "f.h5").clients == {"data": 40}
