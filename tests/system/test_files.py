"""Files pass between Cuboid, NumPy, SciPy and pandas."""

import bz2
import csv
import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from tests.system.files import convert, create, load, stored_cells

DENSE = np.random.default_rng(1).normal(size=(7, 5))
# Out of order, with a duplicate, a stored zero, and an empty last row and column.
SPARSE = sp.coo_array(([1.5, -2, 0, 0.25, 4], ([3, 0, 1, 3, 0], [2, 4, 1, 2, 0])), shape=(5, 6))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<f2", "<i8", ">i2", "u1", "?"])
def test_reads_numpy_arrays(cuboid, tmp_path, dtype, order):
    array = np.abs(DENSE * 20).round(1).clip(5) - 5
    array = array.astype(dtype, order=order)
    np.save(tmp_path / "a.npy", array)
    assert_array_equal(load(cuboid, "a.npy").values, array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_a_one_dimensional_array_is_a_column(cuboid, tmp_path, version):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, DENSE[0], version)
    assert_array_equal(load(cuboid, "a.npy").values, DENSE[:1].T)


@pytest.mark.parametrize(("dtype", "name"), [(complex, "complex"), (object, "objects")])
def test_arrays_of_other_things_are_refused_by_name(cuboid, tmp_path, dtype, name):
    np.save(tmp_path / "a.npy", DENSE.astype(dtype))
    assert name in cuboid.error(create("a.npy"))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_numpy_and_scipy_read_a_dense_matrix(cuboid, tmp_path, dtype):
    array = DENSE.astype(dtype)
    array[0, :2] = np.nan, -np.inf
    np.save(tmp_path / "a.npy", array)
    for target in "b.npy", "b.mtx", "b.mtx.bz2", "b.csv", "b.tsv.gz":
        convert(cuboid, "a.npy", target)
        assert_array_equal(load(cuboid, target).values, array)
    assert_array_equal(np.load(tmp_path / "b.npy"), array, strict=True)
    assert_array_equal(scipy.io.mmread(tmp_path / "b.mtx"), array)
    assert_array_equal(scipy.io.mmread(tmp_path / "b.mtx.bz2"), array)
    assert_array_equal(np.loadtxt(tmp_path / "b.csv", delimiter=","), array)
    assert_array_equal(np.loadtxt(tmp_path / "b.tsv.gz"), array)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_scipy_sparse_files_pass_through(cuboid, tmp_path, layout, compressed):
    sp.save_npz(tmp_path / "a.npz", SPARSE.asformat(layout), compressed)
    convert(cuboid, "a.npz", "b.npz")
    convert(cuboid, "a.npz", "b.mtx")
    for back in (
        sp.load_npz(tmp_path / "b.npz"),
        scipy.io.mmread(tmp_path / "b.mtx", spmatrix=False),
    ):
        assert back.shape == SPARSE.shape
        assert stored_cells(back) == stored_cells(SPARSE)


@pytest.mark.parametrize("dtype", [">f8", "<f4", "i1", ">u8", "?"])
@pytest.mark.parametrize("index_dtype", ["<i4", ">i8", "u2"])
def test_a_zip64_archive_of_any_types_is_read(cuboid, tmp_path, monkeypatch, dtype, index_dtype):
    matrix = sp.csr_array(np.eye(3, 4, 1) * [0, 1, 2, 3])
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez(
        tmp_path / "a.npz",
        format=b"csr",
        shape=matrix.shape,
        data=matrix.data.astype(dtype),
        indices=matrix.indices.astype(index_dtype),
        indptr=matrix.indptr.astype(index_dtype),
    )
    assert b"PK\x06\x06" in (tmp_path / "a.npz").read_bytes()  # the ZIP64 directory's end
    assert_array_equal(load(cuboid, "a.npz").values, matrix.toarray().astype(dtype))


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_a_one_dimensional_sparse_array_is_a_column(cuboid, tmp_path, layout):
    sp.save_npz(tmp_path / "a.npz", sp.coo_array(np.array([0, 2.5, 0, 4])).asformat(layout))
    assert_array_equal(load(cuboid, "a.npz").values, [[0], [2.5], [0], [4]])


def test_coordinates_may_share_one_array(cuboid, tmp_path):
    arrays = {"shape": SPARSE.shape, "coords": SPARSE.coords, "data": SPARSE.data}
    np.savez(tmp_path / "a.npz", format=b"coo", **arrays)
    assert_array_equal(load(cuboid, "a.npz").values, sp.load_npz(tmp_path / "a.npz").toarray())


def test_csr_indices_may_be_unsorted_and_repeated(cuboid, tmp_path):
    matrix = sp.csr_array(([1, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    sp.save_npz(tmp_path / "a.npz", matrix)
    assert_array_equal(load(cuboid, "a.npz").values, [[2, 0, 4], [0, 4, 0]])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"indices": [0, 2]}, "indices.npy: 2 lies outside 0 to 1"),
        ({"indptr": [0, 2, 1]}, "indptr.npy: 1 lies outside"),
        ({"indptr": [0, 2]}, "indptr.npy: expected 3 elements"),
        ({"data": [1j, 2j]}, "complex"),
        ({"format": b"dia"}, "tocsr"),
    ],
)
def test_an_inconsistent_npz_is_refused(cuboid, tmp_path, change, cause):
    arrays = {"format": b"csr", "shape": [2, 2], "indptr": [0, 1, 2], "indices": [0, 1]}
    np.savez(tmp_path / "a.npz", **(arrays | {"data": [1.0, 2.0]} | change))
    assert cause in cuboid.error(create("a.npz"))


