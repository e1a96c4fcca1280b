"""Sliding windows over a time series."""

from clinic.parts import Part

PART = Part(
    name="windows",
    title="Windows",
    lessons=("06_fast_windows", "07_honest_windows", "15_on_call_windows"),
    checks=("windows.checks", "windows.faults"),
    patient="15_on_call_windows",
)
