"""Random queries and changes against SQLite, and random selections against NumPy."""

import os
import random

import numpy as np
import pytest

from tests.property.cell_table import COLUMNS, CellTable, spelled

SEED = os.environ.get("CUBOID_SEED", "0")
ROW_MAJOR = "row_index, col_index"

CONFIGURATIONS = {
    "embedded": ([], "", 25),
    "tiny_blocks": ([], "SET block_size = 2;", 25),
    "optimizer_off": ([], "SET optimizer = off; SET block_size = 4;", 15),
    "workers": (["--workers", 3], "SET block_size = 2;", 8),
}


@pytest.fixture(params=CONFIGURATIONS)
def cases(request, cuboid):
    """Yields a shell, a source of randomness and a table that is loaded as A, again and again."""
    flags, settings, count = CONFIGURATIONS[request.param]
    shell = cuboid.shell(*flags)
    shell.query(settings)

    def generate():
        for index in range(count):
            rng = random.Random(f"{SEED} {request.node.name} {index}")
            table = CellTable(rng, cuboid.cwd)
            shell.query(table.statement)
            yield shell, rng, table
            table.sqlite.close()

    return generate()


def random_query(rng, table):
    """For Cuboid and for SQLite, which must be told the order that Cuboid promises."""
    join = rng.choice(["", "", "JOIN", "LEFT JOIN"])
    group = rng.choice([None, None, None, "", "row", "col", "value", "col, row"])
    if group is None:
        items = rng.choice([COLUMNS, "col, value * 2", "CASE WHEN value > 0 THEN row END"])
        items += ", m.tag" if join else ""
        keys = ["value", "value DESC", "value DESC", "col DESC, value", "abs(value)"]
        clauses, natural = "", ROW_MAJOR + (", m.rowid" if join else "")
    else:
        aggregates = ["sum(value)", "avg(value * 2)", "min(value)", "max(-value)", "count(value)"]
        aggregates += rng.choice([[], ["min(col)", "sum(row_index)"]]) + ["count(m.tag)"] * bool(
            join
        )
        items = ", ".join([*filter(None, [group]), "count(*) AS n", *rng.sample(aggregates, 3)])
        keys = ["n DESC", "sum(value)"]
        clauses = f"GROUP BY {group} {rng.choice(['', 'HAVING n > 1'])}" if group else ""
        natural = group or "1"
    where = f"WHERE {table.condition(rng)}" if rng.random() < 0.7 else ""
    order = rng.choice(keys) if rng.random() < 0.6 else ""
    limit = rng.choice(["", "LIMIT 1", "LIMIT 2 OFFSET 1", "LIMIT 11"])

    def text(file, order):
        joined = f"{join} {file} AS m ON row = m.id" if join else ""
        order = order and f"ORDER BY {order}"
        return f"SELECT {items} FROM A {joined} {where} {clauses} {order} {limit};"

    return text("'tags.csv'", order), text("tags", ", ".join(filter(None, [order, natural])))


def test_queries(cases, tmp_path):
    for shell, rng, table in cases:
        tags = [(rng.choice([*table.rows, 99]), f"t{n}") for n in range(6)]
        (tmp_path / "tags.csv").write_text("id,tag\n" + "".join(f"{i},{t}\n" for i, t in tags))
        table.sqlite.execute("CREATE TABLE tags (id, tag)")
        table.sqlite.executemany("INSERT INTO tags VALUES (?, ?)", tags)
        for _ in range(20):
            ours, theirs = random_query(rng, table)
            [result] = shell.query(ours)
            assert result.rows == list(map(list, table.sqlite.execute(theirs))), ours


def insert(rng, table):
    grows = table.labelled and table.sparse
    cells = []
    for _ in range(rng.randint(1, 3)):
        row = rng.choice(table.rows + [rng.randint(50, 55)] * grows)
        col = rng.choice(table.cols + [rng.choice("xyz")] * grows)
        table.rows += [row] * (row not in table.rows)
        table.cols += [col] * (col not in table.cols)
        cells.append((row, col, rng.randint(-1, 2)))
        indices = table.rows.index(row), table.cols.index(col)
        table.sqlite.execute("REPLACE INTO A VALUES (?, ?, ?, ?, ?)", (*cells[-1], *indices))
    return "INSERT INTO A VALUES " + ", ".join(f"({', '.join(map(spelled, c))})" for c in cells)


