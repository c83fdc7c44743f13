"""The model: every state that some matrices have had, and which of them a read may show."""

import threading
from dataclasses import dataclass

import numpy as np

from tests.crew import Violation, require

_VERSIONS_SHOWN = 40


@dataclass(frozen=True, eq=False)
class Contents:
    """A matrix. A sparse one stores the cells that are not 0."""

    values: np.ndarray
    sparse: bool = False
    row_labels: tuple | None = None
    col_labels: tuple | None = None

    def __eq__(self, other):
        return (
            isinstance(other, Contents)
            and self._type() == other._type()
            and np.array_equal(self.values, other.values)
        )

    def _type(self):
        return self.values.dtype, self.sparse, self.row_labels, self.col_labels


@dataclass
class Version:
    state: dict
    script: str
    writes: int = 0  # that were stored on the way to it
    void: bool = False  # it is known not to have been stored


class History:
    """Of the matrices, or rows, that one writer changes, one write at a time. Thread-safe.

    The floor is the latest version that has been acknowledged, or seen by anyone. A read must show
    one whole version, no older than the floor was when it began.
    """

    def __init__(self, names, start=None):
        self.names = names
        self.floor = 0
        self._versions = [Version(start or {}, "the start")]
        self._lock = threading.Lock()

    def __len__(self):
        return len(self._versions)

    @property
    def state(self):
        return self._versions[self.floor].state

    def writes_up_to(self, number):
        return self._versions[number].writes

    def propose(self, state, script):
        """Call before a write is sent. From then on it may be seen."""
        with self._lock:
            assert state != self.state, f"no read could tell whether this was stored: {script}"
            self._versions.append(Version(state, script, self.writes_up_to(self.floor) + 1))

    def acknowledge(self):
        with self._lock:
            self.floor = len(self._versions) - 1

    def withdraw(self):
        """The write was refused, or has been found missing after its connection was lost."""
        with self._lock:
            last = self._versions[-1]
            seen = self.floor == len(self._versions) - 1
            require(not seen, f"a write that was not stored has been seen: {last.script}")
            last.void = True

    def observe(self, state, floor, only=None):
        """Checks a read that began at `floor`, and gives the number of the version that it saw.

        If it read `only` one name, that is the first version that it may have seen.
        """

        def shows(version):
            return version.state.get(only) == state[only] if only else version.state == state

        with self._lock:
            for number, version in enumerate(self._versions[floor:], floor):
                if not version.void and shows(version):
                    self.floor = max(self.floor, number)
                    return number
            raise Violation(self._diagnose(state, floor, shows, only))

    def _diagnose(self, state, floor, shows, only):
        numbered = list(enumerate(self._versions))
        whole = [number for number, version in numbered if shows(version)]
        if not whole:
            lines = [f"torn: a read that began at version {floor} saw no whole version"]
        elif self._versions[whole[-1]].void:
            lines = [f"a read saw version {whole[-1]}, which was not stored"]
        else:
            lines = [f"lost: a read that began at version {floor} saw version {whole[-1]}"]
        for name in [only] if only else sorted({*state, *self.state}):
            if state.get(name) == self.state.get(name):
                continue
            alike = [n for n, version in numbered if version.state.get(name) == state.get(name)]
            lines.append(f"{name} is as in versions {alike[-5:]}")
            if not alike:
                lines.append(f"  seen: {state.get(name)}\n  model: {self.state.get(name)}")
        for number, version in numbered[max(0, floor - 3) :][-_VERSIONS_SHOWN:]:
            lines.append(f"version {number}{' (not stored)' * version.void}: {version.script}")
        return "\n".join(lines)
