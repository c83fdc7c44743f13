"""recommender, evaluate and als against NumPy and scikit-learn."""

import re

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import ndcg_score

from tests.harness import ROOT

FILMS = """
    LET V = zeros(0, 0);
    INSERT INTO V VALUES ('ann', 10, 5), ('ann', 20, 1), ('bob', 10, 4), ('bob', 30, 2),
                         ('cy', 20, 2), ('cy', 30, 5), ('di', 10, 3);
"""


def split(rows, cols, values, shape, rng):
    held = rng.random(len(values)) < 0.2
    return [scipy.sparse.coo_array((values[k], (rows[k], cols[k])), shape) for k in (~held, held)]


def stars(rng, users, films, draws, taste, noise):
    """Training and test ratings with skewed popularity, biases and 3 factors, in whole stars."""
    activity, popularity = rng.lognormal(0, 0.8, users), 1 / (np.arange(films) + films / 30)
    rows = rng.choice(users, draws, p=activity / activity.sum())
    cols = rng.choice(films, draws, p=popularity / popularity.sum())
    rows, cols = np.unique([rows, cols], axis=1)
    full = 3.5 + rng.normal(0, 0.4, (users, 1)) + rng.normal(0, 0.4, films)
    full += taste * rng.normal(size=(users, 3)) @ rng.normal(size=(3, films))
    values = np.clip(np.round(rng.normal(full[rows, cols], noise)), 1, 5)
    return split(rows, cols, values, full.shape, rng)


def plays(rng):
    """Training and test counts of 400 users in 5 groups, each with its own favourites."""
    rates = rng.gamma(0.15, 1.2, (5, 150))[np.arange(400) % 5]
    counts = scipy.sparse.coo_array(rng.poisson(rates).astype(float))
    return split(*counts.coords, counts.data, counts.shape, rng)


def rmse(predicted, test):
    return np.sqrt(np.mean((np.broadcast_to(predicted, test.shape)[test.coords] - test.data) ** 2))


def ridge_rows(weights, targets, f, penalties):
    outer = (f[:, :, None] * f[:, None, :]).reshape(len(f), -1)
    grams = (weights @ outer).reshape(-1, *2 * [f.shape[1]]) + penalties * np.eye(f.shape[1])
    return np.linalg.solve(grams, ((weights * targets) @ f)[:, :, None])[:, :, 0]


def terms(v, implicit):
    v = v.toarray()
    return (1 + abs(v), 1.0 * (v > 0)) if implicit else (1.0 * (v != 0), v)


def biased_als(train, rank, l2, shrink):
    """The predictions of the textbook model."""
    mean, seen = train.data.mean(), terms(train, False)[0]
    centred = train.toarray() - mean
    penalties = np.append(np.full(rank, l2), shrink)

    def step(seen, centred, f):
        design = np.column_stack([f[:, :-1], np.ones(len(f))])
        return ridge_rows(seen, centred - f[:, -1], design, penalties)

    f = np.random.default_rng(0).normal(0, 0.1, (train.shape[1], rank + 1))
    for _ in range(15):
        w = step(seen, centred, f)
        f = step(seen.T, centred.T, w)
    return mean + w[:, -1:] + f[:, -1] + w[:, :-1] @ f[:, :-1].T


def ranking_quality(scores, train, test, k):
    scores = np.where(train.toarray() != 0, -1e9, scores)
    relevant = test.toarray() > 0
    scores, relevant = scores[relevant.any(1)], relevant[relevant.any(1)]
    hits = np.take_along_axis(relevant, np.argsort(-scores)[:, :k], 1).sum(1)
    return hits.mean() / k, np.mean(hits / relevant.sum(1)), ndcg_score(relevant, scores, k=k)


@pytest.mark.parametrize(
    "recipe",
    [(1200, 300, 9000, 0.3, 0.7), (500, 300, 25_000, 0.3, 0.7), (200, 150, 60_000, 0.5, 0.2)],
    ids=["sparse", "middling", "dense"],
)
def test_defaults_do_as_well_as_a_model_tuned_on_the_test_cells(cuboid, rng, recipe):
    train, test = stars(rng, *recipe)
    sql = "CALL recommender(V) INTO W, H; CALL als(V) INTO A, B;"
    w, h, a, b = cuboid.compute(sql, "W H A B", V=train.tocsr())
    grid = [(rank, l2, shrink) for rank in (3, 6) for l2 in (1, 3, 6, 12) for shrink in (2, 5)]
    tuned = min(rmse(biased_als(train, *settings), test) for settings in grid)
    assert rmse(w @ h, test) < 1.01 * tuned
    assert a.shape[1] == 20
    assert rmse(a @ b, test) < 0.95 * rmse(train.data.mean(), test)


