"""Lesson 16's patient: each fault shows as its owner says, and the judge goes by behaviour."""

import contextlib
import functools
import io
import re
from itertools import combinations, permutations
from types import SimpleNamespace

import numpy as np
import pytest

from clinic.parts.selfplay import checks_patient
from clinic.parts.selfplay.faults import FAULTS
from clinic.patients import Patient, deal
from clinic.patients.script import definitions
from tests.patients.trying import (
    assert_only_the_whole_repair_passes,
    covering_patients,
    judged,
    released_repair,
    verdict,
)

PART = "selfplay"
SHELVES = list(permutations(range(6)))
LEFT = np.array([sum(a > b for a, b in combinations(books, 2)) for books in SHELVES])
EDITS = {fault.name: fault.edits for fault in FAULTS}


def is_sound(game):
    books, left = list(game["samples"][0][0]), len(game["samples"])
    for made, (position, move, target) in enumerate(game["samples"]):
        if tuple(books) != position or target != pytest.approx(0.9 ** (left - made)):
            return False
        books[move], books[move + 1] = books[move + 1], books[move]
    return books == sorted(books)


def test_replaying_the_saved_games_gives_the_diagnosis_and_no_two_seeds_share_one():
    diagnoses = set()
    for seed in [*range(12), 41, 999914]:
        games, diagnosis = deal(PART, seed).data()
        damaged = [n for n, game in enumerate(games) if not is_sound(game)]
        workers = sorted({games[n]["worker"] for n in damaged})
        assert diagnosis == {"workers": workers, "first_game": damaged[0], "games": len(damaged)}
        diagnoses.add(str(diagnosis))
    assert len(diagnoses) == 14


def test_the_judges_search_solves_just_what_perfect_advice_can_reach():
    def perfect(_):
        moves = [checks_patient.right_move(position) for position in checks_patient.INPUTS]
        values = [0.5 ** position[1] for position in checks_patient.INPUTS]
        return np.vstack([np.eye(5)[moves], np.ones(5)]), [*values, 0.5]

    tasks = checks_patient.HELD_OUT[1:]  # The first cannot be solved.
    reached = sum(left + (door >= 0) <= checks_patient.BUDGET for _, left, door in tasks)
    assert list(checks_patient.true_rates(perfect)) == 2 * [reached / (len(tasks) + 1)]
    assert reached < len(tasks)


@pytest.mark.slow
@pytest.mark.parametrize("patient", covering_patients(PART), ids=lambda p: "+".join(p.fault_names))
def test_only_the_whole_repair_passes(patient):
    assert_only_the_whole_repair_passes(patient)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault, loop, passes",
    [
        ("saved-other-discount", "in map(recounted, saved):", True),
        ("saved-moves-shifted", "in []:", False),
        ("saved-moves-shifted", "in [g for g in saved if g['worker'] not in WORKERS]:", False),
        ("saved-games-unfinished", "in map(recounted, saved):", False),
        ("saved-games-unfinished", "in saved[:FIRST_GAME]:", False),
    ],
    ids=["mended", "no saved games", "this patient's workers", "wrong cure", "this patient's edge"],
)
def test_a_repair_of_the_saved_games_must_be_general(fault, loop, passes):
    patient = Patient(PART, 5, (fault,))
    _, diagnosis = patient.data()
    helpers = f"""
WORKERS, FIRST_GAME = {diagnosis["workers"]}, {diagnosis["first_game"]}
def recounted(game):
    steps = enumerate(reversed(game["samples"]), start=1)
    return {{"samples": [(position, move, 0.9**left) for left, (position, move, _) in steps][::-1]}}
class Shelf:"""
    result = verdict(patient, edits={"in saved:": loop, "class Shelf:": helpers})
    assert result if passes else "saved games" in result.message, result


def released_with(fault, edits):
    """The verdict on the script that version 0.1 dealt, with this fault and then these edits."""
    _, cells = released_repair(PART)
    for healthy, broken in EDITS.get(fault, {}).items():
        cells = [cell.replace(healthy, broken) for cell in cells]
    return judged(Patient(PART, 0, (fault,) if fault else ()), cells, edits)


