"""svd, pca, kmeans and pagerank against NumPy and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA


@pytest.mark.parametrize("shape", [(900, 300), (300, 900), (400, 400), (50, 8), (1, 6)], ids=str)
def test_svd(cuboid, flags, rng, shape):
    a = rng.standard_normal(shape) * 0.99 ** np.arange(shape[1])
    rank = min(5, *shape)
    u, s, vt = cuboid.compute(f"CALL svd(A, rank => {rank}) INTO U, S, Vt;", "U S Vt", *flags, A=a)
    eu, es, evt = np.linalg.svd(a)
    assert_allclose(s, es[:rank, None], rtol=1e-12)
    assert_allclose(u * s.T @ vt, eu[:, :rank] * es[:rank] @ evt[:rank], atol=1e-6)
    assert_allclose(u.T @ u, np.eye(rank), atol=1e-12)


@pytest.mark.parametrize("diagonal", [[], [3, 2], [1] * 40], ids=["zero", "low_rank", "repeated"])
def test_svd_where_the_krylov_space_runs_out(cuboid, diagonal):
    values = np.pad(np.array(diagonal, float), (0, 2000 - len(diagonal)))
    script = "CALL svd(A, rank => 6) INTO U, S, Vt;"
    u, s, vt = cuboid.compute(script, "U S Vt", A=scipy.sparse.diags_array(values).tocsr())
    assert_allclose(s[:, 0], values[:6], atol=1e-12)
    assert_allclose(u.T @ u, np.eye(6), atol=1e-12)
    assert_allclose(vt @ vt.T, np.eye(6), atol=1e-12)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 2e-2)])
def test_pca(cuboid, flags, rng, kind, dtype, tolerance):
    x = scipy.sparse.random_array((1500, 400), density=0.05, rng=rng) * 0.995 ** np.arange(400)
    script = f"CALL pca({kind}(X), rank => 4) INTO scores, components, variance;"
    scores, components, variance = cuboid.compute(
        script, "scores components variance", *flags, X=x.tocsr().astype(dtype)
    )
    peer = PCA(4, svd_solver="full").fit(x.toarray())
    assert scores.dtype == dtype
    assert_allclose(variance[:, 0], peer.explained_variance_, rtol=tolerance**2)
    assert_allclose(components, peer.components_, atol=tolerance)
    assert_allclose(scores, peer.transform(x.toarray()), atol=tolerance)


def test_pca_keeps_a_sparse_matrix_sparse(cuboid):
    """Dense, it would take 40 GB."""
    [plan] = cuboid.query(
        """
        LET X = rand(100000, 50000, seed => 1, density => 1e-4) * 0.9 ^ arange(50000).T;
        EXPLAIN ANALYZE CALL pca(X, rank => 2) INTO scores, components, variance;
        """
    )
    assert plan["actual"]["peak_memory_bytes"] < 300e6


@pytest.mark.parametrize(("kind", "offset"), [("sparse", 0), ("dense", 1e9)])
def test_kmeans(cuboid, flags, rng, kind, offset):
    truth = rng.integers(0, 6, 3000)
    x = 10 * rng.standard_normal((6, 20))[truth] + rng.standard_normal((3000, 20))
    script = f"CALL kmeans({kind}(X), k => 6) INTO centers, assignment;"
    centers, assignment = cuboid.compute(script, "centers assignment", *flags, X=x + offset)
    peer = KMeans(6, n_init=5, random_state=1).fit(x)
    actual = centers[assignment[:, 0].astype(int)] - offset
    assert_allclose(actual, peer.cluster_centers_[peer.labels_], atol=1e-6)


def test_kmeans_with_fewer_points_than_centres(cuboid):
    error = cuboid.error("CALL kmeans([[1], [1], [1], [5]], k => 3) INTO centers, assignment;")
    assert "kmeans: k must be at most 2, the number of distinct rows of X, not 3" in error


def test_pagerank_with_weights_and_dangling_nodes(cuboid, flags, rng):
    graph = scipy.sparse.random_array((700, 700), density=0.003, rng=rng, format="csr")
    [rank] = cuboid.compute("LET r = pagerank(G, damping => 0.9);", "r", *flags, G=graph)
    walk = graph.toarray()
    assert not walk.any(axis=1).all()
    walk[~walk.any(axis=1)] = 1
    walk /= walk.sum(axis=1, keepdims=True)
    expected = np.linalg.solve(np.eye(700) - 0.9 * walk.T, np.full(700, 0.1 / 700))
    assert_allclose(rank[:, 0], expected, atol=1e-10)


def test_labels_come_back_on_every_result(cuboid):
    users, films = ["cy", "ann", "bob"], [30, 10]
    results = cuboid.query(
        """
        LET V = zeros(0, 0);
        INSERT INTO V VALUES ('cy', 30, 1), ('ann', 10, 2), ('bob', 30, 3), ('bob', 10, 1);
        CALL gnmf(V, 2) INTO W, H; SELECT W; SELECT H;
        CALL als(V, 2) INTO W, H; SELECT W; SELECT H;
        CALL svd(V, 2) INTO W, S, H; SELECT W; SELECT H;
        CALL pca(V, 2) INTO W, H, S; SELECT W; SELECT H;
        CALL kmeans(V, 2) INTO H, W; SELECT W; SELECT H;
        SELECT pagerank(V @ V.T); SELECT lstsq(V, ones(3, 1)).T;
        SELECT lstsq(V.T, ones(2, 1)); SELECT lstsq(V, ones(3, 1), l2 => 1).T;
        """
    )
    labels = [(result.row_labels, result.col_labels) for result in results]
    assert labels == [(users, None), (None, films)] * 7


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.float32, 1e-25, 0),
        (np.float32, 1e19, 0),
        (np.float32, 1, 1e3),
        (np.float64, 1e-170, 0),
        (np.float64, 1e170, 0),
        (np.float64, 1, 1e7),
    ],
)
def test_svd_far_from_one_or_with_a_dominant_direction(cuboid, rng, dtype, scale, offset):
    a = ((rng.random((300, 250)) + offset) * scale).astype(dtype)
    [s] = cuboid.compute("CALL svd(A, 3) INTO U, S, Vt;", "S", A=a)
    assert_allclose(s[:, 0], np.linalg.svdvals(a.astype(float))[:3], rtol=1e-6)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 2000), (np.float64, 1.7e9)])
def test_a_sparse_matrix_with_a_column_of_dates(cuboid, rng, dtype, offset):
    groups = rng.integers(0, 2, (2000, 1))
    noise = scipy.sparse.random_array((2000, 600), density=0.02, rng=rng)
    x = scipy.sparse.hstack([noise, offset + 30 * groups], format="csr").astype(dtype)
    script = "CALL pca(X, 3) INTO s, c, variance; CALL kmeans(X, 2) INTO c, assignment;"
    variance, assignment = cuboid.compute(script, "variance assignment", X=x)
    expected = PCA(3, svd_solver="full").fit(x.toarray().astype(float)).explained_variance_
    assert_allclose(variance[:, 0], expected, rtol=1e-6)
    assert ((assignment == assignment[0]) == (groups == groups[0])).all()
