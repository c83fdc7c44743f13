"""PCA of a sparse matrix that is as large as the memory budget, against scikit-learn."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import sklearn
from sklearn.decomposition import PCA

from bench.measure import CORES, Array, alternate, check, report
from bench.session import Session
from bench.table import Entry, Findings

ROWS, COLS, PER_ROW = 200_000, 20_000, 200
KINDS = 40
RANK = 10
MEMORY = "512MB"
RUNS = 2
# On the relative residual of each eigenvector, for both.
TOLERANCE = 1e-6


def generate() -> scipy.sparse.csr_array:
    """Like cells and genes: rows are of 40 kinds, ever rarer, each with its favourite columns."""
    rng = np.random.default_rng(1)
    shares = 0.9 ** np.arange(KINDS)
    kinds = rng.choice(KINDS, ROWS, p=shares / shares.sum())
    # One column from each of 200 stretches, so that a row has none twice.
    stretch = COLS // PER_ROW
    offsets = rng.integers(0, stretch, (ROWS, PER_ROW), dtype=np.int32)
    favourites = rng.integers(0, stretch, (KINDS, PER_ROW), dtype=np.int32)
    offsets = np.where(rng.random(offsets.shape) < 0.05, favourites[kinds], offsets)
    columns = offsets + np.arange(0, COLS, stretch, dtype=np.int32)
    starts = np.arange(0, columns.size + 1, PER_ROW, dtype=np.int32)
    values = np.log1p(rng.geometric(0.4, columns.size))
    return scipy.sparse.csr_array((values, columns.ravel(), starts), (ROWS, COLS))


def residual(x: scipy.sparse.csr_array, components: Array) -> float:
    """How far the worst component is from being an eigenvector of the covariance."""
    scores = x @ components.T
    scores -= scores.mean(axis=0)
    values = (scores**2).sum(axis=0)
    return float((np.linalg.norm(x.T @ scores - components.T * values, axis=0) / values).max())


def run(scratch: Path) -> Findings:
    x = generate()
    scipy.sparse.save_npz(scratch / "x.npz", x, compressed=False)
    work = f"`pca` to rank {RANK}, {ROWS:,}×{COLS:,} with {x.nnz / 1e6:g} M cells"
    print(f"\n{work}", flush=True)
    peer = PCA(RANK, svd_solver="arpack", tol=TOLERANCE**0.5, random_state=1)  # it squares tol
    call = (
        f"CALL pca(X, rank => {RANK}, tolerance => {TOLERANCE}) INTO scores, components, variance;"
    )
    with Session(scratch, "--threads", str(CORES), "--memory", MEMORY) as cuboid:
        cuboid.execute("CREATE MATRIX X FROM 'x.npz';")
        theirs, ours = alternate(
            partial(peer.fit_transform, x), partial(cuboid.execute, call), runs=RUNS
        )
        report("scikit-learn's residual", f"{residual(x, peer.components_):.1e}")
        report("Cuboid's residual", f"{residual(x, cuboid.fetch('components')):.1e}")
        report("peak resident memory", f"{cuboid.peak_memory_gb():.2f} GB")
        check("variance", cuboid.fetch("variance")[:, 0], peer.explained_variance_, 1e-9)
    arpack = Entry(work, f"scikit-learn {sklearn.__version__}", theirs)
    yield Entry(work, f"embedded, in {MEMORY}", ours).is_faster(2, arpack)
