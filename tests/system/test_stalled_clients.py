"""A statement ends when it is told to, although its client neither reads nor sends."""

import os
import queue
import signal
import subprocess
import sys
import time

import grpc
import pytest

from cuboiddb import _proto as pb
from tests.harness import SMALL, eventually

# Each has far more to send than the sockets hold, or waits for a file.
STATEMENTS = {
    "matrix": "SELECT rand(4000, 2000);",
    "table": "SELECT row, col, value FROM rand(2000, 1000);",
    "export": "COPY (rand(4000, 2000)) TO 'never.npy';",
    "notices": f"WHILE TRUE LOOP RAISE NOTICE '{'x' * 5000}'; END LOOP;",
    "import": "CREATE MATRIX A FROM 'never.csv';",
}


@pytest.fixture
def server(cuboid):
    return cuboid.server("db", *SMALL)


@pytest.fixture
def stalled(server):
    """Gives a function that sends a script, and gives the responses, of which it reads none."""
    requests = queue.SimpleQueue()
    options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(server.address, options) as channel:
        responses = channel.stream_stream(
            "/cuboid.v1.Cuboid/Connect", pb.Request.SerializeToString, pb.Response.FromString
        )(iter(requests.get, None))

        def send(script):
            requests.put(pb.Request(execute=pb.Execute(text=script.encode())))
            return responses

        yield send
        requests.put(None)


def running(shell):
    """The ids of the other connections' statements."""
    [queries] = shell.query("SHOW QUERIES;")
    return [row["id"] for row in queries.records if "SHOW QUERIES" not in row["statement"]]


def await_stall(shell):
    eventually(lambda: running(shell))
    time.sleep(0.5)  # nothing shows that it is stuck; on a slow machine this only proves less


def until_done(responses):
    return next(response.done for response in responses if response.HasField("done"))


@pytest.mark.parametrize("statement", STATEMENTS)
@pytest.mark.parametrize("stop", ["timeout", "CANCEL"])
def test_it_ends_and_its_connection_goes_on(cuboid, server, stalled, statement, stop):
    shell = cuboid.shell("--connect", server.address)
    until_done(stalled(f"LET kept = 7; SET timeout = {1.5 if stop == 'timeout' else 0};"))
    responses = stalled(STATEMENTS[statement])
    await_stall(shell)
    if stop == "CANCEL":
        shell.query(f"CANCEL {running(shell)[0]};")
    eventually(lambda: not running(shell))
    assert stop in until_done(responses).error.message
    assert not until_done(stalled("LET twice = 2 * kept;")).HasField("error")


def assert_ends_on_sigterm(server):
    start = time.monotonic()
    assert server.signal(signal.SIGTERM).status == 0
    assert time.monotonic() - start < 10  # a lost client is noticed after 20 s or more


@pytest.mark.parametrize("statement", ["matrix", "import"])
def test_sigterm_ends_the_server(cuboid, server, stalled, statement):
    stalled(STATEMENTS[statement])
    await_stall(cuboid.shell("--connect", server.address))
    assert_ends_on_sigterm(server)


# It allows the server more than the sockets hold, as any client does on a fast link.
FREEZING_CLIENT = """
import grpc, os, signal, sys
from cuboiddb import _proto as pb

options = [("grpc.enable_http_proxy", 0), ("grpc.http2.lookahead_bytes", 1 << 29),
           ("grpc.http2.bdp_probe", 0)]
channel = grpc.insecure_channel(sys.argv[1], options)
request = pb.Request(execute=pb.Execute(text=b"SELECT rand(5000, 4000);")).SerializeToString()
responses = channel.stream_stream("/cuboid.v1.Cuboid/Connect")(iter([request]))
for _ in range(5):
    next(responses)
os.kill(os.getpid(), signal.SIGSTOP)
"""


def test_sigterm_ends_the_server_of_a_frozen_client(cuboid, server):
    with subprocess.Popen([sys.executable, "-c", FREEZING_CLIENT, server.address]) as client:
        try:
            os.waitpid(client.pid, os.WUNTRACED)
            await_stall(cuboid.shell("--connect", server.address))
            assert_ends_on_sigterm(server)
        finally:
            client.kill()
