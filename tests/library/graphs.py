"""Graphs to test on, and what they are expected to give."""

import numpy as np
import scipy.sparse


def from_links(sources, targets, n, rng):
    """With random weights. A link that is listed twice is stored once."""
    graph = scipy.sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    graph.data = rng.uniform(0.1, 1, graph.nnz)
    return graph


def skewed(n, links, rng):
    """A few nodes have many links, and many have none. Some links are loops, or go both ways."""
    sources, targets = rng.permutation(n)[(n * rng.random((2, links)) ** 3).astype(int)]
    return from_links(sources, targets, n, rng)


def grid(rows, cols, rng):
    """Each node is linked to its four neighbours."""
    node = np.arange(rows * cols).reshape(rows, cols)
    a = np.r_[node[:, :-1].ravel(), node[:-1].ravel()]
    b = np.r_[node[:, 1:].ravel(), node[1:].ravel()]
    return from_links(np.r_[a, b], np.r_[b, a], node.size, rng)


def shuffled_paths(n, paths, rng):
    """The numbers of the nodes say nothing of where they lie."""
    node = rng.permutation(n).reshape(paths, -1)
    return from_links(node[:, :-1].ravel(), node[:, 1:].ravel(), n, rng)


def tilted(graph, heights):
    """Each link is shorter by the height that it climbs, so every cycle keeps its length."""
    links = graph.tocoo()
    return scipy.sparse.csr_array(
        (links.data + heights[links.row] - heights[links.col], links.coords), graph.shape
    )


def count_triangles(graph):
    neighbours = [set() for _ in range(graph.shape[0])]
    for i, j in zip(*(ends.tolist() for ends in graph.tocoo().coords), strict=True):
        if i != j:
            neighbours[i].add(j)
            neighbours[j].add(i)
    return [sum(len(own & neighbours[j]) for j in own) // 2 for own in neighbours]
