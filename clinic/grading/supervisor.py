"""The process that runs notebooks one after another, each in a child that it holds to limits.

It imports the lessons' libraries once, and on Linux each child is a fork of it. It never reads a
student's code or verdicts, so no child inherits another's. A byte on stdin says that its folder
holds a new job. When stdin closes, however the grader ended, it ends its children and tidies up.
"""

import ctypes
import gc
import json
import multiprocessing.connection
import os
import queue
import random
import shutil
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from traitlets.config import Config

from clinic.exercises import Exercise, solutions
from clinic.grading import answers, checks, confinement
from clinic.grading.notebook_run import NotebookRun, Shell

LINUX, SET_CHILD_SUBREAPER = sys.platform == "linux", 36
TICK = 0.1  # seconds between looks at a child
MOST_OUTPUT, MOST_STOPS = 50, 20  # megabytes printed or written; runs of one notebook
REQUESTS: queue.SimpleQueue[bytes] = queue.SimpleQueue()
GRADER_GONE = threading.Event()


@cache
def _prepare(folder: Path) -> tuple[dict[str, Any], dict[str, Exercise]]:
    """Load the checks, and make the slow imports. No student's code has a part in this."""
    settings = json.loads((folder / "settings").read_bytes())
    exercises = checks.load_checks(map(Path, settings["checks"]))
    for lesson in settings["lessons"]:
        cells = set(solutions.code_cells(lesson)) - set(solutions.code_cells(lesson, "needs-tff"))
        for statement in (s for s in answers.statements(sorted(cells)) if s.kind == "import"):
            with suppress(Exception):  # It fails again, and is reported, when its cell runs.
                exec(statement.code, {})
    Shell.instance(config=Config(HistoryManager={"enabled": False}))
    confinement.why_unavailable()  # This imports its libraries.
    gc.freeze()  # A fork's garbage collector would otherwise copy every page of TensorFlow.
    return settings, exercises


def _child(folder: Path, home: Path, stopped: dict[str, str], is_confined: bool) -> None:
    settings, exercises = _prepare(folder)
    run = NotebookRun(folder, exercises, stopped, settings["seconds"])
    os.chdir(shutil.copytree(folder / "beside", home / "work"))
    sys.path.append(os.getcwd())
    tempfile.tempdir = tempfile.mkdtemp(prefix=".", dir=home)
    del os.environ["PYTHONHASHSEED"]  # A check may count on a new Python hashing differently.
    if is_confined:
        confinement.confine(home)
    os.environ.update(HOME=str(home), USERPROFILE=str(home), TMPDIR=tempfile.tempdir)
    for stream in (1, 2):
        os.dup2(os.open(home / ".output", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    random.seed(0)
    np.random.seed(0)
    # However a notebook reaches `check`, it ends here, with the instructor's checks.
    Exercise.judge_in_time = lambda e, answer, _=None: run.judge(e.name, answer)  # type: ignore
    run.grade()
    run.timed("end", 1, os._exit, 0)  # An answer may have left a thread running.


def _usage(home: Path) -> tuple[float, bool, int, int]:
    """The children's CPU seconds, whether any waits for a core, and bytes in memory and on disk."""
    seconds, ready, memory, written = 0.0, False, 0, 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
            memory += process.memory_info().rss
            threads = (psutil.Process(thread.id) for thread in process.threads() if LINUX)
            ready = ready or any(t.status() in ("running", "disk-sleep") for t in threads)
    with suppress(OSError, RecursionError):  # Files may go while they are counted.
        written = sum(max(path.lstat().st_size, 4096) for path in home.rglob("*"))
    return seconds, ready, memory, written


def _watch(child: Any, folder: Path, home: Path, left: float) -> tuple[str, str, float]:
    """Wait for a run. Returns its last step, what stopped it, and the seconds that are left."""
    spent: dict[str, float] = defaultdict(float)  # by the moment at which a step started
    start, limit, step, before, reason = "", 600.0, "start", 0.0, ""
    megabytes, shared = _prepare(folder)[0]["megabytes"], psutil.Process().memory_info().rss
    while not reason and not GRADER_GONE.is_set():
        multiprocessing.connection.wait([child.sentinel], TICK)
        status, (seconds, ready, memory, written) = child.exitcode, _usage(home)
        with suppress(IndexError, ValueError):
            start, allowed, step = (folder / "steps").read_text().split("\n")[-2].split(" ", 2)
            limit = float(allowed)
        # Sleeping counts as computing does. Waiting for a busy machine does not.
        spent[start] += max(seconds - before, 0) or (0 if ready else TICK)
        before = seconds
        if status is not None:
            reason = f"It {'crashed' if status < 0 else 'ended'} Python (exit status {status})."
        elif spent[start] > limit or sum(spent.values()) > left:
            reason = f"It timed out after {limit:g} s. Does a loop never end?"
        elif memory - shared > megabytes * 1e6:
            reason = f"It used more than {megabytes:g} MB of memory."
        elif written > MOST_OUTPUT * 1e6:
            reason = f"It printed or wrote more than {MOST_OUTPUT} MB of output."
    return step, reason, left - sum(spent.values())


def _supervise(folder: Path, is_confined: bool) -> None:
    """Run a notebook, and after each stop run it again without the step that was stopped."""
    stopped: dict[str, str] = {}
    context: Any = multiprocessing.get_context("fork" if LINUX else "spawn")
    left = 600 + 10 * _prepare(folder)[0]["seconds"]  # for all its runs, with the course's cells
    while left > 0 and len(stopped) < MOST_STOPS and not GRADER_GONE.is_set():
        (folder / "steps").write_text("")
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as home:
            child = context.Process(target=_child, args=(folder, Path(home), stopped, is_confined))
            child.start()
            step, reason, left = _watch(child, folder, Path(home), left)
            while family := psutil.Process().children(recursive=True):  # One may fork meanwhile.
                for process in family:
                    with suppress(psutil.Error):
                        process.kill()
                child.join()
                psutil.wait_procs(family, TICK)
        if step == "start" and reason:
            raise SystemExit(reason)
        if step == "end" or step in stopped:
            return
        stopped[step] = reason


def _listen(stdin: int) -> None:
    while request := os.read(stdin, 1):
        REQUESTS.put(request)
    GRADER_GONE.set()
    REQUESTS.put(b"")


def main() -> None:
    stdin = os.dup(0)  # No child may have it.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=[stdin], daemon=True).start()
    if LINUX:  # A process whose parent has gone becomes our child, so a daemon cannot hide.
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        os.register_at_fork(after_in_child=lambda: os.dup2(0, stdin))
    try:
        while request := REQUESTS.get():
            _supervise(Path(sys.argv[1]), is_confined=request == b"c")
            os.write(1, b"\ndone\n")
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
