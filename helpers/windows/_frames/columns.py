"""Find columns in a frame and read them as numbers, or say why that cannot be done."""

import difflib
import unicodedata
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}
# What loggers write for "no reading": rows of nines, and the ends of a 16-bit integer.
NINES = [999, 999.9, 999.99, 9999, 9999.9, 99999, 999999]
CODES = np.array([-99, -99.9, -99.99, *NINES, *np.negative(NINES), -32768, 32767, 65535], "f4")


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
    listed = ", ".join(map(repr, frame.columns[:20])) + ", ..." * (frame.shape[1] > 20)
    advice = f"Use one of its columns: {listed}."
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


def group_codes(column: pd.Series) -> np.ndarray:
    """Number the groups in sorted order, and warn of two that may be one, typed two ways."""
    require_complete(column)
    codes, labels = pd.factorize(column, sort=True)
    seen: dict[str, str] = {}
    for label in (label for label in labels if isinstance(label, str)):
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if seen.setdefault(plain, label) != label:
            warnings.warn(
                f"Column {column.name!r} has both {seen[plain]!a} and {label!a}, which count as "
                "two groups. If they are one, spell them alike.",
                stacklevel=2,
            )
            break
    return codes


def warn_of_codes(values: np.ndarray, kind: str, names: list[Any] | None, warned: set[int]) -> None:
    """Warn, once a column, of a code for "missing" that lies well outside the other readings."""
    table = values.reshape(len(values), -1).real
    ends = np.array([np.fmin.reduce(table), np.fmax.reduce(table)], np.float32)
    for number in sorted(set(np.flatnonzero(np.isin(ends, CODES).any(axis=0))) - warned):
        column = table[np.isfinite(table[:, number]), number].astype(np.float32)
        coded = np.isin(column, CODES)
        if len(rest := column[~coded]) < 5:
            continue
        low, high, margin = rest.min(), rest.max(), 3 * rest.std()
        outside = (column < (0 if low >= 0 else low - margin)) | (column > high + margin)
        if codes := [float(str(code)) for code in np.unique(column[coded & outside])]:
            warned.add(number)
            where = f"Column {names[number]!r}" if names else f"{kind} {number} (counting from 0)"
            warnings.warn(
                f"{where} holds {codes[0]:g} among readings from {low:g} to {high:g}. If that is a "
                f"code for a missing value, use frame.replace({codes}, np.nan), and "
                "Windows.from_frame will leave out the windows that hold it.",
                stacklevel=4,
            )


def as_floats(column: pd.Series) -> np.ndarray:
    """A column of numbers as float32, with NaN for a missing value."""
    if column.dtype.kind not in "biuf" and pd.api.types.infer_dtype(column.dropna()) not in NUMBERS:
        if column.notna().any():
            raise ValueError(_not_numbers(column))
    with np.errstate(over="ignore"):  # Too large for float32 is infinite, and so left out.
        if column.dtype.kind in "biuf":
            return column.to_numpy(np.float32, na_value=np.nan)
        return column.to_numpy(object, na_value=np.nan).astype(np.float32)


def as_targets(column: pd.Series) -> np.ndarray:
    """Whole numbers and booleans, which may be classes, as int64; other numbers as float32."""
    if pd.api.types.infer_dtype(column.dropna()) in ("boolean", "integer"):
        return column.to_numpy(np.int64, na_value=0)
    return as_floats(column)


def _not_numbers(column: pd.Series) -> str:
    name, present = column.name, column.dropna()
    text = present.map(lambda value: isinstance(value, str)).to_numpy(bool)
    if not text.any():
        return (
            f"Column {name!r} holds {pd.api.types.infer_dtype(present)} values, not plain numbers: "
            f"{first_row(present, ~text)}. Convert it to numbers, or leave it out."
        )
    unreadable = text & pd.to_numeric(present.astype(str), errors="coerce").isna().to_numpy()
    return (
        f"Column {name!r} holds text, not numbers: "
        f"{first_row(present, unreadable if unreadable.any() else text)}. "
        "If these are numbers, tell pd.read_csv how they are written (decimal=',', thousands= or "
        "na_values=) or use pd.to_numeric. If they are categories, encode them with "
        "pd.get_dummies or pd.factorize."
    )
