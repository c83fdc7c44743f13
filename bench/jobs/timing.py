"""Times one job on its peers and on each interface, and judges the answers."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import numpy as np

import cuboiddb
from bench.jobs.data import Matrix
from bench.jobs.solvers import Solver
from bench.jobs.table import Job
from bench.session import SessionError

MOST_RUNS = 5
# A contender that has run for this long has no further turn. A peer gets longer, since one busy
# moment can stall its OpenMP threads for seconds, which would flatter Cuboid.
OUR_SECONDS, PEER_SECONDS = 2.5, 7
# An answer of the wrong shape ends in one of the last two.
FAILURES = SessionError, cuboiddb.Error, ValueError, IndexError


@dataclass
class Outcome:
    seconds: float = np.nan
    quality: float = np.nan
    fault: str = ""  # why it does not count


def race(
    job: Job,
    known: list[Matrix],
    peers: Mapping[str, Solver],
    interfaces: Mapping[str, Callable[[], Solver]],
) -> dict[str, Outcome]:
    """By contender. `known` is the job's inputs, and then its truth."""
    outcomes = {name: Outcome() for name in [*peers, *interfaces]}
    solvers = dict(peers)

    @contextmanager
    def on_behalf_of(name: str) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            if name in peers:
                raise
            outcomes[name].fault = str(error).partition("\n")[0]
            solvers.pop(name, None)

    with ExitStack() as cleanup:
        for name, start in interfaces.items():
            with on_behalf_of(name):
                solvers[name] = cleanup.enter_context(closing(start()))
        timings = {name: list[float]() for name in solvers}
        for _ in range(MOST_RUNS):
            for name, solver in list(solvers.items()):
                if sum(timings[name]) < (PEER_SECONDS if name in peers else OUR_SECONDS):
                    with on_behalf_of(name):
                        timings[name].append(_seconds_of(solver))
        for name, solver in list(solvers.items()):
            with on_behalf_of(name):
                quality = job.measure.of(*solver.answer(), *known, **job.parameters)
                outcomes[name] = Outcome(min(timings[name]), quality)

    for ours in (outcomes[name] for name in interfaces if name in solvers):
        if not all(job.measure.is_as_good(ours.quality, outcomes[peer].quality) for peer in peers):
            ours.fault = f"a worse answer, with {job.measure.name} {ours.quality:.12g}"
    return outcomes


def _seconds_of(solver: Solver) -> float:
    start = time.perf_counter()
    solver.solve()
    seconds = time.perf_counter() - start
    solver.rest()
    return seconds
