"""A patient's script and notebook, made from the healthy script in the worked lesson."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from clinic.exercises.solutions import SOLUTION, code_cells, define
from clinic.parts import all_parts
from clinic.patients.dealing import Patient, pipeline_of, random_for

if TYPE_CHECKING:  # It is slow to import, and every `check` loads this module.
    from nbformat import NotebookNode

REPAIR = re.compile(r"^ *### BEGIN REPAIR ([^\n]+)\n(.*?)^ *### END REPAIR$\n?", re.M | re.S)


def _varied(source: str, patient: Patient) -> str:
    """The same program, written in this seed's way, so that a diff does not show the fault."""
    # Whole lines go first, because they are written with the names of the worked lesson.
    for spellings in sorted(pipeline_of(patient.part).variants, key=lambda v: v[0].isidentifier()):
        old, new = spellings[0], str(random_for(patient.seed, spellings[0]).choice(spellings))
        if old.isidentifier():
            source = re.sub(rf"""(?<![\w."']){old}(?![\w"'])""", new, source)
        else:
            source = source.replace(old, new)
    blocks = re.split(r"\n{3,}", source.strip())
    functions = [block for block in blocks if block.startswith("def ")]
    random_for(patient.seed, "order").shuffle(functions)
    return "\n\n\n".join(functions.pop() if block.startswith("def ") else block for block in blocks)


def script(patient: Patient, repaired: Collection[str] = ()) -> list[str]:
    """The cells of its script, with these faults repaired. All but the last only define things."""
    cells = []
    for source in code_cells(all_parts()[patient.part].patient, "patient"):
        source = REPAIR.sub(
            lambda block: block[2] if {*block[1].split()} & {*repaired} else "", source
        )
        for fault in (fault for fault in patient.faults if fault.name not in repaired):
            for healthy, broken in fault.edits.items():
                source = source.replace(healthy, broken)
        cells.append(_varied(source, patient))
    return cells


def definitions(patient: Patient, repaired: Collection[str] = ()) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": "patient"}
    define("\n\n".join(script(patient, repaired)[:-1]), namespace)
    return namespace


def _causes(patient: Patient) -> str:
    text = ["**What was wrong with this patient**"]
    for fault in patient.faults:
        steps = zip(("First experiment", "Second experiment", "Cause"), fault.hints, strict=True)
        text += [f"`{fault.name}`", "\n".join(f"- *{step}.* {hint}" for step, hint in steps)]
    return "\n\n".join(text)


def describe_patient(notebook: "NotebookNode", patient: Patient) -> None:
    """Fill in the cells that differ between patients, apart from the script."""
    complaints = "\n>\n> ".join(sorted(fault.complaint for fault in patient.faults))
    code = patient.code(patient.fault_names)
    written = {
        "complaint": f"**Patient {patient.seed}.** Its owner writes:\n\n> {complaints}",
        "case": f'case = Case("{patient.part}", patient={patient.seed}, code="{code}")',
        "causes": _causes(patient),
    }
    answer = f"return {patient.data()[1]!r}".replace("'", '"')
    for cell in notebook.cells:
        for tag in cell.metadata.get("tags", []):
            cell.source = written.get(tag, cell.source)
            if tag == "diagnosis":
                cell.source = SOLUTION.sub(
                    lambda s: s[0].replace(s["body"].strip(), answer), cell.source
                )


def write_patient(notebook: "NotebookNode", patient: Patient, solved: bool = False) -> None:
    """Put a patient into its part's on-call lesson: as it comes, or investigated and repaired."""
    describe_patient(notebook, patient)
    sources = iter(script(patient, patient.fault_names if solved else ()))
    for cell in list(notebook.cells):
        if "patient" in cell.metadata.get("tags", []):
            cell.source = next(sources)
        elif "solved" in cell.metadata.get("tags", []) and not solved:
            notebook.cells.remove(cell)
