"""A worker for TensorFlow Federated that is private, mortal and never waited for in vain.

Left to itself, TFF's worker listens on every network interface with no password, outlives Python,
and is waited for forever if it dies.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path

NAMESPACES = ["unshare", "--user", "--map-root-user", "--net"]
SUPERVISOR = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))]
START_SECONDS = 15

UNCONFINED = (
    "Warning: this system does not allow network namespaces, so TFF's worker runs unconfined. "
    "Until this Python process ends, the worker listens on every network interface without a "
    "password, and anyone who can reach its port can run TensorFlow programs, and so read and "
    "write files, as you. Use a firewall or a network that you trust."
)


class WorkerError(RuntimeError):
    """TFF's worker did not start, or has died."""


def can_confine() -> bool:
    """Whether this system lets the worker have a network of its own. Takes milliseconds."""
    if sys.platform != "linux" or not shutil.which(NAMESPACES[0]):
        return False
    return subprocess.run([*NAMESPACES, *SUPERVISOR], capture_output=True).returncode == 0


class Worker:
    """A running worker. `address` reaches it, through a folder that only this user can open."""

    def __init__(self, binary: Path) -> None:
        confined = can_confine()
        if not confined:
            print(UNCONFINED, file=sys.stderr)
        self._folder = Path(tempfile.mkdtemp(prefix="clinic-tff-"))
        self._log = tempfile.TemporaryFile()
        socket = self._folder / "socket"
        self.process = subprocess.Popen(
            [*(NAMESPACES if confined else []), *SUPERVISOR, str(os.getpid()), binary, socket],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,  # Interrupting a cell signals the kernel's whole group.
        )
        # By way of a descriptor, the address is short and plain wherever the folder is.
        descriptor = os.open(self._folder, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        self.address = f"unix:/proc/self/fd/{descriptor}/{socket.name}"
        try:
            self._wait_for(socket)
        except BaseException:
            self.stop()
            raise

    def _wait_for(self, socket: Path) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not socket.exists():
            if not self.alive:
                raise self.failure("failed to start")
            if time.monotonic() > deadline:
                raise self.failure(f"did not start within {START_SECONDS} seconds")
            time.sleep(0.02)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def failure(self, what: str) -> WorkerError:
        """Make sure that the worker is gone, and describe its end."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)  # The supervisor is about to log how the worker ended.
        self.stop()
        self._log.seek(0)
        last_lines = self._log.read().decode(errors="replace").splitlines()[-5:]
        advice = (
            f"TFF's worker {what}. Call start_tff() again for a new one; your variables are kept. "
            "Signal 9 usually means that memory ran out, so try a smaller cohort or model."
        )
        return WorkerError("\n  ".join([advice, *last_lines]))
