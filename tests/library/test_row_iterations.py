"""`solve_rows` from a start and `nnls_rows`, against SciPy and plain loops."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import scipy.sparse.linalg
from numpy.testing import assert_allclose, assert_array_equal

ROWS, FACTORS = 150, 9000
# In the last two, F is too large to keep at hand.
SMALL = "--memory", "3MB", "--threads", 2
FORMS = pytest.mark.parametrize(
    "flags", [(), SMALL, (*SMALL, "--workers", 2)], ids=["ample", "small", "workers"]
)


def systems(rng, k, dtype=np.float64):
    """The operands, and each row's matrix. Rows of C have from no cell to thousands."""
    shares = np.r_[0, 0.5, 1 / FACTORS, rng.random(ROWS - 3) * 0.004][:, None]
    c = rng.random((ROWS, FACTORS)) * (rng.random((ROWS, FACTORS)) < shares)
    root = rng.standard_normal((k, k + 2))
    operands = {
        "C": scipy.sparse.csr_array(c),
        "F": rng.standard_normal((FACTORS, k)) + 0.3,
        "B": rng.standard_normal((ROWS, k)),
        "G": root @ root.T + np.eye(k),
        "S": rng.random((ROWS, k)),
    }
    operands = {name: operand.astype(dtype) for name, operand in operands.items()}
    f = operands["F"].astype(float)
    grams = np.array([(f[row > 0].T * row[row > 0]) @ f[row > 0] for row in c])
    return operands, grams


def conjugate_gradients(matrices, operands, steps):
    return [
        scipy.sparse.linalg.cg(
            a, b, start.astype(float), rtol=1e-15, maxiter=steps, M=np.diag(1 / a.diagonal())
        )[0]
        for a, b, start in zip(matrices, operands["B"], operands["S"], strict=True)
    ]


def descent(matrices, operands, sweeps):
    x = operands["S"].astype(float)
    for _ in range(sweeps):
        for n in range(x.shape[1]):
            slopes = (matrices[:, n] * x).sum(axis=1) - operands["B"][:, n]
            x[:, n] = np.maximum(0, x[:, n] - slopes / matrices[:, n, n])
    return x


def check_both(cuboid, rng, flags, k, dtype):
    operands, grams = systems(rng, k, dtype)
    script = """
        LET full = solve_rows(C, F, B, G, S);
        LET ridge = solve_rows(C, F.T.T, B, diag(diag(G)), start => S, steps => 2);
        LET plain = nnls_rows(B, G, S, 2);
        LET weighted = nnls_rows(B, G, S, 2, C, F);
    """
    results = cuboid.compute(script, "full ridge plain weighted", *flags, **operands)
    g = operands["G"]
    expected = (
        conjugate_gradients(grams + g, operands, 3),
        conjugate_gradients(grams + np.diag(g.diagonal()), operands, 2),
        descent(0 * grams + g, operands, 2),
        descent(grams + g, operands, 2),
    )
    for result, wanted in zip(results, expected, strict=True):
        assert result.dtype == dtype
        assert_allclose(result, wanted, rtol=0, atol=2000 * np.finfo(dtype).eps)


@FORMS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_step_is_that_of_the_method(cuboid, rng, flags, dtype):
    check_both(cuboid, rng, flags, 21, dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 3, 4, 7, 8, 16, 50])
def test_rows_of_any_width(cuboid, rng, k, dtype):
    check_both(cuboid, rng, (), k, dtype)


@FORMS
def test_many_steps_reach_the_solution(cuboid, rng, flags):
    operands, grams = systems(rng, 12)
    script = "LET X = solve_rows(C, F, B, G, S, 40); LET Y = nnls_rows(B, G, S, 500, C, F);"
    x, y = cuboid.compute(script, "X Y", *flags, **operands)
    for n, (a, b) in enumerate(zip(grams + operands["G"], operands["B"], strict=True)):
        root = np.linalg.cholesky(a)
        assert_allclose(x[n], np.linalg.solve(a, b), atol=1e-12)
        assert_allclose(y[n], scipy.optimize.nnls(root.T, np.linalg.solve(root, b))[0], atol=1e-9)


@pytest.mark.parametrize("weights", ["C", "dense(C)"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_singular_system_is_solved_near_its_start(cuboid, rng, weights, dtype):
    """Each row has one cell or none, and so is solved by the first step."""
    c = scipy.sparse.eye_array(200, 190, dtype=dtype, format="csr")
    f, start = (rng.uniform(1, 2, (rows, 10)).astype(dtype) for rows in (190, 200))
    script = f"""
        LET G = astype(zeros(10, 10), F);
        LET X = solve_rows({weights}, F, C @ F, G, S, 1);
        LET Y = solve_rows({weights}, F, C @ F, G, S, 20);
    """
    x, y = cuboid.compute(script, "X Y", C=c, F=f, S=start)
    assert_allclose((y[:190] * f).sum(axis=1), 1, rtol=100 * np.finfo(dtype).eps)
    assert_allclose(y, x, atol=100 * np.finfo(dtype).eps)
    assert_array_equal(y[190:], start[190:])


@pytest.mark.parametrize("weights", ["C", "dense(C)"])
def test_nan_stays_in_its_row(cuboid, rng, weights):
    operands, _ = systems(rng, 5)
    operands["B"][7, 0] = np.nan
    script = f"""
        LET X = solve_rows({weights}, F, B, G, S);
        LET Y = nnls_rows(B, G, S, 1, {weights}, F);
        LET Z = nnls_rows(B, G, S);
    """
    for result in cuboid.compute(script, "X Y Z", **operands):
        assert list(np.flatnonzero(np.isnan(result).any(axis=1))) == [7]


@pytest.mark.parametrize("weights", ["C", "dense(C)"])
@pytest.mark.parametrize("scale", [1e-24, 1e20])
def test_the_squares_of_a_right_hand_side_may_be_out_of_range(cuboid, rng, weights, scale):
    operands, grams = systems(rng, 5, np.float32)
    expected = conjugate_gradients(grams + operands["G"], operands, 3)
    operands["B"] *= scale
    operands["S"] *= scale
    [x] = cuboid.compute(f"LET X = solve_rows({weights}, F, B, G, S);", "X", **operands)
    assert_allclose(x / scale, expected, atol=1e-4)
