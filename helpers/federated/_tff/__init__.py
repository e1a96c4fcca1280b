"""Start TensorFlow Federated on a worker of our own."""

from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from helpers.federated._tff.worker import Worker


def start_tff() -> ModuleType:
    """Import TensorFlow Federated quietly, give it a worker with no port, and return the module.

    Calling it again is safe, and replaces the worker if that has died.
    """
    if not find_spec("tensorflow_federated"):
        raise ModuleNotFoundError(
            "TensorFlow Federated is not installed here. Every lesson also works without it: "
            "`clinic init --no-tff DIR` writes a copy that has no TFF cells. "
            "`clinic doctor` says whether TFF can be installed on this system, and how."
        )
    from helpers.federated._tff.context import WorkerContext, tff

    context = tff.framework.get_context_stack().current
    if not (isinstance(context, WorkerContext) and context.worker.process.poll() is None):
        worker = Worker(Path(tff.__file__).with_name("data") / "worker_binary")
        tff.framework.set_default_context(WorkerContext(worker))
    return tff
