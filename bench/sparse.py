"""Sparse × dense and sparse × sparse products."""

from pathlib import Path

import numpy as np
import scipy.sparse

from bench import skewed_ratings
from bench.contenders import EMBEDDED, Cuboid, Peer
from bench.race import race
from bench.skewed_ratings import MOVIELENS, RANK, RATINGS, Size
from bench.table import Findings

# Other sizes, skews and widths, so that no tuning for one of them goes unnoticed, and targets.
OTHERS = [
    (MOVIELENS, RANK, 3),
    (MOVIELENS, 10, 1),
    (Size(50_000, 10_000, 5_000_000), 1000, 1),
    (Size(200_000, 100_000, 10_000_000, skew=0), 64, 1),
    # The work of the first, but a panel of the dense side fits in L2: the best it could be.
    (Size(MOVIELENS.users, 1500, MOVIELENS.cells, skew=0), RANK, 1),
]
NODES = 200_000
LINKS = 2_000_000


def race_product(
    scratch: Path, size: Size, columns: int, transposed: bool, target: float
) -> Findings:
    skewed_ratings.link(scratch, size)
    rows = size.users if transposed else size.films
    np.save(scratch / "x.npy", np.random.default_rng(1).random((rows, columns)))
    expression = "V.T @ X" if transposed else "V @ X"
    with race(f"`{expression}`, {size}, {columns} columns", scratch) as product:
        for program in "scipy", "mkl":
            product.enter(Peer(scratch, program, "v.npz", "x.npy", *["T"] * transposed))
        setup = "CREATE MATRIX V FROM 'v.npz'; CREATE MATRIX X FROM 'x.npy';"
        product.enter(Cuboid(scratch, *EMBEDDED, setup=setup, work=f"LET C = {expression};"))
        *peers, ours = product.time(runs=3)
        product.compare(columns, tolerance=1e-13)
        yield ours.is_faster(target, *peers)


def run(scratch: Path) -> Findings:
    for transposed in False, True:
        yield from race_product(scratch, RATINGS, 88, transposed, target=3)


def run_others(scratch: Path) -> Findings:
    for size, columns, target in OTHERS:
        for transposed in False, True:
            yield from race_product(scratch, size, columns, transposed, target)


def run_graph(scratch: Path) -> Findings:
    rng = np.random.default_rng(1)
    weights = skewed_ratings.popularity(NODES, offset=20, exponent=0.7, rng=rng)
    ends = rng.choice(NODES, (2, LINKS), p=weights).astype(np.int32)
    graph = scipy.sparse.csr_array((rng.random(LINKS), tuple(ends)), shape=(NODES, NODES))
    scipy.sparse.save_npz(scratch / "g.npz", graph, compressed=False)
    work = f"G @ G, a power-law graph with {NODES:,} nodes and {LINKS / 1e6:g} M links"
    with race(work, scratch) as product:
        for program in "scipy", "graphblas":
            product.enter(Peer(scratch, program, "g.npz", "g.npz"))
        setup = "CREATE MATRIX G FROM 'g.npz';"
        product.enter(Cuboid(scratch, *EMBEDDED, setup=setup, work="LET C = G @ G;"))
        *peers, ours = product.time(runs=5)
        product.compare(NODES, tolerance=1e-13)
        yield ours.is_faster(1, *peers)
