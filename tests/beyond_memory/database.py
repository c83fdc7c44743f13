"""A server with a small budget, and matrices that take at least four times as much."""

import numpy as np
import scipy.sparse

BUDGET_BYTES = 2_000_000
FLAGS = "--memory", BUDGET_BYTES, "--threads", 2, "--gpus", "none"


def bytes_of(array):
    """At least this much while it is plain."""
    return array.nnz * (array.dtype.itemsize + 4) if scipy.sparse.issparse(array) else array.nbytes


def as_dense(array):
    return array.toarray() if scipy.sparse.issparse(array) else array


class Database:
    def __init__(self, cuboid):
        self._cuboid = cuboid
        self._connect = "--connect", cuboid.server("db", *FLAGS).address

    def store(self, **arrays):
        """The largest is four times the budget, and still over twice if its blocks are packed."""
        assert max(map(bytes_of, arrays.values())) >= 4 * BUDGET_BYTES
        self._cuboid.compute("", "", *self._connect, **arrays)
        [matrices] = self.query("SHOW MATRICES;")
        stored = [row["bytes"] for row in matrices.records if row["name"] in arrays]
        assert max(stored) > 2 * BUDGET_BYTES

    def compute(self, sql, results):
        """The variables that `sql` sets, as dense arrays."""
        return self._cuboid.compute(sql, results, *self._connect)

    def compute_sparse(self, expression):
        self.query(f"LET R = {expression}; COPY R TO 'result.npz';")
        return scipy.sparse.load_npz(self._cuboid.cwd / "result.npz")

    def write(self, name, text):
        (self._cuboid.cwd / name).write_text(text)

    def query(self, sql):
        return self._cuboid.query(sql, *self._connect)

    def error(self, sql):
        return self._cuboid.error(sql, *self._connect)


def assert_close(actual, expected, tolerance=1e-11):
    """Cell by cell, to this share of the largest finite one."""
    expected = np.atleast_2d(expected)
    assert actual.shape == expected.shape
    if np.array_equal(actual, expected):
        return
    size = np.max(np.abs(expected), initial=0, where=np.isfinite(expected))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * size)
