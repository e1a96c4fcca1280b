"""Send notebooks to the supervisors, one of which runs on each core, and collect the verdicts."""

import json
import os
import queue
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from clinic.exercises import Result
from clinic.grading.files import File

# Confined code sees only these of the instructor's variables, since any other may hold a secret.
PASSED_ON = r"PATH|HOME|LANG|LC_\w+|TZ|LD_LIBRARY_PATH|PYTHON(PATH|HOME)|(NUMBA|OPENBLAS)_\w+"
SET = """CUDA_VISIBLE_DEVICES=-1 MPLBACKEND=agg PYTHONHASHSEED=0 PYTHONUTF8=1 TQDM_DISABLE=1
OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1"""
SUPERVISOR = "from clinic.grading.supervisor import main; main()"


@dataclass(frozen=True)
class Settings:
    lessons: list[str]
    confined: bool
    seconds: float = 30  # of CPU time, for one check or one cell of the student's
    megabytes: float = 2000  # beyond what the course's imports take
    checks: list[str] = field(default_factory=list)  # the files that hold the instructor's


@dataclass(eq=False)
class Job:
    plan: dict[str, Any]  # for `NotebookRun`
    beside: list[File]  # the student's files that it may use
    verdicts: dict[str, Result]  # The run fills these in.


def _start(settings: Settings, stack: ExitStack) -> tuple[Path, Any]:
    folder = stack.enter_context(TemporaryDirectory(prefix="clinic-", ignore_cleanup_errors=True))
    Path(folder, "settings").write_text(json.dumps(asdict(settings)))
    passed_on = PASSED_ON if settings.confined else ".*"
    env = {name: value for name, value in os.environ.items() if re.fullmatch(passed_on, name)}
    env.update([word.partition("=")[::2] for word in SET.split()], IPYTHONDIR=folder)
    command = [sys.executable, "-P", "-c", SUPERVISOR, folder]
    pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT, "bufsize": 0}
    process = Popen(command, env=env, start_new_session=True, **pipes)
    return Path(folder), stack.enter_context(process)


def _run(job: Job, folder: Path, supervisor: Any, confined: bool) -> None:
    shutil.rmtree(folder / "beside", ignore_errors=True)
    (folder / "beside").mkdir()
    for file in job.beside:
        with suppress(Exception):  # It is damaged, or has a name that cannot be.
            (folder / "beside" / file.parts[-1]).write_bytes(file.read())
    (folder / "job").write_text(json.dumps(job.plan))
    (folder / "verdicts").write_text("")
    supervisor.stdin.write(b"c" if confined else b"u")
    said = ""
    while (line := supervisor.stdout.readline().decode(errors="replace")) != "done\n":
        if not line:
            raise OSError(f"The process that runs the notebooks has failed. {said[-600:]}")
        said += line
    for line in (folder / "verdicts").read_text(errors="replace").splitlines():
        with suppress(Exception):  # It was cut short, or is about another lesson.
            if not job.verdicts[(result := Result(**json.loads(line))).exercise]:
                job.verdicts[result.exercise] = result


def run_jobs(worked: list[Job], jobs: list[Job], settings: Settings) -> None:
    """The `worked` lessons run first: unconfined, to fill the cache of compiled code, and then
    confined, to show that a right answer still passes."""
    free: queue.SimpleQueue[tuple[Path, Any]] = queue.SimpleQueue()
    trials = [replace(job, verdicts=dict(job.verdicts)) for job in worked]

    def run(job: Job) -> None:
        runner = free.get()
        try:
            _run(job, *runner, settings.confined and job not in worked)
        finally:
            free.put(runner)

    with ExitStack() as stack:
        runners = [_start(settings, stack) for _ in jobs[: min(os.cpu_count() or 1, 8)]]
        stack.callback((pool := ThreadPoolExecutor(len(runners))).shutdown, cancel_futures=True)
        for runner in runners:
            stack.callback(runner[1].stdin.close)  # After Ctrl-C, this ends its run at once.
            free.put(runner)
        list(pool.map(run, worked))
        list(pool.map(run, trials))
        for job, trial in zip(worked, trials, strict=True):
            for name, result in trial.verdicts.items():
                if job.verdicts[name] and not result and "timed out" not in result.message:
                    raise ValueError(f"The worked solution fails when it is confined. {result}")
        list(tqdm(pool.map(run, jobs), "Grading", len(jobs), leave=False, disable=None))
