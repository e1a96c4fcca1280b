"""A learner's view of a whole workspace, in the terminal and in lesson 00."""

import os
import re

import nbformat
import pytest

from clinic import lessons
from clinic.cli import main
from clinic.exercises import all_exercises
from clinic.exercises.solutions import checked_in
from clinic.grading import confinement, marking
from clinic.parts.start import progress
from tests.course.handing_in import START, WRONG, answered, write

TOTAL = len(all_exercises())
NUMBERED = {name[:2]: name for name in lessons.lesson_names()}


@pytest.fixture
def shown(tmp_path, monkeypatch):
    main(["init", str(tmp_path), "--no-tff"])
    monkeypatch.chdir(tmp_path)

    def shown():
        texts = []
        monkeypatch.setattr(progress, "display", lambda markdown: texts.append(markdown.data))
        progress.show_progress()
        return texts[0]

    return shown


def next_exercise(text):
    name, file, cell = re.search(r"Next: \[(\w+)\]\((\S+)#cell-id=(\S+) ", text).groups()
    [task] = [c for c in nbformat.read(file, 4).cells if c.id == cell]
    assert name in task.source
    return name


def test_a_new_workspace_points_to_the_first_exercise_and_runs_nothing(shown, monkeypatch):
    monkeypatch.delattr(marking, "run_jobs")
    assert f"**0 of {TOTAL} exercises pass.**" in (text := shown())
    assert next_exercise(text) == checked_in(START)[0] and "clinic update" not in text


@pytest.mark.parametrize(
    "saved, solved, following",
    [
        ("04 06", "", "06"),
        ("06 04 00", "04", "05"),
        ("06 04 05 14", "04 05 14", "06"),
        ("04 14", "14", "04"),
    ],
)
def test_next_is_in_the_part_that_was_saved_last(
    saved, solved, following, tmp_path, monkeypatch, capsys
):
    def run_jobs(worked, jobs, settings):
        for job in jobs:
            if any(set(job.verdicts) == set(checked_in(NUMBERED[n])) for n in solved.split()):
                job.verdicts.update({name: marking.Result(name, "passed") for name in job.verdicts})

    monkeypatch.setattr(marking, "run_jobs", run_jobs)
    for number in "00 01 04 05 06 14".split():
        copy = lessons.learner_copy(NUMBERED[number], tff=False)
        if number in saved:
            copy.cells.append(nbformat.v4.new_code_cell("1"))
        lessons.write_notebook(path := tmp_path / f"{number}.ipynb", copy)
        os.utime(path, (1000, 1000 + saved.find(number)))
    assert main(["progress", str(tmp_path)]) == 0
    assert capsys.readouterr().out.endswith(f"in {NUMBERED[following]}.\n")


@pytest.mark.slow
def test_it_checks_the_saved_answers_where_nothing_can_be_confined(shown, tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "why_unavailable", lambda: "This is not Linux.")
    names = checked_in(lesson := NUMBERED["04"])
    stub = f"def {names[1]}(*given): raise NotImplementedError"
    write(tmp_path, {f"{lesson}.ipynb": answered(lesson, **{names[1]: stub})})
    write(tmp_path, {f"{START}.ipynb": answered(START, majority_share=WRONG)})
    text = shown()
    assert f"**{len(names) - 1} of {TOTAL} exercises pass.**" in text
    assert re.findall(r'\[✗\]\(\S+ "(\w+)"', text) == ["majority_share"]
    assert next_exercise(text) == names[1]