@pytest.mark.parametrize("call", ["recommender({}, 3)", "als({}, 5)"])
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [(np.float32, 1e-20, 0), (np.float32, 1e25, -3.5), (np.float64, 1, 1e6)],
)
def test_the_scale_of_the_ratings_does_not_matter(cuboid, rng, call, dtype, scale, offset):
    train, test = stars(rng, 200, 100, 9000, 0.4, 0.5)
    moved = train.copy()
    moved.data = ((train.data + offset) * scale).astype(dtype)
    sql = f"CALL {call.format('V')} INTO W, H; CALL {call.format('U')} INTO A, B;"
    w, h, a, b = cuboid.compute(sql, "W H A B", V=train.tocsr(), U=moved.tocsr())
    assert a.dtype == b.dtype == dtype
    predicted = a.astype(float) @ b / scale - offset
    assert rmse(predicted, test) == pytest.approx(rmse(w @ h, test), rel=0.02)


def test_real_ratings(cuboid, shared_data):
    outcome = cuboid.run(f"""
        CREATE MATRIX V FROM '{shared_data}/movietweetings/ratings.dat';
        LET V = CAST(V AS float32);
        LET test = observed(V) * observed(rand(nrow(V), ncol(V), seed => 2, density => 0.2));
        LET train = keep(V, cells => observed(V) - test);
        CALL als(train, 5) INTO W, H;
        LET top = topk(W[:2000, :] @ H, 10, exclude => train[:2000, :]);
        LET rare = sum(observed(train), axis => 0) < 3;
        SELECT sqrt(mean((V - W @ H) ^ 2, mask => test)), mean(top, mask => top),
               sum(observed(top) * rare) / nnz(top);
    """)
    [[error, predicted, rare]] = outcome.results[0].rows
    assert error < 1.56  # the mean gives 1.87
    assert 8.5 < predicted < 10
    assert rare < 0.05
    report = re.search(
        r"held-out RMSE (\S+) \(baselines: biases \S+ the mean (\S+)\)", outcome.stderr
    )
    assert [float(figure) for figure in report.groups()] == pytest.approx([1.54, 1.87], abs=0.06)


def test_the_readme_recommends_what_its_user_would_like(cuboid):
    example = re.search(r"```sql\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    truth = "SELECT 3 + randn(2000, 4, 1)[42, :] @ randn(4, 500, 2) / 3;"
    top, liking = cuboid.query(example + truth)
    assert all(3.5 < predicted < 5.5 for predicted in top.column("stars"))
    assert liking.values[0, top.column("film")].min() > np.quantile(liking.values, 0.9)


def test_implicit_feedback_is_ranked_far_better_than_by_popularity(cuboid, rng):
    train, test = plays(rng)
    sql = "CALL recommender(V, 8, TRUE) INTO W, H; CALL recommender(V * 1e3, 8, TRUE) INTO A, B;"
    w, h, a, b = cuboid.compute(sql, "W H A B", V=train.tocsr().astype(np.float32))
    popularity = ranking_quality((train.toarray() > 0).sum(0), train, test, 10)[2]
    for scores in (w @ h, a @ b):
        assert ranking_quality(scores, train, test, 10)[2] > 2 * popularity


@pytest.mark.parametrize("implicit", [False, True])
def test_the_recommender_ends_where_its_loss_is_level(cuboid, flags, rng, implicit):
    v = plays(rng)[0] if implicit else stars(rng, 150, 80, 6000, 0.5, 0.3)[0]
    v.data[::9] *= -1 if implicit else 1
    sql = f"""
        CALL recommender(V, 4, {implicit}, l2 => 4, iterations => 40) INTO W, H;
        CALL recommender(V[:9, :], implicit => {implicit}, H0 => H, update_h => FALSE) INTO A, B;
    """
    w, h, a, b = cuboid.compute(sql, "W H A B", *flags, V=v.tocsr())
    weights, targets = terms(v, implicit)
    residual = weights * (targets - w @ h)
    # W's factors are scaled by the root of l2, and H's by its inverse.
    assert_allclose(residual @ h[:5].T, w[:, :5], atol=1e-8)
    assert_allclose(w[:, :4].T @ residual, 16 * h[:4], atol=0.03 * abs(16 * h[:4]).max())
    assert_allclose(a, w[:9], atol=1e-9)
    assert_array_equal(b, h)


@pytest.mark.parametrize("implicit", [False, True])
def test_als_reaches_the_loss_of_exact_steps(cuboid, flags, rng, implicit):
    v = plays(rng)[0]
    v.data[::5] *= -1
    sql = f"""
        CALL als(V, 12, 2, 15, {implicit}) INTO W, H;
        CALL als(V, l2 => 2, implicit => {implicit}, H0 => H, update_h => FALSE) INTO A, B;
    """
    w, h, a, b = cuboid.compute(sql, "W H A B", *flags, V=v.tocsr().astype(np.float32))
    weights, targets = terms(v, implicit)

    def loss(w, h):
        return np.sum(weights * (targets - w @ h) ** 2) + 2 * (np.sum(w**2) + np.sum(h**2))

    f = rng.normal(0, 0.1, (v.shape[1], 12))
    for _ in range(15):
        p = ridge_rows(weights, targets, f, 2)
        f = ridge_rows(weights.T, targets.T, p, 2)
    assert w.dtype == h.dtype == a.dtype == np.float32
    assert loss(w, h) < 1.01 * loss(p, f.T)
    assert_allclose(a, ridge_rows(weights, targets, h.T.astype(float), 2), atol=1e-5)
    assert_array_equal(b, h)


def test_als_with_its_defaults_completes_an_exact_product(cuboid, flags, rng):
    full = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 100))
    v = np.where(rng.random(full.shape) < 0.4, full, np.nan)
    sql = "CALL als(V[:140, :], 3) INTO W, H; CALL als(V, H0 => H, update_h => FALSE) INTO A, H;"
    w, h, a = cuboid.compute(sql, "W H A", *flags, V=v)
    assert_allclose(w @ h, full[:140], atol=0.05)
    assert_allclose(a @ h, full, atol=0.05)


