"""Stored tables: against SQLite, beyond memory, and when things fail."""

import random
import re
import sqlite3
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cuboiddb
from tests.cluster import Cluster
from tests.harness import SANITIZED, SMALL, eventually
from tests.system.damage import flip
from tests.system.test_backup import backup_of, records_of
from tools.processes import peak_resident_bytes

NUMBERS = """CREATE TABLE t AS
    SELECT row AS n, value AS x, CAST(row % 7 AS text) AS word FROM arange({}) / 4;"""
SUMS = "SELECT count(*), sum(n), sum(x), count(DISTINCT word) FROM t;"


def sums_of(rows):
    return [[rows, sum(range(rows)), sum(range(rows)) / 4, 7]]


def used_bytes(shell):
    """Of the worker's memory, which holds all objects that are alive unless it is full."""
    return sum(shell.query("SHOW WORKERS;")[0].column("used_bytes"))


def literal(value):
    return "NULL" if value is None else repr(value)


def random_row(rng):
    integer = rng.choice([rng.randrange(10), rng.randrange(-(10**9), 10**9), None])
    number = rng.choice([rng.randrange(50) / 10, rng.random(), None])
    text = rng.choice(["", "é" * rng.randrange(20), str(rng.random()), None])
    return f"({rng.randrange(100)}, {', '.join(map(literal, (integer, number, text)))})"


def random_change(rng):
    low = rng.randrange(100)
    found = rng.choice([f"k = {low}", f"k BETWEEN {low} AND {low + 15}", f"k % 9 = {low % 9}"])
    rows = ", ".join(random_row(rng) for _ in range(rng.choice([1, 1, 3, 40])))
    return rng.choice(
        [
            f"INSERT INTO t VALUES {rows}",
            f"INSERT INTO t VALUES {rows}",
            f"INSERT INTO t (s, k) SELECT s, (k + 1) % 100 FROM t WHERE {found}",
            f"UPDATE t SET i = k - i, s = 'set {low}' WHERE {found}",
            f"UPDATE t SET x = NULL WHERE {found} AND i > 5",
            "UPDATE t SET x = x / 2",
            f"DELETE FROM t WHERE {found}",
        ]
    )


@pytest.mark.parametrize(("block_size", "workers"), [("'auto'", 1), (2, 1), (8, 3)])
def test_random_changes_agree_with_sqlite(cuboid, block_size, workers):
    rng, theirs, notices = random.Random(workers), sqlite3.connect(":memory:"), []
    server = cuboid.server("db", "--workers", workers, *SMALL)
    with cuboiddb.connect(server.address, on_notice=notices.append) as db:
        create = "CREATE TABLE t (k integer, i integer, x double, s text)"
        theirs.execute(create)
        db.execute(f"SET block_size = {block_size}; {create}")
        for _ in range(120):
            change = random_change(rng)
            count = theirs.execute(change).rowcount
            db.execute(change)
            assert re.fullmatch(rf"\w+ {count} rows? \w+ t", notices[-1]), change
            expected = theirs.execute("SELECT * FROM t ORDER BY rowid").fetchall()
            assert list(map(tuple, db.query("SELECT t").rows)) == expected, change
    theirs.close()
    server.kill()
    [table] = cuboid.query("SELECT t;", "--connect", cuboid.server("db", *SMALL).address)
    assert list(map(tuple, table.rows)) == expected


def test_inserts_of_one_row_leave_few_blocks_and_never_load_the_engine(cuboid, tmp_path):
    shell = cuboid.shell("--data", "db", *SMALL)
    inserts = "".join(f"INSERT INTO t VALUES ({n}, 'row {n}');" for n in range(2000, 2200))
    [table] = shell.query(
        f"""CREATE TABLE t (n integer, word text);
        FOR n IN 0..1999 LOOP INSERT INTO t (n) VALUES (n); END LOOP;
        {inserts} SELECT t; BACKUP TO 'backup';"""
    )
    assert table.rows == [[n, f"row {n}" if n >= 2000 else None] for n in range(2200)]
    assert "duckdb" not in Path(f"/proc/{shell.popen.pid}/maps").read_text()
    blocks = [kind for kind, _ in records_of((tmp_path / "backup").read_bytes()) if kind == b"B"]
    assert len(blocks) <= 2 * 5
    assert used_bytes(shell) < 20_000


