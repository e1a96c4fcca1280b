"""One look for every figure in the course, figures with sliders, and progress bars."""

import base64
import os
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from anywidget import AnyWidget
from cycler import cycler
from IPython.display import display
from matplotlib.figure import Figure
from tqdm.auto import tqdm

# Okabe and Ito's palette for colour-blind readers, with its vermilion and amber moved to a dark
# red and a light orange, so that each looks like its name and they differ in lightness too.
# Throughout the course RED is the fault, BLUE is the fix and GREY is a baseline.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#C1272D", "#009E73", "#F68B1F"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#767676"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def use_style() -> None:
    """Give the figures that follow the course's size, palette and type."""
    plt.figure()  # In a notebook the first figure loads the backend, which resets some settings.
    plt.close()
    plt.rcParams.update(
        {
            "figure.figsize": (8, 3.6),
            "figure.dpi": 100,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "figure.titlesize": 12,
            "figure.titleweight": "bold",
            "font.size": 10,
            "axes.titlesize": 11,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": cycler(color=[BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY]),
            "axes.axisbelow": True,
            "grid.color": "#E4E4E4",
            "legend.frameon": False,
            "lines.linewidth": 2,
            "image.cmap": "Blues",
        }
    )


def progress(steps: Iterable[Any]) -> Iterable[Any]:
    """Show a progress bar. In a notebook, tqdm itself ignores TQDM_DISABLE."""
    return tqdm(steps, leave=False, disable=bool(os.environ.get("TQDM_DISABLE")))


def to_png(figure: Figure) -> bytes:
    """Render a figure and close it."""
    buffer = BytesIO()
    figure.savefig(buffer, format="png", bbox_inches="tight")
    plt.close(figure)
    return buffer.getvalue()


def show_widget(widget: ipywidgets.Widget, still: bytes) -> None:
    """Display a widget, or the PNG `still` wherever widgets do not run."""
    view = {"model_id": widget.model_id, "version_major": 2, "version_minor": 0}
    picture = {"image/png": base64.b64encode(still).decode(), "text/plain": "<Interactive figure>"}
    # On Colab, anywidget's metadata names the code that can draw it.
    own = widget._repr_mimebundle_() if isinstance(widget, AnyWidget) else None
    display({WIDGET_VIEW: view, **picture}, metadata=own[1] if own else {}, raw=True)


def explore(draw: Callable[..., Any], **controls: Any) -> None:
    """Show the figure that `draw(**values)` makes, with a slider for each argument.

    A control is a list of values, which starts at its middle one, or any ipywidgets control.
    """
    sliders = {
        name: control
        if isinstance(control, ipywidgets.Widget)
        else ipywidgets.SelectionSlider(
            options=list(control),
            value=control[len(control) // 2],
            description=name.replace("_", " "),
            continuous_update=False,
            style={"description_width": "8em"},
            layout={"width": "28em"},
        )
        for name, control in controls.items()
    }
    image = ipywidgets.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"})

    def redraw(_change: Any = None) -> None:
        with plt.ioff():
            draw(**{name: slider.value for name, slider in sliders.items()})
            if not plt.get_fignums():
                raise ValueError("`draw` left no figure open. Does it call plt.show()?")
            image.value = to_png(plt.gcf())

    redraw()
    for slider in sliders.values():
        slider.observe(redraw, "value")
    show_widget(ipywidgets.VBox([*sliders.values(), image]), bytes(image.value))
