"""LEFT RIGHT: their product on a process for each core, in as few chunks as keep all busy."""

import os
import sys
import time
from typing import Any

import dask
import dask.array
import distributed
import numpy as np

from bench.peers.serving import CORES, serve_product


def read(name: str, block_info: dict[None, Any]) -> Any:
    window = tuple(slice(*ends) for ends in block_info[None]["array-location"])
    return np.array(np.load(name, mmap_mode="r")[window])


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    left, right = sys.argv[1:]
    (m, k), (_, n) = (np.load(name, mmap_mode="r").shape for name in (left, right))
    chunks = [(m,), (k,), (n,)]
    longest = chunks.index(max(chunks))
    chunks[longest] = (chunks[longest][0] // CORES,) * CORES

    with distributed.Client(
        n_workers=CORES, threads_per_worker=1, memory_limit=0, dashboard_address=None
    ) as client:
        a = dask.array.map_blocks(read, left, chunks=chunks[:2], meta=np.empty((0, 0))).persist()
        b = dask.array.map_blocks(read, right, chunks=chunks[1:], meta=np.empty((0, 0))).persist()

        def multiply() -> Any:
            # Dask would hand back the last product, if it had not yet forgotten it.
            while any(key[0] not in (a.name, b.name) for key in client.who_has()):
                time.sleep(0.001)
            distributed.wait(product := (a @ b).persist())
            return product

        serve_product(f"Dask {dask.__version__}, {CORES} processes", multiply)


if __name__ == "__main__":
    main()
