"""Read every value in a file once, and keep the small summary that the checks work from."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import h5py
import numpy as np
from numpy.typing import ArrayLike

from helpers.hdf5._audit.hashing import TRIVIAL, hash_rows
from helpers.hdf5._audit.pieces import Span, read_pieces, stored_spans
from helpers.hdf5._files import H5PY_ERRORS, Unreadable
from helpers.hdf5._layout import Layout
from helpers.hdf5._splits import SPLIT

SAMPLE_ROWS, SAMPLE_VALUES = 600, 128  # kept of each feature, over the whole file
MOST_LABELS = 2000
MOST_COLUMNS, QUARTILE_ROWS = 256, 400  # A wider row is an image or an embedding, not a table.
MOST_HASHES = 5_000_000  # in one dataset, to bound the memory that a huge one takes


@dataclass(slots=True)
class Column:
    """The values of one feature in one client. *Blank* rows hold nothing but the fill value."""

    kind: str  # "float", "integer", "text" or "ragged"
    width: int  # values in one example
    fill: object  # what HDF5 gives for a value never written
    blank: np.uint64  # the hash of a blank row
    spans: list[Span]  # the rows that were read
    hashes: np.ndarray  # one for each of them, up to the limit
    low: float = math.inf  # of the finite values in rows that are not blank
    high: float = -math.inf
    mean: float = math.nan  # of a few such rows
    size: float = math.nan  # their mean absolute value
    sample: np.ndarray | None = None  # some values of a few such rows
    quartiles: np.ndarray | None = None  # [3, width], if it could be a table of measurements
    non_finite: int = 0
    first_non_finite: int = 0  # as a position among the rows read
    labels: Counter[int] | None = None  # if it has one whole number per example, of few kinds

    def row(self, position: int) -> int:
        """The row of the dataset that a position among the rows read stands for."""
        for first, last in self.spans:
            if position < last - first:
                break
            position -= last - first
        return first + int(position)


@dataclass(slots=True)
class Feature:
    """What a dataset's header says."""

    type: str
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
    def examples(self) -> int:
        """How many examples have every feature."""
        return sum(min(lengths.values()) for lengths in self.tables)


def scan(layout: Layout, advance: Callable[[float], object]) -> list[Summary]:
    """Summarise the clients, in string order. `advance` is told each share of a client read."""
    total = len(layout.names)
    every, rows = -(-total // (SAMPLE_ROWS // 4)), max(SAMPLE_ROWS // total, 4)
    with np.errstate(all="ignore"):  # NaN and overflow are for the findings to report.
        return [
            _scan_client(layout, client, rows if index % every == 0 else 0, advance)
            for index, client in enumerate(layout.names)
        ]


def _scan_client(
    layout: Layout, client_id: str, sample_rows: int, advance: Callable[[float], object]
) -> Summary:
    client = Summary(client_id)
    try:
        datasets, client.declared = layout.open(client_id)
    except H5PY_ERRORS as error:
        datasets, client.unreadable[""] = {}, _reason(error)
    for name, dataset in datasets.items():
        try:
            if isinstance(dataset, Unreadable):
                raise dataset
            for share in _scan_dataset(client, name, dataset, sample_rows):
                advance(share / len(datasets))
        except H5PY_ERRORS as error:
            client.unreadable[name] = _reason(error)
    return client


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, Unreadable) else f"cannot be read: {error}"


def _scan_dataset(
    client: Summary, name: str, dataset: h5py.Dataset, sample_rows: int
) -> Iterator[float]:
    """Add one dataset to `client`, yielding the share of its rows that each piece holds."""
    shape, dtype = dataset.shape, dataset.dtype
    shape = (0,) if shape is None else shape
    feature = client.features[name] = Feature(_type_name(dtype), shape)
    if not shape:
        dataset[()]  # to learn that it can be read
    if not shape or 0 in shape:
        return
    spans = stored_spans(dataset)
    edges = [0, *(edge for span in spans for edge in span), shape[0]]
    feature.unstored = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    fill = dataset.fillvalue.item() if dtype.kind in "iuf" else 0

    columns: dict[str, Column] = {}
    hashes: dict[str, list[np.ndarray]] = {}
    done = 0
    for piece in read_pieces(dataset, spans):
        for key, rows in _columns_of(name, piece):
            if key not in columns:
                columns[key], hashes[key] = _new_column(rows, fill, spans), []
            found = _absorb(columns[key], rows, done, sample_rows)
            if done < MOST_HASHES:
                hashes[key].append(found[: MOST_HASHES - done])
        done += len(piece)
        yield len(piece) / shape[0]
    for key, column in columns.items():
        column.hashes = np.concatenate(hashes.pop(key))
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


