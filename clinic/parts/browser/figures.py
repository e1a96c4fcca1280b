"""The figures of lesson 11. The lesson supplies the numbers and titles."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import StrMethodFormatter

from helpers.plotting import BLUE, ORANGE, RED

COLOURS = [RED, ORANGE, BLUE]  # the worst habit first, the cure last


def live_tensors(title: str, counts: Mapping[str, Sequence[int]]) -> None:
    """For three ways of cleaning up, the tensors alive after 0, 1, 2... evaluations."""
    _, ax = plt.subplots()
    for (name, line), colour in zip(counts.items(), COLOURS, strict=True):
        ax.plot(line, color=colour, label=f"{name}: {line[-1]:,} left")
    ax.set(title=title, xlabel="evaluations", ylabel="live tensors")
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.grid(axis="y")
    ax.legend(loc="upper left")


def budget(title: str, per_game: Mapping[str, float], games: int, limit: float) -> None:
    """Megabytes that pile up from two leaks, against a limit."""
    _, ax = plt.subplots()
    played = np.arange(games + 1)
    piles = [played * megabytes for megabytes in per_game.values()]
    ax.stackplot(played, piles, labels=list(per_game), colors=COLOURS)
    ax.axhline(limit, color="black", linestyle="--", linewidth=1, label=f"{limit:,.0f} MB to spare")
    ax.set(title=title, xlabel="games played", ylabel="memory never freed (MB)", xlim=(0, games))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.legend(loc="upper left", reverse=True, frameon=True, edgecolor="none", framealpha=1)
