"""The engine behind queries: when it is loaded, what it can reach, and the memory that it takes."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.harness import SANITIZED
from tools.processes import peak_resident_bytes


def has_plug_in(shell):
    return "duckdb" in Path(f"/proc/{shell.popen.pid}/maps").read_text()


def test_only_a_from_loads_the_plug_in(cuboid):
    shell = cuboid.shell()
    shell.query(
        """
        CREATE MATRIX V AS zeros(0, 0); INSERT INTO V VALUES ('a', 1, 2), ('b', 1, 3);
        UPDATE V SET value = value + 1 WHERE row = 'a' AND value > 0;
        WITH G AS (V @ V.T) SELECT sum(G), (SELECT 1), 'a' LIKE 'b';
        CREATE TABLE t (id integer, day date); INSERT INTO t VALUES (1, '2024-01-31');
        """
    )
    assert not has_plug_in(shell)
    shell.query("SELECT * FROM V;")
    assert has_plug_in(shell)


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM read_text('secret.txt')",
        "SELECT * FROM duckdb_settings()",
        "SELECT * FROM input(16777216)",
        "SELECT * FROM information_schema.tables",
        "SELECT current_setting('temp_directory') FROM eye(1)",
        "SELECT getenv(CAST(row AS text)) FROM eye(1)",
        "SELECT kernel_BIGINT(row) FROM eye(1)",
        'SELECT "lower(current_user), lower"(CAST(row AS text)) FROM eye(1)',
        'SELECT CAST(row AS "text), version(") FROM eye(1)',
        "SET memory_limit = '1TB'",
        "PRAGMA version",
        "ATTACH 'other.db'",
    ],
)
def test_no_statement_reaches_the_engine(cuboid, tmp_path, statement):
    (tmp_path / "secret.txt").write_text("s3cr3t")
    outcome = cuboid.run(statement + ";")
    assert outcome.status == 1
    assert outcome.stdout == ""
    assert "the query failed" not in outcome.stderr  # which is how the engine's refusals begin


LIKE_SQL = ["'", '"', "x'); DROP TABLE t; --", "' OR '1'='1", "$1", "?", "{0}", "/*", "\\", "f1_0"]


@pytest.mark.parametrize("setting", ["", "SET optimizer = off;"], ids=["on", "off"])
def test_text_that_looks_like_sql_stays_text(cuboid, tmp_path, setting):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        rows = [[text, "c", n] for n, text in enumerate(LIKE_SQL)]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([["row", "col", "value"], *rows])
    sql, flags = f"{setting} CREATE MATRIX A FROM 'a.csv';", []
    for n, text in enumerate(LIKE_SQL):
        name, string = '"' + text.replace('"', '""') + '"', "'" + text.replace("'", "''") + "'"
        flags += ["--param", f"p{n}={text}"]
        sql += f"""
            CREATE TABLE {name} AS SELECT row AS {name} FROM A;
            SELECT {name}.{name}, value, lower($p{n}) AS p FROM A JOIN {name} ON row = {name}.{name}
            WHERE row IN ({string}, 'other') AND {name} LIKE $p{n};"""
    results = cuboid.query(sql, *flags)
    assert [result.columns[0] for result in results] == LIKE_SQL
    assert [result.rows for result in results] == [
        [[text, n, text.lower()]] for n, text in enumerate(LIKE_SQL)
    ]


BUDGET_MB = 40
BEYOND_BUDGET_MB = 260  # the engine's least, its code, and what any process has
ROWS, COLS = 4200, 4000  # 403 MB as triplets
CELLS = ROWS * COLS
# Each of 0 to CELLS - 1 once, scattered.
SHUFFLED = f"LET A = (reshape(arange({CELLS}), {ROWS}, {COLS}) * 1000003) % {CELLS};"


def place_of(value):
    return list(divmod(value * pow(1000003, -1, CELLS) % CELLS, COLS))


LARGE = {
    "sort": (
        f"SELECT row, col FROM A ORDER BY value + 0 * col DESC OFFSET {CELLS - 2}",
        [place_of(1), place_of(0)],
    ),
    "group": (
        """SELECT count(*), min(n), max(n) FROM
           (SELECT count(*) n, max(row), min(col) FROM A GROUP BY floor(value / 2))""",
        [[CELLS // 2, 2, 2]],
    ),
    "join": (
        "SELECT count(*), sum(a.row - b.row) FROM A a JOIN A b ON a.value = b.value + 1",
        [[CELLS - 1, place_of(CELLS - 1)[0]]],
    ),
    "window": (
        """SELECT count(*) FROM (SELECT value, rank() OVER (ORDER BY value) r, row, col FROM A)
           WHERE r = value + 1 AND row + col >= 0""",
        [[CELLS]],
    ),
}


@pytest.mark.parametrize("name", LARGE)
def test_ten_times_the_budget_passes_through_it(cuboid, tmp_path, name):
    query, expected = LARGE[name]
    shell = cuboid.shell("--data", "db", "--memory", f"{BUDGET_MB}MB", "--threads", 2)
    [result] = shell.query(f"{SHUFFLED} {query};")
    assert result.rows == expected
    if not SANITIZED:  # which keep shadows of all memory
        assert peak_resident_bytes(shell.popen.pid) < (BUDGET_MB + BEYOND_BUDGET_MB) * 1e6
    assert [path for path in (tmp_path / "db/transfers").rglob("*") if path.is_file()] == []


def test_many_large_queries_share_a_small_budget(cuboid, rng, tmp_path):
    values = rng.integers(0, 10**6, (1000, 1000)).astype(float)
    np.save(tmp_path / "a.npy", values)
    server = cuboid.server("db", "--memory", "40MB", "--threads", 8)
    shells = [cuboid.shell("--connect", server.address) for _ in range(8)]
    shells[0].query("CREATE MATRIX A FROM 'a.npy';")
    query = "SELECT count(*), sum(n * n) FROM (SELECT count(*) n FROM A GROUP BY value);"
    counts = np.unique_counts(values).counts
    with ThreadPoolExecutor(len(shells)) as pool:
        for [result] in pool.map(lambda shell: shell.query(query), shells):
            assert result.rows == [[len(counts), (counts**2).sum()]]


def test_long_texts_stream_within_the_budget(cuboid):
    shell = cuboid.shell("--data", "db", "--memory", "256MB", "--threads", 2)
    [result] = shell.query(
        """
        CREATE TABLE t AS SELECT lpad(CAST(row AS text), 4000, 'x') AS s FROM ones(200000, 1);
        SELECT sum(length(s)) FROM t;
        """
    )
    assert result.rows == [[800_000_000]]
    if not SANITIZED:
        assert peak_resident_bytes(shell.popen.pid) < (256 + BEYOND_BUDGET_MB) * 1e6
