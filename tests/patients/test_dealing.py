"""What holds for every part's patients. Their behaviour is tested a part at a time, beside this."""

import ast
import difflib
import json
import re
from dataclasses import replace

import nbformat
import numpy as np
import pytest

from clinic import lessons
from clinic.cli import main
from clinic.exercises import all_exercises, check
from clinic.exercises.solutions import code_cells, define
from clinic.parts import all_parts, on_call_lessons
from clinic.patients import Case, Patient, deal, patient_checks
from clinic.patients.dealing import held_patient, pipeline_of
from clinic.patients.script import script
from tests.patients.trying import covering_patients, released_repair

PARTS = list(on_call_lessons().values())
each_part = pytest.mark.parametrize("part", PARTS)
each_released_part = pytest.mark.parametrize("part", ["federated", "hdf5", "windows", "selfplay"])


def tagged(notebook, tag):
    return [cell.source for cell in notebook.cells if lessons.has_tag(cell, tag)]


def text_of(patient, repaired=()):
    return "\n\n".join(script(patient, repaired))


def case_of(patient):
    return Case(patient.part, patient.seed, patient.code(patient.fault_names))


@each_part
def test_the_script_is_an_ordinary_one(part):
    source = text_of(deal(part, 1))
    assert 35 <= len([line for line in source.splitlines() if line.strip()]) <= 150
    assert "REPAIR" not in source
    imported = re.findall(r"^\s*(?:from|import) ((?:helpers|clinic)\S*)", source, re.M)
    assert set(imported) <= {"helpers.data", "helpers.backend"}


@each_part
def test_each_fault_takes_hold_in_the_script_or_in_the_data_alone(part):
    healthy = "\n\n".join(code_cells(all_parts()[part].patient, "patient"))
    faults = pipeline_of(part).faults
    assert len([f for f in faults if f.plant]) >= 3 and len(faults) >= 8
    for fault in faults:
        patient, sound = Patient(part, 1, (fault.name,)), Patient(part, 1, ())
        assert all(fault.hints) and bool(fault.plant) != bool(fault.edits), fault
        assert (text_of(patient) == text_of(sound)) == bool(fault.plant), fault
        assert text_of(patient, [fault.name]) != text_of(patient), fault
        for old, new in fault.edits.items():
            assert healthy.count(old) == 1 and new.count("#") <= old.count("#"), fault


@each_part
def test_seeds_deal_every_pair_and_every_script_parses(part):
    dealt = {deal(part, seed).fault_names: seed for seed in range(1000)}
    assert set(dealt) == set(pipeline_of(part).pairs())
    assert {name for pair in dealt for name in pair} >= {
        f.name for f in pipeline_of(part).faults if f.plant
    }
    for seed in dealt.values():
        ast.parse(text_of(deal(part, seed)))


@each_part
def test_a_diff_of_two_healthy_scripts_is_full_of_harmless_changes(part):
    for seed in range(5):
        a, b = (text_of(Patient(part, n, ())).splitlines() for n in (seed, seed + 5))
        assert sum(line.startswith("+") for line in difflib.unified_diff(a, b)) >= 10


@each_part
def test_no_two_seeds_share_a_diagnosis_and_a_neighbours_earns_nothing(part):
    patients = [deal(part, seed) for seed in (41, 999914, -3, 2**70, 5, 6)]
    measured = [patient.data()[1] for patient in patients]
    assert len({json.dumps(m) for m in measured}) == len(patients)
    assert len({tuple(m) for m in measured}) == 1
    judge = all_exercises()[f"{part}_diagnosis"].judge
    assert judge(lambda: measured[0], patients[0])
    for wrong in [measured[1], {}, None, list(patients[0].fault_names)]:
        assert judge(lambda wrong=wrong: wrong, patients[0]).status == "failed"
    assert "`case`" in judge(lambda: measured[0]).message


def test_a_diagnosis_may_have_any_order_and_type_and_never_says_which_value_is_wrong():
    patient = deal("training", 1)
    (numbers, rows), judge = patient.data()[1].values(), all_exercises()["training_diagnosis"].judge
    assert judge(lambda: {"rows": np.float32(rows), "deliveries": np.array(numbers[::-1])}, patient)
    assert judge(lambda: {"rows": str(rows), "deliveries": set(numbers)}, patient)
    wrong = [{"rows": rows + 1, "deliveries": numbers}, {"rows": rows, "deliveries": numbers[1:]}]
    [message] = {judge(lambda answer=answer: answer, patient).message for answer in wrong}
    assert "not what is wrong" in message


@each_part
def test_the_learners_copy_gives_nothing_away(part):
    patient, lesson = deal(part, 7), all_parts()[part].patient
    copy, solved = lessons.learner_copy(lesson, False, seed=7), lessons.solved_copy(lesson, 7)
    text = "\n".join(cell.source for cell in copy.cells)
    for fault in patient.faults:
        assert (
            fault.complaint in text and f"`{fault.name}`" not in text and fault.hints[2] not in text
        )
        assert fault.hints[2] in tagged(solved, "causes")[0]
    assert not tagged(copy, "solved") and len(tagged(solved, "solved")) >= 3
    answers = [{}, {}]
    for namespace, notebook in zip(answers, (copy, solved), strict=True):
        define(tagged(notebook, "diagnosis")[0], namespace)
    assert answers[1][f"{part}_diagnosis"]() == patient.data()[1]
    with pytest.raises(NotImplementedError):
        answers[0][f"{part}_diagnosis"]()


