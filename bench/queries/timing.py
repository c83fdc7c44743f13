"""Gives Cuboid and a peer the same data, checks their answers, and times them in turn."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from bench.measure import alternate
from bench.queries import data, table
from bench.storage.server import Server
from bench.table import Entry, Findings

type Rows = list[tuple[Any, ...]]

RUNS, SMALL_RUNS = 5, 50
JOIN_FACTOR, SCAN_FACTOR, SMALL_SECONDS = 2, 0.5, 0.002


class Peer(Protocol):
    name: str

    def store(self, name: str, table: pd.DataFrame) -> None: ...

    def rows(self, statement: str) -> Rows: ...


def _store(inputs: data.Inputs, server: Server, peer: Peer, folder: Path) -> None:
    for name, matrix in inputs.matrices.items():
        server.db.put(name, matrix.cells, row_labels=matrix.rows, col_labels=matrix.cols)
        peer.store(name, matrix.triplets())
    peer.store("positions", replace(inputs.matrices["V"], rows=None, cols=None).triplets())
    for name, frame in inputs.tables.items():
        frame.to_csv(path := folder / f"{name}.csv", index=False)
        server.db.execute(f"CREATE TABLE {name} FROM $path", path=str(path))
        peer.store(name, frame)


def _agree(ours: Rows, theirs: Rows) -> bool:
    def same(a: Any, b: Any) -> bool:
        return math.isclose(a, b, rel_tol=1e-9) if isinstance(a, float) else bool(a == b)

    return list(map(len, ours)) == list(map(len, theirs)) and all(
        all(map(same, a, b)) for a, b in zip(ours, theirs, strict=True)
    )


def _race(query: table.Query, user: Any, server: Server, peer: Peer) -> tuple[Entry, Entry]:
    literal = f"'{user}'" if isinstance(user, str) else user
    ours = partial(server.rows, query.sql.format(user=literal))
    theirs = partial(peer.rows, (query.their_sql or query.sql).format(user=literal))
    if not _agree(answer := ours(), expected := theirs()) or not expected:
        sys.exit(f"error: {query.work}: Cuboid gave {answer[:3]}, and {peer.name} {expected[:3]}")
    runs = SMALL_RUNS if query in table.SMALL else RUNS
    our_time, their_time = alternate(ours, theirs, runs=runs, pause=0, warm_ups=0)
    return Entry(query.work, "Cuboid", our_time), Entry(query.work, peer.name, their_time)


def measure(peer: Peer, scratch: Path, scale: float, words: Sequence[str] = ()) -> Findings:
    for ids in "integer ids", "string ids":
        everything = table.JOINS + table.SCANS + table.SMALL
        works = {query: f"{query.work}, {ids}" for query in everything}
        chosen = [query for query in everything if all(word in works[query] for word in words)]
        if not chosen:
            continue
        inputs = data.generate(scale, strings=ids == "string ids")
        user = inputs.tables["users"]["id"][7]
        with Server(scratch / ids) as server:
            _store(inputs, server, peer, scratch)
            for query in chosen:
                ours, theirs = _race(query, user, server, peer)
                if query in table.SMALL:
                    finding = replace(ours.is_within(SMALL_SECONDS), peer=str(theirs))
                else:
                    factor = JOIN_FACTOR if query in table.JOINS else SCAN_FACTOR
                    finding = ours.is_faster(factor, theirs)
                yield replace(finding, work=works[query])
