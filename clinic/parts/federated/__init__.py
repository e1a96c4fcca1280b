"""Sampling clients, and federated averaging."""

from clinic.parts import Part

PART = Part(
    name="federated",
    title="Client sampling",
    lessons=(
        "01_random_client_sampling",
        "02_fedavg_from_scratch",
        "03_choosing_a_cohort",
        "13_on_call_federated",
    ),
    checks=("federated.checks", "federated.faults"),
    patient="13_on_call_federated",
)
