"""The stories in examples/, run as their first lines say."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from sklearn.decomposition import PCA

from tests.harness import ROOT

EXAMPLES = ROOT / "examples"


def tell(cuboid, *scripts, then=(), **parameters):
    flags = [flag for script in scripts for flag in ("-f", EXAMPLES / f"{script}.sql")]
    flags += [flag for item in parameters.items() for flag in ("--param", "{}={}".format(*item))]
    return cuboid.query("", *flags, *then)


def test_the_recommender_on_real_ratings(cuboid, shared_data):
    ratings = shared_data / "movietweetings/ratings.dat"
    errors, best = tell(cuboid, "load_ratings", "recommender", ratings=ratings)
    [[mean, _, model]] = errors.rows
    assert mean == pytest.approx(1.87, abs=0.03)
    assert model < 1.52
    assert best.column("user") == [1] * 5
    assert all(8.5 < stars < 10 for stars in best.column("predicted"))


def test_the_recommender_on_generated_ratings(cuboid):
    errors, best = tell(cuboid, "generate_ratings", "recommender")
    [[mean, biases, model]] = errors.rows
    assert model < biases < mean
    assert [title.split(" no. ")[1] for title in best.column("title")] == [
        str(film) for film in best.column("film")
    ]


@pytest.mark.parametrize("header", ["", "movieId,title,genres\n"])
def test_the_recommender_shows_titles(cuboid, tmp_path, rng, header):
    cells = scipy.sparse.random_array((60, 40), density=0.4, rng=rng)
    ratings = pd.DataFrame({"u": cells.row, "f": cells.col, "stars": np.ceil(5 * cells.data)})
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    titles = "".join(f'{film},"Film, The ({film})",Drama\n' for film in range(40))
    (tmp_path / "movies.csv").write_text(header + titles)
    scripts = "load_ratings", "load_titles", "recommender"
    _, best = tell(cuboid, *scripts, ratings="ratings.csv", titles="movies.csv")
    assert best.column("title") == [f"Film, The ({film})" for film in best.column("film")]
    assert len(best.rows) == 5


def test_a_split_by_time(cuboid, shared_data):
    path = shared_data / "movietweetings/ratings.dat"
    [errors] = tell(cuboid, "split_by_time", ratings=path)
    ratings = pd.read_csv(path, sep="::", engine="python", names=["user", "film", "stars", "time"])
    early = ratings.time < np.sort(ratings.time)[80_000]
    train = ratings[early]
    test = ratings[~early & ratings.user.isin(train.user) & ratings.film.isin(train.film)]
    [[learned, predicted, mean, model]] = errors.rows
    assert (learned, predicted) == (len(train), len(test))
    assert mean == pytest.approx(np.sqrt(np.mean((test.stars - train.stars.mean()) ** 2)))
    assert model < 0.9 * mean


def test_topics(cuboid):
    words, sizes = tell(cuboid, "topics", counts=EXAMPLES / "data/words.csv", topics=3)
    topics = pd.DataFrame(words.records).groupby("topic")["word"].agg(set)
    assert sorted(len(topic & {"dough", "orbit", "goal"}) for topic in topics) == [1, 1, 1]
    assert sizes.column("documents") == [4, 4, 4]


def check_single_cell(cuboid, folder, features):
    """The number of cells of each type."""
    last = "-c", "SELECT cell_type FROM cells;"
    explained, sizes, markers, cells = tell(
        cuboid, "single_cell", then=last, counts=folder, genes=folder / features
    )
    [counts] = folder.glob("matrix.mtx*")
    x = scipy.io.mmread(counts, spmatrix=False).toarray().T
    symbols = pd.read_csv(folder / features, sep="\t", header=None)[1]
    healthy = x[:, symbols.str.startswith("MT-")].sum(axis=1) < 0.2 * x.sum(axis=1)
    common = (x > 0).sum(axis=0) >= 3
    x = x[healthy & ((x > 0).sum(axis=1) >= 5)][:, common]
    x = np.log1p(x / x.sum(axis=1, keepdims=True) * 1e4)
    peer = PCA(3, svd_solver="full").fit(x)
    np.testing.assert_allclose(explained.column("explained"), peer.explained_variance_ratio_)
    assert sum(sizes.column("cells")) == len(x)

    means = pd.DataFrame(x, columns=symbols[common]).groupby(np.ravel(cells.rows)).mean()
    expected = [
        [cell_type, symbol, pytest.approx(excess, abs=0.0051)]
        for cell_type, genes in (means - means.mean()).iterrows()
        for symbol, excess in genes.nlargest(3).items()
    ]
    assert markers.rows == expected
    return sizes.column("cells")


def test_single_cells_from_10x(cuboid, shared_data):
    check_single_cell(cuboid, shared_data / "10x", "features.tsv.gz")


def test_single_cells_of_four_kinds_of_which_some_are_dying(cuboid, tmp_path, rng):
    counts = rng.poisson(np.repeat(rng.gamma(0.2, 3, (300, 4)), 100, axis=1))
    counts[:5, ::10] += 50
    folder = tmp_path / "sample"
    folder.mkdir()
    scipy.io.mmwrite(folder / "matrix.mtx", scipy.sparse.coo_array(counts))
    genes = "".join(f"ENSG{n}\t{'MT-' if n < 5 else 'G'}{n}\n" for n in range(300))
    (folder / "genes.tsv").write_text(genes)
    (folder / "barcodes.tsv").write_text("".join(f"cell-{n}\n" for n in range(400)))
    assert check_single_cell(cuboid, folder, "genes.tsv") == [90] * 4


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
