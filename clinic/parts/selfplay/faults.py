"""The faults that lesson 16's patient can have, as edits to its healthy script."""

from clinic.exercises.checking import Answer
from clinic.parts.selfplay.checks_patient import examine
from clinic.parts.selfplay.checks_patient import self_play as verify
from clinic.patients import Fault, Pipeline, patient_checks

FAULTS = [
    Fault(
        "moves-out-of-step",
        "Even in the last round it loses most of its games, and the puzzle is not hard.",
        (
            "play one task with `perfect`, and replay its samples: where does each one's move lead?",
            "",
            "",
        ),
        "it works",
        edits={"(game.position, move)]": "(after, move)]"},
        clashes=("value-backwards", "value-broadcast", "losses-count-as-wins", "advice-misrouted"),
    ),
    Fault(
        "value-backwards",
        "My app shows the value as a progress bar. One swap from the end, it is far from full.",
        (
            "win one game with `perfect`, and print each sample's target beside its `moves_left`.",
            "",
            "",
        ),
        "it works",
        edits={"enumerate(reversed(solution), start=1)": "enumerate(solution, start=1)"},
        clashes=("value-broadcast", "losses-count-as-wins"),
    ),
    Fault(
        "value-broadcast",
        "My app shows the value as a progress bar, and the bar hardly moves during a game.",
        (
            "train a new agent on one batch of eight samples, 300 times. Does it learn both outputs?",
            "",
            "",
        ),
        "it works",
        edits={"= outputs[0], outputs[1][:, 0]": "= outputs"},
        clashes=("losses-count-as-wins",),
    ),
    Fault(
        "softmax-twice",
        "The loss stays high, and the hints in my app are never even 50% sure of a move.",
        (
            "train a new agent on one batch of eight samples, 300 times. How sure does it become?",
            "",
            "",
        ),
        "it works",
        edits={'Dense(moves, name="policy")': 'Dense(moves, activation="softmax", name="policy")'},
        clashes=(),
    ),
    Fault(
        "advice-misrouted",
        "When I try the held-out shelves by hand, it sorts many that its score counts as failures.",
        ("search twenty tasks with `perfect`, first one at a time and then all together.", "", ""),
        "it works",
        edits={"[game.position for game in waiting]": "[game.position for game in games]"},
        clashes=("budget-ignored", "wrong-tasks", "losses-count-as-wins"),
    ),
    Fault(
        "losses-count-as-wins",
        "In my app it fails on about half of the shelves that people shuffle, or more.",
        (
            "make a game that is lost, with a budget of 3, and read every sample that it gives.",
            "",
            "",
        ),
        "it works",
        edits={"game.route if puzzle.solved(game.position) else []": "game.route"},
        clashes=(),
    ),
    Fault(
        "held-out-leak",
        "Oddly, I tripled the held-out set, and not a digit of the training log changed.",
        ("put one game's samples into an empty buffer, with that game's task held out.", "", ""),
        "it works",
        edits={"if sample[0] not in barred": "if sample not in barred"},
        clashes=(),
    ),
    Fault(
        "budget-ignored",
        "My app has the same network and the same limits, and does clearly worse than the score.",
        (
            "score `perfect` on the held-out tasks, and work out from `moves_left` what it should get.",
            "",
            "",
        ),
        "it works",
        edits={"list(tasks), budget)": "list(tasks))"},
        clashes=("wrong-tasks", "moves-out-of-step"),
    ),
    Fault(
        "wrong-tasks",
        "A colleague measured my trained network, and got a much lower score than I report.",
        ("take the `advise` that comes back, and measure its held-out score yourself.", "", ""),
        "it works",
        edits={
            "after = solve_rate(puzzle, advise, held_out": "after = solve_rate(puzzle, advise, tasks"
        },
        clashes=("moves-out-of-step",),
    ),
]


def measure(self_play: Answer) -> dict[str, float]:
    found = examine(self_play)
    return {
        "solved, as reported (%)": 100 * found["after"],
        "solved, in truth (%)": 100 * found["true"],
        "value against oracle (correlation)": found["value"],
        "held-out answers known (%)": 100 * found["memory"],
    }


PIPELINE = Pipeline(
    "self_play",
    FAULTS,
    [],
    lambda rng: None,
    lambda answer, plant: verify(answer) or {},
    lambda answer, data: measure(answer),
)
REPAIR, DIAGNOSIS = patient_checks("selfplay", PIPELINE)
