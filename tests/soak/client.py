"""A client that runs a bit of everything, and checks each answer."""

from collections import Counter

import numpy as np
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import cuboiddb
from tests.crew import Client, Violation

BLOCK_SIZE = 32
SIZE = 48
BASE = np.arange(SIZE * SIZE, dtype=float).reshape(SIZE, SIZE) % 101
RATINGS = scipy.sparse.csr_array(np.where(BASE % 7 == 1, BASE, 0))
# Each is `BASE` plus some number. The passing ones come and go.
SHARED = [f"shared{n}" for n in range(4)]
PASSING = [f"passing{n}" for n in range(2)]


def _require_whole(name, values):
    assert_array_equal(values, BASE + values[0, 0], f"{name} is torn")


class Host(Client):
    """Sets the database up, and audits it."""

    def create(self):
        sources = dict.fromkeys(["base", "credit", *SHARED], "$base")
        sources |= {"debit": "-$base", "counter": "0 * $base", "ratings": "$ratings"}
        creations = [f"CREATE MATRIX {name} AS {source}" for name, source in sources.items()]
        self.execute(f"SET block_size = {BLOCK_SIZE}", *creations, base=BASE, ratings=RATINGS)

    def audit(self, clients):
        """Exactly the acknowledged changes have been made. Call it while none is under way."""
        done = sum((client.done for client in clients), Counter())
        counter, credit, debit = self.execute("SELECT counter", "SELECT credit", "SELECT debit")
        assert_array_equal(counter.values, 0 * BASE + done["count"])
        assert_array_equal(credit.values, BASE + done["transfer"])
        assert_array_equal(debit.values, -BASE - done["transfer"])


class MixedClient(Client):
    """Any error but a write conflict is a failure. If `steady`, it keeps to one connection."""

    def __init__(self, name, address, rng, steady):
        super().__init__(name, address, rng)
        self.done = Counter()
        self.conflicts = 0
        reads = [self.multiply, self.query, self.download, self.round_trip, self.balance]
        writes = [self.replace, self.update, self.count, self.transfer, self.come_and_go]
        self._actions = 3 * reads + 2 * writes + [self.factorize, self.cancel, self.roll_back]
        self._actions += [] if steady else 2 * [self.reconnect]
        self._configured = False

    def step(self):
        if not self._configured:
            self.execute(f"SET block_size = {BLOCK_SIZE}")
            self._configured = True
        action = self._pick(self._actions)
        try:
            action()
        except cuboiddb.ConflictError:
            self.conflicts += 1
        else:
            self.done[action.__name__] += 1

    def _pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def multiply(self):
        right = self.rng.random((SIZE, self.rng.integers(1, SIZE)))
        [product] = self.execute("LET X = base @ $right", "SELECT ratings.T @ X", right=right)
        assert_allclose(product.values, RATINGS.T @ (BASE @ right), rtol=1e-12)

    def query(self):
        least = int(self.rng.integers(90))
        [table] = self.execute(
            "SELECT row, sum(value) FROM ratings WHERE value > $least GROUP BY row ORDER BY row",
            least=least,
        )
        sums = (RATINGS * (least < RATINGS)).sum(axis=1)
        assert_array_equal(table.rows, [(row, total) for row, total in enumerate(sums) if total])

    def factorize(self):
        left, right = self.rng.random((SIZE, 3)), self.rng.random((3, SIZE))
        [product] = self.execute(
            "CALL gnmf(ratings, iterations => 2, tolerance => 0, W0 => $W, H0 => $H) INTO W, H",
            "SELECT W @ H",
            W=left,
            H=right,
        )
        for _ in range(2):
            right = right * (left.T @ RATINGS) / (left.T @ left @ right)
            left = left * (RATINGS @ right.T) / (left @ right @ right.T)
        assert_allclose(product.values, left @ right, rtol=1e-6)

    def download(self):
        name = self._pick(SHARED)
        _require_whole(name, self.execute(f"SELECT {name}")[0].values)

    def round_trip(self):
        values = scipy.sparse.random_array((70, 40), density=0.1, format="csr", rng=self.rng)
        labels = np.array([f"row {n}" for n in self.rng.choice(10**9, 70, replace=False)], object)
        sent = cuboiddb.Matrix(self._pick([values, values.toarray()]), labels)
        [back] = self.execute("LET X = $sent", "SELECT X", sent=sent)
        assert_array_equal(back.to_numpy(), sent.to_numpy())
        assert_array_equal(back.row_labels, labels)

    def balance(self):
        credit, debit = self.execute("BEGIN", "SELECT credit", "SELECT debit", "COMMIT")
        _require_whole("credit", credit.values)
        assert_array_equal(credit.values, -debit.values, "half of a transaction shows")

    def replace(self):
        values = BASE + self.rng.integers(1000)
        self.execute(f"CREATE OR REPLACE MATRIX {self._pick(SHARED)} AS $values", values=values)

    def update(self):
        self.execute(f"UPDATE {self._pick(SHARED)} SET value = value + 1")

    def count(self):
        self.execute("UPDATE counter SET value = value + 1")

    def transfer(self):
        self.execute(
            "BEGIN",
            "UPDATE credit SET value = value + 1",
            "CREATE OR REPLACE MATRIX debit AS debit - 1",
            "COMMIT",
        )

    def come_and_go(self):
        name = self._pick(PASSING)
        if name in self.execute("BEGIN", "SHOW MATRICES")[0].column("name"):
            [matrix] = self.execute(f"SELECT {name}", f"DROP MATRIX {name}", "COMMIT")
            _require_whole(name, matrix.values)
        else:
            self.execute(f"CREATE MATRIX {name} AS {self._pick(SHARED)}", "COMMIT")

    def roll_back(self):
        self.execute("BEGIN", "INSERT INTO counter VALUES (0, 0, -1)", "ROLLBACK")

    def cancel(self):
        connection = self.connection
        connection.on_notice = lambda _: connection.cancel()
        try:
            self.execute(
                "FOR i IN 1..1e12 LOOP LET X = base @ (base + i)",
                "IF i = 1 THEN RAISE NOTICE 'begun'; END IF; END LOOP",
            )
        except cuboiddb.CancelledError:
            return
        finally:
            connection.on_notice = None
        raise Violation("an endless loop ended")

    def reconnect(self):
        """It leaves a variable and a transaction behind."""
        self.execute("LET X = base + 1", "BEGIN", "UPDATE counter SET value = -1")
        self.disconnect()
        self._configured = False
