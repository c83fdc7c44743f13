"""`CHECK DATABASE` on files that are really damaged."""

import resource
import shutil
import signal

import numpy as np
import pytest

from tests.cluster import Cluster
from tests.harness import ROOT, SMALL, eventually
from tests.system.damage import HARMS, flip

A = np.add.outer(np.arange(400), 400 * np.arange(300)) + 0.1
STORE = "SET block_size = 128; CREATE MATRIX A AS arange(400) + 400 * arange(300).T + 0.1;"
CHECK = "CHECK DATABASE;"


def blob_of(folder):
    return max(folder.rglob("*.blob"), key=lambda path: path.stat().st_size)


def problems(cluster):
    return cluster.query(CHECK)[0].records


def assert_whole_on(cluster, n):
    """With nothing in memory, and no other worker."""
    for worker in cluster.workers.values():
        worker.kill()
    cluster.start(n)
    np.testing.assert_allclose(cluster.query("SELECT A;")[0].values, A, rtol=1e-15)


@pytest.fixture
def pair(cuboid):
    cluster = Cluster(cuboid, 2, "--replicas", 2)
    cluster.query(STORE)
    return cluster


def test_a_sound_database_has_no_rows_and_every_kind_of_object_is_read(cuboid, tmp_path):
    (tmp_path / "r.dat").write_text("".join(f"{7 * n}::bee{n or ''}::1\n" for n in range(2000)))
    shell = cuboid.shell("--data", "db", *SMALL)
    shell.query(STORE + CHECK + "CREATE MATRIX R FROM 'r.dat';" + CHECK)
    [table] = shell.query("INSERT INTO R VALUES (7, 'bee', 3);" + CHECK)
    assert table.columns == ["matrix", "object", "worker", "problem", "repaired"]
    assert table.rows == []
    notices = [line.split() for line in shell.close().stderr.splitlines() if "no problems" in line]
    assert notices[0][:5] == ["read", "961", "kB", "in", "13"]  # 12 blocks and the directory
    assert int(notices[1][4]) >= 13 + 4  # a block, a directory and two sets of labels
    assert int(notices[2][4]) == int(notices[1][4]) + 1


@pytest.mark.parametrize("harm", ["flip", "cut_the_end", "delete"])
def test_a_bad_copy_is_repaired_though_its_worker_has_it_in_memory(pair, tmp_path, harm):
    HARMS[harm](blob_of(tmp_path / "w1"))
    found = problems(pair)
    assert len({row["object"] for row in found}) == len(found) == (12 if harm == "delete" else 1)
    for row in found:
        assert (row["matrix"], row["worker"], row["repaired"]) == ("A", 1, 1)
        assert row["object"].startswith("block (")
        assert ".blob is damaged" in row["problem"]
    assert problems(pair) == []
    assert_whole_on(pair, 1)


def test_two_workers_repair_each_other(pair, tmp_path):
    flip(blob_of(tmp_path / "w0"), at=100)
    flip(blob_of(tmp_path / "w1"), at=-1)
    assert [(row["worker"], row["repaired"]) for row in problems(pair)] == [(0, 1), (1, 1)]
    assert_whole_on(pair, 0)


def test_the_last_copies_are_listed_and_kept(pair, tmp_path):
    blobs = [blob_of(tmp_path / folder) for folder in ("w0", "w1")]
    for blob in blobs:
        flip(blob, at=100)
    found = problems(pair)
    assert [(row["worker"], row["repaired"]) for row in found] == [(0, 0), (1, 0)]
    assert all("restore the matrix from a backup" in row["problem"] for row in found)
    flip(blobs[0], at=100)  # the fault passes
    assert [(row["worker"], row["repaired"]) for row in problems(pair)] == [(1, 1)]
    assert_whole_on(pair, 1)


def test_a_read_keeps_all_copies_if_none_is_sound(pair, cuboid, tmp_path):
    blobs = [blob_of(tmp_path / folder) for folder in ("w0", "w1")]
    for n, blob in enumerate(blobs):
        flip(blob, at=100)
        pair.workers[n].kill()
        pair.start(n)
    assert "is damaged" in cuboid.error("SELECT sum(A);", "--connect", pair.server.address)
    assert [(row["worker"], row["repaired"]) for row in problems(pair)] in (
        [(0, 0), (1, 0)],
        [(1, 0), (0, 0)],
    )


