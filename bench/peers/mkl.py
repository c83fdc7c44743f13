"""LEFT RIGHT [T]: sparse × dense. A transpose is stored by rows ahead, which is MKL's best."""

import sys

import numpy as np
import sparse_dot_mkl

from bench.cache import load
from bench.peers.serving import serve

a, b = map(load, sys.argv[1:3])
if sys.argv[3:]:
    a = a.T.tocsr()
c = np.zeros((a.shape[0], b.shape[1]))
version = sparse_dot_mkl.get_version_string().partition("Version ")[2].partition("-")[0]
serve(
    f"MKL {version}", lambda: sparse_dot_mkl.dot_product_mkl(a, b, out=c, out_scalar=0), lambda: c
)
