"""Labels are found through an index, read by the page, and appended to."""

import shutil

import numpy as np
import pytest
import scipy.sparse

import cuboiddb
from tests.cluster import Cluster
from tests.harness import ROOT, SMALL

LENGTH = 400_000


def connect(server):
    return cuboiddb.connect(server.address, on_notice=lambda _: None)


def total(db, column):
    return sum(db.query("SHOW WORKERS").column(column))


def make_ids(rng, count, kind):
    numbers = rng.permutation(np.unique(rng.integers(-(2**52), 2**52, count + 10)))[:count].tolist()
    ids = numbers if "integers" in kind else [f"{number:x}" for number in numbers]
    return sorted(ids) if "ascending" in kind else ids


def spelled(label):
    return f"'{label}'" if isinstance(label, str) else f"LABEL {label}"


def diagonal(count):
    """Each cell is its position, from 1."""
    return scipy.sparse.diags_array(np.arange(1.0, count + 1)).tocsr()


@pytest.mark.parametrize("kind", ["strings", "ascending strings", "integers"])
def test_a_look_up_reads_a_few_pages(cuboid, rng, kind):
    ids = make_ids(rng, LENGTH, kind)
    # The cache is too small to matter, and all that the one worker sends goes to the coordinator.
    server = cuboid.server("db", "--workers", 1, "--threads", 1, "--memory", "32MB")
    db = connect(server)
    db.put("V", diagonal(LENGTH), row_labels=ids, col_labels=ids)
    places = iter(rng.permutation(LENGTH).tolist())

    def ask(sql, **parameters):
        before = total(db, "sent_bytes")
        rows = db.query(sql, **parameters).rows
        # Two pages of up to 140 kB for each of four labels. An axis takes over 3 MB.
        assert total(db, "sent_bytes") - before < 1_200_000, sql
        return sorted(map(tuple, rows))

    def cells(*positions):
        return sorted((ids[at], ids[at], at + 1) for at in positions)

    select = "SELECT row, col, value FROM"
    for source in [
        "V[{0}, :]",
        "V[:, {0}]",
        "V WHERE row = $a",
        "V WHERE $a = col AND value > 0",
        "V WHERE row IN ($a, $a, NULL) AND col = $a",
        "V WHERE row IN ($a, $b) AND row <> $b",
        "take(V, rows => position(V, $a))",
    ]:
        a, b = next(places), next(places)
        assert ask(f"{select} {source.format(spelled(ids[a]))}", a=ids[a], b=ids[b]) == cells(a)
    for source in [
        "V[[{0}, {1}], :]",
        "V WHERE row = $a OR row = $b",
        "V WHERE (row = $a AND col = $a) OR (row = $b AND col = $b) OR (row = $a AND col = $b)",
        "align(V, rows => V[[{1}, {0}], :])",
    ]:
        a, b = next(places), next(places)
        sql = f"{select} {source.format(spelled(ids[a]), spelled(ids[b]))}"
        assert ask(sql, a=ids[a], b=ids[b]) == cells(a, b)
    absent = "nobody" if "strings" in kind else 0.5
    assert ask(f"{select} V WHERE row = $a", a=absent) == []

    a, b = next(places), next(places)
    before = total(db, "sent_bytes")
    db.execute("UPDATE V SET value = 0.5 WHERE row = $a", a=ids[a])
    db.execute("DELETE FROM V WHERE row = $b AND col = $b", b=ids[b])
    shown = cuboid.command("--connect", server.address, stdin=f"SELECT V[{spelled(ids[5])}, :];")
    assert str(ids[5])[:8] in shown.stdout
    with pytest.raises(cuboiddb.ShapeError, match="position 0 is"):
        db.execute("SELECT V[0:2, :] + V[1:3, :]")
    assert total(db, "sent_bytes") - before < 2_000_000
    assert ask(f"{select} V WHERE row IN ($a, $b)", a=ids[a], b=ids[b]) == [(ids[a], ids[a], 0.5)]


