"""The figures of lessons 09 and 10. The lessons supply the numbers and the titles."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import DisplayHandle
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from helpers import sokoban
from helpers.plotting import BLUE, GREEN, GREY, ORANGE, RED, SKY, to_png
from helpers.sokoban._compiled.grids import PLANES
from helpers.sokoban.drawing import Policy, draw_level
from helpers.sokoban.rules import Level, live_squares, neighbour, replay, step, walks
from helpers.sokoban.samples import DISCOUNT
from helpers.sokoban.solver import Solution

COLOURS = {"policy alone": GREEN, "with search": BLUE}
PROOF = 5000  # A* that gives up before it has seen this many positions has tried them all.


def _share_axis(ax: Axes, label: str = "held-out levels solved") -> None:
    ax.set(ylim=(0, 1.03), ylabel=label)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y")


def _finish(ax: Axes, label: str = "held-out levels solved") -> None:
    """Show a lone panel of shares, with its legend beside it and so clear of the curves."""
    _share_axis(ax, label)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    plt.show()


def boards(
    title: str,
    levels: Sequence[Level],
    captions: Sequence[str],
    policies: Sequence[Policy] | None = None,
    columns: int = 4,
) -> None:
    """Levels side by side, each with a caption and perhaps a policy."""
    rows = -(-len(levels) // columns)
    side = min(8.4 / columns, 3)
    figure, axes = plt.subplots(rows, columns, figsize=(side * columns, (side + 0.3) * rows + 0.3))
    for number, ax in enumerate(np.ravel(axes)):
        if number < len(levels):
            policy = policies[number] if policies else None
            draw_level(ax, levels[number], policy, title=captions[number])
        else:
            ax.set_axis_off()
    figure.suptitle(title)
    plt.show()


def solution(title: str, level: Level, moves: str) -> None:
    """The position before each push of a solution, with its policy and value targets."""
    pushes = [number for number, move in enumerate(moves) if move.isupper()]
    positions = [replay(level, moves[:number]) for number in pushes]
    ways = [moves[number].lower() for number in pushes]
    arrows = [{(neighbour(p.player, w), w): 1.0} for p, w in zip(positions, ways, strict=True)]
    captions = [f"{left} to go: value {DISCOUNT**left:.2f}" for left in range(len(pushes), 0, -1)]
    boards(title, positions, captions, arrows)


def three_moments(levels: Sequence[Level]) -> list[tuple[Level, Level, Level]]:
    """For each level that one legal push can lose: it, that loss, and two pushes before its end."""
    moments = []
    for level in levels:
        live, region = live_squares(level.floor, level.goals), sorted(walks(level))
        steps = (step(replace(level, player=square), way) for square in region for way in "lurd")
        pushed = (after for after in steps if after and level.boxes != after.boxes <= live)
        verdicts = ((after, sokoban.solve_with_astar(after, PROOF)) for after in pushed)
        lost = next((p for p, s in verdicts if not s.solved and s.evaluations < PROOF), None)
        moves = sokoban.solve_with_astar(level, PROOF).moves or ""
        pushes = [number for number, move in enumerate(moves) if move.isupper()]
        if lost and len(pushes) > 2:
            moments.append((level, lost, replay(level, moves[: pushes[-2]])))
    return moments


def opinions(title: str, moments: Sequence[Level], agents: Mapping[str, Any]) -> None:
    """A row of three moments for each agent. The box that was pushed to lose is on a red square."""
    figure, axes = plt.subplots(len(agents), 3, figsize=(9, 3.3 * len(agents) + 0.4))
    shades = [frozenset(), moments[1].boxes - moments[0].boxes, frozenset()]
    for row, (name, agent) in zip(axes, agents.items(), strict=True):
        for ax, level, shade in zip(row, moments, shades, strict=True):
            policy, value = agent.evaluate(level)
            draw_level(ax, level, policy, shade)
            rows, columns = np.transpose(list(level.floor))  # Zoom in on the room.
            reach = max(np.ptp(rows), np.ptp(columns)) / 2 + 0.8
            y, x = (rows.min() + rows.max()) / 2, (columns.min() + columns.max()) / 2
            ax.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach))
            gauge = ax.inset_axes((0, -0.07, 1, 0.05), xlim=(0, 1), facecolor="#E4E4E4")
            gauge.barh(0, value, color=BLUE)
            favourite = max(policy.values(), default=0)
            gauge.set(xticks=[], yticks=[], xlabel=f"value {value:.2f}; top push {favourite:.0%}")
            gauge.spines[:].set_visible(False)
        row[0].set_ylabel(name, weight="bold")
    for ax, name in zip(axes[0], ("the start", "lost", "two pushes to go"), strict=True):
        ax.set_title(name, loc="center", weight="normal")
    figure.suptitle(title)
    plt.show()


def planes(
    title: str, rows: Mapping[str, np.ndarray], marks: Mapping[str, np.ndarray] | None = None
) -> None:
    """A row of five planes for each named position. `marks` outlines a policy target's square."""
    figure, axes = plt.subplots(len(rows), 5, figsize=(8.4, 1.7 * len(rows) + 0.6), squeeze=False)
    for row, (name, position) in zip(axes, rows.items(), strict=True):
        row[0].set_ylabel(name)
        for number, ax in enumerate(row):
            ax.imshow(position[..., number], vmin=-0.05, vmax=1.25)
            ax.set(xticks=[], yticks=[], frame_on=False)
            for r, c, _ in np.argwhere(marks[name]) if marks else ():
                ax.add_patch(Rectangle((c - 0.5, r - 0.5), 1, 1, fill=False, ec=ORANGE, lw=2.5))
    for number, ax in enumerate(axes[0]):
        ax.set_title(f"{number}: {PLANES[number]}", loc="center", size=10, weight="normal")
    figure.suptitle(title)


