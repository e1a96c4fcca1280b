"""Where a window's rows lie, and each row's time and series."""

from bisect import bisect_left
from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

TOO_SHORT = "The series is too short for one window: `length` and `horizon` need"


class Offsets:
    """Where a window's rows and its targets lie, in rows from its start."""

    def __init__(self, length: int, horizon: Any, stride: int, spacing: int) -> None:
        self.stride, self.spacing = whole_number("stride", stride), whole_number("spacing", spacing)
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


class Rows:
    """The rows of an array: one series, whose times are the row numbers. `Table` has a frame's.

    A moment is a place in time that all series share: the number of rows that are earlier.
    """

    def __init__(self, count: int) -> None:
        self.names: list[Hashable] = [None]  # of the series
        self.bounds = np.array([0, count])  # the row at which each series starts, and the end
        self.times: pd.Index = pd.RangeIndex(count)
        self.step = ""  # in words

    def series_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, rows, side="right") - 1

    def time_of(self, rows: np.ndarray, steps: int = 0) -> Any:
        """The times of these rows, or so many steps after them, whether or not a row has them."""
        return rows + steps

    def within(self, starts: Any, lead: int, reach: int, first: int, end: int) -> Any:
        """Those of `starts` whose rows from `lead` to `reach` lie in moments `first .. end-1`."""
        return starts[bisect_left(starts, first - lead) : bisect_left(starts, end - reach)]

    def last_windows(self, offsets: Offsets, first: int, end: int, outdated: str) -> Any:
        """The start of the last window of each series that ends in moments `first .. end-1`."""
        return range(max(end - 1 - offsets.last, 0), end - offsets.last)

    def why_no_window(self, offsets: Offsets) -> str:
        return f"{TOO_SHORT} {offsets.reach + 1:,} rows, and x has {len(self.times):,}."

    def rows_before(self, time: Any) -> int:
        return int((self.times < time).sum())

    def moments_at(self, at: Any, first: int, end: int) -> list[int]:
        """The moment of a time, or of each of several, which must lie in `first .. end-1`."""
        moments = [first]
        for time in at if pd.api.types.is_list_like(at) else [at]:
            try:
                moments.append(self.rows_before(time))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"Cannot cut at {time!r}. Give a time of the clock's kind, as {self.times[0]}."
                ) from error
            if not moments[-2] < moments[-1] < end:
                earliest, latest = self.times.sort_values()[[first, end - 1]]
                raise ValueError(
                    f"A cut at {time} leaves a part with no rows. Cuts must be in order, and lie "
                    f"between {earliest} and {latest}."
                )
        return moments[1:]
