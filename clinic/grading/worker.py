"""The process that runs submissions in IPython. The supervisor starts and watches it.

Each line on stdin is a folder that holds `job.json`. On Linux every job gets a fork of this
process, so that TensorFlow is imported once for a whole class; elsewhere one job ends it. What
happens is appended to the folder's `events`. Nothing that a submission prints is read.
"""

import builtins
import gc
import json
import os
import re
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import psutil
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from clinic.exercises import Exercise, Result
from clinic.exercises.checking import Answer, verdict
from clinic.exercises.solutions import own
from clinic.grading.answers import pieces
from clinic.grading.checks import load_checks
from clinic.grading.supervisor import COURSE_TIME, FORKS


class Shell(InteractiveShell):
    """IPython with no screen, which installs nothing into the instructor's environment."""

    def system(self, command: str) -> None:
        if not re.search(r"\b(pip3?|uv|conda|mamba|apt)\b", command):
            self.system_piped(command)

    def ask_exit(self) -> NoReturn:
        raise SystemExit

    def enable_gui(self, *arguments: Any, **named: Any) -> None: ...

    showtraceback = showsyntaxerror = enable_gui


def _no_input(prompt: str = "") -> NoReturn:
    raise EOFError("it called input(), and nobody is there to type")


def _stub(*arguments: Any) -> NoReturn:
    raise NotImplementedError


def report(folder: Path, **event: Any) -> None:
    with open(folder / "events", "a") as events:
        print(json.dumps(event), file=events)


