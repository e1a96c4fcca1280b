"""Look at the untrained model and its data. Each experiment yields the remedies worth a trial."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from helpers.backend import keras, tf
from helpers.training._copies import copy_keras
from helpers.training._reading import each, flatten
from helpers.training._trainer import Call, layers_of, loss_of
from helpers.training.lab import Lab, Remedy, Skipped, encode, task_of

RANGES = {"sigmoid": (0, 1), "softmax": (0, 1), "tanh": (-1, 1), "relu": (0, np.inf)}
DISTANCES = "mean_squared_error", "mean_absolute_error", "huber", "log_cosh", "binary_crossentropy"
MISMATCH = "output-loss-mismatch"
USE_PAIR = 'Give the last layer `activation="{}"`, put nothing after it, and use `loss="{}"`.'
OR_CLASSES = " But if the targets are classes, number them from 0, with a softmax unit for each."


def activation_of(call: Call) -> str:
    name, function = type(call.layer).__name__.lower(), getattr(call.layer, "activation", None)
    return name if name.endswith(("elu", "softmax")) else getattr(function, "__name__", "linear")


def activate(calls: list[Call], function: Any, model: keras.Model) -> None:
    """In a copy of the model, give the layers of these calls another activation."""
    for layer in (layers_of(model)[call.place] for call in calls):
        own = vars(getattr(layer, "cell", layer))
        own["activation" if "activation" in own else "call"] = lambda x, *_, **__: function(x)
        vars(layer)["_could_use_gpu_kernel"] = False  # That kernel of Keras 2 always uses tanh.


def bend(x: tf.Tensor) -> tf.Tensor:  # an activation that does not die
    return tf.tanh(x) if x.shape[-1] < 8 else tf.nn.leaky_relu(x, 0.05)


def head_of(lab: Lab, output: np.ndarray) -> Iterator[Call]:
    """The layers that made an output, back to the last one that has a kernel."""
    for call in reversed(lab.calls):
        if call.output.tobytes() == output.tobytes():
            yield call
            if hasattr(call.layer, "kernel") or hasattr(call.layer, "cell"):
                return
            output = call.input


def hidden(lab: Lab, calls: list[Call]) -> list[Call]:
    heads = {call.place for output in flatten(lab.outputs) for call in head_of(lab, output)}
    return [call for call in calls if call.place not in heads]


def outputs_of(lab: Lab) -> Iterator[tuple[np.ndarray, np.ndarray, Any, str]]:
    """For each output: its values, its targets, its loss, and the loss's name or "custom"."""
    if not lab.targets:
        raise Skipped("the model does not have one target for each output")
    if isinstance(given := lab.model.loss, dict):
        names = sorted(lab.outputs) if isinstance(lab.outputs, dict) else lab.model.output_names
        given = [given.get(name) for name in names]
    for i, output in enumerate(flatten(lab.outputs)):
        loss = keras.losses.get(given[i] if isinstance(given, list | tuple) else given)
        function = getattr(loss, "fn", loss)
        name = function.__name__ if "keras" in getattr(function, "__module__", "") else "custom"
        yield output, flatten(lab.sample.y)[lab.targets[i]], loss, name


def swap(old: np.ndarray, new: np.ndarray) -> Any:
    """A function that puts one array in the place of another, among examples or outputs."""
    return partial(each, lambda part: new if part is old else part)


def refit(lab: Lab, output: np.ndarray, head: list[Call], loss: Any, model: Any) -> None:
    """Make one output linear, and give it another loss."""
    activate(head, tf.identity, model)
    losses = vars(model).setdefault("_tried", {id(o): given for o, _, given, _ in outputs_of(lab)})
    losses[id(output)] = loss
    given = each(lambda output: losses[id(output)], lab.outputs)
    keras.Model.compile(model, model.optimizer, given, run_eagerly=model.run_eagerly)


def last_steps(head: list[Call]) -> Iterator[tuple[str, Call]]:
    """What changes the last kernel's result: activations, dropout, and normalising after either."""
    changed = False
    for call in reversed(head):
        step, kind = activation_of(call), type(call.layer).__name__
        if getattr(call.layer, "rate", 0) or changed and "Normalization" in kind:
            step = kind
        if step != "linear":
            changed = True
            yield step, call


def usual_pair(y: np.ndarray, targets: np.ndarray) -> tuple[str, str]:
    """The last activation and the loss that suit these targets."""
    if task_of(targets) == "classes":
        return "softmax", f"{'' if y.size == targets.size else 'sparse_'}categorical_crossentropy"
    if task_of(targets) == "yes or no":
        return "sigmoid", "binary_crossentropy"
    return "linear", "mse"


