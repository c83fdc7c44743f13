"""Many clients at once, and the ways to stop one."""

import signal
import time

import pytest

from tests.harness import eventually

# Hours of arithmetic in one stage, on 200 MB of operands.
ENDLESS = """IF TRUE THEN LET A = rand(500000, 50); RAISE NOTICE 'under way';
SELECT max(A @ A.T); END IF;"""
# The promise is a second. This only tells stopping from not stopping, on a machine under any load.
PATIENCE_SECONDS = 15


@pytest.fixture(params=[[], ["--workers", 2]], ids=["built-in worker", "workers"])
def server(request, cuboid):
    return cuboid.server("db", *request.param)


def start_endless(cuboid, server, prelude=""):
    busy = cuboid.shell("--connect", server.address)
    busy.send(prelude + ENDLESS)
    assert "under way" in busy.next_log_line()
    return busy


def endless_ids(watcher):
    [queries] = watcher.query("SHOW QUERIES;")
    return [query["id"] for query in queries.records if "A.T" in query["statement"]]


@pytest.mark.parametrize("way", ["CANCEL", "timeout", "vanishing"])
def test_stopping_a_statement_frees_its_memory(cuboid, server, way):
    watcher = cuboid.shell("--connect", server.address)

    def used_bytes():
        return sum(watcher.query("SHOW WORKERS;")[0].column("used_bytes"))

    busy = start_endless(cuboid, server, "SET timeout = 4;" if way == "timeout" else "")
    assert used_bytes() >= 200e6
    if way == "vanishing":
        busy.kill()
    else:
        if way == "CANCEL":
            watcher.query(f"CANCEL {endless_ids(watcher)[0]};")
        assert way in busy.wait().message
    eventually(lambda: used_bytes() == 0 and not endless_ids(watcher), PATIENCE_SECONDS)


def test_a_factorization_stops_in_the_middle(cuboid):
    """Left alone it would take over a minute, in one job."""
    server = cuboid.server("db", "--threads", 1, "--memory", "8GB")
    watcher, busy = (cuboid.shell("--connect", server.address) for _ in range(2))

    def used_bytes():
        return sum(watcher.query("SHOW WORKERS;")[0].column("used_bytes"))

    busy.send("LET A = rand(8500, 8500, density => 0.01); CALL eigh(A + A.T) INTO w, V;")
    eventually(lambda: used_bytes() > 1.6e9)  # the matrix, the result, and LAPACK's workspace
    [queries] = watcher.query("SHOW QUERIES;")
    [number] = [query["id"] for query in queries.records if "INTO" in query["statement"]]
    watcher.query(f"CANCEL {number};")
    eventually(lambda: used_bytes() < 1e8, PATIENCE_SECONDS)
    assert "CANCEL" in busy.wait().message


def test_cancelling_an_unknown_query_is_an_error(cuboid):
    assert "12345" in cuboid.error("CANCEL 12345;").splitlines()[0]


def test_small_queries_pass_a_large_one(cuboid, server):
    start_endless(cuboid, server)
    other = cuboid.shell("--connect", server.address)
    small = "CREATE MATRIX B AS ones(500, 500); SELECT sum(B @ B);"
    assert other.query(small)[0].rows == [[500**3]]
    assert endless_ids(other)


def test_stages_that_do_not_fit_together_take_turns(cuboid):
    server = cuboid.server("db", "--memory", "40MB")
    shells = [cuboid.shell("--connect", server.address) for _ in range(6)]
    for n, shell in enumerate(shells):
        shell.send(f"LET A = ones(1200, 1200) + {n}; LET B = A @ A; SELECT max(B);")
    for n, shell in enumerate(shells):
        result = shell.receive()
        assert result is not None, shell.wait().stderr
        assert result.rows == [[1200 * (n + 1) ** 2]]


def test_sigterm_ends_a_busy_server_cleanly(cuboid, server):
    cuboid.query("CREATE MATRIX K AS ones(3, 3);", "--connect", server.address)
    busy = start_endless(cuboid, server)
    start = time.monotonic()
    assert server.signal(signal.SIGTERM).status == 0
    assert time.monotonic() - start < PATIENCE_SECONDS
    assert busy.wait().status in (1, 3)
    assert cuboid.query("SELECT sum(K);", "--data", "db")[0].rows == [[9]]
