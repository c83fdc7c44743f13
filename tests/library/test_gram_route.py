"""svd and pca keep their accuracy on either side of what a Gram matrix can resolve."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])
BOTH = "CALL svd(X, {0}) INTO U, S, Vt; CALL pca(X, {0}) INTO scores, components, variance;"


def with_spectrum(rng, shape, values):
    u, v = (np.linalg.qr(rng.standard_normal((side, len(values)))).Q for side in shape)
    return u * values @ v.T


def check(cuboid, x, rank, *flags):
    """Against LAPACK in float64. Vectors count where their value stands clear of the rounding."""
    results = cuboid.compute(BOTH.format(rank), "U S Vt scores components variance", *flags, X=x)
    assert {result.dtype for result in results} == {x.dtype}
    u, s, vt, scores, components, variance = (result.astype(float) for result in results)
    values_error, vectors_error = (1e-6, 1e-4) if x.dtype == np.float32 else (1e-12, 1e-7)
    x = (x.toarray() if scipy.sparse.issparse(x) else x).astype(float)
    centred = x - x.mean(axis=0)
    centred -= centred.mean(axis=0)
    deviations = np.sqrt(variance * (len(x) - 1))
    for a, left, values, right in (x, u * s.T, s, vt), (centred, scores, deviations, components):
        _, expected, directions = np.linalg.svd(a, full_matrices=False)
        noise = 1e-14 * expected[0]
        assert_allclose(values[:, 0], expected[:rank], rtol=values_error, atol=noise)
        assert_allclose(right @ right.T, np.eye(rank), atol=10 * values_error)
        clear = np.flatnonzero(expected[:rank] > 1e8 * noise)
        turned = directions[clear] * np.sign(np.sum(directions[clear] * right[clear], 1))[:, None]
        assert_allclose(right[clear], turned, atol=vectors_error)
        errors = np.linalg.norm(left[:, clear] - a @ turned.T, axis=0)
        assert (errors <= 10 * vectors_error * expected[clear]).all()
    assert_allclose(u.T @ u, np.eye(rank), atol=100 * values_error)


@TYPES
@pytest.mark.parametrize("shape", [(3000, 30), (30, 3000), (900, 260), (300, 320)], ids=str)
@pytest.mark.parametrize("smallest", [0.3, 0.04, 4e-3, 1e-7])
def test_spectra_from_mild_to_steep(cuboid, rng, dtype, shape, smallest):
    values = smallest ** (np.arange(12) / 7)
    check(cuboid, with_spectrum(rng, shape, values).astype(dtype), 8)


@TYPES
@pytest.mark.parametrize("shape", [(3000, 20), (20, 3000)], ids=str)
@pytest.mark.parametrize("mean", [0.5, 30, 1e5])
def test_a_large_mean(cuboid, rng, dtype, shape, mean):
    x = with_spectrum(rng, shape, 100 * 0.8 ** np.arange(20)) + mean
    check(cuboid, x.astype(dtype), 5)


@TYPES
@pytest.mark.parametrize("shape", [(2000, 12), (12, 2000)], ids=str)
def test_constant_and_repeated_columns(cuboid, rng, dtype, shape):
    x = rng.standard_normal(shape)
    x[:, 1], x[:, 2], x[:, 3], x[4] = 0.1, 0, x[:, 4], x[5]
    check(cuboid, x.astype(dtype), 12)


@TYPES
@pytest.mark.parametrize("shape", [(5000, 60), (60, 5000), (700, 400), (400, 700)], ids=str)
def test_sparse_on_either_side(cuboid, flags, rng, dtype, shape):
    x = scipy.sparse.random_array(shape, density=0.05, rng=rng)
    weights = 1 + 3 * 0.8 ** np.arange(min(shape))
    x = x * (weights if shape[0] > shape[1] else weights[:, None])
    check(cuboid, x.tocsr().astype(dtype), 4, *flags)


def test_many_components_in_a_flat_spectrum(cuboid, rng):
    check(cuboid, scipy.sparse.random_array((900, 600), density=0.03, rng=rng, format="csr"), 30)


def test_more_copies_of_a_value_than_a_block_has_columns(cuboid):
    values = np.r_[5, [4] * 11, np.linspace(3.9, 0, 600)]
    x = scipy.sparse.diags_array(values).tocsr()
    [s] = cuboid.compute("CALL svd(X, 14) INTO U, S, Vt;", "S", X=x)
    assert_allclose(s[:, 0], values[:14], rtol=1e-12)


def test_a_tall_matrix_is_not_copied(cuboid):
    [plan] = cuboid.query("""
        LET X = CAST(randn(200000, 40, 1) AS float32);
        EXPLAIN ANALYZE CALL pca(X, 2) INTO scores, components, variance;
    """)
    assert plan["actual"]["peak_memory_bytes"] < 1.5 * 200_000 * 40 * 4
    assert plan["actual"]["flops"] < 1.1 * 2 * 200_000 * 40 * (40 + 2)
