"""LEFT RIGHT: their product, into memory that is already there."""

import sys

import numpy as np

from bench.cache import load
from bench.peers.serving import serve

a, b = map(load, sys.argv[1:])
c = np.empty((len(a), b.shape[1]))
serve(f"NumPy {np.__version__}", lambda: np.matmul(a, b, out=c), lambda: c)
