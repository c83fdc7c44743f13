"""`knn` and `row_distances`, against scikit-learn and NumPy."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from tests.beyond_memory.database import as_dense, assert_close


@pytest.fixture(scope="module", params=["dense", "sparse"])
def x(request, database):
    rng = np.random.default_rng(1)
    if request.param == "dense":
        x = rng.normal(size=(5000, 200))
    else:
        x = scipy.sparse.random_array((4500, 3000), density=0.05, format="csr", rng=rng)
    database.store(X=x)
    return x


def assert_same_neighbours(found, expected):
    found.sort_indices()
    expected.sort_indices()
    assert np.array_equal(found.indices, expected.indices)
    assert_allclose(found.data, expected.data, rtol=1e-9)


def test_knn(database, x):
    expected = NearestNeighbors(n_neighbors=4).fit(x).kneighbors_graph(mode="distance")
    assert_same_neighbours(database.compute_sparse("knn(X, 4)").tocsr(), expected)


def test_knn_of_queries_by_cosine(database, x):
    peer = NearestNeighbors(n_neighbors=4, metric="cosine").fit(x)
    found = database.compute_sparse("knn(X, 4, 'cosine', X[:100, :] + X[100:200, :] / 2)")
    expected = peer.kneighbors_graph(x[:100] + x[100:200] / 2, mode="distance")
    assert_same_neighbours(found.tocsr(), expected)


def test_row_distances(database, x):
    [found] = database.compute("LET D = row_distances(X, X[:1, :]);", "D")
    assert_close(found, np.linalg.norm(as_dense(x) - as_dense(x[:1]), axis=1, keepdims=True))


def test_more_neighbours_than_a_ranked_product_keeps(database, rng):
    x = rng.normal(size=(10_000, 100))
    database.store(P=x)
    [total] = database.compute("LET S = sum(knn(P, 130, queries => P[:70, :]), axis => 1);", "S")
    assert_close(total.T, np.sort(cdist(x[:70], x))[:, :130].sum(axis=1))
