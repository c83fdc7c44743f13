"""The catalog in a real etcd, and coordinators that take over from each other."""

import functools
import os
import re
import signal
import subprocess
import time
import urllib.request

import pytest

import cuboiddb
from tests import certificates
from tests.catalog_suite import CatalogSuite, names, procedure, storing, sums, value
from tests.deployment.etcd import Etcd, free_port
from tests.deployment.etcd_cluster import EtcdCluster
from tests.deployment.trap import Trap
from tests.harness import ROOT, eventually

LEASE_SECONDS = 5
TAKEOVER_SECONDS = 10


@pytest.fixture
def make_cluster(cuboid, etcd):
    return functools.partial(EtcdCluster, cuboid, etcd)


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster(2, "--replicas", 2)
    cluster.query(storing(1, 1))
    return cluster


@pytest.fixture
def trap(etcd):
    with Trap(etcd.endpoint) as proxy:
        yield proxy


def await_requests(etcd, action):
    """Waits until what `action` sends has been through etcd's log, whatever came of it."""

    def index():
        return etcd.control("endpoint", "status")[0]["Status"]["raftAppliedIndex"]

    before = index()
    action()
    eventually(lambda: index() > before)


class TestInEtcd(CatalogSuite):
    pass


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM], ids=str)
def test_the_standby_takes_over_in_time(cluster, blow, record_property):
    start = time.monotonic()
    cluster.server.popen.send_signal(blow)
    if blow == signal.SIGTERM:
        assert cluster.server.wait().status == 0
    cluster.query("CREATE MATRIX B AS M0 + 1;")
    seconds = time.monotonic() - start
    record_property("seconds", seconds)
    assert seconds < TAKEOVER_SECONDS
    assert value(cluster, "sum(B)") == 2


def test_a_standby_names_the_leader(cuboid, cluster):
    outcome = cuboid.run("SELECT 1;", "--connect", cluster.standby.address)
    assert outcome.status == 3
    assert f"it stands by, and the leader is at {cluster.server.address}" in outcome.stderr


def test_a_frozen_leader_wakes_up_deposed(cluster):
    reader, writer = cluster.shell(), cluster.shell()
    for shell in reader, writer:
        shell.query("SELECT sum(M0);")
    cluster.server.popen.send_signal(signal.SIGSTOP)
    cluster.await_takeover()
    cluster.query(storing(1, 2))
    reader.send("SHOW MATRICES;")
    writer.send("DROP MATRIX M0;")
    cluster.standby.popen.send_signal(signal.SIGCONT)
    for shell in reader, writer:
        outcome = shell.wait()
        assert outcome.status in (1, 3)
        assert not outcome.results
    cluster.standby.read_log_until(f"standing by for {cluster.server.address}")
    assert sums(cluster, 1) == {2}

    # It is as good a standby as any.
    cluster.restart_server()
    assert sums(cluster, 1) == {2}


def test_workers_refuse_a_leader_that_does_not_know_that_it_is_deposed(cuboid, etcd, trap):
    cluster = EtcdCluster(cuboid, etcd, 1, route=trap.endpoint)
    shell = cluster.shell()
    shell.query("SELECT sum(ones(4, 4));")
    trap.sprung.set()  # so it goes on for the rest of its lease
    etcd.control("del", "/cuboid/leader")
    cluster.await_takeover()
    cluster.server.read_log_until("worker 0 joined")
    shell.send("SELECT sum(ones(5, 5));")
    cluster.standby.read_log_until("the worker follows a newer coordinator")
    assert not shell.wait().results


def test_etcd_refuses_the_write_of_a_leader_that_was_killed_in_its_commit(cuboid, etcd, trap):
    cluster = EtcdCluster(cuboid, etcd, 1, route=trap.endpoint)
    cluster.query(storing(2, 1))
    trap.set()
    cluster.shell().send(storing(2, 2))
    assert trap.sprung.wait(30)
    cluster.restart_server()
    before = etcd.items("/cuboid/catalog/")
    await_requests(etcd, trap.release)
    assert etcd.items("/cuboid/catalog/") == before
    cluster.restart_server()
    assert sums(cluster, 2) == {1}


