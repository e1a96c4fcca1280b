"""The checks for lessons 01 to 03. Each tries a small case first, then varied seeded ones."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from clinic.exercises.calls import Call, call, same
from clinic.exercises.checking import Answer, exercise
from clinic.parts.federated import plain

SAMPLING, SCRATCH = "01_random_client_sampling", "02_fedavg_from_scratch"
COHORT = "03_choosing_a_cohort"


@exercise(SAMPLING)
def unseen_labels(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    held = {"a": [0, 0, 1], "b": [1, 3], "c": [4], "d": [8, 2]}
    held |= {name: rng.integers(40, size=rng.integers(3, 9)).tolist() for name in "uvwxyz"}
    cases = [("ac", "a"), ("abc", "ab"), ("abcd", "cb"), ("abcd", "dcba"), ("zuxvwy", "wzv")]
    for population, cohort in cases:
        clients = {name: {"y": np.array(held[name])} for name in population}
        each = [set(held[name]) for name in cohort]
        everything = {label for name in population for label in held[name]}
        seen = set().union(*each)
        made = call(answer, clients=clients, cohort=list(cohort))
        made.require(not isinstance(made.result, set), "Return a sorted list, not a set.")
        made.expect(
            sorted(everything - seen),
            mistakes={
                "Those are the right labels. Sort them.": list(everything - seen),
                "Those are the labels that the cohort does hold.": sorted(seen),
                "Count only labels that some client holds; there need not be ten.": sorted(
                    set(range(10)) - seen
                ),
                "Only the last client of the cohort was counted.": sorted(everything - each[-1]),
                "A label is seen if any one client of the cohort holds it.": sorted(
                    everything - set.intersection(*each)
                ),
            },
        )


@exercise(SAMPLING)
def server_accuracy(answer: Answer) -> None:
    from helpers.backend import keras

    rng = np.random.default_rng(0)
    for count, classes in [(4, 2), (1, 3), (75, 5)]:
        model = keras.Sequential(
            [keras.Input((3,)), keras.layers.Dense(classes, None, True, "ones")]
        )
        weights = [rng.normal(size=w.shape).astype("float32") for w in model.get_weights()]
        x, y = rng.normal(size=(count, 3)).astype("float32"), rng.integers(classes, size=count)
        right = np.argmax(x @ weights[0] + weights[1], 1) == y
        made = call(answer, model=model, weights=weights, x=x, y=y)
        replace(made, input=f"<one dense layer>, <its weights>, <{count} examples>").expect(
            right.mean(),
            mistakes={
                "That is the score of the model as it came. Load the weights.": np.mean(y == 0),
                "That is the number of right answers. Return their share.": right.sum(),
                "That is a percentage. Return a share from 0 to 1.": 100 * right.mean(),
            },
        )


@exercise(SAMPLING)
def preprocess(answer: Answer) -> None:
    from helpers.backend import tf

    for count, batch_size, epochs in [(3, 2, 1), (30, 15, 2), (30, 7, 2), (130, 20, 3)]:
        pixels = np.random.default_rng(0).random((count, 28, 28), np.float32)
        raw = {"label": np.arange(count, dtype=np.int32), "pixels": pixels}
        dataset = tf.data.Dataset.from_tensor_slices(raw)
        given = f"<{count} examples, labelled 0 to {count - 1}>, {batch_size=}, {epochs=}"
        made = call(answer, dataset=dataset, batch_size=batch_size, epochs=epochs)
        made = replace(made, input=given)
        made.require(isinstance(made.result, tf.data.Dataset), "Return a tf.data.Dataset.")
        made.require(
            b"PyFunc" not in made.result._as_serialized_graph().numpy(),
            "TFF cannot send Python code to its worker. Use the dataset's own methods.",
        )
        batches = list(made.result.take(200).as_numpy_iterator())
        spec = made.result.element_spec
        made.require(isinstance(spec, dict), "Each element must be a dict of 'x' and 'y'.")
        made = replace(made, result={key: (s.dtype.name, list(s.shape)) for key, s in spec.items()})
        wanted = {"x": ("float32", [None, 784]), "y": ("int32", [None])}
        made.require(set(spec) == {"x", "y"}, "The keys must be 'x' and 'y'.", wanted)
        made.require(spec["y"].shape.rank, "The elements are single examples. Batch them.", wanted)
        made.require(spec["y"].shape[0] is None, "Keep the last batch, even if short.", wanted)
        made.require(same(made.result, wanted), "A shape or a dtype is not the one wanted.", wanted)
        x, y = (np.concatenate([batch[key] for batch in batches]) for key in "xy")
        sizes = [len(batch["y"]) for batch in batches]
        replace(made, result=len(y)).require(
            len(y) == count * epochs, "Each example must come `epochs` times.", count * epochs
        )
        replace(made, result=sizes).require(max(sizes) == batch_size, "Use `batch_size`.")
        made = replace(made, result=y)
        made.require(
            (np.sort(y.reshape(epochs, count)) == raw["label"]).all(),
            "The epochs are blended: an example came again before all had come once. "
            "Shuffle before you repeat.",
        )
        made.require(np.array_equal(x, pixels[y].reshape(-1, 784)), "Keep the pixels as they are.")
        made.require(
            count < 10 or (np.diff(y[:count]) != 1).sum() >= len(batches),
            "The examples are still in order, at least within each batch. Shuffle, then batch.",
        )


@exercise(SAMPLING)
def chance_of_repeat(answer: Answer) -> None:
    for population, size in [(3, 2), (5, 1), (4, 3), (100, 10), (3, 4), (3383, 200), (61, 17)]:
        distinct = math.perm(population, size) / population**size
        call(answer, population=population, size=size).expect(
            1 - distinct,
            mistakes={
                "That is the chance of no repeat. Subtract it from 1.": distinct,
                "One draw too many: the first draw cannot repeat anyone.": 1
                - distinct * (1 - size / population),
                "That is the chance that the first client comes again. Any two may match.": 1
                - (1 - 1 / population) ** (size - 1),
                "That is the expected number of matching pairs, which can exceed 1.": (
                    math.comb(size, 2) / population
                ),
            },
        )


def _cohorts(answer: Answer, population: Any, size: int, rounds: int, seed: int) -> list[Call]:
    """A sampler's first rounds, once they are known to be cohorts that can be drawn again."""
    draw = partial(call, answer, clients=population, size=size)
    calls = [draw(round_num=r, seed=seed) for r in range(rounds)]
    for made in calls:
        made.require(not made.changed_its_input, "It changed the clients. Shuffle a copy.")
        made.require(
            isinstance(made.result, list | tuple | np.ndarray)
            and len(made.result) == size == len({*made.result} & {*population}),
            f"Every round needs a list of {size} distinct ids, all from the population.",
        )
    for r in reversed(range(min(rounds, 20))):
        calls[r].require(
            list(draw(round_num=r, seed=seed).result) == list(calls[r].result),
            "The same arguments gave another cohort the second time. Seed the generator.",
        )
    return calls


