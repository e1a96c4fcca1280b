"""TensorFlow and Keras, imported without their start-up log: `from helpers.backend import tf`."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["keras", "muted_stderr", "tf", "use_one_thread"]


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Discard what native code writes to standard error. Exceptions still get through."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def use_one_thread() -> None:
    """Keep TensorFlow's work on one thread. Call it before the first tensor is made.

    A step of a small model takes less time than handing its parts from thread to thread.
    """
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if platform.machine() == "x86_64":
    # TensorFlow turns these kernels on only for newer processors. They halve a convolutional
    # network's training step on older ones too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

# Some lines are written before TensorFlow reads the log level, and more when it looks for a GPU.
with muted_stderr():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()
