"""Lesson 16's patient: each fault shows as its owner says, and the judge goes by behaviour."""

import contextlib
import io
import re
from itertools import permutations

import numpy as np
import pytest

from clinic.exercises.solutions import code_cells, define
from clinic.parts.selfplay.checks_patient import (
    BUDGET,
    POSITIONS,
    SHELVES,
    TrialPuzzle,
    examine,
    moves_left,
    symptom_in,
    true_rate,
)
from clinic.parts.selfplay.faults import FAULTS
from clinic.patients.bedside import definitions, script
from tests.patients.wards import entry, some_pairs, verdict

PART = "selfplay"
pytestmark = pytest.mark.slow
each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)


def printed(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as log:
        define(code, namespace)
    return log.getvalue()


def complaints_that_hold(faults):
    seen = definitions(PART, faults)
    log = printed(script(PART, faults)[-1], seen)
    shelf, advise, held_out = seen["shelf"], seen["advise"], seen["held_out"]
    policy, value = advise(shelf.encode(SHELVES))
    left = np.array([moves_left(books) for books in SHELVES])

    def in_the_app(tasks):
        games = (seen["play"](shelf, advise, [task], 12)[0] for task in tasks)
        return np.mean([shelf.solved(game.position) for game in games])

    by_hand = in_the_app(held_out)
    tripled = printed(
        "self_play(shelf, [*held_out, *more], 3, 12, 0)", seen | {"more": SHELVES[:160]}
    )
    holds = {
        "moves-out-of-step": int(re.findall(r"won +(\d+)%", log)[-1]) < 50,
        "value-backwards": np.median(value[left == 1]) < 0.78,
        "value-broadcast": np.ptp([value[left == n].mean() for n in range(1, 9)]) < 0.15,
        "softmax-twice": policy.max() < 0.5,
        "advice-misrouted": by_hand > seen["after"] + 0.1,
        "losses-count-as-wins": in_the_app(SHELVES[::7]) < 0.58,
        "held-out-leak": log.startswith(tripled),
        "budget-ignored": seen["after"] > by_hand + 0.1,
        "wrong-tasks": seen["after"] > by_hand + 0.1,
    }
    return {name for name, true in holds.items() if true}


SYMPTOMS = {
    "moves-out-of-step": "Its value|its policy",
    "value-backwards": "Its value",
    "value-broadcast": "Its value",
    "softmax-twice": "its policy",
    "advice-misrouted": "independent test",
    "losses-count-as-wins": "hopeless|its policy",
    "held-out-leak": "nobody could work out",
    "budget-ignored": "independent test",
    "wrong-tasks": "independent test",
}
# For each fault, a repair that does not simply undo it.
REPAIRS = {
    "moves-out-of-step": {
        "    steps = enumerate(": (
            "    solution = [(puzzle.moves(p)[m], m) for p, m in solution]\n    steps = enumerate("
        )
    },
    "value-backwards": {"DISCOUNT**count": "DISCOUNT ** (len(solution) + 1 - count)"},
    "value-broadcast": {"- targets * value": "- targets[:, None] * value"},
    "softmax-twice": {
        "tf.nn.log_softmax(policy)": "tf.math.log(policy + 1e-9)",
        "tf.nn.softmax(policy)": "policy",
    },
    "advice-misrouted": {
        "for row, game in enumerate(waiting):": (
            "for row, game in [(r, g) for r, g in enumerate(games) if id(g) in map(id, waiting)]:"
        )
    },
    "losses-count-as-wins": {
        "    solution = game.route": "    solution = game.route * puzzle.solved(game.position)"
    },
    "held-out-leak": {
        "barred = set(held_out)": "barred = {s for s in samples if s[0] in held_out}"
    },
    "budget-ignored": {"list(tasks))": "budget=budget, tasks=tasks)"},
    "wrong-tasks": {"    after = solve_rate(": "    tasks = held_out\n    after = solve_rate("},
}


def test_the_healthy_script_passes_and_nobody_complains():
    assert verdict(PART)
    assert not complaints_that_hold([])


def test_sound_self_play_passes_on_19_of_20_seeds():
    symptoms = [symptom_in(examine(entry(PART), seed)) for seed in range(1, 21)]
    assert symptoms.count(None) >= 19, symptoms


@each_fault
def test_a_fault_fails_with_a_symptom_and_its_complaint_is_true(fault):
    result = verdict(PART, [fault])
    assert re.search(SYMPTOMS[fault.name], result.message), result
    assert fault.name in complaints_that_hold([fault])


@each_fault
def test_another_repair_passes(fault):
    result = verdict(PART, [fault], REPAIRS[fault.name])
    assert result, result


@pytest.mark.parametrize("pair", some_pairs(PART), ids=lambda pair: "+".join(f.name for f in pair))
def test_mending_one_of_two_faults_is_not_enough(pair):
    assert {fault.name for fault in pair} <= complaints_that_hold(pair)
    assert not verdict(PART, pair, REPAIRS[pair[0].name])


def test_a_repair_that_plays_moves_backwards_does_not_hide_a_leak():
    pair = [fault for fault in FAULTS if fault.name in ("moves-out-of-step", "held-out-leak")]
    result = verdict(PART, pair, REPAIRS["moves-out-of-step"])
    assert SYMPTOMS["held-out-leak"] in result.message, result


@pytest.mark.parametrize(
    "edits",
    [
        {"return advise, before, after": "return advise, before, 0.95"},
        {"return advise, before, after": "return advise, 0.0, after"},
        {"return advise, before, after": "return advise, None, None"},
        {"range(1, rounds + 1)": "range(0)"},
    ],
    ids=["invented score", "invented control", "no evaluation", "no training"],
)
def test_a_shortcut_fails(edits):
    assert verdict(PART, edits=edits).status == "failed"


def test_the_judges_search_solves_just_what_perfect_advice_can_reach():
    def perfect(_):
        policy = [np.diff(p) < 0 if len(p) == 6 else np.ones(5) for p in POSITIONS]
        return policy, [0.5 ** moves_left(p) for p in POSITIONS]

    within_reach = np.mean([moves_left(books) <= BUDGET for books in SHELVES])
    assert true_rate(TrialPuzzle(), perfect, SHELVES) == within_reach < 1


@pytest.mark.parametrize("name", [None, "advice-misrouted", "budget-ignored"])
def test_the_lessons_oracle_clears_a_sound_search_and_score_and_no_other(name):
    seen = definitions(PART, [fault for fault in FAULTS if fault.name == name])
    seen |= {"shelf": seen["Shelf"](), "permutations": permutations}
    [oracle] = [code for code in code_cells("16_on_call_selfplay") if "def perfect(" in code]
    define(oracle, seen)
    for budget in 3, 7, BUDGET:
        score = seen["solve_rate"](seen["shelf"], seen["perfect"], SHELVES, budget)
        within_reach = np.mean([moves_left(books) <= budget for books in SHELVES])
        assert (score == within_reach) == (name is None)
