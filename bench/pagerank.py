"""PageRank iterations on a skewed graph, against the same loop in SciPy."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy
import scipy.sparse

from bench.measure import CORES, alternate, check
from bench.session import Session
from bench.table import Entry, Findings

NODES, EDGES = 5_000_000, 50_000_000
DAMPING = 0.85
ITERATIONS = 20
RUNS = 1


def generate() -> scipy.sparse.csr_array:
    """A few nodes draw many links, and their numbers say nothing of which."""
    rng = np.random.default_rng(1)
    sources = np.sort(rng.integers(0, NODES, EDGES, dtype=np.int32))
    targets = rng.permutation(NODES).astype(np.int32)[(NODES * rng.random(EDGES) ** 2).astype(int)]
    return scipy.sparse.csr_array((np.ones(EDGES), (sources, targets)), (NODES, NODES))


def run(scratch: Path) -> Findings:
    graph = generate()
    scipy.sparse.save_npz(scratch / "g.npz", graph, compressed=False)
    # The peer's preparation is not timed, and Cuboid's is.
    out = graph.sum(axis=1)
    share = np.divide(DAMPING, out, out=np.zeros(NODES), where=out > 0)
    walk = (graph * share[:, None]).T.tocsr()
    rank = np.empty(NODES)

    def iterate_peer() -> None:
        nonlocal rank
        rank = np.full(NODES, 1 / NODES)
        for _ in range(ITERATIONS):
            before, rank = rank, walk @ rank
            rank += (1 - rank.sum()) / NODES
            np.abs(rank - before).sum()

    call = f"LET r = pagerank(G, tolerance => 0, iterations => {ITERATIONS});"
    with Session(scratch, "--threads", str(CORES)) as cuboid:
        cuboid.execute("CREATE MATRIX G FROM 'g.npz';")
        theirs, ours = alternate(
            iterate_peer, partial(cuboid.execute, call), runs=RUNS, steps=ITERATIONS
        )
        check("the ranks", cuboid.fetch("r")[:, 0], rank, 1e-12, quietly=True)
    work = f"an iteration of `pagerank`, {NODES / 1e6:g} M nodes and {EDGES / 1e6:g} M links"
    peer = Entry(work, f"SciPy {scipy.__version__}", theirs)
    yield Entry(work, "embedded", ours).is_faster(1.5, peer)
