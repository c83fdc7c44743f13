"""Work far larger than `--memory`, against the same work with ample memory."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from bench import gnmf, skewed_ratings
from bench.measure import CORES, alternate, check, report, verdict
from bench.session import BINARY, Session

SIDE = 6000
RUNS = 3
TIMES_THE_BUDGET = 8
SLOWDOWN_LIMIT = 1.4
OVERHEAD_LIMIT_GB = 0.15

TALL_ROWS = 400_000, 4_000_000
TALL_COLUMNS = 200
TALL_BUDGET_GB = 0.512


def budgeted(scratch: Path, gigabytes: float) -> Session:
    return Session(scratch, "--threads", str(CORES), "--memory", f"{gigabytes}GB")


def report_memory(name: str, session: Session, budget_gb: float) -> None:
    peak, limit = session.peak_memory_gb(), budget_gb + OVERHEAD_LIMIT_GB
    report(name, f"{peak:6.3f} GB  {verdict(f'at most {limit:.3f} GB', peak <= limit)}")


def run_square(scratch: Path) -> None:
    budget_gb = 3 * SIDE * SIDE * 8 / TIMES_THE_BUDGET / 1e9
    print(f"\nDense {SIDE}×{SIDE}×{SIDE} product in {budget_gb} GB: median of {RUNS} runs")
    with Session(scratch, "--threads", str(CORES)) as ample, budgeted(scratch, budget_gb) as tight:
        for session in ample, tight:
            session.execute(f"LET A = rand({SIDE}, {SIDE}, 1); LET B = rand({SIDE}, {SIDE}, 2);")
        ample_time, tight_time = alternate(
            *(partial(session.execute, "LET C = A @ B;") for session in (ample, tight)), runs=RUNS
        )
        ratio = tight_time.median / ample_time.median
        target = verdict(f"at most {SLOWDOWN_LIMIT}×", ratio <= SLOWDOWN_LIMIT)
        report("ample memory", str(ample_time))
        report(f"1/{TIMES_THE_BUDGET} of the matrices", f"{tight_time}  {ratio:.2f}×  {target}")
        report_memory("  peak resident memory", tight, budget_gb)
        check("  product", tight.fetch("C"), ample.fetch("C"), tolerance=1e-13)


def run_tall(scratch: Path) -> None:
    print(f"\nPeak resident memory of X.T @ Y, {TALL_COLUMNS} columns, in {TALL_BUDGET_GB} GB")
    for rows in TALL_ROWS:
        with budgeted(scratch, TALL_BUDGET_GB) as session:
            session.execute(f"""
                LET X = rand({rows}, {TALL_COLUMNS}, 1); LET Y = rand({rows}, {TALL_COLUMNS}, 2);
                LET G = X.T @ Y; LET sums = sum(G, axis => 1); LET direct = X.T @ sum(Y, axis => 1);
            """)
            report_memory(f"{rows:,} rows", session, TALL_BUDGET_GB)
            check("  row sums", session.fetch("sums"), session.fetch("direct"), tolerance=1e-12)


def run_gnmf(scratch: Path) -> None:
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
        report_memory("  peak resident memory", tight, budget_gb)
        for factor in "WH":
            check(f"  {factor}", tight.fetch(factor), ample.fetch(factor), tolerance=1e-9)


def run_at_once(scratch: Path) -> None:
    print("\nWhole commands that should take under a second")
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
        ("  a slice", f"{huge} LET B = A[7:900000001, 3:];", 0),
        ("  its sum", f"{huge} LET B = sum(A);", 0),
        ("  A @ A and A ^ 2", f"{huge} LET B = A @ A; LET B = A ^ 2;", 0),
    ):
        start = time.perf_counter()
        done = subprocess.run(
            [BINARY, "-c", statements], cwd=scratch, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode != status:
            sys.exit(f"error: {name} ended with status {done.returncode}\n{done.stderr}")
        report(name, f"{seconds:6.2f} s  {verdict('under 1 s', seconds < 1)}")


def run(scratch: Path) -> None:
    run_square(scratch)
    run_gnmf(scratch)
    run_tall(scratch)
    run_at_once(scratch)
