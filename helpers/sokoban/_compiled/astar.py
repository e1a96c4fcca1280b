"""The baseline that learns nothing: A* over pushes, guided by matching boxes to goals.

It runs on the agent's own compiled rules and tree, so that the two can be compared fairly.
"""

import numpy as np

from helpers.sokoban._compiled import grids
from helpers.sokoban._compiled.grids import BOX, FAR, GOAL, compiled, move_box
from helpers.sokoban._compiled.tree import NODE, dequeue, enqueue, is_new, position_at
from helpers.sokoban.rules import Level
from helpers.sokoban.search import Game
from helpers.sokoban.solver import Solution, check_budget, solution_of


@compiled
def _matching(squares: np.ndarray, distances: np.ndarray) -> int:
    """The least total distance over all ways to give each box its own goal (Hungarian method)."""
    count = distances.shape[1]
    # Goal `count` is a spare, from which each new box sets out along a shortest augmenting path.
    work = np.zeros((5, count + 1), np.int64)
    owner, price, slack, previous, reached = work[0], work[1], work[2], work[3], work[4]
    for box in range(len(squares)):
        if not squares[box] & BOX:
            continue
        goal, owner[count] = count, box
        slack[:], reached[:] = 2**62, 0
        slack[count] = 0
        while owner[goal]:  # Square 0 is a wall, so it can stand for "no box".
            reached[goal] = 1
            holder, nearest = owner[goal], -1
            base = slack[goal] - (distances[holder, goal] - price[goal] if goal < count else 0)
            for other in range(count):
                if not reached[other]:
                    cost = base + distances[holder, other] - price[other]
                    if cost < slack[other]:
                        slack[other], previous[other] = cost, goal
                    if nearest < 0 or slack[other] < slack[nearest]:
                        nearest = other
            goal = nearest
        for other in range(count):
            if reached[other]:
                price[other] += slack[other] - slack[goal]
        while goal < count:
            owner[goal], goal = owner[previous[goal]], previous[goal]
    total = 0
    for goal in range(count):
        total += distances[owner[goal], goal]
    return total


@compiled
def _search(start: np.ndarray, nodes: np.ndarray, distances: np.ndarray, budget: int) -> tuple:
    """Returns the solved node, or -1, and the positions expanded. A node's `value` is its depth."""
    grid, width = start.copy(), start.shape[1]
    squares, pushes = grid.reshape(-1), np.empty(4 * grid.size, np.int64)
    seen = np.zeros(2 * budget + 3, np.uint64)
    size, queued, expanded = np.int64(1), np.int64(1), 0
    while queued:
        queued -= 1
        node = np.int64(dequeue(nodes, queued))
        position_at(start, nodes, node, grid)
        if grids.is_solved(squares):
            return int(node), expanded
        if not is_new(seen, grids.fingerprint(squares)):
            continue
        if expanded == budget:
            break
        expanded += 1
        for push in pushes[: grids.list_pushes(squares, width, pushes)]:
            move_box(squares, width, push)
            estimate = _matching(squares, distances)
            move_box(squares, width, push)
            if estimate < FAR:
                child = nodes[size]
                child.parent, child.push, child.value = node, push, nodes[node].value + 1
                # Of two equal totals, the one with less left to do goes first.
                child.score = -(child.value + estimate + estimate / (estimate + 10))
                enqueue(nodes, queued, size)
                size += 1
                queued += 1
    return -1, expanded


def solve_with_astar(level: Level, budget: int = 200) -> Solution:
    """A solution with the fewest pushes. `evaluations` counts positions expanded, to `budget`."""
    check_budget(budget)
    start = grids.to_grid(level)
    nodes = np.zeros(1 + 4 * len(level.boxes) * budget, NODE)
    squares, goals = start.ravel(), np.flatnonzero(start & GOAL)
    to_goals = [grids.distances_from(squares, level.shape[1], goal, True) for goal in goals]
    distances = np.array(to_goals, np.int64).reshape(len(goals), start.size).T.copy()
    return solution_of(level, Game(start, nodes, *_search(start, nodes, distances, budget)))
