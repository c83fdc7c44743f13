"""Matrices on the server, and arithmetic on them that waits until its result is wanted."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, cast

import numpy as np
import numpy.typing as npt
import scipy.sparse

from cuboiddb import _indexing, _preview
from cuboiddb._arrays import Array, ndim, require_exact
from cuboiddb._download import Results
from cuboiddb._expression import Node, Program, Role, call, named, parameter, text
from cuboiddb._matrix import Matrix, require_one_cell
from cuboiddb._numpy_functions import MASK_UFUNCS, SPECIAL_UFUNCS, UFUNCS, apply_function, clip
from cuboiddb._parameters import as_scalar
from cuboiddb._quoting import number_literal, quote_name
from cuboiddb._table import Plan, Table
from cuboiddb._upload import as_source

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_REPR = 200


class Executor(Protocol):
    """What a handle needs of its `Connection`."""

    def execute(self, script: str, /, **parameters: object) -> list[Table | Matrix]: ...

    def query(self, script: str, /, **parameters: object) -> Table | Matrix: ...

    def matrix(self, data: Any) -> "Handle": ...

    def call(self, function: str, /, *arguments: object) -> "Handle": ...

    def _run(
        self, text: str, parameters: Mapping[str, object], corner_size: int = 0, quiet: bool = False
    ) -> Results: ...


def as_node(connection: Executor, value: object) -> Node:
    """A number becomes a literal, from which the server can see that `V > 0` is sparse."""
    if isinstance(value, Handle):
        if value.connection is not connection:
            raise ValueError("a handle can be used only on the connection that made it")
        return value._node
    if value is None:
        return text("NULL")
    if (number := as_scalar(value)) is not None:
        if isinstance(number, int):
            require_exact(number, "the expression")
        return text(number_literal(float(number)))
    return parameter(value if isinstance(value, str) else as_source(value))


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[["Handle", Any], "Handle"]:
    def apply(self: "Handle", other: Any) -> "Handle":
        if not _is_operand(other):
            return NotImplemented  # type: ignore[no-any-return]
        return self._apply(ufunc, *((other, self) if reflected else (self, other)))

    return apply


def _is_operand(value: object) -> bool:
    is_array = hasattr(value, "__array__") or scipy.sparse.issparse(value)
    return is_array or isinstance(value, list | tuple) or as_scalar(value) is not None


class Handle:
    """A matrix on the server, or an expression of such matrices. It always has two dimensions.

    Operators and most methods only build a larger expression. One statement computes it, anew
    each time, when cells are asked for. Names and arrays in it are read then, and not before.
    """

    ndim = 2
    __pandas_priority__ = 5000

    def __init__(self, connection: Executor, node: Node) -> None:
        self.connection = connection
        self._node = node

    # Computing

    def fetch(self) -> Matrix:
        """The cells and the labels."""
        result = self._select()
        return Matrix(np.array([[result.item()]])) if isinstance(result, Table) else result

    def to_numpy(self) -> npt.NDArray[Any]:
        """All cells, absent ones as 0."""
        return self.fetch().to_numpy()

    def to_scipy(self) -> scipy.sparse.csr_array:
        """The stored cells of a sparse matrix, or the non-zero cells of a dense one."""
        return self.fetch().to_scipy()

    def to_pandas(self) -> "pd.DataFrame":
        """A frame with the labels. A sparse matrix gives sparse columns that are filled with 0."""
        return self.fetch().to_pandas()

    def item(self) -> float:
        """The only cell."""
        require_one_cell(self.shape)
        return self.fetch().item()

    def save(self, name: str) -> "Handle":
        """Stores the result durably, in place of any matrix of that name."""
        return self._assign(f"CREATE OR REPLACE MATRIX {quote_name(name)} AS", name)

    def let(self, name: str) -> "Handle":
        """Keeps the result in a variable, until the connection closes."""
        return self._assign(f"LET {quote_name(name)} =", name)

    def explain(self, analyze: bool = False) -> Plan:
        """The plan. With `analyze` it is also run, and has measured figures."""
        program = Program(self._node)
        statement = f"EXPLAIN {'ANALYZE ' * analyze}{program.select()}"
        plan = self.connection.query(statement, **program.parameters)
        assert isinstance(plan, Plan)
        return plan

    # Asking the server

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self._numbers("nrow({})", "ncol({})")
        return int(rows), int(cols)

    @property
    def dtype(self) -> np.dtype[Any]:
        [epsilon] = self._numbers("epsilon({})")
        return np.dtype(np.float64 if epsilon == np.finfo(np.float64).eps else np.float32)

    @property
    def is_sparse(self) -> bool:
        return bool(*self._numbers("issparse({})"))

    @property
    def nnz(self) -> int:
        """How many cells a sparse matrix stores, or how many of a dense one are not 0."""
        [count] = self._numbers("nnz({})")
        return int(count)

    @property
    def sql(self) -> str:
        """The statement that computes it. Arrays and strings appear as parameters."""
        return Program(self._node).select()

    # Building expressions

    @property
    def T(self) -> "Handle":
        return Handle(self.connection, text(self._node, ".T", role=self._node.role))

    @property
    def loc(self) -> "_ByLabel":
        """Selects by labels, integers included: `V.loc[42, ["a", "b"]]`."""
        return _ByLabel(self)

    def __getitem__(self, key: Any) -> "Handle":
        node = _indexing.by_position(
            self._node, self._selectors(key), lambda axis: self.shape[axis], self._cells_of
        )
        return Handle(self.connection, node)

    def astype(self, dtype: npt.DTypeLike) -> "Handle":
        name = np.dtype(dtype).name
        if name not in ("float32", "float64"):
            raise TypeError(f"cells are float64 or float32, not {name}")
        return self._formula(f"CAST({{}} AS {name})", self)

    def round(self, decimals: int = 0) -> "Handle":
        return self._formula("round({}, {})", self, decimals)

    def clip(self, min: Any = None, max: Any = None) -> "Handle":
        return cast(Handle, clip(self, self, min, max))

    def reshape(self, *shape: Any) -> "Handle":
        """Row by row. One length may be -1, and a lone length gives a column."""
        lengths = shape[0] if len(shape) == 1 and ndim(shape[0]) == 1 else shape
        if len(lengths) not in (1, 2):
            raise ValueError(f"a matrix has two axes, not {len(lengths)}")
        return self._call("reshape", self, lengths[0], lengths[1] if len(lengths) == 2 else 1)

    def sum(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        """In this and the other reductions, only cells where `mask` is not 0 take part."""
        return self._reduce("sum", axis=axis, mask=mask)

    def mean(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("mean", axis=axis, mask=mask)

    def min(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("min", axis=axis, mask=mask)

    def max(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("max", axis=axis, mask=mask)

    def argmin(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("argmin", axis=axis, mask=mask)

    def argmax(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("argmax", axis=axis, mask=mask)

    def cumsum(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("cumsum", axis=axis, mask=mask)

    def var(self, axis: int | None = None, *, ddof: int = 0, mask: Any = None) -> "Handle":
        return self._reduce("var", axis=axis, mask=mask, ddof=ddof)

    def std(self, axis: int | None = None, *, ddof: int = 0, mask: Any = None) -> "Handle":
        return self._reduce("std", axis=axis, mask=mask, ddof=ddof)

    def norm(
        self, ord: float | str | None = None, axis: int | None = None, *, mask: Any = None
    ) -> "Handle":
        return self._reduce("norm", ord="inf" if ord == np.inf else ord, axis=axis, mask=mask)

    def any(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("any", axis=axis, mask=mask)._in_role(Role.MASK)

    def all(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("all", axis=axis, mask=mask)._in_role(Role.MASK)

    def median(self, axis: int | None = None, *, mask: Any = None) -> "Handle":
        return self._reduce("median", axis=axis, mask=mask)

    def quantile(self, q: Any, axis: int | None = None, *, mask: Any = None) -> "Handle":
        """A list `q` gives a row for each quantile along either axis, as in NumPy and pandas."""
        if ndim(q) != 1:
            return self._reduce("quantile", q=q, axis=axis, mask=mask)
        result = self.quantile(self.connection.matrix(q), axis, mask=mask)
        return result.T if axis in (1, -1) else result

    def argsort(
        self, axis: int | None = None, *, mask: Any = None, descending: bool = False
    ) -> "Handle":
        """It is stable, and can be a subscript. Only a vector can do without `axis`."""
        order = self._reduce("argsort", axis=axis, mask=mask, descending=descending)
        return order._in_role(Role.POSITIONS)

    def rank(
        self, axis: int | None = None, *, mask: Any = None, ascending: bool = True
    ) -> "Handle":
        """From 1, and the mean rank for ties. Only a vector can do without `axis`."""
        return self._reduce("ranks", axis=axis, mask=mask, descending=not ascending)

    def cov(
        self, other: Any = None, *, axis: int | None = None, ddof: int = 1, mask: Any = None
    ) -> "Handle":
        """Between its columns, as in pandas, or between those and the columns of `other`."""
        return self._reduce("cov", B=other, axis=axis, mask=mask, ddof=ddof)

    def corr(self, other: Any = None, *, axis: int | None = None, mask: Any = None) -> "Handle":
        """Pearson's, of the same pairs as `cov`."""
        return self._reduce("corr", B=other, axis=axis, mask=mask)

    __add__, __radd__ = _operator(np.add), _operator(np.add, reflected=True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, reflected=True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, reflected=True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, reflected=True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, reflected=True)
    __matmul__, __rmatmul__ = _operator(np.matmul), _operator(np.matmul, reflected=True)
    __and__, __rand__ = _operator(np.logical_and), _operator(np.logical_and, reflected=True)
    __or__, __ror__ = _operator(np.logical_or), _operator(np.logical_or, reflected=True)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)  # type: ignore[assignment]

    def __neg__(self) -> "Handle":
        return self._apply(np.negative, self)

    def __pos__(self) -> "Handle":
        return self

    def __abs__(self) -> "Handle":
        return self._apply(np.absolute, self)

    def __invert__(self) -> "Handle":
        return self._apply(np.logical_not, self)

    # Python's and NumPy's protocols

    def __float__(self) -> float:
        return self.item()

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __iter__(self) -> NoReturn:
        raise TypeError("a handle cannot be iterated: fetch its cells with to_numpy()")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a handle's cells are on the server, and so must be copied")
        return np.asarray(self.to_numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        is_known = ufunc in UFUNCS or ufunc in MASK_UFUNCS or ufunc.__name__ in SPECIAL_UFUNCS
        if not is_known or method != "__call__" or options or not all(map(_is_operand, operands)):
            return NotImplemented
        return self._apply(ufunc, *operands)

    def __array_function__(
        self, function: Any, types: Iterable[type], args: Iterable[Any], kwargs: dict[str, Any]
    ) -> Any:
        return apply_function(self, function, args, kwargs)

    def __repr__(self) -> str:
        """Does not ask the server, as `str` and the view in a notebook do."""
        program = Program(self._node)
        summary = " ".join(program.select().split()) if program.definitions else program.result
        return (
            f"<cuboiddb.Handle {summary[:_LONGEST_REPR]}{'...' * (len(summary) > _LONGEST_REPR)}>"
        )

    def __str__(self) -> str:
        return _preview.corners(self).to_text()

    def _repr_html_(self) -> str:
        return _preview.as_html(self)

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    @property
    def _is_named(self) -> bool:
        return self._node.name is not None

    def _fetch_corners(self, size: int) -> Results:
        program = Program(self._node)
        return self.connection._run(program.select(), program.parameters, size)

    def _fetch_spy(self, bins: int) -> Array:
        return self._call("spy", self, bins, bins).to_numpy()

    def _cells_of(self, node: Node) -> Array:
        return Handle(self.connection, node).to_numpy()

    def _in_role(self, role: Role) -> "Handle":
        return Handle(self.connection, text(*self._node.parts, role=role))

    def _selectors(self, key: Any) -> tuple[object, ...]:
        return tuple(
            as_node(self.connection, selector) if isinstance(selector, Handle) else selector
            for selector in (key if isinstance(key, tuple) else [key])
        )

    def _apply(self, ufunc: np.ufunc, *operands: Any) -> "Handle":
        if ufunc is np.matmul:
            if any(ndim(operand) == 0 for operand in operands):
                raise ValueError("@ needs two matrices; * multiplies by a number")
            left, right = (self.connection.matrix(operand) for operand in operands)
            return self._formula(UFUNCS[ufunc], left.T if ndim(operands[0]) == 1 else left, right)
        if ufunc in MASK_UFUNCS:
            return self._formula(MASK_UFUNCS[ufunc], *operands)._in_role(Role.MASK)
        return self._formula(UFUNCS.get(ufunc) or SPECIAL_UFUNCS[ufunc.__name__], *operands)

    def _formula(self, formula: str, *operands: object) -> "Handle":
        first, *pieces = formula.split("{}")
        parts: list[str | Node] = [first]
        for operand, piece in zip(operands, pieces, strict=True):
            parts += [self._broadcast_operand(operand), piece]
        return Handle(self.connection, text(*parts))

    def _call(self, function: str, *arguments: object) -> "Handle":
        return self.connection.call(function, *arguments)

    def _broadcast_operand(self, operand: Any) -> Node:
        # NumPy would take it for a row, which is wrong beside the column that `A @ x` is here.
        if ndim(operand) == 1:
            raise ValueError(
                "a one-dimensional operand could be a row or a column: "
                "write v[None, :] or v[:, None], or for a Series to_frame()"
            )
        return as_node(self.connection, operand)

    def _reduce(self, function: str, **options: object) -> "Handle":
        given = {name: self._broadcast_operand(v) for name, v in options.items() if v is not None}
        return Handle(self.connection, call(function, self._node, **given))

    def _select(self, *items: str) -> Table | Matrix:
        program = Program(self._node)
        return self.connection.query(program.select(*items), **program.parameters)

    def _numbers(self, *items: str) -> list[float]:
        return [float(number) for number in self._select(*items).to_numpy()[0]]

    def _assign(self, start: str, name: str) -> "Handle":
        program = Program(self._node)
        self.connection.execute(program.assign(start), **program.parameters)
        return Handle(self.connection, named(name))


class _ByLabel:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def __getitem__(self, key: Any) -> Handle:
        handle = self._handle
        node = _indexing.by_label(handle._node, handle._selectors(key), handle._cells_of)
        return Handle(handle.connection, node)
