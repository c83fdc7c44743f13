"""Functions that move cells without changing them, against NumPy's indexing."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pytest

from tests.property.operands import WILD, Checker, Operand, operands

Rng = np.random.Generator
AXES = "rows", "cols"


def moved(a: Operand, move: Callable[[np.ndarray], np.ndarray]) -> Operand:
    return Operand(move(a.values), None if a.stored is None else move(a.stored), a.rows, a.cols)


def taken(a: Operand, axis: int, positions: np.ndarray) -> Operand:
    upright = a.along(axis)
    labels = [upright.rows[n] for n in positions]
    result = moved(upright, lambda cells: cells[positions])
    return replace(result, rows=labels if len(set(labels)) == len(labels) else None).along(axis)


def draw_positions(rng: Rng, length: int) -> list[np.ndarray]:
    """A permutation, an ascending part, a reversed one, many repeats, and one position only."""
    part = np.flatnonzero(rng.random(length) < 0.5)
    repeats = rng.integers(-length, length, 3 * length) if length else part
    return [rng.permutation(length), part, part[::-1] - length, repeats, repeats[:1].repeat(9)]


def test_take(agree: Checker, rng: Rng) -> None:
    for a in operands(rng, WILD):
        lists = [draw_positions(rng, length) for length in a.values.shape]
        for axis in 0, 1:
            for positions in lists[axis]:
                expected = taken(a, axis, positions)
                agree(f"take($A, {AXES[axis]} => $at)", expected, A=a, at=positions)
        rows, cols = lists[0][3], lists[1][0]
        expected = taken(taken(a, 0, rows), 1, cols)
        agree("take($A, $rows, $cols)", expected, A=a, rows=rows, cols=cols)
        agree("take($A.T, $cols, $rows)", expected.T, A=a, rows=rows, cols=cols)


def test_keep(agree: Checker, rng: Rng) -> None:
    for a, share in itertools.product(operands(rng, WILD), (0, 0.5, 0.9)):
        rows, cols = (
            np.where(rng.random(n) < share, rng.choice([1, -0.5, np.nan], n), 0)
            for n in a.values.shape
        )
        by_rows, by_cols = taken(a, 0, np.flatnonzero(rows)), taken(a, 1, np.flatnonzero(cols))
        agree("keep($A, rows => $rows)", by_rows, A=a, rows=rows)
        agree("keep($A, cols => sparse($cols).T)", by_cols, A=a, cols=cols)
        both = taken(by_rows, 1, np.flatnonzero(cols))
        agree("keep($A, $rows, $cols)", both, A=a, rows=rows, cols=cols)


@pytest.mark.parametrize("fill", [0, -7, np.nan])
def test_align(agree: Checker, rng: Rng, fill: float) -> None:
    for a, axis in itertools.product(operands(rng, WILD), (0, 1)):
        upright = a.along(axis)
        length, width = upright.values.shape
        if length == 0:
            continue
        strangers = [f"new{n}" if axis == 0 else 10 * n + 1 for n in range(5)]
        widened = Operand(
            np.vstack([upright.values, np.full((5, width), fill, a.values.dtype)]),
            None
            if a.stored is None
            else np.vstack([upright.stored, np.full((5, width), fill != 0)]),
            upright.rows + strangers,
            upright.cols,
        )
        shared = rng.permutation(length)[: 1 + 2 * length // 3]
        expected = taken(widened, 0, rng.permutation([*shared, *range(length, length + 5)]))
        model = Operand(np.ones((len(expected.rows), 1)), rows=expected.rows).along(axis)
        text = f"align($A, {AXES[axis]} => $model, fill => $fill)"
        agree(text, expected.along(axis), A=a, model=model, fill=fill)


def test_lists_as_subscripts(agree: Checker, rng: Rng) -> None:
    for a in operands(rng, WILD):
        if a.values.size == 0:
            continue
        rows, cols = (rng.integers(-length, length, 4) for length in a.values.shape)
        names = ", ".join(repr(a.rows[n]) for n in rows)
        ids = ", ".join(f"LABEL {a.cols[n]}" for n in cols)
        agree(f"$A[[{names}], :]", taken(a, 0, rows), A=a)
        agree(f"$A[:, [{ids}]]", taken(a, 1, cols), A=a)
        agree(f"$A[{rows.tolist()}, [{ids}]]", taken(taken(a, 0, rows), 1, cols), A=a)


@pytest.mark.parametrize("triangle", [np.tril, np.triu])
def test_triangles(agree: Checker, rng: Rng, triangle: Callable) -> None:
    for a, k in itertools.product(operands(rng, WILD), (None, 1, -5, 80, -80)):
        expected = moved(a, lambda cells, k=k: triangle(cells, k or 0))
        agree(f"{triangle.__name__}($A, $k)", expected, A=a, k=k)


def test_reshape(agree: Checker, rng: Rng) -> None:
    for a in operands(rng, WILD):
        m, n = a.values.shape
        shapes = [(m, n), (n, m), (1, -1), (-1, 1), *[(3, -1), (-1, 3)] * (m * n % 3 == 0)]
        for shape, (text, given) in zip(shapes, itertools.cycle([("$A", a), ("$A.T", a.T)])):
            expected = moved(a, lambda cells, shape=shape: cells.reshape(shape))
            expected = replace(expected, rows=None, cols=None)
            agree(f"reshape({text}, {shape[0]}, {shape[1]})", expected, A=given)
