"""Matrices of four times the budget that are made from nothing, and the vectors among them."""

import numpy as np
import pytest
import scipy.sparse

from tests.beyond_memory.database import BUDGET_BYTES, assert_close

CELLS = 4 * BUDGET_BYTES // 8


def test_constants(database):
    sql = f"LET O = ones({CELLS} / 100, 100); LET Z = dense(zeros(100, {CELLS} / 100));"
    ones, zeros = database.compute(sql, "O Z")
    assert_close(ones, np.ones((CELLS // 100, 100)))
    assert_close(zeros, np.zeros((100, CELLS // 100)))


def test_a_vector(database):
    sql = f"""
        LET v = arange({CELLS}); LET sums = cumsum(v); LET dot = v.T @ v;
        LET back = diag(diag(v)); LET same = eye({CELLS}) @ v;
    """
    v = np.arange(CELLS, dtype=float)[:, None]
    expected = v, v.cumsum(0), v.T @ v, v, v
    for result, cells in zip(database.compute(sql, "v sums dot back same"), expected, strict=True):
        assert_close(result, cells)


def test_the_identity(database):
    assert (database.compute_sparse(f"eye({CELLS})") != scipy.sparse.eye_array(CELLS)).nnz == 0


@pytest.mark.parametrize(
    ("call", "mean", "variance"),
    [
        ("rand(1000, 1000, seed => 1)", 1 / 2, 1 / 12),
        ("rand(2000, 1000, seed => 1, density => 0.5)", 1 / 4, 1 / 6 - 1 / 16),
        ("randn(1000, 1000, seed => 1)", 0, 1),
    ],
)
def test_a_seed_gives_what_it_does_in_ample_memory(database, cuboid, call, mean, variance):
    [tight], [ample] = (runner.compute(f"LET R = {call};", "R") for runner in (database, cuboid))
    assert np.array_equal(tight, ample)
    assert (tight.mean(), tight.var()) == pytest.approx((mean, variance), abs=0.005)
