"""The one way in which a caller's object becomes a NumPy array.

`np.asarray` alone will not do. It takes apart whatever has a length and items, which for an AnnData
never ends, and it rounds integers that lie beside a float or a blank.
"""

import numbers
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt

from cuboiddb._quoting import LARGEST_EXACT_INTEGER

Array = npt.NDArray[Any]

# NumPy takes each of these for one cell, if not always for a number.
_CELLS = numbers.Number, np.generic, str, bytes, type(None)
_LARGEST_INTEGER = 2**64


def as_array(data: Any) -> Array:
    """No integer is rounded on the way, and a mask stays. Raises TypeError for an unknown type."""
    return _as_array(data, axes_left=2)


def ndim(value: Any) -> int:
    """As `np.ndim`, for an operand or a subscript."""
    if hasattr(value, "ndim"):
        return int(value.ndim)
    is_single = isinstance(value, (*_CELLS, slice)) or hasattr(value, "__index__")
    return 0 if is_single else as_array(value).ndim


def require_exact(integer: int | np.integer[Any], owner: str) -> None:
    if abs(int(integer)) > LARGEST_EXACT_INTEGER:
        raise ValueError(
            f"{owner} holds {integer}, and float64 is exact only up to 2**53: "
            "convert it to float to accept the rounding, or make it a label if it is an id"
        )


def require_all_exact(values: Array, owner: str = "the array") -> None:
    if values.dtype.kind == "O":
        for cell in values.flat:
            if isinstance(cell, int | np.integer):
                require_exact(cell, owner)
    elif values.dtype.kind in "iu" and values.dtype.itemsize > 4 and np.ma.count(values):
        require_exact(values.min(), owner)
        require_exact(values.max(), owner)


def _as_array(data: Any, axes_left: int) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        return data
    if isinstance(data, (np.ndarray, *_CELLS)):
        return np.asarray(data)
    if hasattr(data, "__array__"):
        return _from_other_library(data)
    if _shows_its_memory(data):
        return np.asarray(data)
    if isinstance(data, Sequence):
        return _from_sequence(data if isinstance(data, list | tuple) else list(data), axes_left)
    name = type(data).__name__
    raise TypeError(
        f"{'an' if name.lower().startswith(tuple('aeio')) else 'a'} {name} is not a matrix: "
        "pass the array, the sparse matrix or the frame that holds its numbers"
    )


def _shows_its_memory(data: Any) -> bool:
    try:
        memoryview(data).release()
    except TypeError:
        return hasattr(data, "__array_interface__") or hasattr(data, "__array_struct__")
    return True


def _from_sequence(items: Sequence[Any], axes_left: int) -> Array:
    if axes_left == 0:
        raise ValueError("a matrix has two dimensions, and these lists are nested deeper")
    has_rows = axes_left > 1 and _are_all(items, (list, tuple))
    if _are_all(chain.from_iterable(items) if has_rows else items, _CELLS):
        array = np.asarray(items)
        if array.dtype.kind == "f" and (large := _may_be_rounded(array)).any():
            require_all_exact(np.array(items, object)[large], "the list")
        return array

    parts = [_as_array(item, axes_left - 1) for item in items]
    array = np.asarray([np.ma.getdata(part) for part in parts])
    if array.dtype.kind == "f":
        for part in parts:
            require_all_exact(part, "the list")
    if any(map(np.ma.isMA, parts)):
        return np.ma.MaskedArray(array, [np.ma.getmaskarray(part) for part in parts])
    return array


def _are_all(items: Iterable[Any], types: tuple[type, ...]) -> bool:
    return all(issubclass(kind, types) for kind in set(map(type, items)))


def _may_be_rounded(floats: Array) -> Array:
    """Which cells an integer that float64 cannot hold would have become."""
    magnitudes = np.abs(floats)
    low, high = np.float64(LARGEST_EXACT_INTEGER), np.float64(_LARGEST_INTEGER)
    found: Array = (magnitudes >= low) & (magnitudes <= high)
    return found


def _from_other_library(data: Any) -> Array:
    """Its own `__array__` converts it, and makes floats of integers as it sees fit."""
    array = np.asarray(data)
    if array.dtype.kind != "f" or _is_of_floats(data):
        return array
    columns = _columns_without_blanks(data)
    if columns is None:
        _require_beyond_doubt(array, f"the {type(data).__name__}")
    for owner, column in columns or ():
        cells = np.asarray(column)
        if cells.dtype.kind not in "biuf" and cells.size:
            raise TypeError(f"{owner} has the type {cells.dtype}: convert it to numbers")
        require_all_exact(cells, owner)
        if cells.dtype.kind == "f" and cells.ndim > 1:  # its values have fields of their own
            _require_beyond_doubt(cells, owner)
    return array


def _is_of_floats(data: Any) -> bool:
    dtype: Any = getattr(data, "dtype", None)
    if hasattr(dtype, "kind"):
        return bool(dtype.kind == "f")
    return re.fullmatch(r"(\w+\.)?float\d+", str(dtype), re.IGNORECASE) is not None


def _require_beyond_doubt(floats: Array, owner: str) -> None:
    if (large := _may_be_rounded(floats)).any():
        raise ValueError(
            f"{owner} gives {floats[large][0]:.0f} as a float, which may be a rounded integer, "
            "since float64 is exact only up to 2**53: pass np.asarray() of it to accept that"
        )


def _columns_without_blanks(data: Any) -> Iterator[tuple[str, Any]] | None:
    """Each with the words for it, if `data` is a frame or a column of a known library."""
    polars, arrow, pandas = map(sys.modules.get, ["polars", "pyarrow", "pandas"])
    columns: Iterable[tuple[object, Any]]
    if polars and isinstance(data, polars.DataFrame | polars.Series):
        series = [data] if isinstance(data, polars.Series) else data.iter_columns()
        columns = ((each.name, each.drop_nulls()) for each in series)
    elif arrow and isinstance(data, arrow.Table | arrow.RecordBatch):
        columns = zip(data.column_names, map(_arrow_values, data.columns), strict=True)
    elif arrow and isinstance(data, arrow.Array | arrow.ChunkedArray):
        columns = [("", _arrow_values(data))]
    elif pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        columns = ((name, each.dropna()) for name, each in pandas.DataFrame(data).items())
    else:
        return None
    return ((f"the column {name!r}" if name else "a column", each) for name, each in columns)


def _arrow_values(column: Any) -> Any:
    return column.drop_null() if column.null_count else column
