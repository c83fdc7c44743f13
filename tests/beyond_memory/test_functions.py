"""Each function on a dense and a sparse matrix, tall and wide, against NumPy."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
import scipy.stats

from tests.beyond_memory.database import as_dense, assert_close


def column(vector):
    return np.reshape(vector, (-1, 1))


def ramp(length):
    """`arange`."""
    return column(np.arange(length, dtype=float))


def top(a, k, candidates):
    """The k largest of the candidates in each row."""
    keys = np.where(candidates, a, -np.inf)
    return a * (candidates & (keys >= column(np.partition(keys, -k)[:, -k])))


def masked(reduce, a, **options):
    return reduce(np.ma.masked_array(a, a <= 0.5), **options).filled(np.nan)


# A is m×n. No stored cell is 0.
CASES = {
    "nrow(A) - ncol(A) + epsilon(A)": lambda a, m, n: m - n + 2.0**-52,
    "nnz(A) + nnz(A > 0.5)": lambda a, m, n: np.count_nonzero(a) + np.sum(a > 0.5),
    "issparse(sparse(A)) + 2 * issparse(dense(A))": lambda a, m, n: 1,
    "transpose(A)": lambda a, m, n: a.T,
    "diag(A)": lambda a, m, n: column(np.diag(a)),
    "trace(A)": lambda a, m, n: np.trace(a),
    "hstack(A, A[:, 0])": lambda a, m, n: np.hstack([a, a[:, :1]]),
    "vstack(A, A[0, :])": lambda a, m, n: np.vstack([a, a[:1]]),
    "vstack(ones(1, ncol(A)), A)": lambda a, m, n: np.vstack([np.ones(n), a]),
    "sparse(A)": lambda a, m, n: a,
    "dense(A)": lambda a, m, n: a,
    "astype(A, CAST(A AS float32))": lambda a, m, n: a.astype(np.float32),
    "tril(A, 7) - 2 * triu(A, -7)": lambda a, m, n: np.tril(a, 7) - 2 * np.triu(a, -7),
    "reshape(A, -1, 125)": lambda a, m, n: a.reshape(-1, 125),
    # Subscripts
    "A[:-3, :]": lambda a, m, n: a[:-3],
    "A[:, :-3]": lambda a, m, n: a[:, :-3],
    "A[3:, 1:]": lambda a, m, n: a[3:, 1:],
    "A[:, 7]": lambda a, m, n: a[:, 7:8],
    "A[7, :]": lambda a, m, n: a[7:8],
    "A[:, [7, -1, 0]]": lambda a, m, n: a[:, [7, -1, 0]],
    # Products
    "A @ arange(ncol(A))": lambda a, m, n: a @ ramp(n),
    "arange(nrow(A)).T @ A": lambda a, m, n: ramp(m).T @ a,
    "A.T @ (A @ ones(ncol(A), 3))": lambda a, m, n: a.T @ (a @ np.ones((n, 3))),
    "A @ A[:2, :].T": lambda a, m, n: a @ a[:2].T,
    "A[:, :2].T @ A": lambda a, m, n: a[:, :2].T @ a,
    "A @ eye(ncol(A)) + zeros(nrow(A), ncol(A))": lambda a, m, n: a,
    # Selecting
    "observed(A)": lambda a, m, n: a != 0,
    "topk(A, 3)": lambda a, m, n: top(a, 3, a != 0),
    "topk(A, 3, exclude => A > 0.5)": lambda a, m, n: top(a, 3, (a != 0) & (a <= 0.5)),
    "keep(A, cells => observed(A))": lambda a, m, n: a,
    "keep(A - 1, cells => A > 0.5)": lambda a, m, n: (a - 1) * (a > 0.5),
    "keep(A, rows => arange(nrow(A)) % 5)": lambda a, m, n: a[np.arange(m) % 5 != 0],
    "keep(A, cols => arange(ncol(A)) % 5)": lambda a, m, n: a[:, np.arange(n) % 5 != 0],
    "take(A, rows => arange(nrow(A)) * 7919 % nrow(A))": lambda a, m, n: a[np.arange(m) * 7919 % m],
    "take(A, cols => -1 - arange(ncol(A)))": lambda a, m, n: a[:, ::-1],
    # Cell by cell
    "abs(A)": lambda a, m, n: np.abs(a),
    "sign(A)": lambda a, m, n: np.sign(a),
    "sqrt(A)": lambda a, m, n: np.sqrt(a),
    "exp(A)": lambda a, m, n: np.exp(a),
    "log(A + 2)": lambda a, m, n: np.log(a + 2),
    "log2(A + 2)": lambda a, m, n: np.log2(a + 2),
    "log1p(A)": lambda a, m, n: np.log1p(a),
    "sigmoid(A)": lambda a, m, n: scipy.special.expit(a),
    "tanh(A)": lambda a, m, n: np.tanh(a),
    "expm1(A) + sin(A) + erf(A)": lambda a, m, n: np.expm1(a) + np.sin(a) + scipy.special.erf(a),
    "log10(A + 2) + ln(cos(A))": lambda a, m, n: np.log10(a + 2) + np.log(np.cos(a)),
    "pow(clip(A, -0.25, 0.5), 3)": lambda a, m, n: a.clip(-0.25, 0.5) ** 3,
    "floor(9 * A)": lambda a, m, n: np.floor(9 * a),
    "ceil(A)": lambda a, m, n: np.ceil(a),
    "round(A, 2)": lambda a, m, n: np.round(a, 2),
    "isnan(sqrt(A))": lambda a, m, n: a < 0,
    "isfinite(sqrt(A))": lambda a, m, n: a >= 0,
    "greatest(A, A[0, :])": lambda a, m, n: np.maximum(a, a[:1]),
    "least(A, A[:, 0])": lambda a, m, n: np.minimum(a, a[:, :1]),
    "coalesce(sqrt(A), A)": lambda a, m, n: np.where(a < 0, a, np.sqrt(a)),
    # Reductions
    "cumsum(A, axis => 0)": lambda a, m, n: a.cumsum(0),
    "cumsum(A, axis => 1, mask => A > 0.5)": lambda a, m, n: (a * (a > 0.5)).cumsum(1),
    "any(A > 0.99, axis => 0)": lambda a, m, n: np.any(a > 0.99, 0),
    "all(A < 0.99, axis => 1)": lambda a, m, n: column(np.all(a < 0.99, 1)),
    # Order
    "quantile(A, [[0.02, 0.9]], axis => 1)": lambda a, m, n: np.quantile(a, [0.02, 0.9], 1).T,
    "sort(A, axis => 1)": lambda a, m, n: np.sort(a, 1),
    "argsort(A, axis => 0)": lambda a, m, n: np.argsort(a, 0, kind="stable"),
    "ranks(A, axis => 1)": lambda a, m, n: scipy.stats.rankdata(a, axis=1),
}

REDUCTIONS = {
    name: getattr(np, name)
    for name in ["sum", "mean", "min", "max", "argmin", "argmax", "var", "std", "median"]
} | {"norm": np.linalg.norm}


def make_operand(kind, shape):
    rng = np.random.default_rng(1)
    a = rng.uniform(-0.5, 1, (25_000, 40) if kind == "dense" else (50_000, 60))
    if kind == "sparse":
        a *= rng.random(a.shape) < 0.23
    a = np.ascontiguousarray(a.T if shape == "wide" else a)
    return scipy.sparse.csr_array(a) if kind == "sparse" else a


@pytest.fixture(scope="module", params=["dense tall", "dense wide", "sparse tall", "sparse wide"])
def stored(request, database):
    operand = make_operand(*request.param.split())
    database.store(A=operand)
    return operand


@pytest.fixture(scope="module")
def a(stored):
    return as_dense(stored)


@pytest.mark.parametrize("expression", CASES)
def test_function(database, a, expression):
    [result] = database.compute(f"LET R = {expression};", "R")
    with np.errstate(invalid="ignore"):
        assert_close(result, CASES[expression](a, *a.shape))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reduction(database, a, name):
    sql = f"LET R = {name}(A); LET R0 = {name}(A, axis => 0); LET R1 = {name}(A, axis => 1);"
    for axis, result in zip((None, 0, 1), database.compute(sql, "R R0 R1"), strict=True):
        assert_close(result, REDUCTIONS[name](a, axis=axis, keepdims=True))


@pytest.mark.parametrize("name", ["mean", "max", "std", "median"])
def test_masked_reduction(database, a, name):
    sql = "".join(f"LET R{axis} = {name}(A, axis => {axis}, mask => A > 0.5);" for axis in (0, 1))
    for axis, result in enumerate(database.compute(sql, "R0 R1")):
        assert_close(result, masked(getattr(np.ma, name), a, axis=axis, keepdims=True))


def test_cov_and_corr(database, a):
    axis = int(len(a) < a.shape[1])
    sql = f"LET C = cov(A, axis => {axis}); LET R = corr(A, A ^ 2, axis => {axis});"
    cov, corr = database.compute(sql, "C R")
    assert_close(cov, np.cov(a, rowvar=axis))
    assert_close(corr, np.corrcoef(a, a**2, rowvar=axis)[: len(cov), len(cov) :])


def test_first_cell(database, a):
    [cell] = database.query("SELECT first_cell(A = max(A));")
    assert cell.rows == [["row {}, column {}".format(*np.unravel_index(a.argmax(), a.shape))]]


def test_spy(database, stored, a):
    [picture] = database.compute("LET R = spy(A, 10, 10);", "R")
    cells = a != 0 if scipy.sparse.issparse(stored) else a
    assert_close(picture, cells.reshape(10, len(a) // 10, 10, -1).mean((1, 3)))


def test_thin_svd(database, a):
    u, s, vt = database.compute("CALL thin_svd(A) INTO U, S, Vt;", "U S Vt")
    assert_close(s, column(np.linalg.svd(a, compute_uv=False)))
    assert_close(u * s.T @ vt, a)
    for gram in u.T @ u, vt @ vt.T:
        assert_close(gram, np.eye(len(s)))


def test_pinv(database, a):
    assert_close(*database.compute("LET P = pinv(A);", "P"), np.linalg.pinv(a))


def test_qr(database, a):
    text, tall = ("A", a) if len(a) > a.shape[1] else ("A.T", a.T)
    q, r = database.compute(f"CALL qr({text}) INTO Q, R;", "Q R")
    assert_close(r, np.linalg.cholesky(tall.T @ tall).T)
    assert_close(q @ r, tall)


def test_eigh_of_the_gram_matrix(database, a):
    text, gram = ("A.T @ A", a.T @ a) if len(a) > a.shape[1] else ("A @ A.T", a @ a.T)
    w, v = database.compute(f"CALL eigh({text}) INTO w, V;", "w V")
    assert_close(w, column(np.linalg.eigvalsh(gram)))
    assert_close(v * w.T @ v.T, gram)


def test_solve_rows(database, a):
    sql = """
        LET F = rand(ncol(A), 3, seed => 1);
        LET X = solve_rows(abs(A), F, A @ F, eye(3));
    """
    f, x = database.compute(sql, "F X")
    systems = (abs(a) @ (f[:, :, None] * f[:, None, :]).reshape(-1, 9)).reshape(-1, 3, 3)
    assert_close(x, np.linalg.solve(systems + np.eye(3), (a @ f)[:, :, None])[:, :, 0])


def test_iterations_on_rows(database, a):
    """F has orthonormal columns, so one sweep finds Y. Z is checked by its optimality."""
    sql = """
        CALL qr(rand(ncol(A), 3, seed => 1)) INTO F, R;
        LET start = zeros(nrow(A), 3);
        LET X = solve_rows(abs(A), F, A @ F, eye(3), start, steps => 5);
        LET Y = nnls_rows(A @ F, F.T @ F, start);
        LET Z = nnls_rows(A @ F, eye(3), start, 40, abs(A) / (1 + max(abs(A))), F);
    """
    f, x, y, z = database.compute(sql, "F X Y Z")
    grams = (abs(a) @ (f[:, :, None] * f[:, None, :]).reshape(-1, 9)).reshape(-1, 3, 3)
    assert_close(x, np.linalg.solve(grams + np.eye(3), (a @ f)[:, :, None])[:, :, 0])
    assert_close(y, np.maximum(a @ f, 0))
    slopes = (grams / (1 + abs(a).max()) @ z[:, :, None])[:, :, 0] + z - a @ f
    assert_close(z, np.maximum(z - slopes, 0))


def test_a_matrix_from_a_query(database, a):
    sql = """
        LET Cells = matrix(SELECT col, row, value FROM A);
        LET T = align(Cells, (SELECT row FROM arange(ncol(A))), (SELECT row FROM arange(nrow(A))));
        LET Found = exists(SELECT 1 FROM A WHERE value > 0.5);
    """
    transposed, found = database.compute(sql, "T Found")
    assert_close(transposed, a.T)
    assert_close(found, float((a > 0.5).any()))


def test_labels(database, a):
    """N has the labels 0, 1, … on both axes, and M those of N in reverse."""
    side = max(a.shape)
    database.write("ids.csv", "".join(f"{n},{n},1\n" for n in range(side)))
    sql = """
        CREATE OR REPLACE MATRIX Ids FROM 'ids.csv' WITH (layout = 'triplets');
        LET N = label(A, rows => Ids[:nrow(A), :], cols => Ids[:, :ncol(A)]);
        LET M = take(N, rows => -1 - arange(nrow(A)), cols => -1 - arange(ncol(A)));
        LET Reversed = unlabel(align(N, rows => M, cols => M));
        LET Agree = aligned(N, M) + 2 * aligned(N, N) + abs(overlap(N, M) - nrow(N));
    """
    reversed_cells, agree = database.compute(sql, "Reversed Agree")
    assert_close(reversed_cells, a[::-1, ::-1])
    assert_close(agree, 2)
