"""What holds for every part's patients. Their behaviour is tested a part at a time, beside this."""

import ast
import re
import subprocess
import sys

import nbformat
import pytest

from clinic import lessons
from clinic.cli import main
from clinic.exercises import all_exercises, check
from clinic.exercises.solutions import define
from clinic.patients import Case
from clinic.patients.bedside import definitions, script, site_of
from clinic.patients.dealing import LESSONS, admit, deal, hands, infected, ward
from tests.patients.wards import repair_of

each_part = pytest.mark.parametrize("part", LESSONS)


def tagged(notebook, tag):
    return [cell.source for cell in notebook.cells if lessons.has_tag(cell, tag)]


@each_part
def test_the_script_is_an_ordinary_one(part):
    source = "\n\n".join(script(part))
    assert 50 <= len([line for line in source.splitlines() if line.strip()]) <= 120
    assert set(re.findall(r"^\s*(?:from|import) ((?:helpers|clinic)\S*)", source, re.M)) <= {
        "helpers.data",
        "helpers.backend",
    }


@each_part
def test_every_fault_is_a_small_edit_with_no_comment_to_mark_it(part):
    source = "\n\n".join(script(part))
    assert len(ward(part).FAULTS) >= 6
    for fault in ward(part).FAULTS:
        for healthy, broken in fault.edits.items():
            assert source.count(healthy) == 1 and broken.count("#") <= healthy.count("#"), fault
        new = set(infected(source, [fault]).splitlines()) - set(source.splitlines())
        assert len(new) <= 3, fault


@each_part
def test_faults_that_are_dealt_together_both_take_hold(part):
    source = "\n\n".join(script(part))
    for hand in hands(part):
        assert infected(source, hand) == infected(source, hand[::-1])
        assert all(infected(source, hand) != infected(source, [f]) for f in hand[1:])
        ast.parse(infected(source, hand))


@each_part
def test_no_fault_stands_out_by_its_formatting(part, tmp_path):
    for fault in ward(part).FAULTS:
        source = "\n\n\n".join(script(part, [fault])[:-1])
        functions = [n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef)]
        text = "\n\n\n".join(ast.get_source_segment(source, node) for node in functions)
        (tmp_path / f"{fault.name}.py").write_text(text + "\n")
    command = [sys.executable, "-m", "ruff", "format", "--diff", "--line-length=100", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout


@each_part
def test_seeds_deal_every_hand(part):
    dealt = {tuple(fault.name for fault in deal(part, seed)) for seed in range(500)}
    assert len(dealt) == len(hands(part)) >= 15


@each_part
def test_the_worked_lesson_is_patient_0_solved(part):
    worked, solved = lessons.worked(LESSONS[part]), lessons.worked(LESSONS[part])
    admit(solved, part, 0, solved=True)
    assert [c.source for c in worked.cells] == [c.source for c in solved.cells]
    assert all(len(tagged(worked, tag)) == 1 for tag in ("complaint", "case", "diagnosis"))


@each_part
def test_the_list_of_diagnoses_has_every_fault_and_some_that_no_patient_has(part):
    [text] = tagged(lessons.worked(LESSONS[part]), "diagnoses")
    listed = re.findall(r"^\| `([a-z-]+)` \|", text, re.M)
    assert listed == sorted(listed)
    assert len(set(listed) - {f.name for f in ward(part).FAULTS}) >= 3
    assert {f.name for f in ward(part).FAULTS} <= set(listed)


@each_part
def test_only_the_whole_diagnosis_of_ones_own_patient_passes(part):
    seed = next(seed for seed in range(99) if len(deal(part, seed)) == 2)
    other = next(n for n in range(99) if deal(part, n) != deal(part, seed))
    a, b = (fault.name for fault in deal(part, seed))
    judge = all_exercises()[f"{part}_diagnosis"].judge
    assert judge(lambda patient=seed: [a, b]) and judge(lambda patient=seed: (b.upper(), f" {a}"))
    assert not judge(lambda patient=other: [a, b])
    assert "`patient=`" in judge(lambda: [a, b]).message
    for wrong in ([a], a, [], None, [fault.name for fault in ward(part).FAULTS]):
        result = judge(lambda patient=seed, wrong=wrong: wrong)
        assert not result and a not in result.message and b not in result.message


@pytest.mark.slow
@each_part
def test_hints_come_one_at_a_time_and_first_for_what_is_not_yet_mended(part, capsys):
    def functions(seed):
        return [site_of(part, fault, ())[0] for fault in deal(part, seed)]

    seed = next(seed for seed in range(99) if len(set(functions(seed))) == 2)
    first, second = deal(part, seed)
    for left, expected in [([first, second], first), ([second], second)]:
        namespace = definitions(part, left) | {"case": Case(part, seed)}
        said = []
        for _ in range(7):
            exec("case.hint()", namespace)
            said.append(capsys.readouterr().out)
        function, source, line = site_of(part, expected, [expected])
        assert expected.experiment in said[0] and line not in said[0] + said[1]
        assert function in said[1] and line in said[2] and line in source
        assert "no more hints" in said[6]


@pytest.mark.parametrize("rewritten", ["def {}(): ...", "{} = max"])
def test_a_function_rewritten_without_source_still_gets_a_hint(rewritten, capsys):
    part = "windows"
    seed = next(s for s in range(99) if len({site_of(part, f, ())[0] for f in deal(part, s)}) == 2)
    first, second = deal(part, seed)
    namespace = definitions(part, [first, second]) | {"case": Case(part, seed)}
    exec(rewritten.format(site_of(part, first, ())[0]), namespace)
    exec("case.hint()", namespace)
    assert second.experiment in capsys.readouterr().out


@pytest.mark.slow
@each_part
def test_the_cost_is_kept_back_until_the_repair_passes(part, capsys):
    Case(part, 1).show_cost(definitions(part, deal(part, 1))[repair_of(part).name])
    assert capsys.readouterr().out.startswith("Once your repair passes")


@each_part
def test_a_patient_has_no_solution_to_show(part):
    namespace = {}
    define(tagged(lessons.worked(LESSONS[part]), "diagnosis")[0], namespace)
    with pytest.raises(ValueError, match="hint"):
        check(namespace[f"{part}_diagnosis"], solution=True)


@each_part
def test_the_command_writes_a_patient_and_never_overwrites(part, tmp_path, capsys):
    assert main(["patient", part, str(tmp_path / "a"), "--seed", "7"]) == 0
    assert main(["patient", part, str(tmp_path / "b"), "--seed", "7", "--solved"]) == 0
    [sick], [solved] = (list((tmp_path / folder).iterdir()) for folder in "ab")
    assert tagged(nbformat.read(sick, 4), "patient") == script(part, deal(part, 7)) != script(part)
    assert tagged(nbformat.read(solved, 4), "patient") == script(part)
    for fault in deal(part, 7):
        assert fault.name in tagged(nbformat.read(solved, 4), "diagnosis")[0]
        assert fault.name not in tagged(nbformat.read(sick, 4), "diagnosis")[0]
        assert fault.complaint in tagged(nbformat.read(sick, 4), "complaint")[0]
    sick.write_text("my work")
    assert main(["patient", part, str(tmp_path / "a"), "--seed", "7"]) == 2
    assert sick.read_text() == "my work" and "left untouched" in capsys.readouterr().err


def test_an_unknown_part_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["patient", "sokoban", str(tmp_path / "out"), "--seed", "1"])
    assert "selfplay" in capsys.readouterr().err and not (tmp_path / "out").exists()
