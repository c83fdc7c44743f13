"""A short `./dev chaos`, and proof that it notices real damage."""

import shutil

import pytest

from tests import crew
from tests.chaos.clients import Editor, Writer
from tests.chaos.history import History
from tests.chaos.run import run_chaos
from tests.chaos.shared_matrix import SharedMatrix
from tests.crew import Client, Crew, Violation
from tests.fleet import COORDINATOR, Fleet


def test_no_write_is_lost_or_torn(tmp_path):
    tallies = run_chaos(tmp_path, faults=4, seed=514)  # one that draws a fault of each kind
    assert len(tallies["faults"]) == 4
    reads = {"snapshot", "whole shared matrix", "look-up", "kept version"}
    assert set(tallies["reads that were checked"]) == reads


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


def test_a_database_that_undoes_an_edit_is_caught(tmp_path, rng):
    matrix = SharedMatrix("M", 1, rng, (20, 8), density=0.5)
    with Fleet(tmp_path, 1) as fleet:
        editor = Editor("editor", fleet.address, rng, 0, [matrix])
        with Crew([editor], fleet.require_alive):
            editor.execute(*matrix.creation, start=matrix.start)
            for _ in range(30):
                editor.execute("LET before = M")
                editor.step()
                assert editor.read_whole(matrix) == matrix.floors
            editor.execute("CREATE OR REPLACE MATRIX M AS before")
            with pytest.raises(Violation, match=r"^lost: .* at version 30 saw version 29"):
                editor.read_whole(matrix)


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
