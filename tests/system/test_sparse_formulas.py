"""What is sparse is computed at its own cells. Dense, each of these would take 8 TB."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

HUGE = """
SET timeout = 60;
LET G = eye(1e6) * (arange(1e6) % 4);
LET M = hstack(eye(1e6)[:, 1:], eye(1e6)[:, :1]) + G;
"""


@pytest.mark.parametrize(
    ("expression", "cells"),
    [
        ("G > $t", 250_000),
        ("G > mean(G, mask => G)", 250_000),
        ("keep(G, cells => G < $t)", 250_000),
        ("keep(G, cells => CAST(G AS float32) < $t)", 250_000),
        ("keep(dense(G), cells => M)", 1_750_000),
        ("keep(CAST(dense(G).T AS float32), cells => M)", 1_750_000),
        ("keep(dense(G) - 1, cells => M)", 1_750_000),
    ],
)
def test_no_dense_matrix_is_built(cuboid, expression, cells):
    [count] = cuboid.query(f"{HUGE} LET R = {expression}; SELECT nnz(R);", "--param", "t=2")
    assert count.rows == [[cells]]


@pytest.mark.parametrize("procedure", ["gnmf", "als"])
def test_the_mask_of_a_procedure_takes_in_absent_cells_as_zeros(cuboid, rng, procedure):
    v = scipy.sparse.random_array((30, 20), density=0.3, rng=rng, format="csr")
    script = f"""
        CALL {procedure}(V, rank => 2, iterations => 5, mask => M) INTO W, H;
        CALL {procedure}(D, rank => 2, iterations => 5, mask => M) INTO U, H;
    """
    mask = np.round(rng.random((30, 20)))
    from_sparse, from_dense = cuboid.compute(script, "W U", V=v, D=v.toarray(), M=mask)
    assert_allclose(from_sparse, from_dense, rtol=1e-10)