def _check_chances(answer: Answer, population: Any, chances: dict[str, float]) -> None:
    """Count who trains over many rounds, alone and in pairs, and compare two seeds."""
    size, rounds = round(sum(chances.values())), 2000
    calls = _cohorts(answer, population, size, rounds, seed=0)
    cohorts = [frozenset(made.result) for made in calls]
    turns = Counter(name for cohort in cohorts for name in cohort)
    shares = {name: turns[name] / rounds for name in chances}
    whole = replace(calls[0], input=f"{population}, {size=}, {rounds} rounds", result=shares)
    whole.require(len(set(cohorts)) > 1, "Every round has the same cohort. Use round_num.")
    fair = all(abs(shares[name] - chance) < 0.05 for name, chance in chances.items())
    whole.require(fair, "Some clients are in too many of the cohorts, or too few.", chances)
    pairs = {pair for cohort in cohorts for pair in combinations(sorted(cohort), 2)}
    whole.require(
        len(pairs) == math.comb(len(chances), 2),
        "Some pairs of clients never train together. Shuffle them anew in each round.",
    )
    if len(chances) < 5:  # So few have few cohorts, and two seeds may agree by chance.
        return
    others = [frozenset(made.result) for made in _cohorts(answer, population, size, 12, seed=1)]
    whole.require(others != cohorts[:12], "Another seed gave the same cohorts.")
    whole.require(
        not any(others == cohorts[at : at + 12] for at in range(rounds)),
        "Seed 1 gives the cohorts of seed 0, some rounds on. Seed with the pair, not the sum.",
    )


