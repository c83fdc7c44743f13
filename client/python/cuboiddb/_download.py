"""Puts results together from the responses that carry them."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from cuboiddb import _proto as pb
from cuboiddb._arrays import Array
from cuboiddb._errors import broken_protocol
from cuboiddb._labels import Labels
from cuboiddb._matrix import Matrix
from cuboiddb._table import Plan, Table, Value
from cuboiddb._wire import Cells

_TYPE_NAMES: dict[int, str] = {
    pb.Table.NUMBER: "float64",
    pb.Table.INTEGER: "integer",
    pb.Table.TEXT: "text",
    pb.Table.BOOLEAN: "boolean",
    pb.Table.DATE: "date",
    pb.Table.TIMESTAMP: "timestamp",
}
_CONVERSIONS: dict[str, Callable[[Any], Value]] = {
    "boolean": bool,
    "date": dt.date.fromisoformat,
    "timestamp": dt.datetime.fromisoformat,
}


def _require(holds: object) -> None:
    if not holds:
        raise broken_protocol("a result whose parts do not fit together")


class Results:
    """With a `corner_size`, each matrix is only its corners; `headers` describe the whole ones."""

    def __init__(self, corner_size: int) -> None:
        self.items: list[Table | Matrix] = []
        self.headers: list[pb.MatrixStart] = []
        self.out_of_memory: MemoryError | None = None
        self._corner_size = corner_size
        self._matrix: _MatrixReceiver | None = None
        self._table: Table | None = None

    def add(self, response: pb.Response | Cells) -> bool:
        """False once a result is too large for this process. The rest is then passed over."""
        if self.out_of_memory is None:
            try:
                if isinstance(response, Cells):
                    self._add_cells(response)
                else:
                    self._add(response)
            except MemoryError as error:
                self.out_of_memory = error
                self._matrix = self._table = None
        return self.out_of_memory is None

    def expect_complete(self) -> None:
        _require(self._matrix is None and self._table is None)

    def _add(self, response: pb.Response) -> None:
        match response.WhichOneof("kind"), self._matrix:
            case "table", None:
                self._add_rows(response.table)
            case "plan", None:
                self.items.append(Plan(response.plan.text, response.plan.json))
            case "matrix_start", None:
                self.headers.append(response.matrix_start)
                self._matrix = _MatrixReceiver(response.matrix_start, self._corner_size)
            case "row_labels", _MatrixReceiver() as matrix:
                matrix.row_labels.append(_decode_labels(response.row_labels))
            case "col_labels", _MatrixReceiver() as matrix:
                matrix.col_labels.append(_decode_labels(response.col_labels))
            case "dense_values", _MatrixReceiver(cells=_Dense() as dense):
                dense.values.append(np.array(response.dense_values.values))
            case "matrix_end", _MatrixReceiver() as matrix:
                self.items.append(matrix.finish())
                self._matrix = None
            case kind, _:
                raise broken_protocol(f"{kind} out of turn")

    def _add_cells(self, cells: Cells) -> None:
        if self._matrix is None:
            raise broken_protocol("cells out of turn")
        self._matrix.cells.add_packed(cells)

    def _add_rows(self, part: pb.Table) -> None:
        table = self._table
        if table is None:
            table = Table(list(part.columns), [], [_TYPE_NAMES.get(n, "") for n in part.types])
        rows = [tuple(map(_decode_value, row.values)) for row in part.rows]
        _require(all(len(row) == len(table.columns) for row in rows))
        _require(len(table.types) in (0, len(table.columns)))
        if rows and _CONVERSIONS.keys() & table.types:
            columns = map(_converted, zip(*rows, strict=True), table.types)
            rows = list(zip(*columns, strict=True))
        table.rows += rows
        self._table = table if part.more else None
        if not part.more:
            self.items.append(table)


def _decode_value(value: pb.Value) -> Value:
    kind = value.WhichOneof("kind")
    return None if kind is None else getattr(value, kind)


def _converted(values: Sequence[Value], type_name: str) -> Sequence[Value]:
    if (convert := _CONVERSIONS.get(type_name)) is None:
        return values

    def converted(value: Value) -> Value:
        try:
            return None if value is None else convert(value)
        except ValueError:  # Python's years are 1 to 9999; others stay text
            return value

    return list(map(converted, values))


def _decode_labels(part: pb.Labels) -> Labels:
    if part.strings:
        return np.array(list(part.strings), object)
    return np.fromiter(part.integers, np.int64, len(part.integers))


def _unpack(data: bytes | memoryview, dtype: np.dtype[Any] | str) -> Array:
    dtype = np.dtype(dtype).newbyteorder("<")
    _require(len(data) % dtype.itemsize == 0)
    return np.frombuffer(data, dtype)


def _allocate(length: int, dtype: Any, zeroed: bool = False) -> Array:
    _require(length >= 0)
    try:
        return np.zeros(length, dtype) if zeroed else np.empty(length, dtype)
    except ValueError as error:  # beyond the address space
        raise MemoryError(f"cannot allocate an array of {length} elements") from error


@dataclass
class _Buffer:
    """An array of known length that is filled from the front."""

    array: Array
    filled: int = 0

    def append(self, values: Array) -> None:
        _require(self.filled + len(values) <= len(self.array))
        self.array[self.filled : self.filled + len(values)] = values
        self.filled += len(values)

    def finish(self) -> Array:
        _require(self.filled == len(self.array))
        return self.array


class _Dense:
    def __init__(self, shape: tuple[int, int], dtype: Any) -> None:
        self._shape = shape
        self.values = _Buffer(_allocate(shape[0] * shape[1], dtype))

    def add_packed(self, cells: Cells) -> None:
        self.values.append(_unpack(cells.values, self.values.array.dtype))

    def finish(self) -> Array:
        return self.values.finish().reshape(self._shape)


class _Sparse:
    def __init__(self, shape: tuple[int, int], dtype: Any, stored_cells: int) -> None:
        index_type = np.int32 if max(*shape, stored_cells) < 2**31 else np.int64
        self._shape = shape
        self._values = _Buffer(_allocate(stored_cells, dtype))
        self._cols = _Buffer(_allocate(stored_cells, index_type))
        # Until `finish`, the count of each row, one place further on.
        self._offsets = _allocate(shape[0] + 1, index_type, zeroed=True)
        self._last_row = 0

    def add_packed(self, cells: Cells) -> None:
        values = _unpack(cells.values, self._values.array.dtype)
        cols = _unpack(cells.cols, "u8" if self._shape[1] > 2**32 else "u4")
        rows, counts = _unpack(cells.rows, "i8"), _unpack(cells.counts, "u4")
        _require(len(rows) == len(counts) and len(values) == len(cols) == counts.sum())
        if len(values) == 0:
            return
        # SciPy trusts these, and would read outside its arrays.
        _require(self._last_row <= rows[0] and rows[-1] < self._shape[0])
        _require((rows[:-1] < rows[1:]).all() and cols.max() < self._shape[1])
        self._values.append(values)
        self._cols.append(cols)
        self._offsets[rows + 1] += counts
        self._last_row = rows[-1]

    def finish(self) -> scipy.sparse.csr_array:
        np.cumsum(self._offsets, out=self._offsets)
        parts = self._values.finish(), self._cols.finish(), self._offsets
        return scipy.sparse.csr_array(parts, self._shape)


class _MatrixReceiver:
    def __init__(self, header: pb.MatrixStart, corner_size: int) -> None:
        self._header = header
        self._shape = header.rows, header.cols
        _require(min(self._shape) >= 0)
        if corner_size:
            self._shape = min(header.rows, 2 * corner_size), min(header.cols, 2 * corner_size)
        dtype = np.float32 if header.element_type == pb.FLOAT32 else np.float64
        self.row_labels: list[Labels] = []
        self.col_labels: list[Labels] = []
        self.cells = (
            _Sparse(self._shape, dtype, header.stored_cells)
            if header.sparse and not corner_size
            else _Dense(self._shape, dtype)
        )

    def finish(self) -> Matrix:
        return Matrix(
            self.cells.finish(),
            _joined(self.row_labels, self._shape[0] if self._header.has_row_labels else 0),
            _joined(self.col_labels, self._shape[1] if self._header.has_col_labels else 0),
        )


def _joined(parts: Sequence[Labels], length: int) -> Labels | None:
    _require(sum(map(len, parts)) == length)
    return np.concatenate(parts) if length else None
