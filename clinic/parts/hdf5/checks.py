"""The checks for lessons 04 and 05."""

from contextlib import suppress
from io import BytesIO
from itertools import combinations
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
        outcome.require(
            isinstance(dataset.element_spec, dict) and set(dataset.element_spec) == set(spec),
            "Each element must be a dictionary with every feature that the client has.",
            spec,
        )
        outcome.require(
            dict(dataset.element_spec) == spec,
            "Each element must be one example, not a batch, in the type that the file has.",
            spec,
        )
        examples = []
        with suppress(tf.errors.OpError):
            examples = list(dataset.take(200).as_numpy_iterator())
        outcome.require(examples, "It must work once the file has gone: read the arrays first.")
        outcome.require(
            same({name: [example[name] for example in examples] for name in spec}, wanted),
            "Yield the examples of the client with that id, each once, in the file's order.",
        )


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
        one_feature = "Give None when a client's features differ in length: compare them all."
        with _SmallFile(shapes) as file:
            outcome = call(answer, file=file)
        for pick in (min, max):
            unchecked = {client: pick(n) for client, n in lengths.items()}
            outcome.require(
                unchecked == expected or outcome.result != unchecked, one_feature, expected
            )
        outcome.expect(
            expected,
            mistakes={
                "That is the number of features. Count the rows of each.": {
                    client: len(n) for client, n in lengths.items()
                },
                "Keep the ids: return a dictionary, not a list.": list(expected.values()),
                "A client with no rows has 0 examples, not None.": {
                    client: n or None for client, n in expected.items()
                },
            },
        )


@exercise(MISSING)
def misplaced_clients(answer: Answer) -> None:
    cases = [["1", "2", "10"], ["0", "1"], ["zoe", "al", "kim"], ["c", "b", "a"], ["al", "Bo"]]
    cases += [[str(number) for number in range(count)] for count in (12, 101)]
    cases += [[f"u{n}" for n in default_rng(n).permutation(30)[:n]] for n in (4, 9)]
    for ids in cases:
        reader = sorted(ids)
        moved = [client for client in ids if ids.index(client) != reader.index(client)]
        outcome = call(answer, ids=ids)
        outcome.require(
            not outcome.changed_its_input,
            "You changed the writer's list. `sorted(ids)` makes a new one; `ids.sort()` does not.",
        )
        outcome.expect(
            {client: reader.index(client) for client in moved},
            mistakes={
                "Those are the writer's indices. Give the reader's.": {
                    client: ids.index(client) for client in moved
                },
                "Leave out the clients that stay where they were.": {
                    client: reader.index(client) for client in ids
                },
                "The ids are the keys, and the indices are the values.": {
                    reader.index(client): client for client in moved
                },
                "Some do move: the reader sorts the ids as strings, not as numbers.": {},
            },
        )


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
        outcome.require(
            isinstance(ids, list | tuple | np.ndarray)
            and all(isinstance(client, str) and client.isdigit() for client in ids),
            "Return a list of strings made of digits alone.",
        )
        outcome.require(
            [int(client) for client in ids] == list(range(count)),
            f"The ids must stand for the numbers from 0 to {count - 1}, in that order.",
        )
        for earlier, later in zip(ids, ids[1:], strict=False):
            outcome.require(
                earlier < later,
                f"Sorting puts '{later}' before '{earlier}'. "
                + ("The width must grow with the count." if count > 11 else "Pad with zeros."),
            )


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
        outcome.require(
            _holds(path, clients),
            "A later write that failed halfway damaged this file. Replace it only at the end.",
        )
        outcome = call(answer, path=path, clients=(clients := _clients(10, {"c": 2})))
        outcome.require(_holds(path, clients), f"This came after a write that failed. {earlier}")


