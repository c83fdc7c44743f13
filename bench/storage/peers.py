"""The same cells in SQLite, in Parquet and in SciPy's own files."""

import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import scipy.sparse

from bench.storage.data import Labelled


class Sqlite:
    """A table that is clustered by user and item, with a log that is synced at each commit."""

    name = f"SQLite {sqlite3.sqlite_version}"

    def __init__(self, path: Path, ratings: Labelled) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.executescript("""
            CREATE TABLE V (user TEXT, item TEXT, stars REAL, PRIMARY KEY (user, item))
              WITHOUT ROWID;
            PRAGMA journal_mode = OFF;
            BEGIN;
        """)
        users = np.argsort(ratings.rows.astype(bytes))  # in its own order it loads far faster
        items = np.argsort(ratings.cols.astype(bytes))
        cells = ratings.cells[users][:, items].sorted_indices().tocoo()
        columns = ratings.rows[users][cells.row], ratings.cols[items][cells.col], cells.data.data
        self._db.executemany("INSERT INTO V VALUES (?, ?, ?)", zip(*columns, strict=True))
        self._db.execute("COMMIT")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")

    def close(self) -> None:
        self._db.close()

    def look_up(self, user: str) -> list[tuple[Any, ...]]:
        return self._db.execute("SELECT item, stars FROM V WHERE user = ?", [user]).fetchall()

    def insert(self, cell: tuple[str, str, float]) -> None:
        self._db.execute("INSERT INTO V VALUES (?, ?, ?)", cell)


def file_sizes(matrix: Labelled, folder: Path) -> tuple[dict[str, int], dict[str, int]]:
    """By peer: of the cells alone, and with the labels. Values are the narrowest integers."""
    cells = matrix.cells.astype(np.min_scalar_type(int(matrix.cells.max())))
    scipy.sparse.save_npz(npz := folder / "cells.npz", cells, compressed=True)
    triplets = cells.tocoo()
    table = pa.table({"row": triplets.row, "col": triplets.col, "value": triplets.data})
    parquet = _parquet_bytes(table, folder, ["row", "col"])
    labels = sum(
        _parquet_bytes(pa.table({"label": pa.array(axis, pa.string())}), folder, [])
        for axis in (matrix.rows, matrix.cols)
    )
    alone = {"Parquet with zstd": parquet, "SciPy's npz": npz.stat().st_size}
    return alone, {peer: size + labels for peer, size in alone.items()}


def _parquet_bytes(table: Any, folder: Path, ascending: list[str]) -> int:
    """Columns that mostly ascend are tried as differences too."""
    path, sizes = folder / "table.parquet", []
    plain = [name for name in table.column_names if name not in ascending]
    differences = dict.fromkeys(ascending, "DELTA_BINARY_PACKED")
    for options in {}, {"use_dictionary": plain, "column_encoding": differences}:
        pyarrow.parquet.write_table(table, path, compression="zstd", **options)
        sizes.append(path.stat().st_size)
    return min(sizes)
