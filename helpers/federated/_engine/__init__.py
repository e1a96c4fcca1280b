"""What does `FedAvg`'s arithmetic: NumPy for stacks of dense layers, TensorFlow for the rest.

Both return *totals*: the sum of the losses, the right answers, and the targets that were counted.
"""

from typing import NamedTuple

import numpy as np

from helpers.federated._reading import Loaded


class Job(NamedTuple):
    """One client's work in one round."""

    client: Loaded
    order: np.ndarray  # [epochs, examples], rows in the order of training
    batch_size: int  # at most the number of examples
    weight: float | None  # in the server's sum; None for its number of targets that are not masked
    rng: np.random.Generator  # for dropout
