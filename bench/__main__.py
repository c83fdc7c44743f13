"""Times Cuboid against its peers, on the same two cores, and prints ratios beside their targets."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import threadpoolctl

import cuboiddb
from bench import (
    dense,
    gnmf,
    gpu_host,
    imports,
    large_gnmf,
    links,
    masked,
    memory,
    methods,
    page,
    pagerank,
    pca,
    scaling,
    small,
    sparse,
    straggler,
    transfer,
)
from bench.jobs import case as jobs
from bench.jobs import report as jobs_report
from bench.measure import CACHE, CORES
from bench.operators import case as operators
from bench.operators import report
from bench.operators.variants import Selection
from bench.queries import case as queries
from bench.session import SessionError
from bench.storage import case as storage
from bench.table import Findings, findings_table

# The cases of docs/performance.md beside `operators`, in its order.
ON_THE_PAGE = {
    "dense": dense.run,
    "strassen": dense.run_strassen,
    "sparse": sparse.run,
    "gnmf": gnmf.run,
    "masked": masked.run,
    "pagerank": pagerank.run,
    "pca": pca.run,
    "small": small.run,
    "memory": memory.run,
    "transfer": transfer.run,
}
COMPARISONS: dict[str, Callable[[Path], Findings]] = ON_THE_PAGE | {
    "distributed": dense.run_distributed,
    "widths": sparse.run_others,
    "graph": sparse.run_graph,
    "systemds": gnmf.run_systemds,
    "netflix": gnmf.run_netflix,
    "growth": gnmf.run_growth,
    "masked_growth": masked.run_growth,
    "spilling": memory.run_spilling,
}
# Each of these has a table of its own on that page, and can be scaled down.
WRITTEN_ALONE = {"storage": storage.run, "queries": queries.run, "large_gnmf": large_gnmf.run}
# These print what they find in forms of their own.
STUDIES = {
    "gpu_host": gpu_host.run,
    "import": imports.run,
    "import10": imports.run_scaled,
    "links": links.run,
    "methods": methods.run,
    "scaling": scaling.run,
    "straggler": straggler.run,
}
WRITTEN_TOGETHER = ["operators", *ON_THE_PAGE]
DEFAULT = ["jobs", "storage", "queries", *WRITTEN_TOGETHER]


def pin_to_cores() -> None:
    """Confines this process, and so the peers and every Cuboid process, to the same cores."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < CORES:
        sys.exit(f"error: the benchmarks need {CORES} cores")
    if len(cores) > CORES:
        os.sched_setaffinity(0, cores[:CORES])
        # NumPy's BLAS has already started a thread for each core, so start afresh.
        os.execv(sys.executable, sys.orig_argv)


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def blas_kernel() -> str:
    """Cuboid and most peers use it, and one for an older processor changes every dense ratio."""
    [kernel] = {
        library["architecture"]
        for library in threadpoolctl.threadpool_info()
        if library["internal_api"] == "openblas"
    }
    forced = ", as OPENBLAS_CORETYPE demands" if "OPENBLAS_CORETYPE" in os.environ else ""
    return f"OpenBLAS's kernel for {kernel}{forced}"


def machine() -> str:
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{CORES} cores of {processor()} with {memory_gib:.0f} GiB, and {blas_kernel()}"


def run_jobs(selection: Selection, scratch: Path) -> None:
    """Each row is saved by itself, unless it lacks an interface."""
    rows = []
    if not selection.interface:
        for name in jobs.selected(selection):
            page.forget(name)
    for name, row in jobs.run(selection, scratch):
        rows.append(row)
        if not selection.interface:
            page.save(name, machine(), [row])
        for line in row.lines(selection.interfaces):
            print(" ", *line, sep=" | ", flush=True)
    print(f"\n{jobs_report.table(rows, selection.interfaces)}", end="")
    if faults := [f"failed: {fault}" for row in rows for fault in row.faults]:
        sys.exit("\n".join(faults))


def run_alone(case: str, scale: float, scratch: Path) -> None:
    """Only a run at full size is saved."""
    if scale == 1:
        page.forget(case)
    findings = []
    for finding in WRITTEN_ALONE[case](scratch, scale):
        findings.append(finding)
        print(" ", finding.work, finding.cuboid, finding.result, sep=" | ", flush=True)
    if scale == 1:
        page.save(case, machine(), findings)
    print(f"\n{findings_table(findings)}", end="")


def run_case(case: str, selection: Selection, scale: float, scratch: Path) -> None:
    """Its saved results are replaced, unless filters leave some of them out."""
    if case == "jobs":
        run_jobs(selection, scratch)
    elif case in WRITTEN_ALONE:
        run_alone(case, scale, scratch)
    elif case in STUDIES:
        STUDIES[case](scratch)
    elif case in COMPARISONS:
        page.forget(case)
        findings = list(COMPARISONS[case](scratch))
        page.save(case, machine(), findings)
        print(f"\n{findings_table(findings)}", end="")
    else:
        if selection.is_whole:
            page.forget(case)
        results = operators.run(selection, scratch)
        if selection.is_whole:
            page.save(case, machine(), results)
        print(f"\n{report.full(results)}", end="")


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    cases = "jobs", "operators", *WRITTEN_ALONE, *COMPARISONS, *STUDIES
    parser.add_argument("cases", nargs="*", choices=cases, help=f"default: {' '.join(DEFAULT)}")
    parser.add_argument(
        "--write", action="store_true", help="then put the saved results in docs/performance.md"
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        metavar="SHARE",
        help=f"of the full sizes of {', '.join(WRITTEN_ALONE)}, from 0.01 to 1",
    )
    operators.add_flags(parser)
    flags = parser.parse_args()
    if not 0.01 <= flags.scale <= 1:
        parser.error("--scale must be from 0.01 to 1")
    if flags.write and flags.scale != 1:
        parser.error("--write needs the full sizes")
    return flags


def write_page(cases: list[str], failed: list[str]) -> None:
    if "jobs" in cases:  # its table shows what failed
        page.write_jobs(jobs.selected(Selection()))
    for case in WRITTEN_ALONE:
        if case in cases and case not in failed:
            page.write_alone(case)
    apart = {"jobs", *WRITTEN_ALONE}
    if set(cases) - apart and set(failed) <= apart:
        page.write(WRITTEN_TOGETHER)


def main() -> None:
    flags = parse_flags()
    pin_to_cores()
    print(machine(), flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    cases, failed = flags.cases or DEFAULT, []
    for case in cases:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            try:
                run_case(case, operators.selection_of(flags), flags.scale, Path(scratch))
            except (SessionError, SystemExit, cuboiddb.Error) as error:
                print(error, file=sys.stderr)  # the other cases are still worth their run
                failed.append(case)
        print(f"{case} took {time.perf_counter() - start:.0f} s", flush=True)
    if flags.write:
        write_page(cases, failed)
    if failed:
        sys.exit(f"error: these cases failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
