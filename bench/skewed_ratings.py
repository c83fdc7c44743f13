"""Generates ratings with power-law numbers of cells by user and by film."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from bench.cache import cached_file
from bench.measure import Array


@dataclass(frozen=True)
class Size:
    users: int
    films: int
    cells: int
    skew: float = 1  # 0 scatters the cells evenly

    def __str__(self) -> str:
        cells = f"{self.cells / 1e6:g} M" if self.cells >= 1e6 else f"{self.cells:,}"
        return f"{self.users:,}×{self.films:,} with {cells} {'' if self.skew else 'even '}cells"


RATINGS = Size(120_000, 25_000, 12_000_000)
MOVIELENS = Size(283_228, 58_098, 27_700_000)
NETFLIX = Size(480_189, 17_770, 100_000_000)

RANK = 200
# The statements that load them from a link in the working folder, and draw GNMF's first factors.
START = f"""
CREATE MATRIX V FROM 'v.npz';
LET W = rand(nrow(V), {RANK}, seed => 1);
LET H = rand({RANK}, ncol(V), seed => 2);
"""


def popularity(count: int, offset: float, exponent: float, rng: np.random.Generator) -> Array:
    """Zipf–Mandelbrot probabilities, shuffled so that the busy ids are not neighbours."""
    weights = (np.arange(count, dtype=np.float64) + offset) ** -exponent
    return rng.permutation(weights / weights.sum())


def ratings(size: Size) -> scipy.sparse.csr_array:
    rng = np.random.default_rng(1)
    users = popularity(size.users, offset=30, exponent=0.8 * size.skew, rng=rng)
    films = popularity(size.films, offset=250, exponent=2.0 * size.skew, rng=rng)

    cells = np.empty(0, dtype=np.int64)  # row-major positions, ascending
    while (missing := size.cells - len(cells)) > 0:
        # A few draws too many, as some repeat; the surplus is dropped at random.
        draws = missing + missing // 4 + 1000
        rows = np.repeat(np.arange(size.users), rng.multinomial(draws, users))
        cols = rng.permutation(np.repeat(np.arange(size.films), rng.multinomial(draws, films)))
        cells = np.sort(np.concatenate([cells, rows * size.films + cols]))
        cells = cells[np.diff(cells, prepend=-1) != 0]
    cells = np.delete(cells, rng.choice(len(cells), len(cells) - size.cells, replace=False))

    stars = rng.integers(1, 11, size.cells) / 2
    row_ids, col_ids = (ids.astype(np.int32) for ids in np.divmod(cells, size.films))
    return scipy.sparse.csr_array((stars, (row_ids, col_ids)), shape=(size.users, size.films))


def link(folder: Path, size: Size = MOVIELENS, name: str = "v.npz") -> None:
    (folder / name).unlink(missing_ok=True)
    (folder / name).symlink_to(cached_file(ratings, size))
