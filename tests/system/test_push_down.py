"""What the workers do for a query, as EXPLAIN ANALYZE counts it, and that answers stay the same."""

import itertools
import math
import os
import random

import numpy as np
import pandas as pd
import pytest

USERS, FILMS, RANK = 240, 200, 4
LOAD = f"""
CREATE MATRIX V FROM 'ratings.csv';
LET W = floor(4 * rand({USERS}, {RANK}, seed => 1)) + 0 * sum(V, axis => 1);
LET H = floor(4 * rand({RANK}, {FILMS}, seed => 2)) + 0 * sum(V, axis => 0);
"""
BY_USER = "JOIN 'users.csv' u ON row = u.id"
BY_FILM = "JOIN 'films.csv' f ON col = f.id"


@pytest.fixture
def data(tmp_path, rng):
    """Users have string ids, of which some spell integers. Films have integer ids."""
    users = [f"u{n}" if n % 3 else f"{n}" if n % 2 else f"0{n}" for n in range(USERS)]
    films = [7 * n + 3 for n in range(FILMS)]
    cells = pd.DataFrame(itertools.product(users, films), columns=["row", "col"])
    cells = cells.sample(frac=0.55, random_state=1)
    cells["value"] = rng.integers(0, 11, len(cells)) / 2

    def holed(values):
        return pd.Series(values).convert_dtypes().mask(rng.random(len(values)) < 0.05)

    def ids(known):
        """Some are missing, some are there twice, and some are nowhere else."""
        return [*known[5:], *known[10:14], known[0] * 2 + known[1]]

    tables = {
        "ratings": cells,
        "users": pd.DataFrame({"id": ids(users)}).assign(
            name=lambda t: [f"name {n}" for n in t.index],
            country=lambda t: holed(rng.choice(list("abcde"), len(t))),
            age=lambda t: holed(rng.integers(15, 80, len(t))),
            weight=lambda t: holed(rng.integers(-4, 9, len(t)) / 4),
        ),
        "films": pd.DataFrame({"id": ids(films)}).assign(
            genre=lambda t: holed(rng.choice(list("wxyz"), len(t))),
            made=lambda t: holed(rng.integers(1990, 2020, len(t))),
        ),
        "countries": pd.DataFrame({"code": list("abcdd"), "zone": [1, 1, 2, 3, 4]}),
        "numbers": pd.DataFrame(
            {"n": range(0, 90, 3), "x": np.arange(30) * 3.5 + 3, "word": ["10", "017", "x"] * 10}
        ),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return tables


def explained(cuboid, query):
    [plan] = cuboid.query(f"{LOAD} EXPLAIN ANALYZE {query};")
    return plan


def steps(query, on):
    return [f"{step['action']} {step['detail']}" for step in query["steps"] if step["on"] == on]


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT * FROM topk(W @ H, 10) {BY_USER} WHERE u.name = 'name 20'",
        f"SELECT * FROM topk(W @ H, 10) {BY_USER} AND u.name = 'name 20'",
        f"SELECT * FROM topk(W @ H, 10) LEFT {BY_USER} WHERE u.name = 'name 20'",
        "SELECT * FROM 'users.csv' u, W @ H WHERE u.name = 'name 20' AND u.id = row",
        "SELECT * FROM 'users.csv' u LEFT JOIN W @ H ON u.id = row WHERE u.name = 'name 20'",
        f"SELECT * FROM W @ H {BY_USER} JOIN 'users.csv' v ON v.name = u.name WHERE v.id = 'u25'",
        "SELECT * FROM W @ H WHERE row IN (SELECT id FROM 'users.csv' WHERE name = 'name 20')",
        """SELECT * FROM W @ H
        WHERE EXISTS (SELECT 1 FROM 'users.csv' WHERE id = row AND name = 'name 20')""",
        "SELECT * FROM W @ H JOIN 'numbers.csv' t ON row = t.n WHERE t.n = 9",
        f"WITH t AS (SELECT * FROM W @ H) SELECT * FROM t {BY_USER} WHERE u.name = 'name 20'",
        f"""SELECT * FROM (SELECT row, max(value) FROM W @ H GROUP BY row) t {BY_USER}
        WHERE u.name = 'name 20' """,
        """SELECT * FROM (SELECT row, rank() OVER (PARTITION BY row ORDER BY value) FROM W @ H) t
        WHERE row = 'u25' """,
        "SELECT * FROM (SELECT row FROM W @ H UNION SELECT row FROM V) t WHERE row = 'u25'",
        "SELECT row, max(value) FROM W @ H GROUP BY row HAVING row = 'u25'",
    ],
)
def test_one_row_of_the_product_is_computed(cuboid, data, query):
    assert explained(cuboid, query)["actual"]["flops"] == 2 * RANK * FILMS


