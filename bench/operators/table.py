"""Every function and operator, in CuboidQL and as its peers compute it.

A peer is a Python expression over the names of operands.py and recipes.py, and `;` separates
several. `dense` and `sparse` are for an A of that kind, and `both` for either. A peer makes a new
result, never a view, but it may share the pattern of a sparse operand and give booleans for a test.
"""

import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Operator:
    sql: str  # an expression, or a CALL whose first result is R
    dense: str = ""
    sparse: str = ""
    both: str = ""
    handle: str = ""  # how handles spell it, where that does not follow from `sql`
    scale: str = "cells"  # which of the sizes in variants.py
    only: str = ""  # words that each variant must have
    usual: str = ""  # the variants of every default run, separated by commas
    compared: tuple[str, str] = ("R", "R")  # what must agree, in CuboidQL and in Python
    tolerance: float = 0  # where rounding is not the only difference

    def peers(self, kind: str) -> list[str]:
        own = self.dense if kind == "dense" else self.sparse
        return [code.strip() for code in f"{own};{self.both}".split(";") if code.strip()]


def cellwise(sql: str, formula: str, both: str = "", **options: Any) -> Operator:
    """For a formula that maps 0 to 0, so that SciPy needs it only for the stored cells."""
    stored = re.sub(r"\b([AP])\b(.*)", r"\1.data\2", formula)
    pattern = "P" if "P.data" in stored else "A"
    return Operator(sql, formula, f"like({pattern}, {stored})", both, **options)


def along_axes(sql: str, *peers: str, graphblas: str = "", **options: Any) -> list[Operator]:
    """The whole, each column and each row. `graphblas` names the monoid that does the same."""
    operators = []
    for axis, way in (None, "scalar"), (0, "columnwise"), (1, "rowwise"):
        dense, sparse = (code.format(axis=axis) for code in peers)
        both = f"gA.reduce_{way}('{graphblas}')" if graphblas else ""
        call = sql if axis is None else f"{sql[:-1]}, axis => {axis})"
        operators.append(Operator(call, dense, sparse, both, **options))
    return operators


def idle(sql: str, peer: str, **options: Any) -> Operator:
    """For what takes the same time at any size."""
    return Operator(sql, both=peer, only="small", **options)


op = Operator
PLAIN = "square float64"
EITHER_TYPE = "square float64, square float32"
# Random cells agree only in their statistics, and cells that tie for the top only in their values.
MOMENT: dict[str, Any] = {"compared": ("mean(R ^ 2)", "(R * R).mean()"), "tolerance": 0.3}
PATTERN = "R", "R != 0"  # the cells that GraphBLAS selects count as ones
ROW_SUMS = "sum(R, axis => 1)", "R.sum(axis=1)"

# fmt: off
ARITHMETIC = [
    op("A + B", both="A + B; gA.ewise_add(gB, 'plus')"),
    op("A - B", both="A - B; gA.ewise_union(gB, 'minus', 0, 0)"),
    op("A * B", both="A * B; gA.ewise_mult(gB, 'times')"),
    op("A / P", "A / P; gA.ewise_mult(gP, 'truediv')"),
    op("A + 1", "A + 1; gA.apply('plus', right=real(1))"),
    cellwise("A * 3", "A * 3", "gA.apply('times', right=real(3))"),
    cellwise("A / 3", "A / 3"),
    cellwise("A % 0.25", "A % 0.25"),
    cellwise("-A", "-A", "gA.apply('ainv')"),
    idle("+A", "A"),
    cellwise("A ^ 2", "A ** 2"),
    cellwise("P ^ 0.5", "P ** 0.5", "gP.apply('sqrt')", usual=PLAIN),
    cellwise("P ^ 1.75", "P ** 1.75", "gP.apply('pow', right=real(1.75))"),
    op("pow(P, B)", "P ** B; gP.ewise_mult(gB, 'pow')"),
    op("A * y", "A * y[:, None]", "like(A, A.data * y.repeat(np.diff(A.indptr)))",
       "gy.diag() @ gA"),
    op("A * x.T", "A * x", "like(A, A.data * x[A.indices])", "gA @ gx.diag()"),
    op("A - x.T", "A - x"),
    op("y + x.T", "y[:, None] + x"),
    op("A * D", sparse="A * D; gA.ewise_mult(gD, 'times')", scale="densified"),
    op("A + D", sparse="A + D; gA.ewise_add(gD, 'plus')", scale="densified"),
    op("A * B / (P + 1)", "A * B / (P + 1)"),
]

