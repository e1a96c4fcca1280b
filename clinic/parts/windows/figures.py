"""The figures of lessons 06 and 07."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter, DayLocator
from matplotlib.patches import Patch

from helpers.plotting import BLUE, GREEN, GREY, ORANGE, RED, SKY


def _axes(height: float = 3.6, **settings: Any) -> Axes:
    """A new figure of the course's width, with labels, limits and a title as `Axes.set` takes."""
    ax = plt.subplots(figsize=(8, height))[1]
    ax.set(**settings)
    return ax


def _legend_below(ax: Axes, handles: Sequence[Any] = (), **colours: str) -> None:
    """A legend under the figure, clear of the data: these handles, or all, and named colours."""
    patches = [Patch(color=colour, label=name) for name, colour in colours.items()]
    entries = [*patches, *(handles or ax.get_legend_handles_labels()[0])]
    columns = len(entries) if len(entries) < 5 else 3
    ax.figure.legend(handles=entries, loc="outside lower center", ncols=columns)


def _draw_window(ax: Axes, line: int, rows: Sequence[int], target: int, colour: str) -> None:
    ax.barh(line, 0.9, 0.8, np.array(rows) - 0.45, color=colour)
    ax.plot([rows[-1], target], [line, line], color=colour, linewidth=1)
    ax.plot(target, line, "o", color="white", markeredgecolor=colour, markeredgewidth=2)


def draw_windows(pairs: Sequence[tuple[np.ndarray, int]]) -> None:
    """Windows of data that counts, each on a line of its own, with its target."""
    ax = _axes(2.8, xlabel="row", ylabel="window", yticks=range(len(pairs)))
    for line, (window, target) in enumerate(pairs):
        _draw_window(ax, line, window.ravel().tolist(), target, BLUE)
    ax.set(xticks=range(pairs[-1][1] + 1), xlim=-0.7, ylim=(len(pairs) - 0.3, -0.7))
    ax.set_title(f"{len(pairs)} windows (blocks), each with its target (ring)")


def plot_cost(lengths: Sequence[int], rates: Mapping[int, Sequence[float]]) -> None:
    """The time for one window against its length, from windows a second by number of features."""
    ax = _axes(xlabel="rows in a window", ylabel="microseconds for one window", xticks=lengths)
    for (features, rate), colour in zip(rates.items(), [GREY, RED], strict=True):
        label = "1 feature a row" if features == 1 else f"{features} features a row"
        ax.plot(lengths, 1e6 / np.array(rate), "o-", color=colour, label=label)
    (narrow, quick), (wide, slow) = rates.items()
    title = (
        f"{wide / narrow:.0f}× the features take {quick[-1] / slow[-1]:.1f}× as long; "
        f"{lengths[-1] / lengths[0]:.0f}× the rows take {slow[0] / slow[-1]:.1f}× as long"
    )
    ax.set(xlim=0, ylim=0, title=title)
    _legend_below(ax)


def plot_variants(rates: Mapping[str, Sequence[float]]) -> None:
    """The time for one window under each variant: every run, and the median beside the first's."""
    ax = _axes(2.8, xlabel="microseconds for one window (bar: median; dots: every run)")
    times = 1e6 / np.array(list(rates.values()))
    medians = np.median(times, axis=1)
    ax.barh(list(rates), medians, 0.6, color=[RED, ORANGE, SKY])
    for line, runs in enumerate(times):
        ax.plot(runs, [line] * len(runs), "k.")
    shares = zip(list(rates)[1:], medians[1:] / medians[0], strict=True)
    ax.set_title("Time taken: " + ", ".join(f"{name} {share:.0%}" for name, share in shares))
    ax.invert_yaxis()


def plot_orders(orders: Mapping[str, np.ndarray]) -> None:
    """Which window comes when in an epoch: under one or more buffers, then a full shuffle."""
    figure, axes = plt.subplots(1, len(orders), sharey=True, figsize=(8, 3.2))
    for ax, (name, order) in zip(axes, orders.items(), strict=True):
        percent, colour = 100 / len(order), BLUE if ax is axes[-1] else RED
        ax.plot(np.arange(len(order)) * percent, order * percent, ".", markersize=0.7, color=colour)
        ax.set(title=name, xlabel="how far through the epoch (%)")
    axes[0].set_ylabel("how far through the series (%)")
    first = next(iter(orders.values()))
    moved = np.abs(first - np.arange(len(first))).mean() / len(first)
    figure.suptitle(f"The buffer moves a window by {moved:.0%} of an epoch, on average")


