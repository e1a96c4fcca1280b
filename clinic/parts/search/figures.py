"""The figures of lesson 08. The lesson supplies the numbers and the titles."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from helpers.plotting import BLUE, GREEN, GREY, RED, SKY
from helpers.sokoban.drawing import draw_level
from helpers.sokoban.rules import Level

GLYPHS = {"l": "←", "u": "↑", "r": "→", "d": "↓"}
LABEL: Any = {"textcoords": "offset points", "bbox": dict(fc="white", alpha=0.8, lw=0, pad=0.5)}


def panels(title: str, levels: Mapping[str, Level], **drawn: Sequence[Any]) -> None:
    """Levels side by side under their captions. A keyword of `draw_level` takes a list."""
    figure, axes = plt.subplots(1, len(levels), figsize=(8, 2.9), squeeze=False)
    for i, (caption, level) in enumerate(levels.items()):
        draw_level(axes[0, i], level, title=caption, **{k: v[i] for k, v in drawn.items()})
    figure.suptitle(title)


def expansions(title: str, counts: Mapping[str, Sequence[int]]) -> None:
    """For each search, the positions that it expanded with one box, two boxes and so on."""
    _, ax = plt.subplots()
    for (name, line), colour in zip(counts.items(), [RED, GREY, SKY, BLUE], strict=True):
        boxes = range(1, len(line) + 1)
        ax.plot(boxes, line, "o-", color=colour)
        label = f"{name}: {line[-1]:,}"
        ax.annotate(label, (boxes[-1], line[-1]), (10, 0), textcoords="offset points", va="center")
    ax.set(title=title, xlabel="boxes in the warehouse", xticks=boxes)
    ax.set(yscale="log", ylabel="positions expanded (log scale)")
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.grid(axis="y")


def tree(title: str, root: Any, is_lost: Callable[[Level], bool]) -> None:
    """A search tree, beside its root position with the share of the visits that each push got.

    A node has a `level`, a number of `visits` and a dictionary of `children`, keyed by push.
    """
    figure, (left, ax) = plt.subplots(1, 2, figsize=(9, 4.2), width_ratios=[1, 3])
    shares = {push: child.visits / root.visits for push, child in root.children.items()}
    draw_level(left, root.level, shares, title="the root, and its\nvisits as arrows")
    names = dict(zip(sorted(root.level.boxes), "ABCDEFGH", strict=False))
    for (r, c), name in names.items():
        left.text(c, r, name, ha="center", va="center", fontweight="bold")
    edge = 0.0  # where the next leaf goes
    gap = min(0.04 * root.visits, 3)  # around a first push, to leave room for its label

    def place(node: Any, depth: int) -> float:
        nonlocal edge
        edge += gap * (depth == 1)
        visited = {push: child for push, child in node.children.items() if child.visits}
        places = [place(child, depth + 1) for child in visited.values()]
        x = (places[0] + places[-1]) / 2 if places else edge
        edge += not places
        for ((box, direction), child), below in zip(visited.items(), places, strict=True):
            width = 0.4 + 7 * child.visits / root.visits
            ax.plot([x, below], [depth, depth + 1], color="#B8B8B8", linewidth=width, zorder=1)
            if node is root:
                label = f"{names[box]}{GLYPHS[direction]}\n{child.visits}"
                ax.annotate(label, (below, 1), (0, 9), ha="center", size=8, **LABEL)
        kind = "solved" if node.level.solved else "lost" if is_lost(node.level) else "undecided"
        size = (90 if kind == "solved" else 22) + 260 * node.visits / root.visits
        ax.scatter(x, depth, size, colours[kind], marker=markers[kind], linewidths=0, zorder=2)
        return x

    colours = {"undecided": BLUE, "lost": RED, "solved": GREEN}
    markers = {"undecided": "o", "lost": "X", "solved": "*"}
    place(root, 0)
    depth = round(ax.dataLim.y1)
    ax.set(xticks=[], yticks=range(depth + 1), ylim=(depth + 0.4, -0.5))
    ax.set_ylabel("pushes from the root")
    ax.spines["bottom"].set_visible(False)
    keys = [Line2D([], [], ls="", ms=9, marker=markers[k], color=colours[k]) for k in colours]
    ax.legend(keys, colours, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0))
    figure.suptitle(title)


def outcomes(title: str, games: Mapping[str, Sequence[str]]) -> None:
    """For each player, the shares of its games that were "lost", "unfinished" and "won"."""
    _, ax = plt.subplots(figsize=(8, 3))
    start = np.zeros(len(games))
    for outcome, colour in {"lost": RED, "unfinished": "#C9C9C9", "won": BLUE}.items():
        shares = np.array([results.count(outcome) / len(results) for results in games.values()])
        bars = ax.barh(list(games), shares, left=start, color=colour, label=outcome)
        labels = [f"{share:.0%}" if share > 0.05 else "" for share in shares]
        ink = "black" if outcome == "unfinished" else "white"
        ax.bar_label(bars, labels, label_type="center", color=ink)
        start += shares
    ax.invert_yaxis()
    ax.set(title=title, xlabel="share of games", xlim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def ladder(title: str, rates: Mapping[str, float], simulations: int) -> None:
    """Simulations per second on each rung, and the time that `simulations` of them would take."""
    _, ax = plt.subplots(figsize=(8, 3.2))
    colours = [RED, *[GREY] * (len(rates) - 2), BLUE]
    bars = ax.barh(list(rates), list(rates.values()), color=colours)
    seconds = [simulations / rate for rate in rates.values()]
    times = [f"{s / 60:.0f} min" if s > 120 else f"{s:.0f} s" for s in seconds]
    labels = [f"{rate:,.0f}  ({time})" for rate, time in zip(rates.values(), times, strict=True)]
    ax.bar_label(bars, labels, padding=4)
    ax.invert_yaxis()
    ax.set(title=title, xscale="log", xlim=(1, 30 * max(rates.values())))
    ax.set_xlabel(f"simulations per second, log scale (and the time for {simulations:,})")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
