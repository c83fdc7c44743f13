"""Random changes of a few cells of a shared matrix, each with its effect on the model."""

from tests.chaos.shared_matrix import TOTAL, col_label, row_of, tally_of

NEW_COLUMNS = 40


class Edits:
    """Those of one editor in one matrix.

    No two of the states are equal, so a read tells which edits it shows: a value is never written
    twice, and the latest that was stored is never deleted.
    """

    def __init__(self, rng, matrix, editor):
        self.matrix = matrix
        self.editor = editor
        self.history = matrix.histories[editor]
        self._rng = rng
        self._drawn = 0
        self._written = {}  # by version: the row of the latest value that it has

    def draw(self):
        """The kind of the next edit, its statement, and the state that it leaves."""
        self._drawn += 1
        state = self.history.state
        rows = [row for row in state if row != tally_of(self.editor)]
        row = self._pick(rows)
        latest = self._written.get(self.history.floor)
        edits = [self._insert] * 4 + [self._insert_under_a_new_label, self._count, self._count]
        if state[row]:
            edits += [self._update, self._update_a_row]
            if row != latest:
                edits += [self._delete, self._delete, self._delete_a_row]
        edit = self._pick(edits)
        statement, changed = edit(row, state[row])
        deletes = statement.startswith("DELETE")
        self._written[len(self.history)] = latest if deletes else next(iter(changed))
        return edit.__name__.replace("_", " ").strip(), statement, state | changed

    def _pick(self, choices):
        return choices[self._rng.integers(len(choices))]

    @property
    def _value(self):
        """Greater than any so far, even after their updates."""
        return 10**6 * self._drawn + self.editor

    def _insert(self, row, cells):
        # All editors draw from the same new columns, and so race to append them.
        cols = self.matrix.start.shape[1] + min(self._drawn // 4, NEW_COLUMNS)
        positions = self._rng.choice(cols, self._pick([1, 1, 3]), replace=False)
        new = {col_label(int(position)): self._value for position in positions}
        triplets = ", ".join(repr((row, *cell)) for cell in new.items())
        return f"INSERT INTO {self.matrix.name} VALUES {triplets}", {row: cells | new}

    def _insert_under_a_new_label(self, *_):
        return self._insert(row_of(self.editor, len(self.history.state)), {})

    def _count(self, *_):
        """All editors change this one cell, so it shows an update that another has overwritten."""
        tally = tally_of(self.editor)
        statement = self._raising(f"row IN ('{TOTAL}', '{tally}') AND col = 0")
        return statement, {tally: {0: self.history.state[tally][0] + 1}}

    def _update(self, row, cells):
        col = self._pick(list(cells))
        return self._raising(f"row = '{row}' AND col = {col}"), {row: cells | {col: cells[col] + 1}}

    def _update_a_row(self, row, cells):
        raised = {col: value + 1 for col, value in cells.items()}
        return self._raising(f"row = '{row}'"), {row: raised}

    def _raising(self, condition):
        return f"UPDATE {self.matrix.name} SET value = value + 1 WHERE {condition}"

    def _delete(self, row, cells):
        gone = self._pick(list(cells))
        left = {col: value for col, value in cells.items() if col != gone}
        return f"DELETE FROM {self.matrix.name} WHERE row = '{row}' AND col = {gone}", {row: left}

    def _delete_a_row(self, row, _):
        return f"DELETE FROM {self.matrix.name} WHERE row = '{row}'", {row: {}}
