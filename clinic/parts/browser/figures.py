"""The figures of lesson 11 in both its editions. The lesson supplies the numbers and titles."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from helpers.plotting import BLUE, ORANGE, RED

COLOURS = [RED, ORANGE, BLUE]  # the worst habit first, the cure last


def _lines(ax: Axes, lines: Mapping[str, Sequence[float]]) -> None:
    for (name, line), colour in zip(lines.items(), COLOURS, strict=True):
        ax.plot(line, color=colour, label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.grid(axis="y")
    ax.legend(loc="upper left")


def live_tensors(title: str, counts: Mapping[str, Sequence[int]]) -> None:
    """For three ways of cleaning up, the tensors alive after 0, 1, 2... evaluations."""
    _, ax = plt.subplots()
    _lines(ax, {f"{name}: {line[-1]:,} left": line for name, line in counts.items()})
    ax.set(title=title, xlabel="evaluations", ylabel="live tensors")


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


def habits(
    title: str, megabytes: Mapping[str, Sequence[float]], seconds: Mapping[str, float]
) -> None:
    """For three habits, the growth of the process after 0, 1, 2... games, and the time a game."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), width_ratios=[3, 2])
    _lines(left, megabytes)
    left.set(xlabel="games", ylabel="growth of the process (MB)")
    names = [name.replace(" ", "\n", 1) for name in seconds]
    bars = right.bar(names, [1000 * value for value in seconds.values()], color=COLOURS)
    right.bar_label(bars, fmt="{:,.0f}")
    right.set(ylabel="time for one evaluation (ms)")
    figure.suptitle(title)
