import contextlib
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from clinic.exercises import assert_passes, call, check, checking, exercise, is_yours
from clinic.exercises.calls import same
from clinic.parts import all_parts
from clinic.store import execute


def test_a_failure_shows_the_smallest_input_expected_and_got():
    def majority_share(labels):
        return "<b>half</b>"

    result = check(majority_share)
    assert not result
    assert result.details == {
        "input": "labels=array([4, 7, 7])",
        "expected": "0.666667",
        "got": "'<b>half</b>'",
    }
    assert "<b>half" not in result._repr_html_()


def test_an_error_is_shown_with_its_line():
    def majority_share(labels):
        return labels[99]

    result = check(majority_share)
    assert "IndexError" in result.message
    assert result.details["at"] == "return labels[99]"


def test_an_endless_loop_is_stopped_even_if_it_swallows_the_first_try(monkeypatch):
    def majority_share(labels):
        with contextlib.suppress(BaseException):
            while True:
                pass
        while True:
            pass

    monkeypatch.setattr(checking, "CPU_SECONDS", 0.1)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a job in the background
    try:
        assert "loop never end" in check(majority_share).message
    finally:
        signal.signal(signal.SIGINT, handler)


def test_an_answer_counts_under_the_name_it_was_given():
    cell = "majority_share = lambda y: np.bincount(y).max() / len(y); r = check(majority_share)"
    namespace = {"np": np, "check": check}
    exec(cell, namespace)
    assert namespace["r"]


@pytest.mark.parametrize("mistake", [0.75, "majority_share", len])
def test_check_says_what_it_takes(mistake):
    with pytest.raises(ValueError, match="the function itself"):
        check(mistake)


def test_the_solution_is_shown_on_request(monkeypatch):
    def majority_share(labels):
        raise NotImplementedError

    shown = []
    monkeypatch.setattr("IPython.display.display", shown.append)
    check(majority_share)
    assert not shown
    assert check(majority_share, solution=True).status == "not attempted"
    assert "bincount" in shown[0].data and "SOLUTION" not in shown[0].data


def test_an_answer_works_on_copies():
    weights = {"w": [np.zeros(2)]}
    assert call(lambda given: given["w"][0].fill(1), weights=weights).changed_its_input
    assert not call(len, weights=weights).changed_its_input
    assert not weights["w"][0].any()


@pytest.mark.parametrize(
    "got, expected, verdict",
    [
        ((1, 2), np.array([1.0, 2.0]), True),
        (np.float32(0.1), 0.1, True),
        (np.array(3), 3, True),
        ([[1], [2]], np.array([1, 2]), False),
        (np.array([3]), 3, False),
        ("ab", ["a", "b"], False),
        (None, 0.0, False),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        (float("nan"), 1.0, False),
    ],
)
def test_what_counts_as_the_same(got, expected, verdict):
    assert same(got, expected) is verdict


RIGHT = "def majority_share(labels):\n    return np.bincount(labels).max() / len(labels)"
WRONG = "def majority_share(labels):\n    return -1"
STUB = "def majority_share(labels):\n    raise NotImplementedError"


def notebook_after(*cells):
    namespace = {"np": np, "check": check, "assert_passes": assert_passes}
    for cell in cells:
        exec(cell, namespace)
    return namespace


def test_a_lesson_goes_on_with_an_answer_that_passes():
    ran = notebook_after(RIGHT, "mine = majority_share", "said = check(majority_share, use=True)")
    assert ran["majority_share"] is ran["mine"] and is_yours(ran["majority_share"])
    assert ran["said"] and "solution" not in repr(ran["said"])


