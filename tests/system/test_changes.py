"""Transactions between connections and across crashes, and what a small change costs."""

import os
import pty
import subprocess

import pytest

from tests.harness import BINARY, TIMEOUT_SECONDS

TWO = "CREATE MATRIX A AS [[1]]; CREATE MATRIX B AS [[1]];"
BOTH = "BEGIN; UPDATE A SET value = 2; INSERT INTO B VALUES (0, 0, 2);"


def values(shell):
    return shell.query("SELECT sum(A), sum(B);")[0].rows[0]


@pytest.fixture
def connections(cuboid):
    address = cuboid.server("db").address
    first, second = cuboid.shell("--connect", address), cuboid.shell("--connect", address)
    first.query(TWO)
    return first, second


def test_others_see_a_transaction_whole_and_it_sees_one_snapshot(connections):
    writer, reader = connections
    writer.query(BOTH)
    assert (values(writer), values(reader)) == ([2, 2], [1, 1])
    reader.query("BEGIN;")
    writer.query("COMMIT;")
    assert values(reader) == [1, 1]
    reader.query("COMMIT;")
    assert values(reader) == [2, 2]


def test_the_second_of_two_writers_stores_nothing(connections):
    slow, fast = connections
    slow.query(BOTH)
    fast.query("UPDATE B SET value = 7;")
    assert slow.execute("COMMIT;") is None
    assert "another connection changed B first" in slow.wait().stderr
    assert values(fast) == [1, 7]


@pytest.mark.parametrize(("ending", "expected"), [("", [1, 1]), ("COMMIT;", [2, 2])])
def test_a_crash_leaves_all_of_a_transaction_or_none(cuboid, ending, expected):
    shell = cuboid.shell("--data", "db")
    shell.query(TWO + BOTH + ending)
    shell.kill()
    assert values(cuboid.shell("--data", "db")) == expected


def test_a_forgotten_commit_is_reported(cuboid):
    outcome = cuboid.run(TWO + BOTH)
    assert "there was no COMMIT" in outcome.stderr


def test_after_an_error_a_transaction_cannot_commit(cuboid, tmp_path):
    """Only a terminal goes on after an error."""
    keyboard, terminal = pty.openpty()
    typed = [TWO, BOTH, "DROP MATRIX C;", "SELECT 1;", "COMMIT;", "SELECT A + B + 40;"]
    command = [BINARY, "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, stdin=terminal, cwd=tmp_path, text=True, **pipes) as shell:
        os.write(keyboard, "\n".join([*typed, "\x04"]).encode())
        try:
            output, log = shell.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            shell.kill()
    os.close(keyboard)
    os.close(terminal)
    assert "ROLLBACK to go on" in log
    assert "was rolled back" in log
    assert "[[42]]" in output


@pytest.mark.parametrize("flags", [[], ["--workers", 2, "--replicas", 2]], ids=["one", "replicas"])
def test_a_change_too_large_for_the_delta_shares_the_other_blocks(cuboid, flags):
    """Across restarts, which forget all versions that the catalog does not name."""
    written = []
    corners = [0, 20, 64, 128, 192]
    for n in range(5):
        server = cuboid.server("db", *flags)
        shell = cuboid.shell("--connect", server.address)
        shell.query("SET block_size = 64; CREATE MATRIX IF NOT EXISTS A AS ones(256, 256);")
        for row in range(4):
            cells = ", ".join(
                f"({64 * row + i}, {corners[n] + j}, 2)" for i in range(64) for j in range(20)
            )
            [plan] = shell.query(f"EXPLAIN ANALYZE INSERT INTO A VALUES {cells};")
            written.append(plan["stages"][-1]["expression"].startswith("1 block of"))
        server.kill()
    # Once as many bytes have been replaced as the matrix has, it is written afresh.
    assert written == [True] * 15 + [False] + [True] * 4
    [matrix] = cuboid.query("SELECT A;", "--data", "db")
    assert all((matrix.values[:, corner : corner + 20] == 2).all() for corner in corners)
    assert matrix.values.sum() == 256 * (256 + 100)


@pytest.mark.parametrize("setting", ["", "SET optimizer = off;"])
def test_changes_report_their_cells(cuboid, tmp_path, setting):
    (tmp_path / "more.csv").write_text("0.5,\n,2\n")
    outcome = cuboid.run(
        f"""{setting} CREATE MATRIX A AS eye(4); LET D = ones(2, 3);
        INSERT INTO A VALUES (0, 1, 5), (0, 1, 0), (3, 3, 2);
        UPDATE A SET value = 0 WHERE value < 2;
        DELETE FROM A WHERE row = 3;
        DELETE FROM A WHERE value > 9;
        INSERT INTO A FROM 'more.csv' WITH (header = false, layout = 'grid');
        FOR i IN 0..1 LOOP UPDATE D SET value = i; DELETE FROM D WHERE row + col = i; END LOOP;""",
        *("--data", "db"),
    )
    assert outcome.stdout == ""
    assert [line for line in outcome.stderr.splitlines() if "more.csv" not in line] == [
        "inserted 2 cells into A",
        "updated 4 cells of A",
        "deleted 1 cell from A",
        "deleted 0 cells from A",
        "inserted 2 cells into A",
        "updated 12 cells of the variable D",
        "deleted 3 cells from the variable D",
    ]
