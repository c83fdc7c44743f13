"""The stories in examples/, run as their first lines say."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from sklearn.decomposition import PCA

from tests.harness import ROOT

EXAMPLES = ROOT / "examples"


def tell(cuboid, *scripts, **parameters):
    flags = [flag for script in scripts for flag in ("-f", EXAMPLES / f"{script}.sql")]
    flags += [flag for item in parameters.items() for flag in ("--param", "{}={}".format(*item))]
    return cuboid.query("", *flags)


def test_the_recommender_on_real_ratings(cuboid, shared_data):
    ratings = shared_data / "movietweetings/ratings.dat"
    errors, best = tell(cuboid, "load_ratings", "recommender", ratings=ratings)
    [[mean, _, model]] = errors.rows
    assert mean == pytest.approx(1.87, abs=0.03)
    assert model < 1.52
    assert best.column("user") == [1] * 5
    assert all(8.5 < stars < 10 for stars in best.column("predicted"))


def test_the_recommender_on_generated_ratings(cuboid):
    errors, _ = tell(cuboid, "generate_ratings", "recommender")
    [[mean, biases, model]] = errors.rows
    assert model < biases < mean


def test_topics(cuboid):
    words, sizes = tell(cuboid, "topics", counts=EXAMPLES / "data/words.csv", topics=3)
    topics = pd.DataFrame(words.records).groupby("topic")["word"].agg(set)
    assert sorted(len(topic & {"dough", "orbit", "goal"}) for topic in topics) == [1, 1, 1]
    assert sizes.column("documents") == [4, 4, 4]


def check_single_cell(cuboid, path, counts):
    explained, _, clusters = tell(cuboid, "single_cell", counts=path)
    x = counts[(counts > 0).sum(axis=1) >= 3][:, (counts > 0).sum(axis=0) >= 5].T
    peer = PCA(3, svd_solver="full").fit(np.log1p(x / x.sum(axis=1, keepdims=True) * 1e4))
    np.testing.assert_allclose(explained.column("explained"), peer.explained_variance_ratio_)
    assert sum(clusters.column("cells")) == len(x)
    return clusters.column("cells")


def test_single_cells_from_10x(cuboid, shared_data):
    folder = shared_data / "10x"
    check_single_cell(
        cuboid, folder, scipy.io.mmread(folder / "matrix.mtx.gz", spmatrix=False).toarray()
    )


def test_single_cells_of_four_kinds(cuboid, tmp_path, rng):
    counts = rng.poisson(np.repeat(rng.gamma(0.2, 3, (300, 4)), 100, axis=1))
    scipy.io.mmwrite(tmp_path / "counts.mtx", scipy.sparse.coo_array(counts))
    assert check_single_cell(cuboid, "counts.mtx", counts) == [100] * 4


def test_the_graph(cuboid):
    whole, near, away = tell(cuboid, "graph", links=EXAMPLES / "data/links.csv", start="blog")
    # Home, docs and blog link to each other. No other three pages do.
    assert whole.rows == [[8, 1, 1]]
    assert near.column("node")[0] == "blog"
    assert away.rows == [[0, 1], [1, 3], [2, 3], [3, 1]]


def test_pagerank(cuboid, tmp_path):
    [ranks] = tell(cuboid, "pagerank", links=EXAMPLES / "data/links.csv")
    assert ranks.column("node")[0] == "docs"
    (tmp_path / "chain.txt").write_text("A B\nB C\n")
    [ranks] = tell(cuboid, "pagerank", links="chain.txt")
    expected = {"A": 0.1844, "B": 0.3412, "C": 0.4744}
    assert dict(ranks.rows) == pytest.approx(expected, abs=5e-5)
