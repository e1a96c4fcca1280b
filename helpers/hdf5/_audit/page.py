"""A report as a notebook shows it: a picture and two tables."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from helpers.hdf5._wording import some
from helpers.hdf5.findings import Finding
from helpers.plotting import BLUE, GREY, ORANGE, RED, to_png

MOST_BARS, MOST_LABELS = 120, 62
COLOURS = {"error": RED, "warning": ORANGE, "note": GREY}


def html(
    headline: list[str], png: bytes, listing: list, verdict: str, findings: list[Finding]
) -> str:
    clients = _table(["index", "id", "examples"], [map(escape, row) for row in listing])
    faults = _table(["finding", "where", "evidence", "remedy"], map(_cells, findings))
    title, *details = map(escape, headline)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{title}.</b> {". ".join(details)}.</p>'
        f'<img src="data:image/png;base64,{b64encode(png).decode()}" style="max-width: 100%" '
        'alt="The number of examples under each id and, if there are labels, their shares.">'
        f"<details><summary>The ids, in string order</summary>{clients}</details>"
        f"<p><b>{verdict}</b></p>{faults if findings else ''}</div>"
    )


def _cells(finding: Finding) -> list[str]:
    return [
        f'<b style="white-space: nowrap">{finding.code}</b><br>'
        f'<span style="color: {COLOURS[finding.severity]}">●</span> {finding.severity}',
        escape(some(finding.clients)),
        "<br>· ".join(map(escape, [finding.summary, *finding.short_evidence])),
        escape(finding.remedy),
    ]


def _table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    def row(cells: Iterable[str], tag: str = "td") -> str:
        style = "text-align: left; vertical-align: top; padding: 0.4em 0.6em"
        return "<tr>" + "".join(f'<{tag} style="{style}">{c}</{tag}>' for c in cells) + "</tr>"

    return (
        f'<table style="table-layout: auto">{row(headings, "th")}{"".join(map(row, rows))}</table>'
    )


def picture(clients: dict[str, int], findings: list[Finding], labels: dict, unit: str) -> bytes:
    """A PNG of each client's size and its shares of any labels. Those with findings stand out."""
    figure = Figure(figsize=(9, 2.7), dpi=100, layout="constrained")
    panels = figure.subplots(1, 2 if labels else 1, squeeze=False)[0]
    _draw_sizes(
        panels[0], clients, {c for f in findings if f.severity != "note" for c in f.clients}
    )
    if labels:
        _draw_labels(panels[1], clients, labels)
    for axes in panels:
        axes.set_xlabel(f"{unit} index")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if unit == "split":
            axes.set(xticks=range(len(clients)), xticklabels=list(clients), xlabel=unit)
    return to_png(figure)


def _draw_sizes(axes: Axes, clients: dict[str, int], named: set[str]) -> None:
    sizes = np.array(list(clients.values()), float)
    faulty = np.array([client in named for client in clients])
    if len(sizes) <= MOST_BARS:
        axes.bar(range(len(sizes)), sizes, color=np.where(faulty, RED, BLUE))
    else:
        for chosen, colour, dot in [(~faulty, BLUE, 3), (faulty, RED, 12)]:
            axes.scatter(np.flatnonzero(chosen), sizes[chosen], dot, colour, linewidths=0)
    title = f"Sizes; {faulty.sum():,} of {len(sizes):,} have findings (red)"
    axes.set(title=title if faulty.any() else "Sizes", ylabel="examples", ylim=(0, None))


def _draw_labels(axes: Axes, clients: dict[str, int], labels: dict[str, Counter[int]]) -> None:
    totals: Counter[int] = Counter()
    for counts in labels.values():
        totals.update(counts)
    shown = sorted(label for label, _ in totals.most_common(MOST_LABELS))
    shares = np.zeros((len(shown), len(clients)), np.float32)
    for index, client in enumerate(clients):
        if own := labels.get(client):
            shares[:, index] = np.array([own[label] for label in shown]) / own.total()
    image = axes.imshow(
        shares, cmap="Blues", vmin=0, aspect="auto", origin="lower", interpolation="nearest"
    )
    ticks = range(0, len(shown), -(-len(shown) // 10))
    axes.set_yticks(ticks, [str(shown[tick]) for tick in ticks])
    title = "Labels" if len(totals) == len(shown) else f"The {len(shown)} commonest labels"
    axes.set(title=title, ylabel="label")
    axes.figure.colorbar(image, ax=axes, label="share of its examples")
