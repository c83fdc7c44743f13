"""Strikes a busy cluster again and again, then cuts its power and checks what is left."""

from collections import Counter

import numpy as np

import cuboiddb
from tests.chaos.clients import Reader, Writer
from tests.chaos.history import History
from tests.crew import Crew, require
from tests.fleet import COORDINATOR, Fleet

WORKERS = 4
REPLICAS = 2
WORKER_TIMEOUT_SECONDS = 1
READERS = 2
# Each writer's number of matrices, block size and pause. Workers keep large blocks in other files
# than small ones. The last writer's matrices live through many faults each.
WRITERS = (3, 4, 0), (3, 8, 0), (3, 64, 0), (12, 32, 0.3)
FEWEST_WRITES_PER_FAULT = 5


class Chaos:
    def __init__(self, fleet, seed):
        self.fleet = fleet
        self.rng = np.random.default_rng(seed)
        self.faults = Counter()
        self.errors_despite_replicas = Counter()
        self.writers = []
        for number, (matrices, *habits) in enumerate(WRITERS):
            history = History([f"w{number}_{n}" for n in range(matrices)])
            self.writers.append(self._hire(Writer, f"writer{number}", history, *habits))
        self.histories = [writer.history for writer in self.writers]
        readers = [self._hire(Reader, f"reader{n}", self.histories) for n in range(READERS)]
        self.crew = Crew(self.writers + readers, fleet.require_alive)
        self.auditor = self._hire(Reader, "auditor", self.histories)

    def _hire(self, role, name, *arguments):
        return role(name, self.fleet.address, self.rng.spawn(1)[0], *arguments)

    def run(self, faults):
        with self.crew:
            self.crew.start()
            self._await_progress("at the start")
            while (left := faults - self.faults.total()) > 0:
                if self.rng.random() < 0.2:
                    self._outlast_a_worker()
                else:
                    self._strike_briefly(2 if left > 1 and self.rng.random() < 0.2 else 1)
            self._await_progress("after the last fault")
            self._cut_the_power()
        self._audit()
        writes = sum(writer.acknowledged.total() for writer in self.writers)
        require(writes >= FEWEST_WRITES_PER_FAULT * faults, f"only {writes} writes in all")
        for client in self.crew.clients:
            require(
                client.connections <= self.faults["kill coordinator"] + 1,
                f"{client.name} lost a connection to a coordinator that had not been killed",
            )

    def _strike(self, name):
        kind = "kill" if self.rng.random() < 0.5 else "freeze"
        (self.fleet.kill if kind == "kill" else self.fleet.freeze)(name)
        self.faults[f"{kind} {name.rstrip('0123456789')}"] += 1

    def _strike_briefly(self, count):
        """For less or more than the timeout. The next fault may come during the recovery."""
        names = [COORDINATOR, *self.fleet.workers]
        weights = np.array([2] + [1] * WORKERS)
        victims = self.rng.choice(names, count, replace=False, p=weights / weights.sum()).tolist()
        for name in victims:
            self._strike(name)
            self.crew.sleep(self.rng.uniform(0, 2 * WORKER_TIMEOUT_SECONDS))
        for name in self.rng.permutation(victims).tolist():
            self.fleet.revive(name)
        if self.rng.random() < 0.7:
            self._await_progress(f"after the return of {' and '.join(victims)}")
        self.crew.sleep(self.rng.uniform(0, 0.5))

    def _outlast_a_worker(self):
        """It stays away until all have got on without it, so its return cannot hide a hang."""
        self._await_health(self.crew)
        name = str(self.rng.choice(self.fleet.workers))
        earlier = self._errors()
        self._strike(name)
        self._await_progress(f"without {name}")
        self.errors_despite_replicas += self._errors() - earlier
        self.fleet.revive(name)

    def _cut_the_power(self):
        self.fleet.kill(*self.fleet.running)
        self.crew.stop()
        for name in self.rng.permutation([COORDINATOR, *self.fleet.workers]).tolist():
            self.fleet.start(name)

    def _audit(self):
        """Reads everything, and again without each worker in turn, to see that the copies exist."""
        with Crew([self.auditor], self.fleet.require_alive) as crew:
            for absent in [None, *self.fleet.workers]:
                self._await_health(crew)
                if absent:
                    self.fleet.kill(absent)
                for history in self.histories:
                    crew.wait(
                        lambda history=history: self.auditor.read(history) is not None,
                        f"a read after the power cut, with {absent or 'no worker'} down",
                    )
                if absent:
                    self.fleet.start(absent)
            self._await_health(crew)

    def _await_progress(self, when):
        """Until each client has had a success; each that never pauses, one that began after now."""
        goals = {c: c.successes + (1 if c.pause_seconds else 2) for c in self.crew.clients}
        self.crew.wait(
            lambda: all(client.successes >= goal for client, goal in goals.items()),
            f"every client to succeed {when}",
        )

    def _await_health(self, crew):
        def healthy():
            try:
                workers, matrices = self.auditor.execute("SHOW WORKERS", "SHOW MATRICES")
            except cuboiddb.ConnectError:
                return False
            # A matrix that has changed since the statement began shows no count.
            replicas = set(matrices.column("replicas")) - {None}
            return list(workers.column("state")) == ["up"] * WORKERS and replicas <= {REPLICAS}

        crew.wait(healthy, f"all workers to be up, and all matrices to have {REPLICAS} replicas")

    def _errors(self):
        return sum((client.errors.copy() for client in self.crew.clients), Counter())

    def report(self):
        clients = [*self.crew.clients, self.auditor]
        tallies = {
            "faults": [self.faults],
            "acknowledged writes": [writer.acknowledged for writer in self.writers],
            "other writes": [writer.unacknowledged for writer in self.writers],
            "errors": [self._errors(), self.auditor.errors],
            "of those after a healthy cluster lost one worker": [self.errors_despite_replicas],
        }
        lines = []
        for title, counters in tallies.items():
            tally = sum(counters, Counter())
            lines.append(f"{tally.total():7} {title}")
            lines += [f"{count:11} {kind}" for kind, count in sorted(tally.items())]
        lines.append(f"{sum(client.reads for client in clients):7} snapshots read and checked")
        return "\n".join(lines)


def run_chaos(folder, faults, seed):
    """Gives a report, or raises a `Violation`."""
    flags = "--replicas", REPLICAS, "--worker-timeout", WORKER_TIMEOUT_SECONDS
    with Fleet(folder, WORKERS, *flags) as fleet:
        chaos = Chaos(fleet, seed)
        try:
            chaos.run(faults)
        except Exception as failure:
            failure.add_note(chaos.report())
            raise
        return chaos.report()