def test_a_broad_filter_selects_nothing(cuboid, data):
    plan = explained(cuboid, f"SELECT avg(value) FROM V {BY_USER} WHERE u.age > 20")
    assert not any("take" in stage["expression"] for stage in plan["stages"])
    assert plan["queries"][-1]["actual"]["rows_read"] == USERS + len(data["users"])


@pytest.mark.parametrize(
    ("query", "most_rows"),
    [
        (f"SELECT f.genre, count(*), avg(value), max(value) FROM V {BY_FILM} GROUP BY 1", 400),
        (f"SELECT count(u.age), sum(u.age), avg(u.weight) FROM V {BY_USER}", 480),
        (f"SELECT sum(value) FILTER (WHERE value > 2 AND u.age > 30) FROM V {BY_USER}", 480),
        (f"SELECT u.country, stddev(value) FROM V LEFT {BY_USER} GROUP BY 1", 480),
        ("SELECT f.id, count(value) FROM 'films.csv' f LEFT JOIN V ON col = f.id GROUP BY 1", 400),
        (f"SELECT u.country, col, avg(value) FROM V {BY_USER} GROUP BY 1, 2", 6 * FILMS + 6),
        (f"SELECT u.country, f.genre, avg(value) FROM V {BY_USER} {BY_FILM} GROUP BY 1, 2", 41),
        ("SELECT col, avg(value), min(value + 1) FROM dense(V) WHERE value < 4 GROUP BY 1", FILMS),
    ],
)  # fmt: skip
def test_groups_read_totals_and_no_cells(cuboid, data, query, most_rows):
    assert explained(cuboid, query)["queries"][-1]["actual"]["rows_read"] <= most_rows


def test_groups_on_both_axes_agree_with_pandas(cuboid, data):
    [result] = cuboid.query(
        f"""{LOAD} SELECT u.country, f.genre, count(*), avg(value), sum(u.age)
        FROM V {BY_USER} {BY_FILM} WHERE u.country <> 'a' AND f.genre <> 'w' GROUP BY 1, 2;"""
    )
    joined = data["ratings"].merge(data["users"], left_on="row", right_on="id")
    joined = joined.merge(data["films"], left_on="col", right_on="id")
    groups = joined.query("country != 'a' and genre != 'w'").groupby(["country", "genre"])
    expected = groups.agg(n=("value", "size"), mean=("value", "mean"), ages=("age", "sum"))
    assert differs(result.rows, expected.reset_index().to_numpy().tolist()) == ""


def test_a_variance_of_large_values_does_not_cancel(cuboid, data):
    query = f"SELECT var_samp(value + 1e9) FROM V {BY_USER} GROUP BY u.country = 'a' LIMIT 1;"
    [result] = cuboid.query(LOAD + query)
    joined = data["ratings"].merge(data["users"], left_on="row", right_on="id")
    others = joined[joined["country"].isin(list("bcde"))]
    assert result.rows == [[pytest.approx(others["value"].var(), rel=1e-6)]]


def test_a_join_that_sees_every_cell_compares_positions(cuboid, data):
    plan = explained(cuboid, f"SELECT sum(value * u.weight) FROM V {BY_USER}")
    assert "join V.row_index = index_of(u.id)" in steps(plan["queries"][-1], "coordinator")


def test_the_zeros_of_a_dense_matrix_are_never_made(cuboid):
    """It would take 8 TB."""
    totals, by_col, zeros, first = cuboid.query(
        """
        SET timeout = 20; LET X = zeros(1e6, 1e6);
        INSERT INTO X VALUES (0, 1, 4), (9, 1, -2), (9, 8, 0);
        SELECT count(*), avg(value), min(value), sum(value + 1), var_pop(value) FROM dense(X);
        SELECT col, avg(value), max(-value) FROM dense(X) GROUP BY col LIMIT 2;
        SELECT count(*) FROM dense(X) WHERE value = 0;
        SELECT value FROM dense(X) WHERE row + col >= 0 LIMIT 3;
        """
    )
    assert totals.rows == [[10**12, 2e-12, -2, 10**12 + 2, pytest.approx(2e-11)]]
    assert by_col.rows == [[0, 0, 0], [1, 2e-6, 2]]
    assert zeros.rows == [[10**12 - 2]]
    assert first.rows == [[0], [4], [0]]


