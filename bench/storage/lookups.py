"""One user's cells, by label."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Barrier
from typing import Any

import numpy as np

import cuboiddb
from bench.measure import Timing, time_each
from bench.storage.data import Labelled
from bench.storage.peers import Sqlite
from bench.storage.server import Server, rows_of
from bench.table import Finding, Findings, duration

USERS = 1000
LONGEST_RUN_SECONDS = 4
TARGET_SECONDS = 0.002
CLIENTS = 32
BUDGET_MB = 200

SUBSCRIPT = "SELECT col, value FROM V[$user, :]"
WHERE = "SELECT col, value FROM V WHERE row = $user"
# The answer is a matrix, and so has the labels of all items.
AS_A_MATRIX = "SELECT V[$user, :]"


def _check(ratings: Labelled, users: list[int], answers: list[list[tuple[Any, ...]]]) -> None:
    for user, answer in zip(users, answers, strict=False):
        if sorted(answer) != sorted(ratings.row(user)):
            sys.exit(f"error: a look-up of {ratings.rows[user]} gave {answer}")


def _cells_of(answer: cuboiddb.Matrix | cuboiddb.Table) -> list[tuple[Any, ...]]:
    if isinstance(answer, cuboiddb.Table):
        return list(answer.rows)
    assert answer.col_labels is not None
    row = answer.to_scipy()
    return list(zip(answer.col_labels[row.indices], row.data, strict=True))


def _time(statement: str, ratings: Labelled, users: list[int], folder: Path) -> Timing:
    """On a server that has just started."""
    with Server(folder) as server:
        timing, answers = time_each(
            lambda user: _cells_of(server.db.query(statement, user=user)),
            ratings.rows[users],
            LONGEST_RUN_SECONDS,
        )
    _check(ratings, users, answers)
    return timing


def measure(ratings: Labelled, folder: Path, sqlite: Sqlite | None = None) -> Findings:
    work, peer = f"one user's cells, among {ratings.name}", ""
    users = ratings.draw_rows(USERS, np.random.default_rng(3))
    if sqlite:
        timing, answers = time_each(sqlite.look_up, ratings.rows[users], LONGEST_RUN_SECONDS)
        _check(ratings, users, answers)
        peer = f"{sqlite.name}, in the process: {duration(timing.median)}"
    for statement in SUBSCRIPT, WHERE:
        timing = _time(statement, ratings, users, folder)
        tail, first = duration(float(np.quantile(timing.seconds, 0.99))), timing.seconds[0]
        figure = f"{duration(timing.median)}; 99% within {tail}; the first {duration(first)}"
        target = f"≤ {duration(TARGET_SECONDS)}"
        yield Finding(work, peer, f"`{statement}`", figure, target, timing.median <= TARGET_SECONDS)
    timing = _time(AS_A_MATRIX, ratings, users[:50], folder)
    name = f"`{AS_A_MATRIX}`, with {len(ratings.cols):,} labels"
    yield Finding(work, "", name, duration(timing.median), "", met=True)


def measure_at_once(ratings: Labelled, folder: Path) -> Findings:
    users, start = ratings.draw_rows(CLIENTS, np.random.default_rng(4)), Barrier(CLIENTS)

    def look_up(db: cuboiddb.Connection, user: int) -> list[tuple[Any, ...]]:
        start.wait()
        return rows_of(db, WHERE if user % 2 else SUBSCRIPT, user=ratings.rows[user])

    with Server(folder, f"{BUDGET_MB}MB") as server, ExitStack() as cleanup:
        clients = [cleanup.enter_context(server.db.new_connection()) for _ in users]
        with ThreadPoolExecutor(CLIENTS) as pool:
            _check(ratings, users, list(pool.map(look_up, clients, users)))
        peak_mb = server.peak_resident_bytes() / 1e6
    work, name = f"{CLIENTS} clients with one look-up each", f"`--memory {BUDGET_MB}MB`"
    figure = f"{peak_mb:.0f} MB resident"
    yield Finding(work, "", name, figure, f"≤ {BUDGET_MB} MB", peak_mb <= BUDGET_MB)
