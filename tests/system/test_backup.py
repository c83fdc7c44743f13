"""BACKUP and RESTORE."""

import io
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import cuboiddb
from tests.harness import ROOT, SMALL, Cuboid, eventually

FORMAT_1 = ROOT / "tests/data/format1"
FIRST_LINE = b"Cuboid backup 2\n"

STORE = """
SET block_size = 8;
CREATE MATRIX Dense AS rand(30, 21, seed => 1);
CREATE MATRIX Odd AS [[0/0, 1/0, -1/0, 5e-324]];
CREATE MATRIX Blank AS dense(zeros(20, 20));
CREATE MATRIX Single AS CAST(Dense AS float32);
CREATE MATRIX Transposed AS Dense.T;
CREATE MATRIX Sparse AS CAST(rand(50, 90, seed => 2, density => 0.02) AS float32);
CREATE MATRIX Updated AS Dense;
UPDATE Updated SET value = 7 WHERE row = 29;
CREATE MATRIX Labelled AS zeros(0, 0);
INSERT INTO Labelled VALUES ('zoë', 30, 5), ('bob', -7, 0), ('', 4000000000000, 2.5);
CREATE MATRIX NoRows AS Labelled[0:0, :];
CREATE MATRIX Nothing AS [];
CREATE MATRIX "a ""name""/é" AS 1;
SET block_size = 'auto';
CREATE MATRIX Huge AS zeros(2^62, 10^12);
INSERT INTO Huge VALUES (0, 0, 0), (2^52, 10^12 - 1, 3);
CREATE PROCEDURE Scaled(X, by DEFAULT 2) RETURNS (Y) AS BEGIN
  LET Y = by * X;  -- it's × 2
END;
LET variable = 1;
"""


def contents(cuboid, *flags):
    """All that a client can tell of what `STORE` stored. A table of cells shows stored zeros."""
    [listing] = cuboid.query("SHOW MATRICES;", *flags)
    script = "SHOW PROCEDURES; DESCRIBE Scaled; SELECT scaled(Dense); SELECT NoRows;"
    for name in listing.column("name"):
        quoted = '"' + name.replace('"', '""') + '"'
        script += f"DESCRIBE {quoted}; SELECT * FROM {quoted};"
    outcome = cuboid.run(script, *flags)
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout.splitlines()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A backup from two workers, and the contents of its database."""
    with Cuboid(tmp_path_factory.mktemp("original")) as runner:
        connect = "--connect", runner.server("db", "--workers", 2, *SMALL).address
        outcome = runner.run(STORE + "BACKUP TO 'backup';", *connect)
        assert outcome.status == 0, outcome.stderr
        assert "12 matrices" in outcome.stderr
        return runner.cwd / "backup", contents(runner, *connect)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cuboid(tmp_path_factory.mktemp("server")) as runner:
        yield runner.server("db", "--workers", 2, "--file-root", ".", *SMALL)


def procedures(db):
    return [name for name in db.query("SHOW PROCEDURES").column("name") if name.startswith("my_")]


@pytest.fixture
def db(server, tmp_path, monkeypatch):
    """A connection to an empty database. Its files are in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    with cuboiddb.connect(server.address, on_notice=len) as connection:
        yield connection
    with cuboiddb.connect(server.address) as cleaner:
        for name in cleaner.names():
            cleaner.drop(name)
        for name in procedures(cleaner):
            cleaner.execute(f"DROP PROCEDURE {name}")


@pytest.fixture
def small(db, tmp_path):
    """The bytes of the file `small`, a backup of two matrices and a procedure that are gone."""
    db.execute(
        """CREATE MATRIX A AS zeros(0, 0); INSERT INTO A VALUES ('a', 1, 1);
        BEGIN; CREATE OR REPLACE MATRIX A AS A * 1; INSERT INTO A VALUES ('b', 2, 2);
        SET block_size = 2; CREATE MATRIX B AS [[3, 4, 5]];
        CREATE PROCEDURE my_one() RETURNS (y) AS BEGIN LET y = 1; END;
        BACKUP TO 'small'; ROLLBACK; DROP MATRIX A;"""
    )
    return (tmp_path / "small").read_bytes()


def records_of(backup):
    """Each record's kind and content, read as docs/storage.md says."""
    stream, records = io.BytesIO(backup), []
    assert stream.readline() == FIRST_LINE
    while header := stream.read(9):
        kind, size = struct.unpack("<cQ", header)
        content = stream.read(size)
        assert stream.read(4) == struct.pack("<I", zlib.crc32(header + content))
        records.append((kind, content))
    return records


def backup_of(records):
    framed = (struct.pack("<cQ", kind, len(content)) + content for kind, content in records)
    return FIRST_LINE + b"".join(part + struct.pack("<I", zlib.crc32(part)) for part in framed)


