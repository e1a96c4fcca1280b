"""Run TFF's worker behind a Unix socket, for as long as the process that asked for it lives.

`worker.py` runs this file as a script, where it can in a network namespace of its own:

    supervisor.py PARENT_PID WORKER SOCKET

Without arguments it only tries the loopback interface, which tells whether a namespace is usable.
It is for Linux, as TFF is, and imports the standard library alone, so that it starts at once.
"""

import ctypes
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress

SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP = 0x8913, 0x8914, 1
INTERFACE_REQUEST = struct.Struct("16sH22x")
PR_SET_PDEATHSIG = 1
LOOPBACK = "127.0.0.1"


def raise_loopback() -> None:
    """Bring up the loopback interface, which in a new namespace is down."""
    import fcntl

    with socket.socket() as handle:
        reply = fcntl.ioctl(handle, SIOCGIFFLAGS, INTERFACE_REQUEST.pack(b"lo", 0))
        if not (flags := INTERFACE_REQUEST.unpack(reply)[1]) & IFF_UP:
            fcntl.ioctl(handle, SIOCSIFFLAGS, INTERFACE_REQUEST.pack(b"lo", flags | IFF_UP))


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 20):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def relay(path: str, port: int) -> None:
    """Join each caller of `path` to the worker. The socket appears once the worker listens."""
    while True:
        with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
            break
        time.sleep(0.02)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind("starting")
    listener.listen()
    os.rename("starting", path)
    while True:
        caller, _ = listener.accept()
        worker = socket.create_connection((LOOPBACK, port))
        worker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for ends in ((caller, worker), (worker, caller)):
            threading.Thread(target=pump, args=ends, daemon=True).start()


def supervise(parent: int, binary: str, path: str) -> None:
    """Run the worker until it or `parent` ends, then remove the socket's folder."""
    folder = os.path.dirname(path)
    os.chdir(folder)  # The address of a Unix socket holds only 107 bytes, so it is bound by name.
    with socket.create_server((LOOPBACK, 0)) as placeholder:
        port = placeholder.getsockname()[1]
    prctl = ctypes.CDLL(None).prctl
    worker = subprocess.Popen(
        [binary, f"--port={port}"],
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),  # in case we are killed
    )
    threading.Thread(target=relay, args=(path, port), daemon=True).start()
    # A pipe from the parent would not do: a fork of the parent would keep it open.
    while worker.poll() is None and os.getppid() == parent:
        time.sleep(0.1)
    worker.kill()
    status = worker.wait()
    shutil.rmtree(folder, ignore_errors=True)
    sys.exit(f"Ended by signal {-status}." if status < 0 else f"Ended with status {status}.")


if __name__ == "__main__":
    raise_loopback()
    if sys.argv[1:]:
        supervise(int(sys.argv[1]), *sys.argv[2:])