def test_changes(cases):
    for shell, rng, table in cases:
        for _ in range(6):
            value = rng.choice(["0", "value * 2", "value - 1", "col_index"])
            where = rng.choice([""] + [f"WHERE {table.condition(rng)}"] * 5)
            choices = ["", f"UPDATE A SET value = {value} {where}"]
            statement = rng.choice(choices + [f"DELETE FROM A {where}"] * table.sparse)
            table.sqlite.execute(statement)
            statement = statement or insert(rng, table)
            [result] = shell.query(f"{statement}; SELECT * FROM A;")
            expected = table.sqlite.execute(f"SELECT * FROM A ORDER BY {ROW_MAJOR}")
            assert result.rows == list(map(list, expected)), statement


def top(values, candidates, k):
    kept = np.zeros_like(candidates)
    for i, row in enumerate(values):
        order = [j for j in np.argsort(-row, kind="stable") if candidates[i, j]]
        kept[i, order[:k]] = True
    return kept


def random_selection(rng, text, values, observed, sparse):
    m, n = values.shape
    mask = np.array([[rng.random() < 0.5 for _ in range(n)] for _ in range(m)])
    literal = str((mask * 3).tolist())
    literal = rng.choice([literal, f"sparse({literal})"])
    rows = [rng.randrange(-m, m) for _ in range(rng.randint(1, m + 1))]
    cols = [rng.randrange(n) for _ in range(rng.randint(1, n))]
    k, ix = rng.randint(0, 3), np.ix_(rows, cols)
    wanted = np.arange(m) != rng.randrange(1, m + 1)
    everywhere = np.ones_like(observed)
    choices = [
        (f"({text}).T", values.T, observed.T, sparse),
        (
            f"({text})[{m // 2}:, :{n - n // 3}]",
            *(x[m // 2 :, : n - n // 3] for x in (values, observed)),
            sparse,
        ),
        (f"take({text}, rows => [{rows}], cols => [{cols}].T)", values[ix], observed[ix], sparse),
        (
            f"keep({text}, rows => [{(wanted * 1).tolist()}])",
            values[wanted],
            observed[wanted],
            sparse,
        ),
        (f"keep({text}, cells => {literal})", values, mask & observed if sparse else mask, True),
        (f"keep(dense({text}), cells => {literal})", values, mask, True),
        (f"observed({text})", observed * 1.0, observed, True),
        (f"topk({text}, {k})", values, top(values, observed, k), True),
        (
            f"topk({text}, {k}, exclude => {literal})",
            values,
            top(values, observed & ~mask, k),
            True,
        ),
        (
            f"topk({text}, {k}, exclude => {literal}[0, :])",
            values,
            top(values, observed & ~mask[0], k),
            True,
        ),
        (f"({text} - 1)", values - 1, everywhere, False),
        (f"({text} @ (ones({n}, {n}) + eye({n})))", values @ (1 + np.eye(n)), everywhere, False),
    ]
    text, values, observed, sparse = rng.choice(choices)
    return text, values * observed, observed, sparse


def test_selections(cases):
    for shell, rng, table in cases:
        for _ in range(10):
            term = "unlabel(A)", *table.arrays(), table.sparse
            for _ in range(rng.randint(1, 4)):
                term = random_selection(rng, *term)
            text, values, observed, sparse = term
            facts, cells = shell.query(
                f"LET B = {text}; DESCRIBE B; SELECT row, col, value FROM B;"
            )
            assert facts.rows[0][1:4] == [*values.shape, "sparse" if sparse else "dense"], text
            assert cells.rows == [[i, j, values[i, j]] for i, j in np.argwhere(observed)], text
