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


def read(name: str, axis: int, part: int, parts: int) -> Any:
    return np.array(np.split(np.load(name, mmap_mode="r"), parts, axis)[part])


def distribute(client: Any, name: str, axis: int | None) -> Any:
    """A part for each process, or without an axis a copy. Dask may put all in one by itself."""
    workers = list(client.nthreads())[: 1 if axis is None else CORES]
    axis = axis or 0
    whole = np.load(name, mmap_mode="r")
    shape = np.split(whole, len(workers), axis)[0].shape
    parts = [
        client.submit(read, name, axis, part, len(workers), workers=[worker])
        for part, worker in enumerate(workers)
    ]
    chunks = [dask.array.from_delayed(part, shape, whole.dtype) for part in parts]
    distributed.wait(matrix := dask.array.concatenate(chunks, axis).persist())
    if len(workers) == 1:
        client.replicate(matrix)
    return matrix


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    dask.config.set({"distributed.scheduler.active-memory-manager.start": False})  # keeps copies
    left, right = sys.argv[1:]
    (m, k), (_, n) = (np.load(name, mmap_mode="r").shape for name in (left, right))
    longest = np.argmax([m, k, n])
    left_axis, right_axis = [(0, None), (1, 0), (None, 1)][longest]

    with distributed.Client(
        n_workers=CORES, threads_per_worker=1, memory_limit=0, dashboard_address=None
    ) as client:
        a, b = distribute(client, left, left_axis), distribute(client, right, right_axis)
        operands = set(client.who_has())

        def multiply() -> Any:
            # Dask would hand back the last product, if it had not yet forgotten it.
            while client.who_has().keys() - operands:
                time.sleep(0.001)
            distributed.wait(product := (a @ b).persist())
            return product

        serve_product(f"Dask {dask.__version__}, {CORES} processes", multiply)


if __name__ == "__main__":
    main()
