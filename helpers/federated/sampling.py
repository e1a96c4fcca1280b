"""Who trains in a round, and how much each counts. Every sampler is pure in its arguments.

The aim of a round is the mean of all clients' updates, client k counting by its share p_k of the
examples. A sampler that returns `{id: weight}` is unbiased: the weight is p_k divided by the chance
that k is drawn, so its expected value is p_k, and the weighted sum is right on average. A sampler
that returns a list has no such weights. `sizes` maps each client to its number of examples.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from helpers.federated._arguments import refuse_repeats, require_whole

Sizes = Mapping[str, int]
Chance = float | Mapping[str, float]  # one for all clients, or one each
Weighted = dict[str, float]

CHECKED_WHOLE = 1000  # A larger population is not searched for repeats; only the cohort is.
COHORT, AVAILABILITY, DROPOUT, TURNS = range(4)  # Each kind of draw has its own random stream.


def _rng(seed: int, round_num: int, stream: int = COHORT) -> np.random.Generator:
    require_whole("seed", seed, least=0)
    require_whole("round_num", round_num, least=0)
    return np.random.default_rng([seed, round_num, stream])


def _check_size(size: int, population: int, name: str = "size") -> None:
    require_whole(name, size, least=1)
    if size > population:
        raise ValueError(f"Cannot draw {size} distinct clients from a population of {population}.")


def _shares(sizes: Sizes, size: int) -> tuple[list[str], np.ndarray]:
    """The ids, and each one's share of the examples."""
    if not isinstance(sizes, Mapping) or isinstance(next(iter(sizes.values()), 0), Mapping):
        raise TypeError("sizes must map each id to its number of examples: see client_sizes().")
    _check_size(size, len(sizes))
    ids, counts = list(sizes), np.fromiter(sizes.values(), float, len(sizes))
    if (bad := np.flatnonzero(~(np.isfinite(counts) & (counts > 0)))).size:
        raise ValueError(f"Client '{ids[bad[0]]}' has {counts[bad[0]]:g} examples. Leave it out.")
    return ids, counts / counts.sum()


def _chances(chance: Chance, ids: list[str]) -> np.ndarray:
    each = chance if isinstance(chance, Mapping) else dict.fromkeys(ids, chance)
    for name in ids:
        if not 0 <= each.get(name, np.nan) <= 1:
            raise ValueError(f"Client '{name}' needs a chance from 0 to 1, not {each.get(name)}.")
    return np.array([each[client] for client in ids], float)


def _weighted(ids: list[str], chosen: np.ndarray, weights: np.ndarray) -> Weighted:
    return {ids[k]: float(weight) for k, weight in zip(chosen, weights, strict=True)}


def sample_clients(
    client_ids: Iterable[str], size: int, round_num: int, seed: int = 0
) -> list[str]:
    """`size` distinct ids, every cohort as likely as any other.

    Given a list, it costs the same whatever the population. The cohort's mean by examples is
    unbiased if clients are equal in size, and otherwise slightly biased against large ones:
    `sample_uniform` draws the same cohort with weights that are not.
    """
    if isinstance(client_ids, str):
        raise TypeError(f"client_ids must be a list of ids, not the one string {client_ids!r}.")
    if isinstance(client_ids, set | frozenset):
        client_ids = sorted(client_ids)  # The order of a set changes from one process to the next.
    ids = client_ids if isinstance(client_ids, Sequence | np.ndarray) else list(client_ids)
    _check_size(size, len(ids))
    chosen = _rng(seed, round_num).choice(len(ids), size, replace=False)
    cohort = ids[chosen].tolist() if isinstance(ids, np.ndarray) else [ids[k] for k in chosen]
    refuse_repeats(ids if len(ids) <= CHECKED_WHOLE else cohort, "the population")
    return cohort


def sample_uniform(sizes: Sizes, size: int, round_num: int, seed: int = 0) -> Weighted:
    """The cohort of `sample_clients`, with unbiased weights."""
    ids, shares = _shares(sizes, size)
    chosen = _rng(seed, round_num).choice(len(ids), size, replace=False)
    return _weighted(ids, chosen, shares[chosen] * len(ids) / size)


