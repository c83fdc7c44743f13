"""Where matrices live, what moves, and how well the planner foresees it."""

import numpy as np
import pytest
import scipy.sparse

from tests.harness import METHODS, ROUTED_METHODS

# The paper's three shapes, and sparse × thin.
SHAPES = {
    "general": "LET A = rand(1500, 1500, 1); LET B = rand(1500, 1500, 2);",
    "long": "LET A = rand(200, 20000, 1); LET B = rand(20000, 200, 2);",
    "large": "LET A = rand(2500, 100, 1); LET B = rand(100, 2500, 2);",
    "sparse": "LET A = rand(60000, 20000, 1, density => 0.002); LET B = rand(20000, 16, 2);",
}


def counter(shell, name):
    return np.array(shell.query("SHOW WORKERS;")[0].column(name))


@pytest.fixture
def skewed(tmp_path):
    """The first tenth of the rows has half of the cells."""
    rng = np.random.default_rng(1)
    rows = (60_000 * rng.random(1_500_000) ** 3.3).astype(int)
    cells = rng.random(len(rows)), (rows, rng.integers(0, 3000, len(rows)))
    v = scipy.sparse.csr_array(cells, shape=(60_000, 3000))
    scipy.sparse.save_npz(tmp_path / "v.npz", v, compressed=False)
    return v


def test_cuts_balance_the_cells_of_a_skewed_matrix(cuboid, skewed):
    shell = cuboid.shell("--workers", 3)
    shell.query("CREATE MATRIX V FROM 'v.npz';")
    held = counter(shell, "used_bytes")
    assert held.sum() > skewed.data.nbytes
    assert held.max() < 1.25 * held.mean()  # equal numbers of rows would give 2.1


@pytest.mark.parametrize("tall", [True, False], ids=["tall", "wide"])
def test_in_gnmf_only_the_small_factor_travels(cuboid, skewed, tall):
    workers, rank, iterations = 3, 16, 2
    shell = cuboid.shell("--workers", workers)
    shell.query(f"""
        CREATE MATRIX V FROM 'v.npz'; {"" if tall else "LET V = V.T;"}
        LET W = rand(nrow(V), {rank}, seed => 1); LET H = rand({rank}, ncol(V), seed => 2);
    """)
    before = counter(shell, "received_bytes").sum()
    shell.query(f"""
        FOR i IN 1..{iterations} LOOP
          LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
          LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
        END LOOP;
    """)
    # It goes out to the others, and their partial results for it come back.
    expected = iterations * 2 * (workers - 1) * rank * min(skewed.shape) * 8
    assert counter(shell, "received_bytes").sum() - before == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("settings", "left", "right"),
    [
        ("SET cuboid = '4,1,1';", "by rows", None),
        ("SET cuboid = '1,1,4';", "by columns", "by rows"),
        ("SET cuboid = '2,1,2';", "on a 2×2 grid", None),
        ("SET multiply_method = 'rmm';", "by hash", "by hash"),
    ],
)
def test_an_operand_is_made_where_its_reader_needs_it(cuboid, settings, left, right):
    [plan] = cuboid.query(
        f"SET block_size = 16; {settings} EXPLAIN SELECT rand(128, 128, 1) @ rand(128, 128, 2);",
        *("--workers", 4),
    )
    assert plan["stages"][0]["placement"] == left
    assert right in (None, plan["stages"][1]["placement"])


def test_a_worker_with_more_threads_gets_more_of_a_product(cuboid):
    server = cuboid.server("db", "--workers", 0)
    for threads in 1, 3:
        cuboid.worker(f"w{threads}", server.address, "--threads", threads)
    shell = cuboid.shell("--connect", server.address)
    shell.query("LET A = rand(8192, 256, 1); LET B = rand(256, 1024, 2);")
    before = counter(shell, "used_bytes")
    shell.query("LET C = A @ B;")
    weak, strong = counter(shell, "used_bytes") - before
    assert strong / weak == pytest.approx(3, rel=0.25)


def test_a_long_common_dimension_uses_every_worker(cuboid):
    shell = cuboid.shell("--workers", 3)
    shell.query("LET A = rand(50, 500000, 1); LET B = rand(500000, 50, 2);")
    before = counter(shell, "tasks")
    [plan] = shell.query("EXPLAIN ANALYZE LET C = A @ B;")
    assert all(counter(shell, "tasks") > before)
    assert plan["multiplies"][0]["R"] == 3
    assert plan["actual"]["network_bytes"] < 3 * 50 * 50 * 8


@pytest.mark.parametrize("shape", SHAPES)
def test_predictions_hold_and_cuboidmm_moves_the_least(cuboid, shape):
    shell = cuboid.shell("--workers", 3, "--threads", 1)
    shell.query(SHAPES[shape])
    moved = {}
    for method in METHODS:
        [plan] = shell.query(f"SET multiply_method = '{method}'; EXPLAIN ANALYZE LET C = A @ B;")
        estimated, actual = plan["estimated"], plan["actual"]
        assert estimated["network_bytes"] == pytest.approx(actual["network_bytes"], rel=0.01)
        assert actual["peak_memory_bytes"] <= 1.1 * estimated["peak_memory_bytes"], method
        # The prediction has every worker fetch far ahead, which those that wait for blocks do not.
        if method == "cuboid":
            assert actual["peak_memory_bytes"] > 0.5 * estimated["peak_memory_bytes"]
        moved[method] = actual["network_bytes"]
    assert moved["cuboid"] == min(moved.values())


def test_explain_lists_the_methods_that_lost(cuboid):
    [plan] = cuboid.query(SHAPES["general"] + "EXPLAIN LET C = A @ B;", "--workers", 2)
    [chosen] = plan["multiplies"]
    assert sorted(way["method"] for way in [chosen, *chosen["losers"]]) == sorted(
        METHODS + ROUTED_METHODS
    )
    for loser in chosen["losers"]:
        assert loser["estimated"]["seconds"] > chosen["estimated"]["seconds"] / 1.05
