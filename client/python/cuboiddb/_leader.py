"""Finds the one of a database's coordinators that leads."""

import contextlib
import queue
import threading
import time
from collections.abc import Sequence

import grpc

from cuboiddb import _proto as pb
from cuboiddb._endpoint import Endpoint
from cuboiddb._errors import ConnectError

_PING_INTERVAL_SECONDS = 0.1
_LONGEST_TAKEOVER_SECONDS = 15
_SHORTEST_SEARCH_SECONDS = 1  # a standby closes its port for a moment as it takes over
_STANDS_BY = "it stands by"

# A coordinator, and why not to connect to it.
_Answer = tuple[Endpoint, str | None]


def find_leader(coordinators: Sequence[Endpoint], timeout: float) -> Endpoint:
    """Asks all at once, and while any stands by waits as long as a takeover may last."""
    if len(coordinators) == 1:
        return coordinators[0]
    start = time.monotonic()
    answers: queue.SimpleQueue[_Answer] = queue.SimpleQueue()
    reasons: dict[Endpoint, str] = {}
    any_stood_by = False
    with contextlib.ExitStack() as cleanup:
        done = threading.Event()
        for endpoint in coordinators:
            arguments = endpoint, cleanup.enter_context(endpoint.open_channel()), timeout
            threading.Thread(target=_keep_asking, args=(*arguments, answers, done)).start()
        cleanup.callback(done.set)

        while True:
            hopeful = any_stood_by or len(reasons) < len(set(coordinators))
            limit = max(timeout, _LONGEST_TAKEOVER_SECONDS) if hopeful else _SHORTEST_SEARCH_SECONDS
            if (left := start + limit - time.monotonic()) <= 0:
                break
            with contextlib.suppress(queue.Empty):
                endpoint, reason = answers.get(timeout=left)
                if reason is None:
                    return endpoint
                reasons[endpoint] = reason
                any_stood_by |= reason == _STANDS_BY
    listed = (f"{each.address} ({reasons.get(each, 'no answer')})" for each in coordinators)
    raise ConnectError(
        "cannot connect to " + " or ".join(listed),
        "list all the coordinators, and check that they can reach etcd" if any_stood_by else "",
    )


def _keep_asking(
    endpoint: Endpoint,
    channel: grpc.Channel,
    timeout: float,
    answers: "queue.SimpleQueue[_Answer]",
    done: threading.Event,
) -> None:
    # gRPC raises a ValueError once the channel is closed.
    with contextlib.suppress(ValueError):
        while not done.is_set():
            answers.put((endpoint, _ping(endpoint, channel, timeout)))
            done.wait(_PING_INTERVAL_SECONDS)


def _ping(endpoint: Endpoint, channel: grpc.Channel, timeout: float) -> str | None:
    call = channel.unary_unary("/cuboid.v1.Cuboid/Ping")
    try:
        answer = call(b"", metadata=endpoint.metadata, timeout=timeout)
    except grpc.RpcError as error:
        # Connecting to it then raises the error that is about tokens.
        return None if error.code() == grpc.StatusCode.UNAUTHENTICATED else str(error.details())
    return _STANDS_BY if pb.PingResponse.FromString(answer).stands_by else None
