"""The checks for lessons 01 to 03. Each tries a small case first, then varied seeded ones."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import accumulate, combinations
from typing import Any

import numpy as np

from clinic.exercises.calls import Call, call, same
from clinic.exercises.checking import Answer, exercise
from clinic.parts.federated import plain

SAMPLING, SCRATCH = "01_random_client_sampling", "02_fedavg_from_scratch"
COHORT = "03_choosing_a_cohort"
IN_PLACE = "It changed the server's weights in place. Write `w - step`, not `w -= step`."
UPHILL = "The step goes uphill. Subtract the gradient."
SUMMED_SEED = "Seed 1 repeats later cohorts of seed 0. Seed with the pair, not the sum."


@exercise(SAMPLING)
def unseen_labels(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    held = {"a": [0, 0, 1], "b": [1, 3], "c": [4], "d": [8, 2]}
    held |= {name: rng.integers(40, size=rng.integers(3, 9)).tolist() for name in "uvwxyz"}
    for population, cohort in [("ac", "a"), ("abcd", "cb"), ("abcd", "dcba"), ("zuxvwy", "wzv")]:
        clients = {name: {"y": np.array(held[name])} for name in population}
        each = [set(held[name]) for name in cohort]
        whole, seen = {label for name in population for label in held[name]}, set.union(*each)
        made = call(answer, clients=clients, cohort=list(cohort))
        made.require(not isinstance(made.result, set), "Return a sorted list, not a set.")
        mistakes = {
            "Those are the right labels. Sort them.": list(whole - seen),
            "Those are the labels that the cohort does hold.": sorted(seen),
            "Count only labels that are held; there need not be ten.": sorted({*range(10)} - seen),
            "Only the last client of the cohort was counted.": sorted(whole - each[-1]),
            "A label is seen if any one client holds it.": sorted(whole - set.intersection(*each)),
        }
        made.expect(sorted(whole - seen), mistakes)


@exercise(SAMPLING)
def server_accuracy(answer: Answer) -> None:
    from helpers.backend import keras

    rng = np.random.default_rng(0)
    for count, classes in [(4, 2), (1, 3), (75, 5)]:
        layer = keras.layers.Dense(classes, kernel_initializer="ones")
        model = keras.Sequential([keras.Input((3,)), layer])
        weights = [rng.normal(size=w.shape).astype("float32") for w in model.get_weights()]
        x, y = rng.normal(size=(count, 3)).astype("float32"), rng.integers(classes, size=count)
        right = np.argmax(x @ weights[0] + weights[1], 1) == y
        made = call(answer, model=model, weights=weights, x=x, y=y)
        mistakes = {
            "That is the score of the model as it came. Load the weights.": np.mean(y == 0),
            "That is the number of right answers. Return their share.": right.sum(),
            "That is a percentage. Return a share from 0 to 1.": 100 * right.mean(),
        }
        replace(made, input=f"<one dense layer>, <{count} examples>").expect(right.mean(), mistakes)


@exercise(SAMPLING)
def preprocess(answer: Answer) -> None:
    from helpers.backend import tf

    for count, batch_size, epochs in [(3, 2, 1), (30, 15, 2), (30, 7, 2), (130, 20, 3)]:
        pixels = np.random.default_rng(0).random((count, 28, 28), np.float32)
        raw = {"label": np.arange(count, dtype=np.int32), "pixels": pixels}
        dataset = tf.data.Dataset.from_tensor_slices(raw)
        made = call(answer, dataset=dataset, batch_size=batch_size, epochs=epochs)
        made = replace(made, input=f"<labels 0 to {count - 1}>, {batch_size=}, {epochs=}")
        made.require(isinstance(made.result, tf.data.Dataset), "Return a tf.data.Dataset.")
        portable = b"PyFunc" not in made.result._as_serialized_graph().numpy()
        made.require(portable, "TFF cannot send Python code. Use the dataset's own methods.")
        batches, spec = list(made.result.take(200).as_numpy_iterator()), made.result.element_spec
        made.require(isinstance(spec, dict), "Each element must be a dict of 'x' and 'y'.")
        made = replace(made, result={key: (s.dtype.name, list(s.shape)) for key, s in spec.items()})
        wanted = {"x": ("float32", [None, 784]), "y": ("int32", [None])}
        made.require(set(spec) == {"x", "y"}, "The keys must be 'x' and 'y'.", wanted)
        made.require(spec["y"].shape.rank, "The elements are single examples. Batch them.", wanted)
        made.require(spec["y"].shape[0] is None, "Keep the last batch, even if short.", wanted)
        made.require(same(made.result, wanted), "A shape or a dtype is not the one wanted.", wanted)
        x, y = (np.concatenate([batch[key] for batch in batches]) for key in "xy")
        made = replace(made, result=[batch["y"] for batch in batches])
        made.require(len(y) == count * epochs, "Each example must come `epochs` times.")
        made.require(max(map(len, made.result)) == batch_size, "Use `batch_size`.")
        whole = (np.sort(y.reshape(epochs, count)) == raw["label"]).all()
        made.require(whole, "The epochs are blended into each other. Shuffle before you repeat.")
        made.require(np.array_equal(x, pixels[y].reshape(-1, 784)), "Keep the pixels as they are.")
        mixed = count < 10 or (np.diff(y[:count]) != 1).sum() >= len(batches)
        made.require(mixed, "Within each batch, the examples are still in order. Shuffle first.")


@exercise(SAMPLING)
def chance_of_repeat(answer: Answer) -> None:
    for n, size in [(3, 2), (5, 1), (4, 3), (100, 10), (3, 4), (3383, 200), (61, 17)]:
        distinct, first_alone = math.perm(n, size) / n**size, (1 - 1 / n) ** (size - 1)
        mistakes = {
            "That is the chance of no repeat. Subtract it from 1.": distinct,
            "One draw too many: the first cannot repeat anyone.": 1 - distinct * (1 - size / n),
            "That is the chance that the first client repeats. Any two may match.": 1 - first_alone,
            "That is the mean number of matching pairs, not a chance.": math.comb(size, 2) / n,
        }
        call(answer, population=n, size=size).expect(1 - distinct, mistakes)


def _cohorts(answer: Answer, population: Any, size: int, rounds: int, seed: int) -> list[Call]:
    """A sampler's first rounds, once they are known to be cohorts that can be drawn again."""
    draw = partial(call, answer, clients=population, size=size)
    calls = [draw(round_num=r, seed=seed) for r in range(rounds)]
    for made in calls:
        made.require(not made.changed_its_input, "It changed the clients. Shuffle a copy.")
        ids = made.result if isinstance(made.result, list | tuple | np.ndarray) else []
        distinct = len(ids) == size == len({*ids} & {*population})
        made.require(distinct, f"Return a list of {size} distinct ids, all from the population.")
    for r in reversed(range(min(rounds, 20))):
        again = list(draw(round_num=r, seed=seed).result) == list(calls[r].result)
        calls[r].require(again, "The same arguments gave another cohort. Seed the generator.")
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
    all_meet = len(pairs) == math.comb(len(chances), 2)
    whole.require(all_meet, "Some pairs of clients never train together. Shuffle in each round.")
    if len(chances) >= 5:  # Fewer clients have so few cohorts that two seeds may agree by chance.
        others = [frozenset(made.result) for made in _cohorts(answer, population, size, 12, seed=1)]
        whole.require(others != cohorts[:12], "Another seed gave the same cohorts.")
        whole.require(all(others != cohorts[at : at + 12] for at in range(rounds)), SUMMED_SEED)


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
            once = sorted(names) == sorted(ids)
            whole.require(once, "A client came twice. The rounds of a pass must share one shuffle.")
    # There are 15,400 ways to cut these ids into cohorts. Shifting one order gives 12 at most.
    ways = {frozenset(map(frozenset, names.reshape(turn, size))) for names in drawn}
    whole.require(len(ways) > 80, "The same cohorts come back. Give each pass a new random order.")
    others = [name for made in _cohorts(answer, ids, size, turn, seed=1) for name in made.result]
    whole.require(others != drawn[0].tolist(), "Another seed gave the same cohorts.")
    whole.require(others not in drawn.tolist(), SUMMED_SEED)


