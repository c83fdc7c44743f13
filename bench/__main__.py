"""Times Cuboid against its peers, on the same two cores, and prints ratios beside their targets."""

import argparse
import os
import platform
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import threadpoolctl

from bench import (
    dense,
    gnmf,
    gpu_host,
    imports,
    links,
    masked,
    memory,
    methods,
    pagerank,
    pca,
    scaling,
    small,
    sparse,
    straggler,
    transfer,
)
from bench.measure import CACHE, CORES
from bench.operators import case as operators

# Those of the table in docs/performance.md, in its order.
AGAINST_PEERS = {
    "dense": dense.run,
    "strassen": dense.run_strassen,
    "sparse": sparse.run,
    "widths": sparse.run_others,
    "gnmf": gnmf.run,
    "netflix": gnmf.run_netflix,
    "graph": sparse.run_graph,
    "small": small.run,
    "growth": gnmf.run_growth,
}
CASES = AGAINST_PEERS | {
    "gpu_host": gpu_host.run,
    "import": imports.run,
    "import10": imports.run_scaled,
    "links": links.run,
    "masked": masked.run,
    "memory": memory.run,
    "methods": methods.run,
    "pagerank": pagerank.run,
    "pca": pca.run,
    "scaling": scaling.run,
    "straggler": straggler.run,
    "transfer": transfer.run,
}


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


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        choices=["operators", *CASES],
        help=f"default: {' '.join(AGAINST_PEERS)}",
    )
    operators.add_flags(parser)
    flags = parser.parse_args()
    cases = flags.cases or AGAINST_PEERS
    runs = CASES | {"operators": partial(operators.run, operators.selection_of(flags))}
    pin_to_cores()
    print(f"{CORES} cores of {processor()}, with {blas_kernel()}")
    CACHE.mkdir(parents=True, exist_ok=True)
    for case in cases:
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            runs[case](Path(scratch))


if __name__ == "__main__":
    main()
