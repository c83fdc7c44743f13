"""Every multiply method on real workers: its results, its traffic, and when it is chosen."""

import os
import signal
import time

import numpy as np
import pytest
import scipy.sparse

from tests.cluster import Cluster
from tests.harness import METHODS, ROUTED_METHODS

PRODUCTS = {
    "A @ B": lambda a, b, s: a @ b,
    "B.T @ A.T + 1": lambda a, b, s: b.T @ a.T + 1,
    "S @ B": lambda a, b, s: s @ b,
    "A.T @ S": lambda a, b, s: a.T @ s,
    "S @ S.T": lambda a, b, s: s @ s.T,
    "A @ A.T": lambda a, b, s: a @ a.T,
    "A[3:4, 5:] @ B[5:, :]": lambda a, b, s: a[3:4, 5:] @ b[5:, :],
    "A[:, 0:2] @ B[0:2, 7:8]": lambda a, b, s: a[:, 0:2] @ b[0:2, 7:8],
    "A[:, 0:0] @ B[0:0, :]": lambda a, b, s: a[:, 0:0] @ b[0:0, :],
    "max(A @ B, axis => 0)": lambda a, b, s: (a @ b).max(axis=0, keepdims=True),
}


@pytest.mark.parametrize("workers", [1, 2, 3, 4, 8])
def test_every_method_gives_numpys_result(cuboid, tmp_path, rng, workers):
    a, b = rng.integers(-9, 10, (75, 61)), rng.integers(-9, 10, (61, 50))
    s = a * (rng.random(a.shape) < 0.05)
    s[20:70] = 0
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    scipy.sparse.save_npz(tmp_path / "s.npz", scipy.sparse.csr_array(s))
    shell = cuboid.shell("--workers", workers, "--threads", 1)
    shell.query("""
        SET block_size = 32; CREATE MATRIX A FROM 'a.npy'; CREATE MATRIX S FROM 's.npz';
        SET block_size = 8; CREATE MATRIX B FROM 'b.npy'; SET block_size = 16;
    """)
    for method in METHODS + ROUTED_METHODS:
        [plan] = shell.query(f"SET multiply_method = '{method}'; EXPLAIN ANALYZE LET C = A @ B;")
        assert [each["method"] for each in plan["multiplies"]] == [method]
        assert plan["actual"]["network_bytes"] == plan["estimated"]["network_bytes"], method
        for product, expected in PRODUCTS.items():
            [result] = shell.query(f"SELECT {product};")
            assert np.array_equal(result.values, expected(a, b, s)), (method, product)


def block_bytes(rows, cols):
    """Of a dense matrix in blocks of 16×16, each with its header."""
    return rows * cols // 256 * (256 * 8 + 64)


M, K, N = 288, 576, 144
A, B, C = block_bytes(M, K), block_bytes(K, N), block_bytes(M, N)
MULTIPLY = f"SET block_size = 16; EXPLAIN ANALYZE LET C = ones({M}, {K}) @ rand({K}, {N});"


@pytest.mark.parametrize(
    ("method", "workers", "split", "formula"),
    [
        ("summa", 6, (3, 2, 1), 1 * A + 2 * B),
        ("ring", 3, (3, 3, 1), 2 * B),
        ("cannon", 9, (3, 3, 1), 2 * (A + B)),
        ("torus2d", 9, (3, 3, 1), 2 * (A + B)),
        # Half of the panels go from the front face to the back; each then reaches one more node.
        ("dns", 8, (2, 2, 2), 1.5 * (A + B) + C),
        ("torus3d", 8, (2, 2, 2), 1.5 * (A + B) + C),
    ],
)
def test_the_counted_bytes_are_the_formulas(cuboid, method, workers, split, formula):
    shell = cuboid.shell("--workers", workers, "--threads", 1)
    plan, shown = shell.query(f"SET multiply_method = '{method}'; {MULTIPLY} SHOW WORKERS;")
    [multiply] = plan["multiplies"]
    assert (multiply["P"], multiply["Q"], multiply["R"]) == split
    assert plan["actual"]["network_bytes"] == sum(shown.column("received_bytes")) == formula


