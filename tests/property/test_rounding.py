"""No rewrite cancels digits that the written form keeps.

Random expressions over data with large offsets and wide ranges are evaluated in extended precision,
with a running bound on the rounding error of the form that is written. Every cell must lie within
a small multiple of its own bound, with the optimizer on and off.
"""

import os
import zlib
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse

SEED = os.environ.get("CUBOID_SEED", "0")
# The bound charges a sum one rounding of its terms' magnitudes, however long it is.
MARGIN = 16
SIDES = (1, 3, 24, 41)
# An offset, and the decades by which columns differ.
SCALES = {np.float32: (2000, 2), np.float64: (1.7e9, 8)}


@dataclass
class Term:
    text: str
    value: np.ndarray
    error: np.ndarray

    @property
    def T(self):
        return Term(f"{self.text}.T", self.value.T, self.error.T)


class Expression:
    def __init__(self, seed, dtype):
        self._rng = np.random.default_rng(zlib.crc32(seed.encode()))
        self._dtype = dtype
        self._epsilon = np.finfo(dtype).eps
        self._offset, self._decades = SCALES[dtype]
        self._made = {}
        self._bindings = []
        self.leaves = {}
        self.term = self._term((self._side(), self._side()), 2)
        self.select = f"WITH {', '.join(self._bindings)} SELECT dense({self.term.text})"

    def _pick(self, *choices):
        return choices[self._rng.integers(len(choices))]

    def _side(self):
        return self._pick(*SIDES)

    # Operators, each with the error that it passes on and the error that it adds.

    def _rounded(self, text, value, error, magnitude):
        return Term(text, value, error + self._epsilon * magnitude)

    def _add(self, a, sign, b):
        value = a.value + b.value if sign == "+" else a.value - b.value
        return self._rounded(f"({a.text} {sign} {b.text})", value, a.error + b.error, abs(value))

    def _multiply(self, a, sign, b):
        times = np.matmul if sign == "@" else np.multiply
        error = times(a.error, abs(b.value) + b.error) + times(abs(a.value), b.error)
        magnitude = times(abs(a.value), abs(b.value))
        return self._rounded(
            f"({a.text} {sign} {b.text})", times(a.value, b.value), error, magnitude
        )

    def _sum(self, a, axis):
        value, error, magnitude = (
            cells.sum(axis, keepdims=True) for cells in (a.value, a.error, abs(a.value))
        )
        return self._rounded(f"sum({a.text}, axis => {axis})", value, error, magnitude)

    # Data.

    def _leaf(self, cells, sparse=False):
        name = f"m{len(self.leaves)}"
        cells = cells.astype(self._dtype)
        self.leaves[name] = scipy.sparse.csr_array(cells) if sparse else cells
        return Term(name, cells.astype(np.longdouble), np.zeros(cells.shape, np.longdouble))

    def _noise(self, shape):
        axis = self._pick((1, 1), (shape[0], 1), (1, shape[1]))
        scales = 10.0 ** self._rng.integers(-self._decades, self._decades, axis)
        return self._rng.standard_normal(shape) * self._pick(1, scales)

    def _shifted(self, shape):
        """A sparse matrix less a shift, which some cells of a few columns or rows nearly equal."""
        if self._rng.random() < 0.5:
            return self._shifted(shape[::-1]).T
        cells = self._noise(shape) * (self._rng.random(shape) < 0.05)
        shift = cells.mean(0, keepdims=True)
        for column in self._rng.integers(shape[1], size=self._pick(0, 1, 2)):
            stored = self._rng.random(shape[0]) < self._pick(1, 1, 0.9, 0.3)
            spread = self._pick(0, 1, 1) * self._rng.standard_normal(shape[0])
            cells[:, column] = (self._offset + spread) * stored
            shift[0, column] = self._offset
        x = self._leaf(cells, sparse=True)
        if self._rng.random() < 0.2:
            number = Term(f"{self._offset}", np.longdouble(self._offset), np.longdouble(0))
            return self._add(x, "-", number)
        sign = self._pick("+", "-")
        return self._add(x, sign, self._leaf(shift if sign == "-" else -shift))

    # Forms that are rewritten.

    def _term(self, shape, depth):
        if shape in self._made and self._rng.random() < 0.3:
            return self._made[shape]
        if depth == 0:
            if self._rng.random() < 0.3:
                return self._shifted(shape)
            return self._leaf(self._noise(shape) + self._pick(0, 0, self._offset))
        forms = self._centred, self._centred, self._covariance, self._chain, self._cells, self._sums
        term = self._pick(*forms, self._loss)(shape, depth - 1)
        name = f"t{len(self._bindings)}"
        self._bindings.append(f"{name} AS ({term.text})")
        self._made[shape] = Term(name, term.value, term.error)
        return self._made[shape]

    def _centred(self, shape, depth):
        inner = self._pick(24, 41)
        left, right = (shape[0], inner), (inner, shape[1])
        if self._rng.random() < 0.5:
            return self._multiply(self._shifted(left), "@", self._term(right, depth))
        return self._multiply(self._term(left, depth), "@", self._shifted(right))

    def _covariance(self, shape, depth):
        x = self._shifted((41, shape[0]))
        y = x if shape[0] == shape[1] else self._shifted((41, shape[1]))
        return self._multiply(x.T, "@", y)

    def _chain(self, shape, depth):
        k, n = self._side(), self._side()
        a, b, c = (
            self._term((shape[0], k), depth),
            self._term((k, n), 0),
            self._term((n, shape[1]), 0),
        )
        return self._multiply(self._multiply(a, "@", b), "@", c)

    def _cells(self, shape, depth):
        return self._add(self._term(shape, depth), self._pick("+", "-"), self._term(shape, depth))

    def _sums(self, shape, depth):
        product = self._centred((shape[0], self._side()), depth)
        return self._multiply(self._sum(product, 1), "*", self._leaf(np.ones(shape)))

    def _loss(self, shape, depth):
        """Of a fit that is anything from poor to nearly perfect."""
        w, h = (self._noise((41, 2)) * (self._rng.random((41, 2)) < 0.3) for _ in range(2))
        v = w @ h.T * (1 + 10 ** self._rng.uniform(-6, 0) * self._rng.standard_normal((41, 41)))
        fit = self._multiply(self._leaf(w), "@", self._leaf(h.T))
        residual = self._add(self._leaf(v, sparse=True), "-", fit)
        squares = self._sum(self._sum(self._multiply(residual, "*", residual), 0), 1)
        loss = Term(f"sum({residual.text} ^ 2)", squares.value, squares.error)
        return self._multiply(loss, "*", self._leaf(np.ones(shape)))


@pytest.mark.parametrize("dtype", SCALES)
@pytest.mark.parametrize(("workers", "count"), [(0, 60), (3, 8)], ids=["embedded", "workers"])
def test_each_cell_is_as_accurate_as_written(cuboid, tmp_path, workers, count, dtype):
    shell = cuboid.shell(*(["--workers", workers] if workers else []))
    for index in range(count):
        expression = Expression(f"{SEED} {workers} {index}", dtype)
        script = "SET block_size = 16; BEGIN;"
        for name, cells in expression.leaves.items():
            sparse = scipy.sparse.issparse(cells)
            path = tmp_path / f"{name}.{'npz' if sparse else 'npy'}"
            (scipy.sparse.save_npz if sparse else np.save)(path, cells)
            script += f"CREATE MATRIX {name} FROM '{path.name}';"
        for switch in "on", "off":
            script += f"SET optimizer = {switch}; {expression.select};"
        results = shell.query(script + "ROLLBACK;")
        exact, bound = expression.term.value, MARGIN * expression.term.error
        for switch, result in zip(("on", "off"), results, strict=True):
            excess = abs(result.values.astype(dtype) - exact) - bound
            assert np.all(excess <= 0), f"{index}, with the optimizer {switch}: {expression.select}"
