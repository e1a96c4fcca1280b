"""The worker is private, ends with its parent, and is never waited for in vain."""

import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import numpy as np
import psutil
import pytest

from helpers._paths import NOTEBOOKS
from helpers.federated import start_tff
from helpers.federated._tff import runtime
from helpers.federated._tff import worker as worker_module
from helpers.federated._tff.worker import Worker, WorkerError, can_confine

ROOT = Path(__file__).parents[2]
linux = pytest.mark.skipif(sys.platform != "linux", reason="TFF's worker runs on Linux only")

LISTENER = """
import socket, sys, time
server = socket.create_server(("127.0.0.1", int(sys.argv[1].removeprefix("--port="))))
time.sleep(100)
"""


def program(path, source):
    path.with_suffix(".py").write_text(source)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$0.py" "$@"\n')
    path.chmod(0o755)
    return path


def ends(process):
    """Whether a process is gone, or about to be."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(200):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
        return False
    return True


@pytest.fixture
def no_namespaces(tmp_path, monkeypatch):
    """Make `unshare` refuse, as it does under Docker."""
    program(tmp_path / "unshare", "raise SystemExit('unshare failed: Operation not permitted')")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(params=["as the system allows", "unconfined"])
def either_way(request):
    if request.param == "unconfined":
        request.getfixturevalue("no_namespaces")


def test_importing_the_package_does_not_import_tensorflow():
    code = "import sys, helpers.federated; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_without_tff_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setattr(runtime, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match="clinic init --no-tff DIR.*clinic doctor"):
        start_tff()


def test_without_unshare_nothing_can_be_confined(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not can_confine()


@linux
def test_an_unconfined_worker_comes_with_one_warning(no_namespaces, tmp_path, capfd):
    Worker(program(tmp_path / "worker", LISTENER)).stop()
    assert capfd.readouterr() == ("", worker_module.UNCONFINED + "\n")


@linux
def test_a_worker_that_dies_at_the_start_is_an_error_with_its_last_words(either_way, tmp_path):
    with pytest.raises(WorkerError, match=r"(?s)failed to start.*no such library.*status 1"):
        Worker(program(tmp_path / "worker", "raise SystemExit('no such library')"))


@linux
def test_a_worker_that_never_listens_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_module, "START_SECONDS", 0.3)
    with pytest.raises(WorkerError, match="did not start within"):
        Worker(program(tmp_path / "worker", "import time; time.sleep(100)"))


@linux
def test_the_worker_dies_with_its_supervisor(either_way, tmp_path):
    worker = Worker(program(tmp_path / "worker", LISTENER))
    [child] = psutil.Process(worker.process.pid).children()
    worker.stop()
    assert ends(child)


@linux
@pytest.mark.parametrize("ending", ["exit", "SIGTERM", "SIGKILL"])
def test_the_worker_ends_with_its_parent_and_leaves_nothing(either_way, tmp_path, ending):
    temporary = tmp_path / ("a long name, with é and %20 " * 5)
    temporary.mkdir()
    code = "import sys; from helpers.federated._tff.worker import Worker\n"
    code += "worker = Worker(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", code, program(tmp_path / "worker", LISTENER)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=ROOT,
        env={**os.environ, "TMPDIR": str(temporary)},
    ) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        [folder] = temporary.iterdir()
        assert len(family) == 2
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        pipes = {f"pipe:[{os.fstat(p.fileno()).st_ino}]" for p in (parent.stdin, parent.stdout)}
        held = {os.readlink(f"/proc/{p.pid}/fd/{fd}") for p in family for fd in range(3)}
        assert not pipes & held
        if ending != "exit":
            parent.send_signal(getattr(signal, ending))
    assert all(map(ends, family))
    assert not folder.exists()


@pytest.fixture
def mean():
    tff = start_tff()
    at_clients = tff.FederatedType(np.float32, tff.CLIENTS)
    return tff.federated_computation(lambda values: tff.federated_mean(values), at_clients)


def real_worker():
    context = start_tff().framework.get_context_stack().current
    [worker] = psutil.Process(context.worker.process.pid).children()
    return worker


@pytest.mark.tff
@pytest.mark.slow
class TestWithRealTff:
    def test_starting_twice_keeps_the_worker(self, mean):
        assert real_worker() == real_worker()
        assert mean([1.0, 2.0]) == 1.5

    def test_the_worker_has_no_network_but_its_own_loopback(self):
        if not can_confine():
            pytest.skip("this system does not allow network namespaces")
        pid = real_worker().pid
        assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")
        assert pid not in {connection.pid for connection in psutil.net_connections("inet")}

    def test_an_interrupt_for_the_kernel_does_not_reach_the_worker(self):
        assert os.getpgid(real_worker().pid) != os.getpgid(0)

    def test_a_dead_worker_is_an_error_and_can_be_replaced(self, mean):
        assert mean([1.0, 2.0]) == 1.5
        real_worker().kill()
        for values in ([1.0, 2.0], [1.0, 2.0, 3.0]):
            with pytest.raises(WorkerError, match=r"(?s)has died.*start_tff\(\).*by signal 9"):
                mean(values)
        start_tff()
        assert mean([1.0, 5.0]) == 3


ONE_ROUND = """
from helpers.backend import keras, tf

data = tf.data.Dataset.from_tensors(([[1.0]], [0]))
process = tff.learning.algorithms.build_weighted_fed_avg(
    lambda: tff.learning.models.from_keras_model(
        keras.Sequential([keras.Input((1,)), keras.layers.Dense(2, kernel_initializer="zeros")]),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        input_spec=data.element_spec,
    ),
    tff.learning.optimizers.build_sgdm(1.0),
)
state = process.next(process.initialize(), [data, data]).state
print(process.get_model_weights(state).trainable[0].tolist())
"""


@pytest.mark.tff
@pytest.mark.slow
def test_nbval_passes_where_namespaces_are_forbidden(no_namespaces, tmp_path):
    v4 = nbformat.v4
    start = "from helpers.federated._tff import runtime; start_tff = runtime.start_tff\n"
    start += "assert not runtime.can_confine()\ntff = start_tff()"
    trained = v4.new_output("stream", name="stdout", text="[[0.5, -0.5]]\n")
    cells = [
        v4.new_code_cell(start, execution_count=1, metadata={"tags": ["nbval-ignore-output"]}),
        v4.new_code_cell(ONE_ROUND, execution_count=2, outputs=[trained]),
        v4.new_code_cell("tff = start_tff()  # no second warning", execution_count=3),
    ]
    nbformat.write(v4.new_notebook(cells=cells), tmp_path / "small.ipynb")
    nbval = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "small.ipynb"]
    run = subprocess.run(nbval, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert "3 passed" in run.stdout, run.stdout


def test_no_lesson_compares_the_output_of_the_cell_that_may_warn():
    starts = [
        (path.stem, cell.metadata.get("tags", []))
        for path in NOTEBOOKS.glob("*.ipynb")
        for cell in nbformat.read(path, 4).cells
        if cell.cell_type == "code" and "start_tff()" in cell.source
    ]
    assert starts
    assert not [name for name, tags in starts if "nbval-ignore-output" not in tags]
