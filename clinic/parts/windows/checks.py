"""The checks for lessons 06 and 07."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from clinic.exercises.calls import Call, call, same
from clinic.exercises.checking import Answer, exercise


def _varied(*bounds: tuple[int, int]) -> list[list[int]]:
    """Twelve seeded cases, each with a whole number from every range, ends included."""
    rng = np.random.default_rng(0)
    return [[int(rng.integers(low, high + 1)) for low, high in bounds] for _ in range(12)]


def _epoch(attempt: Call, dataset: Any, most: int) -> list[Any]:
    """One pass over what should be a dataset of at most so many elements, as NumPy values."""
    attempt.require(hasattr(dataset, "as_numpy_iterator"), "Return a tf.data.Dataset.")
    elements = list(islice(dataset.as_numpy_iterator(), most + 1))
    attempt.require(len(elements) <= most, "One pass gives too much. It should be one epoch.")
    return elements


def _require_fresh_orders(attempt: Call, epochs: list[np.ndarray]) -> None:
    """Two long epochs, then a first one with the same seed, and a first one with another."""
    first, second = map(np.argsort, epochs[:2])  # where in its epoch each number came
    likeness = abs(np.corrcoef([np.arange(len(first)), first, second]))
    attempt.require(
        likeness[0, 1] < 0.1 and np.mean(np.diff(epochs[0]) == 1) < 0.1,
        "The order is still close to that of time. Shuffle single numbers, before any batching, "
        "in a buffer that holds them all.",
    )
    attempt.require(likeness[1, 2] < 0.1, "The second epoch repeats the order of the first.")
    attempt.require(np.array_equal(epochs[0], epochs[2]), "One seed must always give one order.")
    attempt.require((epochs[0] != epochs[3]).any(), "Another seed must give another order.")


@exercise("06_fast_windows")
def window_starts(answer: Answer) -> None:
    cases = [(2, 1, 1, 1), (5, 2, 1, 1), (5, 2, 2, 1), (7, 2, 1, 2), (3, 3, 1, 1), (2, 5, 1, 1)]
    varied = _varied((1, 60), (1, 9), (0, 7), (1, 6))
    for rows, length, horizon, stride in [*cases, (4, 2, 0, 1), (20, 4, 3, 3), *varied]:
        count = rows - length - horizon + 1
        ends = {
            "You left out the last window, whose target is the last row.": count - 1,
            "Your last window fits, but its target is past the end of the series.": count + horizon,
            "That is right for a horizon of 1 only.": rows - length,
        }
        right = list(range(0, count, stride))
        mistakes: dict[str, Any] = {text: list(range(0, end, stride)) for text, end in ends.items()}
        mistakes["You have not used the stride."] = list(range(count))
        mistakes["That is the number of windows. Return their starts."] = len(right)
        attempt = call(answer, rows=rows, length=length, horizon=horizon, stride=stride)
        attempt.expect(right, mistakes)


def _pipeline(length: int, horizon: int, shuffled: bool) -> Callable[..., list]:
    def pipeline(x: np.ndarray, y: np.ndarray) -> list:
        lasts = [t for t in range(length - 1, len(x)) if 0 <= t + horizon < len(y)]
        if shuffled:
            lasts = np.random.default_rng(0).permutation(lasts).tolist()
        return [(x[t - length + 1 : t + 1], y[t + horizon]) for t in lasts]

    pipeline.__name__ = f"<{'shuffled ' * shuffled}windows of length {length}, horizon {horizon}>"
    return pipeline


@exercise("06_fast_windows")
def true_horizon(answer: Answer) -> None:
    cases = [(3, 1, False), (4, 0, False), (3, 2, True), (4, -3, False), (20, 20, True)]
    varied = _varied((1, 20), (-20, 20), (0, 1))
    for length, horizon, shuffled in [*cases, (2, -20, True), *varied]:
        attempt = call(answer, pipeline=_pipeline(length, horizon, bool(shuffled)))
        reach = length - 1 + horizon
        mistakes = {
            "You measured from the window's first row. Measure from its last.": reach,
            "The sign is backwards: a target after the window has a positive horizon.": -horizon,
            "You are one short. The row just after the window is a horizon of 1.": horizon - 1,
        }
        if shuffled:
            advice = "This pipeline shuffles, so compare a target with its own window's last row."
            mistakes[advice] = attempt.result
        attempt.expect(horizon, mistakes)


@exercise("06_fast_windows", points=2)
def buffer_shuffle(answer: Answer) -> None:
    rng = np.random.default_rng(0)

    def shuffle(items: list[int], size: int) -> object:
        return answer(items, size, rng)

    for count, size in [(3, 1), (3, 2), (3, 5), (6, 3), (7, 4)]:
        items = [40, 10, 70, 30, 20, 60, 50][:count]
        orders = set()
        for _ in range(200):
            attempt = call(shuffle, items=items, size=size)
            attempt.require(attempt.result is not None, "Your function returned None.", "a list")
            order = [int(item) for item in attempt.result]
            attempt.require(
                sorted(order) == sorted(items),
                "Every item must come out exactly once. Did you empty the buffer at the end?",
                f"an order of {items}",
            )
            attempt.require(
                all(items.index(item) < place + size for place, item in enumerate(order)),
                f"An item came out before it could have entered a buffer of {size}.",
                f"no item more than {size - 1} places early",
            )
            orders.add(tuple(order))
        attempt.require(
            any(order[0] == items[:size][-1] for order in orders),
            "In 200 tries, the last item to enter the buffer never left first. Fill it to `size`, "
            "and choose at random among all of it, even when there are no more items to add.",
        )
        attempt.require(
            size == 1 or any(order[-1] == items[0] for order in orders),
            "In 200 tries, the first item never came out last. A buffer is not shuffled a block at "
            "a time: it is topped up after every draw, so an item can linger to the end.",
        )
        attempt.require(
            {order[0] for order in orders} == set(items[:size]),
            "In 200 tries, some item in the buffer never left first. Each needs the same chance.",
        )


@exercise("06_fast_windows")
def spaced_batch(answer: Answer) -> None:
    cases = [([0], 2, 1), ([1], 3, 2), ([4, 0, 2], 2, 3), ([3, 3], 1, 4)]
    varied = [(c[2:], c[0], c[1]) for c in _varied((1, 6), (1, 6), *[(0, 30)] * 4)]
    for number, (starts, length, spacing) in enumerate(cases + varied):
        rows = max(starts) + (length + 1) * spacing
        # Small cases count, to be easy to read. Then a row's value no longer tells its place.
        values = np.arange(rows) ** (1 if number < len(cases) else 2)
        x, y = values[:, None] * [1, -1], 100 + values
        attempt = call(answer, x=x, y=y, starts=np.array(starts), length=length, spacing=spacing)
        windows = np.array([x[s : s + length * spacing : spacing] for s in starts])
        last = np.array(starts) + (length - 1) * spacing
        expected = (windows, y[last + spacing])
        pair = isinstance(attempt.result, tuple | list) and len(attempt.result) == 2
        attempt.require(pair, "Return two things: the windows and their targets.", expected)
        attempt.require(
            not same(attempt.result[0], [x[s : s + length] for s in starts])
            or same(attempt.result[0], windows),
            "Your rows are next to each other. They should be `spacing` apart.",
            expected,
        )
        targets = {
            "Your label is the one at t, the window's last row, not the next.": last,
            "Your target is one row after the window, not one `spacing`.": last + 1,
            "Your target forgets the spacing of the window's rows.": np.array(starts) + length,
        }
        attempt.expect(expected, {text: (windows, y[at]) for text, at in targets.items()})


@exercise("06_fast_windows")
def start_batches(answer: Answer) -> None:
    def epoch(attempt: Call, count: int, size: int) -> np.ndarray:
        batches = _epoch(attempt, attempt.result, count)
        sizes = [min(size, count - first) for first in range(0, count, size)]
        attempt.require(
            [np.shape(batch) for batch in batches] == [(n,) for n in sizes],
            "The batches have the wrong sizes. Only the last may be short, and it must be kept.",
            f"batches of {sizes}",
        )
        order = np.concatenate(batches)
        attempt.require(order.dtype == np.int64, "Give int64 numbers, as Dataset.range does.")
        attempt.require(np.array_equal(np.sort(order), range(count)), "Give each start once.")
        return order

    for count, size in [(1, 1), (5, 2), (6, 3), (3, 8)]:
        epoch(call(answer, count=count, batch_size=size, seed=0), count, size)
    one, twin, other = (call(answer, count=70_001, batch_size=999, seed=s) for s in (1, 1, 2))
    _require_fresh_orders(one, [epoch(attempt, 70_001, 999) for attempt in (one, one, twin, other)])


def _require_a_batch_at_a_time(attempt: Call, x: np.ndarray) -> None:
    """Speed cannot be judged by a clock, so read the dataset's recipe for the slow habits."""
    from helpers.backend import tf

    variant = tf.data.experimental.to_variant(attempt.result)
    recipe = tf.raw_ops.DatasetToGraphV2(input_dataset=variant, external_state_policy=1).numpy()
    attempt.require(
        len(recipe) < 10 * x.nbytes,
        "You build all the windows beforehand, which at the real size would take 51 GB.",
    )
    graph = tf.compat.v1.GraphDef.FromString(recipe)
    steps = [node.attr["output_shapes"] for node in graph.node]
    shapes = [[axis.size for axis in shape.dim] for step in steps for shape in step.list.shape]
    attempt.require(
        not any(len(shape) == 2 and shape[1] == x.shape[1] for shape in shapes),
        "Your windows are right, but are cut one at a time. Batch the starts before you gather.",
    )
    attempt.require(
        graph.library.ByteSize() < x.nbytes,
        "Your windows are right, but the series is copied into the function that you map. At the "
        "real size that stalls the first batch. Make x a tensor outside it, with tf.constant.",
    )