@each_part
def test_adding_a_fault_changes_no_patient_that_is_held(part, monkeypatch):
    held = [deal(part, seed) for seed in range(20)]
    codes, scripts = [p.code(p.fault_names) for p in held], [script(p) for p in held[:3]]
    pipeline = pipeline_of(part)
    added = replace(next(f for f in pipeline.faults if f.edits), name="one-more", clashes=())
    more = replace(pipeline, faults=[added, *pipeline.faults])
    monkeypatch.setattr(f"clinic.parts.{part}.faults.PIPELINE", more)
    assert [deal(part, seed) for seed in range(20)] != held
    assert [held_patient(part, seed, code) for seed, code in enumerate(codes)] == held
    assert [script(patient) for patient in held[:3]] == scripts


def test_a_number_that_was_changed_by_hand_is_refused():
    patient = deal("windows", 1)
    with pytest.raises(ValueError, match="clinic patient windows . --seed 2"):
        Case("windows", 2, patient.code(patient.fault_names))


@each_released_part
def test_a_released_patient_keeps_its_faults_and_its_diagnosis_by_name(part):
    assert all(held_patient(part, seed).faults for seed in range(300))
    patient, _ = released_repair(part)
    judge, names = all_exercises()[f"{part}_diagnosis"].judge, patient.fault_names
    assert judge(lambda patient=0: [f" {name.upper()}" for name in names[::-1]], patient)
    assert not judge(lambda patient=0: [*names, "another"], patient)


@pytest.fixture
def with_a_stated_judge(monkeypatch):
    """A patient whose main function simply returns its symptoms."""
    pipeline = replace(pipeline_of("windows"), judge=lambda answer, plant: answer())
    monkeypatch.setattr("clinic.parts.windows.faults.PIPELINE", pipeline)
    return deal("windows", 1), patient_checks("windows", pipeline)[0]


def test_the_verdict_says_what_got_better_and_what_remains(with_a_stated_judge):
    patient, repair = with_a_stated_judge
    a, b = (fault.breaks for fault in patient.faults)
    assert repair.judge(lambda: {a: "One.", b: "Two."}, patient).message == "One. Two."
    assert repair.judge(lambda: {b: "Two."}, patient).message == "Two."
    half = repair.judge(lambda: {a: "", b: "Two."}, patient)
    assert half.message == f"Better: {a}. Still wrong: Two."
    assert repair.judge(lambda: {a: "", b: ""}, patient)


@pytest.mark.parametrize("mended", [False, True])
def test_hints_sharpen_and_come_first_for_what_is_not_mended(with_a_stated_judge, mended, capsys):
    patient, _ = with_a_stated_judge
    a, b = patient.faults
    namespace = {"case": case_of(patient), "backtest": lambda: {a.breaks: ""} if mended else 1 / 0}
    in_turn = [hint for pair in zip(a.hints, b.hints, strict=True) for hint in pair]
    for hint in [*([*b.hints, *a.hints] if mended else in_turn), "no more hints"]:
        exec("case.hint()", namespace)
        assert hint in capsys.readouterr().out


def test_the_cost_is_kept_back_until_the_repair_passes(with_a_stated_judge, capsys):
    case_of(with_a_stated_judge[0]).show_cost(lambda: 1 / 0)
    assert capsys.readouterr().out.startswith("Once your repair passes")


@pytest.mark.slow
@pytest.mark.parametrize(
    "patient",
    [p for part in PARTS for p in {p.fault_names[0]: p for p in covering_patients(part)}.values()],
    ids=lambda patient: f"{patient.part}-{patient.fault_names[0]}",
)
def test_the_solved_investigation_measures_what_was_planted(patient, monkeypatch, tmp_path):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    monkeypatch.setattr(lessons, "deal", lambda part, seed: patient)
    cells = lessons.solved_copy(all_parts()[patient.part].patient, patient.seed).cells
    namespace = {"__name__": "__main__"}
    for cell in (cell for cell in cells if cell.cell_type == "code"):
        define(cell.source, namespace)
        if lessons.has_tag(cell, "solved") and re.search(r"^found = ", cell.source, re.M):
            break
    assert all_exercises()[f"{patient.part}_diagnosis"].judge(lambda: namespace["found"], patient)


@each_part
def test_a_patient_has_no_solution_to_show(part):
    namespace = {}
    define(tagged(lessons.worked(all_parts()[part].patient), "diagnosis")[0], namespace)
    with pytest.raises(ValueError, match="hint"):
        check(namespace[f"{part}_diagnosis"], solution=True)


@each_part
def test_the_command_writes_a_patient_and_never_overwrites(part, tmp_path, capsys):
    assert main(["patient", part, str(tmp_path / "a"), "--seed", "7"]) == 0
    assert main(["patient", part, str(tmp_path / "b"), "--seed", "7", "--solved"]) == 0
    [sick], [solved] = (list((tmp_path / folder).iterdir()) for folder in "ab")
    patient = deal(part, 7)
    assert tagged(nbformat.read(sick, 4), "patient") == script(patient)
    assert tagged(nbformat.read(solved, 4), "patient") == script(patient, patient.fault_names)
    sick.write_text("my work")
    assert main(["patient", part, str(tmp_path / "a"), "--seed", "7"]) == 2
    assert sick.read_text() == "my work" and "left untouched" in capsys.readouterr().err


def test_an_unknown_part_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["patient", "sokoban", str(tmp_path / "out"), "--seed", "1"])
    assert "selfplay" in capsys.readouterr().err and not (tmp_path / "out").exists()
