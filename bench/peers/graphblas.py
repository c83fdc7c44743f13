"""LEFT RIGHT: sparse × sparse. Its rows may stay unsorted, as SciPy's do."""

import sys

import graphblas

from bench.cache import load
from bench.peers.serving import serve

a, b = (graphblas.io.from_scipy_sparse(load(name)) for name in sys.argv[1:])
c = graphblas.Matrix(float, a.nrows, b.ncols)


def run() -> None:
    c.clear()
    c.update(a.mxm(b))


version = ".".join(map(str, graphblas.ss.about["library_version"]))
serve(f"SuiteSparse:GraphBLAS {version}", run, lambda: graphblas.io.to_scipy_sparse(c))
