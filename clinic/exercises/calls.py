"""Call a learner's function and say exactly how its result falls short."""

import copy
import inspect
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

LONGEST_VALUE = 600  # characters


class Failure(Exception):
    """An answer is wrong. `details` are labelled values to show, such as input, expected, got."""

    def __init__(self, message: str, **details: str) -> None:
        super().__init__(message)
        self.details = {label: text for label, text in details.items() if text}


def describe(value: Any) -> str:
    """A short text for a value that reads the same under every NumPy."""
    text = _describe(value)
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + " ..."


def _describe(value: Any) -> str:
    if isinstance(value, np.generic):
        return _describe(value.item())
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    if isinstance(value, np.ndarray):
        if value.size > 60 or value.size == 0:
            return f"<{value.dtype} array of shape {value.shape}>"
        return f"array({_describe(value.tolist())})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_describe(k)}: {_describe(v)}" for k, v in value.items()) + "}"
    if isinstance(value, set | frozenset) and value:
        return "{" + ", ".join(sorted(map(_describe, value))) + "}"
    if type(value) is list:
        return "[" + ", ".join(map(_describe, value)) + "]"
    if type(value) is tuple:
        return "(" + ", ".join(map(_describe, value)) + "," * (len(value) == 1) + ")"
    if inspect.isroutine(value):
        return value.__name__
    return repr(value)


def same(got: Any, expected: Any, tolerance: float = 1e-6) -> bool:
    """Whether two values agree. Lists, tuples and arrays are alike; floats have a tolerance."""
    if hasattr(got, "numpy"):
        got = got.numpy()
    if hasattr(got, "to_numpy"):  # pandas
        got = got.to_numpy()
    if isinstance(got, np.ndarray) and got.ndim == 0:
        got = got.item()
    if isinstance(expected, Mapping):
        return (
            isinstance(got, Mapping)
            and set(got) == set(expected)
            and all(same(got[key], expected[key], tolerance) for key in expected)
        )
    if isinstance(expected, set | frozenset):
        return isinstance(got, set | frozenset) and got == expected
    if isinstance(expected, list | tuple) or np.ndim(expected) > 0:
        return (
            isinstance(got, list | tuple | range | np.ndarray)
            and len(got) == len(expected)
            and all(same(a, b, tolerance) for a, b in zip(got, expected, strict=True))
        )
    if isinstance(got, list | tuple | np.ndarray):
        return False
    if isinstance(expected, float | np.floating) or isinstance(got, float | np.floating):
        if not all(isinstance(v, Real | np.bool_) for v in (got, expected)):
            return False
        return bool(np.isclose(float(got), float(expected), tolerance, tolerance, equal_nan=True))
    return (got == expected) in (True, np.True_)


@dataclass(frozen=True)
class Call:
    """One call of an answer: what it was given, and what came back."""

    input: str
    result: Any
    changed_its_input: bool

    def require(self, condition: Any, message: str, expected: Any = None) -> None:
        """Fail with `message` unless `condition` holds. `expected` may be a value or words."""
        if condition:
            return
        details = {"input": self.input}
        if expected is not None:
            details["expected"] = expected if isinstance(expected, str) else describe(expected)
        raise Failure(message, **details, got=describe(self.result))

    def expect(
        self, expected: Any, mistakes: Mapping[str, Any] | None = None, tolerance: float = 1e-6
    ) -> None:
        """Fail unless the result is `expected`.

        `mistakes` maps a message to the result that a classic mistake gives for this input.
        """
        if same(self.result, expected, tolerance):
            return
        named = (m for m, wrong in (mistakes or {}).items() if same(self.result, wrong, tolerance))
        otherwise = "The result is not the expected one."
        if self.result is None:
            otherwise = "Your function returned None. Is a `return` missing?"
        self.require(False, next(named, otherwise), describe(expected))


def _copy(value: Any) -> Any:
    """Copy plain data, so that an answer cannot spoil it. Other objects are passed as they are."""
    if type(value) is dict:
        return {key: _copy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copy, value))
    return copy.copy(value) if type(value) in (np.ndarray, set) else value


def _unchanged(before: Any, after: Any) -> bool:
    if type(before) is dict:
        return list(before) == list(after) and all(_unchanged(before[k], after[k]) for k in before)
    if type(before) in (list, tuple):
        return len(before) == len(after) and all(map(_unchanged, before, after))
    if type(before) is np.ndarray:
        return type(after) is np.ndarray and before.tobytes() == after.tobytes()
    return before == after if type(before) is set else before is after


def call(answer: Callable[..., Any], /, **arguments: Any) -> Call:
    """Call `answer` on copies of `arguments`, by position: the names only label the input."""
    shown = ", ".join(f"{name}={describe(value)}" for name, value in arguments.items())
    given = _copy(arguments)
    try:
        result = answer(*given.values())
    except (NotImplementedError, Failure):
        raise
    except (Exception, SystemExit) as error:
        raised = Failure(f"Your function raised {type(error).__name__}: {error}", input=shown)
        own = getattr(getattr(answer, "__code__", None), "co_filename", None)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == own]
        if frames and frames[-1].line:
            raised.details["at"] = frames[-1].line
        raise raised from error
    return Call(shown, result, not _unchanged(arguments, given))
