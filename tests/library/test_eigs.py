"""eigs against LAPACK, and against spectra that are known in closed form."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import laplacian

KEYS = {"magnitude": lambda w: -abs(w), "largest": lambda w: -w, "smallest": lambda w: w}


def random_symmetric(rng, n, density=0.01):
    a = scipy.sparse.random_array((n, n), density=density, rng=rng, data_sampler=rng.normal)
    return (a + a.T).tocsr()


def check(cuboid, a, rank, which, *flags, spectrum=None):
    script = f"CALL eigs(A, {rank}, '{which}') INTO w, V;"
    w, v = cuboid.compute(script, "w V", *flags, A=a)
    assert w.dtype == v.dtype == a.dtype
    error = 1e-5 if a.dtype == np.float32 else 1e-12
    a, w, v = a.astype(float), w[:, 0].astype(float), v.astype(float)
    if spectrum is None:
        spectrum = np.linalg.eigvalsh(a.toarray() if scipy.sparse.issparse(a) else a)
    size = abs(spectrum).max()
    assert_allclose(KEYS[which](w), np.sort(KEYS[which](spectrum))[:rank], atol=error * size)
    assert_allclose(a @ v, v * w, rtol=0, atol=max(error, 1e-8) * size)
    assert_allclose(v.T @ v, np.eye(rank), atol=error)
    assert (v.max(axis=0) >= -v.min(axis=0)).all()


@pytest.mark.parametrize("which", KEYS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_indefinite_matrix(cuboid, flags, rng, which, dtype):
    check(cuboid, random_symmetric(rng, 500).astype(dtype), 5, which, *flags)


@pytest.mark.parametrize(("n", "rank"), [(1, 1), (7, 7), (300, 4), (210, 65), (250, 250)])
def test_dense_and_up_to_all_values(cuboid, rng, n, rank):
    check(cuboid, random_symmetric(rng, n, 1).toarray(), rank, "magnitude")


@pytest.mark.parametrize("components", [3, 4, 9, 30])
def test_a_laplacian_has_a_zero_for_each_component(cuboid, rng, components):
    parts = [abs(random_symmetric(rng, 600 // components, 0.3)) for _ in range(components)]
    check(cuboid, laplacian(scipy.sparse.block_diag(parts)).tocsr(), 11, "smallest")


@pytest.mark.parametrize("which", KEYS)
def test_a_grid_has_close_double_and_opposite_values(cuboid, which):
    path = scipy.sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(70, 70))
    values = 2 * np.cos(np.arange(1, 71) * np.pi / 71)
    grid = scipy.sparse.kronsum(path, path, format="csr")
    check(cuboid, grid, 6, which, spectrum=np.add.outer(values, values).ravel())


@pytest.mark.parametrize("diagonal", [[], [3, -4], [2] * 400, [1e9, 1, 0.5]], ids=len)
@pytest.mark.parametrize("which", KEYS)
def test_where_the_krylov_space_runs_out(cuboid, diagonal, which):
    values = np.pad(np.array(diagonal, float), (0, 400 - len(diagonal)))
    check(cuboid, scipy.sparse.diags_array(values).tocsr(), 6, which, spectrum=values)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-30), ("f4", 1e30), ("f8", 1e-200), ("f8", 1e200)]
)
def test_far_from_one(cuboid, rng, dtype, scale):
    check(cuboid, (random_symmetric(rng, 300) * scale).astype(dtype), 3, "largest")


def test_the_vectors_have_the_labels(cuboid):
    values, vectors = cuboid.query("""
        LET A = zeros(0, 0);
        INSERT INTO A VALUES ('b', 'b', -2), ('a', 'a', -2), ('a', 'b', -1), ('b', 'a', -1);
        CALL eigs(A, 1) INTO values, vectors; SELECT values; SELECT vectors;
    """)
    assert_allclose(values.values, [[-3]])
    assert (vectors.row_labels, vectors.col_labels) == (["b", "a"], None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("[[1, 2], [3, 4]], 1", "A is not symmetric: it differs from A.T at row 0, column 1"),
        ("[[0, 1, -1], [-1, 0, 1], [1, -1, 0]], 1", "A is not symmetric"),
        ("ones(2, 3), 1", "the rows and columns of A (2×3) must be the same"),
        ("[[1, 0], [0, 0/0]], 1", "A holds NaN or an infinity at row 1, column 1"),
        ("eye(3), 4", "rank must be a whole number from 1 to 3, not 4"),
        ("eye(9), which => 'LM'", "which must be 'magnitude', 'largest' or 'smallest', not LM"),
    ],
)
def test_errors(cuboid, arguments, message):
    assert f"eigs: {message}" in cuboid.error(f"CALL eigs({arguments}) INTO w, V;")


def test_eigenvalues_that_crowd_near_zero(cuboid):
    sql = "CALL eigs(diag(10 ^ (-arange(250) / 30)), 4, 'smallest') INTO w, V;"
    [values] = cuboid.compute(sql, "w")
    np.testing.assert_allclose(values[:, 0], 10 ** (-np.arange(249, 245, -1) / 30), rtol=1e-6)
