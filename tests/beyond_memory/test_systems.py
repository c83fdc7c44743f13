"""The solvers, on a square matrix."""

import re

import numpy as np
import pytest
import scipy.sparse

from tests.beyond_memory.database import assert_close

SIDE = 1000


@pytest.fixture(scope="module", params=["dense", "sparse"])
def a(request, database):
    """Symmetric and positive definite."""
    rng = np.random.default_rng(1)
    upper = np.triu(rng.normal(size=(SIDE, SIDE)) * (rng.random((SIDE, SIDE)) < 0.7))
    a = upper + upper.T + 100 * np.eye(SIDE)
    database.store(A=scipy.sparse.csr_array(a) if request.param == "sparse" else a)
    return a


def test_cholesky(database, a):
    assert_close(*database.compute("LET L = cholesky(A);", "L"), np.linalg.cholesky(a))


def test_solve(database, a):
    [x] = database.compute("LET x = solve(A, arange(nrow(A)));", "x")
    assert_close(x, np.linalg.solve(a, np.arange(SIDE)[:, None]))


def test_logdet(database, a):
    [found] = database.compute("LET D = logdet(A) * ones(1, 1);", "D")
    assert_close(found, np.full((1, 1), np.linalg.slogdet(a).logabsdet))


def test_inv(database, a):
    assert_close(*database.compute("LET B = inv(A);", "B"), np.linalg.inv(a))


@pytest.mark.usefixtures("a")
@pytest.mark.parametrize(
    "statement", ["CALL eigh(A) INTO w, V;", "CALL qr(A) INTO Q, R;", "LET B = inv(A * A[0, :]);"]
)
def test_what_must_fit_on_one_worker_is_refused_with_the_numbers(database, statement):
    assert re.search(r"needs [\d.]+ MB on one worker, .* of its 2 MB", database.error(statement))
