"""Generates ratings under string ids, and single-cell counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.sparse

from bench import skewed_ratings
from bench.cache import cached

type Ids = npt.NDArray[np.object_]

USERS, ITEMS, RATINGS = 800_000, 100_000, 12_000_000
MANY_LABELS = 10_000_000
CELLS, GENES = 8_000, 33_538
CELL_TYPES = 10


@dataclass(frozen=True)
class Labelled:
    name: str
    cells: scipy.sparse.csr_array
    rows: Ids
    cols: Ids

    def row(self, position: int) -> list[tuple[Any, ...]]:
        """Pairs of a column's label and a value."""
        span = slice(*self.cells.indptr[position : position + 2])
        return list(zip(self.cols[self.cells.indices[span]], self.cells.data[span], strict=True))

    def draw_rows(self, count: int, rng: np.random.Generator) -> list[int]:
        """Positions of rows that have cells."""
        return [int(row) for row in rng.choice(np.flatnonzero(np.diff(self.cells.indptr)), count)]


def ids(letter: str, count: int, digits: int = 12) -> Ids:
    """Distinct, in no order, and like `A3F0QK1N7M2TB`. Those with another letter all differ."""
    alphabet = np.frombuffer(b"0123456789ABCDEFGHJKMNPQRSTVWXYZ", np.uint8)
    scrambled = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    text = np.full((count, 1 + digits), ord(letter), np.uint8)
    for digit in range(digits):
        text[:, digits - digit] = alphabet[(scrambled >> np.uint64(5 * digit)) & np.uint64(31)]
    return np.array([each.decode() for each in text.view(f"S{1 + digits}")[:, 0].tolist()], object)


def ratings(scale: float) -> Labelled:
    """Each number of stars is as likely as any other, which leaves the least to compress."""
    users, items, count = (round(size * scale) for size in (USERS, ITEMS, RATINGS))
    cells = cached(skewed_ratings.ratings, skewed_ratings.Size(users, items, count)).ceil()
    name = f"{count / 1e6:g} M ratings under {users + items:,} ids"
    return Labelled(name, scipy.sparse.csr_array(cells), ids("A", users), ids("B", items, 9))


def with_many_users(few: Labelled, scale: float) -> Labelled:
    """The new ones have a rating each."""
    labels, (users, items) = round(MANY_LABELS * scale), few.cells.shape
    new = labels - users - items
    rng = np.random.default_rng(2)
    stars, starts = rng.integers(1, 6, new).astype(float), np.arange(new + 1, dtype=np.int32)
    theirs = scipy.sparse.csr_array(
        (stars, rng.choice(few.cells.indices, new), starts), shape=(new, items)
    )
    cells = scipy.sparse.vstack([few.cells, theirs], format="csr")
    name = f"{cells.nnz / 1e6:.3g} M ratings under {labels:,} ids"
    return Labelled(name, cells, ids("A", users + new), few.cols)


def molecules(cells: int) -> scipy.sparse.csr_array:
    """Poisson counts, with log-normal factors for the gene, the cell's type and the cell's depth.

    The constants are fitted to 10x Genomics' counts of blood cells, which the tests compare.
    """
    rng = np.random.default_rng(1)
    means = np.minimum(rng.lognormal(np.log(0.036), 2, GENES), 4) * (rng.random(GENES) < 0.4)
    types = []
    for members in np.array_split(np.arange(cells), CELL_TYPES):
        genes = means * rng.lognormal(-(0.6**2) / 2, 0.6, GENES)
        depths = rng.lognormal(-(0.58**2) / 2, 0.58, len(members))
        types.append(scipy.sparse.csr_array(rng.poisson(np.outer(depths, genes)), dtype=float))
    return scipy.sparse.vstack(types, format="csr")[rng.permutation(cells)]


def counts(scale: float) -> list[Labelled]:
    """A row for each cell, as AnnData has it, and a row for each gene, as Cell Ranger does."""
    cells = scipy.sparse.csr_array(cached(molecules, round(CELLS * scale)))
    barcodes, genes = ids("C", cells.shape[0]), ids("G", GENES)
    name = f"{cells.nnz / 1e6:.3g} M single-cell counts"
    return [
        Labelled(f"{name}, {len(barcodes):,} cells by {GENES:,} genes", cells, barcodes, genes),
        Labelled(f"{name}, genes by cells", cells.T.tocsr(), genes, barcodes),
    ]
