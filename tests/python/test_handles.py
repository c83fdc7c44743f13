"""Lazy handles compute what NumPy computes."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose

import cuboiddb

CELLS = np.array([[3, -1, 0, 2.5], [0.5, 4, -2, 1], [1, 0, 5, -3]])

# Each runs with A as a handle and as an array. X is always an array.
FORMULAS = """
    A + X; X + A; A - X; X - A; A * X; X * A; A / X; X / A; A % X; X % (A + 9); A @ X.T; X.T @ A
    2 + A; 2 - A; A - -2; -2 * A; 2 / (A + 9); 7 % (A + 9); A ** 2; (-2) ** np.floor(A); -A ** 2
    np.float32(2) * A; np.int64(2) - A; A + True; A * 1e-300; A + np.inf; A * np.nan; 1 / (A * -0.0)
    -(-A); +A; abs(A); A - (A - 1); A / (2 / X); (A ** 2) ** 0.5; A.T @ (A * X); A.T.T; (A + 1).T
    A < 1; A <= 1; 1 < A; A >= X; X > A; A == 0; A != 0; X == A; (A > 0) == (A < 3)
    (A > 0) & (A < 3); (X > 6) | (A < 0); ~(A > 0); A + [[1], [2], [3]]; A - X[:1]
    np.exp(A); np.log1p(abs(A)); np.sqrt(np.square(A)); np.maximum(A, X); np.minimum(0, A)
    np.rint(A); np.sign(A); np.isnan(A / A); np.isfinite(1 / A); np.round(A / 7, 2)
    np.where(A > 0, A, X); np.clip(A, -1, 2); np.hstack([A, X]); np.vstack((X, A, A))
    A.sum(); A.mean(); A.min(); A.max(); A.var(); A.std(ddof=1); A.argmax(); A.argmin(); A.cumsum(1)
    np.sum(A, axis=0, keepdims=True); np.mean(A, 1, keepdims=True); np.var(A, 0, keepdims=True)
    np.linalg.norm(A); np.linalg.norm(A, np.inf, 1, keepdims=True); np.trace(A); A / A.sum()
    np.linalg.inv(A @ A.T); np.linalg.solve(A @ A.T, X); np.linalg.cholesky(A @ A.T)
    A[1:]; A[:, -2:]; A[:2, 1:3]; A[5:9]; A[:10**30]; A[::-1]; A[:, 3:0:-2]; A[..., :1]; A[1, 2]
    A[[2, 0, 2]]; A[1:, [-1, 0]]; A[np.array([True, False, True])]; A[[]]; (A @ A.T)[1:, :1].T
    np.expm1(A); np.log10(A + 4); np.power(A, 3); np.sin(A); np.cos(A); scipy.special.erf(A)
    A.clip(-1, 2); A.clip(max=X / 4); A.clip(X[:1] - 2); np.tril(A); np.triu(A, 1); np.tril(A, k=-1)
    A.reshape(2, 6); A.reshape((-1, 2)); np.reshape(A, [6, -1]); np.linalg.pinv(A)
    np.linalg.pinv(A, 0.7); A.any(); A.all(); np.any(A > 4, 1, keepdims=True); np.all(A, axis=0)
    np.median(A); np.median(A, 0); np.median(A, axis=1, keepdims=True); np.quantile(A, 0.3)
    np.quantile(A, [0.1, 1], axis=0); np.quantile(A, [0.1, 1], 1); np.quantile(A, q=[0.2], axis=-1)
    np.quantile(A, 0.3, 1, keepdims=True); np.percentile(A, 30); np.percentile(A, (5, 95), axis=1)
    np.sort(A); np.sort(A, 0); np.sort(A, None).reshape(3, 4); np.sort(A[:, :1]); A.argsort(0)
    np.argsort(A); np.argsort(A > 0, axis=0, kind="stable")
    np.argsort(A, None, "stable").reshape(1, -1); np.cov(A); np.cov(A, rowvar=False); np.cov(A, X)
    np.cov(X, A, False, ddof=0); np.cov(A, bias=True); np.corrcoef(A); np.corrcoef(A, X, False)
