"""Databases and backups of format 1 open whole, however their migration is interrupted."""

import shutil
import signal
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuboiddb
from tests.harness import SMALL, eventually
from tests.migration import SAMPLES, await_rewrites, formats_in, rewritten_by
from tests.samples import (
    CLUSTER,
    FORMAT_1,
    RELEASE_0_1,
    assert_same,
    assert_whole,
    edited,
    inserting,
    labelled,
)


def copy_of(sample, cuboid):
    shutil.rmtree(cuboid.cwd / "db", ignore_errors=True)
    return shutil.copytree(FORMAT_1 / sample, cuboid.cwd / "db")


def connect(server):
    return cuboiddb.connect(server.address, on_notice=None)


def assert_sound(server, matrices):
    with connect(server) as db:
        assert_whole(db, matrices)
        assert db.query("CHECK DATABASE").rows == []


def join(cuboid, server, number):
    return cuboid.worker(f"db/workers/{number}", server.address, *SMALL)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_database_is_whole_before_and_after_it_is_rewritten(cuboid, sample):
    (matrices, old), folder = SAMPLES[sample], copy_of(sample, cuboid)
    server = cuboid.server("db", *SMALL)
    assert set(formats_in(folder)) == {2}
    assert_sound(server, matrices)
    await_rewrites(server, old)
    assert_sound(server, matrices)
    server.kill()
    assert_sound(cuboid.server("db", *SMALL), matrices)


@pytest.mark.parametrize("source", ["database", "backup"])
def test_what_release_0_1_has_stored_can_be_used(cuboid, source):
    if source == "database":
        copy_of("database", cuboid)
    server = cuboid.server("db", *SMALL)
    dense, updated = RELEASE_0_1["Dense"].values, RELEASE_0_1["Updated"].values.copy()
    with connect(server) as db:
        if source == "backup":
            db.execute("RESTORE FROM $path", path=FORMAT_1 / "backup")
        assert_whole(db, RELEASE_0_1)
        assert_array_equal(db.query("SELECT gram(Dense)").values, 2 * dense.T @ dense)
        db.put("Fresh", RELEASE_0_1["Labelled"])
        assert db.query("SELECT aligned(Fresh, Labelled) * aligned(Fresh.T, Labelled.T)").item()

        db.execute("DROP MATRIX Dense; DROP MATRIX Fresh; INSERT INTO Updated VALUES (5, 5, 1);")
        db.execute(inserting("Labelled", cell := ("cy", 8, 3.0)))
    server.kill()

    updated[5, 5] = 1
    changed = {"Updated": labelled(updated), "Labelled": edited(RELEASE_0_1["Labelled"], cell)}
    expected = {
        name: changed.get(name, old) for name, old in RELEASE_0_1.items() if name != "Dense"
    }
    assert_sound(cuboid.server("db", *SMALL), expected)


@pytest.mark.parametrize("sample", SAMPLES)
def test_it_can_be_killed_while_it_opens(cuboid, sample):
    """Each kill comes later, and finds what the last has left."""
    folder = copy_of(sample, cuboid)
    workers = len(formats_in(folder)) - 1
    for marked, delay in (0, 0.03), (1, 0), (1, 0.03), (1, 0.06), (2, 0), (1 + workers, 0):
        server = cuboid.start("server", "--data", "db", "--listen", "127.0.0.1:0", *SMALL)
        eventually(lambda marked=marked: formats_in(folder).count(2) >= marked)
        time.sleep(delay)
        server.kill()
        database, *its_workers = formats_in(folder)
        assert database >= max(its_workers)
    assert_sound(cuboid.server("db", *SMALL), SAMPLES[sample][0])


def test_it_can_be_killed_at_any_point_of_the_rewrites(cuboid, rng):
    """Each run is killed soon after its first rewrite. One that it has logged is never repeated."""
    copy_of("replicated", cuboid)
    rewritten, kills = [], 0
    # A kill can come between a commit and its line in the log.
    while kills < 7 and len(rewritten) + kills < len(CLUSTER):
        server = cuboid.server("db", *SMALL)
        with connect(server) as db:
            assert_whole(db, CLUSTER)
        server.read_log_until("rewrote")
        time.sleep(rng.uniform(0, 0.01))
        server.kill()
        rewritten += rewritten_by(server)
        kills += 1

    server = cuboid.server("db", *SMALL)
    while len(rewritten + rewritten_by(server)) + kills < len(CLUSTER):
        server.read_log_until("rewrote")
    assert_sound(server, CLUSTER)
    server.kill()
    rewritten += rewritten_by(server)
    assert len(set(rewritten)) == len(rewritten)


def test_matrices_wait_for_the_absent_worker_that_holds_them(cuboid):
    (matrices, old), folder = SAMPLES["database"], copy_of("database", cuboid)
    server = cuboid.server("db", "--workers", 0)
    join(cuboid, server, 0)
    server.read_log_until("stays in format 1")
    assert "which is down" in cuboid.error("SELECT Large;", "--connect", server.address)
    assert formats_in(folder) == [2, 2, 1]

    join(cuboid, server, 1)
    await_rewrites(server, old)
    assert formats_in(folder) == [2, 2, 2]
    assert_sound(server, matrices)


