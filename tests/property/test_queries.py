"""Random queries give SQLite's rows, in the order that docs/queries.md promises.

CUBOID_SEED draws others, and CUBOID_DATABASES says over how many random databases.
"""

import contextlib
import datetime as dt
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

import cuboiddb
from tests.harness import SMALL, Cuboid
from tests.property.database import Database
from tests.property.sql_expressions import ours, theirs
from tests.property.sql_queries import Queries

SEED = os.environ.get("CUBOID_SEED", "0")
DATABASES = int(os.environ.get("CUBOID_DATABASES", "10"))
QUERIES_PER_DATABASE = 20
MOST_SQLITE_STEPS = 300_000  # beyond which a query is too slow to be worth it

# name: the server's flags, settings
SERVERS: dict[str, tuple[tuple[Any, ...], str]] = {
    "pushed_down": ((), ""),
    "optimizer_off": ((), "SET optimizer = off;"),
    "tiny_blocks": ((), "SET block_size = 2;"),
    "three_workers": (("--workers", 3), "SET block_size = 2;"),
}


@pytest.fixture(scope="module", params=SERVERS)
def connection(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[cuboiddb.Connection]:
    flags, settings = SERVERS[request.param]
    with Cuboid(tmp_path_factory.mktemp("server")) as cuboid:
        server = cuboid.server("db", *SMALL, *flags)
        with cuboiddb.connect(server.address) as connection:
            connection.execute(settings)
            yield connection


def sqlite_rows(database: Database, query: str) -> list[tuple[Any, ...]] | None:
    steps = iter(range(MOST_SQLITE_STEPS // 1000))
    database.sqlite.set_progress_handler(lambda: next(steps, None) is None, 1000)
    try:
        return database.sqlite.execute(query).fetchall()
    except database.sqlite.OperationalError as error:
        if str(error) == "interrupted":
            return None
        error.add_note(query)
        raise


def cuboid_rows(connection: cuboiddb.Connection, query: str) -> list[tuple[Any, ...]] | str:
    try:
        result = connection.query(query)
    except cuboiddb.Error as error:
        return str(error)
    assert isinstance(result, cuboiddb.Table)
    return [tuple(str(x) if isinstance(x, dt.date) else x for x in row) for row in result.rows]


@pytest.mark.parametrize("draw", [Queries.statement, Queries.axis_join])
def test_queries_agree_with_sqlite(
    connection: cuboiddb.Connection,
    draw: Callable[[Queries], str],
    request: pytest.FixtureRequest,
    tmp_path: Path,
) -> None:
    faults, with_rows = [], 0
    for index in range(DATABASES):
        rng = random.Random(f"{SEED} {request.node.name} {index}")
        database = Database(rng, connection, tmp_path)
        with contextlib.closing(database.sqlite):
            for query in [draw(Queries(rng, database)) for _ in range(QUERIES_PER_DATABASE)]:
                if (expected := sqlite_rows(database, theirs(query))) is None:
                    continue
                with_rows += bool(expected)
                if (found := cuboid_rows(connection, ours(query))) != expected:
                    faults.append(f"{ours(query)}\ngave {found}\nand not {expected}")
    assert not faults, "\n\n".join(sorted(faults, key=len)[:5])
    assert with_rows > DATABASES * QUERIES_PER_DATABASE / 4
