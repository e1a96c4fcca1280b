"""The weather of lesson 15, and its judge: an oracle, a baseline and a changed future."""

from typing import Any

import numpy as np
import pandas as pd

from clinic.exercises.calls import Failure
from clinic.exercises.checking import Answer
from clinic.patients.dealing import Plant, Random, Symptoms

LENGTH, HORIZON, HOUR = 24, 6, np.timedelta64(1, "h")
MEMORY = 96  # hours: how far back the lesson lets a forecast depend on readings
READINGS, KEY = ["temp", "dewp", "pressure"], ["origin", "issued"]
START, HOURS, CUT_HOUR = pd.Timestamp("2024-06-01", tz="UTC"), 1440, 960
CUT = START + CUT_HOUR * HOUR
DAWN = CUT + (10 * 24 + 5) * HOUR  # with no pressure reading, so every way of seeing ahead shows

DUE = "it makes just the forecasts that are due"
HONEST = "the error that it reports is true"
SKILFUL = "it beats persistence clearly"
NO_FUTURE = "no forecast depends on readings that it must not use"
NOT_MISLED = "wrong readings no longer mislead it"


def made_up_weather(rng: Random) -> pd.DataFrame:
    """Sixty days at five airports that share their weather, with a few gaps, in no order."""

    def drift(std: float) -> np.ndarray:
        wandering = pd.Series(rng.normal(size=HOURS + 200)).ewm(50).mean().ewm(3).mean()[200:]
        return std * (wandering / wandering.std()).to_numpy()

    hours = np.arange(HOURS)
    temp = 68 + 8 * np.sin((hours - 9) * 2 * np.pi / 24) + drift(5)
    shared, airports = np.stack([temp, 52 + drift(5), 1015 + drift(4)], axis=1), []
    for name in ["ASH", "BAY", "COL", "DUN", "ELM"]:
        values = shared + rng.uniform(-0.7, 0.7, 3) + rng.normal(0, 0.4, shared.shape)
        times = START + pd.to_timedelta(hours, "h")
        values[(rng.rand(HOURS) < 0.08) | (times == DAWN), 2] = np.nan
        airport = pd.DataFrame(values.round(2), columns=READINGS).assign(origin=name, time=times)
        airports.append(airport[rng.rand(HOURS) > 0.003])
    table = pd.concat(airports)[["origin", "time", *READINGS]]
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True)


def readings_ahead(table: pd.DataFrame, forecasts: pd.DataFrame, hours: int = HORIZON) -> Any:
    """The temperature so many hours after each forecast was issued, looked up by its time."""
    then = pd.MultiIndex.from_arrays([forecasts["origin"], forecasts["issued"] + hours * HOUR])
    return table.set_index(["origin", "time"])["temp"].reindex(then).to_numpy()


def _by_key(forecasts: pd.DataFrame) -> pd.Series:
    return forecasts.drop_duplicates(KEY).set_index(KEY)["forecast"]


def moved_by_the_future(backtest: Answer, table: pd.DataFrame, before: Any) -> pd.Series:
    """How far forecasts move when readings that they must not use are raised by 30.

    Those are the readings after DAWN and, for a forecast made days later, the first after the cut.
    """
    altered, times = table.copy(), table["time"]
    altered.loc[(times > DAWN) | times.between(CUT, CUT + HORIZON * HOUR), READINGS] += 30
    kept = _by_key(before[before["issued"].between(CUT + (HORIZON + MEMORY + 1) * HOUR, DAWN)])
    return (_by_key(backtest(altered, CUT)[0]).reindex(kept.index) - kept).abs().fillna(np.inf)


def _on_what_is_due(table: pd.DataFrame, forecasts: pd.DataFrame) -> str:
    rows = table[table["time"] >= CUT + (LENGTH - 1) * HOUR].rename(columns={"time": "issued"})
    around = [readings_ahead(table, rows, hours) for hours in range(1 - LENGTH, HORIZON + 1)]
    due = pd.MultiIndex.from_frame(rows.loc[np.isfinite(around).all(axis=0), KEY])
    made = pd.MultiIndex.from_frame(forecasts[KEY])
    if absent := (~due.isin(made)).sum():
        return f"From sound readings, {absent} forecasts that are due are missing."
    needed = [readings_ahead(table, forecasts, hours) for hours in [*range(1 - LENGTH, 1), HORIZON]]
    extra = made.duplicated() | np.isnan(needed).any(axis=0) | (forecasts["issued"] < CUT)
    return f"{extra.sum()} forecasts should not have been made." if extra.any() else ""


def _on_wrong_readings(backtest: Answer, table: pd.DataFrame, plant: Plant, sound: Any) -> str:
    """Compare a run on faulty data with the `sound` one, so that a fault in the script cancels."""
    faulty, where = plant(table, Random(1))
    if not where:
        return ""
    forecasts, reported = backtest(faulty, CUT)
    hours = (sound[0]["issued"] - START) / HOUR
    first, last = where["first_hour"], where["last_hour"]
    there = sound[0]["origin"] == where["airport"]
    others = _by_key(sound[0][~(there & hours.between(first - 48, last + 48))])
    if lost := (~others.index.isin(_by_key(forecasts).index)).sum():
        return f"When a few readings are wrong, it leaves out {lost} forecasts far from them."
    # A repair may need a few hours to notice. A forecast that it leaves out misleads nobody.
    inside = _by_key(sound[0][there & hours.between(first + 12, last - HORIZON)])
    moved = (_by_key(forecasts).reindex(inside.index) - inside).abs().fillna(0)
    if moved.mean() > 2 or not reported < sound[1] + 0.4:
        return "On a table like yours, wrong readings still reach its forecasts or its score."
    return ""


def judge(backtest: Answer, plant: Plant) -> Symptoms:
    table = made_up_weather(Random(0))
    result = backtest(table.copy(), CUT)
    if not isinstance(result, tuple) or {*KEY, "forecast"} - {*getattr(result[0], "columns", ())}:
        raise Failure("Return a frame with `origin`, `issued` and `forecast`, and the mean error.")
    forecasts, reported = result
    if forecasts.empty:
        raise Failure("It makes no forecasts at all.")
    symptoms = {DUE: _on_what_is_due(table, forecasts), HONEST: "", SKILFUL: "", NO_FUTURE: ""}

    actual = readings_ahead(table, forecasts)
    error = np.mean(abs(forecasts["forecast"].to_numpy() - actual)[~np.isnan(actual)])
    persistence = np.nanmean(abs(readings_ahead(table, forecasts, 0) - actual))
    if not abs(reported - error) < 0.01 and not symptoms[DUE]:
        symptoms[HONEST] = f"It reports an error of {reported:.2f} °F; the table gives {error:.2f}."
    if not error < persistence / 2:
        symptoms[SKILFUL] = (
            f"Its true error is {error:.1f} °F. Persistence has {persistence:.1f}, and a sound "
            "model has less than half of that."
        )
    if moved := (moved_by_the_future(backtest, table, forecasts) > 1e-3).sum():
        symptoms[NO_FUTURE] = f"{moved} forecasts changed with readings that they must not use."
        again = backtest(table.copy(), CUT)[0]["forecast"]
        if not np.allclose(again, forecasts["forecast"], rtol=0, atol=1e-3):
            raise Failure("Two runs on one table give different forecasts. Keep the seeds.")
    return symptoms | {NOT_MISLED: _on_wrong_readings(backtest, table, plant, result)}
