"""Run a submission in a process of its own, within limits. This is not a sandbox."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from clinic.grading.files import File

COURSE_TIME = 600  # seconds for an import or a cell of the course's, which are not the student's
MOST_OUTPUT = 50  # megabytes, printed or written to the scratch folder
MOST_RUNS = 20  # of one notebook, each without the step that ended the one before
MARK = "CLINIC_SUBMISSION"  # in the environment of every process that a submission starts
FORKS = sys.platform == "linux"
Event = dict[str, Any]


@dataclass(frozen=True)
class Limits:
    seconds: float = 30  # for one check, or one cell of the student's
    megabytes: float = 2000  # beyond what the course's imports take


@dataclass
class Supervisor:
    """Runs one notebook after another, in a folder of its own."""

    folder: Path
    limits: Limits
    checks: list[str]  # the files that hold the instructor's
    stop: threading.Event
    worker: psutil.Popen | None = None

    def run(self, job: dict[str, Any], beside: list[File]) -> list[Event]:
        """All that happened. A step that ends the process fails, and the rest get a new one."""
        events: list[Event] = []
        job = job | {"seconds": self.limits.seconds, "checks": self.checks, "spoiled": {}}
        for _ in range(MOST_RUNS):
            with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as name:
                folder = Path(name)
                (folder / "scratch").mkdir()
                for file in beside:
                    with suppress(Exception):  # It is damaged, or has a name that cannot be.
                        (folder / "scratch" / file.parts[-1]).write_bytes(file.read())
                (folder / "job.json").write_text(json.dumps(job))
                (folder / "events").touch()
                step = "start"
                try:
                    step, ending = self._watch(self._start(folder), folder, events)
                finally:
                    self.clear(worker_too=not FORKS or step == "start")
            if not ending:
                break
            if step == "start":
                raise OSError(f"The grader's worker did not start. {ending}")
            job["spoiled"][step.removeprefix("import in ")] = ending
        return events

    def _start(self, folder: Path) -> psutil.Popen:
        if not self.worker or self.worker.poll() is not None:
            self.clear()
            environment = {
                MARK: str(self.folder),
                "CUDA_VISIBLE_DEVICES": "-1",
                "IPYTHONDIR": str(self.folder),
                "MPLBACKEND": "agg",
                "PYTHONUTF8": "1",
                "TQDM_DISABLE": "1",
            }
            for library in ("OMP_NUM", "TF_NUM_INTRAOP", "TF_NUM_INTEROP"):
                environment[f"{library}_THREADS"] = "1"  # Submissions run one to a core.
            self.worker = psutil.Popen(
                [sys.executable, "-P", "-m", "clinic.grading.worker"],
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        self.worker.stdin.write(f"{folder}\n".encode())
        return self.worker

    def _watch(self, worker: psutil.Popen, folder: Path, events: list[Event]) -> tuple[str, str]:
        """Collect a run's events. Returns its last step, and what cut it short if anything did."""
        now: Event = {"step": "start"}
        deadline, unread = time.monotonic() + COURSE_TIME, ""
        with open(folder / "events") as log:
            while not self.stop.wait(0.03):
                status = worker.poll()
                *lines, unread = (unread + log.read()).split("\n")
                for event in map(json.loads, lines):
                    now |= event
                    events += [event] if "cell" in event else []
                    deadline = time.monotonic() + event["seconds"] if "step" in event else deadline
                if "finished" in now:
                    return now["step"], ""
                if (status := now.get("status", status)) is not None:
                    how = "crashed" if status < 0 else "ended"
                    return now["step"], f"It {how} Python (exit status {int(status)})."
                if time.monotonic() > deadline:
                    limit = self.limits.seconds
                    return now["step"], f"It timed out after {limit:g} s. Does a loop never end?"
                if now["step"] != "start" and (excess := self._excess(now, folder)):
                    return now["step"], excess
        raise KeyboardInterrupt

    def _excess(self, now: Event, folder: Path) -> str | None:
        with suppress(psutil.Error, OSError):  # Processes and files may go while they are counted.
            family = [process := psutil.Process(now["pid"]), *process.children(recursive=True)]
            used = sum(member.memory_info().rss for member in family) - now["memory"]
            if used > self.limits.megabytes * 1e6:
                return f"It used more than {self.limits.megabytes:g} MB of memory."
            if sum(path.lstat().st_size for path in folder.rglob("*")) > MOST_OUTPUT * 1e6:
                return f"It printed or wrote more than {MOST_OUTPUT} MB of output."
        return None

    def _living(self) -> list[psutil.Process]:
        """The worker and all that its submissions started, daemons included."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(MARK) == str(self.folder):
                    found.append(process)
        return found

    def clear(self, worker_too: bool = True) -> None:
        """Kill all that a submission started."""
        if not self.worker:
            return
        doomed, spared = [], None if worker_too else self.worker.pid
        with suppress(psutil.Error):
            doomed = self.worker.children(recursive=True)
        while doomed := doomed + [p for p in self._living() if p.pid != spared]:
            while doomed:  # And then again, in case one of them forked meanwhile.
                with suppress(psutil.Error):
                    doomed.pop().kill()
        if worker_too:
            self.worker.communicate()
            self.worker = None
        else:
            self.worker.stdout.readline()  # It has buried its fork, and can take another job.