def output_loss_mismatch(lab: Lab) -> Iterator[Remedy]:
    """Do the last activation and the loss suit the targets? Try the pair that does."""
    for output, y, loss, name in outputs_of(lab):
        targets, head = encode(y, output), list(head_of(lab, output))
        if targets is None or not loss:
            continue
        steps, (activation, better) = list(last_steps(head)), usual_pair(y, targets)
        used, task = " then ".join(step for step, _ in steps) or "linear", task_of(targets)
        advice = USE_PAIR.format(activation, better)
        if task == "numbers":
            suits = used in ("sigmoid", "tanh") or used == "linear" and "entropy" not in name
            tried = "mse" if "entropy" in name else loss
            advice += OR_CLASSES if (y % 1 == 0).all() else ""
        else:
            wanted = "linear" if vars(loss).get("_fn_kwargs", {}).get("from_logits") else activation
            suits = name == "custom" or (name, used) == (better, wanted)
            tried = getattr(keras.losses, better.title().replace("_", ""))(from_logits=True)
        if (proof := impossibility(used.split()[-1], name, targets)) or head and not suits:
            fact = f"the output is {used} and the loss is {name}, but the targets are {task}{proof}"
            edit = partial(refit, lab, output, [call for _, call in steps], tried)
            judged_by = ("error", "left") if name == better else ("error",)
            yield Remedy(MISMATCH, fact, advice, edit, certain=bool(proof), judged_by=judged_by)


def impossibility(activation: str, loss: str, targets: np.ndarray) -> str:
    """Why no training could fit these targets, as the end of a sentence. Or else nothing."""
    width, reach = targets[0].shape[-1:] or (1,), RANGES.get(activation, (-np.inf, np.inf))
    if width == (1,) and (activation == "softmax" or "categorical" in loss):
        return ": a choice among one unit is always certain, so nothing can change"
    if np.mean((targets - targets.clip(*reach)) ** 2) > 0.03 * targets.var():
        return f" from {targets.min():.3g} to {targets.max():.3g}, which is out of its reach"
    if "entropy" in loss and np.mean((targets < 0) | (targets > 1.001)) > 0.02:
        return ": cross-entropy needs them to lie from 0 to 1"
    if activation == "softmax" and np.mean(targets.sum(-1) > 1.01) > 0.1:
        return ": they sum to more than 1, and a softmax cannot"
    if activation == "softmax" and width > (2,) and loss == "binary_crossentropy":
        return ": this loss takes one choice among them for several questions of yes or no"
    return ""


def shape_broadcast(lab: Lab) -> Iterator[Remedy]:
    """A loss that compares every prediction with every target does not notice their order."""
    for output, y, loss, name in outputs_of(lab):
        fact = f"predictions of shape {output.shape} meet targets of shape {y[: len(output)].shape}"
        if y[0].size != output[0].size:
            if name in DISTANCES:
                yield Remedy("shape-broadcast", fact, certain=True)
        elif loss and name == "custom" and y.var(0).any():
            right = encode(y[: len(output)], output) * 0.9 + 0.05
            guesses = (swap(output, g)(lab.outputs) for g in (right, right[::-1], right / 2))
            paired, *others = (loss_of(copy_keras(lab.model), lab.seen, g) for g in guesses)
            if np.isclose(others, paired, rtol=1e-4).tolist() == [True, False]:
                fact += ", and inside the loss every prediction meets every target"
                edit = partial(refit, lab, output, [], "mse")
                yield Remedy("shape-broadcast", fact, edit=edit, certain=True)
        elif lab.own_step and y.ndim != output.ndim:
            reshaped = swap(y, encode(y, output))
            yield Remedy("shape-broadcast", fact, data=reshaped, judged_by=("error",))


def frozen(lab: Lab) -> Iterator[Remedy]:
    """Does every weight get a gradient? If layers are not trainable, try them trainable."""
    if lab.cut_off and (not lab.targets or all(loss for _, _, loss, _ in outputs_of(lab))):
        advice = "Remove `stop_gradient`, `argmax`, `round` or NumPy between them and the loss."
        yield Remedy("frozen", f"no gradient reaches {lab.cut_off[:4]}", advice, certain=True)
    certain = not lab.model.trainable_weights
    still = [one.name for one, *_ in lab.calls if one.weights and (certain or not one.trainable)]
    if still:
        advice = "Set `model.trainable = True`, and then call `compile` again."
        edit = partial(keras.Model.trainable.fset, value=True)
        yield Remedy("frozen", f"{still[:4]} are not trainable", advice, edit, certain=certain)


def off_scale(values: np.ndarray) -> bool:
    """Whether some column is typically beyond 3, or all of them hardly vary."""
    columns = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1).astype(float)
    return (columns**2).mean(0).max() > 9 or 0 < columns.std(0).max() < 0.04


