"""What a learner has beside a patient: hints, the check of a diagnosis, and the fault's cost."""

import ast
import contextlib
import inspect
import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

from clinic.exercises import Exercise, all_exercises, call
from clinic.exercises.checking import Answer
from clinic.exercises.solutions import code_cells, define
from clinic.patients.dealing import LESSONS, Fault, deal, infected, ward


def script(part: str, faults: Iterable[Fault] = ()) -> list[str]:
    """The cells of a part's script, with these faults. All but the last only define things."""
    return [infected(source, faults) for source in code_cells(LESSONS[part], "patient")]


def definitions(part: str, faults: Iterable[Fault] = ()) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": "patient"}
    define("\n\n".join(script(part, faults)[:-1]), namespace)
    return namespace


def site_of(part: str, fault: Fault, dealt: Iterable[Fault]) -> tuple[str, str, str]:
    """The name and the source of the function that holds a fault, and the line where it starts."""
    healthy, broken = next(iter(fault.edits.items()))
    whole = "\n\n".join(script(part))
    start = whole.index(healthy) + len(os.path.commonprefix([healthy, broken]))
    line = whole.count("\n", 0, start)
    function = [node for node in ast.parse(whole).body if node.lineno <= line + 1][-1]
    assert isinstance(function, ast.FunctionDef), f"{fault.name} lies outside every function"
    source = infected(ast.get_source_segment(whole, function) or "", dealt)
    below = whole.replace(healthy, broken).splitlines()[line:]
    return function.name, source, next(text.strip() for text in below if text.strip())


class Case:
    """One patient, by its part and its number."""

    def __init__(self, part: str, patient: int) -> None:
        self._part, self._faults = part, deal(part, patient)
        self._hints = {fault.name: self._hints_on(fault) for fault in self._faults}

    def _hints_on(self, fault: Fault) -> Iterator[str]:
        function, _, line = site_of(self._part, fault, self._faults)
        yield f"An experiment to run: {fault.experiment}"
        yield f"The function to look at: {function}"
        yield f"The fault is in this line of {function}, or is something missing at it:\n    {line}"

    def hint(self) -> None:
        """Print one more hint: an experiment to run, then the function, then the line."""
        namespace = inspect.stack(0)[1].frame.f_globals

        def edited(fault: Fault) -> bool:
            name, source, _ = site_of(self._part, fault, self._faults)
            try:
                return name in namespace and inspect.getsource(namespace[name]).strip() != source
            except (OSError, TypeError):  # It has no source to show, and the patient's own has.
                return True

        # A function that the learner has changed is likely mended, so the other fault goes first.
        hints = (hint for f in sorted(self._faults, key=edited) for hint in self._hints[f.name])
        print(
            next(hints, "There are no more hints. Run the cell that makes `case` to start again.")
        )

    def show_cost(self, repaired: Answer) -> None:
        """Once the repair passes, draw the patient as it came beside the patient as it is now."""
        import matplotlib.pyplot as plt

        from helpers.plotting import BLUE, RED

        name, measure = repaired.__name__, ward(self._part).measure
        with contextlib.redirect_stdout(io.StringIO()):
            if passed := all_exercises()[name].judge_in_time(repaired):
                before, after = (
                    measure(definitions(self._part, self._faults)[name]),
                    measure(repaired),
                )
        if not passed:
            return print("Once your repair passes its check, this cell draws what the fault cost.")
        figure, rows = plt.subplots(len(after), squeeze=False, figsize=(7, 0.5 + 0.9 * len(after)))
        for axes, label in zip(rows[:, 0], after, strict=True):
            sizes = [after[label], before[label]]
            bars = axes.barh(["repaired", "as it came"], sizes, color=[BLUE, RED])
            texts = [f"{size:,.0f}" if abs(size) >= 100 else f"{size:.3g}" for size in sizes]
            axes.bar_label(bars, texts, padding=3)
            most = 100 if "%" in label else max(map(abs, sizes)) or 1
            axes.set(xticks=[], xlim=(min(0, *sizes) and -1.15 * most, 1.15 * most))
            axes.set_title(label, loc="left", fontsize="medium")
            axes.spines["bottom"].set_visible(False)
        figure.suptitle("The patient before and after your repair")
        plt.show()


def diagnosis_of(part: str) -> Exercise:
    """The exercise of naming a patient's faults. The answer's default argument is its number."""

    def verify(answer: Answer) -> None:
        named = call(answer)
        patient = inspect.signature(answer).parameters.get("patient")
        named.require(patient, "Put the function's `patient=` argument back as it was.")
        assert patient
        names = [named.result] if isinstance(named.result, str) else named.result
        named.require(isinstance(names, list | tuple | set), "Return a list of names.")
        named.require(
            {str(name).strip("` ").lower() for name in names}
            == {fault.name for fault in deal(part, patient.default)},
            "That is not the whole diagnosis. Name every fault that the patient came with and no "
            "other, spelt as in the list. There may be one or two.",
        )

    return Exercise(f"{part}_diagnosis", LESSONS[part], 2, verify)
