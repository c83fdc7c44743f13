"""What the peers' expressions call, where one call of a library does not do it."""

import itertools
import math
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

rng = np.random.default_rng()


def like(a: Any, values: Any) -> Any:
    """With the pattern of `a`, which is shared and not copied."""
    return sp.csr_array((values, a.indices, a.indptr), a.shape)


def pruned(a: Any) -> Any:
    a.indices, a.indptr = a.indices.copy(), a.indptr.copy()
    a.eliminate_zeros()
    return a


def ones(a: Any, length: int) -> Any:
    return np.ones(length, a.dtype)


def rows_of(a: Any) -> Any:
    return np.arange(a.shape[0], dtype=a.indices.dtype).repeat(np.diff(a.indptr))


def position(a: Any, cell: int) -> Any:
    return (np.searchsorted(a.indptr, cell, "right") - 1) * a.shape[1] + a.indices[cell]


def scattered(a: Any, values: Any, fill: float) -> Any:
    result = np.full(a.shape, fill, a.dtype)
    result[rows_of(a), a.indices] = values
    return result


def sampled(a: Any, left: Any, right: Any) -> Any:
    return like(a, a.data * np.vecdot(left.take(rows_of(a), 0), right.take(a.indices, 0)))


def random_sparse(m: int, n: int, density: float) -> Any:
    """By the gaps between the cells, which takes a fraction of the time of `sp.random_array`."""
    cells = rng.geometric(density, round(m * n * density * 1.01) + 200).cumsum() - 1
    starts = np.searchsorted(cells, np.arange(m + 1) * n)
    return sp.csr_array((rng.random(starts[-1]), cells[: starts[-1]] % n, starts), (m, n))


def sigmoid(a: Any) -> Any:
    result = np.negative(a)
    np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)


def spy(a: Any) -> Any:
    bins = [min(64, length) for length in a.shape]
    rows, cols = (-(-np.arange(b + 1) * n // b) for b, n in zip(bins, a.shape, strict=True))
    if sp.issparse(a):
        bands = np.split(a.indices, a.indptr[rows[1:-1]])
        sums = [np.bincount(band, minlength=a.shape[1]) for band in bands]
    else:
        sums = [band.sum(0) for band in np.split(a, rows[1:-1])]
    return np.add.reduceat(np.array(sums), cols[:-1], 1) / np.outer(np.diff(rows), np.diff(cols))


def padded(a: Any, fill: float) -> Any:
    """The stored cells of each row, side by side in a dense matrix."""
    counts = np.diff(a.indptr)
    result = np.full((len(counts), counts.max()), fill, a.dtype)
    result[np.arange(counts.max()) < counts[:, None]] = a.data
    return result


def argmin_down(a: Any) -> Any:
    """NumPy's own transposes the matrix first."""
    rows, cols = np.divmod(np.flatnonzero(a == a.min(0)), a.shape[1])
    return rows[np.unique(cols, return_index=True)[1]]


def argmax_of_rows(a: Any) -> Any:
    return a.indices[a.indptr[:-1] + padded(a, -np.inf).argmax(1)]


def quantile_of_rows(a: Any, q: float) -> Any:
    cells = padded(a, np.inf)
    cells.sort(1)
    rows, place = np.arange(len(cells)), q * (np.diff(a.indptr) - 1)
    low, high = cells[rows, place.astype(int)], cells[rows, np.ceil(place).astype(int)]
    return low + (high - low) * (place % 1)


def sorted_quantile(a: Any, q: float, axis: int | None) -> Any:
    """NumPy's vectorized sort can beat its own selection."""
    lines = a.reshape(1, -1).copy() if axis is None else np.moveaxis(a, axis, 1).copy()
    lines.sort(1)
    place = q * (lines.shape[1] - 1)
    low, high = lines[:, math.floor(place)], lines[:, math.ceil(place)]
    return low + (high - low) * (place % 1)


def cumsum_down(a: Any) -> Any:
    result = a.copy()
    for above, row in itertools.pairwise(result):
        row += above
    return result


def top_of_dense(a: Any, k: int) -> Any:
    cols = np.sort(np.argpartition(a, -k, 1)[:, -k:], 1)
    values = np.take_along_axis(a, cols, 1)
    return sp.csr_array((values.ravel(), cols.ravel(), np.arange(len(a) + 1) * k), a.shape)


def top_of_sparse(a: Any, k: int) -> Any:
    top = top_of_dense(padded(a, -np.inf), k).tocoo()
    stored = top.data > -np.inf
    rows = top.row[stored]
    cols = a.indices[a.indptr[rows] + top.col[stored]]
    return sp.csr_array((top.data[stored], (rows, cols)), a.shape)


def top_by_duckdb(database: Any, k: int) -> Any:
    """Of the table `cells`."""
    top = database.sql(f"""
        SELECT row, unnest(max_by(col, value, {k})) AS col, unnest(max(value, {k})) AS value
        FROM cells GROUP BY row
    """).fetchnumpy()
    return sp.coo_array((top["value"], (top["row"], top["col"])))


def dense_variance(a: Any, axis: int | None) -> Any:
    if axis is None:
        return dense_variance(a.reshape(1, -1), 1)
    centred = a - a.mean(axis, keepdims=True)
    squares = np.vecdot(centred, centred) if axis else np.einsum("ij,ij->j", centred, centred)
    return squares / a.shape[axis]


def variance(a: Any, axis: int | None) -> Any:
    if axis is None:
        count = a.shape[0] * a.shape[1]
        return a.data @ a.data / count - (a.data.sum() / count) ** 2
    weights = np.full(a.shape[axis], 1 / a.shape[axis], a.dtype)
    squares, values = (m if axis else m.T for m in (like(a, a.data**2), a))
    return squares @ weights - (values @ weights) ** 2


def covariance(a: Any, gram: Any) -> Any:
    result = gram.toarray() if sp.issparse(gram) else gram.new().to_dense(0)
    sums = ones(a, a.shape[0]) @ a
    result -= np.outer(sums, sums / a.shape[0])
    result /= a.shape[0] - 1
    return result


def correlation(a: Any, gram: Any) -> Any:
    result = covariance(a, gram)
    scales = result.diagonal() ** -0.5
    result *= scales
    result *= scales[:, None]
    return result


def logdet(a: Any) -> Any:
    return np.log(np.abs(scipy.linalg.lu_factor(a.T, check_finite=False)[0].diagonal())).sum()


def least_of_components(graph: Any, values: Any) -> Any:
    count, components = sp.csgraph.connected_components(graph, connection="weak")
    least = np.full(count, np.inf)
    np.minimum.at(least, components, values.ravel())
    return least[components]


def nnls_rows(sides: Any, gram: Any, start: Any) -> Any:
    x = np.array(start, order="F")
    for n, row in enumerate(gram):
        x[:, n] = np.maximum(x[:, n] - (x @ row - sides[:, n]) / row[n], 0)
    return x


def solve_rows(weights: Any, factor: Any, sides: Any) -> Any:
    k = factor.shape[1]
    upper = np.triu_indices(k)
    packed = np.empty((k, k), int)
    packed[upper] = packed.T[upper] = np.arange(len(upper[0]))
    systems = weights @ (factor[:, upper[0]] * factor[:, upper[1]])
    systems[:, packed.diagonal()] += 1
    return np.linalg.solve(systems.take(packed, 1), sides[..., None])[..., 0]
