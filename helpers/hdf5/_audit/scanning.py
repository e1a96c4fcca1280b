"""Read every value in a file once, and keep the small summary that the checks work from."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO

import h5py
import numpy as np

from helpers.hdf5._audit.hashing import TRIVIAL, Hashes, hash_rows
from helpers.hdf5._audit.pieces import Pieces, Span
from helpers.hdf5._files import H5PY_ERRORS, SPLIT, Datasets, Unreadable, reason
from helpers.hdf5._formats import Skipped
from helpers.hdf5._layout import Layout

SAMPLE_ROWS, SAMPLE_VALUES = 600, 128  # kept of each feature, over the whole file
MOST_LABELS = 2000
MOST_COLUMNS, QUARTILE_ROWS = 256, 400  # A wider row is an image or an embedding, not a table.


@dataclass(slots=True)
class Column:
    """The values of one feature in one client. *Blank* rows hold nothing but the fill value."""

    kind: str  # "float", "integer", "text" or "ragged"
    width: int  # values in one example
    fill: object  # what HDF5 gives for a value never written
    blank: np.uint64  # the hash of a blank row
    hashes: Hashes  # one for each row
    low: float = math.inf  # of the finite values in rows that are not blank
    high: float = -math.inf
    mean: float = 0  # of a few such rows from each piece
    size: float = 0  # their mean absolute value
    averaged: int = 0  # how many rows those two stand for
    sample: np.ndarray | None = None  # some values of a few such rows
    quartiles: np.ndarray = field(default_factory=lambda: np.zeros(0))  # [3, width] for a table
    non_finite: int = 0
    nan_row: int = 0  # the first that has one
    labels: Counter[int] | None = None  # if it has one whole number per example, of few kinds


@dataclass(slots=True)
class Feature:
    """What a dataset's header says."""

    form: str  # as in "float32[n, 28, 28]"
    shape: tuple[int, ...]
    unstored: list[Span] = field(default_factory=list)


@dataclass(slots=True)
class Summary:
    """What was seen in one client."""

    id: str
    features: dict[str, Feature] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)  # a record has one for each field
    unreadable: dict[str, str] = field(default_factory=dict)  # feature ("" for all) to reason
    declared: int | None = None

    @property
    def tables(self) -> list[dict[str, int]]:
        """The lengths that should agree: all, or those in each subgroup such as train and test."""
        lengths = {name: f.shape[0] for name, f in self.features.items() if f.shape}
        folders: dict[str, dict[str, int]] = {}
        for name, length in lengths.items():
            folders.setdefault(name.rpartition("/")[0], {})[name] = length
        split = all(map(SPLIT.fullmatch, folders))
        return list(folders.values()) if split else [lengths]

    @property
    def empty(self) -> bool:
        return not any(rows for lengths in self.tables for rows in lengths.values())

    @property
    def examples(self) -> int:
        """How many examples have every feature."""
        return sum(min(lengths.values()) for lengths in self.tables)


