"""TFF's `ClientData` over an HDF5 file, which TFF itself dropped in version 0.19."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np


def as_client_data(clients: Mapping[str, Mapping[str, np.ndarray]]) -> Any:
    """A `tff.simulation.datasets.ClientData` that reads each client when it is asked for.

    `clients` is what `open_clients` returns, and must stay open. As in TFF's own datasets,
    `client_ids` is sorted as strings, and an example is an `OrderedDict` of its features.
    """
    from helpers.backend import muted_stderr, tf

    with muted_stderr():
        import tensorflow_federated as tff

    ids = sorted(clients)
    first = next((f for c in ids if any(map(len, (f := clients[c]).values()))), clients[ids[0]])
    names = sorted(first)
    types = [
        tf.as_dtype(first[n].dtype) if first[n].dtype.kind not in "OSU" else tf.string
        for n in names
    ]

    def read(client: str | bytes) -> list[np.ndarray]:
        features = clients[client.decode() if isinstance(client, bytes) else client]
        # An empty client may have been written with any type and shape.
        return [features[n] if len(features[n]) else first[n][:0] for n in names]

    def dataset_for(client: Any) -> Any:
        if isinstance(client, str):  # The data goes into the dataset, so TFF's worker can have it.
            arrays = read(client)
        else:  # The id is a tensor in a graph, which has to call back into Python.
            arrays = tf.numpy_function(read, [client], types)
            for name, array in zip(names, arrays, strict=True):
                array.set_shape((None, *first[name].shape[1:]))
        return tf.data.Dataset.from_tensor_slices(OrderedDict(zip(names, arrays, strict=True)))

    return tff.simulation.datasets.ClientData.from_clients_and_tf_fn(ids, dataset_for)
