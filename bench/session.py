"""A `cuboid` process that keeps its matrices between timed statements."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench.measure import Array
from tools.processes import children_of, peak_resident_bytes
from tools.sources import ROOT

BINARY = Path(os.environ.get("CUBOID_BINARY", ROOT / "build/release/bin/cuboid")).resolve()


class SessionError(Exception):
    """The process has ended, as it does at a statement's error."""


class Session:
    def __init__(self, folder: Path, *flags: str, wrapper: Sequence[str] = ()) -> None:
        self._folder = folder
        self._messages = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*wrapper, str(BINARY), "--format", "json", *flags],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            text=True,
        )
        self.pid = self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        self._messages.close()

    def ask(self, statements: str) -> dict[str, Any]:
        """The one result that the statements print."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        print(statements, file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            status = self._process.wait()
            self._messages.seek(0)
            message = self._messages.read().partition("error: ")[2].strip()
            raise SessionError(message or f"cuboid ended with status {status}")
        result: dict[str, Any] = json.loads(line)
        return result

    def execute(self, statements: str) -> None:
        """Returns once the statements, which print nothing, have finished."""
        self.ask(f"{statements} SELECT 1;")

    def fetch(self, name: str) -> Array:
        self.execute(f"COPY {name} TO 'fetched.npy';")
        matrix: Array = np.load(self._folder / "fetched.npy")
        return matrix

    def peak_memory_gb(self) -> float:
        """The peak resident sizes of the process and of its workers, added up."""
        pids = [self.pid, *children_of(self.pid)]
        return sum(peak_resident_bytes(pid) for pid in pids) / 1e9
