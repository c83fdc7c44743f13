"""A server that says what a test tells it to, for what a real one never does."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc

from cuboiddb import _proto as pb

DONE = pb.Response(done=pb.Done())


@contextlib.contextmanager
def serving(connect, credentials=None):
    """Gives the address at which `connect(requests, context)` is the Connect call, if not None."""
    method = grpc.stream_stream_rpc_method_handler(
        connect, pb.Request.FromString, pb.Response.SerializeToString
    )
    methods = {"Connect": method} if connect else {}
    service = grpc.method_handlers_generic_handler("cuboid.v1.Cuboid", methods)
    server = grpc.server(ThreadPoolExecutor(2), [service])
    if credentials:
        port = server.add_secure_port("127.0.0.1:0", credentials)
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None)


def answering(*responses, received=None):
    """A Connect call that answers each script with these, and then with `Done`.

    With `received`, it first gathers there what the client sends, up to its `FileEnd`.
    """

    def connect(requests, _):
        for request in requests:
            if request.execute.text:
                yield from responses
                while received is not None and not request.HasField("file_end"):
                    received.append(request := next(requests))
            yield DONE

    return connect
