"""Old versions: their times, their space, their replicas and their backups."""

import random
import shutil
import signal
import struct
from datetime import UTC, datetime, timedelta, timezone

import pytest

import cuboiddb
from tests.cluster import Cluster
from tests.harness import SMALL, Cuboid, eventually
from tests.system.test_backup import FORMAT_1, backup_of, records_of

# 16 blocks of 80 kB. Version n > 1 has 2,000 cells of one block set to n, and version 4 a delta.
STORE = """SET block_size = 128; CREATE MATRIX A AS rand(400, 400, seed => 1);
    ALTER MATRIX A SET (history = 10);
    UPDATE A SET value = 2 WHERE row < 40 AND col < 50;
    UPDATE A SET value = 3 WHERE row >= 300 AND row < 340 AND col < 50;
    INSERT INTO A VALUES (200, 200, 4);
    CREATE OR REPLACE MATRIX A AS rand(400, 400, seed => 2);"""
BYTES = 400 * 400 * 8
SUMS = "SELECT " + ", ".join(f"sum(A AT (VERSION => {n}) > 1)" for n in range(1, 6)) + ";"
EXPECTED_SUMS = [[0, 2000, 4000, 4001, 0]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cuboid(tmp_path_factory.mktemp("server")) as runner:
        yield runner.server("db", "--workers", 2, *SMALL)


@pytest.fixture
def db(server, tmp_path, monkeypatch):
    """A connection to an empty database. Its files are in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    with cuboiddb.connect(server.address, on_notice=len) as connection:
        yield connection
        for name in connection.names():
            connection.drop(name)


def stored_bytes(db):
    return sum(db.query("SHOW WORKERS").column("stored_bytes"))


def versions(db, name):
    return [int(number) for number in db.query(f"SHOW VERSIONS {name}").column("version")]


def test_a_time_selects_the_version_that_was_there(db):
    start = datetime.now(UTC)
    db.execute("CREATE MATRIX A AS 1; ALTER MATRIX A SET (history = $keep);", keep="1 day")
    for n in 2, 3, 4:
        db.execute("INSERT INTO A VALUES (0, 0, $n)", n=n)
    shown = db.query("SHOW VERSIONS A").column("time")
    times = [datetime.fromisoformat(text) for text in shown]
    assert start < times[0] < times[1] < times[2] < times[3] < datetime.now(UTC)

    def at(text):
        return db.query("SELECT sum(A AT (TIMESTAMP => $t))", t=text).item()

    assert [at(text) for text in shown] == [1, 2, 3, 4]
    just_before = times[2] - timedelta(microseconds=1)
    assert at(just_before.replace(tzinfo=None).isoformat(" ")) == 2
    assert at(just_before.astimezone(timezone(-timedelta(hours=9.5))).isoformat()) == 2
    assert at(times[2].astimezone(timezone(timedelta(hours=2))).isoformat()) == 3
    with pytest.raises(cuboiddb.CatalogError, match=f"versions 1 to 4, since {shown[0]}"):
        at(start.isoformat())


def test_versions_share_blocks_and_give_their_space_back(db):
    db.execute(STORE)
    assert db.query(SUMS).rows == [tuple(EXPECTED_SUMS[0])]
    eventually(lambda: 2 * BYTES < stored_bytes(db) < 2.5 * BYTES)
    db.execute("ALTER MATRIX A SET (history = '0.5 seconds')")
    eventually(lambda: versions(db, "A") == [5])
    eventually(lambda: stored_bytes(db) < 1.1 * BYTES)


def test_an_age_counts_from_when_a_version_was_replaced(db):
    db.execute("CREATE MATRIX A AS 1; ALTER MATRIX A SET (history = '1 second');")
    created = datetime.now(UTC)
    eventually(lambda: datetime.now(UTC) > created + timedelta(seconds=1))
    [_, listing] = db.execute("SELECT 1; INSERT INTO A VALUES (0, 0, 2); SHOW VERSIONS A;")
    assert list(listing.column("version")) == [1, 2]


def test_a_transaction_keeps_its_versions_and_a_setting_conflicts_with_no_change(db):
    db.execute("CREATE MATRIX A AS 1; ALTER MATRIX A SET (history = 1); UPDATE A SET value = 2;")
    with db.new_connection() as other:
        other.execute("BEGIN; ALTER MATRIX A SET (history = 5);")
        db.execute("UPDATE A SET value = 3; UPDATE A SET value = 4;")
        assert other.query("SELECT sum(A AT (VERSION => 1))").item() == 1
        other.execute("COMMIT; BEGIN; UPDATE A SET value = 5;")
        db.execute("ALTER MATRIX A SET (history = 2)")
        other.execute("COMMIT; BEGIN; ALTER MATRIX A SET (history = 9);")
        assert versions(db, "A") == [3, 4, 5]
        db.execute("ALTER MATRIX A RENAME TO B")
        with pytest.raises(cuboiddb.ConflictError):
            other.execute("COMMIT")


def test_random_changes_are_all_kept_and_come_back_from_a_backup(db, tmp_path):
    draw = random.Random(1)
    db.execute("SET block_size = 4; CREATE MATRIX A AS zeros(0, 0);")
    db.execute("ALTER MATRIX A SET (history = '7 days')")
    cells, states = {}, [{}]
    for n in range(1, 50):
        if n % 15 == 0:
            db.execute("CREATE OR REPLACE MATRIX A AS A * 2")
            cells = {place: 2 * value for place, value in cells.items()}
        elif n % 4 == 0:
            row, col = draw.choice(sorted(cells))
            db.execute("DELETE FROM A WHERE row = $r AND col = $c", r=row, c=col)
            del cells[row, col]
        else:
            row, col = f"u{draw.randrange(20)}", draw.randrange(9)
            db.execute("INSERT INTO A VALUES ($r, $c, $v)", r=row, c=col, v=n)
            cells[row, col] = n
        states.append(dict(cells))

    def check():
        listing = db.query("SHOW VERSIONS A")
        assert list(listing.column("cells")) == [len(state) for state in states]
        for n, state in enumerate(states, 1):
            rows = db.query("SELECT row, col, value FROM A AT (VERSION => $n)", n=n).rows
            assert {(row, col): value for row, col, value in rows} == state, n
        return listing.rows, list(db.query("SHOW MATRICES").column("history"))

    before = check()
    db.execute("BACKUP TO 'b'; DROP MATRIX A; RESTORE FROM 'b';")
    assert check() == before
    kinds = [kind for kind, _ in records_of((tmp_path / "b").read_bytes())]
    assert (kinds.count(b"E"), kinds.count(b"L")) == (50, 2)


def test_a_backup_and_its_restore_have_each_block_once(db, tmp_path):
    db.execute(STORE + "CREATE MATRIX Twin AS A; BACKUP TO 'b'; DROP MATRIX A; DROP MATRIX Twin;")
    assert 2 * BYTES < (tmp_path / "b").stat().st_size < 2.5 * BYTES
    db.execute("RESTORE FROM 'b'")
    assert db.query(SUMS).rows == [tuple(EXPECTED_SUMS[0])]
    eventually(lambda: 2 * BYTES < stored_bytes(db) < 2.5 * BYTES)
    db.execute("ALTER MATRIX A SET (history = 0)")
    eventually(lambda: stored_bytes(db) < 1.1 * BYTES)
    assert db.query("SELECT sum(A <> rand(400, 400, seed => 2)), sum(A <> Twin)").rows == [(0, 0)]


SMALL_HISTORY = """BEGIN; CREATE MATRIX A AS zeros(0, 0); INSERT INTO A VALUES ('a', 'x', 1);
    ALTER MATRIX A SET (history = 5); COMMIT;
    BEGIN; INSERT INTO A VALUES ('b', 'x', 2); BACKUP TO 'b'; ROLLBACK;"""


def test_a_restored_history_replaces_another_and_goes_on(db):
    db.execute(SMALL_HISTORY + "UPDATE A SET value = 7; UPDATE A SET value = 8;")
    db.execute("BEGIN; RESTORE FROM 'b' WITH (replace = true); UPDATE A SET value = value + 10;")
    for end in "COMMIT", "SELECT 1":
        sums = [db.query("SELECT sum(A AT (VERSION => $n))", n=n).item() for n in versions(db, "A")]
        assert sums == [1, 3, 23]
        db.execute(end)


def test_a_history_that_does_not_fit_together_is_not_restored(db, tmp_path):
    db.execute(SMALL_HISTORY + "DROP MATRIX A;")
    records = records_of((tmp_path / "b").read_bytes())
    kinds = b"".join(kind for kind, _ in records)
    first, second, more = kinds.index(b"E"), kinds.rindex(b"E"), kinds.index(b"A")
    assert kinds[second:].count(b"R") == 1

    def changed(n, *others):
        return [*records[:n], *others, *records[n + 1 :]]

    # A field of a protobuf message that comes again overrules the earlier one.
    gap = (b"E", records[second][1] + b"\xaa\x01\x02\x08\x03")
    early = (b"E", records[second][1] + b"\xaa\x01\x02\x10\x01")
    miscounted = (b"E", records[second][1] + b"\x49" + struct.pack("<d", 9))
    unknown_labels = (b"A", struct.pack("<Q", 9) + records[more][1][8:])
    repeated_label = (b"A", records[more][1].replace(b"\x01b", b"\x01a"))
    for bad in (
        *(changed(n) for n in range(len(records))),
        *(changed(second, entry) for entry in (gap, early, miscounted, records[first])),
        *(changed(more, labels) for labels in (unknown_labels, repeated_label)),
    ):
        (tmp_path / "bad").write_bytes(backup_of(bad))
        with pytest.raises(cuboiddb.FileError, match="bad is damaged"):
            db.execute("RESTORE FROM 'bad'")
        assert db.names() == []


def test_old_versions_outlast_a_failure_a_drain_and_restarts(cuboid):
    cluster = Cluster(cuboid, 4, "--replicas", 2, timeout=1)
    cluster.query(STORE)
    cluster.restart_server()
    cluster.await_states("up", "up", "up", "up")
    cluster.workers[0].kill()
    cluster.await_states("down", "up", "up", "up")
    cluster.await_replicas(2)
    drain = cuboid.command("worker", "--drain", "--data", "w1", "--join", cluster.server.address)
    assert drain.status == 0, drain.stderr
    assert 4 * BYTES < sum(filter(None, cluster.show("WORKERS", "stored_bytes"))) < 5 * BYTES
    cluster.workers[2].signal(signal.SIGTERM)
    cluster.restart_server()
    cluster.await_states("down", "drained", "down", "up")
    assert cluster.query(SUMS)[0].rows == EXPECTED_SUMS


def test_a_matrix_of_format_1_has_no_time_until_it_gets_a_history(cuboid, tmp_path):
    shutil.copytree(FORMAT_1 / "database", tmp_path / "db")
    script = """SHOW VERSIONS Dense; ALTER MATRIX Dense SET (history = 1);
        UPDATE Dense SET value = 1; SHOW VERSIONS Dense; SELECT sum(Dense AT (VERSION => 1));"""
    before, after, total = cuboid.query(script, "--data", "db", *SMALL)
    assert before.rows == [[1, None, 70, None]]
    assert after.column("time")[0] < after.column("time")[1]
    assert total.rows == [[sum(range(70)) / 8]]
