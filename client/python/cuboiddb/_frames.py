"""Between pandas and Cuboid. Only this module imports pandas, and only those who need it do so."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

try:
    import pandas as pd
except ImportError as error:
    raise ImportError("to_pandas() needs pandas: pip install pandas") from error

from cuboiddb._arrays import Array, require_exact
from cuboiddb._cells import DenseCells, ElementType, SparseCells, element_type_for, from_sparse
from cuboiddb._labels import Labels


def labels_of(index: pd.Index, axis: str) -> Any:
    """What `as_labels` takes. The index that pandas makes up, 0, 1, 2 and so on, is no labels."""
    # One with a name holds real ids: since pandas 3, `set_index` stores consecutive ones so.
    if isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None):
        return None
    if isinstance(index, pd.MultiIndex):
        raise TypeError(
            f"{axis} labels cannot be a MultiIndex: drop levels, or join them into strings"
        )
    is_plain = isinstance(index.dtype, np.dtype) and index.dtype.kind == "i"
    return index.to_numpy() if is_plain else index.tolist()


def cells_of(frame: pd.DataFrame) -> DenseCells | SparseCells:
    element_type = _element_type_of(frame)
    if len(frame.columns) and all(map(_leaves_out_zeros_or_blanks, frame.dtypes)):
        return from_sparse(_stored_cells(frame, element_type))
    has_na = not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes)
    blanks = {"na_value": np.nan} if has_na else {}

    def window(rows: slice, cols: slice) -> Array:
        part: Array = frame.iloc[rows, cols].to_numpy(element_type, **blanks)
        return part

    return DenseCells(frame.shape, element_type, window)


def _element_type_of(frame: pd.DataFrame) -> ElementType:
    types = set()
    for position, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
        owner = f"the column {name!r}"
        dtype = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
        types.add(element_type_for(dtype, owner))
        if dtype.kind in "iu" and dtype.itemsize > 4:
            column = frame.iloc[:, position]
            for extreme in column.min(), column.max():
                if not pd.isna(extreme):
                    require_exact(extreme, owner)
    return np.float32 if types == {np.float32} else np.float64


def _leaves_out_zeros_or_blanks(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and (pd.isna(dtype.fill_value) or not dtype.fill_value)


def _stored_cells(frame: pd.DataFrame, element_type: ElementType) -> scipy.sparse.csc_array:
    columns = [column.array for _, column in frame.items()]
    values = np.concatenate([column.sp_values for column in columns], dtype=element_type)
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    offsets = np.cumsum([0, *(column.npoints for column in columns)])
    return scipy.sparse.csc_array((values, rows, offsets), frame.shape)


def matrix_frame(values: Any, row_labels: Labels | None, col_labels: Labels | None) -> pd.DataFrame:
    if not scipy.sparse.issparse(values):
        return pd.DataFrame(values, row_labels, col_labels, copy=False)
    columns = [column.array for _, column in pd.DataFrame.sparse.from_spmatrix(values).items()]
    frame = _from_columns(list(map(_filled_with_zero, columns)), values.shape[0])
    if row_labels is not None:
        frame.index = row_labels
    if col_labels is not None:
        frame.columns = col_labels
    return frame


def _filled_with_zero(column: pd.arrays.SparseArray) -> pd.arrays.SparseArray:
    """Since version 3, pandas takes the absent cells of a SciPy matrix for NaN."""
    values, index, dtype = (
        column.sp_values,
        column.sp_index,
        pd.SparseDtype(column.dtype.subtype, 0),
    )
    if hasattr(column, "from_indices"):  # since 3.1
        return column.from_indices(values, index.indices, len(column), dtype=dtype)
    return pd.arrays.SparseArray(values, index, dtype=dtype)


def table_frame(
    names: Sequence[str], rows: Sequence[Sequence[object]], types: Sequence[str]
) -> pd.DataFrame:
    columns = [
        _table_column([row[n] for row in rows], types[n] if types else "")
        for n in range(len(names))
    ]
    frame = _from_columns(columns, len(rows))
    frame.columns = names
    return frame


def _table_column(values: list[Any], type_name: str) -> pd.Series:
    kinds = set(map(type, values))
    has_null = type(None) in kinds
    # pandas would make floats of integers that have a NULL among them, and objects of booleans.
    if type_name == "integer" or kinds == {int, type(None)}:
        return pd.Series(values, dtype="Int64" if has_null else "int64")
    if type_name == "boolean":
        return pd.Series(values, dtype="boolean" if has_null else "bool")
    if type_name in ("date", "timestamp"):
        return pd.Series(np.array(values, "M8[s]" if type_name == "date" else "M8[us]"))
    return pd.Series(values, dtype="float64" if type_name == "float64" else None)


def _from_columns(columns: Sequence[Any], height: int) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(height), copy=False)
    frame.columns = pd.RangeIndex(len(columns))
    return frame
