"""A copy of a catalog or a worker's folder that has fallen behind, or runs beside its original."""

import shutil
import signal

import pytest

from tests.cluster import Cluster
from tests.harness import SMALL, eventually

OLD_CATALOG = "the catalog is damaged, or an old copy"
OLD_FOLDER = "this folder is damaged, or an old copy"


def create(name, value):
    return f"SET block_size = 32; CREATE MATRIX {name} AS {value} * ones(200, 200) / 4;"


def replace(folder, by):
    shutil.rmtree(folder)
    shutil.copytree(by, folder)


@pytest.fixture(params=["closed", "running"])
def rolled_back(request, cuboid, tmp_path):
    """Gives a function that stores A and B, and then puts back the catalog from between them."""

    def make(*flags):
        catalog = tmp_path / "db/catalog"
        shell = cuboid.shell("--data", "db", *flags, *SMALL)
        shell.query(create("A", 1))
        if request.param == "closed":
            shell.close()
        shutil.copytree(catalog, tmp_path / "old")
        if request.param == "closed":
            shell = cuboid.shell("--data", "db", *SMALL)
        shell.query(create("B", 2))
        shell.kill()
        shutil.copytree(catalog, tmp_path / "current")
        replace(catalog, by=tmp_path / "old")

    return make


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])
def test_an_old_catalog_is_refused_and_deletes_nothing(cuboid, tmp_path, rolled_back, flags):
    rolled_back(*flags)
    for _ in range(3):  # after which it has been opened more often than the current one
        assert OLD_CATALOG in cuboid.error("SHOW MATRICES;", "--data", "db", *SMALL)
    replace(tmp_path / "db/catalog", by=tmp_path / "current")
    [totals] = cuboid.query("SELECT sum(A), sum(B);", "--data", "db", *SMALL)
    assert totals.rows == [[10_000, 20_000]]


def test_an_old_catalog_can_be_accepted_once_and_for_all(cuboid, tmp_path, rolled_back):
    rolled_back()
    [listing] = cuboid.query("SHOW MATRICES;", "--data", "db", "--accept-data-loss")
    assert listing.column("name") == ["A"]
    [totals] = cuboid.query(create("C", 3) + "SELECT sum(A), sum(C);", "--data", "db")
    assert totals.rows == [[10_000, 30_000]]
    cuboid.query("DROP MATRIX A; DROP MATRIX C;", "--data", "db")
    assert not list((tmp_path / "db").rglob("*.blob"))
    # The history that was given up is now the old one.
    replace(tmp_path / "db/catalog", by=tmp_path / "current")
    assert OLD_CATALOG in cuboid.error("SHOW MATRICES;", "--data", "db")


def refusal_of(cuboid, folder, cluster):
    outcome = cuboid.command("worker", "--data", folder, "--join", cluster.join, *SMALL)
    assert outcome.status == 1
    return outcome.message


def test_a_server_answers_nothing_once_a_worker_proves_its_catalog_old(cuboid, tmp_path):
    cluster = Cluster(cuboid, 1)
    shutil.copytree(tmp_path / "db/catalog", tmp_path / "old")
    cluster.query(create("A", 1))
    cluster.workers[0].kill()
    cluster.server.kill()
    replace(tmp_path / "db/catalog", by=tmp_path / "old")
    cluster.restart_server()
    assert OLD_CATALOG in refusal_of(cuboid, "w0", cluster)
    assert OLD_CATALOG in cluster.error("SHOW MATRICES;")
    assert list((tmp_path / "w0").rglob("*.blob"))


def test_changes_in_a_workers_absence_do_not_hide_that_the_catalog_is_old(cuboid, tmp_path):
    cluster = Cluster(cuboid, 4, "--replicas", 2)
    cluster.query(create("A", 1))
    for process in cluster.server, *cluster.workers.values():
        process.kill()
    shutil.copytree(tmp_path / "db/catalog", tmp_path / "old")
    # B comes to lie on the last two alone. The first two know nothing of it.
    cluster.restart_server()
    for n in 2, 3:
        cluster.start(n)
    cluster.query(create("B", 2))
    for process in cluster.workers[2], cluster.workers[3], cluster.server:
        process.kill()
    blocks = set((tmp_path / "w3").rglob("*.blob"))

    replace(tmp_path / "db/catalog", by=tmp_path / "old")
    cluster.restart_server()
    for n in 0, 1:
        cluster.start(n)
    cluster.server.read_log_until("of A anew")
    cluster.query(create("C", 3))  # which waits for that commit
    assert OLD_CATALOG in refusal_of(cuboid, "w3", cluster)
    assert set((tmp_path / "w3").rglob("*.blob")) == blocks


@pytest.fixture
def copied(cuboid, tmp_path):
    """Two workers that hold A, and a copy of the second's folder."""
    cluster = Cluster(cuboid, 2)
    cluster.query(create("A", 1))
    cluster.workers[1].signal(signal.SIGTERM)
    shutil.copytree(tmp_path / "w1", tmp_path / "copy")
    return cluster


def test_a_copy_cannot_run_beside_its_original(cuboid, copied):
    copied.start(1)
    assert "worker 1 is up already" in refusal_of(cuboid, "copy", copied)
    copied.server.read_log_until("refused a worker")
    assert copied.show("WORKERS", "state") == ["up", "up"]
    assert copied.query(create("B", 2) + "SELECT sum(A + B);")[0].rows == [[30_000]]


@pytest.mark.parametrize("restart", [False, True], ids=["same_server", "restarted"])
def test_a_copy_can_take_over_and_then_the_original_is_the_old_one(cuboid, copied, restart):
    moved = cuboid.worker("copy", copied.join, *SMALL)
    copied.query(create("B", 2))
    moved.kill()
    if restart:
        copied.restart_server()
    assert OLD_FOLDER in refusal_of(cuboid, "w1", copied)
    cuboid.worker("copy", copied.join, *SMALL)
    copied.await_states("up", "up")
    assert copied.query("SELECT sum(A + B);")[0].rows == [[30_000]]


def test_an_original_that_wakes_up_beside_its_copy_ends(cuboid, copied):
    copied.start(1)
    copied.workers[1].popen.send_signal(signal.SIGSTOP)
    cuboid.worker("copy", copied.join, *SMALL)
    copied.query(create("B", 2))
    copied.workers[1].popen.send_signal(signal.SIGCONT)
    assert copied.workers[1].wait().status == 1
    assert copied.query("SELECT sum(A + B);")[0].rows == [[30_000]]


def test_an_old_folder_can_be_accepted_for_what_it_still_has(cuboid, tmp_path, copied):
    copied.start(1)
    copied.query(create("B", 2))
    copied.workers[1].kill()
    replace(tmp_path / "w1", by=tmp_path / "copy")
    usual = copied.flags
    for copied.flags in (*usual, "--accept-data-loss"), usual:
        copied.restart_server()
        copied.start(1)
        eventually(lambda: copied.show("WORKERS", "state") == ["up", "up"])
        assert copied.query("SELECT sum(A);")[0].rows == [[10_000]]
        assert "worker 1" in copied.error("SELECT sum(B);")
        copied.workers[1].kill()
