"""Patients: pipelines that run and are wrong, a different one for each seed.

A patient has one fault in its data and one in its script. docs/parts.md says how to write them.
"""

from clinic.patients.case import Case
from clinic.patients.checks import patient_checks
from clinic.patients.dealing import Fault, Patient, Pipeline, deal

__all__ = ["Case", "Fault", "Patient", "Pipeline", "deal", "patient_checks"]
