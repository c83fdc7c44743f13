"""A small random matrix, both as a file for Cuboid and as a table of cells in SQLite."""

import sqlite3

import numpy as np
import scipy.sparse

COLUMNS = "row, col, value, row_index, col_index"


def spelled(label):
    return f"'{label}'" if isinstance(label, str) else str(label)


class CellTable:
    """Values are quarters, so that sums are exact, and few, so that there are ties and zeros."""

    def __init__(self, rng, folder):
        m, n = rng.randint(1, 9), rng.randint(1, 9)
        self.sparse = rng.random() < 0.7
        labelled = rng.random() < 0.7
        self.rows = sorted(rng.sample(range(-5, 40), m)) if labelled else list(range(m))
        self.cols = [f"0{j}" for j in range(n)] if labelled else list(range(n))
        self.labelled = labelled
        places = {
            (i, j) for i in range(m) for j in range(n) if not self.sparse or rng.random() < 0.4
        }
        places |= {(i % m, i % n) for i in range(max(m, n))}  # so that the file has every label
        self.cells = {place: rng.randint(-4, 8) / 4 for place in sorted(places)}
        self.shape = m, n
        self.statement = self._write(folder)

        self.sqlite = sqlite3.connect(":memory:")
        self.sqlite.execute(f"CREATE TABLE A ({COLUMNS}, PRIMARY KEY (row, col))")
        self.sqlite.executemany(
            "INSERT INTO A VALUES (?, ?, ?, ?, ?)",
            [(self.rows[i], self.cols[j], x, i, j) for (i, j), x in self.cells.items()],
        )

    def _write(self, folder):
        if self.labelled:
            lines = [f"{self.rows[i]},{self.cols[j]},{x}\n" for (i, j), x in self.cells.items()]
            (folder / "a.csv").write_text("row,col,value\n" + "".join(lines))
            source = "'a.csv' WITH (row = 'row', col = 'col')"
        else:
            cells = list(self.cells.values()), tuple(zip(*self.cells, strict=True))
            scipy.sparse.save_npz(folder / "a.npz", scipy.sparse.coo_array(cells, self.shape))
            source = "'a.npz'"
        dense = "" if self.sparse else "CREATE OR REPLACE MATRIX A AS dense(A);"
        return f"CREATE OR REPLACE MATRIX A FROM {source}; {dense}"

    def arrays(self):
        """The values, and which cells are observed."""
        values, observed = np.zeros(self.shape), np.zeros(self.shape, bool)
        for place, x in self.cells.items():
            values[place], observed[place] = x, True
        return values, observed

    def condition(self, rng, depth=2):
        if depth > 0 and rng.random() < 0.5:
            left, right = self.condition(rng, depth - 1), self.condition(rng, depth - 1)
            return rng.choice(
                [f"{left} AND {right}"] * 3 + [f"({left} OR {right})", f"NOT ({left})"]
            )
        column, values = rng.choice(
            [
                ("row", [*self.rows, 41]),
                ("col", self.cols),
                ("row_index", [0, 1, 2.5, 4]),
                ("col_index", [-1, 0, 2, 3]),
                ("value", [-0.5, 0, 0.25, 1]),
                ("abs(value) * 2", [0, 1, 2]),
                ("value + row_index", [1, 3]),
            ]
        )
        a, b = (spelled(rng.choice(values)) for _ in range(2))
        operator = rng.choice(["=", "<>", "<", "<=", ">", ">="])
        return rng.choice(
            [
                f"{column} {operator} {a}",
                f"{a} {operator} {column}",
                f"{column} IN ({a}, {b})",
                f"{column} BETWEEN {a} AND {b}",
            ]
        )
