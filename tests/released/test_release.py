"""The files that a released version stored still open whole. tests/course has the workspaces."""

import json
import shutil

import numpy as np
import pytest

from clinic.cli import main
from tests.released.record import HERE


def test_an_hdf5_file_opens_whole():
    from helpers.hdf5 import audit, open_clients

    rng, sizes = np.random.default_rng(0), {"00": 5, "01": 2, "é": 7}
    written = {
        name: {"x": rng.random((size, 3), np.float32), "y": rng.integers(4, size=size)}
        for name, size in sizes.items()
    }
    with open_clients(HERE / "clients.h5") as stored:
        np.testing.assert_equal({name: dict(stored[name]) for name in stored}, written)
    assert audit(HERE / "clients.h5").clients == sizes


def test_an_agent_has_the_opinion_that_it_had():
    from helpers.sokoban import load_agent, parse_level

    level = parse_level("######\n#@$ .#\n# $ .#\n#    #\n######")
    policy, value = load_agent(HERE / "agent.npz").evaluate(level)
    recorded = json.loads((HERE / "opinion.json").read_text())
    assert [*policy.values(), value] == pytest.approx(recorded, abs=1e-5)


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
    assert main(["sokoban", "train", "--out", str(tmp_path), "--rounds", "3"]) == 0
    rounds = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert len(rounds) == 3 and rounds[:2] == before["history"]