TESTS = [
    op("F = 1", "F == 1", "F == 1; gF.select('==', real(1))", compared=PATTERN),
    op("A <> B", "A != B", "(A != B).toarray()", scale="densified"),
    op("F != 1", "F != 1"),
    op("A < B", "A < B", "(A < B).toarray()", scale="densified"),
    op("A <= 1", "A <= 1"),
    op("A > 2", "A > 2", "A > 2; gA.select('>', real(2))", compared=PATTERN),
    op("A >= B", "A >= B"),
    op("F IN (1, 2)", "(F == 1) | (F == 2)", handle="(F == 1) | (F == 2)"),
    op("A BETWEEN 1 AND 2", "(A >= 1) & (A <= 2)",
       "pruned(like(A, (A.data >= 1) & (A.data <= 2)))",
       "gA.select('>=', real(1)).new().select('<=', real(2))",
       handle="(A >= 1) & (A <= 2)", compared=PATTERN),
    op("NOT F", "np.logical_not(F)", handle="~F"),
    op("M AND B", "np.logical_and(M, B)", "M.astype(bool) * B.astype(bool)",
       "gM.ewise_mult(gB, 'land')", handle="M & B"),
    op("M OR F", "np.logical_or(M, F)", "(M.astype(bool) + F.astype(bool)).toarray()",
       handle="M | F", scale="densified"),
    op("CASE WHEN A > 2 THEN A ELSE 0 END", "np.where(A > 2, A, 0); A * (A > 2)",
       "pruned(like(A, A.data * (A.data > 2)))", "gA.select('>', real(2))",
       handle="np.where(A > 2, A, 0)"),
    op("'matrix' LIKE 'm%x'", "'matrix'.startswith('m') and 'matrix'.endswith('x')", only="small"),
    idle("A IS NULL", "A is None"),
]

PRODUCTS = [
    op("A @ x", both="A @ x; gA @ gx", usual=PLAIN),
    op("A.T @ y", both="A.T @ y; gy @ gA"),
    op("A @ X", "A @ X", "A @ X; gA @ gX"),
    op("A.T @ Y", "A.T @ Y", "A.T @ Y; gA.T @ gY"),
    op("A @ B", "A @ B", "A @ B; gA @ gB", scale="cubic", only="square"),
    op("A.T @ A", "A.T @ A", scale="cubic"),
    op("A.T @ A", sparse="A.T @ A; gA.T @ gA", only="thin", usual="thin float64"),
    op("(A @ A) * A", sparse="(A @ A) * A; (gA @ gA).new(mask=gA.S).ewise_mult(gA, 'times')",
       scale="cubic", only="square"),
    op("(Y @ X.T) * A", sparse="sampled(A, Y, X); (gY @ gX.T).new(mask=gA.S).ewise_mult(gA)"),
]

MAKING = [
    op("zeros(m, n)", sparse="sp.csr_array((m, n))", only="small"),
    op("ones(m, n)", "np.ones((m, n))", only="float64"),
    op("eye(cells)", sparse="sp.eye_array(cells, format='csr')", only="square float64"),
    op("arange(cells)", "np.arange(cells, dtype=float)", only="square float64"),
    op("rand(m, n)", "rng.random((m, n))", only="float64", **MOMENT),
    op("rand(m, n, density => density)", sparse="random_sparse(m, n, density)", only="float64",
       **MOMENT),
    op("randn(m, n)", "rng.standard_normal((m, n))", only="float64", **MOMENT),
]

