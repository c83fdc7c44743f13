"""The operands of a variant. Cuboid draws them from the seed, and the peers get a copy."""

import re
from pathlib import Path

from bench.operators.variants import Variant

THIN_SIDE = 12  # of X and Y

# A seed fixes `rand` whatever the workers, so that every interface draws the same cells.
MATRICES = {
    "A": "rand(m, n, {seed}, {values})",
    "B": "rand(m, n, {seed}, {values})",
    "P": "rand(m, n, {seed}, {positive})",
    "D": "rand(m, n, {seed})",  # dense beside a sparse A
    "F": "ceil(A)",
    "M": "{mask}",
    "N": "CASE WHEN rand(m, n, {seed}) < 0.1 THEN 0/0 ELSE A END",
    "C": "rand(m, n, {seed}, low => -1) + 3 * sqrt(n) * (arange(m) = arange(n).T)",
    "H": "C + C.T",  # positive definite
    "X": "rand(n, k, {seed})",
    "Y": "rand(m, k, {seed})",
    "x": "rand(n, 1, {seed})",
    "y": "rand(m, 1, {seed})",
    "v": "randn(floor(cells / 4), 1, {seed})",
    "L": "label(A, rows => names, cols => names)",
    "K": "take(L[:, :1], rows => (arange(m) * 1000003 + 1) % m)",  # L's labels in another order
}
# Positions and masks, for half of the rows or columns. They are float64 beside any element type.
SELECTORS = {
    "i": "floor(m * rand(floor(m / 2), 1, {seed}))",
    "j": "floor(n * rand(floor(n / 2), 1, {seed}))",
    "I": "rand(m, 1, {seed}) < 0.5",
    "J": "rand(n, 1, {seed}) < 0.5",
}
NAMES = [*MATRICES, *SELECTORS]


def words_of(code: str) -> list[str]:
    return re.findall(r"(?<![\w.'])[A-Za-z]\w*", code)


class Operands:
    def __init__(self, variant: Variant, seed: int, folder: Path) -> None:
        self.variant, self._seed, self._folder = variant, seed, folder
        m, n, density = variant.dimensions(seed)
        cells = round(m * n * density)
        self.numbers = {"m": m, "n": n, "k": THIN_SIDE, "cells": cells, "density": density}
        self.shape = m, n

    def statements(self, code: str, made: set[str]) -> str:
        """Those that make what `code` uses. Names in `made` are skipped, and new ones join it."""
        script = ""
        for name in words_of(code):
            if name in made or name not in [*self.numbers, *NAMES, "names"]:
                continue
            made.add(name)
            if name == "names":
                script += f"CREATE OR REPLACE MATRIX names FROM '{self._write_names()}';"
            else:
                definition = self._definition(name)
                script += f"{self.statements(definition, made)} LET {name} = {definition};"
        return script

    def labels(self, axis: int) -> list[str]:
        return [f"{'rc'[axis]}{position:07}" for position in range(self.shape[axis])]

    def _definition(self, name: str) -> str:
        if name in self.numbers:
            return repr(self.numbers[name])
        seed = self._seed * len(NAMES) + NAMES.index(name)
        if name in SELECTORS:
            return SELECTORS[name].format(seed=seed)
        if self.variant.kind == "dense":
            values, positive = "low => -1, high => 3", "low => 0.5, high => 5"
            mask = f"rand(m, n, {seed}) < 0.3"
        else:
            values = positive = "density => density, low => 0.5, high => 5"
            mask = "A > 2.75"
        definition = MATRICES[name].format(seed=seed, values=values, positive=positive, mask=mask)
        return f"CAST({definition} AS {self.variant.type})"

    def _write_names(self) -> str:
        """A matrix that is there only for its labels."""
        rows, cols = self.labels(0), self.labels(1)
        lines = (f"{row},{cols[n % len(cols)]},1\n" for n, row in enumerate(rows))
        (self._folder / "names.csv").write_text("row,col,value\n" + "".join(lines))
        return str(self._folder / "names.csv")
