"""`clinic init`, `handout` and `doctor`, and the copies that they write."""

import os
import platform
import re
import shutil
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from clinic import health, lessons, workspace
from clinic.cli import main
from clinic.exercises.solutions import SOLUTION
from clinic.parts import on_call_lessons
from clinic.store import execute
from helpers._paths import DATA, NOTEBOOKS
from scripts import install

each_lesson = pytest.mark.parametrize("lesson", lessons.lesson_names())


def text_of(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


def test_init_writes_what_is_missing_and_touches_nothing_else(tmp_path):
    folder = tmp_path / "mon cours d'été"
    assert main(["init", str(folder)]) == 0
    first, second, *_ = sorted(folder.iterdir())
    first.write_text("my work")
    second.unlink()
    assert main(["init", str(folder)]) == 0
    assert first.read_text() == "my work"
    assert sorted(path.stem for path in folder.iterdir()) == lessons.lesson_names()


def test_init_refuses_a_file_and_the_worked_lessons(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["init", str(tmp_path / "file")]) == 2
    assert main(["init", str(NOTEBOOKS)]) == 2
    assert "holds the worked lessons" in capsys.readouterr().err


@each_lesson
@pytest.mark.parametrize("tff", [True, False])
def test_a_copy_has_no_solutions_or_outputs(lesson, tff):
    copy = lessons.learner_copy(lesson, tff)
    nbformat.validate(copy)
    solutions = [match["body"] for match in SOLUTION.finditer(text_of(lessons.worked(lesson)))]
    assert text_of(copy).count("raise NotImplementedError  #") == len(solutions) > 0
    assert not [body for body in solutions if body in text_of(copy)]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in copy.cells)


def test_without_tff_its_cells_become_text_with_their_output():
    lesson = "01_random_client_sampling"
    with_tff, without = (lessons.learner_copy(lesson, tff) for tff in (True, False))
    assert "clinic init --no-tff" in text_of(with_tff)
    assert "clinic init --tff" in text_of(without)
    by_id = {cell.id: cell for cell in without.cells}
    tagged = [c for c in lessons.worked(lesson).cells if lessons.has_tag(c, "needs-tff")]
    assert tagged
    for cell in tagged:
        text = by_id[cell.id]
        assert text.cell_type == "markdown" and cell.source in text.source
        assert all(output.get("text", "").strip() in text.source for output in cell.outputs)


def test_cells_that_give_the_answer_are_folded_and_no_others(tmp_path):
    reveal = {"tags": ["reveal"]}
    cells = [
        new_markdown_cell("**Predict:** how many?"),
        new_code_cell("count = 6 * 7"),
        new_code_cell("assert count == 42", metadata=reveal),
        new_markdown_cell("## It is 42\nSee:\n```python\n# a comment\n```", metadata=reveal),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "own.ipynb")
    copy = lessons.learner_copy(tmp_path / "own.ipynb", tff=False)
    nbformat.validate(copy)
    question, taught, claim, answer = copy.cells
    assert [question, taught] == cells[:2]
    assert claim.metadata.jupyter.source_hidden
    assert claim.source.splitlines() == [lessons.FOLDED_CODE, "assert count == 42"]
    assert answer.source.startswith("<details><summary>") and answer.source.endswith("</details>")
    assert "**It is 42**\n\nSee:\n```python\n# a comment\n```" in answer.source


@pytest.mark.parametrize("command", [["init"], ["handout", "--lessons", "0", "7"]], ids=" ".join)
def test_no_link_in_a_copy_is_dead(command, tmp_path):
    assert main([command[0], str(tmp_path), *command[1:]]) == 0
    links = [
        (path.parent / link)
        for path in tmp_path.rglob("*.ipynb")
        for link in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", text_of(nbformat.read(path, 4)))
    ]
    assert links and not [link for link in links if not link.exists()]


@each_lesson
def test_a_link_to_a_heading_finds_it_in_the_copy(lesson):
    prose = [c.source for c in lessons.learner_copy(lesson, False).cells if "outputs" not in c]
    headings = re.findall(r"^#+ (.*)", "\n".join(prose), re.M)
    linked = set(re.findall(r"\]\(#([^)]+)\)", "\n".join(prose)))
    assert headings and linked <= {heading.replace(" ", "-") for heading in headings}


def test_a_handout_holds_the_chosen_lessons(tmp_path):
    assert main(["handout", str(tmp_path), "--lessons", "0", "01", "--solutions"]) == 0
    names = [f"{name}.ipynb" for name in lessons.lesson_names()[:2]]
    assert sorted(p.name for p in tmp_path.glob("*.ipynb")) == names
    assert sorted(p.name for p in tmp_path.glob("solutions/*")) == names
    assert "needs-tff" not in (tmp_path / names[1]).read_text("utf-8")
    assert main(["handout", str(tmp_path), "--no-solutions"]) == 2


def test_a_handout_can_leave_the_solutions_out(tmp_path):
    assert main(["handout", str(tmp_path), "--no-solutions"]) == 0
    for path in tmp_path.iterdir():
        assert not re.search("solution=True|BEGIN SOLUTION", path.read_text("utf-8"))


