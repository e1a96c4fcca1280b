"""What a learner has beside a patient: its data, hints, and a picture of what its faults cost."""

import contextlib
import io
import sys
from collections import Counter
from types import SimpleNamespace
from typing import Any

from clinic.exercises import all_exercises
from clinic.exercises.checking import Answer, time_limit
from clinic.patients.checks import is_repaired
from clinic.patients.dealing import Fault, Symptoms, held_patient, pipeline_of
from clinic.patients.script import definitions

HINT_TITLES = ("An experiment to run", "A sharper experiment", "The cause")


class Case:
    """One patient, by its part, its number and the code of its faults."""

    def __init__(self, part: str, patient: int, code: str = "") -> None:
        self._patient, self._pipeline = held_patient(part, patient, code), pipeline_of(part)
        self._hints_given: Counter[str] = Counter()

    def data(self) -> Any:
        """The data that came with the patient. Each call gives a fresh copy."""
        return self._patient.data()[0]

    def original(self) -> SimpleNamespace:
        """The script's functions as they came, before any edit."""
        return SimpleNamespace(**definitions(self._patient))

    def hint(self) -> None:
        """Print one more hint, on a fault that is not repaired yet. The causes come last."""
        left = [f for f in self._patient.faults if self._hints_given[f.name] < len(f.hints)]
        if not left:
            return print("There are no more hints. Run the cell that makes `case` to start again.")
        notebook = sys._getframe(1).f_globals
        symptoms: Symptoms = {}
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
            with time_limit(all_exercises()[self._pipeline.entry].seconds):
                symptoms = self._pipeline.judge(notebook[self._pipeline.entry], self._patient.plant)

        def turn(fault: Fault) -> tuple[bool, int]:
            return is_repaired(fault.breaks, symptoms), self._hints_given[fault.name]

        fault = min(left, key=turn)
        step, opening = self._hints_given[fault.name], " ".join(fault.complaint.split()[:8])
        self._hints_given[fault.name] += 1
        print(f'About "{opening} ..."\n{HINT_TITLES[step]}: {fault.hints[step]}')

    def show_cost(self, repaired: Answer) -> None:
        """Once the repair passes, draw the patient as it came beside the patient as it is now."""
        import matplotlib.pyplot as plt

        from helpers.plotting import BLUE, RED

        name, measure = self._pipeline.entry, self._pipeline.measure
        with contextlib.redirect_stdout(io.StringIO()):
            if passed := all_exercises()[name].judge_in_time(repaired, self._patient):
                before = measure(getattr(self.original(), name), self.data())
                after = measure(repaired, self.data())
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
