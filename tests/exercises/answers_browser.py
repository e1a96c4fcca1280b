"""Answers that a learner might give in lesson 11."""

import io
import math
import statistics
import struct

import numpy as np

from tests.exercises.attempts import right, wrong


@right("read_weights")
def as_a_stream(manifest, data):
    stream, weights = io.BytesIO(data), {}
    for entry in manifest:
        size = math.prod(entry["shape"])
        numbers = struct.unpack(f"<{size}f", stream.read(4 * size))
        weights[entry["name"]] = np.reshape(numbers, entry["shape"])
    return weights


@wrong("read_weights", "Move on after each one")
def never_moves_on(manifest, data):
    return {entry["name"]: as_a_stream([entry], data)[entry["name"]] for entry in manifest}


@wrong("read_weights", "but flat")
def leaves_them_flat(manifest, data):
    return {name: array.ravel() for name, array in as_a_stream(manifest, data).items()}


@right("tidy")
def by_restoring(memory, function):
    kept = dict(memory)
    try:
        handles = function()
        kept |= {handle: memory[handle] for handle in handles}
    finally:
        memory.clear()
        memory.update(kept)
    return handles


@wrong("tidy", "in a `finally`")
def only_on_success(memory, function):
    before = set(memory)
    handles = function()
    for handle in set(memory) - before - set(handles):
        del memory[handle]
    return handles


@wrong("tidy", "was there before")
def frees_the_weights(memory, function):
    handles = function()
    for handle in set(memory) - set(handles):
        del memory[handle]
    return handles


@wrong("tidy", "that the function returned")
def frees_the_result(memory, function):
    before = set(memory)
    handles = function()
    for handle in set(memory) - before:
        del memory[handle]
    return handles


@wrong("tidy", "swallowed")
def hides_the_error(memory, function):
    try:
        return by_restoring(memory, function)
    except ZeroDivisionError:
        return []


@right("leak_rate")
def with_the_standard_library(readings, warm_up):
    games = range(warm_up, len(readings))
    return statistics.linear_regression(games, readings[warm_up:]).slope


@wrong("leak_rate", "warm-up as a leak")
def keeps_the_warm_up(readings, warm_up):
    return with_the_standard_library(readings, 0)


@wrong("leak_rate", "grows in large blocks")
def median_step(readings, warm_up):
    return np.median(np.diff(readings[warm_up:]))


@wrong("leak_rate", "first and last")
def end_points(readings, warm_up):
    return (readings[-1] - readings[warm_up]) / (len(readings) - warm_up - 1)


@wrong("leak_rate", "not the expected")
def never_negative(readings, warm_up):
    return abs(with_the_standard_library(readings, warm_up))


@wrong("leak_rate", "not the expected")
def whole_megabytes(readings, warm_up):
    return with_the_standard_library([int(reading) for reading in readings], warm_up)


@wrong("read_weights", "NumPy array")
def as_lists(manifest, data):
    return {name: array.tolist() for name, array in as_a_stream(manifest, data).items()}


@wrong("read_weights", "not the expected")
def as_whole_numbers(manifest, data):
    return {name: array.astype(int) for name, array in as_a_stream(manifest, data).items()}


@wrong("read_weights", "not the expected")
def by_the_last_part_of_the_name(manifest, data):
    return {name.split("/")[-1]: array for name, array in as_a_stream(manifest, data).items()}


@wrong("tidy", "twice")
def calls_it_again(memory, function):
    by_restoring(memory, function)
    return by_restoring(memory, function)


@wrong("tidy", "Return what the function returned")
def sorts_the_handles(memory, function):
    return sorted(by_restoring(memory, function))
