"""One piece of work by several contenders: timed in turns, and checked."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from bench.contenders import Contender
from bench.measure import alternate, check, report
from bench.table import Entry

PROBE_COLUMNS = 3


class Race:
    def __init__(self, work: str, folder: Path, cleanup: ExitStack) -> None:
        self._work, self._folder, self._cleanup = work, folder, cleanup
        self.contenders: list[Contender] = []

    def enter(self, contender: Contender) -> None:
        self.contenders.append(self._cleanup.enter_context(contender))

    def time(self, runs: int, steps: int = 1, warm_ups: int = 1) -> list[Entry]:
        """An entry for each contender, whose call counts as `steps` equal steps."""
        before = [contender.moved_bytes() for contender in self.contenders]
        calls = (contender.run for contender in self.contenders)
        timings = alternate(*calls, runs=runs, steps=steps, warm_ups=warm_ups)
        entries = []
        for contender, timing, moved in zip(self.contenders, timings, before, strict=True):
            moved = (contender.moved_bytes() - moved) // ((warm_ups + runs) * steps)
            sizes = f"{contender.peak_bytes() / 1e9:.2f} GB resident, {moved / 1e6:.0f} MB moved"
            report(contender.name, f"{timing}  {sizes}")
            entries.append(Entry(self._work, contender.name, timing))
        return entries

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
        yield Race(work, folder, cleanup)
