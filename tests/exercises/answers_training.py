"""Answers that a learner might give in lessons 17 and 18."""

import numpy as np

from helpers.backend import tf
from tests.exercises.attempts import right, wrong


@wrong("labels_per_batch", "needs a count of 0")
def without_the_absent_classes(batches, classes):
    return [np.bincount(y) for _, y in batches]


@wrong("labels_per_batch", "one row per batch")
def one_column_per_batch(batches, classes):
    return np.stack([np.bincount(y, minlength=classes) for _, y in batches], axis=1)


@right("labels_per_batch")
def by_one_hot(batches, classes):
    return np.stack([tf.reduce_sum(tf.one_hot(y, classes), axis=0) for _, y in batches])


def rows(batches, key=tuple):
    return [key(example) for x, _ in batches for example in x.numpy()]


@wrong("share_seen_before", "not whole batches")
def batch_against_batch(earlier, later):
    seen = {x.numpy().tobytes() for x, _ in earlier}
    return np.mean([x.numpy().tobytes() in seen for x, _ in later])


@wrong("share_seen_before", "counts twice")
def set_against_set(earlier, later):
    return len(set(rows(earlier)) & set(rows(later))) / len(set(rows(later)))


@wrong("share_seen_before", "Compare every value")
def by_the_sum_of_the_pixels(earlier, later):
    return np.isin(rows(later, sum), rows(earlier, sum)).mean()


@right("share_seen_before")
def by_searching_a_list(earlier, later):
    return np.mean([row in rows(earlier) for row in rows(later)])


@wrong("split_once", "changes from one pass")
def a_seed_alone(examples, count, seed):
    shuffled = examples.shuffle(len(examples), seed)
    return shuffled.skip(count), shuffled.take(count)


@wrong("split_once", "also trained on")
def each_part_cached(examples, count, seed):
    shuffled = examples.shuffle(len(examples), seed)
    return shuffled.skip(count).cache(), shuffled.take(count).cache()


@wrong("split_once", "from all the examples")
def from_a_small_buffer(examples, count, seed):
    shuffled = examples.shuffle(1000, seed, reshuffle_each_iteration=False)
    return shuffled.skip(count), shuffled.take(count)


@wrong("split_once", "follow from `seed`")
def with_one_seed_for_all(examples, count, seed):
    shuffled = examples.shuffle(len(examples), 7, reshuffle_each_iteration=False)
    return shuffled.skip(count), shuffled.take(count)


@right("split_once")
def by_a_mask(examples, count, seed):
    held = tf.constant(np.random.default_rng(seed).permutation(len(examples)) < count)
    numbered = examples.enumerate()
    parts = numbered.filter(lambda i, _: ~held[i]), numbered.filter(lambda i, _: held[i])
    return [part.map(lambda _, example: example) for part in parts]


@wrong("training_batches", "anew in each epoch")
def cached_last(examples, augment, batch_size, seed):
    return examples.shuffle(len(examples), seed).map(augment).batch(batch_size).cache()


@wrong("training_batches", "same order")
def cached_after_the_shuffle(examples, augment, batch_size, seed):
    return examples.shuffle(len(examples), seed).cache().map(augment).batch(batch_size)


@wrong("training_batches", "loaded again")
def never_cached(examples, augment, batch_size, seed):
    return examples.shuffle(len(examples), seed).map(augment).batch(batch_size)


@wrong("training_batches", "Shuffle before you augment")
def augmented_in_stored_order(examples, augment, batch_size, seed):
    return examples.cache().map(augment).shuffle(len(examples), seed).batch(batch_size)


@wrong("training_batches", "not fully mixed")
def with_a_buffer_of_1000(examples, augment, batch_size, seed):
    return examples.cache().shuffle(1000, seed).map(augment).batch(batch_size)


@wrong("training_batches", "goes before `batch`")
def whole_batches_augmented(examples, augment, batch_size, seed):
    return examples.cache().shuffle(len(examples), seed).batch(batch_size).map(augment)


@right("training_batches")
def in_parallel(examples, augment, batch_size, seed):
    mixed = examples.cache().shuffle(10_000, seed=seed)
    return mixed.map(augment, tf.data.AUTOTUNE).batch(batch_size).prefetch(2)


@wrong("recall_per_class", "That is precision")
def precision(labels, predicted, classes):
    return [np.mean(labels[predicted == c] == c) for c in range(classes)]


@wrong("recall_per_class", "has the recall NaN")
def zero_for_an_absent_class(labels, predicted, classes):
    hits = np.bincount(labels[labels == predicted], minlength=classes)
    return hits / np.maximum(np.bincount(labels, minlength=classes), 1)


@right("recall_per_class")
def from_a_confusion_matrix(labels, predicted, classes):
    table = tf.math.confusion_matrix(labels, predicted, classes)
    return tf.linalg.diag_part(table) / tf.reduce_sum(table, axis=1)


@wrong("balancing_weights", "mean weight is not 1")
def one_over_the_count(labels):
    return dict(enumerate(1 / np.bincount(labels)))


@wrong("balancing_weights", "total weights differ")
def one_minus_the_share(labels):
    return dict(enumerate(1 - np.bincount(labels) / len(labels)))


@right("balancing_weights")
def from_the_mean_count(labels):
    classes, counts = np.unique(labels, return_counts=True)
    return dict(zip(classes, counts.mean() / counts, strict=True))


@wrong("fast_batches", "one at a time")
def only_prefetched(indices, read, batch_size, workers):
    return indices.map(read).batch(batch_size).prefetch(1)