@exercise("06_fast_windows", points=2)
def fast_windows(answer: Answer) -> None:
    def epoch(attempt: Call, x: np.ndarray, length: int, horizon: int, size: int) -> np.ndarray:
        batches = _epoch(attempt, attempt.result, len(x))
        pairs = all(isinstance(batch, tuple) and len(batch) == 2 for batch in batches)
        attempt.require(pairs, "Each element should be a pair: (windows, targets).")
        count = len(x) - length - horizon + 1
        sizes = [min(size, count - first) for first in range(0, count, size)]
        shapes = [((n, length, x.shape[1]), (n,)) for n in sizes]
        attempt.require(
            (got := [(w.shape, t.shape) for w, t in batches]) == shapes,
            f"The batches have the shapes {got[:4]}. Have you counted the windows rightly?",
            f"{count} windows, in batches of the shapes {shapes[:4]}",
        )
        windows, targets = map(np.concatenate, zip(*batches, strict=True))
        starts = windows[:, 0, 0].astype(int)
        attempt.require(
            np.array_equal(np.sort(starts), range(count))
            and np.array_equal(windows, [x[start : start + length] for start in starts]),
            "Each start should come once, with its `length` rows of x in order.",
        )
        wanted = 10 * (starts + length - 1 + horizon)
        attempt.require(
            np.array_equal(targets, wanted),
            f"The window that starts at row {starts[0]} got the label {targets[0]}. Its target is "
            f"{horizon} after its last row, where y holds {wanted[0]}.",
        )
        return starts

    def run(rows: int, length: int, horizon: int, size: int, seed: int) -> tuple[Any, ...]:
        x = np.stack([np.arange(rows), *np.random.default_rng(0).random((2, rows))], 1, dtype="f4")
        sizes = {"length": length, "horizon": horizon, "batch_size": size, "seed": seed}
        return call(answer, x=x, y=10 * np.arange(rows), **sizes), x, length, horizon, size

    for case in [(3, 2, 1, 1), (9, 4, 1, 2), (12, 2, 3, 5), (7, 5, 0, 9)]:
        epoch(*run(*case, seed=0))
    one, twin, other = (run(4000, 24, 2, 500, seed) for seed in (1, 1, 2))
    _require_fresh_orders(one[0], [epoch(*one), epoch(*one), epoch(*twin), epoch(*other)])
    _require_a_batch_at_a_time(*one[:2])


