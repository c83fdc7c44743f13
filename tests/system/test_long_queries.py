"""A statement can be stopped while it keeps the coordinator busy, or a worker with one tile."""

import signal

import pytest

JOIN = "JOIN 'same.csv' AS {0} ON {0}.id = row".format
HEAVY = "greatest(" + ", ".join(f"{{0}} + {n}" for n in range(20_000)) + ")"
# Each would take many minutes.
DOUBLE_JOIN = f"SELECT count(*) FROM ones(1, 100) {JOIN('a')} {JOIN('b')};"
QUERIES = {
    "double join": DOUBLE_JOIN,
    "join without a match": f"SELECT 1 FROM ones(1, 100) {JOIN('a')} {JOIN('b')} AND a.id < b.id;",
    "groups of a dense matrix": "SELECT row FROM X GROUP BY row HAVING "
    + HEAVY.format("row")
    + "<0;",
    "condition on an axis": "SELECT 1 FROM X WHERE " + HEAVY.format("row") + " < 0;",
    "many aggregates": "SELECT "
    + ", ".join(f"sum(value + {n})" for n in range(10**5))
    + " FROM X;",
}


@pytest.fixture(autouse=True)
def _same_ids(tmp_path):
    (tmp_path / "same.csv").write_text("id\n" + "0\n" * 100_000)


@pytest.mark.parametrize("name", QUERIES)
def test_a_timeout_stops_it(cuboid, name):
    error = cuboid.error(f"LET X = ones(2e6, 1); SET timeout = 1; {QUERIES[name]}")
    assert "ran past its timeout" in error


def test_a_timeout_stops_a_band_of_row_systems(cuboid):
    """Each band is one tile, which would take minutes."""
    sql = """
        LET C = rand(40000, 2000, density => 0.001); LET F = rand(2000, 2000);
        LET B = rand(40000, 2000); SET timeout = 1;
        LET X = solve_rows(C, F, B, eye(2000));
    """
    assert "ran past its timeout" in cuboid.error(sql)


@pytest.fixture
def joining(cuboid):
    server = cuboid.server("db")
    shell = cuboid.shell("--connect", server.address)
    shell.send(DOUBLE_JOIN)
    for _ in "ab":
        shell.read_log_until("read same.csv")
    # Nothing shows that the join has begun. This takes about as long as what precedes it.
    other = cuboid.shell("--connect", server.address)
    other.query(f"SELECT count(*) FROM ones(1, 10) {JOIN('a')};")
    return server, shell, other


def test_cancel_stops_it(joining):
    _, shell, other = joining
    [running] = other.query("SHOW QUERIES;")
    other.query(f"CANCEL {min(running.column('id'))};")
    assert "stopped by CANCEL" in shell.wait().stderr


def test_sigterm_stops_it(joining):
    server, _, _ = joining
    assert server.signal(signal.SIGTERM).status == 0
