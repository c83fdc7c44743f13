"""A matrix in this process's memory."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import scipy.sparse

from cuboiddb._grid import Grid, describe_matrix, ends, matrix_grid

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Matrix:
    """A matrix that a statement showed, with its labels. It can be a parameter as it is.

    `values` is an `ndarray` if it is dense, and a `csr_array` if it is sparse. An axis's labels
    are an array of int64 or of str objects, or None. Conversions share `values` where they can.
    """

    values: Any
    row_labels: npt.NDArray[Any] | None = None
    col_labels: npt.NDArray[Any] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self.values.shape
        return rows, cols

    @property
    def is_sparse(self) -> bool:
        return bool(scipy.sparse.issparse(self.values))

    def to_numpy(self) -> npt.NDArray[Any]:
        """All cells, absent ones as 0."""
        return np.asarray(self.values.toarray() if self.is_sparse else self.values)

    def to_scipy(self) -> scipy.sparse.csr_array:
        """The stored cells of a sparse matrix, or the non-zero cells of a dense one."""
        return self.values if self.is_sparse else scipy.sparse.csr_array(self.values)

    def to_pandas(self) -> "pd.DataFrame":
        """A frame with the labels. A sparse matrix gives sparse columns that are filled with 0."""
        from cuboiddb._frames import matrix_frame

        return matrix_frame(self.values, self.row_labels, self.col_labels)

    def item(self) -> float:
        """The only cell."""
        require_one_cell(self.shape)
        return float(self.values[0, 0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        array = self.to_numpy()
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def __repr__(self) -> str:
        return self._grid().to_text()

    def _repr_html_(self) -> str:
        return self._grid().to_html()

    def _grid(self) -> Grid:
        rows, cols = ends(self.shape[0]), ends(self.shape[1])
        if self.is_sparse:  # selecting columns by a list takes memory for each of them
            cells = [[self.values[row, col] for col in cols] for row in rows]
            corners = np.array(cells)
        else:
            corners = self.values[np.ix_(rows, cols)]
        stored_cells = self.values.nnz if self.is_sparse else None
        return matrix_grid(
            self.shape,
            corners,
            None if self.row_labels is None else self.row_labels[rows],
            None if self.col_labels is None else self.col_labels[cols],
            describe_matrix(self.shape, self.values.dtype, stored_cells),
        )


def require_one_cell(shape: tuple[int, int]) -> None:
    if shape != (1, 1):
        raise ValueError(f"only a 1×1 result is a single value, and this is {shape[0]}×{shape[1]}")
