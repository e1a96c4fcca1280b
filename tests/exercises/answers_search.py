"""Answers that a learner might give in lesson 08."""

import heapq
from itertools import count

import numpy as np

from tests.exercises.attempts import right, wrong

MOVES = [(0, -1), (-1, 0), (0, 1), (1, 0)]


def along(square, move, times=1):
    return square[0] + times * move[0], square[1] + times * move[1]


@right("take_step")
def move_then_judge(floor, boxes, player, move):
    player = along(player, move)
    moved = frozenset(along(box, move) if box == player else box for box in boxes)
    return (
        (player, moved) if player in floor and moved <= floor and len(moved) == len(boxes) else None
    )


@wrong("take_step", "into another box")
def pushes_two_boxes(floor, boxes, player, move):
    player = along(player, move)
    moved = {along(box, move) if box == player else box for box in boxes}
    return (player, moved) if player in floor and moved <= floor else None


@wrong("take_step", "changed the set")
def changes_the_boxes(floor, boxes, player, move):
    after = move_then_judge(floor, boxes, player, move)
    if after:
        boxes.clear()
        boxes.update(after[1])
    return after


@wrong("take_step", "should return None")
def stays_put(floor, boxes, player, move):
    return move_then_judge(floor, boxes, player, move) or (player, boxes)


@right("dead_squares")
def push_until_nothing_changes(floor, goals, needs_room=True):
    live = set(goals)
    for _ in floor:
        live |= {
            box
            for box in floor
            for move in MOVES
            if along(box, move) in live and (along(box, move, -1) in floor or not needs_room)
        }
    return floor - live


@wrong("dead_squares", "one for the player")
def no_room_for_the_player(floor, goals):
    return push_until_nothing_changes(floor, goals, needs_room=False)


@wrong("dead_squares", "only the corners")
def corners_only(floor, goals):
    def wall(square, *moves):
        return any(along(square, move) not in floor for move in moves)

    return {s for s in floor - goals if wall(s, *MOVES[::2]) and wall(s, *MOVES[1::2])}


@wrong("dead_squares", "live squares")
def the_live_ones(floor, goals):
    return floor - push_until_nothing_changes(floor, goals)


@right("a_star")
def without_a_heap(start, successors, is_goal, estimate):
    paths, waiting = {start: []}, [start]
    while waiting:
        state = min(waiting, key=lambda state: len(paths[state]) + estimate(state))
        waiting.remove(state)
        if is_goal(state):
            return paths[state]
        for move, after in successors(state):
            if after not in paths or len(paths[state]) + 1 < len(paths[after]):
                paths[after] = [*paths[state], move]
                waiting.append(after)


@wrong("a_star", "rules A out")
def ignores_the_estimate(start, successors, is_goal, estimate):
    return without_a_heap(start, successors, is_goal, lambda state: 0)


@wrong("a_star", "not the shortest")
def greedy(start, successors, is_goal, estimate):
    return without_a_heap(start, successors, is_goal, lambda state: 100 * estimate(state))


def with_a_heap(start, successors, is_goal, estimate, remember):
    ticket, seen = count(), {start}
    queue = [(0, next(ticket), start, [])]
    while queue:
        *_, state, path = heapq.heappop(queue)
        if is_goal(state):
            return path
        for move, after in successors(state):
            if not (remember and after in seen):
                seen.add(after)
                cost = len(path) + 1 + estimate(after)
                heapq.heappush(queue, (cost, next(ticket), after, [*path, move]))


@wrong("a_star", "when it leaves the queue")
def done_too_soon(*problem):
    return with_a_heap(*problem, remember=True)


@wrong("a_star", "round in circles")
def remembers_nothing(*problem):
    return with_a_heap(*problem, remember=False)


@right("choose_child")
def with_arrays(priors, visits, totals, c, extra=1):
    priors, visits, totals = map(np.array, (priors, visits, totals))
    bonus = c * priors * np.sqrt(visits.sum() + extra) / (visits + 1)
    return np.argmax(totals / np.maximum(visits, 1) + bonus)


@wrong("choose_child", "a visit of its own")
def forgets_the_parents_own_visit(priors, visits, totals, c):
    return with_arrays(priors, visits, totals, c, extra=0)


@wrong("choose_child", "not the total")
def total_for_mean(priors, visits, totals, c):
    return with_arrays(priors, visits, np.multiply(totals, visits), c)


@wrong("choose_child", "bonus for exploring")
def hardly_explores(priors, visits, totals, c):
    return with_arrays(priors, visits, totals, 1e-9)


@wrong("take_step", "not the expected one")
def forgets_the_far_boxes(floor, boxes, player, move):
    near = {box for box in boxes if abs(box[0] - player[0]) + abs(box[1] - player[1]) <= 3}
    return move_then_judge(floor, near, player, move)


@wrong("dead_squares", "not the expected one")
def pulls_only_a_few_times(floor, goals):
    live = set(goals)
    for _ in range(5):
        pulls = [(along(box, move), along(box, move, 2)) for box in live for move in MOVES]
        live |= {box for box, player in pulls if {box, player} <= floor}
    return floor - live


def with_stale_entries(start, successors, is_goal, estimate, skip_done):
    queue, done = [(0, 0, start, [])], set()
    for ticket in count(step=10):
        if not queue:
            return None
        *_, state, path = heapq.heappop(queue)
        if is_goal(state):
            return path
        if not (skip_done and state in done):
            done.add(state)
            for i, (move, after) in enumerate(successors(state), 1):
                if after not in done:
                    entry = len(path) + 1 + estimate(after), ticket + i, after, [*path, move]
                    heapq.heappush(queue, entry)


@right("a_star")
def skips_stale_entries(*problem):
    return with_stale_entries(*problem, skip_done=True)


@wrong("a_star", "already done")
def expands_stale_entries(*problem):
    return with_stale_entries(*problem, skip_done=False)


@right("choose_child")
def ties_go_to_the_last(priors, visits, totals, c):
    return len(priors) - 1 - with_arrays(priors[::-1], visits[::-1], totals[::-1], c)


@wrong("choose_child", "Another child")
def looks_at_three_children(priors, visits, totals, c):
    return with_arrays(priors[:3], visits[:3], totals[:3], c)
