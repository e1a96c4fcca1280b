"""Exercises, and the verdict on an answer to one."""

import _thread
import html
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import clinic.exercises.solutions as solutions
from clinic.exercises.calls import Failure
from helpers._paths import NOTEBOOKS

PARTS = Path(__file__).parents[1] / "parts"
PATIENCE = 20  # seconds that `check` waits before it suspects an endless loop
STANDING_IN = "Until yours passes, `{}` is the course's solution from here on."

Answer = Callable[..., Any]
Status = Literal["passed", "failed", "not attempted"]
OWN: dict[str, "Exercise"] = {}  # the exercises of instructors' own lessons, once imported


@dataclass(frozen=True, repr=False)
class Result:
    """The verdict on one answer. It is true if the answer passed, and shows itself in a cell."""

    exercise: str
    status: Status
    message: str = ""
    details: dict[str, str] = field(default_factory=dict)
    footnote: str = ""

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        headline = f"{self.exercise}: {self.status}. {self.message}".strip()
        return "\n".join([headline, *self._rows(), self.footnote]).rstrip()

    def _rows(self) -> list[str]:
        return [f"  {label + ':':9} {value}" for label, value in self.details.items()]

    def _repr_html_(self) -> str:
        mark, colour = {
            "passed": ("✓", "#009E73"),
            "failed": ("✗", "#C1272D"),
            "not attempted": ("○", "#767676"),
        }[self.status]
        rows, note = html.escape("\n".join(self._rows())), html.escape(self.footnote)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="border-left: 4px solid {colour}; '
            f'background: {colour}18; padding: 0.5em 0.8em">'
            f"<b>{mark} {self.exercise}: {self.status}.</b> {html.escape(self.message)}"
            + (f'<pre style="background: none; white-space: pre-wrap">{rows}</pre>' if rows else "")
            + (f'<div style="opacity: 0.7">{note}</div>' if note else "")
            + "</div>"
        )


@dataclass(frozen=True)
class Exercise:
    """A function that a learner writes, and the check that judges it."""

    name: str
    lesson: str
    points: int
    verify: Callable[[Answer], None]

    def judge(self, answer: Answer) -> Result:
        try:
            self.verify(answer)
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

    def judge_in_time(self, answer: Answer) -> Result:
        try:
            with _time_limit(PATIENCE):
                return self.judge(answer)
        except TimeoutError:
            message = f"It was still running after {PATIENCE} seconds. Does a loop never end?"
            return Result(self.name, "failed", message)


def exercise(lesson: str, points: int = 1) -> Callable[[Callable[[Answer], None]], Exercise]:
    """Make a check into an exercise of `lesson`. It is named as the learner's function is."""

    def declare(verify: Callable[[Answer], None]) -> Exercise:
        declared = Exercise(verify.__name__, lesson, points, verify)
        if not (NOTEBOOKS / f"{lesson}.ipynb").exists():
            OWN[declared.name] = declared
            home = Path(verify.__globals__.get("__file__", "")).parent.resolve()
            if (home / f"{lesson}.ipynb").exists():  # Private checks may be kept elsewhere.
                solutions.HOMES[lesson] = home
        return declared

    return declare


def all_exercises() -> dict[str, Exercise]:
    """The course's exercises, by name: those in each part's `checks*.py`."""
    files = sorted(PARTS.glob("*/checks*.py"))
    modules = [import_module(f"clinic.parts.{file.parent.name}.{file.stem}") for file in files]
    found = [v for module in modules for v in vars(module).values() if isinstance(v, Exercise)]
    return {e.name: e for e in sorted(found, key=lambda e: e.lesson)}


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError if the block runs too long. A timer does this on Windows too."""
    expired = threading.Event()

    def interrupt() -> None:
        expired.set()
        _thread.interrupt_main()

    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        yield
    except KeyboardInterrupt:
        if not expired.is_set():
            raise
        raise TimeoutError from None
    finally:
        timer.cancel()


def verdict(chosen: Exercise, answer: Answer, namespace: dict[str, Any], use: bool) -> Result:
    """Judge an answer. With `use`, leave under its name one that passes: it, or the solution."""
    answer = solutions.own(answer)
    with solutions.on_its_own(chosen.name, answer, namespace):
        result = chosen.judge_in_time(answer)
    if not use:
        return result
    if result:
        namespace[chosen.name] = answer
        return replace(result, message="The cells below run your code.")
    if chosen.name not in solutions.current_edition(chosen.lesson):  # a handout without them
        return replace(result, footnote="The cells below need this to pass.")
    solutions.stand_in(chosen.lesson, chosen.name, namespace, answer)
    return replace(result, footnote=STANDING_IN.format(chosen.name))


def check(answer: Answer, solution: bool = False, use: bool = False) -> Result:
    """Judge your answer to an exercise. With `solution=True`, also show the worked solution.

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
    if solution:
        solutions.show_solution(exercises[names[0]].lesson, names[0])
    return verdict(exercises[names[0]], answer, namespace, use)


def assert_passes(name: str, answer: Answer, use: bool = False) -> None:
    """`check` for nbgrader, which gives no points to a cell that raises or writes to stderr."""
    with redirect_stderr(sys.stdout):
        result = verdict((all_exercises() | OWN)[name], answer, sys._getframe(1).f_globals, use)
    assert result, result
    print(result)
