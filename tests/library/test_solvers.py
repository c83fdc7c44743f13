"""The solve group against NumPy, in one LAPACK call and spread over workers."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

SMALL = "--memory", "6MB", "--threads", 2
FORMS = pytest.mark.parametrize(
    "flags", [(), SMALL, (*SMALL, "--workers", 3)], ids=["ample", "small", "workers"]
)


def definite(rng, n):
    root = rng.standard_normal((n, n + 50))
    return root @ root.T


@FORMS
def test_cholesky_and_a_definite_system(cuboid, rng, flags):
    a, b = definite(rng, 900), rng.standard_normal((900, 3))
    factor, x = cuboid.compute("LET L = cholesky(A); LET X = solve(A, B);", "L X", *flags, A=a, B=b)
    assert_allclose(factor, np.linalg.cholesky(a), atol=1e-10)
    assert_allclose(x, np.linalg.solve(a, b), atol=1e-10)


@FORMS
@pytest.mark.parametrize("rank", [256, 899])
def test_a_singular_system_is_an_error(cuboid, rng, tmp_path, flags, rank):
    root = rng.standard_normal((900, rank))
    np.save(tmp_path / "a.npy", root @ root.T)
    script = "CREATE MATRIX A FROM 'a.npy'; SELECT solve(A, ones(900, 1));"
    assert "singular" in cuboid.error(script, *flags)


@FORMS
def test_a_general_system_with_many_right_hand_sides(cuboid, rng, flags):
    a, b = rng.standard_normal((60, 60)), rng.standard_normal((60, 20000))
    x, inverse = cuboid.compute("LET X = solve(A, B); LET I = inv(A);", "X I", *flags, A=a, B=b)
    assert_allclose(x, np.linalg.solve(a, b), atol=1e-9)
    assert_allclose(inverse, np.linalg.inv(a), atol=1e-11)


@FORMS
@pytest.mark.parametrize(
    ("shape", "rank"), [((32771, 30), 30), ((16385, 7), 3), ((90, 90), 90), ((20, 70), 20)], ids=str
)
def test_qr_and_thin_svd(cuboid, rng, flags, shape, rank):
    a = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))
    script = "CALL qr(A) INTO Q, R; CALL thin_svd(A) INTO U, S, Vt;"
    q, r, u, s, vt = cuboid.compute(script, "Q R U S Vt", *flags, A=a)
    for orthonormal in q, u, vt.T:
        assert_allclose(orthonormal.T @ orthonormal, np.eye(min(shape)), atol=1e-13)
    assert_allclose(q @ r, a, atol=1e-11)
    assert (r == np.triu(r)).all()
    assert (np.diag(r) >= 0).all()
    assert_allclose(u * s.T @ vt, a, atol=1e-11)
    assert_allclose(s[:, 0], np.linalg.svdvals(a), atol=1e-10)


@FORMS
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("shape", "rank"), [((20001, 30), 30), ((9, 16385), 4), ((90, 80), 55)], ids=str
)
def test_pinv(cuboid, rng, flags, shape, rank, dtype):
    a = rng.integers(-9, 9, (shape[0], rank)) @ rng.integers(-9, 9, (rank, shape[1]))
    [inverse] = cuboid.compute("LET P = pinv(A, 1e-12);", "P", *flags, A=a.astype(dtype))
    expected = np.linalg.pinv(a, 1e-12)
    assert inverse.dtype == dtype
    assert_allclose(inverse, expected, atol=1000 * np.finfo(dtype).eps * abs(expected).max())


@FORMS
def test_logdet(cuboid, rng, flags):
    a, b = definite(rng, 900), rng.standard_normal((300, 300))
    b[0] *= np.linalg.slogdet(b).sign
    script = "LET D = [[logdet(A), logdet(B), logdet(vstack(-B[0, :], B[1:, :]))]];"
    [found] = cuboid.compute(script, "D", *flags, A=a, B=b)
    expected = [np.linalg.slogdet(matrix).logabsdet for matrix in (a, b)]
    assert_allclose(found[0], [*expected, np.nan], rtol=1e-12)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-3)])
def test_eigh(cuboid, rng, dtype, tolerance):
    a = (definite(rng, 80) - 100 * np.eye(80)).astype(dtype)
    w, v = cuboid.compute("CALL eigh(A) INTO w, V;", "w V", A=a)
    assert v.dtype == dtype
    assert_allclose(w[:, 0], np.linalg.eigvalsh(a), atol=tolerance)
    assert_allclose(a @ v, v * w.T, atol=tolerance)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("dtype", "unit"),
    [
        (np.float64, 1),
        (np.float64, 1e-290),
        (np.float64, 1e290),
        (np.float32, 1),
        (np.float32, 1e30),
    ],
)
def test_factorizations_that_threads_share(cuboid, rng, threads, dtype, unit):
    a = (unit * rng.standard_normal((601, 601))).astype(dtype)
    s = (unit * (definite(rng, 601) / 601 + np.eye(601))).astype(dtype)
    script = """
        LET X = solve(A, S); LET I = inv(A); LET L = cholesky(S); CALL eigh(S) INTO w, V;
        CALL qr(A[:450, :]) INTO Q, R; CALL thin_svd(A[:, :500]) INTO U, D, Vt;
        CALL thin_svd(A[:290, :]) INTO U2, D2, Vt2;
    """
    names = "X I L w V Q R U D Vt U2 D2 Vt2"
    results = cuboid.compute(script, names, "--threads", threads, A=a, S=s)
    assert {result.dtype for result in results} == {np.dtype(dtype)}
    x, inverse, factor, w, v, q, r, *singular = (result.astype(float) for result in results)
    a, s = a.astype(float), s.astype(float)

    def check(found, expected, scale):
        assert_allclose(found / scale, expected / scale, rtol=0, atol=601 * np.finfo(dtype).eps)

    check(a @ x, s, unit * 30 * abs(x).max())
    check(a @ inverse, np.eye(601), unit * 30 * abs(inverse).max())
    check(factor, np.linalg.cholesky(s), unit**0.5)
    check(w[:, 0], np.linalg.eigvalsh(s), unit)
    check(v * w.T @ v.T, s, unit)
    check(q @ r, a[:450], unit)
    assert (r == np.triu(r)).all()
    assert (np.diag(r) >= 0).all()
    for (u, d, vt), part in (singular[:3], a[:, :500]), (singular[3:], a[:290]):
        check(d[:, 0], np.linalg.svdvals(part), unit * 30)
        check(u * d.T @ vt, part, unit)
        for orthonormal in q, v, u, vt.T:
            check(orthonormal.T @ orthonormal, np.eye(orthonormal.shape[1]), 1)


def test_qr_of_a_slender_float32_matrix_with_a_repeated_column(cuboid, rng):
    a = rng.standard_normal((30000, 70), dtype=np.float32)
    a[:, 5] = a[:, 2]
    q, r = cuboid.compute("CALL qr(A) INTO Q, R;", "Q R", A=a)
    assert q.dtype == r.dtype == np.float32
    assert_allclose(q.T.astype(float) @ q, np.eye(70), atol=2e-6)
    assert_allclose(q.astype(float) @ r, a, atol=1e-4)


def test_errors_name_the_position_in_a_large_matrix(cuboid):
    setup = "LET at = arange(700); LET A = dense(eye(700));"
    indefinite = f"{setup} LET L = cholesky(A * (1 - 2 * (at >= 555)));"
    assert "from position 555 on" in cuboid.error(indefinite)
    lopsided = f"{setup} LET L = cholesky(A + (at >= 444) * (at.T = 33));"
    assert "(444, 33)" in cuboid.error(lopsided)


@FORMS
def test_solve_rows(cuboid, rng, flags):
    c = scipy.sparse.random_array((300, 20000), density=0.01, rng=rng, format="csr")
    f, b = rng.standard_normal((20000, 6)), rng.standard_normal((300, 6))
    lopsided = rng.standard_normal((6, 6))
    script = "LET X = solve_rows(C, F, B, eye(6)); LET Y = solve_rows(-C, F, B, G);"
    x, y = cuboid.compute(script, "X Y", *flags, C=c, F=f, B=b, G=lopsided)
    grams = np.array([(f.T * row) @ f for row in c.toarray()])
    assert_allclose(x, np.linalg.solve(grams + np.eye(6), b[..., None])[..., 0], atol=1e-13)
    assert_allclose(y, np.linalg.solve(lopsided - grams, b[..., None])[..., 0], atol=1e-13)


@pytest.mark.parametrize(
    "statement",
    [
        "LET X = inv(A)",
        "LET X = pinv(A)",
        "LET x = logdet(A)",
        "CALL eigh(A + A.T) INTO w, V",
        "CALL qr(A) INTO Q, R",
    ],
)
def test_what_is_too_large_is_refused_with_the_numbers(cuboid, statement):
    message = cuboid.error(f"LET A = rand(1000, 1000, seed => 1); {statement};", *SMALL)
    for fact in "1000×1000", "MB on one worker", "of its 6 MB", "raise --memory":
        assert fact in message


@pytest.mark.parametrize("memory", ["100MB", "500GB"])
@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("CALL eigh(eye(23000)) INTO w, V", "use svd"),
        ("CALL thin_svd(eye(15000)) INTO U, S, Vt", "use svd"),
        ("CALL qr(eye(30000)) INTO Q, R", "fewer columns"),
        # Only the second level of this one's TSQR is too large.
        ("CALL qr(rand(10^6, 15000, density => 1e-9)) INTO Q, R", "fewer columns"),
        ("LET X = solve(rand(50000, 50000, density => 1e-6), ones(50000, 1))", "use lstsq"),
    ],
)
def test_more_memory_is_not_advised_where_it_would_not_help(cuboid, statement, advice, memory):
    message = cuboid.error(f"{statement};", "--memory", memory)
    assert "LAPACK is limited to 16 GB" in message
    assert advice in message
    assert "--memory" not in message


def test_explain_does_not_solve(cuboid):
    """This matrix is singular."""
    [plan] = cuboid.query("EXPLAIN SELECT solve(ones(600, 600), ones(600, 1));", *SMALL)
    assert plan["estimated"]["flops"] > 600**3 / 3