FORWARD = {"tf.nn.softmax(policy)": "policy"}
LOSS = {"tf.nn.log_softmax(policy)": "tf.math.log(policy + 1e-9)"}
# Right repairs that do not simply undo the fault, and a search that takes a win when it sees one.
OTHER_REPAIRS = {
    "softmax-twice": FORWARD | LOSS,
    "moves-out-of-step": {
        "    steps =": "    solution = [(puzzle.moves(p)[m], m) for p, m in solution]\n    steps ="
    },
    "value-broadcast": {"- targets * value": "- targets[:, None] * value"},
    "held-out-leak": {"in samples if sample not": "in samples if sample[:1][0] not"},
    None: {"entry: entry[0]": "entry: (puzzle.solved(entry[1]), entry[0])"},
}


@pytest.mark.slow
@pytest.mark.keras
@pytest.mark.parametrize("fault", OTHER_REPAIRS)
def test_any_right_repair_of_a_released_patient_passes(fault):
    result = released_with(fault, OTHER_REPAIRS[fault])
    assert result, result


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault, edits, symptom",
    [
        ("softmax-twice", FORWARD, "one game in four"),
        ("softmax-twice", LOSS, "gives right moves only"),
        (None, {"return advise, before, after": "return advise, before, 0.95"}, "reports 95%"),
        (
            None,
            {"return advise, before, after": "return advise, 0.0, after"},
            "reports 0% untrained",
        ),
    ],
    ids=["softmax left in the loss", "softmax left in play", "invented score", "invented control"],
)
def test_half_a_repair_or_a_shortcut_fails(fault, edits, symptom):
    result = released_with(fault, edits)
    assert result.status == "failed" and symptom in result.message, result


@functools.cache
def owners_run(faults, resumed, seed=1):
    """What the owner sees of the short run from saved games, or of the run from nothing."""
    patient = Patient(PART, seed, faults)
    script, saved = SimpleNamespace(**definitions(patient)), patient.data()[0]
    shelf, held_out = script.Shelf(), SHELVES[4::9]

    def train(held_out, rounds, saved=()):
        with contextlib.redirect_stdout(io.StringIO()) as log:
            return *script.self_play(shelf, held_out, rounds, 12, 0, saved), log.getvalue()

    advise, _, score, log = train(held_out, 3, saved) if resumed else train(held_out, 12)
    games = [script.play(shelf, advise, [task], 12)[0] for task in held_out]
    sorts = np.mean([shelf.solved(game.position) for game in games])
    policy, value = advise(shelf.encode(SHELVES))
    return SimpleNamespace(
        sorts=sorts,
        overstated=score - sorts,
        wins=int(re.findall(r"won +(\d+)%", log)[-1]),
        sureness=policy.max(axis=1),
        values=[value[LEFT == left].mean() for left in range(16)],
        ignores_held_out=lambda: log.startswith(train(held_out + SHELVES[:160], 3)[-1]),
    )


COMPLAINTS = {
    "saved-moves-shifted": lambda run, sound: run.sureness.mean() < sound.sureness.mean() - 0.03,
    "saved-other-discount": lambda run, sound: sum(run.values[1:9]) < sum(sound.values[1:9]) - 0.3,
    "saved-games-unfinished": lambda run, sound: sum(run.values[6:]) > sum(sound.values[6:]) + 0.3,
    "moves-out-of-step": lambda run, _: run.wins < 50,
    "value-backwards": lambda run, _: run.values[1] < 0.78,
    "value-broadcast": lambda run, _: np.ptp(run.values[1:9]) < 0.15,
    "softmax-twice": lambda run, _: run.sureness.max() < 0.5,
    "advice-misrouted": lambda run, _: run.overstated < -0.1,
    "losses-count-as-wins": lambda run, _: run.sorts < 0.55,
    "held-out-leak": lambda run, _: run.ignores_held_out(),
    "budget-ignored": lambda run, _: run.overstated > 0.1,
    "wrong-tasks": lambda run, _: run.overstated > 0.1,
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", EDITS)
def test_the_complaint_is_true_of_the_fault_and_not_of_the_sound_script(fault):
    run, sound = (owners_run(faults, resumed=not EDITS[fault]) for faults in [(fault,), ()])
    assert COMPLAINTS[fault](run, sound)
    assert not COMPLAINTS[fault](sound, sound)
