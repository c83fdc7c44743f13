"""Strikes several clusters at once, since one spends most of a fault waiting for time to pass."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait

from tests.chaos.run import report, run_chaos

CLUSTERS_PER_CORE = 2
FEWEST_FAULTS_PER_CLUSTER = 50
# Clients that never rest keep two cores busy, and so would hold up the other clusters.
REST_SECONDS = 2
PROGRESS_SECONDS = 30


class Abandoned(Exception):
    """Another cluster has failed, or the run was interrupted."""


def _share(faults, abandoned):
    """In each cluster's process."""
    global _faults, _abandoned
    _faults, _abandoned = faults, abandoned
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it ends its fleet


def _run_cluster(number, folder, faults, seed, rest_seconds):
    def check(faults_so_far):
        _faults[number] = faults_so_far
        if _abandoned.is_set():
            raise Abandoned

    folder.mkdir()
    try:
        return run_chaos(folder, faults, seed, rest_seconds, check)
    except Exception as failure:
        failure.add_note(f"that was the cluster in {folder}")
        raise


def run_clusters(folder, faults, seed, clusters=None):
    """Shares the faults out. Gives a report, or raises the first failure."""
    cores = len(os.sched_getaffinity(0))
    clusters = clusters or max(
        1, min(CLUSTERS_PER_CORE * cores, faults // FEWEST_FAULTS_PER_CLUSTER)
    )
    rest = REST_SECONDS if 2 * clusters > cores and clusters > 1 else 0
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    so_far, abandoned = context.Array("q", clusters), context.Event()
    start = time.monotonic()
    with ProcessPoolExecutor(clusters, context, _share, (so_far, abandoned)) as pool:
        try:
            runs = [
                pool.submit(
                    _run_cluster,
                    n,
                    folder / f"cluster{n}",
                    (faults + n) // clusters,
                    seed + n,
                    rest,
                )
                for n in range(clusters)
            ]
            while True:
                ended, running = wait(runs, PROGRESS_SECONDS, FIRST_EXCEPTION)
                tallies = [run.result() for run in ended]
                print(f"{sum(so_far)} faults in {time.monotonic() - start:.0f} s", flush=True)
                if not running:
                    return report(*tallies)
        finally:
            abandoned.set()
