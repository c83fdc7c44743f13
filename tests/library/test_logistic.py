"""logistic against scikit-learn's Newton solver, run to the end."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression


def problem(rng, kind, shape):
    x = scipy.sparse.random_array(shape, density=0.1, rng=rng, format="csr")
    x = x if kind == "sparse" else rng.standard_normal(shape)
    margins = x @ rng.standard_normal(shape[1])
    y = rng.random(shape[0]) < expit((margins - margins.mean()) / margins.std() - 0.5)
    return x, y.astype(float)


def oracle(x, y, l2, intercept):
    options = {"solver": "newton-cholesky", "tol": 1e-13, "fit_intercept": intercept}
    model = LogisticRegression(C=1 / l2 if l2 else np.inf, **options).fit(x.astype(float), y)
    return np.r_[model.coef_[0], model.intercept_ if intercept else []]


def fit(cuboid, x, y, l2, intercept, *flags):
    script = f"LET b = logistic(X, y, {l2}, {intercept});"
    [b] = cuboid.compute(script, "b", *flags, X=x, y=y[:, None])
    assert b.dtype == x.dtype
    return b[:, 0]


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("cols", [12, 230])
@pytest.mark.parametrize(("l2", "intercept"), [(0, True), (2.5, False)])
def test_few_and_many_columns(cuboid, flags, rng, kind, cols, l2, intercept):
    x, y = problem(rng, kind, (2000, cols))
    expected = oracle(x, y, l2, intercept)
    assert_allclose(fit(cuboid, x, y, l2, intercept, *flags), expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("shape", [(3000, 20), (3000, 250), (40, 300)], ids=str)
def test_float32(cuboid, rng, kind, shape):
    x, y = problem(rng, kind, shape)
    x = x.astype(np.float32)
    assert_allclose(fit(cuboid, x, y, 1, True), oracle(x, y, 1, True), atol=1e-5)


def test_float32_with_columns_that_are_nearly_copies(cuboid, rng):
    x, y = problem(rng, "dense", (3000, 4))
    x[:, 1] = x[:, 0] + 1e-4 * x[:, 1]
    x = x.astype(np.float32)
    assert_allclose(fit(cuboid, x, y, 0, False), oracle(x, y, 0, False), rtol=1e-5)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("cols", [8, 210])
@pytest.mark.parametrize("digits", [6, 170])
def test_units_and_a_column_of_times(cuboid, rng, kind, cols, digits):
    x, y = problem(rng, "dense", (2500, cols))
    x[:, 0] = np.round(100 * x[:, 0])
    expected = oracle(x, y, 0, True)
    units = np.r_[1, 10.0 ** np.linspace(-digits, digits, cols - 1)]
    x = x * units + 1.7e9 * (np.arange(cols) == 0)
    b = fit(cuboid, scipy.sparse.csr_array(x) if kind == "sparse" else x, y, 0, True)
    assert_allclose(b[:-1] * units, expected[:-1], atol=1e-6)
    assert_allclose(b[-1] + 1.7e9 * b[0], expected[-1], atol=1e-6)


@pytest.mark.parametrize("cols", [5, 210])
def test_copies_share_and_idle_columns_get_nothing(cuboid, rng, cols):
    x, y = problem(rng, "dense", (2500, cols))
    first, *rest, intercept = oracle(x, y, 0, True)
    x = np.column_stack([x, x[:, 0], np.zeros(2500), np.full(2500, 0.1)])
    expected = [first / 2, *rest, first / 2, 0, 0, intercept]
    assert_allclose(fit(cuboid, x, y, 0, True), expected, atol=1e-6)


@pytest.mark.parametrize("cols", [3, 210])
@pytest.mark.parametrize("separated", ["all", "by_a_column", "by_a_difference"])
def test_separable_data_needs_a_penalty(cuboid, rng, cols, separated):
    x, y = problem(rng, "dense", (2000, cols))
    if separated == "all":
        y = 1.0 * (x[:, 0] > x[:, 1])
    else:
        x[:, 0] = y * (np.arange(2000) < 50) + x[:, 1] * (separated == "by_a_difference")
    assert_allclose(fit(cuboid, x, y, 0.01, True), oracle(x, y, 0.01, True), atol=1e-5)
    script = "CREATE MATRIX X FROM 'X.npy'; CREATE MATRIX y FROM 'y.npy';"
    assert "X separates" in cuboid.error(script + "SELECT logistic(X, y, 0, TRUE);")


def test_a_far_outlier_is_no_separation(cuboid, rng):
    x, y = problem(rng, "dense", (500, 3))
    expected = oracle(x, y, 0, False)
    x, y = np.vstack([x, 1e5 * expected]), np.r_[y, 1]
    assert_allclose(fit(cuboid, x, y, 0, False), expected, atol=1e-6)


def test_one_row_and_no_signal(cuboid):
    one, none = cuboid.query(
        "SELECT logistic([[2]], [[1]]); SELECT logistic(zeros(2, 3), eye(2)[:, 0]);"
    )
    assert_allclose(one.values, 2 * expit(-2 * one.values))
    assert_allclose(none.values, np.zeros((3, 1)))


def test_a_sparse_matrix_stays_sparse(cuboid):
    """Dense, it would take 8 GB."""
    [plan] = cuboid.query("""
        LET X = rand(50000, 20000, seed => 1, density => 2e-4); LET y = rand(50000, 1, 2) < 0.3;
        EXPLAIN ANALYZE LET b = logistic(X, y, intercept => TRUE);
    """)
    assert plan["actual"]["peak_memory_bytes"] < 100e6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("X, 2 * y - 1", "y must be 0 or 1, and is not at row 'bob'"),
        ("X, y / y", "y must be 0 or 1, and is not at row 'bob'"),
        ("X, y[['bob', 'ann'], :]", "label"),
        ("X, ones(3, 1)", "y has 3 rows, and X has 2"),
        ("X, hstack(y, y)", "y must be one column, not 2"),
        ("X / y, y", "X holds NaN or an infinity at row 'bob', column 'height'"),
        ("X, y, -1", "l2 must be 0 or more, not -1"),
        ("X, 0 * y, intercept => TRUE", "y is 0 in every row"),
        ("X[:0, :], y[:0, :]", "X is empty"),
    ],
)
def test_errors(cuboid, arguments, message):
    script = f"""
        LET X = zeros(0, 0); INSERT INTO X VALUES ('ann', 'age', 30), ('bob', 'height', 2);
        LET y = dense(X[:, 'age'] > 0); SELECT logistic({arguments});
    """
    assert message in cuboid.run(script).message
