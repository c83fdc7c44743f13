"""The usual formulations on SuiteSparse:GraphBLAS.

PageRank starts from the transposed matrix, and jobs that ignore direction from a symmetric one.
"""

from typing import Any

import graphblas
import numpy as np
from graphblas import Matrix, Vector, binary, monoid, select, semiring, unary

from bench.peers.jobs.work import Work, serve_jobs


def pattern_of(matrix: Any, element: type = bool) -> Any:
    """It stores the value once."""
    matrix = matrix.tocsr()
    return Matrix.from_csr(matrix.indptr, matrix.indices, 1, element, ncols=matrix.shape[1])


def pagerank(g: Any, damping: float, tolerance: float) -> Work:
    incoming, nodes = pattern_of(g.T, float), g.shape[0]
    share = Vector.from_dense(damping / np.maximum(g.sum(axis=1), 1))

    def solve() -> Any:
        rank, change = Vector.from_scalar(1 / nodes, nodes), np.inf
        while change >= tolerance:
            before, rank = rank, Vector.from_scalar(0.0, nodes)
            rank(binary.plus) << incoming.mxv(before.ewise_mult(share).new(), semiring.plus_second)
            rank << rank.apply(binary.plus, right=(1 - rank.reduce().value) / nodes)
            before(binary.minus) << rank
            change = before.apply(unary.abs).reduce().value
        return rank

    return Work(solve, lambda rank: (rank.to_dense(),))


def components(g: Any) -> Work:
    """Zhang, Azad and Hu's FastSV, with NumPy for the steps that follow pointers."""
    graph, nodes = pattern_of(g + g.T), g.shape[0]

    def solve() -> tuple[Any]:
        parent, grandparent, before = np.arange(nodes), np.arange(nodes), np.empty(0, int)
        while not np.array_equal(grandparent, before):
            least = Vector.from_dense(grandparent)
            least(binary.min) << graph.mxv(least, semiring.min_second)
            offered = least.to_dense()
            np.minimum.at(parent, parent.copy(), offered)
            parent = np.minimum(parent, offered)
            before, grandparent = grandparent, parent[parent]
        return (grandparent,)

    return Work(solve)


def shortest_paths(g: Any, source: int) -> Work:
    """Bellman and Ford's, from only those nodes that came closer in the last round."""
    graph = graphblas.io.from_scipy_sparse(g)

    def solve() -> Any:
        distances = Vector.from_scalar(np.inf, graph.nrows)
        front = Vector.from_coo([source], [0.0], size=graph.nrows)
        while front.nvals:
            distances(binary.min) << front
            front << front.vxm(graph, semiring.min_plus)
            front(front.ewise_mult(distances, binary.lt).new().V, replace=True) << front
        return distances

    return Work(solve, lambda distances: (distances.to_dense(),))


def triangles(g: Any) -> Work:
    """Masked products, in which each edge points at its busier end."""
    graph, nodes = pattern_of(g + g.T, int), g.shape[0]

    def solve() -> tuple[Any]:
        order = np.argsort(graph.reduce_rowwise(monoid.plus).new().to_dense(fill_value=0))
        up = select.triu(graph[order, order].new()).new()
        by_ends = up.mxm(up, semiring.plus_pair).new(mask=up.S)
        by_middle = up.T.new().mxm(up, semiring.plus_pair).new(mask=up.S)
        counts = Vector.from_scalar(0, nodes)
        for each in by_ends, by_middle, by_ends.T:
            counts(binary.plus) << each.reduce_rowwise(monoid.plus)
        return (counts.to_dense()[np.argsort(order)],)

    return Work(solve)


version = ".".join(map(str, graphblas.ss.about["library_version"]))
serve_jobs(f"GraphBLAS {version}", pagerank, components, shortest_paths, triangles)
