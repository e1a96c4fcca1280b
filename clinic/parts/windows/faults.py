"""The faults that the patient of lesson 15 can have."""

import numpy as np
import pandas as pd

from clinic.exercises.checking import Answer
from clinic.parts.windows.checks_patient import backtest as verify
from clinic.parts.windows.checks_patient import moved_by_the_future, readings_ahead
from clinic.patients import Fault, Pipeline, patient_checks
from helpers.data import load_weather

CHANGE_THE_FUTURE = (
    "Add 30 to every reading after some hour of the test period, and compare the forecasts issued "
    "up to that hour with what they were. "
)
COUNT = (
    "Send data that counts through the input pipeline, once as for training and once as for the "
    "test, and read what comes out."
)

FAULTS = [
    Fault(
        "target-too-near",
        "The backtest says that we are out by little over a degree, six hours ahead. "
        "The duty forecaster laughed, and would not say why.",
        (
            "Take one forecast. Look up by its time the reading that it should be scored against, and "
            "find in the table the one that it really was scored against.",
            "",
            "",
        ),
        "it works",
        edits={"return spans[:, -1]": "return spans[:, LENGTH]"},
        clashes=(),
    ),
    Fault(
        "feature-sees-ahead",
        "We corrected a thermometer's absurd reading from one afternoon, and the forecasts that "
        "had been issued that morning changed.",
        (CHANGE_THE_FUTURE + "Then do the same to the features alone, a column at a time.", "", ""),
        "it works",
        edits={"shift(24)": "shift(1)"},
        clashes=(),
    ),
    Fault(
        "filled-from-the-future",
        "When a reading is corrected, a forecast that was issued an hour before it is now and "
        "then revised. Usually it is not.",
        (CHANGE_THE_FUTURE + "Choose an hour at which a reading is missing.", "", ""),
        "it works",
        edits={"ffill(limit=6)": 'interpolate(limit=6, limit_direction="forward")'},
        clashes=(),
    ),
    Fault(
        "scaled-on-the-test",
        "I added December to the table, and every one of October's forecasts changed a little.",
        (
            CHANGE_THE_FUTURE
            + "If they all move, do the same without the model: which of its inputs move?",
            "",
            "",
        ),
        "it works",
        edits={"values[np.unique(train)]": "values[: train.max() + 1]"},
        clashes=(),
    ),
    Fault(
        "trained-past-the-cut",
        "We corrected a few readings from the small hours of 1 October, and the forecasts for "
        "Christmas changed.",
        (
            "List the times of all the rows that training touches, as inputs or as targets. Which is "
            "the latest?",
            "",
            "",
        ),
        "it works",
        edits={"hours[spans[:, -1]] < first_hour": "hours[spans[:, LENGTH - 1]] < first_hour"},
        clashes=(),
    ),
    Fault(
        "windows-cross-gaps",
        "An auditor joined my forecasts to the readings by time, and says that some of them were "
        "scored against an hour for which we have no reading.",
        ("Measure every window's span by the clock, from its first row to its target.", "", ""),
        "it works",
        edits={"axis=1) < size": "axis=1) <= size"},
        clashes=(),
    ),
    Fault(
        "forecasts-out-of-order",
        "The training loss falls nicely, yet on the test we lose to persistence. The forecasts "
        "look like plausible weather for the month, but are far too jumpy.",
        (COUNT, "", ""),
        "it works",
        edits={"if training else 1": "if training else BATCH"},
        clashes=("target-too-near", "targets-shuffled-apart"),
    ),
    Fault(
        "targets-shuffled-apart",
        "The training loss hardly falls, and it forecasts about 60 °F whatever the weather. "
        "Perhaps the model is too small?",
        (COUNT, "", ""),
        "it works",
        edits={"SEED, reshuffle_each_iteration=False)": "SEED)"},
        clashes=("target-too-near",),
    ),
]


def measure(backtest: Answer) -> dict[str, float]:
    weather, cut = load_weather(), pd.Timestamp("2013-10-01", tz="America/New_York")
    forecasts, reported = backtest(weather.copy(), cut)
    actual = readings_ahead(weather, forecasts)
    # An early morning with no pressure reading, so that every way of seeing ahead has its chance.
    dawn = weather["pressure"].isna() & (weather["time"].dt.hour == 5)
    now = weather["time"][dawn & (weather["time"] > cut + pd.DateOffset(days=14))].min()
    return {
        "error that it reports (°F)": reported,
        "its true error (°F)": np.nanmean(abs(forecasts["forecast"].to_numpy() - actual)),
        "forecasts made": len(forecasts),
        "pull of a false future (°F)": moved_by_the_future(
            backtest, weather, cut, now, forecasts
        ).max(),
    }


PIPELINE = Pipeline(
    "backtest",
    FAULTS,
    [],
    lambda rng: None,
    lambda answer, plant: verify(answer) or {},
    lambda answer, data: measure(answer),
)
REPAIR, DIAGNOSIS = patient_checks("windows", PIPELINE)