class LiveCurve:
    """Solve rates against rounds, in one picture that is redrawn in place as they come in."""

    def __init__(self, title: str, rounds: int, control: float) -> None:
        self._title, self._rounds, self._control = title, rounds, control
        self._handle, self._shown = DisplayHandle(), False

    def show(self, points: Mapping[int, Sequence[float]]) -> None:
        """Draw these rates, alone and with search, by round."""
        show = self._handle.update if self._shown else self._handle.display
        self._shown = True
        figure = Figure()
        ax = figure.subplots()
        for name, rates in zip(COLOURS, np.transpose(list(points.values())), strict=True):
            ax.plot(list(points), rates, "o-", color=COLOURS[name], label=name, clip_on=False)
        ax.axhline(self._control, color=GREY, ls="--", label="with search, untrained network")
        ax.set(title=self._title, xlabel="rounds of self-play", xlim=(0, self._rounds))
        _share_axis(ax)
        figure.legend(loc="outside lower center", ncols=3)
        show({"image/png": to_png(figure), "text/plain": "<Learning curve>"}, raw=True)


def solve_rates(title: str, rates: Mapping[str, Sequence[float]], labels: Sequence[str]) -> None:
    """Bars for a baseline and then its rival, in one group for each label."""
    _, ax = plt.subplots()
    for shift, colour, (name, shares) in zip((-0.2, 0.2), (GREY, BLUE), rates.items(), strict=True):
        bars = ax.bar(np.arange(len(labels)) + shift, shares, 0.38, color=colour, label=name)
        ax.bar_label(bars, fmt="{:.0%}")
    ax.set_xticks(range(len(labels)), labels)
    ax.set_title(title, pad=14)
    _finish(ax)


def training_log(title: str, log: Sequence[Mapping[str, float]]) -> None:
    """What a trainer can report without held-out levels: its loss, its wins and their length."""
    panels = {"loss": "loss", "solved": "share of games won", "pushes": "pushes in a won game"}
    figure, axes = plt.subplots(1, len(panels), figsize=(8.4, 2.9))
    for ax, (name, label) in zip(axes, panels.items(), strict=True):
        values = [row[name] for row in log]
        ax.plot(range(1, len(log) + 1), values)
        ax.set(xlabel="round", ylabel=label, ylim=(0, 1.1 * max(values)))
    figure.suptitle(title)
    plt.show()


def budget_curves(title: str, results: Mapping[str, Sequence[Solution]], budget: int) -> None:
    """For an untrained network, A* and two agents: the share solved within each budget."""
    _, ax = plt.subplots()
    budgets = np.arange(1, budget + 1)
    for (name, solutions), colour in zip(results.items(), (GREY, ORANGE, SKY, BLUE), strict=True):
        needed = np.array([s.evaluations if s.solved else np.inf for s in solutions])
        ax.plot(budgets, (needed <= budgets[:, None]).mean(axis=1), color=colour, label=name)
    ax.set(title=title, xlabel="positions examined", xscale="log", xlim=(5, budget))
    ticks = [tick for tick in (5, 10, 20, 50, 100, 200, 500, 1000) if tick <= budget]
    ax.set_xticks(ticks, map(str, ticks))
    _finish(ax)


