"""A job's contenders. Each loads its inputs when it starts, and then answers when asked."""

import json
import os
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

import cuboiddb
from bench.cache import load
from bench.contenders import EMBEDDED, ON_WORKERS, Peer
from bench.jobs.data import Matrix
from bench.jobs.table import Job
from bench.measure import CORES, SPINNING_SECONDS
from bench.session import BINARY, Session

type Files = Mapping[str, Path]


class Solver(ABC):
    @abstractmethod
    def solve(self) -> None: ...

    @abstractmethod
    def answer(self) -> list[Matrix]:
        """The last one."""

    @abstractmethod
    def close(self) -> None: ...

    def rest(self) -> None:  # noqa: B027
        """Returns once it has left the cores."""


class Library(Solver):
    def __init__(self, peer: str, job: Job, files: Files, folder: Path) -> None:
        program, function = peer.split(".")
        arguments = function, json.dumps(job.parameters), *map(str, files.values())
        self._folder = folder
        self._peer = Peer(folder, f"jobs.{program}", *arguments)
        self.title = self._peer.name

    def solve(self) -> None:
        self._peer.run()

    def answer(self) -> list[Matrix]:
        self._peer.ask("answer")
        return list(pickle.loads((self._folder / "answer.pickle").read_bytes()))

    def close(self) -> None:
        self._peer.__exit__()

    def rest(self) -> None:
        time.sleep(SPINNING_SECONDS)


def _loading(files: Files) -> str:
    return "".join(f"CREATE MATRIX {name} FROM '{path}';" for name, path in files.items())


def _statement(job: Job) -> str:
    return f"{job.statement.format_map(job.parameters)};"


class Shell(Solver):
    def __init__(self, job: Job, files: Files, folder: Path, *flags: str) -> None:
        self._job, self._folder = job, folder
        self._session = Session(folder, *flags)
        self._session.execute(_loading(files))

    def solve(self) -> None:
        self._session.execute(_statement(self._job))

    def answer(self) -> list[Matrix]:
        return list(map(self._fetch, self._job.results.split()))

    def close(self) -> None:
        self._session.__exit__()

    def _fetch(self, name: str) -> Matrix:
        [[is_sparse]] = self._session.ask(f"SELECT issparse({name});")["rows"]
        file = "fetched.npz" if is_sparse else "fetched.npy"
        self._session.execute(f"COPY {name} TO '{file}';")
        return load(self._folder / file)


class Client(Solver):
    """Its time includes bringing the answer into NumPy or SciPy."""

    def __init__(self, job: Job, files: Files) -> None:
        os.environ["CUBOID_BINARY"] = str(BINARY)
        self._job = job
        self._db = cuboiddb.connect(threads=CORES, progress=False, on_notice=None)
        self._db.execute(_loading(files))

    def solve(self) -> None:
        self._db.execute(_statement(self._job))
        self._answer = list(map(self._db.get, self._job.results.split()))

    def answer(self) -> list[Matrix]:
        return self._answer

    def close(self) -> None:
        self._db.close()


def open_interface(name: str, job: Job, files: Files, folder: Path) -> Solver:
    if name == "python":
        return Client(job, files)
    return Shell(job, files, folder, *(EMBEDDED if name == "embedded" else ON_WORKERS))
