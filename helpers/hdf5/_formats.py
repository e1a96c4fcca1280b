"""See what pandas and MATLAB wrote as plain arrays, with one example along the first axis."""

import pickletools
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from h5py import h5a

from helpers.hdf5._files import LABEL, SPLIT, Unreadable, listed, reach

MATLAB_ODDITIES = {"MATLAB_empty", "MATLAB_sparse", "MATLAB_object_decode"}


class Skipped(str):
    """In place of a dataset that is left out on purpose: the reason."""


@dataclass(frozen=True)
class View:
    """Part of a dataset, or its transpose. Like a dataset, it has a shape, a type and slices."""

    source: h5py.Dataset
    shape: tuple[int, ...]
    dtype: np.dtype
    transposed: bool = False
    field: str | None = None  # of a table of records
    columns: list[int] | None = None
    fillvalue = np.int8(0)

    def __getitem__(self, rows: slice) -> np.ndarray:
        if not self.shape[0]:
            return np.zeros(self.shape, self.dtype)
        values = self.source[..., rows].T if self.transposed else self.source[rows]
        values = values[self.field] if self.field else values
        if self.columns:
            values = values.reshape(len(values), -1)[:, self.columns]
        return values.reshape(len(values), *self.shape[1:])


class Frame(dict[str, View | Skipped]):
    """A pandas table, as its features. A label is one; the other columns go together by type."""

    shape: tuple[int, int] = (0, 0)
    dtype = np.dtype("V")


def read_frame(group: h5py.Group) -> Frame | None:
    """The DataFrame or Series in a group, if pandas wrote it. The index is not a feature."""
    if not h5a.exists(group.id, b"pandas_type"):
        return None
    blocks: list[tuple[Any, str | None, list[str]]]  # dataset, field, column names
    if isinstance(table := reach(group, b"table"), h5py.Dataset):
        fields = [field for field in table.dtype.names or () if field != "index"]
        blocks = [(table, f, _names_in_pickle(table.attrs.get(f"{f}_kind"))) for f in fields]
    else:
        stored = [name for name in group.id if name.endswith(b"values")]
        items = [listed(group, name.replace(b"values", b"items"), "Siuf") for name in stored]
        blocks = [(reach(group, n), None, names) for n, names in zip(stored, items, strict=True)]
    frame = Frame()
    for number, (source, field, names) in enumerate(blocks):
        if not isinstance(source, h5py.Dataset) or not source.shape:
            raise Unreadable("is a pandas table with a part that is missing or in another file")
        _add_block(frame, source, field, list(map(str, names)) or [f"block {number}"])
    for name in (b"axis1", b"index"):  # With nothing but pickles, only the index tells the rows.
        if not frame.shape[1] and isinstance(index := reach(group, name), h5py.Dataset):
            _add_block(frame, index, None, ["index"])
    return frame


def _add_block(frame: Frame, source: h5py.Dataset, field: str | None, names: list[str]) -> None:
    dtype = source.dtype[field] if field else source.dtype
    if dtype.hasobject:
        frame[_joined(names)] = Skipped("pandas pickled the text, and a pickle is unsafe to open")
        return
    # pandas stores a block of no rows as one value, with its true shape in an attribute.
    rows = len(source) if source.size and "shape" not in source.attrs else 0
    example = dtype.shape if field else source.shape[1:]
    frame.shape = (rows, frame.shape[1] + len(names))
    if rows and np.prod(example) != len(names):  # The names of the columns are not known.
        frame[_joined(names)] = View(source, (rows, *example), dtype.base, field=field)
        return
    labels = [[column] for column, name in enumerate(names) if LABEL.search(name)]
    others = [column for column, name in enumerate(names) if not LABEL.search(name)]
    for columns in filter(None, [others, *labels]):
        shape = (rows, len(columns)) if len(columns) > 1 else (rows,)
        name = _joined([names[column] for column in columns])
        frame[name] = View(source, shape, dtype.base, field=field, columns=columns)


def _joined(names: list[str]) -> str:
    return ",".join(names if len(names) <= 6 else [names[0], "...", names[-1]])


def _names_in_pickle(pickled: object) -> list[str]:
    """The strings and integers in a pickled list. `genops` lists a pickle, and runs nothing."""
    with suppress(ValueError, AttributeError):
        steps = pickletools.genops(pickled)  # type: ignore[arg-type]
        return [str(value) for step, value, _ in steps if step.name in ("UNICODE", "STRING", "INT")]
    return []


def is_matlab_oddity(node: h5py.Group | h5py.Dataset) -> bool:
    """Whether this is a MATLAB variable that is not an array of examples."""
    if not h5a.exists(node.id, b"MATLAB_class"):
        return False
    is_text = node.attrs["MATLAB_class"] in (b"char", "char")
    return is_text or getattr(node, "size", 0) == 1 or not MATLAB_ODDITIES.isdisjoint(node.attrs)


def examples_first(datasets: dict[str, Any]) -> dict[str, Any]:
    """Turn the arrays whose examples run along the last axis, as MATLAB's rows do in HDF5.

    MATLAB's users put examples at either end. The right end has the length of the labels, or else
    the length that most arrays of its split share, or else it is the longer one.
    """
    arrays = {n: d for n, d in datasets.items() if isinstance(d, h5py.Dataset) and d.ndim > 1}
    label_rows = [d.shape[1] for n, d in arrays.items() if d.shape[0] == 1 and LABEL.search(n)]
    beside_labels = any(d.shape[0] > 1 and d.shape[-1] in label_rows for d in arrays.values())
    if not beside_labels and not any(h5a.exists(d.id, b"MATLAB_class") for d in arrays.values()):
        return datasets
    votes: Counter[tuple[str, int]] = Counter()
    splits = {name: "".join(SPLIT.findall(name)).lower() for name in arrays}
    for name, array in arrays.items():
        for length in {array.shape[0], array.shape[-1]} - {1}:
            votes[splits[name], length] += len(arrays) if length in label_rows else 1
    turned = {}
    for name, array in arrays.items():
        first, last = ((votes[splits[name], n], n) for n in (array.shape[0], array.shape[-1]))
        if last >= first:
            shape = array.shape[::-1] if array.size > array.shape[-1] else array.shape[-1:]
            turned[name] = View(array, shape, array.dtype, transposed=True)
    return datasets | turned
