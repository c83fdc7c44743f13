"""A plain evaluator for CuboidQL expressions: dense NumPy arrays and the language's rules.

Each function takes terms and returns a term, which carries its own text. Values are held in
float64 whatever their type; the generator keeps them where float32 is exact too.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.special
import scipy.stats

UNARY = {
    "-": np.negative,
    "NOT ": lambda a: a == 0,
    "abs": np.abs,
    "sign": np.sign,
    "round": np.round,
    "floor": np.floor,
    "ceil": np.ceil,
    "isnan": np.isnan,
    "isfinite": np.isfinite,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "ln": np.log,
    "expm1": np.expm1,
    "sin": np.sin,
    "cos": np.cos,
    "erf": scipy.special.erf,
    "tanh": np.tanh,
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
}
BINARY = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "^": np.power,
    "=": np.equal,
    "<>": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "AND": np.logical_and,
    "OR": np.logical_or,
    "greatest": np.maximum,
    "least": np.minimum,
    "coalesce": lambda a, b: np.where(np.isnan(a), b, a),
}

# A formula with one of these stores no zero.
TESTS = (
    *(UNARY[name] for name in ("NOT ", "isnan", "isfinite")),
    *(BINARY[name] for name in ("=", "<>", "<", "<=", ">", ">=", "AND", "OR")),
    np.where,
)


@dataclass
class Term:
    text: str
    values: np.ndarray  # no dimensions for a number
    sparse: bool = False
    type: str | None = None  # a number has none
    # If the term is f(S), for one sparse S and an f made of numbers: S's text, and f(0).
    at_zero: tuple[str, float] | None = None
    # The cells that a sparse term stores; by default those that are not zero.
    stored: np.ndarray | None = None
    # Those of S, if the term is S or an f(S) that keeps them.
    kept: np.ndarray | None = None
    is_formula: bool = False
    transpose_of: "Term | None" = None

    def __post_init__(self):
        self.values = np.asarray(self.values, dtype=np.float64)
        if self.sparse:
            self.values = self.values + 0.0  # an absent cell is 0, never -0
            self.at_zero = self.at_zero or (self.text, 0)
        if self.stored is None or not self.sparse:
            self.stored = self.values != 0
        if self.sparse and not self.is_formula:
            self.kept = self.stored

    @property
    def shape(self):
        return self.values.shape


def spell(number):
    special = {"nan": "0 / 0", "inf": "1 / 0", "-inf": "-1 / 0"}
    return special.get(str(float(number)), f"{number:g}")


def number(value):
    return Term(f"({spell(value)})" if value < 0 else spell(value), value)


def matrix(values, sparse, element_type):
    if values.size == 0:
        text = "ones({}, {})".format(*values.shape)
    else:
        text = "[" + ", ".join(f"[{', '.join(map(spell, row))}]" for row in values) + "]"
    return cast(with_kind(Term(text, values, type="float64"), sparse), element_type)


def common_type(*terms):
    return "float64" if any(term.type == "float64" for term in terms) else "float32"


def cast(a, element_type):
    if element_type == a.type:
        return replace(a, text=f"CAST({a.text} AS {element_type})")
    return Term(
        f"CAST({a.text} AS {element_type})", a.values, a.sparse, element_type, stored=a.stored
    )


def with_kind(a, sparse):
    text = f"{'sparse' if sparse else 'dense'}({a.text})"
    return replace(a, text=text) if sparse == a.sparse else Term(text, a.values, sparse, a.type)


def cellwise(text, values, function, operands, sparse=False):
    """An element-wise result, which is also sparse if it is a formula that maps 0 to 0."""
    element_type = common_type(*operands)
    matrices = [term for term in operands if term.shape != ()]
    sources = {term.at_zero and term.at_zero[0] for term in matrices}
    if len(sources) != 1 or None in sources:
        return Term(text, values, sparse, element_type, is_formula=True)
    inputs = (term.values if term.shape == () else term.at_zero[1] for term in operands)
    image = 0 if sparse else float(function(*map(np.dtype(element_type).type, inputs)))
    keeps = function not in TESTS and all(term.kept is not None for term in matrices)
    kept = matrices[0].kept if keeps else None
    at_zero = sources.pop(), image
    return Term(text, values, image == 0, element_type, at_zero, kept, kept, is_formula=True)


def unary(name, a):
    function = UNARY[name]
    text = f"{name}({a.text})" if name.isalnum() else f"({name}{a.text})"
    return cellwise(text, function(a.values), function, [a])


def binary(name, a, b):
    function = BINARY[name]
    text = f"{name}({a.text}, {b.text})" if name.islower() else f"({a.text} {name} {b.text})"
    values = function(a.values, b.values)

    absorbing = {"*": [a, b], "AND": [a, b], "/": [a]}.get(name, [])
    for side in absorbing:
        if side.sparse:
            values = np.where(side.values == 0, 0, values)
    sparse = any(side.sparse for side in absorbing) or (
        name in ("+", "-") and a.sparse and b.sparse and a.shape == b.shape
    )
    return cellwise(text, values, function, [a, b], sparse)


def case(condition, then, otherwise):
    text = f"CASE WHEN {condition.text} THEN {then.text} ELSE {otherwise.text} END"
    values = np.where(condition.values != 0, then.values, otherwise.values)
    return cellwise(text, values, np.where, [condition, then, otherwise])


def clip(a, low, high):
    text = f"clip({a.text}, {low.text}, {high.text})"
    return cellwise(text, np.clip(a.values, low.values, high.values), np.clip, [a, low, high])


def product(a, b):
    text = f"({a.text} @ {b.text})"
    return Term(text, a.values @ b.values, a.sparse and b.sparse, common_type(a, b))


def transpose(a):
    text = f"({a.text}).T"
    if a.transpose_of is not None:  # two transposes cancel, so a formula stays one
        return replace(a.transpose_of, text=text)
    return Term(text, a.values.T, a.sparse, a.type, stored=a.stored.T, transpose_of=a)


def window(a, rows, cols):
    text = f"({a.text})[{rows.start}:{rows.stop}, {cols.start}:{cols.stop}]"
    if a.values[rows, cols].shape == a.shape:
        return replace(a, text=text)
    return Term(text, a.values[rows, cols], a.sparse, a.type, stored=a.stored[rows, cols])


def stack(parts, axis):
    text = f"{'vh'[axis]}stack({', '.join(part.text for part in parts)})"
    values = np.concatenate([part.values for part in parts], axis)
    stored = np.concatenate([part.stored for part in parts], axis)
    sparse = all(part.sparse for part in parts)
    return Term(text, values, sparse, common_type(*parts), stored=stored)


def diag(a):
    if 1 in a.shape:
        return Term(f"diag({a.text})", np.diag(a.values.ravel()), True, a.type, is_formula=True)
    return Term(f"diag({a.text})", np.diag(a.values).reshape(-1, 1), False, a.type)


def triangle(name, a, k):
    cut = getattr(np, name)
    return Term(
        f"{name}({a.text}, {k})", cut(a.values, k), a.sparse, a.type, stored=cut(a.stored, k)
    )


def reshape(a, shape):
    text = f"reshape({a.text}, {shape[0]}, {shape[1]})"
    return Term(text, a.values.reshape(shape), a.sparse, a.type, stored=a.stored.reshape(shape))


def order(name, a, axis):
    values = {
        "sort": lambda: np.sort(a.values, axis),
        "argsort": lambda: np.argsort(a.values, axis, kind="stable"),
        "ranks": lambda: scipy.stats.rankdata(a.values, axis=axis, nan_policy="omit"),
    }[name]()
    return Term(f"{name}({a.text}, {axis})", values, type=a.type if name == "sort" else "float64")


def quantile(cells, q):
    """NumPy's, but for its NaN wherever an infinity is one of the two neighbours."""
    if cells.size == 0:
        return np.nan
    lower, higher = (float(np.quantile(cells, q, method=way)) for way in ("lower", "higher"))
    if lower == higher:
        return lower
    return np.quantile(cells, q) if np.isfinite(lower + higher) else lower + higher


def cumsum(a, axis):
    return Term(f"cumsum({a.text}, axis => {axis})", a.values.cumsum(axis), type=a.type)


def reduce_lane(name, cells, chosen):
    """One number from the `chosen` cells of a lane."""
    if not chosen.any():
        return {"sum": 0, "norm": 0, "any": 0, "all": 1}.get(name, np.nan)
    if name == "norm":
        return np.sqrt(np.sum(cells[chosen] ** 2))
    result = getattr(np, name)(cells[chosen])
    return np.flatnonzero(chosen)[result] if name.startswith("arg") else result


def reduce(name, a, axis=None, mask=None):
    options = {"axis": axis, "mask": mask and mask.text}
    named = "".join(f", {key} => {value}" for key, value in options.items() if value is not None)
    text = f"{name}({a.text}{named})"
    chosen = np.full(a.shape, True) if mask is None else mask.values != 0
    if axis is None:
        return Term(text, reduce_lane(name, a.values.ravel(), chosen.ravel()))
    lanes = zip(*(np.moveaxis(array, axis, 1) for array in (a.values, chosen)), strict=True)
    values = np.expand_dims([reduce_lane(name, *lane) for lane in lanes], axis)
    return Term(text, values, type="float64" if name.startswith("arg") else a.type)