def memorising(title: str, scores: Mapping[str, Sequence[float]]) -> None:
    """A score at each step on one batch: for a sound loss, a faulty one, and perhaps a third."""
    _, ax = plt.subplots(figsize=(8, 3))
    for (name, line), colour in zip(scores.items(), (BLUE, RED, ORANGE), strict=False):
        ax.plot(line, color=colour, label=name)
    ax.set(title=title, xlabel="gradient steps on one batch")
    _finish(ax, "probability of the right move")


def repairs(title: str, attempts: Mapping[str, np.ndarray]) -> None:
    """A bar for each attempt and a dot for each seed, from solve rates [seeds, (before, after)]."""
    _, ax = plt.subplots(figsize=(9, 3.6))
    for number, (name, rates) in enumerate(attempts.items()):
        colour = SKY if 0 < number < len(attempts) - 1 else RED  # The ends have the old target.
        ax.bar(textwrap.fill(name, 12), rates[:, 1].mean(), 0.6, color=colour)
        ax.plot([number] * len(rates), rates[:, 1], "o", color="black", ms=4)
    untrained = np.mean([rates[:, 0] for rates in attempts.values()])
    ax.axhline(untrained, color=GREY, ls="--", label="untrained")
    ax.set_title(title)
    _finish(ax, "held-out levels solved, policy alone")


def calibration(title: str, predictions: Mapping[str, np.ndarray], actual: np.ndarray) -> None:
    """Predicted against true values: a panel for a healthy run, then one for a faulty one."""
    figure, axes = plt.subplots(1, 2, figsize=(8, 3.8), sharey=True)
    for ax, colour, (name, predicted) in zip(axes, (BLUE, RED), predictions.items(), strict=True):
        ax.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1)
        ax.scatter(predicted, actual, s=14, color=colour, alpha=0.5, linewidths=0)
        ax.set(xlabel="value that the search receives", xlim=(0, 1), ylim=(0, 1))
        ax.set_title(name, weight="normal")
    axes[0].set_ylabel("true value")
    figure.suptitle(title)
    plt.show()


def _draw_runs(ax: Axes, runs: Sequence[Mapping[str, Any]], healthy: Sequence[Any]) -> None:
    for name, colour in COLOURS.items():
        rounds, rates = healthy[0]["rounds"], [run[name] for run in healthy]
        ax.plot(rounds, np.mean(rates, axis=0), color=colour, ls=":", lw=1.3)
        for number, run in enumerate(runs):
            label = None if number else name
            ax.plot(run["rounds"], run[name], color=colour, lw=1.5, label=label, clip_on=False)
    ax.set_xlabel("round")
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    _share_axis(ax)


def fault_curves(title: str, runs: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """A panel for each entry after the first, which is the healthy one and is dotted in all."""
    (_, healthy), *faults = runs.items()
    columns = min(3, len(faults))
    rows = len(faults) // columns
    figure, axes = plt.subplots(rows, columns, figsize=(8.4, 2.3 * rows + 1.1), squeeze=False)
    for ax, (name, seeds) in zip(axes.flat, faults, strict=True):
        _draw_runs(ax, seeds, healthy)
        ax.set_title(name, weight="normal", size=10)
        ax.label_outer()
    lines, labels = axes[0, 0].get_legend_handles_labels()
    dotted = plt.Line2D([], [], color=GREY, ls=":", lw=1.3)
    figure.legend([*lines, dotted], [*labels, "healthy"], loc="outside lower center", ncols=3)
    figure.suptitle(title)
    plt.show()


def caught_by(title: str, runs: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """A table of faults against checks: in how many of the seeds each check failed."""
    checks = list(next(iter(runs.values()))[0]["passed"])
    _, ax = plt.subplots(figsize=(8, 3.6))
    for row, seeds in enumerate(runs.values()):
        for column, check in enumerate(checks):
            failed = sum(not run["passed"][check] for run in seeds)
            colour, alpha = (RED, failed / len(seeds)) if failed else (GREY, 0.1)
            ax.add_patch(Rectangle((column - 0.48, row - 0.45), 0.96, 0.9, fc=colour, alpha=alpha))
            text = f"fails {failed} of {len(seeds)}" if failed else "passes"
            ink = "white" if failed == len(seeds) else "black" if failed else GREY
            ax.text(column, row, text, ha="center", va="center", color=ink, size=9)
    ax.set_xticks(range(len(checks)), [f"{n} {check}" for n, check in enumerate(checks, 1)])
    ax.set_yticks(range(len(runs)), list(runs))
    ax.set(xlim=(-0.5, len(checks) - 0.5), ylim=(len(runs) - 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set_title(title)
    plt.show()
