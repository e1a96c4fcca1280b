"""The worker has no port, ends with its parent, and is never waited for in vain."""

import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from helpers.federated import _tff, start_tff
from helpers.federated._tff import worker as worker_module
from helpers.federated._tff.worker import Worker, WorkerError

linux = pytest.mark.skipif(sys.platform != "linux", reason="TFF's worker runs on Linux only")

LISTENER = """
import socket, sys, time
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1].removeprefix("--port="))
server.listen()
time.sleep(100)
"""


def program(path, source, addresses=1):
    """A stand-in for TFF's worker, which holds the address as that does."""
    path.with_suffix(".py").write_text(source)
    script = f'#!/bin/sh\nexec "{sys.executable}" -I -S "{path}.py" "$@"\n' + "#" * 300
    path.write_bytes(script.encode() + worker_module.PUBLIC * addresses)
    return path


def ends(process):
    """Whether a process is gone, or about to be."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
        return False
    return True


def test_without_tff_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setattr(_tff, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match="clinic init --no-tff DIR.*clinic doctor"):
        start_tff()


@linux
@pytest.mark.parametrize("addresses", [0, 2])
def test_a_worker_whose_address_cannot_be_replaced_never_runs(tmp_path, addresses):
    ran = tmp_path / "ran"
    with pytest.raises(WorkerError, match="cannot be kept off the network"):
        Worker(program(tmp_path / "worker", f"open({str(ran)!r}, 'w')", addresses))
    assert not ran.exists()


@linux
def test_a_worker_that_dies_at_the_start_is_an_error_with_its_last_words(tmp_path):
    with pytest.raises(WorkerError, match=r"(?s)did not start.*status 1.*no such library"):
        Worker(program(tmp_path / "worker", "raise SystemExit('no such library')"))


@linux
def test_a_worker_that_never_listens_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_module, "START_SECONDS", 0.3)
    with pytest.raises(WorkerError, match="did not start"):
        Worker(program(tmp_path / "worker", "import time; time.sleep(100)"))


PARENT = """
import os, sys
from pathlib import Path
from helpers.federated._tff.worker import Worker

worker = Worker(Path(sys.argv[1]))
if sys.argv[2] == "SIGKILL" and not os.fork():  # This child outlives its parent.
    sys.stdin.read()
    os._exit(0)
print(worker.process.pid, flush=True)
sys.stdin.read()
"""


@linux
@pytest.mark.parametrize("ending", ["exit", "SIGTERM", "SIGKILL"])
def test_the_worker_ends_with_its_parent_and_leaves_nothing(tmp_path, ending):
    temporary = tmp_path / ("a long name, with é and %20 " * 5)
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, program(tmp_path / "worker", LISTENER), ending],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        env={**os.environ, "TMPDIR": str(temporary)},
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        family = [worker, *worker.children()]
        [folder] = temporary.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        pipes = {f"pipe:[{os.fstat(p.fileno()).st_ino}]" for p in (parent.stdin, parent.stdout)}
        held = {os.readlink(f"/proc/{p.pid}/fd/{fd}") for p in family for fd in range(3)}
        assert not pipes & held
        if ending == "exit":
            parent.stdin.close()
        else:
            parent.send_signal(getattr(signal, ending))
        assert all(map(ends, family))
    assert not folder.exists()


@pytest.fixture
def mean():
    tff = start_tff()
    at_clients = tff.FederatedType(np.float32, tff.CLIENTS)
    return tff.federated_computation(lambda values: tff.federated_mean(values), at_clients)


def real_worker():
    return psutil.Process(start_tff().framework.get_context_stack().current.worker.process.pid)


@pytest.mark.tff
@pytest.mark.slow
class TestWithRealTff:
    def test_starting_twice_keeps_the_worker(self, mean):
        assert real_worker() == real_worker()
        assert mean([1.0, 2.0]) == 1.5

    def test_the_worker_has_a_socket_file_and_no_port(self, mean):
        assert mean([1.0, 2.0]) == 1.5
        assert real_worker().net_connections("unix")
        assert not real_worker().net_connections("inet")

    def test_an_interrupt_for_the_kernel_does_not_reach_the_worker(self):
        assert os.getpgid(real_worker().pid) != os.getpgid(0)

    def test_a_dead_worker_is_an_error_and_can_be_replaced(self, mean):
        assert mean([1.0, 2.0]) == 1.5
        real_worker().kill()
        for values in ([1.0, 2.0], [1.0, 2.0, 3.0]):
            with pytest.raises(WorkerError, match=r"has died \(status -9\).*start_tff\(\)"):
                mean(values)
        start_tff()
        assert mean([1.0, 5.0]) == 3
