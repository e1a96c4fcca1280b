"""The rules in pushes, compiled with numba. `rules.py` is the plain version they are tested on.

A position is a *grid*: uint8 [rows, columns], with one bit a square for each of the five planes.
A push is one number, 4 * (the box's square) + (the direction's place in "lurd").
"""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from helpers.sokoban.rules import Level

PLANES = ("floor", "goals", "boxes", "player's region", "live squares")
FLOOR, GOAL, BOX, REGION, LIVE = 1, 2, 4, 8, 16
BITS = (np.arange(32)[:, None] >> np.arange(len(PLANES)) & 1).astype(np.uint8)  # of each number
FAR = 10**8  # the distance to a square that cannot be reached

EDITION = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def compiled(function: Callable[..., Any]) -> Any:
    """Compile once and keep on disk; free of the GIL, so that self-play runs beside training."""
    # numba sees an edit to a function's own file, but not to the files that it calls into. It
    # keeps code under the function's name, so the name says which edition of this folder it is.
    function.__qualname__ += f"_{EDITION:x}"
    return njit(cache=True, nogil=True)(function)


@compiled
def offset(direction: int, width: int) -> int:
    """How far one step in a direction moves along a flattened grid."""
    distance = width if direction & 1 else 1
    return distance if direction & 2 else -distance


@compiled
def distances_from(squares: np.ndarray, width: int, start: int, pulling: bool) -> np.ndarray:
    """To each square of a flattened grid: the player's steps, or the pulls of a lone box."""
    distances, queue = np.full(len(squares), FAR), np.empty(len(squares), np.int64)
    distances[start], queue[0], done, size = 0, start, 0, 1
    while done < size:
        square = queue[done]
        done += 1
        for direction in range(4):
            step = offset(direction, width)
            beside = square + step
            if distances[beside] == FAR and squares[beside] & FLOOR:
                if squares[beside + step] & FLOOR if pulling else not squares[beside] & BOX:
                    distances[beside], queue[size] = distances[square] + 1, beside
                    size += 1
    return distances


@compiled
def mark_region(squares: np.ndarray, width: int, player: int) -> None:
    """Set REGION on just the squares of a flattened grid that the player can walk to."""
    for square, steps in enumerate(distances_from(squares, width, player, False)):
        squares[square] = squares[square] & ~REGION | (REGION if steps < FAR else 0)


@compiled
def mark_live(squares: np.ndarray, width: int) -> None:
    """Set LIVE on the squares to which a lone box can be pulled from some goal."""
    for goal in range(len(squares)):
        if squares[goal] & GOAL:
            for square, pulls in enumerate(distances_from(squares, width, goal, True)):
                squares[square] |= LIVE if pulls < FAR else 0


@compiled
def list_pushes(squares: np.ndarray, width: int, pushes: np.ndarray) -> int:
    """Write the legal pushes that end on a live square into `pushes`, and return how many."""
    count = 0
    for square in range(len(squares)):
        if squares[square] & BOX:
            for direction in range(4):
                step = offset(direction, width)
                behind, ahead = squares[square - step], squares[square + step]
                if behind & REGION and ahead & (LIVE | BOX) == LIVE:
                    pushes[count] = 4 * square + direction
                    count += 1
    return count


@compiled
def move_box(squares: np.ndarray, width: int, push: int) -> None:
    """Move a box and leave REGION stale. This toggles bits, so pushes apply in any order."""
    square = push // 4
    squares[square] ^= BOX
    squares[square + offset(push % 4, width)] ^= BOX


@compiled
def is_solved(squares: np.ndarray) -> bool:
    for flags in squares:
        if flags & (BOX | GOAL) == BOX:
            return False
    return True


@compiled
def fingerprint(squares: np.ndarray) -> np.uint64:
    """A 64-bit hash of a position (FNV-1a), never zero."""
    value = np.uint64(0xCBF29CE484222325)
    for flags in squares:
        value = (value ^ np.uint64(flags)) * np.uint64(0x100000001B3)
    return value | np.uint64(1)


def to_grid(level: Level) -> np.ndarray:
    """A level's grid, uint8 [rows, columns]."""
    width = level.shape[1]
    squares = np.zeros(level.shape[0] * width, np.uint8)
    for flag, members in ((FLOOR, level.floor), (GOAL, level.goals), (BOX, level.boxes)):
        squares[[row * width + column for row, column in members]] |= flag
    mark_live(squares, width)
    mark_region(squares, width, level.player[0] * width + level.player[1])
    return squares.reshape(level.shape)


def unpack(grids: np.ndarray) -> np.ndarray:
    """Grids [..., rows, columns] as planes [..., rows - 2, columns - 2, 5] of 0 and 1.

    The outer ring is left off. It is never floor, and a convolution's zero padding says the same.
    """
    return BITS.take(grids[..., 1:-1, 1:-1], axis=0)


def to_planes(levels: Sequence[Level]) -> np.ndarray:
    """What the network sees of levels of one shape: float32 [n, rows - 2, columns - 2, 5]."""
    return unpack(np.stack([to_grid(level) for level in levels])).astype(np.float32)


def legal_pushes(planes: np.ndarray) -> np.ndarray:
    """Which box may be pushed which way, onto a live square: bool [n, height, width, 4]."""
    padded = np.pad(planes.astype(bool), [(0, 0), (1, 1), (1, 1), (0, 0)])
    around = padded[:, 1:-1, :-2], padded[:, :-2, 1:-1], padded[:, 1:-1, 2:], padded[:, 2:, 1:-1]
    box = padded[:, 1:-1, 1:-1, 2]
    ahead, behind = np.stack(around, axis=-1), np.stack(around[2:] + around[:2], axis=-1)
    return box[..., None] & behind[..., 3, :] & ahead[..., 4, :] & ~ahead[..., 2, :]
