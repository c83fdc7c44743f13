"""NumPy's and SciPy's matrices go to the server and come back as they were, or are refused."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import cuboiddb

GRID = np.arange(12.0).reshape(3, 4)


def cells(db, name):
    """The stored cells as the server itself lists them, and not as `get` decodes them."""
    return db.query(f"SELECT row, col, value FROM {name}").rows


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        (GRID, "f8"),
        (GRID.astype("f4"), "f4"),
        (GRID.astype("f2"), "f4"),
        (GRID.astype(">f8"), "f8"),
        (GRID.astype(">f4"), "f4"),
        (GRID.astype(">i8"), "f8"),
        (GRID.astype("u1"), "f8"),
        (GRID > 4, "f8"),
        (np.asfortranarray(GRID), "f8"),
        (GRID[::-1, ::2], "f8"),
        (np.broadcast_to(GRID[0], (5, 4)), "f8"),
        (GRID.view(np.matrix), "f8"),
        (GRID.tolist(), "f8"),
        (np.array([[2**53, -(2**53)]]), "f8"),
        (np.empty((0, 3)), "f8"),
        (np.empty((3, 0), "f4"), "f4"),
        (np.empty((0, 0), int), "f8"),
    ],
)
def test_dense_arrays_of_any_type_and_layout(db, given, dtype):
    expected = np.array(given, dtype)
    db.put("A", given)
    assert cells(db, "A") == [(*at, value) for at, value in np.ndenumerate(expected)]
    assert_array_equal(db.get("A"), expected, strict=True)


def test_every_bit_of_a_number_survives(db):
    given = np.array([[np.nan, np.inf, -np.inf, -0.0, 5e-324, np.pi]])
    db.put("A", given)
    assert db.get("A").tobytes() == given.tobytes()


def test_a_vector_is_a_column(db):
    assert db.let("v", np.arange(3)).to_numpy().tolist() == [[0], [1], [2]]
    assert db.let("v", scipy.sparse.coo_array([0, 7])).to_numpy().tolist() == [[0], [7]]
    assert db.let("v", []).shape == (0, 1)
    assert db.put("n", 5).to_numpy().tolist() == [[5]]


def test_a_masked_cell_is_nan(db):
    given = np.ma.array([[1, 2**60], [3, 4]], mask=[[0, 1], [0, 0]])
    assert_array_equal(db.let("A", given).to_numpy(), [[1, np.nan], [3, 4]])
    assert given.data[0, 1] == 2**60
    assert_array_equal(db.let("A", [given[0], [3, 4]]).to_numpy(), [[1, np.nan], [3, 4]])


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        (np.array([[2**53 + 1]]), ValueError, "9007199254740993"),
        (np.array([[-(2**63)]]), ValueError, "exact only"),
        (np.array([[2**64 - 1]], np.uint64), ValueError, "exact only"),
        ([[0.5, 2**53 + 1]], ValueError, "9007199254740993"),
        (scipy.sparse.csr_array([[2**53 + 1]]), ValueError, "exact only"),
        (scipy.sparse.coo_array([[2**53 + 1]]), ValueError, "exact only"),
        (scipy.sparse.coo_array(([2**53, 1], ([0, 0], [0, 0]))), ValueError, "add up to 2"),
        (scipy.sparse.csr_array(([1], [2**32 + 1], [0, 1]), (1, 3)), ValueError, "outside its 3"),
        (np.array([[1j]]), TypeError, "imaginary"),
        (scipy.sparse.csr_array([[1j]]), TypeError, "imaginary"),
        (np.array([[1]], np.longdouble), TypeError, "round it"),
        (np.array([["1"]]), TypeError, "convert it"),
        (np.array([[1]], "datetime64[D]"), TypeError, "datetime64"),
        ([[1, None]], TypeError, "object"),
        ([[1, 2], [3]], ValueError, "inhomogeneous"),
        (np.zeros((2, 2, 2)), ValueError, "two dimensions"),
        ("ratings.csv", TypeError, "a str is not a matrix"),
        ({"a": 1}, TypeError, "a dict is not a matrix"),
        (None, TypeError, "not a matrix"),
    ],
)
def test_what_would_be_misread_is_refused(db, given, error, words):
    with pytest.raises(error, match=words):
        db.put("A", given)
    assert "A" not in db


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("family", ["array", "matrix"])
def test_every_sparse_format(db, form, family):
    dense = np.array([[0, 1, 0], [0, 0, 0], [2, 0, 3], [0, 0, 0]], np.float32)
    db.let("S", getattr(scipy.sparse, f"{form}_{family}")(dense))
    assert cells(db, "S") == [(0, 1, 1), (2, 0, 2), (2, 2, 3)]
    back = db.get("S")
    assert isinstance(back, scipy.sparse.csr_array)
    assert_array_equal(back.toarray(), dense, strict=True)


def test_duplicates_add_up_without_overflow_and_stored_zeros_stay(db):
    values = np.array([100, 0, 100, 5, -5], np.int8)
    given = scipy.sparse.coo_array((values, ([1, 0, 1, 1, 1], [2, 1, 2, 0, 0])), (2, 3))
    db.put("S", given)
    assert cells(db, "S") == [(0, 1, 0), (1, 0, 0), (1, 2, 200)]
    assert db.get("S").data.tolist() == [0, 0, 200]
    assert given.data.tolist() == [100, 0, 100, 5, -5]


def test_an_unsorted_csr_matrix_is_read_right_and_left_alone(db):
    given = scipy.sparse.csr_array(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), (2, 3))
    given.has_canonical_format = True  # as it stays after a user edits the indices
    db.let("S", given)
    assert cells(db, "S") == [(0, 0, 2), (0, 2, 4), (1, 1, 4)]
    assert (given.indices.tolist(), given.data.tolist()) == ([2, 0, 2, 1], [1, 2, 3, 4])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 4)])
def test_sparse_matrices_without_cells(db, shape):
    db.put("S", scipy.sparse.csr_array(shape))
    assert (db.get("S").shape, db.get("S").nnz) == (shape, 0)


def test_axes_beyond_32_bits(db):
    db.let("wide", scipy.sparse.coo_array(([7.0], ([1], [2**33])), (2, 2**34)))
    assert cells(db, "wide") == [(1, 2**33, 7)]
    assert db.get("wide").indices.tolist() == [2**33]
    db.let("tall", scipy.sparse.coo_array(([7.0], ([2**49], [1])), (2**50, 2)))
    assert cells(db, "tall") == [(2**49, 1, 7)]


def test_a_result_too_large_for_this_process_leaves_the_connection_usable(db):
    with pytest.raises(MemoryError):
        db.execute("SELECT zeros(2^60, 2); SELECT 1")
    assert db.query("SELECT 2").item() == 2


@pytest.mark.parametrize("shape", [(900, 700), (2, 300_000), (300_000, 2)])
def test_matrices_of_many_messages(db, rng, shape):
    dense = np.asfortranarray(rng.random(shape))
    sparse = scipy.sparse.csr_array(dense * (dense > 0.5))
    weights = rng.random((shape[1], 1))
    for given in dense, sparse:
        A = db.let("A", given)
        np.testing.assert_allclose((A @ weights).to_numpy(), given @ weights)
        assert (db.get("A") != given).sum() == 0


def test_a_transfer_holds_little_beside_the_matrix(db):
    given = np.ones((4000, 2000), np.int16).T  # 64 MB as it is sent
    tracemalloc.start()
    try:
        db.let("A", given)
        upload_peak = tracemalloc.get_traced_memory()[1]
        back = db.get("A")
        download_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert back.sum() == given.size
    assert upload_peak < 10e6
    assert download_peak < back.nbytes + 10e6


@pytest.mark.parametrize(
    "name", ["select", 'a"b', "x; DROP MATRIX y; --", "'", "$p1", "{}", "é 名"]
)
def test_any_text_is_a_name(db, name):
    db.put(name, GRID)
    assert db.names() == [name]
    assert (db[name] + db[name]).sum().item() == 132
    assert db.query(f"SELECT nrow({cuboiddb.quote_name(name)})").item() == 3
    db.drop(name)
    assert name not in db


def test_put_stores_for_all_and_let_only_for_this_connection(db):
    db.put("stored", [[1]])
    db.put("stored", [[2]])
    db.let("variable", [[3]])
    assert db.names() == ["stored", "variable"]
    with db.new_connection() as other:
        assert other.names() == ["stored"]
        assert other.get("stored") == 2
    db.drop("absent", missing_ok=True)
    with pytest.raises(cuboiddb.CatalogError):
        db.drop("absent")


def test_labels_of_both_types_and_many_messages(db):
    rows = [f"{n} {'é' * 100}" for n in range(30_000)]
    cols = [2**63 - 1, -(2**63)]
    A = db.put("A", scipy.sparse.eye_array(30_000, 2), row_labels=rows, col_labels=cols)
    assert cells(db, "A") == [(rows[0], cols[0], 1), (rows[1], cols[1], 1)]
    back = A.fetch()
    assert (back.row_labels.tolist(), back.col_labels.tolist()) == (rows, cols)
    db.let("again", back)
    assert cells(db, "again") == cells(db, "A")


@pytest.mark.parametrize(
    ("labels", "error", "words"),
    [
        (["a", "a"], ValueError, "'a' is repeated"),
        (np.array([7, 7]), ValueError, "7 is repeated"),
        (["a", 1], TypeError, "not int and str"),
        ([0.5, 1.5], TypeError, "not float"),
        ([True, False], TypeError, "not bool"),
        (["a", None], TypeError, "NoneType"),
        (np.array([1, 2**63], np.uint64), ValueError, "does not fit in int64"),
        (["a"], ValueError, "1 row labels for 2 rows"),
        ("ab", TypeError, "must be a sequence"),
        ({"b": 1, "a": 0}, TypeError, "not a mapping"),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError, "is masked"),
        (["a", "\ud800"], ValueError, "surrogates"),
    ],
)
def test_wrong_labels(db, labels, error, words):
    with pytest.raises(error, match=words):
        db.put("A", [[1], [2]], row_labels=labels)
