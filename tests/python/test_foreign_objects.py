"""Objects of other libraries are read exactly, or are refused at once."""

import array
import collections
import datetime
import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import cuboiddb
from cuboiddb.sklearn import NMF

ODD = 2**53 + 1  # the first whole number that float64 lacks


class Annotated:
    """Like an AnnData, whose rows are again AnnData. Nothing may ask for one."""

    shape = 2, 2

    def __len__(self):
        return 2

    def __getitem__(self, row):
        pytest.fail("it is being taken apart")


class Convertible:
    """A frame of an unknown library."""

    def __init__(self, rows, **attributes):
        self._rows = rows
        vars(self).update(attributes)

    def __array__(self, dtype=None, copy=None):
        return np.array(self._rows, np.float64)


@pytest.fixture
def names(db):
    return {"db": db, "A": db.let("A", np.ones((2, 2))), "np": np, "NMF": NMF, "cuboiddb": cuboiddb}


MATRIX_USES = [
    "db.put('B', x)",
    "db.let('B', x)",
    "db.matrix(x)",
    "db.matrix(cuboiddb.Matrix(x))",
    "db.execute('SELECT $x', x=x)",
    "db.call('sum', x)",
    "db.call('sum', A, mask=x)",
    "A + x",
    "A @ x",
    "np.maximum(A, x)",
    "np.where(A > 0, x, 0)",
    "np.hstack([A, x])",
    "np.linalg.solve(A, x)",
    "A.sum(mask=x)",
    "NMF(1, connection=db).fit(x)",
    "NMF(1, init='custom', connection=db).fit(A, W=x, H=x)",
    "NMF(1, tol=0, connection=db).fit(A).inverse_transform(x)",
]
OTHER_USES = ["A[x]", "A[:, x]", "A.loc[x]", "db.put('B', [1, 2], row_labels=x)"]


@pytest.mark.parametrize("use", MATRIX_USES + OTHER_USES)
def test_an_object_that_is_not_understood_is_a_type_error(names, use):
    for x in Annotated(), [Annotated(), Annotated()]:
        with pytest.raises(TypeError, match="Annotated"):
            eval(use, names | {"x": x})


@pytest.mark.parametrize("use", MATRIX_USES)
def test_no_use_of_a_matrix_rounds_an_integer(names, use):
    for x in pa.table({"id": [ODD, 1], "share": [0.5, 1]}), np.array([[ODD, 1], [1, 1]]):
        with pytest.raises(ValueError, match=str(ODD)):
            eval(use, names | {"x": x})


def test_what_has_no_end_is_refused(db):
    loop = []
    loop += [loop, loop]
    with pytest.raises(ValueError, match="two dimensions"):
        db.put("A", loop)
    with pytest.raises(TypeError, match="a count is not a matrix"):
        db.put("A", itertools.count())
    with pytest.raises(ValueError, match="too many row labels for 2 rows"):
        db.put("A", [1, 2], row_labels=itertools.count())


@pytest.mark.parametrize(
    "given",
    [
        pa.array([ODD, None]),
        pa.chunked_array([[None], [-ODD]], pa.int64()),
        pa.array([2**64 - 1, None], pa.uint64()),
        pa.record_batch({"id": [ODD, None], "count": [1, 2]}),
        collections.deque([0.5, ODD]),
        [range(ODD, ODD + 1), [0.5]],
        [np.array([ODD]), np.array([0.5])],
        [pd.Series([ODD, None], dtype="Int64")],
        [pd.array([ODD, None], dtype="Int64")],
        [[np.int64(ODD), np.float32(1)]],
        array.array("q", [ODD]),
        Convertible([[ODD, 0.5]]),
        Convertible([ODD], dtype="Int64"),
    ],
    ids=lambda given: type(given).__name__,
)
def test_an_integer_beside_a_float_or_a_blank_is_not_rounded(db, given):
    with pytest.raises(ValueError, match=r"exact only up to 2\*\*53"):
        db.put("A", given)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (pa.table({"id": [2**53, None], "size": [1e17, 0.5]}), [[2**53, 1e17], [np.nan, 0.5]]),
        (pa.array([1e17, None]), [[1e17], [np.nan]]),
        (collections.deque([range(2), (1e17, True)]), [[0, 1], [1e17, 1]]),
        ([pd.Series([1e17, 1]), np.array([2, 3])], [[1e17, 1], [2, 3]]),
        (array.array("d", [1e17]), [[1e17]]),
        (Convertible([[1e300, 3]]), [[1e300, 3]]),
        (Convertible([1e17], dtype="torch.float64"), [[1e17]]),
        (cuboiddb.Table(["a", "b"], [(1e17, 3)]), [[1e17, 3]]),
    ],
)
def test_large_floats_and_exact_integers_are_taken(db, given, expected):
    assert_array_equal(db.let("A", given).to_numpy(), expected)


def test_polars(db):
    pl = pytest.importorskip("polars")
    for given in (
        pl.DataFrame({"id": [ODD], "share": [0.5]}),
        pl.DataFrame({"id": [ODD, None]}),
        pl.DataFrame({"id": [-ODD], "count": pl.Series([1], dtype=pl.UInt64)}),
        pl.Series([ODD, None]),
        pl.Series([[ODD, None]], dtype=pl.Array(pl.Int64, 2)),
        pl.Series([{"id": ODD, "share": 0.5}]),
    ):
        with pytest.raises(ValueError, match="exact only"):
            db.put("A", given)
    with pytest.raises(TypeError, match="'when' has the type datetime64"):
        db.put("A", pl.DataFrame({"when": [datetime.datetime(2020, 1, 1)], "share": [0.5]}))
    frame = pl.DataFrame({"id": [2**53, None], "size": [1e17, 0.5], "good": [None, True]})
    assert_array_equal(db.let("A", frame).to_numpy(), [[2**53, 1e17, np.nan], [np.nan, 0.5, 1]])


@pytest.mark.parametrize("whole", [Fraction(ODD), np.longdouble(2**53) + 1], ids=type)
def test_a_whole_number_of_another_type_is_not_rounded(db, whole):
    A = db.let("A", [[1, 2]], col_labels=[ODD - 1, ODD])
    assert db.query("SELECT A[:, LABEL $id]", id=whole).item() == 2
    with pytest.raises(ValueError, match=str(ODD)):
        A + whole


@pytest.mark.parametrize(
    "given",
    [
        pd.DataFrame({"id": [ODD], "share": [0.5]}),
        pd.DataFrame({"id": pd.array([ODD], "Int64"), "share": [0.5]}),
        scipy.sparse.csr_array([[ODD]]),
    ],
)
def test_an_estimator_rounds_no_integer(db, given):
    with pytest.raises(ValueError, match=str(ODD)):
        NMF(1, connection=db).fit(given)
