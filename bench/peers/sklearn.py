"""V W H ITERATIONS: multiplicative updates. The result is W."""

import sys

import sklearn

# The body of `NMF(solver='mu')`'s loop. The public call also computes the loss, which would count
# against it here.
from sklearn.decomposition._nmf import _multiplicative_update_h, _multiplicative_update_w

from bench.cache import load
from bench.peers.serving import serve

FROBENIUS = 2  # its `beta_loss`

v, w, h = map(load, sys.argv[1:4])


def run() -> None:
    global w, h
    for _ in range(int(sys.argv[4])):
        w = _multiplicative_update_w(v, w, h, FROBENIUS, 0, 0, gamma=1)[0]
        h = _multiplicative_update_h(v, w, h, FROBENIUS, 0, 0, gamma=1)


serve(f"scikit-learn {sklearn.__version__}", run, lambda: w)
