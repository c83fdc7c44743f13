"""SIGTERM ends a process although it is waiting for another one that is frozen."""

import signal
import time

import pytest

from tests.harness import SMALL

# A process that waits until it gives the frozen one up needs twice the patience.
PATIENT = "--worker-timeout", 20
PATIENCE_SECONDS = 10
PRODUCTS = """SET block_size = 64; LET A = rand(600, 600);
IF TRUE THEN RAISE NOTICE 'under way'; WHILE TRUE LOOP LET B = A @ A; END LOOP; END IF;"""


def assert_ends_once_it_waits(process):
    time.sleep(1)  # nothing shows that a call is stuck; on a slow machine this only proves less
    start = time.monotonic()
    assert process.signal(signal.SIGTERM).status == 0
    assert time.monotonic() - start < PATIENCE_SECONDS


@pytest.fixture
def server(cuboid):
    return cuboid.server("db", "--workers", 0, *PATIENT)


def test_a_server_that_is_placing_copies(cuboid, server):
    cuboid.worker("frozen", server.address, *SMALL).popen.send_signal(signal.SIGSTOP)
    cuboid.worker("newcomer", server.address, *SMALL)
    assert_ends_once_it_waits(server)


@pytest.mark.parametrize(
    "statement", ["SELECT sum(K);", "CREATE MATRIX L AS K + 1;", "DROP MATRIX K;", "SHOW WORKERS;"]
)
def test_a_server_with_a_statement(cuboid, server, statement):
    worker = cuboid.worker("w", server.address, *SMALL)
    shell = cuboid.shell("--connect", server.address)
    shell.query("CREATE MATRIX K AS ones(500, 500);")
    worker.popen.send_signal(signal.SIGSTOP)
    shell.send(statement)
    assert_ends_once_it_waits(server)


def test_a_worker_whose_coordinator_is_frozen(cuboid, server):
    worker = cuboid.worker("w", server.address, *SMALL)
    server.popen.send_signal(signal.SIGSTOP)
    assert_ends_once_it_waits(worker)


@pytest.mark.parametrize("method", ["cuboid", "summa"])
def test_a_worker_whose_peer_is_frozen(cuboid, server, method):
    worker, peer = (cuboid.worker(name, server.address, *SMALL) for name in ("w", "peer"))
    shell = cuboid.shell("--connect", server.address)
    shell.send(f"SET multiply_method = '{method}'; {PRODUCTS}")
    shell.read_log_until("under way")
    peer.popen.send_signal(signal.SIGSTOP)
    assert_ends_once_it_waits(worker)
