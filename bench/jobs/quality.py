"""How good an answer is, computed here from the answer and the inputs alone.

Each function takes the results in the order of Cuboid's procedure, and then the inputs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from bench.jobs.data import Matrix

CHECKED_ROWS = 500  # of a ranking
TIE = 1e-4  # scores that float32 may confuse, as a share of the largest in a row's ranking
CHUNK = 4096


@dataclass(frozen=True)
class Measure:
    name: str
    of: Callable[..., float]
    more_is_better: bool = False
    # By how much an answer may be worse than the peer's.
    relative: float = 0
    absolute: float = 0

    def is_as_good(self, ours: float, theirs: float) -> bool:
        shortfall = theirs - ours if self.more_is_better else ours - theirs
        return shortfall <= self.absolute + self.relative * abs(theirs)


def _wide(*matrices: Matrix) -> list[Matrix]:
    return [matrix.astype(np.float64, copy=False) for matrix in matrices]


def _squares(matrix: Matrix) -> float:
    return float(((matrix.data if scipy.sparse.issparse(matrix) else matrix) ** 2).sum())


def _product_squares(w: Matrix, h: Matrix) -> float:
    return float(np.vdot(w.T @ w, h @ h.T))


def _at_cells(w: Matrix, h: Matrix, cells: Matrix) -> Matrix:
    """`w @ h` where `cells` stores one."""
    (rows, cols), f = cells.tocoo().coords, np.ascontiguousarray(h.T)
    chunks = (slice(start, start + CHUNK) for start in range(0, cells.nnz, CHUNK))
    products = [np.einsum("ij,ij->i", w[rows[chunk]], f[cols[chunk]]) for chunk in chunks]
    return np.concatenate(products, dtype=np.float64)


def nmf_loss(w: Matrix, h: Matrix, v: Matrix, *, rank: int) -> float:
    if min(w.min(), h.min()) < 0 or len(h) != rank:
        return np.inf
    w, h, v = _wide(w, h, v)
    return float(_squares(v) - 2 * np.vdot(w, v @ h.T) + _product_squares(w, h)) / 2


def implicit_loss(w: Matrix, h: Matrix, v: Matrix, *, rank: int, l2: float) -> float:
    """Hu, Koren and Volinsky's: a stored cell is a 1 of weight 1 + v, and any other a 0."""
    if len(h) != rank:
        return np.inf
    predicted = _at_cells(w, h, v)
    stored = ((1 + v.data) * (1 - predicted) ** 2 - predicted**2).sum()
    w, h = _wide(w, h)
    return float(stored + _product_squares(w, h) + l2 * (_squares(w) + _squares(h)))


def rmse(w: Matrix, h: Matrix, _training: Matrix, held_out: Matrix) -> float:
    return float(np.sqrt(np.mean((_at_cells(w, h, held_out) - held_out.data) ** 2)))


def _checked_rows(count: int) -> Matrix:
    return np.linspace(0, count - 1, min(count, CHECKED_ROWS)).astype(int)


def _recall(ranking: Matrix, exact: Matrix, k: int) -> float:
    """The share of its cells that have their right score, and one of the k highest in their row."""
    if (np.diff(ranking.indptr) != k).any():
        return 0
    ranking = ranking[_checked_rows(ranking.shape[0])]
    ranking.sum_duplicates()
    best = np.partition(exact, -k)[:, -k:]
    rows, cols = ranking.tocoo().coords
    scores, tie = exact[rows, cols], TIE * abs(best).max(axis=1)[rows]
    hits = (scores >= best.min(axis=1)[rows] - tie) & (abs(ranking.data - scores) <= tie)
    return float(hits.sum() / best.size)


def top_recall(top: Matrix, w: Matrix, h: Matrix, seen: Matrix, *, k: int) -> float:
    rows = _checked_rows(len(w))
    scores = np.matmul(*_wide(w[rows], h))
    scores[seen[rows].nonzero()] = -np.inf
    return _recall(top, scores, k)


def neighbour_recall(distances: Matrix, x: Matrix, *, k: int) -> float:
    [x], rows = _wide(x), _checked_rows(len(x))
    norms = np.vecdot(x, x)
    squared = norms[rows, None] - 2 * x[rows] @ x.T + norms
    squared[np.arange(len(rows)), rows] = np.inf
    return _recall(-distances, -np.sqrt(squared.clip(min=0)), k)


def inertia(centers: Matrix, assignment: Matrix, x: Matrix, *, k: int, iterations: int) -> float:
    if len(centers) != k:
        return np.inf
    return _squares(np.subtract(x, centers[assignment.ravel().astype(int)], dtype=np.float64))


def _explained(w: Matrix, h: Matrix, x: Matrix, means: Matrix) -> float:
    """The share of the squares of `x - means` that `w @ h` takes away."""
    shared = np.vdot(w, x @ h.T - means @ h.T)
    total = _squares(x) - x.shape[0] * _squares(means)
    return float((2 * shared - _product_squares(w, h)) / total)


def explained_variance(scores: Matrix, components: Matrix, x: Matrix, *, rank: int) -> float:
    if len(components) != rank:
        return 0
    scores, components, x = _wide(scores, components, x)
    return _explained(scores, components, x, x.mean(axis=0))


def explained_squares(
    values: Matrix, vectors: Matrix, a: Matrix, *, rank: int, tolerance: float
) -> float:
    """Only the eigenpairs of the largest magnitudes give the most."""
    if values.size != rank:
        return 0
    return _explained(vectors * values.ravel(), vectors.T, a, np.zeros(a.shape[1]))


def log_loss(b: Matrix, x: Matrix, y: Matrix, *, l2: float) -> float:
    """With its penalty. The last row of `b` is the intercept."""
    b, x = _wide(b.reshape(-1, 1), x)
    odds = x @ b[:-1] + b[-1]
    return float((np.logaddexp(0, odds) - y * odds).sum() + l2 * _squares(b[:-1]) / 2)


def pagerank_residual(r: Matrix, g: Matrix, *, damping: float, tolerance: float) -> float:
    """How much one more step changes the ranks, in all."""
    r, out = r.ravel(), g.sum(axis=1)
    followed = g.T @ np.divide(damping * r, out, out=np.zeros_like(r), where=out > 0)
    return float(abs(followed + (1 - followed.sum()) / len(r) - r).sum())


def wrong_nodes(values: Matrix, _graph: Matrix, truth: Matrix, **_parameters: float) -> float:
    return float((values.reshape(truth.shape) != truth).sum())


def misplaced_nodes(components: Matrix, graph: Matrix, truth: Matrix) -> float:
    """However the components are numbered."""

    def first_members(numbers: Matrix) -> Matrix:
        _, first, component = np.unique(numbers.ravel(), return_index=True, return_inverse=True)
        return first[component]

    return wrong_nodes(first_members(components), graph, first_members(truth))