def test_explain_shows_what_went_where_and_computes_no_large_part(cuboid, data):
    tables, picked, large = cuboid.query(
        f"""{LOAD} SET timeout = 20;
        EXPLAIN SELECT country, count(*) FROM 'users.csv' u WHERE age > 30
        GROUP BY 1 ORDER BY 2 DESC;
        EXPLAIN SELECT value FROM W @ H {BY_USER} WHERE u.name = 'name 20';
        LET A = rand(1e6, 2, seed => 1);
        EXPLAIN SELECT * FROM A WHERE row IN (SELECT col FROM topk(A @ A.T, 1));
        """
    )
    assert tables["stages"] == []
    assert steps(tables["queries"][0], "coordinator") == [
        f"read {len(data['users'])} rows of u",
        "filter u.age > 30",
        "group by u.country",
        "aggregate count(*)",
        "sort by count(*) DESC",
    ]
    ahead, query = picked["queries"]
    assert (ahead["ahead"], query["ahead"], "actual" in query) == (True, False, False)
    assert steps(query, "workers")[0] == "select 1 row"
    assert "compute topk(A @ A.T, 1)" in steps(large["queries"][0], "workers")


@pytest.mark.parametrize(
    ("query", "warns"),
    [
        ("SELECT count(*) FROM V JOIN 'users.csv' u ON row = u.name", True),
        ("SELECT row FROM V LEFT JOIN 'users.csv' u ON row = u.name LIMIT 1", True),
        ("SELECT * FROM 'films.csv' f JOIN 'users.csv' u ON f.genre = u.country", True),
        (f"SELECT * FROM V {BY_USER} WHERE u.age > 200", False),
        (f"SELECT row FROM V LEFT {BY_USER} LIMIT 1", False),
    ],
)
def test_only_a_join_without_common_ids_warns(cuboid, data, query, warns):
    outcome = cuboid.run(f"{LOAD} {query};")
    assert (outcome.status, "warning: no row of u matched" in outcome.stderr) == (0, warns)


def test_a_join_that_has_matched_is_not_tried_again(cuboid, data):
    plan = explained(cuboid, f"SELECT u.name, value FROM V LEFT {BY_USER}")
    assert len(plan["queries"]) == 1


MORE_MATRICES = """
LET N = V; UPDATE N SET value = 0/0 WHERE row = 'u25' AND value = 1;
UPDATE N SET value = 1/0 WHERE col = 73 AND value = 2; DELETE FROM N WHERE row = 'u26' OR col = 80;
LET F = CAST(V AS float32); LET D = dense(N);
"""
MATRICES = [
    *("V", "V", "N", "N", "F", "D", "dense(V)", "dense(N)", "dense(F)", "W @ H", "topk(W @ H, 90)"),
    *("V[0:0, :]", "log1p(V)", "(SELECT * FROM N WHERE value <> 3)"),
    "(SELECT row, col, value * 2 AS value FROM V ORDER BY col DESC)",
    "(SELECT row, col, sum(value) AS value FROM V GROUP BY row, col)",
    "(SELECT row, col, rank() OVER (PARTITION BY row ORDER BY value) * 0.5 AS value FROM V)",
    "(SELECT row, col, value FROM V UNION ALL SELECT row, col, value FROM N WHERE value > 4)",
]
# Each with the columns and the conditions that it allows.
JOINS = [
    (
        "'users.csv' u",
        "row = u.id",
        ["u.country", "u.age", "u.age % 3", "u.weight"],
        ["u.name = 'name 20'", "u.age > 30", "u.age = 33", "u.country IS NULL", "u.age > 200",
         "coalesce(u.country, 'a') = 'a'", "u.age > value * 10", "u.name LIKE 'name 1_'"],
    ),
    ("'films.csv' f", "col = f.id", ["f.genre", "f.made"], ["f.made = 1999", "f.genre <> 'w'"]),
    ("'numbers.csv' a", "row = a.n", ["a.n % 2"], ["a.n < 30"]),
    ("'numbers.csv' b", "col = b.word", ["b.n % 2"], ["b.n < 9"]),
    ("'numbers.csv' d", "col = d.x", ["d.n % 4"], ["d.n > 6"]),
    ("(SELECT col AS k, value AS v FROM V WHERE row = 'u1') o", "col = o.k", ["o.v"], ["o.v > 4"]),
]  # fmt: skip
CHAINED = "'countries.csv' c", "u.country = c.code", ["c.zone"], ["c.zone = 3", "c.zone < 4"]
TESTS = ["value > 2", "value = 0", "value < 1", "NOT isnan(value)", "value + 0.1 <> 0.1"]
CONDITIONS = [
    *TESTS,
    *("row IN ('u25', 'u26', '9', 'none')", "row LIKE 'u%'", "col < 100", "col % 2 = 0"),
    "row IN (SELECT id FROM 'users.csv' WHERE age < 25)",
    "row NOT IN (SELECT id FROM 'users.csv' WHERE age < 25)",
    "col IN (SELECT word FROM 'numbers.csv')",
    "col IN (SELECT made FROM 'films.csv' WHERE made < 0)",
    "EXISTS (SELECT 1 FROM 'films.csv' g WHERE g.id = col AND g.genre = 'x')",
    "EXISTS (SELECT 1 FROM 'numbers.csv' g WHERE g.x = col AND g.n > value)",
]
OF_VALUES = ["value", "value", "value + 1", "value * value", "coalesce(value, 7)", "1 / value"]
ADDITIVE = ["sum", "avg", "count"]


