"""A worker for TensorFlow Federated that has no network port, and ends when Python does.

TFF's worker listens at "[::]:PORT", which is every network interface, and has no option for another
address. So we run a copy, kept in memory, in which that text reads "unix:PORT": a socket file.
"""

import mmap
import os
import shutil
import socket
import subprocess
import tempfile
import time
import weakref
from pathlib import Path

PUBLIC, PRIVATE = b"\0[::]:\0", b"\0unix:\0"
START_SECONDS = 60
# Run the worker, $0, beside a shell that waits for its input to close, as it does when Python ends
# in any way. That shell then removes the socket's folder, $1, and kills its own process group.
RUN = 'exec 3<&0; (read _ <&3; rm -r "$1"; kill -9 0) & exec "$0" --port=1'


class WorkerError(RuntimeError):
    """TFF's worker did not start, or has died."""


class Worker:
    """A running worker. `address` reaches it, through a folder that only this user can open."""

    def __init__(self, binary: Path) -> None:
        with binary.open("rb") as original, open(os.memfd_create("tff-worker"), "w+b") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            with mmap.mmap(copy.fileno(), 0) as program:
                at = program.find(PUBLIC)
                if at < 0 or program.find(PUBLIC, at + 1) >= 0:
                    raise WorkerError(f"{binary} cannot be kept off the network. Use TFF 0.87.")
                program[at : at + len(PUBLIC)] = PRIVATE
            folder, self._log = tempfile.mkdtemp(prefix="clinic-tff-"), tempfile.TemporaryFile()
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", RUN, f"/proc/self/fd/{copy.fileno()}", folder],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[copy.fileno()],
                start_new_session=True,  # Interrupting a cell signals the kernel's whole group.
            )
        assert self.process.stdin
        os.register_at_fork(after_in_child=self.process.stdin.close)  # A fork must not hold it.
        self.stop = weakref.finalize(self, self.process.communicate)
        # A socket's address holds only 107 bytes. Through a descriptor, any folder's is short.
        descriptor = os.open(folder, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        path = f"/proc/self/fd/{descriptor}/1"
        self.address, deadline = f"unix:{path}", time.monotonic() + START_SECONDS
        with socket.socket(socket.AF_UNIX) as probe:
            while probe.connect_ex(path):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise self.failure("did not start")
                time.sleep(0.02)

    def failure(self, what: str) -> WorkerError:
        """Make sure that the worker is gone, and describe its end."""
        self.stop()
        self._log.seek(0)
        advice = (
            f"TFF's worker {what} (status {self.process.returncode}). Call start_tff() again for a "
            "new one; your variables are kept. If memory ran out, try a smaller cohort or model."
        )
        last_lines = self._log.read().decode(errors="replace").splitlines()[-5:]
        return WorkerError("\n  ".join([advice, *last_lines]))