def test_a_change_writes_only_the_blocks_that_it_touches(cuboid, tmp_path):
    def blocks_after(change):
        shell.query(f"{change}; BACKUP TO 'backup';")
        return [kind for kind, _ in records_of((tmp_path / "backup").read_bytes())].count(b"B")

    shell = cuboid.shell("--data", "db", *SMALL)
    shell.query("SET block_size = 32;" + NUMBERS.format(10 * 1024))
    assert blocks_after("ALTER TABLE t SET (history = 9)") == 30
    assert blocks_after("UPDATE t SET x = 0 WHERE n IN (5, 6, 5000)") == 32
    assert blocks_after("DELETE FROM t WHERE n = 2000") == 35
    assert blocks_after("DELETE FROM t WHERE n < 1024") == 35
    assert blocks_after("INSERT INTO t VALUES (1, 2, '3')") == 38


def test_replaced_blocks_never_take_more_than_the_table(cuboid):
    shell = cuboid.shell("--data", "db", *SMALL)
    shell.query(
        """SET block_size = 32;
        CREATE TABLE t AS SELECT row AS n, value AS x FROM rand(20480, 1, seed => 1);"""
    )
    size = used_bytes(shell)
    assert size > 8 * 20480
    for group in range(20):  # each leaves one block of its version in use
        shell.query(f"UPDATE t SET x = x / 3 WHERE n >= {1024 * group};")
        assert used_bytes(shell) < 2.1 * size
    shell.query("DROP TABLE t;")
    assert used_bytes(shell) == 0


def test_a_table_of_hundreds_of_inserts_draws_on_few_versions(cuboid, tmp_path):
    [table] = cuboid.query(
        """SET block_size = 1; CREATE TABLE t (n integer);
        FOR n IN 1..600 LOOP INSERT INTO t VALUES (n); END LOOP; SELECT t; BACKUP TO 'backup';"""
    )
    assert table.column("n") == list(range(1, 601))
    [entry] = [
        body for kind, body in records_of((tmp_path / "backup").read_bytes()) if kind == b"E"
    ]
    assert len(entry) < 256 * 6 + 400  # a version's id takes 6 bytes


def test_long_texts_and_many_columns_make_small_row_groups(cuboid, tmp_path):
    def largest_block():
        shell.query("BACKUP TO 'backup';")
        return max(len(body) for _, body in records_of((tmp_path / "backup").read_bytes()))

    texts = pd.DataFrame({"n": range(300), "body": [f"{n}" + "x" * 50_000 for n in range(300)]})
    texts.to_csv(tmp_path / "texts.csv", index=False)
    wide = pd.DataFrame(np.arange(60 * 2000).reshape(60, 2000)).add_prefix("c")
    wide.to_csv(tmp_path / "wide.csv", index=False)
    shell = cuboid.shell("--memory", "32MB", "--threads", 1)
    shell.query(
        """CREATE TABLE texts FROM 'texts.csv'; CREATE TABLE wide FROM 'wide.csv';
        CREATE TABLE grown AS SELECT n, 'short' AS body FROM texts;
        UPDATE grown SET body = (SELECT body FROM texts WHERE texts.n = grown.n) WHERE n > 0;
        DELETE FROM wide WHERE c0 = 2000; COPY wide TO 'wide2.csv'; COPY grown TO 'grown.csv';"""
    )
    assert largest_block() < 2e6
    texts.loc[0, "body"] = "short"
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "grown.csv"), texts)
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "wide2.csv"), wide.drop(1))


@pytest.mark.parametrize("data", [[], ["--data", "db"]], ids=["temporary", "durable"])
def test_a_table_of_several_times_the_memory(cuboid, rng, tmp_path, data):
    values = rng.random((3_000_000, 1))
    np.save(tmp_path / "x.npy", values)
    shell = cuboid.shell("--memory", "24MB", "--threads", 2, *data)
    listing, sums = shell.query(
        """CREATE MATRIX X FROM 'x.npy';
        CREATE TABLE t AS SELECT row AS n, value AS a, -value AS b, value / 3 AS c FROM X;
        SHOW TABLES; UPDATE t SET b = 1 WHERE n % 2 = 0; DELETE FROM t WHERE n < 1000;
        SELECT count(*), sum(a), sum(b) FROM t;"""
    )
    assert listing.column("bytes")[0] > 3 * 24e6
    left = values[1000:, 0]
    np.testing.assert_allclose(sums.rows[0], [len(left), left.sum(), (1 - left[1::2]).sum()])
    if not SANITIZED:
        assert peak_resident_bytes(shell.popen.pid) < (24 + 200) * 1e6


def test_a_large_file_in_a_query_goes_to_the_workers_and_leaves_nothing(cuboid, tmp_path):
    pd.DataFrame({"n": range(300_000)}).to_csv(tmp_path / "large.csv", index=False)
    shell = cuboid.shell("--data", "db", *SMALL)
    sums, tables = shell.query("SELECT count(*), sum(n) FROM 'large.csv'; SHOW TABLES;")
    assert (sums.rows, tables.rows) == ([[300_000, sum(range(300_000))]], [])
    assert used_bytes(shell) == 0


