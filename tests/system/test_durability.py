"""What is stored survives `kill -9`, and what fails changes nothing."""

import random
import shutil
import time

import numpy as np
import pytest

from tests.harness import eventually

FORMS = pytest.mark.parametrize("flags", [[], ["--workers", 3]], ids=["embedded", "workers"])

STORE = """
SET block_size = 16;
CREATE MATRIX Dense AS rand(70, 50, seed => 1);
CREATE MATRIX Sparse AS CAST(rand(50, 90, seed => 2, density => 0.05) AS float32);
CREATE MATRIX Labelled FROM 'ratings.dat';
CREATE MATRIX Replaced AS Dense;
CREATE OR REPLACE MATRIX Replaced AS Dense @ Sparse;
CREATE MATRIX Dropped AS Dense;
DROP MATRIX Dropped;
"""
READ = "SHOW MATRICES; SELECT Dense; SELECT Sparse; SELECT Labelled; SELECT Replaced;"


@pytest.fixture
def expected(cuboid, tmp_path):
    """What `READ` gives after `STORE` in a process that is never disturbed."""
    (tmp_path / "ratings.dat").write_text("7::ant::1\n9::bee::0\n7::cow::3\n")
    return cuboid.query(STORE + READ)


def assert_same(cuboid, expected, *flags):
    listing, *matrices = cuboid.query(READ, *flags)
    assert listing.column("name") == ["Dense", "Labelled", "Replaced", "Sparse"]
    for column in "rows", "cols", "kind", "type", "cells":
        assert listing.column(column) == expected[0].column(column)
    for actual, wanted in zip(matrices, expected[1:], strict=True):
        np.testing.assert_allclose(actual.values, wanted.values, rtol=1e-14, strict=True)
        assert (actual.row_labels, actual.col_labels) == (wanted.row_labels, wanted.col_labels)


def states(cuboid, server):
    return cuboid.query("SHOW WORKERS;", "--connect", server.address)[0].column("state")


@FORMS
def test_stored_matrices_survive_a_kill(cuboid, expected, flags):
    shell = cuboid.shell("--data", "db", *flags)
    shell.query(STORE)
    shell.kill()
    assert_same(cuboid, expected, "--data", "db")


def test_a_server_and_its_joined_workers_survive_kills(cuboid, expected):
    server = cuboid.server("db", "--workers", 0)
    workers = [cuboid.worker(folder, server.address) for folder in ("w1", "w2")]
    cuboid.query(STORE, "--connect", server.address)

    # The coordinator alone: its workers find it again by themselves.
    server.kill()
    server = cuboid.server("db", "--workers", 0, listen=server.address)
    eventually(lambda: states(cuboid, server) == ["up", "up"])
    assert_same(cuboid, expected, "--connect", server.address)

    # Everything: the workers come back in another order, on other ports.
    for process in server, *workers:
        process.kill()
    server = cuboid.server("db", "--workers", 0)
    for folder in "w2", "w1":
        cuboid.worker(folder, server.address)
    assert_same(cuboid, expected, "--connect", server.address)


def test_a_missing_worker_is_an_error_until_it_returns(cuboid, expected):
    server = cuboid.server("db", "--workers", 0)
    workers = [cuboid.worker(folder, server.address) for folder in ("w1", "w2")]
    cuboid.query(STORE, "--connect", server.address)
    workers[1].kill()
    assert "worker" in cuboid.error("SELECT sum(Dense);", "--connect", server.address)
    cuboid.worker("w2", server.address)
    assert_same(cuboid, expected, "--connect", server.address)


def test_two_replicas_outlive_a_worker(cuboid, expected):
    server = cuboid.server("db", "--workers", 0, "--replicas", 2)
    workers = [cuboid.worker(folder, server.address) for folder in ("w1", "w2", "w3")]
    cuboid.query(STORE, "--connect", server.address)
    workers[0].kill()
    eventually(lambda: states(cuboid, server) == ["down", "up", "up"])
    assert_same(cuboid, expected, "--connect", server.address)


@FORMS
def test_a_kill_during_writes_leaves_one_whole_version(cuboid, flags):
    """Every cell of version n is n. No acknowledged version is lost, and none is torn."""
    rng = random.Random(1)
    create = "SET block_size = 64; CREATE MATRIX A AS dense(zeros(300, 300));"
    cuboid.query(create, "--data", "db", *flags)
    acknowledged = 0
    for _ in range(5):
        shell = cuboid.shell("--data", "db")
        [state] = shell.query("SET block_size = 64; SELECT min(A), max(A);")
        [[lowest, highest]] = state.rows
        assert lowest == highest
        assert lowest in (acknowledged, acknowledged + 1)

        shell.send("CREATE OR REPLACE MATRIX A AS A + 1; SELECT 1;" * 500)
        assert shell.receive() is not None
        time.sleep(rng.uniform(0, 0.1))
        acknowledged = lowest + 1 + shell.kill().stdout.count("\n")


@FORMS
def test_a_failed_statement_changes_nothing(cuboid, tmp_path, expected, flags):
    # The fault comes last, after plenty has been read.
    cells = "".join(f"{n} {n} 1\n" for n in range(1, 50_000))
    (tmp_path / "broken.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real general\n50000 50000 50000\n{cells}1 2 oops\n"
    )
    (tmp_path / "out.npy").write_text("the old file")
    server = cuboid.server("db", *flags)
    connect = "--connect", server.address
    cuboid.query(STORE, *connect)

    for statement in (
        "CREATE OR REPLACE MATRIX Dense AS Dense @ Dense;",
        "CREATE OR REPLACE MATRIX Sparse FROM 'broken.mtx';",
        "CREATE MATRIX New FROM 'broken.mtx';",
        "CREATE MATRIX Dense AS Sparse;",
        "COPY (Dense @ Dense) TO 'out.npy';",
        "IF TRUE THEN DROP MATRIX Labelled; CREATE MATRIX New AS Dense; SELECT absent; END IF;",
        "SET timeout = 0.2; WHILE TRUE LOOP CREATE OR REPLACE MATRIX Dense AS Dense + 1; END LOOP;",
    ):
        cuboid.error(statement, *connect)
    assert (tmp_path / "out.npy").read_text() == "the old file"
    assert_same(cuboid, expected, *connect)
    server.kill()
    assert_same(cuboid, expected, "--data", "db")


def test_an_old_catalog_never_names_new_blocks_like_old_ones(cuboid, tmp_path):
    catalog, copy = tmp_path / "db" / "catalog", tmp_path / "copy"
    cuboid.query("SELECT 1;", "--data", "db")
    shutil.copytree(catalog, copy)
    cuboid.query("CREATE MATRIX A AS [[1, 1]];", "--data", "db")
    shutil.rmtree(catalog)
    assert "catalog is missing" in cuboid.error("SELECT 1;", "--data", "db")

    shutil.copytree(copy, catalog)
    cuboid.query("CREATE MATRIX B AS [[2, 2]];", "--data", "db", "--accept-data-loss")
    assert cuboid.query("SELECT B;", "--data", "db")[0].values.tolist() == [[2, 2]]
