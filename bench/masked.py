"""Masked GNMF: its time should follow the observed cells, and not the size of the matrix."""

from functools import partial
from pathlib import Path

from bench.measure import CORES, alternate, report, verdict
from bench.session import Session

RANK = 20
ITERATIONS = 5
RUNS = 3
# The side of the matrix, and its observed cells.
SIZES = [(20_000, 2_000_000), (20_000, 20_000_000), (60_000, 2_000_000)]


def run(scratch: Path) -> None:
    print(f"\nOne of {ITERATIONS} iterations of gnmf with a mask, at rank {RANK}", flush=True)
    with Session(scratch, "--threads", str(CORES)) as cuboid:
        calls = []
        for n, (side, cells) in enumerate(SIZES):
            cuboid.execute(
                f"LET V{n} = rand({side}, {side}, seed => 1, density => {cells / side**2});"
            )
            call = f"CALL gnmf(V{n}, {RANK}, {ITERATIONS}, mask => observed(V{n})) INTO W, H;"
            calls.append(partial(cuboid.execute, call))
        base, fuller, larger = alternate(*calls, runs=RUNS, steps=ITERATIONS)
    report("20,000², 2 M cells", str(base))
    ratio = fuller.median / base.median
    report("10× the cells", f"{fuller}  {ratio:.1f}×  {verdict('at most 11×', ratio <= 11)}")
    ratio = larger.median / base.median
    report("9× the area", f"{larger}  {ratio:.1f}×  {verdict('at most 2×', ratio <= 2)}")
