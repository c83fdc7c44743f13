"""A coordinator and workers as separate processes, for tests that make them fail."""

from tests.harness import eventually


class Cluster:
    def __init__(self, cuboid, workers, *flags, timeout=2):
        self.cuboid = cuboid
        self.flags = "--workers", 0, "--worker-timeout", timeout, *flags
        self.join = self.start_coordinators()
        self.connect = "--connect", self.join
        self.workers = {}
        for n in range(workers):
            self.start(n)

    def start_coordinators(self):
        """Gives their addresses."""
        self.server = self.cuboid.server("db", *self.flags)
        return self.server.address

    def start(self, n, *flags):
        """Worker n has the folder wN. New ones must come in order."""
        self.workers[n] = self.cuboid.worker(f"w{n}", self.join, "--threads", 1, *flags)

    def restart_server(self):
        self.server.kill()
        self.server = self.cuboid.server("db", *self.flags, listen=self.server.address)

    def shell(self):
        return self.cuboid.shell(*self.connect)

    def query(self, sql):
        return self.cuboid.query(sql, *self.connect)

    def error(self, sql):
        return self.cuboid.error(sql, *self.connect)

    def show(self, topic, column):
        return self.query(f"SHOW {topic};")[0].column(column)

    def await_states(self, *states):
        eventually(lambda: self.show("WORKERS", "state") == list(states))

    def await_replicas(self, count):
        eventually(lambda: set(self.show("MATRICES", "replicas")) == {count})
