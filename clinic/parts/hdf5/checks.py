"""The checks for lessons 04 and 05."""

import math
from contextlib import suppress
from io import BytesIO
from itertools import combinations, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from numpy.random import default_rng

from clinic.exercises.calls import call, same
from clinic.exercises.checking import Answer, exercise
from helpers.hdf5 import open_clients, write_clients

MISSING, AUDITING = "04_the_missing_examples", "05_auditing_a_dataset"


class _SmallFile(h5py.File):
    """A file in memory, which shows the shapes of its datasets when a check fails."""

    def __init__(self, shapes: dict[str, dict[str, tuple[int, ...]]]) -> None:
        super().__init__(BytesIO(), "w")
        self.shapes = shapes
        for client, features in shapes.items():
            for name, shape in features.items():
                self[f"examples/{client}/{name}"] = np.ones(shape)

    def __repr__(self) -> str:
        return f"<a file whose datasets have the shapes {self.shapes}>"


def _clients(seed: int, sizes: dict[str, int], names: str = "label pixels") -> dict[str, dict]:
    """Random clients. Their first feature is an integer, and the others are small arrays."""
    rng, (first, *others) = default_rng(seed), names.split()
    return {
        client: {first: rng.integers(99, size=n, dtype=np.int32)}
        | {name: rng.random((n, 2, 3), np.float32) for name in others}
        for client, n in sizes.items()
    }


@exercise(MISSING)
def client_dataset(answer: Answer) -> None:
    from helpers.backend import tf

    for names, client in [("label pixels", "1"), ("y x", "2"), ("a b c", "10"), ("id", "al")]:
        clients = _clients(len(names), {"1": 2, "2": 3, "10": 150, "al": 1}, names)
        with TemporaryDirectory() as folder:
            write_clients(path := Path(folder, "clients.h5"), clients)
            outcome = call(answer, path=path, client=client)
            dataset, wanted = outcome.result, clients[client]
            outcome.require(isinstance(dataset, tf.data.Dataset), "Return a tf.data.Dataset.")
            path.unlink()
        spec = {name: tf.TensorSpec(v.shape[1:], v.dtype) for name, v in wanted.items()}
        got, examples = dataset.element_spec, []
        features = "Each element must be a dictionary with every feature that the client has."
        outcome.require(isinstance(got, dict) and set(got) == set(spec), features, spec)
        single = "Each element must be one example, not a batch, in the type that the file has."
        outcome.require(dict(got) == spec, single, spec)
        with suppress(tf.errors.OpError):
            examples = list(dataset.take(200).as_numpy_iterator())
        outcome.require(examples, "It must work once the file has gone: read the arrays first.")
        order = "Yield the examples of the client with that id, each once, in the file's order."
        outcome.require(same({n: [row[n] for row in examples] for n in spec}, wanted), order)


@exercise(MISSING)
def examples_per_client(answer: Answer) -> None:
    cases: list[dict[str, dict[str, tuple[int, ...]]]] = [
        {"a": {"label": (3,), "pixels": (3, 2, 2)}},
        {"a": {"label": (3,), "pixels": (3, 2, 2)}, "b": {"label": (5,), "pixels": (2, 2, 2)}},
        {"2": {"x": (4, 3)}, "10": {"x": (0, 3)}},
        {"a": {"w": (2,), "x": (6, 3), "y": (2,)}, "b": {"w": (1,), "x": (1, 3), "y": (1,)}},
        {"a": {"w": (2,), "x": (2, 3), "y": (4,)}},
    ]
    for rows in default_rng(0).choice([7, 7, 7, 7, 6, 8], (5, 6, 4)).tolist():
        cases += [{f"c{i}": {f"f{j}": (n, 2) for j, n in enumerate(r)} for i, r in enumerate(rows)}]
    for shapes in cases:
        lengths = {c: [shape[0] for shape in features.values()] for c, features in shapes.items()}
        expected = {c: n[0] if len(set(n)) == 1 else None for c, n in lengths.items()}
        shortest, longest = ({c: pick(n) for c, n in lengths.items()} for pick in (min, max))
        features = {client: len(n) for client, n in lengths.items()}
        mistakes = {
            "Give None when a client's features differ in length: compare them all.": shortest,
            "Give None if any feature is shorter than the others: compare them all.": longest,
            "That is the number of features. Count the rows of each.": features,
            "Keep the ids: return a dictionary, not a list.": list(expected.values()),
            "A client with no rows has 0, not None.": {c: n or None for c, n in expected.items()},
        }
        with _SmallFile(shapes) as file:
            call(answer, file=file).expect(expected, mistakes)


