"""Programs written against commit 93823f9, and the files that it stored, keep working."""

import csv
import inspect
import json
import shutil
import zipfile

import nbformat
import numpy as np
import pytest

from helpers.plotting import RED
from tests.released.record import HERE, LEVEL, clients, members, options, parameters, resolve


def recorded(part):
    # A default colour is "the course's red", whatever its shade.
    return json.loads((HERE / f"{part}.json").read_text().replace("#D55E00", RED))


def clinic(*arguments):
    return resolve("helpers.cli.main")([str(argument) for argument in arguments])


def assert_takes_the_same_calls(old, new):
    by_position = [p[0] for p in old if p[1].startswith("POSITIONAL")]
    assert [p[0] for p in new if p[1].startswith("POSITIONAL")][: len(by_position)] == by_position
    defaults = {name: default for name, _, default in new}
    for name, _, default in old:
        assert name in defaults
        assert default in ("required", defaults[name]), name
    added = [p for p in new if p[0] not in {name for name, _, _ in old}]
    assert not [p for p in added if p[2] == "required" and not p[1].startswith("VAR")]


@pytest.mark.parametrize("name, old", recorded("names").items(), ids=recorded("names"))
def test_a_name_is_there_and_takes_the_same_calls(name, old):
    path, _, member = name.partition(":")
    value = resolve(path)
    if member:
        assert inspect.isclass(value) and member in members(value)
    if old is not None:
        assert_takes_the_same_calls(old, members(value)[member] if member else parameters(value))


@pytest.mark.parametrize(
    "changed",
    [
        lambda b, a, c=1: 0,
        lambda a, b: 0,
        lambda a, b, c: 0,
        lambda a, b, c=2: 0,
        lambda a, b, *, c=1: 0,
        lambda a, b, c=1, *, d: 0,
    ],
)
def test_the_guard_notices_a_changed_signature(changed):
    with pytest.raises(AssertionError):
        assert_takes_the_same_calls(parameters(lambda a, b, c=1: 0), parameters(changed))


@pytest.mark.parametrize("command, old", recorded("commands").items(), ids=recorded("commands"))
def test_a_command_takes_the_same_options(command, old):
    new = options(command)
    assert {name: new.get(name) for name in old} == old
    assert not [name for name, (_, required, _) in new.items() if required and name not in old]


def test_an_hdf5_file_opens_whole():
    from helpers.hdf5 import audit, open_clients

    with open_clients(HERE / "clients.h5") as stored:
        np.testing.assert_equal({name: dict(stored[name]) for name in stored}, clients())
    assert audit(HERE / "clients.h5").clients == {"00": 5, "01": 2, "é": 7}


def test_an_agent_has_the_opinion_that_it_had():
    from helpers.sokoban import load_agent, parse_level

    policy, value = load_agent(HERE / "agent.npz").evaluate(parse_level(LEVEL))
    assert [*policy.values(), value] == pytest.approx(recorded("opinion"), abs=1e-5)


@pytest.mark.slow
def test_a_checkpoint_opens_whole_and_its_run_goes_on(tmp_path):
    from helpers.sokoban import Trainer

    Trainer.load(HERE / "checkpoint.npz").save(tmp_path / "again.npz")
    with np.load(HERE / "checkpoint.npz") as old, np.load(tmp_path / "again.npz") as new:
        for name in set(old) - {"progress", "version"}:
            np.testing.assert_array_equal(new[name], old[name], name)
        before, after = (json.loads(str(archive["progress"])) for archive in (old, new))
    assert {key: after[key] for key in before} == before

    shutil.copy(HERE / "checkpoint.npz", tmp_path)
    assert clinic("sokoban", "train", "--out", tmp_path, "--rounds", 3) == 0
    rounds = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert len(rounds) == 3 and rounds[:2] == before["history"]


@pytest.fixture
def workspace(tmp_path):
    shutil.unpack_archive(HERE / "workspace.zip", tmp_path / "class" / "ada")
    return tmp_path / "class" / "ada"


@pytest.mark.slow
def test_a_solved_workspace_keeps_its_files_and_its_marks(workspace, tmp_path):
    assert clinic("grade", workspace.parent, "--out", tmp_path / "grades.csv") == 0
    with open(tmp_path / "grades.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {r["exercise"]: [r["lesson"], int(r["points"])] for r in rows} == recorded("exercises")
    assert all(row["points"] == row["max_points"] for row in rows)

    before = {path: path.read_bytes() for path in workspace.iterdir()}
    assert clinic("init", workspace) == 0
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.released_lessons
@pytest.mark.parametrize("name", zipfile.ZipFile(HERE / "workspace.zip").namelist())
def test_a_released_lesson_runs_and_its_checks_pass(workspace, name):
    from clinic.store import execute

    lesson = nbformat.read(workspace / name, 4)
    execute(lesson)
    checks = [cell for cell in lesson.cells if cell.source.startswith("check(")]
    assert checks and all(": passed" in str(cell.outputs) for cell in checks)
