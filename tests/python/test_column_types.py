"""Booleans, dates, timestamps and lists, between Python, files and queries."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cuboiddb
from cuboiddb import Connection

ROWS = [
    (2**63 - 1, "u7", True, dt.date(2024, 2, 29), dt.datetime(2024, 2, 29, 23, 59, 0, 250000)),
    (2**63 - 2, "') OR 1 = 1 --", False, dt.date(1, 1, 1), dt.datetime(1969, 12, 31, 1, 2, 3)),
    (None, "", None, None, None),
]
NAMES = ["id", "name", "flag", "day", "at"]


@pytest.fixture
def events(folder: Path) -> pa.Table:
    table = pa.table(dict(zip(NAMES, zip(*ROWS, strict=True), strict=True)))
    pq.write_table(table, "e.parquet")
    return table


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.parquet"])
def test_types_survive_files_and_reach_python(db: Connection, events: pa.Table, name: str) -> None:
    table: Any = db.query("COPY (SELECT * FROM 'e.parquet') TO $f; SELECT * FROM $f", f=name)
    assert table.types == ["integer", "text", "boolean", "date", "timestamp"]
    assert repr(table.rows) == repr(ROWS)
    if name.endswith("parquet"):
        assert pq.read_table(name) == events


@pytest.mark.parametrize(
    ("where", "dtypes"),
    [("true", ["Int64", "boolean"]), ("flag", ["int64", "bool"]), ("id < 0", ["int64", "bool"])],
)
def test_a_frame_has_the_types(
    db: Connection, events: pa.Table, where: str, dtypes: list[str]
) -> None:
    frame = db.query(f"SELECT id, flag, day, at FROM 'e.parquet' WHERE {where}").to_pandas()
    assert list(map(str, frame.dtypes)) == [*dtypes, "datetime64[s]", "datetime64[us]"]
    assert frame["at"][:1].tolist() == [ROWS[0][4]][: len(frame)]


def test_every_kind_of_parquet_timestamp(db: Connection, folder: Path) -> None:
    at = dt.datetime(1969, 7, 20, 20, 17, 40)
    columns = {unit: pa.array([at], pa.timestamp(unit)) for unit in ["s", "ms", "us", "ns"]}
    columns["zoned"] = pa.array([at.replace(tzinfo=dt.UTC)], pa.timestamp("ms", "Asia/Tokyo"))
    pq.write_table(pa.table(columns), "units.parquet")
    assert list(db.query("SELECT * FROM 'units.parquet'")) == [(at,) * 5]
    far = [dt.datetime(1, 1, 1), at, dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    pq.write_table(pa.table({"t": far}), "spark.parquet", use_deprecated_int96_timestamps=True)
    assert list(db.query("SELECT t FROM 'spark.parquet'")) == [(t,) for t in far]
    fine = {"t": pa.array([-1], pa.timestamp("ns")), "n": [Decimal(2**62 + 1)]}
    pq.write_table(pa.table(fine), "fine.parquet")
    assert list(db.query("SELECT * FROM 'fine.parquet' WITH (types = 'n integer')")) == [
        (dt.datetime(1969, 12, 31, 23, 59, 59, 999999), 2**62 + 1)
    ]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("flag", True),
        ("flag", np.True_),
        ("flag", "True"),
        ("day", ROWS[0][3]),
        ("day", np.datetime64("2024-02-29")),
        ("day", dt.datetime(2024, 2, 29)),
        ("at", ROWS[0][4]),
        ("at", pd.Timestamp("2024-03-01 08:59:00.25+09:00")),
        ("at", np.datetime64("2024-02-29T23:59:00.25", "ns")),
    ],
)
def test_a_parameter_finds_its_row(
    db: Connection, events: pa.Table, column: str, value: object
) -> None:
    for test, given in [("=", value), ("IN", value), ("IN", [value, None])]:
        query = f"SELECT name FROM 'e.parquet' WHERE {column} {test} $x"
        assert list(db.query(query, x=given)) == [("u7",)]


@pytest.mark.parametrize("source", ["", "FROM [[1]]"])
def test_a_parameter_keeps_its_type(db: Connection, source: str) -> None:
    flag, day, at = ROWS[0][2:]
    table = db.query(f"SELECT $flag, $day, $at {source}", flag=flag, day=day, at=at)
    assert repr(list(table)) == repr([(flag, day, at)])


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_inserted_rows_survive_a_copy(db: Connection, folder: Path, name: str) -> None:
    rows = [*((*row, 3.0) for row in ROWS), (None,) * 6]
    db.execute(
        "CREATE TABLE t (id integer, name text, flag boolean, day date, at timestamp, x float64)"
    )
    for row in rows:
        values = dict(zip("abcdef", row, strict=True))
        db.execute("INSERT INTO t VALUES ($a, $b, $c, $d, $e, $f)", **values)
    table = db.query("COPY t TO $f; CREATE TABLE u FROM $f; SELECT u", f=name)
    db.execute("DROP TABLE t; DROP TABLE u")
    assert repr(list(table)) == repr(rows)


@pytest.mark.parametrize("kind", [list, tuple, set, np.array, pd.Series, pd.Index])
def test_a_list_of_ids(db: Connection, events: pa.Table, kind: Callable[[Any], Any]) -> None:
    def found(column: str, ids: list[Any]) -> list[Any]:
        query = f"SELECT flag FROM 'e.parquet' WHERE {column} IN $ids"
        return [flag for (flag,) in db.query(query, ids=kind(ids))]

    assert found("id", [5, 2**63 - 2]) == [False]
    assert found("name", [ROWS[1][1], "u", None]) == [False]
    assert found("day", [ROWS[0][3]]) == [True]
    assert found("id", []) == []


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_long_list(db: Connection, rng: np.random.Generator, dtype: Any) -> None:
    values = (np.arange(3000) / 10).astype(dtype)
    db.put("A", values)
    ids = rng.integers(0, 3_000_000, 300_000)
    wanted = np.isin(np.arange(3000), ids)
    for test, given in [
        ("row IN", ids),
        ("value IN", ids / 10),
        ("row IN", [*ids.tolist(), 0.5, 1.5]),
    ]:
        rows = db.query(f"SELECT row FROM dense(A) WHERE {test} $ids", ids=given)
        assert [row for (row,) in rows] == np.flatnonzero(wanted).tolist()
    others = db.query("SELECT count(*) FROM dense(A) WHERE row NOT IN $ids", ids=ids)
    assert others.item() == (~wanted).sum()


def test_elsewhere_a_list_is_a_matrix_or_an_error(db: Connection) -> None:
    query = "WITH s AS (sum($x)) SELECT value * s FROM [[5, 6, 7]] WHERE col IN $x"
    assert list(db.query(query, x=[1, 2])) == [(18,), (21,)]
    with pytest.raises(cuboiddb.Error, match="is a list"):
        db.query("SELECT $x FROM [[5]] WHERE col IN $x", x=["a"])
    with pytest.raises(cuboiddb.Error, match="is a matrix"):
        db.query("SELECT 1 FROM [[5]] WHERE col IN $x", x=np.eye(2))
    with pytest.raises(cuboiddb.Error, match="holds a dict"):
        db.query("SELECT 1 FROM [[5]] WHERE col IN $x", x=[1, {}])


@pytest.mark.parametrize(
    "condition",
    [
        "row = m.day",
        "row = m.at",
        "row = m.flag",
        "value = 1 AND m.day LIKE '2024-01%'",
        "value = 1 AND m.day < '2024-02' AND m.day >= '2024'",
        "value = 1 AND m.flag = 'true'",
        "value = 1 AND coalesce(m.day, 'never') <> 'never'",
    ],
)
def test_times_and_truths_serve_as_text(db: Connection, folder: Path, condition: str) -> None:
    Path("m.csv").write_text("n,day,at,flag\n1,2024-01-31,2024-01-30T10:00:00Z,True\n2,,,False\n")
    labels = ["2024-01-31", "2024-01-30T10:00:00Z", "True", "other"]
    db.put("A", np.arange(1.0, 5), row_labels=labels)
    assert list(db.query(f"SELECT m.n FROM A JOIN 'm.csv' AS m ON {condition}")) == [(1,)]
