"""What the programs of this folder share. Their arguments are FUNCTION PARAMETERS FILE...

A function takes the job's matrices and parameters, and puts them into its library's form, untimed.
"""

import json
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from bench.cache import load
from bench.measure import keep_freed_memory
from bench.peers.serving import serve_commands


@dataclass
class Work:
    solve: Callable[[], Any]  # all that is timed
    # From what that returns to matrices, in the order of Cuboid's results.
    export: Callable[[Any], tuple[Any, ...]] = tuple
    note: str = ""  # after the library's name


def serve_jobs(title: str, *functions: Callable[..., Work]) -> None:
    keep_freed_memory()
    name, parameters, *files = sys.argv[1:]
    [prepare] = (function for function in functions if function.__name__ == name)
    work = prepare(*map(load, files), **json.loads(parameters))
    solutions: list[Any] = []

    def run() -> None:
        solutions.clear()
        solutions.append(work.solve())

    def answer() -> None:
        Path("answer.pickle").write_bytes(pickle.dumps(work.export(solutions[0])))

    serve_commands(f"{title} {work.note}".strip(), run=run, answer=answer)


def ranking(ids: Any, scores: Any, columns: int) -> Any:
    """A sparse matrix, from equally many columns and scores for each row."""
    starts = np.arange(0, ids.size + 1, ids.shape[1])
    return scipy.sparse.csr_array((scores.ravel(), ids.ravel(), starts), (len(ids), columns))
