"""A coordinator and its workers, as processes that can be killed, frozen and brought back."""

import random
import signal
import socket
from datetime import datetime

from tests.crew import require
from tests.harness import Process

COORDINATOR = "coordinator"
_LOG_LINES_SHOWN = 60


def _lasting_address():
    """Its port is below those that the kernel hands out, so it stays free during a restart."""
    while True:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", random.SystemRandom().randrange(20000, 32768)))
            except OSError:
                continue
            return "{}:{}".format(*probe.getsockname())


class Fleet:
    """At the end of a `with` block it kills them all, and merges their logs into `folder`/log."""

    def __init__(self, folder, workers, *server_flags):
        self.address = _lasting_address()
        self.workers = [f"worker{number}" for number in range(workers)]
        self.running = {}
        self._folder = folder
        self._commands = {
            COORDINATOR: ["server", "--listen", self.address, "--workers", 0, *server_flags]
        }
        for name in self.workers:
            self._commands[name] = ["worker", "--join", self.address, "--threads", 1]
            self._commands[name] += ["--memory", "1GB", "--gpus", "none"]
        self._log = []
        self._starts = {}

    def __enter__(self):
        try:
            # One by one, so that each worker's number is that in its name.
            for name in self._commands:
                self.start(name).await_listening()
        except BaseException:
            self.kill(*self.running)
            raise
        return self

    def __exit__(self, _, failure, __):
        self.kill(*self.running)
        lines = [f"{name:12}{line}" for _, name, line in sorted(self._log, key=lambda e: e[0])]
        (self._folder / "log").write_text("\n".join(lines) + "\n")
        if failure:
            failure.add_note("\n".join(["the log ends:", *lines[-_LOG_LINES_SHOWN:]]))
        require(
            not any("Sanitizer" in line for line in lines), "a sanitizer's report is in the log"
        )

    def start(self, name):
        self._note(name, "started")
        self._starts[name] = _now()
        self.running[name] = Process([*self._commands[name], "--data", name], self._folder)
        return self.running[name]

    def kill(self, *names):
        """All at once."""
        for name in names:
            self._signal(name, signal.SIGKILL)
        for name in names:
            time = self._starts[name]  # for the lines that have none
            for line in self.running.pop(name).wait().stderr.splitlines():
                time = line[: len(_now())] if line[:4].isdigit() else time
                self._log.append((time, name, line))

    def freeze(self, name):
        self._signal(name, signal.SIGSTOP)

    def revive(self, name):
        """Does not wait until it is ready."""
        if name in self.running:
            self._signal(name, signal.SIGCONT)
        else:
            self.start(name)

    def require_alive(self):
        for name, process in self.running.items():
            status = process.popen.poll()
            require(status is None, f"{name} ended by itself, with status {status}")

    def _signal(self, name, number):
        self._note(name, f"sent {number.name}")
        self.running[name].popen.send_signal(number)

    def _note(self, name, event):
        time = _now()
        self._log.append((time, name, f"{time} ---- {event}"))


def _now():
    """As the program's logs write it."""
    return datetime.now().isoformat(" ", timespec="milliseconds")
