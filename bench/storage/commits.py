"""Durable commits of whole matrices: very many small ones, and a large one."""

import itertools
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench.measure import Array, alternate
from bench.storage.server import Server
from bench.table import Entry, Finding, Findings

FEW_MATRICES, MANY_MATRICES = 300, 4000
TIMED_CREATES = 100
SLOWDOWN_LIMIT = 1.2

SIDE = 8000
LEAST_MB_PER_SECOND = 500
LEAST_SHARE_OF_THE_DISK = 0.8


def _filled(server: Server, count: int) -> Callable[[], object]:
    """Stores that many matrices, and gives a function that stores one more."""
    statements = (f"CREATE MATRIX m{n} AS [[{n}, 1], [2, 3]];" for n in itertools.count())
    for batch in itertools.batched(itertools.islice(statements, count), 100):
        server.db.execute(f"BEGIN; {' '.join(batch)} COMMIT;")
    return lambda: server.db.execute(next(statements))


def measure_creates(scratch: Path, scale: float) -> Findings:
    counts = [round(count * scale) for count in (FEW_MATRICES, MANY_MATRICES)]
    with Server(scratch / "few") as few, Server(scratch / "many") as many:
        creates = map(_filled, (few, many), counts)
        timings = alternate(*creates, runs=round(TIMED_CREATES * scale), pause=0)
    names = [f"with {count:,} stored" for count in counts]
    among_few, among_many = map(partial(Entry, "`CREATE` of a 2×2 matrix"), names, timings)
    yield among_many.takes_at_most(SLOWDOWN_LIMIT, among_few)


def _write_and_sync(path: Path, matrix: Array) -> None:
    with path.open("wb") as file:
        file.write(matrix.data)
        file.flush()
        os.fsync(file.fileno())


def measure_put(scratch: Path, scale: float) -> Findings:
    matrix = np.random.default_rng(7).random((round(SIDE * scale), SIDE))
    names = (f"m{n}" for n in itertools.count())
    with Server(scratch / "large") as server:
        timings = alternate(
            lambda: _write_and_sync(scratch / next(names), matrix),
            lambda: server.db.put(next(names), matrix),
            runs=3,
            pause=scale,  # the disk stays busy for a while
        )
    with Server(scratch / "large") as server:
        if not np.array_equal(server.db.get(server.db.names()[-1]), matrix):
            sys.exit("error: the matrix that was put came back changed")
    megabytes = matrix.nbytes / 1e6
    disk, put = (megabytes / timing.median for timing in timings)
    yield Finding(
        f"a durable `put` of {megabytes:.0f} MB",
        f"`write` and `fsync`: {disk:.0f} MB/s",
        "from Python",
        f"{put:.0f} MB/s, {put / disk:.0%} of the disk",
        f"≥ {LEAST_MB_PER_SECOND} MB/s, or {LEAST_SHARE_OF_THE_DISK:.0%}",
        put >= min(LEAST_MB_PER_SECOND, LEAST_SHARE_OF_THE_DISK * disk),
    )
