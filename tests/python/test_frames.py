"""pandas frames keep their labels, and their blanks."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal


def label_types(db, name):
    described = db.query(f"DESCRIBE {name}")
    return described.column("row_labels") + described.column("col_labels")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_labelled_frame_comes_back_equal(db, dtype):
    frame = pd.DataFrame([[1, np.nan], [3, 4]], ["NA", "007"], [30, 10], dtype)
    V = db.put("V", frame)
    assert db.query("SELECT V['007', LABEL 30]").item() == 3
    assert_frame_equal(V.to_pandas(), frame)


def test_only_the_default_index_is_no_labels(db):
    frame = pd.DataFrame(np.ones((4, 2)))
    assert_frame_equal(db.let("A", frame).to_pandas(), frame, check_index_type=True)
    assert label_types(db, "A") == ["none", "none"]
    assert db.let("A", frame[2:]).fetch().row_labels.tolist() == [2, 3]
    assert db.let("A", frame[::2]).fetch().row_labels.tolist() == [0, 2]


def test_ids_that_happen_to_count_from_zero_are_labels(db):
    frame = pd.DataFrame({"user": [0, 1, 2], "x": [5, 6, 7]}).set_index("user")
    A = db.let("A", frame)
    assert A.loc[2].item() == 7
    with pytest.raises(ValueError, match="different labels"):
        (A + frame[::-1]).fetch()


@pytest.mark.parametrize("dtype", ["category", "Int64", "uint8", object])
def test_indexes_of_other_types(db, dtype):
    frame = pd.DataFrame({"x": [1, 2]}, pd.Index([9, 4], dtype))
    assert db.let("A", frame).fetch().row_labels.tolist() == [9, 4]


def test_columns_of_mixed_and_nullable_types(db):
    frame = pd.DataFrame(
        {
            "plain": np.array([2**24 + 1, 2], np.int32),
            "single": np.array([0.5, 1], np.float32),
            "integer": pd.array([2**53, None], "Int64"),
            "truth": pd.array([None, True], "boolean"),
            "blank": pd.array([None, None], "Int64"),
            "arrow": pd.array([None, 3], "int64[pyarrow]"),
            "sparse": pd.arrays.SparseArray([0, 6]),
        }
    )
    before, nan = frame.copy(), np.nan
    expected = [[2**24 + 1, 0.5, 2**53, nan, nan, nan, 0], [2, 1, nan, 1, nan, 3, 6]]
    assert_array_equal(db.let("A", frame).to_numpy(), expected)
    assert_frame_equal(frame, before)


def test_sparse_columns_make_a_sparse_matrix_with_their_stored_zeros(db):
    cells = scipy.sparse.coo_array(([0.0, 5], ([0, 2], [1, 0])), (3, 2))
    V = db.let("V", pd.DataFrame.sparse.from_spmatrix(cells, list("abc"), [7, 8]))
    assert db.query("SELECT row, col, value FROM V").rows == [("a", 8, 0), ("c", 7, 5)]
    back = V.to_pandas()
    assert list(back.dtypes) == [pd.SparseDtype(float, 0)] * 2
    assert_frame_equal(back.sparse.to_dense(), pd.DataFrame(cells.toarray(), list("abc"), [7, 8]))
    assert db.let("again", back).nnz == 2


def test_sparse_columns_with_another_fill_are_dense(db):
    frame = pd.DataFrame({"x": pd.arrays.SparseArray([1.0, 2, 1], fill_value=1)})
    db.let("A", frame)
    assert db.get("A").tolist() == [[1], [2], [1]]


def test_a_series_is_a_column(db):
    series = pd.Series([1.0, 2], ["a", "b"], name="score")
    assert_frame_equal(db.let("s", series).to_pandas(), series.to_frame())
    assert db.let("s", series.rename(None)).fetch().col_labels is None


@pytest.mark.parametrize(
    "frame", [pd.DataFrame(columns=["a"], dtype=float), pd.DataFrame(index=[5])]
)
def test_empty_frames(db, frame):
    assert_frame_equal(
        db.let("A", frame).to_pandas(), frame, check_index_type=False, check_column_type=False
    )


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame({"title": ["1"]}), "column 'title' has the type"),
        (pd.DataFrame({"when": pd.to_datetime(["2020-01-01"])}), "column 'when'"),
        (pd.DataFrame({"kind": pd.Categorical([1])}), "column 'kind'"),
        (pd.DataFrame({"x": [0.5], "id": [2**53 + 1]}), "column 'id' holds 9007199254740993"),
        (pd.DataFrame({"id": pd.array([None, 2**53 + 1], "Int64")}), "column 'id' holds"),
        (pd.DataFrame({"id": pd.arrays.SparseArray([0, 2**53 + 1])}), "column 'id' holds"),
        (pd.array([None, 2**53 + 1], "Int64"), "holds 9007199254740993"),
        (pd.Index([None, 2**53 + 1], "Int64"), "holds 9007199254740993"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' is repeated"),
        (pd.DataFrame([[1, 2]], columns=["a", 1]), "not int and str"),
        (pd.DataFrame([1, 2], ["a", None]), "all integers or all strings"),
        (pd.DataFrame([1], pd.to_datetime(["2020-01-01"])), "not Timestamp"),
        (pd.DataFrame([1], pd.MultiIndex.from_tuples([("a", 1)])), "MultiIndex"),
    ],
)
def test_what_would_be_misread_is_refused(db, frame, words):
    with pytest.raises((TypeError, ValueError), match=words):
        db.put("A", frame)


def test_given_labels_replace_an_index_that_would_not_do(db):
    frame = pd.DataFrame([1], pd.MultiIndex.from_tuples([("a", 1)]))
    assert db.let("A", frame, row_labels=["a1"]).fetch().row_labels.tolist() == ["a1"]


def test_a_table_keeps_long_ids_beside_nulls_and_repeated_names(db):
    db.let("A", [[1, 2]], row_labels=["r"], col_labels=[2**60 + 1, 5])
    table = db.query("SELECT row, value AS v, value AS v, CASE WHEN value = 1 THEN col END FROM A")
    frame = table.to_pandas()
    assert list(frame.columns[:3]) == ["row", "v", "v"]
    assert frame.iloc[0].tolist() == ["r", 1, 1, 2**60 + 1]
    assert frame.iloc[1, 3] is pd.NA
    assert db.query("SELECT row, value FROM A WHERE value > 9").to_pandas().shape == (0, 2)
