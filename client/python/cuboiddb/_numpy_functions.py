"""NumPy's functions that work on handles. Each takes a `Builder` before NumPy's arguments."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np


class Builder(Protocol):
    """Makes expressions on one connection."""

    def _formula(self, formula: str, *operands: object) -> object: ...

    def _call(self, function: str, *arguments: object) -> object: ...


# In these formulas each {} is an operand.
UFUNCS: dict[np.ufunc, str] = {
    np.add: "({} + {})",
    np.subtract: "({} - {})",
    np.multiply: "({} * {})",
    np.divide: "({} / {})",
    np.remainder: "({} % {})",
    np.power: "({} ^ {})",
    np.matmul: "({} @ {})",
    np.negative: "(-{})",
    np.positive: "(+{})",
    np.square: "({} ^ 2)",
    np.absolute: "abs({})",
    np.fabs: "abs({})",
    np.sign: "sign({})",
    np.sqrt: "sqrt({})",
    np.exp: "exp({})",
    np.expm1: "expm1({})",
    np.log: "log({})",
    np.log1p: "log1p({})",
    np.log2: "log2({})",
    np.log10: "log10({})",
    np.sin: "sin({})",
    np.cos: "cos({})",
    np.tanh: "tanh({})",
    np.floor: "floor({})",
    np.ceil: "ceil({})",
    np.rint: "round({})",
    np.maximum: "greatest({}, {})",
    np.minimum: "least({}, {})",
}
# SciPy's, by name: importing them would slow every program's start.
SPECIAL_UFUNCS = {"erf": "erf({})"}
MASK_UFUNCS: dict[np.ufunc, str] = {
    np.equal: "({} = {})",
    np.not_equal: "({} <> {})",
    np.less: "({} < {})",
    np.less_equal: "({} <= {})",
    np.greater: "({} > {})",
    np.greater_equal: "({} >= {})",
    np.logical_and: "({} AND {})",
    np.bitwise_and: "({} AND {})",
    np.logical_or: "({} OR {})",
    np.bitwise_or: "({} OR {})",
    np.logical_not: "(NOT {})",
    np.invert: "(NOT {})",
    np.isnan: "isnan({})",
    np.isfinite: "isfinite({})",
}


def _method(name: str) -> Callable[..., Any]:
    # `keepdims` changes nothing, since a result has two dimensions anyway.
    def call(_: Builder, a: object, *args: Any, keepdims: bool = True, **named: Any) -> Any:
        return getattr(a, name)(*args, **named)

    return call


def _stack(function: str) -> Callable[..., Any]:
    def call(builder: Builder, parts: Iterable[object]) -> object:
        parts = list(parts)
        return builder._formula(f"{function}({', '.join(['{}'] * len(parts))})", *parts)

    return call


def clip(
    builder: Builder,
    a: object,
    a_min: object = None,
    a_max: object = None,
    *,
    min: object = None,
    max: object = None,
) -> object:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if low is not None:
        a = builder._formula("greatest({}, {})", a, low)
    return a if high is None else builder._formula("least({}, {})", a, high)


def _where(builder: Builder, condition: object, x: object, y: object) -> object:
    return builder._formula("(CASE WHEN {} THEN {} ELSE {} END)", condition, x, y)


def _quantile(builder: Builder, a: object, *args: Any, method: str = "linear", **named: Any) -> Any:
    if method != "linear":
        raise ValueError(f"a handle's quantiles are 'linear', not {method!r}")
    return _method("quantile")(builder, a, *args, **named)


def _percentile(builder: Builder, a: object, q: Any, *args: Any, **named: Any) -> Any:
    return _quantile(builder, a, np.divide(q, 100), *args, **named)


def _ordering(order: Callable[[Builder, Any, int, bool], object]) -> Callable[..., Any]:
    # The order is always stable, which suits every `kind`.
    def call(
        builder: Builder,
        a: Any,
        axis: int | None = -1,
        kind: str | None = None,
        *,
        stable: bool | None = None,
        descending: bool | None = None,
    ) -> object:
        if axis is None:
            a, axis = a.reshape(-1), 0
        return order(builder, a, axis, bool(descending))

    return call


def _sort(builder: Builder, a: Any, axis: int, descending: bool) -> object:
    return builder._formula("sort({}, axis => {}, descending => {})", a, axis, descending)


def _argsort(_: Builder, a: Any, axis: int, descending: bool) -> object:
    return a.argsort(axis, descending=descending)


def _variables(builder: Builder, x: object, y: object, rowvar: bool) -> Any:
    """To NumPy `y` holds more variables, and not those to pair with the ones of `x`."""
    return x if y is None else _stack("vstack" if rowvar else "hstack")(builder, [x, y])


def _cov(
    builder: Builder,
    m: object,
    y: object = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Any:
    ddof = int(not bias) if ddof is None else ddof
    return _variables(builder, m, y, rowvar).cov(axis=int(rowvar), ddof=ddof)


def _corrcoef(builder: Builder, x: object, y: object = None, rowvar: bool = True) -> Any:
    return _variables(builder, x, y, rowvar).corr(axis=int(rowvar))


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.sum: _method("sum"),
    np.mean: _method("mean"),
    np.min: _method("min"),
    np.amin: _method("min"),
    np.max: _method("max"),
    np.amax: _method("max"),
    np.var: _method("var"),
    np.std: _method("std"),
    np.argmin: _method("argmin"),
    np.argmax: _method("argmax"),
    np.cumsum: _method("cumsum"),
    np.any: _method("any"),
    np.all: _method("all"),
    np.median: _method("median"),
    np.quantile: _quantile,
    np.percentile: _percentile,
    np.sort: _ordering(_sort),
    np.argsort: _ordering(_argsort),
    np.cov: _cov,
    np.corrcoef: _corrcoef,
    np.round: _method("round"),
    np.linalg.norm: _method("norm"),
    np.shape: lambda _, a: a.shape,
    np.ndim: lambda _, a: a.ndim,
    np.transpose: lambda _, a: a.T,
    np.reshape: lambda _, a, shape: a.reshape(shape),
    np.tril: lambda builder, m, k=0: builder._call("tril", m, k),
    np.triu: lambda builder, m, k=0: builder._call("triu", m, k),
    np.hstack: _stack("hstack"),
    np.vstack: _stack("vstack"),
    np.clip: clip,
    np.where: _where,
    np.trace: lambda builder, a: builder._call("trace", a),
    np.linalg.inv: lambda builder, a: builder._call("inv", a),
    np.linalg.pinv: lambda builder, a, rcond=None: builder._call("pinv", a, rcond),
    np.linalg.cholesky: lambda builder, a: builder._call("cholesky", a),
    np.linalg.solve: lambda builder, a, b: builder._call("solve", a, b),
}


def apply_function(
    builder: Builder, function: Callable[..., Any], args: Iterable[Any], kwargs: dict[str, Any]
) -> Any:
    if function not in _FUNCTIONS:
        return NotImplemented
    return _FUNCTIONS[function](builder, *args, **kwargs)
