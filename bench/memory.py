"""Work far larger than `--memory`, against the same work with ample memory."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from bench import gnmf, skewed_ratings
from bench.measure import CORES, Timing, alternate, check, report
from bench.session import BINARY, Session
from bench.table import Entry, Finding, Findings

SIDE = 6000
RUNS = 2
TIMES_THE_BUDGET = 8
SLOWDOWN_LIMIT = 1.4
OVERHEAD_LIMIT_GB = 0.15

TALL_ROWS = 400_000, 4_000_000
TALL_COLUMNS = 200
TALL_BUDGET_GB = 0.512


def budgeted(scratch: Path, gigabytes: float) -> Session:
    return Session(scratch, "--threads", str(CORES), "--memory", f"{gigabytes}GB")


def resident(work: str, session: Session, budget_gb: float) -> Finding:
    peak, limit = session.peak_memory_gb(), budget_gb + OVERHEAD_LIMIT_GB
    name, figure = f"in {budget_gb * 1e3:.0f} MB", f"{peak * 1e3:.0f} MB resident"
    return Finding(work, "", name, figure, f"≤ {limit * 1e3:.0f} MB", peak <= limit)


def run(scratch: Path) -> Findings:
    budget_gb = 3 * SIDE * SIDE * 8 / TIMES_THE_BUDGET / 1e9
    work = f"dense {SIDE:,}³ in 1/{TIMES_THE_BUDGET} of its matrices' size"
    with Session(scratch, "--threads", str(CORES)) as ample, budgeted(scratch, budget_gb) as tight:
        for session in ample, tight:
            session.execute(f"LET A = rand({SIDE}, {SIDE}, 1); LET B = rand({SIDE}, {SIDE}, 2);")
        timings = alternate(
            *(partial(session.execute, "LET C = A @ B;") for session in (ample, tight)), runs=RUNS
        )
        names = "ample memory", f"in {budget_gb * 1e3:.0f} MB"
        at_ease, squeezed = map(partial(Entry, work), names, timings)
        yield squeezed.takes_at_most(SLOWDOWN_LIMIT, at_ease)
        yield resident(work, tight, budget_gb)
        check("the product", tight.fetch("C"), ample.fetch("C"), tolerance=1e-13, quietly=True)


def run_tall(scratch: Path) -> Findings:
    for rows in TALL_ROWS:
        with budgeted(scratch, TALL_BUDGET_GB) as session:
            session.execute(f"""
                LET X = rand({rows}, {TALL_COLUMNS}, 1); LET Y = rand({rows}, {TALL_COLUMNS}, 2);
                LET G = X.T @ Y; LET sums = sum(G, axis => 1); LET direct = X.T @ sum(Y, axis => 1);
            """)
            yield resident(f"`X.T @ Y`, {rows:,}×{TALL_COLUMNS}", session, TALL_BUDGET_GB)
            check("  row sums", session.fetch("sums"), session.fetch("direct"), tolerance=1e-12)


def run_gnmf(scratch: Path) -> Findings:
    skewed_ratings.link(scratch, size := skewed_ratings.MOVIELENS)
    factor_bytes = (size.users + size.films) * skewed_ratings.RANK * 8
    budget_gb = round((size.cells * 12 + factor_bytes) / 4 / 1e9, 3)
    print(f"\nOne iteration of the GNMF case in {budget_gb} GB, a quarter of V, W and H")
    with Session(scratch, "--threads", str(CORES)) as ample, budgeted(scratch, budget_gb) as tight:
        for session in ample, tight:
            session.execute(skewed_ratings.START)
        loops = (partial(session.execute, gnmf.loop(2)) for session in (ample, tight))
        ample_time, tight_time = alternate(*loops, runs=1, steps=2)
        report("ample memory", str(ample_time))
        report("1/4 of the matrices", f"{tight_time}  {tight_time.median / ample_time.median:.2f}×")
        yield resident("a GNMF iteration", tight, budget_gb)
        for factor in "WH":
            check(f"  {factor}", tight.fetch(factor), ample.fetch(factor), tolerance=1e-9)


def run_at_once(scratch: Path) -> Findings:
    column = "LET A = hstack(sparse(ones(200000, 1)), eye(200000)[:, 1:]);"
    (scratch / "huge.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n1000000000 1000000000 8\n"
        + "".join(f"{n * 125_000_000} {(9 - n) * 125_000_000} {n}\n" for n in range(1, 9))
    )
    huge = "CREATE MATRIX A FROM 'huge.mtx';"
    for name, statements, status in (
        ("refusing A @ A.T, a full column", f"{column} LET B = A @ A.T;", 1),
        ("A.T @ A", f"{column} LET B = A.T @ A;", 0),
        ("10⁹×10⁹, 8 cells: A.T", f"{huge} LET B = A.T;", 0),
        ("a slice of it", f"{huge} LET B = A[7:900000001, 3:];", 0),
        ("its sum", f"{huge} LET B = sum(A);", 0),
        ("its A @ A and A ^ 2", f"{huge} LET B = A @ A; LET B = A ^ 2;", 0),
    ):
        start = time.perf_counter()
        done = subprocess.run(
            [BINARY, "-c", statements], cwd=scratch, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode != status:
            sys.exit(f"error: {name} ended with status {done.returncode}\n{done.stderr}")
        yield Entry(name, "a whole command", Timing([seconds])).is_within(1)


def run_spilling(scratch: Path) -> Findings:
    yield from run_gnmf(scratch)
    yield from run_tall(scratch)
    yield from run_at_once(scratch)
