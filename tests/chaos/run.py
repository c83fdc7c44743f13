"""Strikes a busy cluster again and again, then cuts its power and checks what is left."""

from collections import Counter
from functools import partial

import numpy as np

import cuboiddb
from tests.chaos.clients import Editor, Inspector, Reader, Writer
from tests.chaos.history import History
from tests.chaos.shared_matrix import SharedMatrix
from tests.crew import Crew, require
from tests.fleet import COORDINATOR, Fleet

WORKERS = 4
REPLICAS = 2
WORKER_TIMEOUT_SECONDS = 1
LONGEST_RUSH_SECONDS = 0.25
READERS = 2
# Each writer's number of matrices, block size and pause. Workers keep large blocks in other files
# than small ones. The last writer's matrices live through many faults each.
WRITERS = (3, 4, 0), (3, 8, 0), (3, 64, 0), (12, 32, 0.3)
EDITORS = 3
# A small matrix's delta is merged within a second. The large one's lasts for a hundred edits and
# more, and so through several faults.
SHARED = {
    "small": {"shape": (40, 24), "density": 0.2, "block_size": 16, "kept_versions": 12},
    "full": {"shape": (40, 24), "block_size": 16},
    "large": {"shape": (1000, 2000), "density": 0.15, "block_size": 1024, "kept_versions": 40},
}
FEWEST_WRITES_PER_FAULT = 5


