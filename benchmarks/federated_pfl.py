"""pfl's side of `federated.py`, which runs this file with the Python of pfl's own environment.

Arguments: an .npz of x [clients, examples, 784] and y, the cohort size, the batch size, the
learning rate, the rounds, and the layers as JSON. The last line printed is JSON.
"""

import json
import os
import sys
import time
from importlib.metadata import version
from typing import Any

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf
from pfl.aggregate.simulate import SimulatedBackend
from pfl.aggregate.weighting import WeightByDatapoints
from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
from pfl.callback.base import TrainingProcessCallback
from pfl.data import FederatedDataset, get_user_sampler
from pfl.hyperparam import NNEvalHyperParams, NNTrainHyperParams
from pfl.metrics import Metrics
from pfl.model.tensorflow import TFModel


class Clock(TrainingProcessCallback):
    def __init__(self) -> None:
        self.times = [time.perf_counter()]

    def after_central_iteration(self, *args: Any, **kwargs: Any) -> tuple[bool, Metrics]:
        self.times.append(time.perf_counter())
        return False, Metrics()


def main(path: str, cohort: str, batch: str, rate: str, rounds: str, layers: str) -> None:
    keras = tf.keras
    with np.load(path) as stored:
        x, y = stored["x"], stored["y"]
    clients = {k: [x[k], y[k]] for k in range(len(x))}
    data = FederatedDataset.from_slices(clients, get_user_sampler("minimize_reuse", list(clients)))
    made = [getattr(keras.layers, kind)(**options) for kind, options in json.loads(layers)]
    model = keras.Sequential([keras.Input((784,)), *made])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(), loss)
    clock = Clock()
    FederatedAveraging().run(
        NNAlgorithmParams(
            central_num_iterations=int(rounds),
            evaluation_frequency=10**9,
            train_cohort_size=int(cohort),
            val_cohort_size=0,
        ),
        SimulatedBackend(data, None, postprocessors=[WeightByDatapoints()]),
        TFModel(
            model,
            {"accuracy": keras.metrics.SparseCategoricalAccuracy()},
            keras.optimizers.SGD(1.0),
        ),
        NNTrainHyperParams(
            local_num_epochs=1, local_learning_rate=float(rate), local_batch_size=int(batch)
        ),
        NNEvalHyperParams(local_batch_size=None),
        callbacks=[clock],
        send_metrics_to_platform=False,
    )
    accuracy = np.mean(np.argmax(model(x.reshape(-1, 784)), 1) == y.ravel())
    name = f"pfl {version('pfl')} on TensorFlow {tf.__version__}"
    print(json.dumps([name, np.diff(clock.times).tolist(), accuracy]))


if __name__ == "__main__":
    main(*sys.argv[1:])
