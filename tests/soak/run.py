"""Runs many clients in rounds, and compares what the processes hold in the quiet between those."""

import time
from collections import Counter

import numpy as np

from tests.crew import Crew, require
from tests.fleet import Fleet
from tests.soak.client import Host, MixedClient
from tests.soak.usage import Usage, growth

WORKERS = 3
ROUND_SECONDS = 60
WARM_UP_SHARE = 0.2
SETTLING_SECONDS = 1


def _sample(fleet):
    return {name: Usage.of(process.popen.pid) for name, process in fleet.running.items()}


def _report(clients):
    done = sum((client.done for client in clients), Counter())
    lines = [
        f"{sum(client.statements for client in clients):7} statements sent",
        f"{sum(client.conflicts for client in clients):7} write conflicts",
        f"{done.total():7} actions completed and checked",
    ]
    return "\n".join(lines + [f"{count:11} {action}" for action, count in sorted(done.items())])


def _require_nothing_left(crew, host):
    for client in crew.clients:
        client.disconnect()
    names = host.execute("SHOW MATRICES")[0].column("name")
    host.execute(*(f"DROP MATRIX {name}" for name in names))
    crew.wait(
        lambda: not any(host.execute("SHOW WORKERS")[0].column("used_bytes")),
        "the workers to free all blocks, with no matrix and no client left",
    )


def run_soak(folder, seconds, clients, seed):
    """Prints the usage after each round. Gives a report, or raises an `AssertionError`."""
    rounds = max(2, round(seconds / ROUND_SECONDS))
    warm_up_rounds = max(1, round(WARM_UP_SHARE * rounds))
    with Fleet(folder, WORKERS, "--replicas", 2) as fleet:
        mixed = [
            MixedClient(f"client{number}", fleet.address, rng, steady=number % 2 == 0)
            for number, rng in enumerate(np.random.default_rng(seed).spawn(clients))
        ]
        host = Host("host", fleet.address, None)
        with Crew([host], fleet.require_alive), Crew(mixed, fleet.require_alive) as crew:
            host.create()
            samples = []
            for number in range(1, rounds + 1):
                crew.start()
                crew.sleep(seconds / rounds)
                crew.stop()
                for client in mixed:  # so that each sample is of as many connections
                    client.execute("SELECT 1")
                host.audit(mixed)
                time.sleep(SETTLING_SECONDS)
                samples.append(_sample(fleet))
                print(f"after round {number} of {rounds}")
                for name, usage in samples[-1].items():
                    print(f"  {name:12}{usage}", flush=True)
            print(_report(mixed))
            grown = growth(samples[warm_up_rounds - 1], samples[-1])
            require(not grown, "since the warm-up, " + "; ".join(grown))
            _require_nothing_left(crew, host)
    require(any(client.conflicts for client in mixed), "no two writers ever met")
    return "no error but write conflicts, and no growth"
