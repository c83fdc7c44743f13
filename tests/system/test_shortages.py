"""A process that is out of descriptors, or may write no more, works again once that has passed."""

import contextlib
import resource
import subprocess

import pytest

import cuboiddb
from tests.harness import SMALL

# The limit on a file's size fails writes as a quota does: the disk seems to have room.
SHORTAGES = {
    "descriptors": (resource.RLIMIT_NOFILE, 3, "Too many open files"),
    "quota": (resource.RLIMIT_FSIZE, 100_000, "File too large"),
    "no_room_at_all": (resource.RLIMIT_FSIZE, 0, "File too large"),
}


@contextlib.contextmanager
def limited(process, what, limit):
    usual = resource.prlimit(process.popen.pid, what)
    resource.prlimit(process.popen.pid, what, (limit, usual[1]))
    try:
        yield
    finally:
        resource.prlimit(process.popen.pid, what, usual)


@pytest.mark.parametrize("shortage", SHORTAGES)
@pytest.mark.parametrize("own_worker", [True, False], ids=["own_worker", "joined_worker"])
def test_writes_go_on_after_a_shortage(cuboid, shortage, own_worker):
    what, limit, cause = SHORTAGES[shortage]
    small = "--threads", 1, "--memory", "8MB", "--gpus", "none"
    server = cuboid.server("db", *(small if own_worker else ("--workers", 0)))
    worker = server if own_worker else cuboid.worker("w", server.address, *small)
    with cuboiddb.connect(server.address) as db:
        db.execute("CREATE MATRIX A AS ones(1500, 1000); LET B = 2 * ones(300, 300);")
        with limited(worker, what, limit):
            for _ in range(2):
                with pytest.raises(cuboiddb.StatementError, match=cause) as failure:
                    db.execute("CREATE MATRIX C AS B")
                assert "damaged" not in str(failure.value)
        # Reading A makes B give way, which must not count on the copy that was not written.
        assert db.query("SELECT sum(A), sum(B)").rows == [(1.5e6, 1.8e5)]
        db.execute("CREATE MATRIX C AS B; CREATE OR REPLACE MATRIX A AS A + 1")
    for process in worker, server:
        process.kill()
    if own_worker:
        [totals] = cuboid.query("SELECT sum(A), sum(C);", "--data", "db")
        assert totals.rows == [[3e6, 1.8e5]]


def test_the_catalog_is_written_again_after_a_shortage(cuboid):
    server = cuboid.server("db", "--workers", 0)
    cuboid.worker("w", server.address, *SMALL)
    with cuboiddb.connect(server.address) as db:
        db.execute("CREATE MATRIX A AS 1; CREATE MATRIX B AS 2")
        with limited(server, resource.RLIMIT_FSIZE, 0):
            with pytest.raises(cuboiddb.StatementError, match="File too large"):
                db.execute("DROP MATRIX A")
            assert db.names() == ["A", "B"]
        db.execute("DROP MATRIX B")
    server.kill()
    assert cuboid.query("SHOW MATRICES;", "--data", "db")[0].column("name") == ["A"]


def test_a_block_that_cannot_be_opened_is_not_called_damaged(cuboid):
    cuboid.query("CREATE MATRIX A AS ones(300, 300);", "--data", "db")
    server = cuboid.server("db", *SMALL)
    with cuboiddb.connect(server.address) as db:
        with (
            limited(server, resource.RLIMIT_NOFILE, 3),
            pytest.raises(cuboiddb.StatementError, match="Too many open files") as failure,
        ):
            db.query("SELECT sum(A)")
        assert "damaged" not in str(failure.value)
        assert db.query("SELECT sum(A)").rows == [(90_000,)]


def server_under(cuboid, limits):
    if subprocess.run(["prlimit", f"--nofile={limits}", "true"], check=False).returncode != 0:
        pytest.skip("this user may not have that many descriptors")
    arguments = "server", "--data", "db", "--listen", "127.0.0.1:0", *SMALL
    return cuboid.start(*arguments, wrapper=["prlimit", f"--nofile={limits}"]).await_listening()


def test_the_soft_limit_on_descriptors_is_raised(cuboid):
    server = server_under(cuboid, "64:2048")
    assert resource.prlimit(server.popen.pid, resource.RLIMIT_NOFILE) == (2048, 2048)


def test_clients_cannot_take_the_descriptors_that_storing_needs(cuboid):
    server = server_under(cuboid, "100:100")
    server.read_log_until("leaves room for 50 connections")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(cuboiddb.connect(server.address)) for _ in range(50)]
        with pytest.raises(cuboiddb.Error, match="50 connections already"):
            cuboiddb.connect(server.address)
        clients[0].execute("CREATE MATRIX A AS ones(300, 300)")


def test_more_files_than_descriptors_are_read(cuboid, tmp_path):
    create = "".join(f"CREATE MATRIX A{n} AS {n} * ones(99, 99);" for n in range(150))
    cuboid.query(create, "--data", "db", *SMALL)
    assert len(list((tmp_path / "db").rglob("*.blob"))) >= 150
    total = "SELECT " + " + ".join(f"sum(A{n})" for n in range(150))
    arguments = "--data", "db", "--format", "csv", *SMALL, "-c", total
    outcome = cuboid.start(*arguments, wrapper=["prlimit", "--nofile=64:64"]).wait()
    assert outcome.stdout.split()[-1] == str(99 * 99 * sum(range(150))), outcome.stderr


def test_too_few_descriptors_are_refused_at_the_start(cuboid):
    outcome = cuboid.start("-c", "SELECT 1", wrapper=["prlimit", "--nofile=20:20"]).wait()
    assert outcome.status == 1
    assert "may open only 20 files" in outcome.message
