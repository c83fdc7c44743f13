"""Estimators with scikit-learn's interface, which compute on a Cuboid server."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from importlib import resources
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import scipy.sparse

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_array, check_random_state, check_scalar
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError as error:
    raise ImportError("cuboiddb.sklearn needs scikit-learn 1.6 or later") from error

from cuboiddb._arrays import as_array, require_all_exact
from cuboiddb._connection import Connection, connect
from cuboiddb._expression import TEMPORARY, Program
from cuboiddb._handle import Handle
from cuboiddb._matrix import Matrix
from cuboiddb._table import Table

__all__ = ["NMF"]

_Array = npt.NDArray[Any]

_INITS = None, "random", "nndsvd", "nndsvda", "custom"
_SOLVERS = "mu", "cd"
_LOSSES = {"frobenius": "frobenius", 2: "frobenius", "kullback-leibler": "kl", 1: "kl"}
_FLOATS = [np.float64, np.float32]

_shared: Connection | None = None
_shared_lock = threading.Lock()


def _shared_connection() -> Connection:
    """To the private server that estimators use unless they are given a connection."""
    global _shared
    with _shared_lock:
        if _shared is None or _shared.closed:
            _shared = connect(on_notice=None)
        return _shared


def _screened(data: Any) -> Any:
    """`data`, unless scikit-learn would round its integers, or never finish taking it apart."""
    if not scipy.sparse.issparse(data):
        require_all_exact(as_array(data))
    elif data.dtype.kind in "iu":
        require_all_exact(data.tocoo(copy=False).data)
    return data


def _run_nmf(X: Handle, **parameters: object) -> list[Table | Matrix]:
    """Runs _nmf.sql as one statement, which leaves the connection's variables as they were."""
    body = resources.files("cuboiddb").joinpath("_nmf.sql").read_text(encoding="utf-8")
    body = re.sub(r"(?<![\w$])_(?=\w)", TEMPORARY, re.sub(r"--.*", "", body))
    program = Program(X._node)
    variables = sorted(set(re.findall(rf"{TEMPORARY}\w+", body)))
    cleanup = "".join(f"LET {name} = NULL;" for name in variables)
    load = program.assign(f"LET {TEMPORARY}X =")
    script = f"IF TRUE THEN {load};{body}{cleanup} END IF"
    # The library's notices would count its iterations from 0 at every call.
    return X.connection._run(script, {**program.parameters, **parameters}, quiet=True).items


class NMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Non-negative W and H with `W @ H` close to X, like scikit-learn's `NMF(solver="mu")`.

    The parameters and the fitted attributes mean what they mean there. `init` may be None,
    "random", "nndsvd", "nndsvda" or "custom", and `beta_loss` "frobenius" or "kullback-leibler".
    `solver="cd"` is the library's `nmf`, which is much faster and takes other steps than theirs.

    X may also be a `Handle`, whose cells then stay on its server. Other data goes to `connection`,
    which is a `Connection` or an address, or by default to a private server. A pickle keeps an
    address, but not a `Connection`.
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "mu",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: int | np.random.RandomState | None = None,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        connection: Connection | str | None = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.connection = connection

    def fit(self, X: Any, y: object = None, W: Any = None, H: Any = None) -> Self:
        """Learns `components_`. With `init="custom"` it starts from W and H."""
        self._fit(X, W, H, wants_W=False)
        return self

    def fit_transform(self, X: Any, y: object = None, W: Any = None, H: Any = None) -> _Array:
        """Like `fit`, and gives W."""
        return self._fit(X, W, H, wants_W=True)[0]

    def transform(self, X: Any) -> _Array:
        """The W that suits X, with `components_` fixed."""
        check_is_fitted(self)
        with self._on_server(X, reset=False) as handle:
            start = {"init": "transform", "rank": self.n_components_, "H": self.components_}
            [W], _, _ = self._iterate(handle, wants_W=True, **start)
        return W

    def inverse_transform(self, X: Any) -> _Array:
        """`X @ components_`, for an X that `transform` gave."""
        check_is_fitted(self)
        X = check_array(_screened(X), accept_sparse=True, dtype=_FLOATS)
        product: _Array = X @ self.components_
        return product

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if isinstance(state["connection"], Connection):
            state["connection"] = None
        return state

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit(self, X: Any, W: Any, H: Any, wants_W: bool) -> list[_Array]:
        self._check_parameters()
        with self._on_server(X, reset=True) as handle:
            start = self._start(handle.shape, W, H)
            factors, self.n_iter_, self.reconstruction_err_ = self._iterate(
                handle, wants_W=wants_W, **start
            )
        self.components_ = factors[-1]
        self.n_components_ = len(self.components_)
        return factors

    def _check_parameters(self) -> None:
        if self.init not in _INITS:
            raise ValueError(f"init must be one of {_INITS}, not {self.init!r}")
        if self.solver not in _SOLVERS:
            raise ValueError(f"solver must be one of {_SOLVERS}, not {self.solver!r}")
        if self.beta_loss not in _LOSSES:
            raise ValueError(f"beta_loss must be one of {list(_LOSSES)}, not {self.beta_loss!r}")
        if self.n_components not in ("auto", None):
            check_scalar(self.n_components, "n_components", Integral, min_val=1)
        if self.alpha_H != "same":
            check_scalar(self.alpha_H, "alpha_H", Real, min_val=0)
        check_scalar(self.alpha_W, "alpha_W", Real, min_val=0)
        check_scalar(self.l1_ratio, "l1_ratio", Real, min_val=0, max_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)

    @contextlib.contextmanager
    def _on_server(self, X: Any, reset: bool) -> Iterator[Handle]:
        if isinstance(X, Handle):
            self._check_columns(X, reset)
            yield X
            return
        X = validate_data(
            self, _screened(X), accept_sparse=("csr", "csc"), dtype=_FLOATS, reset=reset
        )
        check_non_negative(X, "NMF (input X)")
        if isinstance(self.connection, str):
            with connect(self.connection, on_notice=None) as connection:
                yield connection.matrix(X)
        else:
            yield (self.connection or _shared_connection()).matrix(X)

    def _check_columns(self, X: Handle, reset: bool) -> None:
        """As `validate_data` does for a frame, whose columns count as names if they are strings."""
        heading = X[:0].fetch()
        features, labels = heading.shape[1], heading.col_labels
        names = labels if labels is not None and labels.dtype == object else None
        if reset:
            self.n_features_in_ = features
            self.__dict__.pop("feature_names_in_", None)
            if names is not None:
                self.feature_names_in_ = names
        elif features != self.n_features_in_:
            raise ValueError(
                f"X has {features} features, but NMF is expecting {self.n_features_in_} features"
            )
        elif names is not None and (names != getattr(self, "feature_names_in_", names)).any():
            raise ValueError(
                "X's column labels must be the feature names that fit saw, in the same order: "
                "select them with X.loc[:, model.feature_names_in_]"
            )

    def _start(self, shape: tuple[int, int], W: Any, H: Any) -> dict[str, Any]:
        samples, features = shape
        rank: Any = features if self.n_components in ("auto", None) else self.n_components
        if self.init == "custom":
            if W is None or H is None:
                raise ValueError("init='custom' needs both W and H")
            W, H = (check_array(_screened(factor), ensure_non_negative=True) for factor in (W, H))
            rank = len(H) if self.n_components == "auto" else rank
            if (W.shape, H.shape) != ((samples, rank), (rank, features)):
                raise ValueError(f"W {W.shape} and H {H.shape} do not fit X {shape} at rank {rank}")
            return {"init": "custom", "rank": rank, "W": W, "H": H}
        if W is not None or H is not None:
            warnings.warn("W and H are ignored unless init='custom'", RuntimeWarning, stacklevel=4)
        usual = "nndsvda" if rank <= min(shape) else "random"
        init = self.init or ("library" if self.solver == "cd" else usual)
        if init.startswith("nndsvd") and rank > min(shape):
            raise ValueError(f"init={init!r} needs n_components <= min(n_samples, n_features)")
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        return {"init": init, "rank": rank, "seed": seed}

    def _iterate(self, X: Handle, **start: Any) -> tuple[list[_Array], int, float]:
        """The factors that the script shows, how many iterations it made, and its error."""
        samples, features = X.shape
        alpha_H = self.alpha_W if isinstance(self.alpha_H, str) else self.alpha_H
        penalties = np.array([[features * self.alpha_W, samples * alpha_H]], dtype=np.float64)
        *factors, summary = _run_nmf(
            X,
            **start,
            iterations=self.max_iter,
            tolerance=self.tol,
            solver=self.solver,
            loss=_LOSSES[self.beta_loss],
            epsilon=np.finfo(np.float32).eps,
            l1=penalties * self.l1_ratio,
            l2=penalties * (1 - self.l1_ratio),
        )
        [[iterations, error]] = summary.to_numpy()
        if iterations == self.max_iter and self.tol > 0:
            message = f"NMF stopped at max_iter={self.max_iter}: raise it to improve convergence"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return [factor.to_numpy() for factor in factors], int(iterations), float(error)
