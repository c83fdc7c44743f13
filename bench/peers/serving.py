"""The peers' end of bench/contenders.py. Each module of this folder is one peer's program."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0))

# Libraries print what they like, so only the replies keep the standard output.
_replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def serve_commands(title: str, **commands: Callable[[], object]) -> None:
    print(title, file=_replies)
    for line in sys.stdin:
        commands[line.strip()]()
        print("done", file=_replies)


def serve(title: str, run: Callable[[], object], result: Callable[[], Any]) -> None:
    """`run` does the work once, and `result` gives the matrix of the last run."""

    def project() -> None:
        np.save("projection.npy", result() @ np.load("probe.npy"))

    serve_commands(title, run=run, project=project)


def serve_product(title: str, multiply: Callable[[], Any]) -> None:
    """For a peer that allocates its result. The last is freed first, so that it can reuse that."""
    products: list[Any] = []

    def run() -> None:
        products.clear()
        products.append(multiply())

    serve(title, run, lambda: products[0])
