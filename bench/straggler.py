"""A large product on two workers, of which one is held to a third of its speed."""

import statistics
import time
from pathlib import Path

from bench import testbed
from bench.measure import check, report, verdict
from bench.session import Session

SIDE = 8192
SHARE = 1 / 3
RUNS = 3


def multiply(session: Session) -> float:
    start = time.perf_counter()
    session.execute("LET C = A @ B;")
    return time.perf_counter() - start


def run(scratch: Path) -> None:
    print(f"\n{SIDE}³ on 2 workers, one of them under a quota of {SHARE:.0%} of a core")
    if not testbed.available():
        return
    with testbed.Testbed(scratch, 2) as bed:
        session = bed.session
        session.execute(f"""
            LET A = rand({SIDE}, {SIDE}, 1); LET B = rand({SIDE}, {SIDE}, 2);
            LET x = rand({SIDE}, 1, 3); LET direct = A @ (B @ x); LET C = A @ B; LET C = A @ B;
        """)
        even = statistics.median(multiply(session) for _ in range(RUNS))
        ideal = even * 2 / (1 + SHARE)
        report("both at full speed", f"{even:6.2f} s, so the ideal is {ideal:.2f} s")

        bed.limit_processor(1, SHARE)
        first = multiply(session)
        session.execute("LET by_parts = C @ x;")
        check("C @ x", session.fetch("by_parts"), session.fetch("direct"), 1e-12, quietly=True)
        later = statistics.median(multiply(session) for _ in range(RUNS))
        for name, seconds in ("taken by surprise", first), ("once its speed is known", later):
            ratio = seconds / ideal
            report(name, f"{seconds:6.2f} s, {ratio:.2f}×  {verdict('1.2×', ratio <= 1.2)}")
