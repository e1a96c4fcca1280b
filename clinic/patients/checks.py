"""The two exercises of an on-call lesson: the repair, and the diagnosis."""

from collections.abc import Iterable
from typing import Any

from clinic.exercises import Exercise, Failure, call
from clinic.exercises.checking import Answer
from clinic.parts import all_parts
from clinic.patients.dealing import Patient, Pipeline, Symptoms

NO_CASE = "The check needs to know your patient. Run the cell that makes `case`, then check again."


def is_repaired(promise: str, symptoms: Symptoms) -> bool:
    return symptoms.get(promise) == ""


def _plain(value: Any) -> Any:
    """A part of a diagnosis, whatever its order, its capitals and its type of number."""
    value = value.numpy() if hasattr(value, "numpy") else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return sorted({word for item in value for word in _plain(item)})
    return [str(value).strip("` ").lower().removesuffix(".0")]


def _diagnose(answer: Answer, patient: Patient | None) -> None:
    given = call(answer)
    if patient is None:
        raise Failure(NO_CASE)
    if not (measured := patient.data()[1]):  # All its faults are in the script.
        wanted = "Name every fault that the patient came with and no other, spelt as in the list."
        return given.require(_plain(given.result) == _plain(patient.fault_names), wanted)
    given.require(
        isinstance(given.result, dict) and set(given.result) == set(measured),
        f"Return a dictionary with exactly these keys: {', '.join(measured)}.",
    )
    # To say which value is wrong would let the answer be guessed one value at a time.
    given.require(
        all(_plain(given.result[key]) == _plain(value) for key, value in measured.items()),
        "That is not what is wrong with this patient's data. Every value must be exact, so "
        "compute each one from the data, and look closely at where the fault starts and ends.",
    )


def patient_checks(part: str, pipeline: Pipeline) -> tuple[Exercise, Exercise]:
    def repair(answer: Answer, patient: Patient | None) -> None:
        patient = patient or Patient(part, 0, ())
        symptoms = pipeline.judge(answer, patient.plant)
        if remaining := " ".join(filter(None, symptoms.values())):
            kept = {f.breaks: None for f in patient.faults if is_repaired(f.breaks, symptoms)}
            better = f"Better: {'; '.join(kept)}. Still wrong: " if kept else ""
            raise Failure(
                better + remaining, input="other data than your patient's, of the same kind"
            )

    lesson = all_parts()[part].patient
    return (
        Exercise(pipeline.entry, lesson, 3, repair, on_call=True),
        Exercise(f"{part}_diagnosis", lesson, 2, _diagnose, on_call=True),
    )
