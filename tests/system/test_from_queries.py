"""Matrices, labels and cells from queries, on workers, against pandas and SciPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tests.harness import SANITIZED, SMALL, Cuboid, Process
from tools.processes import peak_resident_bytes


@pytest.fixture
def events(tmp_path: Path) -> pd.DataFrame:
    """With repeated pairs, ids of all sizes, and text that looks like integers."""
    rng = np.random.default_rng(1)
    count = 60_000
    users = np.r_[np.arange(-50, 300), rng.integers(-(2**63), 2**63 - 1, 150)]
    frame = pd.DataFrame(
        {
            "user": rng.choice(users, count),
            "item": rng.choice([f"{n:0{n % 12}}" for n in range(400)], count),
            "stars": rng.integers(0, 11, count) / 2,
            "time": rng.permutation(count),
        }
    )
    frame.to_parquet(tmp_path / "events.parquet")
    return frame


@pytest.fixture
def shell(cuboid: Cuboid) -> Process:
    server = cuboid.server("db", "--workers", 3, "--replicas", 2, *SMALL)
    connection: Process = cuboid.shell("--connect", server.address)
    connection.query("SET block_size = 128;")
    return connection


def frame_of(shell: Process, matrix: str) -> pd.DataFrame:
    """With NaN where there is no cell."""
    [cells] = shell.query(f"SELECT CASE WHEN observed({matrix}) THEN {matrix} END;")
    return pd.DataFrame(cells.values, cells.row_labels, cells.col_labels)


def pivoted(events: pd.DataFrame, how: str) -> pd.DataFrame:
    return events.groupby(["user", "item"])["stars"].agg(how).unstack()


def assert_same(actual: pd.DataFrame, expected: pd.DataFrame) -> None:
    assert list(actual.index) == list(expected.index)
    assert list(actual.columns) == list(expected.columns)
    np.testing.assert_array_equal(actual.to_numpy(), expected.to_numpy())


def test_a_query_makes_what_its_file_would(shell: Process, events: pd.DataFrame) -> None:
    sums = "SELECT user, item, sum(stars) AS stars FROM 'events.parquet' GROUP BY 1, 2"
    shell.query(f"""
        CREATE MATRIX M AS {sums};
        COPY ({sums}) TO 'sums.csv';
        CREATE MATRIX F FROM 'sums.csv' WITH (row = 'user', col = 'item', value = 'stars');
    """)
    assert_same(frame_of(shell, "M"), pivoted(events, "sum"))
    assert_same(frame_of(shell, "F"), frame_of(shell, "M"))


def test_a_split_by_time_lines_up(shell: Process, events: pd.DataFrame) -> None:
    split = """matrix(SELECT user, item, max(stars) FILTER (WHERE time {} 500)
                      FROM 'events.parquet' GROUP BY 1, 2)"""
    shell.query(f"LET early = {split.format('<')}; LET late = {split.format('>=')};")
    whole = pivoted(events, "max")
    for name, part in ("early", events[events.time < 500]), ("late", events[events.time >= 500]):
        assert_same(frame_of(shell, name), pivoted(part, "max").reindex_like(whole))


def test_the_later_of_two_inserted_cells_counts(shell: Process, events: pd.DataFrame) -> None:
    insert = "INSERT INTO M (col, row, value) SELECT item, user, stars FROM 'events.parquet'"
    shell.query(f"""
        CREATE MATRIX M AS zeros(0, 0);
        {insert} WHERE time < 300;
        {insert} WHERE time >= 300 ORDER BY time DESC;
    """)
    late = events[events.time >= 300].sort_values("time", ascending=False)
    expected = pivoted(pd.concat([events[events.time < 300], late]), "last")
    assert_same(frame_of(shell, "M").sort_index().sort_index(axis=1), expected)


def test_queries_select_by_label(shell: Process, events: pd.DataFrame) -> None:
    shell.query("""
        LET M = matrix(SELECT user, item, max(stars) FROM 'events.parquet'
                       WHERE time < 900 GROUP BY 1, 2);
        LET kept = keep(M, (SELECT user FROM 'events.parquet' WHERE time BETWEEN 800 AND 1200),
                           (SELECT item FROM 'events.parquet' WHERE item LIKE '0%'));
        LET taken = take(M, cols => (SELECT item FROM 'events.parquet' WHERE time < 900
                                     GROUP BY item ORDER BY min(time) DESC));
        LET wider = align(M, rows => (SELECT DISTINCT user FROM 'events.parquet' ORDER BY 1 DESC));
    """)
    early = events[events.time < 900]
    m = pivoted(early, "max")
    users = events.user[events.time.between(800, 1200)]
    assert_same(frame_of(shell, "kept"), m.loc[m.index.isin(users), m.columns.str.startswith("0")])
    order = early.groupby("item")["time"].min().sort_values(ascending=False).index
    assert_same(frame_of(shell, "taken"), m[order])
    assert_same(frame_of(shell, "wider"), m.reindex(np.unique(events.user)[::-1]))


@pytest.mark.parametrize("members", [5, 500])
@pytest.mark.parametrize("first", [0, 1])
def test_in_tests_each_cell(cuboid: Cuboid, members: int, first: int) -> None:
    rng = np.random.default_rng(2)
    dense = rng.integers(0, 600, (300, 200)) * (rng.random((300, 200)) < 0.2) / 10
    dense[0, 0] = np.nan
    among = f"IN (SELECT (value + {first}) / 10 FROM arange({members}))"
    results = cuboid.compute(
        f"LET X = D {among}; LET Y = S {among}; LET Z = CAST(S AS float32) {among};",
        "X Y Z",
        D=dense,
        S=sp.csr_array(dense),
    )
    for result in results:
        np.testing.assert_array_equal(result, np.isin(dense, (np.arange(members) + first) / 10))


def test_a_large_result_passes_through_a_small_budget(cuboid: Cuboid, tmp_path: Path) -> None:
    budget_mb, beyond_budget_mb, side = 30, 250, 3000  # the cells take 216 MB as they are sorted
    shell = cuboid.shell("--memory", f"{budget_mb}MB", "--threads", 2)
    shell.query(f"""
        CREATE MATRIX M AS SELECT col * 7 % {side}, row, row - col FROM ones({side}, {side});
        COPY (unlabel(M)) TO 'm.npz';
    """)
    if not SANITIZED:  # which keep shadows of all memory
        assert peak_resident_bytes(shell.popen.pid) < (budget_mb + beyond_budget_mb) * 1e6
    positions = np.arange(side)
    matrix = sp.load_npz(tmp_path / "m.npz")
    assert matrix.nnz == side**2
    np.testing.assert_array_equal(
        matrix.toarray()[positions * 7 % side], positions - positions[:, None]
    )


def test_explain_runs_only_the_queries_that_a_shape_depends_on(cuboid: Cuboid) -> None:
    repeats = "SELECT 0, 0, value FROM A @ A"
    whole, part, stored = cuboid.query(f"""
        LET A = rand(30, 30);
        EXPLAIN CREATE MATRIX M AS {repeats};
        EXPLAIN LET B = keep(A, rows => (SELECT col FROM A WHERE col < 7)) @ A;
        SHOW MATRICES;
    """)
    assert whole["estimated"]["flops"] == 2 * 30**3
    assert part["estimated"]["flops"] == 2 * 7 * 30**2
    assert stored.rows == []
    assert "900 times" in cuboid.error(f"LET A = rand(30, 30); CREATE MATRIX M AS {repeats};")


def test_queries_without_from_load_no_engine(cuboid: Cuboid) -> None:
    shell = cuboid.shell()
    maps = Path(f"/proc/{shell.popen.pid}/maps")
    [answer] = shell.query("""
        LET M = matrix(SELECT 'a', 'b', (SELECT 2));
        INSERT INTO M SELECT 'c', 'b', 3;
        SELECT sum(keep(M, rows => (SELECT 'c'))), 1 IN (SELECT 1), EXISTS (SELECT 1);
    """)
    assert answer.rows == [[3, 1, 1]]
    assert "duckdb" not in maps.read_text()
    shell.query("LET n = (SELECT count(DISTINCT value) FROM M);")
    assert "duckdb" in maps.read_text()