def squared_error_gradient(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> plain.Weights:
    """The gradient of half the mean squared error of x @ slopes + intercept."""
    errors = x @ weights[0] + weights[1] - y
    return [errors @ x / max(len(y), 1), np.array([errors.sum() / max(len(y), 1)])]


def _points(count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"x": rng.integers(-4, 5, (count, 2)) / 2, "y": rng.integers(2, 9, count) / 1}


LINE = [np.array([1.0, -1.0]), np.array([0.5])]  # the weights that the next checks start from


@exercise(SCRATCH)
def client_update(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    cases = [(1, 1, 1, 0.1), (2, 1, 1, 0.1), (3, 2, 1, 0.1), (2, 2, 2, 0.2), (23, 5, 3, 0.03)]
    for count, batch_size, epochs, rate in [*cases, (3, 20, 2, 0.05)]:
        (x, y), whole = _points(count, rng).values(), count - count % batch_size
        options: Any = {"weights": LINE, "x": x, "y": y, "gradient": squared_error_gradient}
        options |= {"learning_rate": rate, "batch_size": batch_size, "epochs": epochs}
        train = partial(plain.client_update, **options)
        mistakes = {
            UPHILL: train(learning_rate=-rate),
            "Only one epoch was run.": train(epochs=1),
            "That is one step on all the examples. Go batch by batch.": train(batch_size=count),
            "The last, shorter batch was left out.": train(x=x[:whole], y=y[:whole]),
            "That is the change. Return the new weights.": list(map(np.subtract, train(), LINE)),
        }
        made = call(answer, **options)
        made.require(not made.changed_its_input, IN_PLACE)
        made.expect(train(), mistakes)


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
        made.require(not made.changed_its_input, IN_PLACE)
        kinds = replace(made, result={type(w).__name__ for w in made.result or [None]})
        kinds.require(kinds.result == {"ndarray"}, "Return NumPy arrays, not live variables.")
        made.require(len(made.result) == len(weights), "Return all the weights, trainable or not.")
        mistakes = {
            "It went on from the model's last weights. Load the server's.": descend(stale, rate),
            UPHILL: descend(weights, -rate),
            "Call the model with training=True.": descend(weights, rate, training=False),
            "The weights have not moved.": weights,
        }
        made.expect(descend(weights, rate), mistakes, tolerance=1e-5)


@exercise(SCRATCH)
def weighted_mean(answer: Answer) -> None:
    rng, shapes = np.random.default_rng(1), [(1,), (2, 3), (2, 1, 3), (5,)]
    for arrays, counts in enumerate([[1, 3], [5], [2, 1, 7], [40, 3, 3, 17, 210]], 1):
        models = [[1.0 * rng.integers(9, size=shape) for shape in shapes[:arrays]] for _ in counts]
        mean, even = (plain.weighted_mean(models, c) for c in (counts, [1] * len(counts)))
        total = [w * sum(counts) for w in mean]
        made = call(answer, models=models, counts=counts)
        made.require(not made.changed_its_input, "It changed one of the models in place.")
        mistakes = {
            "That is the plain mean. Each model counts by its number of examples.": even,
            "That is the weighted sum. Divide by the total count.": total,
            "Divide by the total, not by the number of models.": [w / len(counts) for w in total],
        }
        made.expect(mean, mistakes)


@exercise(SCRATCH)
def federated_round(answer: Answer) -> None:
    def train(weights: plain.Weights, x: np.ndarray, y: np.ndarray) -> plain.Weights:
        return plain.client_update(weights, x, y, squared_error_gradient, 0.1, 2, 1)

    def median(models: list[plain.Weights], counts: list[int]) -> plain.Weights:
        return [np.median(arrays, axis=0) for arrays in zip(*models, strict=True)]

    rng, mean = np.random.default_rng(0), plain.weighted_mean
    held = {name: _points(n, rng) for name, n in zip("abcde", [1, 3, 2, 9, 4], strict=True)}
    for population, cohort in [("a", "a"), ("ab", "ab"), ("abc", "ca"), ("edcba", "bead")]:
        clients = {name: held[name] for name in population}
        counts = [len(held[k]["y"]) for k in cohort]
        models = [train(LINE, **held[k]) for k in cohort]
        _, *chained = accumulate(cohort, lambda w, k: train(w, **held[k]), initial=LINE)
        absent = sum(len(held[k]["y"]) for k in population if k not in cohort)
        everyone = plain.federated_round(LINE, list(clients.values()), train)
        run = partial(call, answer, weights=LINE, clients=clients, cohort=[*cohort], train=train)
        made = run(average=mean)
        made.require(not made.changed_its_input, "It changed the server's weights or the clients.")
        mistakes = {
            "Each started where the last one stopped. Start from `weights`.": mean(chained, counts),
            "The clients count equally, not by len(client['y']).": mean(models, [1] * len(cohort)),
            "Every client trained. Only the cohort should.": everyone,
            "Clients that did not train are in the mean.": mean([*models, LINE], [*counts, absent]),
        }
        made.expect(mean(models, counts), mistakes)
    ignored = {"Use the `average` that you are given.": mean(models, counts)}
    run(average=median).expect(median(models, counts), ignored)


@exercise(SCRATCH)
def server_step(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for speed, rate, momentum in [(0, 1.0, 0.0), (0, 0.5, 0.0), (1, 0.5, 0.9), (1, 1.7, 0.3)]:
        weights, mean, old = rng.permutation(np.arange(-3.0, 6)).reshape(3, 3)
        change, old = mean - weights, speed * old
        new = momentum * old + change
        made = call(answer, weights=weights, mean=mean, velocity=old, rate=rate, momentum=momentum)
        mistakes = {
            "The server moved away. The change is mean - weights.": (weights - rate * new, -new),
            "The step used the old velocity. Update it first.": (weights + rate * old, new),
            "The step ignores the velocity.": (weights + rate * change, new),
            "The rate scales the step, not the velocity.": (weights + rate * new, rate * new),
        }
        made.expect((weights + rate * new, new), mistakes)


@exercise(COHORT)
def deal_shards(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for count, clients, shards in [(4, 2, 1), (12, 3, 2), (47, 5, 3), (400, 20, 2)]:
        labels = rng.permutation(count)  # All different, so that each has one place in the order.
        deal = partial(call, answer, labels=labels, num_clients=clients, shards=shards)
        made = deal(seed=0)
        made.require(not made.changed_its_input, "It sorted `labels` in place. Use np.argsort.")
        made.require(made.result is not None and len(made.result) == clients, "One array each.")
        rows = np.concatenate(made.result)
        whole = rows.dtype.kind in "iu" and sorted(rows) == list(range(count))
        made.require(whole, "Every row number must go to exactly one client.")
        runs = [1 + np.sum(np.diff(np.sort(labels[own])) > 1) for own in made.result]
        made.require(max(runs) <= shards, "A shard is a run of rows in the order of their labels.")
        made.require(np.ptp(list(map(len, made.result))) <= shards, "The shards must be equal.")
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
    cases: Any = [(rounds, 10, 1), (rounds, 1, 2), (rounds, 100, 1), (rounds | {1: math.nan}, 1, 1)]
    for k in range(12):
        varied = {m: 400 / m**0.7 + rng.uniform(5, 30) for m in (8, 2, 50, 3)}
        cases.append((varied | {17: math.nan}, 2**k - 1, rng.uniform(0.5, 9)))
    for needed, round_cost, client_cost in cases:
        costs = {m: r * (round_cost + m * client_cost) for m, r in needed.items() if r > 0}
        best = min(costs, key=costs.__getitem__)
        made = call(answer, rounds_needed=needed, round_cost=round_cost, client_cost=client_cost)
        reached = not any(same(made.result, size) for size in needed.keys() - costs.keys())
        made.require(reached, "That size never reached the target. Leave out each NaN first.", best)
        mistakes = {
            "That is the cost. Return the cohort size.": costs[best],
            "That size needs the fewest rounds, but each client costs too.": max(costs),
            "That size needs the fewest client updates, but each round costs too.": min(costs),
        }
        made.expect(best, mistakes)


@exercise(COHORT)
def expected_unseen(answer: Answer) -> None:
    for n, size, rounds in [(4, 1, 1), (4, 2, 2), (5, 2, 0), (3, 3, 1), (97, 13, 21)]:
        missed, draws = (1 - size / n) ** rounds, size * rounds
        mistakes = {
            "That is one client's chance. Multiply by the population.": missed,
            "That is how many have been seen.": n * (1 - missed),
            "That holds for clients taken in turn. Random cohorts overlap.": max(n - draws, 0),
            "That draws with replacement, but a cohort has no repeats.": n * (1 - 1 / n) ** draws,
        }
        call(answer, population=n, size=size, rounds=rounds).expect(n * missed, mistakes)


@exercise(COHORT)
def unbiased_weights(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    for population, cohort in [("abc", "ab"), ("abc", "ca"), ("ba", "b"), ("qwertyu", "tqu")]:
        sizes = {name: int(rng.integers(1, 90)) for name in population}
        chances = {name: int(rng.integers(1, 11)) / 10 for name in population}
        share = np.array([sizes[name] for name in cohort]) / sum(sizes.values())
        chance = np.array([chances[name] for name in cohort])
        right = share / chance
        wrong = {
            "Do not rescale the weights. They add up to 1 only on average.": right / right.sum(),
            "A share is of the population's examples, not of the cohort's.": right / share.sum(),
            "Divide by the chance: a client that seldom comes counts for more.": share * chance,
            "Those are the shares. Divide each by the client's chance.": share,
        }
        mistakes = {text: dict(zip(cohort, values, strict=True)) for text, values in wrong.items()}
        made = call(answer, cohort=list(cohort), sizes=sizes, chances=chances)
        made.expect(dict(zip(cohort, right, strict=True)), mistakes)
