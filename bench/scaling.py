"""How work spreads over many threads and workers, measured on two cores as processor time."""

import os
import statistics
from collections.abc import Callable
from pathlib import Path

from bench.measure import report, verdict
from bench.session import Session

THREADS = 64, 128
SPEEDUP = 24
MOST_OVER_PREDICTION = 2
RUNS = 5

WORKERS = 48
ITERATIONS = 40
COORDINATOR_SECONDS = 0.25e-3

OPERANDS = """
    LET V = rand(70000, 10000, density => 0.02, seed => 1);
    LET W = rand(70000, 200, seed => 2);
    LET H = rand(200, 10000, seed => 3);
    LET D = rand(10000, 8000, seed => 4);
    LET T = rand(20000, 1500, seed => 5);
    LET x = rand(80000000, 1, seed => 6);
    LET S = rand(500000, 500000, density => 2e-5, seed => 7);
"""
EXPRESSIONS = [
    "W.T @ V",
    "H * (W.T @ V) / (W.T @ W @ H + 1e-12)",
    "W * (V @ H.T) / (W @ H @ H.T + 1e-12)",
    "W.T @ W",
    "T.T @ T",
    "var(D)",
    "var(D, axis => 0)",
    "argmax(D, axis => 1)",
    "cumsum(D, axis => 0)",
    "cumsum(D, axis => 1)",
    "cumsum(x)",
    "topk(D, 10)",
    "topk(V, 10)",
    "D.T",
    "V.T",
    "S @ S",
]


def thread_seconds(pid: int) -> dict[str, float]:
    """Of each thread of the process, so far."""
    seconds = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            seconds[thread.name] = int((thread / "schedstat").read_text().split()[0]) / 1e9
        except (FileNotFoundError, ProcessLookupError):
            continue  # it has just ended
    return seconds


def process_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def spent(session: Session, statement: str) -> list[float]:
    before = thread_seconds(session.pid)
    session.execute(statement)
    after = thread_seconds(session.pid)
    return [seconds - before.get(thread, 0) for thread, seconds in after.items()]


def measure(
    scratch: Path, threads: int, summary: Callable[[list[float]], float]
) -> dict[str, tuple[float, float]]:
    """For each expression, that summary of the threads' times, and the predicted time."""
    results = {}
    flags = "--threads", str(threads), "--memory", "16GB", "--gpus", "none"
    with Session(scratch, *flags) as session:
        session.execute(OPERANDS)
        for expression in EXPRESSIONS:
            statement = f"LET R = {expression};"
            predicted = session.ask(f"EXPLAIN {statement}")["estimated"]["seconds"]
            runs = [summary(spent(session, statement)) for _ in range(RUNS + 2)]
            results[expression] = statistics.median(runs[2:]), predicted
    return results


def run_threads(scratch: Path) -> None:
    whole = measure(scratch, 2, sum)
    for threads in THREADS:
        print(f"\nthe busiest of {threads} threads")
        for expression, (busiest, predicted) in measure(scratch, threads, max).items():
            speedup, ratio = whole[expression][0] / busiest, busiest / predicted
            print(
                f"  {expression:<40}{busiest * 1e3:6.1f} ms, 1/{speedup:<3.0f}"
                f" of {whole[expression][0] * 1e3:4.0f} ms on 2",
                verdict(f"1/{SPEEDUP}", speedup >= SPEEDUP),
                f"{ratio:4.1f}× predicted",
                verdict(f"≤ {MOST_OVER_PREDICTION}", ratio <= MOST_OVER_PREDICTION),
            )


def tasks_run(session: Session) -> int:
    workers = session.ask("SHOW WORKERS;")
    return sum(row[workers["columns"].index("tasks")] for row in workers["rows"])


def run_workers(scratch: Path) -> None:
    print(f"\nthe coordinator of {WORKERS} workers, in a loop of GNMF")
    flags = "--workers", str(WORKERS), "--threads", "1", "--memory", "300MB", "--gpus", "none"
    loop = """FOR i IN 1..{} LOOP
        LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
        LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
    END LOOP;"""
    with Session(scratch, *flags) as session:
        session.execute("""
            LET V = rand(400000, 2000, density => 0.01, seed => 1);
            LET W = rand(400000, 20, seed => 2);
            LET H = rand(20, 2000, seed => 3);
        """)
        session.execute(loop.format(1))
        tasks, seconds = tasks_run(session), process_seconds(session.pid)
        session.execute(loop.format(ITERATIONS))
        seconds = (process_seconds(session.pid) - seconds) / ITERATIONS
        # Some stages reach only one worker, and none gives a worker more than one task.
        calls = (tasks_run(session) - tasks) / ITERATIONS
    each = seconds / calls
    report("an iteration", f"{seconds * 1e3:.1f} ms of processor time for {calls:.0f} tasks")
    target = verdict(f"≤ {COORDINATOR_SECONDS * 1e3} ms", each <= COORDINATOR_SECONDS)
    report("each worker and stage", f"{each * 1e3:.3f} ms {target}")


def run(scratch: Path) -> None:
    run_threads(scratch)
    run_workers(scratch)
