"""nmf, against the same steps in NumPy."""

import numpy as np
import pytest
import scipy.sparse

from tests.beyond_memory.database import as_dense, assert_close

RANK = 3


@pytest.fixture(scope="module", params=["dense", "sparse"])
def v(request, database):
    """Exactly of rank 3: each row is a multiple of one of three."""
    rng = np.random.default_rng(1)
    rows, density = (4000, 1) if request.param == "dense" else (30_000, 0.1)
    topics = rng.uniform(0.1, 1, (RANK, 250)) * (rng.random((RANK, 250)) < density)
    v = rng.uniform(1, 2, (rows, 1)) * topics[np.arange(rows) % RANK]
    database.store(V=scipy.sparse.csr_array(v) if request.param == "sparse" else v)
    return as_dense(v)


def swept(weights, targets, x, f):
    """Two sweeps on each row of x, where row i has the matrix `f.T * weights[i] @ f`."""
    x, curvatures = x.copy(), weights @ f**2
    for j in [*range(RANK)] * 2:
        gradient = ((weights @ (f * f[:, [j]])) * x).sum(1) - targets[:, j]
        step = np.divide(gradient, curvatures[:, j], where=curvatures[:, j] > 0, out=0 * gradient)
        x[:, j] = np.where(
            curvatures[:, j] > 0, np.maximum(x[:, j] - step, 0), x[:, j] * (gradient <= 0)
        )
    return x


@pytest.mark.parametrize("mask", ["NULL", "observed(V)"])
@pytest.mark.parametrize("loss", ["frobenius", "kl"])
def test_an_iteration(database, v, loss, mask):
    sql = f"""
        LET W0 = rand(nrow(V), {RANK}, seed => 1); LET H0 = rand({RANK}, ncol(V), seed => 2);
        CALL nmf(V, iterations => 1, loss => '{loss}', mask => {mask}, W0 => W0, H0 => H0)
        INTO W, H;
    """
    w, h, *factors = database.compute(sql, "W0 H0 W H")
    known = np.ones(v.shape) if mask == "NULL" else 1.0 * (v != 0)

    def step(v, known, x, f):
        if loss == "frobenius":
            return swept(known, v @ f, x, f)
        fitted = x @ f.T + 1e-12
        return x / 3 + swept(v / fitted**2, (5 / 3 * v / fitted - known) @ f, 2 / 3 * x, f)

    h = h * v.any(axis=0)
    w = step(v, known, w, h.T)
    assert_close(factors[0], w, 1e-9)
    assert_close(factors[1], step(v.T, known.T, h.T, w).T, 1e-9)


def test_its_own_start_finds_the_topics(database, v):
    w, h = database.compute(f"CALL nmf(V, {RANK}, iterations => 5) INTO W, H;", "W H")
    assert np.linalg.norm(w @ h - v) < 0.02 * np.linalg.norm(v)
