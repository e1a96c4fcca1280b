"""False alarms are faults too: none of these files may get a finding."""

import uuid

import h5py
import numpy as np
import pytest

from helpers.hdf5 import audit
from tests.hdf5.files import IMAGES, LABELS, digits, made_by, save, strings

TABLE = np.random.default_rng(0).normal(size=(12, 32))
PHRASES = ["ok", "", "lol", "thank you very much, see you tomorrow", "yes"]


def skewed(rng, n, classes=10):
    return rng.choice(classes, n, p=rng.dirichlet(np.full(classes, 0.2)))


def sentence(rng):
    if rng.random() < 0.15:
        return PHRASES[rng.integers(len(PHRASES))] if rng.random() < 0.8 else "no"
    return " ".join(f"w{word}" for word in rng.zipf(1.3, rng.integers(1, 15)) % 5000)


def tokens(rng, n):
    return (rng.zipf(1.3, (n, 20)) % 5000) * (np.arange(20) < rng.integers(0, 21, (n, 1)))


def ratings(rng, n):
    items = rng.choice(200, n, replace=False)
    titles = strings(f"The long title of film number {item}" for item in items)
    return {"item": items, "title": titles, "stars": rng.integers(1, 6, n)}


def scans(rng, n):
    masks = rng.random((n, 12, 12)) < 0.3
    masks[: n // 3], masks[-(n // 3) :] = 0, 0
    return {"image": rng.integers(0, 256, (n, 12, 12), np.uint8), "mask": masks.astype(np.uint8)}


def rain(rng, n):
    wet = np.repeat(rng.random(n) < 0.4, 4)[:n]
    return {"t": np.arange(n) * 3600.0, "temp": rng.normal(15, 5, n), "rain": wet * rng.random(n)}


KINDS = {
    "uniform": lambda r, n: {"x": r.random((n, 8), np.float32), "y": skewed(r, n)},
    "two columns": lambda r, n: {"x": r.normal(size=(n, 2)), "y": skewed(r, n, 2)},
    "one column": lambda r, n: {"x": r.random(n, np.float32), "y": r.normal(size=n)},
    "shifted means": lambda r, n: {"x": r.normal(r.normal(), r.uniform(0.5, 2), (n, 20))},
    "heavy tails": lambda r, n: {"x": r.lognormal(0, 1.5, (n, 4)), "y": r.lognormal(0, 1, n)},
    "photographs": lambda r, n: {"x": r.beta(r.uniform(1.5, 4), r.uniform(1.5, 4), (n, 8, 8, 3))},
    "bytes": lambda r, n: {"x": r.integers(0, 256, (n, 6, 6), np.uint8), "y": skewed(r, n)},
    "labels only": lambda r, n: {"y": skewed(r, n)},
    "sorted labels": lambda r, n: {"x": r.random((n, 9)), "y": -np.sort(-skewed(r, n, 1000))},
    "float labels": lambda r, n: {"x": r.random((n, 9)), "y": skewed(r, n, 62)[:, None] * 1.0},
    "one-hot labels": lambda r, n: {"x": r.random((n, 3)), "y": np.eye(100)[skewed(r, n, 100)]},
    "many labels each": lambda r, n: {"x": r.random((n, 5)), "y": r.random((n, 30)) < 0.03},
    "categories": lambda r, n: {"x": r.integers(0, 3, (n, 4)), "y": skewed(r, n, 2)},
    "category columns": lambda r, n: {name: skewed(r, n, 5) for name in "abcdef"},
    "ten flags": lambda r, n: {"x": r.integers(0, 2, (n, 10)), "y": skewed(r, n, 2)},
    "twenty flags": lambda r, n: {"x": (r.random((n, 20)) < r.beta(1, 3, 20)) * 1.0},
    "rounded": lambda r, n: {"x": r.normal(5, 0.5, (n, 4)).round(1), "y": skewed(r, n, 3)},
    "embedded categories": lambda r, n: {"x": TABLE[r.integers(0, 12, n)]},
    "word counts": lambda r, n: {"x": r.poisson(2 / np.arange(1, 201), (n, 200)) * 1.0},
    "sparse counts": lambda r, n: {"x": r.poisson(0.03, (n, 100)).astype(np.float32)},
    "padded tokens": lambda r, n: {"x": tokens(r, n), "y": skewed(r, n, 2)},
    "tokens padded in front": lambda r, n: {"x": tokens(r, n)[:, ::-1]},
    "text": lambda r, n: {"x": strings(sentence(r)[:19] for _ in range(n)), "y": skewed(r, n)},
    "stock phrases": lambda r, n: {
        "x": strings([PHRASES[3]] * 2 + [r.bytes(12).hex() for _ in range(n)])
    },
    "phrases": lambda r, n: {"x": strings(r.choice(PHRASES, n).tolist())},
    "fixed text": lambda r, n: {"x": r.random((n, 4)), "s": r.choice(PHRASES, n).astype("S")},
    "ratings": ratings,
    "empty masks": scans,
    "shared clock and dry spells": rain,
    "shared grid": lambda r, n: {"grid": np.tile(TABLE[0], (n, 1)), "x": r.random((n, 16))},
    "shared inputs": lambda r, n: {"x": np.linspace(0, 1, 40), "y": r.normal(size=40)},
    "constant weights": lambda r, n: {"x": r.random((n, 4)), "w": np.ones(n), "z": np.zeros(n)},
    "weight of a client": lambda r, n: {"w": np.full(n, r.choice([0.5, 0.5, 0.001]))},
    "complex": lambda r, n: {"x": r.normal(size=(n, 4)) + 1j * r.normal(size=(n, 4))},
    "records": lambda r, n: {"t": np.rec.fromarrays([r.random(n), skewed(r, n)], names="a,b")},
    "fingerprints": lambda r, n: {"x": (r.random((n, 1024)) < 0.02).astype("u1")},
    "ink drawings": lambda r, n: {"x": (r.random((n, 16, 16)) < 0.1).astype("u1")},
    "one-hot letters": lambda r, n: {"x": np.eye(70, dtype="u1")[r.integers(70, size=(n, 16))]},
    "small lesions": lambda r, n: {
        "x": r.random((n, 9, 9)),
        "seg": (r.random((n, 9, 9)) < 0.02) * 1,
    },
    "places": lambda r, n: {"x": r.normal([40.7, -74], 1e-4, (n, 2)), "y": skewed(r, n)},
    "metadata": lambda r, n: {"x": r.random((n, 4)), "age": 30, "name": "somebody"},
    "splits": lambda r, n: {"train/x": r.random((n, 4)), "test/x": r.random((3, 4))},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "clients", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (5, 40))]
)
def test_healthy_data_of_many_kinds(tmp_path, kind, clients):
    data = made_by(KINDS[kind], np.random.default_rng(clients), clients)
    assert audit(save(tmp_path / "f.h5", data)).findings == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_two_healthy_files_do_not_overlap(tmp_path, kind):
    rng = np.random.default_rng(1)
    train, test = (save(tmp_path / name, made_by(KINDS[kind], rng)) for name in "ab")
    assert audit(train, against=test).findings == []


