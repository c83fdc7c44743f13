"""Handles that a Python loop builds."""

import numpy as np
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
