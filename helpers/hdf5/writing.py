"""Write a federated dataset so that the file is either the old one or the new one, whole."""

from collections.abc import Mapping
from pathlib import Path

import h5py
from numpy.typing import ArrayLike

from helpers._atomic import atomic_path
from helpers.hdf5._files import FilePath
from helpers.hdf5._storable import Draft, storable, validate


def write_clients(
    path: FilePath,
    clients: Mapping[str, Mapping[str, ArrayLike]],
    *,
    compression: str | None = None,
) -> None:
    """Write `clients[id][feature]`, one row per example, to `examples/<id>/<feature>`.

    The clients must agree in their features, types and example shapes. The file is built beside
    `path` and takes its place only when complete. `compression` is "gzip", "lzf" or None.
    """
    validate(clients)
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name the file to write.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    with atomic_path(target) as draft, Draft(draft, "x+") as stream:
        with h5py.File(stream, "w") as file:
            examples = file.create_group("examples", track_order=True)
            for client, features in clients.items():
                group = examples.create_group(str(client), track_order=True)
                for name, values in features.items():
                    array = storable(values, f"Feature {name!r} of client {client!r}")
                    packing = compression if array.size else None
                    group.create_dataset(str(name), data=array, compression=packing)
                    stream.check(path)
        stream.check(path)