class Chaos:
    def __init__(self, fleet, seed, rest_seconds, check):
        self.fleet = fleet
        self._check = check
        self.rng = np.random.default_rng(seed)
        self.faults = Counter()
        self.errors_despite_replicas = Counter()
        self.histories = []
        writers = []
        for number, (matrices, block_size, pause) in enumerate(WRITERS):
            self.histories.append(history := History([f"w{number}_{n}" for n in range(matrices)]))
            writers.append(self._hire(Writer, f"writer{number}", history, block_size, pause))
        self.shared = [
            SharedMatrix(name, EDITORS, self.rng.spawn(1)[0], **traits)
            for name, traits in SHARED.items()
        ]
        clients = [
            *writers,
            *(self._hire(Reader, f"reader{n}", self.histories) for n in range(READERS)),
            *(self._hire(Editor, f"editor{n}", n, self.shared) for n in range(EDITORS)),
            self._hire(Inspector, "inspector", self.shared),
        ]
        for client in clients:
            client.rest_seconds = rest_seconds
        self.crew = Crew(clients, self._inspect)
        self.auditor = self._hire(Inspector, "auditor", self.shared)

    def _hire(self, role, name, *arguments):
        return role(name, self.fleet.address, self.rng.spawn(1)[0], *arguments)

    def _inspect(self):
        self.fleet.require_alive()
        self._check(self.faults.total())

    def run(self, faults):
        with self.crew:
            for matrix in self.shared:
                self.crew.wait(partial(self._create, matrix), f"{matrix.name} to be created")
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
        for role in Writer, Editor:
            writes = sum(c.acknowledged.total() for c in self.crew.clients if isinstance(c, role))
            require(
                writes >= FEWEST_WRITES_PER_FAULT * faults,
                f"the {role.__name__.lower()}s have made only {writes} writes",
            )
        for client in self.crew.clients:
            require(
                client.connections <= self.faults["kill coordinator"] + 1,
                f"{client.name} lost a connection to a coordinator that had not been killed",
            )

    def _create(self, matrix):
        """Tells whether that has succeeded."""
        listing = [f"SHOW VERSIONS {matrix.name}"] if matrix.kept_versions else []
        results = self.auditor.attempt(*matrix.creation, *listing, start=matrix.start)
        if results:
            matrix.first_version = results[0].column("version")[-1]
        return results is not None

    def _hurry(self, clients):
        """The others rest."""
        for client in self.crew.clients:
            client.hurried.set() if client in clients else client.hurried.clear()

    def _strike(self, name):
        """While all clients are at work."""
        self._hurry(self.crew.clients)
        self.crew.sleep(self.rng.uniform(0, LONGEST_RUSH_SECONDS))
        kind = "kill" if self.rng.random() < 0.5 else "freeze"
        (self.fleet.kill if kind == "kill" else self.fleet.freeze)(name)
        self._hurry([])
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
        self._hurry(self.crew.clients)
        self.crew.sleep(LONGEST_RUSH_SECONDS)
        self.fleet.kill(*self.fleet.running)
        self.crew.stop()
        for name in self.rng.permutation([COORDINATOR, *self.fleet.workers]).tolist():
            self.fleet.start(name)

    def _audit(self):
        """Reads everything, and again without each worker in turn, to see that the copies exist."""
        with Crew([self.auditor], self._inspect) as crew:
            for absent in [None, *self.fleet.workers]:
                self._await_health(crew)
                if absent:
                    self.fleet.kill(absent)
                self._read_everything(crew, absent)
                if absent:
                    self.fleet.start(absent)
            self._await_health(crew)
            problems = _insist(crew, partial(self.auditor.attempt, "CHECK DATABASE"), "a check")
            require(not problems[0].rows, f"CHECK DATABASE has found problems:\n{problems[0].rows}")

    def _read_everything(self, crew, absent):
        """Of the kept versions, the oldest and two more."""
        auditor = self.auditor
        read = partial(
            _insist, crew, what=f"a read after the power cut, with {absent or 'no worker'} down"
        )
        for history in self.histories:
            read(partial(auditor.read_snapshot, history))
        for matrix in self.shared:
            read(partial(auditor.read_whole, matrix))
            if matrix.kept_versions:
                kept = read(partial(auditor.list_versions, matrix))
                for version in kept[0], auditor.pick(kept), auditor.pick(kept):
                    read(partial(auditor.read_version, matrix, version))

    def _await_progress(self, when):
        """Until each client has had a success; each that never pauses, one begun after now."""
        goals = {c: c.successes + (1 if c.pause_seconds else 2) for c in self.crew.clients}

        def reached():
            behind = [client for client, goal in goals.items() if client.successes < goal]
            self._hurry(behind)
            return not behind

        self.crew.wait(reached, f"every client to succeed {when}")

    def _await_health(self, crew):
        def healthy():
            crew.sleep(0.03)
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

    def tallies(self):
        clients = [*self.crew.clients, self.auditor]

        def total(counter):
            return sum((getattr(client, counter).copy() for client in clients), Counter())

        return {
            "faults": self.faults,
            "acknowledged writes": total("acknowledged"),
            "other writes": total("unacknowledged"),
            "errors": total("errors"),
            "of those after a healthy cluster lost one worker": self.errors_despite_replicas,
            "reads that were checked": total("reads"),
        }


def _insist(crew, attempt, what):
    """The first result of `attempt` that is not None."""
    results = []
    crew.wait(lambda: results.append(attempt()) or results[-1] is not None, what)
    return results[-1]


def report(*clusters):
    """Of the tallies of some clusters together."""
    lines = []
    for title in clusters[0]:
        tally = sum((tallies[title] for tallies in clusters), Counter())
        lines.append(f"{tally.total():7} {title}")
        lines += [f"{count:11} {kind}" for kind, count in sorted(tally.items())]
    return "\n".join(lines)


def run_chaos(folder, faults, seed, rest_seconds=0, check=lambda faults: None):
    """Gives the tallies, or raises a `Violation`.

    Clients rest between their steps, but not just before a fault or while they are waited for.
    `check` is often given the number of faults so far, and may raise.
    """
    flags = "--replicas", REPLICAS, "--worker-timeout", WORKER_TIMEOUT_SECONDS
    with Fleet(folder, WORKERS, *flags) as fleet:
        chaos = Chaos(fleet, seed, rest_seconds, check)
        try:
            chaos.run(faults)
        except Exception as failure:
            failure.add_note(report(chaos.tallies()))
            raise
        return chaos.tallies()
