"""The faults that the patient of lesson 15 can have."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from clinic.exercises.checking import Answer
from clinic.parts.windows import checks_patient as judging
from clinic.parts.windows.checks_patient import CUT, CUT_HOUR, HOUR, HOURS, NO_FUTURE, START
from clinic.patients import Fault, Pipeline, patient_checks
from clinic.patients.dealing import Measurement, Random


def in_the_data(
    name: str, cause: str, misread: Callable[[np.ndarray, Random], np.ndarray]
) -> Fault:
    """A fault by which one thermometer gives its `misread` hours for a few days of the test."""

    def plant(table: pd.DataFrame, rng: Random) -> tuple[pd.DataFrame, Measurement]:
        airport = str(rng.choice(np.unique(table["origin"])))
        rows = table[table["origin"] == airport].sort_values("time")
        hours = ((rows["time"] - START) // HOUR).to_numpy()
        true = np.interp(range(HOURS), hours, rows["temp"])
        while True:
            wrong, first = misread(true, rng).round(2), rng.randint(CUT_HOUR + 40, HOURS - 150)
            inside = (hours >= first) & (hours < first + rng.randint(70, 130))
            off = abs(wrong - true)[hours[inside]]
            if min(off[0], off[-1]) > 9 and off.mean() > 7:  # Its ends can be measured exactly.
                break
        table, (first, last) = table.copy(), hours[inside][[0, -1]].tolist()
        table.loc[rows.index[inside], "temp"] = wrong[hours[inside]]
        return table, {"airport": airport, "first_hour": first, "last_hour": last}

    complaint = "Pilots say that, for a few days, our forecasts had little to do with the weather."
    hints = (
        "Plot the readings, and then each forecast's error, against time: a line per airport.",
        "The airports share their weather. Subtract from each reading the median of all the "
        "airports at that hour, and plot what is left. Then zoom in on what stands out.",
        f"For some days, one thermometer {cause}. Have the script find such readings itself.",
    )
    clashes = () if name == "other-units" else ("targets-shuffled-apart",)  # It ignores its input.
    return Fault(name, complaint, hints, judging.NOT_MISLED, plant=plant, clashes=clashes)


FUTURE = "Add 30 to every reading after some hour of the test. Which earlier forecasts move? "
LINKS = "Do the same without the model: compare each feature, before scaling and after."
COUNT = "Send data that counts through `make_dataset`, as for training and as for the test."
FAULTS = [
    in_the_data("other-units", "reports in °C", lambda temp, rng: (temp - 32) / 1.8),
    in_the_data("stuck-sensor", "is stuck", lambda temp, rng: np.full(HOURS, rng.choice(temp))),
    in_the_data("slow-clock", "is twelve hours behind", lambda temp, rng: np.roll(temp, 12)),
    in_the_data(
        "replayed-readings",
        "repeats its readings of some weeks before",
        lambda temp, rng: np.roll(temp, 24 * rng.randint(20, 40)),
    ),
    Fault(
        "target-too-near",
        "Whoever checks a forecast against the thermometer finds a larger error than I report.",
        (
            "Score the forecasts yourself: look each target up in the table by its time.",
            "Take one forecast. Which row of the table holds its `actual`?",
            "`target_rows` takes the hour just after the window, and not the sixth.",
        ),
        judging.HONEST,
        {"return spans[:, -1]": "return spans[:, LENGTH]"},
    ),
    Fault(
        "feature-sees-ahead",
        "We corrected a reading from one afternoon, and that morning's forecasts changed.",
        (FUTURE + "Try a morning.", LINKS, "The last daily high is today's, which is not known."),
        NO_FUTURE,
        {"shift(24)": "shift(1)"},
    ),
    Fault(
        "filled-from-the-future",
        "When a reading is corrected, the forecast from an hour before it sometimes changes.",
        (FUTURE + "Try an hour with a missing reading.", LINKS, "Interpolation looks ahead."),
        NO_FUTURE,
        {"ffill(limit=6)": 'interpolate(limit=6, limit_direction="forward")'},
    ),
    Fault(
        "scaled-on-the-test",
        "I added a week to the end of the table, and all the earlier forecasts changed a little.",
        (FUTURE + "Count them.", LINKS, "`standardise` measures rows from after the cut too."),
        NO_FUTURE,
        {"values[np.unique(train)]": "values[: train.max() + 1]"},
    ),
    Fault(
        "trained-past-the-cut",
        "We corrected the first few readings of the test, and forecasts changed two weeks later.",
        (
            "Add 30 to the readings of one day, for a few different days. Which forecasts move?",
            "List the times of all the rows that training uses, targets too. Which is the latest?",
            "`split` keeps training windows that end before the cut, but have targets after it.",
        ),
        NO_FUTURE,
        {"hours[spans[:, -1]] < first_hour": "hours[spans[:, LENGTH - 1]] < first_hour"},
    ),
    Fault(
        "windows-cross-gaps",
        "An auditor says that some forecasts are for an hour at which we have no reading.",
        (
            "Look each forecast's target up in the table by its time. Where are there none?",
            "Measure every window's span by the clock, from its first row to its target.",
            "`find_spans` allows a span of one hour too many, so it can contain a gap.",
        ),
        judging.DUE,
        {"axis=1) < size": "axis=1) <= size"},
    ),
    Fault(
        "forecasts-out-of-order",
        "The training loss falls nicely, but the forecasts jump about from hour to hour.",
        ("Plot three days of forecasts and readings.", COUNT, "The test windows are shuffled."),
        judging.SKILFUL,
        {"if training else 1": "if training else BATCH"},
    ),
    Fault(
        "targets-shuffled-apart",
        "The training loss hardly falls, and the forecasts hardly vary. Is the model too small?",
        (
            "Take one training batch, and plot each target against its window's last temperature.",
            COUNT,
            "`zip` runs the shuffle twice, and each run has an order of its own.",
        ),
        judging.SKILFUL,
        {"SEED, reshuffle_each_iteration=False)": "SEED)"},
    ),
]
VARIANTS: list[tuple[str, ...]] = [
    ("ffill(limit=6)", "ffill(limit=5)", "ffill(axis=0, limit=HORIZON)"),
    ("shift(24)", "shift(25)", "shift(LENGTH)"),
    ("(hour + 1)", "hour", "(hour - 12)"),
    ("return spans[:, -1]", "return spans[:, 29]", "return spans[:, LENGTH - 1] + HORIZON"),
    ("axis=1) < size", "axis=1) <= size - 1", "axis=1) + 1 == size"),
    ("hours[spans[:, -1]] < first_hour", "hours[spans].max(axis=1) <= first_hour - 1"),
    ("> first_hour - 1", ">= first_hour"),
    ("train[::-1]", "train", "np.flipud(train)"),
    ("values[np.unique(train)]", "values[train[:, 0]]", "values[train[:, LENGTH]]"),
    ("ddof=1", "ddof=0"),
    ("len(spans) if training else 1", "max(len(spans) * training, 1)"),
    ("SEED, reshuffle_each_iteration=False)", "SEED, False)", "SEED + 1, False)"),
    ("hourly", "unbroken", "regular"),
    ("measured", "has_target", "scorable"),
    ("known", "sample", "basis"),
    ("filled", "patched", "complete"),
    ("angle", "turn", "phase"),
    ("buffer", "pool", "mixing"),
]


def measure(backtest: Answer, table: pd.DataFrame) -> dict[str, float]:
    forecasts, reported = backtest(table.copy(), CUT)
    agreed = table.assign(temp=table.groupby("time")["temp"].transform("median"))
    errors = abs(forecasts["forecast"] - judging.readings_ahead(agreed, forecasts))
    daily = errors.groupby([forecasts["origin"], forecasts["issued"].dt.date]).mean()
    moved = judging.moved_by_the_future(backtest, table, forecasts)
    return {
        "error that it reports (°F)": reported,
        "error on an airport's worst day (°F)": daily.max(),
        "forecasts made": len(forecasts),
        "largest move when the future changes (°F)": moved[np.isfinite(moved)].max(),
    }


PIPELINE = Pipeline("backtest", FAULTS, VARIANTS, judging.made_up_weather, judging.judge, measure)
REPAIR, DIAGNOSIS = patient_checks("windows", PIPELINE)
