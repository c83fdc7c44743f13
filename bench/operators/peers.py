"""Evaluates the peers' expressions, each on its own library's copy of the operands."""

import importlib
import importlib.util
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from bench.measure import CORES
from bench.operators import recipes
from bench.operators.answers import Digest
from bench.operators.interfaces import Interface
from bench.operators.operands import NAMES, Operands, words_of

# Imported when an expression first names them, since some take seconds.
MODULES = {
    "distance": "scipy.spatial.distance",
    "gb": "graphblas",
    "la": "scipy.linalg",
    "pd": "pandas",
    "special": "scipy.special",
    "stats": "scipy.stats",
}
# gA is A in GraphBLAS, and tA a DuckDB database with its cells.
LIBRARIES = {
    "GraphBLAS": r"\bg[A-Za-z]\b",
    "DuckDB": r"\btA\b",
    "pandas": r"\bpd\.|^L\b",
    "SciPy": r"\b(sp|la|special|stats)\.|^logdet",
}
SELECTOR_TYPES = {"i": np.intp, "j": np.intp, "I": np.bool_, "J": np.bool_}


def library_of(code: str, kind: str) -> str:
    named = (name for name, sign in LIBRARIES.items() if re.search(sign, code))
    return next(named, "NumPy" if kind == "dense" else "SciPy")


def is_installed(code: str) -> bool:
    """The tests' environment has neither GraphBLAS nor DuckDB."""
    return importlib.util.find_spec(library_of(code, "dense").lower()) is not None


class Peers:
    def __init__(self, operands: Operands, source: Interface, folder: Path) -> None:
        self._operands, self._source, self._folder = operands, source, folder
        self._names: dict[str, Any] = vars(recipes) | operands.numbers
        # GraphBLAS has fast kernels only for a number of the matrix's own type.
        self._names["real"] = np.dtype(operands.variant.type).type

    def prepare(self, code: str) -> Callable[[], Any]:
        """A call that computes the expression. Its operands are converted now."""
        for word in words_of(code):
            self._resolve(word)
        compute: Callable[[], Any] = eval(f"lambda: {code}", self._names)
        return partial(_finished, compute) if library_of(code, "") == "GraphBLAS" else compute

    def digest(self, result: Any, compared: str) -> Digest:
        return Digest.of_matrix(eval(compared, {"np": np, "R": _from_graphblas(result)}))

    def _resolve(self, word: str) -> Any:
        if word not in self._names and (value := self._make(word)) is not None:
            self._names[word] = value
        return self._names.get(word)

    def _make(self, word: str) -> Any:
        if word in MODULES:
            return importlib.import_module(MODULES[word])
        if word in "LK":
            return self._frame(word)
        if word in NAMES:
            return self._fetch(word)
        if word[0] == "g" and word[1:] in NAMES:
            return _to_graphblas(self._resolve("gb"), self._resolve(word[1:]))
        return _to_duckdb(self._resolve("A")) if word == "tA" else None

    def _fetch(self, name: str) -> Any:
        self._source.provide(self._operands, name)
        is_sparse = self._source.row(f"SELECT issparse({name});")[0]
        path = self._folder / f"operand.{'npz' if is_sparse else 'npy'}"
        self._source.execute(f"COPY {name} TO '{path}';")
        if is_sparse:
            return scipy.sparse.csr_array(scipy.sparse.load_npz(path))
        matrix = np.load(path)
        matrix = matrix[:, 0] if matrix.shape[1] == 1 else matrix
        return matrix.astype(SELECTOR_TYPES.get(name, matrix.dtype), copy=False)

    def _frame(self, name: str) -> Any:
        if name == "L":
            labels = map(self._operands.labels, (0, 1))
            return self._resolve("pd").DataFrame(self._resolve("A"), *labels)
        rows = self._operands.shape[0]
        return self._resolve("L").iloc[(np.arange(rows) * 1000003 + 1) % rows, :1]


def _finished(compute: Callable[[], Any]) -> Any:
    """GraphBLAS puts work off. Counting the cells forces all but the sorting of rows."""
    result = compute()
    result = result.new() if hasattr(result, "new") else result
    getattr(result, "nvals", None)
    return result


def _to_graphblas(graphblas: Any, operand: Any) -> Any:
    if scipy.sparse.issparse(operand):
        return graphblas.io.from_scipy_sparse(operand)
    return (graphblas.Vector if operand.ndim == 1 else graphblas.Matrix).from_dense(operand)


def _from_graphblas(result: Any) -> Any:
    if not type(result).__module__.startswith("graphblas"):
        return result
    if result.ndim == 0:
        return result.value
    if result.ndim == 1 or 2 * result.nvals > result.nrows * result.ncols:
        return result.to_dense(0)
    return importlib.import_module("graphblas").io.to_scipy_sparse(result)


def _to_duckdb(matrix: Any) -> Any:
    database = importlib.import_module("duckdb").connect(config={"threads": CORES})
    columns = {"row": recipes.rows_of(matrix), "col": matrix.indices, "value": matrix.data}
    database.register("arrays", columns)
    database.execute("CREATE TABLE cells AS FROM arrays")
    return database
