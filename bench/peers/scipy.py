"""LEFT RIGHT [T]: the product of a sparse matrix, or its transpose, with any other."""

import sys

import scipy

from bench.cache import load
from bench.peers.serving import serve_product

a, b = map(load, sys.argv[1:3])
if sys.argv[3:]:
    a = a.T
serve_product(f"SciPy {scipy.__version__}", lambda: a @ b)
