"""GNMF from given factors, in CuboidQL and in NumPy, for tests of failures."""

import numpy as np
import scipy.sparse

ITERATIONS = 60
LOOP = f"""
SET block_size = 64;
LET W = W0; LET H = H0;
FOR i IN 1..{ITERATIONS} LOOP
  LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
  LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
  IF i = 10 THEN RAISE NOTICE 'under way'; END IF;
END LOOP;
"""


def problem(rng):
    """V, W0 and H0."""
    v = scipy.sparse.random_array((400, 300), density=0.1, rng=rng).tocsr()
    return v, rng.random((400, 8)), rng.random((8, 300))


def factors(v, w, h):
    for _ in range(ITERATIONS):
        h = h * (w.T @ v) / (w.T @ w @ h + 1e-12)
        w = w * (v @ h.T) / (w @ h @ h.T + 1e-12)
    return w, h


def assert_close(values, expected):
    assert np.abs(values - expected).max() <= 1e-9 * expected.max()
