"""The values of `$name`, which travel beside a script and never inside its text."""

import numbers
import os
from collections.abc import Mapping
from typing import SupportsInt, cast

import numpy as np

from cuboiddb import _proto as pb
from cuboiddb._upload import Source, as_source

# They travel again with each piece of the script.
_MOST_BYTES = 2 << 20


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
    def __init__(self, given: Mapping[str, object]) -> None:
        self.values: dict[str, pb.Value] = {}
        self.matrices: dict[str, Source] = {}
        for name, value in given.items():
            try:
                self.values[name] = self._encode(name, value)
            except (TypeError, ValueError) as error:
                error.add_note(f"in the parameter ${name}")
                raise
        if pb.Execute(parameters=self.values).ByteSize() > _MOST_BYTES:
            raise ValueError(f"the parameters, matrices aside, take more than {_MOST_BYTES} bytes")
        self.strings = {value.text for value in self.values.values() if value.HasField("text")}

    def _encode(self, name: str, value: object) -> pb.Value:
        if value is None:
            return pb.Value()
        if isinstance(value, str | os.PathLike):
            return pb.Value(text=os.fsdecode(value))
        match as_scalar(value):
            case int(integer) if not -(2**63) <= integer < 2**63:
                raise ValueError(f"{integer} does not fit in int64: pass a float or a string")
            case int(integer):
                return pb.Value(integer=integer)
            case float(number):
                return pb.Value(number=number)
        self.matrices[name] = value if isinstance(value, Source) else as_source(value)
        return pb.Value(matrix=self.matrices[name].header())
