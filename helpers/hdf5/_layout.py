"""Find the clients in a file, or its splits, and the datasets of each."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import h5py
import numpy as np
from h5py import Dataset, Group

from helpers.hdf5._files import (
    H5PY_ERRORS,
    Datasets,
    Unreadable,
    children,
    datasets_under,
    names_in,
    reach,
    text,
)
from helpers.hdf5._splits import LABEL, SPLIT, find_splits
from helpers.hdf5._wording import some

METADATA = {b"meta", b"metadata", b"config", b"info", b"#refs#"}
COUNT_ATTRIBUTES = ("num_examples", "num_samples", "n_examples", "n_samples")
LONGEST_LIST = 10_000_000  # entries in FLUTE's `users` and `num_samples`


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
    skipped: list[str] = field(default_factory=list)  # the datasets that belong to none of them

    def open(self, client: str) -> tuple[Datasets, int | None]:
        """A client's datasets, and the number of examples that an attribute of it declares."""
        name = self.names[client]
        node = reach(self.parent, name)
        if self.splits:
            return self.splits[client], _declared_count(node) if isinstance(node, Group) else None
        if isinstance(node, Unreadable):
            raise node
        if not isinstance(node, Group | Dataset):
            raise Unreadable("is a stored type, not a group")
        if node in (above := [self.root, self.parent]):
            raise Unreadable("is a link that leads round in a cycle")
        found = {"x": node} if isinstance(node, Dataset) else datasets_under(node, above)
        if self.labels is not None and self.labels.id.links.exists(name):
            if isinstance(labels := reach(self.labels, name), Dataset | Unreadable):
                found["user_data_label" if "y" in found else "y"] = labels
        return found, _declared_count(node)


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
            sought = group is not None or usual or _holds_clients(root)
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
    members = (member for child in groups.values() for member in children(child).items())
    features = Counter(n for n, node in members if isinstance(node, Dataset) or SPLIT.fullmatch(n))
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
        datasets = datasets_under(parent, [root])
    except Unreadable:
        return None
    federated = tuple(f"{group}/" for group in _groups_of_clients(parent))
    splits = find_splits({p: d for p, d in datasets.items() if not p.startswith(federated)})
    used = {id(dataset) for table in splits.values() for dataset in table.values()}
    skipped = [name for name, dataset in datasets.items() if id(dataset) not in used]
    names = {split: split.encode() for split in splits}
    return (
        Layout("/" + path, root, parent, names, splits=splits, skipped=skipped) if splits else None
    )


def _of_clients(root: Group, parent: Group, path: str) -> Layout | None:
    above, _, last = path.rpartition("/")
    names = names_in(parent)
    if last != "user_data" and all(isinstance(reach(parent, name), Dataset) for name in names):
        return None
    if last not in ("user_data", "examples"):  # A dataset beside the clients is metadata.
        names = [n for n in names if not isinstance(reach(parent, n), Dataset)]
        names = [n for n in names if n.lower() not in METADATA]
    layout = Layout("/" + path, root, parent, dict(sorted((text(name), name) for name in names)))
    if parent.id.get_create_plist().get_link_creation_order():
        layout.written_order = list(map(text, names))

    beside = reach(root, above.encode())
    users = [text(u) if isinstance(u, bytes) else str(u) for u in _listed(beside, b"users", "OSiu")]
    if sorted(users) == list(layout.names):
        layout.written_order = users
    layout.listed_counts = dict(zip(users, _listed(beside, b"num_samples", "iu"), strict=False))
    if last == "user_data" and isinstance(labels := reach(beside, b"user_data_label"), Group):
        layout.labels = labels
    return layout if names else None


def _listed(group: Group, name: bytes, kinds: str) -> list:
    """The entries of a one-dimensional dataset, if there is one of these NumPy kinds."""
    node = reach(group, name)
    if not isinstance(node, Dataset) or node.ndim != 1 or node.dtype.kind not in kinds:
        return []
    return (
        node[()].tolist() if node.id.get_storage_size() and node.nbytes <= 8 * LONGEST_LIST else []
    )


def _contents(root: Group) -> str:
    """What a file holds at its top level, and which group might hold clients."""
    if not len(root):
        return "It is empty."
    lines = [f"  {name!r} {_describe(node)}" for name, node in children(root, most=12).items()]
    if len(root) > 12:
        lines.append(f"  and {len(root) - 12:,} more")
    advice = "If the examples are somewhere else, name their group"
    if groups := _groups_of_clients(root):
        advice = f"To read the groups in {groups[0]!r} as clients, name it"
    lines.append(
        "Expected datasets with one row per example, such as X and y: at the root, in train and "
        f"test groups, or in one group per client. {advice} with --group (in Python, group=)."
    )
    return "\n".join(["It holds:", *lines])


def _describe(node: h5py.HLObject | Unreadable) -> str:
    if isinstance(node, Group):
        names = sorted(map(text, names_in(node)))
        return f"is a group of {some(names)}" if names else "is an empty group"
    if not isinstance(node, Dataset):
        return str(node) if isinstance(node, Unreadable) else "is a stored type"
    kind = "a type that h5py cannot read"
    with suppress(*H5PY_ERRORS):
        kind = "records" if node.dtype.names else node.dtype.name
        kind = "text" if h5py.check_string_dtype(node.dtype) else kind
    return f"is a dataset of {kind}, shape {node.shape}"
