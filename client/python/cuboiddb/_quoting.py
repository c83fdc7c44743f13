"""The only two ways in which a caller's values become statement text."""

import math

LARGEST_EXACT_INTEGER = 2**53


def quote_name(name: str) -> str:
    """`name` as it is written in a statement, whatever characters it holds."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    if not name:
        raise ValueError("a name cannot be empty")
    return '"' + name.replace('"', '""') + '"'


def number_literal(number: float) -> str:
    """`number` exactly, as an operand of any operator."""
    if math.isnan(number):
        return "(0/0)"
    magnitude = "1/0" if math.isinf(number) else repr(abs(number)).removesuffix(".0")
    if math.copysign(1, number) < 0:
        return f"(-{magnitude})"
    return f"({magnitude})" if math.isinf(number) else magnitude
