"""An integer is never rounded unasked: what is computed or read from one is exact, or an error."""

import decimal
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

ODD, EVEN = 1234567890123456789, 1234567890123456790
IDS = f"LET V = zeros(0, 0); INSERT INTO V VALUES ({ODD}, 1, 1), ({EVEN}, 1, 2);"
UNFIT = 2**53 + 1
both_ways = pytest.mark.parametrize("setting", ["", "SET optimizer = off;"], ids=["on", "off"])


def rows(cuboid, sql, *flags):
    return [result.rows for result in cuboid.query(sql, *flags)]


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])
@both_ways
def test_neighbouring_ids_stay_apart(cuboid, setting, flags):
    assert rows(
        cuboid,
        f"""{setting} {IDS} LET ten = 10;
        SELECT row % 10, row % ten, row % $ten, row % 1e1, row - $id, row - $round FROM V;
        SELECT row % 2 AS parity, count(*) FROM V GROUP BY parity;
        SELECT sum(row), max(row) - min(row), sum(-row) % 1000 FROM V;
        SELECT value FROM V WHERE row + 1 = {EVEN};
        SELECT value FROM V ORDER BY -row LIMIT 999999999999999999;
        UPDATE V SET value = row % 100; DELETE FROM V WHERE row % 2 = 0; SELECT row, value FROM V;
        """,
        *("--param", "ten=10", "--param", f"id={ODD}", "--param", f"round={10**18}", *flags),
    ) == [
        [[9, 9, 9, 9, 0, ODD - 10**18], [0, 0, 0, 0, 1, EVEN - 10**18]],
        [[0, 1], [1, 1]],
        [[ODD + EVEN, 1, -(ODD + EVEN) % 1000]],
        [[1]],
        [[2], [1]],
        [[ODD, 89]],
    ]


def random_formula(rng, depth):
    """Its text, and a function of the row. That raises if Cuboid must, or gives None for NULL."""
    if depth == 0:
        constant = rng.choice([0, 2, -7, 1000, 2**31, UNFIT, -(2**62)])
        return rng.choice([("row", lambda row: row), (f"({constant})", lambda _: constant)])
    (a, f), (b, g) = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    text, operator = rng.choice(
        [
            (f"({a} + {b})", lambda x, y: x + y),
            (f"({a} - {b})", lambda x, y: x - y),
            (f"({a} * {b})", lambda x, y: x * y),
            (f"({a} % {b})", lambda x, y: x % y if y else None),
            (f"greatest(-{a}, {b})", lambda x, y: max(-x, y)),
            (f"least(abs({a}), floor({b}))", lambda x, y: min(abs(x), y)),
            (f"(sign({a}) * round({b}, 2))", lambda x, y: ((x > 0) - (x < 0)) * y),
        ]
    )

    def evaluate(row):
        x, y = f(row), g(row)
        result = None if None in (x, y) else operator(x, y)
        if abs(result or 0) >= 2**63:
            raise OverflowError
        return result

    return text, evaluate


def test_formulas_agree_with_python(cuboid):
    rng = random.Random(1)
    ids = [ODD, -UNFIT, 94906267, -3, 0]
    cells = ", ".join(f"({row}, 0, 1)" for row in ids)
    formulas = {"row_index ^ 31": [n**31 for n in range(5)], "row ^ 1": ids}
    while len(formulas) < 300:
        text, evaluate = random_formula(rng, rng.randint(1, 3))
        try:
            formulas[text] = list(map(evaluate, ids))
        except OverflowError:
            continue
    [result] = cuboid.query(
        f"LET V = zeros(0, 0); INSERT INTO V VALUES {cells}; SELECT {', '.join(formulas)} FROM V;"
    )
    assert {text: result.column(text) for text in formulas} == formulas


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SELECT floor(row / 10) FROM V", f"{ODD} would be rounded"),
        ("DELETE FROM V WHERE row * 0.5 > 1", f"{ODD} would be rounded"),
        ("SELECT round(row, -1) FROM V", f"{ODD} would be rounded"),
        ("SELECT row + value FROM V", f"{ODD} would be rounded"),
        ("SELECT avg(row) FROM V", f"{ODD} would be rounded"),
        ("SELECT CASE WHEN value > 0 THEN row ELSE 0.5 END FROM V", f"{ODD} would be rounded"),
        ("UPDATE V SET value = row", f"{ODD} would be rounded"),
        (f"UPDATE V SET value = {UNFIT}", f"{UNFIT} would be rounded"),
        (f"SELECT value + {UNFIT} FROM V", f"{UNFIT} would be rounded"),
        ("SELECT row * 10 FROM V", "too large for a 64-bit integer"),
        ("SELECT row ^ 2 FROM V", "too large for a 64-bit integer"),
        ("SELECT sum(row * 7) FROM V", "too large for a 64-bit integer"),
        (f"SELECT {ODD} % 10", "cannot hold this integer"),
        (f"SELECT [[-{UNFIT}]]", "cannot hold this integer"),
        (f"SELECT {2**70 + 1}", "cannot hold this integer"),
        (f"INSERT INTO V VALUES (1, 1, {UNFIT})", "cannot hold this integer"),
    ],
)
def test_what_would_round_is_refused(cuboid, statement, cause):
    assert cause in cuboid.error(f"{IDS} {statement};")


