"""The faults that lesson 16's patient can have, in its saved games and in its script."""

import inspect
from itertools import combinations, permutations

import numpy as np

from clinic.exercises.checking import Answer
from clinic.parts.selfplay import saved_games
from clinic.parts.selfplay.checks_patient import LOST, POLICY, SAVED, SCORE, UNSEEN, VALUE, judge
from clinic.patients import Fault, Patient, Pipeline, patient_checks
from clinic.patients.script import definitions

# Several faults share an experiment, so that the first hint leaves the finding to the learner.
BY_WORKER = "Compare the saved moves and targets with the oracle, and draw that for each worker."
REPLAY = "Replay every saved game. Draw those that break a rule, by worker and by place in `saved`."
SAMPLES = "Play a few tasks with `perfect`, and read each sample that `samples_of` makes of them."
ONE_BATCH = "Train a new agent on one batch of eight samples, 300 times. Does it learn all of it?"
RECOUNT = "Take the `advise` that comes back, and count its held-out wins yourself, one at a time."

FAULTS = [
    Fault(
        "saved-moves-shifted",
        "When it starts from last night's games, it is less sure of its moves than usual.",
        (
            BY_WORKER,
            REPLAY,
            "Some workers began to save each position with the move after its own.",
        ),
        SAVED,
        plant=saved_games.planting(saved_games.with_next_move),
    ),
    Fault(
        "saved-other-discount",
        "When it starts from last night's games, it gives lower values than usual.",
        (BY_WORKER, REPLAY, "Some workers began to compute their targets with a discount of 0.6."),
        SAVED,
        plant=saved_games.planting(saved_games.with_other_discount),
        clashes=("value-broadcast",),
    ),
    Fault(
        "saved-games-unfinished",
        "When it starts from last night's games, it values far shelves more than usual.",
        (BY_WORKER, REPLAY, "Some workers began to stop games early, and to save them as won."),
        SAVED,
        plant=saved_games.planting(saved_games.unfinished),
        clashes=("value-broadcast",),
    ),
    Fault(
        "moves-out-of-step",
        "Even in the last round it loses most of its games, and the puzzle is not hard.",
        (
            SAMPLES,
            "Make each sample's move from its position. Does that lead towards the goal?",
            "`advance` records each move with the position after it, not the one before it.",
        ),
        POLICY,
        {"(game.position, move)]": "(after, move)]"},
    ),
    Fault(
        "value-backwards",
        "My app shows the value as a progress bar. One swap from the end, it is far from full.",
        (
            SAMPLES,
            "Draw the targets of one won game against the `moves_left` of their positions.",
            "`samples_of` counts the moves from the start of the solution, not from its end.",
        ),
        VALUE,
        {"enumerate(reversed(solution), start=1)": "enumerate(solution, start=1)"},
    ),
    Fault(
        "value-broadcast",
        "My app shows the value as a progress bar, and the bar hardly moves during a game.",
        (
            ONE_BATCH,
            "Give `loss_of` a batch of eight, and print the shape of everything that it computes.",
            "`loss_of` has values [n, 1] and targets [n], so each value meets every target.",
        ),
        VALUE,
        {"= outputs[0], outputs[1][:, 0]": "= outputs"},
    ),
    Fault(
        "softmax-twice",
        "The loss stays high, and the hints in my app are never even 50% sure of a move.",
        (
            ONE_BATCH,
            "Call a new network directly, and add up a row of its first output. Are those logits?",
            "The network ends in a softmax, and both `forward` and `loss_of` apply another.",
        ),
        POLICY,
        {'Dense(moves, name="policy")': 'Dense(moves, activation="softmax", name="policy")'},
    ),
    Fault(
        "advice-misrouted",
        "When I try the held-out shelves by hand, it sorts many that its score counts as failures.",
        (
            RECOUNT,
            "Search twenty tasks with `perfect`, first one at a time and then all together.",
            "`play` asks for advice on all games, but hands it out to the waiting ones only.",
        ),
        SCORE,
        {"[game.position for game in waiting]": "[game.position for game in games]"},
    ),
    Fault(
        "losses-count-as-wins",
        "In my app it fails on about half or more of the shelves that people shuffle.",
        (
            SAMPLES,
            "Make a game that is lost, with a budget of 3. What do its samples teach?",
            "`samples_of` treats the last route tried in a lost game as a solution.",
        ),
        LOST,
        {"game.route if puzzle.solved(game.position) else []": "game.route"},
    ),
    Fault(
        "held-out-leak",
        "Oddly, I tripled the held-out set, and not a digit of the training log changed.",
        (
            "Count the held-out shelves that reach the buffer in one round.",
            "Give `remember` the samples of one game, with that game's task held out.",
            "`remember` looks for the whole sample among the held-out tasks, not for its position.",
        ),
        UNSEEN,
        {"if sample[0] not in barred": "if sample not in barred"},
    ),
    Fault(
        "budget-ignored",
        "My app has the same network and the same limits, and does clearly worse than the score.",
        (
            RECOUNT,
            "Draw the score of `perfect` against the budget. Compare it with `moves_left`.",
            "`solve_rate` does not pass its budget on, so `play` uses its default.",
        ),
        SCORE,
        {"list(tasks), budget)": "list(tasks))"},
    ),
    Fault(
        "wrong-tasks",
        "A colleague measured my trained network, and got a much lower score than I report.",
        (
            RECOUNT,
            "Print the tasks that `solve_rate` is given, each time that `self_play` calls it.",
            "`self_play` takes its final score on the last round's tasks, not the held-out ones.",
        ),
        SCORE,
        {"advise, held_out, budget)\n    return": "advise, tasks, budget)\n    return"},
    ),
]
VARIANTS = [
    ("key=lambda entry: entry[0]", "key=lambda entry: -entry[0], reverse=True"),
    ("DISCOUNT ** len(route) *", "DISCOUNT ** len(game.route) *", "DISCOUNT ** (len(route) + 1) *"),
    ("[game.position for game in waiting]", "[one.position for one in waiting]"),
    ("list(tasks), budget)", "budget=budget, tasks=tasks)", "[*tasks], budget)"),
    ("enumerate(reversed(solution), start=1)", "enumerate(solution[::-1], 1)"),
    ("(len(others))[-2:]", "(len(others))[:2]"),
    ("0.5 * game.estimates[others[index]]", "game.estimates[others[index]] / 2"),
    ('Dense(1, name="value")', 'Dense(1, activation="linear", name="value")'),
    ("outputs[1][:, 0]", "outputs[-1][:, -1]", "tf.reduce_sum(outputs[1], axis=1)"),
    ("softplus(value) - targets * value", "softplus(-value) + (1 - targets) * value"),
    ("tf.sigmoid(tf.reshape(value, [-1]))", "tf.sigmoid(value)[:, 0]"),
    ("sample[0] not in barred", "barred.isdisjoint(sample[:1])"),
    ("(allowed[::-1] + buffer)[:3000]", "(buffer + allowed)[-3000:]"),
    ("others", "rest", "unused"),
    ("barred", "unseen", "kept_out"),
    ("allowed", "fresh", "kept"),
    ("unsolved", "going", "active"),
    ("errors", "misfit", "terms"),
    ("hidden", "trunk", "layer"),
]


