"""Clients that run side by side, and the waiting of the thread that oversees them."""

import threading
import time
import traceback

import cuboiddb

# No statement that these clients run takes a second on an idle machine.
DEADLINE_SECONDS = 60


class Violation(AssertionError):
    """The database broke a promise."""


def require(condition, complaint):
    if not condition:
        raise Violation(complaint)


class Client:
    """Repeats `step` on a thread and a connection of its own."""

    def __init__(self, name, address, rng, pause_seconds=0):
        self.name = name
        self.rng = rng
        self.pause_seconds = pause_seconds
        self.rest_seconds = 0  # after that pause, unless it is hurried
        self.hurried = threading.Event()
        self.connections = 0
        self.statements = 0
        self.running = None  # since when, and what
        self._address = address
        self._connection = None

    def step(self):
        raise NotImplementedError

    @property
    def connection(self):
        if self._connection is None or self._connection.closed:
            self.disconnect()
            self._connection = cuboiddb.connect(
                self._address, timeout=DEADLINE_SECONDS, progress=False, on_notice=None
            )
            self.connections += 1
        return self._connection

    def execute(self, *statements, **parameters):
        """Their results. A transaction that an error leaves open is rolled back."""
        script = "; ".join(statements)
        self.running = time.monotonic(), script
        self.statements += len(statements)
        try:
            connection = self.connection
            try:
                return connection.execute(script, **parameters)
            except cuboiddb.StatementError:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
                raise
        finally:
            self.running = None

    def disconnect(self):
        if self._connection is not None:
            self._connection.close()


class Crew:
    """The threads of some clients. Waiting raises a client's failure, or that one hangs.

    `check` is called meanwhile too, and may raise.
    """

    def __init__(self, clients, check):
        self.clients = clients
        self._check = check
        self._threads = []
        self._failures = []
        self._stopping = threading.Event()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for client in self.clients:
            client.disconnect()

    def start(self):
        self._stopping.clear()
        self._threads = [
            threading.Thread(target=self._serve, args=[client], daemon=True)
            for client in self.clients
        ]
        for thread in self._threads:
            thread.start()

    def stop(self):
        """Lets each client end its step. Their connections stay open."""
        self._stopping.set()
        self.wait(lambda: not any(thread.is_alive() for thread in self._threads), "clients to stop")

    def sleep(self, seconds):
        end = time.monotonic() + seconds
        while self._inspect() < end:
            time.sleep(0.01)

    def wait(self, condition, what):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition():
            require(self._inspect() < deadline, f"waited {DEADLINE_SECONDS} s for {what}")
            time.sleep(0.01)
        self._inspect()

    def _serve(self, client):
        try:
            while not self._stopping.wait(client.pause_seconds):
                client.hurried.wait(client.rest_seconds)
                client.step()
        except Exception:
            self._failures.append(f"{client.name} failed\n{traceback.format_exc()}")

    def _inspect(self):
        """Gives the time."""
        self._check()
        require(not self._failures, "\n".join(self._failures[:3]))
        now = time.monotonic()
        for client in self.clients:
            since, script = client.running or (now, None)
            require(now - since < DEADLINE_SECONDS, f"{client.name} hangs in: {script}")
        return now