@exercise("07_honest_windows")
def split_then_shuffle(answer: Answer) -> None:
    def passes(count: int, seed: int) -> tuple[Call, list[np.ndarray]]:
        attempt = call(answer, count=count, seed=seed)
        pair = isinstance(attempt.result, tuple | list) and len(attempt.result) == 2
        attempt.require(pair, "Return two datasets: the training part, then the test part.")
        parts = [*attempt.result] * 2
        attempt.require(hasattr(parts[0], "batch"), "Each part should be a tf.data.Dataset.")
        found = [np.concatenate(_epoch(attempt, part.batch(count), 1)) for part in parts]
        train, test = found[:2]
        attempt.require(
            (train.shape, test.shape) == ((count - count // 4,), (count // 4,)),
            f"The parts hold {len(train)} and {len(test)} elements.",
            f"{count - count // 4} single numbers for training, and {count // 4} for the test",
        )
        attempt.require(
            all(sorted([*a, *b]) == list(range(count)) for a in found[::2] for b in found[1::2]),
            "A test window turns up in training. Each number must stay in one part, on every pass.",
        )
        return attempt, found

    for count in (4, 11):
        passes(count, 0)
    attempt, (train, test, train_again, _) = passes(4000, 1)
    twin, other = passes(4000, 1)[1], passes(4000, 2)[1]
    attempt.require(
        abs(test.mean() - 2000) < 150 and np.mean(np.diff(np.sort(test)) == 1) < 0.5,
        "The test part should be drawn at random from all the windows.",
    )
    attempt.require(set(test) != set(other[1]), "Another seed must give another test part.")
    _require_fresh_orders(attempt, [train, train_again, twin[0], other[0]])


def _touched(starts: list[int], offsets: list[int]) -> set[int]:
    return {start + offset for start in starts for offset in offsets}


@exercise("07_honest_windows")
def shared_rows(answer: Answer) -> None:
    cases = [([0], [5], 2, 1), ([0], [1], 2, 1), ([0], [2], 2, 1), ([0], [2], 2, 3)]
    cases += [([0, 1, 9], [2, 3], 3, 2), ([8], [0, 4], 3, 4)]
    cases += [(c[2:6], c[6:], c[0], c[1]) for c in _varied((1, 6), (0, 5), *[(0, 30)] * 7)]
    for train, test, length, horizon in cases:
        inputs, reach = list(range(length)), length - 1 + horizon
        right, no_targets, spans = (
            len(_touched(train, offsets) & _touched(test, offsets))
            for offsets in ([*inputs, reach], inputs, list(range(reach + 1)))
        )
        mistakes = {
            "You left out the target's row, which a window touches too.": no_targets,
            "You counted the rows between a window and its target, which it never sees.": spans,
        }
        sizes = {"length": length, "horizon": horizon}
        call(answer, train_starts=train, test_starts=test, **sizes).expect(right, mistakes)


@exercise("07_honest_windows")
def split_at_moment(answer: Answer) -> None:
    cases = [([0, 5], [2, 7], 4), ([0, 1, 2, 3, 4], [2, 3, 4, 5, 6], 3)]
    for case in _varied((12, 18), *[(0, 30)] * 10):  # in no order, and of several spans
        first = [0, *case[1:], 30]
        cases.append((first, [time + 1 + time % 5 for time in first], case[0]))
    for first, target, cut in cases:
        a, b = np.array(first), np.array(target)
        attempt = call(answer, first=a, target=b, cut=cut)
        if isinstance(attempt.result, tuple | list):
            numbers = all(np.asarray(part).dtype != bool for part in attempt.result)
            attempt.require(numbers, "Return the windows' numbers, not masks: np.flatnonzero.")
        masks = {
            "A training window's target lies in the test period.": (a < cut, a >= cut),
            "A test window holds rows from before the cut.": (b < cut, b >= cut),
            "A target at the cut itself is in the test period.": (b <= cut, a >= cut),
            "A window that starts just at the cut belongs to the test.": (b < cut, a > cut),
        }
        mistakes = {text: [*map(np.flatnonzero, pair)] for text, pair in masks.items()}
        attempt.expect([np.flatnonzero(b < cut), np.flatnonzero(a >= cut)], mistakes)


@exercise("07_honest_windows")
def scale_on_training(answer: Answer) -> None:
    def scaled(x: np.ndarray, sample: np.ndarray, axis: Any = (0, 1), ddof: int = 0) -> np.ndarray:
        return (x - sample.mean(axis)) / sample.std(axis, ddof=ddof)

    rng = np.random.default_rng(0)
    cases = [(np.array([[[1.0], [3]], [[5], [9]]]), [0])]
    for count, length, features in _varied((5, 9), (2, 4), (2, 3))[:5]:
        x = rng.normal(
            rng.normal(0, 9, features), [1, 5, 0.2][:features], (count, length, features)
        )
        cases.append((x.round(2), sorted(rng.choice(count, 3, replace=False))))
    for x, train in cases:
        attempt = call(answer, x=x, train=np.array(train))
        attempt.require(not attempt.changed_its_input, "You changed `x`. Return a new array.")
        mistakes = {
            "Your statistics include the test windows.": scaled(x, x),
            "Each feature needs a mean and a deviation of its own.": scaled(x, x[train], None),
            "Return all of the windows, not just the training ones.": scaled(x[train], x[train]),
        }
        if len(train) > 1:
            advice = "Use one mean for a feature, not one for each place in the window."
            mistakes[advice] = scaled(x, x[train], 0)
        if not same(attempt.result, scaled(x, x[train], ddof=1), 1e-4):  # pandas divides by n - 1
            attempt.expect(scaled(x, x[train]), mistakes, tolerance=1e-4)


@exercise("07_honest_windows", points=2)
def make_forecaster(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for length, features, steps in [(2, 1, 1), (3, 2, 4), (5, 3, 2)]:
        attempt = call(answer, length=length, features=features, steps=steps)
        model, x = attempt.result, rng.normal(size=(6, length, features)).astype(np.float32)
        attempt.require(hasattr(model, "fit"), "Return a keras.Model.")
        output, now = np.asarray(model(x)), x[:, -1, :1]
        attempt.require(
            output.shape == (6, steps), f"Six windows gave {output.shape}.", f"shape (6, {steps})"
        )
        attempt.require(
            np.allclose(output, now, atol=1e-5),
            "Untrained, it should repeat feature 0 of the window's last row. Add that to the "
            "layer's output, and start the layer's weights at zero.",
        )
        shapes = [(length * features, steps), (steps,)]
        attempt.require(
            [tuple(weight.shape) for weight in model.trainable_weights] == shapes,
            "It should have one Dense layer, which sees the whole window.",
            f"weights of the shapes {shapes}",
        )
        kernel, bias = (rng.normal(size=shape) for shape in shapes)
        model.set_weights([kernel, bias])
        attempt.require(
            np.allclose(model(x), now + x.reshape(6, -1) @ kernel + bias, atol=1e-4),
            "The change may have any size and either sign, so the layer needs no activation.",
        )


@exercise("07_honest_windows", points=2)
def unbroken_starts(answer: Answer) -> None:
    def starts(hours: list[int], groups: str, span: int, checked: int) -> list[int]:
        return [
            start
            for start in range(len(hours) - span + 1)
            if len(set(groups[start : start + checked])) == 1
            and hours[start + checked - 1] - hours[start] == checked - 1
        ]

    varied: list[tuple[list[int], str, int, int]] = []
    for length, horizon, change, *draws in _varied((1, 4), (1, 3), (3, 17), *[(0, 9)] * 20):
        hours = np.cumsum([max(draw - 6, 1) for draw in draws]).tolist()  # a gap in one of five
        varied.append((hours, "a" * change + "b" * (20 - change), length, horizon))
    for hours, groups, length, horizon in [
        ([0, 1, 2], "aaa", 2, 1),
        ([0, 2, 3, 4], "aaaa", 2, 1),
        ([0, 1, 2, 4], "aaaa", 2, 1),
        ([0, 1, 2, 3, 4, 5], "aaabbb", 2, 1),
        ([0, 1, 2, 3, 5, 6, 7, 8, 9, 0, 1, 2, 3], "aaaaaaaaabbbb", 2, 2),
        ([0, 1], "aa", 3, 1),
        *varied,
    ]:
        span = length + horizon
        right = starts(hours, groups, span, span)
        one_short = [start for start in right if start + span < len(hours)]
        inputs_only = starts(hours, groups, span, length)
        one_group = starts(hours, "a" * len(hours), span, span)
        no_clock = starts(list(range(len(hours))), groups, span, span)
        mistakes = {
            "You left out the last window, whose target is the last row.": one_short,
            "The window is unbroken, but the step to its target is not.": inputs_only,
            "A window runs from one group into the next, whose clock follows on.": one_group,
            "A window crosses a gap in the hours.": no_clock,
        }
        given = {"hours": np.array(hours), "groups": np.array(list(groups))}
        call(answer, **given, length=length, horizon=horizon).expect(right, mistakes)
