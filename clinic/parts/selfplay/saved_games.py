"""The games that lesson 16's patient resumes from, and the ways in which they can be damaged."""

from collections.abc import Callable
from typing import Any

from clinic.patients.dealing import Measurement, Plant, Random

Samples = list[tuple[tuple[int, ...], int, float]]  # position, move, value target
Game = dict[str, Any]  # its "worker" and its "samples"
GAMES, WORKERS = 400, 12


def sound_games(rng: Random) -> list[Game]:
    """Won games of sorting books. Workers differ in their tasks and in their skill, harmlessly."""
    depths, slips = rng.randint(4, 9, WORKERS), rng.uniform(0.02, 0.2, WORKERS)
    games = []
    for worker in rng.randint(WORKERS, size=GAMES).tolist():
        books = tuple(range(6))
        route: list[tuple[tuple[int, ...], int]] = []
        for _ in range(depths[worker] + rng.randint(-1, 2)):  # The game, from its end backwards.
            after = [(*books[:m], books[m + 1], books[m], *books[m + 2 :]) for m in range(5)]
            new = [m for m in range(5) if after[m] not in (tuple(range(6)), *dict(route))]
            away = [m for m in new if books[m] < books[m + 1]]
            move = int(rng.choice(away if away and rng.random() > slips[worker] else new))
            books = after[move]
            route.append((books, move))
        samples = [(*step, 0.9**left) for left, step in enumerate(route, start=1)]
        games.append({"worker": worker, "samples": samples[::-1]})
    return games


def planting(damage: Callable[[Samples], Samples]) -> Plant:
    """From some game on, every game of about half of the workers has this damage."""

    def plant(games: list[Game], rng: Random) -> tuple[list[Game], Measurement]:
        everyone = sorted({game["worker"] for game in games})
        count = len(everyone) // 2 + rng.randint(-1, 2)
        workers = sorted(rng.permutation(everyone)[:count].tolist())
        start = rng.randint(len(games) // 10, len(games) // 4)
        hit = [n for n in range(start, len(games)) if games[n]["worker"] in workers]
        games = list(games)
        for n in hit:
            games[n] = games[n] | {"samples": damage(games[n]["samples"])}
        return games, {"workers": workers, "first_game": hit[0], "games": len(hit)}

    return plant


def with_next_move(samples: Samples) -> Samples:
    return [(p, samples[(n + 1) % len(samples)][1], t) for n, (p, _, t) in enumerate(samples)]


def with_other_discount(samples: Samples) -> Samples:
    return [(p, move, 0.6 ** (len(samples) - n)) for n, (p, move, _) in enumerate(samples)]


def unfinished(samples: Samples) -> Samples:
    kept = samples[: (len(samples) + 1) // 3]
    return [(p, move, 0.9 ** (len(kept) - n)) for n, (p, move, _) in enumerate(kept)]
