"""The picture in an audit's report."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from helpers.plotting import BLUE, RED, to_png

MOST_LABELS = 62


def draw(clients: dict[str, int], faulty: set[str], labels: dict, unit: str) -> bytes:
    """A PNG of each client's size and its shares of any labels. Those with findings stand out."""
    figure = Figure(figsize=(9, 2.7), dpi=100, layout="constrained")
    panels = figure.subplots(1, 2 if labels else 1, squeeze=False)[0]
    colours = [RED if client in faulty else BLUE for client in clients]
    # Lines, since thousands of bars are slow to draw. The panel is about 250 points wide.
    width = np.clip(200 / len(clients), 0.5, 40)
    panels[0].vlines(range(len(clients)), 0, list(clients.values()), colours, linewidth=width)
    title = "Sizes (red: named in a finding)" if RED in colours else "Sizes"
    panels[0].set(title=title, ylabel="examples", xlim=(-0.7, len(clients) - 0.3), ylim=(0, None))
    if labels:
        _draw_labels(panels[1], clients, labels)
    for axes in panels:
        axes.set_xlabel(f"{unit} index")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if unit == "split":
            axes.set(xticks=range(len(clients)), xticklabels=list(clients), xlabel=unit)
    return to_png(figure)


def _draw_labels(axes: Axes, clients: dict[str, int], labels: dict[str, Counter[int]]) -> None:
    holders = Counter(label for counts in labels.values() for label in counts)
    shown = sorted(label for label, _ in holders.most_common(MOST_LABELS))
    shares = np.zeros((len(shown), len(clients)), np.float32)
    for index, client in enumerate(clients):
        if own := labels.get(client):
            shares[:, index] = np.array([own[label] for label in shown]) / own.total()
    image = axes.imshow(
        shares, "Blues", vmin=0, aspect="auto", origin="lower", interpolation="none"
    )
    ticks = range(0, len(shown), -(-len(shown) // 10))
    axes.set_yticks(ticks, [str(shown[tick]) for tick in ticks])
    title = "Labels" if len(holders) == len(shown) else f"{len(shown)} of the labels"
    axes.set(title=title, ylabel="label")
    axes.figure.colorbar(image, ax=axes, label="share of its examples")
