"""Tables and matrices for people to read, as text and as HTML."""

import html
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuboiddb._arrays import Array
from cuboiddb._labels import Labels

CORNER_SIZE = 5
GAP = "..."


@dataclass
class Grid:
    """The first row is the heading, and with `has_index` so is the first column."""

    rows: list[list[str]]
    left_aligned: list[bool]
    caption: str = ""
    has_index: bool = False

    def to_text(self) -> str:
        widths = [max(1, *map(_width, column)) for column in zip(*self.rows, strict=True)]
        rule = ["-" * width for width in widths]
        rows = [self.rows[0], rule, *self.rows[1:]] if self.rows else []
        lines = ["  ".join(map(_padded, row, widths, self.left_aligned)).rstrip() for row in rows]
        return "\n".join([*lines, self.caption] if self.caption else lines)

    def to_html(self) -> str:
        def line(row: list[str], headings: int) -> str:
            cells = ""
            for n, (cell, left) in enumerate(zip(row, self.left_aligned, strict=True)):
                tag, side = "th" if n < headings else "td", "left" if left else "right"
                cells += f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
            return f"<tr>{cells}</tr>"

        head = "".join(line(row, len(row)) for row in self.rows[:1])
        body = "".join(line(row, self.has_index) for row in self.rows[1:])
        table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        # These classes keep notebooks from reading the text between two $ as a formula.
        classes = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}">{table}<p>{html.escape(self.caption)}</p></div>'


def shown(value: object) -> str:
    """A value as the shell shows it, with control characters made harmless."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        number = float(value)
        if math.isnan(number):
            return "NaN"
        return f"{number:.0f}" if abs(number) < 1e16 and number.is_integer() else f"{number:.6g}"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def ends(length: int, count: int = CORNER_SIZE) -> list[int]:
    """The positions that are shown of an axis."""
    if length <= 2 * count:
        return list(range(length))
    return [*range(count), *range(length - count, length)]


def describe_matrix(shape: tuple[int, int], dtype: object, stored_cells: int | None) -> str:
    size = f"{shape[0]}×{shape[1]}"
    if stored_cells is None:
        return f"{size} dense {dtype}"
    return f"{size} sparse {dtype}, {stored_cells} stored cell{'s' * (stored_cells != 1)}"


def matrix_grid(
    shape: tuple[int, int],
    corners: Array,
    row_labels: Labels | None,
    col_labels: Labels | None,
    caption: str,
) -> Grid:
    """The cells and the labels are those at the `ends` of each axis."""
    if corners.size == 0:
        return Grid([], [], caption)
    height, width = shape
    row_names: Sequence[object] = ends(height) if row_labels is None else list(row_labels)
    col_names: Sequence[object] = ends(width) if col_labels is None else list(col_labels)
    rows = [["", *map(shown, col_names)]]
    rows += [[shown(name), *map(shown, row)] for name, row in zip(row_names, corners, strict=True)]
    if width > 2 * CORNER_SIZE:
        for row in rows:
            row.insert(1 + CORNER_SIZE, GAP)
    if height > 2 * CORNER_SIZE:
        rows.insert(1 + CORNER_SIZE, [GAP] * len(rows[0]))
    return Grid(rows, [n == 0 for n in range(len(rows[0]))], caption, has_index=True)


def _width(text: str) -> int:
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def _padded(text: str, width: int, left: bool) -> str:
    padding = " " * (width - _width(text))
    return text + padding if left else padding + text