@pytest.mark.parametrize("kind", ["strings", "ascending integers"])
def test_appended_labels_equal_those_that_came_at_once(cuboid, rng, kind):
    ids = make_ids(rng, 9000, kind)
    server = cuboid.server("db", *SMALL)
    db = connect(server)
    db.put("V", scipy.sparse.csr_array(np.ones((3000, 1))), row_labels=ids[:3000])
    count = 3000
    for more in [1] * 60 + [13, 200, 7, 500, 1, 1, 300, 2500, 1, 40, 1000, 1]:
        triplets = ", ".join(f"({label!r}, 0, 1)" for label in ids[count : count + more])
        db.execute(f"INSERT INTO V VALUES {triplets}, ({ids[rng.integers(count)]!r}, 0, 1)")
        count += more
        db.let("Same", np.ones((count, 1)), row_labels=ids[:count])
        at = int(rng.integers(count))
        sql = "SELECT aligned(V, Same), position(V, $id), position(V, $last)"
        assert list(db.query(sql, id=ids[at], last=ids[count - 1]).rows[0]) == [1, at, count - 1]
    db.execute("BACKUP TO $path", path=str(cuboid.cwd / "backup"))
    server.kill()
    check = "SELECT V; SELECT aligned(V, vstack(V[:10, :], V[10:20, :], V[20:, :]));"
    for sql, flags in [(check, ["--data", "db"]), (f"RESTORE FROM 'backup'; {check}", [])]:
        matrix, same = cuboid.query(sql, *flags)
        assert matrix.row_labels == ids[:count]
        assert same.rows == [[1]]


def test_a_new_label_writes_none_of_the_old(cuboid, rng):
    ids = make_ids(rng, LENGTH, "strings")
    db = connect(cuboid.server("db", "--workers", 1, "--threads", 1))
    db.put("V", diagonal(LENGTH), row_labels=ids)
    db.execute("LET Before = V")  # so that nothing is given back
    before = total(db, "used_bytes")
    for n in range(200):
        db.execute("INSERT INTO V VALUES ($id, 0, 1)", id=f"{n * 7919:x} is new")
    assert total(db, "used_bytes") - before < 200_000


def test_a_backup_keeps_a_long_axis(cuboid, rng):
    rows, cols = make_ids(rng, 140_000, "strings"), make_ids(rng, 140_000, "integers")
    db = connect(cuboid.server("db", *SMALL))
    db.put("V", diagonal(140_000), row_labels=rows, col_labels=cols)
    db.execute("BACKUP TO $path", path=str(cuboid.cwd / "backup"))
    column, row = cuboid.query("RESTORE FROM 'backup'; SELECT V[:, 0:1]; SELECT V[0:1, :];")
    assert (column.row_labels, row.col_labels) == (rows, cols)


def test_pages_outlast_workers(cuboid, rng):
    ids = make_ids(rng, 60_000, "strings")
    cluster = Cluster(cuboid, 3, "--replicas", 2, timeout=0.5)
    db = connect(cluster.server)
    db.put("V", diagonal(50_000), row_labels=ids[:50_000])
    for first in (50_000, 59_000):
        triplets = ", ".join(f"('{label}', 0, 1)" for label in ids[first : first + 9000])
        db.execute(f"INSERT INTO V VALUES {triplets}")
    assert cuboid.command("worker", "--drain", "--data", "w0", "--join", cluster.join).status == 0
    cluster.await_replicas(2)
    cluster.workers[1].kill()
    cluster.restart_server()
    labels, last = cluster.query(f"SELECT V[:, 0:1]; SELECT position(V, '{ids[-1]}');")
    assert labels.row_labels == ids
    assert last.rows == [[59_999]]


def test_labels_of_format_1_meet_those_of_format_2(cuboid, tmp_path):
    shutil.copytree(ROOT / "tests/data/format1/database", tmp_path / "db")
    server = cuboid.server("db", *SMALL)
    shell = cuboid.shell("--connect", server.address)
    shell.query("LET Old = Labelled; CREATE MATRIX New AS zeros(0, 0);")
    shell.query("INSERT INTO New VALUES ('ann', 30, 1), ('bob', -7, 1), ('zoë', 30, 1);")
    check = (
        "SELECT sum(Old + New + Labelled), position(Old, 'zoë'), aligned(Old, New[[1, 0, 2], :]);"
    )
    assert shell.query(check)[0].rows == [[18, 2, 0]]
    server.read_log_until("rewrote Labelled in format 2")
    assert shell.query(check)[0].rows == [[18, 2, 0]]
