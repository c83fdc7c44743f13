"""FAISS, with exact search."""

import os
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from bench.peers.jobs.work import Work, ranking, serve_jobs

# It brings an old OpenBLAS, which takes a newer processor for the oldest. So it is told the kernel
# that NumPy's chose, or the nearest that it has.
[kernel] = (each["architecture"] for each in threadpool_info() if each["user_api"] == "blas")
os.environ["OPENBLAS_CORETYPE"] = (
    "SkylakeX" if kernel in ("Cooperlake", "SapphireRapids") else kernel
)

import faiss  # noqa: E402


def kmeans(x: Any, k: int, iterations: int) -> Work:
    def solve() -> tuple[Any, Any]:
        # Unless told, it trains on a sample of 256 points for each centre.
        model = faiss.Kmeans(x.shape[1], k, niter=iterations, max_points_per_centroid=len(x))
        model.train(x)
        return model.centroids, model.index.search(x, 1)[1]

    return Work(solve)


def knn(x: Any, k: int) -> Work:
    def without_the_point_itself(found: tuple[Any, Any]) -> tuple[Any]:
        squares, ids = (each[:, 1:] for each in found)
        return (ranking(ids, np.sqrt(squares), len(x)),)

    return Work(partial(faiss.knn, x, x, k + 1), without_the_point_itself)


serve_jobs(f"FAISS {faiss.__version__}", kmeans, knn)
