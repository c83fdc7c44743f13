"""Matrices between Python and a private server, against a plain copy through a socket."""

import os
import socket
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import cuboiddb
from bench import skewed_ratings
from bench.cache import cached
from bench.measure import CORES, alternate
from bench.session import BINARY
from bench.table import Finding, Findings

RUNS = 3
LEAST_MB_PER_SECOND = 500
CALLS = "`let`", "`get` of a variable", "`put`, until it is durable", "`get` of a stored matrix"


def arrays_of(matrix: Any) -> list[Any]:
    return (
        [matrix.data, matrix.indices, matrix.indptr] if scipy.sparse.issparse(matrix) else [matrix]
    )


def copy_through_socket(arrays: list[Any]) -> None:
    """Over loopback TCP into new arrays, which is the least that any transfer does."""

    def send(address: tuple[str, int]) -> None:
        with socket.create_connection(address) as sender:
            for array in arrays:
                sender.sendall(array.data.cast("B"))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=send, args=[listener.getsockname()]).start()
        with listener.accept()[0] as receiver:
            for array in arrays:
                unfilled = np.empty(array.nbytes, np.uint8).data
                while unfilled:
                    unfilled = unfilled[receiver.recv_into(unfilled) :]


def race(name: str, matrix: Any, folder: Path) -> Findings:
    arrays = arrays_of(matrix)
    megabytes = sum(array.nbytes for array in arrays) / 1e6
    with cuboiddb.connect(data=folder, memory="8GB", threads=CORES, progress=False) as db:
        let, get = partial(db.let, "variable", matrix), partial(db.get, "variable")
        peer, *timings = alternate(partial(copy_through_socket, arrays), let, get, runs=RUNS)
        # Apart from those, since the disk stays busy for a while after a write.
        timings += alternate(partial(db.put, "stored", matrix), runs=RUNS)
        timings += alternate(partial(db.get, "stored"), runs=RUNS)
        for kept in "variable", "stored":
            if not all(map(np.array_equal, arrays_of(db.get(kept)), arrays)):
                sys.exit(f"error: {name} came back changed")
        db.drop("stored")

    work = f"{name} from and to Python, {megabytes:.0f} MB"
    plain, target = f"a socket: {megabytes / peer.median:.0f} MB/s", f"≥ {LEAST_MB_PER_SECOND} MB/s"
    for call, timing in zip(CALLS, timings, strict=True):
        speed = megabytes / timing.median
        yield Finding(work, plain, call, f"{speed:.0f} MB/s", target, speed >= LEAST_MB_PER_SECOND)


def run(scratch: Path) -> Findings:
    os.environ["CUBOID_BINARY"] = str(BINARY)
    ratings = cached(skewed_ratings.ratings, skewed_ratings.RATINGS)
    yield from race("a dense matrix", np.random.default_rng(1).random((8000, 8000)), scratch)
    yield from race("a sparse matrix", scipy.sparse.csr_array(ratings), scratch)
