"""The plumbing behind the figures of lessons 01 to 03."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import LogLocator, PercentFormatter

from helpers.federated.clients import Clients, pool
from helpers.plotting import BLUE, GREEN, GREY, ORANGE, RED


def panels(title: str, count: int, height: float = 3.4, **options: Any) -> Any:
    """A row of axes under one title, sharing their y axis unless told otherwise."""
    figure, axes = plt.subplots(1, count, figsize=(9, height), **{"sharey": True, **options})
    figure.suptitle(title)
    return axes


def percent(axes: Axes, label: str, low: float = 0) -> None:
    """Make the y axis one of percentages."""
    axes.set(ylabel=label, ylim=(low, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")


def log_x(axes: Axes, label: str) -> None:
    """Make the x axis logarithmic, with plain numbers."""
    axes.set(xscale="log", xlabel=f"{label} (log scale)")
    axes.xaxis.set_major_formatter("{x:g}")


def log_log(axes: Axes, x: Sequence[int], xlabel: str, ylabel: str) -> None:
    """Make both axes logarithmic, with plain numbers, and ticks at `x`."""
    axes.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    axes.set_xticks(x, map(str, x))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid(axis="y")


def band(axes: Axes, x: Any, runs: Any, colour: Any, label: str, **style: Any) -> None:
    """The mean of `runs` [seeds, len(x)] as a line, in a band from the lowest to the highest."""
    axes.fill_between(x, np.min(runs, 0), np.max(runs, 0), color=colour, alpha=0.18, linewidth=0)
    axes.plot(x, np.mean(runs, 0), color=colour, label=label, **style)


def show_digits(clients: Clients, title: str, rows: int = 6, columns: int = 20) -> None:
    """A row of digits for each of the first clients."""
    sheet = np.zeros((rows, 28, columns, 28))
    ids = list(islice(clients, rows))
    for row, client_id in zip(sheet, ids, strict=False):
        images = clients[client_id]["x"][:columns].reshape(-1, 28, 28)
        row[:, : len(images)] = images.swapaxes(0, 1)
    _, axes = plt.subplots(figsize=(8, 3))
    axes.imshow(sheet.reshape(rows * 28, -1), cmap="Greys")
    axes.set_yticks(np.arange(len(ids)) * 28 + 14, ids)
    axes.set(title=title, xticks=[], xlabel=f"its first {columns} examples", ylabel="client")
    axes.spines[:].set_visible(False)


def show_labels(axes: Axes, clients: Clients, most: int = 100) -> Any:
    """How many of each digit the first clients hold. Returns the image, for a colour bar."""
    counts = [np.bincount(client["y"], minlength=10) for client in islice(clients.values(), most)]
    axes.set(xlabel="client", yticks=range(10))
    return axes.imshow(np.transpose(counts), aspect="auto", interpolation="nearest", vmin=0)


def show_attendance(axes: Axes, ids: Sequence[str], cohorts: Any, colour: str, name: str) -> None:
    """A mark for each client in each round that it took part in. `cohorts` is [rounds, size]."""
    present = np.array([np.isin(ids, cohort) for cohort in cohorts]).T
    colours = ListedColormap(["#F4F4F4", colour])
    axes.imshow(present, colours, aspect="auto", origin="lower", interpolation="nearest")
    axes.set(title=f"{name}: {present.any(1).sum()} of {len(ids)} clients", xlabel="round")


def show_epochs(axes: Axes, epochs: np.ndarray, colour: str, name: str) -> None:
    """The numbers of the examples in the order that they came: `epochs` is [epochs, examples]."""
    count = epochs.shape[1]
    axes.plot(epochs.ravel(), "o", color=colour, ms=3)
    for k, epoch in enumerate(epochs):
        axes.axvline((k + 1) * count - 0.5, color=GREY, lw=0.8)
        axes.text((k + 0.5) * count, count + 2, f"{len(set(epoch))} different", ha="center")
    axes.set(title=name, xlabel="position in the dataset", ylabel="example", ylim=(-2, count + 7))
    axes.label_outer()


def show_comb(chances: Mapping[str, float], offset: float) -> None:
    """Systematic sampling: clients end to end, each as long as its chance, under a comb."""
    lengths = np.array(list(chances.values()))
    ends, teeth = np.cumsum(lengths), offset + np.arange(round(lengths.sum()))
    colours = np.where(np.isin(range(len(ends)), np.searchsorted(ends, teeth)), BLUE, GREY)
    _, axes = plt.subplots(figsize=(8, 1.9))
    bars = axes.barh(0, lengths, left=ends - lengths, color=colours, edgecolor="white", linewidth=2)
    axes.bar_label(bars, list(chances), label_type="center", color="white", weight="bold")
    axes.plot(teeth, np.full(len(teeth), 1.1), color="black")
    axes.vlines(teeth, 0.3, 1.1, color="black")
    axes.set(title="The comb picks the blue clients", xlabel="chances, end to end", yticks=[])
    axes.spines["left"].set_visible(False)


def show_drift(axes: Axes, clients: Clients, server: np.ndarray, walks: Sequence[Any]) -> None:
    """Two clients' contours, the server's path [rounds, 2], and their `walks` from its end."""
    grid = np.stack(np.meshgrid(np.linspace(-3, 3, 120), np.linspace(-2.6, 3.4, 120)), -1)
    for (name, client), walk, colour in zip(clients.items(), walks, (ORANGE, GREEN), strict=True):
        loss = np.mean((grid @ client["x"].T - client["y"]) ** 2, -1) / 2
        axes.contour(*grid.T.swapaxes(1, 2), loss, [0.05, 0.4, 1.2], colors=colour, alpha=0.4)
        axes.plot(*np.transpose(walk), ".-", color=colour, lw=1, ms=4, label=f"client {name}")
    best = np.linalg.lstsq(pool(clients)["x"], pool(clients)["y"], rcond=None)[0]
    axes.plot(*server.T, ".-", color=BLUE, lw=1.2, ms=5, label="server, round by round")
    axes.plot(*best, "*", color="black", ms=14, label="best for all the data")
    axes.plot(*server[-1], "o", color=RED, ms=6, label="where the server stops")
    axes.set(xlabel="first weight", aspect="equal")


def show_seeds(axes: Axes, scores: Mapping[str, Any], colours: Sequence[str]) -> None:
    """A column for each name: a dot for each seed's score, and a bar at their mean."""
    for at, (values, colour) in enumerate(zip(scores.values(), colours, strict=True)):
        axes.plot(at + np.linspace(-0.12, 0.12, len(values)), values, "o", color=colour)
        axes.hlines(np.mean(values), at - 0.25, at + 0.25, color=GREY, zorder=1)
    axes.set_xticks(range(len(scores)), [textwrap.fill(name, 17) for name in scores])
    axes.set_xlim(-0.5, len(scores) - 0.5)
