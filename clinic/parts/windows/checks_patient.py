"""The judge of lesson 15's patient: an oracle, a baseline and a changed future."""

from typing import Any

import numpy as np
import pandas as pd

from clinic.exercises.calls import Failure
from clinic.exercises.checking import Answer

LENGTH, HORIZON, HOUR = 24, 6, np.timedelta64(1, "h")
MEMORY = 96  # hours: how far back the lesson lets a forecast read
READINGS = ["temp", "dewp", "pressure"]
KEY = ["origin", "issued"]


def _made_up_weather() -> tuple[pd.DataFrame, pd.Timestamp, pd.Timestamp]:
    """Two stations that can be forecast well, with gaps; a cut; and a dawn with no pressure."""
    rng, start, stations = np.random.default_rng(0), pd.Timestamp("2020-06-01", tz="UTC"), []
    for name, warmth in {"AAA": 55, "BBB": 60}.items():
        hours = np.setdiff1d(np.arange(1000), [300, 301, 800 + warmth, 960])
        waves = 9 * np.sin((hours - 9) * 2 * np.pi / 24) + 7 * np.sin(hours * 2 * np.pi / 17)
        values = rng.normal([warmth, 40, 1015], [0.3, 2, 2], (len(hours), 3))
        values[:, 0] += waves
        values[(hours % 24 == 4) | (hours % 24 == 5), 2] = np.nan
        station = pd.DataFrame(values, columns=READINGS)
        stations.append(station.assign(origin=name, time=start + pd.to_timedelta(hours, "h")))
    table = pd.concat(stations).sample(frac=1, random_state=0, ignore_index=True)
    return table, start + 600 * HOUR, start + (33 * 24 + 5) * HOUR


def readings_ahead(table: pd.DataFrame, forecasts: pd.DataFrame, hours: int = HORIZON) -> Any:
    """The temperature so many hours after each forecast was issued, looked up by its time."""
    then = pd.MultiIndex.from_arrays([forecasts["origin"], forecasts["issued"] + hours * HOUR])
    return table.set_index(["origin", "time"])["temp"].reindex(then).to_numpy()


def moved_by_the_future(
    backtest: Answer, table: pd.DataFrame, cut: pd.Timestamp, now: pd.Timestamp, before: Any
) -> pd.Series:
    """How far forecasts move when readings that they may not use are raised by 30.

    Those are the readings after `now` and, for a forecast made days later, the first after the cut.
    """
    altered, times = table.copy(), table["time"]
    altered.loc[(times > now) | times.between(cut, cut + HORIZON * HOUR), READINGS] += 30
    before, after = (run.set_index(KEY)["forecast"] for run in (before, backtest(altered, cut)[0]))
    issued = before.index.get_level_values("issued")
    kept = before[(issued > cut + (HORIZON + MEMORY) * HOUR) & (issued <= now)]
    return (after.reindex(kept.index) - kept).abs().fillna(np.inf)


def _require(condition: Any, symptom: str) -> None:
    if not condition:
        raise Failure(symptom, input="a made-up table of two stations")


def backtest(answer: Answer) -> None:
    table, cut, now = _made_up_weather()
    result = answer(table.copy(), cut)
    _require(
        isinstance(result, tuple) and {*KEY, "forecast"} <= set(getattr(result[0], "columns", ())),
        "Return the forecasts, as a frame with `origin`, `issued` and `forecast`, and their error.",
    )
    forecasts, reported = result

    rows = table[table["time"] >= cut + (LENGTH - 1) * HOUR].rename(columns={"time": "issued"})
    around = [readings_ahead(table, rows, hours) for hours in range(1 - LENGTH, HORIZON + 1)]
    due = pd.MultiIndex.from_frame(rows.loc[np.isfinite(around).all(axis=0), KEY])
    made = pd.MultiIndex.from_frame(forecasts[KEY])
    _require(due.isin(made).all(), f"{(~due.isin(made)).sum()} forecasts that are due are missing.")
    needed = [readings_ahead(table, forecasts, hours) for hours in [*range(1 - LENGTH, 1), HORIZON]]
    extra = made.duplicated() | np.isnan(needed).any(axis=0) | (forecasts["issued"] < cut)
    _require(not extra.any(), f"There are {extra.sum()} forecasts that should not have been made.")

    actual = needed[-1]
    error = np.mean(abs(forecasts["forecast"].to_numpy() - actual))
    _require(
        abs(reported - error) < 0.01,
        f"It reports an error of {reported:.2f} °F. By the table, its forecasts are out by "
        f"{error:.2f}.",
    )
    persistence = np.mean(abs(readings_ahead(table, forecasts, 0) - actual))
    _require(
        error < persistence / 4,
        f"This weather is easy to forecast, but it is out by {error:.1f} °F. Persistence is out by "
        f"{persistence:.1f}, and a sound model by under a quarter of that.",
    )

    moved = moved_by_the_future(answer, table, cut, now, forecasts) > 1e-3
    if moved.any():
        again = answer(table.copy(), cut)[0]["forecast"]
        _require(
            np.allclose(again, forecasts["forecast"], rtol=0, atol=1e-3),
            "Two runs on the same table give different forecasts. Keep the script's seeds.",
        )
    _require(
        not moved.any(),
        f"{moved.sum()} of {len(moved)} forecasts changed when we altered readings that they may "
        "not depend on.",
    )
