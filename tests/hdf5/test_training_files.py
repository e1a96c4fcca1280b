"""Ordinary training files: X and y, or splits, under the names that people give them."""

import json

import h5py
import numpy as np
import pytest

from clinic.cli import main
from helpers.hdf5 import audit, open_clients
from tests.hdf5.files import IMAGES, digits, found, made_by, save, strings
from tests.hdf5.test_healthy_files import KINDS

SIZES = {"test": 40, "train": 200, "val": 30}
NAMINGS = [
    ("{}/x", "{}/y"),
    ("X_{}", "y_{}"),
    ("{}_set_x", "{}_set_y"),
    ("{}X", "{}Y"),
    ("X{}", "y{}"),
    ("{}_pictures", "{}_answers"),
    ("{}", "{}_labels"),
    ("images/{}", "labels/{}"),
    ("data/{}/inputs", "data/{}/targets"),
    ("{0}/{0}_img", "{0}/{0}_label"),
]


def write(path, datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


def flat(splits):
    return {f"{name}_{split}": v for split, own in splits.items() for name, v in own.items()}


def patients(rng, n):
    """Age, weight in kilograms, glucose in mmol/L, a flag, and a skewed dose."""
    columns = [rng.integers(20, 90, n), rng.normal(75, 12, n), rng.normal(5.5, 1, n)]
    columns += [rng.integers(2, size=n), rng.lognormal(0, 0.7, n)]
    return {"x": np.stack(columns, axis=1), "y": rng.integers(10, size=n)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.h5"


@pytest.fixture(params=["digits", "patients"])
def splits(request):
    rng = np.random.default_rng(0)
    if request.param == "patients":
        return {split: patients(rng, n) for split, n in SIZES.items()}
    return dict(zip(SIZES, digits(rng, list(SIZES.values())).values(), strict=True))


@pytest.mark.parametrize("naming", NAMINGS, ids=str)
@pytest.mark.parametrize("splits", ["patients"], indirect=True)
def test_splits_under_many_names_and_a_leak_between_them(path, splits, naming):
    def examine():
        pairs = [(split, name, own[f]) for split, own in splits.items() for name, f in names]
        datasets = {name.format(split): values for split, name, values in pairs}
        return audit(write(path, datasets | {"list_classes": strings("abcdefghij")}))

    names = list(zip(naming, "xy", strict=True))
    report = examine()
    assert (report.clients, report.findings, report.skipped) == (SIZES, [], ["list_classes"])
    splits["test"]["x"][[2, 9]] = splits["train"]["x"][[7, 150]]
    [leak] = examine().findings
    assert (leak.code, leak.clients) == ("duplicate-examples", ["test", "train"])
    assert leak.rows == [("train", 7, "test", 2), ("train", 150, "test", 9)]
    assert "row 7 = row 2, row 150 = row 9" in leak.message and "client" not in leak.message


@pytest.mark.parametrize(
    "beside",
    [
        {"classes": np.arange(10), "n": 200},
        {"labels": strings("abcdefghij")},
        {"kinds": strings("abc"), "mu": np.zeros(5), "sigma": np.ones(5)},
        {"train_idx": np.arange(190), "test_idx": np.arange(190, 200)},
        {"embedding": np.ones((5000, 300), "f4")},
        {"runs/a/loss": np.ones(200), "runs/b/loss": np.ones(200)},
    ],
    ids=lambda beside: " ".join(beside),
)
def test_what_lies_beside_the_examples_is_named_and_not_audited(path, splits, beside):
    report = audit(write(path, splits["train"] | beside))
    assert (report.clients, report.findings) == ({"data": 200}, [])
    assert sorted(report.skipped) == sorted(beside) and "No findings" not in str(report)
    assert json.loads(report.to_json())["skipped"] == report.skipped


@pytest.mark.parametrize(
    "names, ids",
    [
        (["X"], ["data"]),
        (["values", "latest", "interval", "device"], ["data"]),
        (["set/X", "set/y"], ["data"]),
        (["X", "y", "X_test", "y_test"], ["data", "test"]),
        (["Train/X", "Train/y", "Test/X", "Test/id"], ["Test", "Train"]),
        (["xTrain", "yTrain", "xValidation", "yValidation"], ["Train", "Validation"]),
        (["X_TRAIN", "Y_TRAIN", "x_dev", "y_dev"], ["TRAIN", "dev"]),
    ],
)
def test_the_splits_that_names_stand_for(path, names, ids):
    rng = np.random.default_rng(0)
    shapes = {name: (30, 6) if "x" in name.lower() else 30 for name in names}
    report = audit(write(path, {name: rng.random(shape) for name, shape in shapes.items()}))
    assert (report.clients, report.findings, report.skipped) == (dict.fromkeys(ids, 30), [], [])


def test_clients_that_have_splits_of_their_own_are_still_clients(path):
    data = made_by(KINDS["splits"], np.random.default_rng(0))
    report = audit(save(path, data, ""))
    assert (list(report.clients), report.findings) == (list(data), [])


def test_a_column_is_not_a_split_because_of_its_name(path):
    rng = np.random.default_rng(0)
    with open_clients(write(path, {n: rng.random(30) for n in ("age", "blood_test", "y")})) as file:
        assert list(file["data"]) == ["age", "blood_test", "y"]


@pytest.mark.parametrize(
    "shapes",
    [
        {"dense/kernel": (784, 128), "dense/bias": (128,), "out/W": (128, 10)},
        {"TestArray": (6, 5)},
        {"signal": (1000,), "rate": ()},
        {f"image_{i}": (28, 28) for i in range(300)},
    ],
)
def test_a_file_with_no_table_is_refused(path, shapes, capsys):
    assert main(["audit", str(write(path, {n: np.ones(s) for n, s in shapes.items()}))]) == 2
    assert "no table of examples. It holds" in capsys.readouterr().err


def test_records_are_examples_only_with_a_label_or_in_splits(path):
    def records(*names, seed=0):
        return np.rec.fromarrays(np.random.default_rng(seed).random((2, 40)), names=names)

    assert audit(write(path, {"rows": records("age", "target")})).clients == {"data": 40}
    both = {"train": records("age", "dose"), "test": records("age", "dose", seed=1)}
    assert audit(write(path, both)).clients == {"test": 40, "train": 40}
    with pytest.raises(ValueError, match="'log' is a dataset of records"):
        audit(write(path, {"log": records("time", "voltage")}))


def test_a_leak_between_two_files(tmp_path, splits):
    def examine():
        files = [write(tmp_path / s, flat({s: splits[s]})) for s in ("train", "test")]
        return audit(files[0], against=files[1]).findings

    assert examine() == []
    splits["test"]["x"][3] = splits["train"]["x"][11]
    assert [(f.code, f.rows) for f in examine()] == [("overlap", [("train", 11, "test", 3)])]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sizes", [pytest.param({"train": 300}, marks=pytest.mark.slow), SIZES])
def test_healthy_splits_of_many_kinds(path, kind, sizes):
    rng = np.random.default_rng(0)
    report = audit(save(path, {s: KINDS[kind](rng, min(n, 190)) for s, n in sizes.items()}, ""))
    assert report.findings == []


@pytest.mark.parametrize(
    "code, change",
    [
        ("length-mismatch", lambda own: own.update(y=own["y"][:-1])),
        ("length-mismatch", lambda own: own.update(y=own["y"][:5])),
        ("length-mismatch", lambda own: own.update(x=own["x"][:5])),
        ("schema-mismatch", lambda own: own.update(x=own["x"][:, 1:])),
        ("schema-mismatch", lambda own: own.pop("y")),
        ("empty-client", lambda own: own.update(x=own["x"][:0], y=own["y"][:0])),
        ("non-finite", lambda own: own["x"].put(9, np.nan)),
        ("unwritten-rows", lambda own: own["x"][20:].fill(0)),
        ("value-range", lambda own: own.update(x=own["x"] * 255)),
    ],
)
def test_a_split_is_reported_as_a_client_is(path, splits, code, change):
    change(splits["val"])
    assert found(audit(write(path, flat(splits)))) == {code: {"val"}}


@pytest.mark.parametrize("rows", [[0, 1, 2, 1], [*range(100)] * 2, [*range(50)] * 4])
def test_copies_within_a_split(path, splits, rows):
    splits["train"] = {name: values[rows] for name, values in splits["train"].items()}
    [copies] = audit(write(path, flat(splits))).findings
    assert (copies.code, copies.clients) == ("duplicate-examples", ["train"])
    repeats = [(row, rows.index(n)) for row, n in enumerate(rows) if rows.index(n) < row]
    assert copies.rows == [("train", row, "train", first) for row, first in repeats]


@pytest.mark.parametrize(
    "make",
    [
        patients,
        lambda r, n: {"x": strings(r.bytes(15).hex() for _ in range(n))},
        lambda r, n: {"x": r.normal(5, 1, (n, 4)).round(1), "y": r.integers(3, size=n)},
    ],
)
def test_a_client_that_was_appended_to_itself(path, make):
    data = made_by(make, np.random.default_rng(0), sizes=(20, 60))
    data["c02"] = {name: np.concatenate([v, v]) for name, v in data["c02"].items()}
    assert found(audit(save(path, data))) == {"duplicate-examples": {"c02"}}


@pytest.mark.parametrize("stray, dtype", [(255, "u1"), (99, "i8"), (-999, "f4"), (-100, "i2")])
def test_a_label_far_from_the_rest(path, splits, stray, dtype):
    splits = {split: {**own, "y": own["y"].astype(dtype)[:, None]} for split, own in splits.items()}
    splits["test"]["y"][[4, 8]] = stray
    report = audit(write(path, flat(splits)))
    assert found(report) == {"label-range": {"test"}}
    assert f"has label {stray} in 2 rows" in report.findings[0].message


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.choice([-1, 1], 300),
        lambda r: r.choice([0, 255], 300),
        lambda r: r.choice([100, 200, 404, 500], 300),
        lambda r: r.integers(1950, 2020, 300),
        lambda r: r.zipf(2, 300),
        lambda r: r.geometric(0.3, 300),
    ],
)
def test_labels_that_are_far_apart_by_nature(path, draw):
    for rng in map(np.random.default_rng, range(10)):
        assert audit(write(path, {"X": rng.random((300, 4)), "y": draw(rng)})).findings == []


