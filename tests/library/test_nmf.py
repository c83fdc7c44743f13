"""nmf against scikit-learn and the conditions for a minimum, and what it shares with gnmf."""

import re

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF

LOSSES = ["frobenius", "kl"]
PROCEDURES = ["gnmf", "nmf"]
RATINGS = """
LET V = zeros(0, 0);
INSERT INTO V VALUES ('ann', 10, 4), ('ann', 20, 2), ('bob', 20, 1), ('bob', 30, 3), ('cy', 10, 2);
"""


@pytest.fixture
def counts(rng):
    """Eight topics of very different sizes. All stand well above the noise."""
    w = 4 * rng.dirichlet(np.full(8, 0.1), 400) * 1.3 ** np.arange(8)
    return scipy.sparse.csr_array(rng.poisson(w @ rng.gamma(0.1, 1, (8, 200))).astype(float))


def cell_losses(v, fitted, loss):
    return scipy.special.kl_div(v, fitted) if loss == "kl" else (v - fitted) ** 2 / 2


def losses(outcome):
    assert outcome.status == 0, outcome.stderr
    return [
        (int(i), float(x)) for i, x in re.findall(r"iteration (\d+), loss (\S+)", outcome.stderr)
    ]


@pytest.mark.parametrize(("kind", "dtype"), [("sparse", np.float32), ("dense", np.float64)])
@pytest.mark.parametrize("loss", LOSSES)
def test_its_defaults_do_as_well_as_scikit_learn(cuboid, flags, counts, kind, dtype, loss):
    script = f"CALL nmf({kind}(V), 8, loss => '{loss}') INTO W, H;"
    w, h = cuboid.compute(script, "W H", *flags, V=counts.astype(dtype))
    assert w.dtype == h.dtype == dtype
    assert min(w.min(), h.min()) >= 0
    options = {"solver": "mu", "beta_loss": 1} if loss == "kl" else {}
    theirs = NMF(8, random_state=0, **options)
    v = counts.toarray()
    expected = cell_losses(v, theirs.fit_transform(counts) @ theirs.components_, loss).sum()
    assert cell_losses(v, w @ h, loss).sum() <= 1.0001 * expected


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_it_ends_at_a_minimum_and_reports_its_loss(cuboid, rng, loss, masked):
    v = rng.poisson(rng.gamma(1, 2, (40, 3)) @ rng.gamma(1, 2, (3, 30))) * 1024.0
    known = rng.random(v.shape) < (0.6 if masked else 1)
    unit = 32 if loss == "kl" else 32**3
    l1, l2 = np.array([[0.3, 0.1]]) * unit, np.array([[0.2, 0.5]]) * unit / 32
    mask = "observed(V)" if masked else "NULL"
    call = f"CALL nmf(V, 3, 1000, 1e-12, 1, '{loss}', {mask}, L1, L2) INTO W, H;"
    w, h = cuboid.compute(call, "W H", "--data", "db", V=np.where(known, v, np.nan), L1=l1, L2=l2)

    slopes = known * (1 - v / np.maximum(w @ h, 1e-300) if loss == "kl" else w @ h - v)
    total = cell_losses(v, w @ h, loss)[known].sum()
    for factor, gradient, a, b in zip((w, h), (slopes @ h.T, w.T @ slopes), *l1, *l2, strict=True):
        violation = np.minimum(factor / 32, (gradient + a + b * factor) / unit)
        assert abs(violation).max() < 1e-3
        total += (a * factor + b / 2 * factor**2).sum()
    last, reported = losses(cuboid.run(call, "--data", "db"))[-1]
    assert last < 1000
    assert reported == pytest.approx(total, rel=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_no_iteration_leaves_it_worse(cuboid, loss):
    script = f"""
        LET V = rand(30, 20, seed => 1) ^ 3;
        FOR n IN 1..24 LOOP
          CALL nmf(V, 4, n, 0, loss => '{loss}') INTO W, H;
          SELECT W @ H;
        END LOOP;
        SELECT V;
    """
    *fits, v = (np.array(result.values) for result in cuboid.query(script))
    changes = np.diff([cell_losses(v, fit, loss).sum() for fit in fits])
    assert changes.max() == 0  # one was taken back
    assert changes[-3:].min() < 0


def test_on_counts_ten_iterations_beat_a_hundred_of_gnmf(cuboid, counts):
    script = """
        CALL gnmf(V, 8, 100, 0, loss => 'kl') INTO W, H; LET slow = W @ H;
        CALL nmf(V, 8, 10, 0, loss => 'kl') INTO W, H; LET fast = W @ H;
    """
    slow, fast = cuboid.compute(script, "slow fast", V=counts)
    v = counts.toarray()
    assert cell_losses(v, fast, "kl").sum() < cell_losses(v, slow, "kl").sum()


@pytest.mark.parametrize("loss", LOSSES)
def test_it_recovers_a_matrix_from_a_third_of_its_cells(cuboid, flags, rng, loss):
    v = rng.random((150, 3)) @ rng.random((3, 100))
    known = rng.random(v.shape) < 0.3
    script = f"CALL nmf(V, rank => 3, loss => '{loss}', mask => M) INTO W, H;"
    w, h = cuboid.compute(script, "W H", *flags, V=v * known, M=known)
    assert np.linalg.norm((w @ h - v)[~known]) < 0.01 * np.linalg.norm(v[~known])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_close_fit_is_followed_to_its_last_digits(cuboid, rng, dtype):
    w, h = (rng.normal(size=shape).clip(0) for shape in ((60, 3), (3, 40)))
    v = (w @ h).astype(dtype)
    w, h = cuboid.compute("CALL nmf(V, 3, 500) INTO W, H;", "W H", V=v)
    assert np.linalg.norm(w @ h - v) < 1000 * np.finfo(dtype).eps * np.linalg.norm(v)


@pytest.mark.parametrize("mask", ["NULL", "ones(12, 9)"])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_dead_component_comes_back(cuboid, rng, loss, mask):
    v = np.kron(np.eye(3), np.outer(1 + rng.random(4), 1 + rng.random(3)))
    w0, h0 = np.ones((12, 3)) * [1, 0, 0], np.ones((3, 9)) * [[1], [0], [0]]
    script = f"CALL nmf(V, loss => '{loss}', mask => {mask}, W0 => W0, H0 => H0) INTO W, H;"
    w, h = cuboid.compute(script, "W H", V=v, W0=w0, H0=h0)
    assert_allclose(w @ h, v, atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_degenerate_matrices_are_fitted_exactly(cuboid, loss, dtype):
    gaps = np.array([[1, 0, 2], [0, 0, 0], [3, 0, 1], [4, 0, 3]])
    cases = [(gaps * scale, rank) for scale in (0, 1e-30, 1e30) for rank in (2, 6)]
    cases += [([[1, 2, 3]], 2), ([[1], [2]], 1), ([[7]], 1), (np.ones((5, 4)), 3), (gaps.T, 3)]
    matrices = {f"V{i}": np.array(v, dtype) for i, (v, _) in enumerate(cases)}
    script = "".join(
        f"CALL nmf(sparse({name}), {rank}, loss => '{loss}') INTO W, H; LET {name} = W @ H;"
        for name, (_, rank) in zip(matrices, cases, strict=True)
    )
    fits = cuboid.compute(script, " ".join(matrices), **matrices)
    for fit, v in zip(fits, matrices.values(), strict=True):
        assert fit.dtype == dtype
        assert_allclose(fit, v, atol=2e-3 * v.max())


@pytest.mark.parametrize("mask", ["NULL", "observed(V)"])
@pytest.mark.parametrize("loss", LOSSES)
def test_an_empty_line_gives_zeros(cuboid, loss, mask):
    v = scipy.sparse.csr_array([[1.0, 0, 2], [0, 0, 0], [3, 0, 1]])
    script = f"CALL nmf(V, 3, loss => '{loss}', mask => {mask}) INTO W, H;"
    w, h = cuboid.compute(script, "W H", V=v)
    assert w.any(axis=1).tolist() == h.any(axis=0).tolist() == [True, False, True]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_divergence_recovers_from_a_start_that_is_zero_at_a_count(cuboid, dtype):
    v = np.outer([1, 2, 3], [4, 5, 6]).astype(dtype)
    script = "CALL nmf(V, loss => 'kl', W0 => [[1], [0], [1]], H0 => [[1, 1, 0]]) INTO W, H;"
    w, h = cuboid.compute(script, "W H", V=v)
    assert_allclose(w @ h, v, rtol=1e-2)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_factors_do_not_drift_apart(cuboid, rng, loss):
    script = f"CALL nmf(V, 6, 150, 0, loss => '{loss}') INTO W, H;"
    w, h = cuboid.compute(script, "W H", V=rng.random((30, 6)) @ rng.random((6, 20)))
    assert abs(np.log10(w.max(axis=0) / h.max(axis=1))).max() < 2


def test_one_given_factor_is_enough(cuboid, rng):
    w0, h0 = rng.random((20, 2)), rng.random((2, 15))
    script = """
        CALL nmf(W0 @ H0, iterations => 4, W0 => W0) INTO W, H;
        CALL nmf(W0 @ H0, iterations => 4, H0 => H0) INTO W2, H2;
    """
    for actual, given in zip(cuboid.compute(script, "W H2", W0=w0, H0=h0), (w0, h0), strict=True):
        assert_allclose(actual, given, atol=0.15)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("procedure", PROCEDURES)
def test_new_rows_are_scored_against_a_fitted_h(cuboid, flags, rng, procedure, masked):
    v, h0 = rng.random((20, 30)), rng.random((3, 30)) ** 4
    known = rng.random(v.shape) < (0.7 if masked else 1)
    script = f"""CALL {procedure}(V, iterations => 300, tolerance => 1e-12, H0 => H0,
                      mask => {"M" if masked else "NULL"}, update_h => FALSE) INTO W, H;"""
    w, h = cuboid.compute(script, "W H", *flags, V=v, H0=h0, M=known)
    assert_array_equal(h, h0)
    expected = [scipy.optimize.nnls(h0.T[k], row[k])[0] for row, k in zip(v, known, strict=True)]
    assert_allclose(w, expected, atol=1e-3)


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_scoring_matches_columns_by_label(cuboid, procedure):
    *_, everywhere, rated, h = cuboid.query(f"""
        {RATINGS}
        LET H0 = label([[1, 2, 3]], cols => V);
        LET N = zeros(0, 0); INSERT INTO N VALUES ('di', 99, 5), ('di', 30, 6), ('di', 10, 2);
        LET N = N[:, [LABEL 30, LABEL 99, LABEL 10]];
        CALL {procedure}(N, H0 => H0, update_h => FALSE) INTO W, H;
        SELECT row, value FROM W;
        CALL {procedure}(N, mask => observed(N), H0 => H0, update_h => FALSE) INTO W, H;
        SELECT row, value FROM W;
        SELECT col, value FROM H;
    """)
    assert everywhere.rows == [["di", pytest.approx(20 / 14)]]
    assert rated.rows == [["di", pytest.approx(2)]]
    assert h.rows == [[10, 1], [20, 2], [30, 3]]


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_a_start_is_matched_by_label(cuboid, procedure):
    *_, w, h, strangers = cuboid.query(f"""
        {RATINGS}
        LET W0 = label([[5], [6], [7]], rows => V)[['cy', 'ann'], :];
        LET H0 = label([[8, 9, 10]], cols => V)[:, [LABEL 30, LABEL 20]];
        CALL {procedure}(V[:, :2], iterations => 0, W0 => W0, H0 => H0) INTO W, H;
        SELECT row, value FROM W; SELECT col, value FROM H;
        CALL {procedure}(V['bob', :], iterations => 0, W0 => W0) INTO W, H;
        SELECT row, value FROM W;
    """)
    fresh = pytest.approx(1.25, abs=1.25)
    assert w.rows == [["ann", 5], ["bob", fresh], ["cy", 7]]
    assert h.rows == [[10, fresh], [20, 9]]
    assert strangers.rows == [["bob", fresh]]


@pytest.mark.parametrize("loss", LOSSES)
def test_results_carry_the_labels(cuboid, loss):
    *_, cell = cuboid.query(f"""
        {RATINGS} CALL nmf(V, 3, loss => '{loss}') INTO W, H;
        SELECT W['bob', :] @ H[:, LABEL 30] AS stars, 0;
    """)
    assert cell.column("stars") == [pytest.approx(3, rel=1e-3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-V", "V holds a negative number at row 'ann', column 10"),
        ("V * (0/0)", "V holds NaN or an infinity at row 'ann', column 10"),
        ("V[:0, :]", "V is empty"),
        ("V, loss => 'l1'", "loss must be 'frobenius' or 'kl', not l1"),
        ("V, l1 => [[1, -1]]", "l1 must be 0 or more, not -1"),
        ("V, l2 => [[1, 2, 3]]", "l2 must be a number or a row of two, not 1×3"),
        ("V, update_h => FALSE", "update_h => FALSE needs a fitted H0"),
        ("V, W0 => ones(2, 1)", "W0 or H0 does not fit V: it has 2 ids for 3"),
        ("V, W0 => ones(3, 1), H0 => ones(2, 3)", "differ in rank: 1 and 2"),
    ],
)
def test_bad_arguments(cuboid, arguments, message):
    assert message in cuboid.error(f"{RATINGS} CALL nmf({arguments}) INTO W, H;")
