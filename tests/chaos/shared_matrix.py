"""The model of a matrix whose cells several editors change at once."""

import threading

import numpy as np
import scipy.sparse

import cuboiddb
from tests.chaos.history import History
from tests.crew import require

# Each editor has a tally, and raises it and this row's cell in one statement.
TOTAL = "total"
FIRST_ROWS_PER_EDITOR = 4


def col_label(position):
    return 7 * position


def tally_of(editor):
    return f"e{editor}"


def row_of(editor, number):
    return f"e{editor}.{number}"


class SharedMatrix:
    """Thread-safe. Each editor owns some rows, and the others never change.

    An editor's rows have a `History`, whose states are `{row: {col: value}}`. A read shows one
    version of each editor's. Together they must be a prefix of the edits: with each edit, all that
    had been acknowledged before it was sent.
    """

    def __init__(self, name, editors, rng, shape, density=None, kept_versions=0, block_size="auto"):
        """It is dense unless it has a `density`."""
        self.name = name
        self.kept_versions = kept_versions
        self.first_version = 0  # the server's number for the state before any edit
        self._block_size = block_size
        self.start = _draw(rng, editors, shape, density)

        labels = self.start.row_labels
        self._fixed = np.array([label[0] == "r" for label in labels])
        cells = _observed(self.start)
        self._fixed_cells = cells[self._fixed]
        self.histories = [
            History(list(rows), rows) for rows in self._split(self.start, cells, editors)[0]
        ]
        self._lock = threading.Lock()
        self._predecessors = {}  # of an editor's version: the floors when it was sent
        self._prefixes = {}  # by the server's version
        self._listed = {}  # likewise, its row of SHOW VERSIONS

    @property
    def creation(self):
        """The statements that store `$start`."""
        statements = [
            f"SET block_size = {self._block_size}",
            f"CREATE OR REPLACE MATRIX {self.name} AS $start",
        ]
        if self.kept_versions:
            statements.append(f"ALTER MATRIX {self.name} SET (history = {self.kept_versions})")
        return statements

    @property
    def floors(self):
        return tuple(history.floor for history in self.histories)

    def announce(self, editor):
        """Call before the editor proposes its next edit."""
        with self._lock:
            self._predecessors[editor, len(self.histories[editor])] = self.floors

    def observe(self, matrix, floors):
        """Checks a read of all cells that began at `floors`. Gives each editor's version in it."""
        cells = _observed(matrix)
        self._check_fixed(matrix, cells)
        parts, total = self._split(matrix, cells, len(self.histories))
        prefix = tuple(
            history.observe(part, floor)
            for history, part, floor in zip(self.histories, parts, floors, strict=True)
        )
        tallies = sum(part[tally_of(editor)][0] for editor, part in enumerate(parts))
        require(total == {0: tallies}, f"lost: {self.name} has a total of {total}, not {tallies}")
        with self._lock:
            for editor, number in enumerate(prefix):
                before = self._predecessors.get((editor, number), prefix)
                require(
                    np.less_equal(before, prefix).all(),
                    f"out of order: {self.name} shows the editors' versions {prefix}, "
                    f"but editor {editor} sent its own after {before} had been stored",
                )
            version = self._version_of(prefix)
            earlier = self._prefixes.setdefault(version, prefix)
        require(
            earlier == prefix,
            f"changed: version {version} of {self.name} has shown the editors' versions "
            f"{earlier}, and now {prefix}",
        )
        return prefix

    def observe_row(self, editor, row, cells, floor):
        """Checks a look-up, whose `cells` are pairs of a column and a value."""
        seen = {col: value for col, value in cells if not np.isnan(value)}
        require(len(dict(cells)) == len(cells), f"torn: {self.name} repeats a cell: {cells}")
        self.histories[editor].observe({row: seen}, floor, only=row)

    def observe_version(self, matrix, version):
        """Checks a read of `AT (VERSION => version)`."""
        shown = self._version_of(self.observe(matrix, [0] * len(self.histories)))
        require(shown == version, f"changed: version {version} of {self.name} reads as {shown}")

    def observe_listing(self, rows, floors):
        """Checks a SHOW VERSIONS that began at `floors`. Gives the versions that must be kept."""
        listed = [row[0] for row in rows]
        present, known = max(listed, default=0), self._version_of(floors)
        require(present >= known, f"lost: {self.name} had version {known}, and lists {listed}")
        kept = range(max(self.first_version, present - self.kept_versions), present + 1)
        require(
            listed[-len(kept) :] == list(kept),
            f"vanished: {self.name} must keep the versions from {kept[0]}, and lists {listed}",
        )
        with self._lock:
            for row in rows:
                earlier = self._listed.setdefault(row[0], row)
                require(earlier == row, f"changed: {self.name} has listed {earlier}, and now {row}")
        return kept

    def _version_of(self, prefix):
        return self.first_version + sum(map(History.writes_up_to, self.histories, prefix))

    def _check_fixed(self, matrix, cells):
        require(matrix.is_sparse == self.start.is_sparse, f"torn: {self.name} has changed its kind")
        for labels, first in (
            (matrix.row_labels, self.start.row_labels),
            (matrix.col_labels, self.start.col_labels),
        ):
            require(
                np.array_equal(labels[: len(first)], first) and len(set(labels)) == len(labels),
                f"torn: {self.name} has lost, moved or repeated a label: {labels}",
            )
        seen, fixed = cells[np.flatnonzero(self._fixed)], self._fixed_cells
        require(
            np.array_equal(seen.indptr, fixed.indptr)
            and np.array_equal(seen.indices, fixed.indices)
            and np.array_equal(seen.data, fixed.data),
            f"torn: {self.name} has changed in rows that nobody edits",
        )

    def _split(self, matrix, cells, editors):
        """Each editor's rows, and the row of the total."""
        parts = {tally_of(editor): {} for editor in range(editors)} | {TOTAL: {}}
        appended = range(len(self._fixed), len(matrix.row_labels))
        for position in [*np.flatnonzero(~self._fixed), *appended]:
            label = matrix.row_labels[position]
            owner = label.partition(".")[0]
            require(owner in parts, f"torn: {self.name} has a row {label!r}")
            span = slice(cells.indptr[position], cells.indptr[position + 1])
            cols = matrix.col_labels[cells.indices[span]].tolist()
            parts[owner][label] = dict(zip(cols, cells.data[span].tolist(), strict=True))
        total = parts.pop(TOTAL).get(TOTAL)
        return list(parts.values()), total


def _draw(rng, editors, shape, density):
    """Its values lie between 0 and 1, and are all different, so that they cannot be packed."""
    rows, cols = shape
    values = rng.random(shape)
    if density:
        values[rng.random(shape) > density] = np.nan
    counters = [TOTAL, *map(tally_of, range(editors))]
    owned = [row_of(e, n) for e in range(editors) for n in range(FIRST_ROWS_PER_EDITOR)]
    labels = np.array([f"r{n}" for n in range(rows)], object)
    places = rng.choice(rows, len(counters) + len(owned), replace=False)
    labels[places] = counters + owned
    values[places[: len(counters)]] = [0] + [np.nan] * (cols - 1)
    matrix = cuboiddb.Matrix(values, labels, col_label(np.arange(cols)))
    return cuboiddb.Matrix(_observed(matrix), labels, matrix.col_labels) if density else matrix


def _observed(matrix):
    """The stored cells of a sparse matrix, or those of a dense one that are not NaN."""
    if matrix.is_sparse:
        return matrix.values
    places = np.nonzero(~np.isnan(matrix.values))
    return scipy.sparse.csr_array((matrix.values[places], places), shape=matrix.shape)
