"""The three ways to Cuboid: a shell that computes itself, a shell with workers, and handles."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cuboiddb
from bench.contenders import EMBEDDED, ON_WORKERS
from bench.measure import CORES
from bench.operators.operands import NAMES, Operands, words_of
from bench.operators.table import Operator
from bench.session import BINARY, Session, SessionError

MEMORY_GB = 6  # for each interface, so that nothing spills
RESULTS = "R", "R1", "R2", "Z"
FAILURES = SessionError, cuboiddb.Error


def statement(operator: Operator) -> str:
    return f"{operator.sql};" if operator.sql.startswith("CALL") else f"LET R = {operator.sql};"


class Interface(ABC):
    def __init__(self) -> None:
        self._made: set[str] = set()

    def provide(self, operands: Operands, code: str) -> None:
        """Makes those that `code` uses, unless they are there."""
        if script := operands.statements(code, made := set(self._made)):
            self.execute(script)
            self._made = made

    def free_operands(self) -> None:
        self.execute("".join(f"LET {name} = NULL;" for name in NAMES))
        self._made.clear()

    def free_results(self) -> None:
        self.execute("".join(f"LET {name} = NULL;" for name in RESULTS))

    def execute(self, script: str) -> None:
        self.row(f"{script} SELECT 1;")

    @abstractmethod
    def row(self, script: str) -> Any:
        """The one row that the script shows."""

    @abstractmethod
    def repeating(self, operator: Operator, operands: Operands, times: int) -> Callable[[], None]:
        """A call that computes R so many times, each in a statement of its own."""

    @abstractmethod
    def close(self) -> None: ...


class Shell(Interface):
    def __init__(self, folder: Path, *flags: str) -> None:
        super().__init__()
        self._start = partial(Session, folder, *flags)
        self._session = self._start()

    def row(self, script: str) -> Any:
        try:
            return self._session.ask(script)["rows"][0]
        except SessionError:  # a script ends at its first error
            self.close()
            self._session = self._start()
            self._made.clear()
            raise

    def repeating(self, operator: Operator, operands: Operands, times: int) -> Callable[[], None]:
        return partial(self.execute, statement(operator) * times)

    def close(self) -> None:
        self._session.__exit__()


class Handles(Interface):
    def __init__(self) -> None:
        super().__init__()
        os.environ["CUBOID_BINARY"] = str(BINARY)
        self._db = cuboiddb.connect(
            threads=CORES, memory=f"{MEMORY_GB}GB", progress=False, on_notice=None
        )

    def row(self, script: str) -> Any:
        return self._db.query(script).to_numpy()[0]

    def repeating(self, operator: Operator, operands: Operands, times: int) -> Callable[[], None]:
        once = self._once(operator, operands)

        def repeat() -> None:
            for _ in range(times):
                once()

        return repeat

    def close(self) -> None:
        self._db.close()

    def _once(self, operator: Operator, operands: Operands) -> Callable[[], object]:
        if re.search(r"^CALL | LIKE | IS |SELECT ", operator.sql):  # handles cannot spell these
            return partial(self._db.execute, statement(operator))
        python = operator.handle or operator.sql
        for ours, theirs in (" => ", "="), (" = ", " == "), ("<>", "!="), ("^", "**"):
            python = python.replace(ours, theirs)
        names: dict[str, Any] = {
            word: self._db[word] if word in NAMES else partial(self._db.call, word)
            for word in words_of(python)
        }
        names |= operands.numbers | {"np": np}
        return partial(eval, compile(f"({python}).let('R')", operator.sql, "eval"), names)


def open_interface(name: str, folder: Path) -> Interface:
    if name == "python":
        return Handles()
    flags, workers = (EMBEDDED, 1) if name == "embedded" else (ON_WORKERS, CORES)
    return Shell(folder, *flags, f"--memory={MEMORY_GB / workers}GB")
