"""One run of a notebook in IPython: the student's cells, and those of the course's that matter."""

import json
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from clinic.exercises import Result, checking, solutions
from clinic.grading.answers import borrowed, cells_checking, needs, pieces, statements
from clinic.patients import Patient

COURSE_SECONDS = 300  # for a cell of the course's, and for what a check must load or compile


class Shell(InteractiveShell):
    """IPython with no screen, which installs nothing."""

    def system(self, command: str) -> None:
        if not re.search(r"\b(pip3?|uv|conda|mamba|apt)\b", command):
            self.system_piped(command)

    def enable_gui(self, *arguments: Any, **named: Any) -> None: ...

    showtraceback = showsyntaxerror = enable_gui
    ask_exit = staticmethod(sys.exit)


def _stub(*arguments: Any) -> None:
    raise NotImplementedError


class NotebookRun:
    """It tells the supervisor of each step. A step that `stopped` an earlier run is left out."""

    def __init__(self, folder: Path, exercises: dict, stopped: dict, seconds: float) -> None:
        self.job = json.loads((folder / "job").read_bytes())
        self.steps, self.verdicts = (open(folder / name, "a", 1) for name in ("steps", "verdicts"))
        self.exercises, self.stopped, self.shell = exercises, stopped, Shell.instance()
        # A notebook that keeps being stopped gets less time, and spends it on its answers alone.
        timeouts = sum("timed out" in reason for reason in stopped.values())
        self.seconds = seconds if timeouts < 2 else min(seconds, max(seconds / 4, 5))
        self.spare = 2 * seconds if sum(step.startswith("cell") for step in stopped) < 3 else 0
        self.now, self.cell = f"0 {COURSE_SECONDS} between cells", 0
        self.worked = solutions.code_cells(exercises[self.job["exercises"][0]].lesson)
        self.results: dict[str, Result] = {}
        self.judged: set[tuple[str, int]] = set()  # which exercises, in which cells
        self.versions: dict[tuple[str, int], tuple[int, Any]] = {}  # of answers, with their cells

    def timed(self, step: str, seconds: float, work: Callable[..., Any], *arguments: Any) -> Any:
        """Have the supervisor time a call. The time of the step around it stands still."""
        outer, self.now = self.now, f"{time.time_ns()} {seconds} {step}"
        print(self.now, file=self.steps)
        try:
            return work(*arguments)
        finally:
            self.now = outer
            print(self.now, file=self.steps)

    def run(self, step: str, source: str) -> str:
        """Run some code, and return its error."""
        if step in self.stopped:
            return self.stopped[step]
        seconds = COURSE_SECONDS if self.cell in self.job["course"] else self.seconds
        ran = self.timed(step, seconds, self.shell.run_cell, source, True)
        for name in self.unpassed():  # Keep each version, since a later cell may take its name.
            if callable(answer := solutions.own(self.shell.user_ns.get(name))):
                self.versions.setdefault((name, id(answer)), (self.cell, answer))
        error = ran.error_before_exec or ran.error_in_exec
        # A student knows SyntaxError, and not Python's private kinds of it.
        kind = next(k.__name__ for k in type(error).__mro__ if not k.__name__.startswith("_"))
        return f"{kind}: {error}" if error else ""

    def judge(self, name: str, answer: Any) -> Result:
        """What `check` says here, for the patient that the grader names and no other."""
        exercise, cell = self.exercises[name], self.versions.get((name, id(answer)), [self.cell])[0]
        patient = self.job["patient"] and Patient(*self.job["patient"])
        self.judged.add((name, self.cell))
        if (step := f"check of {name} from cell {cell}") in self.stopped:
            return self.record(Result(name, "failed", self.stopped[step]))
        if name not in self.results:
            self.timed(step, COURSE_SECONDS, exercise.judge, _stub, patient)
        seconds = self.seconds * exercise.seconds / checking.CPU_SECONDS
        result = self.timed(step, seconds, exercise.judge, answer, patient)
        taken = borrowed(name, cell, self.code) if result and not exercise.on_call else set()
        if taken:
            taken -= borrowed(name, len(self.worked), statements(self.worked))
        return self.record(replace(result, footnote=", ".join(sorted(taken))))

    def record(self, result: Result) -> Result:
        """An answer that has passed once keeps its points, and an empty stub hides nothing."""
        before = self.results.get(result.exercise)
        if before is None or not before and result.status != "not attempted":
            self.results[result.exercise] = result
            print(json.dumps(asdict(result)), file=self.verdicts)
        return result

    def check(self, name: str, answer: Any) -> str:
        use = f"check({name}, use=True)" in self.worked
        answer = answer if callable(answer) else _stub
        with suppress(BaseException):
            return checking.verdict(self.exercises[name], answer, self.shell.user_ns, use).status
        return "failed"

    def unpassed(self) -> list[str]:
        return [name for name in self.job["exercises"] if not self.results.get(name)]

    def answers(self, name: str) -> list[int]:
        return [statement.cell for statement in self.code if name in statement.sets]

    def checked(self, name: str) -> list[int]:
        """The cells after which an answer is judged: its checks, and an unchecked last version."""
        checks = cells_checking(name, self.code)
        return checks + [at for at in self.answers(name)[-1:] if at > max([-1, *checks])]

    def top_to_bottom(self, cells: set[int], needed: set[int]) -> dict[int, str]:
        """Run cells until all passes, and return their errors. Unneeded ones have little time."""
        errors, checked = {}, {name: self.checked(name) for name in self.unpassed()}
        for self.cell in sorted(cells):
            started, is_spare = time.process_time(), self.cell not in {*needed, *self.job["course"]}
            if self.unpassed() and (self.spare > 0 or not is_spare):
                errors[self.cell] = self.run(f"cell {self.cell}", self.job["sources"][self.cell])
            self.spare -= time.process_time() - started if is_spare else 0
            for name in self.unpassed():  # The notebook's `check` may be missing, or not ours.
                if self.cell in checked[name] and (name, self.cell) not in self.judged:
                    self.check(name, self.shell.user_ns.get(name))
        self.second_look({at: error for at, error in errors.items() if error and at in needed})
        return errors

    def second_look(self, errors: dict[int, str]) -> None:
        """Give what has not passed the benefit of the doubt: cells moved, or an error nearby."""
        waiting = [(at, text) for at in errors for text in pieces(self.job["sources"][at])]
        while waiting and self.unpassed():
            again = []
            for self.cell, text in (w for w in waiting if not w[1].startswith("check(")):
                if self.run(f"piece {hash(text)}", text).startswith("NameError"):
                    again.append((self.cell, text))
            waiting = again if len(again) < len(waiting) else []
        for name in self.unpassed():  # The last version that is not an empty stub counts.
            versions = [found for (of, _), found in self.versions.items() if of == name]
            for _, self.shell.user_ns[name] in sorted(versions, key=lambda found: -found[0]):
                if self.check(name, self.shell.user_ns[name]) != "not attempted":
                    break
            else:
                for error in (errors.get(at, "") for at in self.answers(name)):
                    if error and "NotImplemented" not in error:
                        self.record(Result(name, "failed", f"Its cell failed. {error}"))

    def in_doubt(self, result: Result, skipped: set[int], errors: dict[int, str]) -> bool:
        """Whether a skipped cell could be why an answer failed."""
        name, course = result.exercise, self.job["course"]
        behind = [s for at in self.answers(name) for s in needs(name, at, self.code)]
        values = [s for s in behind if s.kind == "other"]
        ours = [s for s in values if s.cell in course]
        missing = re.findall(r"name '(\w+)' is not defined", result.message)
        stumbled = {at for at in errors if errors[at].startswith("NameError") and at not in course}
        return result.message not in self.stopped.values() and bool(
            any(s.cell in skipped and s.sets.intersection(missing) for s in self.code)
            or any(not word.isupper() for s in ours for word in s.sets)  # Constants never change.
            or (stumbled if values != ours else stumbled & {s.cell for s in behind})
        )

    def grade(self) -> None:
        self.code = self.timed("reading", COURSE_SECONDS, statements, self.job["sources"])
        every, course = set(range(len(self.job["sources"]))), set(self.job["course"])
        needed = set(self.answers("check"))
        for name in self.job["exercises"]:  # The worked solution may have to stand in for it.
            solution = statements(c for c in self.worked if solutions.exercise_name(c) == name)
            words = {name, *(read for statement in solution for read in statement.reads)}
            for at in self.answers(name) + self.checked(name) or [len(every)]:
                needed |= {s.cell for word in words for s in needs(word, at, self.code, course)}
            needed.update(self.checked(name))
        skipped = course - needed
        errors = self.top_to_bottom(every - skipped, needed)
        failed = [r for r in self.results.values() if r.status == "failed"]
        doubted = [r.exercise for r in failed if self.in_doubt(r, skipped, errors)]
        if above := {at for at in skipped if any(at < c for n in doubted for c in self.checked(n))}:
            self.shell.reset()  # Settle it the slow way, with nothing above the check skipped.
            self.versions, self.judged = {}, set()
            self.top_to_bottom(every - skipped | above, needed)
        for name in self.unpassed():
            missing = Result(name, "failed", f"The notebook does not define `{name}`.")
            self.record(Result(name, "not attempted") if self.answers(name) else missing)
