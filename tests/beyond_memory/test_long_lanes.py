"""Order statistics and covariances where a single row or column does not fit in memory."""

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

from tests.beyond_memory.database import FLAGS, Database, assert_close
from tests.harness import Cuboid

LENGTH = 1_000_003
QUANTILES = [0, 0.001, 0.37, 0.5, 1]


def make_vector(name: str) -> np.ndarray:
    rng = np.random.default_rng(1)
    v = rng.normal(size=LENGTH)
    if name == "ascending":
        v.sort()
    elif name == "crowded":  # one value, and NaN too, fills more than the budget
        v = np.choose(rng.choice(3, LENGTH, p=[0.3, 0.4, 0.3]), [v.round(2), 0.25, np.nan])
    return v


@pytest.fixture(scope="module", params=["random", "ascending", "crowded"])
def v(request: pytest.FixtureRequest, database: Database) -> np.ndarray:
    v = make_vector(request.param)
    database.store(v=v[:, None])
    return v


def test_ordering_a_vector(database: Database, v: np.ndarray) -> None:
    sql = "LET S = sort(v); LET P = argsort(v.T, descending => TRUE); LET R = ranks(v).T;"
    values, positions, ranks = database.compute(sql, "S P R")
    assert_close(values.T, np.sort(v), 0)
    assert_close(positions, np.argsort(-v, kind="stable"), 0)
    assert_close(ranks, scipy.stats.rankdata(v, nan_policy="omit"), 0)


def test_quantiles_of_a_vector(database: Database, v: np.ndarray) -> None:
    sql = f"LET M = median(v); LET Q = quantile(v, [{QUANTILES}], mask => NOT isnan(v)).T;"
    median, quantiles = database.compute(sql, "M Q")
    assert_close(median, np.median(v))
    assert_close(quantiles, np.nanquantile(v, QUANTILES))


def test_a_thin_matrix_on_two_workers(cuboid: Cuboid, rng: np.random.Generator) -> None:
    x = rng.normal(size=(LENGTH, 2)).astype(np.float32)
    sql = """
        LET S = sort(X, axis => 0); LET P = argsort(X.T, axis => 1); LET R = ranks(X, axis => 0);
        LET M = median(X, axis => 0); LET Q = quantile(X.T, [[0.1, 0.9]], axis => 1);
    """
    results = cuboid.compute(sql, "S P R M Q", *FLAGS, "--workers", 2, X=x)
    values, positions, ranks, medians, quantiles = results
    assert_close(values, np.sort(x, axis=0), 0)
    assert_close(positions, np.argsort(x.T, kind="stable"), 0)
    assert_close(ranks, scipy.stats.rankdata(x.astype(float), axis=0), 0)
    assert_close(medians, np.median(x, axis=0), 0)
    assert_close(quantiles, np.quantile(x.astype(float), [0.1, 0.9], axis=0).T, 1e-6)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_huge_mean_beside_the_spread(
    database: Database, rng: np.random.Generator, form: type
) -> None:
    x = 1e9 + rng.normal(size=(350_000, 3)) @ rng.random((3, 3))
    database.store(X=form(x))
    cov, corr = database.compute("LET C = cov(X); LET R = corr(X.T, axis => 1);", "C R")
    assert_close(cov, np.cov(x.T - 1e9), 1e-6)
    assert_close(corr, np.corrcoef(x.T - 1e9), 1e-6)


def test_sparse_rows_that_are_far_fuller_than_the_rest(database: Database) -> None:
    full = np.random.default_rng(2).integers(1, 2**40, (400, 2000)).astype(float)
    s = scipy.sparse.vstack([full, scipy.sparse.csr_array((20_000, 2000))], format="csr")
    database.store(Clustered=s)
    sql = """
        LET M = median(Clustered, axis => 1);
        LET R = sum(reshape(Clustered, -1, 1000), axis => 1);
        LET T = sum(take(Clustered, rows => zeros(400, 1)), axis => 0);
    """
    medians, halves, repeated = database.compute(sql, "M R T")
    assert_close(medians.T, np.pad(np.median(full, axis=1), (0, 20_000)), 0)
    assert_close(halves.T, s.reshape(-1, 1000).sum(axis=1), 0)
    assert_close(repeated, 400 * full[0], 0)
