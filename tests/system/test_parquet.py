"""Parquet files pass between Cuboid, pyarrow and pandas."""

import datetime
import decimal
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from tests.harness import BINARY
from tests.system.files import convert, create, load, stored_cells

RATINGS = pd.DataFrame(
    {"when": [1.5, 2.5, 3.5], "user": [20, 3, 20], "film": ["7", "10", "10"], "stars": [4.5, 0, 1]}
)
ROLES = "row = 'USER', col = 'film', value = 'stars'"


def assert_ratings(matrix):
    assert (matrix.row_labels, matrix.col_labels) == ([3, 20], ["10", "7"])
    assert_array_equal(matrix.values, [[0, 0], [1, 4.5]])


@pytest.mark.parametrize("types", [{}, {"user": "uint8", "film": "category", "stars": "float32"}])
def test_triplets_pass_through(cuboid, tmp_path, types):
    RATINGS.astype(types).to_parquet(tmp_path / "a.parquet")
    told = convert(cuboid, "a.parquet", "b.parquet", ROLES)
    assert "3 stored cells" in told
    assert "row = 'user', col = 'film', value = 'stars'" in told
    assert "warning" not in told.replace("warning: this database is temporary", "")
    written = pq.read_table(tmp_path / "b.parquet")
    assert written.to_pydict() == {
        "row": [3, 20, 20],
        "col": ["10", "10", "7"],
        "value": [0, 1, 4.5],
    }
    assert written["value"].type == (pa.float32() if types else pa.float64())
    assert_ratings(load(cuboid, "b.parquet"))


def test_a_folder_of_parts_is_read_as_spark_writes_it(cuboid, tmp_path):
    folder = tmp_path / "ratings.parquet"
    (folder / "_temporary").mkdir(parents=True)
    parts = RATINGS[:2], RATINGS[:0], RATINGS[2:][RATINGS.columns[::-1]]
    for n, part in enumerate(parts):
        part.to_parquet(folder / f"part-0000{n}-c000.snappy.parquet", index=False)
    for name in "_SUCCESS", ".part-00000-c000.snappy.parquet.crc", "_temporary/part-0.parquet":
        (folder / name).write_text("no data")
    assert_ratings(load(cuboid, "ratings.parquet", ROLES))
    assert_ratings(load(cuboid, "ratings.parquet/part-*", ROLES))


def test_a_column_that_is_only_in_folder_names_is_warned_of(cuboid, tmp_path):
    RATINGS.to_parquet(tmp_path / "set", partition_cols=["when"])
    assert "column 'when' is only in the names of folders" in convert(cuboid, "set", "b.csv", ROLES)
    assert_ratings(load(cuboid, "set", ROLES))


def test_an_unnamed_index_is_no_value(cuboid, tmp_path):
    pd.DataFrame({"a": [1, 2, 2], "b": [2, 1, 2]}, [5, 9, 8]).to_parquet(tmp_path / "a.parquet")
    assert_array_equal(load(cuboid, "a.parquet", "square = true").values, [[0, 1], [1, 1]])