@pytest.mark.parametrize("start", ["W0 => W", "H0 => H", "W0 => W, H0 => H"])
@pytest.mark.parametrize(
    ("call", "iterations"), [("als(V, 5, 2", 1), ("als(V, 5", 4), ("recommender(V, 3, l2 => 2", 1)]
)
def test_a_start_is_matched_by_label(cuboid, rng, tmp_path, call, iterations, start):
    """A short fit to the cells in another order, with new ids, is as good as a whole one."""
    v = stars(rng, 150, 80, 9000, 0.5, 0.3)[0]
    cells = [f"u{i},f{j},{value}\n" for i, j, value in zip(*v.coords, v.data, strict=True)]
    header = "row,col,value\n"
    (tmp_path / "old.csv").write_text("".join([header, *cells]))
    (tmp_path / "new.csv").write_text("".join([header, "a,f1,4\n", "u1,a,2\n", *cells[::-1]]))
    error = "SELECT sqrt(mean((V - W @ H) ^ 2, mask => V));"
    before, after = cuboid.query(f"""
        CREATE MATRIX V FROM 'old.csv'; CALL {call}) INTO W, H; {error}
        CREATE OR REPLACE MATRIX V FROM 'new.csv';
        CALL {call}, iterations => {iterations}, {start}) INTO W, H; {error}
    """)
    assert after.rows[0][0] < 1.05 * before.rows[0][0]


@pytest.mark.parametrize("procedure", ["als", "recommender"])
def test_new_rows_are_scored_by_the_labels_of_their_columns(cuboid, procedure):
    w, h, new, same, kept = cuboid.query(f"""
        {FILMS} CALL {procedure}(V, 2) INTO W, H; SELECT W; SELECT H;
        LET N = zeros(0, 0); INSERT INTO N VALUES ('eve', 99, 1), ('eve', 30, 2), ('eve', 10, 4);
        CALL {procedure}(N, H0 => H, update_h => FALSE) INTO A, B; SELECT A;
        CALL {procedure}(V['bob', :], H0 => H, update_h => FALSE) INTO A, B; SELECT A; SELECT B;
    """)
    assert (w.row_labels, new.row_labels) == (["ann", "bob", "cy", "di"], ["eve"])
    assert h.col_labels == kept.col_labels == [10, 20, 30]
    assert_allclose(new.values, same.values, atol=1e-12)


@pytest.mark.parametrize(
    "v", [[[4]], [[4, 4], [4, np.nan]], [[0, 0], [0, np.nan]], [[1, 5, np.nan]], [[2], [np.nan]]]
)
@pytest.mark.parametrize("procedure", ["als", "recommender"])
def test_tiny_inputs(cuboid, procedure, v):
    sql = f"CALL {procedure}(V) INTO W, H; CALL {procedure}(V, implicit => TRUE) INTO A, B;"
    w, h, a, b = cuboid.compute(sql, "W H A B", V=np.array(v, np.float32))
    assert np.all((w @ h > np.nanmin(v) - 0.1) & (w @ h < np.nanmax(v) + 0.1))
    assert np.all(abs(a @ b - 0.5) < 0.7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("als(V, 2, 0)", "row 'di' of V is singular"),
        ("als(V[:3, :].T, 3, 0)", "row 10 of V is singular"),
        ("als(V[:2, :], 2, 0)", "column 20 of V is singular"),
        ("als(V / (V <> 3), implicit => TRUE)", "NaN or an infinity at row 'di', column 10"),
        ("recommender(V / (V <> 3))", "NaN or an infinity at row 'di', column 10"),
        ("als(V, W0 => ones(4, 2), H0 => ones(3, 3))", "differ in rank: 2 and 3"),
        ("als(V, update_h => FALSE)", "needs a fitted H0"),
        ("recommender(V, H0 => ones(2, 3))", "must come from recommender"),
        ("recommender(V, l2 => -1)", "l2 must be 0 or more"),
        ("recommender(zeros(3, 3))", "V has no observed cell"),
        ("recommender(zeros(0, 3))", "V is empty"),
    ],
)
def test_errors(cuboid, call, message):
    assert message in cuboid.error(f"{FILMS} CALL {call} INTO W, H;")


