"""A private server lives exactly as long as its connection, and never longer than its parent."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import cuboiddb
from cuboiddb._stream import Stream
from tests.harness import eventually
from tests.python.programs import output_of, python
from tools.processes import children_of, has_ended


def connect(**options):
    """A connection, and the process of its server."""
    before = set(children_of(os.getpid()))
    db = cuboiddb.connect(threads=1, **options)
    [server] = set(children_of(os.getpid())) - before
    return db, server


def test_closing_ends_it_and_removes_its_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    db, server = connect()
    with db:
        assert list(tmp_path.iterdir())
    assert has_ended(server)
    assert not list(tmp_path.iterdir())


def test_the_channel_goes_before_the_server_so_that_grpc_logs_nothing(monkeypatch):
    db, server = connect()
    release, was_running = Stream.release, []

    def release_late(stream):
        time.sleep(0.3)
        was_running.append(not has_ended(server))
        release(stream)

    monkeypatch.setattr(db._session.stream, "release", partial(release_late, db._session.stream))
    db.close()
    assert was_running == [True]


def test_a_folder_is_durable_and_open_to_one_server_at_a_time(tmp_path):
    db, server = connect(data=tmp_path / "db", workers=2, memory=200_000_000)
    handle = db.put("A", [[1, 2]])
    workers = children_of(server)
    assert len(workers) == 2
    with pytest.raises(cuboiddb.ServerStartError, match="in use"):
        cuboiddb.connect(data=tmp_path / "db")
    del db
    assert handle.sum().item() == 3
    del handle
    assert all(map(has_ended, [server, *workers]))
    with cuboiddb.connect(data=tmp_path / "db") as db:
        assert db.get("A").tolist() == [[1, 2]]


def test_it_survives_the_thread_that_started_it():
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(cuboiddb.connect, threads=1)
    with starting.result() as db:
        assert db.query("SELECT sum(ones(2, 2))").item() == 4


def test_others_cannot_use_it(db):
    with pytest.raises(cuboiddb.AuthenticationError):
        cuboiddb.connect(db.address)


def test_its_death_is_reported():
    db, server = connect()
    with db:
        os.kill(server, signal.SIGKILL)
        with pytest.raises(cuboiddb.ConnectError, match="private server was killed by signal 9"):
            db.execute("SELECT 1")
        assert db.closed


def test_a_wrong_option_is_reported():
    with pytest.raises(cuboiddb.ServerStartError, match="memory"):
        cuboiddb.connect(memory="plenty")


def test_the_program_is_found_on_path_or_else_the_error_says_how_to_get_it(monkeypatch, tmp_path):
    program = os.environ["CUBOID_BINARY"]
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUBOID_BINARY", "absent")
    with pytest.raises(cuboiddb.ServerStartError, match="CUBOID_BINARY is 'absent'"):
        cuboiddb.connect()
    monkeypatch.delenv("CUBOID_BINARY")
    with pytest.raises(cuboiddb.ServerStartError, match=r"(?s)dev install.*dev bundle.*conda"):
        cuboiddb.connect()
    (tmp_path / "cuboid").symlink_to(program)
    with cuboiddb.connect(threads=1) as db:
        assert db.query("SELECT 1").item() == 1


def test_it_ends_with_a_killed_parent_though_a_fork_lives_on():
    source = """
        import os, sys, cuboiddb
        from tools.processes import children_of
        db = cuboiddb.connect(threads=1)
        [server] = children_of(os.getpid())
        if os.fork() == 0:
            print(server)
        sys.stdin.read()
    """
    with python(source) as parent:
        server = int(parent.stdout.readline())
        assert not has_ended(server)
        parent.kill()
        eventually(lambda: has_ended(server))


def test_a_fork_can_neither_use_nor_end_its_parents_connection():
    source = """
        import os, sys, cuboiddb
        with cuboiddb.connect(threads=1) as db:
            db.execute("LET x = 7")
            if os.fork() == 0:
                try:
                    db.execute("LET x = 8")
                except cuboiddb.ConnectError as error:
                    print(error.message)
                sys.exit()
            print(os.wait()[1], db.get("x"))
    """
    assert output_of(source) == "a connection cannot be used in a forked process\n0 [[7.]]\n"
