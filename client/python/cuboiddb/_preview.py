"""What a handle looks like. Only its corners and a small picture leave the server."""

import html
from typing import TYPE_CHECKING

from cuboiddb._errors import Error
from cuboiddb._expression import Program
from cuboiddb._grid import CORNER_SIZE, Grid, describe_matrix, matrix_grid, shown
from cuboiddb._picture import heat_map
from cuboiddb._table import Table

if TYPE_CHECKING:
    from cuboiddb._handle import Handle

# An expression with more cells, such as W @ H, is not computed just to be looked at.
_MOST_COMPUTED_CELLS = 10**7
_BINS = 96


def corners(handle: "Handle") -> Grid:
    if handle._node.name is None:
        rows, cols = handle.shape
        if rows * cols > _MOST_COMPUTED_CELLS:
            kind = "sparse" if handle.is_sparse else "dense"
            return Grid([], [], f"{rows}×{cols} {kind} {handle.dtype}, not computed yet")
    program = Program(handle._node)
    results = handle.connection._run(program.select(), program.parameters, CORNER_SIZE)
    [result] = results.items
    if isinstance(result, Table):
        return Grid([], [], shown(result.item()))
    [header] = results.headers
    shape, stored_cells = (header.rows, header.cols), header.stored_cells if header.sparse else None
    caption = describe_matrix(shape, result.values.dtype, stored_cells)
    return matrix_grid(shape, result.values, result.row_labels, result.col_labels, caption)


def as_html(handle: "Handle") -> str:
    try:
        grid = corners(handle)
        return _side_by_side(grid.to_html(), _picture(handle) if grid.rows else "")
    except Error as error:  # a notebook would show the traceback of its own formatter
        return f"<pre>{html.escape(f'{type(error).__name__}: {error}')}</pre>"


def _picture(handle: "Handle") -> str:
    if max(handle.shape) <= 2 * CORNER_SIZE:  # the corners are all of it
        return ""
    return heat_map(handle.connection.call("spy", handle, _BINS, _BINS).to_numpy())


def _side_by_side(table: str, picture: str) -> str:
    style = "display: flex; flex-wrap: wrap; gap: 1.5em; align-items: center"
    return f'<div style="{style}">{table}{picture}</div>'
