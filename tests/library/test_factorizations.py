"""gnmf and als against scikit-learn and NumPy."""

import re

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose
from sklearn.decomposition import non_negative_factorization


@pytest.fixture
def start(rng):
    v = scipy.sparse.random_array((400, 300), density=0.05, rng=rng, format="csr") * 5
    return {"V": v, "W0": rng.random((400, 4)), "H0": rng.random((4, 300))}


def losses(outcome):
    assert outcome.status == 0, outcome.stderr
    return {int(i): float(x) for i, x in re.findall(r"iteration (\d+), loss (\S+)", outcome.stderr)}


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize(("loss", "beta"), [("frobenius", 2), ("kl", 1)])
@pytest.mark.parametrize("penalty", [0, 0.5])
def test_gnmf_equals_scikit_learn(cuboid, flags, start, kind, loss, beta, penalty):
    w, h = cuboid.compute(
        f"""CALL gnmf({kind}(V), iterations => 12, tolerance => 0, loss => '{loss}',
                      l1 => {penalty}, l2 => {penalty * 3}, W0 => W0, H0 => H0) INTO W, H;""",
        "W H",
        *flags,
        **start,
    )
    # It updates W first, and scales each penalty by the length of the other axis.
    ht, wt, _ = non_negative_factorization(
        start["V"].T.tocsr(),
        start["H0"].T.copy(),
        start["W0"].T.copy(),
        4,
        init="custom",
        solver="mu",
        beta_loss=beta,
        tol=0,
        max_iter=12,
        alpha_W=4 * penalty / 400,
        alpha_H=4 * penalty / 300,
        l1_ratio=0.25,
    )
    assert_allclose(w, wt.T, rtol=1e-9, atol=1e-12)
    assert_allclose(h, ht.T, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("loss", ["frobenius", "kl"])
def test_masked_gnmf_follows_its_formulas_and_reports_its_loss(cuboid, rng, start, loss):
    known = rng.random((400, 300)) < 0.08
    values = rng.integers(0, 4, known.shape) * known
    start["V"] = np.where(known, values, np.nan)
    call = f"""CALL gnmf(V, iterations => 5, loss => '{loss}', mask => observed(V),
                         W0 => W0, H0 => H0) INTO W, H;"""
    actual = cuboid.compute(call, "W H", "--data", "db", **start)
    w, h = start["W0"], start["H0"]
    for _ in range(5):
        if loss == "kl":
            h = h * (w.T @ (values / (w @ h))) / (w.T @ known)
            w = w * ((values / (w @ h)) @ h.T) / (known @ h.T)
        else:
            h = h * (w.T @ values) / (w.T @ (known * (w @ h)))
            w = w * (values @ h.T) / ((known * (w @ h)) @ h.T)
    assert_allclose(actual[0], w, rtol=1e-10)
    assert_allclose(actual[1], h, rtol=1e-10)
    x, y = values[known], (w @ h)[known]
    expected = scipy.special.kl_div(x, y).sum() if loss == "kl" else ((x - y) ** 2).sum() / 2
    assert losses(cuboid.run(call, "--data", "db")) == {5: pytest.approx(expected, rel=1e-9)}


def test_gnmf_resumes(cuboid, start):
    resumed, whole = cuboid.compute(
        """
        CALL gnmf(V, rank => 5, iterations => 10, tolerance => 0) INTO W, H;
        CALL gnmf(V, iterations => 10, tolerance => 0, W0 => W, H0 => H) INTO resumed, H;
        CALL gnmf(V, rank => 5, iterations => 20, tolerance => 0) INTO whole, H;
        """,
        "resumed whole",
        V=start["V"],
    )
    np.testing.assert_array_equal(resumed, whole)


def test_gnmf_recovers_a_matrix_from_a_third_of_its_cells(cuboid, rng):
    v = rng.random((300, 3)) @ rng.random((3, 200))
    known = rng.random(v.shape) < 0.3
    script = "CALL gnmf(V, rank => 3, iterations => 500, mask => M) INTO W, H;"
    w, h = cuboid.compute(script, "W H", V=v * known, M=known)
    assert np.linalg.norm((w @ h - v)[~known]) < 0.05 * np.linalg.norm(v[~known])


def test_gnmf_stops_once_the_loss_settles(cuboid):
    script = "CALL gnmf(rand(60, 40, seed => 1), rank => 2, iterations => 5000) INTO W, H;"
    *_, earlier, before, last = losses(cuboid.run(script)).values()
    assert 0 <= before - last <= 1e-4 * last < earlier - before


@pytest.mark.parametrize("loss", ["frobenius", "kl"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [0, 1e-30, 1, 1e30])
def test_gnmf_with_empty_lines_and_too_high_a_rank(cuboid, loss, dtype, scale):
    v = (np.array([[1, 0, 2], [0, 0, 0], [3, 0, 1], [4, 0, 3]]) * scale).astype(dtype)
    script = f"CALL gnmf(sparse(V), rank => 6, iterations => 200, loss => '{loss}') INTO W, H;"
    w, h = cuboid.compute(script, "W H", V=v)
    assert w.dtype == h.dtype == dtype
    assert_allclose(w.astype(float) @ h, v, atol=0.01 * scale)


def test_gnmf_leaves_no_denormal_to_slow_it(cuboid, rng):
    blocks = np.kron(np.eye(3), np.ones((8, 5))) * rng.random((24, 15))
    script = "CALL gnmf(V, rank => 6, iterations => 700, tolerance => 0) INTO W, H;"
    for factor in cuboid.compute(script, "W H", V=blocks):
        assert (factor == 0).any()
        assert factor[factor > 0].min() >= np.finfo(float).tiny


@pytest.mark.parametrize(("value", "fault"), [("-1", "a negative number"), ("0/0", "NaN")])
def test_gnmf_names_a_bad_cell(cuboid, value, fault):
    message = cuboid.error(
        f"""
        LET V = zeros(0, 0); INSERT INTO V VALUES ('ann', 10, 1), ('bob', 20, {value});
        CALL gnmf(V) INTO W, H;
        """
    )
    assert re.search(f"error: gnmf: V holds {fault}.* at row 'bob', column 20", message)


@pytest.mark.parametrize("implicit", [False, True])
def test_als_solves_each_row_exactly(cuboid, flags, start, implicit):
    v = start["V"]
    v.data[::7] = 0  # stored, and so observed
    before, w, h = cuboid.compute(
        f"""
        CALL als(V, rank => 4, l2 => 0.3, iterations => 2, implicit => {implicit}) INTO W, before;
        CALL als(V, rank => 4, l2 => 0.3, iterations => 3, implicit => {implicit}) INTO W, H;
        """,
        "before W H",
        *flags,
        V=v,
    )
    seen = scipy.sparse.csr_array((np.ones(v.nnz), v.indices, v.indptr), v.shape).toarray()
    weights, targets = (1 + v.toarray(), v.toarray() > 0) if implicit else (seen, v.toarray())

    def step(weights, targets, f):
        pairs = zip(weights, targets, strict=True)
        return [np.linalg.solve(f.T * c @ f + 0.3 * np.eye(4), f.T @ (c * t)) for c, t in pairs]

    assert_allclose(w, step(weights, targets, before.T), atol=1e-9)
    assert_allclose(h.T, step(weights.T, targets.T, w), atol=1e-9)


def test_gnmf_in_float32_from_a_start_far_from_the_data(cuboid):
    v = np.outer([1, 2], [3, 4]).astype(np.float32) * np.float32(1e-30)
    w, h = cuboid.compute("CALL gnmf(V, W0 => ones(2, 1), H0 => ones(1, 2)) INTO W, H;", "W H", V=v)
    assert_allclose(w @ h, v, rtol=1e-5)


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 100), (np.float64, 1e9)])
def test_als_with_its_defaults_on_large_values(cuboid, dtype, scale):
    v = np.array([[1, 2], [3, 5], [4, 4]], dtype) * scale
    w, h = cuboid.compute("CALL als(V, l2 => NULL) INTO W, H;", "W H", V=v)
    assert w.dtype == dtype
    assert_allclose(w @ h, v, rtol=1e-2)
