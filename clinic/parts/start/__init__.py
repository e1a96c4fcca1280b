"""The first lesson, which every part builds on."""

from clinic.parts import Part

PART = Part(
    name="start",
    title="Start",
    lessons=("00_start_here",),
    checks=("start.checks",),
)
