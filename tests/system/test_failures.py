"""Workers that die, freeze, join, are drained, or hold a damaged block."""

import signal

import numpy as np
import pytest

from tests import factorization
from tests.cluster import Cluster
from tests.harness import eventually

A = np.add.outer(np.arange(400), 400 * np.arange(300))
STORE = "SET block_size = 64; CREATE MATRIX A AS arange(400) + 400 * arange(300).T;"


def assert_whole(cluster):
    assert np.array_equal(cluster.query("SELECT A;")[0].values, A)


def start_gnmf(cluster, rng):
    """A shell that is in the middle of GNMF, and NumPy's factors."""
    v, w, h = factorization.problem(rng)
    cluster.cuboid.compute("", "", *cluster.connect, V=v, W0=w, H0=h)
    cluster.query("SET block_size = 64; CREATE OR REPLACE MATRIX V AS V * 1;")
    factors = factorization.factors(v, w, h)  # first, or the loop might be over by then
    shell = cluster.shell()
    shell.send(factorization.LOOP + "SELECT W; SELECT H;")
    assert "under way" in shell.next_log_line()
    return shell, factors


def assert_factors(shell, factors):
    for expected in factors:
        result = shell.receive()
        assert result is not None, shell.wait().stderr
        factorization.assert_close(result.values, expected)


@pytest.mark.parametrize("victim", range(3))
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "freeze"])
def test_gnmf_with_two_replicas_outlasts_any_worker(cuboid, rng, blow, victim):
    cluster = Cluster(cuboid, 3, "--replicas", 2)
    shell, factors = start_gnmf(cluster, rng)
    cluster.workers[victim].popen.send_signal(blow)
    assert_factors(shell, factors)
    # The blow did strike the loop. Between two of its statements, nothing has to be tried again.
    log = cluster.server.read_log_until("FOR i IN")
    assert "trying again" in log or f"worker {victim} left" in log

    # The lost copies are made again, so that a second worker can go.
    cluster.await_states(*("down" if n == victim else "up" for n in range(3)))
    cluster.await_replicas(2)
    [before] = cluster.query("SELECT V;")
    cluster.workers[(victim + 1) % 3].kill()
    assert np.array_equal(cluster.query("SELECT V;")[0].values, before.values)
    shell.send("SELECT W; SELECT H;")
    assert_factors(shell, factors)


def test_a_worker_that_wakes_up_joins_again_and_gives_up_its_surplus(cuboid):
    cluster = Cluster(cuboid, 3, "--replicas", 2)
    cluster.query(STORE + "CREATE MATRIX Gone AS A + 1;")
    cluster.workers[0].popen.send_signal(signal.SIGSTOP)
    cluster.await_states("down", "up", "up")
    cluster.query("DROP MATRIX Gone;")
    cluster.await_replicas(2)
    cluster.workers[0].popen.send_signal(signal.SIGCONT)
    cluster.await_states("up", "up", "up")
    cluster.query("CREATE OR REPLACE MATRIX A AS A * 1;")
    eventually(lambda: sum(cluster.show("WORKERS", "stored_bytes")) < 2.2 * A.nbytes)
    assert_whole(cluster)


def test_with_one_replica_the_error_names_the_matrix_and_the_worker(cuboid):
    cluster = Cluster(cuboid, 3)
    cluster.query(STORE + "ALTER MATRIX A RENAME TO Ratings;")
    shell = cluster.shell()
    shell.query("SET block_size = 64; LET doubled = 2 * Ratings;")
    cluster.workers[1].kill()
    message = cluster.error("SELECT sum(Ratings);").splitlines()[0]
    assert "Ratings" in message
    assert "worker 1" in message
    assert cluster.show("MATRICES", "replicas") == [0]

    cluster.start(1)
    assert np.array_equal(cluster.query("SELECT Ratings;")[0].values, A)
    assert shell.execute("SELECT sum(doubled);") is None
    assert "part of doubled was lost with worker 1" in shell.wait().message


def test_a_busy_worker_is_not_taken_for_dead(cuboid):
    cluster = Cluster(cuboid, 1)
    busy = "SET timeout = 5; LET A = rand(3000, 3000); WHILE TRUE LOOP LET B = A @ A; END LOOP;"
    shells = [cluster.shell() for _ in range(3)]
    for shell in shells:
        shell.send(busy)
    assert all("timeout" in shell.wait().message for shell in shells)
    assert "left" not in cluster.server.kill().stderr


