"""Slips of the user's that would lose data without a word."""

import pytest

import cuboiddb
from tests.harness import SMALL


@pytest.mark.parametrize("path", ["monday", "server:monday"])
def test_an_empty_database_does_not_replace_a_backup(cuboid, tmp_path, path):
    backup = f"BACKUP TO '{path}';"
    cuboid.query("CREATE MATRIX A AS 7;" + backup, "--data", "db", "--file-root", ".")
    good = (tmp_path / "monday").read_bytes()
    connect = "--connect", cuboid.server("bd2", "--file-root", ".", *SMALL).address
    for flags in ("--data", "bd", "--file-root", "."), ("--file-root", "."), connect:
        assert "this database is empty" in cuboid.error(backup, *flags)
        assert (tmp_path / "monday").read_bytes() == good

    (tmp_path / "monday").write_bytes(b"")
    cuboid.query(backup + backup + f"RESTORE FROM '{path}';", *connect)


@pytest.mark.parametrize(
    "path",
    [
        "db/CUBOID",
        "db/catalog/CURRENT",
        "db/catalog/000099.log",
        "db/workers/0/blocks/CURRENT",
        "db/workers/0/CUBOID",
        "db/../db/catalog/CURRENT",
        "linked_folder/CURRENT",
        "linked_file",
    ],
)
def test_no_statement_writes_among_a_data_folders_files(cuboid, tmp_path, path):
    server = cuboid.server("db", "--file-root", ".", *SMALL)
    (tmp_path / "linked_folder").symlink_to("db/catalog")
    (tmp_path / "linked_file").symlink_to("db/catalog/CURRENT")
    connect = "--connect", server.address
    cuboid.query("CREATE MATRIX A AS [[7]];", *connect)
    refusal = "it belongs to the data folder"
    for statement in "COPY A TO '{}' WITH (format = 'csv');", "BACKUP TO '{}';":
        for target in path, f"server:{path}":
            assert refusal in cuboid.error(statement.format(target), *connect)
        with (
            cuboiddb.connect(server.address) as db,
            pytest.raises(cuboiddb.StatementError, match=refusal),
        ):
            db.execute(statement.format(tmp_path / path))
    server.kill()
    assert refusal in cuboid.error(f"BACKUP TO '{path}';", "--data", "db")
    assert cuboid.query("SELECT A;", "--data", "db")[0].values.tolist() == [[7]]


def test_the_users_files_may_lie_beside_a_databases(cuboid, tmp_path):
    cuboid.query("CREATE MATRIX A AS [[7]]; COPY A TO 'a.npy'; BACKUP TO 'b';", "--data", ".")
    assert (tmp_path / "a.npy").is_file()


@pytest.mark.parametrize("ending", ["", "\n\\q\n"])
def test_a_script_that_ends_inside_a_transaction_fails(cuboid, ending):
    assert "there was no COMMIT" in cuboid.error(
        "BEGIN; CREATE MATRIX A AS 1;" + ending, "--data", "db"
    )
    assert cuboid.query("SHOW MATRICES;", "--data", "db")[0].rows == []


def test_a_script_is_told_once_that_a_temporary_database_keeps_nothing(cuboid):
    store = "CREATE MATRIX A AS 1; RAISE NOTICE 'between'; CREATE MATRIX B AS 2;"
    warning, between = cuboid.run(store).stderr.splitlines()
    assert "this database is temporary, so what is stored will be gone" in warning
    assert cuboid.run(store, "--data", "db").stderr.splitlines() == [between]
    assert cuboid.run("LET A = ones(2, 2); BEGIN; CREATE MATRIX B AS A; ROLLBACK;").stderr == ""
