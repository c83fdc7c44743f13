"""Times each selected row on its peers and on each interface, and checks the answers."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.operators.answers import TOLERANCES, Digest, digest_query
from bench.operators.interfaces import FAILURES, Interface, open_interface
from bench.operators.operands import Operands
from bench.operators.peers import Peers, is_installed, library_of
from bench.operators.table import Operator
from bench.operators.variants import Selection

MOST_RUNS = 5
ENOUGH_SECONDS = {"large": 0.12, "small": 0.004}
LONG_SECONDS = 0.6  # a run that is not repeated, since warming up is a small part of it
STATEMENTS = {"large": 1, "small": 10}  # in a run
HOPELESS = 3  # a peer whose first run takes this many times the best is not repeated


@dataclass
class Result:
    sql: str
    size: str
    operand: str
    peer: str
    peer_code: str
    peer_seconds: float
    seconds: dict[str, float] = field(default_factory=dict)  # by interface, if the answer is right
    faults: dict[str, str] = field(default_factory=dict)  # by interface, otherwise

    @property
    def ratios(self) -> dict[str, float]:
        return {name: self.peer_seconds / seconds for name, seconds in self.seconds.items()}


def best_time(
    run: Callable[[], object], free: Callable[[], object], size: str, long: float = LONG_SECONDS
) -> float:
    """Of one statement. `free` drops the last result, and is not timed."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS[size]):
        free()
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
        if times[0] > long:
            break
    return min(times) / STATEMENTS[size]


def wait_until_idle() -> None:
    """The threads of OpenBLAS and OpenMP spin after a call, on the cores that Cuboid needs."""
    busy, pause = 1.0, 0.005
    while busy > pause / 10:
        before = time.process_time()
        time.sleep(pause)
        busy = time.process_time() - before


def race_peers(operator: Operator, operands: Operands, peers: Peers) -> tuple[Result, list[Digest]]:
    """With the digest of the fastest peer's answer, or at the small size of every peer's."""
    variant = operands.variant
    finished: list[tuple[float, str, Any]] = []
    for code in filter(is_installed, operator.peers(variant.kind)):
        compute, answers = peers.prepare(code), list[Any]()

        def run(compute: Callable[[], Any] = compute, answers: list[Any] = answers) -> None:
            answers.extend(compute() for _ in range(STATEMENTS[variant.size]))

        long = LONG_SECONDS
        if variant.size == "large":
            long = min([long, *(HOPELESS * seconds for seconds, *_ in finished)])
            wait_until_idle()
        finished.append((best_time(run, answers.clear, variant.size, long), code, answers[0]))
    finished.sort(key=lambda entry: entry[0])
    seconds, code, _ = finished[0]
    operand = "{:,}×{:,} {} {}".format(*operands.shape, variant.kind, variant.type)
    peer = library_of(code, variant.kind)
    checked = finished[: 1 if variant.size == "large" else None]
    digests = [peers.digest(answer, operator.compared[1]) for *_, answer in checked]
    return Result(operator.sql, variant.size, operand, peer, code, seconds), digests


def race_interface(
    operator: Operator, operands: Operands, interface: Interface
) -> tuple[float, Digest]:
    size = operands.variant.size
    interface.provide(operands, operator.sql)
    run = interface.repeating(operator, operands, STATEMENTS[size])
    if size == "large":
        wait_until_idle()
    seconds = best_time(run, interface.free_results, size)
    return seconds, Digest.of_row(interface.row(digest_query(operator.compared[0])))


def race(
    operator: Operator, operands: Operands, peers: Peers, interfaces: dict[str, Interface]
) -> Result:
    result, expected = race_peers(operator, operands, peers)
    tolerance = max(operator.tolerance, TOLERANCES[operands.variant.type])
    for name, interface in interfaces.items():
        try:
            seconds, digest = race_interface(operator, operands, interface)
            fault = max(theirs.fault_of(digest, tolerance) for theirs in expected)
        except FAILURES as error:
            fault = str(error).partition("\n")[0]
        if fault:
            result.faults[name] = fault
        else:
            result.seconds[name] = seconds
    return result


def results(selection: Selection, folder: Path) -> Iterator[Result]:
    with ExitStack() as cleanup:
        interfaces = {
            name: cleanup.enter_context(closing(open_interface(name, folder)))
            for name in selection.interfaces
        }
        for variant, operators in selection.rows().items():
            operands = Operands(variant, selection.seed, folder)
            peers = Peers(operands, interfaces[selection.interfaces[0]], folder)
            for operator in operators:
                yield race(operator, operands, peers, interfaces)
            for interface in interfaces.values():
                interface.free_operands()