@np.errstate(all="ignore")  # NaN and overflow are for the findings to report.
def scan(layout: Layout, store: IO[bytes], advance: Callable[[float], object]) -> list[Summary]:
    """Summarise the clients, in string order. `advance` is told each share of a client read."""
    clients = [Summary(name) for name in layout.names]
    every, rows = -(-len(clients) // (SAMPLE_ROWS // 4)), max(SAMPLE_ROWS // len(clients), 4)
    for index, client in enumerate(clients):
        datasets: Datasets = {}
        sample_rows = 0 if index % every else rows
        with _noting_errors(client, ""):
            datasets, client.declared = layout.open(client.id)
        for name, dataset in datasets.items():
            with _noting_errors(client, name):
                for share in _scan_dataset(client, name, dataset, store, sample_rows):
                    advance(share / len(datasets))
                if "references" in client.features[name].form:
                    layout.skipped[name] = Skipped("references to other objects are not followed")
    return clients


@contextmanager
def _noting_errors(client: Summary, name: str) -> Iterator[None]:
    try:
        yield
    except H5PY_ERRORS as error:
        client.unreadable[name] = f"{name!r} {reason(error)}" if name else reason(error)


def _scan_dataset(
    client: Summary, name: str, dataset: h5py.Dataset, store: IO[bytes], sample_rows: int
) -> Iterator[float]:
    """Add one dataset to `client`, yielding the share of its rows that each piece holds."""
    if isinstance(dataset, Unreadable):
        raise dataset
    shape, dtype = (0,) if dataset.shape is None else dataset.shape, dataset.dtype
    axes = f"[{', '.join(['n', *map(str, shape[1:])])}]" if shape else " (one value)"
    feature = client.features[name] = Feature(_type_name(dtype) + axes, shape)
    if not shape:
        dataset[()]  # to learn that it can be read
    if not shape or 0 in shape:
        return
    pieces = Pieces(dataset)
    feature.unstored = pieces.unstored
    fill = dataset.fillvalue.item() if dtype.kind in "iuf" else 0
    columns: dict[str, Column] = {}
    for piece in pieces:
        for key, rows in _columns_of(name, piece):
            if key not in columns:
                columns[key] = _new_column(rows, fill, Hashes(store))
            _absorb(columns[key], rows, sample_rows)
        yield len(piece) / shape[0]
    client.columns.update(columns)


def _type_name(dtype: np.dtype) -> str:
    """A name that ignores byte order and the length of strings."""
    if dtype.names:
        return f"records({', '.join(f'{n}: {_type_name(dtype[n])}' for n in dtype.names)})"
    if dtype.subdtype:
        return f"{_type_name(dtype.base)}{list(dtype.shape)}"
    if dtype.kind not in "OS":
        return dtype.name
    if h5py.check_string_dtype(dtype):
        return "text"
    element = h5py.check_vlen_dtype(dtype)
    return "references" if element is None else f"ragged {_type_name(element)}"


def _columns_of(name: str, piece: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The piece, or each of its fields, as [examples, values]. References are passed over."""
    if piece.dtype.names:
        for part in piece.dtype.names:
            yield from _columns_of(f"{name}.{part}", piece[part])
        return
    rows = piece.reshape(len(piece), -1)
    if not rows.dtype.isnative:
        rows = rows.astype(rows.dtype.newbyteorder("="))
    if rows.dtype.kind == "c":
        yield name, np.ascontiguousarray(rows).view(rows.real.dtype)
    elif rows.dtype.kind in "biufS" or isinstance(rows[0, 0], bytes | np.ndarray):
        yield name, rows


def _new_column(rows: np.ndarray, fill: object, hashes: Hashes) -> Column:
    kind, width = "float" if rows.dtype.kind == "f" else "integer", rows.shape[1]
    if rows.dtype.kind in "OS":
        kind, fill = "text" if isinstance(rows[0, 0], bytes) else "ragged", b""
    blank = _blank_hash(rows.dtype.str, width, fill)
    labels: Counter[int] | None = Counter() if fill != b"" and width == 1 else None
    return Column(kind, width, fill, blank, hashes, labels=labels)


def _quartiles(rows: np.ndarray) -> np.ndarray:
    """[3, width] for numbers. They are NaN in a column of categories, padding, times or gaps."""
    numbers = "fiu" if rows.shape[1] > 1 else "f"  # A lone integer is a label or an id.
    if rows.dtype.kind not in numbers or rows.shape[1] > MOST_COLUMNS or len(rows) < 8:
        return np.zeros(0)
    few = rows[:: -(-len(rows) // QUARTILE_ROWS)].astype(np.float32)
    ordered = np.sort(few, axis=0)
    quartiles = ordered[[len(few) // 4, len(few) // 2, -1 - len(few) // 4]]
    tied = (ordered[0] == quartiles[0]) | (quartiles[2] == ordered[-1])
    quartiles[:, tied | (few == ordered).all(axis=0)] = np.nan
    return quartiles


@lru_cache(maxsize=256)
def _blank_hash(dtype: str, width: int, fill: object) -> np.uint64:
    return hash_rows(np.full((1, width), fill, dtype))[0]


def _absorb(column: Column, rows: np.ndarray, sample_rows: int) -> None:
    """Add the next rows to the summary."""
    hashes, numbers = hash_rows(rows), column.kind in ("float", "integer")
    usable = hashes != column.blank
    low, high = (float(rows.min()), float(rows.max())) if numbers else (0, 0)
    if column.kind == "ragged" or not math.isfinite(low + high):
        faults = (~np.isfinite(rows) if numbers else np.vectorize(_non_finite_in)(rows)).sum(axis=1)
        if not column.non_finite:
            column.nan_row = column.hashes.size + int(np.argmax(faults > 0))
        column.non_finite += int(faults.sum())
        usable &= faults == 0
        hashes[faults > column.width // 2] |= TRIVIAL
    column.hashes.append(hashes)
    if column.labels is not None:
        labels, counts = np.unique(rows[np.isfinite(rows)], return_counts=True)
        if max(len(labels), len(column.labels)) > MOST_LABELS or np.any(labels % 1):
            column.labels = None
        else:
            column.labels.update(dict(zip(map(int, labels), counts.tolist(), strict=True)))
    if not numbers or not usable.any():
        return
    if not usable.all():
        rows = rows[usable]
        low, high = float(rows.min()), float(rows.max())
    column.low, column.high = min(column.low, low), max(column.high, high)
    if not column.averaged:
        column.quartiles = _quartiles(rows)
        if sample_rows:
            chosen = np.linspace(0, column.width - 1, min(column.width, SAMPLE_VALUES)).astype(int)
            column.sample = rows[:sample_rows, chosen].astype(np.float64)
    few = rows[:: max(rows.size // 12_000, 1)].astype(np.float32, copy=False)
    column.averaged += len(rows)
    share = len(rows) / column.averaged
    column.mean += share * (float(few.sum()) / few.size - column.mean)
    column.size += share * (float(np.abs(few).sum()) / few.size - column.size)


def _non_finite_in(item: np.ndarray) -> int:
    return int((~np.isfinite(item)).sum()) if item.dtype.kind in "fc" else 0
