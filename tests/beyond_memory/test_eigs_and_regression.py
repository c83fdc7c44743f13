"""eigs, logistic and intercepts, and pca where it works on the shorter side."""

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import eigsh
from scipy.special import expit

from tests.beyond_memory.database import as_dense, assert_close


def operand(rng, kind, shape, density=0.05):
    if kind == "dense":
        return rng.normal(size=shape)
    return scipy.sparse.random_array(shape, density=density, format="csr", rng=rng)


@pytest.mark.parametrize(("kind", "n"), [("dense", 1000), ("sparse", 3000)])
def test_eigs(database, rng, kind, n):
    half = operand(rng, kind, (n, n), 0.04)
    a = half + half.T + scipy.sparse.diags_array(np.r_[900, -700, np.zeros(n - 2)])
    database.store(A=a)
    values, vectors = database.compute("CALL eigs(A, 2) INTO w, V;", "w V")
    assert_close(values.T, eigsh(a, 2)[0][::-1])
    assert_close(a @ vectors, vectors * values.T, 1e-7)


@pytest.mark.parametrize(("kind", "shape"), [("dense", (50, 20_000)), ("sparse", (100, 140_000))])
def test_pca_of_a_wide_matrix(database, rng, kind, shape):
    x = operand(rng, kind, shape)
    database.store(X=x)
    scores, components, variance = database.compute("CALL pca(X, 2) INTO s, c, v;", "s c v")
    centred = as_dense(x) - x.mean(0)
    assert_close(variance.T, np.linalg.eigvalsh(centred @ centred.T)[:-3:-1] / (shape[0] - 1))
    assert_close(scores, centred @ components.T)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("dense", (20_000, 50)), ("sparse", (140_000, 100)), ("sparse", (20_000, 700))],
)
def test_regressions_leave_no_gradient(database, rng, kind, shape):
    x = operand(rng, kind, shape)
    y = 1.0 * (rng.random((shape[0], 1)) < expit(x @ rng.normal(size=(shape[1], 1)) / 5))
    database.store(X=x, y=y)
    sql = "LET b = logistic(X, y, 2, TRUE); LET c = lstsq(X, y, 2, TRUE);"
    for b, link in zip(database.compute(sql, "b c"), [expit, np.asarray], strict=True):
        residuals = y - link(x @ b[:-1] + b[-1])
        assert_close(x.T @ residuals, 2 * b[:-1], 1e-4)
        assert abs(residuals.mean()) < 1e-8


def test_append_row(database, rng):
    a = rng.random((20_000, 50))
    database.store(A=a)
    assert_close(*database.compute("LET R = append_row(A, A[0, :], 'x');", "R"), np.r_[a, a[:1]])
