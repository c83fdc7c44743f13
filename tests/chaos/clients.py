"""Clients that carry on through failures, and check all that they see."""

import re
import time
from collections import Counter

import cuboiddb
from tests.chaos.edits import Edits
from tests.chaos.history import Contents
from tests.chaos.writes import Write
from tests.crew import Client, Violation, require


def _contents(matrix):
    labels = matrix.row_labels, matrix.col_labels
    labels = [None if axis is None else tuple(axis.tolist()) for axis in labels]
    return Contents(matrix.to_numpy(), matrix.is_sparse, *labels)


class Survivor(Client):
    """Any error is a failure but two: that workers are down, and that the connection is lost."""

    def __init__(self, name, address, rng, pause_seconds=0):
        super().__init__(name, address, rng, pause_seconds)
        self.successes = 0
        self.reads = Counter()
        self.errors = Counter()
        self.acknowledged = Counter()
        self.unacknowledged = Counter()
        self.doubt_floor = None  # before a write whose connection was lost

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def attempt(self, *statements, **parameters):
        """Their results, or None if they cannot be had now."""
        try:
            return self.execute(*statements, **parameters)
        except (cuboiddb.UnavailableError, cuboiddb.ConnectError) as error:
            self.endure(error)
            return None

    def endure(self, error):
        gist = re.sub(r"\S*\d[^\s,:]*", "…", error.message).partition(":")[0]
        self.errors[f"{type(error).__name__}: {gist}"] += 1
        time.sleep(0.05)

    def write(self, history, kind, state, statements, **parameters):
        """If that sets `doubt_floor`, it must be settled before the next."""
        floor, script = history.floor, "; ".join(statements)
        history.propose(state, script)
        try:
            self.execute(*statements, **parameters)
        except cuboiddb.UnavailableError as error:
            history.withdraw()
            self.unacknowledged["refused"] += 1
            self.endure(error)
        except cuboiddb.ConnectError as error:
            self.doubt_floor = floor
            self.endure(error)
        except cuboiddb.ConflictError as error:
            raise Violation(f"conflict: {script}\n{error.message}") from None
        else:
            history.acknowledge()
            self.acknowledged[kind] += 1
            self.successes += 1

    def settle(self, history, seen):
        """Learns from the version that a read has seen what became of a write in doubt."""
        if seen == self.doubt_floor:
            history.withdraw()
            self.unacknowledged["cut off and absent"] += 1
        elif self.doubt_floor is not None:
            self.unacknowledged["cut off but stored"] += 1
        self.doubt_floor = None

    def read_snapshot(self, history):
        """The number of the version that it shows, or None if it cannot be had now."""
        floor = history.floor
        if (listing := self.attempt("BEGIN", "SHOW MATRICES")) is None:
            return None
        names = [name for name in listing[0].column("name") if name in history.names]
        if (matrices := self.attempt(*(f"SELECT {name}" for name in names), "COMMIT")) is None:
            return None
        self.reads["snapshot"] += 1
        return history.observe(dict(zip(names, map(_contents, matrices), strict=True)), floor)

    def read_whole(self, matrix):
        """Each editor's version in a shared matrix, or None if it cannot be had now."""
        floors = matrix.floors
        if (results := self.attempt(f"SELECT {matrix.name}")) is None:
            return None
        self.reads["whole shared matrix"] += 1
        return matrix.observe(results[0], floors)


class Reader(Survivor):
    def __init__(self, name, address, rng, histories, pause_seconds=0):
        super().__init__(name, address, rng, pause_seconds)
        self.histories = histories

    def step(self):
        self.successes += self.read_snapshot(self.pick(self.histories)) is not None


class Writer(Survivor):
    """The only one to change its matrices. It reads each write back before it makes the next."""

    def __init__(self, name, address, rng, history, block_size, pause_seconds):
        super().__init__(name, address, rng, pause_seconds)
        self.history = history
        self.block_size = block_size
        self._unchecked = False

    def step(self):
        history = self.history
        if not self._unchecked:
            write = Write(self.rng, history.names, history.state, self.block_size)
            if write.state != history.state:
                self._unchecked = True
                self.write(history, write.kind, write.state, write.statements, **write.parameters)
        elif (seen := self.read_snapshot(history)) is not None:
            self.settle(history, seen)
            self._unchecked = False


class Editor(Survivor):
    """Changes a few cells of a shared matrix at a time, with single statements."""

    def __init__(self, name, address, rng, number, matrices, pause_seconds=0):
        super().__init__(name, address, rng, pause_seconds)
        self._choices = [Edits(rng, matrix, number) for matrix in matrices]
        self._last = None

    def step(self):
        if self.doubt_floor is None:
            edits = self._last = self.pick(self._choices)
            kind, statement, state = edits.draw()
            edits.matrix.announce(edits.editor)
            self.write(edits.history, f"shared: {kind}", state, [statement])
        elif (prefix := self.read_whole(self._last.matrix)) is not None:
            self.settle(self._last.history, prefix[self._last.editor])


class Inspector(Survivor):
    """Reads shared matrices in every way. Each way gives None if it cannot be done now."""

    def __init__(self, name, address, rng, matrices, pause_seconds=0):
        super().__init__(name, address, rng, pause_seconds)
        self.matrices = matrices

    def step(self):
        matrix = self.pick(self.matrices)
        ways = [self.look_up] * 4 + [self.read_whole]
        if matrix.kept_versions:
            ways.append(self.read_a_kept_version)
        self.successes += self.pick(ways)(matrix) is not None

    def look_up(self, matrix):
        editor = self.rng.integers(len(matrix.histories))
        history = matrix.histories[editor]
        rows = list(history.state)
        floor = history.floor  # after that, since a label stays
        row = self.pick([self.pick(rows), rows[-1]])
        source = self.pick(["[$row, :]", " WHERE row = $row"])
        statement = f"SELECT col, value FROM {matrix.name}{source}"
        if (results := self.attempt(statement, row=row)) is None:
            return None
        matrix.observe_row(editor, row, results[0].rows, floor)
        self.reads["look-up"] += 1
        return row

    def list_versions(self, matrix):
        """Those that it must keep."""
        floors = matrix.floors
        if (results := self.attempt(f"SHOW VERSIONS {matrix.name}")) is None:
            return None
        return matrix.observe_listing(results[0].rows, floors)

    def read_a_kept_version(self, matrix):
        kept = self.list_versions(matrix)
        return kept and self.read_version(matrix, self.pick([kept[0], self.pick(kept)]))

    def read_version(self, matrix, version):
        """One that has been listed. It may have expired since."""
        try:
            results = self.attempt(f"SELECT {matrix.name} AT (VERSION => {version})")
        except (cuboiddb.CatalogError, cuboiddb.ArgumentError) as error:
            if (kept := self.list_versions(matrix)) is None:
                return None
            require(version < kept[0], f"vanished: version {version}: {error.message}")
            return version
        if results is None:
            return None
        matrix.observe_version(results[0], version)
        self.reads["kept version"] += 1
        return version