SHAPE = [
    idle("nrow(A)", "A.shape[0]"),
    idle("ncol(A)", "A.shape[1]"),
    idle("issparse(A)", "sp.issparse(A)"),
    idle("ismatrix(A)", "np.ndim(A) == 2"),
    idle("epsilon(A)", "np.finfo(A.dtype).eps"),
    op("nnz(A)", "np.count_nonzero(A); np.count_nonzero(A != 0)"),
    op("nnz(A)", sparse="A.nnz", only="small"),
    op("A.T", "A.T.copy()", "A.T.tocsr()", "gA.T", usual=PLAIN),
    idle("transpose(A)", "A.T.copy()"),
    op("diag(A)", "A.diagonal().copy()", only="small"),
    op("diag(A)", sparse="A.diagonal(); gA.diag()", only="square"),
    op("diag(v)", "sp.diags_array(v, format='csr'); gv.diag()", only="square"),
    op("trace(A)", "A.trace()", only="small"),
    op("trace(A)", sparse="A.trace(); gA.diag().reduce('plus')", only="square"),
    op("hstack(A, B)", "np.hstack([A, B])", "sp.hstack([A, B])", "gb.ss.concat([[gA, gB]])"),
    op("vstack(A, B)", "np.vstack([A, B])", "sp.vstack([A, B])", "gb.ss.concat([[gA], [gB]])"),
    op("sparse(M)", "sp.csr_array(M); gM.select('!=', real(0))"),
    op("dense(A)", sparse="A.toarray()", scale="densified"),
    cellwise("CAST(A AS float32)", "A.astype('float32')", "gA.dup('FP32')", only="float64",
             handle="A.astype('float32')", tolerance=1e-6),
    cellwise("astype(A, ones(1, 1))", "A.astype('float64')", "gA.dup('FP64')", only="float32"),
    op("spy(A)", both="spy(A)"),
    op("tril(A)", "np.tril(A)", "sp.tril(A, format='csr')", "gA.select('tril')"),
    op("triu(A, 1)", "np.triu(A, 1)", "sp.triu(A, 1, format='csr')", "gA.select('triu', 1)"),
    op("reshape(A, n, m)", "A.reshape(n, m).copy()", "A.reshape((n, m)).tocsr()",
       "gA.ss.reshape(n, m)"),
]

SELECTING = [
    idle("A[3, 4]", "A[3, 4]"),
    op("A[1:-1, :]", "A[1:-1].copy()", "A[1:-1]", "gA[1:m - 1, :]"),
    op("A[:, 1:-1]", "A[:, 1:-1].copy()", "A[:, 1:-1]", "gA[:, 1:n - 1]"),
    op("L['r0000003', :]", "L.loc['r0000003']", only="small"),
    op("L[:, ['c0000005', 'c0000002']]", "L[['c0000005', 'c0000002']].copy()", only="thin",
       handle="L.loc[:, ['c0000005', 'c0000002']]"),
    op("take(A, rows => i)", "A.take(i, axis=0)", "A[i]", "gA[i, :]", usual=PLAIN),
    op("take(A, cols => j)", "A.take(j, axis=1)", "A[:, j]", "gA[:, j]", usual=PLAIN),
    op("keep(A, rows => I)", "A.compress(I, axis=0)", "A[I]", "gA[I.nonzero()[0], :]",
       usual=PLAIN),
    op("keep(A, cols => J)", "A.compress(J, axis=1)", "A[:, J]", "gA[:, J.nonzero()[0]]",
       usual=PLAIN),
    op("keep(A, cells => M)", "sp.csr_array(A * M); gA.dup(mask=gM.V)", "A * M; gA.dup(mask=gM.S)"),
    op("observed(N)", "sp.csr_array(N == N); gN.select('>=', real(-np.inf))", compared=PATTERN),
    op("observed(A)", sparse="like(A, np.ones_like(A.data)); gA.apply('one')"),
    op("topk(A, 5)", "top_of_dense(A, 5)", "top_of_sparse(A, 5); top_by_duckdb(tA, 5)",
       compared=ROW_SUMS, usual=PLAIN),
    op("first_cell(A)", "np.unravel_index(np.argmax(A != 0), A.shape)", only="small",
       compared=("R = 'row 0, column 0'", "R == (0, 0)")),
]

LABELS = [
    op("align(L, rows => K)", "L.reindex(K.index); A.take(L.index.get_indexer(K.index), axis=0)"),
    op("aligned(L, K)", "L.index.equals(K.index)", only="small"),
    op("overlap(L, K)", "L.index.isin(K.index).sum()", only="small"),
    op("append_row(L, A[0, :], 'more')", "pd.concat([L, pd.DataFrame(A[:1], ['more'], L.columns)])",
       only="small"),
    op("label(A, rows => L)", "pd.DataFrame(A, L.index, copy=False)", only="small"),
    op("position(L, 'r0000001')", "L.index.get_loc('r0000001')", only="small"),
    op("unlabel(L)", "L.to_numpy()", only="small"),
    op("matrix(SELECT row, col, value FROM A)", sparse="sp.csr_array(A.tocoo())", only="small",
       compared=("sum(R)", "R.sum()")),
    op("exists(SELECT 1 FROM A WHERE value > 0)", both="A.max() > 0", only="small"),
]

