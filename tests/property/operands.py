"""Small labelled matrices with awkward cells, and a server that computes with them."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

import cuboiddb

SHAPES = (9, 13), (37, 18), (1, 11), (11, 1), (1, 1), (0, 3), (3, 0)
TAME = -3, -2, -1, -0.0, 0.5, 1, 1, 2, 3.25
WILD = *TAME, *TAME, np.nan, np.inf, np.inf, -np.inf


@dataclass
class Operand:
    """Also what a result is expected to be."""

    values: np.ndarray
    stored: np.ndarray | None = None  # of a sparse one
    rows: list | None = None
    cols: list | None = None

    @property
    def T(self) -> "Operand":
        stored = None if self.stored is None else self.stored.T
        return Operand(self.values.T, stored, self.cols, self.rows)

    def along(self, axis: int | None) -> "Operand":
        """It, turned so that `axis` runs down its columns. Turning again undoes that."""
        return self.T if axis == 1 else self

    def to_matrix(self) -> cuboiddb.Matrix:
        cells = self.values
        if self.stored is not None:
            cells = scipy.sparse.csr_array((cells[self.stored], self.stored.nonzero()), cells.shape)
        labels = (np.array(axis, object) if axis else None for axis in (self.rows, self.cols))
        return cuboiddb.Matrix(cells, *labels)


def draw(
    rng: np.random.Generator, shape: tuple[int, int], sparse: bool, cells: tuple, dtype: type
) -> Operand:
    """Many of its cells tie, and a sparse one stores some zeros."""
    values = rng.choice(cells, shape) * rng.choice([1, 1, 1, 7, 0.125], shape)
    stored = rng.random(shape) < rng.choice([0.2, 0.6, 0.9]) if sparse else None
    return Operand(
        (np.where(stored, values, 0) if sparse else values).astype(dtype),
        stored,
        [f"r{n}" for n in rng.permutation(shape[0])],
        (10 * rng.permutation(shape[1])).tolist(),
    )


def operands(rng: np.random.Generator, *palettes: tuple) -> list[Operand]:
    """Every shape in either element type. All but the smallest come in each kind and palette."""
    forms = list(itertools.product((False, True), palettes))
    return [
        draw(rng, shape, *form, rng.choice([np.float32, np.float64]))
        for shape in SHAPES
        for form in (forms if np.prod(shape) > 1 else [forms[rng.integers(len(forms))]])
    ]


def draw_mask(rng: np.random.Generator, a: Operand) -> tuple[Operand | None, np.ndarray]:
    """No mask, a full one or one that is broadcast; and the cells that it lets take part."""
    m, n = shape = a.values.shape
    if rng.random() < 0.4:
        return None, np.full(shape, True)
    own_shape = [shape, shape, (m, 1), (1, n)][rng.integers(4)]
    mask = draw(rng, own_shape, rng.random() < 0.5, (0, 1, 1, -2), a.values.dtype)
    return replace(mask, rows=None, cols=None), np.broadcast_to(mask.values != 0, shape)


class Checker:
    def __init__(self, connection: cuboiddb.Connection) -> None:
        self.connection = connection

    def __call__(self, call: str, expected: Operand, tolerance: float = 0, **given: object) -> None:
        """Compares cells, kind, element type and labels. `given` are the `$parameters` of `call`.

        A number counts as a dense 1×1 matrix of the expected type.
        """
        given = {k: v.to_matrix() if isinstance(v, Operand) else v for k, v in given.items()}
        try:
            result = self.connection.query(f"SELECT {call}", **given)
            if isinstance(result, cuboiddb.Table):
                result = cuboiddb.Matrix(np.array([[result.item()]], expected.values.dtype))
            _compare(result, expected, tolerance)
        except (AssertionError, cuboiddb.Error) as error:
            error.add_note("\n".join([call, *(f"${k} =\n{v!r}" for k, v in given.items())]))
            raise


def _compare(result: cuboiddb.Matrix, expected: Operand, tolerance: float) -> None:
    np.testing.assert_allclose(
        result.to_numpy(), expected.values, tolerance, tolerance, strict=True
    )
    assert result.is_sparse == (expected.stored is not None)
    if result.is_sparse:
        stored = np.full(result.shape, False)
        stored[result.values.tocoo().coords] = True
        np.testing.assert_array_equal(stored, expected.stored, "the stored cells")
    for labels, wanted in (result.row_labels, expected.rows), (result.col_labels, expected.cols):
        assert ([] if labels is None else labels.tolist()) == (wanted or [])
