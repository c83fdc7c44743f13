"""FOLDER SCALE [WORD ...]: times the queries whose work has all words, and prints lines of JSON."""

import importlib
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from bench.measure import CORES
from bench.queries import timing


class DuckDb:
    def __init__(self) -> None:
        duckdb = importlib.import_module("duckdb")
        self.name = f"DuckDB {duckdb.__version__}"
        self._database = duckdb.connect(config={"threads": CORES})

    def store(self, name: str, table: pd.DataFrame) -> None:
        # A categorical column would become an enum, which joins with text only through a cast.
        columns = ", ".join(
            f'"{column}"::VARCHAR AS "{column}"' if kind == "category" else f'"{column}"'
            for column, kind in table.dtypes.items()
        )
        self._database.register("frame", table)
        self._database.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT {columns} FROM frame")
        self._database.unregister("frame")

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        return list(self._database.execute(statement).fetchall())


folder, scale, *words = sys.argv[1:]
for finding in timing.measure(DuckDb(), Path(folder), float(scale), words):
    print(json.dumps(asdict(finding)), flush=True)
