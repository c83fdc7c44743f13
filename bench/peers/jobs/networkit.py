"""NetworKit. Where direction is ignored, it starts from an undirected graph."""

from typing import Any

import networkit
import numpy as np
import scipy.sparse
from networkit import centrality

from bench.peers.jobs.work import Work, serve_jobs


def graph_of(matrix: Any, directed: bool = True, weighted: bool = False) -> Any:
    links = (matrix if directed else scipy.sparse.triu(matrix.maximum(matrix.T))).tocoo()
    ends = tuple(ids.astype(np.uint64) for ids in links.coords)
    graph = networkit.Graph(matrix.shape[0], weighted=weighted, directed=directed)
    graph.addEdges((links.data, ends))
    return graph


def pagerank(g: Any, damping: float, tolerance: float) -> Work:
    graph = graph_of(g)

    def solve() -> Any:
        sinks = centrality.SinkHandling.DistributeSinks
        algorithm = centrality.PageRank(graph, damping, tolerance, distributeSinks=sinks)
        algorithm.norm = centrality.Norm.L1_NORM
        return algorithm.run()

    return Work(solve, lambda done: (np.array(done.scores()),))


def components(g: Any) -> Work:
    graph = graph_of(g, directed=False)
    return Work(
        lambda: networkit.components.ParallelConnectedComponents(graph).run(),
        lambda done: (np.array(done.getPartition().getVector()),),
    )


def shortest_paths(g: Any, source: int) -> Work:
    graph = graph_of(g, weighted=True)

    def distances(done: Any) -> tuple[Any]:
        found = np.array(done.getDistances())
        return (np.where(found == np.finfo(float).max, np.inf, found),)

    return Work(lambda: networkit.distance.Dijkstra(graph, source, False).run(), distances)


def triangles(g: Any) -> Work:
    """It gives them as a share of each node's pairs of neighbours."""
    graph = graph_of(g, directed=False)
    degrees = g.maximum(g.T).count_nonzero(axis=1).astype(float)
    return Work(
        lambda: centrality.LocalClusteringCoefficient(graph, turbo=True).run(),
        lambda done: ((done.scores() * degrees * (degrees - 1) / 2).round(),),
    )


serve_jobs(f"NetworKit {networkit.__version__}", pagerank, components, shortest_paths, triangles)
