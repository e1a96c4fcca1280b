"""`clinic update`: a workspace from an earlier edition has a way forward, and loses nothing."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from clinic import editions, lessons
from clinic.cli import main
from clinic.exercises.solutions import first_edition, without_solution
from clinic.patients.dealing import PART_OF
from helpers._paths import ROOT

FIRST = "00_start_here.ipynb"


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ipynb")}


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ROOT / "tests/released/workspace.zip", tmp_path / "old")
    return tmp_path / "old"


def answer_with(path, name, *sources):
    notebook = nbformat.read(path, 4)
    [at] = [i for i, cell in enumerate(notebook.cells) if cell.source.startswith(f"def {name}")]
    notebook.cells[at : at + 1] = map(new_code_cell, sources)
    nbformat.write(notebook, path)


def test_a_released_workspace_gets_the_new_edition_with_every_answer(released, capsys):
    before = contents(released)
    assert main(["init", str(released)]) == 0
    said = capsys.readouterr().out
    assert "clinic update" in said and all(Path(name).stem in said for name in before)

    assert main(["update", str(released)]) == 0
    assert sorted(Path(name).stem for name in contents(released)) == lessons.lesson_names()
    for name, was in before.items():
        lesson = Path(name).stem
        kept = released / "earlier" / f"{lesson}_1.ipynb"
        assert kept.read_bytes() == was
        nbformat.validate(nbformat.read(released / name, 4))
        code = code_of(released / name)
        for exercise in first_edition(lesson):
            [answer] = [cell for cell in code_of(kept) if f"def {exercise}(" in cell]
            assert [cell for cell in code if f"def {exercise}(" in cell][-1] == answer
            assert any(cell.startswith(f"check({exercise}") for cell in code[code.index(answer) :])
        fresh = lessons.learner_copy(lesson, tff=False).cells
        assert {c.source for c in fresh if c.cell_type == "code" and "def " not in c.source} <= {
            *code
        }

    after = contents(released)
    capsys.readouterr()
    assert main(["init", str(released)]) == main(["update", str(released)]) == 0
    assert "Out of date" not in capsys.readouterr().out
    assert contents(released) == after and len(contents(released / "earlier")) == len(before)


def test_an_untouched_exercise_is_not_carried_over(released):
    for lesson, copy in editions.copies_in(released).items():
        for cell in copy.cells:
            for name, solved in first_edition(lesson).items():
                if f"def {name}(" in cell.source and cell.cell_type == "code":
                    cell.source = without_solution(solved)
        assert editions.answers(lesson, copy) == {}


def test_an_answer_brings_what_it_needs_and_no_scratch_work(released):
    answer_with(
        released / FIRST,
        "majority_share",
        "%config InlineBackend.figure_format = 'png'\nimport collections, functools\nTOP = [5]",
        "TOP.insert(0, 1)\ncollections.Counter(scratch)\nunused = 1 / 0",
        "this cell does not parse(",
        "@functools.cache\ndef most(x):\n  return collections.Counter(x).most_common(TOP[0])[-1]",
        " def majority_share(labels):\n    return most(tuple(labels))[1] / len(labels)  # é",
    )
    assert main(["update", str(released)]) == 0
    code = code_of(released / FIRST)
    [at] = [i for i, cell in enumerate(code) if "def majority_share" in cell]
    namespace = {}
    exec(f"{code[at - 1]}\n{code[at].lstrip()}", namespace)
    assert namespace["majority_share"]([3, 3, 3, 8]) == 0.75


def test_a_damaged_notebook_is_named_and_the_others_are_updated(released, capsys):
    (released / FIRST).write_text('{"cells": [')
    assert main(["update", str(released)]) == 0
    assert f"{FIRST} cannot be read" in capsys.readouterr().out
    assert (released / FIRST).read_text() == '{"cells": ['
    assert not editions.out_of_date(editions.copies_in(released))


@pytest.mark.parametrize("writes", [0, 1])
def test_a_full_disk_loses_nothing(released, monkeypatch, writes):
    main(["init", str(released)])
    before, write, left = contents(released), Path.write_bytes, iter(range(writes))

    def fill_up(path, data):
        if next(left, None) is None:
            write(path, data[:100])
            raise OSError("No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert main(["update", str(released)]) == 2
    assert contents(released) == before
    assert [p.read_bytes() for p in (released / "earlier").iterdir()] == [before[FIRST]] * writes


def test_each_workspace_has_its_own_patients_and_keeps_them(tmp_path):
    def seeds(folder):
        assert main(["init", str(tmp_path / folder)]) == 0
        return {editions.stamp(c)["seed"] for c in editions.copies_in(tmp_path / folder).values()}

    [first], [second], [third] = seeds("a"), seeds("b"), seeds("c")
    assert len({first, second, third}) > 1
    (tmp_path / "a" / f"{lessons.lesson_names()[-1]}.ipynb").unlink()
    assert seeds("a") == {first}


@pytest.mark.parametrize("lesson", [name for name in lessons.lesson_names() if name in PART_OF])
def test_a_repair_and_a_diagnosis_are_carried_over(lesson, tmp_path):
    copy = lessons.learner_copy(lesson, tff=False, seed=77)
    for cell in copy.cells:
        if lessons.has_tag(cell, "patient") or lessons.has_tag(cell, "diagnosis"):
            cell.source = re.sub("raise NotImplementedError  #", "return [] #", cell.source)
            cell.source += "\n# Mine."
    copy.metadata.clinic["edition"] = "earlier"
    nbformat.write(copy, path := tmp_path / f"{lesson}.ipynb")
    before = code_of(path)
    assert main(["update", str(tmp_path)]) == 0
    assert code_of(path) == before and code_of(tmp_path / f"earlier/{lesson}_1.ipynb") == before


@pytest.mark.slow
def test_progress_counts_the_new_copy_and_not_the_one_that_was_kept(released, capsys):
    assert main(["update", str(released)]) == 0
    for path in released.rglob("*.ipynb"):
        if not path.name.startswith("00"):
            path.unlink()
    assert main(["progress", str(released)]) == 0
    assert "[x] majority_share" in capsys.readouterr().out
    answer_with(released / FIRST, "majority_share", "def majority_share(labels):\n    return 2")
    assert main(["progress", str(released)]) == 0
    assert "[!] majority_share" in capsys.readouterr().out


def test_update_needs_a_workspace(tmp_path):
    assert main(["update", str(tmp_path)]) == 2
    assert not list(tmp_path.iterdir())