class Sitting:
    """One run of a notebook, in steps. A step that ended an earlier run is `spoiled`: left out."""

    def __init__(self, folder: Path, job: dict[str, Any], shell: Shell) -> None:
        self.folder, self.job, self.shell = folder, job, shell
        self.exercises = load_checks(map(Path, job["checks"]))
        self.cell, self.clock = 0, ("between cells", time.monotonic() + COURSE_TIME)
        self.attempts: dict[str, list[tuple[int, Answer]]] = defaultdict(list)  # with their cells
        self.results: dict[str, Result] = {}
        self.judged: Counter[str] = Counter()
        self.hopeless: list[Answer] = []  # They would end this run too.
        self.errors: dict[int, str] = {}

    @contextmanager
    def step(self, name: str, seconds: float) -> Iterator[None]:
        """Have the supervisor time a block. The clock of the step around it stands still."""
        outer, left = self.clock[0], self.clock[1] - time.monotonic()
        try:
            self.clock = name, time.monotonic() + seconds
            report(self.folder, step=name, seconds=seconds)
            yield
        finally:
            self.clock = outer, time.monotonic() + left
            report(self.folder, step=outer, seconds=left)

    def run(self, step: str, source: str) -> str:
        """Run some code, and return its error."""
        if step in self.job["spoiled"]:
            return self.job["spoiled"][step]
        with self.step(
            step, COURSE_TIME if self.cell in self.job["course"] else self.job["seconds"]
        ):
            ran = self.shell.run_cell(source, store_history=True)
        self.notice()
        if not (error := ran.error_before_exec or ran.error_in_exec):
            return ""
        # A student knows SyntaxError, and not Python's private kinds of it.
        kind = next(k.__name__ for k in type(error).__mro__ if not k.__name__.startswith("_"))
        return f"{kind}: {error}"

    def notice(self) -> None:
        """Keep each new version of an answer, since a later cell may take its name."""
        for name in self.job["needed"]:
            answer = own(self.shell.user_ns.get(name))
            if callable(answer) and not any(answer is seen for _, seen in self.attempts[name]):
                self.attempts[name].append((self.cell, answer))

    def judge(self, name: str, answer: Answer) -> Result:
        """What `check` says here. An answer that has passed once keeps its points."""
        self.judged[name] += 1
        step = f"check {self.judged[name]} of {name}"
        if step in self.job["spoiled"]:
            self.hopeless.append(answer)
            result = Result(name, "failed", self.job["spoiled"][step])
        else:
            if self.judged[name] == 1:  # What the check must load or compile is not the student's.
                with self.step(step, COURSE_TIME):
                    self.exercises[name].judge(_stub)
            with self.step(step, self.job["seconds"]):
                result = self.exercises[name].judge(answer)
        self.notice()
        self.record(result, next((at for at, a in self.attempts[name] if a is answer), self.cell))
        return result

    def record(self, result: Result, cell: int) -> None:
        if not self.results.get(result.exercise):
            self.results[result.exercise] = result
            report(self.folder, result=asdict(result), cell=cell)

    def check(self, name: str, answer: Any) -> Result | None:
        with suppress(BaseException):
            use = name in self.job["used"]
            return verdict(self.exercises[name], answer, self.shell.user_ns, use)
        return None

    def top_to_bottom(self) -> None:
        for cell in self.job["cells"]:
            self.cell, before = cell, self.judged.copy()
            if error := self.run(f"cell {cell}", self.job["sources"][cell]):
                self.errors[cell] = error
                report(self.folder, error=error, cell=cell)
            for name, cells in self.job["checked"].items():  # `check` may be missing, or not ours.
                if cell in cells and self.judged[name] == before[name]:
                    answer = self.shell.user_ns.get(name)
                    self.check(name, answer if callable(answer) else _stub)
            if all(self.results.get(name) for name in self.job["needed"]):
                return

    def second_look(self) -> None:
        """Give what has not passed the benefit of the doubt: cells moved, or an error nearby."""
        unpassed = [name for name in self.job["needed"] if not self.results.get(name)]
        broken = [(at, self.job["sources"][at]) for at in self.errors]
        needed = {at for name in unpassed for at in self.job["needed"][name]}
        waiting = [(at, piece) for at, text in broken if at in needed for piece in pieces(text)]
        while waiting:
            again = []
            for self.cell, piece in waiting:
                if not piece.startswith(("check(", "assert_passes(")):
                    error = self.run(f"{piece} in cell {self.cell}", piece)
                    again += [(self.cell, piece)] * error.startswith("NameError")
            waiting = again if len(again) < len(waiting) else []
        for name in unpassed:
            # The last version counts, but an empty stub hides nothing.
            for _, answer in sorted(self.attempts[name], key=lambda attempt: attempt[0])[::-1]:
                self.shell.user_ns[name] = answer
                if answer in self.hopeless or (result := self.check(name, answer)) is None:
                    break
                if result.status != "not attempted":
                    break
            else:
                for at, text in broken:
                    if re.search(rf"def\s+{name}\b", text) and "NotImpl" not in self.errors[at]:
                        self.record(
                            Result(name, "failed", f"Its cell failed. {self.errors[at]}"), at
                        )

    def sit(self) -> None:
        plain_import = builtins.__import__

        def untimed_import(name: str, *arguments: Any, **named: Any) -> Any:
            if name in sys.modules or self.clock[0].startswith("import in "):
                return plain_import(name, *arguments, **named)
            with self.step(f"import in {self.clock[0]}", COURSE_TIME):
                return plain_import(name, *arguments, **named)

        vars(builtins).update(__import__=untimed_import, input=_no_input)
        # However a notebook reaches `check`, it ends here, with the instructor's checks.
        Exercise.judge_in_time = lambda e, answer, patient: self.judge(e.name, answer)  # type: ignore
        self.top_to_bottom()
        self.second_look()
        report(self.folder, finished=True)


def _die_with_supervisor(lifeline: int) -> None:
    os.read(lifeline, 1)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(1)


def _work(folder: Path, job: dict[str, Any], shell: Shell, lifeline: int) -> NoReturn:
    try:
        threading.Thread(target=_die_with_supervisor, args=[lifeline], daemon=True).start()
        for stream in (1, 2):
            os.dup2(os.open(folder / "output", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
        os.chdir(scratch := str(folder / "scratch"))
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        sys.path += [*(str(Path(file).parent) for file in job["checks"]), scratch]
        report(folder, pid=os.getpid(), memory=psutil.Process().memory_info().rss)
        Sitting(folder, job, shell).sit()
    finally:
        os._exit(0)  # An answer may have left a thread running.


def main() -> None:
    lifeline, reply = os.dup(0), os.dup(1)  # The supervisor holds their other ends.
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    load_checks([])  # This imports them, once for all the forks.
    for line in open(lifeline, encoding="utf-8"):
        folder = Path(line.rstrip("\n"))
        job = json.loads((folder / "job.json").read_bytes())
        for statement in job["imports"]:
            with suppress(Exception):  # It fails again, and is reported, when its cell runs.
                exec(statement, {})
        gc.freeze()  # A fork's garbage collector would otherwise copy every page of TensorFlow.
        if not FORKS or not (child := os.fork()):
            _work(folder, job, shell, lifeline)
        report(folder, status=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os.write(reply, b"\n")


if __name__ == "__main__":
    main()
