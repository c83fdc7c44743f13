"""Matrices between Python and a private server, against a plain copy through a socket."""

import os
import socket
import statistics
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import cuboiddb
from bench import skewed_ratings
from bench.measure import CORES, alternate, report, verdict
from bench.session import BINARY

RUNS = 3
TARGET_MB_PER_SECOND = 500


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


class Metered:
    """A call that notes this process's processor time, which other programs hardly affect."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = partial(function, *arguments)
        self._seconds: list[float] = []

    def __call__(self) -> None:
        start = time.process_time()
        self._call()
        self._seconds.append(time.process_time() - start)

    def __str__(self) -> str:
        return f"{statistics.median(self._seconds[-RUNS:]):.2f} s of Python's CPU"


def race(name: str, matrix: Any, folder: Path) -> None:
    arrays = arrays_of(matrix)
    megabytes = sum(array.nbytes for array in arrays) / 1e6
    print(f"{name}, {megabytes:.0f} MB", flush=True)
    with cuboiddb.connect(data=folder, memory="8GB", threads=CORES, progress=False) as db:
        let, get = Metered(db.let, "variable", matrix), Metered(db.get, "variable")
        put, get_stored = Metered(db.put, "stored", matrix), Metered(db.get, "stored")
        peer, *timings = alternate(partial(copy_through_socket, arrays), let, get, runs=RUNS)
        # Apart from those, since the disk stays busy for a while after a write.
        timings += alternate(put, runs=RUNS)
        timings += alternate(get_stored, runs=RUNS)
        for kept in "variable", "stored":
            if not all(map(np.array_equal, arrays_of(db.get(kept)), arrays)):
                sys.exit(f"error: {name} came back changed")
        db.drop("stored")

    report(
        "socket", f"{peer}  {megabytes / peer.median:5.0f} MB/s  at load {os.getloadavg()[0]:.1f}"
    )
    calls = {
        "let": let,
        "get of a variable": get,
        "put, until it is durable": put,
        "get of a stored matrix": get_stored,
    }
    for (call, metered), timing in zip(calls.items(), timings, strict=True):
        speed = megabytes / timing.median
        target = verdict(f"{TARGET_MB_PER_SECOND} MB/s", speed >= TARGET_MB_PER_SECOND)
        report(call, f"{timing}  {speed:5.0f} MB/s  {metered}  {target}")


def run(scratch: Path) -> None:
    print(f"\nTransfers from and to Python: median of {RUNS} runs", flush=True)
    os.environ["CUBOID_BINARY"] = str(BINARY)
    random = np.random.default_rng(1).random
    ratings = scipy.sparse.csr_array(scipy.sparse.load_npz(skewed_ratings.cached_file()))
    race("Dense float64, 8000×8000", random((8000, 8000)), scratch)
    race("Dense float32, 1,000,000×128", random((1_000_000, 128), np.float32), scratch)
    race(f"Sparse float64, {ratings.nnz:,} cells", ratings, scratch)
    race("Dense float64, 17,000×17,000", random((17_000, 17_000)), scratch)
