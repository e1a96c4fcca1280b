"""Right and wrong answers to the exercises of lessons 04 and 05."""

import math
from collections import Counter
from itertools import combinations

import h5py
import numpy as np

from helpers.backend import tf
from tests.exercises.attempts import right, wrong


@right("examples_per_client")
def by_shortest_and_longest(file):
    shapes = {
        c: [file[f"examples/{c}/{f}"].shape[0] for f in file["examples"][c]]
        for c in file["examples"]
    }
    return {c: min(n) if min(n) == max(n) else None for c, n in shapes.items()}


@wrong("examples_per_client", "compare them all")
def labels_only(file):
    return {client: len(group["label"]) for client, group in file["examples"].items()}


@wrong("examples_per_client", "number of features")
def length_of_the_group(file):
    return {client: len(group) for client, group in file["examples"].items()}


@right("misplaced_clients")
def by_counting_smaller_ids(ids):
    ranks = [sum(other < client for other in ids) for client in ids]
    return {ids[index]: rank for index, rank in enumerate(ranks) if rank != index}


@wrong("misplaced_clients", "writer's indices")
def the_writers_index(ids):
    return {client: i for i, client in enumerate(ids) if sorted(ids)[i] != client}


@wrong("misplaced_clients", "as strings, not as numbers")
def sorted_as_numbers(ids):
    return {client: i for i, client in enumerate(sorted(ids, key=int)) if ids[i] != client}


@wrong("misplaced_clients", "changed the writer's list")
def sorted_in_place(ids):
    before = ids
    ids.sort()
    return {client: i for i, client in enumerate(ids) if before[i] != client}


@right("which_story")
def by_sets_of_items(written, found):
    if list(written.items()) == list(found.items()):
        return "healthy"
    if written == found:
        return "string order"
    return "leftovers" if written.items() < found.items() else "second copy"


@wrong("which_story", "whatever their order")
def equal_dictionaries(written, found):
    if written == found:
        return "healthy"
    return "leftovers" if written.items() < found.items() else "second copy"


@wrong("which_story", "comes first")
def extra_clients_first(written, found):
    return "leftovers" if set(found) - set(written) else by_sets_of_items(written, found)


@right("sortable_ids")
def generously_padded(count):
    return [f"{number:012d}" for number in range(count)]


@wrong("sortable_ids", "Pad with zeros")
def not_padded(count):
    return [str(number) for number in range(count)]


@wrong("sortable_ids", "width must grow")
def two_digits(count):
    return [f"{number:02d}" for number in range(count)]


@wrong("sortable_ids", "from 0 to")
def counting_from_one(count):
    return [f"{number + 1:09d}" for number in range(count)]


def peaks_of(clients):
    return {client: features["x"].max() for client, features in clients.items()}


