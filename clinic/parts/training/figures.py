"""The pictures of lessons 17 and 18."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from helpers.plotting import BLUE, GREY, RED


def panels(named: Mapping[str, Any], title: str, height: float, columns: int = 1) -> Iterator[Any]:
    """The axes and the value for each name, on a grid whose panels share their scales."""
    rows, size = len(named) // columns, (8.5, height)
    figure, grid = plt.subplots(rows, columns, figsize=size, sharex=True, sharey=True)
    figure.suptitle(title)
    for axes, (name, value) in zip(np.ravel(grid), named.items(), strict=True):
        axes.set_title(name, fontweight="normal")
        yield axes, value
        axes.label_outer()


def draw_scores(scores: Mapping[str, Any], kinds: list[str], title: str, lowest: float = 0) -> None:
    """For each name, two kinds of accuracy: [seeds, 2]. A line joins the two of each run."""
    figure, axes = plt.subplots(figsize=(8.5, 1.3 + 0.55 * len(scores)))
    for row, runs in enumerate(100 * np.array(list(scores.values()))):
        heights = row + np.linspace(-0.2, 0.2, len(runs))
        axes.hlines(heights, *runs.T, color="#CCCCCC", linewidth=1)
        marks = axes.plot(runs[:, 0], heights, "o", runs[:, 1], heights, "s", markersize=6)
        for mark, colour in zip(marks, [RED, BLUE], strict=True):
            mark.set_color(colour)
    axes.set_yticks(range(len(scores)), scores)
    axes.set(xlabel="accuracy (%)", xlim=(100 * lowest, 101), ylim=(len(scores) - 0.5, -0.5))
    figure.legend(marks, kinds, loc="outside lower center", ncols=2)
    figure.suptitle(title)


def draw_batches(counts: Mapping[str, np.ndarray], title: str) -> None:
    """For each name, a map of the labels in each batch: [batches, classes]."""
    for axes, table in panels(counts, title, 1 + 1.7 * len(counts)):
        image = axes.imshow(np.transpose(table), aspect="auto", origin="lower", vmin=0, vmax=25)
        axes.set(xlabel="batch, in the order of delivery", ylabel="label", yticks=[0, 3, 6, 9])
        plt.colorbar(image, label="examples", extend="max", pad=0.02)


def draw_splits(chosen: Mapping[str, Sequence[Sequence[int]]], count: int, title: str) -> None:
    """For each name, which of `count` examples are in the validation set in each pass."""
    for (axes, passes), colour in zip(panels(chosen, title, 3.8), [RED, BLUE], strict=False):
        for number, held in enumerate(passes, 1):
            axes.plot(range(count), [number] * count, "s", color="#E4E4E4", markersize=9)
            axes.plot(held, [number] * len(held), "s", color=colour, markersize=9)
        axes.set(ylabel="pass", yticks=range(1, len(passes) + 1), ylim=(len(passes) + 0.6, 0.4))
    axes.set_xlabel("example (coloured if it is in the validation set)")


def draw_epochs(versions: Mapping[str, Sequence[np.ndarray]], title: str) -> None:
    """For each name, one digit as it was delivered in each epoch."""
    for axes, row in panels(versions, title, 4.4):
        axes.imshow(np.hstack(row), cmap="gray_r", extent=(0.5, len(row) + 0.5, 0, 1))
        axes.vlines(np.arange(len(row) + 1) + 0.5, 0, 1, color=GREY, linewidth=1)
        axes.spines["top"].set_visible(True)
        axes.set(xlabel="epoch", yticks=[])


def draw_recalls(recalls: Mapping[str, np.ndarray], title: str) -> None:
    """For each name, the recall of each digit: [seeds, 10]. The eights stand out."""
    _, axes = plt.subplots(figsize=(8.5, 3.2))
    width = 0.8 / len(recalls)
    for index, (name, runs) in enumerate(recalls.items()):
        places = np.arange(10) - 0.4 + (index + 0.5) * width
        colour, means = [RED, BLUE][index], 100 * runs.mean(axis=0)
        axes.bar(places, means, width, color=colour, alpha=0.3)
        axes.bar(places[8], means[8], width, color=colour, label=name)
        axes.plot(places, 100 * runs.T, ".", color="black", markersize=4)
    axes.set(title=title, xlabel="digit", ylabel="recall (%)", xticks=range(10))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def draw_timelines(reads: Mapping[str, np.ndarray], waits: Mapping[str, Any], title: str) -> None:
    """For each name, the (start, end) of each read and of each wait for a batch, in ms."""
    for (axes, spans), name in zip(panels(reads, title, 5.2), waits, strict=True):
        zero = waits[name][0][0]
        (asked, served), spans = np.transpose(waits[name]) - zero, spans - zero
        busy_until, lanes = np.full(8, -np.inf), []
        for start, end in spans:  # Each read goes into the lowest lane that is free.
            lanes.append(np.argmax(busy_until <= start))
            busy_until[lanes[-1]] = end
        axes.hlines(lanes, *spans.T, color=GREY, linewidth=4, label="reading an example")
        axes.barh(-3, served - asked, 3, asked, color=RED, label="waiting for a batch")
        worked = asked[1:] - served[:-1]
        axes.barh(-3, worked, 3, served[:-1], color=BLUE, edgecolor="white", label="working")
        axes.set(
            xlabel="time (ms)", yticks=[-3, 3.5], yticklabels=["model", "pipeline"], ylim=(-5, 8)
        )
    axes.legend(loc="lower right")


def draw_curves(curves: Mapping[str, Any], title: str, columns: int) -> list[Any]:
    """For each name, the losses [seeds, steps], blue if they end low. Returns the panels."""
    drawn = []
    for axes, runs in panels(curves, title, 1 + 1.9 * len(curves) / columns, columns):
        colour = BLUE if np.median(runs[:, -50:]) < 0.7 else RED
        axes.plot(np.transpose(runs), color=colour, linewidth=1, alpha=0.7)
        axes.set(xlabel="step", ylabel="loss", ylim=(0, 3))
        drawn.append(axes)
    return drawn
