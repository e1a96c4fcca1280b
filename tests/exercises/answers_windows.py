"""Answers that learners might give in lessons 06 and 07."""

import numpy as np

from tests.exercises.attempts import right, wrong


@right("window_starts")
def starts_by_filtering(rows, length, horizon, stride):
    starts = np.arange(0, rows, stride)
    return starts[starts + length - 1 + horizon < rows]


@wrong("window_starts", "left out the last window")
def starts_one_short(rows, length, horizon, stride):
    return list(range(0, rows - length - horizon, stride))


@wrong("window_starts", "past the end")
def starts_without_targets(rows, length, horizon, stride):
    return list(range(0, rows - length + 1, stride))


@wrong("window_starts", "horizon of 1 only")
def starts_for_the_next_row(rows, length, horizon, stride):
    return list(range(0, rows - length, stride))


@right("true_horizon")
def horizon_from_the_last_pair(pipeline):
    window, target = pipeline(list(range(500)), list(range(1000, 1500)))[-1]
    return target - 1000 - max(window)


@wrong("true_horizon", "first row")
def horizon_from_the_start(pipeline):
    window, target = pipeline(np.arange(99), np.arange(99))[0]
    return target - window[0]


@wrong("true_horizon", "shuffles")
def horizon_assuming_row_zero(pipeline):
    window, target = pipeline(np.arange(99), np.arange(99))[0]
    return target - (len(window) - 1)


@right("buffer_shuffle")
def buffer_by_replacing(items, size, rng):
    buffer = items[:size]
    order = []
    for item in items[size:]:
        place = rng.integers(size)
        order.append(buffer[place])
        buffer[place] = item
    return order + list(rng.permutation(buffer))


@wrong("buffer_shuffle", "empty the buffer")
def buffer_never_drained(items, size, rng):
    buffer, order = [], []
    for item in items:
        buffer.append(item)
        if len(buffer) == size:
            order.append(buffer.pop(rng.integers(size)))
    return order


@wrong("buffer_shuffle", "before it could have entered")
def buffer_ignored(items, size, rng):
    return list(rng.permutation(items))


@wrong("buffer_shuffle", "a block at a time")
def buffer_in_blocks(items, size, rng):
    return [i for k in range(0, len(items), size) for i in rng.permutation(items[k : k + size])]


@right("spaced_batch")
def spaced_by_slicing(x, y, starts, length, spacing):
    windows = [x[start::spacing][:length] for start in starts]
    return np.stack(windows), y[starts + length * spacing]


@wrong("spaced_batch", "the one at t")
def spaced_label_at_t(x, y, starts, length, spacing):
    rows = starts[:, None] + spacing * np.arange(length)
    return x[rows], y[rows[:, -1]]


@wrong("spaced_batch", "not one `spacing`")
def spaced_next_row(x, y, starts, length, spacing):
    rows = starts[:, None] + spacing * np.arange(length)
    return x[rows], y[rows[:, -1] + 1]


@wrong("spaced_batch", "next to each other")
def spaced_not_at_all(x, y, starts, length, spacing):
    return x[starts[:, None] + np.arange(length)], y[starts + length]


def count_shared(train, test, offsets):
    return len(np.intersect1d(np.add.outer(train, offsets), np.add.outer(test, offsets)))


@right("shared_rows")
def shared_by_broadcasting(train, test, length, horizon):
    return count_shared(train, test, [*range(length), length - 1 + horizon])


@wrong("shared_rows", "left out the target")
def shared_inputs_only(train, test, length, horizon):
    return count_shared(train, test, range(length))


@wrong("shared_rows", "between a window and its target")
def shared_whole_span(train, test, length, horizon):
    return count_shared(train, test, range(length + horizon))


@right("unbroken_starts")
def unbroken_by_numbering_runs(hours, groups, length, horizon):
    runs = np.cumsum(np.r_[0, (np.diff(hours) != 1) | (groups[1:] != groups[:-1])])
    reach = length - 1 + horizon
    return np.flatnonzero(runs[:-reach] == runs[reach:])


@wrong("unbroken_starts", "step to its target")
def unbroken_window_only(hours, groups, length, horizon):
    starts = range(len(hours) - length - horizon + 1)
    return [s for s in starts if hours[s + length - 1] - hours[s] == length - 1]


@wrong("unbroken_starts", "one group into the next")
def unbroken_clock_only(hours, groups, length, horizon):
    reach = length - 1 + horizon
    return [s for s in range(len(hours) - reach) if hours[s + reach] - hours[s] == reach]


