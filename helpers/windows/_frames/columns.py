"""Find columns in a frame and read them as numbers, or say why that cannot be done."""

import difflib
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}


def as_names(names: Any, frame: pd.DataFrame) -> list[Hashable]:
    """One column name, or several, as a list. A tuple may be either."""
    one = not pd.api.types.is_list_like(names) or (isinstance(names, tuple) and names in frame)
    return [names] if one else list(names)


def find_column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column, or else the level of the index, that is called `name`."""
    if name in frame.columns:
        column = frame[name]
        if column.ndim > 1:
            raise ValueError(
                f"{column.shape[1]} columns are called {name!r}. Rename or drop all but one."
            )
    elif name is not None and name in frame.index.names:
        column = frame.index.get_level_values(name).to_series(index=frame.index)
    else:
        raise ValueError(f"The frame has no column {name!r}. {_advice(frame, name)}")
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    return column.infer_objects()


def _advice(frame: pd.DataFrame, name: Hashable) -> str:
    known = {str(column).strip().lower(): column for column in frame.columns}
    listed = ", ".join(map(repr, frame.columns[:20]))
    advice = f"Use one of its columns: {listed}{', ...' if frame.shape[1] > 20 else '.'}"
    if frame.shape[1] == 1 or any(column.startswith("unnamed: ") for column in known):
        advice += " If the file's header was misread, give pd.read_csv `sep=` or `skiprows=`."
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        advice += " To use the index as the clock, name it: frame.rename_axis('time')."
    close = difflib.get_close_matches(str(name).strip().lower(), known, n=1)
    return f"Did you mean {known[close[0]]!r}? {advice}" if close else advice


def first_row(column: pd.Series, where: Any) -> str:
    """Words such as "'2,6' in row 7" for the first value of `column` at which `where` holds."""
    [(label, value)] = column[np.asarray(where)].head(1).items()
    return f"{repr(str(value)) if isinstance(value, str) else value} in row {label}"


def require_complete(column: pd.Series) -> None:
    """Refuse a clock or a group with holes in it: such a row cannot be placed."""
    if column.isna().any():
        raise ValueError(
            f"Column {column.name!r} has a missing value: {first_row(column, column.isna())}. "
            f"Fill it in, or drop such rows with frame.dropna(subset=[{column.name!r}])."
        )


def group_codes(column: pd.Series, times: np.ndarray) -> np.ndarray:
    """Number the groups in sorted order, and refuse two that seem to be one, typed two ways."""
    require_complete(column)
    codes, labels = pd.factorize(column, sort=True)
    seen: dict[str, int] = {}
    for code, label in enumerate(labels.tolist()):
        plain = "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")
        twin = seen.setdefault(plain, code)
        # Two that both have a row at one time are two series, however alike their names.
        if twin != code and not np.isin(times[codes == twin], times[codes == code]).any():
            raise ValueError(
                f"Column {column.name!r} has both {labels.tolist()[twin]!a} and {label!a}. If they "
                "are one series, spell them alike. If they are two, give one another name."
            )
    return codes


def as_floats(column: pd.Series) -> np.ndarray:
    """A column of numbers as float64, with NaN for a value that is missing or beyond float32."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
    elif pd.api.types.infer_dtype(column.dropna()) in NUMBERS or column.isna().all():
        values = column.to_numpy(object, na_value=np.nan).astype(np.float64)
    else:
        raise ValueError(_not_numbers(column.dropna()))
    return np.where(abs(values) < 3.4028236e38, values, np.nan)


def as_served(exact: np.ndarray) -> np.ndarray:
    """These rows as float32, unless that would hide how a column changes from row to row."""
    rows = np.arange(1, len(exact), len(exact) // 1000 + 1)
    change = abs(exact[rows] - exact[rows - 1])
    blurred = abs(exact[rows].astype(np.float32) - exact[rows]) > change / 10
    too_coarse = (blurred & (change > 0)).sum(axis=0) > (change > 0).sum(axis=0) / 2
    return np.ascontiguousarray(exact, np.float64 if too_coarse.any() else np.float32)


def _not_numbers(column: pd.Series) -> str:
    unreadable = pd.to_numeric(column.astype(str), errors="coerce").isna()
    kind = pd.api.types.infer_dtype(column)
    return (
        f"Column {column.name!r} holds {'text' if kind in ('string', 'mixed') else kind}, not "
        f"numbers: {first_row(column, unreadable | ~unreadable.any())}. If these are numbers, tell "
        "pd.read_csv how they are written (decimal=',', thousands= or na_values=) or use "
        "pd.to_numeric. If they are categories, encode them with pd.get_dummies or pd.factorize."
    )