CELL_FUNCTIONS = [
    cellwise("abs(A)", "np.abs(A)", "gA.apply('abs')"),
    cellwise("sign(A)", "np.sign(A)", "gA.apply('signum')"),
    cellwise("sqrt(P)", "np.sqrt(P)", "gP.apply('sqrt')"),
    op("exp(A)", "np.exp(A); gA.apply('exp')", usual=EITHER_TYPE),
    op("exp(A)", sparse="scattered(A, np.exp(A.data), 1)", scale="densified"),
    cellwise("expm1(A)", "np.expm1(A)", "gA.apply('expm1')"),
    op("log(P)", "np.log(P); gP.apply('log')"),
    op("ln(P)", "np.log(P)", only="small"),
    op("log2(P)", "np.log2(P); gP.apply('log2')"),
    op("log10(P)", "np.log10(P); gP.apply('log10')"),
    cellwise("log1p(P)", "np.log1p(P)", "gP.apply('log1p')"),
    op("sigmoid(A)", "special.expit(A); sigmoid(A)"),
    cellwise("tanh(A)", "np.tanh(A)", "gA.apply('tanh')", usual="square float32"),
    cellwise("sin(A)", "np.sin(A)", "gA.apply('sin')"),
    op("cos(A)", "np.cos(A); gA.apply('cos')"),
    cellwise("erf(A)", "special.erf(A)", "gA.apply('erf')"),
    cellwise("floor(A)", "np.floor(A)", "gA.apply('floor')"),
    cellwise("ceil(A)", "np.ceil(A)", "gA.apply('ceil')"),
    cellwise("round(A, 2)", "np.round(A, 2)"),
    cellwise("clip(A, 0, 2)", "np.clip(A, 0, 2)"),
    op("isnan(N)", "np.isnan(N)"),
    op("isfinite(N)", "np.isfinite(N)"),
    op("coalesce(N, B)", "np.where(np.isnan(N), B, N)"),
    op("greatest(A, B)", "np.maximum(A, B); gA.ewise_mult(gB, 'max')"),
    op("least(A, 1)", "np.minimum(A, 1)", "like(A, np.minimum(A.data, 1))"),
]

REDUCTIONS = [
    op("sum(A)", "A.sum()", "A.data.sum()", "gA.reduce_scalar('plus')"),
    op("sum(A, axis => 0)", both="A.sum(0); ones(A, m) @ A; gA.reduce_columnwise('plus')"),
    op("sum(A, axis => 1)", both="A.sum(1); A @ ones(A, n); gA.reduce_rowwise('plus')"),
    op("mean(A)", "A.mean()", "A.data.sum() / (m * n)"),
    op("mean(A, axis => 0)", both="A.mean(0); ones(A, m) @ A / m"),
    op("mean(A, axis => 0, mask => M)", "np.einsum('ij,ij->j', A, M) / M.sum(0)"),
    op("mean(A, axis => 0, mask => A)", sparse="ones(A, m) @ A / A.count_nonzero(0)"),
    op("min(A)", "A.min(); gA.reduce_scalar('min')", "A.data.min(initial=0)"),
    op("min(A, axis => 1)", "A.min(1); gA.reduce_rowwise('min')", "A.min(1)"),
    *along_axes("max(A)", "A.max({axis})", "A.max({axis})", graphblas="max", usual=PLAIN),
    op("argmin(A)", "A.argmin()", usual=PLAIN),
    op("argmin(A, axis => 0)", "A.argmin(0); argmin_down(A)", usual=PLAIN),
    op("argmin(A, axis => 1)", "A.argmin(1)", usual=PLAIN),
    op("argmax(A)", "A.argmax()", "position(A, A.data.argmax())"),
    op("argmax(A, axis => 1)", "A.argmax(1)", "A.argmax(1); argmax_of_rows(A)"),
    *along_axes("var(A)", "A.var({axis}); dense_variance(A, {axis})", "variance(A, {axis})"),
    op("std(A, axis => 0)", "A.std(0); dense_variance(A, 0) ** 0.5", "variance(A, 0) ** 0.5"),
    op("norm(A)", "np.linalg.norm(A)", "np.linalg.norm(A.data)", usual=PLAIN),
    op("norm(A, axis => 1)", "np.sqrt(np.vecdot(A, A))",
       "np.sqrt(like(A, A.data ** 2) @ ones(A, n))", usual=PLAIN),
    op("norm(A, 1, axis => 0)", "np.abs(A).sum(0)", "ones(A, m) @ like(A, np.abs(A.data))"),
    op("any(A > 9)", "(A > 9).any()", "(A.data > 9).any()"),
    op("any(A, axis => 1)", "A.any(1)", "like(A, A.data != 0) @ np.ones(n, bool)"),
    op("all(A)", "A.all()"),
    op("all(A, axis => 0)", "A.all(0)", "A.count_nonzero(0) == m"),
    op("cumsum(v)", "v.cumsum(dtype=float).astype(v.dtype, copy=False)", only="square"),
    op("cumsum(A, axis => 0)", "A.cumsum(0); cumsum_down(A)"),
    op("cumsum(A, axis => 1)", "A.cumsum(1)", "A.toarray().cumsum(1)", scale="densified"),
]

