"""Handles that a Python loop builds."""

import numpy as np
import scipy.sparse
from numpy.testing import assert_allclose

WALK = np.array([[4, 2, 1, 1], [1, 4, 2, 1], [2, 1, 3, 2], [1, 1, 2, 4]]) / 8


def test_repeated_squaring(db):
    P = db.let("P", WALK)
    for _ in range(12):
        P = P @ P
    assert_allclose(P.sum(axis=1).to_numpy(), np.ones((4, 1)))
    assert_allclose(P.to_numpy(), np.linalg.matrix_power(WALK, 4096))
    assert len(P.sum(axis=1).explain().details["multiplies"]) < 4 * 12


def test_a_chain_of_thirty_thousand_steps(db):
    x = db.let("x", WALK)
    for _ in range(30000):
        x = x + 1
    assert_allclose(x.to_numpy(), WALK + 30000)
    assert x.shape == (4, 4)


def test_a_reused_part_gives_the_same_matrix_fetched_and_kept(db):
    e = np.exp(db.let("S", scipy.sparse.csr_array([[3.0, 0, 0, 0]])))
    tanh = (e - 1) / (e + 1)
    for result in tanh, tanh.let("kept"), tanh.save("stored"):
        cells = result.fetch().values
        assert cells.nnz == 1
        assert_allclose(cells.toarray(), [[np.tanh(1.5), 0, 0, 0]])