@exercise(SAMPLING)
def draw_cohort(answer: Answer) -> None:
    for ids, size in [(["a", "b", "c"], 2), ([f"{k}x" for k in range(23, 0, -2)], 5)]:
        _check_chances(answer, ids, dict.fromkeys(ids, size / len(ids)))


@exercise(SAMPLING)
def cohort_in_turn(answer: Answer) -> None:
    for letters, size in [("abcd", 2), ("qwertyuiopasdfg", 5), ("abcdefghijkl", 3)]:
        ids, turn = list(letters), len(letters) // size
        calls = _cohorts(answer, ids, size, 100 * turn, seed=0)
        drawn = np.array([list(made.result) for made in calls]).reshape(100, len(ids))
        for number, names in enumerate(drawn.tolist()):
            whole = replace(calls[0], input=f"{ids}, {size=}, pass {number}, seed=0", result=names)
            twice = "A client came twice in a pass. All its rounds must share one shuffle."
            whole.require(sorted(names) == sorted(ids), twice)
    # There are 15,400 ways to cut these ids into cohorts, and one order can be shifted in only 12.
    ways = {frozenset(map(frozenset, names.reshape(turn, size))) for names in drawn}
    whole.require(len(ways) > 80, "The same cohorts come back. Give each pass a new random order.")
    others = [name for made in _cohorts(answer, ids, size, turn, seed=1) for name in made.result]
    whole.require(others != drawn[0].tolist(), "Another seed gave the same cohorts.")
    whole.require(
        others != drawn[1].tolist(),
        "The first pass of seed 1 is the second pass of seed 0. Seed with the pair, not the sum.",
    )


