"""Small changes wait in a delta, and nobody can tell."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import cuboiddb
from tests.harness import SMALL, eventually

CLUSTERS = {"one": [], "replicas": ["--workers", 3, "--replicas", 2]}
# Its blocks are too large for a few edits to pay for a merge.
LARGE = "CREATE MATRIX A AS rand(1000, 1000, seed => 1);"


def connect(server):
    return cuboiddb.connect(server.address, on_notice=lambda _: None)


def cells_of(db, source):
    rows = db.query(f"SELECT row, col, value FROM {source}").rows
    return {(row, col): value for row, col, value in rows}


def spelled(cells):
    """So that NaN equals itself, and -0 differs from 0."""
    return {place: repr(float(value)) for place, value in cells.items()}


class Model:
    """A sparse matrix with string labels, as a dict."""

    def __init__(self, db, rng):
        self.rng = rng
        self.cells = {(f"u{n % 50}", f"i{n % 37}"): 1.0 + n % 5 for n in range(600)}
        triplets = ", ".join(f"('{row}', '{col}', {v})" for (row, col), v in self.cells.items())
        db.execute("SET block_size = 16; CREATE MATRIX V AS zeros(0, 0)")
        db.execute(f"INSERT INTO V VALUES {triplets}")

    def change(self, db):
        row, col = f"u{self.rng.integers(70)}", f"i{self.rng.integers(45)}"
        value = float(self.rng.choice([0.0, -0.0, math.nan, math.inf, 5e-324, 0.1, 3]))
        found = [place for place in self.cells if place[0] == row and place[1] >= col]
        where = "WHERE row = $row AND col >= $col"
        match self.rng.integers(4):
            case 0:
                db.execute(f"UPDATE V SET value = $value {where}", row=row, col=col, value=value)
                self.cells |= dict.fromkeys(found, value)
            case 1:
                db.execute(f"DELETE FROM V {where}", row=row, col=col)
                for place in found:
                    del self.cells[place]
            case _:
                db.execute("INSERT INTO V VALUES ($row, $col, $v)", row=row, col=col, v=value)
                self.cells[row, col] = value
        return row

    def check_row(self, db, row):
        wanted = {place: value for place, value in self.cells.items() if place[0] == row}
        assert spelled(cells_of(db, f"V WHERE row = '{row}'")) == spelled(wanted)

    def check(self, db):
        assert db.query("SHOW MATRICES").rows[0][5] == len(self.cells)
        assert spelled(cells_of(db, "V")) == spelled(self.cells)


@pytest.mark.parametrize("flags", CLUSTERS.values(), ids=CLUSTERS)
def test_random_changes_agree_with_a_dict_through_crashes(cuboid, flags):
    model = None
    for _ in range(3):
        server = cuboid.server("db", *flags, *SMALL)
        with connect(server) as db:
            model = model or Model(db, np.random.default_rng(1))
            model.check(db)
            for step in range(60):
                model.check_row(db, model.change(db))
                if step % 7 == 0:
                    model.check(db)
        server.kill()


def test_a_dense_matrix_grows_by_cells_that_are_not_observed(cuboid, tmp_path):
    (tmp_path / "d.csv").write_text("id,x,y\na,1,2\nb,3,4\n")
    whole, new_row, old_row = cuboid.query(
        """CREATE MATRIX D FROM 'd.csv' WITH (layout = 'grid'); BEGIN;
        INSERT INTO D VALUES ('c', 'x', 5); INSERT INTO D VALUES ('a', 'z', 6);
        DELETE FROM D WHERE row = 'b' AND col = 'y';
        SELECT D; SELECT D['c', :]; SELECT D['b', :]; COMMIT;"""
    )
    expected = np.array([[1, 2, 6], [3, np.nan, np.nan], [5, np.nan, np.nan]])
    assert_array_equal(whole.values, expected)
    assert_array_equal(new_row.values, expected[2:])
    assert_array_equal(old_row.values, expected[1:2])


def test_no_setting_of_one_reader_reaches_another(cuboid):
    with connect(cuboid.server("db", *SMALL)) as db, db.new_connection() as other:
        db.execute(LARGE + "INSERT INTO A VALUES (1, 2, 5e-324)")
        db.execute("SET flush_denormals = on; SET optimizer = off; SELECT sum(A)")
        assert other.query("SELECT A.T[2, 1]").item() == 5e-324


def written_bytes(server):
    fields = Path(f"/proc/{server.popen.pid}/io").read_text().split()
    return int(fields[fields.index("wchar:") + 1])


def test_an_insert_writes_no_block(cuboid):
    server = cuboid.server("db", *SMALL)
    with connect(server) as db:
        db.execute(LARGE)
        before = written_bytes(server)
        for n in range(40):
            db.execute("INSERT INTO A VALUES ($n, $n, 7)", n=25 * n)
        assert written_bytes(server) - before < 40 * 20_000
        assert db.query("SELECT sum(A = 7)").item() == 40


def test_a_merge_gives_space_back_and_conflicts_with_no_transaction(cuboid):
    rng = np.random.default_rng(2)
    values = scipy.sparse.random_array((30, 30), density=0.9, rng=rng).toarray()
    with connect(cuboid.server("db", *SMALL)) as db, db.new_connection() as other:
        db.put("V", scipy.sparse.csr_array(values))
        before = db.query("SHOW MATRICES").rows[0][6]
        db.execute("DELETE FROM V WHERE row < 20; BEGIN; INSERT INTO V VALUES (0, 0, 9)")
        eventually(lambda: other.query("SHOW MATRICES").rows[0][6] < before / 2)
        db.execute("COMMIT")
        values[:20] = 0
        values[0, 0] = 9
        assert_array_equal(other.get("V").toarray(), values)


def test_what_a_reader_merged_may_be_lost_with_its_worker(cuboid):
    server = cuboid.server("db", "--workers", 0)
    worker = cuboid.worker("worker", server.address, *SMALL)
    with connect(server) as db:
        db.execute(LARGE + "BEGIN; INSERT INTO A VALUES (1, 2, 7)")
        assert db.query("SELECT max(A)").item() == 7
        worker.kill()
        cuboid.worker("worker", server.address, *SMALL)
        assert db.query("SELECT max(A)").item() == 7


def test_lone_changes_wait_their_turn(cuboid):
    clients, rounds = 4, 25
    with connect(cuboid.server("db", *SMALL)) as db:
        db.execute("CREATE MATRIX V AS zeros(0, 0); INSERT INTO V VALUES ('all', 'count', 0)")

        def work(client):
            with db.new_connection() as own:
                for n in range(rounds):
                    own.execute("INSERT INTO V VALUES ($u, $i, 1)", u=f"u{client}", i=f"i{n}")
                    own.execute("UPDATE V SET value = value + 1 WHERE row = 'all'")
                own.execute("DELETE FROM V WHERE row = $u AND col = 'i0'", u=f"u{client}")

        with ThreadPoolExecutor(clients) as threads:
            list(threads.map(work, range(clients)))
        expected = {(f"u{c}", f"i{n}"): 1 for c in range(clients) for n in range(1, rounds)}
        assert cells_of(db, "V") == expected | {("all", "count"): clients * rounds}


def test_a_loop_may_change_a_variable_more_often_than_a_delta_holds(cuboid):
    cells = ", ".join(f"(i, {j}, i)" for j in range(1000))
    [total] = cuboid.query(
        f"""LET V = zeros(40, 1000);
        FOR i IN 0..39 LOOP INSERT INTO V VALUES {cells}; END LOOP; SELECT sum(V), nnz(V);"""
    )
    assert total.rows == [[1000 * sum(range(40)), 40_000]]


def test_a_changed_variable_is_stored_packed(cuboid):
    [listing] = cuboid.query(
        """SET block_size = 128; LET X = ceil(5 * rand(512, 512, seed => 1, density => 0.2));
        INSERT INTO X VALUES (0, 0, 1); CREATE MATRIX V AS X; SHOW MATRICES;"""
    )
    assert listing.column("bytes")[0] < 2 * listing.column("cells")[0]
