"""Checks a caller's labels, and holds them as an array of int64 or of str objects."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from itertools import islice
from typing import Any

import numpy as np
import numpy.typing as npt

Labels = npt.NDArray[Any]

_LONGEST_LABEL_BYTES = 1 << 20
# Subclasses of the integers, which would lose their meaning.
_NOT_NUMBERS = {bool, np.timedelta64}


def as_labels(given: Iterable[Any] | None, length: int, axis: str) -> Labels | None:
    """`axis` is "row" or "column". An axis of length 0 has no labels."""
    if given is None:
        return None
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise TypeError(f"{axis} labels must be a sequence, not a {type(given).__name__}")
    if isinstance(given, Mapping):  # such as a vocabulary, whose keys are in no useful order
        raise TypeError(
            f"{axis} labels must be a sequence, not a mapping: "
            "if it maps labels to positions, pass sorted(labels, key=labels.get)"
        )
    if np.ma.isMA(given) and np.ma.is_masked(given):
        raise ValueError(f"a {axis} label is masked")
    if isinstance(given, np.ndarray) and given.dtype.kind == "i" and given.ndim == 1:
        labels = np.asarray(given, np.int64)
    else:
        labels = _from_objects(list(islice(given, length + 1)), axis)  # it may have no end
    if len(labels) != length:
        counted = len(labels) if len(labels) < length else "too many"
        count = len(given) if isinstance(given, Sized) else counted
        raise ValueError(f"there are {count} {axis} labels for {length} {axis}s")
    _require_unique(labels, axis)
    return labels if length else None


def _from_objects(labels: list[Any], axis: str) -> Labels:
    types = set(map(type, labels))
    if all(issubclass(kind, int | np.integer) for kind in types) and not types & _NOT_NUMBERS:
        try:
            return np.array([int(label) for label in labels], np.int64)
        except OverflowError:
            raise ValueError(f"a {axis} label does not fit in int64: use strings") from None
    if not all(issubclass(kind, str) for kind in types):
        names = " and ".join(sorted(kind.__name__ for kind in types))
        raise TypeError(f"{axis} labels must be all integers or all strings, not {names}")
    if any(len(label.encode()) > _LONGEST_LABEL_BYTES for label in labels):
        raise ValueError(f"a {axis} label is longer than {_LONGEST_LABEL_BYTES} bytes")
    return np.array(labels, object)


def _require_unique(labels: Labels, axis: str) -> None:
    if labels.dtype == np.int64:
        ordered = np.sort(labels)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]][:1].tolist()
    else:
        repeated = [label for label, count in Counter(labels).most_common(1) if count > 1]
    if repeated:
        raise ValueError(f"{axis} labels must be unique, but {repeated[0]!r} is repeated")