def squared_error_gradient(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> plain.Weights:
    """The gradient of half the mean squared error of x @ slopes + intercept."""
    errors = x @ weights[0] + weights[1] - y
    return [errors @ x / max(len(y), 1), np.array([errors.sum() / max(len(y), 1)])]


def _line() -> plain.Weights:
    return [np.array([1.0, -1.0]), np.array([0.5])]


def _points(count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"x": rng.integers(-4, 5, (count, 2)) / 2, "y": rng.integers(2, 9, count) / 1}


@exercise(SCRATCH)
def client_update(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    cases = [(1, 1, 1, 0.1), (2, 1, 1, 0.1), (3, 2, 1, 0.1), (2, 2, 2, 0.2), (23, 5, 3, 0.03)]
    for count, batch_size, epochs, rate in [*cases, (3, 20, 2, 0.05)]:
        x, y = _points(count, rng).values()
        options: dict[str, Any] = {"weights": _line(), "x": x, "y": y}
        options |= {"gradient": squared_error_gradient, "learning_rate": rate}
        options |= {"batch_size": batch_size, "epochs": epochs}
        whole = count - count % batch_size
        slips: dict[str, dict[str, Any]] = {
            "The step goes uphill. Subtract the gradient.": {"learning_rate": -rate},
            "Only one epoch was run.": {"epochs": 1},
            "That is a step on all the examples at once. Go batch by batch.": {"batch_size": count},
            "The last, shorter batch was left out.": {"x": x[:whole], "y": y[:whole]},
        }
        expected = plain.client_update(**options)
        mistakes = {text: plain.client_update(**options | slip) for text, slip in slips.items()}
        change = [new - old for new, old in zip(expected, _line(), strict=True)]
        mistakes["That is the change. Return the new weights."] = change
        made = call(answer, **options)
        made.require(
            not made.changed_its_input,
            "It changed the server's weights in place, so the next client would start from "
            "this one's result. `w -= step` writes into w; `w - step` makes a new array.",
        )
        made.expect(expected, mistakes)


@exercise(SCRATCH)
def keras_client_update(answer: Answer) -> None:
    from helpers.backend import keras, tf

    def descend(start: plain.Weights, rate: float, training: bool = True) -> plain.Weights:
        model.set_weights(start)
        for x, y in dataset:
            with tf.GradientTape() as tape:
                value = loss(y, model(x, training=training))
            for variable, slope in zip(trainable, tape.gradient(value, trainable), strict=True):
                variable.assign_sub(rate * slope)
        return model.get_weights()

    layers, rng = keras.layers, np.random.default_rng(0)
    for hidden, count, rate, loss in [
        ([], 3, 0.1, keras.losses.MeanSquaredError()),
        ([layers.Dense(3, "tanh"), layers.BatchNormalization()], 11, 0.03, keras.losses.LogCosh()),
    ]:
        model = keras.Sequential([keras.Input((2,)), *hidden, layers.Dense(1)])
        trainable, stale = model.trainable_weights, model.get_weights()
        weights = [rng.uniform(0.2, 1, w.shape).astype("float32") for w in stale]
        inputs, targets = (rng.normal(size=(count, n)).astype("float32") for n in (2, 1))
        dataset = tf.data.Dataset.from_tensor_slices((inputs, targets)).batch(4)
        made = call(answer, model=model, weights=weights, dataset=dataset, loss=loss, rate=rate)
        made = replace(made, input=f"<{len(model.layers)} layers>, <{count} examples>, {rate=}")
        made.require(not made.changed_its_input, "It changed the server's weights in place.")
        kinds = {type(w).__name__ for w in made.result or [None]}
        replace(made, result=kinds).require(
            kinds == {"ndarray"},
            "Return a list of NumPy arrays. The next client would overwrite live variables.",
        )
        made.require(len(made.result) == len(weights), "Return all the weights, trainable or not.")
        mistakes = {
            "It went on from the model's last weights. Load the server's.": descend(stale, rate),
            "The step goes uphill. Subtract the gradient.": descend(weights, -rate),
            "Call the model with training=True.": descend(weights, rate, training=False),
            "The weights have not moved.": weights,
        }
        made.expect(descend(weights, rate), mistakes, tolerance=1e-5)


@exercise(SCRATCH)
def weighted_mean(answer: Answer) -> None:
    cases: list[tuple[list[int], list[Any]]] = [
        ([1, 3], [(1,)]),
        ([5], [(2,)]),
        ([2, 1, 7], [(2, 3), (3,)]),
        ([40, 3, 3, 17, 210], [(2, 1, 3), (5,), (5, 5)]),
    ]
    for counts, shapes in cases:
        rng = np.random.default_rng(1)
        models = [[1.0 * rng.integers(9, size=shape) for shape in shapes] for _ in counts]
        expected = plain.weighted_mean(models, counts)
        made = call(answer, models=models, counts=counts)
        made.require(not made.changed_its_input, "It changed one of the models in place.")
        made.expect(
            expected,
            mistakes={
                "That is the plain mean. Each model counts by its number of examples.": (
                    plain.weighted_mean(models, [1] * len(counts))
                ),
                "That is the weighted sum. Divide by the total count.": [
                    w * sum(counts) for w in expected
                ],
                "Divide by the total count, not by the number of models.": [
                    w * sum(counts) / len(counts) for w in expected
                ],
            },
        )


def train(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> plain.Weights:
    """What the check of `federated_round` passes as `train`; a verdict shows this name."""
    return plain.client_update(weights, x, y, squared_error_gradient, 0.1, 2, 1)


@exercise(SCRATCH)
def federated_round(answer: Answer) -> None:
    def median(models: list[plain.Weights], counts: list[int]) -> plain.Weights:
        return [np.median(arrays, axis=0) for arrays in zip(*models, strict=True)]

    rng = np.random.default_rng(0)
    held = {name: _points(n, rng) for name, n in zip("abcde", [1, 3, 2, 9, 4], strict=True)}
    for population, cohort in [("a", "a"), ("ab", "ab"), ("abc", "ca"), ("edcba", "bead")]:
        clients = {name: held[name] for name in population}
        counts = [len(clients[k]["y"]) for k in cohort]
        models = [train(_line(), **clients[k]) for k in cohort]
        relay = [_line()]
        for k in cohort:
            relay.append(train(relay[-1], **clients[k]))
        absent = sum(len(clients[k]["y"]) for k in population if k not in cohort)
        average = plain.weighted_mean
        run = partial(call, answer, weights=_line(), clients=clients, cohort=[*cohort], train=train)
        made = run(average=average)
        made.require(not made.changed_its_input, "It changed the server's weights or the clients.")
        made.expect(
            average(models, counts),
            mistakes={
                "Each client started where the last one stopped. All start from `weights`.": (
                    average(relay[1:], counts)
                ),
                "The clients count equally. A client's count is len(client['y']).": average(
                    models, [1] * len(cohort)
                ),
                "Every client trained. Only the cohort should.": plain.federated_round(
                    _line(), clients, population, train
                ),
                "Clients that did not train were averaged in.": average(
                    [*models, _line()], [*counts, absent]
                ),
            },
        )
    ignored = {"Use the `average` that you are given.": average(models, counts)}
    run(average=median).expect(median(models, counts), ignored)


@exercise(SCRATCH)
def server_step(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for speed, rate, momentum in [(0, 1.0, 0.0), (0, 0.5, 0.0), (1, 0.5, 0.9), (1, 1.7, 0.3)]:
        weights, mean, old = rng.permutation(np.arange(-3.0, 6)).reshape(3, 3)
        change, old = mean - weights, speed * old
        new = momentum * old + change
        made = call(answer, weights=weights, mean=mean, velocity=old, rate=rate, momentum=momentum)
        made.expect(
            (weights + rate * new, new),
            mistakes={
                "The server moved away from the clients. The change is mean - weights.": (
                    weights - rate * new,
                    -new,
                ),
                "The step used the old velocity. Update it first.": (weights + rate * old, new),
                "The step ignores the velocity.": (weights + rate * change, new),
                "The rate scales the step, not the velocity.": (weights + rate * new, rate * new),
            },
        )


@exercise(COHORT)
def deal_shards(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for count, clients, shards in [(4, 2, 1), (12, 3, 2), (47, 5, 3), (400, 20, 2)]:
        labels = rng.permutation(count)  # All different, so that each has one place in the order.
        deal = partial(call, answer, labels=labels, num_clients=clients, shards=shards)
        made = deal(seed=0)
        made.require(not made.changed_its_input, "It sorted `labels` in place. Use np.argsort.")
        made.require(made.result is not None and len(made.result) == clients, "One array a client.")
        rows = np.concatenate(made.result)
        made.require(
            rows.dtype.kind in "iu" and sorted(rows) == list(range(count)),
            "Every row number must go to exactly one client.",
        )
        hands = [np.sort(labels[own]) for own in made.result]
        runs = [1 + np.sum(np.diff(hand) > 1) for hand in hands]
        made.require(max(runs) <= shards, "A shard is a run of rows in the order of their labels.")
        made.require(np.ptp([len(hand) for hand in hands]) <= shards, "The shards must be equal.")
    made.require(np.mean(runs) > 1.5, "Clients get neighbouring shards. Shuffle the shards.")
    again, other = ([set(own) for own in deal(seed=seed).result] for seed in (0, 1))
    made.require(again == [set(own) for own in made.result], "The same seed gave another deal.")
    made.require(again != other, "Another seed gave the same deal.")
    labels = rng.permutation(400) % 10
    made = call(answer, labels=labels, num_clients=20, shards=1, seed=0)
    whole = sorted(np.concatenate(made.result)) == list(range(400))
    single = all(len(own) == 20 and np.ptp(labels[own]) == 0 for own in made.result)
    made.require(whole and single, "Each client should get 20 row numbers, all with one label.")


@exercise(COHORT)
def draw_by_size(answer: Answer) -> None:
    varied = dict(zip("qwertyu", [31, 90, 12, 17, 84, 25, 44], strict=True))
    for sizes, size in [({"a": 10, "b": 45, "c": 45}, 2), (varied, 3)]:
        chances = {name: size * count / sum(sizes.values()) for name, count in sizes.items()}
        _check_chances(answer, sizes, chances)


@exercise(COHORT)
def cheapest_cohort(answer: Answer) -> None:
    rounds, rng = {1: 90.0, 5: 30.0, 20: 20.0}, np.random.default_rng(0)
    varied = [{m: 400 / m**0.7 + rng.uniform(5, 30) for m in (8, 2, 50, 3, 17)} for _ in range(12)]
    for needed, round_cost, client_cost in [
        (rounds, 10, 1),
        (rounds, 1, 2),
        (rounds, 100, 1),
        (rounds, 10, 20),
        ({1: math.nan, 5: 30.0, 20: 20.0}, 1, 1),
        *((some | {17: math.nan}, 2**k - 1, rng.uniform(0.5, 9)) for k, some in enumerate(varied)),
    ]:
        costs = {m: r * (round_cost + m * client_cost) for m, r in needed.items() if r > 0}
        best = min(costs, key=costs.__getitem__)
        made = call(answer, rounds_needed=needed, round_cost=round_cost, client_cost=client_cost)
        made.require(
            not any(same(made.result, size) for size in needed.keys() - costs.keys()),
            "That size never reached the target. Comparisons with NaN are false: leave it out.",
            best,
        )
        made.expect(
            best,
            mistakes={
                "That is the cost. Return the cohort size.": costs[best],
                "That size needs the fewest rounds, but each client costs too.": max(costs),
                "That size needs the fewest client updates, but each round costs too.": min(costs),
            },
        )


@exercise(COHORT)
def expected_unseen(answer: Answer) -> None:
    for population, size, rounds in [(4, 1, 1), (4, 2, 2), (5, 2, 0), (3, 3, 1), (97, 13, 21)]:
        missed = (1 - size / population) ** rounds
        call(answer, population=population, size=size, rounds=rounds).expect(
            population * missed,
            mistakes={
                "That is one client's chance. Multiply by the population.": missed,
                "That is how many have been seen.": population * (1 - missed),
                "That holds for clients taken in turn. Random cohorts overlap.": max(
                    population - size * rounds, 0
                ),
                "That draws with replacement. Within a round, clients are distinct.": population
                * (1 - 1 / population) ** (size * rounds),
            },
        )


@exercise(COHORT)
def unbiased_weights(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for population, cohort in [("abc", "ab"), ("abc", "ca"), ("ba", "b"), ("qwertyu", "tqu")]:
        sizes = {name: int(rng.integers(1, 90)) for name in population}
        chances = {name: int(rng.integers(1, 11)) / 10 for name in population}
        shares = {name: sizes[name] / sum(sizes.values()) for name in cohort}
        expected = {k: shares[k] / chances[k] for k in cohort}
        in_cohort = sum(sizes[k] for k in cohort)
        call(answer, cohort=list(cohort), sizes=sizes, chances=chances).expect(
            expected,
            mistakes={
                "Do not rescale the weights to add up to 1: they do so only on average.": {
                    k: weight / sum(expected.values()) for k, weight in expected.items()
                },
                "A share is of the population's examples, not of the cohort's.": {
                    k: sizes[k] / in_cohort / chances[k] for k in cohort
                },
                "Divide by the chance: a client that seldom comes must count for more.": {
                    k: shares[k] * chances[k] for k in cohort
                },
                "Those are the shares. Divide each by the client's chance.": shares,
            },
        )
