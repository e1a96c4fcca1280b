"""Lesson 10's stored runs are those that today's lesson and today's trainer would make."""

import pytest

from clinic.parts.selfplay import stored_runs


def edit_cells(monkeypatch, old, new):
    cells = stored_runs.code_cells(stored_runs.LESSON, stored_runs.TAG)
    edited = [cell.replace(old, new) for cell in cells]
    assert edited != cells
    monkeypatch.setattr(stored_runs, "code_cells", lambda *_: edited)


def test_a_changed_fault_makes_them_stale(monkeypatch):
    edit_cells(monkeypatch, "1 - values", "values")
    with pytest.raises(ValueError, match="build_fault_curves"):
        stored_runs.load_runs()


def test_a_comment_does_not(monkeypatch):
    edit_cells(monkeypatch, "1 - values", "1 - values  # as an opponent sees it")
    assert len(stored_runs.load_runs()["negated value"]) == 3


@pytest.mark.slow
def test_the_trainer_still_begins_as_it_did():
    trainer, _ = stored_runs.run_cells()["new_run"](0)
    trainer.run_round()
    stored = stored_runs.load_runs()["healthy"][0]["second round"]
    metrics = trainer.run_round()
    assert {name: metrics[name] for name in stored} == pytest.approx(stored, rel=0.03)
