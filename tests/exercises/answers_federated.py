"""Answers that a learner might give in lessons 01 to 03."""

import math
import random
from fractions import Fraction

import numpy as np

from tests.exercises.attempts import right, wrong


def labels_of(clients, names):
    return np.unique(np.concatenate([clients[name]["y"] for name in names]))


@right("unseen_labels")
def by_setdiff(clients, cohort):
    return np.setdiff1d(labels_of(clients, clients), labels_of(clients, cohort))


@wrong("unseen_labels", "need not be ten")
def assumes_ten_digits(clients, cohort):
    return np.setdiff1d(range(10), labels_of(clients, cohort))


@wrong("unseen_labels", "Only the last client")
def forgets_earlier_clients(clients, cohort):
    return by_setdiff(clients, cohort[-1:])


def renamed(dataset, key="y"):
    from helpers.backend import tf

    return dataset.map(lambda row: {"x": tf.reshape(row["pixels"], [784]), key: row["label"]})


@right("preprocess")
def batches_each_epoch(dataset, batch_size, epochs):
    return renamed(dataset).shuffle(50).batch(batch_size).repeat(epochs)


@wrong("preprocess", "Batch them")
def forgets_to_batch(dataset, batch_size, epochs):
    return renamed(dataset).shuffle(50).repeat(epochs)


@wrong("preprocess", "Shuffle before you repeat")
def repeats_then_shuffles(dataset, batch_size, epochs):
    return renamed(dataset).repeat(epochs).shuffle(100, seed=0).batch(batch_size)


@wrong("preprocess", "keys must be")
def keeps_the_old_key(dataset, batch_size, epochs):
    return renamed(dataset, "label").shuffle(50).batch(batch_size).repeat(epochs)


@wrong("preprocess", "still in order")
def never_shuffles(dataset, batch_size, epochs):
    return renamed(dataset).batch(batch_size).repeat(epochs)


@wrong("preprocess", "still in order")
def shuffles_whole_batches(dataset, batch_size, epochs):
    return renamed(dataset).batch(batch_size).shuffle(50).repeat(epochs)


@right("chance_of_repeat")
def as_a_fraction(population, size):
    return 1 - Fraction(math.perm(population, size), population**size)


@right("chance_of_repeat")
def by_permutations(population, size):
    return 1 - math.perm(population, size) / population**size


@wrong("chance_of_repeat", "chance of no repeat")
def the_complement(population, size):
    return math.perm(population, size) / population**size


@wrong("chance_of_repeat", "One draw too many")
def counts_from_one(population, size):
    return 1 - math.prod(1 - k / population for k in range(1, size + 1))


@right("cohort_in_turn")
def by_striding(client_ids, size, round_num, seed):
    turn = len(client_ids) // size
    order = random.Random(f"{seed} {round_num // turn}").sample(client_ids, len(client_ids))
    return order[round_num % turn :: turn]


@wrong("cohort_in_turn", "share one shuffle")
def shuffles_every_round(client_ids, size, round_num, seed):
    return np.random.default_rng([seed, round_num]).permutation(client_ids)[:size]


