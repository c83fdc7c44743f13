"""`knn`, `kmeans` and what they stand on, against SciPy and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances

KINDS = ["dense", "sparse"]


def stored(cuboid, expression, *flags, setup="", **arrays):
    """The cells of a sparse result, with NaN where it has none."""
    script = f"{setup} LET R = {expression}; LET S = observed(R);"
    values, present = cuboid.compute(script, "R S", *flags, **arrays)
    return np.where(present == 1, values, np.nan)


def assert_nearest(found, distances, k, rtol, atol=0):
    """`distances` is infinite for the pairs that do not count."""
    present = ~np.isnan(found)
    k = min(k, np.isfinite(distances[0]).sum())
    assert_array_equal(present.sum(axis=1), k)
    assert_allclose(found[present], distances[present], rtol=rtol, atol=atol)
    assert_allclose(np.sort(found)[:, :k], np.sort(distances)[:, :k], rtol=rtol, atol=atol)


def to_others(distances):
    np.fill_diagonal(distances, np.inf)
    return distances


def best_of(cells, k):
    best = np.full(cells.shape, np.nan)
    order = np.argsort(-cells, kind="stable")[:, :k]
    np.put_along_axis(best, order, np.take_along_axis(cells, order, axis=1), axis=1)
    return best


@pytest.mark.parametrize("setup", ["", "SET block_size = 64;"], ids=["wide", "ragged"])
@pytest.mark.parametrize("k", [1, 9])
def test_topk_of_a_product_with_terms(cuboid, flags, rng, setup, k):
    """Small whole numbers make many ties, and no rounding."""
    a, b = (rng.integers(-3, 4, (rows, 7)).astype(np.float32) for rows in (150, 700))
    c, r = (rng.integers(-5, 5, shape).astype(np.float32) for shape in [(150, 1), (1, 700)])
    seen = scipy.sparse.random_array((150, 700), density=0.2, rng=rng, format="csr")
    cases = {
        "A @ B.T": a @ b.T,
        "c + A @ B.T - r": c + a @ b.T - r,
        "sparse(A) @ sparse(B).T - (r - c)": a @ b.T - (r - c),
        "r - A @ B.T": r - a @ b.T,
        "B @ B.T": b @ b.T,
        "B @ B.T - r - r.T": b @ b.T - r - r.T,
        "B @ B.T - r + r.T": b @ b.T - r + r.T,
    }
    calls = {f"topk({cells}, {k})": expected for cells, expected in cases.items()}
    calls[f"topk(A @ B.T, {k}, exclude => V)"] = np.where(seen.toarray() > 0, np.nan, a @ b.T)
    script = "".join(
        f"LET T = {call}; LET R{n} = dense(T) / dense(observed(T));" for n, call in enumerate(calls)
    )
    names = " ".join(f"R{n}" for n in range(len(calls)))
    results = cuboid.compute(setup + script, names, *flags, A=a, B=b, c=c, r=r, V=seen)
    for (call, cells), result in zip(calls.items(), results, strict=True):
        assert_array_equal(result, best_of(cells, k), err_msg=call)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_symmetric_ranking_multiplies_each_pair_once(cuboid, workers):
    plan, difference = cuboid.query(
        """
        LET X = round(3 * randn(5000, 6, seed => 1)); LET h = sum(X ^ 2, axis => 1) / 2;
        EXPLAIN ANALYZE LET T = topk(X @ X.T - (h + h.T), 5);
        SET optimizer = off; LET U = topk(X @ X.T - (h + h.T), 5);
        SELECT nnz(T - U) + nnz(observed(T) - observed(U)) AS cells;
        """,
        *("--workers", workers, "--threads", 2, "--gpus", "none"),
    )
    assert plan["actual"]["flops"] == 5000 * 5000 * 6
    assert difference.column("cells") == [0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_row_distances(cuboid, flags, rng, kind, scale):
    a, b = (rng.normal(size=(rows, 9)) * (rng.random((rows, 9)) < 0.4) for rows in (40, 300))
    b[:40] = a
    mask = rng.random((40, 300)) < 0.5
    script = f"""
        LET D = row_distances({kind}(A), B); LET S = row_distances({kind}(A), B, cells => M);
        LET P = observed(S);
    """
    arrays = {"A": a * scale, "B": b * scale, "M": 1.0 * mask}
    every, some, present = cuboid.compute(script, "D S P", *flags, **arrays)
    assert_allclose(every, cdist(a, b) * scale, rtol=1e-14)
    assert_array_equal(some, every * mask)
    assert_array_equal(present, mask)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-6), (np.float64, 1e-12)])
def test_knn(cuboid, flags, rng, kind, metric, dtype, rtol):
    """With empty rows, duplicates, and rows that share no column with any other."""
    x = (rng.normal(size=(600, 60)) * (rng.random((600, 60)) < 0.05)).astype(dtype)
    x[:20] = x[20:25].repeat(4, axis=0)
    queries = np.vstack([x[15:50], np.zeros((1, 60), dtype), x[50:70] + x[70:90]])
    measure = cdist if metric == "euclidean" else cosine_distances
    atol = 0 if metric == "euclidean" else 1e-14
    exact = x.astype(float)
    found = stored(cuboid, f"knn({kind}(X), 6, '{metric}')", *flags, X=x)
    assert found.dtype == dtype
    assert_nearest(found, to_others(measure(exact, exact.copy())), 6, rtol, atol)
    found = stored(cuboid, f"knn({kind}(X), 6, '{metric}', Q)", *flags, X=x, Q=queries)
    assert_nearest(found, measure(queries.astype(float), exact), 6, rtol, atol)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("dtype", "spread", "offset", "scale"),
    [
        (np.float32, 1e4, 0, 1),
        (np.float32, 1, 1e4, 1),
        (np.float32, 1, 0, 1e-30),
        (np.float32, 1, 0, 1e30),
        (np.float64, 1e10, 0, 1),
        (np.float64, 1, 1e10, 1e-170),
    ],
)
def test_knn_where_a_product_loses_its_digits(cuboid, rng, kind, dtype, spread, offset, scale):
    groups = spread * rng.normal(size=(4, 5))[rng.integers(0, 4, 400)]
    x = ((groups + rng.normal(size=(400, 5)) + offset) * scale).astype(dtype)
    unit = 2.0 ** np.round(np.log2(scale))
    exact = x.astype(float) / unit
    found = stored(cuboid, f"knn({kind}(X), 3)", X=x)
    assert_nearest(found, to_others(cdist(exact, exact) * unit), 3, 1e-6)


def test_knn_beside_a_row_or_a_query_that_lies_very_far_out(cuboid, rng):
    x = rng.normal(size=(200, 4)).astype(np.float32)
    far = x.copy()
    far[7] *= 1e30
    assert_nearest(stored(cuboid, "knn(X, 3)", X=far), to_others(cdist(far, far)), 3, 1e-6)
    assert_nearest(stored(cuboid, "knn(X, 3, queries => Q)", X=x, Q=far), cdist(far, x), 3, 1e-6)


@pytest.mark.parametrize(("rows", "k"), [(1, 3), (4, 3), (4, 100), (300, 200)])
def test_knn_with_few_rows_or_many_neighbours(cuboid, rng, rows, k):
    x = np.hstack([rng.normal(size=(rows, 3)), np.ones((rows, 1))])
    assert_nearest(stored(cuboid, f"knn(X, {k})", X=x), to_others(cdist(x, x)), k, 1e-14)


def test_knn_of_equal_rows_or_of_none(cuboid):
    [counts] = cuboid.query("""
        LET D = knn(ones(50, 3), 4); LET Z = knn(zeros(50, 3), 4, 'cosine');
        SELECT nnz(D), max(D), trace(observed(D)), sum(Z), nrow(knn(zeros(0, 3))),
               ncol(knn(ones(5, 3), queries => zeros(0, 3)));
    """)
    assert counts.rows == [[200, 0, 0, 200, 0, 5]]


def test_knn_keeps_labels_and_matches_columns_by_them(cuboid):
    own, asked = cuboid.query("""
        LET X = zeros(0, 0); LET Q = zeros(0, 0);
        INSERT INTO X VALUES ('cy', 'a', 3), ('ann', 'b', 4), ('bob', 'b', 5);
        INSERT INTO Q VALUES ('new', 'c', 9), ('new', 'b', 4);
        LET D = knn(X, 1); SELECT row, col, value FROM D;
        LET D = knn(X, 1, queries => Q); SELECT row, col, value FROM D;
    """)
    assert own.rows == [["cy", "ann", 5], ["ann", "bob", 1], ["bob", "ann", 1]]
    assert asked.rows == [["new", "ann", 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("knn(eye(3), 0)", "k must be a whole number, 1 or more, not 0"),
        ("knn(eye(3), 1, 'l1')", "metric must be 'euclidean' or 'cosine', not 'l1'"),
        ("knn([[1, 2], [0/0, 1]])", "X holds NaN or an infinity at row 1, column 0"),
        ("knn(eye(2), queries => [[1, 2], [3, 1/0]])", "queries holds NaN or an infinity at row 1"),
        ("knn(eye(2), queries => [[1, 2, 3]])", "labels"),
        ("knn(zeros(3, 0))", "X has no columns"),
        ("row_distances(eye(2), eye(3))", "they differ in length"),
        ("row_distances(eye(2), eye(2), eye(3))", "does not fit"),
    ],
)
def test_bad_arguments(cuboid, call, message):
    assert message in cuboid.error(f"SELECT {call};")


def test_kmeans_finds_many_groups_and_small_ones_that_its_sample_misses(cuboid, flags, rng):
    truth = np.concatenate([rng.integers(0, 40, 30_000), [40, 40, 41, 42, 42, 42]])
    means = rng.normal(size=(43, 8)) * np.where(np.arange(43) < 40, 20, 200)[:, None]
    x = (means[truth] + 0.5 * rng.normal(size=(len(truth), 8))).astype(np.float32)
    centers, groups = cuboid.compute("CALL kmeans(X, 43) INTO C, G;", "C G", *flags, X=x)
    assert centers.dtype == np.float32
    assert adjusted_rand_score(truth, groups[:, 0]) == 1
    expected = [x[groups[:, 0] == group].mean(0, dtype=float) for group in range(43)]
    assert_allclose(centers, expected, atol=1e-4)


def test_kmeans_is_as_good_as_its_peer_without_clear_groups(cuboid, rng):
    x = rng.lognormal(size=(20_000, 6)).astype(np.float32)
    centers, groups = cuboid.compute("CALL kmeans(X, 60, 1, 30) INTO C, G;", "C G", X=x)
    squares = cdist(x, centers, "sqeuclidean")
    own = np.take_along_axis(squares, groups.astype(int), axis=1)[:, 0]
    assert_allclose(own, squares.min(axis=1), atol=1e-3)
    assert own.sum() < 1.02 * KMeans(60, max_iter=30, random_state=1).fit(x).inertia_


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_kmeans_of_groups_too_tight_for_float32(cuboid, rng, kind, scale):
    truth = rng.integers(0, 4, 400)
    x = np.array([[0, 0], [0, 1], [3e3, 0], [3e3, 1]])[truth] + 0.05 * rng.normal(size=(400, 2))
    script = f"CALL kmeans({kind}(X), 4) INTO C, G;"
    [groups] = cuboid.compute(script, "G", X=(scale * x).astype(np.float32))
    assert adjusted_rand_score(truth, groups[:, 0]) == 1


def test_kmeans_counts_distinct_rows_beyond_its_sample(cuboid):
    data = "LET X = vstack(zeros(50000, 2), [[1, 0], [0, 1e-3]]);"
    [centers] = cuboid.compute(f"{data} CALL kmeans(X, 3) INTO C, G;", "C")
    assert_allclose(sorted(centers.tolist()), [[0, 0], [0, 1e-3], [1, 0]], atol=1e-15)
    assert "k must be at most 3, " in cuboid.error(f"{data} CALL kmeans(X, 4) INTO C, G;")
    [centers] = cuboid.compute("CALL kmeans(zeros(5, 2), 1) INTO C, G;", "C")
    assert_array_equal(centers, [[0, 0]])


def test_terms_are_added_to_a_product_in_the_order_written(cuboid):
    sql = "LET T = topk(ones(16, 2) @ (ones(2, 3) * 1e17) - ones(16, 1) * 2e17 + [[0, 0, 1]], 1);"
    [top] = cuboid.compute(sql, "T")
    assert_array_equal(top, np.tile([0, 0, 1], (16, 1)))


TIGHT = "--memory", "16MB", "--threads", 4


def test_a_product_of_long_rows_is_ranked_in_little_memory(cuboid, rng):
    x, y = rng.random((600, 1024)), rng.random((1024, 600))
    [best] = cuboid.compute("LET S = sum(topk(X @ Y, 2), axis => 1);", "S", *TIGHT, X=x, Y=y)
    assert_allclose(best[:, 0], np.sort(x @ y)[:, -2:].sum(axis=1))


def test_a_sparse_product_of_long_rows_is_ranked_in_little_memory(cuboid, rng):
    a = scipy.sparse.random_array((32, 200_000), density=0.001, rng=rng, format="csr")
    b = scipy.sparse.random_array((200_000, 100), density=0.1, rng=rng, format="csr")
    sql = "LET S = sum(topk(A @ B + arange(100).T / 100, 3), axis => 1);"
    [best] = cuboid.compute(sql, "S", *TIGHT, A=a, B=b)
    scores = (a @ b).toarray() + np.arange(100) / 100
    assert_allclose(best[:, 0], np.sort(scores)[:, -3:].sum(axis=1))


@pytest.mark.parametrize("shape", [(200, 5000), (100, 20_000)])
def test_neighbours_of_wide_rows_in_little_memory(cuboid, rng, shape):
    x = rng.random(shape)
    [total] = cuboid.compute("LET S = sum(knn(X, 2), axis => 1);", "S", *TIGHT, X=x)
    assert_allclose(total[:, 0], np.sort(cdist(x, x))[:, 1:3].sum(axis=1))


@pytest.mark.parametrize(("rows", "k", "dtype"), [(17, 17, "float64"), (25, 20, "float32")])
def test_nearly_as_many_groups_as_rows_are_all_used(cuboid, rows, k, dtype):
    calls = (
        f"CALL kmeans(CAST(randn({rows}, 50, {seed}) AS {dtype}), {k}) INTO c, a; SELECT a;"
        for seed in range(1, 17)
    )
    assert {len(np.unique(groups.values)) for groups in cuboid.query("".join(calls))} == {k}


def test_queries_of_another_width_are_named(cuboid):
    message = cuboid.error("SELECT knn([[0, 0], [3, 4]], 1, queries => [[0, 0, 1]]);")
    assert "queries has 3 columns, X has 2" in message
