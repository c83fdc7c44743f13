"""Each method on rate-limited links beside `cuboid simulate`, and how much transfer is hidden."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from bench import testbed
from bench.measure import CORES, check, report, verdict
from bench.session import BINARY, Session

WORKERS = 4
# Four workers then need less than the two cores, so none depends on what the others leave.
CORE_SHARE = 0.4
SIDE = 4096
BLOCK = 512
MEGABITS = 300
UNLIMITED_MEGABITS = 40_000
# Of what a link carries, the rest is the headers of Ethernet, IP and TCP.
PAYLOAD = 1448 / 1514
RUNS = 3
PRODUCT = f"rand({SIDE}, {SIDE}, 1) @ rand({SIDE}, {SIDE}, 2)"
# As much arithmetic, in enough rounds that the first is a small part.
DEEP_PRODUCT = f"rand({SIDE // 2}, {4 * SIDE}, 1) @ rand({4 * SIDE}, {SIDE // 2}, 2)"


def multiply(session: Session, method: str, product: str = PRODUCT) -> tuple[float, float]:
    """The seconds and bytes after the operands are made, which is where the method wants them."""
    plan = session.ask(f"SET multiply_method = '{method}'; EXPLAIN ANALYZE LET C = {product};")
    seconds = sum(stage["actual"]["seconds"] for stage in plan["stages"][2:])
    return seconds, plan["actual"]["network_bytes"]


def median_seconds(session: Session, method: str, product: str = PRODUCT) -> float:
    return statistics.median(multiply(session, method, product)[0] for _ in range(RUNS))


def simulate(gflops: float) -> list[dict[str, Any]]:
    flags = f"--shape={SIDE}x{SIDE}x{SIDE} --block={BLOCK} --nodes={WORKERS} --gflops={gflops}"
    command = [str(BINARY), "simulate", *flags.split(), f"--bandwidth={MEGABITS * PAYLOAD}Mbit"]
    table = json.loads(subprocess.check_output([*command, "--format=json"]))
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def compare_with_simulator(bed: testbed.Testbed, gflops: float) -> None:
    session = bed.session
    bed.limit_links(MEGABITS)
    errors = []
    for predicted in simulate(gflops):
        before = bed.wire_bytes()
        runs = [multiply(session, predicted["method"]) for _ in range(RUNS)]
        wire = (bed.wire_bytes() - before) / RUNS
        seconds, counted = (statistics.median(figures) for figures in zip(*runs, strict=True))
        errors.append(predicted["seconds"] / seconds - 1)
        report(
            predicted["method"],
            f"{seconds:5.2f} s, predicted {predicted['seconds']:5.2f} s ({errors[-1]:+.0%}); "
            f"{counted / 1e6:.0f} MB, predicted {predicted['traffic_bytes'] / 1e6:.0f}, "
            f"on the wire {wire / 1e6:.0f}",
        )
        session.execute("SET multiply_method = 'auto'; LET by_parts = C @ x;")
        check(predicted["method"], session.fetch("by_parts"), session.fetch("direct"), 1e-12, True)
    worst = max(map(abs, errors))
    report("predicted time", f"within {worst:.0%}  {verdict('25%', worst <= 0.25)}")


def measure_overlap(bed: testbed.Testbed, workers: int, method: str) -> None:
    """With links just so slow that a worker's transfers take as long as its arithmetic."""
    bed.limit_links(UNLIMITED_MEGABITS)
    arithmetic = median_seconds(bed.session, method, DEEP_PRODUCT)
    _, counted = multiply(bed.session, method, DEEP_PRODUCT)
    bed.limit_links(8 * counted / workers / PAYLOAD / arithmetic / 1e6)
    both = median_seconds(bed.session, method, DEEP_PRODUCT)
    hidden = 2 - both / arithmetic
    figures = f"{arithmetic:.2f} s each, {both:.2f} s together: {hidden:.0%} hidden"
    report(f"overlap under {method}", f"{figures}  {verdict('70%', hidden >= 0.7)}")


def run(scratch: Path) -> None:
    print(f"\n{SIDE}³ on {WORKERS} workers, links of {MEGABITS} Mbit/s: median of {RUNS} runs")
    if not testbed.available():
        return
    with testbed.Testbed(
        scratch, WORKERS, f"--bandwidth={MEGABITS * PAYLOAD}Mbit", share=CORE_SHARE
    ) as bed:
        session = bed.session
        session.execute(f"""
            SET block_size = {BLOCK}; LET x = rand({SIDE}, 1, 3);
            LET direct = rand({SIDE}, {SIDE}, 1) @ (rand({SIDE}, {SIDE}, 2) @ x);
        """)
        multiply(session, "summa")
        gflops = 2 * SIDE**3 / WORKERS / median_seconds(session, "summa") / 1e9
        report("a worker, on unlimited links", f"{gflops:.1f} GFLOP/s")
        compare_with_simulator(bed, gflops)
        measure_overlap(bed, WORKERS, "summa")

    print(f"\nOn {CORES} workers with a core each, whose transfers no quota interrupts")
    (scratch / "pair").mkdir()
    with testbed.Testbed(scratch / "pair", CORES) as bed:
        bed.session.execute(f"SET block_size = {BLOCK};")
        for method in "summa", "ring", "cannon":
            measure_overlap(bed, CORES, method)
