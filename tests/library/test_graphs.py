"""The graph procedures, against SciPy and plain loops."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph

from tests.library import graphs

GRAPHS = {
    "skewed": lambda rng: graphs.skewed(600, 1200, rng),
    "grid": lambda rng: graphs.grid(20, 30, rng),
    "paths": lambda rng: graphs.shuffled_paths(600, 20, rng),
}
EACH_GRAPH = pytest.mark.parametrize("kind", GRAPHS)


@pytest.fixture(params=["one_band", "many_bands"])
def bands(request, flags):
    """A prefix for a script, and the flags to run it with."""
    return "SET block_size = 128;" if request.param == "many_bands" else "", flags


def stages_of(plan, start):
    return [stage for stage in plan["stages"] if stage["expression"].startswith(start)]


@EACH_GRAPH
def test_components_paths_and_triangles(cuboid, rng, bands, kind):
    graph = GRAPHS[kind](rng)
    graph.data[::7] = 0
    source = np.diff(graph.indptr).argmax()
    settings, flags = bands
    script = f"""{settings} LET c = connected_components(G); LET t = triangles(G);
                 LET d = shortest_paths(G, source => {source});"""
    component, distance, count = cuboid.compute(script, "c d t", *flags, G=graph)
    assert_array_equal(component[:, 0], csgraph.connected_components(graph, directed=False)[1])
    assert_array_equal(distance[:, 0], csgraph.dijkstra(graph, indices=source))
    assert_array_equal(count[:, 0], graphs.count_triangles(graph))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_a_dense_graph_in_its_own_type(cuboid, rng, dtype, scale):
    graph = (graphs.skewed(100, 300, rng) * scale).astype(dtype)
    source = np.diff(graph.indptr).argmax()
    script = f"""LET c = connected_components(G); LET t = triangles(G);
                 LET d = shortest_paths(G, {source});"""
    component, distance, count = cuboid.compute(script, "c d t", G=graph.toarray())
    assert (component.dtype, distance.dtype, count.dtype) == (np.float64, dtype, np.float64)
    assert_array_equal(component[:, 0], csgraph.connected_components(graph, directed=False)[1])
    assert_allclose(distance[:, 0], csgraph.dijkstra(graph, indices=source), rtol=1e-6)
    assert_array_equal(count[:, 0], graphs.count_triangles(graph))


@EACH_GRAPH
def test_negative_lengths(cuboid, rng, bands, kind):
    graph = graphs.tilted(GRAPHS[kind](rng), rng.uniform(0, 5, 600))
    source = np.diff(graph.indptr).argmax()
    settings, flags = bands
    script = f"{settings} LET d = shortest_paths(G, {source});"
    [distance] = cuboid.compute(script, "d", *flags, G=graph)
    assert_allclose(distance[:, 0], csgraph.bellman_ford(graph, indices=source), atol=1e-12)


def test_a_slightly_negative_cycle_is_found_long_before_a_round_for_each_node(cuboid, rng):
    graph = graphs.tilted(graphs.grid(300, 300, rng), rng.uniform(0, 0.2, 90_000))
    graph[50_000, 50_001] = -graph[50_001, 50_000] - 1e-6
    scipy.sparse.save_npz(cuboid.cwd / "g.npz", graph, compressed=False)
    script = "CREATE MATRIX G FROM 'g.npz'; SET timeout = 50; SELECT shortest_paths(G, 0);"
    assert "G has a negative cycle" in cuboid.error(script)


def test_a_long_path_that_fits_takes_one_round(cuboid, rng):
    graph = graphs.shuffled_paths(200_000, 1, rng)
    source = graph.sum(axis=0).argmin()
    scipy.sparse.save_npz(cuboid.cwd / "g.npz", graph, compressed=False)
    paths, components, totals = cuboid.query(f"""
        CREATE MATRIX G FROM 'g.npz';
        EXPLAIN ANALYZE LET d = shortest_paths(G, {source});
        EXPLAIN ANALYZE LET c = connected_components(G);
        SELECT max(d), max(c);
    """)
    assert totals.rows == [[pytest.approx(graph.sum()), 0]]
    assert len(stages_of(paths, "relax")) == 1
    assert len(stages_of(components, "take(eye")) == 0


def test_the_components_of_a_long_path_in_many_bands_take_few_rounds(cuboid, rng):
    graph = graphs.shuffled_paths(60_000, 2, rng)
    scipy.sparse.save_npz(cuboid.cwd / "g.npz", graph, compressed=False)
    plan, component = cuboid.query("""
        SET block_size = 8192; CREATE MATRIX G FROM 'g.npz';
        EXPLAIN ANALYZE LET c = connected_components(G); SELECT c;
    """)
    expected = csgraph.connected_components(graph, directed=False)[1]
    assert_array_equal(component.values[:, 0], expected)
    assert 0 < len(stages_of(plan, "take(eye")) <= np.log2(60_000)


def test_one_sweep_from_many_sources(cuboid, rng):
    graph = graphs.skewed(5000, 30_000, rng)
    start = np.where(rng.random(5000) < 0.01, rng.random(5000), np.nan)
    script = "LET d = relax(G.T, x); LET m = spread_min(G, x);"
    distance, least = cuboid.compute(script, "d m", G=graph, x=start[:, None])
    sources = np.flatnonzero(~np.isnan(start))
    from_each = start[sources, None] + csgraph.dijkstra(graph.T, indices=sources)
    assert_allclose(distance[:, 0], from_each.min(axis=0), rtol=1e-14)
    count, component = csgraph.connected_components(graph, directed=False)
    minima = np.full(count, np.inf)
    np.fmin.at(minima, component, start)
    assert_array_equal(least[:, 0], minima[component])


@pytest.mark.parametrize("given", ["p", "p.T", "sparse(p) * 1e308", "CAST(p AS float32)", "5"])
def test_jumps_and_dangling_nodes_follow_the_personalization(cuboid, rng, flags, given):
    graph = graphs.skewed(300, 900, rng)
    weights = rng.integers(0, 2, 300) / rng.choice([1, 2, 4], 300)
    script = f"LET r = pagerank(G, personalization => {given});"
    [rank] = cuboid.compute(script, "r", *flags, G=graph, p=weights[:, None])
    jump = np.eye(300)[5] if given == "5" else weights / weights.sum()
    walk = graph.toarray()
    walk[~walk.any(axis=1)] = jump
    walk /= walk.sum(axis=1, keepdims=True)
    assert_allclose(
        rank[:, 0], np.linalg.solve(np.eye(300) - 0.85 * walk.T, 0.15 * jump), atol=1e-10
    )
