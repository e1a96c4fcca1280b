"""Find the clients in a file, or its splits, and the datasets of each."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import h5py
import numpy as np
from h5py import Dataset, Group

from helpers.hdf5._files import (
    H5PY_ERRORS,
    LABEL,
    SPLIT,
    Datasets,
    Unreadable,
    children,
    listed,
    reach,
    text,
)
from helpers.hdf5._formats import Frame, Skipped, examples_first, is_matlab_oddity, read_frame
from helpers.hdf5._splits import find_splits
from helpers.hdf5.report import some

METADATA = {b"meta", b"metadata", b"config", b"info"}
MATLAB_INTERNALS = {b"#refs#", b"#subsystem#"}
COUNT_ATTRIBUTES = ("num_examples", "num_samples", "n_examples", "n_samples")
MOST_OBJECTS = 10_000  # in one client
NOT_EXAMPLES = Skipped("only datasets with one row per example are read")


@dataclass
class Layout:
    """Where a file keeps its clients."""

    path: str  # of the group that holds them
    root: Group
    parent: Group
    names: dict[str, bytes]  # id to link name, in string order
    written_order: list[str] | None = None  # where the file records it
    listed_counts: dict[str, int] = field(default_factory=dict)  # FLUTE's `num_samples`
    labels: Group | None = None  # FLUTE's `user_data_label`
    splits: dict[str, Datasets] = field(default_factory=dict)  # of an ordinary training file
    skipped: dict[str, Skipped] = field(default_factory=dict)  # grows as clients are opened

    def open(self, client: str) -> tuple[Datasets, int | None]:
        """A client's datasets, and the number of examples that an attribute of it declares."""
        name = self.names[client]
        node = reach(self.parent, name)
        declared = _declared_count(node) if isinstance(node, Group | Dataset) else None
        if self.splits:
            return self._features(self.splits[client]), declared
        if not isinstance(node, Group | Dataset):
            raise node if isinstance(node, Unreadable) else Unreadable("is a type, not a group")
        if node in (above := [self.root, self.parent]):
            raise Unreadable("is a link that leads round in a cycle")
        found = {"x": node} if isinstance(node, Dataset) else _datasets_under(node, above)
        if self.labels is not None and self.labels.id.links.exists(name):
            if isinstance(labels := reach(self.labels, name), Dataset | Unreadable):
                found["user_data_label" if "y" in found else "y"] = labels
        return self._features(found), declared

    def _features(self, datasets: Datasets) -> Datasets:
        """Put each pandas table's features in its place, and set aside what is skipped."""
        found = {}
        for name, dataset in datasets.items():
            if not isinstance(dataset, Frame):
                found[name] = dataset
            elif len(datasets) == 1:
                found |= dataset
            elif len(dataset) == 1:
                [found[name]] = dataset.values()
            else:
                found |= {f"{name}.{column}": view for column, view in dataset.items()}
        self.skipped |= {name: d for name, d in found.items() if isinstance(d, Skipped)}
        return {name: d for name, d in found.items() if not isinstance(d, Skipped)}


def _datasets_under(top: Group, above: list[Group]) -> Datasets:
    """Every dataset at any depth, by its path, with the reason in place of any that is not read."""
    if (frame := read_frame(top)) is not None:
        return {"data": frame}
    found: Datasets = {}
    waiting, seen = [("", top)], {top, *above}
    while waiting:
        prefix, group = waiting.pop()
        for name in (name for name in group.id if name not in MATLAB_INTERNALS):
            path, node = prefix + text(name), reach(group, name)
            if isinstance(node, Group | Dataset) and is_matlab_oddity(node):
                found[path] = Skipped("only MATLAB's full arrays of numbers are read")
            elif isinstance(node, Dataset | Unreadable):
                found[path] = node
            elif node in seen:
                found[path] = Unreadable("links back to a group already visited: a cycle")
            elif isinstance(node, Group) and (frame := read_frame(node)) is not None:
                found[path] = frame
            elif isinstance(node, Group):
                seen.add(node)
                waiting.append((path + "/", node))
            if len(found) + len(seen) > MOST_OBJECTS:
                raise Unreadable(f"holds more than the limit of {MOST_OBJECTS:,} objects")
    return examples_first(found)


def _declared_count(client: Group | Dataset) -> int | None:
    attributes = client.attrs
    for name in COUNT_ATTRIBUTES if len(attributes) else ():
        if (value := np.asarray(attributes.get(name))).size == 1 and value.dtype.kind in "iu":
            return value.item()
    return None


def find_layout(file: h5py.File, group: str | None = None) -> Layout:
    """Recognise TFF's layout, FLUTE's, client groups, or splits, at the root or under `group`."""
    try:
        root = file["/"]
        usual = [n for n in ("examples", "user_data") if isinstance(reach(root, n.encode()), Group)]
        path = (usual or [""])[0] if group is None else group.strip("/")
        if isinstance(parent := reach(root, path.encode()), Group):
            sought = (group is not None or usual or _holds_clients(root)) and not read_frame(parent)
            layout = _of_clients(root, parent, path) if sought else None
            if layout is None or (path not in usual and all(map(SPLIT.fullmatch, layout.names))):
                layout = _of_splits(root, parent, path) or layout
            if layout is not None:
                return layout
        where = "" if group is None else f" under {group!r}"
        message = f"has no client groups{where}, and no table of examples. {_contents(root)}"
    except H5PY_ERRORS as error:
        message = f"is damaged. HDF5 says: {error}"
    raise ValueError(f"{file.filename} {message}")