def test_a_worker_that_joins_during_a_query_gets_its_share(cuboid, rng):
    cluster = Cluster(cuboid, 1)
    cluster.query(STORE)
    shell, factors = start_gnmf(cluster, rng)
    cluster.start(1)
    assert_factors(shell, factors)
    eventually(lambda: min(cluster.show("WORKERS", "stored_bytes")) > A.nbytes / 3)
    cluster.restart_server()
    assert_whole(cluster)


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
def test_a_drained_worker_is_no_longer_needed(cuboid, tmp_path, replicas, running):
    cluster = Cluster(cuboid, 3, "--replicas", replicas)
    cluster.query(STORE)
    shell = cluster.shell()
    if running:
        shell.query("SET block_size = 64; LET B = A + 1;")
    else:
        cluster.workers[1].signal(signal.SIGTERM)
    drain = cuboid.command("worker", "--drain", "--data", "w1", "--join", cluster.server.address)
    assert drain.status == 0, drain.stderr
    assert cluster.workers[1].wait().status == 0
    assert not list((tmp_path / "w1").rglob("*.blob"))
    if running:
        assert np.array_equal(shell.query("SELECT B;")[0].values, A + 1)

    cluster.restart_server()
    cluster.await_states("up", "drained", "up")
    assert_whole(cluster)
    assert cluster.show("MATRICES", "replicas") == [replicas]


def test_a_worker_that_the_replicas_need_is_not_drained(cuboid):
    cluster = Cluster(cuboid, 2, "--replicas", 2)
    cluster.query(STORE)
    drain = cuboid.command("worker", "--drain", "--data", "w1", "--join", cluster.server.address)
    assert drain.status == 1
    assert "needs 2 workers, and 1 would be left" in drain.message
    assert cluster.show("WORKERS", "state") == ["up", "up"]


def damage(cluster, n):
    """Flips a bit of a block while worker n is stopped."""
    cluster.workers[n].kill()
    blob = max((cluster.cuboid.cwd / f"w{n}").rglob("*.blob"), key=lambda path: path.stat().st_size)
    content = bytearray(blob.read_bytes())
    content[10_000] ^= 1
    blob.write_bytes(content)
    cluster.start(n)


def test_a_damaged_block_is_repaired_from_a_replica(cuboid):
    cluster = Cluster(cuboid, 2, "--replicas", 2)
    cluster.query(STORE)
    damage(cluster, 0)
    assert_whole(cluster)
    assert "a block on worker 0 is damaged" in cluster.server.read_log_until("anew")
    cluster.await_replicas(2)

    for worker in cluster.workers.values():
        worker.kill()
    cluster.start(0)
    assert_whole(cluster)


def test_a_bad_copy_is_kept_while_it_is_the_only_one_within_reach(cuboid):
    """The fault may pass, as an error of a network file system does."""
    cluster = Cluster(cuboid, 2, "--replicas", 2)
    cluster.query(STORE)
    cluster.workers[1].kill()
    damage(cluster, 0)
    cluster.start(2)
    cluster.server.read_log_until("some copies must wait: a block on worker 0 is damaged")
    assert "damaged" in cluster.error("SELECT sum(A);")
    damage(cluster, 0)  # the same bit, back again
    assert_whole(cluster)


def test_a_frozen_worker_does_not_hold_up_a_timeout(cuboid):
    cluster = Cluster(cuboid, 2, timeout=20)
    shell = cluster.shell()
    shell.query(STORE)
    cluster.workers[1].popen.send_signal(signal.SIGSTOP)
    shell.send("SET timeout = 0.2; SELECT sum(A + 1);")
    assert "timeout" in shell.wait().message
    assert cluster.show("WORKERS", "state") == ["up", "unresponsive"]


def test_a_damaged_block_without_a_replica_is_an_error(cuboid):
    cluster = Cluster(cuboid, 1)
    cluster.query(STORE)
    damage(cluster, 0)
    assert "a block on worker 0 is damaged" in cluster.error("SELECT sum(A);")
    cluster.query("DROP MATRIX A;")


def test_orphans_of_a_killed_coordinator_are_collected(cuboid):
    cluster = Cluster(cuboid, 2)
    cluster.query(STORE)
    cluster.workers[1].popen.send_signal(signal.SIGSTOP)
    cluster.shell().send("DROP MATRIX A;")
    eventually(lambda: cluster.show("MATRICES", "name") == [])
    cluster.workers[1].kill()
    cluster.restart_server()
    assert list((cuboid.cwd / "w1").rglob("*.blob"))
    cluster.start(1)
    eventually(lambda: not list(cuboid.cwd.rglob("*.blob")))
