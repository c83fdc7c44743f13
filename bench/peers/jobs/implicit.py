"""The package `implicit`, at its defaults: 15 iterations of 3 conjugate-gradient steps."""

from functools import partial
from typing import Any

import implicit
import numpy as np
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from bench.peers.jobs.work import Work, ranking, serve_jobs


def als(v: Any, rank: int, l2: float) -> Work:
    confidence = scipy.sparse.csr_matrix(v + v.sign())  # it adds no 1 itself

    def solve() -> tuple[Any, Any]:
        model = AlternatingLeastSquares(rank, l2, random_state=1)
        model.fit(confidence, show_progress=False)
        return model.user_factors, model.item_factors.T

    return Work(solve)


def recommend(w: Any, h: Any, seen: Any, k: int) -> Work:
    model = AlternatingLeastSquares(len(h))
    model.user_factors, model.item_factors = w, np.ascontiguousarray(h.T)
    solve = partial(model.recommend, np.arange(len(w)), scipy.sparse.csr_matrix(seen), k)
    return Work(solve, lambda top: (ranking(top[0], top[1], h.shape[1]),))


threadpool_limits(1, "blas")  # or its threads and those of BLAS take the cores from each other
serve_jobs(f"implicit {implicit.__version__}", als, recommend)
