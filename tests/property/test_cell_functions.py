"""Functions of single cells, against NumPy and SciPy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.special

from tests.property.operands import TAME, WILD, Checker, Operand, draw, operands

Rng = np.random.Generator
# Blocks and workers are nothing to these, and the random expressions try them there.
pytestmark = pytest.mark.parametrize("agree", ["embedded"], indirect=True)

FUNCTIONS = {
    "expm1($A)": np.expm1,
    "log10($A)": np.log10,
    "ln($A)": np.log,
    "sin($A)": np.sin,
    "cos($A)": np.cos,
    "erf($A)": scipy.special.erf,
    "pow($A, 3)": lambda a: a**3,
    "pow($A, 0.75)": lambda a: a**0.75,
    "pow(2, $A)": lambda a: 2**a,
}


@pytest.mark.parametrize("call", FUNCTIONS)
def test_kind_type_and_labels(agree: Checker, rng: Rng, call: str) -> None:
    function = FUNCTIONS[call]
    for a in operands(rng, WILD):
        with np.errstate(all="ignore"):
            stored = a.stored if function(0.0) == 0 else None
            expected = replace(a, values=function(a.values), stored=stored)
        agree(call, expected, 8 * np.finfo(a.values.dtype).eps, A=a)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("call", FUNCTIONS)
def test_within_4_ulp_over_the_whole_range(
    agree: Checker, rng: Rng, call: str, dtype: type
) -> None:
    limits = np.finfo(dtype)
    ends = [0, 1, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    any_bits = np.frombuffer(rng.bytes(2000 * limits.dtype.itemsize), dtype)
    near_zeros = [*(np.pi / 2 * np.arange(200)), *(1 + rng.normal(0, 1e-5, 200))]
    with np.errstate(all="ignore"):
        x = np.array([*ends, *any_bits, *near_zeros, *rng.normal(0, 3, 2000)], dtype)
        x = np.concatenate([x, -x])
        # SciPy has no long double, and its own erf may be off by one more.
        wide, ulps = (float, 5) if call.startswith("erf") else (np.longdouble, 4)
        expected = FUNCTIONS[call](x.astype(wide)).astype(dtype)
    actual = agree.connection.query(f"SELECT {call}", A=x).to_numpy()[:, 0]
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite], strict=True)
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], ulps)


@pytest.mark.parametrize(
    ("low", "high"), [(-1, 2), (0, None), (None, 0.5), (1, 2), (2, -1), (np.nan, 1), (None, None)]
)
def test_clip_by_numbers(agree: Checker, rng: Rng, low: float | None, high: float | None) -> None:
    stays_sparse = np.clip(0.0, low, high) == 0
    for a in operands(rng, WILD):
        expected = replace(
            a, values=a.values.clip(low, high), stored=a.stored if stays_sparse else None
        )
        agree("clip($A, $low, $high)", expected, A=a, low=low, high=high)


def test_matrices_as_bounds_and_exponents(agree: Checker, rng: Rng) -> None:
    for dtype, shape in itertools.product((np.float32, np.float64), [(9, 13), (9, 1), (1, 13)]):
        a = draw(rng, (9, 13), False, WILD, dtype)
        b = Operand(draw(rng, shape, False, WILD, dtype).values)
        c = Operand(draw(rng, (1, 13), False, TAME, dtype).values)
        clipped = replace(a, values=np.clip(a.values, b.values, c.values))
        agree("clip($A, high => $C, low => $B)", clipped, A=a, B=b, C=c)
        with np.errstate(all="ignore"):
            powers = replace(a, values=a.values**b.values)
        agree("pow($A, $B)", powers, 8 * np.finfo(dtype).eps, A=a, B=b)