def refusal(db, tmp_path, content):
    """Why a file with this content is not restored."""
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(cuboiddb.FileError) as caught:
        db.execute("RESTORE FROM 'bad'")
    assert db.names() == []
    assert procedures(db) == []
    return caught.value.message


@pytest.mark.parametrize("flags", [[], ["--workers", 3]], ids=["one worker", "three"])
def test_everything_comes_back_on_any_number_of_workers_and_lasts(cuboid, original, flags):
    backup, expected = original
    shell = cuboid.shell("--data", "db", *SMALL, *flags)
    shell.query(f"RESTORE FROM '{backup}';")
    shell.kill()
    assert contents(cuboid, "--connect", cuboid.server("db", *SMALL).address) == expected


def test_what_is_restored_gets_the_servers_replicas(cuboid, original):
    backup, expected = original
    server = cuboid.server("db", "--workers", 0, "--replicas", 2)
    connect = "--connect", server.address
    first = cuboid.worker("w0", server.address, *SMALL)
    assert "2 replicas" in cuboid.error(f"RESTORE FROM '{backup}';", *connect)
    cuboid.worker("w1", server.address, *SMALL)
    cuboid.query(f"RESTORE FROM '{backup}';", *connect)
    first.kill()
    assert contents(cuboid, *connect) == expected

    cuboid.query("BACKUP TO 'again';", *connect)
    cuboid.query("RESTORE FROM 'again';", "--data", "copy", *SMALL)
    assert contents(cuboid, "--data", "copy", *SMALL) == expected


def test_a_backup_that_cannot_be_whole_leaves_the_last_one(cuboid, tmp_path):
    server = cuboid.server("db", "--workers", 0, "--file-root", ".")
    connect = "--connect", server.address
    worker, _ = (cuboid.worker(folder, server.address, *SMALL) for folder in ("w0", "w1"))
    script = "SET block_size = 4; CREATE MATRIX Lost AS ones(20, 20); BACKUP TO 'server:last';"
    cuboid.query(script, *connect)
    last, files = (tmp_path / "last").read_bytes(), set(tmp_path.iterdir())
    worker.kill()
    eventually(lambda: "down" in cuboid.query("SHOW WORKERS;", *connect)[0].column("state"))
    for path in "last", "server:last":
        outcome = cuboid.run(f"BACKUP TO '{path}';", *connect)
        assert (outcome.status, "Lost" in outcome.message) == (1, True), outcome
    assert ((tmp_path / "last").read_bytes(), set(tmp_path.iterdir())) == (last, files)


def test_a_backup_is_of_one_moment_while_others_commit(db):
    db.execute(
        "SET block_size = 32; CREATE MATRIX A AS ones(64, 64); CREATE MATRIX Z AS -A;"
        "CREATE MATRIX Middle AS rand(256, 256);"
    )
    enough = Event()

    def keep_committing():
        with db.new_connection() as other:
            while not enough.is_set():
                other.execute(
                    """SET block_size = 32; BEGIN; CREATE OR REPLACE MATRIX A AS A + 1;
                    UPDATE Z SET value = value - 1; COMMIT;"""
                )

    # The versions just before and after each backup during which there was a commit.
    bounds = []
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_committing)
        try:
            while len(bounds) < 5 and not writer.done():
                script = f"SELECT max(A); BACKUP TO 'at{len(bounds)}'; SELECT max(A);"
                before, after = (result.item() for result in db.execute(script))
                if before < after:
                    bounds.append((before, after))
        finally:
            enough.set()
        writer.result()

    for n, (before, after) in enumerate(bounds):
        [versions] = db.query(
            f"""BEGIN; RESTORE FROM 'at{n}' WITH (replace = true);
            SELECT min(A), max(A), -min(Z), -max(Z); ROLLBACK;"""
        ).rows
        assert len(set(versions)) == 1
        assert before <= versions[0] <= after


def test_an_empty_database_and_the_servers_own_files(db, tmp_path):
    db.execute("LET x = 1; BACKUP TO 'empty'; RESTORE FROM 'empty';")
    assert records_of((tmp_path / "empty").read_bytes()) == [(b"Z", b"")]
    db.execute("CREATE MATRIX A AS 5; BACKUP TO 'server:b'; DROP MATRIX A; RESTORE FROM 'server:b'")
    assert db.query("SELECT A").item() == 5
    assert [path.name for path in tmp_path.iterdir()] == ["empty"]


