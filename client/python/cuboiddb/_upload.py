"""Sends a matrix parameter to the server, in the parts that it asks for."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from cuboiddb import _proto as pb
from cuboiddb._cells import DenseCells, SparseCells, from_dense, from_sparse
from cuboiddb._labels import Labels, as_labels
from cuboiddb._matrix import Matrix
from cuboiddb._table import Table
from cuboiddb._wire import encode_cells

_MESSAGE_BYTES = 1 << 20
# Taking a window from a frame costs time for each of its columns, so windows are large.
_WINDOW_CELLS = 1 << 21
_SPARSE_CELLS_PER_MESSAGE = 1 << 17
_LABELS_PER_MESSAGE = 1 << 16


@dataclass(frozen=True)
class Source:
    """A matrix that the caller holds."""

    cells: DenseCells | SparseCells
    row_labels: Labels | None
    col_labels: Labels | None

    def header(self) -> pb.MatrixStart:
        return pb.MatrixStart(
            rows=self.cells.shape[0],
            cols=self.cells.shape[1],
            element_type=pb.FLOAT32 if self.cells.element_type is np.float32 else pb.FLOAT64,
            sparse=isinstance(self.cells, SparseCells),
            stored_cells=self.cells.csr.nnz if isinstance(self.cells, SparseCells) else 0,
            has_row_labels=self.row_labels is not None,
            has_col_labels=self.col_labels is not None,
        )


def as_source(data: Any, row_labels: Any = None, col_labels: Any = None) -> Source:
    """Labels that are given take the place of those that `data` has."""
    if isinstance(data, Matrix):
        row_labels = data.row_labels if row_labels is None else row_labels
        col_labels = data.col_labels if col_labels is None else col_labels
        data = data.values
    elif isinstance(data, Table):
        data = data.to_numpy()
    pandas = sys.modules.get("pandas")
    # NumPy would round their integers if there is a blank among them.
    if pandas and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data).rename(None)
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        from cuboiddb import _frames

        frame = data.to_frame() if data.ndim == 1 else data
        cells = _frames.cells_of(frame)
        if row_labels is None:
            row_labels = _frames.labels_of(frame.index, "row")
        if col_labels is None and (data.ndim == 2 or isinstance(data.name, str)):
            col_labels = _frames.labels_of(frame.columns, "column")
    else:
        cells = from_sparse(data) if scipy.sparse.issparse(data) else from_dense(data)
    rows, cols = cells.shape
    return Source(cells, as_labels(row_labels, rows, "row"), as_labels(col_labels, cols, "column"))


def serve(source: Source, wanted: pb.ReadMatrix) -> Iterator[bytes]:
    """The serialized requests that answer a `ReadMatrix`, but for the last."""
    _keep_message_buffers()
    match wanted.part, source.cells:
        case pb.ReadMatrix.ROW_LABELS, _ if source.row_labels is not None:
            return _labels(source.row_labels)
        case pb.ReadMatrix.COL_LABELS, _ if source.col_labels is not None:
            return _labels(source.col_labels)
        case pb.ReadMatrix.REGION, DenseCells() as dense:
            return _region(dense, wanted)
        case pb.ReadMatrix.CELLS | pb.ReadMatrix.PLACES, SparseCells() as sparse:
            return _stored_cells(sparse, with_values=wanted.part == pb.ReadMatrix.CELLS)
    raise ValueError("the matrix has no such part")


def _keep_message_buffers() -> None:
    """Frees an untouched array, which raises the limits of glibc's `malloc` to its size.

    Otherwise each message's pages go back to the kernel, and faulting them in again takes a third
    of the client's time.
    """
    np.empty(4 * _MESSAGE_BYTES, np.uint8)


def _labels(labels: Labels) -> Iterator[bytes]:
    for begin in range(0, len(labels), _LABELS_PER_MESSAGE):
        yield from _label_messages(labels[begin : begin + _LABELS_PER_MESSAGE])


def _label_messages(labels: Labels) -> Iterator[bytes]:
    field = "integers" if labels.dtype == np.int64 else "strings"
    request = pb.Request(labels=pb.Labels(**{field: labels.tolist()})).SerializeToString()
    if len(request) <= _MESSAGE_BYTES or len(labels) == 1:
        yield request
    else:
        for half in np.array_split(labels, 2):
            yield from _label_messages(half)


def _region(cells: DenseCells, wanted: pb.ReadMatrix) -> Iterator[bytes]:
    dtype = np.dtype(cells.element_type).newbyteorder("<")
    rows, cols = range(wanted.row_begin, wanted.row_end), range(wanted.col_begin, wanted.col_end)
    for outer in _pieces(rows, cols, _WINDOW_CELLS):
        window = cells.window(*outer)
        height, width = window.shape
        for inner in _pieces(range(height), range(width), _MESSAGE_BYTES // dtype.itemsize):
            yield encode_cells(values=np.ascontiguousarray(window[inner], dtype))


def _pieces(rows: range, cols: range, most_cells: int) -> Iterator[tuple[slice, slice]]:
    """Cuts a region into whole rows, or parts of one, in row-major order."""
    height = max(1, most_cells // max(1, len(cols)))
    for row in rows[::height] if cols else ():
        for col in cols[::most_cells]:
            yield (
                slice(row, min(row + height, rows.stop)),
                slice(col, min(col + most_cells, cols.stop)),
            )


def _stored_cells(cells: SparseCells, with_values: bool) -> Iterator[bytes]:
    csr, offsets = cells.csr, cells.csr.indptr
    value_type = np.dtype(cells.element_type).newbyteorder("<")
    # They are sent as unsigned, and signed ones of the same width need no copy.
    col_type = "<i8" if cells.shape[1] > 2**32 else "<u4" if cells.shape[1] > 2**31 else "<i4"
    for begin in range(0, csr.nnz, _SPARSE_CELLS_PER_MESSAGE):
        end = min(begin + _SPARSE_CELLS_PER_MESSAGE, csr.nnz)
        # In the offsets' own type, or else NumPy would convert them all.
        first, last = offsets.searchsorted(np.array([begin, end - 1], offsets.dtype), "right") - 1
        counts = np.diff(offsets[first : last + 2].clip(begin, end))
        [filled] = counts.nonzero()
        rows = filled + first if cells.row_ids is None else cells.row_ids[filled + first]
        yield encode_cells(
            values=np.ascontiguousarray(csr.data[begin : end if with_values else 0], value_type),
            cols=np.ascontiguousarray(csr.indices[begin:end], col_type),
            rows=rows.astype("<i8"),
            counts=counts[filled].astype("<u4"),
        )
