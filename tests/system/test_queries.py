"""Queries on real ratings, and on matrices that are too large to hold."""

import numpy as np
import pandas as pd
import pytest

FACTORS = """
    LET W = label(rand(nrow(V), 8, seed => 1), rows => V);
    LET H = label(rand(8, ncol(V), seed => 2), cols => V);
"""


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])
def test_the_ten_best_unseen_films(cuboid, shared_data, flags):
    [path] = (shared_data / "movietweetings").glob("*.dat*")
    w, h, one, everyone, plan = cuboid.query(
        f"""
        CREATE MATRIX V FROM $path; {FACTORS} SELECT W; SELECT H;
        SELECT col, value FROM topk(W @ H, 10, exclude => V) WHERE row = 42 ORDER BY value DESC;
        SELECT row, col FROM topk(W @ H, 10, exclude => V) ORDER BY row, value DESC;
        EXPLAIN ANALYZE LET best = topk(W @ H, 10, exclude => V);
        """,
        *("--param", f"path={path}", "--memory", "100MB", *flags),
    )
    ratings = pd.read_csv(path, sep="::", engine="python", header=None, dtype={1: str})

    def best(user):
        scores = pd.Series(w.values[w.row_labels.index(user)] @ h.values, h.col_labels)
        return scores.drop(ratings[1][ratings[0] == user]).nlargest(10)

    assert one.column("col") == list(best(42).index)
    np.testing.assert_allclose(one.column("value"), best(42), rtol=1e-12)
    assert len(everyone.rows) == 10 * 16554
    for n in range(0, 16554, 331):
        user = w.row_labels[n]
        assert everyone.rows[10 * n : 10 * n + 10] == [[user, film] for film in best(user).index]
    # W @ H has 1.4 GB, so any stage that wrote it would have had to spill.
    assert [stage["expression"] for stage in plan["stages"]] == [
        "topk(W @ H, 10, exclude => V)",
    ]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM topk(W @ H, 10, exclude => V)",
        "SELECT row, max(value) FROM W @ H GROUP BY row LIMIT 1",
        "SELECT count(*) FROM W @ H WHERE value > 4.5",
        "SELECT * FROM W @ H ORDER BY value DESC LIMIT 3",
    ],
)
def test_a_product_under_a_query_is_never_stored(cuboid, query):
    """It would take 160 MB."""
    result, workers = cuboid.query(
        f"LET V = rand(5000, 4000, seed => 3, density => 0.001); {FACTORS} {query}; SHOW WORKERS;",
        *("--memory", "40MB", "--threads", 2),
    )
    assert result.rows
    assert workers.column("spilled_bytes") == [0]


@pytest.mark.parametrize(
    ("query", "cells"),
    [
        ("SELECT * FROM topk(W @ H, 10, exclude => V) WHERE row = 42", 4000),
        ("SELECT * FROM topk(W @ H, 10) WHERE row IN (7, 4999) AND col > 10", 2 * 4000),
        ("SELECT * FROM W @ H WHERE row = 42 AND col BETWEEN 5 AND 9", 5),
        ("SELECT * FROM W @ H LIMIT 7", 7),
        ("SELECT sum((V - W @ H) ^ 2, mask => observed(V))", 21000),
        ("LET kept = keep(W @ H + 1, cells => V)", 21000),
    ],
)
def test_only_the_cells_that_matter_are_multiplied(cuboid, query, cells):
    [plan] = cuboid.query(
        f"LET V = rand(5000, 4000, seed => 3, density => 0.001); {FACTORS} EXPLAIN ANALYZE {query};"
    )
    assert 0 < plan["actual"]["flops"] <= 2 * 8 * cells * 1.01


def test_a_huge_matrix_with_a_few_cells_is_instant(cuboid):
    far = 4 * 10**9 - 1
    results = cuboid.query(
        f"""
        SET timeout = 20;
        CREATE MATRIX A AS zeros(4e9, 4e9);
        INSERT INTO A VALUES (5, 5, 1), (5, {far}, 2), ({far}, 0, 3), (7, 7, 4);
        DELETE FROM A WHERE row = 7; UPDATE A SET value = -value WHERE row > 6;
        SELECT row, col, value FROM topk(A, 1) WHERE row >= 5;
        SELECT row, sum(value) FROM A GROUP BY row;
        SELECT row, col, value FROM take(A, rows => [[-1, 5]]);
        """
    )
    assert [result.rows for result in results] == [
        [[5, far, 2], [far, 0, -3]],
        [[5, 3], [far, -3]],
        [[0, 0, -3], [1, 5, 1], [1, far, 2]],
    ]


