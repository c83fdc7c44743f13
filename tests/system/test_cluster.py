"""Servers, workers and clients as separate processes on loopback."""

import signal

import numpy as np
import pytest

from tests.harness import eventually
from tools.processes import has_ended

SQUARE = "SET block_size = 4; LET A = arange(12) + arange(12).T; SELECT A @ A;"
A = np.add.outer(np.arange(12), np.arange(12))


def test_clients_share_stored_matrices_and_nothing_else(cuboid):
    server = cuboid.server("db")
    first, second = (cuboid.shell("--connect", server.address) for _ in range(2))
    first.query("CREATE MATRIX A AS ones(2, 2); LET mine = 1; SET optimizer = off;")
    total, settings, workers = second.query("SELECT sum(A); SHOW SETTINGS; SHOW WORKERS;")
    assert total.rows == [[4]]
    assert dict(settings.rows)["optimizer"] == "on"
    assert workers.column("state") == ["up"]
    assert second.execute("SELECT mine;") is None
    assert (second.wait().status, first.close().status) == (1, 0)


def test_a_variable_keeps_the_version_that_it_was_given(cuboid):
    server = cuboid.server("db", "--workers", 2)
    reader = cuboid.shell("--connect", server.address)
    reader.query("SET block_size = 4; CREATE MATRIX A AS ones(9, 9); LET held = A;")
    cuboid.query("CREATE OR REPLACE MATRIX A AS 2 * A;", "--connect", server.address)
    assert reader.query("SELECT sum(held), sum(A);")[0].rows == [[81, 162]]


@pytest.mark.parametrize(
    ("expression", "expected", "fetched"),
    [
        ("A + 1", A + 1, False),
        ("sparse(A > 19)", A > 19, False),
        ("CAST(A[3:5, :] AS float32)", A[3:5], False),
        ("A[2:3, :] @ A[:, 7:8]", A[2:3] @ A[:, 7:8], False),
        ("A", A, True),
        ("A @ ones(12, 50)", A @ np.ones((12, 50)), True),  # over 4 KB
    ],
)
def test_a_small_result_comes_with_the_workers_report(cuboid, expression, expected, fetched):
    shell = cuboid.shell("--workers", 2)
    shell.query("SET block_size = 64; LET A = arange(12) + arange(12).T;")
    before, result, after = shell.query(f"SHOW WORKERS; SELECT {expression}; SHOW WORKERS;")
    assert np.array_equal(result.values, expected)
    assert (after.column("sent_bytes") != before.column("sent_bytes")) == fetched


def test_paths_are_the_clients(cuboid, tmp_path):
    server = cuboid.server("db")
    cuboid.cwd = tmp_path / "elsewhere"
    cuboid.cwd.mkdir()
    large = np.random.default_rng(1).random((1200, 1000))  # more than one gRPC message holds
    np.save(cuboid.cwd / "in.npy", large)
    cuboid.query(
        "CREATE MATRIX A FROM 'in.npy'; COPY (A.T) TO 'out.npy';", "--connect", server.address
    )
    assert np.array_equal(np.load(cuboid.cwd / "out.npy"), large.T)


def test_workers_join_a_bare_coordinator_and_all_end_politely(cuboid):
    server = cuboid.server("db", "--workers", 0)
    connect = "--connect", server.address
    assert "worker" in cuboid.error(SQUARE, *connect)

    workers = [cuboid.worker(f"w{n}", server.address, "--threads", n) for n in (1, 2)]
    product, shown = cuboid.query(f"{SQUARE} SHOW WORKERS;", *connect)
    assert np.array_equal(product.values, A @ A)
    assert shown.column("address") == [worker.address for worker in workers]
    assert shown.column("threads") == [1, 2]
    assert shown.column("state") == ["up", "up"]
    assert min(shown.column("tasks")) > 0
    assert sum(shown.column("received_bytes")) > 0

    for process in *workers, server:
        outcome = process.signal(signal.SIGTERM)
        assert (outcome.status, outcome.stdout) == (0, "")


def test_a_port_is_not_shared_by_two_servers(cuboid):
    server = cuboid.server("first")
    outcome = cuboid.command("server", "--data", "second", "--listen", server.address)
    assert outcome.status == 1
    assert server.address in outcome.message


def test_a_data_folder_is_not_shared_by_two_processes(cuboid):
    owner = cuboid.shell("--data", "busy-folder")
    owner.query("CREATE MATRIX A AS ones(2, 2);")
    assert "busy-folder" in cuboid.error("DROP MATRIX A;", "--data", "busy-folder")
    assert owner.query("SELECT sum(A);")[0].rows == [[4]]


@pytest.mark.parametrize("ending", ["end of input", "kill -9"])
def test_workers_are_processes_that_end_with_the_command(cuboid, ending):
    shell = cuboid.shell("--workers", 3)
    product, shown = shell.query(f"{SQUARE} SHOW WORKERS;")
    assert np.array_equal(product.values, A @ A)
    assert {address.rpartition(":")[0] for address in shown.column("address")} == {"127.0.0.1"}
    children = shell.children()
    assert len(children) == len(shown.rows) == 3
    if ending == "kill -9":
        shell.signal(signal.SIGKILL)
    else:
        assert shell.close().status == 0
    eventually(lambda: all(map(has_ended, children)))


def test_a_data_folder_remembers_its_workers(cuboid):
    create = "SET block_size = 4; CREATE MATRIX A AS arange(12) + arange(12).T;"
    cuboid.query(create, "--data", "new/db", "--workers", 2)
    for flags, count in ([], 2), (["--workers", 3], 3), ([], 3):
        product, shown = cuboid.query("SELECT A @ A; SHOW WORKERS;", "--data", "new/db", *flags)
        assert np.array_equal(product.values, A @ A)
        assert shown.column("state") == ["up"] * count


def test_a_running_statement_is_listed_and_ends_with_its_client(cuboid):
    server = cuboid.server("db")
    busy, watcher = (cuboid.shell("--connect", server.address) for _ in range(2))

    def is_running():
        [queries] = watcher.query("SHOW QUERIES;")
        return any("WHILE TRUE" in statement for statement in queries.column("statement"))

    busy.send("WHILE TRUE LOOP CREATE OR REPLACE MATRIX A AS ones(9, 9); END LOOP;")
    eventually(is_running)
    assert busy.signal(signal.SIGINT).status == 130
    eventually(lambda: not is_running())
    assert watcher.query("SHOW MATRICES;")[0].rows == []


def test_losing_the_server_is_status_3(cuboid):
    server = cuboid.server("db")
    client = cuboid.shell("--connect", server.address)
    client.query("LET x = 1;")
    server.kill()
    assert client.execute("SELECT x;") is None
    assert client.wait().status == 3
