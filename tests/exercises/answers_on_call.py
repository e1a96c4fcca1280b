"""Answers to the ordinary exercises of lesson 19."""

import numpy as np
import pandas as pd

from tests.exercises.attempts import right, wrong


@wrong("error_per_example", "broadcast to [n, n]")
def column_against_row(predicted, y):
    return np.abs(predicted - y)


@wrong("error_per_example", "met every target")
def broadcast_and_averaged(predicted, y):
    return np.abs(predicted - y).mean(axis=1)


@wrong("error_per_example", "would cancel")
def signed_errors(predicted, y):
    return predicted.ravel() - y


@right("error_per_example")
def one_at_a_time(predicted, y):
    return [abs(row[0] - target) for row, target in zip(predicted, y, strict=True)]


def ranked_by(score, errors, groups, ascending=False):
    return [*pd.Series(errors).groupby(groups).agg(score).sort_values(ascending=ascending).items()]


@wrong("rank_groups", "A sum")
def by_total_error(errors, groups):
    return ranked_by("sum", errors, groups)


@wrong("rank_groups", "worst group first")
def best_first(errors, groups):
    return ranked_by("mean", errors, groups, ascending=True)


@right("rank_groups")
def with_pandas(errors, groups):
    return ranked_by("mean", errors, groups)
