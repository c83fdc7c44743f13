"""Digests of results, which cost one pass and show whether Cuboid and a peer agree."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse

from bench.measure import Array

TOLERANCES = {"float64": 1e-9, "float32": 2e-4}
# The digest of R is P(rows).T @ R @ P(columns). P's first column is all 1, and its second looks
# random, so that a misplaced cell shows. Both sides compute it exactly.
_PROBE = "hstack(ones({0}, 1), arange({0}) * arange({0}) % 1021 / 1024 - 0.5)"


def _probe(length: int) -> Array:
    return np.column_stack([np.ones(length), np.arange(length) ** 2 % 1021 / 1024 - 0.5])


def digest_query(compared: str) -> str:
    """Its one row is the argument of `Digest.of_row`."""
    left, right = _PROBE.format("nrow(Z)"), _PROBE.format("ncol(Z)")
    return (
        f"LET Z = {compared}; LET d = {left}.T @ (Z @ {right});"
        "SELECT nrow(Z), ncol(Z), d[0, 0], d[0, 1], d[1, 0], d[1, 1];"
    )


@dataclass
class Digest:
    shape: tuple[int, int]
    sums: Array
    norm: float = 0

    def __post_init__(self) -> None:
        if self.shape[0] == 1:  # NumPy does not tell a row from a column
            self.shape, self.sums = self.shape[::-1], self.sums.T

    @classmethod
    def of_row(cls, row: Any) -> Self:
        return cls((int(row[0]), int(row[1])), np.array(row[2:], float).reshape(2, 2))

    @classmethod
    def of_matrix(cls, matrix: Any) -> Self:
        if scipy.sparse.issparse(matrix) and matrix.ndim == 2:
            cells = matrix.data.astype(float, copy=False)
        else:
            cells = np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix, float)
            matrix = cells = np.atleast_2d(cells)
        rows, cols = matrix.shape
        sums = _probe(rows).T @ (matrix @ _probe(cols))
        return cls((rows, cols), sums, float(np.linalg.norm(cells)))

    def fault_of(self, ours: Self, tolerance: float) -> str:
        """Empty if `ours` agrees with this digest, which is a peer's."""
        if ours.shape != self.shape:
            return f"the shape is {ours.shape}, and the peer's {self.shape}"
        scale = self.norm + np.abs(self.sums) + np.finfo(float).eps
        difference = (np.abs(ours.sums - self.sums) / scale).max()
        return "" if difference <= tolerance else f"differs from the peer's by {difference:.1e}"
