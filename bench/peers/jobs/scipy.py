"""ARPACK's eigenpairs, and the baseline that a model of ratings has to beat."""

from functools import partial
from typing import Any

import numpy as np
import scipy
from scipy.sparse.linalg import eigsh

from bench.peers.jobs.work import Work, serve_jobs

BIAS_ROUNDS = 10
BIAS_L2 = 4  # near the best for the generated ratings


def eigs(a: Any, rank: int, tolerance: float) -> Work:
    return Work(partial(eigsh, a, rank, tol=tolerance, rng=1))


def biases(v: Any) -> Work:
    """The mean, and a bias for each row and column, as factors."""

    def solve() -> tuple[Any, Any]:
        rated, centred = v.sign(), v - v.data.mean() * v.sign()
        sums, counts = ([matrix.sum(axis) for axis in (0, 1)] for matrix in (centred, rated))
        of_row = np.zeros(v.shape[0])
        for _ in range(BIAS_ROUNDS):
            of_col = (sums[0] - rated.T @ of_row) / (counts[0] + BIAS_L2)
            of_row = (sums[1] - rated @ of_col) / (counts[1] + BIAS_L2)
        w = np.c_[of_row + v.data.mean(), np.ones_like(of_row)]
        return w, np.c_[np.ones_like(of_col), of_col].T

    return Work(solve, note="(biases only)")


serve_jobs(f"SciPy {scipy.__version__}", eigs, biases)
