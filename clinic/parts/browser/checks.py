"""The checks for lesson 11."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from clinic.exercises.calls import Failure, call, describe
from clinic.exercises.checking import Answer, exercise

LESSON = "11_in_the_browser"


@exercise(LESSON)
def read_weights(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    varied = [[rng.integers(1, 5, rng.integers(1, 5)).tolist() for _ in range(n)] for n in (4, 6)]
    for shapes in ([[2]], [[2], [3]], [[2, 3], [3]], [[1, 1, 2, 2], [2], [2, 1], [1]], *varied):
        named = dict(zip(["d", "b", "c/kernel", "a/kernel", "c/bias", "a"], shapes, strict=False))
        manifest = [{"name": n, "shape": shape, "dtype": "float32"} for n, shape in named.items()]
        size = sum(map(math.prod, shapes))
        values = (rng.normal(size=size) if shapes in varied else np.arange(size) + 1).astype("<f4")
        expected, restarted, rest = {}, {}, values
        for name, shape in named.items():
            size = math.prod(shape)
            expected[name], rest = rest[:size].reshape(shape), rest[size:]
            restarted[name] = values[:size].reshape(shape)
        by_columns = {k: v.ravel().reshape(v.shape, order="F") for k, v in expected.items()}
        flat = {name: array.ravel() for name, array in expected.items()}
        mistakes = {
            "Every array starts at the top of the file. Move on after each one.": restarted,
            "The numbers are right, but flat. Give each array its shape.": flat,
            "The last axis varies fastest, as in NumPy's default order.": by_columns,
            "Return a dictionary, keyed by name.": list(expected.values()),
        }
        read = call(answer, manifest=manifest, data=values.tobytes())
        read.expect(expected, mistakes)
        kinds = {type(array) for array in read.result.values()}
        read.require(kinds == {np.ndarray}, "The numbers are right. Make each a NumPy array.")


def _work(
    memory: dict[int, str], makes: list[int], returns: list[int] | None
) -> Callable[[], list[int]]:
    def function() -> list[int]:
        if set(makes) & set(memory):
            raise Failure("It called the function twice. Call it once, and keep the result.")
        memory.update(dict.fromkeys(makes, "new"))
        if returns is None:
            raise ZeroDivisionError("the function failed")
        return list(returns)

    return function


@exercise(LESSON)
def tidy(answer: Answer) -> None:
    cases: list[tuple[list[int], list[int], list[int] | None]] = [
        ([], [1], []),
        ([], [1, 2], [2]),
        ([7], [1, 2, 3], [1, 3]),
        ([7, 8], [1], [7]),
        ([7], [1, 2], None),
        ([2, 9], [], [9]),
        ([40, 3, 17], [25, 1, 60, 8, 33], [60, 3, 1, 60]),
    ]
    for before, makes, returns in cases:
        memory = dict.fromkeys(before, "old")
        ending = "raises an error" if returns is None else f"returns {returns}"
        story = f"memory holds {before}; the function adds {makes} and {ending}"
        kept = {*before, *(returns or [])}

        # `call` would hand over a copy of the memory, and this answer must change the real one.
        result: object = ZeroDivisionError
        with suppress(ZeroDivisionError):
            result = answer(memory, _work(memory, makes, returns))

        problem = ""
        if set(before) - set(memory):
            problem = "It freed a tensor that was there before, such as one of the model's weights."
        elif kept - set(memory):
            problem = "It freed a tensor that the function returned."
        elif set(memory) - kept and returns is None:
            problem = "It leaks when the function raises an error. Clean up in a `finally`."
        elif set(memory) - kept:
            problem = "A new tensor is still there. Delete it from the `memory` that was passed in."
        if problem:
            raise Failure(problem, input=story, expected=str(sorted(kept)), got=str(sorted(memory)))
        if returns is None and result is not ZeroDivisionError:
            raise Failure("It swallowed the function's error. Let it through.", input=story)
        if returns is not None and result != returns:
            raise Failure("Return what the function returned.", input=story, got=describe(result))


@exercise(LESSON)
def leak_rate(answer: Answer) -> None:
    cases: list[tuple[Sequence[float], int]] = [
        ([10, 12, 14], 0),
        ([10, 90, 90, 90], 1),
        ([5, 80, 83], 1),
        ([10, 50, 50, 50, 58, 58, 58, 66], 1),
        ([0, 70, 95, 101, 99, 104, 103, 108, 106], 3),
    ]
    rng = np.random.default_rng(0)
    for games, drift in (12, 0.004), (30, -1.5), (60, 7.0):
        cases.append((np.cumsum(drift * rng.exponential(size=games)).tolist(), games // 3))
    for readings, warm_up in cases:
        settled = np.array(readings[warm_up:], float)
        slope, whole = (np.polyfit(range(len(r)), r, 1)[0] for r in (settled, readings))
        steps = np.diff(settled)
        mistakes = {
            "That is the total growth. Return the growth for one game.": np.ptp(settled),
            "That counts the warm-up as a leak. Leave those readings out.": whole,
            "Memory grows in large blocks, so most steps are 0. Fit a line.": np.median(steps),
            "That uses only the first and last readings. Fit a line to them all.": steps.mean(),
        }
        call(answer, readings=readings, warm_up=warm_up).expect(float(np.round(slope, 9)), mistakes)