@pytest.mark.parametrize("paper", [0, 1])
def test_clients_of_one_label_and_very_unequal_size(tmp_path, paper):
    edges = [0, 1, 500, 502, 1000, 1500, 1503, 2000, 2500, 3000, 3001, 3500, 4000, 4500, 5000]
    data = {
        f"c{i:02d}": {"x": abs(paper - IMAGES[a:b]), "y": LABELS[a:b]}
        for i, (a, b) in enumerate(zip(edges, edges[1:], strict=False))
    }
    assert audit(save(tmp_path / "f.h5", data)).findings == []


@pytest.mark.parametrize(
    "options",
    [{"compression": "gzip", "shuffle": True}, {"compression": "lzf"}, {"fletcher32": True}],
)
def test_compression_and_mixed_byte_order(tmp_path, options):
    data = digits(np.random.default_rng(0))
    data["c01"] = {name: v.astype(v.dtype.newbyteorder(">")) for name, v in data["c01"].items()}
    assert audit(save(tmp_path / "f.h5", data, **options)).findings == []


@pytest.mark.parametrize(
    "ids",
    [
        ["张三", "Ωμέγα", "josé", "علي", "Zoë", "🙂", "a b"],
        ["user7", "x_99", "bob1984", "al", "9lives", "10ants"],
        [str(uuid.UUID(bytes=np.random.default_rng(i).bytes(16))) for i in range(20)],
        ["12a4", "2a11", "111a", "3a20"],
        [str(i) for i in range(10)],
    ],
)
def test_ids_that_are_not_numbered_out_of_order(tmp_path, ids):
    rng = np.random.default_rng(0)
    report = audit(save(tmp_path / "f.h5", {i: {"x": rng.random((3, 4))} for i in ids}))
    assert report.findings == []
    assert list(report.clients) == sorted(ids)


def test_soft_links_ragged_rows_and_references(tmp_path):
    rng = np.random.default_rng(0)
    with h5py.File(tmp_path / "f.h5", "w") as file:
        for client in "abc":
            rows = file.create_dataset(f"store/{client}", (9,), h5py.vlen_dtype("f4"))
            for i in range(9):
                rows[i] = rng.random(i + 1)
            file[f"examples/{client}/x"] = h5py.SoftLink(rows.name)
            file[f"examples/{client}/r"] = np.array([rows.ref] * 9, h5py.ref_dtype)
    report = audit(tmp_path / "f.h5")
    assert (report.clients, report.findings) == ({"a": 9, "b": 9, "c": 9}, [])
    assert report.skipped == ["store", "r"] and "No findings" not in str(report)