def test_replicas_outlast_a_worker_that_misses_the_whole_migration(cuboid):
    def await_replicas():
        eventually(lambda: set(db.query("SHOW MATRICES").column("replicas")) == {2})

    folder = copy_of("replicated", cuboid)
    server = cuboid.server("db", "--workers", 0)
    workers = {number: join(cuboid, server, number) for number in (1, 2)}
    await_rewrites(server, CLUSTER)
    with connect(server) as db:
        assert_whole(db, CLUSTER)
        assert formats_in(folder) == [2, 1, 2, 2]
        workers[0] = join(cuboid, server, 0)
        assert formats_in(folder) == [2, 2, 2, 2]
        for number, worker in workers.items():
            await_replicas()
            worker.kill()
            assert_whole(db, CLUSTER)
            join(cuboid, server, number)
        await_replicas()
    assert_sound(server, CLUSTER)


def test_old_labels_equal_the_same_labels_loaded_afresh(cuboid):
    def assert_labels_meet(name):
        for other in "Fresh", "Old":
            assert db.query(f"SELECT sum({name} + {other})").item() == 2 * ratings.values.sum()
        with pytest.raises(cuboiddb.ShapeError, match="label"):
            db.execute(f"SELECT {name} + Swapped")
        assert db.query(f"SELECT position({name}, $id)", id=users[2099]).item() == 2099

    ratings = CLUSTER["Ratings"]
    users = ratings.row_labels
    copy_of("replicated", cuboid)
    server = cuboid.server("db", *SMALL)
    with connect(server) as db:
        db.execute("LET Old = Ratings")  # which keeps it as it is now
        db.let("Fresh", ratings)
        db.let("Swapped", ratings.values, row_labels=[*users[:-2], users[-1], users[-2]])
        assert_labels_meet("Ratings")
        await_rewrites(server, CLUSTER)
        for name in "Ratings", "Twin", "Old":
            assert_labels_meet(name)
        assert db.query("SELECT aligned(Graph, Graph.T) * aligned(Factors.T, Ratings.T)").item()


def test_changes_before_during_and_after_the_rewrite_all_count(cuboid):
    def insert(name, cell):
        db.execute(inserting(name, cell))
        expected[name] = edited(expected[name], cell)

    expected = dict(CLUSTER)
    copy_of("replicated", cuboid)
    server = cuboid.server("db", *SMALL)
    with connect(server) as db, db.new_connection() as other:
        other.execute("BEGIN;" + inserting("Small", cell := ("early", 0, 1.0)))
        insert("Ratings", ("u7", 3, 0.5))
        insert("Twin", ("before", 1, 0.5))
        server.read_log_until("rewrote")
        for n in range(18):
            insert(f"Z{n:02}", (100, "e", 0.5))
        await_rewrites(server, ["Small"])
        other.execute("COMMIT")  # a rewrite is no conflict
        expected["Small"] = edited(expected["Small"], cell)
        for name in "Ratings", "Twin", "Grown":
            insert(name, ("after", 2, 0.25))
        assert_whole(db, expected)
    server.kill()
    assert_sound(cuboid.server("db", *SMALL), expected)


def test_a_history_starts_from_the_version_of_format_1(cuboid):
    copy_of("replicated", cuboid)
    server = cuboid.server("db", *SMALL)
    with connect(server) as db:
        db.execute("ALTER MATRIX Ratings SET (history = 1);")
        db.execute(inserting("Ratings", cell := ("new", 3, 2.0)))
        await_rewrites(server, CLUSTER.keys() - {"Ratings"})
        assert db.query("SHOW VERSIONS Ratings").column("version") == [1, 2]
        assert_same(db.query("SELECT Ratings AT (VERSION => 1)"), CLUSTER["Ratings"])
    assert_sound(server, CLUSTER | {"Ratings": edited(CLUSTER["Ratings"], cell)})


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("store", "pattern"), [("catalog", "*.log"), ("workers/1", "*/MANIFEST*")])
def test_a_damaged_folder_is_left_as_it_is(cuboid, store, pattern):
    folder = copy_of("replicated", cuboid)
    for path in (folder / store).glob(pattern):
        path.write_bytes(np.invert(np.fromfile(path, np.uint8)).tobytes())
    refused = folder if store == "catalog" else folder / store
    before = contents_of(refused)
    assert "damaged" in cuboid.run("SELECT 1;", "--data", "db", *SMALL).stderr
    assert before.items() <= contents_of(refused).items()


def test_the_worker_of_another_database_keeps_its_format(cuboid):
    folder = copy_of("database", cuboid)
    other = cuboid.server("other", "--workers", 0)
    outcome = cuboid.command("worker", "--data", "db/workers/0", "--join", other.address, *SMALL)
    assert "belongs to another database" in outcome.message
    assert formats_in(folder) == [1, 1, 1]
    other.signal(signal.SIGTERM)
    assert_sound(cuboid.server("db", *SMALL), RELEASE_0_1)