@wrong("unbroken_starts", "not the expected")
def unbroken_allowing_for_one_kind_of_gap(hours, groups, length, horizon):
    reach = length - 1 + horizon
    starts = range(len(hours) - reach)
    steps = [np.diff(hours[s : s + reach + 1]) for s in starts]
    return [s for s in starts if groups[s] == groups[s + reach] and 2 not in steps[s]]


@wrong("spaced_batch", "not the expected")
def spaced_target_by_arithmetic(x, y, starts, length, spacing):
    rows = starts[:, None] + spacing * np.arange(length)
    return x[rows], y[rows[:, -1]] + spacing


@wrong("true_horizon", "raised")
def horizon_by_searching_the_window(pipeline):
    window, target = pipeline(np.arange(99), np.arange(99))[0]
    return range(-19, 21)[list(range(window[-1] - 19, window[-1] + 21)).index(target)]


@wrong("buffer_shuffle", "same chance")
def buffer_from_either_end(items, size, rng):
    buffer, order = [], []
    for item in items:
        buffer.append(item)
        if len(buffer) == size:
            order.append(buffer.pop(-rng.integers(2)))
    return order + list(rng.permutation(buffer))


def numbers(count):
    from helpers.backend import tf

    return tf.data.Dataset.range(count)


@right("start_batches")
def starts_shuffled_as_one_tensor(count, batch_size, seed):
    whole = numbers(count).shuffle(count, seed).batch(count)
    return whole.rebatch(batch_size)


@wrong("start_batches", "close to that of time")
def starts_in_the_reported_buffer(count, batch_size, seed):
    return numbers(count).shuffle(51_200, seed).batch(batch_size)


@wrong("start_batches", "before any batching")
def starts_batched_first(count, batch_size, seed):
    return numbers(count).batch(7).shuffle(count, seed).rebatch(batch_size)


@wrong("start_batches", "repeats the order")
def starts_shuffled_once(count, batch_size, seed):
    return numbers(count).shuffle(count, seed, reshuffle_each_iteration=False).batch(batch_size)


@wrong("start_batches", "must be kept")
def starts_without_the_last_batch(count, batch_size, seed):
    return numbers(count).shuffle(count, seed).batch(batch_size, drop_remainder=True)


@wrong("start_batches", "one epoch")
def starts_for_ever(count, batch_size, seed):
    return numbers(count).shuffle(count, seed).batch(batch_size).repeat()


@wrong("start_batches", "Another seed")
def starts_with_a_seed_of_their_own(count, batch_size, seed):
    return numbers(count).shuffle(count, 42).batch(batch_size)


def pipeline_of(x, y, length, horizon, seed, label=None, fewer=0):
    """Single shuffled starts, and a function that cuts out one start or a batch of them."""
    from helpers.backend import tf

    count, label = len(x) - length - horizon + 1, length - 1 + horizon if label is None else label

    def cut(starts):
        return tf.gather(x, starts[..., None] + np.arange(length)), tf.gather(y, starts + label)

    return numbers(count - fewer).shuffle(count, seed), cut


@right("fast_windows")
def windows_by_a_generator(x, y, length, horizon, batch_size, seed):
    from helpers.backend import tf

    rng = np.random.default_rng(seed)

    def epoch():
        order = rng.permutation(len(x) - length - horizon + 1)
        for starts in np.split(order, range(batch_size, len(order), batch_size)):
            yield x[starts[:, None] + np.arange(length)], y[starts + length - 1 + horizon]

    shapes = tf.TensorSpec([None, length, x.shape[1]]), tf.TensorSpec([None], y.dtype)
    return tf.data.Dataset.from_generator(epoch, output_signature=shapes)


@wrong("fast_windows", "one at a time")
def windows_gathered_singly(x, y, length, horizon, batch_size, seed):
    starts, cut = pipeline_of(x, y, length, horizon, seed)
    return starts.map(cut).batch(batch_size)


@wrong("fast_windows", "got the label")
def windows_for_the_next_row(x, y, length, horizon, batch_size, seed):
    starts, cut = pipeline_of(x, y, length, horizon, seed, label=length)
    return starts.batch(batch_size).map(cut)


@wrong("fast_windows", "counted the windows")
def windows_one_short(x, y, length, horizon, batch_size, seed):
    starts, cut = pipeline_of(x, y, length, horizon, seed, fewer=1)
    return starts.batch(batch_size).map(cut)


@wrong("fast_windows", "repeats the order")
def windows_cached(x, y, length, horizon, batch_size, seed):
    starts, cut = pipeline_of(x, y, length, horizon, seed)
    return starts.batch(batch_size).map(cut).cache()


@wrong("fast_windows", "51 GB")
def windows_built_beforehand(x, y, length, horizon, batch_size, seed):
    from helpers.backend import tf

    starts, cut = pipeline_of(x, y, length, horizon, seed)
    every = cut(np.arange(len(starts)))
    return starts.batch(batch_size).map(lambda s: tuple(tf.gather(part, s) for part in every))


