"""Lesson 07's controls can answer the question that the lesson asks of them."""

from itertools import product
from types import SimpleNamespace

import ipywidgets
import numpy as np

from clinic.exercises.solutions import code_cells
from helpers.windows import Windows


def test_every_setting_draws_and_the_longest_stride_shares_no_row():
    [source] = [cell for cell in code_cells("07_honest_windows") if "plotting.explore" in cell]
    controls, shared = {}, []

    def draw_split(train, test, length, horizon, rows):
        offsets = [*range(length), length - 1 + horizon]
        assert len(train) and len(test)
        used = np.add.outer([*train, *test], offsets)
        shared.append(len(np.unique(used)) < len(used) * len(set(offsets)))

    names = {"np": np, "ipywidgets": ipywidgets, "Windows": Windows, "SEED": 0}
    names["figures"] = SimpleNamespace(draw_split=draw_split)
    names["plotting"] = SimpleNamespace(explore=lambda draw, **given: controls.update(given))
    exec(source, names)
    strides = range(1, controls["stride"].max + 1)
    for setting in product(controls["split"].options, controls["length"], controls["horizon"]):
        for stride in strides:
            names["draw"](*setting, stride)
        assert shared[-len(strides)] and not shared[-1], setting