"""


@pytest.fixture
def A(db):
    return db.let("A", CELLS)


def test_formulas_agree_with_numpy(A):
    names = {"np": np, "scipy": scipy, "X": np.arange(1.0, 13).reshape(3, 4)}
    for formula in filter(None, map(str.strip, FORMULAS.replace("\n", ";").split(";"))):
        with np.errstate(all="ignore"):
            expected = np.atleast_2d(eval(formula, names | {"A": CELLS})).astype(float)
        handle = eval(formula, names | {"A": A})
        assert isinstance(handle, cuboiddb.Handle), formula
        assert_allclose(handle.to_numpy(), expected, atol=1e-12, err_msg=formula, strict=True)


def test_results_keep_two_dimensions(A):
    assert A[1].to_numpy().tolist() == CELLS[1:2].tolist()
    assert A[:, -1].to_numpy().tolist() == CELLS[:, 3:].tolist()
    assert A.sum(axis=1).shape == (3, 1)


def test_a_vector_multiplies_from_either_side_but_does_not_broadcast(A):
    assert_allclose((A @ np.arange(4)).to_numpy()[:, 0], CELLS @ np.arange(4))
    assert_allclose((np.arange(3) @ A).to_numpy()[0], np.arange(3) @ CELLS)
    with pytest.raises(ValueError, match="row or a column"):
        A @ np.ones(4) - np.ones(3)


def test_comparisons_select_rows_and_columns(A):
    assert_allclose(A[A.max(axis=1) > 3].to_numpy(), CELLS[CELLS.max(axis=1) > 3])
    assert_allclose(A[:, (A > 0)[0]].to_numpy(), CELLS[:, CELLS[0] > 0])


def test_any_and_all_select(A):
    assert_allclose(A[(A > 3).any(axis=1)].to_numpy(), CELLS[(CELLS > 3).any(axis=1)])
    assert_allclose(A[:, np.all(A, axis=0)].to_numpy(), CELLS[:, CELLS.all(axis=0)])


def test_argsort_selects(A):
    order = CELLS[:, 0].argsort()
    assert_allclose(A[A[:, 0].argsort()].to_numpy(), CELLS[order])
    assert_allclose(A[A[:, 0].argsort(descending=True)[:2]].to_numpy(), CELLS[order[::-1][:2]])
    assert_allclose(A[:, np.argsort(A[0]).T].to_numpy(), CELLS[:, CELLS[0].argsort()])


@pytest.mark.parametrize(
    "formula",
    [
        "V.median(axis=0)",
        "V.median(axis=1)",
        "V.rank(axis=0)",
        "V.rank(axis=1, ascending=False)",
        "V.cov()",
        "V.cov(ddof=0)",
        "V.corr()",
        "V.clip(0, 2)",
    ],
)
def test_methods_agree_with_pandas(db, formula):
    frame = pd.DataFrame(np.abs(CELLS), list("abc"), list("wxyz"))
    actual, expected = eval(formula, {"V": db.let("V", frame)}), eval(formula, {"V": frame})
    actual = actual.to_pandas().squeeze()
    assert list(map(list, actual.axes)) == list(map(list, expected.axes))
    assert_allclose(actual, expected, atol=1e-12)


def test_statistics_take_a_mask(A):
    known = pd.DataFrame(CELLS).where(CELLS != 2.5)
    mask = A != 2.5
    assert_allclose(A.median(0, mask=mask).to_numpy()[0], known.median())
    assert_allclose(A.quantile([0.2, 0.9], 1, mask=mask), known.quantile([0.2, 0.9], axis=1))
    assert_allclose(A.rank(1, mask=mask), known.rank(axis=1))
    assert_allclose(A.corr(mask=mask), known.corr())
    assert A.all(mask=A != 0)
    assert not (A > 4).any(mask=A < 5)


def test_cov_and_corr_pair_two_matrices(A):
    assert_allclose(A.cov(A[:, :2] ** 2), np.cov(CELLS.T, CELLS.T[:2] ** 2)[:4, 4:])
    assert_allclose(A.corr(CELLS**2, axis=1), np.corrcoef(CELLS, CELLS**2)[:3, 3:])


def test_what_numpy_would_flatten_is_a_column(A):
    assert_allclose(A.reshape(-1), CELLS.reshape(-1, 1))
    assert_allclose(np.sort(A, axis=None), np.sort(CELLS, axis=None)[:, None])
    assert_allclose(np.quantile(A, [0, 0.4]), np.quantile(CELLS, [0, 0.4])[:, None])


def test_options_without_a_counterpart_are_refused(A):
    with pytest.raises(ValueError, match="two axes"):
        A.reshape(2, 3, 2)
    with pytest.raises(ValueError, match="nearest"):
        np.percentile(A, 50, method="nearest")


@pytest.mark.parametrize(
    "formula",
    [
        "A[0, 0, 0]",
        "A[None]",
        "A[1.5]",
        "A[True]",
        "A[[0], [1]]",
        "A[A[:, 0]]",
        "A[[0.5]]",
        "A.loc[A[:, 0].argsort()]",
    ],
)
def test_subscripts_that_could_be_misread(A, formula):
    with pytest.raises(IndexError):
        eval(formula, {"A": A})


@pytest.mark.parametrize(
    "formula",
    [
        "A + 'x'",
        "A + None",
        "A ^ 2",
        "np.arctan(A)",
        "np.unique(A)",
        "np.reshape(A, (4, 3), order='F')",
        "np.cov(A, fweights=[1, 2, 1, 1])",
        "list(A)",
        "A.astype(int)",
        "{A}",
    ],
)
def test_what_has_no_meaning_is_a_type_error(A, formula):
    with pytest.raises(TypeError):
        eval(formula, {"A": A, "np": np})


def test_labels_select(db):
    frame = pd.DataFrame(CELLS, ["a", "it's", "c"], [2**60 + 1, -4, 0, 1])
    V = db.let("V", frame)
    assert V["it's"].to_pandas().equals(frame.loc[["it's"]])
    assert V.loc["c", 2**60 + 1].item() == 1
    assert V.loc[["c", "a"], [0, -4]].to_pandas().equals(frame.loc[["c", "a"], [0, -4]])
    with pytest.raises(cuboiddb.ArgumentError, match="a label or a position"):
        V[:, 1].fetch()
    with pytest.raises(LookupError):
        V.loc["d"].fetch()


def test_a_list_of_strings_needs_no_loc(db):
    frame = pd.DataFrame(CELLS, list("abc"), list("wxyz"))
    V = db.let("V", frame)
    assert V[:, ["z", "w"]].to_pandas().equals(frame[["z", "w"]])
    assert V[frame.index[::-2], np.array(["y"])].to_pandas().equals(frame.loc[["c", "a"], ["y"]])
    assert V[[2, 0], ["x", "w"]].to_pandas().equals(frame.loc[["c", "a"], ["x", "w"]])
    with pytest.raises(cuboiddb.CatalogError, match="'v'"):
        V[:, ["w", "v"]].fetch()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_long_list_of_labels_is_a_short_statement(db, form):
    labels, cells = [f"u{n}" for n in range(3000)], np.arange(6000.0).reshape(3000, 2)
    selected = db.let("V", form(cells), row_labels=labels).loc[labels[::-1]]
    assert len(selected.sql) < 500
    assert selected.fetch().row_labels.tolist() == labels[::-1]
    assert selected.is_sparse == (form is not np.asarray)
    assert_allclose(selected.to_numpy(), cells[::-1])


def test_a_list_of_labels_may_repeat_but_not_miss_one(db):
    V = db.let("V", pd.DataFrame(CELLS, list("abc"), [2**60 + 1, -4, 0, 1]))
    assert_allclose(V.loc[["c", "a", "c"], [2**60 + 1]].to_numpy(), CELLS[[2, 0, 2], :1])
    assert V.loc[[]].shape == (0, 4)
    for labels in ["d"], ["a", "d", "e"]:
        with pytest.raises(cuboiddb.CatalogError, match="'d'"):
            V.loc[labels].fetch()
    selected = V.loc[["a", "c"]]
    db.let("V", V[::-1])
    with pytest.raises(cuboiddb.ShapeError, match="different labels"):
        selected.fetch()


def test_rows_of_a_huge_product_are_kept_without_computing_the_rest(db):
    W = db.let("W", np.ones((10**6, 1)), row_labels=np.arange(10**6) + 5)
    assert (W @ W.T).loc[[9, 7]].let("part").shape == (2, 10**6)
    assert (W @ W.T).loc[[9, 7], [5, 6, 8]].sum().item() == 6


def test_a_mask_selects_only_if_its_labels_agree(db):
    frame = pd.DataFrame(CELLS, list("abc"), list("wxyz"))
    V, mask = db.let("V", frame), pd.Series([True, False, False], list("abc"), name="flag")
    for selected in V[mask], V.loc[mask], V.loc[mask.tolist()], V.loc[db.matrix(mask) > 0]:
        assert selected.to_pandas().equals(frame[mask])
    assert V.T[:, mask].to_pandas().equals(frame[mask].T)
    with pytest.raises(cuboiddb.ShapeError, match="different labels"):
        V[mask[::-1]].fetch()


def test_clip_takes_numpys_keywords(A):
    assert_allclose(np.clip(A, a_min=0, a_max=1).to_numpy(), CELLS.clip(0, 1))
    assert_allclose(np.clip(A, 0, None).to_numpy(), CELLS.clip(0, None))


def test_one_cell_is_formatted_as_a_number(A):
    assert f"{A.sum():.2f}" == f"{CELLS.sum():.2f}"
    assert f"{A}" == str(A)


def test_a_frame_as_an_operand_has_its_labels_checked(db):
    frame = pd.DataFrame(CELLS, list("abc"), list("wxyz"))
    V = db.let("V", frame)
    assert (frame + V).to_pandas().equals(2 * frame)
    with pytest.raises(cuboiddb.ShapeError):
        (V + frame[::-1]).fetch()


def test_sparse_stays_sparse(db):
    cells = scipy.sparse.csr_array(CELLS)
    S = db.let("S", cells)
    for handle in S.T @ S, S > 0, S < -1, S**2, np.exp(S) - 1, S + cells, cells + S:
        assert handle.is_sparse, handle.sql
    assert (S.nnz, (S + 1).is_sparse) == (10, False)
    assert_allclose((S.T @ cells).to_scipy().toarray(), CELLS.T @ CELLS)


def test_properties_and_conversions(db, A):
    assert (A.shape, np.shape(A.T), A.dtype, A.astype("f4").dtype) == ((3, 4), (4, 3), "f8", "f4")
    assert (float(A.sum()), int(A.argmax()), bool(A.min() > 0)) == (11, 10, False)
    assert np.asarray(A, np.float32).tolist() == CELLS.tolist()
    assert A.mean(mask=A > 0).item() == pytest.approx(CELLS[CELLS > 0].mean())
    with pytest.raises(ValueError, match="3×4"):
        bool(A > 0)


def test_shape_does_not_compute(db):
    ones = db.call("ones", 10**7, 1)
    assert (ones @ ones.T).shape == (10**7, 10**7)


def test_call_reaches_functions_and_procedures(db, A):
    best = db.call("topk", A, 1, exclude=CELLS == 5)
    assert best.to_numpy().tolist() == [[3, 0, 0, 0], [0, 4, 0, 0], [1, 0, 0, 0]]
    assert_allclose(db.call("lstsq", A.T, np.ones(4)), np.linalg.lstsq(CELLS.T, np.ones((4, 1)))[0])
    with pytest.raises(cuboiddb.CatalogError):
        db.call("sum(A); DROP MATRIX A; SELECT sum", A).fetch()


def test_a_handle_reads_its_names_each_time(db):
    double = db["later"] * 2
    with pytest.raises(cuboiddb.CatalogError):
        double.fetch()
    db.let("later", [[4]])
    assert double.item() == 8


def test_a_reused_part_is_written_and_computed_once(db, A):
    x = A
    for _ in range(30):
        x = x + x
    assert len(x.sql) < 3000
    assert_allclose(x.to_numpy(), CELLS * 2**30)
    assert_allclose(x.save("saved").to_numpy(), CELLS * 2**30)
    assert db.names() == ["A", "saved"]
    with pytest.raises(cuboiddb.CatalogError):
        db.query("SELECT _cuboiddb_1")
    noise = db.call("rand", 2, 2)
    assert (noise - noise).nnz == 0


def test_a_chain_deeper_than_the_parser_and_python_allow(A):
    x = A
    for _ in range(1200):
        x = x + 1
    assert_allclose(x.let("x").to_numpy(), CELLS + 1200)


def test_a_failed_save_leaves_nothing_behind(db, A):
    part = A + 1
    with pytest.raises(cuboiddb.ShapeError):
        (part @ part).save("B")
    with pytest.raises(cuboiddb.CatalogError):
        db.query("SELECT _cuboiddb_1")


def test_explain(A):
    plan = (A @ A.T).explain(analyze=True)
    assert len(plan.details["multiplies"]) == 1
    assert "actual" in plan.text


def test_handles_of_two_connections_do_not_mix(db, A):
    with db.new_connection() as other, pytest.raises(ValueError, match="connection"):
        A + other["A"]
