"""Generates ratings, their factors and single-cell counts, and tables about their axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
import scipy.sparse

from bench import skewed_ratings
from bench.cache import cached
from bench.storage.data import CELL_TYPES, ids, molecules

type Ids = npt.NDArray[Any]

USERS, FILMS, RATINGS = 100_000, 25_000, 10_000_000
CELLS = 7_500
RANK = 32
COUNTRIES, GENRES = 40, 20


@dataclass(frozen=True)
class Matrix:
    cells: Any
    rows: Ids | None
    cols: Ids | None

    def triplets(self) -> pd.DataFrame:
        def labels(axis: Ids | None, positions: Ids) -> Any:
            if axis is None:
                return positions.astype(np.int64)
            if axis.dtype != object:
                return axis[positions]
            return pd.Categorical.from_codes(positions, pd.Index(axis))

        cells = scipy.sparse.coo_array(self.cells)
        rows, cols = labels(self.rows, cells.row), labels(self.cols, cells.col)
        return pd.DataFrame({"row": rows, "col": cols, "value": cells.data})


@dataclass(frozen=True)
class Inputs:
    matrices: dict[str, Matrix]
    tables: dict[str, pd.DataFrame]


def generate(scale: float, strings: bool) -> Inputs:
    """The tables list their ids in another order than the matrices do."""
    rng = np.random.default_rng(7)

    def labels(letter: str, count: int) -> Ids:
        return ids(letter, count) if strings else np.sort(rng.choice(10 * count, count, False))

    def categories(noun: str, kinds: int, count: int) -> list[str]:
        shares = skewed_ratings.popularity(kinds, offset=1, exponent=1, rng=rng)
        return [f"{noun} {kind}" for kind in rng.choice(kinds, count, p=shares)]

    def table(keys: Ids, **columns: Any) -> pd.DataFrame:
        return pd.DataFrame({"id": rng.permutation(keys), **columns})

    size = skewed_ratings.Size(
        round(USERS * scale**0.5), round(FILMS * scale**0.5), round(RATINGS * scale)
    )
    users, films = labels("U", size.users), labels("F", size.films)
    ratings = Matrix(cached(skewed_ratings.ratings, size), users, films)
    cells = cached(molecules, round(CELLS * scale))
    barcodes = labels("C", cells.shape[0])
    counts = Matrix(cells, barcodes, labels("G", cells.shape[1]))
    matrices = {
        "V": ratings,
        "W": Matrix(rng.random((size.users, RANK)), users, None),
        "H": Matrix(rng.random((RANK, size.films)), None, films),
        "X": counts,
    }
    held_out = ratings.triplets().sample(size.cells // 100, random_state=1)
    tables = {
        "users": table(
            users,
            name=[f"user {n}" for n in range(size.users)],
            country=categories("country", COUNTRIES, size.users),
            age=rng.integers(15, 80, size.users),
        ),
        "films": table(
            films,
            title=[f"film {n}" for n in range(size.films)],
            genre=categories("genre", GENRES, size.films),
            made=rng.integers(1920, 2020, size.films),
        ),
        "genres": pd.DataFrame(
            {"name": [f"genre {n}" for n in range(GENRES)], "shelf": np.arange(GENRES) % 4}
        ),
        "cells": table(barcodes, kind=categories("type", CELL_TYPES, len(barcodes))),
        "held_out": held_out.set_axis(["who", "what", "stars"], axis=1),
    }
    return Inputs(matrices, tables)
