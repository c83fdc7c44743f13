"""One `Connect` call, as messages to send and to receive."""

import contextlib
from collections.abc import Iterable
from itertools import chain
from queue import SimpleQueue

import grpc

from cuboiddb import _proto as pb
from cuboiddb._endpoint import Endpoint
from cuboiddb._errors import AuthenticationError, ConnectError
from cuboiddb._wire import Cells, decode_response

_CANCEL_TIMEOUT_SECONDS = 5


class Stream:
    """One thread sends and receives. Any thread may call `cancel` and `abort`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.failure: ConnectError | None = None
        self.executes_sent = 0
        self.last_done: pb.Done | None = None
        self._outbox: SimpleQueue[Iterable[bytes] | None] = SimpleQueue()
        self._channel = endpoint.open_channel()
        connect = self._channel.stream_stream(
            "/cuboid.v1.Cuboid/Connect", response_deserializer=decode_response
        )
        requests = chain.from_iterable(iter(self._outbox.get, None))
        self._call = connect(requests, metadata=endpoint.metadata)

    def send(self, request: pb.Request) -> None:
        self.executes_sent += request.HasField("execute")
        self._outbox.put([request.SerializeToString()])

    def send_lazily(self, requests: Iterable[bytes]) -> None:
        """gRPC's thread draws each serialized request once the one before it is on its way."""
        self._outbox.put(requests)

    def receive(self) -> pb.Response | Cells:
        try:
            response: pb.Response | Cells = next(self._call)
        except (grpc.RpcError, StopIteration):
            raise self.abort(self._diagnose()) from None
        if not isinstance(response, Cells) and response.HasField("done"):
            self.last_done = response.done
        return response

    def cancel(self, execute_number: int) -> None:
        if self.last_done is None or self.failure:
            return
        key = self.last_done.connection_key
        request = pb.CancelRequest(connection_key=key, execute_number=execute_number)
        # If the connection has gone, or gRPC finds its channel closed, the statement has ended too.
        with contextlib.suppress(grpc.RpcError, ValueError):
            self._channel.unary_unary("/cuboid.v1.Cuboid/Cancel")(
                request.SerializeToString(),
                metadata=self.endpoint.metadata,
                timeout=_CANCEL_TIMEOUT_SECONDS,
            )

    def abort(self, reason: ConnectError) -> ConnectError:
        """Ends the call without waiting. Gives the first reason for which that was done."""
        self.failure = self.failure or reason
        self._call.cancel()
        self._outbox.put(None)
        # A copy, so that the kept one gathers no tracebacks.
        return type(self.failure)(self.failure.message, self.failure.hint)

    def release(self) -> None:
        self._channel.close()

    def _diagnose(self) -> ConnectError:
        address, code = self.endpoint.address, self._call.code()
        if code == grpc.StatusCode.UNAUTHENTICATED:
            return AuthenticationError(
                f"the server at {address} refuses: {self._call.details()}",
                "pass one of its tokens to connect() as token=..., or in CUBOID_TOKEN",
            )
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return ConnectError(f"{address} is not a Cuboid server")
        reason = self._call.details() or "it closed the connection"
        if self.last_done is not None:
            return ConnectError(f"lost the connection to {address}: {reason}")
        return ConnectError(
            f"cannot connect to {address}: {reason}",
            "check that a server listens there, and that tls= is given if and only if it has TLS",
        )
