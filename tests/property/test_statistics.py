"""Order statistics, `any`, `all`, `cov` and `corr` against NumPy and pandas."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pytest

from tests.property.operands import TAME, WILD, Checker, Operand, draw, draw_mask, operands
from tests.property.reference import quantile

Rng = np.random.Generator
QUANTILES = [0.875, 0, 0.37, 1, 0.25, 0.25]


def tolerance_of(a: Operand) -> float:
    return 1e-5 if a.values.dtype == np.float32 else 1e-12


def reduced(a: Operand, chosen: np.ndarray, axis: int | None, *functions: Callable) -> Operand:
    """A cell for each lane and function."""
    if axis is None:
        lanes, labels = [a.values[chosen]], None
    else:
        upright = a.along(axis)
        pairs = zip(upright.values.T, Operand(chosen).along(axis).values.T, strict=True)
        lanes, labels = [lane[takes_part] for lane, takes_part in pairs], upright.cols
    cells = [[function(lane.astype(float)) for lane in lanes] for function in functions]
    return Operand(np.array(cells, a.values.dtype), cols=labels).along(axis)


@pytest.mark.parametrize(
    ("call", "functions"),
    [
        ("any($A", [np.any]),
        ("all($A", [np.all]),
        ("median($A", [partial(quantile, q=0.5)]),
        ("quantile($A, 0.37", [partial(quantile, q=0.37)]),
        (f"quantile($A, [{QUANTILES}]", [partial(quantile, q=q) for q in QUANTILES]),
    ],
    ids=["any", "all", "median", "quantile", "quantiles"],
)
def test_reduction(agree: Checker, rng: Rng, call: str, functions: list[Callable]) -> None:
    for a, axis in itertools.product(operands(rng, TAME, WILD), (None, 0, 1)):
        mask, chosen = draw_mask(rng, a)
        expected = reduced(a, chosen, axis, *functions)
        text = f"{call}, axis => $axis, mask => $mask)"
        agree(text, expected, tolerance_of(a), A=a, axis=axis, mask=mask)


def ordered(name: str, a: Operand, descending: bool) -> Operand:
    """Within each column."""
    if name == "ranks":
        ranks = pd.DataFrame(a.values, dtype=float).rank(ascending=not descending)
        return Operand(ranks.to_numpy(float), None, a.rows, a.cols)
    order = np.argsort(-a.values if descending else a.values, axis=0, kind="stable")
    if name == "argsort":
        return Operand(order.astype(float), cols=a.cols)
    moved = [a.rows[n] for n in order[:, 0]] if order.shape[1] == 1 else None
    return Operand(np.take_along_axis(a.values, order, 0), None, moved, a.cols)


@pytest.mark.parametrize("name", ["sort", "argsort", "ranks"])
def test_ordering(agree: Checker, rng: Rng, name: str) -> None:
    for a, axis in itertools.product(operands(rng, TAME, WILD), (0, 1)):
        mask, chosen = draw_mask(rng, a)
        descending = rng.random() < 0.5
        known = Operand(np.where(chosen, a.values, np.nan), None, a.rows, a.cols).along(axis)
        is_implied = known.values.shape[1] == 1 and len(known.values) > 1
        agree(
            f"{name}($A, axis => $axis, mask => $mask, descending => $descending)",
            ordered(name, known, descending).along(axis),
            A=a,
            axis=None if is_implied else axis,
            mask=mask,
            descending=descending,
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_lanes_of_every_magnitude(agree: Checker, rng: Rng, dtype: type) -> None:
    """A sort that goes by the bits of its keys meets all of them."""
    bits = np.frombuffer(rng.bytes(2 * 700 * np.dtype(dtype).itemsize), dtype).reshape(700, 2)
    a = Operand(np.where(np.isnan(bits), np.copysign(np.nan, bits), bits))
    for name, axis in itertools.product(["sort", "argsort", "ranks"], (0, 1)):
        expected = ordered(name, a, descending=False).along(axis)
        agree(f"{name}($A, {axis})", expected, A=a.along(axis))


def pairwise(name: str, cells: np.ndarray) -> np.ndarray:
    """Between the columns, without the rows where either is NaN."""
    # A row of NaN makes pandas go pair by pair, which gives NaN for too few rows and no warning.
    frame = pd.DataFrame(np.vstack([cells, np.full(cells.shape[1], np.nan)]))
    return getattr(frame, name)().to_numpy()


@pytest.mark.parametrize("name", ["cov", "corr"])
def test_pairs_within_one_matrix(agree: Checker, rng: Rng, name: str) -> None:
    for a, axis in itertools.product(operands(rng, TAME), (0, 1)):
        mask, chosen = draw_mask(rng, a)
        known = Operand(np.where(chosen, a.values, np.nan), None, a.rows, a.cols).along(axis)
        cells = pairwise(name, known.values).astype(a.values.dtype)
        agree(
            f"{name}($A, axis => $axis, mask => $mask)",
            Operand(cells, None, known.cols, known.cols),
            10 * tolerance_of(a),
            A=a,
            axis=axis or None,
            mask=mask,
        )


@pytest.mark.parametrize("name", ["cov", "corr"])
def test_pairs_between_two_matrices(agree: Checker, rng: Rng, name: str) -> None:
    kinds, types = (False, True), (np.float32, np.float64)
    for axis, a_sparse, b_sparse, b_type in itertools.product((0, 1), kinds, kinds, types):
        a = draw(rng, (21, 9), a_sparse, TAME, np.float32)
        b = draw(rng, (21, 5), b_sparse, TAME, b_type)
        b.rows = a.rows
        cells = pairwise(name, np.hstack([a.values, b.values]))[:9, 9:].astype(b_type)
        agree(
            f"{name}($A, $B, axis => {axis})",
            Operand(cells, None, a.cols, b.cols),
            10 * tolerance_of(b),
            A=a.along(axis),
            B=b.along(axis),
        )


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ["cov", "corr"])
def test_a_huge_mean_beside_the_spread(agree: Checker, rng: Rng, name: str, sparse: bool) -> None:
    """Squares near 1e18 are 128 apart. The last two columns are mostly 0."""
    means = np.array([1e9, -1e9, 1e9, 0, 0])
    stored = rng.random((200, 5)) < [1, 1, 1, 0.2, 0.2]
    a = Operand(means + rng.normal(size=(200, 5)) * stored, stored if sparse else None)
    centred = a.values - means
    expected = pairwise(name, centred)
    agree(f"{name}($A)", Operand(expected), 1e-6, A=a)
    agree(f"{name}($A.T, $A.T[:2, :], axis => 1)", Operand(expected[:, :2]), 1e-6, A=a)
    mask = rng.random((200, 5)) < 0.7
    expected = pairwise(name, np.where(mask, centred, np.nan))
    agree(f"{name}($A, mask => $mask)", Operand(expected), 1e-6, A=a, mask=mask)


def test_corr_stays_within_one(agree: Checker, rng: Rng) -> None:
    x = rng.normal(size=(50, 1)) * rng.normal(size=30) + rng.normal(size=30)
    signs = np.sign(np.corrcoef(x.T))
    for a in x, x.astype(np.float32):
        agree("corr($A)", Operand(signs.astype(a.dtype)), 1e-3, A=a)
        agree("max(abs(corr($A))) <= 1", Operand(np.ones((1, 1))), A=a)
