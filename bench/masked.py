"""Masked and KL GNMF: against the plain one, and as the observed cells and the area grow."""

from functools import partial
from pathlib import Path

from bench import skewed_ratings
from bench.contenders import EMBEDDED
from bench.measure import Timing, alternate
from bench.session import Session
from bench.skewed_ratings import RATINGS
from bench.table import Entry, Findings

RANKS_AND_ITERATIONS = (20, 8), (88, 3)
FORMS = {"plain": "", "masked": ", mask => M", "KL": ", loss => 'kl'"}
RUNS = 2
# The side of the matrix, and its observed cells.
GROWING = (20_000, 2_000_000), (20_000, 20_000_000), (60_000, 2_000_000)


def iterations_of(session: Session, calls: list[str], count: int) -> list[Timing]:
    """Less a call with one iteration, which also prepares, and computes the loss."""
    scripts = (
        f"CALL gnmf({arguments}, iterations => {iterations}) INTO W, H;"
        for arguments in calls
        for iterations in (1, 1 + count)
    )
    timings = alternate(*(partial(session.execute, s) for s in scripts), runs=RUNS, pause=0)
    return [
        Timing([(seconds - short.median) / count for seconds in long.seconds])
        for short, long in zip(timings[::2], timings[1::2], strict=True)
    ]


def run(scratch: Path) -> Findings:
    skewed_ratings.link(scratch, RATINGS)
    with Session(scratch, *EMBEDDED) as cuboid:
        cuboid.execute("CREATE MATRIX V FROM 'v.npz'; LET M = observed(V);")
        for rank, count in RANKS_AND_ITERATIONS:
            timings = iterations_of(cuboid, [f"V, {rank}{form}" for form in FORMS.values()], count)
            work = f"an iteration of `gnmf` at rank {rank}, {RATINGS}"
            plain, *others = map(partial(Entry, work), FORMS, timings)
            yield from (other.takes_at_most(2, plain) for other in others)


def run_growth(scratch: Path) -> Findings:
    with Session(scratch, *EMBEDDED) as cuboid:
        for n, (side, cells) in enumerate(GROWING):
            cuboid.execute(f"LET V{n} = rand({side}, {side}, 1, density => {cells / side**2});")
        calls = [f"V{n}, 20, mask => observed(V{n})" for n in range(len(GROWING))]
        timings = iterations_of(cuboid, calls, count=5)
    names = "20,000² with 2 M cells", "10× the cells", "9× the area"
    base, fuller, larger = map(partial(Entry, "a masked iteration at rank 20"), names, timings)
    yield fuller.takes_at_most(11, base)
    yield larger.takes_at_most(2, base)
