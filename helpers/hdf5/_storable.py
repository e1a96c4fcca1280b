"""Keep from HDF5 what it handles badly: values that it would mangle, and a full disk."""

import io
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike


class Draft(io.FileIO):
    """A file that keeps its first error for `check`, since HDF5 can crash after a failed write."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = self.error or error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0

    def check(self, path: object) -> None:
        if self.error:
            raise OSError(self.error.errno, f"Cannot write {path}: {self.error.strerror}")


def validate(clients: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    if not isinstance(clients, Mapping) or not clients:
        raise ValueError("clients must map at least one id to its features: {'a': {'x': array}}.")
    for client in clients:
        _check_name(client, f"Client id {client!r}")
    first_id, first_names = None, None
    examples: dict[str, tuple[str, str]] = {}  # feature to its first client and kind of example
    for client, features in clients.items():
        if not isinstance(features, Mapping) or not features:
            raise ValueError(f"Client {client!r} must map feature names to arrays: {{'x': array}}.")
        lengths = {}
        for name, values in features.items():
            where = f"Feature {name!r} of client {client!r}"
            _check_name(name, where)
            array = storable(values, where)
            lengths[name] = len(array)
            if len(array):
                kind = "text" if h5py.check_string_dtype(array.dtype) else array.dtype.name
                example = f"{kind} of shape {array.shape[1:]}"
                other, usual = examples.setdefault(name, (client, example))
                if example != usual:
                    raise ValueError(
                        f"{where} holds {example}, but client {other!r} holds {usual}. "
                        "Convert one of them."
                    )
        if len(set(lengths.values())) > 1:
            raise ValueError(
                f"The features of client {client!r} differ in length: {lengths}. "
                "Each needs one row an example."
            )
        if first_names is None:
            first_id, first_names = client, sorted(features)
        if sorted(features) != first_names:
            raise ValueError(
                f"Client {client!r} has the features {sorted(features)}, but client {first_id!r} "
                f"has {first_names}. Give every client the same ones."
            )


def _check_name(name: object, what: str) -> None:
    if not isinstance(name, str):
        raise ValueError(f"{what} is not a string. Pad a number with zeros, as in f'{{i:04d}}'.")
    if "/" in name:
        raise ValueError(f"{what} contains '/', which HDF5 reads as a path. Replace it.")
    if name in ("", ".", ".."):
        raise ValueError(f"{what} is empty or a path, not a name. Choose another.")
    if not _is_storable_text(name):
        raise ValueError(f"{what} contains a character that HDF5 cannot store. Remove it.")


def _is_storable_text(value: str) -> bool:
    """HDF5 ends a string at NUL, and UTF-8 has no lone surrogates."""
    return "\0" not in value and value.encode(errors="replace").decode() == value


def storable(values: ArrayLike, where: str) -> np.ndarray:
    """`values` as an array of a type that HDF5 gives back unchanged."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{where} has rows of different shapes. Pad them to one.") from None
    if array.ndim == 0:
        raise ValueError(f"{where} is a single value. It needs one row an example.")
    if array.dtype.kind in "biufcS":
        return array
    if array.dtype.kind in "UOT":
        items = array.astype(object)
        if all(isinstance(item, str) and _is_storable_text(item) for item in items.flat):
            return items.astype(h5py.string_dtype())
        if all(isinstance(item, bytes) and b"\0" not in item for item in items.flat):
            return items.astype(h5py.string_dtype("ascii"))
    raise ValueError(
        f"{where} holds {array.dtype} values that HDF5 cannot store. "
        "Use numbers, booleans, or text without NUL characters."
    )
