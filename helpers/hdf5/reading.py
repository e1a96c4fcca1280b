"""Read an HDF5 file one client, or one split, at a time."""

from collections.abc import Iterator, Mapping
from typing import Self

import h5py
import numpy as np

from helpers.hdf5._files import H5PY_ERRORS, FilePath, Unreadable, open_file, reason
from helpers.hdf5._formats import View
from helpers.hdf5._layout import find_layout
from helpers.hdf5.report import some


class Clients(Mapping[str, dict[str, np.ndarray]]):
    """An open file as a lazy mapping: `clients[id][feature]` is an array, one row per example.

    Ids come in the writer's order where the file records it, and otherwise in string order.
    `group` names the group that holds the clients, if it is not a usual one. Use it in `with`.
    """

    def __init__(self, path: FilePath, *, group: str | None = None) -> None:
        self._path, self._file = path, open_file(path)
        try:
            self._layout = find_layout(self._file, group)
        except ValueError:
            self._file.close()
            raise
        self._ids = self._layout.written_order or list(self._layout.names)

    def __getitem__(self, client: str) -> dict[str, np.ndarray]:
        if client not in self:
            raise KeyError(f"No client {client!r}. Ids are strings: {some(self._ids)}.")
        if not self._file:
            raise ValueError(f"{self._path} is closed. Read clients inside the `with` block.")
        features, where = {}, f"Client {client!r}"
        try:
            for name, dataset in self._layout.open(client)[0].items():
                where = f"Feature {name!r} of client {client!r}"
                if isinstance(dataset, Unreadable):
                    raise dataset
                features[name] = _read(dataset)
        except H5PY_ERRORS as error:
            raise ValueError(f"{where} in {self._path} {reason(error)}.") from error
        return features

    def __contains__(self, client: object) -> bool:
        return client in self._layout.names

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _read(dataset: h5py.Dataset | View) -> np.ndarray:
    if isinstance(dataset, View):
        return dataset[:]
    string = h5py.check_string_dtype(dataset.dtype)
    if string and string.encoding == "utf-8":
        return np.asarray(dataset.asstr()[...], dtype=object)
    values = np.asarray(dataset[...])
    # TensorFlow takes numbers only in this machine's byte order.
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


open_clients = Clients
