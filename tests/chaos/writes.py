"""Random writes, each with its effect on the model. Cells are whole numbers, so sums are exact."""

from dataclasses import replace

import numpy as np
import scipy.sparse

import cuboiddb
from tests.chaos.history import Contents


class Write:
    """One statement or one transaction, which changes some of `names` to make `state`."""

    def __init__(self, rng, names, state, block_size):
        self.state = dict(state)
        self.statements = []
        self.parameters = {}
        self._rng = rng
        self._names = names
        self._block_size = block_size
        if rng.random() < 0.3:
            self.kind = "transaction"
            for name in rng.choice(names, 2, replace=False):
                self._change(str(name))
            self.statements = ["BEGIN", *self.statements, "COMMIT"]
        else:
            self.kind = self._change(self._pick(names))
        self.statements.insert(0, f"SET block_size = {block_size}")

    def _pick(self, choices):
        return choices[self._rng.integers(len(choices))]

    def _change(self, name):
        changes = [self._upload, self._upload]
        if self.state:
            changes += [self._derive, self._multiply]
        if name in self.state:
            changes += [self._insert, self._insert, self._update, self._update, self._drop]
            if len(self.state) < len(self._names):
                changes += [self._rename, self._rename]
        change = self._pick(changes)
        change(name)
        return change.__name__.lstrip("_")

    def _upload(self, name):
        rng = self._rng
        rows, cols = rng.integers(self._block_size + 1, 4 * self._block_size, 2)
        values = rng.integers(1, 1000, (rows, cols)).astype(float)
        if sparse := bool(rng.random() < 0.5):
            values[rng.random(values.shape) > 0.2] = 0
        row_labels = self._pick([None, tuple(f"r{n}" for n in rng.permutation(rows))])
        col_labels = self._pick([None, tuple(7 * int(n) for n in rng.permutation(cols))])
        self.state[name] = Contents(values, sparse, row_labels, col_labels)
        self.parameters[name] = cuboiddb.Matrix(
            scipy.sparse.csr_array(values) if sparse else values,
            row_labels and np.array(row_labels, object),
            col_labels and np.array(col_labels),
        )
        self.statements.append(f"CREATE OR REPLACE MATRIX {name} AS ${name}")

    def _derive(self, name):
        """A plain copy shares its blocks with its source, which may then be dropped."""
        source = self._pick(list(self.state))
        old = self.state[source]
        transposed = Contents(old.values.T, old.sparse, old.col_labels, old.row_labels)
        self.state[name], suffix = self._pick([(old, ""), (transposed, ".T")])
        self.statements.append(f"CREATE OR REPLACE MATRIX {name} AS {source}{suffix}")

    def _multiply(self, name):
        source = self._pick(list(self.state))
        old = self.state[source]
        values = (old.values % 10) @ (old.values % 7).T % 997 + 1
        self.state[name] = Contents(values, False, old.row_labels, old.row_labels)
        product = f"({source} % 10) @ ({source} % 7).T"
        self.statements.append(f"CREATE OR REPLACE MATRIX {name} AS dense({product}) % 997 + 1")

    def _insert(self, name):
        old = self.state[name]
        values, row_labels = old.values.copy(), old.row_labels
        cells = self._rng.choice(values.size, 6, replace=False)
        cells = [divmod(int(cell), values.shape[1]) for cell in cells]
        if old.sparse and row_labels and isinstance(row_labels[0], str):
            cells.append((len(row_labels), 0))
            row_labels += (f"r{len(row_labels)}",)
            values = np.pad(values, [(0, 1), (0, 0)])
        triplets = []
        for i, j in cells:
            values[i, j] = value = int(self._rng.integers(1000, 10**6))
            row = row_labels[i] if row_labels else i
            col = old.col_labels[j] if old.col_labels else j
            triplets.append(repr((row, col, value)))
        self.state[name] = replace(old, values=values, row_labels=row_labels)
        self.statements.append(f"INSERT INTO {name} VALUES {', '.join(triplets)}")

    def _update(self, name):
        old = self.state[name]
        step, increase = self._rng.integers(1, 4), self._rng.integers(1, 100)
        values = old.values.copy()
        values[::step] += increase * (values[::step] != 0)
        self.state[name] = replace(old, values=values)
        self.statements.append(
            f"UPDATE {name} SET value = value + {increase} WHERE row_index % {step} = 0"
        )

    def _drop(self, name):
        del self.state[name]
        self.statements.append(f"DROP MATRIX {name}")

    def _rename(self, name):
        other = self._pick([other for other in self._names if other not in self.state])
        self.state[other] = self.state.pop(name)
        self.statements.append(f"ALTER MATRIX {name} RENAME TO {other}")
