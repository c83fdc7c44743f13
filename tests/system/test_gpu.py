"""GPUs through the real command: on the test device, or on real cards where it was not built."""

import re

import numpy as np
import pytest

from tests.harness import TEST_GPU

STAGED = pytest.mark.skipif(not TEST_GPU.exists(), reason="it needs the test device")
OPERANDS = "SET block_size = 64; LET A = rand(500, 450, 1); LET B = rand(450, 400, 2);"
GNMF = """
FOR i IN 1..{} LOOP
  LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
  LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
END LOOP;
"""


def analyze_product(shell, settings=""):
    """The estimate and the outcome of A @ B, once it has been checked."""
    a, b, estimate, plan, c = shell.query(f"""
        {OPERANDS} SELECT A; SELECT B; {settings}
        EXPLAIN LET C = A @ B; EXPLAIN ANALYZE LET C = A @ B; SELECT C;
    """)
    np.testing.assert_allclose(c.values, a.values @ b.values, rtol=1e-12)
    return estimate, plan


def test_without_a_card_the_reason_is_given_once(cuboid, monkeypatch):
    monkeypatch.setenv("CUBOID_GPU_PLUGIN", "missing.so")
    server = cuboid.server("db")
    connect = "--connect", server.address
    _, plan = analyze_product(cuboid.shell(*connect))
    assert plan["multiplies"][0]["device"] == "cpu"
    assert re.search(
        "no worker has a GPU.*missing.so", cuboid.error("SET device = 'gpu';", *connect)
    )
    assert "missing.so" in cuboid.query("SHOW WORKERS;", *connect)[0].column("gpus")[0]
    log = [line for line in server.kill().stderr.splitlines() if ": query " not in line]
    assert sum("missing.so: cannot open" in line for line in log) == 1


@pytest.mark.usefixtures("gpu")
def test_flags_choose_the_cards(cuboid):
    assert "--gpus is 'none'" in cuboid.error(
        "SET device = 'gpu';", "--gpus", "none", "--workers", 1
    )
    assert "there is no GPU 99" in cuboid.error("SELECT 1;", "--gpus", "0,99")
    assert cuboid.run("", "--gpus", "first").status == 2
    [workers] = cuboid.query("SHOW WORKERS;", "--gpus", 0, "--gpu-memory", "3MB", "--workers", 2)
    assert [cards.endswith("with 3 MB") for cards in workers.column("gpus")] == [True, True]


@pytest.mark.usefixtures("gpu")
def test_operands_larger_than_the_card_stream_by_equation_6(cuboid):
    estimate, plan = analyze_product(cuboid.shell("--gpu-memory", "1MB"), "SET device = 'gpu';")
    [planned], [ran] = estimate["multiplies"], plan["multiplies"]
    assert [ran[key] for key in ("device", "P2", "Q2", "R2")] == [
        planned[key] for key in ("device", "P2", "Q2", "R2")
    ]
    assert ran["device"] == "gpu"
    assert ran["P2"] * ran["Q2"] > 1
    expected = 8 * (ran["Q2"] * 500 * 450 + ran["P2"] * 450 * 400 + 500 * 400)
    assert plan["actual"]["pcie_bytes"] == pytest.approx(expected, rel=0.01)
    assert estimate["estimated"]["pcie_bytes"] == pytest.approx(expected, rel=0.01)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("device", ["gpu", pytest.param("auto", marks=STAGED)])
def test_gnmf_moves_no_matrix_after_its_first_iteration(cuboid, monkeypatch, device):
    monkeypatch.setenv("CUBOID_TEST_GPU_FLOPS", "3e13")
    monkeypatch.setenv("CUBOID_TEST_GPU_PCIE", "2.5e10")
    shell = cuboid.shell("--threads", 2)
    v, w, h, first, later, result = shell.query(f"""
        SET device = '{device}'; LET V = rand(3000, 800, seed => 1, density => 0.05);
        LET W = rand(3000, 40, 2); LET H = rand(40, 800, 3); SELECT V; SELECT W; SELECT H;
        EXPLAIN ANALYZE {GNMF.format(1)} EXPLAIN ANALYZE {GNMF.format(3)} SELECT W;
    """)
    v, w, h = v.values, w.values, h.values
    for _ in range(4):
        h = h * (w.T @ v) / (w.T @ w @ h + 1e-12)
        w = w * (v @ h.T) / (w @ h @ h.T + 1e-12)
    np.testing.assert_allclose(result.values, w, rtol=1e-10)
    assert first["actual"]["pcie_bytes"] > 12 * np.count_nonzero(v) + w.nbytes + h.nbytes
    assert later["actual"]["pcie_bytes"] == 0
    assert {product["device"] for product in later["multiplies"]} == {"gpu"}