# 100 matrices are two pages of a journal, its seal, a barrier, two batches, and its erasure.
@pytest.mark.parametrize(("writes", "expected"), list(enumerate([1, 1, 1, 2, 2, 2, 2])))
def test_a_large_commit_is_whole_wherever_the_leader_dies(cuboid, etcd, trap, writes, expected):
    cluster = EtcdCluster(cuboid, etcd, 1, route=trap.endpoint)
    cluster.query(storing(100, 1))
    trap.set(after=writes)
    cluster.shell().send(storing(100, 2))
    assert trap.sprung.wait(30)
    cluster.restart_server()
    assert sums(cluster, 100) == {expected}
    assert not etcd.items("/cuboid/journal/")


def test_a_write_that_arrives_late_does_not_undo_the_next(cuboid, etcd, trap):
    cluster = EtcdCluster(cuboid, etcd, 1, route=f"{trap.endpoint},{etcd.endpoint}")
    trap.set()
    cluster.query(storing(1, 1) + storing(1, 2))  # by the second member
    await_requests(etcd, trap.release)
    cluster.restart_server()
    assert sums(cluster, 1) == {2}


def test_nothing_is_stored_without_etcd_and_all_goes_on_when_it_is_back(cuboid, cluster):
    shell = cluster.shell()
    shell.query("SELECT 1;")
    cluster.etcd.kill()
    assert shell.execute(storing(1, 2)) is None
    cluster.server.read_log_until("cannot reach etcd")
    cluster.server.read_log_until("trying again until it answers")
    outcome = cuboid.run("SELECT 1;", "--connect", cluster.server.address)
    assert outcome.status == 3
    assert "etcd has shown it no leader" in outcome.stderr

    cluster.etcd.start()
    assert sums(cluster, 1) == {1}
    cluster.query(storing(1, 3))
    assert sums(cluster, 1) == {3}


def test_a_short_absence_of_etcd_goes_unnoticed(cluster):
    shell = cluster.shell()
    shell.query("LET x = 5;")
    cluster.etcd.popen.send_signal(signal.SIGSTOP)
    shell.send("CREATE MATRIX B AS M0 * x;")
    cluster.server.read_log_until("cannot reach etcd")
    cluster.etcd.popen.send_signal(signal.SIGCONT)
    assert shell.query("SELECT sum(B) AS s;")[0].rows == [[5]]


def test_a_full_etcd_stops_writes_but_not_reads(cuboid, tmp_path):
    # By default etcd measures itself only ten times a second, and a quick commit would slip in.
    flags = "--quota-backend-bytes", "2000000", "--backend-batch-limit", "1"
    with Etcd(tmp_path / "etcd", flags=flags) as etcd:
        cluster = EtcdCluster(cuboid, etcd, 1)
        cluster.query(storing(1, 1))
        assert "database space exceeded" in cluster.error(procedure(1, 4_000_000))
        assert sums(cluster, 1) == {1}

        etcd.kill()
        etcd.start("--quota-backend-bytes", "100000000")
        etcd.control("alarm", "disarm")
        cluster.query(storing(1, 2))
        cluster.restart_server()
        assert sums(cluster, 1) == {2}
        assert "p" not in cluster.show("PROCEDURES", "name")


def test_a_leader_outlasts_a_full_etcd_until_it_is_compacted(cuboid, tmp_path):
    with Etcd(tmp_path / "etcd", flags=["--quota-backend-bytes", "2000000"]) as etcd:
        cluster = EtcdCluster(cuboid, etcd, 1)
        shell = cluster.shell()
        shell.query(storing(1, 1) + "LET x = 5;")
        etcd.fill()
        assert "alarm disarm" in cluster.error(storing(1, 2))
        time.sleep(LEASE_SECONDS + 1)
        assert shell.query("SELECT sum(M0) * x AS s;")[0].rows == [[5]]
        refusal = cuboid.run("SELECT 1;", "--connect", cluster.standby.address).stderr
        assert f"the leader is at {cluster.server.address}" in refusal

        manual = (ROOT / "docs/etcd.md").read_text()
        [remedy] = re.findall(r"```sh\n(etcdctl .*?)```", manual, re.DOTALL)
        variables = os.environ | {"ETCDCTL_ENDPOINTS": etcd.url}
        subprocess.run(["bash", "-ec", remedy], env=variables, check=True)
        shell.query(storing(1, 3))
        cluster.restart_server()
        assert sums(cluster, 1) == {3}