@exercise(AUDITING)
def off_scale_clients(answer: Answer) -> None:
    rng = default_rng(0)
    cases: list[list[float]] = [
        [1, 255, 1],
        [1, 0.8, 0.95],
        [255, 250, 255],
        [255, 1, 255],
        [1, 16, 1, 255, 0.5],
        [1, 4, 1, 0.004, 1],
        [1, 10, 1],
        *(10 ** rng.uniform(-2, 2, (12, 7))).round(3).tolist(),
    ]
    for number, case in enumerate(cases):
        peaks, clients, means = dict(zip("abcdefg", case, strict=False)), {}, {}
        for c, peak in peaks.items():
            # After the small cases, a peak lies anywhere, among values of any size and sign.
            x = np.zeros((2, 2)) if number < 7 else rng.random((rng.integers(2, 9), 3, 2))
            x *= peak * rng.choice([0.001, 1] if number < 13 else [1, -30])
            x.flat[rng.integers(x.size)] = peak
            clients[c], means[c] = {"x": x, "y": np.arange(len(x)) * 7}, x.mean()
        median, mean, usual = np.median(case), np.mean(case), np.median(list(means.values()))
        outcome = call(answer, clients=clients)
        outcome.require(isinstance(outcome.result, set | frozenset), "Return a set of ids.")
        outcome.expect(
            {c for c, p in peaks.items() if not median / 10 <= p <= median * 10},
            mistakes={
                "Compare with the median. The faulty client drags a mean towards itself.": {
                    c for c, p in peaks.items() if not mean / 10 <= p <= mean * 10
                },
                "A client can also be on too small a scale.": {
                    c for c, p in peaks.items() if p > median * 10
                },
                "Exactly ten times the median is not more than ten times.": {
                    c for c, p in peaks.items() if not median / 10 < p < median * 10
                },
                "Do not assume that 0 to 1 is right: compare with the other clients.": {
                    c for c, p in peaks.items() if p > 1
                },
                "A client's peak is its largest value, not its mean.": {
                    c for c, m in means.items() if not usual / 10 <= m <= usual * 10
                },
            },
        )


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
        outcome = call(answer, x=x)
        outcome.require(
            np.shape(outcome.result) == blank.shape and np.asarray(outcome.result).dtype == bool,
            "Return one True or False for each example, whatever the shape of an example.",
            blank,
        )
        outcome.expect(
            blank,
            mistakes={
                "That is the wrong way round: True marks a blank row.": ~blank,
                "A row is blank when all of its values are 0, not just some.": ~flat.all(axis=1),
                "Values that cancel out have a sum of 0, but are not blank.": flat.sum(axis=1) == 0,
                "A row with negative values is not blank.": flat.max(axis=1) == 0,
            },
        )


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
    alone = "A client that repeats its own image shares it with nobody."
    cases: list[tuple[dict, dict[tuple[str, str], int], str]] = [
        ({"p": [a, b], "q": [a, c]}, {("p", "q"): 1}, ""),
        ({"p": [a, b], "q": [same_sum, c]}, {}, sharing),
        ({"p": [a, b, c], "q": [c, a]}, {("p", "q"): 2}, "A copy may be in any row."),
        ({"p": [a, a], "q": [b]}, {}, alone),
        ({"p": [a, blank], "q": [b, blank]}, {}, "Leave out blank images: they are not copies."),
        ({"p": [a, a], "q": [a, a, d]}, {("p", "q"): 1}, "Count each different image once."),
        ({"q": [a], "p": [a]}, {("p", "q"): 1}, "Put the two ids of a pair in sorted order."),
        (
            {"p": [a, b], "q": [a, c], "r": [c, a]},
            {("p", "q"): 1, ("p", "r"): 1, ("q", "r"): 2},
            "An image in three clients counts for all three pairs.",
        ),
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
        outcome.require(isinstance(outcome.result, dict), "Return a dictionary.", expected)
        outcome.require(
            all(outcome.result.values()), "Leave out the pairs that share nothing.", expected
        )
        outcome.require(
            dict(outcome.result) == expected,
            lesson or "Give each pair once, as a tuple of two different ids, with its count.",
            expected,
        )


@exercise(AUDITING)
def drop_bad_rows(answer: Answer) -> None:
    a, b, c, blank = [1.0, 2.0], [2.0, 1.0], [1.0, -1.0], [0.0, 0.0]
    cases: list[tuple[list, str]] = [  # the test images, then each client's
        ([[c], [blank, a]], "Drop the blank images."),
        ([[c], [c, a]], "Drop the images that are in the test set."),
        ([[c], [a], [a, b]], "Of an image in two clients, the first client keeps its copy."),
        ([[c], [a, a, b]], "A client that repeats its own image keeps only the first."),
        *(
            (_look_alikes(n), "Keep all other rows, in order: compare whole images.")
            for n in range(6)
        ),
    ]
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
        call(answer, start=start, stop=stop, chunk_rows=rows).expect(
            len({row // rows for row in range(start, stop)}),
            mistakes={
                "Row `stop` is not read. The last row is `stop - 1`.": stop // rows
                - start // rows
                + 1,
                "Where the rows start matters: a few rows can straddle two chunks.": -(
                    (start - stop) // rows
                ),
                "Count both the first chunk and the last.": (stop - 1) // rows - start // rows,
            },
        )