def _holds_clients(group: Group) -> bool:
    """Whether the groups in `group` look like clients: several, and most with a dataset alike."""
    groups = {n: g for n, g in children(group, Group).items() if len(g) and not SPLIT.fullmatch(n)}
    features: Counter[str] = Counter()
    for name, child in groups.items():
        if frame := read_frame(child):  # Tables are alike if they have the same columns.
            features.update([] if SPLIT.search(name) or frame.shape[1] < 2 else frame.keys())
        elif name.encode() not in MATLAB_INTERNALS:
            members = children(child).items()
            features.update(n for n, d in members if isinstance(d, Dataset) or SPLIT.fullmatch(n))
    if any(map(LABEL.search, groups)) and all(map(SPLIT.fullmatch, features)):
        return False  # images/train and labels/train
    return max(features.values(), default=0) >= max(2, len(groups) / 2)


def _groups_of_clients(top: Group) -> list[str]:
    """The paths, one or two levels down, of the groups that seem to hold clients."""
    groups = children(top, Group, 12)
    for name, group in list(groups.items()):
        groups |= {f"{name}/{inner}": g for inner, g in children(group, Group, 12).items()}
    return [path for path, group in groups.items() if _holds_clients(group)]


def _of_splits(root: Group, parent: Group, path: str) -> Layout | None:
    try:
        datasets = _datasets_under(parent, [root])
    except Unreadable:
        return None
    federated = tuple(f"{group}/" for group in _groups_of_clients(parent))
    readable = {p: d for p, d in datasets.items() if not isinstance(d, Skipped)}
    splits = find_splits({p: d for p, d in readable.items() if not p.startswith(federated)})
    used = {id(dataset) for table in splits.values() for dataset in table.values()}
    unused = {name: dataset for name, dataset in datasets.items() if id(dataset) not in used}
    skipped = {name: d if isinstance(d, Skipped) else NOT_EXAMPLES for name, d in unused.items()}
    names = {split: split.encode() for split in splits}
    layout = Layout("/" + path, root, parent, names, splits=splits, skipped=skipped)
    return layout if splits else None


def _of_clients(root: Group, parent: Group, path: str) -> Layout | None:
    above, _, last = path.rpartition("/")
    names = list(parent.id)  # in the order of their creation, if the file records it
    if last != "user_data" and all(isinstance(reach(parent, name), Dataset) for name in names):
        return None
    if last not in ("user_data", "examples"):  # A dataset beside the clients is metadata.
        names = [n for n in names if not isinstance(reach(parent, n), Dataset)]
        names = [n for n in names if n.lower() not in METADATA | MATLAB_INTERNALS]
    layout = Layout("/" + path, root, parent, dict(sorted((text(name), name) for name in names)))
    if parent.id.get_create_plist().get_link_creation_order():
        layout.written_order = list(map(text, names))

    beside: Group = reach(root, above.encode())
    users = list(map(str, listed(beside, b"users", "OSiu")))
    if sorted(users) == list(layout.names):
        layout.written_order = users
    layout.listed_counts = dict(zip(users, listed(beside, b"num_samples", "iu"), strict=False))
    unread = set(parent.id) - set(names)
    if last in ("user_data", "examples"):
        unread |= set(beside.id) - {last.encode(), b"users", b"num_samples", b"user_data_label"}
    layout.skipped = dict.fromkeys(sorted(map(text, unread)), Skipped("only clients are read"))
    if last == "user_data" and isinstance(labels := reach(beside, b"user_data_label"), Group):
        layout.labels = labels
    return layout if names else None


def _contents(root: Group) -> str:
    """What a file holds at its top level, and which group might hold clients."""
    if not len(root):
        return "It is empty."
    lines = [f"  {name!r} {_describe(node)}" for name, node in children(root, most=12).items()]
    advice = "If the examples are somewhere else, name their group"
    if groups := _groups_of_clients(root):
        advice = f"To read the groups in {groups[0]!r} as clients, name it"
    lines.append(
        "Expected datasets with one row per example, such as X and y: at the root, in train and "
        f"test groups, or in one group per client. {advice} with --group (in Python, group=)."
    )
    return "\n".join(["It holds:" if len(root) <= 12 else "It holds, among others:", *lines])


def _describe(node: h5py.HLObject | Unreadable) -> str:
    if isinstance(node, Group):
        return f"is a group of {some(sorted(map(text, node.id))) or 'nothing'}"
    with suppress(*H5PY_ERRORS):
        if isinstance(node, Dataset):
            kind = "text" if h5py.check_string_dtype(node.dtype) else node.dtype.name
            return f"is a dataset of {'records' if node.dtype.names else kind}, shape {node.shape}"
    return str(node) if isinstance(node, Unreadable) else "is of a type that cannot be read"
