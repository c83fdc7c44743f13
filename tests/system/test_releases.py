"""A worker and a coordinator of different releases refuse each other, by name."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import cuboiddb
from tests.harness import SMALL

OWN = f"Cuboid {cuboiddb.__version__} (protocol "


def field(number, content):
    """Of protobuf's, with less than 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


# A `Release`, and its name.
OTHERS = pytest.mark.parametrize(
    ("release", "name"),
    [
        (b"", "Cuboid 0.1"),
        (field(1, b"9.0.0") + field(2, b"abc"), "Cuboid 9.0.0 (protocol abc)"),
        (field(1, cuboiddb.__version__.encode()) + field(2, b"abc"), OWN + "abc)"),
    ],
    ids=["older", "newer", "another_build"],
)


@OTHERS
def test_a_coordinator_refuses_the_worker(cuboid, release, name):
    server = cuboid.server("db", "--workers", 0)
    with (
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
        pytest.raises(grpc.RpcError) as refusal,
    ):
        channel.unary_unary("/cuboid.internal.Membership/Greet")(release, timeout=30)
    assert refusal.value.details().startswith(f"the coordinator runs {OWN}")
    assert refusal.value.details().endswith(f"and the worker {name}")
    assert f"and the worker {name}" in server.read_log_until("refused a worker")


@OTHERS
def test_a_worker_refuses_the_coordinator(cuboid, release, name):
    greet = grpc.unary_unary_rpc_method_handler(lambda *_: field(3, release) if release else b"")
    service = grpc.method_handlers_generic_handler("cuboid.internal.Membership", {"Greet": greet})
    coordinator = grpc.server(ThreadPoolExecutor(1), [service])
    port = coordinator.add_insecure_port("127.0.0.1:0")
    coordinator.start()
    try:
        outcome = cuboid.command("worker", "--data", "w", "--join", f"127.0.0.1:{port}", *SMALL)
    finally:
        coordinator.stop(None)
    assert outcome.status == 1
    assert f"the coordinator runs {name}, and the worker {OWN}" in outcome.message
