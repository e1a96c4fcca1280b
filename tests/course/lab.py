"""`clinic lab` on loopback, with a home of its own, and a notebook in it driven from Chromium."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil

HOMES = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR", "HOME"]


@contextmanager
def clinic_lab(folder, *options):
    """Run the command in `folder`, and give the address that it prints, and where it listens."""
    command = [sys.executable, "-m", "clinic", "lab", "--no-browser", "--port", "0", *options]
    env = os.environ | dict.fromkeys(HOMES, str(folder / ".home")) | {"SHELL": "/bin/bash"}
    env.pop("TQDM_DISABLE", None)
    with open(folder / "log", "w") as log:
        lab = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while True:
            said = (folder / "log").read_text()
            printed = re.search(r"http://127.0.0.1:\S+token=\S+\n", said)
            sockets = psutil.Process(lab.pid).net_connections()
            listening = [c.laddr for c in sockets if c.status == "LISTEN"]
            if printed and listening:
                break
            assert lab.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.1)
        [(ip, port)] = listening
        yield urlsplit(printed[0].strip())._replace(netloc=f"{ip}:{port}")
    finally:
        lab.terminate()
        lab.wait()


def open_notebook(page, address):
    """This and what follows need Jupyter's option --expose-app-in-browser."""
    page.goto(address.geturl())
    page.wait_for_function(
        """window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel
            ?.connectionStatus === "connected" """
    )


def command(page, name):
    page.evaluate("async (name) => { await jupyterapp.commands.execute(name) }", name)


def select(page, index):
    page.evaluate(
        """async (index) => {
            const panel = jupyterapp.shell.currentWidget;
            await Promise.all([panel.context.ready, panel.sessionContext.ready]);
            panel.content.activeCellIndex = index;
        }""",
        index,
    )


def run_cell(page, index):
    select(page, index)
    page.evaluate("() => jupyterapp.commands.execute('notebook:run-cell').catch(() => {})")