def test_an_unknown_lesson_is_refused(tmp_path, capsys):
    assert main(["handout", str(tmp_path / "out"), "--lessons", "06,42"]) == 2
    assert "no lesson '42'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_doctor_names_what_is_broken_and_the_remedy(tmp_path, monkeypatch, capsys):
    shutil.copytree(DATA, tmp_path / "data")
    (tmp_path / "data" / "digits.npz").write_bytes(b"cut short")
    monkeypatch.setattr(health, "DATA", tmp_path / "data")
    monkeypatch.setattr(health.metadata, "requires", lambda name: ["numpy>=999", "h5py"])
    monkeypatch.setattr(health, "TRY_TENSORFLOW", "raise ImportError('no AVX')")
    monkeypatch.setattr(health, "tff_fits", lambda: True)
    monkeypatch.setattr(health, "find_spec", lambda name: None)
    assert main(["doctor"]) == 1
    report = capsys.readouterr().out
    assert "Missing packages: numpy>=999\n" in report
    assert "changed data: digits.npz\n" in report
    assert "TensorFlow does not run: ImportError: no AVX" in report
    assert "pip install --no-deps tensorflow-federated==0.87.0" in report


@pytest.mark.slow
@pytest.mark.parametrize("lesson", ["00_start_here", *on_call_lessons()])
def test_run_all_works_on_an_untouched_copy(lesson):
    """`--run-copies` shows the same for the other lessons, under nbval."""
    copy = lessons.learner_copy(lesson, tff=False)
    execute(copy)
    checks = [cell for cell in copy.cells if cell.source.startswith("check(")]
    verdicts = [re.search(r": (passed|failed|not attempted)", str(c.outputs))[1] for c in checks]
    assert verdicts.count("failed") == ("on_call" in lesson) and "passed" not in verdicts != []
    assert not [o for c in copy.cells for o in c.get("outputs", []) if o.get("name") == "stderr"]


@pytest.mark.parametrize("inside", [".", "notes"])
def test_init_inside_a_workspace_means_that_workspace(inside, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 0
    (tmp_path / "workspace" / "notes").mkdir()
    (tmp_path / "workspace" / "00_start_here.ipynb").unlink()
    monkeypatch.chdir(tmp_path / "workspace" / inside)
    assert main(["init"]) == 0
    assert {path.parent for path in tmp_path.rglob("*.ipynb")} == {tmp_path / "workspace"}
    assert (tmp_path / "workspace" / "00_start_here.ipynb").exists()


def test_the_doctor_lets_a_hosted_jupyter_keep_its_own_packages(monkeypatch):
    monkeypatch.setattr(health.metadata, "requires", lambda name: ["tensorflow>=99", "numpy"])
    assert health._packages().state == "note"
    assert "tensorflow>=99" in health._packages().remedy


def test_on_windows_the_doctor_names_the_usual_causes(monkeypatch):
    monkeypatch.setattr(health, "_attempt", lambda code: (False, "ImportError: DLL load failed"))
    monkeypatch.setattr(health, "sys", SimpleNamespace(platform="win32", executable="py.exe"))
    assert re.search(r"Visual C\+\+.*long paths", health._tensorflow().remedy)


@pytest.mark.parametrize(
    "python, machine, libc, fits",
    [
        ((3, 11), "x86_64", ("glibc", "2.31"), True),
        ((3, 11), "x86_64", ("glibc", "2.100"), True),
        ((3, 11), "x86_64", ("glibc", "2.28"), False),
        ((3, 11), "x86_64", ("glibc", "2.5"), False),
        ((3, 11), "x86_64", ("", ""), False),
        ((3, 11), "aarch64", ("glibc", "2.36"), False),
        ((3, 12), "x86_64", ("glibc", "2.36"), False),
    ],
)
def test_tff_is_installed_only_where_it_runs(python, machine, libc, fits, tmp_path, monkeypatch):
    commands = []
    for module in (install, health):
        monkeypatch.setattr(module, "sys", SimpleNamespace(version_info=python))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: libc)
    monkeypatch.setattr(install.venv, "create", lambda *given, **options: None)
    done = SimpleNamespace(returncode=0)
    monkeypatch.setattr(install.subprocess, "run", lambda pip, cwd: commands.extend(pip) or done)
    install.install(tmp_path)
    assert "requirements.txt" in commands
    assert (set(health.TFF_WHEELS) <= set(commands)) == health.tff_fits() == fits


@pytest.mark.parametrize(
    "words, folder, passed_on",
    [
        ("-y mydir", "mydir", "-y"),
        ("mydir --no-browser --ServerApp.token=a", "mydir", "--no-browser --ServerApp.token=a"),
        ("--ip 127.0.0.1 --debug mydir", "mydir", "--ip=127.0.0.1 --debug"),
        ("--ip 127.0.0.1 --port 9", "workspace", "--ip=127.0.0.1"),
        ("--ServerApp.token a mydir", "mydir", "--ServerApp.token=a"),
        ("--ServerApp.token a", "workspace", "--ServerApp.token=a"),
    ],
)
def test_lab_tells_its_folder_from_jupyters_options(
    words, folder, passed_on, tmp_path, monkeypatch
):
    served = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workspace, "init", lambda args: 0)
    monkeypatch.setattr("clinic.jupyter.server.serve", lambda *given: served.extend(given))
    assert main(["lab", *words.split()]) == 0
    assert (served[0].name, served[3]) == (folder, passed_on.split())


def test_lab_opens_the_notebook_that_was_worked_on_last(tmp_path):
    main(["init", str(tmp_path)])
    main(["patient", "windows", str(tmp_path), "--seed", "3"])
    assert workspace.place(tmp_path) == "00_start_here.ipynb"
    for age, name in enumerate(["06_fast_windows.ipynb", "15_on_call_windows_3.ipynb"]):
        notebook = nbformat.read(tmp_path / name, 4)
        next(cell for cell in notebook.cells if cell.cell_type == "code").execution_count = 1
        nbformat.write(notebook, tmp_path / name)
        os.utime(tmp_path / name, (age, age))
        assert workspace.place(tmp_path) == name
