"""What a change of one cell costs, its writer and the readers."""

import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import cuboiddb
from bench.measure import Timing, time_each
from bench.storage.data import Labelled, ids
from bench.storage.peers import Sqlite
from bench.storage.server import Server
from bench.table import Entry, Finding, Findings, duration
from tools.processes import written_bytes

type Cell = tuple[str, str, float]

INSERTS = 3000
LONGEST_RUN_SECONDS = 30
TARGET_SECONDS = 0.01
TARGET_BYTES = 100_000
RIVAL_INSERTS = 200
CHANGES_BEFORE_A_READ = 100
ROUNDS = 3
LATER_READS = 15
SLOWDOWN_LIMIT = 1.1


def _insert(db: cuboiddb.Connection, cell: Cell) -> None:
    user, item, stars = cell
    db.execute("INSERT INTO Changed VALUES ($user, $item, $v)", user=user, item=item, v=stars)


def _start_afresh(server: Server) -> None:
    server.db.execute("CREATE OR REPLACE MATRIX Changed AS V")


def _of_new_users(ratings: Labelled, letter: str, count: int) -> list[Cell]:
    rng = np.random.default_rng(5)
    items = ratings.cols[rng.choice(ratings.cells.indices, count)]
    stars = rng.integers(1, 6, count).astype(float).tolist()
    return list(zip(ids(letter, count), items, stars, strict=True))


def _check_new_users(server: Server, ratings: Labelled, cells: list[Cell]) -> None:
    found = server.rows(f"SELECT row, col, value FROM Changed[{len(ratings.rows)}:, :]")
    if sorted(found) != sorted(cells):
        sys.exit(f"error: the {len(found)} new cells are not the {len(cells)} that were inserted")


def measure_inserts(ratings: Labelled, folder: Path, sqlite: Sqlite, scale: float) -> Findings:
    cells = _of_new_users(ratings, "N", round(INSERTS * scale))
    earlier = written_bytes(os.getpid())
    theirs, _ = time_each(sqlite.insert, cells, LONGEST_RUN_SECONDS)
    their_bytes = (written_bytes(os.getpid()) - earlier) / len(theirs.seconds)
    with Server(folder) as server:
        _start_afresh(server)
        earlier = server.written_bytes()
        ours, _ = time_each(partial(_insert, server.db), cells, LONGEST_RUN_SECONDS)
        count = len(ours.seconds)
        our_bytes = (server.written_bytes() - earlier) / count
    if not our_bytes:
        sys.exit(f"error: Linux counts no bytes written to {folder}, which must be on a disk")
    with Server(folder) as server:
        _check_new_users(server, ratings, cells[:count])

    work, mean = "`INSERT` of one cell under a new label", statistics.mean(ours.seconds)
    yield Finding(
        work,
        f"{sqlite.name}: {duration(statistics.mean(theirs.seconds))}",
        f"the mean of {count:,}",
        f"{duration(mean)}; the slowest {duration(max(ours.seconds))}",
        f"≤ {duration(TARGET_SECONDS)}",
        mean <= TARGET_SECONDS,
    )
    yield Finding(
        work,
        f"{sqlite.name}: {their_bytes / 1e3:,.0f} kB",
        "written, with the merges",
        f"{our_bytes / 1e3:,.0f} kB",
        f"≤ {TARGET_BYTES / 1e3:.0f} kB",
        our_bytes <= TARGET_BYTES,
    )


def measure_rivals(ratings: Labelled, folder: Path, scale: float) -> Findings:
    def insert_all(cells: list[Cell]) -> list[Cell | None]:
        """Gives None for each that met a conflict."""

        def insert(cell: Cell) -> Cell | None:
            try:
                _insert(db, cell)
            except cuboiddb.ConflictError:
                return None
            return cell

        with server.db.new_connection() as db:
            return time_each(insert, cells, LONGEST_RUN_SECONDS / 3)[1]

    shares = [_of_new_users(ratings, letter, round(RIVAL_INSERTS * scale)) for letter in "PQ"]
    with Server(folder) as server, ThreadPoolExecutor(len(shares)) as pool:
        _start_afresh(server)
        tried = [cell for share in pool.map(insert_all, shares) for cell in share]
        _check_new_users(server, ratings, list(filter(None, tried)))
    work, conflicts = "two clients inserting for different users", tried.count(None)
    figure = f"{conflicts} conflicts"
    yield Finding(work, "", f"{len(tried)} statements", figure, "none", conflicts == 0)


class _Product:
    """Changes cells all over the matrix, and times and checks a product that reads all of it."""

    def __init__(self, server: Server, ratings: Labelled) -> None:
        self._server, self._ratings = server, ratings
        self._rng = np.random.default_rng(6)
        self._x = self._rng.random(len(ratings.cols))
        self._unchanged = float((ratings.cells @ self._x).sum())
        self._gains: dict[tuple[int, int], float] = {}
        server.db.let("x", self._x)

    def start_afresh(self) -> None:
        _start_afresh(self._server)
        self._gains.clear()

    def change(self) -> None:
        ratings = self._ratings
        row, col = (int(self._rng.integers(length)) for length in ratings.cells.shape)
        _insert(self._server.db, (ratings.rows[row], ratings.cols[col], 5))
        self._gains[row, col] = (5 - ratings.cells[row, col]) * self._x[col]

    def time(self, name: str) -> float:
        statement = f"SELECT sum({name} @ x)"
        timing, [total] = time_each(lambda sql: self._server.db.query(sql).item(), [statement])
        expected = self._unchanged + (sum(self._gains.values()) if name == "Changed" else 0)
        if not abs(total - expected) <= 1e-11 * expected:
            sys.exit(f"error: {statement} gave {total}, and SciPy {expected}")
        return timing.median


def measure_reads(ratings: Labelled, folder: Path, scale: float) -> Findings:
    changes = round(CHANGES_BEFORE_A_READ * scale)
    work = f"`sum(V @ x)` after {changes} `INSERT`s all over `V`"
    names = "no changes", "the first read", "later reads", "after each further change"
    unchanged, first, later, further = (Entry(work, name, Timing([])) for name in names)
    with Server(folder) as server:
        product = _Product(server, ratings)
        product.time("V")
        for _ in range(ROUNDS):
            product.start_afresh()
            for _ in range(changes):
                product.change()
            first.timing.seconds.append(product.time("Changed"))
            for _ in range(LATER_READS):
                unchanged.timing.seconds.append(product.time("V"))
                later.timing.seconds.append(product.time("Changed"))
            for _ in range(LATER_READS):
                product.change()
                further.timing.seconds.append(product.time("Changed"))
    yield first.beside(unchanged)
    yield later.takes_at_most(SLOWDOWN_LIMIT, unchanged)
    yield further.beside(unchanged)
