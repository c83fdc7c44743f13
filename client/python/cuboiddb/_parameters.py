"""The values of `$name`, which travel beside a script and never inside its text."""

import datetime as dt
import numbers
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, SupportsInt, cast

import numpy as np

from cuboiddb import _proto as pb
from cuboiddb._upload import Source, as_source

# They travel again with each piece of the script.
_MOST_BYTES = 2 << 20
_LIST_MESSAGE_BYTES = 1 << 19
# Without one of these words a list must be a matrix, and so is refused before anything runs.
_TAKES_LISTS = re.compile(r"\b(in|keep|take|align)\b", re.IGNORECASE)


def as_scalar(value: object) -> int | float | None:
    """The number that `value` is, or None if it is something else."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = float("nan") if np.ma.is_masked(value) else value[()]
    if isinstance(value, np.timedelta64):
        return None
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if not isinstance(value, numbers.Real):
        return None
    # A Fraction or a longdouble can be a whole number that a float would round.
    is_rounded_integer = float(value) != value and value % 1 == 0
    return int(cast(SupportsInt, value)) if is_rounded_integer else float(value)


class Parameters:
    def __init__(self, given: Mapping[str, object], script: str) -> None:
        self._script = script
        self.values: dict[str, pb.Value] = {}
        self.matrices: dict[str, Source] = {}
        self.lists: dict[str, Any] = {}
        for name, value in given.items():
            try:
                self.values[name] = self._encode(name, value)
            except (TypeError, ValueError) as error:
                error.add_note(f"in the parameter ${name}")
                raise
        if pb.Execute(parameters=self.values).ByteSize() > _MOST_BYTES:
            raise ValueError(
                f"the parameters, matrices and lists aside, take more than {_MOST_BYTES} bytes"
            )
        self.strings = {value.text for value in self.values.values() if value.HasField("text")}

    def serve_list(self, name: str) -> Iterator[bytes]:
        """The serialized requests that answer a `ReadMatrix` for a list, but for the last."""
        request, size = pb.Request(), 0
        add = request.values.values.add
        for item in _items_of(self.lists[name]):
            # NaN is how pandas marks a missing id.
            fields = {} if isinstance(item, float) and item != item else _fields_of(item)
            if fields is None:
                raise TypeError(f"it holds a {type(item).__name__}")
            add(**fields)
            size += 16 + 4 * len(fields.get("text", ""))
            if size >= _LIST_MESSAGE_BYTES:
                yield request.SerializeToString()
                del request.values.values[:]
                size = 0
        if size:
            yield request.SerializeToString()

    def _encode(self, name: str, value: object) -> pb.Value:
        if (fields := _fields_of(value)) is not None:
            return pb.Value(**fields)
        if _is_list(value):
            self.lists[name] = value
        try:
            self.matrices[name] = value if isinstance(value, Source) else as_source(value)
        except (TypeError, ValueError):
            if name not in self.lists or not _TAKES_LISTS.search(self._script):
                raise
            return pb.Value(is_list=True)
        return pb.Value(matrix=self.matrices[name].header(), is_list=name in self.lists)


def _fields_of(value: object) -> dict[str, Any] | None:
    """Those of the `Value` for a single value, or None if it is something else."""
    if type(value) is int and -(2**63) <= value < 2**63:
        return {"integer": value}
    if isinstance(value, str | os.PathLike):
        return {"text": os.fsdecode(value)}
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return {}
    if isinstance(value, bool | np.bool_):
        return {"integer": int(value), "type": pb.Table.BOOLEAN}
    if isinstance(value, dt.date | np.datetime64):
        return _fields_of_time(value)
    match as_scalar(value):
        case int(integer) if not -(2**63) <= integer < 2**63:
            raise ValueError(f"{integer} does not fit in int64: pass a float or a string")
        case int(integer):
            return {"integer": integer}
        case float(number):
            return {"number": number}
    return None


def _fields_of_time(time: dt.date | np.datetime64) -> dict[str, Any]:
    """The server refuses what it would have to round, and takes a zone into account."""
    if isinstance(time, np.datetime64):
        if np.isnat(time):
            return {}
        is_date = np.datetime_data(time.dtype)[0] in "YMWD"
        text = str(time.astype(np.promote_types(time.dtype, "M8[D]" if is_date else "M8[s]")))
    else:
        is_date, text = not isinstance(time, dt.datetime), time.isoformat()
    return {"text": text, "type": pb.Table.DATE if is_date else pb.Table.TIMESTAMP}


def _is_list(value: Any) -> bool:
    if hasattr(value, "ndim"):
        return bool(value.ndim == 1) and hasattr(value, "tolist")
    return isinstance(value, Sequence | Set) and not isinstance(value, bytes | bytearray)


def _items_of(values: Any) -> Any:
    # NumPy would make integers of its times.
    is_numpy_time = isinstance(values, np.ndarray) and values.dtype.kind in "mM"
    return values.tolist() if hasattr(values, "tolist") and not is_numpy_time else values