@pytest.mark.parametrize("k", [1, 7])
def test_evaluate(cuboid, flags, rng, k):
    train, test = plays(rng)
    test.data[::4] *= -1
    scores = rng.normal(size=train.shape) + (test.toarray() > 0)
    sql = f"CALL evaluate(topk(S, {k}, exclude => V), T) INTO p, r, n; LET E = [[p, r, n]];"
    [measures] = cuboid.compute(sql, "E", *flags, S=scores, V=train.tocsr(), T=test.tocsr())
    assert_allclose(measures[0], ranking_quality(scores, train, test, k))


def test_evaluate_matches_labels(cuboid):
    [measures] = cuboid.query(f"""
        {FILMS} LET T = zeros(0, 0);
        INSERT INTO T VALUES ('eve', 10, 1), ('cy', 99, 1), ('cy', 20, 1), ('bob', 10, 1);
        CALL evaluate(topk(V, 2), T) INTO p, r, n; SELECT p, r, n;
    """)
    second = 1 / np.log2(3)
    assert_allclose(measures.rows[0], np.divide([1, 1.5, 1 + second / (1 + second)], 3))
    assert "no positive cell" in cuboid.error("CALL evaluate([[1]], [[0]]) INTO p, r, n;")


def test_huge_sparse_matrices_are_never_made_dense(cuboid):
    [measures] = cuboid.query("""
        LET V = eye(200000);
        CALL recommender(V, 1, iterations => 1, l2 => 1) INTO W, H;
        CALL evaluate(V, V) INTO p, r, n; SELECT p, r, n, sum(W[5, :] @ H[:, 7]);
    """)
    assert_allclose(measures.rows[0], 1)


def test_als_scores_rows_with_few_cells_about_as_well_as_it_fits_them(cuboid, rng):
    train, test = stars(rng, 1500, 200, 6000, 0.3, 0.7)
    sql = "CALL als(V) INTO W, H; CALL als(V, H0 => H, update_h => FALSE) INTO A, H;"
    w, h, a = cuboid.compute(sql, "W H A", V=train.tocsr())
    assert rmse(a @ h, test) < min(1.03 * rmse(w @ h, test), rmse(train.data.mean(), test))
    empty = np.bincount(train.coords[0], minlength=1500) == 0
    assert (a @ h)[empty].mean() == pytest.approx(3.5, abs=0.2)


def test_zeros_in_implicit_feedback_are_as_absent_cells(cuboid, rng):
    sql = "CALL recommender(V, 4, TRUE) INTO W, H; CALL recommender(dense(V), 4, TRUE) INTO A, B;"
    w, h, a, b = cuboid.compute(sql, "W H A B", V=plays(rng)[0].tocsr())
    assert_allclose(a @ b, w @ h, atol=1e-6)


@pytest.mark.parametrize(
    ("procedure", "low", "high"),
    [("als", 2, 4.5), ("recommender", 2, 4.5), ("nmf", 0, 0), ("gnmf", 0, 0)],
)
def test_a_new_row_may_have_no_known_column(cuboid, procedure, low, high):
    script = f"""
        {FILMS} CALL {procedure}(V, 2) INTO W, H;
        LET N = zeros(0, 0); INSERT INTO N VALUES ('eve', {{}}, 1);
        CALL {procedure}(N, H0 => H, update_h => FALSE) INTO A, B; SELECT mean(A @ B);
    """
    outcome = cuboid.run(script.format(99))
    assert low <= outcome.results[0].rows[0][0] <= high
    assert "none of the columns" in outcome.stderr
    assert "strings cannot match integers" in cuboid.error(script.format("'010'"))


def test_evaluate_needs_some_rows_in_common(cuboid):
    sql = f"{FILMS} CALL evaluate(topk(V[:2, :], 1), V[2:, :]) INTO p, r, n;"
    assert "the rows of top and of test have no label in common" in cuboid.error(sql)