ORDER = [
    *along_axes("median(A)", "np.median(A, {axis}); sorted_quantile(A, 0.5, {axis})", ""),
    op("median(A, axis => 1, mask => A)", sparse="quantile_of_rows(A, 0.5)"),
    op("quantile(A, 0.9, axis => 0)", "np.quantile(A, 0.9, 0); sorted_quantile(A, 0.9, 0)",
       "sorted_quantile(A.T.toarray('C'), 0.9, 1)", scale="densified"),
    op("sort(v)", "np.sort(v)", only="square"),
    op("sort(A, axis => 0)", "np.sort(A, 0); np.sort(A.T.copy(), 1).T"),
    op("sort(A, axis => 1)", "np.sort(A, 1)", "np.sort(A.toarray(), 1)", scale="densified"),
    op("argsort(v)", "np.argsort(v, stable=True)", only="square"),
    op("argsort(A, axis => 1)", "np.argsort(A, 1, stable=True)"),
    op("ranks(A, axis => 1)", "stats.rankdata(A, axis=1); pd.DataFrame(A, copy=False).rank(1)"),
    op("cov(A)", "np.cov(A, rowvar=False, dtype=A.dtype)", scale="cubic"),
    op("cov(A)", sparse="covariance(A, A.T @ A); covariance(A, gA.T @ gA)", only="thin"),
    op("row_distances(A, A[:8, :])", "distance.cdist(A, A[:8]).astype(A.dtype)"),
    op("corr(A)", "np.corrcoef(A, rowvar=False, dtype=A.dtype)", scale="cubic"),
    op("corr(A)", sparse="correlation(A, A.T @ A); correlation(A, gA.T @ gA)", only="thin"),
]

LINKS = [
    op("relax(P, 1e9 * sign(arange(m)))",
       sparse="np.minimum(sp.csgraph.dijkstra(P, indices=0), 1e9)", only="square"),
    op("spread_min(P, y)", sparse="least_of_components(P, y)", only="square"),
]

SQUARE: dict[str, Any] = {"scale": "cubic", "only": "square", "usual": PLAIN}
SOLVING = [
    op("solve(C, Y)", "np.linalg.solve(C, Y); la.solve(C, Y, check_finite=False)", **SQUARE),
    op("inv(C)", "np.linalg.inv(C); la.inv(C, check_finite=False)", **SQUARE),
    op("cholesky(H)", "np.linalg.cholesky(H); la.cholesky(H.T, True, check_finite=False)",
       **SQUARE),
    op("logdet(C)", "np.linalg.slogdet(C)[1]; logdet(C)", **SQUARE),
    op("pinv(C)", "la.pinv(C, check_finite=False)", scale="cubic", usual="thin float64"),
    op("solve_rows(P, X, Y, eye(k))", both="solve_rows(P, X, Y)"),
    op("nnls_rows(Y, X.T @ X / n, Y)", both="nnls_rows(Y, X.T @ X / n, Y)"),
    op("CALL qr(C) INTO R, R1", "la.qr(C, mode='economic', check_finite=False)", scale="cubic",
       compared=("abs(vstack(R, R1))", "abs(np.vstack(R))")),
    op("CALL eigh(H) INTO R, R1", "la.eigh(H, driver='evd', check_finite=False)", **SQUARE,
       compared=("vstack(R.T, R1[0, :] * R.T @ R1.T)", "[R[0], R[1][0] * R[0] @ R[1].T]")),
    op("CALL thin_svd(C) INTO R, R1, R2", "la.svd(C, full_matrices=False, check_finite=False)",
       scale="cubic", usual=PLAIN,
       compared=("vstack(R1.T, R[0, :] * R1.T @ R2)", "[R[1], R[0][0] * R[1] @ R[2]]")),
]
# fmt: on

OPERATORS = [
    *ARITHMETIC,
    *TESTS,
    *PRODUCTS,
    *MAKING,
    *SHAPE,
    *SELECTING,
    *LABELS,
    *CELL_FUNCTIONS,
    *REDUCTIONS,
    *ORDER,
    *LINKS,
    *SOLVING,
]
