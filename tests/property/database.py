"""Small random matrices, tables and files, both in Cuboid and in SQLite."""

import csv
import random
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import cuboiddb
from tests.property.operands import Operand

# Few, so that they meet and tie. Numbers are quarters, so that sums are exact in any order.
VALUES: dict[str, list[Any]] = {
    "integer": [0, 1, 2, 3, 4, 7, -1, 12],
    "float64": [-1.0, -0.25, 0.0, 0.5, 1.0, 2.0, 2.75],
    "text": ["a", "B", "b", "ab", "3", "07", "it's", "日本"],
    "date": ["1969-12-31", "2023-12-31", "2024-02-29"],
    "boolean": [False, True],
}
TABLE_COLUMNS = {
    "id": "integer",
    "code": "text",
    "name": "text",
    "g": "integer",
    "w": "float64",
    "born": "date",
    "flag": "boolean",
}


@dataclass
class Relation:
    """What can stand in FROM. In SQLite it also has the column n, which gives its order."""

    ours: str
    theirs: str
    columns: dict[str, str]  # their types
    keys: dict[str, str]  # for a column of labels, SQLite's column that has the positions
    is_matrix: bool = False


class Database:
    def __init__(self, rng: random.Random, connection: cuboiddb.Connection, folder: Path) -> None:
        self.rng, self.connection = rng, connection
        self.sqlite = sqlite3.connect(":memory:")
        self.sqlite.execute("PRAGMA case_sensitive_like = ON")
        self.matrices: list[Relation] = []
        self.tables: list[Relation] = []
        self._add_matrix("A")
        self._add_matrix("B")
        self._add_table(folder / "S.csv", stored=False)
        self._add_table(folder / "T.csv", stored=True)
        self._add_table(folder / "U.csv", stored=True)

    def _fill(self, columns: list[str], rows: list[tuple[Any, ...]]) -> str:
        name = f"r{len(self.matrices) + len(self.tables)}"
        self.sqlite.execute(f"CREATE TABLE {name} (n, {', '.join(columns)})")
        self.sqlite.executemany(
            f"INSERT INTO {name} VALUES (?{', ?' * len(columns)})",
            [(n, *row) for n, row in enumerate(rows)],
        )
        return name

    def _add_matrix(self, name: str) -> None:
        rng = self.rng
        m, n = rng.randint(1, 6), rng.randint(1, 6)
        element = rng.choice([np.float64, np.float64, np.float32])
        values = np.array(rng.choices(VALUES["float64"], k=m * n), element).reshape(m, n)
        stored = None
        if rng.random() < 0.7:
            stored = np.array([rng.random() < 0.55 for _ in range(m * n)]).reshape(m, n)
            values = np.where(stored, values, 0)
        rows, cols = (
            rng.choice([None, *(rng.sample(VALUES[of], length) for of in ("integer", "text"))])
            for length in (m, n)
        )
        a = Operand(values, stored, rows, cols)
        self.connection.execute(f"CREATE OR REPLACE MATRIX {name} AS $a", a=a.to_matrix())
        for text, cells in [
            *[(name, a)] * 3,
            (f"{name}.T", a.T),
            (f"{name} * 2", Operand(values * 2, stored, rows, cols)),
            (f"dense({name})", Operand(values, None, rows, cols)),
            (f"dense({name}) @ dense({name}).T", Operand(values @ values.T, None, rows, rows)),
        ]:
            self._add_cells(text, cells)

    def _add_cells(self, text: str, a: Operand) -> None:
        m, n = a.values.shape
        rows, cols = a.rows or range(m), a.cols or range(n)
        row_type, col_type = ("text" if isinstance(x[0], str) else "integer" for x in (rows, cols))
        columns = {"row": row_type, "col": col_type, "value": "float64"}
        columns |= {"row_index": "integer", "col_index": "integer"}
        cells = [
            (rows[i], cols[j], float(a.values[i, j]), i, j)
            for i, j in np.ndindex(m, n)
            if a.stored is None or a.stored[i, j]
        ]
        keys = {"row": "row_index", "col": "col_index"}
        self.matrices.append(Relation(text, self._fill(list(columns), cells), columns, keys, True))

    def _add_table(self, path: Path, stored: bool) -> None:
        rng = self.rng
        count = rng.choice([0, 1, 4, 6, 7, 8, 8, 8])
        has_unique_keys = rng.random() < 0.5

        def draw(name: str, of: str) -> list[Any]:
            if name in ("id", "code"):
                pool = [*VALUES[of], None]
                return rng.sample(pool, count) if has_unique_keys else rng.choices(pool, k=count)
            return rng.choices([*VALUES[of][:4], None], k=count)

        rows = list(zip(*(draw(*column) for column in TABLE_COLUMNS.items()), strict=True))
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([TABLE_COLUMNS, *rows])
        types = ", ".join(map(" ".join, TABLE_COLUMNS.items()))
        text = f"'{path}' WITH (header = TRUE, types = '{types}')"
        if stored:
            self.connection.execute(f"CREATE OR REPLACE TABLE {path.stem} FROM {text}")
            text = path.stem
        self.tables.append(Relation(text, self._fill(list(TABLE_COLUMNS), rows), TABLE_COLUMNS, {}))
