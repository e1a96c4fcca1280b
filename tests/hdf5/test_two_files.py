"""`against=` reads all of both files, in bounded memory, and compares their scales."""

import tracemalloc
from collections import Counter

import h5py
import numpy as np
import pytest

from helpers.hdf5 import audit
from helpers.hdf5._audit import copies, hashing, pieces, unwritten
from tests.hdf5.files import IMAGES, digits, found, save

BYTES = (IMAGES[::10] * 255).round().astype("u1")


def table(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (copies, hashing, unwritten):
        monkeypatch.setattr(module, "BLOCK", 16)
    monkeypatch.setattr(pieces, "PIECE", 1000)


@pytest.mark.parametrize("seed", range(12))
def test_copies_agree_with_a_dictionary_of_first_uses(tmp_path, small_blocks, seed):
    rng = np.random.default_rng(seed)
    pool = rng.random((400, 12))
    rows = {
        split: rng.integers(400, size=rng.integers(9, 70)) for split in ("dev", "test", "train")
    }
    first, expected = {}, set()
    for split, chosen in rows.items():
        for row, example in enumerate(chosen):
            for key in (example, (split, example)):
                other, there = first.setdefault(key, (split, row))
                if (other, there) != (split, row):
                    expected.add((split, row, other, there))
    report = audit(table(tmp_path / "f.h5", **{s: pool[chosen] for s, chosen in rows.items()}))
    assert Counter(row for finding in report.findings for row in finding.rows) == Counter(expected)


@pytest.mark.parametrize("blank", [slice(10, 40), slice(32, 64), slice(47, 64)])
def test_blank_rows_across_blocks(tmp_path, small_blocks, blank):
    x = np.random.default_rng(0).random((64, 12))
    x[blank] = 0
    [finding] = audit(table(tmp_path / "f.h5", x=x)).findings
    assert f"({blank.start} to {blank.stop - 1})" in finding.message


@pytest.mark.slow
def test_a_leak_from_the_end_of_a_long_file_is_found_in_bounded_memory(tmp_path):
    def peak_of_audit(rows):
        x = np.random.default_rng(0).random((rows, 4), np.float32)
        train = table(tmp_path / "train.h5", X=x, y=np.arange(rows, dtype="u1") % 8)
        test = table(tmp_path / "test.h5", X=x[-50:], y=np.arange(50, dtype="u1") % 8)
        tracemalloc.start()
        [leak] = audit(test, against=train).findings
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert leak.rows == [("data", row, "data", rows - 50 + row) for row in range(50)]
        return peak

    assert peak_of_audit(9_000_000) < 1.3 * peak_of_audit(3_000_000)


@pytest.mark.parametrize("train_first", [True, False])
def test_a_test_set_copied_from_rows_that_also_repeat_by_chance(tmp_path, train_first):
    x = np.random.default_rng(0).integers(0, 30, (60_000, 4))
    files = [table(tmp_path / "train.h5", X=x), table(tmp_path / "test.h5", X=x[-300:])]
    first, second = files if train_first else files[::-1]
    report = audit(first, against=second)
    assert found(report) == {"overlap": {"data"}} and "by chance" in str(report)


@pytest.mark.parametrize("train_first", [True, False])
@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x,
        lambda x: x.astype("f4"),
        lambda x: x / 255 / 255,
        lambda x: 1 - x / 255,
        lambda x: x / 127.5 - 1,
        lambda x: (x / 255 - 0.13) / 0.31,
    ],
)
def test_a_test_set_that_was_prepared_differently(tmp_path, prepare, train_first):
    train = table(tmp_path / "train.h5", X=BYTES[::2] / 255)
    test = table(tmp_path / "test.h5", X=prepare(BYTES[1::2]))
    first, second = (train, test) if train_first else (test, train)
    [finding] = audit(first, against=second).findings
    assert (finding.code, finding.clients) == ("value-range", ["data"])
    assert "prepared differently" in finding.summary


def test_scales_are_compared_between_federated_files_and_not_with_one_odd_client(tmp_path):
    clients = list(digits(np.random.default_rng(0), [20] * 8).items())
    train, test = save(tmp_path / "train.h5", dict(clients[:5])), dict(clients[5:])
    test["c05"]["x"] *= 255
    assert audit(train, against=save(tmp_path / "test.h5", test)).findings == []
    test["c06"]["x"] *= 255
    assert not audit(train, against=save(tmp_path / "test.h5", test)).ok


@pytest.mark.parametrize("width", [5, 784])
def test_a_copy_is_found_between_integers_and_floats(tmp_path, width):
    x = np.random.default_rng(0).integers(0, 256, (60, width), np.uint8)
    train, test = table(tmp_path / "a", X=x[:31]), table(tmp_path / "b", X=x[30:].astype("f4"))
    assert audit(train, against=test).findings[0].rows == [("data", 30, "data", 0)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_short_row_is_found_in_either_precision(tmp_path, dtype):
    x = np.random.default_rng(0).normal(size=(60, 4))
    train, test = table(tmp_path / "a", X=x[:31]), table(tmp_path / "b", X=x[30:].astype(dtype))
    assert audit(train, against=test).findings[0].rows == [("data", 30, "data", 0)]


def test_what_was_skipped_in_the_other_file_is_not_called_clean(tmp_path):
    x = np.random.default_rng(0).random((90, 9))
    train = table(tmp_path / "train.h5", X=x[:50], more=x[70:75])
    report = audit(table(tmp_path / "test.h5", X=x[50:]), against=train)
    assert list(report.not_checked) == ["'more' in train.h5"] and "No findings" not in str(report)