@pytest.mark.usefixtures("gpu")
def test_a_result_that_is_only_on_the_card_can_be_stored(cuboid):
    shell = cuboid.shell("--data", "db", "--workers", 2)
    a, b = shell.query(
        f"{OPERANDS} SET device = 'gpu'; CREATE MATRIX C AS A @ B; SELECT A; SELECT B;"
    )
    shell.kill()
    [c] = cuboid.query("SELECT C;", "--data", "db", "--gpus", "none")
    np.testing.assert_allclose(c.values, a.values @ b.values, rtol=1e-12)


@STAGED
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    ("pcie", "device", "expected"),
    [
        ("2.5e10", "auto", "gpu"),
        ("1e7", "auto", "cpu"),
        ("1e7", "gpu", "gpu"),
        ("2.5e10", "cpu", "cpu"),
    ],
)
def test_auto_uses_the_card_only_where_the_transfer_pays(
    cuboid, monkeypatch, pcie, device, expected
):
    monkeypatch.setenv("CUBOID_TEST_GPU_FLOPS", "3e13")
    monkeypatch.setenv("CUBOID_TEST_GPU_PCIE", pcie)
    [plan] = cuboid.query(
        f"""
        LET A = rand(600, 600, 1); LET B = rand(600, 600, 2); SET device = '{device}';
        EXPLAIN ANALYZE LET C = A @ B;
    """,
        "--threads",
        2,
    )
    assert plan["multiplies"][0]["device"] == expected


@STAGED
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("failure", ["FULL_AT", "ERROR_AT", "LOST_AT"])
@pytest.mark.parametrize("call", [40, 150])
def test_a_failing_card_never_changes_the_answer(cuboid, monkeypatch, failure, call):
    monkeypatch.setenv(f"CUBOID_TEST_GPU_{failure}", str(call))
    _, plan = analyze_product(cuboid.shell("--gpu-memory", "2MB"), "SET device = 'gpu';")
    assert plan["multiplies"][0]["device"] == ("gpu" if failure == "FULL_AT" else "cpu")


@STAGED
@pytest.mark.usefixtures("gpu")
def test_several_cards_share_a_product(cuboid, monkeypatch):
    monkeypatch.setenv("CUBOID_TEST_GPU_COUNT", "2")
    _, plan = analyze_product(cuboid.shell(), "SET device = 'gpu';")
    # Each card gets all of B, and its own rows of A.
    assert plan["actual"]["pcie_bytes"] == pytest.approx(8 * (500 * 450 + 2 * 450 * 400), rel=0.05)


def test_strassen_on_the_cpu_keeps_its_error_bound(cuboid, tmp_path):
    """Odd sides, one level, and a common dimension that goes in two parts."""
    rng = np.random.default_rng(1)
    a, b = rng.uniform(-1, 1, (1601, 3203)), rng.uniform(-1, 1, (3203, 1575))
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    [plan] = cuboid.query(
        """
        CREATE MATRIX A FROM 'a.npy'; CREATE MATRIX B FROM 'b.npy'; COPY (A @ B) TO 'plain.npy';
        SET strassen = on; EXPLAIN SELECT A @ B; COPY (A @ B) TO 'c.npy';
    """,
        "--threads",
        1,
        "--gpus",
        "none",
    )
    assert plan["multiplies"][0]["strassen"]
    c, plain = np.load(tmp_path / "c.npy"), np.load(tmp_path / "plain.npy")
    assert np.abs(c - a @ b).max() < 1e-11
    assert np.abs(c - a @ b).mean() > 1.2 * np.abs(plain - a @ b).mean()


@pytest.mark.parametrize("flags", [("--threads", 2), ("--workers", 2, "--threads", 1)])
def test_strassen_tiles_of_three_blocks_cover_the_product(cuboid, tmp_path, flags):
    cuboid.query(
        """
        LET A = rand(6000, 1600, seed => 1); LET B = rand(1600, 2100, seed => 2);
        COPY A TO 'a.npy'; COPY B TO 'b.npy'; SET strassen = on; COPY (A @ B) TO 'c.npy';
    """,
        *flags,
        "--gpus",
        "none",
    )
    a, b, c = (np.load(tmp_path / f"{name}.npy") for name in "abc")
    assert np.abs(c - a @ b).max() < 1e-9
