"""Writers and readers that carry on through failures, and check all that they see."""

import re
import time
from collections import Counter

import cuboiddb
from tests.chaos.history import Contents
from tests.chaos.writes import Write
from tests.crew import Client


def _contents(matrix):
    labels = matrix.row_labels, matrix.col_labels
    labels = [None if axis is None else tuple(axis.tolist()) for axis in labels]
    return Contents(matrix.to_numpy(), matrix.is_sparse, *labels)


class Reader(Client):
    """Any error is a failure but two: that workers are down, and that the connection is lost."""

    def __init__(self, name, address, rng, histories, pause_seconds=0):
        super().__init__(name, address, rng, pause_seconds)
        self.histories = histories
        self.successes = 0
        self.reads = 0
        self.errors = Counter()

    def step(self):
        history = self.histories[self.rng.integers(len(self.histories))]
        self.successes += self.read(history) is not None

    def read(self, history):
        """The number of the version that one snapshot shows, or None if it cannot be had now."""
        floor = history.floor
        try:
            [listing] = self.execute("BEGIN", "SHOW MATRICES")
            names = [name for name in listing.column("name") if name in history.names]
            matrices = self.execute(*(f"SELECT {name}" for name in names), "COMMIT")
        except (cuboiddb.UnavailableError, cuboiddb.ConnectError) as error:
            self.endure(error)
            return None
        self.reads += 1
        return history.observe(dict(zip(names, map(_contents, matrices), strict=True)), floor)

    def endure(self, error):
        gist = re.sub(r"\S*\d[^\s,:]*", "…", error.message).partition(":")[0]
        self.errors[f"{type(error).__name__}: {gist}"] += 1
        time.sleep(0.05)


class Writer(Reader):
    """The only one to change its matrices. It reads each write back before it makes the next."""

    def __init__(self, name, address, rng, history, block_size, pause_seconds):
        super().__init__(name, address, rng, [history], pause_seconds)
        self.history = history
        self.block_size = block_size
        self.acknowledged = Counter()
        self.unacknowledged = Counter()
        self._unchecked = False
        self._doubt_floor = None  # before a write whose connection was lost

    def step(self):
        if self._unchecked:
            self._read_back()
        else:
            self._write()

    def _write(self):
        history = self.history
        write = Write(self.rng, history.names, history.state, self.block_size)
        if write.state == history.state:
            return
        floor = history.floor
        history.propose(write.state, "; ".join(write.statements))
        self._unchecked = True
        try:
            self.execute(*write.statements, **write.parameters)
        except cuboiddb.UnavailableError as error:
            history.withdraw()
            self.unacknowledged["refused"] += 1
            self.endure(error)
        except cuboiddb.ConnectError as error:
            self._doubt_floor = floor
            self.endure(error)
        else:
            history.acknowledge()
            self.acknowledged[write.kind] += 1
            self.successes += 1

    def _read_back(self):
        if (seen := self.read(self.history)) is None:
            return
        if seen == self._doubt_floor:
            self.history.withdraw()
            self.unacknowledged["cut off and absent"] += 1
        elif self._doubt_floor is not None:
            self.unacknowledged["cut off but stored"] += 1
        self._unchecked, self._doubt_floor = False, None