def random_query(draw):
    joins = draw.sample(JOINS[:2], draw.randint(0, 2)) + draw.sample(JOINS[2:], draw.random() < 0.2)
    if JOINS[0] in joins and draw.random() < 0.3:
        joins.append(CHAINED)
    sources, where, columns = f"{draw.choice(MATRICES)} m", [], []
    conditions = draw.sample(CONDITIONS, 4)
    for n, (table, equality, more_columns, more_conditions) in enumerate(joins):
        kind = draw.choice(["", "", "", "", "LEFT", "LEFT", "RIGHT", "FULL"])
        on = equality
        if draw.random() < 0.2:
            on += f" AND {draw.choice(more_conditions + TESTS[:2])}"
        if not kind and draw.random() < 0.2:
            sources += f" CROSS JOIN {table}"
            where.append(on)
        elif n == 0 and draw.random() < 0.3:
            sources = f"{table} {kind} JOIN {sources} ON {on}"
        else:
            sources += f" {kind} JOIN {table} ON {on}"
        columns += more_columns
        conditions += more_conditions
    where += draw.sample(conditions, draw.choice([0, 1, 1, 2]))
    body = f"FROM {sources}" + (f" WHERE {' AND '.join(where)}" if where else "")
    if draw.random() < 0.25:
        order = draw.choice(["", "", "ORDER BY value DESC", "ORDER BY value"])
        return f"SELECT {', '.join(['row, col, value', *columns[:2]])} {body} {order} LIMIT 40"

    def aggregate():
        numbers = [column for column in columns if column not in ("u.country", "f.genre")]
        name = draw.choice(3 * ADDITIVE + ["min", "max", "var_samp", "stddev_pop"])
        call = draw.choice([f"{name}({draw.choice(OF_VALUES + numbers)})"] * 4 + ["count(*)"])
        filters = [each for each in conditions if "SELECT" not in each] + TESTS
        return call + (f" FILTER (WHERE {draw.choice(filters)})" if draw.random() < 0.3 else "")

    keys = draw.sample([*columns, *columns, "row", "col"], draw.randint(0, 2))
    aggregates = [aggregate() for _ in range(draw.randint(1, 3))]
    groups = f"GROUP BY {', '.join(keys)}" if keys else ""
    return f"SELECT {', '.join(keys + aggregates)} {body} {groups} LIMIT 300"


def differs(rows, expected):
    """The first difference beyond the rounding of sums, if any."""

    def same(a, b):
        are_numbers = isinstance(a, int | float) and isinstance(b, int | float)
        return a == b or (are_numbers and math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9))

    for row, other in itertools.zip_longest(rows, expected, fillvalue=[]):
        if len(row) != len(other) or not all(map(same, row, other)):
            return f"{row} and not {other}"
    return ""


@pytest.mark.parametrize(("workers", "count"), [(0, 250), (3, 60)])
def test_random_queries_give_the_same_with_the_optimizer_off(cuboid, data, workers, count):
    draw = random.Random(int(os.environ.get("CUBOID_SEED", "1")) + workers)

    def start():
        shell = cuboid.shell(*(("--workers", workers, "--threads", 1) if workers else ()))
        shell.query(("SET block_size = 64;" if workers else "") + LOAD + MORE_MATRICES)
        return shell

    shell, faults = start(), []
    for query in (random_query(draw) for _ in range(count)):
        results = shell.execute(f"SET optimizer = on; {query}; SET optimizer = off; {query};")
        if results is None:
            faults.append(f"{query}: {shell.wait().message}")
            shell = start()
        elif fault := differs(results[0].rows, results[1].rows):
            faults.append(f"{query}: {fault}")
    assert not faults, "\n".join(faults)
