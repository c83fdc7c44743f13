"""What a handle looks like. Only its corners and a small picture leave the server."""

import html
from typing import Any, Protocol

import numpy as np

from cuboiddb._arrays import Array
from cuboiddb._download import Results
from cuboiddb._errors import Error
from cuboiddb._grid import CORNER_SIZE, Grid, describe_matrix, matrix_grid, shown
from cuboiddb._picture import heat_map
from cuboiddb._table import Table

# An expression with more cells, such as W @ H, is not computed just to be looked at.
_MOST_COMPUTED_CELLS = 10**7
_BINS = 96


class Viewable(Protocol):
    """A matrix on the server."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def is_sparse(self) -> bool: ...

    @property
    def _is_named(self) -> bool: ...

    def _fetch_corners(self, size: int) -> Results: ...

    def _fetch_spy(self, bins: int) -> Array: ...


def corners(matrix: Viewable) -> Grid:
    if not matrix._is_named:
        rows, cols = matrix.shape
        if rows * cols > _MOST_COMPUTED_CELLS:
            kind = "sparse" if matrix.is_sparse else "dense"
            return Grid([], [], f"{rows}×{cols} {kind} {matrix.dtype}, not computed yet")
    results = matrix._fetch_corners(CORNER_SIZE)
    [result] = results.items
    if isinstance(result, Table):
        return Grid([], [], shown(result.item()))
    [header] = results.headers
    shape, stored_cells = (header.rows, header.cols), header.stored_cells if header.sparse else None
    caption = describe_matrix(shape, result.values.dtype, stored_cells)
    return matrix_grid(shape, result.values, result.row_labels, result.col_labels, caption)


def as_html(matrix: Viewable) -> str:
    try:
        grid = corners(matrix)
        return _side_by_side(grid.to_html(), _picture(matrix) if grid.rows else "")
    except Error as error:  # a notebook would show the traceback of its own formatter
        return f"<pre>{html.escape(f'{type(error).__name__}: {error}')}</pre>"


def _picture(matrix: Viewable) -> str:
    if max(matrix.shape) <= 2 * CORNER_SIZE:  # the corners are all of it
        return ""
    return heat_map(matrix._fetch_spy(_BINS))


def _side_by_side(table: str, picture: str) -> str:
    style = "display: flex; flex-wrap: wrap; gap: 1.5em; align-items: center"
    return f'<div style="{style}">{table}{picture}</div>'
