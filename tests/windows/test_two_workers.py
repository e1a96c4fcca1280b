"""The distributed example, run for real."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from examples import two_workers
from examples.two_workers import BATCH_SIZE, EPOCHS, LENGTH, ROWS


@pytest.mark.parametrize("flags", ["", "--isolated", "--worker 0 a b", "--isolated --worker 0 a b"])
def test_nothing_starts_without_a_private_network(monkeypatch, tmp_path, flags):
    monkeypatch.setenv("PATH", str(tmp_path))  # There is no `unshare` here.
    monkeypatch.setattr("psutil.net_if_stats", lambda: {"eth0": SimpleNamespace(isup=True)})
    monkeypatch.setattr(sys, "argv", ["two_workers.py", *flags.split()])
    for name in ("work", "launch", "switch_on_loopback"):
        monkeypatch.setattr(two_workers, name, lambda *_: pytest.fail("It started."))
    with pytest.raises(SystemExit, match="Not started"):
        two_workers.main()


@pytest.mark.slow
def test_between_them_the_workers_see_each_window_once_and_train_one_model():
    if not two_workers.can_isolate():
        pytest.skip("this system allows no network namespace")
    assert (ROWS - LENGTH) % BATCH_SIZE == 1  # One worker has a batch more than the other.
    command = [sys.executable, two_workers.__file__, "--json"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    first, second = map(json.loads, printed.splitlines())
    assert len(first["seen"]) == EPOCHS
    for mine, yours in zip(first["seen"], second["seen"], strict=True):
        assert sorted(mine + yours) == list(range(LENGTH, ROWS))
        assert len(mine) == len(yours) + 1
    assert first["seen"][0] != first["seen"][1]
    assert first["weights"] == second["weights"]
    assert first["losses"][-1] < first["losses"][0] / 100
