"""A database remembers `--replicas`, and a change keeps a matrix's copies."""

import signal

import pytest

from tests.harness import SMALL

CHANGES = {
    "Inserted": "INSERT INTO Inserted VALUES (0, 0, 5);",
    "Updated": "UPDATE Updated SET value = 2 * value;",
    "Deleted": "DELETE FROM Deleted WHERE row = 1;",
    "Replaced": "CREATE OR REPLACE MATRIX Replaced AS Replaced + 1;",
    "Old": "ALTER MATRIX Old RENAME TO Renamed;",
}
TOTALS = {"Deleted": 56, "Inserted": 68, "New": 64, "Renamed": 64, "Replaced": 128, "Updated": 128}
CHANGE = f"SET block_size = 4; {' '.join(CHANGES.values())} CREATE MATRIX New AS ones(8, 8);"


@pytest.fixture(autouse=True)
def _with_two_replicas(cuboid):
    server = cuboid.server("db", "--workers", 2, "--replicas", 2, *SMALL)
    create = "".join(f"CREATE MATRIX {name} AS sparse(ones(8, 8));" for name in CHANGES)
    cuboid.query("SET block_size = 4;" + create, "--connect", server.address)
    server.signal(signal.SIGTERM)


def replicas(listing):
    return dict(zip(listing.column("name"), listing.column("replicas"), strict=True))


@pytest.mark.parametrize("through", ["shell", "server"])
def test_the_flag_is_remembered(cuboid, through):
    if through == "shell":
        flags = "--data", "db", *SMALL
    else:
        flags = "--connect", cuboid.server("db", *SMALL).address
    [listing] = cuboid.query(CHANGE + "SHOW MATRICES;", *flags)
    assert replicas(listing) == dict.fromkeys(TOTALS, 2)


def test_lowering_it_affects_only_new_matrices(cuboid):
    server = cuboid.server("db", "--replicas", 1, *SMALL)
    [listing] = cuboid.query(CHANGE + "SHOW MATRICES;", "--connect", server.address)
    assert replicas(listing) == dict.fromkeys(TOTALS, 2) | {"New": 1}
    server.signal(signal.SIGTERM)

    # Either worker alone has them.
    for n in range(2):
        server = cuboid.server("db", "--workers", 0)
        worker = cuboid.worker(f"db/workers/{n}", server.address, *SMALL)
        shell = cuboid.shell("--connect", server.address)
        for name in TOTALS.keys() - {"New"}:
            assert shell.query(f"SELECT sum({name});")[0].rows == [[TOTALS[name]]]
        assert shell.execute(CHANGES["Inserted"]) is None
        outcome = shell.wait()
        assert "cannot store Inserted in 2 replicas with 1 worker up" in outcome.message
        assert "inserted 1 cell" not in outcome.stderr
        worker.kill()
        server.kill()


def test_a_matrix_keeps_its_copies_under_the_name_of_one_that_had_fewer(cuboid):
    sql = """
        CREATE MATRIX New AS ones(8, 8);
        BEGIN; DROP MATRIX New; ALTER MATRIX Old RENAME TO New; COMMIT;
        SHOW MATRICES;
    """
    [listing] = cuboid.query(sql, "--connect", cuboid.server("db", "--replicas", 1, *SMALL).address)
    assert replicas(listing)["New"] == 2