def _new_column(rows: np.ndarray, fill: object, spans: list[Span]) -> Column:
    kind, width = "float" if rows.dtype.kind == "f" else "integer", rows.shape[1]
    if rows.dtype.kind in "OS":
        kind, fill = "text" if isinstance(rows[0, 0], bytes) else "ragged", b""
    blank = _blank_hash(rows.dtype.str, width, fill)
    labels: Counter[int] | None = Counter() if fill != b"" and width == 1 else None
    return Column(kind, width, fill, blank, spans, np.zeros(0, np.uint64), labels=labels)


def _quartiles(rows: np.ndarray) -> np.ndarray | None:
    """[3, width] for numbers. They are NaN in a column of categories, padding, times or gaps."""
    numbers = "fiu" if rows.shape[1] > 1 else "f"  # A lone integer is a label or an id.
    if rows.dtype.kind not in numbers or rows.shape[1] > MOST_COLUMNS or len(rows) < 8:
        return None
    few = rows[:: -(-len(rows) // QUARTILE_ROWS)].astype(np.float32)
    ordered = np.sort(few, axis=0)
    quartiles = ordered[[len(few) // 4, len(few) // 2, -1 - len(few) // 4]]
    tied = (ordered[0] == quartiles[0]) | (quartiles[2] == ordered[-1])
    quartiles[:, tied | (few == ordered).all(axis=0)] = np.nan
    return quartiles


@lru_cache(maxsize=256)
def _blank_hash(dtype: str, width: int, fill: object) -> np.uint64:
    return hash_rows(np.full((1, width), fill, dtype))[0]


def _absorb(column: Column, rows: np.ndarray, position: int, sample_rows: int) -> np.ndarray:
    """Add rows that start at `position` to the summary, and return their hashes."""
    hashes = hash_rows(rows)
    if column.kind == "ragged":
        _count_non_finite(column, [sum(map(_non_finite_in, row)) for row in rows], position)
    if column.kind in ("text", "ragged"):
        return hashes
    if column.labels is not None:
        labels, counts = np.unique(rows[np.isfinite(rows)], return_counts=True)
        if max(len(labels), len(column.labels)) > MOST_LABELS or np.any(labels % 1):
            column.labels = None
        else:
            column.labels.update(dict(zip(map(int, labels), counts.tolist(), strict=True)))

    low, high = float(rows.min()), float(rows.max())
    usable = hashes != column.blank
    if not math.isfinite(low + high):
        faults = (~np.isfinite(rows)).sum(axis=1)
        _count_non_finite(column, faults, position)
        usable &= faults == 0
        hashes[faults > column.width // 2] |= TRIVIAL
    if not usable.all():
        rows = rows[usable]
        if not len(rows):
            return hashes
        low, high = float(rows.min()), float(rows.max())
    column.low, column.high = min(column.low, low), max(column.high, high)
    if math.isnan(column.mean):
        few_rows = rows[:: max(rows.size // 12_000, 1)].astype(np.float32, copy=False)
        column.mean = float(few_rows.sum()) / few_rows.size
        column.size = column.mean if low >= 0 else float(np.abs(few_rows).sum()) / few_rows.size
        column.quartiles = _quartiles(rows)
        if sample_rows:
            chosen = np.linspace(0, column.width - 1, min(column.width, SAMPLE_VALUES)).astype(int)
            column.sample = rows[:sample_rows, chosen].astype(np.float64)
    return hashes


def _non_finite_in(item: np.ndarray) -> int:
    return int((~np.isfinite(item)).sum()) if item.dtype.kind in "fc" else 0


def _count_non_finite(column: Column, in_each_row: ArrayLike, position: int) -> None:
    if not column.non_finite:
        column.first_non_finite = position + int(np.argmax(np.greater(in_each_row, 0)))
    column.non_finite += int(np.sum(in_each_row))
