"""GNMF's iterations: against the peers' multiplicative updates, in little memory, and growing."""

from pathlib import Path

import numpy as np

from bench import skewed_ratings
from bench.contenders import EMBEDDED, ON_WORKERS, Cuboid, Peer
from bench.race import race
from bench.skewed_ratings import MOVIELENS, NETFLIX, RANK, RATINGS, START, Size
from bench.table import Findings

INPUTS = "v.npz", "w.npy", "h.npy"
# The contenders guard against division by zero differently, which shows in the last digits.
TOLERANCE = 1e-8
# Each rank, the iterations in a run, and the runs.
RANKS = (20, 5, 3), (88, 2, 3), (500, 2, 1)


def loop(iterations: int) -> str:
    """W comes first, as in scikit-learn, so that the factors can be compared."""
    return f"""
    FOR i IN 1..{iterations} LOOP
      LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
      LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
    END LOOP;"""


def write_inputs(folder: Path, size: Size, rank: int) -> None:
    skewed_ratings.link(folder, size)
    rng = np.random.default_rng(1)
    np.save(folder / "w.npy", rng.random((size.users, rank)))
    np.save(folder / "h.npy", rng.random((rank, size.films)))


def iterating(
    folder: Path, *flags: str, iterations: int = 1, element: str = "float64", note: str = ""
) -> Cuboid:
    setup = "".join(
        f"CREATE MATRIX {name} FROM '{file}' WITH (type = '{element}');"
        for name, file in zip("VWH", INPUTS, strict=True)
    )
    return Cuboid(folder, *flags, setup=setup, work=loop(iterations), result="W", note=note)


def run(scratch: Path) -> Findings:
    for rank, iterations, runs in RANKS:
        write_inputs(scratch, RATINGS, rank)
        with race(f"a GNMF iteration at rank {rank}, {RATINGS}", scratch) as iteration:
            iteration.enter(Peer(scratch, "sklearn", *INPUTS, str(iterations)))
            for flags in EMBEDDED, ON_WORKERS:
                iteration.enter(iterating(scratch, *flags, iterations=iterations))
            sklearn, embedded, on_workers = iteration.time(runs, steps=iterations)
            iteration.compare(rank, TOLERANCE)
            yield embedded.is_faster(7, sklearn)
            yield on_workers.is_faster(6, sklearn)


def run_systemds(scratch: Path) -> Findings:
    write_inputs(scratch, MOVIELENS, RANK)
    with race(f"a GNMF iteration at rank {RANK}, {MOVIELENS}", scratch) as iteration:
        for program in "sklearn", "systemds":
            iteration.enter(Peer(scratch, program, *INPUTS, "1"))
        iteration.enter(iterating(scratch, *EMBEDDED))
        iteration.enter(iterating(scratch, *ON_WORKERS))
        iteration.enter(iterating(scratch, *EMBEDDED, element="float32", note="float32"))
        sklearn, systemds, embedded, on_workers, single = iteration.time(runs=5)
        iteration.compare(RANK, TOLERANCE, among=slice(-1))
        iteration.compare(RANK, 1e-4, among=slice(-1, None))
        yield embedded.is_faster(7, sklearn)
        yield embedded.is_faster(4, systemds)
        yield on_workers.is_faster(6, sklearn)
        yield on_workers.is_faster(4, systemds)
        yield single.is_faster(1.7, embedded)


def run_netflix(scratch: Path) -> Findings:
    write_inputs(scratch, NETFLIX, RANK)
    with race(f"a GNMF iteration at rank {RANK}, {NETFLIX}", scratch) as iteration:
        iteration.enter(iterating(scratch, *EMBEDDED))
        iteration.enter(iterating(scratch, *EMBEDDED, "--memory=1GB", note="in 1 GB"))
        ample, tight = iteration.time(runs=3)
        iteration.compare(RANK, 1e-12)
        yield tight.takes_at_most(1.2, ample)


def run_growth(scratch: Path) -> Findings:
    users, films, cells = MOVIELENS.users // 10, MOVIELENS.films, MOVIELENS.cells // 10
    with race(f"a GNMF iteration at rank {RANK}, as the cells grow tenfold", scratch) as iteration:
        for size in Size(users, films, cells), Size(users, films // 10, cells), MOVIELENS:
            skewed_ratings.link(scratch, size)
            shape = f"{size.users:,}×{size.films:,}"
            iteration.enter(Cuboid(scratch, *EMBEDDED, setup=START, work=loop(1), note=shape))
        fewer_rows, fewer_of_both, whole = iteration.time(runs=5)
        yield whole.takes_at_most(11, fewer_rows)
        yield whole.takes_at_most(11, fewer_of_both)