def test_replicas_outlast_a_worker_and_new_workers_get_their_share(cuboid):
    def await_replicas():
        eventually(lambda: cluster.show("TABLES", "replicas") == [2])

    cluster = Cluster(cuboid, 2, "--replicas", 2, timeout=1)
    cluster.query(f"""SET block_size = 16; {NUMBERS.format(3000)}
        ALTER TABLE t SET (history = 1); DELETE FROM t WHERE n >= 2000;""")
    cluster.start(2)
    cluster.server.read_log_until("objects of t anew")
    await_replicas()
    cluster.workers[0].kill()
    cluster.query("DELETE FROM t WHERE n >= 1500;")
    await_replicas()
    cluster.start(3)
    drained = cuboid.command("worker", "--drain", "--data", "w1", "--join", cluster.join)
    assert drained.status == 0, drained.stderr
    cluster.workers[2].kill()
    cluster.restart_server()
    eventually(lambda: cluster.show("WORKERS", "state")[3] == "up")
    now, before = cluster.query(SUMS + SUMS.replace("FROM t", "FROM t AT (VERSION => 2)"))
    assert (now.rows, before.rows) == (sums_of(1500), sums_of(2000))


def test_a_check_repairs_a_block_from_its_replica(cuboid, tmp_path):
    cluster = Cluster(cuboid, 2, "--replicas", 2)
    cluster.query("CREATE TABLE t AS SELECT value FROM rand(20000, 1, seed => 1);")
    [blob] = (tmp_path / "w0").rglob("*.blob")
    flip(blob)
    found, again = cluster.query("CHECK DATABASE; CHECK DATABASE;")
    assert [(fault["matrix"], fault["repaired"]) for fault in found.records] == [("t", 1)]
    assert again.rows == []


def test_writers_take_turns_and_transactions_conflict(cuboid):
    connect = "--connect", cuboid.server("db", *SMALL).address
    cuboid.query("CREATE TABLE t (n integer);", *connect)
    shells = [cuboid.shell(*connect) for _ in range(3)]
    for shell in shells:
        shell.send("INSERT INTO t VALUES (1);" * 20)
    for shell in shells:
        shell.query("")
    early, late, _ = shells
    late.query("BEGIN; DELETE FROM t;")
    early.query("INSERT INTO t VALUES (1);")
    late.send("COMMIT;")
    assert "another connection changed t first" in late.close().message
    assert early.query("SELECT sum(n) FROM t;")[0].rows == [[61]]


def test_a_backup_brings_back_every_version(cuboid):
    read = "SHOW VERSIONS t; SELECT twin;" + "".join(
        f"SELECT t AT (VERSION => {n}); " for n in range(1, 7)
    )
    outcome = cuboid.run(
        f"""SET block_size = 4; {NUMBERS.format(100)} ALTER TABLE t SET (history = 9);
        CREATE TABLE twin AS SELECT t; CREATE MATRIX M AS 1;
        UPDATE t SET word = NULL WHERE n = 50; DELETE FROM t WHERE n < 20; DELETE FROM t;
        CREATE OR REPLACE TABLE t (a date, b text, c boolean);
        INSERT INTO t (a) VALUES ('2024-02-29'); BACKUP TO 'backup'; {read}"""
    )
    assert "1 matrix and 2 tables with 5 old versions" in outcome.stderr
    shell = cuboid.shell("--data", "db", "--workers", 2, *SMALL)
    shell.query("RESTORE FROM 'backup';")
    shell.kill()
    connect = "--connect", cuboid.server("db", *SMALL).address
    assert cuboid.query(read, *connect) == outcome.results
    assert "the matrix M already exists" in cuboid.error("RESTORE FROM 'backup';", *connect)


def test_a_backup_whose_blocks_do_not_fit_is_refused(cuboid, tmp_path):
    cuboid.query(f"SET block_size = 4; {NUMBERS.format(40)} BACKUP TO 'backup';")
    records = records_of((tmp_path / "backup").read_bytes())
    first = [kind for kind, _ in records].index(b"B")
    n, x, word = (body for _, body in records[first : first + 3])
    for blocks in (
        [x, n, word],
        [n[:-4], x, word],
        [n, x, word[:-1] + b"\xff"],
        [struct.pack("<I", 15) + n[4:], x, word],
    ):
        changed = [*records[:first], *((b"B", block) for block in blocks), *records[first + 3 :]]
        (tmp_path / "bad").write_bytes(backup_of(changed))
        assert "damaged" in cuboid.error("RESTORE FROM 'bad';")
