"""What does `FedAvg`'s arithmetic: NumPy for stacks of dense layers, TensorFlow for the rest."""

from typing import NamedTuple

import numpy as np


class Job(NamedTuple):
    """One client's work in one round."""

    x: np.ndarray
    y: np.ndarray
    order: np.ndarray  # [epochs, examples], rows in the order of training
    batch_size: int  # at most the number of examples
    weight: float  # in the server's sum
    rng: np.random.Generator  # for dropout