def plot_ladder(
    rates: Mapping[str, float], ceiling: float, small: Collection[str], yours: str = ""
) -> None:
    """Windows a second for each rung. Those in `small` were timed on a short series."""
    ax = _axes(4, xscale="log", xlabel="windows a second (each mark is ten times the last)")
    speeds = np.array(list(rates.values()))
    for name, rate in rates.items():
        ax.barh(name, rate, 0.65, color=GREEN if name == yours else RED if name in small else BLUE)
        label = f"{rate:,.0f} ({rate / speeds[0]:.{1 if rate < 10 * speeds[0] else 0}f}×)"
        style: Any = {"ha": "right", "color": "white"} if rate > ceiling / 8 else {}
        ax.annotate(f"  {label}  ", (rate, name), va="center", **style)  # type: ignore[arg-type]
    ax.axvline(ceiling, color=GREY, linestyle="--", zorder=0, label="the speed of memory")
    _legend_below(ax, (), **{"timed on a short series": RED, "timed at the real size": BLUE})
    steps = speeds[1:] / speeds[:-1]
    title = f"The largest step is to rung {steps.argmax() + 2}: {steps.max():.0f} times as fast"
    ax.set(xlim=(speeds[0] / 3, None), title=title)


def plot_task(temperature: pd.Series, last: int, length: int, horizon: int) -> None:
    """A few days of temperature by time, with the window that ends at position `last`."""
    ax = _axes(3.2, xlabel="New York time", ylabel="temperature (°F)")
    temperature = temperature.tz_localize(None)
    window = temperature.iloc[last - length + 1 : last + 1]
    now, then = temperature.index[[last, last + horizon]]
    ax.plot(temperature, color=GREY, linewidth=1)
    ax.plot(window, color=BLUE, linewidth=3, label="the window")
    ax.plot([now, then], [temperature[now]] * 2, ":", color=BLUE, label="the temperature to beat")
    ax.plot([then], [temperature[then]], "o", color=ORANGE, markersize=9, label="a day later")
    ax.xaxis.set_major_formatter(DateFormatter("%d %b"))
    ax.set_title("The task: will the dot be above the dotted line?")
    _legend_below(ax)


def draw_split(
    train: Sequence[int], test: Sequence[int], length: int, horizon: int, rows: int
) -> None:
    """Every window with its target, and under them the part or parts that each row serves."""
    _, (ax, strip) = plt.subplots(2, sharex=True, figsize=(8, 4.8), height_ratios=[14, 1])
    lines = {start: line for line, start in enumerate(sorted([*train, *test]))}
    touched = []
    for starts, colour in [(train, BLUE), (test, GREEN)]:
        touched.append(set[int]())
        for start in starts:
            held, target = range(start, start + length), start + length - 1 + horizon
            _draw_window(ax, lines[start], held, target, colour)
            touched[-1] |= {*held, target}
    shared = touched[0] & touched[1]
    for served, colour in zip([*touched, shared], [BLUE, GREEN, RED], strict=True):
        strip.bar(sorted(served), 1, 0.9, color=colour)
    ax.set(ylabel="windows (ring: target)", yticks=[], ylim=(len(lines), -1))
    ax.set_title(
        f"{len(shared)} of the {len(touched[1])} rows in the test part also serve training"
    )
    strip.set(xlabel="row", xlim=(-1, rows), yticks=[0.5], yticklabels=["serves"])
    _legend_below(ax, training=BLUE, test=GREEN, both=RED)


def plot_agreement(agreement: Mapping[int, float]) -> None:
    """How often a label equals the one some hours before it."""
    ax = _axes(3, xlabel="hours between two rows", ylabel="same label (%)", ylim=(40, 100))
    ax.plot(list(agreement), 100 * np.array(list(agreement.values())), "o-", markersize=3)
    ax.axhline(50, color=GREY, linestyle="--", label="a coin")
    ax.set(xticks=range(0, max(agreement) + 1, 6))
    ax.set_title(
        f"An hour apart, {agreement[1]:.0%} of labels agree; a day apart, {agreement[24]:.0%}"
    )
    ax.legend(loc="upper right")


