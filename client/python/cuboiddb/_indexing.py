"""Python's subscripts as CuboidQL's."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cuboiddb._arrays import Array, as_array, ndim
from cuboiddb._expression import Node, Role, call, parameter, text
from cuboiddb._upload import as_source

_ALL = slice(None)
_AXES = "rows", "cols"


def by_position(
    matrix: Node,
    key: tuple[object, ...],
    length: Callable[[int], int],
    fetch: Callable[[Node], Array],
) -> Node:
    """Strings are labels all the same. `key` may hold nodes that have a role.

    `length` asks the server for that of an axis, and `fetch` for a node's cells.
    """
    selectors = _one_for_each_axis(key)
    if all(map(_is_paired_by_numpy, selectors)):
        raise IndexError("to select rows and columns by two lists, write A[rows, :][:, cols]")
    role = matrix.role
    for axis, selector in enumerate(selectors):
        if _is_list_of_strings(selector):
            matrix = _by_labels(matrix, axis, list(selector), fetch)
        else:
            matrix = _select(matrix, axis, selector, length)
    return text(*matrix.parts, role=role) if role else matrix


def by_label(matrix: Node, key: tuple[object, ...], fetch: Callable[[Node], Array]) -> Node:
    """`key` may hold nodes, as masks. `fetch` asks the server for a node's cells."""
    for axis, selector in enumerate(_one_for_each_axis(key)):
        if isinstance(selector, slice):
            if selector != _ALL:
                raise IndexError("labels have no ranges: use a list, or positions")
        elif isinstance(selector, Node):
            if selector.role is Role.POSITIONS:
                raise IndexError("these are positions, not labels: leave out .loc")
            matrix = _by_handle(matrix, axis, selector)
        elif ndim(selector) == 0:
            matrix = _subscript(matrix, axis, _label(selector))
        elif len(selector) == 0 or as_array(selector).dtype == bool:
            matrix = _by_list(matrix, axis, selector)
        else:
            matrix = _by_labels(matrix, axis, list(selector), fetch)
    return matrix


def _by_labels(
    matrix: Node, axis: int, labels: list[object], fetch: Callable[[Node], Array]
) -> Node:
    """Looks the positions up now, so that `matrix` appears once and need not be computed whole."""

    def require(label: object) -> None:
        fetch(call("nrow", _subscript(matrix, axis, _label(label))))

    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    if len(places) == 1:
        selected = _subscript(matrix, axis, _label(labels[0]))
    else:
        wanted = parameter(as_source(np.ones(len(places)), row_labels=list(places)))
        upright = text(matrix, ".T") if axis else matrix
        numbered = call("label", call("arange", call("nrow", upright)), rows=upright)
        require(labels[0])  # `align` would not say why it finds none
        positions = fetch(call("align", numbered, rows=wanted, fill=text("(-1)"))).ravel()
        if positions.min() < 0:
            require(list(places)[positions.argmin()])
        taken = _by_list(matrix, axis, positions.astype(np.int64))
        # This keeps them all, but fails if the labels have moved since.
        selected = call("keep", taken, **{_AXES[axis]: wanted})
    if len(places) == len(labels):
        return selected
    return _by_list(selected, axis, [places[label] for label in labels])


def _one_for_each_axis(key: tuple[Any, ...]) -> list[Any]:
    if len(key) > 2 or any(selector is None for selector in key):
        raise IndexError("a matrix has exactly two axes")
    return [_ALL if selector is Ellipsis else selector for selector in (*key, _ALL, _ALL)[:2]]


def _is_list_of_strings(selector: Any) -> bool:
    if isinstance(selector, Node) or ndim(selector) != 1:
        return False
    items = as_array(selector)
    return items.size > 0 and isinstance(items[0], str)


def _is_paired_by_numpy(selector: Any) -> bool:
    """Two of these would select single cells there, and not rows and columns."""
    return isinstance(selector, Node) or (ndim(selector) > 0 and not _is_list_of_strings(selector))


def _subscript(matrix: Node, axis: int, selector: str | Node) -> Node:
    rows, cols = (selector, ":") if axis == 0 else (":", selector)
    return text(matrix, "[", rows, ", ", cols, "]")


def _integer(value: Any) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise IndexError(f"a {type(value).__name__} is neither a position nor a label")
    return operator.index(value)


def _label(label: object) -> str | Node:
    return parameter(label) if isinstance(label, str) else f"LABEL {_integer(label)}"


def _select(matrix: Node, axis: int, selector: Any, length: Callable[[int], int]) -> Node:
    if isinstance(selector, Node):
        return _by_handle(matrix, axis, selector)
    if isinstance(selector, slice):
        if selector.step not in (None, 1):
            return _by_list(matrix, axis, np.arange(*selector.indices(length(axis))))
        if selector == _ALL:
            return matrix
        bounds = selector.start, selector.stop
        return _subscript(matrix, axis, ":".join(map(_bound, bounds)))
    if isinstance(selector, str):
        return _subscript(matrix, axis, parameter(selector))
    if ndim(selector) == 0:
        return _subscript(matrix, axis, str(_integer(selector)))
    return _by_list(matrix, axis, selector)


def _bound(bound: object) -> str:
    # Python lets a bound be of any size.
    return "" if bound is None else str(max(-(2**62), min(_integer(bound), 2**62)))


def _by_handle(matrix: Node, axis: int, selector: Node) -> Node:
    if selector.role is None:
        raise IndexError("only a comparison or an argsort can select; else call take() or keep()")
    return call(selector.role.value, matrix, **{_AXES[axis]: selector})


def _by_list(matrix: Node, axis: int, given: Any) -> Node:
    selector = np.array(as_array(given))
    if selector.ndim != 1 or (selector.size and selector.dtype.kind not in "biu"):
        raise IndexError("a list must hold positions, booleans or string labels")
    if selector.dtype != bool:
        return call("take", matrix, **{_AXES[axis]: parameter(as_source(selector))})
    # A Series brings its labels, so that one in another order is refused.
    mask = as_source(given.copy() if hasattr(given, "iloc") else selector)
    return call("keep", matrix, **{_AXES[axis]: parameter(mask)})
