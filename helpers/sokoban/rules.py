"""The rules of Sokoban in plain Python. The compiled and JavaScript copies are tested on these."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

Square = tuple[int, int]  # (row, column), counted from the top left

DIRECTIONS: dict[str, Square] = {"l": (0, -1), "u": (-1, 0), "r": (0, 1), "d": (1, 0)}


@dataclass(frozen=True, repr=False)
class Level:
    """A position in a game. `floor` is every square inside the walls, occupied or not.

    Levels can be compared and put in sets; the title plays no part in that. `str(level)` is the
    level in XSB notation.
    """

    shape: tuple[int, int]
    floor: frozenset[Square]
    goals: frozenset[Square]
    boxes: frozenset[Square]
    player: Square
    title: str = field(default="", compare=False)

    @property
    def solved(self) -> bool:
        return self.boxes == self.goals

    def __str__(self) -> str:
        rows, columns = map(range, self.shape)
        return "\n".join("".join(self._symbol((r, c)) for c in columns) for r in rows)

    def __repr__(self) -> str:
        return f"<Level {'/'.join(str(self).splitlines())}>"

    def _symbol(self, square: Square) -> str:
        if square not in self.floor:
            return "#"
        symbols = "@+" if square == self.player else "$*" if square in self.boxes else " ."
        return symbols[square in self.goals]


def neighbour(square: Square, direction: str) -> Square:
    """The square next to `square` in a direction: "l", "u", "r" or "d"."""
    down, right = DIRECTIONS[direction]
    return square[0] + down, square[1] + right


def step(level: Level, direction: str) -> Level | None:
    """The position after the player takes one step, or None if that step is blocked."""
    ahead = neighbour(level.player, direction)
    if ahead not in level.floor:
        return None
    if ahead not in level.boxes:
        return replace(level, player=ahead)
    beyond = neighbour(ahead, direction)
    if beyond not in level.floor or beyond in level.boxes:
        return None
    return replace(level, player=ahead, boxes=level.boxes - {ahead} | {beyond})


def replay(level: Level, moves: str) -> Level:
    """The position after `moves`, in LURD notation. Case and white space are ignored."""
    for number, move in enumerate("".join(moves.split()), start=1):
        if move.lower() not in DIRECTIONS:
            raise ValueError(f"Move {number} is {move!r}, but a move is one of l, u, r and d.")
        after = step(level, move.lower())
        if after is None:
            raise ValueError(f"Move {number}, {move!r}, is blocked in this position:\n{level}")
        level = after
    return level


def routes(start: Square, free: Container[Square]) -> dict[Square, str]:
    """Each square that steps through `free` reach, nearest first, and a shortest way to it."""
    found, queue = {start: ""}, [start]
    for square in queue:
        for direction in DIRECTIONS:
            ahead = neighbour(square, direction)
            if ahead in free and ahead not in found:
                found[ahead] = found[square] + direction
                queue.append(ahead)
    return found


def walks(level: Level) -> dict[Square, str]:
    """Each square that the player can reach without pushing, and a shortest walk to it."""
    return routes(level.player, level.floor - level.boxes)


def live_squares(floor: frozenset[Square], goals: frozenset[Square]) -> set[Square]:
    """The squares from which a lone box can be pushed to some goal. The others are dead."""
    live, queue = set(goals), list(goals)
    for square in queue:
        for direction in DIRECTIONS:
            box = neighbour(square, direction)
            if box in floor and neighbour(box, direction) in floor and box not in live:
                live.add(box)
                queue.append(box)
    return live