@wrong("cohort_in_turn", "new random order")
def shifts_one_order(client_ids, size, round_num, seed):
    passes, turn = divmod(round_num, len(client_ids) // size)
    order = np.roll(np.random.default_rng(seed).permutation(client_ids), passes)
    return order[turn * size : (turn + 1) * size].tolist()


@wrong("cohort_in_turn", "new random order")
def shuffles_only_the_order_of_the_cohorts(client_ids, size, round_num, seed):
    passes, turn = divmod(round_num, len(client_ids) // size)
    cohorts = np.random.default_rng(seed).permutation(client_ids).reshape(-1, size)
    return np.random.default_rng([seed, passes]).permutation(cohorts)[turn].tolist()


@wrong("cohort_in_turn", "new random order")
def shuffles_once(client_ids, size, round_num, seed):
    return by_striding(client_ids, size, round_num % (len(client_ids) // size), seed)


@wrong("cohort_in_turn", "not the sum")
def adds_the_pass_to_the_seed(client_ids, size, round_num, seed):
    passes, turn = divmod(round_num, len(client_ids) // size)
    return by_striding(client_ids, size, turn, seed + passes)


@wrong("cohort_in_turn", "Shuffle a copy")
def shuffles_the_callers_list(client_ids, size, round_num, seed):
    random.Random(seed).shuffle(client_ids)
    return client_ids[:size]


@right("client_update")
def copies_then_writes(weights, x, y, gradient, learning_rate, batch_size, epochs):
    return in_place([w.copy() for w in weights], x, y, gradient, learning_rate, batch_size, epochs)


@wrong("client_update", "in place")
def in_place(weights, x, y, gradient, learning_rate, batch_size, epochs):
    for rows in np.split(np.arange(len(y)), range(batch_size, len(y), batch_size)) * epochs:
        for w, slope in zip(weights, gradient(weights, x[rows], y[rows]), strict=True):
            w -= learning_rate * slope
    return weights


@wrong("client_update", "shorter batch")
def whole_batches_only(weights, x, y, gradient, learning_rate, batch_size, epochs):
    n = len(y) // batch_size * batch_size
    return copies_then_writes(weights, x[:n], y[:n], gradient, learning_rate, batch_size, epochs)


@right("weighted_mean")
def by_tensordot(models, counts):
    shares = np.array(counts) / sum(counts)
    return [np.tensordot(shares, arrays, 1) for arrays in zip(*models, strict=True)]


@wrong("weighted_mean", "plain mean")
def ignores_counts(models, counts):
    return [np.mean(arrays, 0) for arrays in zip(*models, strict=True)]


@wrong("weighted_mean", "not by the number of models")
def divides_by_models(models, counts):
    return [np.tensordot(counts, arrays, 1) / len(models) for arrays in zip(*models, strict=True)]


@right("federated_round")
def averages_changes(weights, clients, cohort, train, average):
    changes = [list(map(np.subtract, train(weights, **clients[k]), weights)) for k in cohort]
    return list(map(np.add, weights, average(changes, [len(clients[k]["x"]) for k in cohort])))


@wrong("federated_round", "that you are given")
def has_its_own_average(weights, clients, cohort, train, average):
    return averages_changes(weights, clients, cohort, train, by_tensordot)


@wrong("federated_round", "where the last one stopped")
def passes_the_model_on(weights, clients, cohort, train, average):
    models = [weights := train(weights, clients[k]["x"], clients[k]["y"]) for k in cohort]
    return average(models, [len(clients[k]["y"]) for k in cohort])


@wrong("federated_round", "count equally")
def counts_the_features(weights, clients, cohort, train, average):
    models = [train(weights, clients[k]["x"], clients[k]["y"]) for k in cohort]
    return average(models, [len(clients[k]) for k in cohort])


@wrong("federated_round", "did not train")
def averages_everyone(weights, clients, cohort, train, average):
    models = [train(weights, **clients[k]) if k in cohort else weights for k in clients]
    return average(models, [len(client["y"]) for client in clients.values()])


@right("server_step")
def in_one_line(weights, mean, velocity, rate, momentum):
    return [
        (1 - rate) * weights + rate * (mean + momentum * velocity),
        momentum * velocity - weights + mean,
    ]


@wrong("server_step", "old velocity")
def steps_first(weights, mean, velocity, rate, momentum):
    return weights + rate * velocity, momentum * velocity + mean - weights


@wrong("server_step", "moved away")
def wrong_sign(weights, mean, velocity, rate, momentum):
    velocity = momentum * velocity + weights - mean
    return weights + rate * velocity, velocity


@right("cheapest_cohort")
def by_nanargmin(rounds_needed, round_cost, client_cost):
    sizes, rounds = np.array(list(rounds_needed.items())).T
    return sizes[np.nanargmin(rounds * (round_cost + sizes * client_cost))]


@wrong("cheapest_cohort", "never reached")
def keeps_nan(rounds_needed, round_cost, client_cost):
    return min(rounds_needed, key=lambda m: rounds_needed[m] * (round_cost + m * client_cost))


@wrong("cheapest_cohort", "fewest rounds")
def pays_clients_once(rounds_needed, round_cost, client_cost):
    return min(rounds_needed, key=lambda m: rounds_needed[m] * round_cost + m * client_cost)


@right("expected_unseen")
def round_by_round(population, size, rounds):
    unseen = population
    for _ in range(rounds):
        unseen -= size * unseen / population
    return unseen


@wrong("expected_unseen", "with replacement")
def with_replacement(population, size, rounds):
    return population * (1 - 1 / population) ** (size * rounds)


@wrong("expected_unseen", "overlap")
def no_overlap(population, size, rounds):
    return max(population - size * rounds, 0)


@right("unbiased_weights")
def for_all_then_some(cohort, sizes, chances):
    return {
        k: size / (chances[k] * sum(sizes.values())) for k, size in sizes.items() if k in cohort
    }


@wrong("unbiased_weights", "only on average")
def normalised(cohort, sizes, chances):
    return {k: sizes[k] / chances[k] / sum(sizes[j] / chances[j] for j in cohort) for k in cohort}


@wrong("unbiased_weights", "not of the cohort's")
def share_of_the_cohort(cohort, sizes, chances):
    return {k: sizes[k] / sum(sizes[j] for j in cohort) / chances[k] for k in cohort}


@wrong("unbiased_weights", "not the expected")
def takes_the_total_for_100(cohort, sizes, chances):
    return {k: sizes[k] / 100 / chances[k] for k in cohort}


@wrong("unseen_labels", "not the expected")
def looks_at_three_labels(clients, cohort):
    return by_setdiff({k: {"y": own["y"][:3]} for k, own in clients.items()}, cohort)


@wrong("client_update", "not the expected")
def has_its_own_rate(weights, x, y, gradient, learning_rate, batch_size, epochs):
    return copies_then_writes(weights, x, y, gradient, 0.1, batch_size, epochs)


@wrong("weighted_mean", "not the expected")
def knows_two_arrays(models, counts):
    return by_tensordot(models, counts)[:2]


@wrong("server_step", "not the expected")
def has_its_own_momentum(weights, mean, velocity, rate, momentum):
    return in_one_line(weights, mean, velocity, rate, 0.9)


@wrong("cheapest_cohort", "never reached")
def expects_nan_first(rounds_needed, round_cost, client_cost):
    first, *rest = rounds_needed.items()
    kept = rest if np.isnan(first[1]) else [first, *rest]
    return kept[np.argmin([n * (round_cost + m * client_cost) for m, n in kept])][0]


@wrong("preprocess", "Python code")
def goes_through_python(dataset, batch_size, epochs):
    ready = batches_each_epoch(dataset, batch_size, epochs)
    return ready.from_generator(lambda: iter(ready), output_signature=ready.element_spec)


@right("server_accuracy")
def by_a_metric(model, weights, x, y):
    from helpers.backend import keras

    model.set_weights(weights)
    return keras.metrics.SparseCategoricalAccuracy()(y, model(x))


@wrong("server_accuracy", "Load the weights")
def scores_the_empty_model(model, weights, x, y):
    return np.mean(np.argmax(model(x), 1) == y)


@wrong("server_accuracy", "percentage")
def in_per_cent(model, weights, x, y):
    return 100 * by_a_metric(model, weights, x, y)


@right("draw_cohort")
def by_the_standard_library(client_ids, size, round_num, seed):
    return random.Random(f"{seed} {round_num}").sample(client_ids, size)


@wrong("draw_cohort", "distinct ids")
def may_repeat(client_ids, size, round_num, seed):
    return np.random.default_rng([seed, round_num]).choice(client_ids, size)


@wrong("draw_cohort", "same cohort. Use round_num")
def forgets_the_round(client_ids, size, round_num, seed):
    return by_the_standard_library(client_ids, size, 0, seed)


@wrong("draw_cohort", "not the sum")
def adds_the_round_to_the_seed(client_ids, size, round_num, seed):
    return by_the_standard_library(client_ids, size, 1000 * seed + round_num, 0)


@wrong("draw_cohort", "too few")
def never_draws_the_last(client_ids, size, round_num, seed):
    return by_the_standard_library(client_ids[:11], size, round_num, seed)


@wrong("draw_cohort", "Seed the generator")
def is_unseeded(client_ids, size, round_num, seed):
    return random.sample(client_ids, size)


def by_an_optimiser(model, dataset, loss, learning_rate, training=True):
    from helpers.backend import keras, tf

    optimiser, variables = keras.optimizers.SGD(learning_rate), model.trainable_weights
    for x, y in dataset:
        with tf.GradientTape() as tape:
            value = loss(y, model(x, training=training))
        optimiser.apply_gradients(zip(tape.gradient(value, variables), variables, strict=True))
    return model.get_weights()


@right("keras_client_update")
def loads_then_optimises(model, weights, *rest):
    model.set_weights(weights)
    return by_an_optimiser(model, *rest)


@wrong("keras_client_update", "Load the server's")
def goes_on_from_the_last_client(model, weights, *rest):
    return by_an_optimiser(model, *rest)


@wrong("keras_client_update", "training=True")
def trains_in_inference_mode(*arguments):
    return loads_then_optimises(*arguments, False)


@wrong("keras_client_update", "live variables")
def returns_the_variables(model, *rest):
    loads_then_optimises(model, *rest)
    return model.weights


@right("deal_shards")
def by_striding_a_shuffle(labels, num_clients, shards, seed):
    order = sorted(range(len(labels)), key=lambda row: labels[row])
    edges = np.linspace(0, len(labels), num_clients * shards + 1).astype(int)
    pieces = [order[a:b] for a, b in zip(edges, edges[1:], strict=False)]
    random.Random(seed).shuffle(pieces)
    return [sum(pieces[k::num_clients], []) for k in range(num_clients)]


@wrong("deal_shards", "exactly one client")
def drops_the_remainder(labels, num_clients, shards, seed):
    whole = len(labels) - len(labels) % (num_clients * shards)
    return by_striding_a_shuffle(labels[:whole], num_clients, shards, seed)


@wrong("deal_shards", "order of their labels")
def takes_the_rows_as_sorted(labels, num_clients, shards, seed):
    return by_striding_a_shuffle(np.sort(labels), num_clients, shards, seed)


@wrong("deal_shards", "neighbouring shards")
def cuts_one_long_shard(labels, num_clients, shards, seed):
    return by_striding_a_shuffle(labels, num_clients, 1, seed)


@right("draw_by_size")
def by_walking_the_line(sizes, size, round_num, seed, shuffle=True):
    rng, total = random.Random(f"{seed} {round_num}"), sum(sizes.values())
    cohort, tooth = [], rng.random()
    for name in rng.sample(list(sizes), len(sizes)) if shuffle else sizes:
        tooth -= size * sizes[name] / total
        if tooth < 0:
            cohort.append(name)
            tooth += 1
    return cohort


@wrong("draw_by_size", "too few")
def by_numpys_choice(sizes, size, round_num, seed):
    shares = np.array(list(sizes.values())) / sum(sizes.values())
    return np.random.default_rng([seed, round_num]).choice(list(sizes), size, False, shares)


@wrong("draw_by_size", "never train together")
def keeps_one_line(sizes, size, round_num, seed):
    return by_walking_the_line(sizes, size, round_num, seed, shuffle=False)
