"""The graph procedures, against SciPy and plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csgraph

from tests.beyond_memory.database import assert_close
from tests.library import graphs

NODES = 70_000


@pytest.fixture(scope="module")
def graph(database):
    graph = graphs.skewed(NODES, 720_000, np.random.default_rng(1))
    database.store(G=graph)
    return graph


def test_connected_components(database, graph):
    [component] = database.compute("LET c = connected_components(G);", "c")
    assert_array_equal(component[:, 0], csgraph.connected_components(graph, directed=False)[1])


def test_shortest_paths(database, graph):
    [distance] = database.compute("LET d = shortest_paths(G, 0);", "d")
    assert_array_equal(distance[:, 0], csgraph.dijkstra(graph, indices=0))


def test_a_band_of_nodes_goes_part_of_the_way(database, graph):
    """Each value falls, but not below what the links of the whole graph allow."""
    sql = """
        LET start = CASE WHEN arange(nrow(G)) < position(G, 500) THEN 0 ELSE 1/0 END;
        LET near = relax(G, start);
        LET first = spread_min(G, arange(nrow(G)));
        LET kinds = [[ismatrix(G), ismatrix(sum(G))]];
    """
    near, first, kinds = database.compute(sql, "near first kinds")
    assert np.isfinite(near).sum() > 500
    assert np.all(near[:, 0] >= csgraph.dijkstra(graph, indices=range(500), min_only=True))
    components = csgraph.connected_components(graph, directed=False)[1]
    assert_array_equal(components[first[:, 0].astype(int)], components)
    assert (first[:, 0] - np.arange(NODES)).max() == 0 > (first[:, 0] - np.arange(NODES)).min()
    assert_array_equal(kinds, [[1, 0]])


def test_triangles(database, rng):
    """Both sides of its product come in slivers, which have to be joined."""
    graph = graphs.from_links(*rng.integers(0, NODES, (2, 680_000)), NODES, rng)
    database.store(U=graph)
    [count] = database.compute("LET t = triangles(U);", "t")
    assert count.any()
    assert_array_equal(count[:, 0], graphs.count_triangles(graph))


def test_personalized_pagerank(database, graph):
    sql = "LET r = pagerank(G, tolerance => 0, iterations => 3, personalization => 0);"
    [ranks] = database.compute(sql, "r")
    share = 0.85 / np.where(graph.sum(1) > 0, graph.sum(1), np.inf)
    expected = np.eye(1, NODES)[0]
    for _ in range(3):
        expected = graph.T @ (expected * share)
        expected[0] += 1 - expected.sum()
    assert_close(ranks.T, expected)
