"""The pictures of lessons 04, 05 and 14."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Patch, Rectangle

from helpers.plotting import BLUE, GREY, ORANGE, RED


def draw_two_orders(writer: Sequence[str], reader: Sequence[str], title: str) -> None:
    """The writer's list of ids above the reader's, with a line joining each id to itself."""
    _, axes = plt.subplots(figsize=(9, 2.9))
    crowded = len(writer) > 25
    for top, client in enumerate(writer):
        bottom = reader.index(client)
        colour = BLUE if top == bottom else RED
        axes.plot([top, bottom], [1, 0], color=colour, linewidth=0.6 if crowded else 1.3)
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
        label = f'"{client}"' if len(client) <= 4 else f'"…{client[-3:]}"'
        for x, y in [] if crowded else [(top, 1), (bottom, 0)]:
            axes.text(x, y, label, ha="center", va="center", fontsize=8.5, bbox=box)
    axes.set_yticks([0, 1], ["the reader's list", "the writer's list"])
    axes.set(title=title, xlabel="index", xlim=(-0.6, len(writer) - 0.4), ylim=(-0.2, 1.2))
    axes.set_xticks(range(0, len(writer), 10 if crowded else 1))
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)


def draw_counts(meant: Sequence[int], seen: Sequence[int], title: str) -> None:
    """Two bars at each index: the examples that were meant to be there, and those seen."""
    _, axes = plt.subplots(figsize=(8, 3))
    for shift, counts, colour, name in [(-0.2, meant, GREY, "written"), (0.2, seen, RED, "seen")]:
        axes.bar_label(
            axes.bar(np.arange(len(counts)) + shift, counts, 0.4, color=colour, label=name)
        )
    axes.set(
        title=title, xlabel="client index", ylabel="examples", ylim=(0, 1.15 * max(*meant, *seen))
    )
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def draw_examples(rows: Mapping[str, np.ndarray], title: str, most: int = 16) -> None:
    """A line of digits for each name, taken evenly from its images. Black is 1 or more."""
    figure, panels = plt.subplots(len(rows), squeeze=False, figsize=(8, 0.5 + 0.55 * len(rows)))
    for [axes], (name, images) in zip(panels, rows.items(), strict=True):
        chosen = np.linspace(0, len(images) - 1, min(most, len(images))).astype(int)
        axes.imshow(np.hstack(list(images[chosen])), cmap="gray_r", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
        axes.spines[:].set(visible=True, color="#BBBBBB")
    figure.suptitle(title)


def draw_scores(scores: Mapping[str, Sequence[Sequence[float]]], title: str) -> None:
    """For each name, a (test, unseen) pair of accuracies a seed, with a bar at their mean."""
    _, axes = plt.subplots(figsize=(8, 1.2 + 0.48 * len(scores)))
    kinds = [(-0.17, RED, "o", "the test set"), (0.17, BLUE, "s", "unseen digits")]
    for column, (shift, colour, marker, name) in enumerate(kinds):
        percent = 100 * np.array(list(scores.values()))[:, :, column]
        places = np.arange(len(scores)) + shift
        heights = np.broadcast_to(places[:, None], percent.shape)
        axes.scatter(percent, heights, 24, colour, marker=marker, label=name, alpha=0.7)
        axes.vlines(percent.mean(axis=1), places - 0.16, places + 0.16, colour)
    for row in range(0, len(scores), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F2F2F2", zorder=0)
    axes.set_yticks(range(len(scores)), list(scores))
    axes.set(title=title, xlabel="accuracy (%)", ylim=(len(scores) - 0.5, -0.5))
    axes.legend(title="scored on", loc="upper left", bbox_to_anchor=(1, 1))


def draw_chunks(shapes: Mapping[str, tuple[int, int]], title: str) -> None:
    """A 12 by 8 table cut into chunks of each shape, showing what reading rows 4 and 5 unpacks."""
    figure, panels = plt.subplots(1, len(shapes), figsize=(8, 3.3), sharey=True)
    for axes, (name, (rows, columns)) in zip(panels, shapes.items(), strict=True):
        for top in range(0, 12, rows):
            for left in range(0, 8, columns):
                colour = ORANGE + "99" if top < 6 and top + rows > 4 else "white"
                axes.add_patch(Rectangle((left, top), columns, rows, fc=colour, zorder=0))
                axes.add_patch(Rectangle((left, top), columns, rows, fill=False))
        axes.add_patch(Rectangle((0, 4), 8, 2, facecolor=BLUE, zorder=0.5))
        axes.set(title=name, xlim=(0, 8), ylim=(12, 0), xticks=[], yticks=[], xlabel="pixels")
        axes.spines[:].set_visible(True)
    panels[0].set_ylabel("examples")
    keys = [
        Patch(color=BLUE, label="rows asked for"),
        Patch(color=ORANGE + "99", label="unpacked too"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    figure.suptitle(title)


def draw_ranges(clients: Mapping[str, Mapping[str, np.ndarray]], title: str) -> None:
    """Each client's largest pixel, on a logarithmic axis, above its mean as a share of that."""
    _, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 4))
    peaks = np.array([features["x"].max() for features in clients.values()])
    means = np.array([features["x"].mean() for features in clients.values()])
    top.plot(list(clients), peaks, "o")
    top.set(title=title, yscale="log", ylabel="largest pixel", ylim=(0.4, 700))
    top.set_yticks([1, 10, 100], ["1", "10", "100"])
    bottom.plot(list(clients), means / peaks, "o")
    bottom.set(xlabel="client", ylabel="mean ÷ largest", ylim=(0, 1))
    for axes in (top, bottom):
        axes.grid(axis="x")
    bottom.tick_params(axis="x", labelsize=8)


def draw_costs(costs: Mapping[str, Sequence[float]], title: str) -> None:
    """For each layout: megabytes, milliseconds to read a client, and to read one example."""
    figure, panels = plt.subplots(1, 3, sharey=True, figsize=(9, 3))
    names = ["file size (MB)", "to read one client (ms)", "to read one example (ms)"]
    colours = [GREY] + [BLUE] * (len(costs) - 1)
    for axes, name, values in zip(panels, names, zip(*costs.values(), strict=True), strict=True):
        axes.bar_label(axes.barh(list(costs), values, color=colours), fmt="%.1f", padding=2)
        axes.set(xlabel=name, xlim=(0, 1.25 * max(values)))
    panels[0].invert_yaxis()
    figure.suptitle(title)


def draw_by_row(measures: Mapping[str, Sequence[np.ndarray]], title: str) -> None:
    """A panel for each measure, with a strip for each office, coloured by each row's value."""
    size = (8, 0.6 + 2.2 * len(measures))
    figure, panels = plt.subplots(len(measures), sharex=True, squeeze=False, figsize=size)
    for [axes], (name, offices) in zip(panels, measures.items(), strict=True):
        strips = np.array(list(zip_longest(*offices, fillvalue=np.nan)), float).T
        lowest = min(0, np.nanmin(strips))  # From 0, so that tiny differences do not look large.
        image = axes.imshow(strips, "viridis", aspect="auto", interpolation="nearest", vmin=lowest)
        figure.colorbar(image, ax=axes, label=name)
        axes.set(ylabel="office", yticks=range(len(offices)))
    axes.set_xlabel("row")
    figure.suptitle(title)