@pytest.mark.parametrize("answer, status", [(WRONG, "failed"), (STUB, "not attempted")])
def test_the_solution_stands_in_and_earns_nothing(answer, status):
    ran = notebook_after(answer, *["said = check(majority_share, use=True)"] * 2)
    assert ran["majority_share"](np.array([1, 1, 1, 2])) == 0.75
    assert not is_yours(ran["majority_share"])
    assert ran["said"].status == status and "the course's solution" in repr(ran["said"])
    with pytest.raises(AssertionError, match=status):
        assert_passes("majority_share", ran["majority_share"])


def test_a_recursive_answer_does_not_find_the_stand_in():
    endless = "def majority_share(y):\n    return majority_share(y)"
    assert not notebook_after(endless, *["said = check(majority_share, use=True)"] * 2)["said"]


def test_an_answer_cannot_call_its_stand_in():
    wrapper = "def majority_share(labels, solution=majority_share):\n    return solution(labels)"
    ran = notebook_after(
        STUB, "check(majority_share, use=True)", wrapper, "s = check(majority_share)"
    )
    assert "only stands in" in ran["s"].message
    assert ran["majority_share"](np.array([1, 1, 1, 2])) == 0.75


def test_a_plain_check_leaves_a_wrong_answer_in_place():
    assert notebook_after(WRONG, "check(majority_share)")["majority_share"]([1]) == -1


def test_under_nbgrader_a_wrong_answer_fails_its_own_cell_alone():
    ran = notebook_after(WRONG)
    with pytest.raises(AssertionError):
        exec('assert_passes("majority_share", majority_share, use=True)', ran)
    assert ran["majority_share"](np.array([1, 1, 1, 2])) == 0.75


def test_waiting_does_not_count_against_an_answer(monkeypatch):
    def majority_share(labels):
        time.sleep(0.3)
        return np.bincount(labels).max() / len(labels)

    monkeypatch.setattr(checking, "CPU_SECONDS", 1)
    assert check(majority_share)


def test_a_script_shows_each_verdict(capsys):
    notebook_after(WRONG, "for _ in range(2): check(majority_share)")
    assert capsys.readouterr().out.count("majority_share: failed") == 2


@pytest.mark.parametrize("name, status", [("wet", "not checked"), ("wett", "failed")])
def test_a_name_from_a_cell_that_has_not_run_is_not_held_against_the_answer(name, status):
    answer = f"def majority_share(labels):\n    return {name}"
    said = notebook_after(answer, "said = check(majority_share, use=True)")["said"]
    assert said.status == status and ("Run All Above" in said.message) == (name == "wet")


@pytest.mark.slow
def test_a_kernel_shows_each_verdict_once_wherever_check_stands():
    shown = {
        f"from clinic.exercises import check\n{WRONG}": 0,
        "check(majority_share)": 1,
        "said = check(majority_share)\npass": 1,
        "said": 1,
        "for _ in range(3):\n    check(majority_share)": 3,
    }
    execute(notebook := new_notebook(cells=[*map(new_code_cell, shown)]))
    assert [len(cell.outputs) for cell in notebook.cells] == [*shown.values()]
    assert "✗" in notebook.cells[1].outputs[0].data["text/html"]


def test_two_exercises_of_one_name_are_an_error(monkeypatch):
    monkeypatch.setattr(checking, "OWN", {})
    declare = "@exercise({!r})\ndef {}(answer): ...\n".format
    namespace = {"exercise": exercise}
    for _ in range(2):  # To load a file again is no error.
        exec(declare("mine", "sevens"), namespace)
    for source in [
        declare("mine", "twice") * 2,
        declare("another", "sevens"),
        declare("mine", "majority_share"),
    ]:
        with pytest.raises(ValueError, match="Two exercises are named"):
            exec(source, {"exercise": exercise})

    twin = replace(checking.all_exercises()["majority_share"], lesson="06_fast_windows")
    module = f"clinic.parts.{all_parts()['windows'].checks[0]}"
    monkeypatch.setattr(f"{module}.twin", twin, raising=False)
    with pytest.raises(ValueError, match="00_start_here and one in 06_fast_windows"):
        checking.all_exercises()
