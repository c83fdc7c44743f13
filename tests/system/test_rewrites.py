"""Each rewrite gives NumPy's answer, and saves the arithmetic that it is there to save."""

import numpy as np
import pytest

M, N, RANK = 600, 500, 4
FULL_PRODUCT = 2 * M * N * RANK
OPERANDS = f"""
LET V = rand({M}, {N}, seed => 1, density => 0.01);
LET W = randn({M}, {RANK}, seed => 2); LET H = randn({RANK}, {N}, seed => 3);
"""

# expression: what NumPy makes of it
CASES = {
    "sum(W @ H)": lambda v, w, h: (w @ h).sum(),
    "sum(W @ H, axis => 0)": lambda v, w, h: (w @ h).sum(0, keepdims=True),
    "sum(W @ H, axis => 1)": lambda v, w, h: (w @ h).sum(1, keepdims=True),
    "sum(V.T @ V)": lambda v, w, h: (v.T @ v).sum(),
    "trace(W @ H)": lambda v, w, h: np.trace(w @ h),
    "diag(W @ H)": lambda v, w, h: np.diag(w @ h)[:, None],
    "diag(V @ V.T)": lambda v, w, h: np.diag(v @ v.T)[:, None],
    "(W @ H).T @ W": lambda v, w, h: (w @ h).T @ w,
    "V * (W @ H)": lambda v, w, h: v * (w @ h),
    "keep(W @ H, cells => V)": lambda v, w, h: (v != 0) * (w @ h),
    "keep(W @ H, cells => observed(V)) @ H.T": lambda v, w, h: ((v != 0) * (w @ h)) @ h.T,
    "V / (abs(W @ H) + 1)": lambda v, w, h: v / (abs(w @ h) + 1),
    "sum((V * exp(W @ H)).T)": lambda v, w, h: (v * np.exp(w @ h)).sum(),
    "sum(V * ((W * ((V * (W @ H)) @ H.T)) @ H)) / 1e3": lambda v, w, h: (
        np.sum(v * ((w * ((v * (w @ h)) @ h.T)) @ h)) / 1e3
    ),
    "norm(V - W @ H)": lambda v, w, h: np.linalg.norm(v - w @ h),
    "sum((W @ H - V) ^ 2) / 2": lambda v, w, h: np.sum((w @ h - v) ** 2) / 2,
    "(V - mean(V, axis => 0)) @ H.T": lambda v, w, h: (v - v.mean(0)) @ h.T,
    "(V - mean(V, axis => 0)).T @ W": lambda v, w, h: (v - v.mean(0)).T @ w,
    "W.T @ (V - mean(V, axis => 0))": lambda v, w, h: w.T @ (v - v.mean(0)),
    "W.T @ (V - mean(V, axis => 1))": lambda v, w, h: w.T @ (v - v.mean(1, keepdims=True)),
    "(V + 3) @ H.T": lambda v, w, h: (v + 3) @ h.T,
}


@pytest.mark.parametrize(
    ("flags", "settings"),
    [([], ""), (["--workers", 3], "SET block_size = 128;")],
    ids=["embedded", "workers"],
)
def test_answers_and_savings(cuboid, flags, settings):
    shell = cuboid.shell(*flags)
    shown = shell.query(f"{settings} {OPERANDS} SELECT V; SELECT W; SELECT H;")
    for expression, oracle in CASES.items():
        expected = oracle(*(matrix.values for matrix in shown))
        estimate, plan, result = shell.query(
            f"EXPLAIN LET R = {expression}; EXPLAIN ANALYZE LET R = {expression}; SELECT R;"
        )
        actual = result.values if np.ndim(expected) else result.rows[0][0]
        np.testing.assert_allclose(actual, expected, 1e-11, 1e-11, err_msg=expression)
        assert plan["actual"]["flops"] < FULL_PRODUCT / 20, expression
        assert estimate["estimated"]["flops"] < FULL_PRODUCT / 20, expression


def test_the_loss_of_a_close_fit_keeps_its_digits(cuboid):
    """The expansion's terms are near 1e5 here, and its rounding alone would exceed the loss."""
    w, h, v, loss = cuboid.query("""
        LET W = dense(rand(300, 2, seed => 1, density => 0.1)) * 10;
        LET H = dense(rand(2, 300, seed => 2, density => 0.1)) * 10;
        LET V = sparse(W @ H) * (1 + 1e-9);
        SELECT W; SELECT H; SELECT V; SELECT norm(V - W @ H);
    """)
    expected = np.linalg.norm(v.values - w.values @ h.values)
    assert loss.rows == [[pytest.approx(expected, rel=1e-5)]]


def test_a_repeated_subexpression_is_computed_once(cuboid):
    once, twice = cuboid.query(f"""
        {OPERANDS}
        EXPLAIN ANALYZE LET R = exp(W @ H); EXPLAIN ANALYZE LET R = exp(W @ H) / (1 + exp(W @ H));
    """)
    assert twice["actual"]["flops"] == once["actual"]["flops"] == FULL_PRODUCT


def test_random_matrices_without_a_seed_are_not_shared(cuboid):
    assert cuboid.query("SELECT nnz(rand(5, 5) - rand(5, 5));")[0].rows == [[25]]


