"""recommender and evaluate, against NumPy."""

import numpy as np
import scipy.sparse

from tests.beyond_memory.database import assert_close


def test_recommender(database, rng):
    """It finds the truth to a fifth of the noise, and leaves no gradient in W."""
    full = 3 + rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 2)) @ rng.normal(size=(2, 800))
    seen = rng.random(full.shape) < 0.3
    v = seen * rng.normal(full, 0.5)
    database.store(V=scipy.sparse.csr_array(v))
    w, h = database.compute("CALL recommender(V, 2, l2 => 1, iterations => 4) INTO W, H;", "W H")
    assert np.sqrt(np.mean((w @ h - full) ** 2)) < 0.2 * 0.5
    assert_close((seen * (v - w @ h)) @ h[:3].T, w[:, :3], 1e-8)


def test_evaluate(database, rng):
    rows, k = 240_000, 3
    cols = 20 * np.arange(k) + rng.integers(0, 20, (rows, k))
    scores, hits = rng.random((rows, k)), rng.random((rows, k)) < 0.4
    cells = np.repeat(np.arange(rows), k), cols.ravel()
    database.store(
        top=scipy.sparse.csr_array((scores.ravel(), cells)),
        test=scipy.sparse.csr_array((1.0 * hits.ravel(), cells)),
    )
    [measures] = database.query("CALL evaluate(top, test) INTO p, r, n; SELECT p, r, n;")
    hits = np.take_along_axis(hits, np.argsort(-scores), 1)[hits.any(1)]
    discounts = 1 / np.log2(np.arange(k) + 2)
    ndcg = hits @ discounts / np.cumsum(discounts)[hits.sum(1) - 1]
    assert_close(np.array(measures.rows), [hits.mean(), 1, ndcg.mean()])
