"""Results that are not matrices."""

import datetime as dt
import html
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from cuboiddb._grid import GAP, Grid, ends, shown
from cuboiddb._matrix import require_one_cell
from cuboiddb._quoting import LARGEST_EXACT_INTEGER

if TYPE_CHECKING:
    import pandas as pd

Value = float | int | str | bool | dt.date | dt.datetime | None

_ROWS_AT_EACH_END = 10


@dataclass(repr=False)
class Table:
    """Rows of values. Labels, positions and counts are `int`, other numbers `float`."""

    columns: list[str]
    rows: list[tuple[Value, ...]]
    # Such as "integer" or "date", for each column. A report, such as that of SHOW, has none.
    types: list[str] = field(default_factory=list, compare=False)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def column(self, name: str) -> list[Value]:
        if name not in self.columns:
            raise KeyError(f"there is no column {name!r} among {self.columns}")
        position = self.columns.index(name)
        return [row[position] for row in self.rows]

    def to_numpy(self) -> npt.NDArray[Any]:
        """Of float64 if that holds every value exactly, and else of objects."""
        numeric = all(_is_float64(value) for row in self.rows for value in row)
        return np.array(self.rows, np.float64 if numeric else object).reshape(self.shape)

    def to_pandas(self) -> "pd.DataFrame":
        from cuboiddb._frames import table_frame

        return table_frame(self.columns, self.rows, self.types)

    def item(self) -> Any:
        """The only value."""
        require_one_cell(self.shape)
        return self.rows[0][0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a table's values are not an array, and so must be copied")
        return np.asarray(self.to_numpy(), dtype)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Value, ...]]:
        return iter(self.rows)

    def __repr__(self) -> str:
        return self._grid().to_text()

    def _repr_html_(self) -> str:
        return self._grid().to_html()

    def _grid(self) -> Grid:
        rows = [self.rows[n] for n in ends(len(self), _ROWS_AT_EACH_END)]
        has_text = [any(isinstance(row[n], str) for row in rows) for n in range(len(self.columns))]
        grid = Grid([list(map(shown, row)) for row in [self.columns, *rows]], has_text)
        if len(rows) < len(self):
            grid.rows.insert(1 + _ROWS_AT_EACH_END, [GAP] * len(self.columns))
            grid.caption = f"{len(self)} rows"
        return grid


def _is_float64(value: Value) -> bool:
    if isinstance(value, int):
        return abs(value) <= LARGEST_EXACT_INTEGER
    return isinstance(value, float)


class Plan(Table):
    """What EXPLAIN gives: `text` for people, `details` for programs, and a row for each line."""

    def __init__(self, text: str, details: str) -> None:
        super().__init__(["plan"], [(line,) for line in text.splitlines()])
        self.text = text
        self.details: dict[str, Any] = json.loads(details)

    def __repr__(self) -> str:
        return "\n".join(map(shown, self.text.splitlines()))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