def test_a_product_that_two_stages_read_is_computed_once(cuboid):
    [plan] = cuboid.query("""
        LET A = rand(300, 200, 1); LET B = rand(200, 100, 2);
        EXPLAIN ANALYZE LET R = exp(A @ B / 50) / sum(exp(A @ B / 50), axis => 1);
    """)
    assert plan["actual"]["flops"] == 2 * 300 * 200 * 100


@pytest.mark.parametrize("flags", [[], ["--workers", 3]], ids=["embedded", "workers"])
@pytest.mark.parametrize("split", ["auto", "2,2,2"])
def test_a_symmetric_product_takes_one_triangle(cuboid, flags, split):
    shell = cuboid.shell(*flags)
    [x] = shell.query(f"""
        SET block_size = 16; SET cuboid = '{split}'; LET X = randn(150, 170, seed => 1); SELECT X;
    """)
    x = x.values
    cases = {"X.T @ X": x.T @ x, "X @ X.T": x @ x.T, "(X + 1).T @ (X + 1)": (x + 1).T @ (x + 1)}
    for expression, expected in cases.items():
        plan, result = shell.query(f"EXPLAIN ANALYZE LET R = {expression}; SELECT R;")
        np.testing.assert_allclose(result.values, expected, 1e-12, 1e-12)
        assert np.array_equal(result.values, result.values.T)
        assert plan["actual"]["flops"] < 0.56 * 2 * x.size * len(expected)


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])
@pytest.mark.parametrize("density", ["", ", density => 0.3"], ids=["dense", "sparse"])
def test_a_product_and_its_way_back_take_one_pass(cuboid, flags, density):
    shell = cuboid.shell(*flags, "--threads", 2)
    x, v, y = (
        shown.values
        for shown in shell.query(f"""
            SET block_size = 64; LET X = rand(1000, 70, 1{density}); LET Z = X.T;
            LET v = randn(70, 2, 2); LET y = randn(1000, 1, 3); SELECT X; SELECT v; SELECT y;
        """)
    )
    for expression, expected in {
        "X.T @ (X @ v)": x.T @ (x @ v),
        "X.T @ X @ v + v": x.T @ (x @ v) + v,
        "X.T @ (tanh(X @ v) - y)": x.T @ (np.tanh(x @ v) - y),
        "Z @ (Z.T @ v)": x.T @ (x @ v),
    }.items():
        plan, result = shell.query(f"EXPLAIN ANALYZE LET R = {expression}; SELECT R;")
        np.testing.assert_allclose(result.values, expected, 1e-11, 1e-11)
        reads_x = [stage["actual"]["flops"] > 0 for stage in plan["stages"]]
        assert reads_x == [True, False], expression


@pytest.mark.parametrize(
    ("body", "products"),
    [
        ("LET S = S + (A @ B) * i;", 1),
        ("LET S = S + (A[:, :] @ B) * 2;", 1),
        ("LET S = S + (A @ B) * (i + 1);", 2),  # it takes an iteration to tell what varies
        ("FOR j IN 1..3 LOOP LET S = S + (A @ B) * j; END LOOP;", 1),
        ("LET A = A + 1; FOR j IN 1..3 LOOP LET S = S + (A @ B) * j; END LOOP;", 6),
        ("LET S = S + A @ B; IF i = 3 THEN LET B = 2 * B; END IF;", 6),
        ("LET S = S + (A + i / 2) @ B;", 6),
        ("LET S = S + A @ rand(40, 30, seed => i);", 6),
    ],
)
def test_loop_invariants_are_computed_once(cuboid, body, products):
    script = f"""
        LET A = rand(50, 40, 1); LET B = rand(40, 30, 2); LET S = ones(50, 30);
        EXPLAIN ANALYZE FOR i IN 1..6 LOOP {body} END LOOP; SELECT S;
    """
    plan, result, _, plain = cuboid.query(f"{script} SET optimizer = off; {script}")
    np.testing.assert_allclose(result.values, plain.values, rtol=1e-13)
    assert plan["actual"]["flops"] == products * 2 * 50 * 40 * 30


def test_a_hoisted_value_takes_the_labels_of_each_use(cuboid, tmp_path):
    (tmp_path / "a.dat").write_text("ann::7::1\nbob::8::2\n")
    labelled, plain = cuboid.query("""
        CREATE MATRIX A FROM 'a.dat';
        FOR i IN 1..3 LOOP LET P = exp(A); LET Q = unlabel(exp(A)); END LOOP;
        SELECT P; SELECT Q;
    """)
    assert (labelled.row_labels, plain.row_labels) == (["ann", "bob"], None)


def test_a_chain_of_sparse_matrices_is_ordered_by_their_counts(cuboid):
    """Evenly scattered cells would make the orders alike. A @ A.T has 4·10¹⁰."""
    [count] = cuboid.query("""
        LET A = hstack(sparse(ones(200000, 1)), zeros(200000, 199999));
        SELECT nnz(A @ A.T @ A);
    """)
    assert count.rows == [[200000]]


def test_a_forward_product_that_is_stored_takes_two_passes(cuboid):
    x, v, result = cuboid.query("""
        SET block_size = 256; LET X = rand(1100, 16, 1); LET V = rand(16, 3, 2); SET block_size = 2;
        SELECT X; SELECT V; SELECT X.T @ (exp(X @ V) / sum(exp(X @ V), axis => 1));
    """)
    scores = np.exp(x.values @ v.values)
    np.testing.assert_allclose(result.values, x.values.T @ (scores / scores.sum(1)[:, None]), 1e-12)
