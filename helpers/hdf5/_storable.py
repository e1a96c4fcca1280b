"""Keep from HDF5 what it handles badly: values that it would change, and a full disk."""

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
    """Refuse what HDF5 would store wrongly, and clients that one model could not read alike."""
    if not isinstance(clients, Mapping) or not clients:
        raise ValueError("clients must map at least one id to its features: {'a': {'x': array}}.")
    first_seen: dict[str, tuple[str, object]] = {}

    def require_same(what: str, client: str, value: object) -> None:
        other, usual = first_seen.setdefault(what, (client, value))
        if value != usual:
            raise ValueError(
                f"{what} must be the same in every client, but is {value} in {client!r} "
                f"and {usual} in {other!r}. Convert one of them."
            )

    for client, features in clients.items():
        _check_name(client, f"Client id {client!r}")
        if not isinstance(features, Mapping) or not features:
            raise ValueError(f"Client {client!r} must map feature names to arrays: {{'x': array}}.")
        lengths = {}
        for name, values in features.items():
            _check_name(name, where := f"Feature {name!r} of client {client!r}")
            lengths[name] = len(array := storable(values, where))
            if len(array):
                kind = "text" if h5py.check_string_dtype(array.dtype) else array.dtype.name
                require_same(f"The form of {name!r}", client, f"{kind} of shape {array.shape[1:]}")
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The features of client {client!r} differ in length: {lengths}.")
        require_same("The list of features", client, sorted(features))


def _check_name(name: object, what: str) -> None:
    if not isinstance(name, str):
        raise ValueError(f"{what} is not a string. Pad a number with zeros, as in f'{{i:04d}}'.")
    if "/" in name or name in ("", ".", "..") or not _is_storable_text(name):
        raise ValueError(f"{what} is empty or a path, or contains '/' or NUL. Choose another name.")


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
        raise ValueError(f"{where} is a single value. It needs one row per example.")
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
