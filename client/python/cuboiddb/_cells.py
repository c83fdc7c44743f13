"""A caller's cells, checked and ready to be sent piece by piece. They are never written to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from cuboiddb._arrays import Array, as_array, require_all_exact
from cuboiddb._quoting import LARGEST_EXACT_INTEGER

ElementType = type[np.float32] | type[np.float64]


@dataclass(frozen=True)
class DenseCells:
    shape: tuple[int, int]
    element_type: ElementType
    # The cells in some rows and columns, in any real type and layout. It may copy them.
    window: Callable[[slice, slice], Array]


@dataclass(frozen=True)
class SparseCells:
    shape: tuple[int, int]
    element_type: ElementType
    # In canonical form.
    csr: scipy.sparse.csr_array
    # If set, `csr` has only these rows.
    row_ids: Array | None = None


def element_type_for(dtype: Any, owner: str = "the array") -> ElementType:
    """The type that holds each value of `dtype` exactly, very large integers aside."""
    if dtype.kind in "biu":
        return np.float64
    if dtype.kind == "f" and dtype.itemsize <= 8:
        return np.float64 if dtype.itemsize == 8 else np.float32
    remedy = {
        "c": "store its real and imaginary parts as two matrices",
        "f": "round it with astype(float)",
    }.get(dtype.kind, "convert it to numbers")
    raise TypeError(f"{owner} has the type {dtype}, and cells are float64 or float32: {remedy}")


def from_dense(data: object) -> DenseCells:
    """A vector becomes a column, and a masked cell NaN."""
    array = as_array(data)
    if array.dtype.kind in "OSU" and array.ndim == 0:
        raise TypeError(f"a {type(data).__name__} is not a matrix")
    element_type = element_type_for(array.dtype)
    if array.ndim > 2:
        raise ValueError(f"a matrix has two dimensions, and this has the shape {array.shape}")
    require_all_exact(array)
    grid = array if array.ndim == 2 else array.reshape(array.size, 1)

    def window(rows: slice, cols: slice) -> Array:
        part = grid[rows, cols]
        return np.ma.filled(part.astype(element_type), np.nan) if np.ma.isMA(part) else part

    return DenseCells((grid.shape[0], grid.shape[1]), element_type, window)


def from_sparse(matrix: Any) -> SparseCells:
    """Stored zeros stay, and duplicates add up. Only a canonical CSR matrix is not copied."""
    element_type = element_type_for(matrix.dtype)
    if matrix.ndim > 2:
        raise ValueError(f"a matrix has two dimensions, and this has the shape {matrix.shape}")
    if matrix.ndim == 1:
        matrix = matrix.reshape(matrix.shape[0], 1)
    shape = int(matrix.shape[0]), int(matrix.shape[1])
    if matrix.format in ("csr", "csc"):
        # A new object, since SciPy caches whether an old one is canonical.
        csr = matrix.tocsr()
        csr = scipy.sparse.csr_array((csr.data, csr.indices, csr.indptr), shape)
        _require_within(csr.indices[: csr.nnz], shape[1])
        if csr.has_canonical_format:
            require_all_exact(csr.data)
            return SparseCells(shape, element_type, csr)

    cells = matrix.tocoo(copy=False)
    require_all_exact(cells.data)
    # Small integers would overflow as they add up.
    values = cells.data.astype(element_type) if cells.dtype.kind in "iu" else cells.data
    rows, row_ids, height = cells.row, None, shape[0]
    if height > cells.nnz:  # the offsets of all rows might not fit in memory
        row_ids, rows = np.unique(rows, return_inverse=True)
        height = len(row_ids)
    csr = scipy.sparse.coo_array((values, (rows, cells.col)), (height, shape[1])).tocsr()
    if cells.dtype.kind in "iu" and csr.nnz < cells.nnz:
        magnitudes = scipy.sparse.coo_array((abs(values), (rows, cells.col)), csr.shape)
        _require_exact_sums(magnitudes)
    return SparseCells(shape, element_type, csr, row_ids)


def _require_exact_sums(magnitudes: scipy.sparse.coo_array) -> None:
    limit = LARGEST_EXACT_INTEGER
    if magnitudes.data.sum() >= limit and magnitudes.tocsr().max() >= limit:
        raise ValueError(
            "duplicates add up to 2**53 or more, and float64 is exact only up to there: "
            "convert them to float to accept the rounding"
        )


def _require_within(cols: Array, width: int) -> None:
    """SciPy does not check this. The server does, but only after they are cut to 32 bits."""
    if cols.itemsize > 4 and len(cols) and not 0 <= cols.min() <= cols.max() < width:
        raise ValueError(f"the sparse matrix stores a cell outside its {width} columns")