@wrong("fast_windows", "copied into the function")
def windows_from_a_numpy_array(x, y, length, horizon, batch_size, seed):
    from helpers.backend import tf

    def cut(s):
        return tf.gather(x, s[:, None] + np.arange(length)), tf.gather(y, s + length - 1 + horizon)

    return pipeline_of(x, y, length, horizon, seed)[0].batch(batch_size).map(cut)


@right("split_then_shuffle")
def split_by_one_fixed_shuffle(count, seed):
    fixed = numbers(count).shuffle(count, seed, reshuffle_each_iteration=False)
    return fixed.skip(count // 4).shuffle(count, seed), fixed.take(count // 4)


@wrong("split_then_shuffle", "turns up in training")
def split_after_a_live_shuffle(count, seed):
    shuffled = numbers(count).shuffle(count, seed)
    return shuffled.skip(count // 4), shuffled.take(count // 4)


@wrong("split_then_shuffle", "repeats the order")
def split_and_never_shuffle_again(count, seed):
    fixed = numbers(count).shuffle(count, seed, reshuffle_each_iteration=False)
    return fixed.skip(count // 4), fixed.take(count // 4)


@wrong("split_then_shuffle", "drawn at random")
def split_off_the_first_quarter(count, seed):
    return numbers(count).skip(count // 4).shuffle(count, seed), numbers(count).take(count // 4)


@right("split_at_moment")
def split_by_a_loop(first, target, cut):
    windows = range(len(first))
    return [n for n in windows if target[n] < cut], [n for n in windows if first[n] >= cut]


@wrong("split_at_moment", "target lies in the test period")
def split_by_first_rows(first, target, cut):
    return np.flatnonzero(first < cut), np.flatnonzero(first >= cut)


@wrong("split_at_moment", "rows from before the cut")
def split_by_targets(first, target, cut):
    return np.flatnonzero(target < cut), np.flatnonzero(target >= cut)


@wrong("split_at_moment", "not masks")
def split_as_masks(first, target, cut):
    return target < cut, first >= cut


@wrong("split_at_moment", "not the expected")
def split_as_if_sorted(first, target, cut):
    windows = np.arange(len(first))
    return windows[: np.searchsorted(target, cut)], windows[np.searchsorted(first, cut) :]


@right("scale_on_training")
def scale_by_rows(x, train):
    rows = np.concatenate([x[n] for n in train])
    return (x - rows.mean(axis=0)) / np.sqrt(rows.var(axis=0))


@right("scale_on_training")
def scale_by_the_sample_deviation(x, train):
    return (x - x[train].mean(axis=(0, 1))) / x[train].std(axis=(0, 1), ddof=1)


@wrong("scale_on_training", "include the test")
def scale_on_all(x, train):
    return (x - x.mean(axis=(0, 1))) / x.std(axis=(0, 1))


@wrong("scale_on_training", "of its own")
def scale_features_together(x, train):
    return (x - x[train].mean()) / x[train].std()


@wrong("scale_on_training", "not the expected")
def scale_on_the_first_windows(x, train):
    return (x - x[: len(train)].mean(axis=(0, 1))) / x[: len(train)].std(axis=(0, 1))


@wrong("scale_on_training", "You changed")
def scale_in_place(x, train):
    x -= x[train].mean(axis=(0, 1))
    return x / x[train].std(axis=(0, 1))


def forecaster(length, features, steps, seen=slice(None), now=-1, **dense):
    from helpers.backend import keras

    window = keras.Input((length, features))
    flat = keras.layers.Reshape((-1,))(window[:, seen])
    change = keras.layers.Dense(steps, **{"kernel_initializer": "zeros"} | dense)(flat)
    return keras.Model(window, keras.layers.Add()([change, window[:, now, :1]]))


@right("make_forecaster")
def forecaster_by_layers(length, features, steps):
    return forecaster(length, features, steps)


@wrong("make_forecaster", "weights at zero")
def forecaster_with_weights_already(length, features, steps):
    return forecaster(length, features, steps, kernel_initializer="ones")


@wrong("make_forecaster", "last row")
def forecaster_from_the_first_row(length, features, steps):
    return forecaster(length, features, steps, now=0)


@wrong("make_forecaster", "whole window")
def forecaster_that_sees_one_row(length, features, steps):
    return forecaster(length, features, steps, seen=slice(-1, None))


@wrong("make_forecaster", "no activation")
def forecaster_that_only_warms(length, features, steps):
    return forecaster(length, features, steps, activation="relu")