@right("off_scale_clients")
def by_logarithms(clients):
    logs = {client: math.log10(peak) for client, peak in peaks_of(clients).items()}
    return {c for c in logs if abs(logs[c] - sorted(logs.values())[len(logs) // 2]) > 1}


@wrong("off_scale_clients", "Compare with the median")
def against_the_mean(clients):
    mean = np.mean(list(peaks_of(clients).values()))
    return {c for c, peak in peaks_of(clients).items() if peak > 10 * mean or peak < mean / 10}


@wrong("off_scale_clients", "Do not assume")
def above_one(clients):
    return {client for client, peak in peaks_of(clients).items() if peak > 1}


@wrong("off_scale_clients", "too small a scale")
def only_too_large(clients):
    median = np.median(list(peaks_of(clients).values()))
    return {client for client, peak in peaks_of(clients).items() if peak > 10 * median}


@right("blank_rows")
def row_by_row(x):
    return [np.count_nonzero(row) == 0 for row in x]


@wrong("blank_rows", "cancel out")
def by_sum(x):
    return x.reshape(len(x), -1).sum(axis=1) == 0


@wrong("blank_rows", "for each example")
def along_one_axis(x):
    return (x == 0).all(axis=1)


@wrong("blank_rows", "not just some")
def any_zero(x):
    return (x == 0).reshape(len(x), -1).any(axis=1)


def pairs_by(clients, keys_of):
    keys = {client: keys_of(features) for client, features in clients.items()}
    return {
        (a, b): len(keys[a] & keys[b])
        for a, b in combinations(sorted(keys), 2)
        if keys[a] & keys[b]
    }


@right("shared_examples")
def by_the_owners_of_each_image(clients):
    owners = {}
    for client, features in clients.items():
        for image in features["x"]:
            if image.any():
                owners.setdefault(tuple(image.ravel()), set()).add(client)
    return Counter(pair for ids in owners.values() for pair in combinations(sorted(ids), 2))


@wrong("shared_examples", "blank images")
def blanks_too(clients):
    return pairs_by(clients, lambda features: {image.tobytes() for image in features["x"]})


@wrong("shared_examples", "whole images")
def by_their_sums(clients):
    return pairs_by(clients, lambda features: {image.sum() for image in features["x"]})


@wrong("shared_examples", "any row")
def in_the_same_row(clients):
    return pairs_by(clients, lambda f: {(i, image.tobytes()) for i, image in enumerate(f["x"])})


@right("chunks_touched")
def by_rounding_outwards(start, stop, chunk_rows):
    return math.ceil(stop / chunk_rows) - math.floor(start / chunk_rows)


@wrong("chunks_touched", "straddle")
def by_length_alone(start, stop, chunk_rows):
    return math.ceil((stop - start) / chunk_rows)


@wrong("chunks_touched", "is not read")
def stop_included(start, stop, chunk_rows):
    return stop // chunk_rows - start // chunk_rows + 1


def arrays_of(path, client):
    with h5py.File(path) as file:
        return {name: values[:] for name, values in file[f"examples/{client}"].items()}


@right("client_dataset")
def by_zipping_features(path, client):
    slices = tf.data.Dataset.from_tensor_slices
    return tf.data.Dataset.zip({name: slices(v) for name, v in arrays_of(path, client).items()})


@wrong("client_dataset", "one example, not a batch")
def as_one_element(path, client):
    return tf.data.Dataset.from_tensors(arrays_of(path, client))


@wrong("client_dataset", "must be a dictionary")
def as_tuples(path, client):
    return tf.data.Dataset.from_tensor_slices(tuple(arrays_of(path, client).values()))


@wrong("client_dataset", "with that id")
def by_position(path, client):
    return by_zipping_features(
        path, ["1", "10", "2", "al"][int(client) - 1 if client != "1" else 0]
    )


@wrong("client_dataset", "in the file's order")
def shuffled(path, client):
    return by_zipping_features(path, client).shuffle(100, seed=0)


@wrong("client_dataset", "each once")
def for_ever(path, client):
    return by_zipping_features(path, client).repeat()


@wrong("examples_per_client", "not the expected one")
def all_but_the_third_feature(file):
    lengths = {c: [len(d) for d in group.values()] for c, group in file["examples"].items()}
    lengths = {c: n[:2] + n[-1:] for c, n in lengths.items()}
    return {c: n[0] if len(set(n)) == 1 else None for c, n in lengths.items()}


@wrong("misplaced_clients", "Some do move")
def ignoring_case(ids):
    return {client: i for i, client in enumerate(sorted(ids, key=str.lower)) if ids[i] != client}


@wrong("which_story", "whatever their order")
def only_the_first_five(written, found):
    story = by_sets_of_items(written, found)
    return "healthy" if story == "string order" and [*written][:5] == [*found][:5] else story


def write_groups(path, clients, mode="w"):
    with h5py.File(path, mode) as file:
        for client, features in clients.items():
            file.create_group(f"examples/{client}").update(features)


@right("write_afresh")
def by_moving_the_old_file_aside(path, clients):
    backup = path.rename(path.with_suffix(".old")) if path.exists() else None
    try:
        write_groups(path, clients)
    except TypeError:
        backup.replace(path)
        raise
    if backup:
        backup.unlink()


@wrong("write_afresh", "failed halfway")
def in_place(path, clients):
    write_groups(path, clients)


@wrong("write_afresh", "nothing from an earlier run")
def appending(path, clients):
    write_groups(path, clients, "a")


@wrong("write_afresh", "after a write that failed")
def appending_to_the_draft(path, clients):
    write_groups(path.with_suffix(".tmp"), clients, "a")
    path.with_suffix(".tmp").replace(path)


@wrong("write_afresh", "no draft")
def copying_the_draft(path, clients):
    write_groups(path.with_suffix(".tmp"), clients)
    path.write_bytes(path.with_suffix(".tmp").read_bytes())


def off_scale_by(clients, measure):
    sizes = {client: measure(features["x"]) for client, features in clients.items()}
    median = np.median(list(sizes.values()))
    return {c for c, size in sizes.items() if not median / 10 <= size <= median * 10}


@wrong("off_scale_clients", "not its mean")
def mean_for_peak(clients):
    return off_scale_by(clients, np.mean)


@wrong("off_scale_clients", "")
def largest_magnitude(clients):
    return off_scale_by(clients, lambda x: abs(x).max())


@wrong("off_scale_clients", "")
def first_two_examples(clients):
    return off_scale_by(clients, lambda x: x[:2].max())


@wrong("blank_rows", "not the expected one")
def first_two_lines(x):
    return ~x[:, :3].reshape(len(x), -1).any(axis=1)


@wrong("shared_examples", "every pixel")
def by_the_first_pixel(clients):
    return pairs_by(clients, lambda f: {image.flat[0] for image in f["x"] if image.any()})


@wrong("shared_examples", "every pixel")
def by_the_first_line(clients):
    return pairs_by(clients, lambda f: {image[0].tobytes() for image in f["x"] if image.any()})


@wrong("shared_examples", "every one is 0")
def blank_by_sum(clients):
    return pairs_by(clients, lambda f: {image.tobytes() for image in f["x"] if image.sum() > 0})


@right("drop_bad_rows")
def by_first_occurrences(clients, test_images):
    earlier, repaired = [np.zeros_like(test_images[:1]), test_images], {}
    for client, features in clients.items():
        start = sum(map(len, earlier))
        earlier.append(features["x"])
        first = np.unique(np.concatenate(earlier), axis=0, return_index=True)[1]
        rows = np.sort(first[first >= start]) - start
        repaired[client] = {name: values[rows] for name, values in features.items()}
    return repaired


@wrong("drop_bad_rows", "same rows from `y`")
def labels_cut_to_length(clients, test_images):
    repaired = by_first_occurrences(clients, test_images)
    return {c: {"x": f["x"], "y": clients[c]["y"][: len(f["x"])]} for c, f in repaired.items()}


@wrong("drop_bad_rows", "first client keeps")
def each_client_alone(clients, test_images):
    return {c: by_first_occurrences({c: f}, test_images)[c] for c, f in clients.items()}


@wrong("drop_bad_rows", "in the test set")
def the_leak_left_in(clients, test_images):
    return by_first_occurrences(clients, 0 * test_images)


@wrong("drop_bad_rows", "as they are")
def in_the_clients_given(clients, test_images):
    clients.update(by_first_occurrences(clients, test_images))
    return clients
