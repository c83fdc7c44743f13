"""Operands whose blocks are nothing like the tiles of the result."""

import numpy as np
import pytest
import scipy.sparse

from tests.beyond_memory.database import FLAGS, assert_close

CELLS = 700_000


def scattered(rows, cols, crowding=1):
    """The higher `crowding` is, the more of the cells lie in the first columns."""
    rng = np.random.default_rng(1)
    positions = rows * rng.random(CELLS), cols * rng.random(CELLS) ** crowding
    cells = rng.random(CELLS), tuple(axis.astype(int) for axis in positions)
    return scipy.sparse.csr_array(cells, shape=(rows, cols))


SHAPES = {"square": (70_000, 70_000), "flat": (1000, 350_000), "crowded": (20_000, 20_000, 2)}
CASES = {
    "A[7, :]": lambda a: a[7:8],
    "A[:, :2].T @ A": lambda a: a[:, :2].T @ a,
    "A @ eye(ncol(A))": lambda a: a,
}


@pytest.fixture(scope="module", params=SHAPES)
def a(request, database):
    a = scattered(*SHAPES[request.param])
    database.store(A=a)
    return a


@pytest.mark.parametrize("expression", CASES)
def test_few_cells_in_each_row(database, a, expression):
    expected = CASES[expression](a)
    assert abs(database.compute_sparse(expression) - expected).max() <= 1e-13 * expected.max()


def test_the_largest_cell_of_each_column(database, a):
    best = database.compute_sparse("topk(A.T, 1)")
    assert best.nnz == len(np.unique(a.indices))
    assert (best != (a.T * (best != 0))).nnz == 0
    assert_close(best.sum(1)[None], a.max(0).toarray())


def test_two_products_that_fit_only_one_at_a_time(database):
    a = scattered(*SHAPES["flat"])
    database.store(A=a)
    sql = """
        LET W = rand(nrow(A), 20, seed => 1); LET M = observed(A);
        LET R = sum((W.T @ A) / (1 + W.T @ M), axis => 0);
    """
    w, result = database.compute(sql, "W R")
    assert_close(result, np.sum((w.T @ a) / (1 + w.T @ (a != 0)), axis=0))


def test_a_few_columns_of_a_wide_matrix(database, rng):
    x = rng.random((4000, 250))
    database.store(X=x)
    sql = """
        LET y = ones(nrow(X), 2) @ [[1], [2]] - X[:, 0];
        CALL qr(X[:, :2]) INTO Q, R;
    """
    y, q, r = database.compute(sql, "y Q R")
    assert_close(y, 3 - x[:, :1])
    assert_close(q @ r, x[:, :2])
    assert_close(q.T @ q, np.eye(2))


def test_what_all_rows_share_is_larger_than_a_worker(cuboid):
    """H takes 10 MB, and so does the row of weights."""
    sql = """
        LET V = rand(20000, 65000, seed => 1, density => 1e-4);
        LET W = rand(20000, 20, seed => 2); LET H = rand(20, 65000, seed => 3);
        LET B = rand(2000, 1250000, seed => 4, density => 2e-5);
        LET weights = rand(1, 1250000, seed => 5);
        COPY V TO 'v.npz'; COPY (V * (W @ H)) TO 'sampled.npz';
        COPY B TO 'b.npz'; COPY (B * weights) TO 'weighted.npz';
    """
    w, h, weights = cuboid.compute(sql, "W H weights", *FLAGS, "--workers", 2)
    v, sampled, b, weighted = (
        scipy.sparse.load_npz(cuboid.cwd / f"{name}.npz").tocoo()
        for name in ("v", "sampled", "b", "weighted")
    )
    assert np.array_equal(sampled.coords, v.coords)
    assert_close(sampled.data[None], v.data * np.sum(w[v.row] * h.T[v.col], axis=1))
    assert (weighted != b * weights).nnz == 0


@pytest.fixture
def top_heavy(database, rng):
    """Its first rows are full, and hold half of the cells."""
    rest = scipy.sparse.random_array((70_000, 600), density=0.008, rng=rng)
    x = scipy.sparse.vstack([scipy.sparse.csr_array(rng.random((600, 600))), rest], format="csr")
    database.store(X=x)
    return x


def test_the_best_cells_of_rows_that_are_far_fuller_than_the_rest(database, top_heavy):
    best = database.compute_sparse("topk(X, 200)")
    assert (best[600:] != top_heavy[600:]).nnz == 0
    full = top_heavy[:600].toarray()
    assert_close(best[:600].toarray(), full * (full >= np.sort(full)[:, [-200]]))


def test_taking_the_fullest_rows_again_and_again(database, top_heavy):
    taken = database.compute_sparse("take(X, rows => arange(1600) % 600)")
    assert (taken != top_heavy[np.arange(1600) % 600]).nnz == 0
