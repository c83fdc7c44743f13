"""A private server on a data folder, and what Linux reports about it."""

import os
import time
from pathlib import Path
from typing import Any, Self

import cuboiddb
from bench.measure import CORES
from bench.session import BINARY
from tools.processes import descendants_of, peak_resident_bytes, written_bytes

QUIET_SECONDS = 2
LONGEST_WAIT_SECONDS = 30


class Server:
    def __init__(self, folder: Path, memory: str = "8GB", workers: int | None = None) -> None:
        os.environ["CUBOID_BINARY"] = str(BINARY)
        others = descendants_of(os.getpid())
        self.db = cuboiddb.connect(
            data=folder,
            memory=memory,
            threads=CORES,
            workers=workers,
            progress=False,
            on_notice=None,
        )
        self._pids = set(descendants_of(os.getpid())).difference(others)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def rows(self, statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
        return rows_of(self.db, statement, **parameters)

    def of_workers(self, column: str) -> int:
        """The total of a column of SHOW WORKERS."""
        workers = self.db.query("SHOW WORKERS")
        assert isinstance(workers, cuboiddb.Table)
        return sum(int(value) for value in workers.column(column) if isinstance(value, int | float))

    def peak_resident_bytes(self) -> int:
        return sum(map(peak_resident_bytes, self._pids))

    def written_bytes(self) -> int:
        """Waits until the writes in the background have ceased."""
        earlier, deadline = -1, time.monotonic() + LONGEST_WAIT_SECONDS
        while (written := sum(map(written_bytes, self._pids))) != earlier:
            if time.monotonic() > deadline:
                break
            earlier = written
            time.sleep(QUIET_SECONDS)
        return written


def rows_of(db: cuboiddb.Connection, statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
    table = db.query(statement, **parameters)
    assert isinstance(table, cuboiddb.Table)
    return list(table.rows)
