"""Run a federated job in a new Python process, as a restart on a cluster does."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cloudpickle

from clinic.exercises.checking import CPU_SECONDS, time_limit


def in_new_process(job: bytes, runs: list[list[int]], saved: Any, hash_seed: str) -> list[Any]:
    """The last checkpoint of each run. A run starts from `saved`, and lists each call's rounds.

    `job` is pickled before any run, because a pickled function carries its global variables.
    """
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": path}
    with tempfile.TemporaryDirectory() as folder:
        command, task = [sys.executable, "-m", __name__], cloudpickle.dumps((job, runs, saved))
        done = subprocess.run(command, input=task, cwd=folder, env=environment, capture_output=True)
        if done.returncode:
            raise ChildProcessError(done.stderr.decode(errors="replace").strip().split("\n")[-1])
        return pickle.loads(Path(folder, "checkpoints").read_bytes())


if __name__ == "__main__":
    (job, runs, saved), ends, result = pickle.load(sys.stdin.buffer), [], Path.cwd() / "checkpoints"
    with time_limit(CPU_SECONDS):
        for calls in runs:
            ends.append(saved)
            for rounds in calls:
                ends[-1] = pickle.loads(job)(rounds, ends[-1])[0]
    result.write_bytes(cloudpickle.dumps(ends))
