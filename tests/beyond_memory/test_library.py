"""Each procedure of the library, against NumPy and scikit-learn."""

import re

import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score

from tests.beyond_memory.database import BUDGET_BYTES, FLAGS, as_dense, assert_close, bytes_of
from tests.harness import ROOT

GROUPS = 3


@pytest.fixture(scope="module", params=["dense", "sparse"])
def stored(request, database):
    """Not negative. Row i is of group i % 3, which has columns of its own that are large."""
    rng = np.random.default_rng(1)
    rows, cols, density = (4000, 250, 1) if request.param == "dense" else (30_000, 250, 0.08)
    v = rng.uniform(0.1, 1, (rows, cols)) * (rng.random((rows, cols)) < density)
    for group in range(GROUPS):
        v[group::GROUPS, 4 * group : 4 * group + 4] += 3 + group
    v = scipy.sparse.csr_array(v) if request.param == "sparse" else v
    database.store(V=v)
    return v


@pytest.fixture(scope="module")
def v(stored):
    return as_dense(stored)


@pytest.mark.parametrize("mask", ["NULL", "observed(V)"])
@pytest.mark.parametrize("loss", ["frobenius", "kl"])
def test_gnmf(database, v, loss, mask):
    sql = f"""
        LET W0 = rand(nrow(V), 10, seed => 1); LET H0 = rand(10, ncol(V), seed => 2);
        CALL gnmf(V, iterations => 2, loss => '{loss}', mask => {mask}, W0 => W0, H0 => H0)
        INTO W, H;
    """
    w, h, *factors = database.compute(sql, "W0 H0 W H")
    known = np.ones(v.shape) if mask == "NULL" else 1.0 * (v != 0)

    def sides():
        return (v, known * (w @ h)) if loss == "frobenius" else (v / (w @ h), known)

    for _ in range(2):
        above, below = sides()
        h = h * (w.T @ above) / (w.T @ below)
        above, below = sides()
        w = w * (above @ h.T) / (below @ h.T)
    assert_close(factors[0], w)
    assert_close(factors[1], h)


@pytest.mark.parametrize("options", ["", ", mask => observed(V)", ", implicit => TRUE"])
def test_als(database, v, options):
    """Its last step leaves no gradient in H."""
    sql = f"CALL als(V, rank => 3, l2 => 0.1, iterations => 2{options}) INTO W, H;"
    w, h = database.compute(sql, "W H")
    weights, targets = (1 + v, v > 0) if "implicit" in options else (v != 0, v)
    assert_close(w.T @ (weights * (w @ h)) + 0.1 * h, w.T @ (weights * targets), 1e-9)
    assert np.sum(weights * (targets - w @ h) ** 2) < 0.8 * np.sum(weights * targets**2)


def test_svd(database, v):
    u, s, vt = database.compute("CALL svd(V, rank => 3) INTO U, S, Vt;", "U S Vt")
    assert_close(s.T, np.sqrt(np.linalg.eigvalsh(v.T @ v)[:-4:-1]))
    assert_close(v.T @ u, vt.T * s.T, 1e-7)
    assert_close(v @ vt.T, u * s.T, 1e-7)


def test_pca(database, v):
    sql = "CALL pca(V, rank => 2) INTO scores, components, variance;"
    scores, components, variance = database.compute(sql, "scores components variance")
    values, vectors = np.linalg.eigh(np.cov(v.T))
    assert_close(variance.T, values[:-3:-1])
    assert_close(abs(components @ vectors[:, :-3:-1]), np.eye(2), 1e-7)
    assert_close(scores, (v - v.mean(0)) @ components.T, 1e-7)


def test_kmeans(database, v):
    centers, groups = database.compute("CALL kmeans(V, k => 3) INTO C, G;", "C G")
    assert adjusted_rand_score(np.arange(len(v)) % GROUPS, groups[:, 0]) == 1
    assert_close(centers, [v[groups[:, 0] == group].mean(0) for group in range(GROUPS)])


@pytest.mark.parametrize("wide", [False, True], ids=["tall", "wide"])
@pytest.mark.parametrize(
    ("kind", "shape"),
    [("dense", (20_000, 50)), ("sparse", (140_000, 100)), ("sparse", (20_000, 700))],
)
def test_lstsq(database, rng, kind, shape, wide):
    if kind == "dense":
        x = rng.normal(size=shape)
    else:
        x = scipy.sparse.random_array(shape, density=0.05, format="csr", rng=rng)
    gram = as_dense(x.T @ x)
    y = rng.random((x.shape[wide], 2))
    database.store(X=x.T.copy() if wide else x, y=y)
    expected = x @ np.linalg.solve(gram, y) if wide else np.linalg.solve(gram, x.T @ y)
    assert_close(*database.compute("LET b = lstsq(X, y);", "b"), expected, 1e-9)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_pagerank(database, rng, kind):
    if kind == "dense":
        g = rng.random((1000, 1000))
    else:
        g = scipy.sparse.random_array((70_000, 70_000), density=1.4e-4, format="csr", rng=rng)
    database.store(G=g)
    [ranks] = database.compute("LET r = pagerank(G, tolerance => 0, iterations => 3);", "r")
    n = len(ranks)
    share = 0.85 / np.where(g.sum(1) > 0, g.sum(1), np.inf)
    expected = np.full(n, 1 / n)
    for _ in range(3):
        followed = g.T @ (expected * share)
        expected = followed + (1 - followed.sum()) / n
    assert_close(ranks.T, expected)


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])
def test_the_example_in_the_readme(cuboid, flags):
    """Word for word but for V, which is four times the budget, and a shorter fit."""
    example = re.search(r"```sql\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    ratings = (
        "CREATE MATRIX V AS rand(20000, 1700, seed => 7, density => 0.02, low => 1, high => 5);"
    )
    script = ratings + example.partition(";")[2].replace(
        "(V) INTO", "(V, 4, l2 => 5, iterations => 2) INTO"
    )
    script += "COPY V TO 'v.npz'; COPY taste TO 'w.npy'; COPY H TO 'h.npy';"
    [tight] = cuboid.query(script, *FLAGS, *flags)
    v = scipy.sparse.load_npz(cuboid.cwd / "v.npz")
    w, h = (np.load(cuboid.cwd / name) for name in ("w.npy", "h.npy"))
    assert bytes_of(v) >= 4 * BUDGET_BYTES

    scores = np.where(v[[42]].toarray()[0] == 0, w[42] @ h, -np.inf)
    assert tight.column("film") == list(np.argsort(-scores)[:10])
    [ample] = cuboid.query(script)
    assert_close(np.array(tight.rows), ample.rows)
