"""Writing, reading and auditing HDF5 files."""

from clinic.parts import Part

PART = Part(
    name="hdf5",
    title="HDF5",
    lessons=("04_the_missing_examples", "05_auditing_a_dataset", "14_on_call_hdf5"),
    checks=("hdf5.checks", "hdf5.faults"),
    patient="14_on_call_hdf5",
)
