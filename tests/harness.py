"""Runs the `cuboid` program as a user would, and reads its JSON output."""

import contextlib
import json
import os
import queue
import re
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from tools.processes import children_of, has_ended
from tools.sources import ROOT

BINARY = Path(os.environ.get("CUBOID_BINARY", ROOT / "build/release/bin/cuboid")).resolve()
TEST_GPU = BINARY.parent.parent / "tests/libcuboid_test_gpu.so"
TIMEOUT_SECONDS = 120
SANITIZED = BINARY.parent.parent.name in ("asan", "tsan")
UNDER_TSAN = BINARY.parent.parent.name == "tsan"
SMALL = "--threads", 1, "--memory", "200MB", "--gpus", "none"  # flags for a modest worker
METHODS = ("cuboid", "bmm", "cpmm", "rmm")
ROUTED_METHODS = ("summa", "ring", "cannon", "dns", "torus2d", "torus3d")


@dataclass
class Matrix:
    values: np.ndarray
    row_labels: list | None
    col_labels: list | None


@dataclass
class Table:
    columns: list[str]
    rows: list[list]

    @property
    def records(self):
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def column(self, name):
        return [record[name] for record in self.records]


def parse_result(line):
    """A line of `--format json` as a `Matrix`, a `Table` or, for a plan, a dict."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    result = json.loads(line, parse_constant=refuse)
    if "shape" in result:
        cells = [[float(cell) for cell in row] for row in result["values"]]
        values = np.array(cells).reshape(result["shape"])
        return Matrix(values, result["row_labels"], result["col_labels"])
    if "columns" in result:
        return Table(result["columns"], result["rows"])
    return result


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def results(self):
        return [parse_result(line) for line in self.stdout.splitlines()]

    @property
    def message(self):
        """The error and its hint, without the quoted statement, where any name could be found."""
        return "\n".join(re.findall(r"^(?:error|hint): .*", self.stderr, re.MULTILINE))


class Process:
    """A running `cuboid`, in a process group that also holds the workers it starts."""

    def __init__(self, arguments, cwd, wrapper=()):
        self.popen = subprocess.Popen(
            [*wrapper, BINARY, *map(str, arguments)],
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self.address = None
        self.stderr = ""
        self._output = queue.SimpleQueue()
        self._log = queue.SimpleQueue()
        for stream, lines in (self.popen.stdout, self._output), (self.popen.stderr, self._log):
            threading.Thread(target=self._drain, args=(stream, lines), daemon=True).start()

    @staticmethod
    def _drain(stream, lines):
        with stream:
            for line in stream:
                lines.put(line)
        lines.put(None)

    def _next(self, lines):
        """The next line of a stream, or None at its end."""
        try:
            line = lines.get(timeout=TIMEOUT_SECONDS)
        except queue.Empty:
            raise TimeoutError(f"{self.popen.args} has gone silent\n{self.stderr}") from None
        if line is None:
            lines.put(None)
        return line

    def next_log_line(self):
        line = self._next(self._log)
        self.stderr += line or ""
        return line

    def read_log_until(self, text):
        """All of standard error up to the next line that holds `text`."""
        while (line := self.next_log_line()) is not None:
            if text in line:
                return self.stderr
        raise AssertionError(f"{self.popen.args} ended before it said {text!r}\n{self.stderr}")

    def await_listening(self):
        while (line := self.next_log_line()) is not None:
            if match := re.search(r"listening on (\S+:\d+)", line):
                self.address = match[1]
                return self
        raise AssertionError(f"{self.popen.args} ended before it listened\n{self.stderr}")

    def send(self, sql):
        # If the process has ended, the reader learns why from its status and its message.
        with contextlib.suppress(BrokenPipeError):
            self.popen.stdin.write(sql + "\n")
            self.popen.stdin.flush()

    def has_output(self):
        return not self._output.empty()

    def receive(self):
        """The next result, or None if the process has ended."""
        line = self._next(self._output)
        return None if line is None else parse_result(line)

    def execute(self, sql):
        """Runs complete statements and waits for them. Their results, or None on a failure."""
        self.send(f"{sql}\nSELECT 1 AS end_of_batch;")
        results = []
        while (result := self.receive()) is not None:
            if isinstance(result, Table) and result.columns == ["end_of_batch"]:
                return results
            results.append(result)
        return None

    def query(self, sql):
        """Like `execute`, for statements that must succeed."""
        results = self.execute(sql)
        assert results is not None, self.wait().stderr
        return results

    def wait(self):
        """Waits for the end. The outcome's output is what has not been received yet."""
        status = self.popen.wait(TIMEOUT_SECONDS)
        self._close_input()
        self.stderr += "".join(iter(lambda: self._next(self._log), None))
        return Outcome(status, "".join(iter(lambda: self._next(self._output), None)), self.stderr)

    def _close_input(self):
        with contextlib.suppress(BrokenPipeError):
            self.popen.stdin.close()

    def close(self):
        self._close_input()
        return self.wait()

    def signal(self, number):
        self.popen.send_signal(number)
        return self.wait()

    def kill(self):
        """`kill -9` of the process and its workers at once, as in a power cut."""
        if self.popen.returncode is None:
            workers = self.children()
            os.killpg(self.popen.pid, signal.SIGKILL)
            eventually(lambda: all(map(has_ended, workers)))
        return self.wait()

    def children(self):
        return children_of(self.popen.pid)