def measure(self_play: Answer, saved: list[saved_games.Game]) -> dict[str, float]:
    """Make the owner's two runs, and compare each agent with the truth on all 720 shelves."""
    healthy, shelves = definitions(Patient("selfplay", 0, ())), list(permutations(range(6)))
    shelf, held_out = healthy["Shelf"](), shelves[4::9]
    truth = [0.9 ** sum(a > b for a, b in combinations(books, 2)) for books in shelves]
    advise, _, reported = self_play(shelf, held_out, 12, 12, 0)
    true, agents = healthy["solve_rate"](shelf, advise, held_out, 12), {"from nothing": advise}
    costs = {"solved, as reported (%)": 100 * reported, "solved, in truth (%)": 100 * true}
    if "saved" in inspect.signature(self_play).parameters:  # A patient of version 0.1 has none.
        agents["from the saved games"] = self_play(shelf, held_out, 3, 12, 0, saved)[0]
    for name, agent in agents.items():
        policy, value = agent(shelf.encode(shelves))
        costs[f"{name}: chance of a wrong swap"] = policy[np.diff(shelves) > 0].sum() / len(shelves)
        costs[f"{name}: mean error of the value"] = np.abs(value - truth).mean()
    return costs


PIPELINE = Pipeline("self_play", FAULTS, VARIANTS, saved_games.sound_games, judge, measure)
REPAIR, DIAGNOSIS = patient_checks("selfplay", PIPELINE)
