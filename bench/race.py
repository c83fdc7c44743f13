"""One piece of work by several contenders: timed in turns, checked, judged and recorded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from bench.contenders import Contender
from bench.measure import alternate, check
from bench.table import Row, record

PROBE_COLUMNS = 3


class Race:
    def __init__(self, work: str, folder: Path, cleanup: ExitStack) -> None:
        self._work, self._folder, self._cleanup = work, folder, cleanup
        self.contenders: list[Contender] = []
        self.rows: list[Row] = []

    def enter(self, contender: Contender) -> None:
        self.contenders.append(self._cleanup.enter_context(contender))

    def time(self, runs: int, steps: int = 1) -> list[Row]:
        """A row for each contender, whose call counts as `steps` equal steps."""
        before = [contender.moved_bytes() for contender in self.contenders]
        timings = alternate(*(each.run for each in self.contenders), runs=runs, steps=steps)
        for contender, timing, moved in zip(self.contenders, timings, before, strict=True):
            moved = (contender.moved_bytes() - moved) // ((runs + 1) * steps)
            self.rows.append(
                Row(self._work, contender.name, timing.seconds, contender.peak_bytes(), moved)
            )
        return self.rows

    def compare(self, columns: int, tolerance: float, among: slice = slice(None)) -> None:
        """With the first result. A random projection keeps the size of a difference."""
        probe = np.random.default_rng(1).standard_normal((columns, PROBE_COLUMNS))
        np.save(self._folder / "probe.npy", probe)
        expected = self.contenders[0].project()
        for contender in self.contenders[1:][among]:
            check(contender.name, contender.project(), expected, tolerance, quietly=True)


@contextmanager
def race(work: str, folder: Path) -> Iterator[Race]:
    print(f"\n{work}", flush=True)
    with ExitStack() as cleanup:
        yield (started := Race(work, folder, cleanup))
    record(started.rows)
