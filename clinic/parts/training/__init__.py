"""When `model.fit` does not learn."""

from clinic.parts import Part

PART = Part(
    name="training",
    title="Training",
    lessons=(
        "17_what_the_model_is_fed",
        "18_why_the_loss_will_not_fall",
        "19_on_call_training",
    ),
    checks=(
        "training.checks_feeding",
        "training.checks_loss",
        "training.checks_instruments",
        "training.faults",
    ),
    patient="19_on_call_training",
)
