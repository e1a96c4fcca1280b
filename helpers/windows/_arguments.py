"""Check what a caller passes to `Windows`."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


class Offsets:
    """Where a window's rows and its targets lie, in rows from its start."""

    def __init__(self, length: int, horizon: Any, spacing: int) -> None:
        self.spacing = whole_number("spacing", spacing)
        self.last = (whole_number("length", length) - 1) * self.spacing
        ahead = np.asarray(horizon)
        if ahead.dtype.kind not in "iu" or ahead.ndim > 1 or not ahead.size or ahead.min() < 0:
            raise ValueError(
                "`horizon` must be a whole number, 0 or more, or a range of them such as "
                f"range(1, 25), not {horizon!r}."
            )
        self.targets = self.last + self.spacing * ahead.astype(np.int64)  # shaped like `horizon`
        self.nearest, self.reach = int(self.targets.min()), int(self.targets.max())

    @property
    def rows(self) -> np.ndarray:
        return np.arange(0, self.last + 1, self.spacing)


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{name}` must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def as_series(name: str, values: ArrayLike) -> np.ndarray:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Fill them in, or use Windows.from_frame.")
    array = np.asarray(values)
    if array.ndim == 0 or array.dtype.kind not in "biufc" or 0 in array.shape[1:]:
        raise ValueError(
            f"{name} must be an array of numbers with a row for each time, not {array.dtype} of "
            f"shape {array.shape}. Convert it, or for a frame use Windows.from_frame."
        )
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # pandas hands over its values column by column, which is slow to read by rows. An array that
    # does not own its memory may be mapped from a file, and must stay there.
    return np.ascontiguousarray(array) if owner.flags.owndata else array
