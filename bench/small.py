"""Work so small that only the overheads count."""

import subprocess
from functools import partial
from pathlib import Path

from bench import gnmf
from bench.contenders import EMBEDDED, ON_WORKERS, Peer
from bench.measure import CORES, alternate
from bench.race import race
from bench.session import BINARY, Session
from bench.skewed_ratings import Size
from bench.table import Entry, Findings

RATINGS = Size(943, 1682, 100_000)
RANK = 20
ITERATIONS = 100
STATEMENTS = 100


def run(scratch: Path) -> Findings:
    command = BINARY, "-c", "SELECT rand(2, 2) @ rand(2, 2)"
    [start] = alternate(partial(subprocess.check_output, command), runs=9, pause=0)
    yield Entry("a whole command with a 2×2 product", "embedded", start).is_within(0.15)

    with Session(scratch, *ON_WORKERS) as session:
        session.execute("LET A = rand(2, 2);")
        [trivial] = alternate(
            lambda: [session.ask("SELECT A + 1;") for _ in range(STATEMENTS)],
            runs=5,
            steps=STATEMENTS,
        )
    yield Entry("`SELECT A + 1`, 2×2", f"{CORES} workers", trivial).is_within(0.002)

    gnmf.write_inputs(scratch, RATINGS, RANK)
    with race(f"a GNMF iteration at rank {RANK}, {RATINGS}", scratch) as iteration:
        iteration.enter(Peer(scratch, "sklearn", *gnmf.INPUTS, str(ITERATIONS)))
        iteration.enter(gnmf.iterating(scratch, *EMBEDDED, iterations=ITERATIONS))
        sklearn, ours = iteration.time(runs=5, steps=ITERATIONS)
        iteration.compare(RANK, gnmf.TOLERANCE)
        yield ours.is_faster(3, sklearn)
