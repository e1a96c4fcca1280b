"""Best-first search trees for many games at once, compiled with numba. `search.py` drives them.

One simulation is `select`, a call of the network on the leaves of all games, then `expand`.
A node holds the push that leads to it, not a position, so its size is the same for any level.
"""

import numpy as np

from helpers.sokoban._compiled import grids
from helpers.sokoban._compiled.grids import compiled

# An untried push scores (value of the position) * (probability of the push) ** POLICY_WEIGHT.
POLICY_WEIGHT = 0.2

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("push", np.int32),
        ("evaluated", np.int32),
        ("value", np.float32),
        ("score", np.float32),  # as a logarithm
        ("heap", np.int32),  # This column is the queue: a binary heap of untried nodes.
    ]
)
GAME = np.dtype(
    [
        ("status", np.int32),
        ("size", np.int32),  # nodes in use; node 0 is the root
        ("queued", np.int32),  # slots of the heap in use
        ("leaf", np.int32),  # the node that waits for the network, or the solved one
        ("evaluations", np.int32),
    ]
)
SEARCHING, SOLVED, EXHAUSTED = 0, 1, 2


@compiled
def position_at(start: np.ndarray, nodes: np.ndarray, node: int, grid: np.ndarray) -> None:
    """Write the position of a node into `grid`."""
    width, squares = start.shape[1], grid.reshape(-1)
    for square, flags in enumerate(start.reshape(-1)):
        squares[square] = flags
    if node:
        player = nodes[node].push // 4
        while node:
            grids.move_box(squares, width, nodes[node].push)
            node = nodes[node].parent
        grids.mark_region(squares, width, player)


@compiled
def is_new(seen: np.ndarray, key: np.uint64) -> bool:
    """Add a key to a hash table that has room for it, and say whether it was missing."""
    slot = np.int64(key >> np.uint64(24)) % len(seen)
    while seen[slot] and seen[slot] != key:
        slot = (slot + 1) % len(seen)
    missing = seen[slot] == 0
    seen[slot] = key
    return missing


@compiled
def enqueue(nodes: np.ndarray, slot: int, node: int) -> None:
    """Add a node to a heap whose first free slot is `slot`."""
    while slot and nodes[nodes[(slot - 1) // 2].heap].score < nodes[node].score:
        nodes[slot].heap = nodes[(slot - 1) // 2].heap
        slot = (slot - 1) // 2
    nodes[slot].heap = node


@compiled
def dequeue(nodes: np.ndarray, last: int) -> int:
    """Take the best node from a heap whose last slot is `last`."""
    best, slot = nodes[0].heap, 0
    while 2 * slot + 1 < last:  # The gap sinks to the bottom, where the last node fills it.
        child = 2 * slot + 1
        if child + 1 < last and nodes[nodes[child].heap].score < nodes[nodes[child + 1].heap].score:
            child += 1
        nodes[slot].heap, slot = nodes[child].heap, child
    enqueue(nodes, slot, np.int64(nodes[last].heap))
    return best


@compiled
def select(
    starts: np.ndarray, games: np.ndarray, trees: np.ndarray, seen: np.ndarray, leaves: np.ndarray
) -> None:
    """Make each unfinished game's best push to a new position, and write that into `leaves`."""
    for index in range(len(games)):
        game, nodes, squares = games[index], trees[index], leaves[index].reshape(-1)
        while game.status == SEARCHING:
            if game.queued == 0:
                game.status = EXHAUSTED
                break
            game.queued -= 1
            game.leaf = dequeue(nodes, game.queued)
            position_at(starts[index], nodes, np.int64(game.leaf), leaves[index])
            if grids.is_solved(squares):
                game.status = SOLVED
            elif is_new(seen[index], grids.fingerprint(squares)):
                break


@compiled
def expand(
    games: np.ndarray,
    trees: np.ndarray,
    leaves: np.ndarray,
    waiting: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
    backtrack: bool,
) -> None:
    """Score and queue the pushes from each waiting game's leaf.

    Without `backtrack` they replace the queue, which is the policy playing alone.
    """
    width = leaves.shape[2]
    pushes = np.empty(4 * leaves[0].size, np.int64)
    chosen = np.empty(len(pushes))
    for row, index in enumerate(waiting):
        game, nodes = games[index], trees[index]
        game.evaluations += 1
        nodes[game.leaf].evaluated, nodes[game.leaf].value = 1, values[row]
        if not backtrack:
            game.queued = 0
        count = grids.list_pushes(leaves[index].reshape(-1), width, pushes)
        log_total = -np.inf
        for number in range(count):
            square, direction = pushes[number] // 4, pushes[number] % 4
            chosen[number] = logits[row, square // width - 1, square % width - 1, direction]
            log_total = np.logaddexp(log_total, chosen[number])
        log_value = np.log(max(values[row], 1e-30))
        for number in range(count):
            child = nodes[game.size]
            child.parent, child.push = game.leaf, pushes[number]
            child.score = log_value + POLICY_WEIGHT * (chosen[number] - log_total)
            enqueue(nodes, np.int64(game.queued), np.int64(game.size))
            game.size += 1
            game.queued += 1
