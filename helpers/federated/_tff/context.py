"""A TFF execution context on our own worker. Importing this module imports TFF."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import grpc

from helpers.backend import muted_stderr
from helpers.federated._tff.worker import Worker

with muted_stderr():
    import tensorflow_federated as tff

CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),  # A new worker may get a dead one's address.
]


class _FailFast(grpc.UnaryUnaryClientInterceptor):
    """Turn "unavailable", which TFF would retry forever, into an error."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def intercept_unary_unary(self, send: Callable[..., Any], details: Any, request: Any) -> Any:
        outcome = send(details, request)
        if isinstance(outcome, grpc.RpcError) and outcome.code() == grpc.StatusCode.UNAVAILABLE:
            if "Dispose" not in details.method:
                raise self._worker.failure("has died")
            outcome = Future()  # Garbage collection asks, and a dead worker has nothing to free.
            outcome.set_result(None)
        return outcome


class WorkerContext(tff.framework.SyncExecutionContext):
    """TFF's default context in all but the worker that it talks to."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        channel = grpc.insecure_channel(worker.address, CHANNEL_OPTIONS)
        channel = grpc.intercept_channel(channel, _FailFast(worker))
        stub = tff.framework.RemoteExecutorGrpcStub(channel)

        def executor_for(cardinalities: dict[Any, int]) -> Any:
            executor = tff.framework.RemoteExecutor(stub)
            executor.set_cardinalities({tff.CLIENTS: 0, **cardinalities})
            return executor

        super().__init__(
            executor_fn=tff.framework.ResourceManagingExecutorFactory(executor_for),
            compiler_fn=tff.backends.native.desugar_and_transform_to_native,
            transform_args=tff.tensorflow.transform_args,
            transform_result=tff.tensorflow.transform_result,
        )
