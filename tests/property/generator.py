"""Random expressions whose value does not depend on how they are computed.

A comparison or a `floor` turns a rounding error into a different answer. So every inner result is
a small multiple of 1/4, exact in any order and in both element types, or else is not finite. Only
the outermost operator may round.
"""

import random
from dataclasses import replace

import numpy as np

from tests.property import reference

BLOCK = 4
SIZES = (0, 1, BLOCK - 1, BLOCK, BLOCK + 1)
TYPES = ("float64", "float32")

EXACT_FUNCTIONS = ("-", "NOT ", "abs", "sign", "round", "floor", "ceil", "isnan", "isfinite")
ROUNDING_FUNCTIONS = tuple(name for name in reference.UNARY if name not in EXACT_FUNCTIONS)
# Arithmetic comes up more often than the rest, which soon leave nothing but 0 and 1.
OPERATORS = (*(name for name in reference.BINARY if name != "^"), *"+-*/" * 3, "*")


def is_exact(values):
    finite = values[np.isfinite(values)]
    return np.all(np.abs(finite) <= 128) and np.all(finite * 4 % 1 == 0)


class Generator:
    """Makes one expression, and in `definitions` the statements that define its leaves."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._wild = self._chance(0.3)
        self._types = self._pick([TYPES, TYPES[:1], TYPES[1:]])
        self._sparse_share = self._pick([0.5, 0.95])
        self._leaves = []

    def definitions(self, term):
        return "".join(text for leaf, text in self._leaves if leaf.text in term.text)

    def expression(self):
        shape = self._size(), self._size()
        with np.errstate(all="ignore"):
            if self._chance(0.15):
                name = self._pick(["mean", "var", "std", "norm"])
                return self._reduce(name, self._term(shape, 3), self._pick([None, 0, 1]))
            if self._chance(0.15):
                term = reference.unary(self._pick(ROUNDING_FUNCTIONS), self._term(shape, 3))
                # Far from 1, float32 overflows or underflows where the reference does not.
                if not term.text.startswith(("exp", "sigmoid")) or term.type == "float64":
                    return term
            return self._term(shape, 4)

    def leaf(self, shape, sparse):
        cells = [-3, -2, -1, 0.5, 1, 2, 3] + ([np.nan, np.inf, -np.inf] if self._wild else [])
        density = self._pick([0.1, 0.4, 0.9] if sparse else [0.7, 1])
        values = [self._pick(cells) if self._chance(density) else 0 for _ in range(np.prod(shape))]
        literal = reference.matrix(np.reshape(values, shape), sparse, self._pick(self._types))
        leaf = replace(literal, text=f"m{len(self._leaves):03}", at_zero=None)
        definition = f"LET {leaf.text} = {literal.text};\n"
        if self._chance(0.2):  # operands need not be blocked alike
            other = self._pick([BLOCK // 2, BLOCK * 2])
            definition = f"SET block_size = {other}; {definition}SET block_size = {BLOCK};\n"
        self._leaves.append((leaf, definition))
        return leaf

    def factor(self, shape, sparse, transposed):
        """A finite leaf of `shape`, as it stands or as the transpose of another."""
        self._wild = False
        if transposed:
            return reference.transpose(self.leaf(shape[::-1], sparse))
        return self.leaf(shape, sparse)

    def _chance(self, probability):
        return self._random.random() < probability

    def _size(self):
        return self._random.choices([*SIZES, 2 * BLOCK + 1], weights=[1, 3, 4, 4, 4, 3])[0]

    def _term(self, shape, depth):
        forms = {
            self._function: 2,
            self._operator: 6,
            self._case: 1,
            self._product: 5,
            self._transpose: 2,
            self._window: 2,
            self._stack: 1,
            self._conversion: 1,
            self._clip: 1,
            self._triangle: 1,
            self._reshape: 1,
            self._order: 1,
            self._cumsum: 1,
            self._diagonal: 1,
            self._lanes: 6,
        }
        while depth > 0 and (depth > 2 or self._chance(0.8)):
            form = self._random.choices(list(forms), list(forms.values()))[0]
            term = form(shape, depth - 1)  # None if the form does not apply
            if term is not None and is_exact(term.values):
                return term
        known = [leaf for leaf, _ in self._leaves if leaf.shape == shape]
        if known and self._chance(0.3):
            return self._pick(known)
        return self.leaf(shape, sparse=self._chance(self._sparse_share))

    def _broadcastable(self, shape, depth):
        if self._chance(0.25):
            return reference.number(self._pick([-2, -1, 0, 0.5, 1, 2, 3]))
        if self._chance(0.1):
            return reference.reduce("sum", self._term((self._size(), self._size()), 0))
        return self._term(self._pick([shape] * 5 + [(1, shape[1]), (shape[0], 1), (1, 1)]), depth)

    def _function(self, shape, depth):
        operand = self._term(shape, depth)
        if self._chance(0.2):
            return reference.binary("^", operand, reference.number(self._pick([0, 1, 2])))
        return reference.unary(self._pick(EXACT_FUNCTIONS), operand)

    def _operator(self, shape, depth):
        name = self._pick(OPERATORS)
        a, b = self._random.sample([self._term(shape, depth), self._broadcastable(shape, depth)], 2)
        # The sign of a computed zero depends on the order of the steps, and division shows it.
        if name == "/" and not (b.sparse or b.text.isalnum() or np.all(b.values != 0)):
            return None
        return reference.binary(name, a, b)

    def _case(self, shape, depth):
        condition = self._term(shape, depth)
        if np.isnan(condition.values).any():
            return None
        return reference.case(condition, self.leaf(shape, False), self._broadcastable(shape, depth))

    def _product(self, shape, depth):
        inner = self._size()
        a, b = self._term((shape[0], inner), depth), self._term((inner, shape[1]), depth)
        # Whether zero times NaN or infinity counts in a product is unspecified.
        finite = np.isfinite(a.values).all() and np.isfinite(b.values).all()
        return reference.product(a, b) if finite else None

    def _transpose(self, shape, depth):
        return reference.transpose(self._term(shape[::-1], depth))

    def _window(self, shape, depth):
        starts = [self._pick(SIZES) for _ in shape]
        rows, cols = (slice(at, at + size) for at, size in zip(starts, shape, strict=True))
        whole = self._term((rows.stop + self._pick([0, 1]), cols.stop + self._pick([0, 1])), depth)
        return reference.window(whole, rows, cols)

    def _stack(self, shape, depth):
        axis = self._pick([0, 1])
        cut = self._random.randint(0, shape[axis])
        shapes = [(*shape[:axis], size, *shape[axis + 1 :]) for size in (cut, shape[axis] - cut)]
        return reference.stack([self._term(part, depth) for part in shapes], axis)

    def _conversion(self, shape, depth):
        if self._chance(0.5):
            return reference.cast(self._term(shape, depth), self._pick(TYPES))
        return reference.with_kind(self._term(shape, depth), sparse=self._chance(0.5))

    def _clip(self, shape, depth):
        low, high = (reference.number(self._pick(among)) for among in ([-2, 0, 1], [0.5, 2]))
        return reference.clip(self._term(shape, depth), low, high)

    def _triangle(self, shape, depth):
        if min(shape) < 3:  # it might leave all cells, and so be no step at all
            return None
        name, k = self._pick(["tril", "triu"]), self._pick([-1, 0, 1])
        return reference.triangle(name, self._term(shape, depth), k)

    def _reshape(self, shape, depth):
        other = self._pick([shape[::-1], (1, shape[0] * shape[1])])
        return reference.reshape(self._term(other, depth), shape) if other != shape else None

    def _order(self, shape, depth):
        if 0 in shape:
            return None
        name = self._pick(["sort", "argsort", "ranks"])
        return reference.order(name, self._term(shape, depth), self._pick([0, 1]))

    def _cumsum(self, shape, depth):
        return reference.cumsum(self._term(shape, depth), self._pick([0, 1]))

    def _diagonal(self, shape, depth):
        rows, cols = shape
        if rows == cols:
            return reference.diag(self._term(self._pick([(rows, 1), (1, rows)]), depth))
        return reference.diag(self._term((rows, rows + 2), depth)) if cols == 1 else None

    def _lanes(self, shape, depth):
        if 1 not in shape:
            return None
        axis = shape.index(1)
        length = self._size()
        names = ["sum", "sum", "sum", "any", "all", "median"]
        name = self._pick(names + ["min", "max", "argmin", "argmax"] * (length > 0))
        operand = self._term((*shape[:axis], length, *shape[axis + 1 :]), depth)
        return self._reduce(name, operand, axis)

    def _reduce(self, name, operand, axis):
        mask = None
        if name != "norm" and self._chance(0.3):
            mask = self.leaf(operand.shape, sparse=self._chance(0.5))
            if mask.type != operand.type:
                mask = reference.cast(mask, operand.type)
        term = reference.reduce(name, operand, axis, mask)
        # A number has no type, but is only as precise as the matrix that it came from.
        return term if axis is not None else replace(term, type=operand.type)
