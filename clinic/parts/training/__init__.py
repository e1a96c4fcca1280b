"""When `model.fit` does not learn."""

from clinic.parts import Part

PART = Part(
    name="training",
    title="Training",
    lessons=("19_on_call_training",),
    checks=("training.checks_instruments", "training.faults"),
    patient="19_on_call_training",
)
