"""What every catalog must do. A subclass gives `make_cluster`, whose `restart_server` is a kill."""

import itertools
import time

import pytest


def names(cluster):
    return set(cluster.show("MATRICES", "name"))


def value(cluster, expression):
    return cluster.query(f"SELECT {expression} AS x;")[0].rows[0][0]


def procedure(number, padding):
    body = f"LET r = {number}; /* {'x' * padding} */ LET r = r + 0.5;"
    return f"CREATE OR REPLACE PROCEDURE p() RETURNS (r) AS BEGIN {body} END;"


def storing(count, number):
    """One transaction that makes M0, M1 and so on, each with that sum."""
    statements = (f"CREATE OR REPLACE MATRIX M{n} AS [[{number}]];" for n in range(count))
    return f"BEGIN; {' '.join(statements)} COMMIT;"


def sums(cluster, count):
    script = "".join(f"SELECT sum(M{n}) AS x;" for n in range(count))
    return {result.rows[0][0] for result in cluster.query(script)}


class CatalogSuite:
    @pytest.fixture
    def cluster(self, make_cluster):
        return make_cluster(1)

    def test_what_was_stored_replaced_and_dropped_stays_so(self, cluster):
        cluster.query(
            "CREATE MATRIX A AS [[1, 2]]; CREATE MATRIX AB AS A * 2; CREATE MATRIX B AS A * 3;"
            "CREATE OR REPLACE MATRIX B AS B * 10; DROP MATRIX A;"
        )
        cluster.restart_server()
        assert names(cluster) == {"AB", "B"}
        assert (value(cluster, "sum(AB)"), value(cluster, "sum(B)")) == (6, 90)

    def test_old_versions_stay_until_they_expire(self, cluster):
        updates = "".join(f"UPDATE A SET value = {n};" for n in range(2, 81))
        cluster.query("CREATE MATRIX A AS [[1]]; ALTER MATRIX A SET (history = 70);" + updates)
        cluster.query("ALTER MATRIX A RENAME TO B;")
        for first in 10, 78:
            cluster.restart_server()
            assert cluster.show("VERSIONS B", "version") == list(range(first, 81))
            assert value(cluster, f"sum(B AT (VERSION => {first}))") == first
            cluster.query("ALTER MATRIX B SET (history = 2);")

    def test_a_table_stays_with_its_columns_and_its_history(self, cluster):
        cluster.query(
            "CREATE TABLE t (n integer, word text); ALTER TABLE t SET (history = 1);"
            "INSERT INTO t VALUES (1, 'one'); INSERT INTO t (n) VALUES (2);"
        )
        cluster.restart_server()
        now, before = cluster.query("SELECT t; SELECT t AT (VERSION => 2);")
        assert now.records == [{"n": 1, "word": "one"}, {"n": 2, "word": None}]
        assert before.rows == [[1, "one"]]

    def test_names_that_look_like_its_own_keys_stay_apart(self, cluster):
        odd = ["epoch", "a", "a/", "a/1000000001", "../leader", "ÿ", "aÿ1", "n" * 5000]
        cluster.query("".join(f'CREATE MATRIX "{name}" AS [[{n}]];' for n, name in enumerate(odd)))
        cluster.query('DROP MATRIX "a";')
        cluster.restart_server()
        assert names(cluster) == set(odd) - {"a"}
        for name in names(cluster):
            assert value(cluster, f'sum("{name}")') == odd.index(name)

    def test_a_transaction_of_hundreds_of_matrices(self, cluster):
        cluster.query(storing(300, 7))
        cluster.restart_server()
        assert sums(cluster, 300) == {7}
        cluster.query(f"BEGIN; {''.join(f'DROP MATRIX M{n};' for n in range(1, 300))} COMMIT;")
        cluster.restart_server()
        assert names(cluster) == {"M0"}

    def test_a_procedure_of_megabytes_and_then_a_shorter_one(self, cluster):
        for number, padding in enumerate([3_000_000, 600_000, 0]):
            cluster.query(procedure(number, padding))
            cluster.restart_server()
            assert value(cluster, "p()") == number + 0.5
        cluster.query(procedure(9, 3_000_000) + "DROP PROCEDURE p;")
        cluster.restart_server()
        assert "p" not in cluster.show("PROCEDURES", "name")

    def test_workers_keep_their_numbers_and_a_drained_one_stays_away(self, cuboid, make_cluster):
        cluster = make_cluster(2)
        cluster.query("SET block_size = 2; CREATE MATRIX A AS ones(8, 8);")
        drained = cuboid.command("worker", "--drain", "--data", "w0", "--join", cluster.join)
        assert drained.status == 0, drained.stderr
        assert cluster.workers[0].popen.wait(1) == 0  # else it would join again
        cluster.restart_server()
        cluster.start(2)
        cluster.await_states("drained", "up", "up")
        assert value(cluster, "sum(A)") == 64

    def test_a_kill_among_commits_tears_none_and_loses_none(self, cluster, rng):
        cluster.query(storing(3, 0))
        numbers = itertools.count(1)
        for _ in range(5):
            shell = cluster.shell()
            acknowledged = next(numbers)
            shell.query(storing(3, acknowledged))
            batch = list(itertools.islice(numbers, 100))
            shell.send("".join(f"{storing(3, n)} SELECT {n} AS n;" for n in batch))
            time.sleep(rng.uniform(0, 0.2))
            cluster.restart_server()
            if results := shell.close().results:
                acknowledged = results[-1].rows[0][0]
            assert sums(cluster, 3) in ({acknowledged}, {acknowledged + 1})
