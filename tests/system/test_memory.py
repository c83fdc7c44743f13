"""Work that is larger than `--memory` gives the same answers, and stays within it."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from tests.harness import BINARY, eventually
from tools.processes import peak_resident_bytes

NO_SANITIZER = pytest.mark.skipif("release" not in str(BINARY), reason="its memory would count")
FORMS = pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])


@FORMS
def test_a_product_far_larger_than_memory(cuboid, tmp_path, flags):
    """The operands and the result take 54 MB."""
    rng = np.random.default_rng(1)
    a, b = rng.random((1500, 1400)), rng.random((1400, 1600))
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    [plan] = cuboid.query(
        """
        CREATE MATRIX A FROM 'a.npy'; CREATE MATRIX B FROM 'b.npy';
        EXPLAIN ANALYZE CREATE MATRIX C AS A @ B - A[:, 0]; COPY C TO 'c.npy';
        """,
        *("--memory", "6MB", "--threads", 2, *flags),
    )
    [product] = plan["multiplies"]
    assert product["rounds"] * product["R"] > 1  # which of them depends on the measured speed
    np.testing.assert_allclose(np.load(tmp_path / "c.npy"), a @ b - a[:, :1], rtol=1e-12)


@FORMS
def test_gnmf_on_several_times_the_budget(cuboid, tmp_path, flags):
    """V takes 24 MB, and W 13 MB."""
    script = """
        LET V = rand(80000, 1000, seed => 1, density => 0.025);
        LET W = rand(80000, 20, seed => 2); LET H = rand(20, 1000, seed => 3);
        FOR i IN 1..3 LOOP
          LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);
          LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);
        END LOOP;
        COPY W TO $out; SHOW WORKERS;
    """
    cuboid.query(script, "--param", "out=ample.npy")
    [workers] = cuboid.query(
        script, "--param", "out=tight.npy", "--memory", "8MB", "--threads", 2, *flags
    )
    assert min(workers.column("spilled_bytes")) > 0
    np.testing.assert_allclose(*(np.load(tmp_path / f"{n}.npy") for n in ("tight", "ample")), 1e-11)


def test_a_streamed_sparse_product(cuboid):
    script = """
        LET S = rand(200, 200000, seed => 1, density => 0.02);
        SET multiply_method = 'cuboid'; EXPLAIN SELECT S @ S.T; SELECT S @ S.T;
    """
    _, ample = cuboid.query(script)
    plan, tight = cuboid.query(script, "--memory", "8MB", "--threads", 2)
    assert plan["multiplies"][0]["rounds"] > 1
    np.testing.assert_allclose(tight.values, ample.values, rtol=1e-12)


@NO_SANITIZER
def test_resident_size_stays_near_the_budget(cuboid):
    shell = cuboid.shell("--workers", 1, "--memory", "64MB", "--threads", 2)
    [total] = shell.query("""
        LET X = ones(300000, 200); CREATE MATRIX Y AS 2 * X; SELECT max(X.T @ Y);
    """)
    assert total.rows == [[600_000]]
    [worker] = shell.children()
    assert peak_resident_bytes(worker) < 64e6 + 150e6


def test_spilled_data_goes_with_its_statement_or_its_connection(cuboid):
    server = cuboid.server("db", "--memory", "8MB")
    connect = "--connect", server.address

    def spilled():
        return cuboid.query("SHOW WORKERS;", *connect)[0].column("spilled_bytes")[0]

    assert "missing" in cuboid.error(
        "IF TRUE THEN LET A = ones(2000, 2000); SELECT missing; END IF;", *connect
    )
    assert spilled() == 0

    shell = cuboid.shell(*connect)
    shell.query("LET A = ones(2000, 2000);")
    assert spilled() > 20e6
    shell.kill()
    eventually(lambda: spilled() == 0)


def test_spilled_data_goes_when_its_statement_is_interrupted(cuboid):
    server = cuboid.server("db", "--memory", "8MB")
    connect = "--connect", server.address

    def spilled():
        return cuboid.query("SHOW WORKERS;", *connect)[0].column("spilled_bytes")[0]

    shell = cuboid.shell(*connect)
    shell.send("WHILE TRUE LOOP LET A = rand(2000, 2000); END LOOP;")
    eventually(lambda: spilled() > 0)
    assert shell.signal(signal.SIGINT).status == 130
    eventually(lambda: spilled() == 0)


@FORMS
def test_a_sparse_transpose_larger_than_memory(cuboid, tmp_path, flags):
    """S takes 48 MB, in blocks that span all of its columns."""
    cuboid.query(
        """
        LET S = rand(40000, 2000, seed => 1, density => 0.05);
        LET T = S.T; LET U = 2 * S.T; COPY S TO 's.npz'; COPY (U - T) TO 't.npz';
        """,
        *("--memory", "12MB", "--threads", 2, *flags),
    )
    s, t = (scipy.sparse.load_npz(tmp_path / name) for name in ("s.npz", "t.npz"))
    assert (t != s.T).nnz == 0


def test_statements_that_each_need_most_of_the_memory_take_turns(cuboid):
    server = cuboid.server("db", "--memory", "8MB", "--threads", 2)
    shells = [cuboid.shell("--connect", server.address) for _ in range(6)]
    for shell in shells:
        shell.send("LET A = ones(700, 700); LET B = A @ (2 * A); SELECT min(B), max(B);")
    assert [shell.receive().rows for shell in shells] == [[[1400, 1400]]] * len(shells)


@pytest.mark.parametrize(
    ("method", "shapes", "working_set"),
    [
        ("bmm", [(4000, 1500), (1500, 1500)], 1500 * 1500 * 8),  # all of B
        ("cpmm", [(1500, 1000), (1000, 1500)], 1500 * 1500 * 8),  # all of C
    ],
)
def test_a_forced_method_needs_its_working_set(cuboid, method, shapes, working_set):
    operands = f"LET A = ones{shapes[0]}; LET B = ones{shapes[1]};"
    forced = f"{operands} SET multiply_method = '{method}'; EXPLAIN ANALYZE LET C = A @ B;"
    message = cuboid.error(forced, "--memory", "16MB")
    needed = re.search(rf"needs ([\d.]+) MB of memory under '{method}'.* has 16 MB", message)
    assert working_set < float(needed[1]) * 1e6 < 1.5 * working_set

    cuboid.query(forced, "--memory", "32MB")
    [least] = cuboid.query(f"{operands} LET C = A @ B; SELECT min(C);", "--memory", "16MB")
    assert least.rows == [[shapes[0][1]]]


def test_a_full_column_is_refused_one_way_and_runs_the_other(cuboid):
    a = "LET A = hstack(sparse(ones(200000, 1)), eye(200000)[:, 1:]);"
    for statement in "LET G = A @ A.T;", "SET optimizer = off; LET G = (2 * A) @ A.T;":
        message = cuboid.error(a + statement, "--memory", "1GB")
        assert re.search(r"an estimated 480 GB, .* have 1 GB of memory and .* of disk", message)
    # The second would be refused in the order written.
    gram, cubed = cuboid.query(
        a + "SELECT nnz(A.T @ A); SELECT nnz((A[:, :2] @ A[:, :2].T) @ A[:, :1]);"
    )
    assert gram.rows == [[3 * 200000 - 2]]
    assert cubed.rows == [[200000]]


def test_the_size_of_a_skewed_sparse_product_is_foreseen(cuboid, tmp_path):
    rng = np.random.default_rng(1)
    ends = (20000 * rng.random((2, 100_000)) ** 4).astype(int)
    g = scipy.sparse.csr_array((np.ones(100_000), tuple(ends)), shape=(20000, 20000))
    scipy.sparse.save_npz(tmp_path / "g.npz", g)
    outcome = cuboid.command("-c", "CREATE MATRIX G FROM 'g.npz'; EXPLAIN SELECT G @ G;")
    estimate = int(re.search(r"about (\d+) cells", outcome.stdout)[1])
    assert (g @ g).nnz > 20 * g.nnz**2 / 20000  # what evenly scattered cells would give
    assert estimate == pytest.approx((g @ g).nnz, rel=0.35)


@NO_SANITIZER
@pytest.mark.parametrize("shape", ["rand(200, {}, 1)", "rand(200, {}, 1, density => 0.6)"])
def test_the_coordinator_does_not_grow_with_the_cells(cuboid, shape):
    """Even one row of blocks would: 140 MB, and then 420 MB."""
    name = "'a.npz'" if "density" in shape else "'a.npy'"
    peaks = []
    for columns in 90_000, 270_000:
        shell = cuboid.shell("--workers", 1, "--memory", "1GB")
        [same] = shell.query(f"""
            LET A = {shape.format(columns)}; COPY A TO {name};
            CREATE MATRIX B FROM {name}; SELECT nnz(A - B);
        """)
        assert same.rows == [[0]]
        peaks.append(peak_resident_bytes(shell.popen.pid))
        shell.close()
    assert peaks[1] < peaks[0] + 30e6


@NO_SANITIZER
def test_a_loop_reuses_the_buffers_of_dead_versions(cuboid):
    shell = cuboid.shell("--threads", 2)
    loop = "FOR i IN 1..{} LOOP LET A = A + 1; END LOOP;"

    def page_faults():
        return int(Path(f"/proc/{shell.popen.pid}/stat").read_text().rpartition(")")[2].split()[7])

    start = page_faults()
    shell.query("LET A = ones(2000, 2000);" + loop.format(3))
    warm, peak = page_faults(), peak_resident_bytes(shell.popen.pid)
    shell.query(loop.format(30))
    assert page_faults() - warm < warm - start
    assert peak_resident_bytes(shell.popen.pid) < peak + 10e6


def test_a_thin_operand_larger_than_memory_is_streamed_past_wide_blocks(cuboid):
    """Each of V's blocks spans all of its columns, and so meets all of H's 32 MB."""
    product, direct = cuboid.query(
        """
        LET V = rand(3000, 200000, seed => 1, density => 0.0003); LET H = rand(200000, 20, 2);
        LET C = V @ H; SELECT sum(C, axis => 1); SELECT V @ sum(H, axis => 1);
        """,
        *("--memory", "16MB", "--threads", 2),
    )
    np.testing.assert_allclose(product.values, direct.values, rtol=1e-12)


def test_a_reduction_with_more_lanes_than_fit_in_memory(cuboid):
    script = "SELECT max(sum(ones(3000000, 2), axis => 1)), max(cumsum(ones(3000000, 2), 1));"
    assert cuboid.query(script, "--memory", "8MB")[0].rows == [[2, 2]]


def skewed_matrix(pattern):
    """Some 5 MB, with most cells in one row, in one column, or near the top left corner."""
    rng = np.random.default_rng(1)
    side = 250_000
    line, scattered = np.arange(side), rng.integers(0, side, (2, side // 2))
    crowded = {
        "row": [np.full(side, 7), line],
        "column": [line, np.full(side, 7)],
        "corner": (side * rng.random((2, side)) ** 4).astype(int),
    }[pattern]
    rows, cols = np.hstack([crowded, scattered])
    return scipy.sparse.csr_array((rng.random(len(rows)), (rows, cols)), shape=(side, side))


@FORMS
@pytest.mark.parametrize("pattern", ["row", "column", "corner"])
def test_skewed_matrices_in_little_memory(cuboid, tmp_path, flags, pattern):
    a = skewed_matrix(pattern)
    scipy.sparse.save_npz(tmp_path / "a.npz", a, compressed=False)
    cases = {
        "A + A.T": a + a.T,
        "vstack(A[3:, 1:], A.T[5:, :-1])": scipy.sparse.vstack([a[3:, 1:], a.T[5:, :-1]]),
        "A * sum(A, axis => 0)": a * a.sum(0)[None, :],
    }
    copies = "".join(f"COPY ({text}) TO '{n}.npz';" for n, text in enumerate(cases))
    cuboid.query(
        f"CREATE MATRIX A FROM 'a.npz'; {copies}", "--memory", "12MB", "--threads", 1, *flags
    )
    for n, expected in enumerate(cases.values()):
        difference = scipy.sparse.load_npz(tmp_path / f"{n}.npz") - expected
        assert abs(difference).max() <= 1e-12 * expected.max()


def test_column_sums_longer_than_memory(cuboid):
    [sums] = cuboid.query(
        """
        LET A = rand(4e6, 4e6, seed => 1, density => 2e-8);
        SELECT sum(sum(A, axis => 0)) / sum(A);
        """,
        *("--memory", "24MB", "--threads", 2),
    )
    assert sums.rows == [[pytest.approx(1, rel=1e-12)]]