@pytest.mark.parametrize("index", [["b", "NA", "7"], [30, -1, 20]])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_frame_passes_through(cuboid, tmp_path, index, dtype):
    values = [[0.1, np.nan], [3, -np.inf], [0, 6]]
    frame = pd.DataFrame(values, index, ["y", "x"], dtype=dtype)
    frame.to_parquet(tmp_path / "a.parquet")
    convert(cuboid, "a.parquet", "b.parquet")
    back = pd.read_parquet(tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(back, frame.rename_axis("row"), check_exact=True)


def test_every_type_of_number_is_read(cuboid, tmp_path):
    columns = {
        "day": [datetime.date(2024, 2, 29), datetime.date(1999, 1, 1)],
        "flag": [True, None],
        "half": np.array([0.5, -2], np.float16),
        "price": [decimal.Decimal("1.25"), None],
        "count": pa.array([2**64 - 2**11, 3], pa.uint64()),
        "nothing": pa.nulls(2),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    outcome = cuboid.run(f"{create('a.parquet')} SELECT A;")
    [matrix] = outcome.results
    assert matrix.row_labels == ["2024-02-29", "1999-01-01"]
    nan = np.nan
    assert_array_equal(
        matrix.values, [[1, 0.5, 1.25, 2.0**64 - 2**11, nan], [nan, -2, nan, 3, nan]]
    )


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.int8()), pa.list_(pa.float64(), 2)]
)
def test_a_column_of_lists_is_a_matrix(cuboid, tmp_path, kind):
    nulls = [] if pa.types.is_fixed_size_list(kind) else [None]
    lists = [*nulls, [1, 2], *nulls, [None, 4]]
    ids = list(range(len(lists), 0, -1))
    table = pa.table({"id": ids, "features": pa.array(lists, kind)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1)
    matrix = load(cuboid, "a.parquet")
    assert (matrix.row_labels, matrix.col_labels) == (ids, None)
    assert_array_equal(matrix.values, np.array([row or [None] * 2 for row in lists], float))


def test_a_very_wide_matrix_is_written_as_lists(cuboid, tmp_path):
    array = np.random.default_rng(1).normal(size=(200, 3000))
    np.save(tmp_path / "a.npy", array)
    convert(cuboid, "a.npy", "b.parquet")
    convert(cuboid, "b.parquet", "c.npy")
    assert_array_equal(np.stack(pd.read_parquet(tmp_path / "b.parquet")["values"]), array)
    assert_array_equal(np.load(tmp_path / "c.npy"), array)


def test_a_large_sparse_matrix_keeps_its_shape_and_zeros(cuboid, tmp_path):
    matrix = sp.random_array((3000, 2000), density=0.25, rng=1, format="csr")
    matrix.data[::7] = 0
    matrix.resize((5000, 2**40))
    sp.save_npz(tmp_path / "a.npz", matrix, compressed=False)
    convert(cuboid, "a.npz", "b.parquet")
    assert pq.read_metadata(tmp_path / "b.parquet").num_row_groups > 1
    convert(cuboid, "b.parquet", "c.npz")
    back = sp.load_npz(tmp_path / "c.npz")
    assert back.shape == matrix.shape
    for part in "indptr", "indices", "data":
        assert_array_equal(getattr(back, part), getattr(matrix, part))


def test_a_note_that_a_filter_has_made_stale_is_not_followed(cuboid, tmp_path):
    cuboid.query("COPY (sparse([[0, 5, 0], [6, 0, 7]])) TO 'a.parquet';")
    table = pq.read_table(tmp_path / "a.parquet")
    pq.write_table(table.take([2, 0, 1]), tmp_path / "sorted.parquet")
    convert(cuboid, "sorted.parquet", "b.npz")
    assert stored_cells(sp.load_npz(tmp_path / "b.npz")) == [(0, 1, 5), (1, 0, 6), (1, 2, 7)]
    pq.write_table(table[1:], tmp_path / "filtered.parquet")
    matrix = load(cuboid, "filtered.parquet")
    assert (matrix.row_labels, matrix.col_labels, matrix.values.tolist()) == ([1], [0, 2], [[6, 7]])


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"a": [1], "b": ["x"], "c": [0.5]}, "", "layout = 'triplets'"),
        ({"a": [1, None], "b": [1, 1]}, "square = true", "row 2: column 'a' is null"),
        ({"a": [1, 9], "b": [1, 1]}, "index_base = 1, shape = '3x3'", "row 2: in column 'a', '9'"),
        ({"a": [1], "b": [1], "c": ["x"]}, "row = 'a'", "column 'c' holds 'string', not numbers"),
        ({"a": [b"\xff"], "b": [0.5]}, "", "cannot read column 'a'"),
        ({"v": [[1, 2], [3]]}, "", "row 2: the list has 1 value, but those before it have 2"),
        ({"v": [[1, 2]], "x": [0.5]}, "", "column 'v' holds lists"),
        ({"v": [{"size": 1}]}, "", "column 'v' holds 'struct<size: int64>'"),
        ({"a": ["x", "x"], "b": [0.5, 1]}, "", "row 2: an earlier row has the label 'x'"),
        ({"a": [0.5]}, "delimiter = ';'", "does not apply to a Parquet grid"),
    ],
)
def test_what_is_no_matrix_is_refused(cuboid, tmp_path, columns, options, cause):
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert cause in cuboid.error(create("a.parquet", options))


def test_a_damaged_file_is_refused(cuboid, tmp_path):
    cuboid.query("COPY (rand(1000, 1, seed => 1)) TO 'a.parquet';")
    whole = (tmp_path / "a.parquet").read_bytes()
    for damaged in whole[:-20], whole[:4000] + bytes(8) + whole[4008:]:
        (tmp_path / "a.parquet").write_bytes(damaged)
        assert "error: a.parquet: cannot read it as Parquet" in cuboid.error(create("a.parquet"))


def test_only_parquet_needs_the_plug_in(tmp_path):
    (tmp_path / "bin").mkdir()
    program = shutil.copy(BINARY, tmp_path / "bin")
    statements = "COPY (eye(2)) TO 'a.mtx'; COPY (eye(2)) TO 'a.parquet';"
    done = subprocess.run([program, "-c", statements], cwd=tmp_path, capture_output=True, text=True)
    assert "a.parquet: Parquet needs the Arrow plug-in" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mtx", "bin"]