def standardised(values: np.ndarray) -> np.ndarray:
    """Each column gets mean 0 and spread 1. One that is rarely used is not blown up."""
    axes, values = tuple(range(max(1, values.ndim - 1))), values.astype(np.float32)
    spread = np.maximum(values.std(axes), np.ptp(values, axes) / 6)
    return (values - values.mean(axes)) / np.where(spread > 0, spread, 1)


def unscaled_inputs(lab: Lab) -> Iterator[Remedy]:
    """Are the inputs far from a size of 1 when they reach the first weights? Try them scaled."""
    layers, first = layers_of(lab.model), [call for call in lab.calls if call.layer.weights][:1]
    if any("Normalization" in str(call.layer) and not off_scale(call.output) for call in first):
        return
    takes_ids = any(hasattr(one, "embeddings") or hasattr(one, "output_mode") for one in layers)
    gain = np.prod([np.mean(one.scale) for one in layers if "Rescaling" in str(one)], dtype="f")
    for x in flatten(lab.sample.x):
        if x.dtype != object and off_scale(x * gain) and not (takes_ids and (x % 1 == 0).all()):
            fact = f"they reach the first weights as {x.min() * gain:.3g} to {x.max() * gain:.3g}"
            yield Remedy("unscaled-inputs", fact, data=swap(x, standardised(x) / gain))


def unscaled_targets(lab: Lab) -> Iterator[Remedy]:
    """Are the targets of a regression far from a size of 1? Try them scaled."""
    for output, y, _, name in outputs_of(lab):
        is_distance = name in (*DISTANCES, "custom") and y[0].size == output[0].size
        if is_distance and off_scale(y) and task_of(y) == "numbers":
            scaled, formula = standardised(y), "(y - y.mean(axis=0)) / y.std(axis=0)"
            is_never_negative = {"relu", "sigmoid"} & set(map(activation_of, head_of(lab, output)))
            if is_never_negative and np.ptp(y):
                scaled, formula = (y - y.min()) / np.ptp(y), "(y - y.min()) / (y.max() - y.min())"
            fact = f"they run from {y.min():.3g} to {y.max():.3g}"
            yield Remedy("unscaled-targets", fact, formula, data=swap(y, scaled))


def no_nonlinearity(lab: Lab) -> Iterator[Remedy]:
    """Layers with no activation between them can only do what one layer does. Try with some."""
    calls = hidden(lab, lab.calls)
    linear = [c for c in calls if hasattr(c.layer, "kernel") and hasattr(c.layer, "activation")]
    if linear and all(activation_of(call) == "linear" for call in calls):
        names, edit = ", ".join(c.layer.name for c in linear), partial(activate, linear, bend)
        yield Remedy("no-nonlinearity", f"no activation follows {names}", names, edit)


def stuck_share(call: Call) -> float:
    """The share of a layer's units that are constant, saturated or copies of each other."""
    units, name = call.output.reshape(-1, call.output.shape[-1]), activation_of(call)
    low, high = RANGES[name] if name in ("sigmoid", "tanh") else (-1e4, 1e4)
    alike = units.shape[1] > 1 and np.allclose(units, units[:, :1])
    saturated = np.mean((units < low + 0.02) | (units > high - 0.02))
    return np.max([np.mean(units.std(0) < 2e-3), saturated, alike])


def dead_units(lab: Lab, calls: list[Call] | None = None) -> Iterator[Remedy]:
    """Do most units of a layer ignore the input? Try fresh weights, or units that cannot die."""
    active = [call for call in hidden(lab, calls or lab.calls) if activation_of(call) != "linear"]
    active = [c for c in active if not isinstance(c.layer, keras.layers.RNN | keras.layers.Softmax)]
    dense = [call for call in lab.calls if hasattr(call.layer, "kernel") and call.layer.trainable]
    fresh = {c.place: keras.initializers.GlorotUniform()(c.layer.kernel.shape) for c in dense}
    odd_start = any(not 0.25 < np.std(c.layer.kernel) / np.std(fresh[c.place]) < 4 for c in dense)

    def edit(model: keras.Model) -> None:
        for layer, kernel in ((layers_of(model)[place], fresh[place]) for place in fresh):
            layer.set_weights([np.array(kernel), *(0 * bias for bias in layer.get_weights()[1:])])
        activate([] if odd_start else active, bend, model)

    if active and stuck_share(worst := max(active, key=stuck_share)) >= 0.5:
        fact = f"{stuck_share(worst):.0%} of the units of {worst.layer.name} are stuck"
        yield Remedy("dead-units", fact, "" if odd_start else ", with LeakyReLU or tanh", edit)


ALL = [output_loss_mismatch, shape_broadcast, frozen, unscaled_inputs, unscaled_targets]
ALL += [no_nonlinearity, dead_units]
