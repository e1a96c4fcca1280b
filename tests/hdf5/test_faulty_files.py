"""Each fault, planted in several ways, is found in the right clients and under no other code."""

import h5py
import numpy as np
import pytest

from clinic.parts.hdf5.planting import VICTIMS, plant_faults
from helpers.hdf5 import audit, write_clients
from helpers.hdf5._audit import pieces
from tests.hdf5.files import digits, found, made_by, save, strings

REPORTED = [600, 600, 300, 700, 300]
THIRTEEN = {str(i): n for i, n in enumerate(REPORTED + [500] * 5 + [600, 600, 700])}
SOURCES = {
    "digits": digits,
    "white digits": lambda r: {c: {**f, "x": 1 - f["x"]} for c, f in digits(r).items()},
    "uniform": lambda r: made_by(
        lambda r, n: {"x": r.random((n, 4), np.float32), "y": r.integers(0, 3, n)}, r, 4, (12, 30)
    ),
    "normal": lambda r: made_by(
        lambda r, n: {"x": r.normal(size=(n, 60)), "y": r.integers(0, 9, n)}, r, 30, (12, 90)
    ),
}


QUICK = ("digits", "uniform")


@pytest.fixture(
    params=[s if s in QUICK else pytest.param(s, marks=pytest.mark.slow) for s in SOURCES]
)
def data(request):
    return SOURCES[request.param](np.random.default_rng(0))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.h5"


def of_sizes(sizes):
    return {client: {"y": np.arange(n) % 10} for client, n in sizes.items()}


def replace(name, change):
    return lambda client: client.update({name: change(client[name])})


def put(where, value):
    return lambda client: client["x"].__setitem__(where, value)


@pytest.mark.parametrize(
    "code, plant",
    [
        ("length-mismatch", replace("y", lambda y: y[:-1])),
        ("length-mismatch", replace("x", lambda x: x[:0])),
        ("schema-mismatch", lambda client: client.pop("y")),
        ("schema-mismatch", lambda client: client.update(z=client["y"])),
        ("schema-mismatch", lambda client: client.update(label=client.pop("y"))),
        ("schema-mismatch", replace("y", lambda y: y.astype("i2"))),
        ("schema-mismatch", replace("y", lambda y: y.astype("S"))),
        ("schema-mismatch", replace("x", lambda x: x.astype("f2"))),
        ("schema-mismatch", replace("x", lambda x: x[..., None])),
        ("empty-client", lambda client: client.clear()),
        ("empty-client", lambda client: client.update(x=[], y=[])),
        ("non-finite", put((-1, 1), np.nan)),
        ("non-finite", put((0, 0), -np.inf)),
        ("non-finite", put(slice(None), np.nan)),
        ("value-range", replace("x", lambda x: x * 255)),
        ("value-range", replace("x", lambda x: x * 16)),
        ("value-range", replace("x", lambda x: x / 255)),
        ("unwritten-rows", put(slice(-1, None), 0)),
        ("unwritten-rows", put(slice(3, 6), 0)),
        ("unwritten-rows", put(slice(None), 0)),
    ],
)
def test_a_fault_in_one_client(path, data, code, plant):
    plant(data["c02"])
    report = audit(save(path, data))
    assert found(report) == {code: {"c02"}}
    assert not report.ok


@pytest.mark.parametrize("source", ["digits", "white digits"])
@pytest.mark.parametrize("victims", [["c04"], ["c00", "c03"]])
@pytest.mark.parametrize(
    "change", [lambda x: 1 - x, lambda x: 2 * x - 1, lambda x: (x - 0.13) / 0.31, lambda x: -x]
)
def test_images_inverted_or_normalised_another_way(path, source, victims, change):
    data = SOURCES[source](np.random.default_rng(0))
    for victim in victims:
        data[victim]["x"] = change(data[victim]["x"])
    assert found(audit(save(path, data))) == {"value-range": set(victims)}