def test_an_archive_of_dense_arrays_is_refused_with_advice(cuboid, tmp_path):
    np.savez(tmp_path / "a.npz", weights=DENSE)
    assert "numpy.save" in cuboid.error(create("a.npz"))


def test_a_vast_matrix_with_few_cells_passes_through(cuboid, tmp_path):
    side = 10**9
    positions = np.arange(8) * (side - 1) // 7
    matrix = sp.coo_array((np.arange(8.0), (positions, positions[::-1])), shape=(side, side))
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    convert(cuboid, "a.mtx", "b.npz")
    back = sp.load_npz(tmp_path / "b.npz")
    assert back.shape == matrix.shape
    assert stored_cells(back) == stored_cells(matrix)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress])
def test_labelled_triplets_pass_through_text(cuboid, tmp_path, compress):
    text = 'when,user,film,stars\n1,20,"Heat, ""2""",4.5\n2,3,Amélie,0\n3,20,Amélie,1\n'
    (tmp_path / "ratings").write_bytes(compress(text.encode()))
    convert(cuboid, "ratings", "b.csv", "row = 'user', col = 'film', value = 'stars'")
    with (tmp_path / "b.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["row", "col", "value"],
            ["3", "Amélie", "0"],
            ["20", "Amélie", "1"],
            ["20", 'Heat, "2"', "4.5"],
        ]
    back = load(cuboid, "b.csv")
    assert (back.row_labels, back.col_labels) == ([3, 20], ["Amélie", 'Heat, "2"'])
    assert_array_equal(back.values, [[0, 0], [1, 4.5]])
    assert "labels are dropped" in convert(cuboid, "b.csv", "b.npz")


def test_a_labelled_grid_passes_through_text(cuboid, tmp_path):
    (tmp_path / "a.csv").write_text("city;rain;sun\nOslo;0,75;1\nLima;;2\n")
    convert(cuboid, "a.csv", "b.tsv")
    back = load(cuboid, "b.tsv")
    assert (back.row_labels, back.col_labels) == (["Oslo", "Lima"], ["rain", "sun"])
    assert_array_equal(back.values, [[0.75, 1], [np.nan, 2]])


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"},
        {"sep": "\t", "encoding": "utf-16", "na_rep": "NA"},
        {"quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig", "lineterminator": "\r"},
    ],
)
def test_a_frame_passes_between_pandas_and_text(cuboid, tmp_path, style):
    frame = pd.DataFrame(DENSE[:3, :2], ["Zürich", 'a, "b"', "NA"], ["€ spent", "2024"])
    frame.iloc[1, 1] = np.nan
    frame.to_csv(tmp_path / "a.csv", **style)
    convert(cuboid, "a.csv", "b.csv")
    reading = {"keep_default_na": False, "na_values": "NaN", "float_precision": "round_trip"}
    back = pd.read_csv(tmp_path / "b.csv", index_col=0, **reading)
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


@pytest.mark.parametrize(
    "content",
    [
        b"%%MatrixMarket matrix coordinate real general\n60000 40000 2400000000\n1 1 1\n",
        b"%%MatrixMarket matrix array real general\n60000 40000\n1\n2\n3\n",
        gzip.compress(b"".join(b"%d::1::1\n" % n for n in range(100_000)))[:-9],
    ],
    ids=["coordinates", "array", "cut gzip"],
)
def test_a_bad_file_leaves_nothing_behind(cuboid, tmp_path, content):
    (tmp_path / "bad").write_bytes(content)
    message = cuboid.error(create("bad"), "--data", "db", "--memory", "20MB")
    assert re.search(r"error: bad.*(ends after \d of its 2400000000|is cut short)", message)
    assert list((tmp_path / "db/transfers").iterdir()) == []
    assert cuboid.query("SHOW MATRICES;", "--data", "db")[0].rows == []


def test_a_refused_export_leaves_the_old_file(cuboid, tmp_path):
    (tmp_path / "a.npy").write_text("precious")
    assert "dense(" in cuboid.error("COPY (eye(3)) TO 'a.npy';")
    assert (tmp_path / "a.npy").read_text() == "precious"


def test_millions_of_ids_are_sorted(cuboid, tmp_path, rng):
    ids = rng.permutation(2_200_000)
    (tmp_path / "a.csv").write_text("".join(f"{n},0\n" for n in ids.tolist()))
    [result] = cuboid.query(
        """CREATE MATRIX A FROM 'a.csv' WITH (layout = 'triplets');
        SELECT count(*) FROM A WHERE row = row_index;"""
    )
    assert result.rows == [[len(ids)]]
