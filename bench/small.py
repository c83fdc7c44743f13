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
from bench.table import Row, duration, record

RATINGS = Size(943, 1682, 100_000)
RANK = 20
ITERATIONS = 100
STATEMENTS = 100


def record_latency(work: str, contender: str, seconds: list[float], limit: float) -> None:
    print(f"\n{work}")
    row = Row(work, contender, seconds)
    row.judge(duration(row.median), f"≤ {duration(limit)}", row.median <= limit)
    record([row])


def run(scratch: Path) -> None:
    command = BINARY, "-c", "SELECT rand(2, 2) @ rand(2, 2)"
    [start] = alternate(partial(subprocess.check_output, command), runs=9, pause=0)
    record_latency("a whole command with a 2×2 product", "Cuboid, embedded", start.seconds, 0.15)

    with Session(scratch, *ON_WORKERS) as session:
        session.execute("LET A = rand(2, 2);")
        [trivial] = alternate(
            lambda: [session.ask("SELECT A + 1;") for _ in range(STATEMENTS)],
            runs=5,
            steps=STATEMENTS,
        )
    contender = f"Cuboid, {CORES} worker processes"
    record_latency("`SELECT A + 1`, 2×2", contender, trivial.seconds, 0.002)

    gnmf.write_inputs(scratch, RATINGS, RANK)
    with race(f"a GNMF iteration at rank {RANK}, {RATINGS}", scratch) as iteration:
        iteration.enter(Peer(scratch, "sklearn", *gnmf.INPUTS, str(ITERATIONS)))
        iteration.enter(gnmf.iterating(scratch, *EMBEDDED, iterations=ITERATIONS))
        sklearn, ours = iteration.time(runs=5, steps=ITERATIONS)
        iteration.compare(RANK, gnmf.TOLERANCE)
        ours.is_faster(3, sklearn)
