"""Make levels that are sure to be solvable: dig a room, then pull the boxes off their goals.

The inside of a room is at most 8 × 8, so a set of squares is one 64-bit number here, and moving
every square of a set by one step is a shift.
"""

import numpy as np

from helpers.sokoban._compiled.grids import BOX, FLOOR, GOAL, REGION, compiled, mark_live
from helpers.sokoban.rules import Level

BEAM = 32  # positions kept after each pull
NONE, ONE = np.uint64(0), np.uint64(1)


@compiled
def _shift(squares: np.uint64, direction: int) -> np.uint64:
    if direction == 0:
        return (squares >> ONE) & np.uint64(0x7F7F7F7F7F7F7F7F)
    if direction == 2:
        return (squares << ONE) & np.uint64(0xFEFEFEFEFEFEFEFE)
    return squares >> np.uint64(8) if direction == 1 else squares << np.uint64(8)


@compiled
def _flood(region: np.uint64, free: np.uint64) -> np.uint64:
    while True:
        beside = _shift(region, 0) | _shift(region, 1) | _shift(region, 2) | _shift(region, 3)
        grown = region | beside & free
        if grown == region:
            return region
        region = grown


@compiled
def _count(squares: np.uint64) -> int:
    count = 0
    while squares:
        squares &= squares - ONE
        count += 1
    return count


@compiled
def _lowest(squares: np.uint64) -> np.uint64:
    return squares & ~(squares - ONE)


@compiled
def _any_of(squares: np.uint64) -> np.uint64:
    for _ in range(np.random.randint(0, _count(squares))):
        squares &= squares - ONE
    return _lowest(squares)


@compiled
def _dig(size: int) -> np.uint64:
    """The floor that a digger leaves who wanders about, and now and then swings to one side."""
    inside = NONE
    for row in range(size):
        inside |= np.uint64(2**size - 1) << np.uint64(8 * row)
    wanted = 8 + size * size * (0.22 + 0.26 * np.random.random())
    swing = 0.15 + 0.3 * np.random.random()
    floor = digger = _any_of(inside)
    heading = np.random.randint(0, 4)
    while _count(floor) < wanted:
        if np.random.random() < 0.3 or not _shift(digger, heading) & inside:
            heading = np.random.randint(0, 4)
            continue
        digger = _shift(digger, heading)
        floor |= digger
        for direction in range(4):
            if np.random.random() < swing:
                floor |= _shift(digger, direction) & inside
    return floor


@compiled
def _pull(floor: np.uint64, goals: np.uint64, pulls: int) -> tuple[np.uint64, np.uint64]:
    """Play backwards from the solved position, never repeating one. Returns boxes and region.

    The result is the position with the most boxes off their goals, and of those the last reached.
    """
    boxes, regions = np.empty(BEAM * 32, np.uint64), np.empty(BEAM * 32, np.uint64)
    seen = np.zeros(1 << 15, np.uint16)  # Lossy: a clash forgets a position, which is harmless.
    count, left = 0, floor & ~goals
    while left:  # The player may have finished in any part of the room.
        boxes[count], regions[count] = goals, _flood(_lowest(left), floor & ~goals)
        left &= ~regions[count]
        count += 1
    best, most_moved = (goals, regions[0]), 0
    for _ in range(pulls):
        parents, parent_regions, count = boxes[:count].copy(), regions[:count].copy(), 0
        for parent in range(len(parents)):
            before, region = parents[parent], parent_regions[parent]
            for direction in range(4):
                back = (direction + 2) % 4
                targets = _shift(before, direction) & region & _shift(region, back)
                while targets:
                    target = _lowest(targets)
                    targets ^= target
                    after = before ^ target ^ _shift(target, back)
                    reach = _flood(_shift(target, direction), floor & ~after)
                    key = (after * np.uint64(0x9E3779B97F4A7C15) >> ONE) ^ after ^ reach * reach
                    key = (key ^ reach) * np.uint64(0xD6E8FEB86659FD93)
                    slot, mark = key >> np.uint64(49), np.uint16(key >> np.uint64(32))
                    if seen[slot] != mark:
                        seen[slot] = mark
                        boxes[count], regions[count] = after, reach
                        count += 1
        for kept in range(min(count, BEAM)):  # A random few go on.
            other = np.random.randint(kept, count)
            boxes[kept], boxes[other] = boxes[other], boxes[kept]
            regions[kept], regions[other] = regions[other], regions[kept]
            moved = _count(boxes[kept] & ~goals)
            if moved >= most_moved:
                best, most_moved = (boxes[kept], regions[kept]), moved
        count = min(count, BEAM)
    return best


@compiled
def _fill(grids: np.ndarray, boxes: int, pulls: int, seed: int) -> None:
    np.random.seed(seed)  # numba's own generator, one for each thread; NumPy's is untouched.
    size = grids.shape[1] - 2
    for index in range(len(grids)):
        grid = grids[index]
        floor = goals = placed = region = NONE
        while _count(placed & ~goals) < min(boxes, (pulls + 1) // 2):
            floor, goals = _dig(size), NONE
            for _ in range(boxes):
                goals |= _any_of(floor & ~goals)
            placed, region = _pull(floor, goals, pulls)
        for flag, squares in ((FLOOR, floor), (GOAL, goals), (BOX, placed), (REGION, region)):
            for square in range(64):
                if squares >> np.uint64(square) & ONE:
                    grid[1 + square // 8, 1 + square % 8] |= flag
        mark_live(grid.reshape(-1), size + 2)


def generate_grids(count: int, seed: int, pulls: int, boxes: int = 4, size: int = 10) -> np.ndarray:
    """`generate_levels`, as grids: uint8 [count, size, size]."""
    if not (7 <= size <= 10 and 1 <= boxes <= size - 4 and pulls >= 1):
        raise ValueError(
            "The generator needs a size from 7 to 10, from 1 to size - 4 boxes and at least 1 "
            f"pull, not size={size}, boxes={boxes} and pulls={pulls}."
        )
    grids = np.zeros((count, size, size), np.uint8)
    _fill(grids, boxes, pulls, seed)
    return grids


def generate_levels(
    count: int, *, seed: int, pulls: int = 30, boxes: int = 4, size: int = 10
) -> list[Level]:
    """Random levels of `size` × `size` squares, walls included, solvable in `pulls` pushes."""
    levels = []
    for number, grid in enumerate(generate_grids(count, seed, pulls, boxes, size), start=1):
        floor, goals, placed, region = (
            frozenset((row, column) for row, column in np.argwhere(grid & flag).tolist())
            for flag in (FLOOR, GOAL, BOX, REGION)
        )
        levels.append(Level((size, size), floor, goals, placed, min(region), f"Generated {number}"))
    return levels
