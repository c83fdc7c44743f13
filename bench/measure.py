"""Timing, checking and reporting, shared by every case."""

import ctypes
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from tools.sources import ROOT

CORES = 2
CACHE = ROOT / "build" / "bench"
SPINNING_SECONDS = (
    0.25  # the threads of OpenBLAS and OpenMP go on for a while after their last call
)
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4

type Array = npt.NDArray[np.float64]


@dataclass
class Timing:
    seconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        return f"{self.median:6.3g} s ({min(self.seconds):.3g} to {max(self.seconds):.3g})"


def alternate(
    *contenders: Callable[[], object],
    runs: int,
    steps: int = 1,
    pause: float = SPINNING_SECONDS,
    warm_ups: int = 1,
) -> list[Timing]:
    """Times the contenders in turn, so that a change in the machine's speed reaches them all.

    Untimed rounds warm them up first. A call counts as `steps` equal steps.
    """
    timings = [Timing([]) for _ in contenders]
    for run in range(warm_ups + runs):
        for contender, timing in zip(contenders, timings, strict=True):
            time.sleep(pause)
            start = time.perf_counter()
            contender()
            if run >= warm_ups:
                timing.seconds.append((time.perf_counter() - start) / steps)
    return timings


def time_each[Input, Output](
    call: Callable[[Input], Output], inputs: Iterable[Input], most_seconds: float = math.inf
) -> tuple[Timing, list[Output]]:
    """Times a call for each input, without pauses, until the time is up. Gives the outputs too."""
    timing, outputs, deadline = Timing([]), [], time.perf_counter() + most_seconds
    for each in inputs:
        if (start := time.perf_counter()) > deadline:
            break
        outputs.append(call(each))
        timing.seconds.append(time.perf_counter() - start)
    return timing, outputs


def keep_freed_memory() -> None:
    """As Cuboid's pool does. Otherwise a peer would pay for fresh pages with every result."""
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, -1)


def check(
    what: str, actual: Array, expected: Array, tolerance: float, quietly: bool = False
) -> None:
    """Ends the run unless the two agree in relative Frobenius norm: a wrong answer has no speed."""
    if actual.shape != expected.shape:
        sys.exit(f"error: {what} has the shape {actual.shape}, and the peer's {expected.shape}")
    difference = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    if not difference <= tolerance:
        sys.exit(f"error: {what} differs from the peer's by {difference:.1e}")
    if not quietly:
        report(what, f"within {difference:.1e} of the peer's")


def report(name: str, figures: str) -> None:
    print(f"  {name:<34}{figures}", flush=True)


def verdict(target: str, met: bool) -> str:
    return f"[target {target}: {'met' if met else 'MISSED'}]"