class Cuboid:
    """Starts `cuboid` in one working folder. As a context manager, kills what is left running."""

    def __init__(self, cwd):
        self.cwd = cwd
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        outcomes = [process.kill() for process in reversed(self._processes)]
        for outcome in outcomes:
            assert "Sanitizer" not in outcome.stderr, outcome.stderr

    def command(self, *arguments, stdin=""):
        """Runs the command to its end, whatever its status."""
        done = subprocess.run(
            [BINARY, *map(str, arguments)],
            cwd=self.cwd,
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        stdout, stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        assert "Sanitizer" not in stderr, stderr
        return Outcome(done.returncode, stdout, stderr)

    def run(self, sql, *flags):
        """Pipes statements in, with JSON output, whatever the status."""
        return self.command("--format", "json", *flags, stdin=sql)

    def query(self, sql, *flags):
        """The results of statements that must succeed."""
        outcome = self.run(sql, *flags)
        assert outcome.status == 0, outcome.stderr
        return outcome.results

    def compute(self, sql, results, *flags, **arrays):
        """Stores each array or sparse matrix under its name, runs `sql`, and gives the matrices
        that the names in `results` then have."""
        load = ""
        for name, array in arrays.items():
            sparse = scipy.sparse.issparse(array)
            path = self.cwd / f"{name}.{'npz' if sparse else 'npy'}"
            (scipy.sparse.save_npz if sparse else np.save)(path, array)
            load += f"CREATE OR REPLACE MATRIX {name} FROM '{path.name}';\n"
        names = results.split()
        save = "".join(f"COPY (dense({name})) TO 'result_{name}.npy';\n" for name in names)
        self.query(f"{load}{sql}\n{save}", *flags)
        return [np.load(self.cwd / f"result_{name}.npy") for name in names]

    def error(self, sql, *flags):
        """The standard error of statements that must fail."""
        outcome = self.run(sql, *flags)
        assert outcome.status == 1, outcome
        assert re.search(r"^error: ", outcome.stderr, re.MULTILINE), outcome.stderr
        return outcome.stderr

    def start(self, *arguments, wrapper=()):
        """`wrapper` is a command that ends by executing the program."""
        self._processes.append(Process(arguments, self.cwd, wrapper))
        return self._processes[-1]

    def shell(self, *flags):
        """A connection that stays open for `send`, `execute` and `query`."""
        return self.start("--format", "json", *flags)

    def server(self, data, *flags, listen="127.0.0.1:0"):
        return self.start("server", "--data", data, "--listen", listen, *flags).await_listening()

    def worker(self, data, join, *flags):
        arguments = "--data", data, "--join", join, "--listen", "127.0.0.1:0", *flags
        return self.start("worker", *arguments).await_listening()


def eventually(condition, seconds=30):
    """Waits until `condition()` holds."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.01)
