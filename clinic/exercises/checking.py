"""Exercises, and the verdict on an answer to one."""

import ctypes
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import clinic.exercises.solutions as solutions
from clinic.exercises.calls import Failure
from clinic.exercises.results import Result
from clinic.parts import all_parts, lesson_names

CPU_SECONDS = 30  # before `check` suspects an endless loop; a patient gets four times as long
STANDING_IN = "Until yours passes, `{}` is the course's solution from here on."
RUN_THE_CELLS_ABOVE = (
    "It needs `{}` from a cell above, which has not run since the kernel started. Click here, "
    "choose Run ▸ Run All Above Selected Cell, and then run this cell again."
)

Answer = Callable[..., Any]
OWN: dict[str, "Exercise"] = {}  # the exercises of instructors' own lessons, once imported


@dataclass(frozen=True)
class Exercise:
    """A function that a learner writes, and the check that judges it."""

    name: str
    lesson: str
    points: int
    verify: Callable[..., None]
    on_call: bool = False  # `verify` then takes the learner's patient, after the answer

    @property
    def seconds(self) -> float:
        return CPU_SECONDS * (4 if self.on_call else 1)

    def judge(self, answer: Answer, patient: Any = None) -> Result:
        try:
            self.verify(answer, patient) if self.on_call else self.verify(answer)
        except NotImplementedError:
            advice = "Write your answer in the cell above, run it, then run this cell again."
            return Result(self.name, "not attempted", advice)
        except Failure as failure:
            return Result(self.name, "failed", str(failure), failure.details)
        except Exception as error:
            message = (
                "The check could not use what your function returned. Compare it with what the "
                f"task asks for. ({type(error).__name__}: {error})"
            )
            return Result(self.name, "failed", message)
        return Result(self.name, "passed")

    def judge_in_time(self, answer: Answer, patient: Any = None) -> Result:
        try:
            with time_limit(self.seconds):
                return self.judge(answer, patient)
        except TimeoutError:
            message = f"It computed for over {self.seconds:g} seconds. Does a loop never end?"
            return Result(self.name, "failed", message)


def _name_taken(first: Exercise, second: Exercise) -> ValueError:
    where = f"one in {first.lesson} and one in {second.lesson}"
    return ValueError(f"Two exercises are named `{first.name}`, {where}. Rename one of them.")


def exercise(lesson: str, points: int = 1) -> Callable[[Callable[[Answer], None]], Exercise]:
    """Make a check into an exercise of `lesson`. It is named as the learner's function is."""

    def declare(verify: Callable[[Answer], None]) -> Exercise:
        declared, file = Exercise(verify.__name__, lesson, points, verify), sys._getframe(1)
        above = file.f_locals.get(declared.name)
        if isinstance(above, Exercise):  # Unless the file is only being loaded again, it has two.
            if any(code is above.verify.__code__ for code in file.f_code.co_consts):
                raise _name_taken(above, declared)
        if lesson not in lesson_names():
            other = (all_exercises() | OWN).get(declared.name, declared)
            if other.lesson != lesson:
                raise _name_taken(other, declared)
            OWN[declared.name] = declared
            home = Path(verify.__globals__.get("__file__", "")).parent.resolve()
            if (home / f"{lesson}.ipynb").exists():  # Private checks may be kept elsewhere.
                solutions.HOMES[lesson] = home
        return declared

    return declare


def all_exercises() -> dict[str, Exercise]:
    """The course's exercises by name, in the order of the lessons."""
    found: dict[str, Exercise] = {}
    for module in (module for part in all_parts().values() for module in part.checks):
        for value in vars(import_module(f"clinic.parts.{module}")).values():
            if isinstance(value, Exercise) and found.setdefault(value.name, value) is not value:
                raise _name_taken(found[value.name], value)
    return dict(sorted(found.items(), key=lambda item: item[1].lesson))


class _OutOfTime(BaseException):
    """Not an Exception, so that an answer's own `except Exception` lets it through."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError once the block has computed for this long. Waiting for a core is free."""
    done, caller = threading.Event(), ctypes.c_ulong(threading.get_ident())
    cpu, clock = time.process_time(), time.monotonic()

    def watch() -> None:
        while not done.wait(0.1):
            # Many threads at once can use CPU time faster than the clock runs.
            if min(time.process_time() - cpu, time.monotonic() - clock) > seconds:
                # A signal would not do: a job in the background ignores Ctrl-C.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, ctypes.py_object(_OutOfTime))
                done.wait(1)  # Then again, because a finaliser or a bare `except` can swallow it.

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except _OutOfTime:
        raise TimeoutError from None
    finally:
        done.set()


def verdict(chosen: Exercise, answer: Answer, namespace: dict[str, Any], use: bool) -> Result:
    """Judge an answer. With `use`, leave under its name one that passes: it, or the solution."""
    answer = solutions.own(answer)
    with solutions.on_its_own(chosen.name, answer, namespace):
        result = chosen.judge_in_time(answer, getattr(namespace.get("case"), "_patient", None))
    if not use:
        return result
    if result:
        namespace[chosen.name] = answer
        return replace(result, message="The cells below run your code.")
    if chosen.name not in solutions.solution_cells(chosen.lesson):  # a handout without them
        return replace(result, footnote="The cells below need this to pass.")
    solutions.stand_in(chosen.lesson, chosen.name, namespace, answer)
    return replace(result, footnote=STANDING_IN.format(chosen.name))


def check(answer: Answer, solution: bool = False, use: bool = False) -> Result:
    """Judge your answer, and show the verdict. With `solution=True`, show the solution too.

    With `use=True` the lesson goes on with your function if it passes, and otherwise with the
    worked solution, which takes over the name until you run your own definition again.
    """
    exercises, namespace = all_exercises() | OWN, sys._getframe(1).f_globals
    # `windows_at = my_second_try` is an answer too, so look at what the caller has named it.
    aliases = [name for name, value in namespace.items() if value is answer]
    names = [name for name in (getattr(answer, "__name__", ""), *aliases) if name in exercises]
    if not callable(answer) or not names:
        raise ValueError(
            "check() takes the function itself, under the name that the exercise gave it: "
            "check(name), not check(name(...)) or check('name'). A lesson of your own must "
            "import the file that holds its checks."
        )
    chosen = exercises[names[0]]
    if solution:
        solutions.show_solution(chosen.lesson, chosen.name)
    result = verdict(chosen, answer, namespace, use)
    missing = re.search(r"name '(\w+)' is not defined", result.message)
    if missing and missing[1] in solutions.names_above(chosen.lesson, chosen.name):
        advice = RUN_THE_CELLS_ABOVE.format(missing[1])
        result = replace(result, status="not checked", message=advice, details={})
    result.show()
    return result


def assert_passes(name: str, answer: Answer, use: bool = False) -> None:
    """`check` for nbgrader, which gives no points to a cell that raises or writes to stderr."""
    with redirect_stderr(sys.stdout):
        result = verdict((all_exercises() | OWN)[name], answer, sys._getframe(1).f_globals, use)
    assert result, result
    print(result)