def plot_leaks(scores: Mapping[str, Sequence[float]]) -> None:
    """Accuracy after each fix, in order, with what the fix took away."""
    ax = _axes(4, xlabel="test accuracy (%), from a coin's 50", xticks=range(50, 101, 10))
    runs = 100 * np.array(list(scores.values()))
    means = runs.mean(axis=1)
    lost = np.r_[0, -np.diff(means)]
    ax.barh(list(scores), means - 50, 0.6, 50, color=SKY, label="accuracy")
    ax.barh(list(scores), lost.clip(0), 0.6, means, color=RED, label="what the leak was worth")
    ax.plot(runs.ravel(), np.arange(len(runs)).repeat(runs.shape[1]), "k.", label="single seeds")
    for line, (mean, drop) in enumerate(zip(means, lost, strict=True)):
        label = f"  {mean:.0f}%" + (f" ({-drop:+.1f})" if line else "")
        ax.text(max(mean + drop, runs[line].max()), line, label, va="center")
    title = (
        f"Leaks gave {lost.sum():.0f} points; the largest two gave {np.sort(lost)[-2:].sum():.0f}"
    )
    ax.set(xlim=(50, 107), title=title)
    _legend_below(ax)
    ax.invert_yaxis()


def plot_folds(folds: Sequence[Sequence[pd.DataFrame]], scores: pd.DataFrame) -> None:
    """Each fold's periods, from `locate()` of its two parts, beside its accuracies by method."""
    figure, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(8, 3.8))
    numbers = range(1, len(folds) + 1)
    for number, parts in zip(numbers, folds, strict=True):
        for part, colour in zip(parts, [SKY, GREEN], strict=True):
            period = [part["first"].min(), part["target"].max()]
            left.plot(period, [number] * 2, color=colour, linewidth=14, solid_capstyle="butt")
    left.xaxis.set_major_formatter(DateFormatter("%b"))
    left.set(xlabel="2013", ylabel="fold", yticks=numbers, ylim=(len(folds) + 0.5, 0.5))
    for name, marker, colour in zip(scores, "xs^o", [GREY, GREY, ORANGE, BLUE], strict=True):
        right.plot(100 * scores[name], numbers, marker, color=colour, label=name, ms=8, alpha=0.8)
    right.set(xlabel="test accuracy (%)")
    right.grid(axis="y")
    _legend_below(right, training=SKY, test=GREEN)
    lead = 100 * (scores.iloc[:, 2:].max(axis=1) - scores.iloc[:, :2].max(axis=1))
    figure.suptitle(
        f"The better model leads the better baseline by {lead.min():.0f} to {lead.max():.0f} points"
    )


def plot_errors(errors: Mapping[str, np.ndarray]) -> None:
    """The mean error at each horizon, from 1 hour on: of two baselines, and then of a model."""
    ax = _axes(3.4, xlabel="hours ahead", ylabel="mean error (°F)", xticks=[1, 6, 12, 18, 24])
    styles = zip(errors.items(), [GREY, GREY, BLUE], ["--", ":", "-"], strict=True)
    for (name, error), colour, line in styles:
        ax.plot(np.arange(len(error)) + 1, error, line, color=colour, label=name)
    *baselines, model = (error.mean() for error in errors.values())
    title = f"The model is out by {model:.1f} °F, and the better baseline by {min(baselines):.1f}"
    ax.set(ylim=0, title=title)
    _legend_below(ax)


def plot_forecast(past: pd.Series, ahead: pd.Series, error: np.ndarray) -> None:
    """Temperatures by time, then a forecast of them with its usual `error` at each horizon."""
    ax = _axes(3.4, xlabel="New York time", ylabel="temperature (°F)")
    past, ahead = past.tz_localize(None), ahead.tz_localize(None)
    ax.plot(past, color=GREY, label="the record")
    ax.plot(ahead, color=BLUE, label="the forecast")
    band = ahead.index, ahead - error, ahead + error
    ax.fill_between(*band, color=SKY, alpha=0.3, linewidth=0, label="± the test's mean error")
    ax.xaxis.set(major_locator=DayLocator(), major_formatter=DateFormatter("%d %b"))
    ax.set_title(f"Past the end of the data: from {ahead.min():.0f} to {ahead.max():.0f} °F")
    _legend_below(ax)