@wrong("fast_batches", "No whole batch is prepared")
def one_example_prefetched(indices, read, batch_size, workers):
    return indices.map(read, workers).prefetch(1).batch(batch_size)


@right("fast_batches")
def tuned_by_tensorflow(indices, read, batch_size, workers):
    return indices.map(read, tf.data.AUTOTUNE).batch(batch_size).prefetch(tf.data.AUTOTUNE)


@wrong("first_loss", "natural logarithm")
def in_bits(model, loss, x, y):
    return loss(y, model(x)), np.log2(model(x).shape[1])


@wrong("first_loss", "Count the model's outputs")
def from_the_classes_in_the_batch(model, loss, x, y):
    return loss(y, model(x)), np.log(len(set(y)))


@right("first_loss")
def by_the_loss_of_equal_logits(model, loss, x, y):
    return loss(y, model(x)), loss(y, tf.zeros_like(model(x)))


def is_classes(targets):
    return targets.dtype.kind == "i"


@wrong("blind_loss", "which classes are common")
def every_class_alike(targets):
    return np.log(targets.max() + 1) if is_classes(targets) else targets.var()


@wrong("blind_loss", "error is squared")
def by_the_standard_deviation(targets):
    return targets.std()


@right("blind_loss")
def by_scoring_the_blind_model(targets):
    if is_classes(targets):
        return -np.mean(np.log(np.bincount(targets)[targets] / len(targets)))
    return np.mean((targets - targets.mean()) ** 2)


def descend(model, loss, batches, rate):
    losses = []
    for x, y in batches:
        with tf.GradientTape() as tape:
            losses.append(loss(y, model(x)))
        [kernel] = model.trainable_weights
        kernel.assign_sub(rate * tape.gradient(losses[-1], kernel))
    return losses


def on_a_copy(model, *arguments):
    copy = tf.keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    return descend(copy, *arguments)


@wrong("memorise_batch", "weights as they were")
def left_trained(model, loss, x, y, steps, rate):
    return descend(model, loss, [(x, y)] * steps, rate)


@wrong("memorise_batch", "every step")
def only_the_last_loss(model, loss, x, y, steps, rate):
    return on_a_copy(model, loss, [(x, y)] * steps, rate)[-1]


@right("memorise_batch")
def memorised_by_a_copy(model, loss, x, y, steps, rate):
    return on_a_copy(model, loss, [(x, y)] * steps, rate)


@wrong("sweep_rates", "from the same weights")
def one_long_run(model, loss, batches, rates):
    return [np.mean(descend(model, loss, batches, rate)[-10:]) for rate in rates]


@wrong("sweep_rates", "last ten")
def scored_by_one_batch(model, loss, batches, rates):
    return [on_a_copy(model, loss, batches, rate)[-1] for rate in rates]


@right("sweep_rates")
def a_copy_for_each_rate(model, loss, batches, rates):
    return np.array([on_a_copy(model, loss, batches, rate) for rate in rates])[:, -10:].mean(1)


def activations_and_gradients(model, loss, x, y):
    with tf.GradientTape() as tape:
        value = loss(y, model(x))
    inside = tf.keras.Model(model.inputs[0], [layer.output for layer in model.layers])
    return inside(x), tape.gradient(value, model.trainable_weights)


@wrong("layer_health", "for every example")
def share_of_zeros(model, loss, x, y):
    activations, gradients = activations_and_gradients(model, loss, x, y)
    return [np.mean(a == 0) for a in activations], [tf.norm(g) for g in gradients]


@wrong("layer_health", "not the weights")
def length_of_the_weights(model, loss, x, y):
    activations, _ = activations_and_gradients(model, loss, x, y)
    dead = [np.mean(np.max(a, axis=0) == 0) for a in activations]
    return dead, [np.linalg.norm(kernel) for kernel in model.get_weights()]


@right("layer_health")
def by_a_model_of_the_insides(model, loss, x, y):
    activations, gradients = activations_and_gradients(model, loss, x, y)
    return [1 - np.any(a, axis=0).mean() for a in activations], [tf.norm(g) for g in gradients]


@wrong("loss_in_both_modes", "changed the model before")
def training_mode_first(model, loss, x, y):
    return loss(y, model(x, training=True)), loss(y, model(x, training=False))


@wrong("loss_in_both_modes", "weights as they were")
def averages_left_moved(model, loss, x, y):
    inference = loss(y, model(x))
    return loss(y, model(x, training=True)), inference


@right("loss_in_both_modes")
def restored_between_the_modes(model, loss, x, y):
    saved, training = model.get_weights(), loss(y, model(x, training=True))
    model.set_weights(saved)
    return training, loss(y, model(x))


@wrong("clip_together", "by one factor")
def each_by_its_own_length(gradients, limit):
    return [tf.clip_by_norm(gradient, limit) for gradient in gradients]


@wrong("clip_together", "Cutting off each value")
def each_value_cut_off(gradients, limit):
    return [tf.clip_by_value(gradient, -limit, limit) for gradient in gradients]


@wrong("clip_together", "within the limit")
def always_to_the_limit(gradients, limit):
    return [gradient * limit / tf.linalg.global_norm(gradients) for gradient in gradients]


@right("clip_together")
def in_numpy(gradients, limit):
    length = np.sqrt(sum(np.sum(np.square(gradient)) for gradient in gradients))
    return [g.numpy() * limit / length for g in gradients] if length > limit else gradients