def sent_by_the_owner(cuboid, settings, *flags):
    """How many times worker 0 sends out B, of which it holds all, to seven that each need it."""
    cluster = Cluster(cuboid, 1, *flags)
    shell = cluster.shell()
    shell.query("SET block_size = 64; LET B = rand(512, 512);")
    for n in range(1, 8):
        cluster.start(n)
    shell.query(f"LET A = rand(4096, 512); {settings}")
    [before] = shell.query("SHOW WORKERS;")
    plan, after = shell.query("EXPLAIN ANALYZE LET C = A @ B; SHOW WORKERS;")
    sent = np.subtract(after.column("sent_bytes"), before.column("sent_bytes"))
    return plan["multiplies"][0], sent / (8 * 512 * 512)


def test_in_a_ring_the_workers_forward_what_they_receive(cuboid):
    _, sent = sent_by_the_owner(cuboid, "SET multiply_method = 'ring';")
    # The owner sends each band to its home, and is also one of the ring's eight links.
    assert sent[0] == pytest.approx(7 / 8 + 7 / 8, rel=0.01)
    assert sent.sum() == pytest.approx(7, rel=0.01)
    assert sent[1:7].min() > 0.7


def test_cuboidmm_relays_where_the_owners_link_is_the_bottleneck(cuboid):
    multiply, sent = sent_by_the_owner(cuboid, "SET cuboid = '8,1,1';", "--bandwidth", "100Mbit")
    assert (multiply["method"], multiply["relayed"]) == ("cuboid", True)
    assert sent[0] == pytest.approx(3, rel=0.01)  # log₂ 8
    assert sent.sum() == pytest.approx(7, rel=0.01)


def test_on_slow_links_auto_weighs_every_method(cuboid):
    cluster = Cluster(cuboid, 4, "--bandwidth", "1Gbit")
    [plan] = cluster.query("EXPLAIN LET C = rand(4096, 4096) @ rand(4096, 4096);")
    [chosen] = plan["multiplies"]
    ways = [chosen, *chosen["losers"]]
    assert sorted(way["method"] for way in ways) == sorted(METHODS + ROUTED_METHODS)
    assert chosen["estimated"]["seconds"] < 1.05 * min(way["estimated"]["seconds"] for way in ways)


@pytest.mark.parametrize("method", ROUTED_METHODS)
def test_a_product_larger_than_memory(cuboid, method):
    """Each matrix takes 32 MB."""
    plan, check = cuboid.query(
        f"""
        LET A = rand(2000, 2000); LET B = rand(2000, 2000); LET x = rand(2000, 1);
        SET multiply_method = '{method}'; EXPLAIN ANALYZE LET C = A @ B;
        SET multiply_method = 'auto'; LET y = B @ x; SELECT max(abs((C @ x) / (A @ y) - 1));
        """,
        *("--workers", 2, "--threads", 1, "--memory", "12MB"),
    )
    assert plan["actual"]["peak_memory_bytes"] <= 12e6
    assert check.rows[0][0] < 1e-12


def test_an_idle_worker_takes_over_from_a_straggler_and_gets_more_from_then_on(cuboid):
    cluster = Cluster(cuboid, 2)
    shell = cluster.shell()
    shell.query("SET block_size = 256; LET A = ones(8192, 3072); LET B = ones(3072, 3072);")
    shell.send("LET C = A @ B; SELECT min(C), max(C); SHOW WORKERS;")
    slow = cluster.workers[1].popen.pid
    while not shell.has_output():
        os.kill(slow, signal.SIGSTOP)
        time.sleep(0.09)
        os.kill(slow, signal.SIGCONT)
        time.sleep(0.01)
    assert shell.receive().rows == [[3072, 3072]]
    fast_gflops, slow_gflops = shell.receive().column("gflops")
    assert slow_gflops < 0.6 * fast_gflops
    assert "worker 0 takes over" in cluster.server.kill().stderr
