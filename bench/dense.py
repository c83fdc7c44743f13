"""Large dense products, against NumPy and the distributed libraries."""

from pathlib import Path

import numpy as np

from bench.contenders import EMBEDDED, ON_WORKERS, Cuboid, Peer
from bench.race import race
from bench.table import Findings

SHAPE = 4700, 4300, 4500
SHAPES = [(6000, 6000, 6000), (1000, 100_000, 1000), (12_000, 500, 12_000)]
STRASSEN_SIDE = 12_000

OPERANDS = "a.npy", "b.npy"
LOAD = "CREATE MATRIX A FROM 'a.npy'; CREATE MATRIX B FROM 'b.npy';"
PRODUCT = "LET C = A @ B;"


def write_operands(folder: Path, m: int, k: int, n: int) -> None:
    rng = np.random.default_rng(1)
    for name, shape in zip(OPERANDS, [(m, k), (k, n)], strict=True):
        np.save(folder / name, rng.random(shape) - 0.5)


def run(scratch: Path) -> Findings:
    write_operands(scratch, *SHAPE)
    with race("dense {:,}×{:,}×{:,}".format(*SHAPE), scratch) as product:
        product.enter(Peer(scratch, "numpy", *OPERANDS))
        for flags in EMBEDDED, ON_WORKERS:
            product.enter(Cuboid(scratch, *flags, setup=LOAD, work=PRODUCT))
        numpy, embedded, on_workers = product.time(runs=7)
        product.compare(SHAPE[-1], tolerance=1e-13)
        yield embedded.takes_at_most(1.03, numpy)
        yield on_workers.takes_at_most(1.12, numpy)


def run_distributed(scratch: Path) -> Findings:
    for m, k, n in SHAPES:
        write_operands(scratch, m, k, n)
        work = f"dense {m:,}×{k:,}×{n:,}"
        with race(work, scratch) as product:
            for program in "numpy", "dask", "scalapack":
                product.enter(Peer(scratch, program, *OPERANDS))
            for flags in EMBEDDED, ON_WORKERS:
                product.enter(Cuboid(scratch, *flags, setup=LOAD, work=PRODUCT))
            numpy, *distributed, embedded, on_workers = product.time(runs=11)
            product.compare(n, tolerance=1e-13)
            yield embedded.takes_at_most(1.03, numpy)
            yield on_workers.takes_at_most(1.12, numpy)
            yield on_workers.is_faster(1, *distributed)
        # Spark takes about as much memory as all the others together, so it races apart.
        with race(f"{work}, against Spark", scratch) as product:
            product.enter(Peer(scratch, "spark", *OPERANDS))
            product.enter(Cuboid(scratch, *ON_WORKERS, setup=LOAD, work=PRODUCT))
            spark, on_workers = product.time(runs=3)
            product.compare(n, tolerance=1e-13)
            yield on_workers.is_faster(1, spark)


def run_strassen(scratch: Path) -> Findings:
    write_operands(scratch, *[STRASSEN_SIDE] * 3)
    with race(f"dense {STRASSEN_SIDE:,}³", scratch) as product:
        product.enter(Peer(scratch, "numpy", *OPERANDS))
        setup = f"{LOAD} SET strassen = on;"
        product.enter(Cuboid(scratch, *EMBEDDED, setup=setup, work=PRODUCT, note="Strassen"))
        numpy, ours = product.time(runs=1, warm_ups=0)
        product.compare(STRASSEN_SIDE, tolerance=1e-12)
        yield ours.takes_at_most(0.9, numpy)
