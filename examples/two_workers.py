"""Two workers train one model together, each on its own half of the windows.

    python examples/two_workers.py

TensorFlow's workers have no password, and listen on every interface whatever address they are
given. So these two run in a network namespace: a private network with nothing in it but loopback.
Where Linux does not allow one, and on other systems, the example does not start.
"""

import argparse
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import psutil

from helpers.windows import Windows

ROWS, LENGTH, BATCH_SIZE, EPOCHS = 1_041, 16, 32, 3
PATIENCE = 300  # seconds: a worker whose partner has died would wait for ever
# A network of their own, and a family of processes that ends when its first one does.
PRIVATE = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
REFUSAL = (
    "Not started: other machines could reach the workers, and run programs as you. This example "
    "needs a private network, which Linux gives where `unshare --user --net` is allowed."
)


def work(index: int, addresses: list[str]) -> None:
    """Train as one worker of several, then print what this one saw, as JSON."""
    task = {"type": "worker", "index": index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": task})
    from helpers.backend import tf  # Not at the top: the launcher has no need of it.

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    wave = np.sin(np.arange(ROWS, dtype=np.float32) / 5)
    # Each target carries its row number, so that a worker can say which windows it was given.
    windows = Windows(wave, np.stack([wave, np.arange(ROWS, dtype=np.float32)], axis=1), LENGTH)

    def my_share(context: tf.distribute.InputContext) -> tf.data.Dataset:
        shard = windows.shard(context.num_input_pipelines, context.input_pipeline_id)
        return shard.dataset(context.get_per_replica_batch_size(BATCH_SIZE), shuffle=True, seed=0)

    dataset = strategy.distribute_datasets_from_function(my_share)
    with strategy.scope():  # A linear model. Updates to it are summed over the workers.
        weights = tf.Variable(tf.zeros(LENGTH), aggregation=tf.VariableAggregation.SUM)

    def step(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((tf.linalg.matvec(x, weights) - y[:, 0]) ** 2) / BATCH_SIZE
        weights.assign_sub(0.05 * tape.gradient(loss, weights))
        return loss, y[:, 1]

    train = tf.function(lambda batch: strategy.run(step, batch), reduce_retracing=True)
    seen, losses = [], []
    for _ in range(EPOCHS):
        # If one shard runs out first, TensorFlow gives that worker an empty batch.
        steps = [train(batch) for batch in dataset]
        losses.append(float(np.mean([loss for loss, _ in steps])))
        seen.append([int(row) for _, rows in steps for row in rows.numpy()])
    print(json.dumps({"seen": seen, "losses": losses, "weights": weights.numpy().tolist()}))
    # Wait for one another: a worker takes it for a failure if its partner leaves first.
    strategy.reduce("SUM", strategy.run(tf.function(lambda: tf.ones([]))), axis=None)


def launch() -> list[dict]:
    """Run two workers on free loopback ports, and return their reports."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        addresses = [f"127.0.0.1:{port.getsockname()[1]}" for port in (a, b)]
    with ExitStack() as stack:
        workers = []
        for index in range(2):
            command = [sys.executable, __file__, "--isolated", "--worker", str(index), *addresses]
            workers.append(stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)))
            stack.callback(workers[-1].kill)
        return [json.loads(worker.communicate(timeout=PATIENCE)[0]) for worker in workers]


def can_isolate() -> bool:
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*PRIVATE, "true"], capture_output=True).returncode == 0


def only_loopback_is_on() -> bool:
    return not any(state.isup for name, state in psutil.net_if_stats().items() if name != "lo")


def switch_on_loopback() -> None:
    """Do what `ip link set lo up` does: in a new network namespace, even loopback is off."""
    import fcntl

    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print all that the workers report")
    # The example starts itself again with these: inside the namespace, and then as each worker.
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--worker", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.isolated and can_isolate():
        os.execvp(PRIVATE[0], [*PRIVATE, sys.executable, *sys.argv, "--isolated"])
    if not arguments.isolated or not only_loopback_is_on():
        sys.exit(REFUSAL)
    if arguments.worker:
        return work(int(arguments.worker[0]), arguments.worker[1:])
    switch_on_loopback()
    for index, report in enumerate(launch()):
        count, (first, *_, last) = len(report["seen"][0]), report["losses"]
        summary = f"worker {index}: {count} windows an epoch, loss from {first:.1e} to {last:.1e}"
        print(json.dumps(report) if arguments.json else summary)


if __name__ == "__main__":
    main()