@exercise(MISSING)
def misplaced_clients(answer: Answer) -> None:
    cases = [["1", "2", "10"], ["0", "1"], ["zoe", "al", "kim"], ["c", "b", "a"], ["al", "Bo"]]
    cases += [[str(number) for number in range(count)] for count in (12, 101)]
    cases += [[f"u{n}" for n in default_rng(n).permutation(30)[:n]] for n in (4, 9)]
    for ids in cases:
        reader = {client: index for index, client in enumerate(sorted(ids))}
        moved = {client: index for client, index in reader.items() if ids[index] != client}
        mistakes = {
            "Those are the writer's indices. Give the reader's.": {c: ids.index(c) for c in moved},
            "Leave out the clients that stay where they were.": reader,
            "The ids are the keys, and the indices the values.": {i: c for c, i in moved.items()},
            "Some do move: the reader sorts the ids as strings, not as numbers.": {},
        }
        outcome = call(answer, ids=ids)
        changed = "You changed the writer's list. Use `sorted(ids)`, and not `ids.sort()`."
        outcome.require(not outcome.changed_its_input, changed)
        outcome.expect(moved, mistakes)


@exercise(MISSING)
def which_story(answer: Answer) -> None:
    order = "Dictionaries are equal whatever their order. Compare the lists of ids."
    first = "A missing client or a wrong count comes first, even if there are extra clients too."
    by_id = "Compare the counts by id: the same numbers under other ids are another file."
    cases: list[tuple[dict[str, int], dict[str, int], str, dict[str, str]]] = [
        ({"a": 3}, {"a": 3}, "healthy", {}),
        ({"a": 3}, {"a": 4}, "second copy", {"Compare the counts as well as the ids.": "healthy"}),
        ({"b": 3}, {"a": 5, "b": 3}, "leftovers", {}),
        ({"2": 3, "10": 5}, {"10": 5, "2": 3}, "string order", {order: "healthy"}),
        ({"2": 3, "10": 3}, {"10": 3, "2": 3}, "string order", {order: "healthy"}),
        ({"a": 3, "b": 5}, {"a": 3}, "second copy", {}),
        ({"a": 3, "b": 0}, {"a": 3}, "second copy", {}),
        ({"a": 3, "b": 5}, {"a": 5, "b": 3}, "second copy", {by_id: "string order"}),
        ({"b": 3}, {"a": 5, "b": 4}, "second copy", {first: "leftovers"}),
        ({"b": 3}, {"a": 3}, "second copy", {first: "leftovers"}),
        ({"2": 3, "10": 5}, {"1": 1, "10": 5, "2": 3}, "leftovers", {}),
    ]
    many = {str(i): int(n) for i, n in enumerate(default_rng(0).integers(3, size=13))}
    last_swapped = {client: many[client] for client in [*list(many)[:11], "12", "11"]}
    cases += [
        (many, many, "healthy", {"The writer's order need not be a sorted one.": "string order"}),
        (many, last_swapped, "string order", {order: "healthy"}),
        (many, many | {"12": 9}, "second copy", {}),
        (many, many | {"13": 0}, "leftovers", {}),
    ]
    for written, found, story, mistakes in cases:
        call(answer, written=written, found=found).expect(story, mistakes)


@exercise(MISSING)
def sortable_ids(answer: Answer) -> None:
    for count in (1, 3, 10, 11, 13, 100, 101, 1001, 100_001):
        outcome = call(answer, count=count)
        ids = outcome.result
        is_list = isinstance(ids, list | tuple | np.ndarray)
        digits = is_list and all(isinstance(client, str) and client.isdigit() for client in ids)
        outcome.require(digits, "Return a list of strings made of digits alone.")
        numbers = f"The ids must stand for the numbers from 0 to {count - 1}, in that order."
        outcome.require(list(map(int, ids)) == list(range(count)), numbers)
        advice = "The width must grow with the count." if count > 11 else "Pad with zeros."
        for earlier, later in pairwise(ids):
            outcome.require(earlier < later, f"Sorting puts '{later}' before '{earlier}'. {advice}")


def _holds(path: Path, clients: dict[str, dict]) -> bool:
    """Whether a file has just these clients, with their values and types."""
    with suppress(OSError, ValueError), open_clients(path, group="examples") as file:
        types = (file[c][name].dtype == v.dtype for c in clients for name, v in clients[c].items())
        return same(dict(file), clients, tolerance=0) and all(types)
    return False


