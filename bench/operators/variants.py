"""The sizes, kinds, shapes and element types of the operands, and which of them a run covers."""

import itertools
import random
import re
from collections import defaultdict
from dataclasses import dataclass

from bench.operators.table import OPERATORS, Operator

SIZES = "large", "small"
KINDS = "dense", "sparse"
SHAPES = "square", "thin"
TYPES = "float64", "float32"
INTERFACES = "embedded", "workers", "python"

SMALL_CELLS = 1000
# By scale and kind: the stored cells, the side of a square matrix, and the columns of a thin one.
# "Densified" is for a sparse operand with a dense result.
LARGE = {
    ("cells", "dense"): (20e6, 4500, 60),
    ("cells", "sparse"): (9e6, 100_000, 3000),
    ("densified", "sparse"): (2e6, 4500, 60),
    ("cubic", "dense"): (6e6, 2400, 200),
    ("cubic", "sparse"): (8e5, 40_000, 1000),
}
SMALL = {"dense": (SMALL_CELLS, 32, 10), "sparse": (SMALL_CELLS, 50, 25)}


@dataclass(frozen=True, order=True)
class Variant:
    size: str
    kind: str
    shape: str
    type: str
    scale: str

    def has(self, words: str) -> bool:
        return set(words.split()) <= {self.size, self.kind, self.shape, self.type}

    def dimensions(self, seed: int) -> tuple[int, int, float]:
        """Rows, columns and density. The seed moves the lengths by up to 5%."""
        rng = random.Random(f"{seed} {self.size} {self.kind} {self.shape} {self.scale}")
        typical = LARGE[self.scale, self.kind] if self.size == "large" else SMALL[self.kind]
        cells, side, columns = typical
        if self.shape == "square":
            rows = columns = round(side * rng.uniform(0.95, 1.05))
        else:
            area = min(side**2, 100 * cells)
            rows, columns = (round(n * rng.uniform(0.95, 1.05)) for n in (area / columns, columns))
        return rows, columns, 1 if self.kind == "dense" else cells / (rows * columns)


@dataclass(frozen=True)
class Selection:
    """Which rows to time. An empty filter lets all pass."""

    seed: int = 1
    name: str = ""
    size: str = ""
    kind: str = ""
    shape: str = ""
    type: str = ""
    interface: str = ""
    all: bool = False

    @property
    def is_whole(self) -> bool:
        return self == Selection(self.seed, all=self.all)

    @property
    def interfaces(self) -> list[str]:
        return [self.interface] if self.interface else list(INTERFACES)

    def rows(self) -> dict[Variant, list[Operator]]:
        """Grouped, so that each variant's operands are made once."""
        rows = defaultdict(list)
        for operator, size, kind in itertools.product(OPERATORS, SIZES, KINDS):
            if operator.peers(kind) and re.search(self.name, operator.sql):
                for variant in self._variants(operator, size, kind):
                    rows[variant].append(operator)
        return dict(sorted(rows.items()))

    def _variants(self, operator: Operator, size: str, kind: str) -> list[Variant]:
        scale = operator.scale if size == "large" and (operator.scale, kind) in LARGE else "cells"
        words = f"{operator.only} {self.size} {self.kind} {self.shape} {self.type}"
        every = (Variant(size, kind, *form, scale) for form in itertools.product(SHAPES, TYPES))
        allowed = [variant for variant in every if variant.has(words)]
        if self.all or not allowed:
            return allowed
        usual = operator.usual.split(",") if operator.usual and size == "large" else []
        drawn = random.Random(f"{self.seed} {operator.sql} {size} {kind}").choice(allowed)
        return [variant for variant in allowed if any(map(variant.has, usual))] or [drawn]