@pytest.mark.parametrize("ids", [["test", "train"], list(SIZES), list("abcdefgh")], ids=len)
@pytest.mark.parametrize("column, factor", [(2, 18), (2, 1 / 18), (1, 2.2), (0, 12), (4, 1000)])
def test_one_column_in_other_units(path, ids, column, factor):
    rng = np.random.default_rng(0)
    data = {name: patients(rng, SIZES.get(name, 60) * 2) for name in ids}
    data[ids[0]]["x"][:, column] *= factor
    [finding] = audit(save(path, data, "")).findings
    assert (finding.code, finding.clients) == ("value-range", ids[:1])
    assert f"column {column} runs" in finding.message


def test_an_older_population_and_a_later_time_are_not_other_units(path):
    rng = np.random.default_rng(0)
    splits = {split: patients(rng, n) for split, n in SIZES.items()}
    splits["test"]["x"][:, 0] = rng.integers(75, 90, 40)
    for start, own in zip([1000, 0, 200], splits.values(), strict=True):
        own["x"][:, 3] = rng.permutation(len(own["y"])) + start
    assert audit(write(path, flat(splits))).findings == []


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
@pytest.mark.parametrize("shape", [(28, 28), (784,), (1, 28, 28), (14, 14, 4)])
def test_pixels_that_were_scaled_and_then_stored_as_integers(path, shape, dtype):
    x = IMAGES[::10].astype("u1").astype(dtype).reshape(-1, *shape)
    report = audit(write(path, {"X": x, "y": np.arange(500) % 10}))
    assert "scaled to 0..1 and stored as integers" in report.findings[0].summary


def test_bright_photographs_that_were_stored_as_integers(path):
    x = (1.1 * np.random.default_rng(0).random((20, 3, 16, 48))).astype("u1")
    assert found(audit(write(path, {"X": x}))) == {"value-range": {"data"}}
