"""Cuboid and its peers as processes that hold their matrices and work when asked.

Each has a network namespace to itself, with nothing but a loopback device. So it can reach nothing
else, and the kernel counts the bytes that it moves.
"""

import functools
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import numpy as np

from bench.measure import CORES, Array
from bench.session import Session
from tools.processes import descendants_of, peak_resident_bytes
from tools.sources import ROOT

ISOLATED = "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"
EMBEDDED = "--threads", str(CORES)
ON_WORKERS = "--workers", str(CORES), "--threads", "1"
SYSTEMDS_VERSION = "3.4.0"


class Contender(ABC):
    name: str
    pid: int

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    @abstractmethod
    def run(self) -> None: ...

    @abstractmethod
    def project(self) -> Array:
        """The last result times the matrix in probe.npy."""

    def peak_bytes(self) -> int:
        return sum(map(peak_resident_bytes, [self.pid, *descendants_of(self.pid)]))

    def moved_bytes(self) -> int:
        return int(Path(f"/proc/{self.pid}/net/dev").read_text().partition("lo:")[2].split()[0])


class Cuboid(Contender):
    def __init__(
        self, folder: Path, *flags: str, setup: str, work: str, result: str = "C", note: str = ""
    ) -> None:
        mode = f"{CORES} workers" if "--workers" in flags else "embedded"
        self.name = ", ".join(filter(None, (mode, note)))
        self._work, self._result = work, result
        self.session = Session(folder, *flags, wrapper=ISOLATED)
        self.pid = self.session.pid
        self.session.execute(setup)

    def __exit__(self, *_: object) -> None:
        self.session.__exit__()

    def run(self) -> None:
        self.session.execute(self._work)

    def project(self) -> Array:
        self.session.execute("CREATE OR REPLACE MATRIX probe FROM 'probe.npy';")
        return self.session.fetch(f"({self._result} @ probe)")


class Peer(Contender):
    """One of the programs in bench/peers/."""

    def __init__(self, folder: Path, program: str, *arguments: str) -> None:
        self._folder, self._program = folder, program
        self._log = folder / f"{program}.log"
        prefix = _prefix_for(program)
        command = [str(prefix / "bin/python"), "-P", "-m", f"bench.peers.{program}"]
        variables = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "JAVA_HOME": f"{prefix}/lib/jvm"}
        if program == "scalapack":
            launcher = f"mpirun --allow-run-as-root --oversubscribe -n {CORES}"
            command = [*launcher.split(), "-x", "OPENBLAS_NUM_THREADS=1", *command]
        if program == "systemds":
            command.append(str(_systemds(prefix)))
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*ISOLATED, *command, *arguments],
                cwd=folder,
                env=os.environ | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.pid = self._process.pid
        self.name = self._reply()

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def run(self) -> None:
        self.ask("run")

    def project(self) -> Array:
        self.ask("project")
        projection: Array = np.load(self._folder / "projection.npy")
        return projection

    def ask(self, command: str) -> None:
        print(command, file=self._process.stdin, flush=True)
        self._reply()

    def _reply(self) -> str:
        assert self._process.stdout is not None
        if not (line := self._process.stdout.readline()):
            sys.exit(f"error: the peer {self._program} ended:\n{self._log.read_text()[-3000:]}")
        return line.strip()


def _prefix_for(program: str) -> Path:
    """The environment that has this peer."""
    if program in {"numpy", "scipy", "sklearn"}:
        return Path(sys.prefix)
    if program.startswith("jobs."):
        return environment("environment-jobs.yml")
    suffix = {"graphblas": "", "mkl": "-mkl"}.get(program, "-distributed")
    return environment(f"environment{suffix}.yml")


@functools.cache
def environment(definition: str) -> Path:
    """The folder of one that a file in bench/peers/ defines. Its first use creates it."""
    command = ROOT / "dev", "environment", f"bench/peers/{definition}"
    return Path(subprocess.check_output(command, text=True).strip())


def _systemds(prefix: Path) -> Path:
    """Only PyPI has it."""
    folder = prefix / f"systemds-{SYSTEMDS_VERSION}"
    if not folder.exists():
        install = (
            "install",
            "-q",
            "--root-user-action=ignore",
            "--no-deps",
            f"systemds=={SYSTEMDS_VERSION}",
        )
        subprocess.run([prefix / "bin/pip", *install, "--target", folder], check=True)
    return folder
