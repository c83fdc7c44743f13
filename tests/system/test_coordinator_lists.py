"""What several coordinators need of the flags, the clients and the workers, short of an etcd."""

import shutil
import signal
import socket
import time

import pytest

import cuboiddb
from tests.cluster import Cluster


@pytest.fixture
def nobody():
    """An address at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def frozen(cuboid):
    server = cuboid.server("frozen", "--workers", 0)
    server.popen.send_signal(signal.SIGSTOP)
    return server.address


def test_clients_and_workers_pass_over_the_dead_and_the_frozen(cuboid, nobody, frozen):
    server = cuboid.server("db", "--workers", 0)
    addresses = f"{nobody},{frozen}, {server.address}"
    workers = [cuboid.worker(f"w{n}", addresses) for n in range(2)]
    cuboid.query("CREATE MATRIX A AS ones(3, 3);", "--connect", addresses)
    assert cuboid.command("worker", "--drain", "--data", "w0", "--join", addresses).status == 0
    assert workers[0].wait().status == 0
    with cuboiddb.connect(addresses) as db:
        assert db.address == server.address
        assert list(db) == ["A"]


def test_the_error_says_what_each_answered(cuboid, nobody, tmp_path):
    (tmp_path / "token").write_text("secret")
    guarded = cuboid.server("db", "--token-file", "token").address
    outcome = cuboid.run("SELECT 1;", "--connect", f"{nobody},{guarded}")
    assert outcome.status == 3
    assert f"cannot connect to {nobody} (" in outcome.stderr
    assert f" or {guarded} (it wants a token)" in outcome.stderr
    with pytest.raises(cuboiddb.AuthenticationError):
        cuboiddb.connect([nobody, guarded])
    with pytest.raises(cuboiddb.ConnectError, match=f"cannot connect to {nobody} "):
        cuboiddb.connect([nobody, nobody])


def test_a_worker_ends_only_if_all_refuse_it(cuboid, tmp_path):
    (tmp_path / "token").write_text("secret")
    guarded = [cuboid.server(name, "--token-file", "token").address for name in ("a", "b")]
    server = cuboid.server("db", "--workers", 0)
    worker = cuboid.start("worker", "--data", "w", "--join", f"{guarded[0]},{server.address}")
    worker.read_log_until("it wants a token")
    server.read_log_until("worker 0 joined")
    assert cuboid.query("SELECT ones(1, 1);", "--connect", server.address)[0].values == 1
    assert cuboid.command("worker", "--data", "other", "--join", ",".join(guarded)).status == 1


def test_two_names_for_one_coordinator_are_as_good_as_one(cuboid):
    server = cuboid.server("db", "--workers", 0)
    cuboid.worker("w", f"{server.address},{server.address.replace('127.0.0.1', 'localhost')}")
    time.sleep(1)
    assert server.signal(signal.SIGTERM).stderr.count("worker 0 joined") == 1


def test_a_worker_is_called_where_it_says(cuboid):
    cluster = Cluster(cuboid, 1)
    cluster.start(1, "--advertise", "localhost")
    port = cluster.workers[1].address.split(":")[1]
    assert cluster.show("WORKERS", "address")[1] == f"localhost:{port}"
    script = "SET block_size = 2; LET A = ones(8, 8); SELECT sum(A @ A.T) AS s;"
    assert cluster.query(script)[0].rows == [[512]]


def test_a_worker_that_advertises_the_wrong_place_says_so(cuboid, nobody):
    cluster = Cluster(cuboid, 1)
    flags = "worker", "--join", cluster.join, "--advertise"
    cuboid.start(*flags, nobody, "--data", "w1").read_log_until(f"reach the worker at {nobody}")
    outcome = cuboid.command(*flags, cluster.workers[0].address, "--data", "w2")
    assert outcome.status == 1
    assert "finds another worker" in outcome.stderr


def test_workers_refuse_a_catalog_that_went_back_in_time(cuboid, tmp_path):
    cluster = Cluster(cuboid, 1)
    shutil.copytree(tmp_path / "db", tmp_path / "old")
    for _ in range(2):
        cluster.restart_server()
        cluster.await_states("up")
    cluster.server.kill()
    cuboid.server("old", *cluster.flags, listen=cluster.join)
    cluster.workers[0].read_log_until("follows a newer coordinator, of epoch 3 and not 2")
    cluster.workers[0].kill()
    cluster.start(0)
    cluster.await_states("up")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--etcd 127.0.0.1", "--etcd takes a list of HOST:PORT"),
        ("--etcd 127.0.0.1:1,", "--etcd takes a list of HOST:PORT"),
        ("--etcd http://127.0.0.1:1,https://127.0.0.1:2", "all http:// or all https://"),
        ("--etcd 127.0.0.1:1 --workers 2", "with --etcd a server starts no workers"),
        ("--etcd 127.0.0.1:1 --etcd-cert cert.pem", "--etcd-cert and --etcd-key go together"),
        ("--etcd 127.0.0.1:1 --etcd-ca absent.pem", "cannot read absent.pem"),
        ("--etcd 127.0.0.1:1 --etcd-prefix /", "--etcd-prefix takes a key"),
        ("--etcd-prefix /a", "--etcd-prefix needs --etcd"),
        ("--advertise 0.0.0.0", "--advertise takes HOST or HOST:PORT"),
        ("--advertise a,b", "--advertise takes HOST or HOST:PORT"),
    ],
)
def test_wrong_flags(cuboid, flags, complaint):
    outcome = cuboid.command("server", "--data", "db", *flags.split())
    assert outcome.status == 2
    assert complaint in outcome.stderr


def test_forgetting_or_adding_etcd_does_not_open_an_empty_database(cuboid, nobody):
    cuboid.query("CREATE MATRIX A AS [[1]];", "--data", "local")
    outcome = cuboid.command("server", "--data", "local", "--etcd", nobody)
    assert outcome.status == 1
    assert "BACKUP and RESTORE move a database into etcd" in outcome.stderr

    standby = cuboid.server("shared", "--etcd", nobody)
    standby.read_log_until(f"cannot reach etcd at {nobody}")
    assert standby.signal(signal.SIGTERM).status == 0
    assert "its catalog is in etcd" in cuboid.error("SHOW MATRICES;", "--data", "shared")