@exercise(MISSING)
def write_afresh(answer: Answer) -> None:
    layout = "The file must hold examples/<id>/<feature>, with the values and types given."
    earlier = "The file must hold the new clients, and nothing from an earlier run."
    with TemporaryDirectory() as folder:
        path = Path(folder, "clients.h5")
        for clients, message in [
            (_clients(0, {"0": 2}), layout),
            (_clients(1, {"b": 3, "a": 1}, "y x"), earlier),
            (_clients(2, {"a": 4, "07": 2, "10": 5}, "y x z"), earlier),
        ]:
            outcome = call(answer, path=path, clients=clients)
            outcome.require(_holds(path, clients), message)
            outcome.require(len([*Path(folder).iterdir()]) == 1, "Leave no draft behind.")
        with suppress(Exception):  # HDF5 cannot store a None, so this stops at the second client.
            answer(path, _clients(9, {"a": 2}) | {"b": {"label": np.array([None])}})
        damaged = "A later write that failed halfway damaged this file. Replace it only at the end."
        outcome.require(_holds(path, clients), damaged)
        outcome = call(answer, path=path, clients=(clients := _clients(10, {"c": 2})))
        outcome.require(_holds(path, clients), f"This came after a write that failed. {earlier}")


@exercise(AUDITING)
def off_scale_clients(answer: Answer) -> None:
    rng = default_rng(0)
    cases: list[list[float]] = [[1, 255, 1], [1, 0.8, 0.95], [255, 250, 255], [255, 1, 255]]
    cases += [[1, 16, 1, 255, 0.5], [1, 4, 1, 0.004, 1], [1, 10, 1]]
    cases += (10 ** rng.uniform(-2, 2, (12, 7))).round(3).tolist()
    for number, case in enumerate(cases):
        peaks, clients, means = dict(zip("abcdefg", case, strict=False)), {}, {}
        for c, peak in peaks.items():
            # After the small cases, a peak lies anywhere, among values of any size and sign.
            x = np.zeros((2, 2)) if number < 7 else rng.random((rng.integers(2, 9), 3, 2))
            x *= peak * rng.choice([0.001, 1] if number < 13 else [1, -30])
            x.flat[rng.integers(x.size)] = peak
            clients[c], means[c] = {"x": x, "y": np.arange(len(x)) * 7}, x.mean()
        expected = _far_from(median := np.median(case), peaks)
        by_mean = _far_from(np.mean(case), peaks)
        of_means = _far_from(np.median(list(means.values())), means)
        too_large = {c for c in expected if peaks[c] > median}
        or_equal = {c for c, p in peaks.items() if not median / 10 < p < median * 10}
        above_one = {c for c, p in peaks.items() if p > 1}
        mistakes = {
            "Compare with the median. The faulty client drags a mean towards itself.": by_mean,
            "A client can also be on too small a scale.": too_large,
            "Exactly ten times the median is not more than ten times.": or_equal,
            "Do not assume that 0 to 1 is right: compare with the other clients.": above_one,
            "A client's peak is its largest value, not its mean.": of_means,
        }
        outcome = call(answer, clients=clients)
        outcome.require(isinstance(outcome.result, set | frozenset), "Return a set of ids.")
        outcome.expect(expected, mistakes)


def _far_from(usual: np.floating, values: dict[str, float]) -> set[str]:
    return {client for client, value in values.items() if not usual / 10 <= value <= usual * 10}


@exercise(AUDITING)
def blank_rows(answer: Answer) -> None:
    rng = default_rng(0)
    for rows in (
        [[[1, 1]], [[0, 0]]],
        [[[0, 1], [0, 0]], [[0, 0], [0, 0]], [[1, 1], [1, 1]]],
        [[0, 0], [1, -1], [0, 0], [-2, 0], [0, 1e-12]],
        [[3, 0, 1]],
        *(rng.choice([0] * 30 + [1, -1], shape) for shape in [(40, 9), (40, 4, 3), (40, 2, 3, 2)]),
    ):
        x = np.array(rows, float)
        flat = x.reshape(len(x), -1)
        blank = ~flat.any(axis=1)
        mistakes = {
            "That is the wrong way round: True marks a blank row.": ~blank,
            "A row is blank when all of its values are 0, not just some.": ~flat.all(axis=1),
            "Values that cancel out have a sum of 0, but are not blank.": flat.sum(axis=1) == 0,
            "A row with negative values is not blank.": flat.max(axis=1) == 0,
        }
        outcome = call(answer, x=x)
        got, form = np.asarray(outcome.result), "Return one True or False for each example."
        outcome.require(got.shape == blank.shape and got.dtype == bool, form, blank)
        outcome.expect(blank, mistakes)


def _look_alikes(seed: int) -> list[np.ndarray]:
    """Five piles drawn from a few images: a blank one, and others that differ in two pixels."""
    rng = default_rng(seed)
    pool = np.zeros((13, 3, 4), np.float32)
    pool[1:] = np.eye(12).reshape(12, 3, 4) * rng.choice([1, -1, 0.001])
    return [pool[rng.integers(13, size=rng.integers(2, 9))] for _ in range(5)]


