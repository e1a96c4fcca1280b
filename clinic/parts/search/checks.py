"""The checks for lesson 08."""

import random
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral

import numpy as np

from clinic.exercises.calls import Failure, call
from clinic.exercises.checking import Answer, exercise
from helpers.sokoban.levels import parse_level
from helpers.sokoban.rules import DIRECTIONS, Level, live_squares, neighbour, step

LESSON = "08_sokoban_and_search"


def _room(*rows: str) -> Level:
    wall = "#" * (len(rows[0]) + 2)
    return parse_level("\n".join([wall, *(f"#{row}#" for row in rows), wall]))


def _random_room(rng: random.Random) -> Level:
    """A room of any shape, with scattered walls and four boxes that stand on their goals."""
    rows, columns = rng.randint(3, 9), rng.randint(3, 9)
    squares = [(r, c) for r in range(1, rows + 1) for c in range(1, columns + 1)]
    floor = rng.sample(squares, len(squares) * 5 // 6)
    player, boxes = floor[0], frozenset(floor[1:5])
    return Level((rows + 2, columns + 2), frozenset(floor), boxes, boxes, player)


@exercise(LESSON)
def take_step(answer: Answer) -> None:
    corridors = ["@ ", "@", "@* ", "@*", "@** ", "@* *"]
    cases = [(_room(row), "r") for row in corridors]
    cross = _room("     ", "  *  ", " *@* ", "  *  ", "     ")
    cases += [(cross, direction) for direction in DIRECTIONS]
    rng = random.Random(0)
    cases += [(_random_room(rng), direction) for _ in range(60) for direction in DIRECTIONS]
    for level, direction in cases:
        floor, boxes, player = set(level.floor), set(level.boxes), level.player
        made = call(answer, floor=floor, boxes=boxes, player=player, move=DIRECTIONS[direction])
        made.require(not made.changed_its_input, "It changed the set it was given. Make a new one.")
        after, ahead = step(level, direction), neighbour(player, direction)
        beyond = neighbour(ahead, direction)
        if after:
            mistakes = {
                "The player moved onto the box, but the box stayed.": (ahead, boxes),
                "The box is in its new square and in its old one.": (ahead, boxes | {beyond}),
                "The box moved, but the player should follow it.": (player, after.boxes),
                "Return the player first, then the boxes.": (after.boxes, after.player),
            }
            made.expect((after.player, after.boxes), mistakes)
            continue
        problem = "The player walked into a wall."
        if ahead in boxes:
            obstacle = "another box" if beyond in boxes else "a wall"
            problem = f"A box cannot be pushed into {obstacle}."
        unmoved = "A blocked step should return None, not the same position."
        made.expect(None, {unmoved: (player, boxes), problem: made.result})


@exercise(LESSON)
def dead_squares(answer: Answer) -> None:
    rooms = [
        _room("@$."),
        _room("@  ", " * ", "   "),
        _room(".   ", " $@ ", "    "),
        _room("  #   ", " $  . ", "@ # $ ", "  #  ."),
    ]
    rng = random.Random(0)
    for level in rooms + [_random_room(rng) for _ in range(30)]:
        floor, goals = set(level.floor), set(level.goals)
        live = live_squares(level.floor, level.goals)
        across = {(r, c) for r, c in floor if {(r, c - 1), (r, c + 1)} <= floor}
        corners = {(r, c) for r, c in floor - across if not {(r - 1, c), (r + 1, c)} <= floor}
        made = call(answer, floor=floor, goals=goals)
        made.require(isinstance(made.result, set | frozenset), "Return a set of squares.")
        made.require(not made.changed_its_input, "It changed a set it was given. Work on a copy.")
        mistakes = {
            "Those are the live squares. Return the rest of the floor.": live,
            "A pull needs two floor squares: one for the box, one for the player.": set(),
            "A goal is never dead, even in a corner.": floor - live | corners,
            "Those are only the corners. A square along a wall can be dead too.": corners - goals,
            "A box may need several pulls. Go on from each new square.": floor - goals,
        }
        made.expect(floor - live, mistakes)


@dataclass(frozen=True)
class _Place:
    """A state that, like a level, can be hashed but not sorted."""

    name: str

    def __repr__(self) -> str:
        return self.name


@dataclass
class _Roads:
    """The successors in a small graph, where a move is named after the place it leads to."""

    roads: dict[str, str]
    expanded: list[str] = field(default_factory=list)

    def __call__(self, place: _Place) -> list[tuple[str, _Place]]:
        self.expanded.append(place.name)
        if len(self.expanded) > 1000:
            raise Failure("It goes round in circles. Expand each state once.", input=repr(self))
        return [(name, _Place(name)) for name in self.roads.get(place.name, "")]

    def __repr__(self) -> str:
        return "<" + " ".join(f"{a}→{b}" for a, ends in self.roads.items() for b in ends) + ">"


@dataclass
class _Lookup:
    function: Callable[[str], float]
    text: str

    def __call__(self, place: _Place) -> float:
        return self.function(place.name)

    def __repr__(self) -> str:
        return self.text


_AT_G = _Lookup(lambda name: name == "G", "<G>")


def _distances(roads: dict[str, str], origin: str) -> dict[str, int]:
    found, queue = {origin: 0}, [origin]
    for place in queue:
        new = [name for name in roads[place] if name not in found]
        found |= dict.fromkeys(new, found[place] + 1)
        queue += new
    return found


def _a_star_in_a_maze(answer: Answer, rng: random.Random) -> None:
    """Many ways tie here, so any shortest one will do, if it is found with A*'s economy."""
    cells = rng.sample([(r, c) for r in range(7) for c in range(8)], 48)
    where = dict(zip(string.ascii_letters, cells, strict=False))

    def apart(a: str, b: str) -> int:
        return abs(where[a][0] - where[b][0]) + abs(where[a][1] - where[b][1])

    roads = {a: "".join(b for b in where if apart(a, b) == 1) for a in where}
    made_so_far, successors = _distances(roads, "S"), _Roads(roads)
    estimate = _Lookup(lambda name: apart(name, "G"), "<rows plus columns to G>")
    made = call(answer, start=_Place("S"), successors=successors, is_goal=_AT_G, estimate=estimate)
    if "G" not in made_so_far:
        return made.expect(None)
    way, shortest = ["S", *(made.result or ())], made_so_far["G"]
    joined = way[-1] == "G" and all(b in roads[a] for a, b in pairwise(way))
    made.require(joined and len(way) - 1 == shortest, f"There is a way of {shortest} moves.")
    useful = {name for name, moves in made_so_far.items() if moves + apart(name, "G") <= shortest}
    made.require(set(successors.expanded) <= useful, "You expanded states that A* rules out.")
    made.require(len(successors.expanded) <= 2 * len(useful), "Skip a state that is already done.")


@exercise(LESSON, points=2)
def a_star(answer: Answer) -> None:
    # Each graph has an estimate for each place, and one shortest way from S to G, or none.
    graphs = [
        ("SG", dict(S=1), "G"),
        ("SAB AS BG", dict(S=2, A=2, B=1), "BG"),
        ("SA ASB BA", dict(S=1, A=1, B=1), ""),
        ("SAB AC BD CE DG", dict(S=3, A=4, B=2, C=3, D=1, E=2), "BDG"),
        ("SAB AC CD DE EG BF FG", dict(S=2, A=1, B=2, C=1, D=1, E=1, F=1), "BFG"),
        ("SAB AC CD BD DE EG", dict(S=2, A=1, B=3, C=1, D=2, E=1), "BDEG"),
    ]
    for roads, estimates, way in graphs:  # "SAB" means that roads lead from S to A and to B.
        estimate = _Lookup({**estimates, "G": 0}.__getitem__, str(estimates))
        successors = _Roads({road[0]: road[1:] for road in roads.split()})
        start, best = _Place("S"), list(way) or None
        made = call(answer, start=start, successors=successors, is_goal=_AT_G, estimate=estimate)
        if best and isinstance(made.result, list | tuple) and made.result:
            made.require(isinstance(made.result[0], str), "Return the moves, not the states.", best)
            made.require(
                len(made.result) <= len(best),
                "That is not the shortest way. Order the queue by moves made plus estimate, and "
                "count a state as done when it leaves the queue, not when it enters.",
                best,
            )
        made.expect(best, {"The moves are in reverse order.": (best or [])[::-1] or None})
        made.require(
            not (estimates.get("A") == 4 and "A" in successors.expanded),
            "The way is right, but the estimate rules A out and you expanded it all the same.",
        )
    start = _Place("G")
    arrived = call(answer, start=start, successors=_Roads({}), is_goal=_AT_G, estimate=estimate)
    arrived.expect([], {"The start is a goal, so the answer is an empty list.": None})
    for seed in range(25):
        _a_star_in_a_maze(answer, random.Random(seed))


@exercise(LESSON)
def choose_child(answer: Answer) -> None:
    # One wrong index fits many mistakes, so each is named only on a case that was built to show it.
    hints = [
        "The priors should decide here. The parent has a visit of its own: N = 1 + sum(visits).",
        "Q is the mean value, not the total: divide by the visits.",
        "That child has the best mean. Add the bonus for exploring.",
    ]
    cases = [
        ([0.2, 0.8], [0, 0], [0.0, 0.0], 1.0),
        ([0.5, 0.5], [4, 1], [2.0, 0.9], 0.1),
        ([0.5, 0.5], [9, 1], [8.0, 0.2], 3.0),
    ]
    rng = random.Random(0)
    for _ in range(300):
        most = rng.choice([2, 6, 200])
        visits = [rng.randrange(most) for _ in range(rng.randint(1, 12))]
        totals, weights = [n * rng.random() for n in visits], [rng.random() for _ in visits]
        cases.append(([w / sum(weights) for w in weights], visits, totals, rng.uniform(0.3, 4)))
    otherwise = "Another child has a higher score. Compare each term with the formula."
    for i, (priors, visits, totals, c) in enumerate(cases):
        made = call(answer, priors=priors, visits=visits, totals=totals, c=c)
        n = np.array(visits)
        bonus = c * np.array(priors) * np.sqrt(1 + n.sum()) / (1 + n)
        best = int(np.argmax(totals / n.clip(1) + bonus))
        is_index = isinstance(made.result, Integral) and 0 <= int(made.result) < len(priors)
        made.require(is_index, "Return the child's index.", best)
        made.require(made.result == best, hints[i] if i < len(hints) else otherwise, best)
    tied = call(answer, priors=[0.2, 0.4, 0.4], visits=[0] * 3, totals=[0.0] * 3, c=2.0)
    tied.require(tied.result in (1, 2), "When children tie for the best score, return one of them.")
