"""Whatever happens to one file of a data folder, no matrix is silently lost or deleted."""

import shutil
import signal
import struct

import numpy as np
import pytest

from tests.harness import ROOT, SMALL, Cuboid, eventually
from tests.system.damage import HARMS, flip

# A has a blob file, and B lies beside its key.
MATRICES = {"A": np.full((99, 99), 1.0), "B": np.full((3, 3), 2.0), "C": np.full((50, 50), 3.0)}
READ = "SHOW MATRICES; SELECT A; SELECT B; SELECT C;"


def creating(*names):
    return "".join(
        f"CREATE MATRIX {name} AS {MATRICES[name][0, 0]} * ones{MATRICES[name].shape};"
        for name in names
    )


def assert_whole(results):
    listing, *matrices = results
    assert listing.column("name") == list(MATRICES)
    for actual, expected in zip(matrices, MATRICES.values(), strict=True):
        np.testing.assert_array_equal(actual.values, expected)


@pytest.fixture(scope="module", params=["closed", "killed"])
def sound(request, tmp_path_factory):
    """A database that has been opened twice."""
    with Cuboid(tmp_path_factory.mktemp(request.param)) as cuboid:
        cuboid.query(creating("A"), "--data", "db", *SMALL)
        shell = cuboid.shell("--data", "db", *SMALL)
        shell.query(creating("B", "C"))
        shell.close() if request.param == "closed" else shell.kill()
    return cuboid.cwd / "db"


@pytest.mark.parametrize("harm", HARMS)
def test_harm_to_any_file_is_harmless_or_refused(cuboid, tmp_path, sound, harm):
    files = [path.relative_to(sound) for path in sorted(sound.rglob("*")) if path.is_file()]
    assert {".log", ".sst", ".blob"} <= {file.suffix for file in files}
    db = tmp_path / "db"
    for file in files:
        shutil.rmtree(db, ignore_errors=True)
        shutil.copytree(sound, db)
        HARMS[harm](db / file)
        outcome = cuboid.run(READ, "--data", "db", *SMALL)
        if outcome.status != 0:
            assert outcome.status == 1, (file, outcome)
            assert str("db" / file.parent) in outcome.message, (file, outcome)
            assert file.name == "CUBOID" or "damaged" in outcome.message, (file, outcome)
            # Nothing was deleted: with the file put back, all is there.
            shutil.copy(sound / file, db / file)
            outcome = cuboid.run(READ, "--data", "db", *SMALL)
            assert outcome.status == 0, (file, outcome)
        assert_whole(outcome.results)


@pytest.mark.parametrize("harm", HARMS)
def test_a_catalog_of_release_0_1_that_has_lost_its_log_is_refused(cuboid, tmp_path, harm):
    shutil.copytree(ROOT / "tests/data/format1/database", tmp_path / "db")
    [log] = (tmp_path / "db/catalog").glob("*.log")
    # Losing just the last commit looks like a crash, in a release that kept no count.
    log.write_bytes(log.read_bytes()[:30]) if harm == "cut_the_end" else HARMS[harm](log)
    blocks = set((tmp_path / "db/workers").rglob("*.blob"))
    for _ in range(2):
        assert cuboid.run("SHOW MATRICES;", "--data", "db", *SMALL).status == 1
    assert set((tmp_path / "db/workers").rglob("*.blob")) == blocks != set()


def test_a_damaged_log_can_be_accepted_up_to_its_damage(cuboid, tmp_path, sound):
    shutil.copytree(sound, tmp_path / "db")
    [log] = (tmp_path / "db/catalog").glob("*.log")
    flip(log, at=-1)
    assert "--accept-data-loss" in cuboid.run(READ, "--data", "db", *SMALL).stderr
    for flags in ["--accept-data-loss"], []:
        listing, b = cuboid.query("SHOW MATRICES; SELECT B;", "--data", "db", *flags, *SMALL)
        assert listing.column("name") == ["A", "B"]
        np.testing.assert_array_equal(b.values, MATRICES["B"])


def test_a_commit_that_a_power_cut_has_torn_is_no_damage(cuboid, tmp_path, sound):
    shutil.copytree(sound, tmp_path / "db")
    [log] = (tmp_path / "db/catalog").glob("*.log")
    # A checksum, a length and a type, but the bytes that follow never reached the disk.
    log.write_bytes(log.read_bytes() + struct.pack("<IHB", 0xC0FFEE, 100, 1) + bytes(100))
    assert_whole(cuboid.query(READ, "--data", "db", *SMALL))


@pytest.fixture
def replicated(cuboid):
    server = cuboid.server("db", "--workers", 3, "--replicas", 2, *SMALL)
    cuboid.query("SET block_size = 8;" + creating(*MATRICES), "--connect", server.address)
    server.signal(signal.SIGTERM)


@pytest.mark.usefixtures("replicated")
def test_a_server_starts_without_a_damaged_worker(cuboid, tmp_path):
    [log] = (tmp_path / "db/workers/1/blocks").glob("*.log")
    flip(log, at=10)
    server = cuboid.server("db", "--workers", 3, *SMALL)
    assert "db/workers/1/blocks is damaged" in server.stderr
    assert "the worker for db/workers/1 did not start" in server.stderr
    connect = "--connect", server.address
    [workers] = cuboid.query("SHOW WORKERS;", *connect)
    assert sorted(workers.column("state")) == ["down", "up", "up"]
    assert_whole(cuboid.query("CREATE OR REPLACE MATRIX B AS B * 1;" + READ, *connect))


@pytest.mark.usefixtures("replicated")
def test_a_server_does_not_start_without_any_worker(cuboid, tmp_path):
    for current in (tmp_path / "db/workers").rglob("CURRENT"):
        current.unlink()
    outcome = cuboid.command("server", "--data", "db", "--listen", "127.0.0.1:0", *SMALL)
    assert outcome.status == 1
    assert "did not start" in outcome.message


def test_a_worker_that_is_too_damaged_to_store_makes_way(cuboid, tmp_path):
    server = cuboid.server("db", "--workers", 0, "--replicas", 2)
    workers = [cuboid.worker(f"w{n}", server.address, *SMALL) for n in range(3)]
    shell = cuboid.shell("--connect", server.address)
    shell.query("SET block_size = 8;" + creating(*MATRICES))
    churn = "CREATE OR REPLACE MATRIX D AS rand(88, 88);" * 20
    shell.query("SET block_size = 32;")
    while not (tables := list((tmp_path / "w1/blocks").glob("*.sst"))):
        shell.query(churn)
    shell.query(churn)  # by now it is complete
    flip(tables[0], at=10)
    # Its compactions come upon the damage.
    eventually(lambda: shell.query(churn) == [] and workers[1].popen.poll() is not None)
    shell.query("DROP MATRIX D;")
    outcome = workers[1].wait()
    assert outcome.status == 1
    assert "w1/blocks is damaged" in outcome.message
    assert_whole(shell.query(READ))