def test_what_fits_is_taken_and_rounding_can_be_asked_for(cuboid):
    assert rows(
        cuboid,
        f"""{IDS} SELECT {2**53}, 00{2**70}, {UNFIT}.0;
        SELECT CAST(row AS float64) / 1e9, value / {10**18}, col / 4 FROM V LIMIT 1;""",
    ) == [[[2.0**53, 2.0**70, 2.0**53]], [[float(ODD) / 1e9, 1e-18, 0.25]]]


@both_ways
def test_a_value_is_compared_exactly_wherever_that_is_done(cuboid, setting):
    conditions = {
        f"value = {UNFIT}": 0,
        f"value < {UNFIT}": 1,
        f"value IN ({UNFIT}, 1)": 0,
        f"value = {2**53}": 1,
        f"value = CASE WHEN value > 0 THEN {UNFIT} ELSE 0 END": 0,
        "(CASE WHEN value > 0 THEN 94906267 ELSE 0 END * 94906267) % 2 = 1": 1,
    }
    queries = "".join(f"SELECT count(*) FROM [[2^53]] WHERE {where};" for where in conditions)
    assert rows(cuboid, setting + queries) == [[[count]] for count in conditions.values()]


def test_joins_compute_with_all_digits(cuboid, tmp_path):
    (tmp_path / "m.csv").write_text(f"id,next\n{EVEN},{UNFIT}\n{EVEN + 1},NA\n")
    query = "SELECT value, m.next + 2 FROM V JOIN 'm.csv' AS m ON m.id = row + 1;"
    assert rows(cuboid, IDS + query) == [[[1, UNFIT + 2], [2, None]]]


def text(pattern):
    return lambda path, integer: path.write_text(pattern.format(integer))


def parquet(make):
    return lambda path, integer: pq.write_table(pa.table(make(integer)), path)


FILES = {
    "grid.csv": text("x\n0.0\n{}\n"),
    "signed.csv": text("x\n0.0\n+{}.00\n"),
    "triplets.csv": text("row,col,value\na,b,{}\n"),
    "integer.mtx": text("%%MatrixMarket matrix array integer general\n1 1\n{}\n"),
    "real.mtx": text("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 {}\n"),
    "signed.npy": lambda path, n: np.save(path, np.array([[0, n]], np.int64)),
    "unsigned.npy": lambda path, n: np.save(path, np.array([[0, 0], [n, 0]], ">u8", order="F")),
    "sparse.npz": lambda path, n: scipy.sparse.save_npz(path, scipy.sparse.csr_array([[0, n]])),
    "grid.parquet": parquet(lambda n: {"x": [0, n]}),
    "triplets.parquet": parquet(lambda n: {"row": [1], "col": [1], "value": [n]}),
    "lists.parquet": parquet(lambda n: {"x": [[0, 0], [0, n]]}),
    "decimal.parquet": parquet(lambda n: {"x": [decimal.Decimal(f"{n}.00")]}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_exactly_or_refused(cuboid, tmp_path, name):
    def load(options=""):
        return f"CREATE MATRIX A FROM '{name}' {options}; SELECT sum(A) AS total;"

    FILES[name](tmp_path / name, UNFIT + 1)
    outcome = cuboid.run(load(), "--data", "db")
    assert outcome.results[0].rows == [[UNFIT + 1]]
    assert "warning" not in outcome.stderr

    FILES[name](tmp_path / name, UNFIT)
    message = cuboid.run(load()).message
    assert all(fact in message for fact in (name, str(UNFIT), "would be rounded")), message
    assert rows(cuboid, load("WITH (type = 'float64')")) == [[[2**53]]]


@pytest.mark.parametrize("name", ["m.csv", "m.parquet"])
def test_a_joined_number_is_not_rounded(cuboid, tmp_path, name):
    (tmp_path / "m.csv").write_text(f"id,x\n0,0.5\n1,{UNFIT}\n")
    pq.write_table(pa.table({"id": [0], "x": [decimal.Decimal(UNFIT)]}), tmp_path / "m.parquet")
    error = cuboid.error(f"SELECT m.x FROM eye(2) JOIN '{name}' AS m ON row = m.id;")
    assert f"in column 'x', the integer '{UNFIT}' would be rounded" in error


def test_a_long_parameter_is_an_integer(cuboid):
    shorter = 999999999999999999
    sql = """
        LET G = zeros(0, 0); INSERT INTO G VALUES ($long, 1, 1), ($shorter, 1, 1), (5, 1, 1);
        SELECT $shorter < $long AS less;
        SELECT row FROM G WHERE $shorter < $long AND row >= $shorter ORDER BY row;
        LET T = zeros(0, 0); INSERT INTO T VALUES ('a', 1, 1), ($long, 1, 2);
        SELECT value FROM T WHERE row = $long;
    """
    flags = "--param", f"long={ODD}", "--param", f"shorter={shorter}"
    assert rows(cuboid, sql, *flags) == [[[1]], [[shorter], [ODD]], [[2]]]


@pytest.mark.parametrize("name", ["a.csv", "a.mtx"])
def test_large_numbers_that_were_written_read_back(cuboid, rng, name):
    values = np.ldexp(rng.random((200, 1)), rng.integers(50, 80, (200, 1)))
    [back] = cuboid.compute(f"COPY A TO '{name}'; CREATE MATRIX B FROM '{name}';", "B", A=values)
    np.testing.assert_array_equal(back, values)