def _draw_by_size(
    shares: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`size` distinct positions, and the chance that each had: by share, but at most 1.

    `rng.choice(p=shares, replace=False)` would not do: its chances are not proportional to `p`.
    Here the chances are laid end to end in random order, and cut at points one apart.
    """
    chances, certain = size * shares, np.zeros(len(shares), bool)
    while (over := ~certain & (chances >= 1 - 1e-9)).any():
        certain |= over
        chances[over] = 1
        rest = shares[~certain]
        chances[~certain] = (size - certain.sum()) * rest / rest.sum()
    order = rng.permutation(np.flatnonzero(~certain))
    cuts = rng.random() + np.arange(size - certain.sum())
    drawn = order[np.searchsorted(np.cumsum(chances[order])[:-1], cuts, side="right")]
    chosen = np.concatenate([np.flatnonzero(certain), drawn])
    return chosen, chances[chosen]


def sample_by_size(sizes: Sizes, size: int, round_num: int, seed: int = 0) -> Weighted:
    """`size` distinct clients, each with a chance in proportion to its examples. Unbiased.

    The weights are all 1 / size, unless a client is so large that it must be in every cohort.
    """
    ids, shares = _shares(sizes, size)
    chosen, chances = _draw_by_size(shares, size, _rng(seed, round_num))
    return _weighted(ids, chosen, shares[chosen] / chances)


def sample_poisson(sizes: Sizes, size: int, round_num: int, seed: int = 0) -> Weighted:
    """Each client on the toss of its own coin: `size` on average, and perhaps none. Unbiased."""
    ids, shares = _shares(sizes, size)
    chance = size / len(ids)
    chosen = np.flatnonzero(_rng(seed, round_num).random(len(ids)) < chance)
    return _weighted(ids, chosen, shares[chosen] / chance)


def sample_in_turn(sizes: Sizes, size: int, round_num: int, seed: int = 0) -> Weighted:
    """The next `size` in a circle that `seed` shuffles, so nobody repeats until all have trained.

    Unbiased over seeds. For one seed, the weights balance out over whole turns of the circle.
    """
    ids, shares = _shares(sizes, size)
    require_whole("round_num", round_num, least=0)
    circle = _rng(seed, 0, TURNS).permutation(len(ids))
    chosen = circle[(round_num * size + np.arange(size)) % len(ids)]
    return _weighted(ids, chosen, shares[chosen] * len(ids) / size)


def sample_power_of_choice(
    sizes: Sizes,
    size: int,
    round_num: int,
    seed: int = 0,
    *,
    losses: Mapping[str, float],
    candidates: int,
) -> list[str]:
    """Of `candidates` clients drawn by size, the `size` with the highest `losses`.

    Biased on purpose, towards the clients that the model serves worst. No weights undo that.
    """
    ids, shares = _shares(sizes, size)
    _check_size(candidates, len(ids), "candidates")
    require_whole("candidates", candidates, least=size)
    rng = _rng(seed, round_num)
    drawn = [ids[k] for k in rng.permutation(_draw_by_size(shares, candidates, rng)[0])]
    if unknown := [client for client in drawn if np.isnan(losses.get(client, np.nan))]:
        raise ValueError(f"The loss of client '{unknown[0]}' is missing or NaN.")
    return sorted(drawn, key=lambda client: -losses[client])[:size]


def sample_available(
    sizes: Sizes, size: int, round_num: int, seed: int = 0, *, chance: Chance
) -> Weighted:
    """Up to `size`, drawn uniformly from those online. Each client is online with its `chance`.

    Unbiased if no chance is 0: no weight can stand in for a client that never comes.
    """
    ids, shares = _shares(sizes, size)
    chances = _chances(chance, ids)
    online = np.flatnonzero(_rng(seed, round_num, AVAILABILITY).random(len(ids)) < chances)
    chosen = _rng(seed, round_num).permutation(online)[:size]
    return _weighted(ids, chosen, shares[chosen] / chances[chosen] * len(online) / len(chosen))


def drop_out(cohort: Weighted, chance: Chance, round_num: int, seed: int = 0) -> Weighted:
    """Those of a weighted cohort who finish, when each fails with its `chance`.

    The weights grow to make up for the others, so an unbiased cohort stays so if no chance is 1.
    """
    if not isinstance(cohort, Mapping):
        raise TypeError("cohort must map each id to its weight, as sample_uniform() returns it.")
    ids = list(cohort)
    chances = _chances(chance, ids)
    kept = np.flatnonzero(_rng(seed, round_num, DROPOUT).random(len(ids)) >= chances)
    return _weighted(ids, kept, np.array(list(cohort.values()))[kept] / (1 - chances[kept]))
