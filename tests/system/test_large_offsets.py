"""Rewrites and the library keep the digits of data that lies far from zero."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose


@pytest.fixture(
    params=[(), ("--workers", 2, "--memory", "4MB", "--threads", 1)],
    ids=["embedded", "small_workers"],
)
def flags(request):
    return request.param


@pytest.mark.parametrize(
    ("dtype", "offset", "spread", "tolerance"),
    [(np.float32, 2000, 25, 1e-4), (np.float64, 1.7e9, 1, 1e-12)],
)
def test_the_covariance_of_a_sparse_matrix_with_a_column_of_dates(
    cuboid, flags, rng, dtype, offset, spread, tolerance
):
    noise = scipy.sparse.random_array((20000, 60), density=0.03, rng=rng)
    dates = offset + spread * rng.random((20000, 1))
    x = scipy.sparse.hstack([noise, dates], format="csr").astype(dtype)
    script = "LET m = mean(X, axis => 0); LET C = (X - m).T @ (X - m) / nrow(X);"
    mean, covariance = cuboid.compute(script, "m C", *flags, X=x)
    centred = (x.toarray() - mean).astype(float)
    error = abs(covariance - centred.T @ centred / 20000)
    assert np.all(error <= tolerance * (abs(centred).T @ abs(centred)) / 20000)


def test_a_centred_product_with_a_column_of_dates_stays_sparse(cuboid):
    """Dense, X - m would take 160 GB."""
    plan, variances = cuboid.query(
        """
        SET timeout = 60;
        LET dates = 1.7e9 + arange(200000) % 2;
        LET X = hstack(rand(200000, 100000, seed => 1, density => 1e-5), sparse(dates));
        LET m = mean(X, axis => 0);
        LET last = dense(eye(ncol(X))[:, -1]);
        EXPLAIN ANALYZE LET column = (X - m).T @ ((X - m) @ last) / nrow(X);
        SELECT column[-1, 0] AS variance;
        """
    )
    assert plan["actual"]["peak_memory_bytes"] < 200e6
    assert variances.rows == [[0.25]]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize("misfit", [0.5, 0.03, 1e-3])
def test_the_loss_of_a_good_fit(cuboid, rng, dtype, tolerance, misfit):
    w, h = (rng.random((400, 2)) * (rng.random((400, 2)) < 0.2) for _ in range(2))
    v = w @ h.T * (1 + misfit * rng.standard_normal((400, 400)))
    v, w, h = (cells.astype(dtype) for cells in (v, w, h))
    [loss] = cuboid.compute(
        "LET loss = [[norm(V - W @ H.T)]];", "loss", V=scipy.sparse.csr_array(v), W=w, H=h
    )
    assert_allclose(loss, np.linalg.norm(v - w.astype(float) @ h.T), rtol=tolerance)


def test_exact_differences_are_taken_before_anything_is_rounded(cuboid, flags, rng):
    times = 1.7e9 + rng.random((300, 40))
    steps = np.diff(np.eye(40))
    weights = rng.random((39, 1))
    chain, mirrored, sums = cuboid.compute(
        """
        LET chain = T @ D @ w;
        LET mirrored = w.T @ (sparse(D).T @ T.T);
        LET sums = sum(T @ D, axis => 0);
        """,
        "chain mirrored sums",
        *flags,
        T=times,
        D=steps,
        w=weights,
    )
    assert_allclose(chain, np.diff(times) @ weights, atol=1e-13, rtol=0)
    assert_allclose(mirrored.T, np.diff(times) @ weights, atol=1e-13, rtol=0)
    assert_allclose(sums[0], np.diff(times).sum(0), atol=1e-13, rtol=0)


def test_a_chain_of_small_whole_numbers_that_do_not_cancel_is_regrouped(cuboid):
    [plan] = cuboid.query("""
        LET A = round(3 * randn(200, 200, seed => 1)); LET v = ones(200, 1);
        EXPLAIN ANALYZE LET r = A @ A @ v;
    """)
    assert plan["actual"]["flops"] == 2 * 2 * 200 * 200


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_kmeans_tells_apart_groups_that_lie_close_together_and_far_out(cuboid, flags, rng, kind):
    truth = rng.integers(0, 4, 400)
    x = np.array([[0, 0, 0], [0, 1, 0], [1.7e9, 0, 0], [1.7e9 + 1, 0, 0]])[truth]
    x = x + 1e-3 * rng.standard_normal(x.shape) * (x != 0)
    centers, assignment = cuboid.compute(
        f"CALL kmeans({kind}(X), k => 4) INTO centers, assignment;",
        "centers assignment",
        *flags,
        X=x,
    )
    means = np.array([x[truth == group].mean(0) for group in range(4)])
    assert_allclose(centers[assignment[:, 0].astype(int)], means[truth], rtol=1e-14)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_kmeans_needs_k_distinct_rows(cuboid, rng, kind, offset):
    rows = rng.random((3, 5)) + offset
    x = rows[rng.integers(0, 3, 50)]
    script = f"CALL kmeans({kind}(X), k => 3) INTO centers, assignment;"
    centers, assignment = cuboid.compute(script, "centers assignment", X=x)
    assert_allclose(centers[assignment[:, 0].astype(int)], x, rtol=1e-14)
    error = cuboid.error(f"CREATE MATRIX X FROM 'X.npy'; CALL kmeans({kind}(X), k => 4) INTO c, a;")
    assert "k must be at most 3, the number of distinct rows of X, not 4" in error


def test_the_loss_of_gnmf_on_a_close_fit_takes_no_pass_over_all_cells(cuboid):
    outcome = cuboid.run("""
        LET W = dense(rand(5000, 2, seed => 1, density => 0.02));
        LET H = dense(rand(2, 5000, seed => 2, density => 0.02));
        LET V = sparse(W @ H) * (1 + 0.01 * randn(5000, 1, seed => 3) * randn(1, 5000, seed => 4));
        EXPLAIN ANALYZE CALL gnmf(V, W0 => W, H0 => H, iterations => 1) INTO W, H;
        SET optimizer = off;
        SELECT sum((V - W @ H) ^ 2) / 2;
    """)
    plan, loss = outcome.results
    assert plan["actual"]["flops"] < 5000 * 5000 / 10
    assert float(outcome.stderr.split()[-1]) == pytest.approx(loss.rows[0][0], rel=1e-8)
