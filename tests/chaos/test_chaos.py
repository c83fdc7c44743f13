"""A short `./dev chaos`, and proof that it notices real damage."""

import shutil

import pytest

from tests import crew
from tests.chaos.clients import Writer
from tests.chaos.history import History
from tests.chaos.run import run_chaos
from tests.crew import Client, Crew, Violation
from tests.fleet import COORDINATOR, Fleet


def test_no_write_is_lost_or_torn(tmp_path):
    report = run_chaos(tmp_path, faults=4, seed=162)  # one that draws a fault of each kind
    for fault in "kill worker", "freeze worker", "kill coordinator", "freeze coordinator":
        assert fault in report


def test_a_database_that_forgets_a_write_is_caught(tmp_path, rng):
    with Fleet(tmp_path, 1) as fleet:
        writer = Writer("writer", fleet.address, rng, History(["a", "b"]), 4, 0)
        writer.step()
        writer.disconnect()
        fleet.kill(*fleet.running)
        for name in COORDINATOR, *fleet.workers:
            shutil.rmtree(tmp_path / name)
            fleet.start(name).await_listening()
        with Crew([writer], fleet.require_alive), pytest.raises(Violation, match=r"^lost"):
            writer.step()


def test_a_statement_that_hangs_is_caught(tmp_path, monkeypatch):
    class Stuck(Client):
        def step(self):
            self.execute("WHILE TRUE LOOP LET x = 1; END LOOP")

    with Fleet(tmp_path, 1) as fleet:
        client = Stuck("client", fleet.address, None)
        client.execute("SELECT 1")
        monkeypatch.setattr(crew, "DEADLINE_SECONDS", 0.2)
        with Crew([client], fleet.require_alive) as stuck:
            stuck.start()
            with pytest.raises(Violation, match="client hangs in: WHILE"):
                stuck.sleep(30)