def test_sorting_and_grouping_more_than_fits_in_memory(cuboid, tmp_path):
    values = np.random.default_rng(1).integers(0, 200_000, (700, 600)).astype(float)
    np.save(tmp_path / "a.npy", values)
    cuboid.query(
        """
        CREATE MATRIX A FROM 'a.npy';
        COPY (SELECT row, col, value FROM A ORDER BY value DESC) TO 'sorted.csv';
        COPY (SELECT value, count(*) AS n, max(col) AS col FROM A GROUP BY value) TO 'groups.csv';
        """
    )
    cells = pd.DataFrame(values).stack().rename_axis(["row", "col"]).reset_index(name="value")
    expected = cells.sort_values("value", ascending=False, kind="stable")
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "sorted.csv"), expected)
    expected = cells.groupby("value")["col"].agg(["size", "max"]).reset_index()
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "groups.csv"), expected)


def test_an_id_from_the_command_line_takes_the_type_of_its_axis(cuboid):
    [result] = cuboid.query(
        """
        LET A = zeros(0, 0); INSERT INTO A VALUES ('007', 9007199254740993, 1);
        INSERT INTO A VALUES ($user, $film, 2);
        SELECT * FROM A WHERE row = $user AND col = $film;
        """,
        *("--param", "user=1000000000000000000", "--param", "film=9007199254740993"),
    )
    assert result.rows == [["1000000000000000000", 9007199254740993, 2, 1, 0]]


def test_a_join_that_matches_nothing_says_so(cuboid, tmp_path):
    (tmp_path / "names.csv").write_text("id,name\n00,zero\n01,one\n")
    outcome = cuboid.run("SELECT * FROM eye(2) JOIN 'names.csv' AS m ON row = m.id;")
    assert outcome.results[0].rows == []
    assert "warning: no row of m matched" in outcome.stderr


@pytest.mark.parametrize("word", ["", "NA", "N/A", "#N/A", "NULL", "None", "nan", "<NA>", "\\N"])
def test_what_is_missing_in_a_matrix_is_missing_in_a_table(cuboid, tmp_path, word):
    (tmp_path / "m.csv").write_text(f"id,n,x\n0,9,9.5\n1,{word},{word}\n2,12,12.5\n")
    table, matrix = cuboid.query(
        """
        SELECT min(m.n), max(m.x), sum(m.n), count(m.x) FROM eye(3) JOIN 'm.csv' AS m ON row = m.id;
        CREATE MATRIX M FROM 'm.csv' WITH (columns = 'n'); SELECT isnan(M);
        """
    )
    assert table.rows == [[9, 12.5, 21, 2]]
    assert matrix.values.tolist() == [[0], [1], [0]]


def test_a_nan_in_a_parquet_table_is_missing(cuboid):
    [result] = cuboid.query(
        """
        COPY (SELECT col AS id, value AS x FROM [[9, 0/0, 12]]) TO 'm.parquet';
        SELECT min(m.x), count(m.x) FROM eye(3) JOIN 'm.parquet' AS m ON row = m.id;
        """
    )
    assert result.rows == [[9, 2]]


def test_keep_says_so_if_no_id_is_on_the_axis(cuboid):
    def log(ids):
        return cuboid.run(f"SELECT keep(eye(2), rows => (SELECT value FROM {ids}));").stderr

    assert "have none of the ids given to keep, such as 7" in log("[[7]]")
    assert "warning" not in log("[[7, 1]]") + log("zeros(0, 0)")


@pytest.mark.parametrize("setting", ["", "SET optimizer = off;"], ids=["on", "off"])
def test_an_earlier_condition_guards_a_cast(cuboid, setting):
    results = cuboid.query(
        f"""{setting}
        CREATE TABLE g AS SELECT CASE WHEN row % 1000 = 0 THEN 'x' ELSE row::text END AS id
        FROM ones(300000, 1);
        SELECT count(*) FROM g WHERE id NOT LIKE 'x%' AND id::integer < 5;
        WITH clean AS (SELECT id::integer n FROM g WHERE id <> 'x')
        SELECT count(*) FROM clean WHERE n < 5;
        """
    )
    assert [result.rows for result in results] == [[[4]], [[4]]]


def nested(pattern, innermost, depth):
    for _ in range(depth):
        innermost = pattern.format(innermost)
    return innermost + ";"


def test_deep_queries_end(cuboid):
    groups = nested("SELECT row, sum(value) value FROM ({}) GROUP BY 1", "SELECT * FROM eye(2)", 30)
    assert "nested at most 16 deep" in cuboid.error(groups)
    failing = nested("SELECT col FROM eye(9) WHERE col IN ({})", "SELECT s::integer FROM t", 20)
    assert "cannot convert 'x'" in cuboid.error(f"CREATE TABLE t AS SELECT 'x' s; {failing}")
    doubled = "".join(f", a{n + 1} AS (SELECT x.r FROM a{n} x, a{n} y)" for n in range(40))
    assert "unfolds" in cuboid.error(f"WITH a0 AS (SELECT 1 r){doubled} SELECT * FROM a40;")
