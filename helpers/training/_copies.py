"""Private copies of what the user owns: the model, the data and the random state."""

import copy
import enum
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import MethodType
from typing import Any

import numpy as np
from tensorflow.python.eager.context import context

from helpers.backend import keras, tf

LARGE = 100e6  # bytes; larger data are shared, and not copied
STATEFUL: Any = tf.Variable, random.Random, np.random.RandomState, np.random.Generator
LEFT_OUT = {"history", "_obj_reference_counts_dict", "_compiled_trainable_state"}
OWN_STATE = {"ShuffleDatasetV3": "DummySeedGenerator", "CacheDatasetV2": "DummyMemoryCache"}


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Seed Python, NumPy, TensorFlow and Keras, silence warnings, and then put everything back."""
    backend, eager = keras.src.backend, context()
    store = vars(backend).get("_SEED_GENERATOR") or backend.common.global_state.GLOBAL_STATE_TRACKER
    kept = random.getstate(), np.random.get_state(), vars(store).copy()
    of_tensorflow = eager._seed, getattr(eager, "_rng", None), tf.get_logger().disabled
    random.seed(seed)
    np.random.seed(seed)
    store.generator = store.global_seed_generator = None  # of Keras 2 and of Keras 3
    eager._seed, eager._rng = random.getrandbits(30), random.Random(seed)
    tf.get_logger().disabled = True
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(kept[0])
        np.random.set_state(kept[1])
        vars(store).update({"generator": None, "global_seed_generator": None} | kept[2])
        eager._seed, eager._rng, tf.get_logger().disabled = of_tensorflow


def copy_keras(original: Any) -> Any:
    """Copy a model or a batch sequence. Keras's own ways need `get_config`, which many lack."""
    made: dict[int, Any] = {}
    nodes: list[Any] = []  # They are filled last, because a deep network would overflow the stack.

    def twin(value: Any) -> Any:
        if id(value) not in made:
            made[id(value)] = _copy_or_blank(value, twin)
            if _is_of_keras(value):
                (nodes.append if type(value).__name__ == "Node" else fill)(value)
        return made[id(value)]

    def fill(value: Any) -> None:
        own = vars(twin(value))  # `__new__` has tied some methods to the twin. Keep those.
        skipped = LEFT_OUT | {name for name in own if callable(own[name])}
        own.update({name: twin(part) for name, part in vars(value).items() if name not in skipped})

    twin(original)
    for node in nodes:
        fill(node)
    return twin(original)


def _is_of_keras(value: Any) -> bool:
    """Symbolic tensors stay shared, because Keras finds them by id."""
    kinds = str(type(value).__mro__)
    shared = isinstance(value, enum.Enum | tf.Variable) or "KerasTensor" in kinds
    return "'keras." in kinds and hasattr(value, "__dict__") and not shared


def _copy_or_blank(value: Any, twin: Any) -> Any:
    kind: Any = type(value)
    if isinstance(value, STATEFUL):  # Under mixed precision, Keras 2 wraps its variables.
        return kind(twin(value._variable)) if "Cast" in kind.__name__ else copy.deepcopy(value)
    if isinstance(value, np.ndarray):  # A large one becomes a read-only view.
        return value.copy() if value.nbytes < LARGE else np.broadcast_to(value, value.shape)
    if isinstance(value, dict):
        factory = [value.default_factory] if hasattr(value, "default_factory") else []
        return kind(*factory, {twin(key): twin(item) for key, item in value.items()})
    if isinstance(value, tuple | list | set):
        return getattr(value, "_make", kind)([twin(item) for item in value])
    if kind is MethodType:
        return MethodType(value.__func__, twin(value.__self__))
    if kind is partial:
        return partial(twin(value.func), *map(twin, value.args), **value.keywords)
    return kind.__new__(kind) if _is_of_keras(value) or kind is threading.local else value


def stages(data: Any) -> list[tf.data.Dataset]:
    """A dataset, and all the datasets that it is made from. Other data have none."""
    if not isinstance(data, tf.data.Dataset):
        return []
    return [data, *(stage for source in data._inputs() for stage in stages(source))]


def random_steps(stage: Any) -> Iterator[str]:
    """The random operations in one stage. A `map` of Python code is run twice, to find out."""
    for function in (wrapper.function for wrapper in stage._functions()):
        graph = function.graph.as_graph_def()
        bodies = graph.node, *(inner.node_def for inner in graph.library.function)
        operations = {node.op for body in bodies for node in body}
        yield from (name for name in operations if "Random" in name)
        if "PyFunc" in str(operations) and hasattr(stage, "_use_inter_op_parallelism"):  # a `map`
            for element in copy_dataset(stage._input_dataset, 0).take(8):
                twice = (tf.nest.flatten(function(*tf.nest.flatten(element))) for _ in range(2))
                if len({str([np.asarray(part).tolist() for part in parts]) for parts in twice}) > 1:
                    yield "random Python code"
                    break


def copy_dataset(dataset: tf.data.Dataset, seed: int) -> tf.data.Dataset:
    """A dataset with its own cache and its own shuffles, which follow `seed` if they had none."""
    held = [tensor for stage in stages(dataset) for tensor in getattr(stage, "_tensors", [])]
    if sum(tensor.shape.num_elements() * tensor.dtype.size for tensor in held) > LARGE:
        return dataset
    with suppress(tf.errors.OpError):  # Some sources cannot be written as a graph.
        stored = tf.raw_ops.DatasetToGraphV2(input_dataset=dataset._variant_tensor)
        graph = tf.compat.v1.GraphDef.FromString(stored.numpy())
        nodes = {node.name: node for node in graph.node}
        for number, node in enumerate(n for n in nodes.values() if n.op in OWN_STATE):
            node.input[-1] = graph.node.add(name=f"{node.name}/own", op=OWN_STATE[node.op]).name
            seeds = [nodes[name].attr["value"].tensor for name in node.input[2:-1]]
            if seeds and not any(map(tf.make_ndarray, seeds)):
                seeds[0].CopyFrom(tf.make_tensor_proto(1000 * seed + number + 1, tf.int64))
        variant = tf.raw_ops.DatasetFromGraph(graph_def=graph.SerializeToString())
        return tf.data.experimental.from_variant(variant, dataset.element_spec)
    return dataset