def test_copies_that_cannot_be_written_again_are_listed(pair, tmp_path):
    pair.workers[0].kill()
    blob_of(tmp_path / "w0").unlink()
    pair.start(0)
    pid, unlimited = pair.workers[0].popen.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1000, unlimited))
    found = problems(pair)
    assert [(row["worker"], row["repaired"]) for row in found] == [(0, 0)] * 12
    assert all("File too large" in row["problem"] for row in found)

    pair.query("SELECT sum(A);")  # which gives up the bad copies that it meets
    found = problems(pair)
    assert [row["repaired"] for row in found] == [0] * 12
    assert any("1 of its 2 copies" in row["problem"] for row in found)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    eventually(lambda: problems(pair) == [])
    assert_whole_on(pair, 0)


def test_copies_on_a_worker_that_is_down_are_listed(pair, tmp_path):
    pair.workers[1].kill()
    pair.await_states("up", "down")
    flip(blob_of(tmp_path / "w0"))
    found = problems(pair)
    assert not any(row["repaired"] for row in found)
    [damaged] = [row for row in found if row["worker"] == 0]
    assert "worker 1 has another copy" in damaged["problem"]
    unread = [row for row in found if row["worker"] == 1]
    assert sum(int(row["object"].split()[0]) for row in unread) == 13
    assert all("the worker is down" in row["problem"] for row in unread)
    pair.start(1)
    assert [(row["worker"], row["repaired"]) for row in problems(pair)] == [(0, 1)]


def test_a_matrix_that_cannot_be_opened_does_not_hide_the_others(cuboid, tmp_path):
    # So many blocks that their directory is a file of its own.
    many = "SET block_size = 1; CREATE MATRIX Many AS rand(90, 90);"
    cuboid.query(many, "--data", "db", *SMALL)
    flip(min(tmp_path.rglob("*.blob"), key=lambda path: path.stat().st_size))
    before = set(tmp_path.rglob("*.blob"))
    cuboid.query(STORE.replace("MATRIX A", "MATRIX Z"), "--data", "db", *SMALL)
    [blob] = set(tmp_path.rglob("*.blob")) - before
    flip(blob, at=-1)
    [table] = cuboid.query(CHECK, "--data", "db", *SMALL)
    assert [(row["matrix"], row["object"], row["repaired"]) for row in table.records] == [
        ("Many", "directory", 0),
        ("Many", "all others", 0),
        ("Z", "block (3, 2)", 0),
    ]


def test_a_damaged_log_is_repaired_before_a_restart_needs_it(pair, tmp_path):
    for folder in "db/catalog", "w1/blocks":
        [log] = (tmp_path / folder).glob("*.log")
        flip(log)
    assert [(row["object"], row["worker"], row["repaired"]) for row in problems(pair)] == [
        ("catalog", None, 1),
        ("index", 1, 1),
    ]
    pair.restart_server()
    assert_whole_on(pair, 1)


def test_a_small_object_in_a_damaged_table_is_repaired_and_the_table_listed(pair, tmp_path):
    pair.query("DROP MATRIX A; CREATE MATRIX B AS rand(80, 80);")
    pair.workers[1].kill()
    pair.start(1)  # which turns its log into a table
    flip(max((tmp_path / "w1/blocks").glob("*.sst"), key=lambda path: path.stat().st_size))
    table, block = problems(pair)
    assert (block["matrix"], block["worker"], block["repaired"]) == ("B", 1, 1)
    assert (table["object"], table["worker"], table["repaired"]) == ("index", 1, 0)
    assert "give it an empty folder" in table["problem"]


def test_a_database_of_format_1_is_checked(cuboid, tmp_path):
    shutil.copytree(ROOT / "tests/data/format1/database", tmp_path / "db")
    [blob] = tmp_path.rglob("*.blob")
    shell = cuboid.shell("--data", "db", *SMALL)
    assert shell.query(CHECK)[0].rows == []
    flip(blob)
    [row] = shell.query(CHECK)[0].records
    assert (row["worker"], row["object"][:5]) == (0, "block")


def test_a_frozen_worker_does_not_hold_up_a_timeout(cuboid):
    cluster = Cluster(cuboid, 1, timeout=20)
    cluster.query(STORE)
    cluster.workers[0].popen.send_signal(signal.SIGSTOP)
    assert "timeout" in cluster.error("SET timeout = 0.2;" + CHECK)


def test_a_temporary_database_has_nothing_to_check_and_the_words_are_names(cuboid):
    outcome = cuboid.run(
        f"CREATE MATRIX check AS 2; LET database = 3; {CHECK} SELECT check * database AS check;"
    )
    assert [table.rows for table in outcome.results] == [[], [[6]]]
    assert "nothing to check" in outcome.stderr
