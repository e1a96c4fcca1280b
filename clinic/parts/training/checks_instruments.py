"""The checks of the two instruments that lesson 19 builds, and the table that it tries them on."""

import numpy as np
import pandas as pd

from clinic.exercises import call, exercise
from clinic.exercises.checking import Answer
from helpers.data import load_weather

LESSON = "19_on_call_training"


def owners_table() -> pd.DataFrame:
    """The weather, with a stretch of one airport's humidity stored twelve rows late."""
    table = load_weather().dropna(subset=["temp", "dewp", "humid"], ignore_index=True)
    late = (table["origin"] == "JFK") & table["time"].dt.month.isin([4, 5])
    table.loc[late, "humid"] = table["humid"].shift(12)[late]
    return table[["origin", "time", "temp", "dewp", "humid"]]


@exercise(LESSON)
def error_per_example(answer: Answer) -> None:
    for predicted, y in [([2.0, 0.0], [1.0, 3.0]), ([5.0], [7.5]), ([1, 4, -2.0], [1, 2, 2.0])]:
        column, targets = np.array(predicted)[:, None], np.array(y)
        off, all_pairs = column[:, 0] - targets, abs(column - targets)
        mistakes = {
            "Shapes [n, 1] and [n] broadcast to [n, n]. Drop the last axis.": all_pairs,
            "Each prediction met every target: the shapes broadcast.": all_pairs.mean(1),
            "That is a column [n, 1]. Return the shape [n].": abs(off)[:, None],
            "That is one mean. Keep an error for each example.": abs(off).mean(),
            "Errors of opposite signs would cancel. Take the absolute value.": off,
            "Those are squared errors. Take the absolute value.": off**2,
        }
        call(answer, predicted=column, y=targets).expect(abs(off), mistakes)


@exercise(LESSON)
def rank_groups(answer: Answer) -> None:
    for errors, groups in [([1, 1, 1, 2, 0, 2.5], "aaabcc"), ([9, 0, 0, 4, 4, 1, 7], "zzzyyxw")]:
        grouped = pd.Series(errors).groupby([*groups])
        mean, total, most = (
            [*scores.sort_values(ascending=False).items()]
            for scores in (grouped.mean(), grouped.sum(), grouped.max())
        )
        mistakes = {
            "A sum makes every large group look bad. Take the mean.": total,
            "One bad example decides a maximum. Take the mean.": most,
            "Put the worst group first.": mean[::-1],
        }
        outcome = call(answer, errors=np.array(errors, float), groups=np.array([*groups]))
        outcome.expect(mean, mistakes)
