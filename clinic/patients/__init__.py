"""Patients: working scripts that are wrong, a different one for each seed.

A part's healthy script is the cells tagged `patient` in its worked on-call lesson. Its faults are
the edits in `parts/<part>/faults.py`, and its checks are in `parts/<part>/checks_patient.py`.
"""

from clinic.patients.bedside import Case, diagnosis_of
from clinic.patients.dealing import Fault

__all__ = ["Case", "Fault", "diagnosis_of"]
