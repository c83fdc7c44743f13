"""LEFT RIGHT: their product by `pdgemm`, under `mpirun`, which uses shared memory.

Fortran sees each matrix transposed, so its cyclic blocks of columns are our rows.
"""

import ctypes
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

from bench.peers.serving import serve

BLOCK = 256

world = MPI.COMM_WORLD
library = ctypes.CDLL(f"{sys.prefix}/lib/libscalapack.so")
grid = ctypes.c_int()
library.Cblacs_get(-1, 0, ctypes.byref(grid))
library.Cblacs_gridinit(ctypes.byref(grid), b"R", 1, world.size)


def rows_of(rank: int, count: int) -> Any:
    return np.flatnonzero(np.arange(count) // BLOCK % world.size == rank)


left, right = (np.load(name, mmap_mode="r") for name in sys.argv[1:])
(m, k), n = left.shape, right.shape[1]
a, b = left[rows_of(world.rank, m)], right[rows_of(world.rank, k)]
c = np.zeros((len(a), n))
del left, right


def operand(local: Any, rows: int) -> list[Any]:
    cols = local.shape[1]
    descriptor = np.array([1, grid.value, cols, rows, BLOCK, BLOCK, 0, 0, cols], np.intc)
    return [local, np.intc(1), np.intc(1), descriptor]


def multiply() -> None:
    sides = map(np.intc, (n, m, k))
    arguments = *sides, 1.0, *operand(b, k), *operand(a, m), 0.0, *operand(c, m)
    library.pdgemm_(b"N", b"N", *(np.asarray(argument).ctypes for argument in arguments))
    world.Barrier()


def gather() -> Any:
    if world.rank > 0:
        return world.Send(c, dest=0)
    whole = np.empty((m, n))
    whole[rows_of(0, m)] = c
    for rank in range(1, world.size):
        world.Recv(part := np.empty((len(rows_of(rank, m)), n)), source=rank)
        whole[rows_of(rank, m)] = part
    return whole


def together(function: Callable[[], Any]) -> Any:
    for rank in range(1, world.size):
        world.send(function, dest=rank)
    return function()


if world.rank == 0:
    title = f"ScaLAPACK, {world.size} processes"
    serve(title, lambda: together(multiply), lambda: together(gather))
    together(sys.exit)
while True:
    while not world.iprobe(source=0):
        time.sleep(0.005)  # a blocking call would spin, on a core that another contender needs
    world.recv(source=0)()