@pytest.mark.parametrize("change", [lambda x: 255 - x, lambda x: x // 128])
def test_bytes_inverted_or_cut_to_one_bit(path, change):
    data = digits(np.random.default_rng(0))
    data = {c: {"x": (f["x"] * 255).astype(np.uint8)} for c, f in data.items()}
    data["c01"]["x"] = change(data["c01"]["x"])
    assert found(audit(save(path, data))) == {"value-range": {"c01"}}


def test_a_column_in_other_units(path):
    data = made_by(lambda r, n: {"height": r.normal(1.7, 0.1, n)}, np.random.default_rng(0))
    data["c03"]["height"] *= 100
    assert found(audit(save(path, data))) == {"value-range": {"c03"}}


@pytest.mark.parametrize("options", [{}, {"chunks": True}, {"fillvalue": -1}])
@pytest.mark.parametrize("written", [0, 5])
def test_rows_allocated_and_never_filled(path, data, options, written):
    with h5py.File(path, "w") as file:
        for client, features in data.items():
            rows = slice(written if client in ("c00", "c02") else None)
            for name, values in features.items():
                where = f"examples/{client}/{name}"
                file.create_dataset(where, values.shape, values.dtype, **options)[rows] = values[
                    rows
                ]
    assert found(audit(path)) == {"unwritten-rows": {"c00", "c02"}}


def test_every_client_padded_to_one_size(path, data):
    for features in data.values():
        for name, values in features.items():
            features[name] = np.concatenate(
                [values, np.zeros_like(values, shape=(100, *values.shape[1:]))]
            )[:100]
    assert found(audit(save(path, data))) == {"unwritten-rows": set(data)}


@pytest.mark.parametrize(
    "make, blank",
    [
        (lambda r, n: r.normal(size=n), 0),
        (lambda r, n: strings(r.bytes(9).hex() for _ in range(n)), ""),
    ],
)
def test_an_unwritten_end_of_a_side_feature(path, make, blank):
    data = made_by(lambda r, n: {"x": r.random((n, 9)), "y": make(r, n)}, np.random.default_rng(0))
    data["c01"]["y"][-4:] = blank
    assert found(audit(save(path, data))) == {"unwritten-rows": {"c01"}}


@pytest.mark.parametrize("copies", [1, 3, 12])
def test_copies_are_found_whatever_their_place_and_label(path, data, copies):
    data["c03"]["x"][-copies:] = data["c00"]["x"][:copies][::-1]
    report = audit(save(path, data))
    assert found(report) == {"duplicate-examples": {"c00", "c03"}}
    assert f"'c03' shares {copies} example" in report.findings[0].message


def test_a_few_repeats_inside_one_client_are_its_own_business(path, data):
    data["c01"]["x"][:4] = data["c01"]["x"][4:8]
    assert audit(save(path, data)).findings == []


def test_every_client_a_copy_of_one(path, data):
    data = dict.fromkeys(data, data["c00"])
    assert found(audit(save(path, data))) == {"duplicate-examples": set(data)}


@pytest.mark.parametrize(
    "make, copies",
    [
        (lambda r, n: {"x": strings(r.bytes(15).hex() for _ in range(n))}, 1),
        (lambda r, n: {"x": strings(r.bytes(4).hex() for _ in range(n))}, 4),
        (lambda r, n: {"x": r.integers(1, 999, (n, 30)) * (np.arange(30) < 12)}, 1),
        (lambda r, n: {"x": r.integers(0, 256, (n, 5), np.uint8)}, 1),
        (lambda r, n: {"x": r.random((n, 784)) < 0.2}, 1),
        (lambda r, n: {"a": r.random(n), "b": r.normal(size=n), "c": r.integers(0, 2, n)}, 1),
        (lambda r, n: {"x": r.random(n), "y": r.integers(0, 2, n)}, 4),
        (lambda r, n: {name: r.integers(0, 9, n) for name in "abcde"}, 20),
    ],
)
def test_copies_in_text_tokens_and_tables(path, make, copies):
    data = made_by(make, np.random.default_rng(0), sizes=(20, 60))
    for name, values in data["c01"].items():
        data["c04"][name][:copies] = values[-copies:]
    assert found(audit(save(path, data))) == {"duplicate-examples": {"c01", "c04"}}


@pytest.mark.parametrize("name, dtype", [("x", "f4"), ("x", ">f8"), ("pixels", "f4")])
def test_overlap_names_the_clients_of_the_audited_file(tmp_path, data, name, dtype):
    test = {"only": {name: data.pop("c00")["x"].astype(dtype)}}
    train = save(tmp_path / "train.h5", data)
    assert audit(train, against=save(tmp_path / "test.h5", test)).findings == []
    test["only"][name][4] = data["c02"]["x"][7]
    report = audit(train, against=save(tmp_path / "test.h5", test))
    assert found(report) == {"overlap": {"c02"}}
    assert "row 7 = row 4" in report.findings[0].message


def test_a_file_overlaps_itself_entirely(path, data):
    assert found(audit(save(path, data), against=path)) == {"overlap": set(data)}


def test_files_that_cannot_be_compared_are_not_called_disjoint(tmp_path, data):
    other = save(tmp_path / "other.h5", {"a": {"x": np.ones((3, 7))}})
    with pytest.raises(ValueError, match="Cannot look for overlap"):
        audit(save(tmp_path / "f.h5", data), against=other)


def test_small_pieces_give_the_same_report(path, data, monkeypatch):
    data["c02"]["x"][9, 1] = np.nan
    data["c03"]["x"][10] = data["c00"]["x"][11]
    data["c01"]["x"][-3:] = 0
    whole = audit(save(path, data))
    monkeypatch.setattr(pieces, "PIECE", 100)
    assert len(whole.findings) == 3
    assert audit(path) == whole


@pytest.mark.parametrize(
    "ids", [THIRTEEN, ["u2", "u10", "u1"], ["2_al", "10_bo"], ["a_9_x", "a_10_x", "server"]]
)
def test_numbered_ids_without_padding(path, ids):
    report = audit(save(path, of_sizes(dict.fromkeys(ids, 30))))
    assert [(f.code, f.severity) for f in report.findings] == [("id-order", "warning")]


def test_the_reported_case(path):
    report = audit(save(path, of_sizes(THIRTEEN)), expected=REPORTED)
    assert list(report.clients.values())[:5] == [600, 600, 600, 600, 700]
    order, counts = report.findings
    assert "'11': is at index 3, in the place of '3'" in order.evidence
    assert "A reordering and extra clients could explain it" in counts.summary


def test_a_recorded_order_that_is_not_sorted_is_a_note(path):
    write_clients(path, of_sizes({"zoe": 20, "adam": 30}))
    report = audit(path)
    assert report.ok
    assert report.findings[0].evidence[0] == "'adam': is at index 0, in the place of 'zoe'"


@pytest.mark.parametrize(
    "expected, clients, cause",
    [
        ([10, 20, 30], None, None),
        (np.array([10, 20, 30]), None, None),
        ({"c": 30, "a": 10, "b": 20}, None, None),
        ([10, 30, 20], "bc", "A reordering explains"),
        ({"a": 10, "b": 30, "c": 20}, "bc", "A reordering explains"),
        ([10, 20], "c", "Extra clients explain"),
        ([30, 10], "abc", "extra clients could"),
        ({"a": 10, "c": 30}, "b", "Extra clients explain"),
        ({"a": 10, "b": 20, "c": 30, "d": 1}, "d", "missing"),
        ([10, 20, 30, 40], ["index 3"], "missing"),
        ({"a": 11, "b": 20, "c": 30}, "a", "Neither"),
    ],
)
def test_expected_counts(path, expected, clients, cause):
    report = audit(save(path, of_sizes({"a": 10, "b": 20, "c": 30})), expected=expected)
    assert found(report) == ({"count-mismatch": set(clients)} if cause else {})
    assert not cause or cause in report.findings[0].summary


def test_counts_that_an_attribute_declares(path):
    with h5py.File(save(path, of_sizes({"a": 10, "b": 20, "c": 30})), "a") as file:
        file["examples/a"].attrs["num_examples"] = 10
        file["examples/b"].attrs["num_examples"] = 25
    assert found(audit(path)) == {"count-mismatch": {"b"}}


@pytest.mark.parametrize("seed", range(2))
def test_the_faults_that_lesson_05_plants(tmp_path, seed):
    def examine(patient):
        write_clients(tmp_path / "train.h5", patient.train)
        write_clients(tmp_path / "test.h5", {"test": patient.test})
        return found(audit(tmp_path / "train.h5", against=tmp_path / "test.h5"))

    assert examine(plant_faults(seed, [])) == {}
    patient = plant_faults(seed)
    faults = {fault: set(patient.faults[fault]) for fault in VICTIMS}
    assert examine(patient) == {
        "value-range": faults["rescaled"] | faults["inverted"],
        "unwritten-rows": faults["unwritten"],
        "duplicate-examples": faults["copied"],
        "overlap": faults["leaked"],
    }


def test_marking_a_diagnosis_gives_no_id_away(capsys):
    patient = plant_faults(0)
    [rescaled], inverted = patient.faults["rescaled"], patient.faults["inverted"]
    patient.mark({"rescaled": rescaled, "inverted": [inverted[0], rescaled]})
    assert capsys.readouterr().out == (
        f"rescaled: right\ninverted: found 1 of 3; wrongly accused: {rescaled}\n"
    )


def test_a_lone_blank_example_is_only_a_note(path, data):
    data["c02"]["x"][4] = 0
    report = audit(save(path, data))
    assert report.ok and found(report) == {"unwritten-rows": {"c02"}}


def test_overlap_between_bytes_and_wider_integers(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (40, 16))
    train = save(tmp_path / "train.h5", {"a": {"x": x[:21].astype("u1")}})
    test = save(tmp_path / "test.h5", {"b": {"x": np.concatenate([x[20:], x[:5] + 256])}})
    assert audit(train, against=test).findings[0].rows == [("a", 20, "b", 0)]