@exercise(AUDITING)
def shared_examples(answer: Answer) -> None:
    a, b, c, d = ([[n, 1.0]] for n in (0.0, 2.0, 3.0, 5.0))
    same_sum, blank = [[1.0, 0.0]], [[0.0, 0.0]]
    sharing = "Those clients share no image: compare whole images, not labels, sums or pixels."
    three = "An image in three clients counts for all three pairs."
    alone = "A client that repeats its own image shares it with nobody."
    cases: list[tuple[dict, dict[tuple[str, str], int], str]] = [
        ({"p": [a, b], "q": [a, c]}, {("p", "q"): 1}, "Give each pair once, as a tuple of ids."),
        ({"p": [a, b], "q": [same_sum, c]}, {}, sharing),
        ({"p": [a, b, c], "q": [c, a]}, {("p", "q"): 2}, "A copy may be in any row."),
        ({"p": [a, a], "q": [b]}, {}, alone),
        ({"p": [a, blank], "q": [b, blank]}, {}, "Leave out blank images: they are not copies."),
        ({"p": [a, a], "q": [a, a, d]}, {("p", "q"): 1}, "Count each different image once."),
        ({"q": [a], "p": [a]}, {("p", "q"): 1}, "Put the two ids of a pair in sorted order."),
        (dict.fromkeys("pqr", [a]), dict.fromkeys(combinations("pqr", 2), 1), three),
    ]
    for seed in range(6):
        piles = dict(zip(["c2", "test", "c10", "a", "c1"], _look_alikes(seed), strict=True))
        held = {c: {image.tobytes() for image in x if image.any()} for c, x in piles.items()}
        counts = {(p, q): len(held[p] & held[q]) for p, q in combinations(sorted(held), 2)}
        whole = "Two images are the same only if every pixel is, and blank only if every one is 0."
        cases += [(piles, {pair: n for pair, n in counts.items() if n}, whole)]
    for images, expected, lesson in cases:
        clients = {i: {"x": np.array(x), "y": np.arange(len(x))} for i, x in images.items()}
        outcome = call(answer, clients=clients)
        got = outcome.result
        outcome.require(isinstance(got, dict), "Return a dictionary.", expected)
        outcome.require(all(got.values()), "Leave out the pairs that share nothing.", expected)
        outcome.require(dict(got) == expected, lesson, expected)


@exercise(AUDITING)
def drop_bad_rows(answer: Answer) -> None:
    a, b, c, blank = [1.0, 2.0], [2.0, 1.0], [1.0, -1.0], [0.0, 0.0]
    cases: list[tuple[list, str]] = [  # the test images, then each client's
        ([[c], [blank, a]], "Drop the blank images."),
        ([[c], [c, a]], "Drop the images that are in the test set."),
        ([[c], [a], [a, b]], "Of an image in two clients, the first client keeps its copy."),
        ([[c], [a, a, b]], "A client that repeats its own image keeps only the first."),
    ]
    cases += [(_look_alikes(n), "Keep the rest, in order: compare whole images.") for n in range(6)]
    for piles, lesson in cases:
        test, *images = map(np.array, piles)
        clients = {
            client: {"x": x, "y": np.arange(len(x), dtype=np.int32)}
            for client, x in zip("qpsr", images, strict=False)
        }
        outcome = call(answer, clients=clients, test_images=test)
        outcome.require(not outcome.changed_its_input, "Leave the clients given as they are.")
        got, met = outcome.result, [np.zeros_like(test[0]), *test]
        outcome.require(
            isinstance(got, dict) and list(got) == list(clients),
            "Return a dictionary with the same ids in the same order, even if a client ends empty.",
        )
        for client, features in clients.items():
            keep = []
            for image in features["x"]:
                keep.append(not any(np.array_equal(image, other) for other in met))
                met.append(image)
            for name, message in [("x", lesson), ("y", "Drop the same rows from `y` as from `x`.")]:
                kept, wanted = got[client][name], features[name][keep]
                outcome.require(same(kept, wanted, 0), message, {client: {name: wanted}})
                typed = isinstance(kept, np.ndarray) and kept.dtype == wanted.dtype
                outcome.require(typed or not len(kept), "Return arrays of the types given.")


@exercise(AUDITING)
def chunks_touched(answer: Answer) -> None:
    cases = [(0, 3, 4), (0, 4, 4), (3, 5, 4), (8, 16, 4), (5, 6, 1), (7, 21, 5), (0, 1000, 50)]
    cases += [(a, a + n, rows) for a, n, rows in default_rng(0).integers(1, 30, (30, 3)).tolist()]
    for start, stop, rows in cases:
        first, last = start // rows, (stop - 1) // rows
        by_length = math.ceil((stop - start) / rows)
        mistakes = {
            "Row `stop` is not read. The last row is `stop - 1`.": stop // rows - first + 1,
            "Where the rows start matters: a few rows can straddle two chunks.": by_length,
            "Count both the first chunk and the last.": last - first,
        }
        call(answer, start=start, stop=stop, chunk_rows=rows).expect(last - first + 1, mistakes)