def test_too_long_a_name_fails_alone(cluster):
    assert "too long" in cluster.error(f"CREATE MATRIX {'n' * 2_000_000} AS [[1]];")
    cluster.query(storing(2, 2))
    assert names(cluster) == {"M0", "M1"}


def test_two_databases_share_an_etcd(cuboid, cluster):
    other = cuboid.server("other", "--etcd", cluster.etcd.endpoint, "--etcd-prefix", "/cuboid2/")
    assert cuboid.query("SHOW MATRICES;", "--connect", other.address)[0].rows == []
    cluster.workers[0].kill()
    refused = cuboid.command("worker", "--data", "w0", "--join", other.address)
    assert refused.status == 1
    assert "belongs to another database" in refused.stderr


def test_an_etcd_that_takes_few_operations_at_once(cuboid, tmp_path):
    with Etcd(tmp_path / "etcd", flags=["--max-txn-ops", "16"]) as etcd:
        cluster = EtcdCluster(cuboid, etcd, 1)
        for count in 20, 70:
            cluster.query(storing(count, count))
            cluster.restart_server()
            assert sums(cluster, count) == {count}


def test_a_newer_format_is_refused(cuboid, etcd):
    etcd.control("put", "/cuboid/format", "3")
    outcome = cuboid.command("server", "--data", "c", "--listen", "127.0.0.1:0", "--etcd", etcd.url)
    assert outcome.status == 1
    assert "the catalog in etcd has format 3" in outcome.stderr
    assert set(etcd.items("/cuboid/")) == {"/cuboid/format", "/cuboid/writes"}


def test_a_backup_moves_a_database_into_etcd(cuboid, cluster):
    cuboid.query("CREATE MATRIX A AS [[3, 4]]; BACKUP TO 'a.backup';", "--data", "local")
    cluster.query("RESTORE FROM 'a.backup';")
    assert value(cluster, "sum(A)") == 7


def test_tls_both_ways(cuboid, tmp_path):
    certificates.follow_the_manual(tmp_path)
    (tmp_path / "other").mkdir()
    certificates.self_signed(tmp_path / "other")
    tls = [tmp_path / name for name in ("cert.pem", "key.pem", "ca.pem")]
    own = "--etcd-cert", "cert.pem", "--etcd-key", "key.pem"
    with Etcd(tmp_path / "etcd", tls=tls) as etcd:
        for n, wrong in enumerate(
            [(), ("--etcd-ca", "ca.pem"), ("--etcd-ca", "other/cert.pem", *own)]
        ):
            server = cuboid.server(f"wrong{n}", "--etcd", etcd.endpoint, *wrong)
            server.read_log_until(f"cannot reach etcd at {etcd.endpoint}")
        assert not etcd.items("/cuboid/")
        cluster = EtcdCluster(cuboid, etcd, 1, "--etcd-ca", "ca.pem", *own)
        cluster.query(storing(1, 1))
        cluster.restart_server()
        assert sums(cluster, 1) == {1}


def test_python_finds_the_leader(cluster):
    addresses = [f"127.0.0.1:{free_port()}", cluster.standby.address, cluster.server.address]
    with cuboiddb.connect(addresses) as first:
        assert first.address == cluster.server.address
        cluster.server.popen.send_signal(signal.SIGSTOP)
        with first.new_connection() as second:
            assert second.address == cluster.standby.address
            assert list(second) == ["M0"]
        cluster.server.kill()


def test_the_status_page_moves_with_the_lead(cuboid, etcd):
    cluster = EtcdCluster(cuboid, etcd, 1, "--http", "127.0.0.1:0")
    cluster.server.kill()
    url = cluster.standby.read_log_until("status page on ").split("status page on ")[1].strip()
    with urllib.request.urlopen(url.rstrip("/") + "/metrics") as answer:
        assert b"cuboid_" in answer.read()


def test_a_standby_takes_over_although_its_status_page_cannot_start(cuboid, etcd):
    cluster = EtcdCluster(cuboid, etcd, 1, "--http", etcd.endpoint)
    cluster.restart_server()
    assert "going on without a status page" in cluster.server.stderr
    cluster.query(storing(1, 1))
