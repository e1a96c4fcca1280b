"""`clinic update` refreshes what a learner never touched, and keeps all else where it was."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from clinic import lessons
from clinic.cli import main
from clinic.copies import copies_in, is_out_of_date, read_copy, updated
from clinic.copies.merging import NEW_VERSION
from clinic.exercises.solutions import SOLUTION
from clinic.parts import all_parts, lesson_names, on_call_lessons
from clinic.patients import deal
from clinic.patients.dealing import held_patient
from tests.released.record import HERE, SEED

FIRST = "00_start_here.ipynb"
EXERCISE = "def f():\n    {}\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"


def reread(notebook, name="any.ipynb"):
    return read_copy(json.dumps(notebook).encode(), name)


def sources(notebook):
    return [cell.source for cell in notebook.cells]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ipynb")}


def released(commit, lesson):
    with zipfile.ZipFile(HERE / f"workspace_{commit}.zip") as workspace:
        return nbformat.reads(workspace.read(f"{lesson}.ipynb").decode(), 4)


def merge(before, learner, *editions):
    """The sources after updating, for lessons written as {id: source}."""
    with pytest.MonkeyPatch.context() as patch:

        def publish(cells):
            def worked(_):
                return new_notebook(cells=[new_code_cell(s, id=id) for id, s in cells.items()])

            patch.setattr(lessons, "worked", worked)

        publish(before)
        notebook = lessons.learner_copy("00_start_here", False)
        notebook.cells = [new_code_cell(source, id=id) for id, source in learner.items()]
        for edition in editions:
            publish(edition)
            notebook = updated(reread(notebook)).notebook
            assert not is_out_of_date(reread(notebook))
            assert len({cell.id for cell in notebook.cells}) == len(notebook.cells)
    return [source.replace(f"# {NEW_VERSION}\n\n", "new: ") for source in sources(notebook)]


ABC = dict(a="A", b="B", c="C")


@pytest.mark.parametrize(
    "learner, after, expected",
    [
        (ABC, dict(c="C", a="A2", d="D"), "C A2 D"),
        (dict(top="T", a="A", note="N", b="B", c="C"), dict(a="A2", d="D", c="C"), "T A2 N D C"),
        (dict(a="A", b="mine", c="C"), dict(a="A2", b="B", c="C"), "A2 mine C"),
        (dict(a="A", b="mine", c="C"), dict(a="A", b="B2", c="C"), "A new: B2 mine C"),
        (dict(a="A", b="mine", note="N", c="C"), dict(a="A", c="C"), "A mine N C"),
        (dict(a="A", c="C"), dict(a="A2", b="B", c="C"), "A2 C"),
        (dict(a="A", c="C"), dict(a="A", b="B2", c="C"), "A B2 C"),
        (dict(c="C", a="A", b="B"), dict(a="A", b="B", c="C2"), "C2 A B"),
        (dict(x="A", y="B", z="mine"), dict(a="A2", b="B", c="C"), "A2 B mine"),
        (dict(a="A", b="B", twin="B", c="C"), dict(a="A", b="B2", c="C"), "A B2 B C"),
    ],
    ids="untouched notes edit both-edit removed deleted deleted-changed moved new-ids twin".split(),
)
def test_a_merge(learner, after, expected):
    assert " ".join(merge(ABC, learner, after)) == expected


def test_a_new_version_stays_beside_an_edit_through_later_updates():
    editions = [ABC | {"b": "B2"}, ABC | {"b": "B2", "c": "C2"}, ABC | {"b": "B3"}]
    assert merge(ABC, ABC | {"b": "mine"}, *editions[:2]) == ["A", "new: B2", "mine", "C2"]
    assert merge(ABC, ABC | {"b": "mine"}, *editions) == ["A", "new: B3", "mine", "C"]


def test_a_new_version_that_the_learner_edited_is_theirs():
    learner = {"a": "A", "b-new": "edited", "b": "mine", "c": "C"}
    assert {"edited", "mine", "new: B2"} <= set(merge(ABC, learner, ABC | {"b": "B2"}))


@pytest.mark.parametrize("id", ["f", "another"])
@pytest.mark.parametrize("answer", ["def f(): return 1", "from mine import f", "f = max"])
def test_no_new_stub_replaces_an_answer(id, answer):
    before, after = ({"a": "A", "f": EXERCISE.format(doc)} for doc in ("'old'", "'new'"))
    assert merge(before, {"a": "A", id: answer}, after) == ["A", answer]


IDS = st.lists(st.sampled_from("abcdefg"), unique=True)


@given(IDS, IDS, IDS, IDS, IDS)
def test_whatever_both_sides_do_the_learners_cells_all_stay(before, held, edited, after, changed):
    learner = {id: f"mine {id}" if id in edited or id not in before else id for id in held}
    edition = {id: f"{id}2" if id in changed else id for id in after}
    result = merge({id: id for id in before}, learner, edition)
    mine = [source for source in learner.values() if source.startswith("mine")]
    assert sorted(source for source in result if source.startswith("mine")) == sorted(mine)
    assert not (set(before) - set(edition.values())) & set(result)


@pytest.mark.parametrize("commit", ["93823f9", "922eb7c"])
def test_a_released_workspace_gets_todays_lessons_with_every_answer(commit, tmp_path, capsys):
    shutil.unpack_archive(HERE / f"workspace_{commit}.zip", tmp_path)
    before = contents(tmp_path)
    assert main(["init", str(tmp_path)]) == 0
    assert (
        "clinic update" in capsys.readouterr().out and before.items() <= contents(tmp_path).items()
    )

    assert main(["update", str(tmp_path)]) == 0
    assert sorted(Path(name).stem for name in contents(tmp_path)) == lesson_names()
    for name, was in before.items():
        lesson, new = Path(name).stem, nbformat.read(tmp_path / name, 4)
        assert (tmp_path / "earlier" / f"{lesson}_1.ipynb").read_bytes() == was
        nbformat.validate(new)
        old = read_copy(was, name)
        answers = {cell.source for cell in old.notebook.cells if old.touched(cell)}
        assert answers and all(re.search("^def ", answer, re.M) for answer in answers)
        if lesson not in on_call_lessons():
            fresh = lessons.learner_copy(lesson, old.manifest.tff)
            asked = {c.id for c in lessons.worked(lesson).cells if SOLUTION.search(c.source)}
            today = lessons.relink(fresh, lesson_names()).cells
            assert [
                c.source for c in new.cells if c.source not in answers and c.id not in asked
            ] == [c.source for c in today if c.id not in asked]
        assert answers <= set(sources(new))

    after = contents(tmp_path)
    assert main(["update", str(tmp_path)]) == 0
    assert contents(tmp_path) == after and len(contents(tmp_path / "earlier")) == len(before)


@pytest.mark.parametrize("commit", ["93823f9", "922eb7c"])
def test_notes_and_edits_in_a_released_copy_stay_in_place(commit):
    old = released(commit, "06_fast_windows")
    old.cells[0].source += "\n\nMy own words."
    imports = next(cell for cell in old.cells if "import check" in cell.source)
    imports.source += "\nimport math as mine"
    answer = next(i for i, cell in enumerate(old.cells) if cell.source.startswith("check(")) - 1
    old.cells.insert(answer + 1, note := new_markdown_cell("Why does this work?"))
    new = updated(reread(old)).notebook
    by_id = {cell.id: cell.source for cell in new.cells}
    assert by_id[old.cells[0].id] == old.cells[0].source
    assert new.cells[new.cells.index(note) - 1] == old.cells[answer]
    assert by_id[imports.id].endswith("import math as mine")
    exec(
        "\n".join(re.findall(r"^from (?:helpers|clinic)(?!.backend).*", by_id[imports.id], re.M)),
        {},
    )


@pytest.mark.parametrize("part", ["federated", "hdf5", "windows", "selfplay"])
def test_a_released_patient_stays_as_it_was_dealt(part):
    old = released("922eb7c", all_parts()[part].patient)
    new = updated(reread(old))
    assert new.manifest.patient == held_patient(part, SEED)
    for tag in [*lessons.PATIENT_TAGS, "diagnoses", "solved"]:
        before, after = (
            [c for c in n.cells if lessons.has_tag(c, tag)] for n in (old, new.notebook)
        )
        assert before == after
    checks = re.findall(r"^check\((\w+)", "\n".join(sources(new.notebook)), re.M)
    assert len(checks) == len(set(checks)) and checks[-1] == f"{part}_diagnosis"


@pytest.mark.parametrize("lesson", ["01_random_client_sampling", "15_on_call_windows"])
def test_a_copy_whose_metadata_and_ids_were_stripped_is_recognised(lesson):
    copy = lessons.relink(lessons.learner_copy(lesson, False, False, seed=5), [])
    copy.metadata.clear()
    for cell in copy.cells:
        del cell["id"]
    read = reread(copy, "Untitled.ipynb")
    assert read.manifest.lesson == lesson
    assert read.manifest.patient == (deal("windows", 5) if "on_call" in lesson else None)
    assert not [c for c in read.notebook.cells if read.touched(c) and not c.metadata.get("tags")]
    assert len(updated(read).notebook.cells) == len(copy.cells)


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"cells": [', "cut short"),
        ("[1]", "form of a notebook"),
        ('{"cells": [{"cell_type": "code", "source": 3}]}', "form of a notebook"),
        ('{"cells": [], "metadata": {"clinic": {"format": 1}}}', "form of a notebook"),
        ('{"cells": [], "metadata": {"clinic": {"format": 2}}}', "newer version"),
    ],
)
def test_a_damaged_notebook_is_named_and_left_alone(text, cause, tmp_path, capsys):
    (tmp_path / FIRST).write_text(text)
    assert not copies_in(tmp_path)
    assert re.search(f"{FIRST} cannot be read.*{cause}", capsys.readouterr().out)


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    main(["init", str(tmp_path)])
    nbformat.write(released("93823f9", "00_start_here"), tmp_path / FIRST)
    before, write = contents(tmp_path), Path.write_bytes

    def fill_up(path, data):
        write(path, data if path.parent.name == "earlier" else data[:100])
        if path.parent.name != "earlier":
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert main(["update", str(tmp_path)]) == 2
    assert contents(tmp_path) == before


def test_a_workspace_keeps_its_seed_and_a_notebook_of_ones_own_is_not_touched(tmp_path):
    def seeds():
        assert main(["init", str(tmp_path)]) == 0
        return {copy.manifest.seed for copy in copies_in(tmp_path).values()}

    [seed] = seeds()
    (tmp_path / f"{lesson_names()[-1]}.ipynb").unlink()
    mine = new_notebook(cells=[new_code_cell("def majority_share(labels): ...")])
    nbformat.write(mine, tmp_path / "scratch.ipynb")
    assert seeds() - {None} == {seed}
    assert main(["update", str(tmp_path)]) == 0
    assert nbformat.read(tmp_path / "scratch.ipynb", 4) == mine


def test_update_needs_a_workspace(tmp_path):
    assert main(["update", str(tmp_path)]) == 2
    assert not list(tmp_path.iterdir())
