"""Real public files load as SciPy, NumPy and pyarrow read them."""

import gzip
import re

import numpy as np
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from tests.system.files import convert, create, load, stored_cells


def test_real_ratings(cuboid, tmp_path, shared_data):
    path = shared_data / "movietweetings/ratings.dat"
    ratings = [line.split("::") for line in path.read_text().splitlines()]
    users, rows = np.unique([int(rating[0]) for rating in ratings], return_inverse=True)
    films, cols = np.unique([rating[1] for rating in ratings], return_inverse=True)
    expected = sp.coo_array(([float(rating[2]) for rating in ratings], (rows, cols)))
    convert(cuboid, path, "v.csv")
    convert(cuboid, "v.csv", "v.parquet")
    convert(cuboid, "v.parquet", "v.npz")
    cells = pq.read_table(tmp_path / "v.parquet")
    assert cells["row"].to_pylist() == sorted(int(rating[0]) for rating in ratings)
    assert set(cells["col"].to_pylist()) == set(films)
    back = sp.load_npz(tmp_path / "v.npz")
    assert back.shape == (len(users), len(films)) == (16554, 10506)
    assert (back.nnz, np.count_nonzero(back.data == 0), back.sum()) == (100_000, 12, 732_482)
    assert stored_cells(back) == stored_cells(expected)


def files_in(folder):
    paths = sorted(folder.iterdir())
    assert paths
    return paths


def test_well_formed_matrix_market_files_load(cuboid, shared_data):
    vector = [[101], [202], [0], [404]]
    beyond_scipy = {
        "vector_array": vector,
        "vector_coordinate": vector,
        "windows_newlines": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    }
    for path in files_in(shared_data / "matrix-market/read"):
        expected = beyond_scipy.get(path.stem) or scipy.io.mmread(path, spmatrix=False)
        expected = expected.toarray() if sp.issparse(expected) else expected
        assert_array_equal(load(cuboid, path).values, expected, path.name)
        if (general := path.with_name(f"{path.stem}_general.mtx")).exists():
            assert_array_equal(
                sp.coo_array(scipy.io.mmread(general, spmatrix=False)).toarray(), expected
            )


def test_malformed_matrix_market_files_are_refused(cuboid, shared_data):
    for path in files_in(shared_data / "matrix-market/refuse"):
        assert re.search(rf"{re.escape(path.name)}, line \d+: \S", cuboid.error(create(path)))


def test_doubtful_matrix_market_files_never_load_in_silence(cuboid, shared_data):
    for path in files_in(shared_data / "matrix-market/warn-or-refuse"):
        stderr = cuboid.run(create(path)).stderr
        assert re.search(rf"(error|warning): .*{re.escape(path.name)}", stderr), stderr


def test_nist_regression_data_loads(cuboid, shared_data):
    for path in files_in(shared_data / "nist-strd"):
        # Wampler1 is two columns of integers, which could as well be pairs.
        options = "skip = 60, layout = 'grid'" if path.stem == "Wampler1" else "skip = 60"
        assert_array_equal(load(cuboid, path, options).values, np.loadtxt(path, skiprows=60))


def test_a_10x_folder_loads_with_its_labels(cuboid, shared_data):
    def first_fields(name):
        with gzip.open(shared_data / "10x" / name, "rt") as lines:
            return [line.split()[0] for line in lines]

    expected = scipy.io.mmread(shared_data / "10x/matrix.mtx.gz", spmatrix=False)
    sql = f"{create(shared_data / '10x')} SELECT A; SELECT nnz(A), sum(A);"
    matrix, totals = cuboid.query(sql)
    assert (matrix.values.shape, totals.rows) == ((507, 1107), [[23_866, 41_549]])
    assert_array_equal(matrix.values, expected.toarray())
    assert matrix.row_labels == first_fields("features.tsv.gz")
    assert matrix.col_labels == first_fields("barcodes.tsv.gz")


@pytest.mark.parametrize(
    ("name", "options", "width"),
    [
        ("byte_stream_split.zstd", "", 2),
        ("int32_with_null_pages", "", 1),
        # Two columns of integers could as well be pairs.
        ("datapage_v1-snappy-compressed-checksum", "layout = 'grid'", 2),
        ("alltypes_plain", "columns = '{}'", 8),
    ],
)
def test_numeric_parquet_columns_load(cuboid, shared_data, name, options, width):
    path = shared_data / f"parquet/{name}.parquet"
    expected = pq.read_table(path).to_pandas().iloc[:, :width].astype(float)
    matrix = load(cuboid, path, options.format(", ".join(expected.columns)))
    assert_array_equal(matrix.values, expected)
    assert matrix.col_labels == list(expected.columns)


def test_a_parquet_column_of_text_is_named(cuboid, shared_data):
    message = cuboid.error(create(shared_data / "parquet/alltypes_plain.parquet"))
    assert re.search(r"column 'date_string_col' holds 'binary'(.|\n)*options columns", message)
