"""The case `jobs`: the time to a good answer, beside the tool that a user would otherwise pick."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import scipy.sparse

from bench.cache import cached, cached_file, load
from bench.jobs import timing
from bench.jobs.data import SIZES, Matrix
from bench.jobs.report import Row
from bench.jobs.solvers import Library, open_interface
from bench.jobs.table import JOBS, Job
from bench.operators.variants import Selection


def selected(selection: Selection) -> dict[str, tuple[Job, str]]:
    """Each job and size, by the name under which its row is saved."""
    return {
        f"jobs-{job.name}-{size}": (job, size)
        for job in JOBS.values()
        for size in SIZES
        if re.search(selection.name, job.name) and selection.size in ("", size)
    }


def run(selection: Selection, scratch: Path) -> Iterator[tuple[str, Row]]:
    if not (rows := selected(selection)):
        sys.exit(f"error: --name matches none of {', '.join(JOBS)}")
    for name, (job, size) in rows.items():
        yield name, _run_one(job, size, selection.interfaces, scratch)


def _run_one(job: Job, size: str, interfaces: list[str], scratch: Path) -> Row:
    files = {name: cached_file(recipe, SIZES[size]) for name, recipe in job.inputs.items()}
    inputs = list(map(load, files.values()))
    truth = [cached(job.truth, SIZES[size])] if job.truth else []
    ours = {name: partial(open_interface, name, job, files, scratch) for name in interfaces}
    with ExitStack() as cleanup:
        started = (closing(Library(peer, job, files, scratch)) for peer in job.peers)
        peers = {peer.title: peer for peer in map(cleanup.enter_context, started)}
        outcomes = timing.race(job, inputs + truth, peers, ours)
    return Row.of(job.name, _described(max(inputs, key=_area)), outcomes)


def _area(matrix: Matrix) -> int:
    return int(matrix.shape[0] * matrix.shape[1])


def _described(matrix: Matrix) -> str:
    cells = f", {matrix.nnz / 1e6:.2g} M cells" if scipy.sparse.issparse(matrix) else ""
    single = " `float32`" if matrix.dtype == "float32" else ""
    return "{:,}×{:,}".format(*matrix.shape) + single + cells