@pytest.mark.parametrize(
    ("taken", "words"),
    [
        ("CREATE MATRIX B AS 9", "matrix B already exists"),
        ("CREATE PROCEDURE my_ONE() AS BEGIN RETURN; END", "procedure my_one already exists"),
    ],
)
def test_a_name_that_is_taken_is_replaced_only_on_request(db, small, taken, words):
    db.execute(f"{taken}; CREATE MATRIX Other AS 8; LET A = 7;")
    before = db.names(), procedures(db)
    for options in "", "WITH (replace = false)":
        with pytest.raises(cuboiddb.CatalogError, match=words) as caught:
            db.execute(f"RESTORE FROM 'small' {options}")
        assert "replace = true" in caught.value.hint
        assert (db.names(), procedures(db), db.query("SELECT A").item()) == (*before, 7)
    db.execute("RESTORE FROM 'small' WITH (replace = true)")
    assert db.query("SELECT sum(A), sum(B), my_one(), Other").rows == [(3, 12, 1, 8)]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("RESTORE FROM 'small' WITH (replace = 'maybe')", "true or false"),
        ("RESTORE FROM 'small' WITH (overwrite = true)", "only option"),
        ("RESTORE FROM 'absent'", "No such file"),
        ("RESTORE FROM 'small*'", "2 files"),
        ("RESTORE FROM 'folder'", "folder"),
        ("BACKUP TO 'absent/b'", "absent/b"),
        ("BACKUP TO 'folder'", "folder"),
        ("BACKUP TO 'b' WITH (replace = true)", "WITH|no options"),
        ("CREATE MATRIX A FROM 'small'", "RESTORE"),
    ],
)
def test_mistakes_are_explained(db, small, tmp_path, statement, words):
    (tmp_path / "small2").write_bytes(small)
    (tmp_path / "folder").mkdir()
    with pytest.raises(cuboiddb.StatementError) as caught:
        db.execute(statement)
    assert re.search(words, f"{caught.value.message}\n{caught.value.hint}")
    assert db.names() == []


def test_both_are_part_of_a_transaction(db, small):
    with db.new_connection() as other:
        db.execute("BEGIN; RESTORE FROM 'small'; DROP MATRIX A;")
        other.execute("CREATE MATRIX Later AS 1")
        db.execute("BACKUP TO 'uncommitted'")
        assert (db.names(), other.names()) == (["B"], ["Later"])
        db.execute("ROLLBACK")
        assert (db.names(), procedures(db)) == (["Later"], [])

        db.execute("DROP MATRIX Later; BEGIN; RESTORE FROM 'small';")
        other.execute("CREATE MATRIX B AS 1")
        with pytest.raises(cuboiddb.ConflictError):
            db.execute("COMMIT")
        assert (db.names(), procedures(db)) == (["B"], [])

        db.execute("BEGIN; DROP MATRIX B; RESTORE FROM 'uncommitted'; COMMIT;")
        assert other.names() == ["B"]
        assert other.query("SELECT sum(B), my_one()").rows == [(12, 1)]


def test_the_file_is_laid_out_as_documented(small):
    records = records_of(small)
    assert b"".join(kind for kind, _ in records) == b"P" + b"NEDLLBR" + b"NEDBB" + b"Z"
    assert records[0][1].startswith(b"CREATE PROCEDURE my_one()")
    assert [content for kind, content in records if kind == b"N"] == [b"A", b"B"]
    assert records[-3][1] == struct.pack("<4q32x2d", 1, 2, 2, 0, 3, 4)


def test_a_file_that_is_cut_short_restores_nothing(db, small, tmp_path):
    records = records_of(small)
    between_records = [len(backup_of(records[:n])) for n in range(len(records))]
    for length in *between_records, *range(len(FIRST_LINE) + 1, len(small), 23), len(small) - 1:
        assert "bad is damaged: it is cut short" in refusal(db, tmp_path, small[:length]), length
    assert "something follows its end" in refusal(db, tmp_path, small + small)


def test_a_flipped_bit_restores_nothing(db, small, tmp_path):
    for position in range(len(FIRST_LINE), len(small), 9):
        flipped = bytearray(small)
        flipped[position] ^= 1 << position % 8
        assert "bad is damaged" in refusal(db, tmp_path, flipped), position


def test_sound_records_that_do_not_fit_together_restore_nothing(db, small, tmp_path):
    records = records_of(small)
    for n, (kind, content) in enumerate(records):
        changes = [[(kind, b"\xff" + content)]]
        changes.append([(kind, b"SELECT 1;")] if kind == b"P" else [])
        if content:
            changes.append([(kind, b"")])
        for change in changes:
            changed = backup_of(records[:n] + change + records[n + 1 :])
            assert "bad is damaged" in refusal(db, tmp_path, changed), (n, change)
    *start, left, right, end = records
    assert "does not fit" in refusal(db, tmp_path, backup_of([*start, right, left, end]))


def test_other_files_and_newer_backups_are_told_apart(db, small, tmp_path):
    for content in b"", b"1,2\n3,4\n", bytes(5000), b"Cuboid backup 0\n", b"Cuboid backup\n":
        assert "bad is not a Cuboid backup" in refusal(db, tmp_path, content)
    newer = small.replace(FIRST_LINE, b"Cuboid backup 3\n")
    assert "has format 3, and this release reads up to format 2" in refusal(db, tmp_path, newer)
